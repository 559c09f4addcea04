/* Congestion control and the performance manager. */
#include <string.h>

#include "opensm/control/parts.h"
#include "tests/scenario/host.h"

#define CONTROL                                                               \
	"congestion_control TRUE\ncc_sw_cong_setting_marking_rate 7\ncc_cct " \
	"0:0,1:9\n"

static void launch(struct world *w, const char *conf)
{
	world_launch(w, "-F %s", test_file("conf", conf));
	world_run(w, 1);
}

static unsigned marking_rate(struct world *w, const char *name)
{
	uint8_t data[IB_GMP_DATA_SIZE] = { 0 };

	osm_sim_ask_agent(world_port(w, name, 0),
			  &(struct ib_mad){ 1, IB_CLASS_CONGESTION,
					    IB_CC_CLASS_VERSION, IB_METHOD_GET,
					    .attr_id = IB_CC_SWITCH_SETTING },
			  data);
	return IB_GET(data, cc_switch, marking_rate);
}

static void congestion_settings_cost_only_their_change(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_limits limits = PORT(5)->node->limits;

	limits.controls_congestion = false;
	osm_sim_set_limits(PORT(5)->node, &limits);
	launch(w, CONTROL);
	CHECK_CONTAINS(world_news(w), "not supported on 1 port, \"host5\"");
	CHECK_EQUAL(w->counters->agent_sets, 6 + 11);
	CHECK_EQUAL(marking_rate(w, "spine2"), 7);
	world_zero_counters(w);
	osm_sm_reload(w->managers->sm);
	world_run(w, 60);
	CHECK_EQUAL(w->counters->agent_sets + w->counters->agent_gets, 0);
	launch(w, CONTROL);
	CHECK_EQUAL(w->counters->agent_sets, 0);
	test_file("conf", CONTROL "cc_sw_cong_setting_marking_rate 8\n");
	osm_sm_reload(w->managers->sm);
	world_run(w, 1);
	CHECK_EQUAL(w->counters->agent_sets, 6);
	osm_sim_reset(world_node(w, "spine2"));
	world_run(w, 2);
	CHECK_EQUAL(marking_rate(w, "spine2"), 8);
}

static void one_run_sets_congestion_control_too(void)
{
	g_autoptr(world) w = world_sample();

	world_launch(w, "-o %s", with_conf(CONTROL));
	CHECK_EQUAL(world_finish(w), 0);
	CHECK_EQUAL(marking_rate(w, "leaf4"), 7);
}

static void a_former_master_sets_no_congestion_control(void)
{
	g_autofree char *topology = fat_tree(8, 30, 2);
	g_autoptr(world) w = world_new(topology, 1);
	struct osm_sim_port *first = world_port(w, "h0", 1);

	osm_sim_set_faults(w->sim,
			   &(struct osm_sim_faults){ .latency = OSM_MS(10) });
	world_launch(w, "--sim_host h0 %s",
		     with_conf(CONTROL "cc_max_outstanding_mads 1\n"));
	for (int i = 0; i < 600 && !w->counters->agent_sets; i++)
		world_run(w, 1);
	world_launch_nth(w, 1, "--sim_host h9 -p 9");
	for (int i = 0; i < 600 && state_of(w, first) != IB_SM_STANDBY; i++)
		world_run(w, 1);
	REQUIRE(state_of(w, first) == IB_SM_STANDBY);
	world_run(w, 1);
	CHECK(w->counters->agent_sets < 100, "little was left to set");
	world_zero_counters(w);
	world_run(w, 60);
	CHECK_EQUAL(w->counters->agent_sets, 0);
	CHECK(!strstr(world_news(w), "congestion.unset"), "a false alarm");
}

static void launch_counting(struct world *w, const char *more)
{
	g_autofree char *conf =
		g_strdup_printf("perfmgr TRUE\nperfmgr_sweep_time_s "
				"5\nevent_db_dump_file %s\n%s",
				test_path("totals"), more);

	launch(w, conf);
	world_news(w);
}

static uint64_t total(const char *row, enum ib_counter counter)
{
	g_autofree char *text = NULL;
	g_auto(GStrv) cells = NULL;

	REQUIRE(g_file_get_contents(test_path("totals"), &text, NULL, NULL));
	if (!strstr(text, row))
		return UINT64_MAX;
	cells = g_strsplit_set(strstr(text, row), "\t\n", 0);
	return g_ascii_strtoull(cells[2 + counter], NULL, 10);
}

static void totals_outlast_narrow_counters_resets_and_redirection(void)
{
	static const enum ib_counter counters[] = { IB_COUNTER_WORDS_SENT,
						    IB_COUNTER_SEND_WAITS };

	for (unsigned kind = 0; kind < 3; kind++) {
		g_autoptr(world) w = world_sample();
		struct osm_sim_port *port = world_port(w, "leaf3", 7);
		struct osm_sim_limits limits = port->node->limits;

		limits.has_wide_counters = kind != 1;
		limits.counters_qp = kind == 2 ? 77 : 0;
		osm_sim_set_limits(port->node, &limits);
		launch_counting(w, "");
		for (int sweep = 0; sweep < 21; sweep++) {
			for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
				osm_sim_count(port, counters[i],
					      sweep < 20 ? 1500000000 : 5);
			world_run(w, 5);
			if (sweep == 19)
				osm_sim_reset(port->node);
			if (sweep == 19)
				world_run(w, 2);
		}
		for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
			CHECK_EQUAL(total("0x0002c90200000030\t7", counters[i]),
				    30000000005);
	}
}

static void trouble_is_one_line_that_names_both_ends(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_port *port = world_port(w, "leaf3", 7);
	const char *log;

	osm_sim_count(PORT(2), IB_COUNTER_SYMBOL_ERRORS, 9);
	launch_counting(w, "perfmgr_xmit_wait_log TRUE\n");
	for (int sweep = 0; sweep < 20; sweep++) {
		osm_sim_count(port, IB_COUNTER_SYMBOL_ERRORS, 30);
		osm_sim_count(port->peer, IB_COUNTER_SYMBOL_ERRORS, 30);
		osm_sim_count(port, IB_COUNTER_SEND_WAITS, 70000);
		osm_sim_count(port, IB_COUNTER_WORDS_SENT, 25000000000);
		osm_sim_count(PORT(3), IB_COUNTER_SEND_WAITS, 60000);
		world_run(w, 5);
	}
	log = world_news(w);
	CHECK(g_regex_match_simple("link.errors.*(leaf3.*spine1|spine1.*leaf3)."
				   "*30 symbol errors in the 5 s since 1970",
				   log, 0, 0),
	      "%s", log);
	CHECK_CONTAINS(log, "70000 in the 5 s since 1970-01-01T00:00:00Z, and "
			    "carried 160.0 of 200.0 Gb/s");
	CHECK_EQUAL(count_of(log, "\n"), 2);
	world_run(w, 60);
	CHECK_EQUAL(count_of(world_news(w), "link.calm"), 2);
}

static void errors_of_a_link_that_drops_are_in_the_totals(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_port *port = world_port(w, "leaf3", 7);

	world_configure(w, "leaf3", "drop_errors=4");
	launch_counting(w, "");
	osm_sim_cut(port);
	world_run(w, 1);
	osm_sim_mend(port);
	world_run(w, 11);
	CHECK_EQUAL(total("0x0002c90200000030\t7", IB_COUNTER_SYMBOL_ERRORS),
		    4);
}

static void its_keys_are_honoured(void)
{
	for (int keep = 0; keep < 2; keep++) {
		g_autoptr(world) w = world_sample();

		launch_counting(
			w, keep ? "perfmgr_rm_nodes FALSE\nperfmgr_ignore_cas "
				  "TRUE\nperfmgr_log_errors FALSE\n"
				: "");
		osm_sim_power(world_node(w, "spine2"), false);
		osm_sim_count(world_port(w, "leaf1", 2),
			      IB_COUNTER_SYMBOL_ERRORS, 1);
		world_run(w, 11);
		CHECK_EQUAL(total("0x0002c90200000060\t1", 0) == 0, keep);
		CHECK_EQUAL(total("0x0002c90300000051", 0) == 0, !keep);
		CHECK_EQUAL(count_of(world_news(w), "link.errors"), !keep);
	}
}

static void silent_agents_do_not_delay_a_repair(void)
{
	g_autoptr(world) w = world_sample();

	launch_counting(w, "perfmgr_max_outstanding_queries "
			   "1\ntransaction_timeout 5000\n");
	PORT(8)->node->muted = true;
	world_run(w, 6);
	osm_sim_cut(world_port(w, "leaf2", 7));
	osm_clock_advance(w->clock, OSM_MS(5));
	CHECK_CONTAINS(world_news(w), "1 link lost; wrote");
	world_run(w, 60);
	CHECK_EQUAL(count_of(world_news(w), "counters.unread"), 1);
}

static unsigned count_faults(struct world *w, const char *kind)
{
	g_autoptr(osm_evidence) evidence = osm_evidence_of(w->managers->sm);
	g_autoptr(GPtrArray) faults = osm_judge(evidence);
	unsigned count = 0;

	for (unsigned i = 0; i < faults->len; i++)
		count += g_str_equal(
			((struct osm_diagnosis *)faults->pdata[i])->kind, kind);
	return count;
}

static void a_restart_explains_only_the_errors_of_its_moment(void)
{
	g_autoptr(world) w = world_sample();

	launch_counting(w, "");
	osm_sim_reset(world_node(w, "leaf3"));
	for (int i = 0; i < 6; i++) {
		osm_sim_count(world_port(w, "leaf3", 7),
			      IB_COUNTER_SYMBOL_ERRORS, 9);
		world_run(w, 10);
		if (!i)
			CHECK_EQUAL(count_faults(w, "link.errors"), 0);
	}
	CHECK_EQUAL(count_faults(w, "link.errors"), 1);
	CHECK_EQUAL(count_of(world_news(w), "warning link.errors"), 0);
	osm_sim_count(world_port(w, "leaf3", 8), IB_COUNTER_SYMBOL_ERRORS, 9);
	world_run(w, 11);
	CHECK_EQUAL(count_of(world_news(w), "warning link.errors"), 1);
}

static void a_hung_switch_is_one_fault(void)
{
	g_autoptr(world) w = world_sample();

	launch_counting(w, "");
	world_node(w, "leaf3")->muted = true;
	for (int i = 0; i < 40; i++) {
		world_run(w, 1);
		if (count_faults(w, "switch.hung"))
			CHECK_EQUAL(count_faults(w, "counters.unread"), 0);
	}
	CHECK_EQUAL(count_faults(w, "switch.hung"), 1);
}

TEST_MAIN(TEST(congestion_settings_cost_only_their_change),
	  TEST(one_run_sets_congestion_control_too),
	  TEST(a_former_master_sets_no_congestion_control),
	  TEST(totals_outlast_narrow_counters_resets_and_redirection),
	  TEST(trouble_is_one_line_that_names_both_ends),
	  TEST(errors_of_a_link_that_drops_are_in_the_totals),
	  TEST(a_restart_explains_only_the_errors_of_its_moment),
	  TEST(a_hung_switch_is_one_fault), TEST(its_keys_are_honoured),
	  TEST(silent_agents_do_not_delay_a_repair))
