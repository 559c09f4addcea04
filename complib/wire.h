/*
 * The codec. For each layout NAME of iba/layouts.h it gives:
 *
 *	struct ib_NAME			the fields in host order
 *	ib_NAME_unpack(&host, wire)
 *	ib_NAME_pack(wire, &host)	leaves reserved bits as they are
 *	ib_NAME_layout()		the table of fields
 *
 * and IB_GET(), IB_SET() and IB_AT() for one field in place.
 */
#ifndef COMPLIB_WIRE_H
#define COMPLIB_WIRE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "iba/layouts.h"

enum ib_format {
	IB_FORMAT_DEC,
	IB_FORMAT_HEX,
	IB_FORMAT_BYTES,
	IB_FORMAT_TEXT,
	IB_FORMAT_GID,
};

struct ib_wire_field {
	const char *name;
	uint16_t offset; /* In bits, on the wire. */
	uint16_t width;	 /* Of one element, in bits. */
	uint16_t count;	 /* Of elements: 1 unless the field is an array. */
	uint16_t host_offset, host_size; /* In bytes; the size of an element. */
	enum ib_format format;
	uint8_t component; /* IB_BIT() of its bit in a component mask, or 0. */
};

struct ib_layout {
	const char *name;
	size_t size; /* In bytes, on the wire. */
	const struct ib_wire_field *fields;
	size_t n_fields;
};

/* Compilers keep a loop over more than two bytes, but make a copy one move. */
static inline bool ib_is_whole_word(unsigned offset, unsigned width)
{
	return offset % 8 == 0 && (width == 32 || width == 64);
}

/* A field of more than 56 bits must start on a byte. */
static inline uint64_t ib_get_bits(const void *wire, unsigned offset,
				   unsigned width)
{
	const uint8_t *bytes = (const uint8_t *)wire;
	unsigned end = offset + width;
	uint64_t value = 0;

	if (ib_is_whole_word(offset, width)) {
		memcpy(&value, bytes + offset / 8, width / 8);
		return GUINT64_FROM_BE(value) >> (64 - width);
	}
	for (unsigned i = offset / 8; i < (end + 7) / 8; i++)
		value = value << 8 | bytes[i];
	return value >> (-end % 8) & UINT64_MAX >> (64 - width);
}

static inline void ib_set_bits(void *wire, unsigned offset, unsigned width,
			       uint64_t value)
{
	uint8_t *bytes = (uint8_t *)wire;
	unsigned end = offset + width;
	uint64_t mask = UINT64_MAX >> (64 - width) << (-end % 8);

	if (ib_is_whole_word(offset, width)) {
		value = GUINT64_TO_BE(value << (64 - width));
		memcpy(bytes + offset / 8, &value, width / 8);
		return;
	}
	value <<= -end % 8;
	for (unsigned i = (end + 7) / 8; i-- > offset / 8;) {
		bytes[i] = (uint8_t)((bytes[i] & ~mask) | (value & mask));
		value >>= 8;
		mask >>= 8;
	}
}

void ib_layout_unpack(const struct ib_layout *layout, void *host,
		      const void *wire);
void ib_layout_pack(const struct ib_layout *layout, void *wire,
		    const void *host);

/* The tables are static. A look-up that finds nothing gives NULL. */
const struct ib_layout *ib_layout_at(size_t index);
/* By its name in the standard, in any case. */
const struct ib_layout *ib_layout_by_name(const char *name);
const struct ib_wire_field *ib_layout_field(const struct ib_layout *layout,
					    const char *name);

/* One element of a field, in place. `index` is below the field's count. */
uint64_t ib_field_get(const struct ib_wire_field *field, const void *wire,
		      unsigned index);
/* Writes nothing and returns false if the value does not fit. */
bool ib_field_set(const struct ib_wire_field *field, void *wire, unsigned index,
		  uint64_t value);

/*
 * Two structs exist only so that the compiler computes constants. In
 * ib_NAME_bits, each field has a byte for each of its bits on the wire. In
 * ib_NAME_ranks, its size is 2 more than its bit's number in a component mask.
 */
#define IB_OFFSET(layout, field) offsetof(struct ib_##layout##_bits, field)
#define IB_WIDTH(layout, field) sizeof(((struct ib_##layout##_bits *)0)->field)

#define IB_SIZE(layout) (sizeof(struct ib_##layout##_bits) / 8)
/* The field's bit in a component mask. */
#define IB_COMPONENT(layout, field) \
	(UINT64_C(1) << (sizeof(((struct ib_##layout##_ranks *)0)->field) - 2))

#define IB_GET(wire, layout, field) \
	ib_get_bits(wire, IB_OFFSET(layout, field), IB_WIDTH(layout, field))
#define IB_SET(wire, layout, field, value)                                   \
	ib_set_bits(wire, IB_OFFSET(layout, field), IB_WIDTH(layout, field), \
		    value)
/* The first byte of an array field; `wire` is a pointer to bytes. */
#define IB_AT(wire, layout, field) ((wire) + IB_OFFSET(layout, field) / 8)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators. */
#define IB_MEMBER_U8(name, width) uint8_t name;
#define IB_MEMBER_U16(name, width) uint16_t name;
#define IB_MEMBER_U32(name, width) uint32_t name;
#define IB_MEMBER_U64(name, width) uint64_t name;
#define IB_MEMBER_A4(name, width) uint8_t name[(width) / 4];
#define IB_MEMBER_A8(name, width) uint8_t name[(width) / 8];
#define IB_MEMBER_A16(name, width) uint16_t name[(width) / 16];
#define IB_MEMBER_A32(name, width) uint32_t name[(width) / 32];
#define IB_MEMBER_A64(name, width) uint64_t name[(width) / 64];
#define IB_MEMBER_GAP(name, width)
#define IB_MEMBER(kind, name, offset, width, ...) IB_MEMBER_##kind(name, width)
#define IB_BITS(kind, name, offset, width, ...) char name[width];
#define IB_RANK(kind, name, offset, width, format, ...) \
	char name[1 + __VA_ARGS__ + 0];

#define IB_DECLARE(id, ROWS, title, bytes)                            \
	struct ib_##id {                                              \
		ROWS(IB_MEMBER)                                       \
	};                                                            \
	struct ib_##id##_bits {                                       \
		ROWS(IB_BITS)                                         \
	};                                                            \
	struct ib_##id##_ranks {                                      \
		ROWS(IB_RANK)                                         \
	};                                                            \
	const struct ib_layout *ib_##id##_layout(void);               \
	static inline void ib_##id##_unpack(struct ib_##id *host,     \
					    const void *wire)         \
	{                                                             \
		ib_layout_unpack(ib_##id##_layout(), host, wire);     \
	}                                                             \
	static inline void ib_##id##_pack(void *wire,                 \
					  const struct ib_##id *host) \
	{                                                             \
		ib_layout_pack(ib_##id##_layout(), wire, host);       \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

IB_LAYOUTS(IB_DECLARE)

/* Its field in PortCounters. */
static inline const struct ib_wire_field *
ib_counter_field(enum ib_counter counter)
{
	/* Two selector fields come first, and a third after nine counters. */
	return &ib_port_counters_layout()
			->fields[counter + (counter < 9 ? 2 : 3)];
}

/* A TrapRepress answers a trap, although its method lacks the response bit. */
static inline bool ib_is_response(const void *mad)
{
	return IB_GET(mad, mad, method) & IB_METHOD_RESPONSE ||
	       IB_GET(mad, mad, method) == IB_METHOD_TRAP_REPRESS;
}

#endif
