/* The daemon over time: changes, traps, restarts, state and other managers. */
#include <glib/gstdio.h>

#include "tests/scenario/world.h"

static struct world *running(const char *flags)
{
	struct world *w = world_sample();

	world_launch(w, "%s", flags);
	world_run(w, 1);
	CHECK_CONTAINS(world_news(w), "SUBNET UP");
	world_zero_counters(w);
	return w;
}

static char *state_file(const struct world *w, const char *name)
{
	return g_build_filename(w->state, name, NULL);
}

static void put_state(const struct world *w, const char *name, const char *text)
{
	g_autofree char *path = state_file(w, name);

	g_mkdir_with_parents(w->state, 0755);
	REQUIRE(g_file_set_contents(path, text, -1, NULL));
}

static void check_state(const struct world *w, const char *name,
			const char *part)
{
	g_autofree char *path = state_file(w, name);
	g_autofree char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	CHECK_CONTAINS(text, part);
}

static void a_quiet_fabric_gets_no_write_and_no_line(void)
{
	g_autoptr(world) w = running("-s 10");

	world_run(w, 600);
	CHECK(w->counters->gets >= 60 && !w->counters->sets, "wrong SMPs");
	CHECK(!*world_news(w), "it logged");
	world_launch(w, "-s 0");
	world_run(w, 1);
	world_zero_counters(w);
	world_run(w, 600);
	CHECK_EQUAL(w->counters->gets + w->counters->sets, 0);
}

static void a_lost_cable_is_one_line_and_one_sweep(void)
{
	g_autoptr(world) w = running("-s 0");
	const char *log;

	osm_sim_cut(world_port(w, "leaf3", 7));
	world_run(w, 5);
	judge_from_local(w);
	log = world_news(w);
	CHECK_CONTAINS(log, "warning link.down: The link from \"leaf3\" "
			    "(0x0002c90200000030) port 7 to "
			    "\"spine1\" (0x0002c90200000050) port 3 is lost.");
	CHECK_CONTAINS(log,
		       "Sweep for a changed link: found 1 link lost; wrote");
	CHECK_EQUAL(count_of(log, "\n"), 2);
	CHECK_EQUAL(w->counters->sets_of[IB_SMP_PORT_INFO], 0);
	world_zero_counters(w);
	world_run(w, 60);
	CHECK_EQUAL(w->counters->traps, 0);
}

static unsigned routes_by(struct world *w, const char *leaf, unsigned port)
{
	unsigned count = 0;

	for (unsigned lid = 8; lid <= 18; lid++)
		count += osm_sim_route(world_node(w, leaf), lid) == port;
	return count;
}

static void a_mended_cable_gets_its_share_back_after_a_restart(void)
{
	g_autoptr(world) w = running("-s 0");

	osm_sim_cut(world_port(w, "leaf3", 7));
	world_run(w, 5);
	world_launch(w, "-s 0");
	world_run(w, 1);
	osm_sim_mend(world_port(w, "leaf3", 7));
	world_run(w, 5);
	judge_from_local(w);
	CHECK(routes_by(w, "leaf3", 7) >= 3, "it has %u routes",
	      routes_by(w, "leaf3", 7));
}

static void a_rebooted_host_keeps_its_lid_and_its_routes(void)
{
	g_autoptr(world) w = running("-s 0");
	uint16_t lid = world_port(w, "host5", 1)->info.lid;

	osm_sim_power(world_node(w, "host5"), false);
	world_run(w, 5);
	osm_sim_power(world_node(w, "host5"), true);
	world_run(w, 5);
	judge_from_local(w);
	CHECK_EQUAL(world_port(w, "host5", 1)->info.lid, lid);
	CHECK_EQUAL(w->counters->sets_of[IB_SMP_LFT], 0);
}

static void our_own_switch_may_reboot_with_no_timed_sweeps(void)
{
	g_autoptr(world) w = running("-s 0");

	osm_sim_reset(world_node(w, "leaf1"));
	world_run(w, 10);
	judge_from_local(w);
}

static void a_new_description_is_read_and_stays_text(void)
{
	g_autoptr(world) w = running("-s 0");
	const char *log;

	osm_sim_describe(world_node(w, "host4"), "a\"\n\033[2J%s \xff\xc3\xa9");
	world_run(w, 1);
	log = world_news(w);
	CHECK_CONTAINS(log, "is now \"a\\x22\\x0a\\x1b[2J%s \\xff\xc3\xa9\"");
	CHECK_EQUAL(count_of(log, "\n"), 1);
}

static void the_name_map_replaces_descriptions(void)
{
	g_autofree char *conf = g_strconcat(
		"node_name_map_name ",
		test_file("map", "# racks\n0x0002c90200000030 \"rack 3\"\n"),
		NULL);
	g_autofree char *flags =
		g_strconcat("-F ", test_file("conf", conf), NULL);
	g_autoptr(world) w = running(flags);

	osm_sim_cut(world_port(w, "leaf3", 7));
	world_run(w, 11);
	CHECK_CONTAINS(world_news(w),
		       "from \"rack 3\" (0x0002c90200000030) port 7");
}

static void floods_are_repressed_and_counted(void)
{
	g_autoptr(world) w = running("-s 0");
	const char *log;

	for (int i = 0; i < 500; i++) {
		osm_sim_trap(world_port(w, "spine1", 0), IB_TRAP_LINK_INTEGRITY,
			     NULL);
		osm_clock_advance(w->clock, OSM_MS(10));
	}
	world_run(w, 70);
	log = world_news(w);
	CHECK_EQUAL(w->counters->represses, 500);
	CHECK_CONTAINS(log, "Further traps within 60 s were not logged: 480.");
	CHECK_CONTAINS(log, "17 more within 60 s: A report from");
	CHECK_CONTAINS(log, "link.damped");
	CHECK_EQUAL(count_of(log, "\n"), 6);
}

struct stopper {
	struct world *w;
	unsigned countdown;
};

static void stop_when_due(void *data, const struct osm_sim_smp *smp)
{
	struct stopper *stopper = data;

	if (!--stopper->countdown)
		osm_sm_stop(stopper->w->managers->sm);
}

static void a_stop_at_any_stage_takes_under_a_second(void)
{
	for (unsigned stage = 1; stage < 280; stage += 3) {
		g_autoptr(world) w = world_sample();

		struct stopper stopper = { w, stage };

		w->state = NULL;
		world_node(w, "host2")->muted = stage < 20;
		world_launch(w, "-t 5000");
		osm_sim_observe(w->sim, stop_when_due, &stopper);
		world_run(w, 1);
		CHECK(w->managers->exit_status == 0, "stage %u", stage);
	}
}

static void new_routing_options_replace_adopted_tables(void)
{
	g_autoptr(world) w = running("-s 0");
	struct osm_sim_node *leaf = world_node(w, "leaf1");
	uint16_t lid = world_port(w, "host9", 1)->info.lid;
	uint8_t ours = osm_sim_route(leaf, lid), theirs = ours == 7 ? 8 : 7;
	uint8_t lanes[IB_SMP_DATA_SIZE] = { 0xf0 };
	const char *log;

	osm_sim_set_route(leaf, lid, theirs);

	osm_sim_access(world_port(w, "host6", 1), IB_METHOD_SET, IB_SMP_SL2VL,
		       0, lanes);
	w->state = test_path("other");
	world_launch(w, "-s 0");
	world_run(w, 1);
	log = world_news(w);
	CHECK_CONTAINS(log, "Another manager made them; osmctl rebalance");

	CHECK_CONTAINS(
		log,
		"\"host6\" (0x0002c90300000060) port 1 mapping SL 0 to VL 15");
	/* Each host is asked to register again, and nothing else is set. */
	CHECK_EQUAL(w->counters->sets, 12);
	CHECK_EQUAL(world_port(w, "host6", 1)->reregistrations, 1);
	world_launch(w, "-s 0 -R auto");
	world_run(w, 1);
	CHECK_EQUAL(osm_sim_route(leaf, lid), ours);
}

static void tables_with_a_credit_loop_are_not_adopted(void)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(world) w = NULL;

	for (int n = 0; n < 4; n++)
		g_string_append_printf(text,
				       "Ca 1 \"h%d\"\nSwitch 3 \"s%d\"\n[1] "
				       "\"h%d\"[1]\n[2] \"s%d\"[3]\n",
				       n, n, n, (n + 1) % 4);
	w = world_new(text->str, 1);
	world_launch(w, "-o");
	world_finish(w);
	for (unsigned s = 1; s < 8; s += 2)
		for (unsigned lid = 1; lid <= 8; lid++)
			if (osm_sim_route(osm_sim_node_at(w->sim, s), lid) == 3)
				osm_sim_set_route(osm_sim_node_at(w->sim, s),
						  lid, 2);
	world_launch(w, "-o");
	CHECK_EQUAL(world_finish(w), 0);
	CHECK_CONTAINS(world_news(w), "a credit loop runs over 4 cables");
	judge_from_local(w);
}

static void state_files_are_opensms_and_damage_is_set_aside(void)
{
	g_autoptr(world) w = world_sample();
	g_autofree char *secret = state_file(w, "guid2mkey");
	GStatBuf status;

	put_state(w, "guid2lid",
		  "0x0002c90300000051 0x0063 0x0063\r\n\r\n0x99 0x0002 "
		  "0x0002\n0x0002c9 0x");
	put_state(w, "weft.state", "weft-state 1\nrouting default\nred=0x");
	world_launch(w, "-o");
	CHECK_EQUAL(world_finish(w), 0);
	CHECK_CONTAINS(world_news(w), "guid2lid is damaged: line 4");
	CHECK_EQUAL(world_port(w, "host5", 1)->info.lid, 0x63);
	CHECK_EQUAL(world_port(w, "leaf1", 0)->info.lid, 3);
	check_state(w, "guid2lid.damaged", "0x0002c9 0x");
	check_state(w, "weft.state.damaged", "red=0x");
	check_state(w, "guid2lid", "0x0000000000000099 0x0002 0x0002\n\n");
	check_state(w, "guid2mkey",
		    "0x0002c90300000051 0x0000000000000000\n\n");
	check_state(w, "neighbors",
		    "0x0002c90200000010:7 0x0002c90200000050:1\n\n");
	CHECK(!g_stat(secret, &status) && (status.st_mode & 0777) == 0600,
	      "not private");
}

static void format_1_opens_and_a_later_one_is_left_alone(void)
{
	g_autoptr(world) w = world_sample();

	put_state(w, "weft.state",
		  "weft-state 1\nrouting default\nred=0x0010: ALL_CAS=full;\n# "
		  "end\n");
	world_launch(w, "-s 0");
	world_run(w, 1);
	CHECK_EQUAL(osm_sim_pkey(world_port(w, "host5", 1), 1), 0x8010);
	put_state(w, "weft.state", "weft-state 2\n");
	world_launch(w, "-s 0");
	CHECK_CONTAINS(w->managers->status, "from a later release");
	check_state(w, "weft.state", "weft-state 2");
}

static void an_instance_imports_the_shared_lids(void)
{
	g_autoptr(world) w = world_sample();
	g_autofree char *own = state_file(w, "0x0002c90300000011");

	put_state(w, "guid2lid", "0x0002c90300000051 0x0063 0x0063\n");
	w->state = own;
	world_launch(w, "-o");
	world_finish(w);
	check_state(w, "guid2lid", "0x0002c90300000051 0x0063 0x0063\n");
}

static void a_reload_that_needs_a_restart_changes_nothing(void)
{
	g_autofree char *flags =
		g_strconcat("-F ", test_file("conf", "lmc 0\n"), NULL);
	g_autoptr(world) w = running(flags);

	test_file("conf", "subnet_timeout 20\nlmc 1\n");
	CHECK(!world_reload(w), "it was taken");
	world_run(w, 1);
	CHECK_CONTAINS(w->managers->status,
		       "conf:2: lmc changes only at a restart");
	CHECK_EQUAL(w->counters->sets, 0);
	test_file("conf", "subnet_timeout 20\n");
	osm_sm_reload(w->managers->sm);
	world_run(w, 1);
	CHECK_EQUAL(world_port(w, "host7", 1)->info.subnet_timeout, 20);
}

TEST_MAIN(TEST(a_quiet_fabric_gets_no_write_and_no_line),
	  TEST(a_lost_cable_is_one_line_and_one_sweep),
	  TEST(a_mended_cable_gets_its_share_back_after_a_restart),
	  TEST(a_rebooted_host_keeps_its_lid_and_its_routes),
	  TEST(our_own_switch_may_reboot_with_no_timed_sweeps),
	  TEST(a_new_description_is_read_and_stays_text),
	  TEST(the_name_map_replaces_descriptions),
	  TEST(floods_are_repressed_and_counted),
	  TEST(a_stop_at_any_stage_takes_under_a_second),
	  TEST(new_routing_options_replace_adopted_tables),
	  TEST(tables_with_a_credit_loop_are_not_adopted),
	  TEST(state_files_are_opensms_and_damage_is_set_aside),
	  TEST(format_1_opens_and_a_later_one_is_left_alone),
	  TEST(an_instance_imports_the_shared_lids),
	  TEST(a_reload_that_needs_a_restart_changes_nothing))
