#include "complib/wire.h"

#include <glib.h>

#define FIELD(name, offset, width, each, type, ...) \
	{ #name,                                    \
	  offset,                                   \
	  each,                                     \
	  (width) / (each),                         \
	  offsetof(host, name),                     \
	  sizeof(type),                             \
	  IB_FORMAT_##__VA_ARGS__ },
#define FIELD_U8(n, o, w, ...) FIELD(n, o, w, w, uint8_t, __VA_ARGS__)
#define FIELD_U16(n, o, w, ...) FIELD(n, o, w, w, uint16_t, __VA_ARGS__)
#define FIELD_U32(n, o, w, ...) FIELD(n, o, w, w, uint32_t, __VA_ARGS__)
#define FIELD_U64(n, o, w, ...) FIELD(n, o, w, w, uint64_t, __VA_ARGS__)
#define FIELD_A4(n, o, w, ...) FIELD(n, o, w, 4, uint8_t, __VA_ARGS__)
#define FIELD_A8(n, o, w, ...) FIELD(n, o, w, 8, uint8_t, __VA_ARGS__)
#define FIELD_A16(n, o, w, ...) FIELD(n, o, w, 16, uint16_t, __VA_ARGS__)
#define FIELD_A32(n, o, w, ...) FIELD(n, o, w, 32, uint32_t, __VA_ARGS__)
#define FIELD_A64(n, o, w, ...) FIELD(n, o, w, 64, uint64_t, __VA_ARGS__)
#define FIELD_GAP(n, o, w, ...)
#define TABLE_ROW(kind, ...) FIELD_##kind(__VA_ARGS__)

/* The most bits that each kind of row can hold. */
enum { U8 = 8, U16 = 16, U32 = 32, U64 = 64, ANY = 8 * IB_MAD_SIZE };
enum { A4 = ANY, A8 = ANY, A16 = ANY, A32 = ANY, A64 = ANY, GAP = ANY };

#define CHECK_ROW(kind, name, offset, width, ...)                          \
	_Static_assert(offsetof(bits, name) == (offset),                   \
		       #name " does not start where the row before ends"); \
	_Static_assert((width) <= (kind), #name " is too wide for " #kind);

#define DEFINE(id, ROWS, title, bytes)                               \
	const struct ib_layout *ib_##id##_layout(void)               \
	{                                                            \
		typedef struct ib_##id host;                         \
		typedef struct ib_##id##_bits bits;                  \
		static const struct ib_wire_field fields[] = { ROWS( \
			TABLE_ROW) };                                \
		static const struct ib_layout layout = {             \
			title, bytes, fields, G_N_ELEMENTS(fields)   \
		};                                                   \
		ROWS(CHECK_ROW)                                      \
		_Static_assert(sizeof(bits) == 8UL * (bytes),        \
			       "the rows do not fill " title);       \
		return &layout;                                      \
	}

IB_LAYOUTS(DEFINE)

#define GETTER(id, ...) ib_##id##_layout,

const struct ib_layout *ib_layout_at(size_t index)
{
	static const struct ib_layout *(*const getters[])(
		void) = { IB_LAYOUTS(GETTER) };

	return index < G_N_ELEMENTS(getters) ? getters[index]() : NULL;
}

const struct ib_layout *ib_layout_by_name(const char *name)
{
	for (size_t i = 0; ib_layout_at(i); i++)
		if (!g_ascii_strcasecmp(ib_layout_at(i)->name, name))
			return ib_layout_at(i);
	return NULL;
}

const struct ib_wire_field *ib_layout_field(const struct ib_layout *layout,
					    const char *name)
{
	for (size_t i = 0; i < layout->n_fields; i++)
		if (g_str_equal(layout->fields[i].name, name))
			return &layout->fields[i];
	return NULL;
}

uint64_t ib_field_get(const struct ib_wire_field *field, const void *wire,
		      unsigned index)
{
	g_assert(index < field->count);
	return ib_get_bits(wire, field->offset + index * field->width,
			   field->width);
}

bool ib_field_set(const struct ib_wire_field *field, void *wire, unsigned index,
		  uint64_t value)
{
	g_assert(index < field->count);
	if (value > UINT64_MAX >> (64 - field->width))
		return false;
	ib_set_bits(wire, field->offset + index * field->width, field->width,
		    value);
	return true;
}

static uint64_t load(const void *array, size_t size, unsigned i)
{
	switch (size) {
	case 1:
		return ((const uint8_t *)array)[i];
	case 2:
		return ((const uint16_t *)array)[i];
	case 4:
		return ((const uint32_t *)array)[i];
	case 8:
		return ((const uint64_t *)array)[i];
	default:
		g_assert_not_reached();
	}
}

static void store(void *array, size_t size, unsigned i, uint64_t value)
{
	switch (size) {
	case 1:
		((uint8_t *)array)[i] = value;
		break;
	case 2:
		((uint16_t *)array)[i] = value;
		break;
	case 4:
		((uint32_t *)array)[i] = value;
		break;
	case 8:
		((uint64_t *)array)[i] = value;
		break;
	default:
		g_assert_not_reached();
	}
}

void ib_layout_unpack(const struct ib_layout *layout, void *host,
		      const void *wire)
{
	for (size_t n = 0; n < layout->n_fields; n++) {
		const struct ib_wire_field *f = &layout->fields[n];

		for (unsigned i = 0; i < f->count; i++)
			store((char *)host + f->host_offset, f->host_size, i,
			      ib_get_bits(wire, f->offset + i * f->width,
					  f->width));
	}
}

void ib_layout_pack(const struct ib_layout *layout, void *wire,
		    const void *host)
{
	for (size_t n = 0; n < layout->n_fields; n++) {
		const struct ib_wire_field *f = &layout->fields[n];

		for (unsigned i = 0; i < f->count; i++)
			ib_set_bits(wire, f->offset + i * f->width, f->width,
				    load((const char *)host + f->host_offset,
					 f->host_size, i));
	}
}
