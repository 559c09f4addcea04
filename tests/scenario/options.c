/* Options that no other story needs: each shows on a device or to a host. */
#include <inttypes.h>
#include <string.h>

#include "tests/scenario/host.h"

#define RED_RULE(flags) "partition red=0x10, ipoib" flags ": ALL=full\n"
#define OPEN_DEFAULT "partition Default=0x7fff, ipoib: ALL=full\n"

static void launch(struct world *w, const char *conf)
{
	world_launch(w, "-F %s", test_file("conf", conf));
	world_run(w, 1);
}

static struct world *sample_with(const char *conf)
{
	struct world *w = world_sample();

	launch(w, conf);
	return w;
}

static struct ib_path_record path_between(struct host *from, struct host *to)
{
	struct ib_path_record path = { 0 };

	CHECK_EQUAL(host_path(from, to, 0, &path), 0);
	return path;
}

static void timers_and_thresholds_reach_the_ports(void)
{
	g_autoptr(world) w = sample_with(
		"packet_life_time 11\nhead_of_queue_lifetime 12\nleaf_head_of_queue_lifetime 13\n"
		"vl_stall_count 2\nleaf_vl_stall_count 3\nlocal_phy_errors_threshold 4\noverrun_errors_threshold 5\n");
	const struct ib_port_info *to_host = &PORT(5)->peer->info;
	const struct ib_port_info *to_spine = &world_port(w, "leaf2", 7)->info;

	CHECK_EQUAL(world_node(w, "spine1")->switch_info.life_time, 11);
	CHECK_EQUAL(to_spine->hoq_life, 12);
	CHECK_EQUAL(to_host->hoq_life, 13);
	CHECK_EQUAL(to_spine->vl_stall_count, 2);
	CHECK_EQUAL(to_host->vl_stall_count, 3);
	CHECK_EQUAL(PORT(5)->info.local_phy_errors, 4);
	CHECK_EQUAL(PORT(5)->info.overrun_errors, 5);
}

static void a_limit_above_its_largest_value_limits_nothing(void)
{
	g_autoptr(world) w = sample_with(
		"max_op_vls 8\nqos TRUE\nqos_max_vls 16\nqos_high_limit 4096\nsubnet_timeout 99\n");

	CHECK_EQUAL(PORT(5)->info.operational_vls, IB_VLS_8);
	CHECK_EQUAL(PORT(5)->info.vl_high_limit, 255);
	CHECK_EQUAL(PORT(5)->info.subnet_timeout, 31);
	CHECK_EQUAL(count_of(world_news(w), "is at most"), 4);
}

static void speeds_and_widths_can_be_forced(void)
{
	g_autoptr(world) w = sample_with(
		"force_link_speed 1\nforce_link_speed_ext 2\nforce_link_width 1\n");
	const struct ib_port_info *info = &world_port(w, "leaf2", 7)->info;

	CHECK_EQUAL(info->speed_enabled, 1);
	CHECK_EQUAL(info->speed_ext_enabled, 2);
	CHECK_EQUAL(info->width_enabled, 1);
}

static void switches_check_keys_in_the_ways_asked(void)
{
	static const char *const confs[] = { "no_partition_enforcement TRUE",
					     "part_enforce in",
					     "part_enforce out", "" };

	for (unsigned ways = 0; ways < G_N_ELEMENTS(confs); ways++) {
		g_autoptr(world) w = sample_with(confs[ways]);

		CHECK_EQUAL(PORT(5)->peer->info.enforce_inbound, ways & 1);
		CHECK_EQUAL(PORT(5)->peer->info.enforce_outbound, ways >> 1);
	}
}

static void keys_close_ranks_only_on_request(void)
{
	g_autoptr(world) w = sample_with(
		OPEN_DEFAULT "partition a=2: ALL=full\n" RED_RULE(""));

	launch(w, OPEN_DEFAULT RED_RULE(""));
	CHECK_EQUAL(osm_sim_pkey_index(PORT(5), RED), 2);
	launch(w, OPEN_DEFAULT RED_RULE("") "keep_pkey_indexes FALSE\n");
	CHECK_EQUAL(osm_sim_pkey_index(PORT(5), RED), 1);
}

static void a_partitions_sl_needs_qos(void)
{
	for (int qos = 0; qos < 2; qos++) {
		g_autoptr(world) w = sample_with(
			qos ? OPEN_DEFAULT RED_RULE(", sl=2") "qos TRUE\n"
			    : OPEN_DEFAULT RED_RULE(", sl=2"));
		struct ib_path_record path = { .pkey = RED };
		struct ib_member_record group = group_of(RED, 0);
		uint8_t record[IB_SIZE(member_record)] = { 0 };

		CHECK_EQUAL(count_of(world_news(w), "needs qos TRUE"), !qos);
		CHECK_EQUAL(host_path(HOST(2), HOST(5), PATH(pkey), &path), 0);
		CHECK_EQUAL(path.sl, 2 * qos);
		ib_member_record_pack(record, &group);
		REQUIRE(!host_ask(HOST(2), IB_METHOD_GET, IB_SA_MEMBER,
				  MEMBER(mgid), record, sizeof(record)));
		CHECK_EQUAL(IB_GET(host_record(HOST(2), 0), member_record, sl),
			    2 * qos);
	}
}

static void paths_suit_old_hosts_on_request(void)
{
	enum { RATE_300 = 18, RATE_400 = 21 };
	g_autoptr(world) w = world_new(
		"Ca 1 \"a\"\ndevid=0x5a44\nCa 1 \"b\"\nSwitch 2 \"s\"\n[1] \"a\"[1] # 4xNDR\n[2] \"b\"[1] # 4xNDR\n",
		1);
	struct host *a = host_named(w, "a"), *b = host_named(w, "b");

	launch(w, "");
	CHECK_EQUAL(path_between(a, b).rate, RATE_400);
	CHECK_EQUAL(path_between(a, b).mtu, IB_MTU_4096);
	launch(w,
	       "use_original_extended_sa_rates_only TRUE\nenable_quirks TRUE\n");
	CHECK_EQUAL(path_between(a, b).rate, RATE_300);
	CHECK_EQUAL(path_between(a, b).mtu, IB_MTU_1024);
}

static void alias_guids_carry_the_byte_asked_for(void)
{
	g_autoptr(world) w = sample_with("sm_assigned_guid 0x7e\n");

	CHECK_EQUAL(host_alias(HOST(5), HOST(5), IB_METHOD_SET, 0) >> 32,
		    0x14057e);
}

static void a_dump_gives_aliases_only_to_real_ports(void)
{
	g_autoptr(world) w = world_sample();
	g_autoptr(GString) dump = g_string_new(NULL);
	const uint64_t bases[] = { PORT(5)->guid, 0x51 };

	for (unsigned i = 0; i < G_N_ELEMENTS(bases); i++)
		g_string_append_printf(
			dump,
			"GUIDInfo Record: base_guid=0x%" PRIx64
			" lid=0x5 block_num=0x%u guid0=0x0 guid1=0x5%u guid2=0x0 guid3=0x0 guid4=0x0 guid5=0x0 guid6=0x0 guid7=0x0\n",
			bases[i], i + 1, i + 1);
	world_launch(w, "-S %s", test_file("dump", dump->str));
	world_run(w, 2);
	CHECK_CONTAINS(world_news(w), "left out 1 with no place");
	CHECK_EQUAL(osm_sim_guid(PORT(5), 9), 0x51);
	CHECK_EQUAL(osm_sim_guid(PORT(5), 17), 0);
}

static void subscriptions_go_with_their_port_on_request(void)
{
	for (int drop = 0; drop < 2; drop++) {
		g_autoptr(world) w = sample_with(
			drop ? "drop_event_subscriptions TRUE\n" : "");

		CHECK_EQUAL(host_subscribe(HOST(5), true), 0);
		osm_sim_cut(PORT(5));
		world_run(w, 2);
		osm_sim_mend(PORT(5));
		world_run(w, 2);
		CHECK_EQUAL(host_subscribe(HOST(5), false),
			    drop ? IB_SA_INVALID : 0);
	}
}

static void joins_are_checked_unless_that_is_off(void)
{
	g_autoptr(world) w = sample_with("");
	struct ib_member_record odd_member = group_of(0xffff, 0),
				odd_group = group_of(0xffff, 7);

	odd_member.tclass = 9;
	odd_group.qkey = 9;
	CHECK_EQUAL(host_join(HOST(2), odd_member, IB_JOIN_FULL),
		    IB_SA_INVALID);
	CHECK_EQUAL(host_join(HOST(2), odd_group, IB_JOIN_FULL), IB_SA_INVALID);
	launch(w,
	       "mcgroup_join_validation FALSE\nipoib_mcgroup_creation_validation FALSE\n");
	CHECK_EQUAL(host_join(HOST(2), odd_member, IB_JOIN_FULL),
		    IB_LID_MIN_MULTICAST);
	CHECK_EQUAL(host_join(HOST(2), odd_group, IB_JOIN_FULL),
		    IB_LID_MIN_MULTICAST + 1);
}

static void multicast_tables_and_their_top_can_be_left_alone(void)
{
	g_autoptr(world) w = sample_with("disable_multicast TRUE\n");
	const struct osm_sim_node *spine = world_node(w, "spine1");

	CHECK_EQUAL(host_join(HOST(2), group_of(0xffff, 0), IB_JOIN_FULL),
		    IB_STATUS_BAD_ATTRIBUTE);
	CHECK_EQUAL(w->counters->sets_of[IB_SMP_MFT], 0);
	launch(w, "");
	CHECK(spine->switch_info.mft_top >= IB_LID_MIN_MULTICAST, "no top");
	launch(w, "use_mfttop FALSE\n");
	CHECK_EQUAL(spine->switch_info.mft_top, 0);
}

static void an_inactive_manager_only_answers(void)
{
	g_autoptr(world) w = sample_with("sm_inactive TRUE\n");

	world_run(w, 60);
	CHECK_EQUAL(w->counters->sets, 0);
	CHECK_EQUAL(PORT(5)->info.state, IB_STATE_INIT);
	CHECK_CONTAINS(w->managers->status, "Inactive");
}

static void heavy_sweeps_undo_what_no_trap_reports(void)
{
	g_autoptr(world) w =
		sample_with("force_heavy_sweep TRUE\nsweep_interval 2\n");

	PORT(5)->info.overrun_errors = 1;
	world_run(w, 3);
	CHECK_EQUAL(PORT(5)->info.overrun_errors, 8);
}

static osm_time time_to_finish(const char *conf, bool with_a_silent_host)
{
	g_autoptr(world) w = world_sample();
	osm_time start = osm_clock_now(w->clock);

	world_configure(w, "all", "round_trip=5ms");
	PORT(5)->node->muted = with_a_silent_host;
	w->state = NULL;
	world_launch(w, "-o -F %s", test_file("conf", conf));
	world_finish(w);
	return osm_clock_now(w->clock) - start;
}

/* The times are virtual. */
static void the_window_and_the_retries_set_the_pace(void)
{
	CHECK(time_to_finish("max_wire_smps 1", false) >
		      2 * time_to_finish("", false),
	      "max_wire_smps is not heeded");
	CHECK(time_to_finish("transaction_retries 20", true) >
		      2 * time_to_finish("", true),
	      "transaction_retries is not heeded");
}

static void ask_agent(struct osm_sim_port *port, uint16_t attr_id,
		      uint8_t *data)
{
	struct ib_mad head = { .base_version = 1,
			       .mgmt_class = IB_CLASS_CONGESTION,
			       .class_version = IB_CC_CLASS_VERSION,
			       .method = IB_METHOD_GET,
			       .attr_id = attr_id };

	CHECK_EQUAL(osm_sim_ask_agent(port, &head, data), 0);
}

/* The offsets are those of the standard's annex, not of our layouts. */
static void each_congestion_key_lands_in_its_field(void)
{
	g_autoptr(world) w = sample_with(
		"congestion_control TRUE\ncc_max_outstanding_mads 1\ncc_sw_cong_setting_control_map 0x1f\n"
		"cc_sw_cong_setting_victim_mask 0x1e\ncc_sw_cong_setting_credit_mask 0x106\n"
		"cc_sw_cong_setting_threshold 9\ncc_sw_cong_setting_packet_size 33\n"
		"cc_sw_cong_setting_credit_starvation_threshold 6\ncc_sw_cong_setting_credit_starvation_return_delay 1:5\n"
		"cc_ca_cong_setting_port_control 1\ncc_ca_cong_setting_control_map 2\n"
		"cc_ca_cong_setting_ccti_timer 1 0x1234\ncc_ca_cong_setting_ccti_increase 1 0x56\n"
		"cc_ca_cong_setting_trigger_threshold 1 0x78\ncc_ca_cong_setting_ccti_min 1 0x9a\n");
	uint8_t data[IB_GMP_DATA_SIZE] = { 0 };

	ask_agent(world_port(w, "leaf2", 0), IB_CC_SWITCH_SETTING, data);
	CHECK_EQUAL(ib_get_bits(data, 0, 32), 0x1f);
	CHECK_EQUAL(ib_get_bits(data, 256, 32), 0x1e);
	CHECK_EQUAL(ib_get_bits(data, 512, 32), 0x106);
	CHECK_EQUAL(ib_get_bits(data, 544, 48), 0x902160004005);
	ask_agent(PORT(5), IB_CC_CA_SETTING, data);
	CHECK_EQUAL(ib_get_bits(data, 0, 32), 0x00010002);
	CHECK_EQUAL(ib_get_bits(data, 96, 40), 0x123456789a);
}

static uint64_t gets_of_a_first_collection(const char *more)
{
	g_autofree char *conf = g_strconcat("perfmgr TRUE\n", more, NULL);
	g_autoptr(world) w = sample_with(conf);

	return w->counters->agent_gets;
}

static void the_collector_heeds_its_keys(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_limits limits = PORT(5)->node->limits;

	limits.counters_qp = 77;
	osm_sim_set_limits(PORT(5)->node, &limits);
	launch(w,
	       "perfmgr TRUE\nperfmgr_sweep_time_s 5\nperfmgr_redir FALSE\nperfmgr_xmit_wait_log TRUE\nperfmgr_xmit_wait_threshold 10\n");
	osm_sim_count(world_port(w, "leaf3", 7), IB_COUNTER_SEND_WAITS, 11);
	world_run(w, 30);
	world_news(w);
	CHECK_EQUAL(count_of(w->managers->news, "counters.unread"), 1);
	CHECK_EQUAL(count_of(w->managers->news, "link.congested"), 1);
	CHECK(gets_of_a_first_collection("perfmgr_query_cpi FALSE") <
		      gets_of_a_first_collection(""),
	      "perfmgr_query_cpi is not heeded");
}

static void route_with(struct world *w, const char *engine, const char *key,
		       const char *text)
{
	g_autofree char *conf =
		g_strdup_printf("routing_engine %s,no_fallback\n%s %s\n",
				engine, key, test_file("hints", text));

	launch(w, conf);
	judge_from_local(w);
}

static unsigned route(struct world *w, const char *sw, const char *host)
{
	return osm_sim_route(world_node(w, sw),
			     world_port(w, host, 1)->info.lid);
}

/* In fat_tree(2, 2, 2), a leaf reaches the spines by its ports 3 and 4. */
static void more_engine_files_are_followed(void)
{
	g_autofree char *text = fat_tree(2, 2, 2);
	g_autoptr(world) w = world_new(text, 1);

	w->state = test_path("state");
	route_with(w, "minhop", "port_prof_ignore_file", "0x200000 3\n");
	CHECK(route(w, "leaf0", "h2") == 3 && route(w, "leaf0", "h3") == 3,
	      "an ignored port counts as loaded");
	for (int io = 0; io < 2; io++) {
		route_with(w, "sssp", "cn_guid_file", "");
		CHECK_EQUAL(route(w, "leaf0", "h3"), 4);
		route_with(w, "sssp", io ? "io_guid_file" : "cn_guid_file",
			   "0x100007\n");
		CHECK_EQUAL(route(w, "leaf0", "h3"), 3);
	}
	route_with(w, "updn", "root_guid_file", "top_level\n");
	CHECK_CONTAINS(world_news(w), "hints:1: 'top_level' is no GUID");
	CHECK_CONTAINS(w->managers->status, "routed by updn");
}

/* In a ring of five, b and c are equally far from the root, so their ids count.
 */
static void ids_break_ties_for_updn(void)
{
	static const char ring[] =
		"Ca 1 \"h0\"\nCa 1 \"h1\"\nSwitch 3 \"root\"\n[1] \"a\"[1]\n[2] \"d\"[2]\nSwitch 3 \"a\"\n[2] \"b\"[1]\n[3] \"h0\"[1]\n"
		"Switch 3 \"b\"\n[2] \"c\"[1]\nSwitch 3 \"c\"\n[2] \"d\"[1]\n[3] \"h1\"[1]\nSwitch 3 \"d\"\n";

	for (int swap = 0; swap < 2; swap++) {
		g_autoptr(world) w = world_new(ring, 1);

		world_launch(w, "-R updn -a %s -m %s",
			     test_file("roots", "0x200000"),
			     test_file("ids", swap ? "0x200002 2\n0x200003 1"
						   : "0x200002 1\n0x200003 2"));
		world_run(w, 1);
		CHECK_EQUAL(route(w, "a", "h1"), swap ? 1 : 2);
	}
}

static void hosts_share_the_shortest_ways_to_their_switch(void)
{
	g_autofree char *text = fat_tree(2, 2, 2);
	g_autoptr(world) w = world_new(text, 1);

	route_with(
		w, "file", "lid_matrix_dump_file",
		"[root@head ~]# cat opensm-lid-matrix.dump\n"
		"Switch: guid 0x200000\n0x11: ff ff ff 02 02 # portguid 0x200001\n"
		"0x12: ff ff ff 01 03 # portguid 0x200002\n0x13: ff ff ff 03 01 # portguid 0x200003\n"
		"Switch: guid 0x200001\n0x10: ff ff ff 02 02 # portguid 0x200000\n"
		"0x12: ff ff ff 01 03 # portguid 0x200002\n0x13: ff ff ff 03 01 # portguid 0x200003\n"
		"Switch: guid 0x200002\n0x10: ff 01 03 # portguid 0x200000\n0x11: ff 03 01 # portguid 0x200001\n"
		"Switch: guid 0x200003\n0x10: ff 01 03 # portguid 0x200000\n0x11: ff 03 01 # portguid 0x200001\n");
	CHECK_CONTAINS(w->managers->status, "routed by file");
	CHECK(route(w, "leaf0", "h2") != route(w, "leaf0", "h3"),
	      "one spine takes all");
}

static void our_own_hop_counts_load(void)
{
	g_autofree char *text = fat_tree(2, 2, 2), *dump = NULL;
	g_autoptr(world) w = world_new(text, 1);

	world_launch(w, "-o -D 0x43 --dump_files_dir %s", test_path(""));
	world_finish(w);
	REQUIRE(g_file_get_contents(test_path("opensm-lid-matrix.dump"), &dump,
				    NULL, NULL));
	CHECK_CONTAINS(dump,
		       ": 01 ff ff 03 01 # portguid 0x0000000000200003\n");
	CHECK_CONTAINS(dump,
		       ": 00 ff ff 02 02 # portguid 0x0000000000200000\n");
	w->state = test_path("state");
	route_with(w, "file", "lid_matrix_dump_file", dump);
	CHECK(!strstr(world_news(w), "routing.engine"),
	      "the dump does not load");
}

/* Editors add such blanks, and the last good policy must outlast them. */
static void blanks_do_not_damage_the_state(void)
{
	g_autoptr(world) w = world_sample();
	g_autofree char *path = g_build_filename(w->state, "weft.state", NULL);

	g_mkdir_with_parents(w->state, 0700);
	REQUIRE(g_file_set_contents(
		path,
		"weft-state 1 \nrouting - \nred=0x10: ALL=full; \n# end \n\n",
		-1, NULL));
	launch(w, "partition mistake");
	CHECK(osm_sim_pkey_index(PORT(5), RED) >= 0, "%s", world_news(w));
}

static void lash_starts_on_the_vl_asked_for(void)
{
	g_autoptr(world) w =
		sample_with("routing_engine lash\nlash_start_vl 2\n");

	CHECK_EQUAL(path_between(HOST(2), HOST(11)).sl, 2);
}

TEST_MAIN(TEST(timers_and_thresholds_reach_the_ports),
	  TEST(a_limit_above_its_largest_value_limits_nothing),
	  TEST(speeds_and_widths_can_be_forced),
	  TEST(switches_check_keys_in_the_ways_asked),
	  TEST(keys_close_ranks_only_on_request),
	  TEST(a_partitions_sl_needs_qos),
	  TEST(paths_suit_old_hosts_on_request),
	  TEST(alias_guids_carry_the_byte_asked_for),
	  TEST(a_dump_gives_aliases_only_to_real_ports),
	  TEST(subscriptions_go_with_their_port_on_request),
	  TEST(joins_are_checked_unless_that_is_off),
	  TEST(multicast_tables_and_their_top_can_be_left_alone),
	  TEST(an_inactive_manager_only_answers),
	  TEST(heavy_sweeps_undo_what_no_trap_reports),
	  TEST(the_window_and_the_retries_set_the_pace),
	  TEST(each_congestion_key_lands_in_its_field),
	  TEST(the_collector_heeds_its_keys),
	  TEST(more_engine_files_are_followed), TEST(ids_break_ties_for_updn),
	  TEST(hosts_share_the_shortest_ways_to_their_switch),
	  TEST(our_own_hop_counts_load), TEST(blanks_do_not_damage_the_state),
	  TEST(lash_starts_on_the_vl_asked_for))
