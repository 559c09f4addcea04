/* Files as people save and type them give the values that they meant. */
#include "opensm/config/settings.h"
#include "tests/test.h"

#define MARK "\xef\xbb\xbf"
#define LEAF UINT64_C(0x0002c90200000010)

/* Loads `text` as the file of that key. The caller frees the notes' text. */
static char *load(struct osm_settings *settings, const char *key,
		  const char *text)
{
	g_autofree char *conf =
		g_strdup_printf("routing_engine updn,file\n%s %s\n", key,
				test_file("input", text));
	g_auto(osm_notes) notes = { 0 };
	g_autoptr(osm_config) config = osm_config_load(
		(const char *[]){ "opensm", "-F", test_file("conf", conf),
				  NULL },
		&notes);

	REQUIRE(config &&
		osm_settings_load(settings, config, NULL, false, &notes));
	return osm_notes_text(&notes);
}

static struct osm_hint only_hint(const struct osm_settings *settings,
				 enum osm_hint_kind kind)
{
	REQUIRE(settings->hints->lists[kind]->len == 1);
	return g_array_index(settings->hints->lists[kind], struct osm_hint, 0);
}

static void what_is_not_seen_does_not_count(void)
{
	g_auto(osm_settings) settings = { 0 };
	g_autofree char *said = load(
		&settings, "partition_config_file",
		MARK "\033[1;32mred\033[0m=2: 0x21\xe2\x80\x8b=full;\r\n" MARK
		     "Default: ALL=full;\r\n");
	g_autofree char *rules = osm_policy_export(settings.policy);

	CHECK_TEXT(said, "");
	CHECK_TEXT(
		rules,
		"red=0x0002 :\n\t0x0000000000000021=full;\nDefault=0x7fff :\n\tALL=full;\n");
}

static void partitions_take_guids_with_colons(void)
{
	g_auto(osm_settings) settings = { 0 };
	g_autofree char *said = load(
		&settings, "partition_config_file",
		"red=2:00:02:c9:02:00:00:00:10=full,\nb8ce:f603:0000:0020;\n");
	g_autofree char *rules = osm_policy_export(settings.policy);

	CHECK_TEXT(said, "");
	CHECK_CONTAINS(rules, "0x0002c90200000010=full");
	CHECK_CONTAINS(rules, "0xb8cef60300000020");
}

static void options_that_would_surprise_are_named(void)
{
	static const char *const cases[][2] = {
		{ "qos true", "OpenSM takes it as FALSE" },
		{ "isolate_bad_links TRUE", "without perfmgr" },
		{ "metrics_port_counters TRUE", "without perfmgr" },
		{ "event_hook /no/such/program now", "program is no program" },
		{ "qos TRUE\nlmc_esp0 no\nperfmgr TRUE\nisolate_bad_links TRUE\nevent_hook /bin/sh" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(osm_notes) notes = { 0 };
		g_autoptr(osm_config) config = osm_config_load(
			(const char *[]){ "opensm", "-F",
					  test_file("conf", cases[i][0]),
					  NULL },
			&notes);

		REQUIRE(config);
		osm_config_check_files(config, &notes);
		REQUIRE(notes.count == (cases[i][1] != NULL));
		if (notes.count)
			CHECK_CONTAINS(notes.at->text, cases[i][1]);
	}
}

static void a_dump_keeps_its_coloured_lines(void)
{
	g_auto(osm_settings) settings = { 0 };

	g_free(load(
		&settings, "lid_matrix_dump_file",
		"Switch: guid 0x10\n\033[31m0x0011: ff ff 01 03\033[0m # portguid 0x20\n"));
	CHECK_EQUAL(only_hint(&settings, OSM_HINT_TABLES).port, 2);
}

static void guids_count_as_any_tool_prints_them(void)
{
	static const char *const guids[] = {
		"0x2c90200000010", "0002c90200000010", "0002:c902:0000:0010",
		"00:02:c9:02:00:00:00:10", "S-0002c90200000010"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(guids); i++) {
		g_auto(osm_settings) roots = { 0 }, weights = { 0 },
				     map = { 0 };
		g_autofree char *weight = g_strconcat(guids[i], ";3;12", NULL);
		g_autofree char *name = g_strconcat(guids[i], ",\"a b\"", NULL);

		g_free(load(&roots, "root_guid_file", guids[i]));
		CHECK_EQUAL(only_hint(&roots, OSM_HINT_ROOTS).guid, LEAF);
		g_free(load(&weights, "hop_weights_file", weight));
		CHECK_EQUAL(only_hint(&weights, OSM_HINT_WEIGHTS).guid, LEAF);
		CHECK_EQUAL(only_hint(&weights, OSM_HINT_WEIGHTS).value, 12);
		g_free(load(&map, "node_name_map_name", name));
		CHECK_TEXT(g_hash_table_lookup(map.names, &(uint64_t){ LEAF }),
			   "a b");
	}
}

static void what_an_engine_does_not_get_is_said(void)
{
	g_auto(osm_settings) two = { 0 }, none = { 0 };
	g_autofree char *of_two = load(&two, "root_guid_file", "0x30, 0x40\n");
	g_autofree char *of_none = load(&none, "lfts_file", "No such file\n");

	CHECK_CONTAINS(of_two, "input:1: only the first GUID");
	CHECK_EQUAL(only_hint(&two, OSM_HINT_ROOTS).guid, 0x30);
	CHECK_CONTAINS(of_none, "input holds no entry");
}

TEST_MAIN(TEST(what_is_not_seen_does_not_count),
	  TEST(partitions_take_guids_with_colons),
	  TEST(options_that_would_surprise_are_named),
	  TEST(a_dump_keeps_its_coloured_lines),
	  TEST(guids_count_as_any_tool_prints_them),
	  TEST(what_an_engine_does_not_get_is_said))
