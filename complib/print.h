/* Wire data as text, from the field tables. Free each string with g_free(). */
#ifndef COMPLIB_PRINT_H
#define COMPLIB_PRINT_H

#include "complib/wire.h"

/* One field's value; the elements of an array are parted by spaces. */
char *ib_field_text(const struct ib_wire_field *field, const void *wire);
/* The layout's name, then a line for each field. */
char *ib_layout_text(const struct ib_layout *layout, const void *wire);

struct ib_part {
	const struct ib_layout *layout;
	size_t offset; /* In bytes. */
};

enum { IB_MOST_PARTS = 4 };

/* The header, attribute and trap details of a whole MAD. Returns how many. */
unsigned ib_mad_dissect(const uint8_t mad[IB_MAD_SIZE],
			struct ib_part parts[IB_MOST_PARTS]);

#endif
