/* The reader of topologies, and what a simulated device refuses. */
#include "tests/scenario/world.h"
#include "vendor/sim/client.h"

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
	CHECK_CONTAINS(t->nodes[1]->ports[1].speed->name, "FDR10");
	CHECK_CONTAINS(t->nodes[2]->description, "a \"big\" one");
}

static void chatter_around_a_dump_changes_nothing(void)
{
	static const char *const lines[] = {
		"[admin@head ~]# ibnetdiscover",
		"[12:30:01] admin@head:~$ ibnetdiscover",
		"[517] admin@head:~$",
		"[1] 4711",
		"[1]+  Done    sleep 1",
		"[sudo] password for admin:",
		"ca1:~ # ibnetdiscover",
		"switch01 [standalone: master] > enable",
		"devid@rt1 % ibnetdiscover",
		"ibwarn: [4711] _do_madrpc: recv failed: Connection timed out",
		"\033[?2004l",
		"Script done on 2024-01-01 [COMMAND_EXIT_CODE=0]",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		g_autofree char *text =
			g_strjoin("\n", lines[i], "\033[1;32mCa 1 \"a\"\033[0m",
				  "Switch 2 \"s\"", lines[i], "[2] \"a\"[1]",
				  "", lines[i], NULL);
		g_autoptr(GError) error = NULL;
		g_autoptr(osm_topology) t =
			osm_topology_read(test_file("f", text), &error);

		CHECK(t && t->num_nodes == 2 && t->nodes[1]->ports[2].peer,
		      "%s: %s", lines[i], error ? error->message : "misread");
	}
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
		{ "Ca 2 \"a\"\n[1] \"a\"[2] # 4xGDR\n",
		  "f:2: the speed 'GDR' is unknown" },
		{ "Ca 2 \"a\"\n[1] \"a\"[2] # 4X undefined\n",
		  "f:2: the speed 'undefined' is unknown" },
		{ "Ca 2 \"a\"\n[1] \"a\"[2] # 3xHDR\n",
		  "f:2: '3xHDR' has an unknown width" },
		{ "Ca 2 \"a\"\n[1] \"a\"[2] s=4 e=16\n",
		  "f:2: s= or e= has a bit" },
		{ "Ca 2 \"a\"\n[1] a 2\n", "f:2: expected a cable" },
		{ "Ca 2 \"a\"\n[1", "f:2: expected a cable" },
		{ "Ca 2 \"a\"\n[l] \"a\"[2]\n", "f:2: expected a cable" },
		{ "Ca 2 \"a\"\nSwtich 1 \"b\"\n[1] \"a\"[2]\n",
		  "f:3: a port with no Switch" },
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

/* Sets the entry of the first MLID. */
static void set_mft(struct osm_sim_node *node, uint16_t ports)
{
	uint8_t data[IB_SMP_DATA_SIZE] = { ports >> 8, ports & 0xff };

	REQUIRE(!osm_sim_access(node->ports, IB_METHOD_SET, IB_SMP_MFT, 0,
				data));
}

/* -1 if one circles. */
static int copies(struct osm_sim_port *from, struct osm_sim_packet packet)
{
	g_autoptr(GPtrArray) got = g_ptr_array_new();

	packet.dlid = 0xc000;
	return osm_sim_flood(from, &packet, got) ? (int)got->len : -1;
}

static void multicast_follows_the_tables_it_finds(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_port *from = world_port(w, "host1", 1);
	struct osm_sim_node *leaf = from->peer->node;
	struct osm_sim_node *far = world_node(w, "leaf3");
	struct osm_sim_packet packet = { .pkey = 0xffff };

	world_launch(w, "-o");
	world_finish(w);
	set_mft(leaf, 0xf00e);
	CHECK(osm_sim_mft_has(leaf, 0xc000, 3) &&
		      !osm_sim_mft_has(leaf, 0xc000, 4) &&
		      !osm_sim_mft_has(leaf, 0xc000, 15) &&
		      !osm_sim_mft_has(leaf, 0xfffe, 3),
	      "the entry");
	for (unsigned n = 0; n < osm_sim_num_nodes(w->sim); n++)
		osm_sim_node_at(w->sim, n)->switch_info.mft_top = 0;
	CHECK_EQUAL(copies(from, packet), 2);
	leaf->switch_info.mft_top = 0xbfff;
	CHECK_EQUAL(copies(from, packet), 0);
	leaf->switch_info.mft_top = 0xc000;
	osm_sim_set_pkey(leaf->ports[2].peer, 0, 0);
	CHECK_EQUAL(copies(from, packet), 1);
	leaf->ports[3].info.neighbor_mtu = IB_MTU_256;
	packet.mtu = IB_MTU_512;
	CHECK_EQUAL(copies(from, packet), 0);

	set_mft(leaf, 1 << 7 | 1 << 8);
	for (unsigned p = 7; p <= 8; p++)
		set_mft(leaf->ports[p].peer->node,
			1 << leaf->ports[p].peer->num |
				1 << far->ports[p].peer->num);
	set_mft(far, 1 << 1);
	CHECK_EQUAL(copies(from, packet), 2);
	set_mft(far, 1 << 1 | 1 << 7 | 1 << 8);
	CHECK_EQUAL(copies(from, packet), -1);
	osm_sim_cut(&far->ports[8]);
	CHECK_EQUAL(copies(from, packet), 1);
}

static bool echoes_reregister(struct osm_sim_port *port, enum ib_method method)
{
	struct ib_port_info info = port->info;
	uint8_t data[IB_SMP_DATA_SIZE] = { 0 };

	info.state = info.phys_state = 0;
	info.client_reregister = 1;
	ib_port_info_pack(data, &info);
	REQUIRE(!osm_sim_access(port, method, IB_SMP_PORT_INFO, 0, data));
	return IB_GET(data, port_info, client_reregister);
}

static void only_capable_ports_reregister(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_port *host = world_port(w, "host1", 1);
	struct osm_sim_port *leaf = host->peer->node->ports;

	CHECK_EQUAL(echoes_reregister(host, IB_METHOD_SET), true);
	CHECK_EQUAL(echoes_reregister(host, IB_METHOD_GET), false);
	CHECK_EQUAL(echoes_reregister(leaf, IB_METHOD_SET), false);
	CHECK_EQUAL(host->reregistrations, 1);
	CHECK_EQUAL(leaf->reregistrations, 0);
}

static unsigned set_guid(struct osm_sim_port *port, unsigned block,
			 uint8_t guid)
{
	uint8_t data[IB_SMP_DATA_SIZE] = { [7] = guid };

	return osm_sim_access(port, IB_METHOD_SET, IB_SMP_GUID_INFO, block,
			      data);
}

static void note_sender(void *seen, const struct osm_mad_addr *from,
			const uint8_t *mad, size_t size)
{
	*(struct osm_mad_addr *)seen = *from;
}

/* The sender as `to` sees it; all zero if nothing arrives. */
static struct osm_mad_addr send_by_gid(struct world *w,
				       struct osm_sim_port *from, uint8_t index,
				       struct osm_sim_port *to, uint8_t guid)
{
	struct osm_mad_addr seen = { 0 };
	const struct osm_mad_addr addr = {
		.lid = to->info.lid,
		.qp = 1,
		.qkey = IB_QP1_QKEY,
		.has_grh = true,
		.grh = { .gid.raw = { 0xfe, 0x80, [15] = guid },
			 .gid_index = index },
	};
	const struct osm_bind_info info = {
		.mgmt_class = 9,
		.class_version = 1,
		.methods = OSM_METHOD_BIT(IB_METHOD_SEND),
		.receive = note_sender,
		.data = &seen,
	};
	const uint8_t mad[IB_MAD_SIZE] = { 1, 9, 1, IB_METHOD_SEND };
	struct osm_sim_client *sender = osm_sim_client_new(from, &info, NULL);
	struct osm_sim_client *receiver = osm_sim_client_new(to, &info, NULL);

	osm_sim_client_send(sender, &addr, mad, sizeof(mad), 0, NULL);
	osm_clock_advance(w->clock, OSM_MS(1));
	osm_sim_client_free(sender);
	osm_sim_client_free(receiver);
	return seen;
}

static void alias_guids_are_addresses(void)
{
	g_autoptr(world) w = world_sample();
	struct osm_sim_port *a = world_port(w, "host1", 1);
	struct osm_sim_port *b = world_port(w, "host9", 1);
	struct osm_mad_addr seen;

	world_launch(w, "-o");
	world_finish(w);
	CHECK_EQUAL(set_guid(a, 0, 0xaa), IB_STATUS_OK);
	CHECK_EQUAL(osm_sim_guid(a, 0), a->guid);
	CHECK_EQUAL(set_guid(a, 4, 0xaa), IB_STATUS_BAD_VALUE);
	CHECK_EQUAL(set_guid(a, 3, 0xaa), IB_STATUS_OK);
	CHECK_EQUAL(send_by_gid(w, a, 24, b, 0xbb).lid, 0);
	CHECK_EQUAL(set_guid(b, 1, 0xbb), IB_STATUS_OK);
	CHECK_EQUAL(send_by_gid(w, a, 25, b, 0xbb).lid, 0);
	seen = send_by_gid(w, a, 24, b, 0xbb);
	CHECK_EQUAL(ib_get_bits(seen.grh.gid.raw, 64, 64), 0xaa);
	CHECK_EQUAL(seen.grh.gid_index, 8);
	osm_sim_reset(a->node);
	CHECK_EQUAL(osm_sim_guid(a, 24), 0);
}

static uint16_t activate_vport(struct osm_sim_port *port, unsigned index,
			       uint16_t lid)
{
	uint8_t data[IB_SMP_DATA_SIZE] = { 0 };

	IB_SET(data, vport_info, state, IB_STATE_ACTIVE);
	IB_SET(data, vport_info, lid, lid);
	return osm_sim_access(port, IB_METHOD_SET, IB_SMP_VPORT_INFO,
			      IB_MOD_VPORT(index, 0), data);
}

static void virtual_ports_have_their_own_states_keys_and_addresses(void)
{
	g_autoptr(world) w = world_new(
		"Ca 1 \"a\"\n[1] \"b\"[1]\nCa 1 \"b\"\nsimulate vports=2 vport_lids=1\n",
		1);
	struct osm_sim_port *a = world_port(w, "a", 1), *b = a->peer;
	struct osm_sim_port *own = osm_sim_vport(b, 1),
			    *shared = osm_sim_vport(b, 2);
	struct osm_sim_packet packet = { .pkey = 0xffff,
					 .dguid = shared->guid };
	uint8_t enable[IB_SMP_DATA_SIZE] = { [4] = 0x80 };
	struct osm_sim_trace trace;

	world_launch(w, "-o");
	REQUIRE(world_finish(w) == 0);
	CHECK(activate_vport(b, 1, 9), "it came up while disabled");
	osm_sim_access(b, IB_METHOD_SET, IB_SMP_VIRTUALIZATION_INFO, 0, enable);
	CHECK_EQUAL(shared->info.state, IB_STATE_INIT);
	packet.dlid = b->info.lid;
	CHECK_EQUAL(osm_sim_trace(a, &packet, NULL), OSM_SIM_NOT_ACTIVE);
	CHECK_EQUAL(activate_vport(b, 1, 9) | activate_vport(b, 2, 0), 0);
	CHECK(!osm_sim_trace(a, &packet, &trace) && trace.end == shared,
	      "by GID");
	osm_sim_set_pkey(shared, 0, 0x8001);
	CHECK_EQUAL(osm_sim_trace(a, &packet, NULL), OSM_SIM_BAD_PKEY);
	packet.dlid = 9;
	CHECK(!osm_sim_trace(a, &packet, &trace) && trace.end == own, "by LID");
	osm_sim_cut(a);
	CHECK_EQUAL(own->info.state, IB_STATE_DOWN);
}

TEST_MAIN(TEST(virtual_ports_have_their_own_states_keys_and_addresses),
	  TEST(real_dumps_load_as_they_are),
	  TEST(both_dialects_give_guids_lids_and_rates),
	  TEST(chatter_around_a_dump_changes_nothing),
	  TEST(bad_topologies_name_their_line),
	  TEST(devices_refuse_what_hardware_would),
	  TEST(packets_follow_the_tables_they_find),
	  TEST(multicast_follows_the_tables_it_finds),
	  TEST(only_capable_ports_reregister), TEST(alias_guids_are_addresses))
