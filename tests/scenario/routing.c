/* Engines and repairs, judged by the simulated switches and the SA's SLs. */
#include <string.h>

#include "opensm/routing/routing.h"
#include "tests/scenario/host.h"

static void route_with(struct world *w, const char *engines, const char *key,
		       const char *text)
{
	g_autofree char *conf =
		g_strdup_printf("%s %s\n", key, test_file("hints", text));

	world_launch(w, "-s 0 -R %s -F %s", engines,
		     test_file("opensm.conf", conf));
	world_run(w, 1);
}

/* Switch x + width * y has the GUID 0x200000 plus that, and host hN. */
static struct world *torus(unsigned width, unsigned height)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct world *w;

	for (unsigned n = 0; n < width * height; n++) {
		g_string_append_printf(text,
				       "Ca 1 \"h%u\"\nSwitch 5 \"s%u\"\n[1] "
				       "\"h%u\"[1]\n[2] \"s%u\"[3]\n",
				       n, n, n,
				       n / width * width + (n + 1) % width);
		if (height > 1)
			g_string_append_printf(text, "[4] \"s%u\"[5]\n",
					       (n + width) % (width * height));
	}
	w = world_new(text->str, 1);
	w->asks_for_sls = true;
	return w;
}

static struct osm_sim_port *random_trunk(struct world *w, GRand *random)
{
	for (int tries = 0; tries < 100; tries++) {
		struct osm_sim_node *node = osm_sim_node_at(
			w->sim,
			g_rand_int_range(random, 0,
					 (int)osm_sim_num_nodes(w->sim)));
		struct osm_sim_port *port = &node->ports[g_rand_int_range(
			random, 1, node->info.num_ports + 1)];

		if (port->peer && osm_sim_is_switch(node) &&
		    osm_sim_is_switch(port->peer->node))
			return port;
	}
	return NULL;
}

static void every_engine_routes_or_hands_over(void)
{
	for (unsigned e = 0; osm_engine_name(e); e++)
		for (uint32_t seed = 0; seed < 12; seed++) {
			g_autoptr(GRand) random =
				g_rand_new_with_seed(100 * e + seed);
			g_autofree char *text = seed ? random_topology(random)
						     : fat_tree(4, 2, 2);
			g_autoptr(world) w = world_new(text, seed);
			g_autofree char *done = g_strdup_printf(
				"Routed by %s", osm_engine_name(e));
			const char *log;

			w->asks_for_sls = true;
			world_launch(w, "-s 1 -l %u -R %s --nue_max_num_vls %u",
				     seed % 2, osm_engine_name(e), seed % 3);
			world_run(w, 2);
			log = world_news(w);
			CHECK(strstr(log, done) ||
				      ((seed || e > 9) &&
				       strstr(log,
					      "the next engine takes over: ")),
			      "%s", log);
			for (int step = 0; step < 4; step++) {
				struct osm_sim_port *port =
					random_trunk(w, random);

				CHECK(judge_from_local(w),
				      "%s, seed %u, step %d",
				      osm_engine_name(e), seed, step);
				if (port)
					(port->cut ? osm_sim_mend
						   : osm_sim_cut)(port);
				world_run(w, 3);
			}
		}
}

static unsigned ms_to_repair(const char *leaf, unsigned port, osm_time gap)
{
	g_autoptr(world) w = world_sample();
	unsigned ms = 0;
	const char *log;

	world_launch(w, "-s 0");
	world_run(w, 1);
	osm_sim_set_faults(w->sim, &(struct osm_sim_faults){ .latency = 50 });
	osm_sim_cut(world_port(w, "leaf3", 7));
	osm_clock_advance(w->clock, gap);
	osm_sim_cut(world_port(w, leaf, port));
	for (; ms < 30000 && (strstr(w->managers->status, "20 active") ||
			      strstr(w->managers->status, "19 active") ||
			      strstr(w->managers->status, "fault"));
	     ms += 10)
		osm_clock_advance(w->clock, OSM_MS(10));
	judge_from_local(w);
	log = world_news(w);
	CHECK(!strstr(log, "silent") && !strstr(log, "failed"), "%s", log);
	return ms;
}

/* The second cut may be on the way of the first repair's SMPs. */
static void a_cut_during_a_repair_costs_one_timeout(void)
{
	for (unsigned cable = 0; cable < 8; cable++)
		for (osm_time gap = 0; cable != 4 && gap < OSM_MS(6);
		     gap += 250) {
			char leaf[] = {
				'l', 'e', 'a', 'f', (char)('1' + cable / 2), 0
			};
			unsigned ms = ms_to_repair(leaf, 7 + cable % 2, gap);

			CHECK(ms < 1000, "%s:%u after %u us: %u ms", leaf,
			      7 + cable % 2, (unsigned)gap, ms);
		}
}

static void a_loop_is_named_and_lanes_break_it(void)
{
	g_autoptr(world) w = torus(6, 1);
	const char *log;

	world_launch(w, "-s 0 -R minhop,dor,dfsssp");
	world_run(w, 1);
	log = world_news(w);
	CHECK_CONTAINS(log,
		       "minhop cannot route this fabric, and the next engine "
		       "takes over: a credit loop runs over 6 cables: \"s");
	CHECK_CONTAINS(w->managers->status, "routed by dfsssp, on 2 lanes");
	judge_from_local(w);
	world_launch(w, "-s 0 -R dfsssp");
	world_zero_counters(w);
	world_run(w, 1);
	CHECK_EQUAL(w->counters->sets_of[IB_SMP_LFT] +
			    w->counters->sets_of[IB_SMP_SL2VL],
		    0);
	judge_from_local(w);
	world_launch(w, "-s 0 -r -R minhop -F %s",
		     test_file("allow.conf", "allow_credit_loops TRUE\n"));
	world_run(w, 1);
	CHECK_CONTAINS(world_news(w), "allow_credit_loops keeps them");
	CHECK_CONTAINS(w->managers->status, "routed by minhop");
}

static char *sls_of(struct world *w)
{
	GString *sls = g_string_new(NULL);

	for (unsigned a = 0; a < 30; a++)
		for (unsigned b = 0; a != 8 && b < 30; b++) {
			struct ib_path_record path = { .reversible = 1 };

			if (b != 8 &&
			    CHECK_EQUAL(
				    host_path(host_at(w, &osm_sim_node_at(
								  w->sim, 2 * a)
								  ->ports[1]),
					      host_at(w, &osm_sim_node_at(
								  w->sim, 2 * b)
								  ->ports[1]),
					      PATH(reversible), &path),
				    0))
				g_string_append_c(sls, (char)('0' + path.sl));
		}
	return g_string_free(sls, FALSE);
}

/* Rings of three need no second lane, so the tables alone would pass. */
static void a_torus_keeps_its_sls_through_a_restart(void)
{
	g_autoptr(world) w = torus(3, 10);
	g_autofree char *before = NULL, *after = NULL;

	for (unsigned n = 27; n < 30; n++) {
		char name[8];

		g_snprintf(name, sizeof(name), "s%u", n);
		osm_sim_cut(world_port(w, name, 4));
	}

	for (int start = 0; start < 2; start++) {
		world_zero_counters(w);
		route_with(w, "torus-2QoS", "torus_config",
			   "torus 3 10m 1\nxp_link 0x200000 0x200001\nyp_link "
			   "0x200000 0x200003\n");
		*(start ? &after : &before) = sls_of(w);
	}
	CHECK(strchr(before, '1'), "%s", before);
	CHECK_TEXT(after, before);
	CHECK_EQUAL(w->counters->sets_of[IB_SMP_LFT] +
			    w->counters->sets_of[IB_SMP_SL2VL],
		    0);
}

static void a_torus_keeps_its_sls_through_faults(void)
{
	g_autoptr(world) w = torus(6, 5);
	g_autofree char *before = NULL, *after = NULL;

	route_with(w, "torus-2QoS,no_fallback", "torus_config",
		   "torus 6 5 1\nxp_link 0x200008 0x200009\nyp_link 0x200008 "
		   "0x20000e\nx_dateline -2\ny_dateline -1\n"
		   "next_seed\nxp_link 0x200000 0x200001 # east\nym_link "
		   "0x200000 0x200018\n");
	before = sls_of(w);
	CHECK(strchr(before, '3') && !strstr(world_news(w), "warning"), "%s",
	      before);
	judge_from_local(w);
	osm_sim_cut(world_port(w, "s20", 2));
	osm_sim_cut(world_port(w, "s4", 4));
	osm_sim_power(world_node(w, "s8"), false);
	world_run(w, 5);
	CHECK_CONTAINS(w->managers->status, "Subnet up: 29 switches");
	judge_from_local(w);
	after = sls_of(w);
	CHECK_TEXT(after, before);
}

static uint8_t route(struct world *w, const char *sw, const char *host)
{
	return osm_sim_route(world_node(w, sw),
			     world_port(w, host, 1)->info.lid);
}

static void the_engines_follow_their_files(void)
{
	g_autofree char *text = fat_tree(2, 2, 2);
	g_autoptr(world) w = world_new(text, 1);

	w->state = test_path("state");
	route_with(w, "minhop", "hop_weights_file",
		   "# slow\r\n0x200000 3 5\r\n");
	CHECK(route(w, "leaf0", "h2") == 4 && route(w, "leaf0", "h3") == 4,
	      "the weight is not heeded");
	route_with(w, "dor", "port_search_ordering_file", "0x200001 4 3\n");
	CHECK(route(w, "leaf0", "h3") == 3 && route(w, "leaf1", "h0") == 4,
	      "the order is not heeded");
	route_with(w, "minhop", "guid_routing_order_file", "0x100007\n");
	CHECK(route(w, "leaf0", "h3") == 3 && route(w, "leaf0", "h2") == 4,
	      "h3 does not come first");
	route_with(w, "updn", "root_guid_file", "0x200003\n0xdead\n");
	CHECK_CONTAINS(
		world_news(w),
		"1 of the GUIDs in root_guid_file matches nothing in the "
		"fabric: 0x000000000000dead");
	CHECK_CONTAINS(w->managers->status,
		       "routed by updn from the roots \"spine1\"");
	CHECK(route(w, "leaf1", "h0") == 4 && route(w, "leaf1", "h1") == 4,
	      "the root is avoided");
	route_with(w, "updn", "root_guid_file", "0x200003\n0x20000g\n");
	CHECK_CONTAINS(world_news(w), "hints:2: expected a GUID");
	CHECK_EQUAL(w->managers->exit_status, 1);
}

static void a_dump_loads_though_lids_have_moved(void)
{
	g_autofree char *text = fat_tree(2, 2, 2), *dump = NULL;
	g_autoptr(world) first = world_new(text, 1), w = world_new(text, 1);

	world_launch(first, "-o -R dor -D 0x43 --dump_files_dir %s",
		     test_path(""));
	world_finish(first);
	REQUIRE(g_file_get_contents(test_path("opensm-lfts.dump"), &dump, NULL,
				    NULL));
	world_port(w, "h3", 1)->info.lid = 77;
	route_with(w, "file,no_fallback", "lfts_file", dump);
	judge_from_local(w);
	CHECK(route(w, "leaf0", "h2") == 3 && route(w, "leaf0", "h3") == 3,
	      "these are not the dump's routes");
}

static void ftree_writes_its_order_of_hosts(void)
{
	static const char *const hosts[] = { "h0", "h1", "h2", "h3" };
	g_autofree char *text = fat_tree(2, 2, 2);
	g_autoptr(world) w = world_new(text, 1);

	world_launch(w, "-s 0 -R ftree --dump_files_dir %s", test_path(""));
	for (int has_gone = 0; has_gone < 2; has_gone++) {
		g_autoptr(GString) want = g_string_new(NULL);
		g_autofree char *dump = NULL;

		world_run(w, 5);
		for (unsigned n = 0; n < G_N_ELEMENTS(hosts); n++)
			if (has_gone && n == 2)
				g_string_append(want, "0xFFFF\tDUMMY\n");
			else
				g_string_append_printf(
					want, "0x%04x\t%s\n",
					(unsigned)world_port(w, hosts[n], 1)
						->info.lid,
					hosts[n]);
		REQUIRE(g_file_get_contents(
			test_path("opensm-ftree-ca-order.dump"), &dump, NULL,
			NULL));
		CHECK_TEXT(dump, want->str);
		osm_sim_cut(world_port(w, "h2", 1));
	}
}

struct watch {
	struct world *w;
	unsigned writes, circles, deadlocks;
};

static void watch_writes(void *data, const struct osm_sim_smp *smp)
{
	struct watch *watch = data;

	if (smp->attr_id != IB_SMP_LFT || smp->method != IB_METHOD_SET)
		return;
	watch->writes++;
	look_for_loops(watch->w, &watch->circles, &watch->deadlocks);
}

static void no_write_of_a_repair_makes_a_loop(void)
{
	unsigned proved_writes = 0;

	for (uint32_t seed = 0; seed < 60; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autofree char *text =
			seed % 4 ? random_topology(random) : fat_tree(5, 2, 3);
		g_autoptr(world) w = world_new(text, seed);

		world_launch(w, "-s 1 -R %s", seed % 5 ? "auto" : "dnup");
		osm_sim_set_faults(w->sim,
				   &(struct osm_sim_faults){ .reorder = 0.5 });
		world_run(w, 2);
		for (int step = 0; step < 6; step++) {
			struct osm_sim_port *port = random_trunk(w, random);
			struct watch watch = { w };
			bool proved;

			osm_sim_observe(w->sim, watch_writes, &watch);
			if (port)
				(port->cut ? osm_sim_mend : osm_sim_cut)(port);
			world_run(w, 3);
			osm_sim_observe(w->sim, NULL, NULL);
			proved = !strstr(world_news(w), "routing.mixed");
			proved_writes += proved * watch.writes;
			CHECK(!watch.circles && !(proved && watch.deadlocks) &&
				      judge_from_local(w),
			      "seed %u, step %d: %u circles, %u deadlocks",
			      seed, step, watch.circles, watch.deadlocks);
		}
	}
	CHECK(proved_writes > 500, "only %u writes were proved safe",
	      proved_writes);
}

static void a_trap_costs_only_its_neighbourhood(void)
{
	g_autofree char *text = fat_tree(12, 4, 4);
	g_autoptr(world) w = torus(8, 8), tree = world_new(text, 1);
	uint8_t before = 0;

	world_launch(w, "-s 0");
	world_run(w, 1);
	world_zero_counters(w);
	osm_sim_cut(world_port(w, "s27", 2));
	world_run(w, 1);
	CHECK(w->counters->gets_of[IB_SMP_SWITCH_INFO] <= 8 &&
		      strstr(world_news(w), "link.down"),
	      "more than two switches and their neighbours were asked");
	world_kill(w->managers);

	/* Every host asks for a path at the moment that a spine dies. */
	world_launch(tree, "-s 0");
	world_run(tree, 1);
	before = route(tree, "leaf0", "h45");
	osm_sim_power(world_node(tree, "spine1"), false);
	world_run(tree, 1);
	for (unsigned n = 0; n < 48; n++)
		CHECK_EQUAL(
			host_path(host_at(tree, &osm_sim_node_at(tree->sim, n)
							 ->ports[1]),
				  host_named(tree, "h45"), 0,
				  &(struct ib_path_record){ 0 }),
			0);
	CHECK(before == 6 && route(tree, "leaf0", "h45") != 6,
	      "h45 went by port %u", before);
	osm_sim_power(world_node(tree, "spine1"), true);
	world_run(tree, 1);
	osm_sm_rebalance(tree->managers->sm);
	world_run(tree, 1);
	CHECK_EQUAL(route(tree, "leaf0", "h45"), before);
}

TEST_MAIN(TEST(every_engine_routes_or_hands_over),
	  TEST(a_cut_during_a_repair_costs_one_timeout),
	  TEST(a_loop_is_named_and_lanes_break_it),
	  TEST(a_torus_keeps_its_sls_through_a_restart),
	  TEST(a_torus_keeps_its_sls_through_faults),
	  TEST(the_engines_follow_their_files),
	  TEST(a_dump_loads_though_lids_have_moved),
	  TEST(ftree_writes_its_order_of_hosts),
	  TEST(no_write_of_a_repair_makes_a_loop),
	  TEST(a_trap_costs_only_its_neighbourhood))
