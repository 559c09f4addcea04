/* Link widths and speeds, from PortInfo's bits to real units. */
#ifndef COMPLIB_RATE_H
#define COMPLIB_RATE_H

#include <stdint.h>

struct ib_speed {
	const char *name;
	/* Of one link lane. It is nominal, as the SA's rates are. */
	unsigned lane_mbps;
	/* In PortInfo's speed, speed_ext and speed_ext2 fields. */
	uint8_t bit, ext_bit, ext2_bit;
	/* In Mellanox's ExtendedPortInfo. PortInfo shows FDR10 as QDR. */
	uint8_t mlnx_bit;
};

enum { IB_SPEED_MLNX_FDR10 = 1 };

/* A set of speeds, as the four fields that hold it. */
struct ib_speed_bits {
	uint8_t base, ext, ext2, mlnx;
};

/* Slowest first; the last has no name. */
extern const struct ib_speed ib_speeds[];

/* The fastest speed among these bits, or SDR if there is none. */
const struct ib_speed *ib_fastest_speed(struct ib_speed_bits bits);
/* The same, for speeds up to NDR. */
const struct ib_speed *ib_best_speed(unsigned bits, unsigned ext_bits);
/* In any case. NULL if there is none. */
const struct ib_speed *ib_speed_by_name(const char *name);
/* The lanes of the widest width among these bits, or 1 if there is none. */
unsigned ib_most_lanes(unsigned width_bits);
/* 0 if no link has that many lanes. */
uint8_t ib_width_bit(unsigned lanes);

/* From the code in vl_cap or operational_vls. */
static inline unsigned ib_data_vls(unsigned code)
{
	if (code > 4)
		return 15;
	return code ? 1U << (code - 1) : 1;
}

/* The SA's codes for rates, which are not in order. 0 for an unknown code. */
unsigned ib_rate_mbps(unsigned code);
/* The fastest rate that is not above `mbps`, among the codes up to `last`. */
uint8_t ib_rate_code(unsigned mbps, unsigned last);

enum { IB_RATE_LAST_OF_EDR = 18, IB_RATE_LAST = 26 };

#endif
