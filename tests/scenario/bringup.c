/* Discovery, LIDs and ports, on fabrics of odd shapes and with odd devices. */
#include "tests/scenario/world.h"

static void comes_up(struct world *w, const char *flags)
{
	world_launch(w, "-o %s", flags);
	world_finish(w);
	CHECK(w->managers->exit_status == 0, "%s", world_news(w));
}

static uint16_t lid_of(struct world *w, const char *host)
{
	return world_port(w, host, 1)->info.lid;
}

static void a_custom_prefix_reaches_hosts_back_to_back(void)
{
	g_autoptr(world) w =
		world_new("Ca 2 \"a\"\n[2] \"b\"[1]\nCa 1 \"b\"\n", 1);

	comes_up(w, "--subnet_prefix fec0000000000007");
	judge(w, world_port(w, "a", 2));
	CHECK_EQUAL(world_port(w, "b", 1)->info.gid_prefix, 0xfec0000000000007);
}

static void an_adapter_may_be_cabled_to_itself(void)
{
	g_autoptr(world) w = world_new("Ca 2 \"a\"\n[1] \"a\"[2]\n", 1);

	comes_up(w, "");
	judge_from_local(w);
}

static struct world *chain(unsigned switches)
{
	g_autoptr(GString) text =
		g_string_new("Ca 1 \"sm\"\n[1] \"s1\"[1]\nCa 1 \"end\"\n");

	for (unsigned s = 1; s < switches; s++)
		g_string_append_printf(
			text, "Switch 2 \"s%u\"\n[2] \"s%u\"[1]\n", s, s + 1);
	g_string_append_printf(text, "Switch 2 \"s%u\"\n[2] \"end\"[1]\n",
			       switches);
	return world_new(text->str, 1);
}

static void paths_reach_63_hops_and_no_further(void)
{
	g_autoptr(world) near = chain(62);
	g_autoptr(world) far = chain(63);

	comes_up(near, "");
	judge_from_local(near);
	world_launch(far, "-o");
	CHECK_EQUAL(world_finish(far), 1);
	CHECK_CONTAINS(world_news(far), "port 2 is more than 63 hops away");
	CHECK(can_talk(world_port(far, "sm", 1), world_port(far, "s63", 0),
		       0x7fff),
	      "s63 is down");
}

static void become_twin(struct osm_sim_node *node,
			const struct osm_sim_node *model)
{
	node->info.node_guid = model->info.node_guid;
	for (unsigned p = 0; p <= node->info.num_ports; p++)
		node->ports[p].guid = model->ports[p].guid;
}

static void duplicate_guids_are_left_out(void)
{
	static const char *const pairs[][2] = { { "host9", "host5" },
						{ "leaf4", "leaf3" },
						{ "spine2", "spine1" } };

	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		g_autoptr(world) w = world_sample();
		struct osm_sim_node *twin = world_node(w, pairs[i][0]);

		become_twin(twin, world_node(w, pairs[i][1]));
		world_launch(w, "-o");
		CHECK_EQUAL(world_finish(w), 1);
		CHECK_CONTAINS(world_news(w), "error fabric.duplicate");
		CHECK_EQUAL(twin->ports[1].info.state, IB_STATE_INIT);
		twin->muted = true;
		judge_from_local(w);
	}
}

static void a_twin_never_displaces_a_host_at_work(void)
{
	g_autoptr(world) w = world_sample();

	world_launch(w, "-s 0");
	world_run(w, 1);
	become_twin(world_node(w, "host2"), world_node(w, "host12"));
	osm_sim_reset(world_node(w, "host2"));
	world_run(w, 5);
	CHECK(can_talk(world_port(w, "host3", 1), world_port(w, "host12", 1),
		       0x7fff),
	      "host12 is lost");
	CHECK_EQUAL(world_port(w, "host2", 1)->info.state, IB_STATE_INIT);
}

static void mute_devices_delay_nobody_for_long_and_rejoin(void)
{
	g_autoptr(world) w = world_sample();
	const char *log;

	world_node(w, "host7")->muted = world_node(w, "spine2")->muted = true;
	world_launch(w, "-s 10");
	world_run(w, 3);
	judge_from_local(w);
	world_run(w, 100);
	log = world_news(w);
	CHECK_EQUAL(count_of(log, "\"leaf3\" (0x0002c90200000030) port 1 has a "
				  "link, but"),
		    1);
	CHECK_CONTAINS(log, "warning subnet.up");
	world_node(w, "host7")->muted = world_node(w, "spine2")->muted = false;
	world_run(w, 15);
	judge_from_local(w);
	CHECK_CONTAINS(world_news(w), "info subnet.up: SUBNET UP: 6 switches, "
				      "12 host ports, 20 active links.");
}

static void valid_lids_stay_and_clashes_are_settled(void)
{
	g_autoptr(world) w = world_sample();

	world_port(w, "host2", 1)->info.lid = 700;
	world_port(w, "host3", 1)->info.lid = 700;
	world_port(w, "host4", 1)->info.lid = 0xffff;
	world_port(w, "host5", 1)->info.lid = 2;
	comes_up(w, "");
	judge_from_local(w);
	CHECK_EQUAL(lid_of(w, "host2"), 700);
	CHECK_EQUAL(lid_of(w, "host5"), 2);
	CHECK_EQUAL(lid_of(w, "host1"), 1);
	CHECK_EQUAL(lid_of(w, "host12"), 17);
	comes_up(w, "-r");
	judge_from_local(w);
	CHECK_EQUAL(lid_of(w, "host12"), 18);
	CHECK_EQUAL(world_node(w, "leaf1")->switch_info.lft_top, 18);
}

static void every_lmc_works_on_a_live_fabric(void)
{
	g_autoptr(world) w = world_sample();

	for (unsigned lmc = 0; lmc <= IB_MAX_LMC; lmc++) {
		g_autofree char *flags = g_strdup_printf("-l %u", lmc);

		comes_up(w, flags);
		judge_from_local(w);
		CHECK_EQUAL(world_port(w, "host9", 1)->info.lmc, lmc);
	}
	CHECK(osm_sim_route(world_node(w, "leaf1"), lid_of(w, "host9")) !=
		      osm_sim_route(world_node(w, "leaf1"),
				    lid_of(w, "host9") + 1),
	      "a port's LIDs take one path");
}

static void a_small_table_is_named_when_lids_run_out(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_limits limits = world_node(w, "spine2")->limits;

	limits.lft_cap = 16;
	osm_sim_set_limits(world_node(w, "spine2"), &limits);
	world_launch(w, "-o");
	CHECK_EQUAL(world_finish(w), 1);
	CHECK_CONTAINS(world_news(w),
		       "Out of LIDs: the forwarding table of \"spine2\"");
	CHECK_EQUAL(world_port(w, "host9", 1)->info.state, IB_STATE_ACTIVE);
	CHECK_EQUAL(world_port(w, "host10", 1)->info.state, IB_STATE_INIT);
	world_zero_counters(w);
	world_launch(w, "-o -l 2");
	CHECK_EQUAL(world_finish(w), 1);
	CHECK_CONTAINS(world_news(w), "Nothing is written");
	CHECK_EQUAL(w->counters->sets, 0);
}

static void mixed_speeds_agree_though_a_switch_hides_them(void)
{
	g_autoptr(world) w = world_new(
		"Ca 1 \"edr\"\n[1] \"s\"[1] # 4xEDR\nCa 1 \"hdr\"\n[1] "
		"\"s\"[2] # 2xHDR\n"
		"Ca 1 \"ndr\"\n[1] \"s\"[3] # 4xNDR\nSwitch 4 \"s\"\n",
		1);
	struct osm_sim_limits limits = world_node(w, "s")->limits;

	limits.hides_extended_speeds = true;
	limits.vl_cap = IB_VLS_4;
	osm_sim_set_limits(world_node(w, "s"), &limits);
	world_port(w, "s", 3)->info.speed_ext_enabled = IB_SPEED_EXT_EDR;
	osm_sim_reset(world_node(w, "ndr"));
	comes_up(w, "");
	judge_from_local(w);
	CHECK_EQUAL(world_port(w, "ndr", 1)->info.neighbor_mtu, IB_MTU_4096);
	CHECK_EQUAL(world_port(w, "ndr", 1)->info.operational_vls, IB_VLS_4);
	CHECK_EQUAL(world_port(w, "s", 3)->info.speed_ext_enabled, 15);
	osm_sim_reset(world_node(w, "ndr"));
	CHECK_EQUAL(world_port(w, "ndr", 1)->info.speed_ext_active,
		    IB_SPEED_EXT_NDR);
}

static void a_slow_link_is_named(void)
{
	g_autoptr(world) w = world_sample();

	world_port(w, "leaf2", 1)->info.width_enabled = IB_WIDTH_1X;
	osm_sim_reset(world_node(w, "host4"));
	world_launch(w, "-s 1");
	world_run(w, 30);
	CHECK_EQUAL(count_of(world_news(w),
			     "\"host4\" (0x0002c90300000040) port 1 runs at 1x "
			     "HDR, though both ends can do 4x HDR"),
		    1);
}

static void fewer_lanes_retrain_live_links(void)
{
	g_autoptr(world) w = world_sample();

	comes_up(w, "");
	world_launch(w, "-o -F %s", test_file("conf", "max_op_vls 2\n"));
	CHECK_EQUAL(world_finish(w), 0);
	judge_from_local(w);
	CHECK_EQUAL(world_port(w, "spine2", 4)->info.operational_vls, IB_VLS_2);
}

static void protected_ports_take_a_new_m_key(void)
{
	g_autoptr(world) w = world_sample();

	world_launch(w, "-o -V -F %s",
		     test_file("conf",
			       "m_key 0x5ec4e7\nm_key_protection_level 2\n"));
	CHECK_EQUAL(world_finish(w), 0);
	CHECK(!count_of(world_news(w), "5ec4e7"), "the key is in the log");
	world_launch(
		w, "-o -F %s",
		test_file("conf", "m_key 0x77\nm_key_protection_level 2\n"));
	CHECK_EQUAL(world_finish(w), 0);
	CHECK_EQUAL(world_port(w, "host8", 1)->info.m_key, 0x77);
	CHECK_EQUAL(world_port(w, "spine1", 0)->info.m_key, 0x77);
	judge_from_local(w);
}

static void an_unplugged_manager_says_so_once_and_starts_promptly(void)
{
	g_autoptr(world) w = world_sample();

	osm_sim_cut(world_port(w, "host1", 1));
	world_launch(w, "-s 0");
	world_run(w, 600);
	CHECK_EQUAL(count_of(world_news(w), "\n"), 2);
	CHECK_CONTAINS(w->managers->status, "has no link");
	osm_sim_mend(world_port(w, "host1", 1));
	world_run(w, 2);
	judge_from_local(w);
}

static void no_fallback_writes_nothing(void)
{
	g_autoptr(world) w = world_sample();

	world_launch(w, "-o -R torus-2QoS,no_fallback");
	CHECK_EQUAL(world_finish(w), 1);
	CHECK_EQUAL(w->counters->sets_of[IB_SMP_PORT_INFO] +
			    w->counters->sets_of[IB_SMP_LFT],
		    0);
	comes_up(w, "-R ar_updn");
	judge_from_local(w);
}

TEST_MAIN(TEST(a_custom_prefix_reaches_hosts_back_to_back),
	  TEST(an_adapter_may_be_cabled_to_itself),
	  TEST(paths_reach_63_hops_and_no_further),
	  TEST(duplicate_guids_are_left_out),
	  TEST(a_twin_never_displaces_a_host_at_work),
	  TEST(mute_devices_delay_nobody_for_long_and_rejoin),
	  TEST(valid_lids_stay_and_clashes_are_settled),
	  TEST(every_lmc_works_on_a_live_fabric),
	  TEST(a_small_table_is_named_when_lids_run_out),
	  TEST(mixed_speeds_agree_though_a_switch_hides_them),
	  TEST(a_slow_link_is_named), TEST(fewer_lanes_retrain_live_links),
	  TEST(protected_ports_take_a_new_m_key),
	  TEST(an_unplugged_manager_says_so_once_and_starts_promptly),
	  TEST(no_fallback_writes_nothing))
