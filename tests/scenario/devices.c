/* Devices as awkward as real ones, and what another manager leaves behind. */
#include "tests/scenario/host.h"

/* Runs one sweep, and returns how much virtual time it took. */
static osm_time once(struct world *w, const char *flags, int exit_status)
{
	osm_time began = osm_clock_now(w->clock);

	world_launch(w, "-o %s", flags);
	while (w->managers->exit_status == RUNNING)
		osm_clock_advance(w->clock, MAX(osm_clock_next(w->clock), 1));
	if (w->managers->exit_status != exit_status)
		CHECK(false, "exit status %d: %s", w->managers->exit_status,
		      world_news(w));
	return osm_clock_now(w->clock) - began;
}

static uint64_t smps(const struct world *w)
{
	return w->counters->gets + w->counters->sets;
}

static struct world *tree(const char *node, const char *settings)
{
	g_autofree char *text = fat_tree(8, 8, 4);
	struct world *w = world_new(text, 1);

	world_configure(w, "all", "round_trip=1ms");
	world_configure(w, node, settings);
	return w;
}

static void late_answers_count_and_are_not_asked_for_again(void)
{
	static const char *const cases[][2] = {
		{ "all", "round_trip=210ms" }, { "all", "round_trip=500ms" },
		{ "h20", "delay=110ms" },      { "h20", "delay=150ms" },
		{ "h0", "delay=150ms" },       { "leaf3", "delay=150ms" },
		{ "all", "delay=150ms" },
	};
	g_autoptr(world) ideal = tree("all", "delay=0");

	once(ideal, "", 0);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(world) w = tree(cases[i][0], cases[i][1]);

		once(w, "", 0);
		judge_from_local(w);
		CHECK(!count_of(world_news(w), "warning"), "%s", cases[i][1]);
		CHECK(smps(w) < smps(ideal) * 6 / 5, "%s: %u SMPs, ideally %u",
		      cases[i][1], (unsigned)smps(w), (unsigned)smps(ideal));
	}
}

static void a_slow_adapter_costs_only_its_own_smps(void)
{
	g_autoptr(world) ideal = tree("all", "delay=0");
	g_autoptr(world) w = tree("h20", "delay=150ms");
	osm_time extra = once(w, "", 0) - once(ideal, "", 0);

	/* An adapter takes ten SMPs, and the first few may be repeated. */
	CHECK(extra <= 12 * OSM_MS(150), "%d us more", (int)extra);
}

static unsigned routes_by(struct world *w, const char *name, unsigned port)
{
	struct osm_sim_node *node = world_node(w, name);
	unsigned routes = 0;

	for (unsigned lid = 1; lid <= node->switch_info.lft_top; lid++)
		routes += osm_sim_route(node, lid) == port;
	return routes;
}

/* Starts a daemon, and returns how long it takes until that host is Active. */
static osm_time time_until_active(struct world *w, const char *host)
{
	world_launch(w, "-s 10");
	while (world_port(w, host, 1)->info.state != IB_STATE_ACTIVE &&
	       osm_clock_now(w->clock) < OSM_SECONDS(10))
		osm_clock_advance(w->clock, OSM_MS(1));
	return osm_clock_now(w->clock);
}

static void other_hosts_wait_for_one_smp_of_a_slow_adapter(void)
{
	g_autoptr(world) ideal = tree("all", "delay=0");
	g_autoptr(world) w = tree("h20", "delay=150ms");
	osm_time extra =
		time_until_active(w, "h21") - time_until_active(ideal, "h21");

	CHECK(extra <= OSM_MS(160), "%d us more", (int)extra);
	world_run(w, 3);
	judge_from_local(w);
	CHECK(!count_of(world_news(w), "warning"), "it complains");
}

/* Cuts an uplink, and returns how long its leaf goes on routing by it. */
static osm_time time_until_repaired(struct world *w, const char *leaf)
{
	osm_time began = osm_clock_now(w->clock);

	REQUIRE(routes_by(w, leaf, 9));
	osm_sim_cut(world_port(w, leaf, 9));
	for (unsigned ms = 0; routes_by(w, leaf, 9) && ms < 10000; ms++)
		osm_clock_advance(w->clock, OSM_MS(1));
	return osm_clock_now(w->clock) - began;
}

static void a_repair_waits_for_a_slow_adapter_only_while_that_joins(void)
{
	g_autoptr(world) w = tree("h20", "delay=150ms");
	osm_time took;

	world_launch(w, "-s 10");
	world_run(w, 5);
	took = time_until_repaired(w, "leaf2");
	CHECK(took < OSM_MS(150), "%d us", (int)took);
	world_run(w, 2);
	osm_sim_reset(world_node(w, "h20"));
	took = time_until_repaired(w, "leaf5");
	CHECK(took < 10 * OSM_MS(150), "%d us", (int)took);
}

static void a_slow_fabric_takes_a_new_m_key(void)
{
	g_autoptr(world) w = world_sample();

	world_configure(w, "all", "round_trip=500ms");
	once(w, with_conf("m_key 0x5e\nm_key_protection_level 2\n"), 0);
	once(w, with_conf("m_key 0x77\nm_key_protection_level 2\n"), 0);
	CHECK_EQUAL(PORT(8)->info.m_key, 0x77);
}

static void a_busy_agent_is_left_alone_for_a_while(void)
{
	g_autoptr(world) w = tree("leaf3", "busy=2s");
	g_autoptr(world) often = tree("all", "busy_every=3");
	g_autoptr(world) ever = tree("h20", "busy=3600s");

	once(w, "", 0);
	judge_from_local(w);
	/* Four probes meet the busy switch, and each pauses eight times. */
	CHECK_EQUAL(w->counters->refused, 4 * 8);
	once(often, "", 0);
	judge_from_local(often);
	once(ever, "", 1);
	CHECK_CONTAINS(world_news(ever), "fabric.silent");
	CHECK_EQUAL(world_port(ever, "h21", 1)->info.state, IB_STATE_ACTIVE);
}

static void a_manager_may_stop_while_a_device_is_busy(void)
{
	g_autoptr(world) w = tree("leaf3", "busy=2s");

	world_launch(w, "-s 10");
	world_run(w, 1);
	world_kill(w->managers);
	world_zero_counters(w);
	world_run(w, 5);
	CHECK_EQUAL(smps(w), 0);
}

static void only_blocks_whose_set_timed_out_are_read_again(void)
{
	g_autoptr(world) w = tree("all", "delay=0");
	uint64_t lost, written;

	osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ .drop = 0.02 });
	world_launch(w, "-s 10 -l 4");
	world_run(w, 8);
	osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ 0 });
	judge_from_local(w);
	lost = w->counters->dropped;
	written = w->counters->sets_of[IB_SMP_LFT];
	world_run(w, 60);
	CHECK(w->counters->gets_of[IB_SMP_LFT], "no block was in doubt");
	CHECK(w->counters->gets_of[IB_SMP_LFT] <= MIN(lost, written / 10),
	      "%u of %u blocks", (unsigned)w->counters->gets_of[IB_SMP_LFT],
	      (unsigned)written);
}

static void give_all_the_key(unsigned key)
{
	g_autofree char *rules = g_strdup_printf(
		"Default=0x7fff: ALL=full;\n%#x: ALL=full;", key);

	test_file("rules", rules);
}

/* The first try of the Set that took the old key may overwrite the new one. */
static void a_p_key_set_that_lands_late_is_undone(void)
{
	g_autoptr(world) w = world_sample();

	give_all_the_key(0x10);
	world_launch(w, "-s 10 -P %s", test_path("rules"));
	world_run(w, 1);
	for (unsigned key = 0x11; key < 0x30; key++) {
		osm_sim_set_faults(
			w->sim,
			&(struct osm_sim_faults){
				.delay = 0.05, .max_delay = OSM_SECONDS(2) });
		give_all_the_key(key);
		world_reload(w);
		world_run(w, 8);
		osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ 0 });
		world_run(w, 30);
		for (unsigned n = 2; n <= 12; n++) {
			g_autofree char *name = g_strdup_printf("host%u", n);

			REQUIRE(can_talk(PORT(1), world_port(w, name, 1),
					 IB_PKEY_FULL | key));
		}
	}
}

static void a_refused_option_is_only_a_warning(void)
{
	static const char *const cases[][3] = {
		{ "leaf2", "refuse=mft_top", "warning switch.mft_top" },
		{ "leaf2", "forget=mft_top", "warning switch.mft_top" },
		{ "leaf2", "refuse=sl2vl", "warning qos.refused" },
		{ "leaf2", "lacks=vlarb", "warning qos.refused" },
		{ "host5", "refuse=sl2vl,vlarb", "warning qos.refused" },
		{ "host5", "forget=vlarb", "warning qos.refused" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(world) w = world_sample();

		world_configure(w, cases[i][0], cases[i][1]);
		once(w, "-Q", 0);
		judge_from_local(w);
		CHECK_CONTAINS(world_news(w), cases[i][2]);
		/* On live links, it is said once and then left in peace. */
		world_launch(w, "-Q");
		world_run(w, 5);
		world_zero_counters(w);
		world_run(w, 60);
		CHECK_EQUAL(count_of(world_news(w), cases[i][2]), 1);
		CHECK_EQUAL(w->counters->sets, 0);
		world_configure(w, cases[i][0],
				"refuse=none forget=none lacks=none");
		world_reload(w);
		world_run(w, 5);
		CHECK(w->counters->sets, "%s: no new try", cases[i][1]);
	}
}

static struct world *ring(void)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct world *w;

	for (int n = 0; n < 7; n++)
		g_string_append_printf(
			text,
			"Ca 1 \"h%d\"\nSwitch 3 \"s%d\"\n[1] \"h%d\"[1]\n[2] \"s%d\"[3]\n",
			n, n, n, (n + 1) % 7);
	w = world_new(text->str, 1);
	w->asks_for_sls = true;
	return w;
}

static void a_trunk_without_the_vls_of_its_routes_stays_down(void)
{
	static const char *const cases[] = { "refuse=sl2vl", "forget=sl2vl" };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(world) w = ring();

		world_configure(w, "s3", cases[i]);
		once(w, "-R dfsssp,no_fallback", 1);
		CHECK_CONTAINS(world_news(w),
			       "Could not set the VLs of \"s3\"");
		CHECK_EQUAL(world_port(w, "s3", 2)->info.state, IB_STATE_ARMED);
	}
}

static void a_set_that_is_not_kept_does_not_count(void)
{
	static const char *const cases[][2] = {
		{ "host5", "forget=lid" },
		{ "host5", "forget=lid echo" },
		{ "host5", "forget=sm_lid" },
		{ "host5", "forget=state" },
		{ "host5", "forget=state echo" },
		{ "host5", "forget=pkeys" },
		{ "leaf2", "forget=lid" },
		{ "leaf2", "forget=pkeys" },
		{ "leaf2", "forget=lft" },
		{ "leaf2", "forget=lft_top" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(world) w = world_sample();
		g_autofree char *flags = g_strconcat(
			"-P ",
			test_file(
				"rules",
				"Default=0x7fff: ALL=full;\nred=0x10: ALL=full;"),
			NULL);
		const char *log;

		world_configure(w, cases[i][0], cases[i][1]);
		once(w, flags, 1);
		log = world_news(w);
		CHECK(!count_of(log, "info subnet.up"), "%s", cases[i][1]);
		CHECK(count_of(log, "does not keep it"), "%s: %s", cases[i][1],
		      log);
		CHECK(PORT(5)->info.state != IB_STATE_ACTIVE, "%s",
		      cases[i][1]);
		CHECK_EQUAL(PORT(9)->info.state, IB_STATE_ACTIVE);
		/* A device that forgets only now and then is set again. */
		world_configure(w, cases[i][0], "forget_times=2");
		once(w, flags, 0);
		judge_from_local(w);
	}
}

static void a_key_that_a_host_and_its_switch_keep_goes_to_nobody_new(void)
{
	g_autoptr(world) w = world_sample();

	world_launch(
		w, "-P %s",
		test_file(
			"rules",
			"Default=0x7fff: ALL=full;\nred=0x10: 0x0002c90300000051=full;"));
	world_run(w, 1);
	world_configure(w, "host5", "forget=pkeys");
	world_configure(w, "leaf2", "forget=pkeys");
	test_file(
		"rules",
		"Default=0x7fff: ALL=full;\nred=0x10: 0x0002c90300000091=full;");
	world_reload(w);
	world_run(w, 5);
	CHECK_CONTAINS(world_news(w), "error partitions.withheld");
	CHECK_EQUAL(osm_sim_pkey_index(PORT(9), RED), -1);
}

static void blocks_are_written_below_the_top(void)
{
	g_autoptr(world) w = world_sample();

	/* With echo, the answers do not show that a block was ignored. */
	world_configure(w, "all", "strict_top echo");
	world_node(w, "leaf2")->switch_info.lft_top = IB_LID_MIN_MULTICAST;
	once(w, "-l 3", 0);
	judge_from_local(w);
	once(w, "-l 5", 0);
	judge_from_local(w);
	once(w, "-r", 0);
	judge_from_local(w);
	CHECK_EQUAL(world_node(w, "leaf2")->switch_info.lft_top, 18);
}

static void a_top_of_0xc000_costs_no_extra_round(void)
{
	g_autoptr(world) ideal = world_sample();
	g_autoptr(world) w = world_sample();

	world_node(w, "leaf2")->switch_info.lft_top = IB_LID_MIN_MULTICAST;
	once(ideal, "", 0);
	once(w, "", 0);
	CHECK_EQUAL(smps(w), smps(ideal));
}

static void live_links_keep_the_vls_that_another_manager_gave_them(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_port *trunk = world_port(w, "spine2", 4);

	once(w, with_conf("max_op_vls 2\n"), 0);
	once(w, "-Q", 0);
	judge_from_local(w);
	CHECK_EQUAL(trunk->info.operational_vls, IB_VLS_2);
	CHECK_EQUAL(PORT(5)->info.operational_vls, IB_VLS_2);
	world_launch(w, "-s 10");
	world_run(w, 30);
	CHECK(!count_of(world_news(w), "bounced"), "a link went down");
	osm_sim_reset(world_node(w, "host5"));
	world_run(w, 2);
	CHECK_EQUAL(PORT(5)->info.operational_vls, IB_VLS_8);
	CHECK_EQUAL(trunk->info.operational_vls, IB_VLS_2);
	once(w, with_conf("max_op_vls 3\n"), 0);
	CHECK_EQUAL(trunk->info.operational_vls, IB_VLS_4);
}

static void only_trunks_retrain_for_an_engine_that_needs_more_vls(void)
{
	g_autoptr(world) w = ring();

	once(w, with_conf("max_op_vls 1\n"), 0);
	world_launch(w, "-R dfsssp,no_fallback -r");
	world_run(w, 5);
	CHECK_CONTAINS(world_news(w), "Routed by dfsssp");
	judge_from_local(w);
	CHECK_EQUAL(world_port(w, "s3", 2)->info.operational_vls, IB_VLS_8);
	CHECK_EQUAL(world_port(w, "h3", 1)->info.operational_vls, IB_VLS_1);
}

static void adaptive_routing_is_a_finding(void)
{
	g_autoptr(world) w = world_sample();
	const char *log;

	world_configure(w, "leaf2", "adaptive_routing");
	once(w, "", 0);
	log = world_news(w);
	CHECK_EQUAL(count_of(log, "warning switch.adaptive"), 1);
	CHECK_CONTAINS(
		log, "\"leaf2\" (0x0002c90200000020) has adaptive routing on");
	CHECK_CONTAINS(log, "credit loops does not cover");
	CHECK(world_node(w, "leaf2")->quirks.adaptive_routing, "it was set");
	osm_sim_reset(world_node(w, "leaf2"));
	once(w, "", 0);
	CHECK_EQUAL(count_of(world_news(w), "switch.adaptive"), 0);
}

static void an_aggregation_node_gets_a_lid_keys_and_routes(void)
{
	g_autoptr(world) w = world_sample();

	world_configure(w, "host5", "aggregation_node");
	world_launch(
		w, "-o -P %s",
		test_file("rules",
			  "Default=0x7fff: ALL=full;\nred=0x10: ALL=full;"));
	CHECK_EQUAL(world_finish(w), 0);
	judge_from_local(w);
	CHECK(can_talk(PORT(5), PORT(9), RED), "it lacks the key");
	CHECK_CONTAINS(world_news(w), "11 host ports");
}

static void a_long_answer_comes_late_if_segments_are_lost(void)
{
	g_autoptr(world) w = world_sample();
	struct host *h = HOST(5);
	unsigned records;

	world_launch(w, "-s 10");
	world_run(w, 1);
	CHECK_EQUAL(host_ask(h, IB_METHOD_GET_TABLE, IB_SA_NODE, 0, "", 0), 0);
	records = h->count;
	world_configure(w, "host5", "rmpp_loss=0.2");
	host_send(h, IB_METHOD_GET_TABLE, IB_SA_NODE, 0, "", 0);
	world_run(w, 1);
	CHECK(w->counters->lost_segments && h->status == SILENCE, "no loss");
	CHECK_EQUAL(
		host_ask(HOST(6), IB_METHOD_GET_TABLE, IB_SA_NODE, 0, "", 0),
		0);
	world_run(w, 20);
	CHECK(!h->status && h->count == records, "status %#x, %u of %u records",
	      h->status, h->count, records);
}

static void xdr_runs_at_its_real_rate(void)
{
	g_autoptr(GString) text = g_string_new(
		"Switch 20 \"a\"\n[19] \"b\"[19] # 4xXDR\n[20] \"b\"[20] # 4xNDR\nSwitch 20 \"b\"\n");
	g_autoptr(world) w = NULL;
	struct ib_path_record path = { 0 };
	unsigned by_xdr = 0;

	for (unsigned n = 1; n <= 24; n++)
		g_string_append_printf(
			text, "Ca 1 \"host%u\"\n[1] \"%s\"[%u] # 4xXDR\n", n,
			n <= 12 ? "a" : "b", (n - 1) % 12 + 1);
	w = world_new(text->str, 1);
	world_launch(w, "-s 10");
	world_run(w, 1);
	CHECK_EQUAL(host_path(HOST(2), HOST(3), 0, &path), 0);
	CHECK_EQUAL(path.rate, 23); /* 800 Gb/s */
	for (unsigned p = 1; p <= 12; p++)
		by_xdr += osm_sim_route(
				  world_node(w, "a"),
				  world_port(w, "b", p)->peer->info.lid) == 19;
	CHECK_EQUAL(by_xdr, 8);
	CHECK(!count_of(world_news(w), "link.slow"), "XDR is taken for slow");
}

static void fdr10_is_told_from_qdr(void)
{
	g_autoptr(world) w = world_new(
		"Ca 1 \"a\"\n[1] \"s\"[1] # 4xFDR10\nCa 1 \"b\"\n[1] \"s\"[2] # 4xFDR10\nSwitch 2 \"s\"\n",
		1);
	const char *log;

	world_port(w, "b", 1)->mlnx_speed_enabled = 0;
	osm_sim_cut(world_port(w, "b", 1));
	osm_sim_mend(world_port(w, "b", 1));
	once(w, "", 0);
	log = world_news(w);
	CHECK_EQUAL(count_of(log, "link.slow"), 1);
	CHECK_CONTAINS(log, "runs at 4x QDR, though both ends can do 4x FDR10");
}

static void an_adapter_with_planes_is_refused_whole(void)
{
	g_autoptr(world) w = world_new(
		"Ca 1 \"sm\"\n[1] \"s\"[1]\nSwitch 6 \"s\"\nCa 4 \"x\"\n[1] \"s\"[2]\n[2] \"s\"[3]\n[3] \"s\"[4]\n[4] \"s\"[5]\n",
		1);
	const char *log;

	world_configure(w, "x", "planes=4");
	once(w, "", 1);
	world_news(w);
	world_launch(w, "-s 10");
	world_run(w, 30);
	osm_sim_cut(world_port(w, "x", 3));
	world_run(w, 1);
	osm_sim_mend(world_port(w, "x", 3));
	world_reload(w);
	world_run(w, 30);
	log = world_news(w);
	CHECK_EQUAL(count_of(log, "error fabric.planes: \"x\""), 1);
	CHECK_EQUAL(count_of(log, "fabric.duplicate"), 0);
	for (unsigned p = 1; p <= 4; p++)
		CHECK_EQUAL(world_port(w, "x", p)->info.state, IB_STATE_INIT);
	CHECK_EQUAL(world_port(w, "sm", 1)->info.state, IB_STATE_ACTIVE);
}

static void a_link_that_falls_to_init_unseen_comes_back(void)
{
	g_autoptr(world) w = world_sample();

	world_launch(w, "-s 10");
	world_run(w, 1);
	osm_sim_fall_to_init(PORT(6));
	/* A leaf has five links, and each sweep reads one. */
	world_run(w, 5 * 10 + 1);
	judge_from_local(w);
	CHECK_CONTAINS(world_news(w), "link.bounced");
}

/* Another manager clears PortStateChange, as one does that starts beside us. */
static void bring_up_unseen(struct world *w, struct osm_sim_port *host)
{
	world_configure(w, "all", "no_traps");
	osm_sim_mend(host);
	host->peer->node->switch_info.port_state_change = false;
}

static void a_new_link_that_comes_up_unseen_is_found(void)
{
	g_autoptr(world) w = world_sample();

	osm_sim_cut(PORT(6));
	osm_sim_cut(PORT(12));
	world_launch(w, "-s 10");
	world_run(w, 1);
	bring_up_unseen(w, PORT(12));
	world_run(w, 10);
	CHECK_EQUAL(PORT(12)->info.state, IB_STATE_ACTIVE);
	world_run(w, 30);
	bring_up_unseen(w, PORT(6));
	/* Its leaf has four spare ports, and each sweep reads one. */
	world_run(w, 4 * 10 + 1);
	CHECK_EQUAL(PORT(6)->info.state, IB_STATE_ACTIVE);
	judge_from_local(w);
}

static void a_switch_that_obeys_a_dead_manager_is_won_back(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_port *port0 = world_port(w, "leaf2", 0);
	unsigned ours;

	world_launch(w, "-s 10");
	world_run(w, 25);
	ours = port0->info.sm_lid;
	port0->info.sm_lid = 99;
	/* Each sweep reads one of its ports. */
	world_run(w, (port0->node->info.num_ports + 1) * 10);
	CHECK_EQUAL(port0->info.sm_lid, ours);
	judge_from_local(w);
}

static void restart_during_a_look(const char *name, unsigned ms)
{
	g_autoptr(world) w = world_sample();

	world_configure(w, "all", "round_trip=2ms no_traps");
	world_launch(w, "-s 10");
	world_run(w, 5);
	osm_sim_cut(world_port(w, name, 2));
	for (world_zero_counters(w); !smps(w);)
		osm_clock_advance(w->clock, osm_clock_next(w->clock));
	osm_clock_advance(w->clock, OSM_MS(ms));
	osm_sim_reset(world_node(w, name));
	world_run(w, 30);
	CHECK(judge_from_local(w), "%s restarts after %u ms", name, ms);
}

/* The Set that clears PortStateChange also gives it its old LinearFDBTop. */
static void a_switch_may_restart_at_any_moment_of_a_look(void)
{
	for (unsigned ms = 0; ms < 30; ms++) {
		restart_during_a_look("leaf1", ms);
		restart_during_a_look("spine1", ms);
		restart_during_a_look("leaf2", ms);
	}
}

static void a_port_that_would_sleep_is_made_to_poll(void)
{
	g_autoptr(world) w = world_sample();

	PORT(6)->info.link_down_default = IB_PHYS_SLEEP;
	once(w, "", 0);
	CHECK_EQUAL(PORT(6)->info.link_down_default, IB_PHYS_POLLING);
}

TEST_MAIN(TEST(late_answers_count_and_are_not_asked_for_again),
	  TEST(a_slow_adapter_costs_only_its_own_smps),
	  TEST(other_hosts_wait_for_one_smp_of_a_slow_adapter),
	  TEST(a_repair_waits_for_a_slow_adapter_only_while_that_joins),
	  TEST(a_slow_fabric_takes_a_new_m_key),
	  TEST(a_busy_agent_is_left_alone_for_a_while),
	  TEST(a_manager_may_stop_while_a_device_is_busy),
	  TEST(only_blocks_whose_set_timed_out_are_read_again),
	  TEST(a_p_key_set_that_lands_late_is_undone),
	  TEST(a_refused_option_is_only_a_warning),
	  TEST(a_trunk_without_the_vls_of_its_routes_stays_down),
	  TEST(a_set_that_is_not_kept_does_not_count),
	  TEST(a_key_that_a_host_and_its_switch_keep_goes_to_nobody_new),
	  TEST(blocks_are_written_below_the_top),
	  TEST(a_top_of_0xc000_costs_no_extra_round),
	  TEST(live_links_keep_the_vls_that_another_manager_gave_them),
	  TEST(only_trunks_retrain_for_an_engine_that_needs_more_vls),
	  TEST(adaptive_routing_is_a_finding),
	  TEST(an_aggregation_node_gets_a_lid_keys_and_routes),
	  TEST(a_long_answer_comes_late_if_segments_are_lost),
	  TEST(xdr_runs_at_its_real_rate), TEST(fdr10_is_told_from_qdr),
	  TEST(an_adapter_with_planes_is_refused_whole),
	  TEST(a_link_that_falls_to_init_unseen_comes_back),
	  TEST(a_new_link_that_comes_up_unseen_is_found),
	  TEST(a_switch_that_obeys_a_dead_manager_is_won_back),
	  TEST(a_switch_may_restart_at_any_moment_of_a_look),
	  TEST(a_port_that_would_sleep_is_made_to_poll))
