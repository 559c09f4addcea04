/* Groups, judged by where a packet goes in the simulated switches. */
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "opensm/manager/admin.h"
#include "tests/scenario/host.h"

#define OPEN 0xffff

static unsigned faults_of(struct world *w, enum osm_check check)
{
	return osm_faults_count(osm_sm_faults(w->managers->sm), check,
				OSM_LOG_WARNING);
}

static struct world *running(const char *flags)
{
	struct world *w = world_sample();

	world_launch(w, "-s 0 %s", flags);
	world_run(w, 1);
	return w;
}

static unsigned reregistrations(struct world *w)
{
	unsigned count = 0;

	for (unsigned n = 0; n < 12; n++)
		count += osm_sim_node_at(w->sim, n)->ports[1].reregistrations;
	return count;
}

static void each_join_state_does_its_part(void)
{
	g_autoptr(world) w = running("");
	struct ib_member_record group = group_of(OPEN, 5);
	unsigned mlid;

	CHECK_EQUAL(host_join(HOST(4), group, IB_JOIN_SEND_ONLY),
		    IB_SA_INVALID);
	mlid = host_join(HOST(2), group, IB_JOIN_SEND_ONLY_FULL);
	CHECK_EQUAL(host_join(HOST(4), group, IB_JOIN_SEND_ONLY), mlid);
	host_join(HOST(7), group, IB_JOIN_NON_MEMBER);
	host_join(HOST(10), group, IB_JOIN_FULL);
	CHECK_TEXT(host_reaches(HOST(2), mlid, OPEN), "host7 host10");
	CHECK_TEXT(host_reaches(HOST(4), mlid, OPEN), "host7 host10");
	CHECK_EQUAL(host_leave(HOST(10), group, IB_JOIN_NON_MEMBER),
		    IB_SA_INVALID);
	host_leave(HOST(10), group, IB_JOIN_FULL);
	CHECK_TEXT(host_reaches(HOST(4), mlid, OPEN), "host7");
	host_leave(HOST(2), group, IB_JOIN_SEND_ONLY_FULL);
	CHECK_TEXT(host_reaches(HOST(4), mlid, OPEN), "");
	CHECK_EQUAL(host_join(HOST(5), group_of(OPEN, 6), IB_JOIN_FULL), mlid);
}

static void the_last_request_decides(void)
{
	g_autoptr(world) w = running("");
	unsigned mlid = host_join(HOST(2), group_of(OPEN, 0), IB_JOIN_FULL);

	for (unsigned last = 8; last <= 9; last++) {
		for (unsigned i = 0; i <= last; i++)
			host_send_member(HOST(9),
					 i % 2 ? IB_METHOD_DELETE
					       : IB_METHOD_SET,
					 group_of(OPEN, 0), IB_JOIN_FULL);
		world_run(w, 1);
		CHECK_TEXT(host_reaches(HOST(2), mlid, OPEN),
			   last % 2 ? "" : "host9");
	}
	CHECK_EQUAL(HOST(9)->replies, 19);
}

static void proxies_act_within_their_partitions(void)
{
	g_autofree char *flags = g_strdup_printf(
		"-P %s", test_source("etc/fabrics/two-tenants.partitions"));
	g_autoptr(world) w = running(flags);
	unsigned mlid = host_join(HOST(2), group_of(RED, 0), IB_JOIN_FULL);

	HOST(3)->guid = HOST(8)->guid = HOST(5)->guid;
	CHECK_EQUAL(host_join(HOST(8), group_of(RED, 0), IB_JOIN_FULL),
		    IB_SA_INVALID);
	CHECK_EQUAL(host_join(HOST(9), group_of(RED, 0), IB_JOIN_FULL),
		    IB_SA_INVALID);
	CHECK_CONTAINS(world_news(w),
		       "the port is not in its partition, 0x0010");
	CHECK_EQUAL(host_join(HOST(3), group_of(RED, 0), IB_JOIN_FULL), mlid);
	CHECK_TEXT(host_reaches(HOST(2), mlid, RED), "host5");
	HOST(3)->guid = HOST(2)->guid;
	CHECK_EQUAL(host_leave(HOST(3), group_of(RED, 0), IB_JOIN_FULL),
		    IB_SA_INVALID);
}

static void ipoib_works_with_no_rules(void)
{
	static const char *const texts[] = { "", "# nothing\n" };

	for (size_t i = 0; i <= G_N_ELEMENTS(texts); i++) {
		g_autofree char *flags =
			i ? g_strdup_printf("-P %s",
					    test_file("rules", texts[i - 1]))
			  : g_strdup("");
		g_autoptr(world) w = running(flags);

		CHECK_EQUAL(host_join(HOST(2), group_of(OPEN, 0), IB_JOIN_FULL),
			    0xc000);
		host_join(HOST(12), group_of(OPEN, 0), IB_JOIN_FULL);
		CHECK_TEXT(host_reaches(HOST(2), 0xc000, OPEN), "host12");
	}
}

static void a_slow_port_is_told_why_and_a_reload_mends_it(void)
{
	g_autoptr(world) w =
		world_new("Ca 1 \"a\"\nCa 1 \"b\"\nSwitch 2 \"s\"\n[1] "
			  "\"a\"[1] # 4xQDR\n[2] \"b\"[1] # 1xSDR\n",
			  1);

	world_launch(
		w, "-s 0 -P %s",
		test_file("rules", "Default=0x7fff, ipoib, rate=7: ALL=full;"));
	world_run(w, 1);
	host_join(host_named(w, "a"), group_of(OPEN, 0), IB_JOIN_FULL);
	CHECK_EQUAL(
		host_join(host_named(w, "b"), group_of(OPEN, 0), IB_JOIN_FULL),
		IB_SA_INVALID);
	CHECK_CONTAINS(world_news(w),
		       "a rate of 40 Gb/s, but the port's link has a rate of "
		       "2.5 Gb/s. Mend the link, or put rate=2");
	test_file("rules", "Default=0x7fff, ipoib, rate=2: ALL=full;");
	osm_sm_reload(w->managers->sm);
	world_run(w, 1);
	CHECK_CONTAINS(world_news(w),
		       "new values to a group of partition 0x7fff (1 in all)");
	CHECK_EQUAL(world_port(w, "a", 1)->reregistrations, 1);
	CHECK_EQUAL(world_port(w, "b", 1)->reregistrations, 0);
	CHECK_EQUAL(
		host_join(host_named(w, "b"), group_of(OPEN, 0), IB_JOIN_FULL),
		0xc000);
	osm_sm_reload(w->managers->sm);
	world_run(w, 100);
	CHECK(!strstr(world_news(w), "multicast.changed"),
	      "a reload of the same rules changes no group");
}

static void members_go_with_their_link_or_their_key(void)
{
	g_autofree char *flags = g_strdup_printf(
		"-N -P %s", test_file("rules", "red=0x10, ipoib: ALL=full;"));
	g_autoptr(world) w = running(flags);
	unsigned mlid = 0;

	for (unsigned n = 0; n < 6; n++)
		mlid = host_join(
			host_at(w, &osm_sim_node_at(w->sim, n)->ports[1]),
			group_of(RED, 0), IB_JOIN_FULL);
	osm_sim_reset(HOST(3)->port->node);
	world_run(w, 1);
	CHECK_TEXT(host_reaches(HOST(1), mlid, RED), "host2 host4 host5 host6");
	test_file("rules", "red=0x10, ipoib, defmember=full: "
			   "0x0002c90300000011, 0x0002c90300000021;");
	osm_sm_reload(w->managers->sm);
	world_run(w, 1);
	CHECK_TEXT(host_reaches(HOST(1), mlid, RED), "host2");
	CHECK(!osm_sim_mft_has(HOST(5)->port->peer->node, mlid,
			       HOST(5)->port->peer->num),
	      "the switch still sends to host5");
	CHECK_EQUAL(reregistrations(w), 0);
}

static void mlids_run_out_unless_they_are_shared(void)
{
	for (int shared = 0; shared < 2; shared++) {
		g_autoptr(world) w = world_sample();
		struct osm_sim_limits limits = world_node(w, "spine1")->limits;
		struct ib_member_record group = group_of(OPEN, 1);
		unsigned mlid = 0;

		limits.mft_cap = 320;
		osm_sim_set_limits(world_node(w, "spine1"), &limits);
		world_launch(w, "-s 0 %s",
			     shared ? "--consolidate_ipv6_snm_req" : "");
		world_run(w, 1);
		ib_set_bits(group.mgid, 16, 16, IB_SIGNATURE_IPV6);
		for (unsigned i = 1; i < 320; i++) {
			ib_set_bits(group.mgid, 88, 40, 0x1ff000000 + i);
			mlid = host_join(HOST(12), group, IB_JOIN_FULL);
		}
		CHECK_EQUAL(mlid, shared ? 0xc001 : 0xc000 + 319);
		host_join(HOST(2), group, IB_JOIN_SEND_ONLY);
		CHECK_TEXT(host_reaches(HOST(2), mlid, OPEN), "host12");
		CHECK_EQUAL(host_join(HOST(2), group_of(OPEN, 2), IB_JOIN_FULL),
			    shared ? 0xc002 : IB_SA_NO_RESOURCES);
	}
}

static void a_rules_group_waits_for_an_mlid(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_limits limits = world_node(w, "spine1")->limits;

	limits.mft_cap = 4;
	osm_sim_set_limits(world_node(w, "spine1"), &limits);
	world_launch(w, "-s 0 -P %s",
		     test_file("rules", "Default=0x7fff, ipoib: ALL=full;"));
	world_run(w, 1);
	for (unsigned n = 1; n < 4; n++)
		host_join(HOST(2), group_of(OPEN, n), IB_JOIN_FULL);
	test_file("rules", "Default=0x7fff, ipoib: ALL=full;"
			   "red=0x10, ipoib: ALL=full;");
	world_reload(w);
	world_run(w, 1);
	CHECK_EQUAL(faults_of(w, OSM_CHECK_GROUPS), 1);
	CHECK_CONTAINS(world_news(w), "a group of partition 0x0010");
	host_leave(HOST(2), group_of(OPEN, 2), IB_JOIN_FULL);
	CHECK_EQUAL(faults_of(w, OSM_CHECK_GROUPS), 0);
	CHECK_EQUAL(host_join(HOST(3), group_of(OPEN, 9), IB_JOIN_FULL),
		    IB_SA_NO_RESOURCES);
	CHECK_EQUAL(host_join(HOST(3), group_of(RED, 0), IB_JOIN_FULL), 0xc002);
}

static void a_join_does_not_wait_for_the_check_after_a_restart(void)
{
	g_autoptr(world) w = running("");
	unsigned mlid = 0;

	for (unsigned n = 1; n <= 1024; n++)
		mlid = host_join(HOST(2), group_of(OPEN, n), IB_JOIN_FULL);
	world_run(w, 1);
	osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ .latency = 2000 });
	world_launch(w, "-s 0");
	world_zero_counters(w);
	for (int ms = 0; ms < 5000 && !w->counters->gets_of[IB_SMP_MFT]; ms++)
		osm_clock_advance(w->clock, OSM_MS(1));
	host_join(HOST(12), group_of(OPEN, 1024), IB_JOIN_FULL);
	osm_clock_advance(w->clock, OSM_MS(10));
	CHECK_TEXT(host_reaches(HOST(2), mlid, OPEN), "host12");
	CHECK(!strstr(world_news(w), "sweep.multicast"), "it was over already");
	world_run(w, 5);
	/* Each of six switches holds 40 blocks below its MulticastFDBTop. */
	CHECK_EQUAL(w->counters->gets_of[IB_SMP_MFT], 240);
	CHECK_CONTAINS(world_news(w), "multicast tables: 240 reads");
}

static void only_a_block_whose_set_timed_out_is_read_again(void)
{
	g_autoptr(world) w = running("");
	unsigned mlid = host_join(HOST(2), group_of(OPEN, 0), IB_JOIN_FULL);

	host_join(HOST(5), group_of(OPEN, 0), IB_JOIN_FULL);
	world_configure(w, "leaf2", "delay=300ms");
	host_join(HOST(6), group_of(OPEN, 0), IB_JOIN_FULL);
	world_configure(w, "leaf2", "delay=0");
	world_zero_counters(w);
	world_run(w, 60);
	CHECK_EQUAL(w->counters->gets, 1);
	CHECK_TEXT(host_reaches(HOST(2), mlid, OPEN), "host5 host6");
}

static void late_sets_of_the_last_manager_are_undone(void)
{
	g_autoptr(world) w = running("");
	unsigned mlid = host_join(HOST(2), group_of(OPEN, 9), IB_JOIN_FULL);
	struct osm_sim_node *leaf = PORT(12)->peer->node;

	host_join(HOST(12), group_of(OPEN, 9), IB_JOIN_FULL);
	world_run(w, 1);
	world_launch(w, "-s 10");
	/* One try lands before the new manager looks, and one after. */
	for (unsigned seconds = 1; seconds <= 21; seconds += 20) {
		memset(leaf->mft->data, 0, leaf->mft->len);
		leaf->lft->data[PORT(12)->info.lid] = 0xff;
		world_run(w, seconds);
		CHECK_CONTAINS(host_reaches(HOST(2), mlid, OPEN), "host12");
		judge_from_local(w);
	}
}

static void a_switch_that_forgets_its_table_is_a_fault(void)
{
	g_autoptr(world) w = running("");
	unsigned mlid = host_join(HOST(2), group_of(OPEN, 0), IB_JOIN_FULL);

	world_configure(w, "leaf2", "forget=mft");
	host_join(HOST(5), group_of(OPEN, 0), IB_JOIN_FULL);
	CHECK_EQUAL(faults_of(w, OSM_CHECK_MULTICAST), 1);
	world_node(w, "leaf2")->quirks.forget = 0;
	world_run(w, 3);
	CHECK_EQUAL(faults_of(w, OSM_CHECK_MULTICAST), 0);
	CHECK_TEXT(host_reaches(HOST(2), mlid, OPEN), "host5");
}

static void groups_spread_over_the_spines_and_grow_cheaply(void)
{
	g_autofree char *text = fat_tree(8, 2, 4);
	g_autoptr(world) w = world_new(text, 1);

	world_launch(w, "-s 0");
	world_run(w, 1);
	for (unsigned n = 1; n <= 16; n++) {
		host_join(host_named(w, "h0"), group_of(OPEN, n), IB_JOIN_FULL);
		host_join(host_named(w, "h2"), group_of(OPEN, n), IB_JOIN_FULL);
	}
	for (unsigned s = 0; s < 4; s++) {
		g_autofree char *name = g_strdup_printf("spine%u", s);
		unsigned groups = 0;

		for (unsigned n = 1; n <= 16; n++)
			groups += osm_sim_mft_has(world_node(w, name),
						  0xc000 + n, 1);
		CHECK_EQUAL(groups, 4);
	}
	world_zero_counters(w);
	host_join(host_named(w, "h1"), group_of(OPEN, 1), IB_JOIN_FULL);
	CHECK_EQUAL(w->counters->gets + w->counters->sets, 1);
	host_join(host_named(w, "h9"), group_of(OPEN, 1), IB_JOIN_FULL);
	CHECK_EQUAL(w->counters->sets, 3);
}

static void a_restart_keeps_every_answered_join(void)
{
	g_autoptr(world) w = running("");
	unsigned mlid = host_join(HOST(2), group_of(OPEN, 9), IB_JOIN_FULL);

	host_send_member(HOST(12), IB_METHOD_SET, group_of(OPEN, 9),
			 IB_JOIN_FULL);
	osm_clock_advance(w->clock, 0);
	CHECK_EQUAL(HOST(12)->status, 0);
	for (int again = 0; again < 2; again++) {
		world_launch(w, "-s 0");
		world_zero_counters(w);
		world_run(w, 1);
	}
	CHECK_EQUAL(w->counters->sets, 0);
	CHECK_EQUAL(reregistrations(w), 0);
	CHECK_EQUAL(host_join(HOST(7), group_of(OPEN, 9), IB_JOIN_SEND_ONLY),
		    mlid);
	CHECK_TEXT(host_reaches(HOST(7), mlid, OPEN), "host2 host12");
}

/* The journal is written anew in steps, while hosts go on leaving. */
static void a_large_registry_is_whole_after_a_restart(void)
{
	g_autoptr(world) w = running("");

	for (unsigned round = 0; round < 2; round++) {
		for (unsigned n = 1; n <= (round ? 100 : 800); n++)
			for (unsigned h = 0; h < 12 - round; h++)
				host_send_member(
					host_at(w, &osm_sim_node_at(w->sim, h)
							    ->ports[1]),
					round ? IB_METHOD_DELETE
					      : IB_METHOD_SET,
					group_of(OPEN, n), IB_JOIN_FULL);
		world_run(w, 1);
		world_launch(w, "-s 0");
		world_run(w, 1);
	}
	HOST(1)->sm_key = 1;
	host_ask(HOST(1), IB_METHOD_GET_TABLE, IB_SA_MEMBER, 0, "", 0);
	/* The empty broadcast group counts as one. */
	CHECK_EQUAL(HOST(1)->count, 1 + 800 * 12 - 100 * 11);
	CHECK_EQUAL(reregistrations(w), 0);
}

static void without_its_journal_it_asks_hosts_and_clears_leftovers(void)
{
	for (int damaged = 0; damaged < 2; damaged++) {
		g_autoptr(world) w = running("");
		g_autofree char *journal =
			g_build_filename(w->state, "sa-journal", NULL);
		unsigned mlid =
			host_join(HOST(2), group_of(OPEN, 9), IB_JOIN_FULL);

		host_join(HOST(12), group_of(OPEN, 9), IB_JOIN_FULL);
		g_unlink(journal);
		if (damaged)
			g_file_set_contents(journal, "weft-sa 1\n+ member ?\n",
					    -1, NULL);
		world_launch(w, "-s 0");
		world_run(w, 1);
		CHECK_EQUAL(count_of(world_news(w), "state.damaged"), damaged);
		CHECK_EQUAL(reregistrations(w), 12);
		CHECK_TEXT(host_reaches(HOST(2), mlid, OPEN), "");
		world_launch(w, "-s 0");
		world_run(w, 1);
		CHECK_EQUAL(reregistrations(w), 12);
	}
}

static void a_join_is_answered_only_once_it_is_on_disk(void)
{
	g_autoptr(world) w = running("");
	g_autofree char *journal =
		g_build_filename(w->state, "sa-journal", NULL);
	g_autofree char *text = NULL;

	osm_clock_set_job_time(w->clock, OSM_MS(400), 1);
	host_send_member(HOST(2), IB_METHOD_SET, group_of(OPEN, 9),
			 IB_JOIN_FULL);
	osm_clock_advance(w->clock, OSM_MS(100));
	CHECK_EQUAL(HOST(2)->status, SILENCE);
	CHECK_EQUAL(
		host_path(HOST(3), HOST(4), 0, &(struct ib_path_record){ 0 }),
		0);
	CHECK_EQUAL(host_wait(HOST(2)), 0);
	REQUIRE(g_file_get_contents(journal, &text, NULL, NULL));
	CHECK_CONTAINS(text, "+ member 0x0002c90300000021");
}

static void a_journal_that_is_cut_or_unwritable_is_a_fault(void)
{
	g_autoptr(world) w = running("");
	g_autofree char *journal =
		g_build_filename(w->state, "sa-journal", NULL);
	GStatBuf file;

	host_join(HOST(2), group_of(OPEN, 9), IB_JOIN_FULL);
	world_kill(w->managers);
	REQUIRE(!g_stat(journal, &file) &&
		!truncate(journal, file.st_size - 9));
	world_launch(w, "-s 0");
	world_run(w, 1);
	CHECK_CONTAINS(world_news(w), "sa-journal is cut short");
	CHECK_EQUAL(faults_of(w, OSM_CHECK_JOURNAL), 1);
	CHECK_EQUAL(reregistrations(w), 12);
	world_reload(w);
	CHECK_EQUAL(faults_of(w, OSM_CHECK_JOURNAL), 0);

	REQUIRE(!g_unlink(journal) && !g_mkdir(journal, 0700));
	CHECK(host_join(HOST(3), group_of(OPEN, 9), IB_JOIN_FULL) > 0xc000,
	      "the join must be served all the same");
	world_run(w, 30);
	CHECK_EQUAL(faults_of(w, OSM_CHECK_JOURNAL), 1);
	g_rmdir(journal);
	world_run(w, 11);
	CHECK_EQUAL(faults_of(w, OSM_CHECK_JOURNAL), 0);
}

static void hosts_that_were_cut_off_register_again(void)
{
	g_autoptr(world) w = running("");

	for (int mend = 0; mend < 2; mend++) {
		(mend ? osm_sim_mend : osm_sim_cut)(world_port(w, "leaf4", 7));
		(mend ? osm_sim_mend : osm_sim_cut)(world_port(w, "leaf4", 8));
		world_run(w, 1);
		CHECK_EQUAL(reregistrations(w), 3 * mend);
	}
}

enum { N_GROUPS = 3 };

struct churn {
	struct world *w;
	GPtrArray *hosts;
	unsigned mlids[N_GROUPS], cycles;
};

static void look_for_cycles(void *data, const struct osm_sim_smp *smp)
{
	struct churn *c = data;

	for (unsigned i = 0;
	     smp->attr_id == IB_SMP_MFT && smp->method == IB_METHOD_SET &&
	     i < c->hosts->len * N_GROUPS;
	     i++)
		c->cycles +=
			g_str_equal(host_reaches(c->hosts->pdata[i / N_GROUPS],
						 c->mlids[i % N_GROUPS], OPEN),
				    "loop");
}

/* Each host that is up joins or leaves; then a packet must reach just the
 * members. */
static void shuffle_members(struct churn *c, unsigned g, GRand *random)
{
	struct ib_member_record group = group_of(OPEN, g + 1);
	struct host *sender = c->hosts->pdata[0];
	g_autoptr(GString) members = g_string_new(NULL);

	group.mgid[2] = 0;
	group.rate_selector = IB_EXACTLY;
	group.rate = 2;
	c->mlids[g] = host_join(sender, group, IB_JOIN_FULL);
	for (unsigned i = 1; i < c->hosts->len; i++) {
		struct host *h = c->hosts->pdata[i];

		if (!can_talk(h->port, sender->port, IB_PKEY_DEFAULT))
			continue;
		if (g_rand_int_range(random, 0, 3)) {
			CHECK_EQUAL(host_join(h, group, IB_JOIN_FULL),
				    c->mlids[g]);
			g_string_append_printf(members, "%s%s",
					       members->len ? " " : "",
					       h->port->node->id);
		} else {
			host_leave(h, group, IB_JOIN_FULL);
		}
	}
	CHECK_TEXT(host_reaches(sender, c->mlids[g], OPEN), members->str);
}

static void trees_stay_exact_and_never_circle(void)
{
	for (uint32_t seed = 0; seed < 60; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autofree char *text = random_topology(random);
		g_autoptr(world) w = world_new(text, seed);
		g_autoptr(GPtrArray) hosts = g_ptr_array_new();
		struct churn c = { w, hosts };
		struct osm_sim_node *node;

		g_ptr_array_add(hosts, host_at(w, world_port(w, NULL, 1)));
		for (unsigned n = 0; (node = osm_sim_node_at(w->sim, n)); n++)
			if (!osm_sim_is_switch(node) &&
			    node != world_node(w, NULL))
				g_ptr_array_add(hosts,
						host_at(w, &node->ports[1]));
		osm_sim_observe(w->sim, look_for_cycles, &c);
		world_launch(w, "-s 1");
		for (int step = 0; step < 6; step++) {
			struct osm_sim_port *port;

			world_run(w, 3);
			for (unsigned g = 0; g < N_GROUPS; g++)
				shuffle_members(&c, g, random);
			CHECK(judge_with_groups(w, c.mlids, N_GROUPS),
			      "seed %u", seed);
			node = osm_sim_node_at(
				w->sim, g_rand_int_range(random, 0,
							 (int)osm_sim_num_nodes(
								 w->sim)));
			port = &node->ports[g_rand_int_range(
				random, 1, node->info.num_ports + 1)];
			if (port->peer && osm_sim_is_switch(node) &&
			    osm_sim_is_switch(port->peer->node))
				(port->cut ? osm_sim_mend : osm_sim_cut)(port);
			else if (osm_sim_is_switch(node))
				osm_sim_reset(node);
		}
		osm_sim_observe(w->sim, NULL, NULL);
		CHECK(!c.cycles && !strstr(world_news(w), "multicast."),
		      "seed %u", seed);
	}
}

TEST_MAIN(TEST(each_join_state_does_its_part), TEST(the_last_request_decides),
	  TEST(proxies_act_within_their_partitions),
	  TEST(ipoib_works_with_no_rules),
	  TEST(a_slow_port_is_told_why_and_a_reload_mends_it),
	  TEST(members_go_with_their_link_or_their_key),
	  TEST(mlids_run_out_unless_they_are_shared),
	  TEST(a_rules_group_waits_for_an_mlid),
	  TEST(a_join_does_not_wait_for_the_check_after_a_restart),
	  TEST(only_a_block_whose_set_timed_out_is_read_again),
	  TEST(late_sets_of_the_last_manager_are_undone),
	  TEST(a_switch_that_forgets_its_table_is_a_fault),
	  TEST(groups_spread_over_the_spines_and_grow_cheaply),
	  TEST(a_restart_keeps_every_answered_join),
	  TEST(a_large_registry_is_whole_after_a_restart),
	  TEST(without_its_journal_it_asks_hosts_and_clears_leftovers),
	  TEST(a_join_is_answered_only_once_it_is_on_disk),
	  TEST(a_journal_that_is_cut_or_unwritable_is_a_fault),
	  TEST(hosts_that_were_cut_off_register_again),
	  TEST(trees_stay_exact_and_never_circle))
