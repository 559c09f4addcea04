/* The names of nodes: what they match, and how lists of them are folded. */
#include "complib/names.h"

#include "tests/test.h"

static bool matches(const char *text, const char *description)
{
	g_autoptr(osm_names) names = osm_names_new(text, NULL);

	REQUIRE(names);
	return osm_names_match(names, description, 0x2c903000e0b72, NULL);
}

static void descriptions_give_host_names_and_short_names(void)
{
	static const char *const rows[][3] = {
		{ "gpu07 mlx5_2", "gpu07", "gpu07 mlx5_2" },
		{ "localhost HCA-1", "", "localhost HCA-1" },
		{ "localhost7", "localhost7", "localhost7" },
		{ "MT4123 ConnectX6   Mellanox Technologies", "", NULL },
		{ "MF0;leaf3:MQM9700/U1", NULL, "leaf3" },
		{ "MF0;core:MCS8500/L01/U1", NULL, "core/L01" },
		{ "MF0;core:MCS8500/L01/U2", NULL, "core/L01/U2" },
		{ "MF0;:MQM9700/U1", NULL, "MF0;:MQM9700/U1" },
		{ "", "", "" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *host = osm_host_name(rows[i][0]);
		g_autofree char *name = osm_short_name(rows[i][0]);

		if (rows[i][1])
			CHECK_TEXT(host ? host : "", rows[i][1]);
		if (rows[i][2])
			CHECK_TEXT(name, rows[i][2]);
	}
}

static void lists_match_what_people_mean(void)
{
	static const struct {
		const char *text, *description;
		bool matches;
	} rows[] = {
		{ "GPU07", "gpu07.site.example mlx5_2", true },
		{ "gpu0", "gpu07 mlx5_2", false },
		{ "login, gpu[01-06,07]", "gpu07 mlx5_2", true },
		{ "login\r\ngpu06\rgpu07\n", "gpu07 mlx5_2", true },
		{ "gpu[0-9a-f]7", "gpu07 mlx5_2", true },
		{ "gpu[1-16]", "gpu07 mlx5_2", false },
		{ "r[1-2]n[08-10]-ib", "r2n10-ib", true },
		{ "gpu* mlx5_[0-1]", "gpu07 mlx5_2", false },
		{ "gpu?7 mlx5_[2-3]", "gpu07 mlx5_2", true },
		{ "[f-h]pu07", "gpu07 mlx5_2", true },
		{ "leaf[1-3]", "MF0;leaf3:MQM9700/U1", true },
		{ "core", "MF0;core:MCS8500/L01/U1", true },
		{ "core/L0[2-9]", "MF0;core:MCS8500/L01/U1", false },
		{ "0x2c903000e0b72", NULL, true },
		{ "0002C903000E0B72", NULL, true },
		{ "0002:c903:000e:0b72", NULL, true },
		{ "00:02:c9:03:00:0e:0b:72", NULL, true },
		{ "H-0002c903000e0b72", NULL, true },
		{ "fe80::2:c903:e:b72", NULL, true },
		{ "fe80:0000:0000:0000:0002:c903:000e:0b72", NULL, true },
		{ "0002:c903:000e:0b72:1", NULL, false },
		{ "", "", false },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		CHECK(matches(rows[i].text, rows[i].description) ==
			      rows[i].matches,
		      "%s", rows[i].text);
}

static void wrong_and_vast_ranges_are_refused(void)
{
	static const char *const rows[][2] = {
		{ "a[3-1]", "wrong range" },
		{ "a[1-]", "wrong range" },
		{ "a[1,,2]", "wrong range" },
		{ "a[1-2-3]", "wrong range" },
		{ "a[01:04]", "wrong range" },
		{ "a[1..4]", "wrong range" },
		{ "a[1-9/2]", "wrong range" },
		{ "a[01-04, 07]", "wrong range" },
		{ "a[1-99999999999999999999]", "wrong range" },
		{ "a[0-65536]", "more than 65536 names" },
		{ "a[1-999999][1-999999][1-999999]", "more than 65536 names" },
		{ "a[1-257]*", "more than 256 patterns" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autoptr(GError) error = NULL;

		REQUIRE(!osm_names_new(rows[i][0], &error));
		CHECK_CONTAINS(error->message, rows[i][1]);
	}
	CHECK(matches("a[1-65536]", "a65536"), "the limit itself");
}

static void check_folding(const char *list, size_t max_bytes, const char *want)
{
	g_autoptr(osm_names) names = osm_names_new(list, NULL);
	g_autofree char *text = osm_fold_names(names->words, max_bytes);

	CHECK_TEXT(text, want);
}

static void folded_names_unfold_to_the_same(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	check_folding("login,gpu07,gpu03,gpu02,gpu01,n9,n10,x1,gpu", 0,
		      "gpu,gpu[01-03,07],login,n[9-10],x1");
	check_folding("n[1,3,5,7,9],z", 4, "n[1,3] and 4 more");
	check_folding("", 0, "");
	for (int round = 0; round < 200; round++) {
		g_autoptr(GPtrArray) list =
			g_ptr_array_new_with_free_func(g_free);
		g_autoptr(osm_names) back = NULL;
		g_autofree char *text = NULL;

		for (int i = 0; i < 40; i++)
			g_ptr_array_add(
				list,
				g_strdup_printf(
					"%s%0*d",
					g_rand_boolean(random) ? "a" : "a1b",
					g_rand_int_range(random, 1, 4),
					g_rand_int_range(random, 0, 14)));
		text = osm_fold_names(list, 0);
		back = osm_names_new(text, NULL);
		for (unsigned i = 0; i < list->len; i++)
			CHECK(osm_names_match(back, list->pdata[i], 0, NULL),
			      "%s lacks a name", text);
		for (unsigned i = 0; i < back->words->len; i++)
			CHECK(g_ptr_array_find_with_equal_func(
				      list, back->words->pdata[i], g_str_equal,
				      NULL),
			      "%s has a name too many", text);
	}
}

TEST_MAIN(TEST(descriptions_give_host_names_and_short_names),
	  TEST(lists_match_what_people_mean),
	  TEST(wrong_and_vast_ranges_are_refused),
	  TEST(folded_names_unfold_to_the_same))
