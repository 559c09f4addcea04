/* Tenants: who can talk, through starts, reloads and mistakes. */
#include <glib/gstdio.h>

#include "tests/scenario/world.h"

#define H(n) "0x0002c903000000" #n "1"
#define BASE "Default=0x7fff: ALL=limited, ALL_SWITCHES=full;\n"
#define RED "red=0x10, defmember=full: " H(2) ", " H(5) ";\n"
#define BLUE "blue=0x20, defmember=full: " H(3) ", " H(6) ", " H(5) ";\n"

static bool talks(struct world *w, const char *a, const char *b, uint16_t pkey)
{
	return can_talk(world_port(w, a, 1), world_port(w, b, 1), pkey);
}

static void start(struct world *w, const char *rules, const char *flags)
{
	world_launch(w, "-P %s %s", test_file("rules", rules), flags);
	world_run(w, 1);
}

static bool reload(struct world *w, const char *rules)
{
	bool taken;

	test_file("rules", rules);
	world_zero_counters(w);
	taken = world_reload(w);
	world_run(w, 9);
	return taken;
}

static void check_tenants(struct world *w)
{
	CHECK(talks(w, "host2", "host5", 0x10) &&
		      talks(w, "host3", "host6", 0x20),
	      "tenants are cut off");
	CHECK(!talks(w, "host2", "host3", 0x10) &&
		      !talks(w, "host2", "host3", 0x7fff),
	      "tenants meet");
	CHECK(talks(w, "host2", "host1", 0x7fff),
	      "the manager is out of reach");
}

static void the_switch_stops_a_host_that_forges_keys(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_packet forged = { 0, 0x8010, .live = true };

	start(w, BASE RED BLUE, "");
	check_tenants(w);
	forged.dlid = world_port(w, "host2", 1)->info.lid;
	osm_sim_set_pkey(world_port(w, "host3", 1), 9, forged.pkey);
	CHECK_EQUAL(osm_sim_trace(world_port(w, "host3", 1), &forged, NULL),
		    OSM_SIM_FILTERED);
	world_run(w, 1);
	CHECK_CONTAINS(
		world_news(w),
		"\"leaf1\" (0x0002c90200000010): port 3 stopped a packet");
	CHECK_EQUAL(world_port(w, "leaf1", 7)->info.enforce_inbound, 0);
	start(w, BASE RED BLUE, "-Z out");
	CHECK_EQUAL(world_port(w, "leaf1", 3)->info.enforce_inbound, 0);
	CHECK_EQUAL(world_port(w, "leaf1", 3)->info.enforce_outbound, 1);
}

static void both_and_indx0_shape_the_table(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_port *host = world_port(w, "host2", 1);

	start(w, "a=0x10, indx0: " H(2) "=both;", "-W");
	CHECK_EQUAL(osm_sim_pkey(host, 0), 0x8010);
	CHECK(osm_sim_pkey_index(host, 0x10) > 0 &&
		      osm_sim_pkey_index(host, 0x7fff) > 0,
	      "a key is missing");
	start(w, "a=0x10, indx0: " H(2) "=both;", "");
	CHECK_EQUAL(osm_sim_pkey_index(host, 0x10), -1);
	CHECK_EQUAL(osm_sim_pkey(world_port(w, "host1", 1), 0), 0xffff);
}

static void a_full_table_names_what_is_left_out(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_limits limits = world_node(w, "host5")->limits;

	limits.pkey_cap = 2;
	osm_sim_set_limits(world_node(w, "host5"), &limits);
	start(w, BASE RED BLUE, "");
	CHECK_CONTAINS(world_news(w),
		       "\"host5\" (0x0002c90300000050) port 1 holds 2 keys, so "
		       "1 is left out: 0x8020.");
	reload(w, BASE BLUE RED);
	check_tenants(w);
}

static void a_mistake_at_first_start_writes_nothing(void)
{
	g_autoptr(world) w = world_sample();

	start(w, BASE "red=0x10, ipiob: " H(2) "=fill;", "");
	CHECK_EQUAL(w->managers->exit_status, 1);
	CHECK_CONTAINS(w->managers->status, "rules:2:11: expected ipoib");
	CHECK_CONTAINS(
		w->managers->status,
		"rules:2:37: expected full, limited or both, not 'fill'");
	world_launch(w, "-P %s", test_path("absent"));
	CHECK_EQUAL(w->managers->exit_status, 1);
	CHECK_EQUAL(w->counters->sets + w->counters->gets, 0);
}

static void the_open_default_never_covers_tenants(void)
{
	g_autoptr(world) w = world_sample();

	start(w, BASE RED BLUE, "");
	w->state = NULL;
	world_zero_counters(w);
	start(w, "# nothing\n", "");
	CHECK_EQUAL(world_finish(w), 1);
	CHECK_CONTAINS(world_news(w),
		       "put 'Default=0x7fff, ipoib: ALL=full;' in");
	CHECK_EQUAL(w->counters->sets, 0);
	start(w, "Default=0x7fff, ipoib: ALL=full;", "");
	judge_from_local(w);
}

static void empty_files_open_a_new_fabric_and_warn_once(void)
{
	static const char *const texts[] = { "", "# a comment\n", "\n\n" };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autoptr(world) w = world_sample();

		start(w, texts[i], "");
		world_run(w, 100);
		judge_from_local(w);
		CHECK_EQUAL(count_of(world_news(w), "warning"), 1);
	}
}

static void the_last_good_policy_outlasts_every_cut_of_the_file(void)
{
	static const char good[] =
		BASE "red=0x10, defmember=full: " H(2) ", " H(5) ";";
	g_autoptr(world) w = world_sample();

	start(w, BASE RED BLUE, "");
	for (size_t length = sizeof(BASE); length < sizeof(good) - 1;
	     length++) {
		g_autofree char *cut = g_strndup(good, length);

		CHECK(!reload(w, cut) && !w->counters->sets, "took:\n%s", cut);
	}
	CHECK_CONTAINS(w->managers->status, "Reload refused: ");
	CHECK(!reload(w, ""), "took an empty file");
	osm_sim_reset(world_node(w, "host2"));
	start(w, "red=0x1O: ALL;", "");
	CHECK_CONTAINS(world_news(w), "error partitions.kept");
	check_tenants(w);
	g_remove(test_path("rules"));
	osm_sim_reset(world_node(w, "host3"));
	world_launch(w, "-P %s", test_path("rules"));
	world_run(w, 1);
	check_tenants(w);
	CHECK_CONTAINS(w->managers->status, "Last good partitions in force");
	CHECK(reload(w, BASE RED BLUE) &&
		      !count_of(w->managers->status, "Last good"),
	      "%s", w->managers->status);
}

static void a_saved_file_waits_for_the_reload(void)
{
	g_autoptr(world) w = world_sample();

	start(w, BASE RED BLUE, "");
	test_file("rules", "Default=0x7fff: ALL=full;");
	osm_sim_cut(world_port(w, "leaf1", 7));
	world_run(w, 30);
	check_tenants(w);
}

static void watch_the_swap(void *data, const struct osm_sim_smp *smp)
{
	struct world *w = data;

	CHECK(talks(w, "host3", "host5", 0x20), "blue was disturbed");
	CHECK_EQUAL(osm_sim_pkey(world_port(w, "host5", 1), 2), 0x8020);
	CHECK(osm_sim_pkey_index(world_port(w, "host5", 1), 0x8010) < 0 ||
		      osm_sim_pkey_index(world_port(w, "host12", 1), 0x8010) <
			      0,
	      "the new member came before the old one left");
}

static void rights_go_before_others_come(void)
{
	g_autoptr(world) w = world_sample();

	start(w, BASE RED BLUE, "");
	osm_sim_observe(w->sim, watch_the_swap, w);
	reload(w, BASE "red=0x10, defmember=full: " H(2) ", " H(c) ";\n" BLUE);
	CHECK(talks(w, "host2", "host12", 0x10), "the new member is out");
	CHECK_EQUAL(w->counters->sets, 4);
}

static void a_member_that_cannot_be_expelled_blocks_newcomers(void)
{
	g_autoptr(world) w = world_sample();

	start(w, BASE RED, "-Z off -s 5");
	world_node(w, "host5")->muted = true;
	reload(w, BASE "red=0x10, defmember=full: " H(2) ", " H(c) ";");
	world_run(w, 60);
	CHECK_EQUAL(osm_sim_pkey_index(world_port(w, "host12", 1), 0x8010), -1);
	CHECK_CONTAINS(world_news(w), "partitions.withheld");
	world_node(w, "host5")->muted = false;
	world_run(w, 20);
	CHECK(talks(w, "host2", "host12", 0x10) &&
		      !talks(w, "host5", "host2", 0x10),
	      "no swap");
}

static void a_generated_key_survives_new_partitions(void)
{
	g_autoptr(world) w = world_sample();

	start(w, "old: " H(2) "=full, 0x1234;", "");
	CHECK_CONTAINS(world_news(w), "rules:1:31: no port in the fabric has "
				      "the GUID 0x0000000000001234");
	start(w, "new: " H(3) "=full;\nold: " H(2) "=full;", "");
	CHECK_EQUAL(osm_sim_pkey(world_port(w, "host2", 1), 1), 0x8001);
	CHECK_EQUAL(osm_sim_pkey(world_port(w, "host3", 1), 1), 0x8002);
}

struct reboot {
	struct osm_sim_node *node;
	unsigned countdown;
};

static void reboot_and_watch(void *data, const struct osm_sim_smp *smp)
{
	struct reboot *reboot = data;
	const struct osm_sim_port *port = &reboot->node->ports[2];

	if (!--reboot->countdown)
		osm_sim_reset(reboot->node);
	if (port->info.state == IB_STATE_ACTIVE)
		CHECK(osm_sim_pkey(port, 0) == 0x7fff &&
			      port->info.enforce_inbound &&
			      osm_sim_route(reboot->node, 1) !=
				      IB_LFT_NO_ROUTE &&
			      reboot->node->ports->info.lid,
		      "Active without its tables");
}

static void a_switch_that_reboots_at_any_stage_ends_up_right(void)
{
	for (unsigned stage = 1;; stage++) {
		g_autoptr(world) w = world_sample();
		struct reboot reboot = { world_node(w, "leaf2"), stage };

		w->state = NULL;
		osm_sim_observe(w->sim, reboot_and_watch, &reboot);
		start(w, BASE RED BLUE, "-s 0");
		world_run(w, 4);
		check_tenants(w);
		if (reboot.countdown && reboot.countdown < stage) {
			CHECK(stage > 250, "only %u stages", stage);
			return;
		}
	}
}

static void reboot_once_its_keys_are_read(void *data,
					  const struct osm_sim_smp *smp)
{
	struct osm_sim_node **host = data;

	if (smp->node != *host || smp->attr_id != IB_SMP_PORT_INFO ||
	    smp->method != IB_METHOD_SET)
		return;
	/* Its link was not up yet, so the lost keys are all that shows. */
	for (unsigned i = 0; i < osm_sim_pkey_capacity(smp->port); i++)
		osm_sim_set_pkey(smp->port, i, i ? 0 : 0xffff);
	*host = NULL;
}

static void a_host_may_reboot_just_before_it_is_armed(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_node *host = world_node(w, "host2");

	start(w, BASE RED BLUE, "");
	osm_sim_cut(&host->ports[1]);
	world_run(w, 5);
	osm_sim_observe(w->sim, reboot_once_its_keys_are_read, &host);
	osm_sim_mend(&host->ports[1]);
	world_run(w, 5);
	CHECK(!host, "it never rebooted");
	check_tenants(w);
	CHECK_EQUAL(osm_sim_pkey(world_port(w, "host2", 1), 0), 0x7fff);
}

static void count_first_blocks(void *count, const struct osm_sim_smp *smp)
{
	*(unsigned *)count += smp->attr_id == IB_SMP_PKEY_TABLE &&
			      !smp->attr_mod &&
			      smp->port->guid == strtoull(H(2), NULL, 0);
}

static void a_host_with_no_keys_to_lose_is_read_once(void)
{
	g_autoptr(world) w = world_sample();
	unsigned count = 0;

	osm_sim_observe(w->sim, count_first_blocks, &count);
	start(w, "Default=0x7fff: ALL=full;\n", "");
	CHECK_EQUAL(count, 1);
}

TEST_MAIN(TEST(the_switch_stops_a_host_that_forges_keys),
	  TEST(both_and_indx0_shape_the_table),
	  TEST(a_full_table_names_what_is_left_out),
	  TEST(a_mistake_at_first_start_writes_nothing),
	  TEST(the_open_default_never_covers_tenants),
	  TEST(empty_files_open_a_new_fabric_and_warn_once),
	  TEST(the_last_good_policy_outlasts_every_cut_of_the_file),
	  TEST(a_saved_file_waits_for_the_reload),
	  TEST(rights_go_before_others_come),
	  TEST(a_member_that_cannot_be_expelled_blocks_newcomers),
	  TEST(a_generated_key_survives_new_partitions),
	  TEST(a_switch_that_reboots_at_any_stage_ends_up_right),
	  TEST(a_host_may_reboot_just_before_it_is_armed),
	  TEST(a_host_with_no_keys_to_lose_is_read_once))
