/* Two and three managers: elections, handovers, crashes and splits. */
#include <stdio.h>
#include <string.h>

#include "opensm/manager/admin.h"
#include "tests/scenario/host.h"

enum { HANDOVER = 1, ACKNOWLEDGE, DISABLE, STAND_BY, DISCOVER };
#define SECOND (&w->managers[1])

/* A master on host1, and a standby on host9 that has its copy. */
static struct world *pair(const char *first, const char *second)
{
	struct world *w = world_sample();

	world_launch(w, "-p 5 %s", first);
	world_run(w, 1);
	world_launch_nth(w, 1, "--sim_host host9 %s", second);
	world_run(w, 3);
	REQUIRE(state_of(w, PORT(1)) == IB_SM_MASTER);
	REQUIRE(state_of(w, PORT(9)) == IB_SM_STANDBY);
	return w;
}

/* Until it answers a host's query. */
static unsigned ms_until_served_by(struct world *w, struct osm_sim_port *sm)
{
	osm_time began = osm_clock_now(w->clock);

	while (PORT(5)->info.sm_lid != sm->info.lid &&
	       osm_clock_now(w->clock) - began < OSM_SECONDS(100))
		osm_clock_advance(w->clock, OSM_MS(10));
	CHECK_EQUAL(
		host_path(HOST(5), HOST(6), 0, &(struct ib_path_record){ 0 }),
		0);
	return (osm_clock_now(w->clock) - began) / OSM_MS(1);
}

static void check_takeover(bool crash, unsigned most_ms)
{
	g_autoptr(world) w = pair("", "");
	unsigned mlid = host_join(HOST(5), group_of(0xffff, 7), 1), ms;
	uint64_t alias = host_alias(HOST(5), HOST(5), IB_METHOD_SET, 0);

	host_join(HOST(12), group_of(0xffff, 7), 1);
	host_service(HOST(6), HOST(6), IB_METHOD_SET, 1000, 0);
	host_subscribe(HOST(7), true);
	world_run(w, 1);
	world_zero_counters(w);
	if (crash)
		world_kill(w->managers);
	else
		osm_sm_stop(w->managers->sm);
	ms = ms_until_served_by(w, PORT(9));
	printf("[%u ms] ", ms);
	CHECK(ms < most_ms, "it took %u ms", ms);
	world_run(w, 1);
	judge(w, PORT(9));
	CHECK_EQUAL(w->counters->sets_of[IB_SMP_LFT] +
			    w->counters->sets_of[IB_SMP_MFT] +
			    w->counters->sets_of[IB_SMP_PKEY_TABLE],
		    0);
	CHECK_EQUAL(PORT(5)->reregistrations, 1);
	CHECK_TEXT(host_reaches(HOST(5), mlid, 0xffff), "host12");
	CHECK_EQUAL(host_service(HOST(3), HOST(6), IB_METHOD_GET, 0, 0), 0);
	HOST(5)->guid = alias;
	CHECK_EQUAL(
		host_path(HOST(3), HOST(5), 0, &(struct ib_path_record){ 0 }),
		0);
	osm_sim_power(world_node(w, "host2"), false);
	world_run(w, 2);
	CHECK_CONTAINS(HOST(7)->reports->str, "65:21");
}

static void a_crash_is_covered_within_2_s(void)
{
	check_takeover(true, 2000);
}

static void a_stop_hands_over_within_1_s(void)
{
	check_takeover(false, 1000);
}

/* The copy is an hour old, and has missed a host, a cable and a table. */
static void hosts_obey_before_the_tables_are_checked(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_node *leaf = world_node(w, "leaf2");
	const char *rules = test_file("rules", "Default=0x7fff: ALL=full;");

	osm_sim_power(world_node(w, "host12"), false);
	world_launch(w, "-p 5 -P %s", rules);
	world_run(w, 1);
	world_launch_nth(w, 1, "--sim_host host9 -P %s", rules);
	world_run(w, 3);
	osm_sim_power(world_node(w, "host12"), true);
	osm_sim_cut(world_port(w, "leaf3", 7));
	world_run(w, 3600);
	osm_sim_set_route(leaf, PORT(7)->info.lid, 1);
	osm_sim_set_pkey(PORT(6), 1, RED);
	world_kill(w->managers);
	osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ .latency = 100 });
	world_zero_counters(w);
	for (int i = 0; i < 25000 && !PORT(12)->reregistrations; i++)
		osm_clock_advance(w->clock, 100);
	CHECK_EQUAL(PORT(12)->info.sm_lid, PORT(9)->info.lid);
	CHECK_EQUAL(w->counters->gets_of[IB_SMP_LFT], 0);
	CHECK_EQUAL(
		host_path(HOST(12), HOST(2), 0, &(struct ib_path_record){ 0 }),
		0);
	world_run(w, 1);
	judge(w, PORT(9));
	CHECK_EQUAL(osm_sim_pkey(PORT(6), 1), 0);
	CHECK_EQUAL(PORT(12)->reregistrations, 1);
}

static void limited_members_reach_the_sa_as_soon_as_they_obey(void)
{
	g_autoptr(world) w = world_sample();
	const char *rules =
		test_file("rules", "Default=0x7fff: ALL=limited, SELF=full;");

	world_launch(w, "-p 5 -P %s", rules);
	world_run(w, 1);
	world_launch_nth(w, 1, "--sim_host host9 -P %s", rules);
	world_run(w, 3);
	/* The standby's copy knows nothing of this key. */
	osm_sim_set_pkey(PORT(9), 1, RED);
	CHECK(!can_talk(PORT(12), PORT(9), 0x7fff), "the standby is full");
	world_kill(w->managers);
	osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ .latency = 100 });
	world_zero_counters(w);
	for (int i = 0; i < 25000 && !PORT(12)->reregistrations; i++)
		osm_clock_advance(w->clock, 100);
	CHECK_EQUAL(w->counters->gets_of[IB_SMP_LFT], 0);
	CHECK(can_talk(PORT(12), PORT(9), 0x7fff), "the SA is out of reach");
	CHECK_EQUAL(osm_sim_pkey(PORT(9), 1), RED);
	CHECK_EQUAL(
		host_path(HOST(12), HOST(9), 0, &(struct ib_path_record){ 0 }),
		0);
	world_run(w, 1);
	CHECK(!can_talk(PORT(12), PORT(1), 0x7fff), "the old master is full");
	CHECK_EQUAL(osm_sim_pkey(PORT(9), 1), 0);
}

static void a_copy_of_a_fabric_that_was_not_up_is_read_again(void)
{
	g_autoptr(world) w = world_sample();

	world_launch(w, "-p 5");
	world_launch_nth(w, 1, "--sim_host host9");
	world_run(w, 60);
	CHECK_EQUAL(state_of(w, PORT(9)), IB_SM_STANDBY);
	world_kill(w->managers);
	world_zero_counters(w);
	osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ .latency = 100 });
	for (int i = 0; i < 25000 && !w->counters->sets; i++)
		osm_clock_advance(w->clock, 100);
	/* Twelve hosts and six switches. */
	CHECK_EQUAL(w->counters->gets_of[IB_SMP_PORT_INFO], 18);
}

static void a_standby_whose_own_port_was_silent_takes_over(void)
{
	g_autoptr(world) w = pair("", "");

	PORT(9)->node->muted = true;
	world_kill(w->managers);
	world_run(w, 30);
	PORT(9)->node->muted = false;
	world_run(w, 30);
	CHECK_EQUAL(state_of(w, PORT(9)), IB_SM_MASTER);
}

/* Another manager has set host5 before we read it, and host3 afterwards. */
static void the_work_of_a_master_that_died_meanwhile_is_undone(void)
{
	g_autoptr(world) w = world_sample();

	world_launch(w, "-p 5");
	world_run(w, 1);
	world_kill(w->managers);
	PORT(5)->info.sm_lid = osm_sim_lid(PORT(9));
	osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ .latency = 100 });
	world_zero_counters(w);
	world_launch(w, "-p 5");
	for (int i = 0; i < 25000 && !w->counters->sets; i++)
		osm_clock_advance(w->clock, 100);
	PORT(3)->info.sm_lid = osm_sim_lid(PORT(9));
	world_run(w, 2);
	CHECK_EQUAL(PORT(3)->info.sm_lid, osm_sim_lid(PORT(1)));
}

static void a_dead_managers_address_that_lands_late_is_undone(void)
{
	g_autoptr(world) w = world_sample();

	world_launch(w, "-p 5");
	world_run(w, 1);
	world_kill(w->managers);
	world_launch_nth(w, 1, "--sim_host host9");
	world_run(w, 1);
	judge(w, PORT(9));
	PORT(5)->info.sm_lid = PORT(1)->info.lid;
	PORT(5)->peer->node->ports->info.sm_lid = PORT(1)->info.lid;
	world_run(w, 15);
	judge(w, PORT(9));
}

/* A manager that dies in its takeover has set its own port, if nothing else. */
static void any_late_set_of_a_broken_takeover_is_undone(void)
{
	g_autoptr(world) w = world_sample();
	const char *rules = test_file("rules", "Default=0x7fff: ALL=full;");

	world_launch(w, "-P %s", rules);
	world_run(w, 1);
	PORT(9)->info.sm_lid = PORT(9)->info.lid;
	world_launch(w, "-P %s", rules);
	world_run(w, 1);
	judge(w, PORT(1));
	PORT(5)->info.sm_lid = PORT(9)->info.lid;
	osm_sim_set_pkey(PORT(6), 1, RED);
	world_run(w, 15);
	judge(w, PORT(1));
	CHECK(osm_sim_pkey_index(PORT(6), RED) < 0, "the key stays");
}

static void other_options_are_named_until_they_agree(void)
{
	g_autofree char *flag = g_strconcat(
		"-F ",
		test_file("own.conf", "max_op_vls 1\nforce_link_speed 1\n"),
		NULL);
	g_autoptr(world) w = pair("", flag);
	const char *news = manager_news(SECOND);

	CHECK_EQUAL(count_of(news, "sm.differs"), 1);
	CHECK_CONTAINS(news, "max_op_vls");
	CHECK_CONTAINS(news, "force_link_speed");
	test_file("own.conf", "log_flags 3\n");
	osm_sm_reload(SECOND->sm);
	world_run(w, 1);
	CHECK_CONTAINS(manager_news(SECOND), "sm.agrees");
}

static void routing_options_that_both_reload_cost_no_second_routing(void)
{
	g_autofree char *flag =
		g_strconcat("-F ", test_file("both.conf", "\n"), NULL);
	g_autoptr(world) w = pair(flag, flag);

	osm_sm_hand_over(w->managers->sm);
	world_run(w, 10);
	test_file("both.conf", "routing_engine updn\n");
	osm_sm_reload(SECOND->sm);
	world_run(w, 1);
	/* Routes that a fresh start would not give. */
	osm_sim_cut(world_port(w, "leaf3", 7));
	world_run(w, 1);
	osm_sm_reload(w->managers->sm);
	world_run(w, 10);
	CHECK_EQUAL(state_of(w, PORT(1)), IB_SM_MASTER);
	CHECK_CONTAINS(world_news(w), "routing.adopted");
}

static void a_standbys_new_priority_counts_without_timed_sweeps(void)
{
	g_autoptr(world) w = pair("-s 0", "-s 0");

	world_run(w, 10);
	osm_sm_set_priority(SECOND->sm, 9);
	world_run(w, 2);
	CHECK_EQUAL(state_of(w, PORT(9)), IB_SM_MASTER);
	judge(w, PORT(9));
}

static void the_admins_timings_win_but_opensms_defaults_do_not(void)
{
	for (unsigned ms = 9000; ms <= 10000; ms += 1000) {
		g_autoptr(world) w =
			pair("", with_conf("sminfo_polling_timeout "
					   "%u\npolling_retry_number 4\n",
					   ms));

		world_kill(w->managers);
		CHECK_EQUAL(ms_until_served_by(w, PORT(9)) < 5000, ms == 10000);
	}
}

static void a_standby_says_when_its_copy_goes_stale(void)
{
	g_autofree char *flag =
		g_strconcat("-F ", test_file("keys.conf", "\n"), NULL);
	g_autoptr(world) w = pair(flag, "");

	test_file("keys.conf", "sm_key 7\n");
	osm_sm_reload(w->managers->sm);
	world_run(w, 12);
	CHECK_CONTAINS(manager_news(SECOND), "no longer shares its state");
	CHECK_CONTAINS(SECOND->status, "STALE");
}

static void a_standby_that_stops_costs_no_survey(void)
{
	g_autoptr(world) w = pair("", "");

	world_news(w);
	world_kill(SECOND);
	world_run(w, 20);
	CHECK_TEXT(world_news(w), "");
}

static void a_lossy_way_is_no_death(void)
{
	g_autoptr(world) w = pair("", "");

	manager_news(SECOND);
	osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ .drop = 0.1 });
	world_run(w, 7200);
	CHECK_TEXT(manager_news(SECOND), "");
}

static void other_partitions_are_named_at_once(void)
{
	g_autofree char *same = g_strconcat(
		"-P ", test_source("etc/fabrics/two-tenants.partitions"), NULL);

	for (int differs = 0; differs < 2; differs++) {
		g_autoptr(world) w = pair(same, differs ? "" : same);

		CHECK_EQUAL(
			count_of(manager_news(SECOND), "Our partitions differ"),
			differs);
		CHECK_EQUAL(count_of(SECOND->status, "DIFFER"), differs);
		CHECK_CONTAINS(SECOND->status, "with a copy");
	}
}

static void a_host_that_was_off_gets_its_lid_from_the_new_master(void)
{
	g_autoptr(world) w = world_sample();
	uint16_t lids[2];

	world_launch(w, "-p 5");
	world_run(w, 1);
	lids[0] = PORT(4)->info.lid;
	lids[1] = PORT(11)->info.lid;
	osm_sim_power(world_node(w, "host4"), false);
	osm_sim_power(world_node(w, "host11"), false);
	world_launch_nth(w, 1, "--sim_host host9");
	world_run(w, 3);
	world_kill(w->managers);
	world_run(w, 5);
	osm_sim_power(world_node(w, "host11"), true);
	world_run(w, 2);
	osm_sim_power(world_node(w, "host4"), true);
	world_run(w, 2);
	CHECK_EQUAL(PORT(4)->info.lid, lids[0]);
	CHECK_EQUAL(PORT(11)->info.lid, lids[1]);
}

static void a_returning_master_serves_nothing_of_its_old_term(void)
{
	g_autoptr(world) w = pair("", "");
	unsigned mlid = host_join(HOST(5), group_of(0xffff, 7), 1);

	host_join(HOST(6), group_of(0xffff, 7), 1);
	host_join(HOST(7), group_of(0xffff, 7), 1);
	world_run(w, 1);
	world_kill(w->managers);
	world_run(w, 5);
	CHECK_EQUAL(host_leave(HOST(6), group_of(0xffff, 7), 1), 0);
	world_launch(w, "-p 5");
	world_run(w, 10);
	judge(w, PORT(1));
	CHECK_TEXT(host_reaches(HOST(5), mlid, 0xffff), "host7");
}

static void master_sm_priority_spares_the_way_back(void)
{
	g_autoptr(world) w = pair("", with_conf("master_sm_priority 14\n"));

	world_kill(w->managers);
	world_run(w, 5);
	world_launch(w, "-p 5");
	world_run(w, 60);
	CHECK_EQUAL(state_of(w, PORT(1)), IB_SM_STANDBY);
	judge(w, PORT(9));
}

static void a_hundred_swaps_of_priority_leave_one_master(void)
{
	g_autofree char *flags =
		g_strconcat("-F ", test_file("swap", ""), NULL);
	g_autoptr(world) w = pair("", flags);
	unsigned mlid = host_join(HOST(5), group_of(0xffff, 7), 1);

	host_join(HOST(12), group_of(0xffff, 7), 1);
	world_zero_counters(w);
	for (int swap = 0; swap < 100; swap++) {
		test_file("swap",
			  swap % 2 ? "sm_priority 1\n" : "sm_priority 9\n");
		osm_sm_reload(SECOND->sm);
		world_run(w, 15);
		CHECK_EQUAL(state_of(w, swap % 2 ? PORT(1) : PORT(9)),
			    IB_SM_MASTER);
		CHECK_EQUAL(state_of(w, swap % 2 ? PORT(9) : PORT(1)),
			    IB_SM_STANDBY);
	}
	judge(w, PORT(1));
	CHECK_EQUAL(w->counters->sets_of[IB_SMP_LFT], 0);
	CHECK_EQUAL(PORT(5)->reregistrations, 100);
	CHECK_TEXT(host_reaches(HOST(5), mlid, 0xffff), "host12");
}

static int order(struct world *w, struct osm_sim_port *to, unsigned what,
		 uint64_t key)
{
	return ask_manager(w, to, what,
			   &(struct ib_sm_info){ PORT(1)->guid, key,
						 .state = IB_SM_MASTER });
}

static void a_handover_in_any_state_leaves_one_master(void)
{
	for (enum ib_sm_state state = 0; state <= IB_SM_MASTER; state++) {
		g_autoptr(world) w = pair("", "");
		struct osm_sim_port *to =
			state == IB_SM_MASTER ? PORT(1) : PORT(9);

		osm_sim_set_faults(w->sim,
				   &(struct osm_sim_faults){ .latency = 100 });
		if (state <= IB_SM_DISCOVERING)
			order(w, to, state ? DISCOVER : DISABLE, 1);
		CHECK_EQUAL(state_of(w, to), state);
		CHECK_EQUAL(order(w, to, HANDOVER, 1) != 0,
			    state == IB_SM_NOT_ACTIVE);
		world_run(w, 60);
		CHECK_EQUAL(state_of(w, PORT(1)), IB_SM_MASTER);
		CHECK(state_of(w, PORT(9)) != IB_SM_MASTER, "two masters");
		judge(w, PORT(1));
	}
}

static void orders_need_the_key_and_the_right_state(void)
{
	g_autoptr(world) w = pair("", "");
	struct ib_sm_info before = { 0 }, after = { 0 };

	CHECK_EQUAL(order(w, PORT(9), HANDOVER, 2), IB_STATUS_BAD_VALUE);
	CHECK_EQUAL(order(w, PORT(1), DISABLE, 1), IB_STATUS_BAD_VALUE);
	CHECK_EQUAL(order(w, PORT(9), 6, 1), IB_STATUS_BAD_VALUE);
	ask_manager(w, PORT(1), 0, &before);
	world_launch_nth(w, 1, "--sim_host host9 -I -p 9");
	world_run(w, 30);
	ask_manager(w, PORT(1), 0, &after);
	CHECK(after.act_count > before.act_count, "ActCount stands still");
	CHECK_EQUAL(state_of(w, PORT(9)), IB_SM_NOT_ACTIVE);
	CHECK_EQUAL(order(w, PORT(9), STAND_BY, 1), 0);
	world_run(w, 30);
	judge(w, PORT(9));
}

static void link_halves(struct world *w, void (*act)(struct osm_sim_port *port))
{
	act(world_port(w, "leaf1", 8));
	act(world_port(w, "leaf2", 8));
	act(world_port(w, "leaf3", 7));
	act(world_port(w, "leaf4", 7));
}

/* Loss comes in a burst, at each moment of the meeting in turn. */
static void halves_that_meet_again_have_one_master_and_unique_lids(void)
{
	for (unsigned moment = 0; moment < 60; moment++) {
		g_autoptr(world) w = pair("", "");
		uint16_t lids[] = { PORT(5)->info.lid, PORT(11)->info.lid };
		unsigned asked;

		link_halves(w, osm_sim_cut);
		world_run(w, 30);
		judge(w, PORT(1));
		judge(w, PORT(9));
		asked = PORT(11)->reregistrations;
		link_halves(w, osm_sim_mend);
		osm_sim_set_faults(w->sim,
				   &(struct osm_sim_faults){ .latency = 100 });
		osm_clock_advance(w->clock, OSM_MS(moment) / 4);
		osm_sim_set_faults(
			w->sim, &(struct osm_sim_faults){ .drop = moment > 0 });
		world_run(w, 1);
		osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ 0 });
		world_run(w, 60);
		judge(w, PORT(1));
		CHECK_EQUAL(state_of(w, PORT(9)), IB_SM_STANDBY);
		CHECK(PORT(11)->reregistrations > asked, "not asked at %u",
		      moment);
		CHECK(lids[0] == PORT(5)->info.lid &&
			      lids[1] == PORT(11)->info.lid,
		      "LIDs moved");
	}
}

static void subnets_that_never_met_move_only_the_lids_that_clash(void)
{
	g_autoptr(world) w = world_sample();
	uint16_t lid;

	link_halves(w, osm_sim_cut);
	world_launch(w, "-p 5");
	world_launch_nth(w, 1, "--sim_host host9");
	world_run(w, 5);
	lid = PORT(5)->info.lid;
	link_halves(w, osm_sim_mend);
	world_run(w, 60);
	judge(w, PORT(1));
	CHECK_EQUAL(PORT(5)->info.lid, lid);
}

static void a_port_has_one_manager(void)
{
	g_autoptr(world) w = pair("", "");

	world_launch_nth(w, 2, "-p 9");
	CHECK_CONTAINS(w->managers[2].status,
		       "another program already receives");
}

TEST_MAIN(TEST(a_crash_is_covered_within_2_s),
	  TEST(a_stop_hands_over_within_1_s),
	  TEST(hosts_obey_before_the_tables_are_checked),
	  TEST(limited_members_reach_the_sa_as_soon_as_they_obey),
	  TEST(a_copy_of_a_fabric_that_was_not_up_is_read_again),
	  TEST(a_standby_whose_own_port_was_silent_takes_over),
	  TEST(the_work_of_a_master_that_died_meanwhile_is_undone),
	  TEST(a_dead_managers_address_that_lands_late_is_undone),
	  TEST(any_late_set_of_a_broken_takeover_is_undone),
	  TEST(other_options_are_named_until_they_agree),
	  TEST(routing_options_that_both_reload_cost_no_second_routing),
	  TEST(a_standbys_new_priority_counts_without_timed_sweeps),
	  TEST(the_admins_timings_win_but_opensms_defaults_do_not),
	  TEST(a_standby_says_when_its_copy_goes_stale),
	  TEST(a_standby_that_stops_costs_no_survey),
	  TEST(a_lossy_way_is_no_death),
	  TEST(other_partitions_are_named_at_once),
	  TEST(a_host_that_was_off_gets_its_lid_from_the_new_master),
	  TEST(a_returning_master_serves_nothing_of_its_old_term),
	  TEST(master_sm_priority_spares_the_way_back),
	  TEST(a_hundred_swaps_of_priority_leave_one_master),
	  TEST(a_handover_in_any_state_leaves_one_master),
	  TEST(orders_need_the_key_and_the_right_state),
	  TEST(halves_that_meet_again_have_one_master_and_unique_lids),
	  TEST(subnets_that_never_met_move_only_the_lids_that_clash),
	  TEST(a_port_has_one_manager))
