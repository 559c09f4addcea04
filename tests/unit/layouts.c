/*
 * A round trip cannot expose a wrong layout, so each field needs a witness
 * from outside: its twin in libibmad, or bytes written by hand.
 */
#include "complib/wire.h"
#include "tests/test.h"
#include "tests/unit/layouts_twins.h"
#include "tests/unit/layouts_vectors.h"

static const struct ib_wire_field *field_of(const char *layout,
					    const char *name)
{
	const struct ib_wire_field *field;

	REQUIRE(ib_layout_by_name(layout));
	field = ib_layout_field(ib_layout_by_name(layout), name);
	CHECK(field, "%s has no field %s", layout, name);
	REQUIRE(field);
	return field;
}

static uint64_t their_element(const struct twin *twin,
			      const struct ib_wire_field *f, uint8_t *wire,
			      unsigned i)
{
	unsigned bits = f->width * f->count;
	uint8_t array[IB_MAD_SIZE] = { 0 };

	if (twin->each || (f->count == 1 && bits == 64))
		return mad_get_field64(wire, 0, twin->theirs + i);
	if (twin->top_bit)
		return mad_get_field(wire, 0, twin->top_bit) << 7 |
		       mad_get_field(wire, 0, twin->theirs);
	if (f->count == 1)
		return mad_get_field(wire, 0, twin->theirs);
	mad_get_array(wire, 0, twin->theirs, array);
	return ib_get_bits(array, i * f->width, f->width);
}

/* With one bit set at a time, any difference in place or width shows. */
static bool agrees(const struct twin *twin, const struct ib_wire_field *field)
{
	for (unsigned bit = 0; bit < 8 * IB_MAD_SIZE; bit++) {
		uint8_t wire[IB_MAD_SIZE] = { 0 };

		wire[bit / 8] = 0x80 >> bit % 8;
		for (unsigned i = 0; i < field->count; i++)
			if (ib_field_get(field, wire + twin->skip, i) !=
			    their_element(twin, field, wire, i))
				return false;
	}
	return true;
}

static void check_twin(const struct twin *twin, GHashTable *witnessed)
{
	g_auto(GStrv) layouts = g_strsplit(twin->layouts, " ", -1);

	for (char **layout = layouts; *layout; layout++) {
		const struct ib_wire_field *field =
			field_of(*layout, twin->field);

		CHECK(agrees(twin, field), "%s.%s is not libibmad's %s",
		      *layout, twin->field, mad_field_name(twin->theirs));
		g_hash_table_add(witnessed, (void *)field);
	}
}

static void parse_bytes(const char *text, uint8_t wire[IB_MAD_SIZE])
{
	size_t at = 0;

	for (size_t i = 0; i < IB_MAD_SIZE; i++)
		wire[i] = 0xff;
	while (*text) {
		if (*text == ' ') {
			text++;
		} else if (*text == '@') {
			at = g_ascii_strtoull(text + 1, (char **)&text, 10);
		} else {
			REQUIRE(g_ascii_isxdigit(text[1]) && at < IB_MAD_SIZE);
			wire[at++] = g_ascii_xdigit_value(text[0]) << 4 |
				     g_ascii_xdigit_value(text[1]);
			text += 2;
		}
	}
}

/* Reads the element, then spoils it and writes it back. */
static void check_element(const char *layout, const struct ib_wire_field *field,
			  const uint8_t *wire, unsigned i, uint64_t value)
{
	uint8_t copy[IB_MAD_SIZE];
	uint64_t ones = UINT64_MAX >> (64 - field->width);

	memcpy(copy, wire, sizeof(copy));
	CHECK(ib_field_get(field, wire, i) == value, "%s.%s[%u] is wrong",
	      layout, field->name, i);
	CU_ASSERT(ib_field_set(field, copy, i, value ^ ones));
	CHECK_EQUAL(ib_field_get(field, copy, i), value ^ ones);
	CU_ASSERT(ib_field_set(field, copy, i, value));
	CU_ASSERT(field->width == 64 ||
		  !ib_field_set(field, copy, i, ones + 1));
	CHECK(!memcmp(copy, wire, IB_MAD_SIZE), "setting %s.%s changed more",
	      layout, field->name);
}

static void check_vector(const struct vector *vector, GHashTable *witnessed)
{
	g_auto(GStrv) claims = g_strsplit(vector->values, " ", -1);
	uint8_t wire[IB_MAD_SIZE];

	parse_bytes(vector->bytes, wire);
	for (char **claim = claims; *claim; claim++) {
		char *rest = strpbrk(*claim, "[=");
		g_autofree char *name = g_strndup(*claim, rest - *claim);
		const struct ib_wire_field *field =
			field_of(vector->layout, name);
		unsigned i = *rest == '[' ? strtoul(rest + 1, NULL, 10) : 0;

		for (rest = strchr(rest, '='); *rest; i++)
			check_element(vector->layout, field, wire, i,
				      g_ascii_strtoull(rest + 1, &rest, 16));
		g_hash_table_add(witnessed, (void *)field);
	}
}

static void every_field_has_a_witness_that_agrees(void)
{
	g_autoptr(GHashTable) witnessed = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(twins); i++)
		check_twin(&twins[i], witnessed);
	for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++)
		check_vector(&vectors[i], witnessed);
	for (size_t i = 0; ib_layout_at(i); i++) {
		const struct ib_layout *layout = ib_layout_at(i);

		for (size_t n = 0; n < layout->n_fields; n++)
			CHECK(g_hash_table_contains(witnessed,
						    &layout->fields[n]),
			      "%s.%s needs a twin or a vector", layout->name,
			      layout->fields[n].name);
	}
}

/* Packs over the opposite bytes: fields must all turn, and nothing else. */
static void check_host_struct(const struct ib_layout *layout, GRand *rand)
{
	uint8_t wire[IB_MAD_SIZE], packed[IB_MAD_SIZE], want[IB_MAD_SIZE];
	uint64_t host[IB_MAD_SIZE];

	for (size_t i = 0; i < IB_MAD_SIZE; i++) {
		wire[i] = g_rand_int(rand);
		packed[i] = want[i] = ~wire[i];
	}
	for (size_t n = 0; n < layout->n_fields; n++) {
		const struct ib_wire_field *f = &layout->fields[n];

		for (unsigned i = 0; i < f->count; i++)
			ib_field_set(f, want, i, ib_field_get(f, wire, i));
	}
	ib_layout_unpack(layout, host, wire);
	ib_layout_pack(layout, packed, host);
	CHECK(!memcmp(packed, want, IB_MAD_SIZE), "%s", layout->name);
}

static void packing_writes_every_field_and_no_reserved_bit(void)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (size_t i = 0; ib_layout_at(i); i++)
		check_host_struct(ib_layout_at(i), rand);
}

static void structs_and_macros_give_host_order(void)
{
	uint8_t wire[IB_MAD_SIZE];
	struct ib_trap_257 trap;

	parse_bytes("ffff 8123 9457 80018005 9f a1b2c3", wire);
	ib_trap_257_unpack(&trap, wire);
	CHECK_EQUAL(trap.lid2, 0x9457);
	CHECK_EQUAL(trap.key, 0x80018005);
	CHECK_EQUAL(trap.qp1, 0xa1b2c3);
	CHECK_EQUAL(IB_GET(wire, trap_257, qp1), 0xa1b2c3);
	IB_SET(wire, trap_257, sl, 3);
	CHECK_EQUAL(wire[10], 0x3f);
	CHECK_EQUAL(IB_AT(wire, trap_257, gid2) - wire, 34);
}

TEST_MAIN(TEST(every_field_has_a_witness_that_agrees),
	  TEST(packing_writes_every_field_and_no_reserved_bit),
	  TEST(structs_and_macros_give_host_order))
