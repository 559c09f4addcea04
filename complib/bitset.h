/* Sets of small numbers, in arrays of words that the caller owns. */
#ifndef COMPLIB_BITSET_H
#define COMPLIB_BITSET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OSM_BITSET_WORDS(bits) (((size_t)(bits) + 63) / 64)

static inline bool osm_bit_test(const uint64_t *set, size_t bit)
{
	return set[bit / 64] >> bit % 64 & 1;
}

static inline void osm_bit_set(uint64_t *set, size_t bit)
{
	set[bit / 64] |= UINT64_C(1) << bit % 64;
}

static inline void osm_bit_clear(uint64_t *set, size_t bit)
{
	set[bit / 64] &= ~(UINT64_C(1) << bit % 64);
}

#endif
