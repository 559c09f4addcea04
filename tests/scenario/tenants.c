/* Partitions that are edited, and that outlast every change of manager. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "opensm/inspect/audit.h"
#include "opensm/manager/admin.h"
#include "tests/scenario/host.h"

#define FIRST (&w->managers[0])
#define SECOND (&w->managers[1])
#define CLOSED "Default=0x7fff: ALL=limited, SELF=full;\n"
#define BOTH_IN_RED CLOSED "red=0x10, defmember=full: host2, host5;"
#define ONE_IN_RED CLOSED "red=0x10, defmember=full: host2;"

enum { GREEN = 0x8030 };

static bool holds(const struct osm_sim_port *port, uint16_t key)
{
	return osm_sim_pkey_index(port, key) >= 0;
}

static void launch(struct world *w, unsigned n)
{
	world_launch_nth(w, n, "--sim_host %s -p %u -P %s",
			 n ? "host9" : "host1", n ? 1 : 5,
			 test_path(n ? "second" : "first"));
}

static struct world *alone(const char *rules)
{
	struct world *w = world_sample();

	test_file("first", rules);
	test_file("second", rules);
	launch(w, 0);
	world_run(w, 1);
	return w;
}

static struct world *pair(const char *rules)
{
	struct world *w = alone(rules);

	launch(w, 1);
	world_run(w, 3);
	REQUIRE(state_of(w, PORT(9)) == IB_SM_STANDBY);
	return w;
}

static enum osm_edit_outcome await(struct world *w,
				   const struct osm_receipt *receipt)
{
	while (!receipt->outcome)
		osm_clock_advance(w->clock, 100);
	return receipt->outcome;
}

static struct osm_receipt *begin_edit(struct manager *manager,
				      enum osm_edit_action action,
				      const char *names)
{
	return osm_sm_edit(
		manager->sm,
		&(struct osm_edit){
			.action = action,
			.pkey = GREEN & IB_PKEY_BASE,
			.may_create = true,
			.has_ipoib = true,
			.members = &(struct osm_edit_member){ names, 0,
							      OSM_MEMBER_FULL },
			.n_members = names != NULL,
			.who = "a test" });
}

static void edit(struct world *w, struct manager *manager,
		 enum osm_edit_action action, const char *names)
{
	g_autoptr(osm_receipt) receipt = begin_edit(manager, action, names);

	CHECK(await(w, receipt) == OSM_EDIT_DONE, "%s", receipt->message);
}

static void reload(struct world *w, struct manager *manager)
{
	g_autoptr(osm_reload) reload =
		osm_reload_ref(osm_sm_reload(manager->sm));

	while (!reload->verdict)
		osm_clock_advance(w->clock, 100);
	REQUIRE(reload->verdict == OSM_FILES_VALID);
	if (reload->receipt)
		CHECK_EQUAL(await(w, reload->receipt), OSM_EDIT_DONE);
}

static struct {
	const struct osm_sim_port *port;
	uint16_t key;
} ban;

static void watch_ban(void *data, const struct osm_sim_smp *smp)
{
	CHECK(!holds(ban.port, ban.key), "the key is back");
}

static void forbid(struct world *w, const struct osm_sim_port *port,
		   uint16_t key)
{
	ban.port = port;
	ban.key = key;
	watch_ban(NULL, NULL);
	osm_sim_observe(w->sim, watch_ban, NULL);
}

static bool has_fault(const struct manager *manager, const char *kind)
{
	g_autoptr(GPtrArray) faults =
		osm_faults_list(osm_sm_faults(manager->sm));

	for (unsigned i = 0; i < faults->len; i++)
		if (g_str_equal(((struct osm_fault *)faults->pdata[i])->kind,
				kind))
			return true;
	return false;
}

static void a_reload_outlasts_the_master(void)
{
	g_autoptr(world) w = pair(BOTH_IN_RED);

	CHECK(holds(PORT(5), RED), "the name is not bound");
	test_file("first", ONE_IN_RED);
	reload(w, FIRST);
	forbid(w, PORT(5), RED);
	world_kill(FIRST);
	world_kill(SECOND);
	osm_sim_reset(PORT(5)->node);
	launch(w, 1);
	world_run(w, 20);
	CHECK(holds(PORT(2), RED), "the tenant is gone");
	CHECK(has_fault(SECOND, "partitions.differs"),
	      "no word of the old file");
	osm_sim_observe(w->sim, NULL, NULL);
	reload(w, SECOND);
	CHECK(holds(PORT(5), RED), "a reload does not make the file count");
	CHECK(!has_fault(SECOND, "partitions.differs"), "the fault stays");
}

static void a_standbys_file_does_not_count(void)
{
	g_autoptr(world) w = pair(ONE_IN_RED);

	forbid(w, PORT(5), RED);
	test_file("second", BOTH_IN_RED);
	reload(w, SECOND);
	world_run(w, 2);
	CHECK(has_fault(SECOND, "sm.differs"), "the standby says nothing");
	world_kill(FIRST);
	world_run(w, 30);
	CHECK_EQUAL(state_of(w, PORT(9)), IB_SM_MASTER);
}

static void restarts_bring_a_file_that_all_have(void)
{
	for (unsigned first = 0; first < 2; first++) {
		g_autoptr(world) w = pair(ONE_IN_RED);

		test_file("first", BOTH_IN_RED);
		test_file("second", BOTH_IN_RED);
		for (unsigned n = 0; n < 2; n++) {
			osm_sm_stop(w->managers[n ^ first].sm);
			world_run(w, 2);
			launch(w, n ^ first);
			world_run(w, 15);
		}
		CHECK(holds(PORT(5), RED), "the new file does not count");
		CHECK_EQUAL(state_of(w, PORT(1)), IB_SM_MASTER);
		CHECK(!has_fault(SECOND, "sm.differs"), "they differ");
	}
}

/* The first manager is down, and has missed the removal of host5. */
static struct world *with_a_stale_manager(void)
{
	struct world *w = pair(CLOSED);

	edit(w, FIRST, OSM_EDIT_ADD, "host[2,5]");
	world_kill(FIRST);
	world_run(w, 10);
	edit(w, SECOND, OSM_EDIT_REMOVE, "host5");
	forbid(w, PORT(5), GREEN);
	return w;
}

static void the_newer_policy_wins_an_election(void)
{
	g_autoptr(world) w = with_a_stale_manager();

	world_kill(SECOND);
	osm_sim_reset(PORT(5)->node);
	launch(w, 0);
	launch(w, 1);
	world_run(w, 30);
	CHECK_EQUAL(state_of(w, PORT(1)), IB_SM_MASTER);
	CHECK(holds(PORT(2), GREEN), "the tenant is gone");
}

static void a_stale_master_believes_the_ports(void)
{
	g_autoptr(world) w = with_a_stale_manager();

	world_kill(SECOND);
	launch(w, 0);
	world_run(w, 10);
	CHECK(has_fault(FIRST, "partitions.behind"), "no fault");
	osm_sim_reset(PORT(5)->node);
	launch(w, 0);
	world_run(w, 10);
	launch(w, 1);
	world_run(w, 40);
	CHECK_EQUAL(state_of(w, PORT(1)), IB_SM_MASTER);
	CHECK(!has_fault(FIRST, "partitions.behind"), "the fault stays");
	CHECK(holds(PORT(2), GREEN), "the tenant is gone");
}

static void a_start_on_a_changed_file_undoes_no_removal(void)
{
	g_autoptr(world) w = pair(BOTH_IN_RED);

	world_kill(FIRST);
	world_run(w, 10);
	test_file("second", ONE_IN_RED);
	reload(w, SECOND);
	forbid(w, PORT(5), RED);
	world_kill(SECOND);
	test_file("first", BOTH_IN_RED "blue=0x20: host7=full;");
	launch(w, 0);
	world_run(w, 10);
	CHECK(holds(PORT(7), BLUE), "the change does not count");
	CHECK(has_fault(FIRST, "partitions.behind"), "no fault");
	launch(w, 1);
	world_run(w, 40);
	CHECK(has_fault(FIRST, "partitions.diverged"), "no fault");
}

static void after_a_split_nobody_gains(void)
{
	g_autoptr(world) w = pair(CLOSED);
	struct osm_sim_node *leaf = PORT(9)->peer->node;

	edit(w, FIRST, OSM_EDIT_ADD, "host[2,3,8]");
	osm_sim_cut(&leaf->ports[7]);
	osm_sim_cut(&leaf->ports[8]);
	world_run(w, 20);
	edit(w, FIRST, OSM_EDIT_REMOVE, "host[2,8]");
	edit(w, SECOND, OSM_EDIT_ADD, "0x0002c90300000051");
	edit(w, SECOND, OSM_EDIT_REMOVE, "host3");
	forbid(w, PORT(2), GREEN);
	osm_sim_mend(&leaf->ports[7]);
	osm_sim_mend(&leaf->ports[8]);
	world_run(w, 60);
	CHECK_EQUAL(state_of(w, PORT(1)), IB_SM_MASTER);
	CHECK(!holds(PORT(3), GREEN) && !holds(PORT(8), GREEN) &&
		      !holds(PORT(5), GREEN),
	      "a port has gained");
	CHECK(has_fault(FIRST, "partitions.diverged"), "no fault");
	edit(w, FIRST, OSM_EDIT_CONFIRM, NULL);
	CHECK(!has_fault(FIRST, "partitions.diverged"), "the fault stays");
}

/* The second has only the last good file, as after an upgrade from 0.1.0. */
static void a_join_keeps_the_last_good_file(void)
{
	g_autoptr(world) w = pair(CLOSED "red=0x10: 0x0002c90300000021=full;");
	g_autofree char *store =
		g_build_filename(SECOND->state, "tenants", NULL);

	world_kill(FIRST);
	world_kill(SECOND);
	REQUIRE(!remove(store));
	test_file("first", "red=0x10: 0x");
	test_file("second", "red=0x10: 0x");
	launch(w, 1);
	world_run(w, 10);
	edit(w, SECOND, OSM_EDIT_ADD, "host5");
	launch(w, 0);
	world_run(w, 40);
	CHECK_EQUAL(state_of(w, PORT(1)), IB_SM_MASTER);
	CHECK(holds(PORT(2), RED), "the file's tenant is gone");
	CHECK(holds(PORT(5), GREEN), "the edit is gone");
}

static unsigned managers_without_edit(struct world *w, struct manager *manager)
{
	g_autoptr(osm_receipt) receipt =
		begin_edit(manager, OSM_EDIT_ADD, "host9");

	CHECK_EQUAL(await(w, receipt), OSM_EDIT_DONE);
	return receipt->n_managers_without;
}

static void a_master_that_was_never_copied_is_counted(void)
{
	g_autoptr(world) w = alone(CLOSED);

	CHECK_EQUAL(managers_without_edit(w, FIRST), 0);
	for (unsigned start = 0; start < 2; start++) {
		world_launch_nth(w, 1, "--sim_host host9 -P %s %s",
				 test_path("second"), with_conf("sa_key 7\n"));
		world_run(w, 3);
		world_kill(FIRST);
	}
	CHECK_EQUAL(managers_without_edit(w, SECOND), 1);
}

static void a_master_that_is_out_of_reach_is_counted(void)
{
	g_autoptr(world) w = alone(CLOSED);
	struct osm_sim_node *leaf = PORT(9)->peer->node;

	osm_sim_cut(&leaf->ports[7]);
	osm_sim_cut(&leaf->ports[8]);
	launch(w, 1);
	world_run(w, 3);
	CHECK_EQUAL(managers_without_edit(w, SECOND), 1);
}

static void nothing_is_acknowledged_beside_a_second_master(void)
{
	g_autoptr(world) w = world_sample();
	g_autoptr(osm_receipt) receipt = NULL;

	for (unsigned n = 0; n < 2; n++) {
		world_launch_nth(w, n, "--sim_host %s %s",
				 n ? "host9" : "host1",
				 with_conf("ignore_other_sm TRUE\n"));
		world_run(w, 15);
	}
	receipt = begin_edit(FIRST, OSM_EDIT_ADD, "host5");
	REQUIRE(await(w, receipt) == OSM_EDIT_INCOMPLETE);
	CHECK_CONTAINS(receipt->message, "a second master");
}

static void land_late_set(struct world *w, const char *after_event,
			  uint16_t key)
{
	while (!strstr(world_news(w), after_event))
		osm_clock_advance(w->clock, OSM_MS(10));
	world_run(w, 2);
	REQUIRE(!holds(PORT(5), key));
	osm_sim_set_pkey(PORT(5), 1, key);
	world_run(w, 30);
	CHECK(!holds(PORT(5), key), "the key stays");
}

static void a_late_set_of_the_last_manager_is_undone(void)
{
	g_autoptr(world) w = alone(BOTH_IN_RED);

	test_file("first", ONE_IN_RED);
	osm_sim_fall_to_init(PORT(5));
	launch(w, 0);
	land_late_set(w, "subnet.up", RED);
}

/* The master reads all anew when it misses a standby, which may have ruled. */
static void a_late_set_is_undone_after_a_fresh_look(void)
{
	g_autoptr(world) w = pair(CLOSED);

	edit(w, FIRST, OSM_EDIT_ADD, "host5");
	world_configure(w, "host9", "no_traps");
	world_kill(SECOND);
	world_run(w, 1);
	world_configure(w, "host5", "round_trip=300ms");
	osm_receipt_unref(begin_edit(FIRST, OSM_EDIT_REMOVE, "host5"));
	osm_clock_advance(w->clock, OSM_MS(400));
	world_configure(w, "host5", "round_trip=0");
	land_late_set(w, "routing.adopted", GREEN);
}

static void count_members(void *count, const uint8_t *group, unsigned members)
{
	*(unsigned *)count += members;
}

static void an_edit_costs_little_and_ends_memberships(void)
{
	g_autoptr(world) w = pair(CLOSED);
	struct ib_member_record group = group_of(GREEN, 0);
	unsigned mlid, members = 0;
	osm_time began;

	edit(w, FIRST, OSM_EDIT_ADD, "host[2,5,12]");
	mlid = host_join(HOST(2), group, 1);
	host_join(HOST(5), group, 1);
	host_join(HOST(12), group, 1);
	world_run(w, 1);
	CHECK_EQUAL(count_of(host_reaches(HOST(2), mlid, GREEN), "host"), 2);
	world_zero_counters(w);
	began = osm_clock_now(w->clock);
	edit(w, FIRST, OSM_EDIT_REMOVE, "host5");
	CHECK(osm_clock_now(w->clock) - began < OSM_MS(50),
	      "it waited for the standby's turn");
	CHECK_EQUAL(w->counters->sets_of[IB_SMP_PKEY_TABLE], 2);
	CHECK(w->counters->gets + w->counters->sets < 25,
	      "it reads the fabric");
	CHECK(!holds(PORT(5)->peer, GREEN), "the switch passes the key");
	osm_sa_each_group(osm_sm_status(FIRST->sm).sa, count_members, &members);
	CHECK_EQUAL(members, 2);
	CHECK(host_join(HOST(5), group, 1) != mlid, "it can join again");
}

static void ports_that_do_not_take_it_are_named(void)
{
	static const enum osm_port_outcome outcomes[] = { OSM_PORT_DONE,
							  OSM_PORT_FAILED,
							  OSM_PORT_ABSENT };
	g_autoptr(world) w = alone(CLOSED);
	g_autoptr(osm_receipt) receipt = NULL;

	world_configure(w, "host3", "forget=pkeys");
	receipt = begin_edit(FIRST, OSM_EDIT_ADD,
			     "host2,host3,0x0002c90300009999");
	CHECK_EQUAL(await(w, receipt), OSM_EDIT_INCOMPLETE);
	REQUIRE(receipt->ports->len == 3);
	for (unsigned i = 0; i < 3; i++)
		CHECK_EQUAL(
			g_array_index(receipt->ports, struct osm_edited_port, i)
				.outcome,
			outcomes[i]);
}

static void a_hung_host_delays_only_one_edit(void)
{
	g_autoptr(world) w = alone(CLOSED);
	g_autoptr(osm_receipt) receipt = NULL;
	osm_time began;

	edit(w, FIRST, OSM_EDIT_ADD, "host2,host8");
	PORT(8)->node->muted = true;
	began = osm_clock_now(w->clock);
	receipt = begin_edit(FIRST, OSM_EDIT_REMOVE, "host8");
	CHECK_EQUAL(await(w, receipt), OSM_EDIT_INCOMPLETE);
	CHECK(osm_clock_now(w->clock) - began < OSM_SECONDS(4), "it is slow");
	CHECK(!holds(PORT(8)->peer, GREEN), "its switch passes the key");
	began = osm_clock_now(w->clock);
	edit(w, FIRST, OSM_EDIT_REMOVE, "host2");
	CHECK(osm_clock_now(w->clock) - began < OSM_MS(100), "others wait");
	PORT(8)->node->muted = false;
	world_run(w, 30);
	CHECK(!holds(PORT(8), GREEN), "it keeps the key");
}

/* The new manager's first sweep began before the removal reached it. */
static void a_removal_that_comes_during_the_first_look_counts(void)
{
	g_autoptr(world) w = pair(CLOSED);

	edit(w, FIRST, OSM_EDIT_ADD, "host5");
	world_kill(SECOND);
	/* It must wait for this host, and so reads the fabric slowly. */
	world_configure(w, "host12", "delay=150ms");
	world_configure(w, "leaf4", "delay=150ms");
	launch(w, 1);
	osm_clock_advance(w->clock, OSM_MS(20));
	edit(w, FIRST, OSM_EDIT_REMOVE, "host5");
	world_kill(FIRST);
	for (int i = 0; i < 20000; i++) {
		osm_clock_advance(w->clock, OSM_MS(1));
		REQUIRE(!holds(PORT(5), GREEN));
	}
	CHECK_EQUAL(state_of(w, PORT(9)), IB_SM_MASTER);
}

static void a_key_that_we_did_not_give_is_removed_too(void)
{
	g_autoptr(world) w = alone(CLOSED);

	edit(w, FIRST, OSM_EDIT_ADD, "host2");
	osm_sim_set_pkey(PORT(5), 40, GREEN);
	edit(w, FIRST, OSM_EDIT_REMOVE, "host5");
	CHECK(!holds(PORT(5), GREEN), "it is acknowledged, but not done");
}

static void a_name_does_not_choose_a_tenant(void)
{
	g_autoptr(world) w = pair(CLOSED "red=0x10: host2=full, host1?=full;");

	edit(w, FIRST, OSM_EDIT_ADD, "host2");
	osm_sim_describe(PORT(2)->node, "other mlx5_0");
	osm_sim_describe(PORT(5)->node, "host2 mlx5_0");
	osm_sim_describe(PORT(6)->node, "host13 mlx5_0");
	for (unsigned n = 0; n < 2; n++) {
		world_run(w, 20);
		reload(w, &w->managers[n]);
		reload(w, &w->managers[n]);
		edit(w, &w->managers[n], OSM_EDIT_ADD, "host2");
		CHECK(has_fault(&w->managers[n], "partitions.newcomer"),
		      "no fault");
		CHECK(holds(PORT(2), RED) && holds(PORT(2), GREEN) &&
			      holds(PORT(12), RED),
		      "a member is out");
		CHECK(!holds(PORT(5), RED) && !holds(PORT(5), GREEN) &&
			      !holds(PORT(6), RED),
		      "a newcomer is in");
		world_kill(&w->managers[n]);
	}
}

static bool passes_audit(struct world *w)
{
	struct osm_pkey_reading *reading = osm_sm_audit(FIRST->sm);
	g_autoptr(JsonObject) answer = json_object_new();

	world_run(w, 1);
	REQUIRE(reading->is_done);
	osm_audit(reading, answer, NULL);
	osm_pkey_reading_unref(reading);
	return json_object_get_boolean_member_with_default(answer, "ok", true);
}

static void virtual_ports_are_edited_and_audited(void)
{
	g_autoptr(world) w = world_sample();
	g_autofree char *guid = NULL;
	struct osm_sim_port *vport;

	world_configure(w, "host2", "vports=2");
	vport = osm_sim_vport(PORT(2), 1);
	guid = g_strdup_printf("%#" PRIx64, vport->guid);
	world_launch(w, "-P %s %s", test_file("first", CLOSED),
		     with_conf("virt_enabled 2\n"));
	world_run(w, 2);
	edit(w, FIRST, OSM_EDIT_ADD, guid);
	CHECK(holds(vport, GREEN) && !holds(PORT(2), GREEN),
	      "it is not the guest's alone");
	CHECK(passes_audit(w), "a false alarm");
	edit(w, FIRST, OSM_EDIT_REMOVE, guid);
	CHECK(!holds(vport, GREEN) && !holds(PORT(2)->peer, GREEN),
	      "the key stays");
	osm_sim_set_pkey(vport, 3, GREEN);
	CHECK(!passes_audit(w), "a stray key passes");
}

static void a_damaged_store_gives_no_key(void)
{
	g_autoptr(world) w = alone(CLOSED);
	g_autofree char *path = g_build_filename(w->state, "tenants", NULL);
	g_autofree char *text = NULL;
	size_t size;

	edit(w, FIRST, OSM_EDIT_ADD, "host2");
	world_kill(FIRST);
	REQUIRE(g_file_get_contents(path, &text, &size, NULL));
	REQUIRE(g_file_set_contents(path, text, (gssize)size - 9, NULL));
	launch(w, 0);
	world_run(w, 2);
	g_free(text);
	text = g_strdup(world_news(w));
	CHECK_EQUAL(count_of(text, "state.damaged"), 1);
	CHECK_EQUAL(count_of(text, "partitions.lost"), 1);
	CHECK(!holds(PORT(2), GREEN), "half a store is used");
}

TEST_MAIN(TEST(a_reload_outlasts_the_master),
	  TEST(a_standbys_file_does_not_count),
	  TEST(restarts_bring_a_file_that_all_have),
	  TEST(the_newer_policy_wins_an_election),
	  TEST(a_stale_master_believes_the_ports),
	  TEST(a_start_on_a_changed_file_undoes_no_removal),
	  TEST(after_a_split_nobody_gains),
	  TEST(a_join_keeps_the_last_good_file),
	  TEST(a_master_that_was_never_copied_is_counted),
	  TEST(a_master_that_is_out_of_reach_is_counted),
	  TEST(nothing_is_acknowledged_beside_a_second_master),
	  TEST(a_late_set_of_the_last_manager_is_undone),
	  TEST(a_late_set_is_undone_after_a_fresh_look),
	  TEST(an_edit_costs_little_and_ends_memberships),
	  TEST(ports_that_do_not_take_it_are_named),
	  TEST(a_hung_host_delays_only_one_edit),
	  TEST(a_removal_that_comes_during_the_first_look_counts),
	  TEST(a_key_that_we_did_not_give_is_removed_too),
	  TEST(a_name_does_not_choose_a_tenant),
	  TEST(virtual_ports_are_edited_and_audited),
	  TEST(a_damaged_store_gives_no_key))
