/* The reader of topologies, and what a simulated device refuses. */
#include "tests/scenario/world.h"

static void real_dumps_load_as_they_are(void)
{
	static const struct {
		const char *name;
		unsigned nodes;
	} dumps[] = { { "topologies/fdr10-8sw.topo", 152 },
		      { "topologies/grouping-2sw.topo", 6 },
		      { "topologies/ndr-40sw.topo", 622 },
		      { "topologies/hdr-directors-400sw.log", 2728 } };
	g_autoptr(GError) error = NULL;

	if (!test_real(""))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(dumps); i++) {
		g_autoptr(osm_topology) topology =
			osm_topology_read(test_real(dumps[i].name), NULL);

		REQUIRE(topology);
		CHECK_EQUAL(topology->num_nodes, dumps[i].nodes);
	}
	REQUIRE(!osm_topology_read(test_real("topologies/truncated-8sw.topo"),
				   &error));
	CHECK(g_regex_match_simple(
		      "8sw.topo:[0-9]+: the cable leads to \"[SH]-0ff",
		      error->message, 0, 0),
	      "%s", error->message);
}

static void both_dialects_give_guids_lids_and_rates(void)
{
	const char *path = test_file(
		"main", "# Initiated from node 100003 port 100004\r\nChassis 1 "
			"(guid 0x1)\r\ninclude hosts\r\n"
			"switchguid=0xab(ab)\r\nSwitch\t8 \"s\" # \"a \"big\" "
			"one\" enhanced port 0 lid 9 lmc 0\r\n"
			"[1][ext 3] \"a\"[2](77) # \"a\" lid 4 2xHDR s=4 "
			"w=2\r\n[2] \"b\"[1] w=1 s=2\r\n");
	g_autoptr(osm_topology) t = NULL;

	test_file("hosts", "Hca 2 \"a\"\nHca 1 \"b\"\n[1] \"s\"[2] # lid 6 lmc "
			   "1 \"s\" lid 9 4xFDR10\n");
	t = osm_topology_read(path, NULL);
	REQUIRE(t && t->num_nodes == 3);
	CHECK(t->local == t->nodes[1] &&
		      t->nodes[0]->ports[1].guid == 0x100001 &&
		      t->nodes[0]->ports[2].guid == 0x77,
	      "GUIDs");
	CHECK(t->nodes[1]->ports[1].lid == 6 &&
		      t->nodes[1]->ports[1].lmc == 1 &&
		      t->nodes[2]->ports[0].lid == 9,
	      "LIDs");
	CHECK(t->nodes[0]->ports[2].lanes == 2 &&
		      t->nodes[2]->ports[2].lanes == 1 &&
		      t->nodes[2]->enhanced_port0,
	      "ports");
	CHECK_CONTAINS(t->nodes[0]->ports[2].speed->name, "HDR");
	CHECK_CONTAINS(t->nodes[1]->ports[1].speed->name, "QDR");
	CHECK_CONTAINS(t->nodes[2]->description, "a \"big\" one");
}

static void bad_topologies_name_their_line(void)
{
	static const char *const cases[][2] = {
		{ "Ca 1 \"a\"\n[1] \"gone\"[1]\n",
		  "f:2: the cable leads to \"gone\"" },
		{ "Swtich 1 \"a\"\n[1] \"a\"[1]\n",
		  "f:2: a port with no Switch" },
		{ "Ca 1 \"a\"\nCa 1 \"a\"\n",
		  "f:2: \"a\" is already described on line 1" },
		{ "Ca 1 \"a\"\n[2] \"a\"[1]\n",
		  "f:2: \"a\" has only the ports 1 to 1" },
		{ "Ca 3 \"a\"\n[1] \"a\"[3]\n[2] \"a\"[3]\n",
		  "f:3: \"a\"[3] is already cabled" },
		{ "Switch 255 \"a\"\n", "f:1: a node has 1 to 254 ports" },
		{ "hello\n", "describes no node" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		REQUIRE(!osm_topology_parse("f", cases[i][0], &error));
		CHECK_CONTAINS(error->message, cases[i][1]);
	}
}

static unsigned enter(struct osm_sim_port *port, enum ib_port_state state,
		      uint16_t lid)
{
	struct ib_port_info info = port->info;
	uint8_t data[IB_SMP_DATA_SIZE] = { 0 };

	info.state = state;
	info.phys_state = IB_PHYS_NO_CHANGE;
	info.lid = lid;
	ib_port_info_pack(data, &info);
	return osm_sim_access(port, IB_METHOD_SET, IB_SMP_PORT_INFO, port->num,
			      data);
}

static void devices_refuse_what_hardware_would(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_port *host = world_port(w, "host1", 1),
			    *leaf = host->peer;
	uint8_t data[IB_SMP_DATA_SIZE] = { 0 };

	CHECK_EQUAL(enter(host, IB_STATE_ACTIVE, 5), IB_STATUS_BAD_VALUE);
	CHECK_EQUAL(host->info.lid, 0);
	CHECK_EQUAL(enter(host, IB_STATE_ARMED, 0xc000), IB_STATUS_BAD_VALUE);
	CHECK_EQUAL(enter(host, IB_STATE_ARMED, 5), IB_STATUS_OK);
	CHECK_EQUAL(enter(host, IB_STATE_ARMED, 5), IB_STATUS_BAD_VALUE);
	CHECK_EQUAL(enter(host, IB_STATE_ACTIVE, 5), IB_STATUS_BAD_VALUE);
	leaf->info.operational_vls = IB_VLS_1;
	enter(leaf, IB_STATE_ARMED, 0);
	CHECK_EQUAL(host->info.state, IB_STATE_INIT);
	CHECK_EQUAL(osm_sim_access(leaf, IB_METHOD_SET, IB_SMP_LFT, 768, data),
		    IB_STATUS_BAD_VALUE);
	CHECK_EQUAL(osm_sim_access(leaf, IB_METHOD_GET, IB_SMP_PKEY_TABLE,
				   1 << 16 | 1, data),
		    IB_STATUS_BAD_VALUE);
	CHECK_EQUAL(osm_sim_access(host, IB_METHOD_GET, IB_SMP_LFT, 0, data),
		    IB_STATUS_BAD_ATTRIBUTE);
}

static void packets_follow_the_tables_they_find(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_port *from = world_port(w, "host1", 1);
	struct osm_sim_packet packet = { .pkey = 0xffff };

	CHECK_EQUAL(osm_sim_trace(from, &packet, NULL), OSM_SIM_NOT_ACTIVE);
	world_launch(w, "-o");
	world_finish(w);
	packet.dlid = world_port(w, "host9", 1)->info.lid;
	CHECK_EQUAL(osm_sim_trace(from, &packet, NULL), OSM_SIM_DELIVERED);
	osm_sim_set_route(world_node(w, "leaf3"), packet.dlid, 1);
	CHECK_EQUAL(osm_sim_trace(from, &packet, NULL), OSM_SIM_WRONG_PORT);
	osm_sim_set_route(world_node(w, "leaf3"), packet.dlid, 7);
	CHECK_EQUAL(osm_sim_trace(from, &packet, NULL), OSM_SIM_LOOP);
	world_node(w, "leaf1")->switch_info.lft_top = 3;
	CHECK_EQUAL(osm_sim_trace(from, &packet, NULL), OSM_SIM_NO_ROUTE);
}

TEST_MAIN(TEST(real_dumps_load_as_they_are),
	  TEST(both_dialects_give_guids_lids_and_rates),
	  TEST(bad_topologies_name_their_line),
	  TEST(devices_refuse_what_hardware_would),
	  TEST(packets_follow_the_tables_they_find))
