/* Random fabrics and random faults, judged by the devices' state. */
#include "tests/scenario/world.h"

static struct osm_sim_node *any_node(struct world *w, GRand *random)
{
	return osm_sim_node_at(
		w->sim,
		g_rand_int_range(random, 0, (int)osm_sim_num_nodes(w->sim)));
}

static struct osm_sim_port *any_port(struct world *w, GRand *random)
{
	struct osm_sim_node *node = any_node(w, random);

	return &node->ports[g_rand_int_range(random, 1,
					     node->info.num_ports + 1)];
}

static struct world *random_world(GRand *random, uint32_t seed)
{
	g_autofree char *text = random_topology(random);
	struct world *w = world_new(text, seed);
	struct osm_sim_node *node;

	for (unsigned n = 0; (node = osm_sim_node_at(w->sim, n)); n++) {
		struct osm_sim_limits limits = node->limits;

		limits.mtu_cap =
			g_rand_int_range(random, IB_MTU_1024, IB_MTU_4096 + 1);
		limits.vl_cap =
			g_rand_int_range(random, IB_VLS_1, IB_VLS_15 + 1);
		limits.hides_extended_speeds = g_rand_boolean(random);
		limits.agent_delay = g_rand_int_range(random, 0, 500);
		limits.vl15_depth = g_rand_int_range(random, 2, 6);
		osm_sim_set_limits(node, &limits);
		node->ports[!osm_sim_is_switch(node)].info.lid =
			g_rand_int_range(random, 0, 40);
	}
	return w;
}

static void fabrics_come_up_despite_loss(void)
{
	uint64_t dropped = 0;

	for (uint32_t seed = 1; seed <= 400; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(world) w = random_world(random, seed);
		const char *host = seed % 4 ? world_node(w, NULL)->id : "n0";

		osm_sim_set_faults(w->sim, &(struct osm_sim_faults){
						   .drop = seed % 5 * 0.025,
						   .duplicate = 0.02,
						   .delay = 0.02,
						   .reorder = 0.2,
						   .max_delay = OSM_MS(300) });
		world_launch(w, "-o -l %u --sim_host %s", seed % 3, host);
		world_finish(w);
		if (!CHECK(w->managers->exit_status == 0 &&
				   judge(w, world_port(w, host, seed % 4 > 0)),
			   "seed %u:\n%s", seed, world_news(w)))
			return;
		dropped += w->counters->dropped;
	}
	CHECK(dropped > 1000, "the faults did not bite");
}

static void disturb(struct world *w, GRand *random)
{
	struct osm_sim_port *port = any_port(w, random),
			    *other = any_port(w, random);
	struct osm_sim_node *local = world_node(w, NULL);

	if (port->node == local || (port->peer && port->peer->node == local))
		return;
	switch (g_rand_int_range(random, 0, 7)) {
	case 0:
	case 1:
		osm_sim_cut(port);
		break;
	case 2:
	case 3:
		osm_sim_mend(port);
		break;
	case 4:
		osm_sim_reset(port->node);
		break;
	case 5:
		if (port->node != local->ports[1].peer->node)
			osm_sim_power(port->node, !port->node->powered);
		break;
	default:
		if (other != port && other->node != local &&
		    (!other->peer || other->peer->node != local))
			osm_sim_connect(port, other);
	}
}

static void fabrics_recover_from_any_change(void)
{
	for (uint32_t seed = 1; seed <= 150; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(world) w = random_world(random, seed);

		osm_sim_set_faults(w->sim, &(struct osm_sim_faults){
						   .drop = seed % 2 * 0.02,
						   .latency = 20 });
		world_launch(w, "-l %u", seed % 2);
		for (int step = 0; step < 8; step++) {
			/* Close together, so that they strike in mid-sweep. */
			for (int n = g_rand_int_range(random, 1, 5); n--;) {
				osm_clock_advance(
					w->clock,
					g_rand_int_range(random, 0, 6000));
				disturb(w, random);
			}
			world_run(w, 90);
			if (!judge_from_local(w)) {
				CHECK(false, "seed %u, step %d:\n%s", seed,
				      step, world_news(w));
				return;
			}
		}
		CHECK(!count_of(world_news(w), "routing.failed"), "seed %u",
		      seed);
	}
}

static void a_restart_writes_nothing(void)
{
	for (uint32_t seed = 1; seed <= 60; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(world) w = random_world(random, seed);

		world_launch(w, "-o -l %u", seed % 3);
		CHECK_EQUAL(world_finish(w), 0);
		world_zero_counters(w);
		world_launch(w, "-o -l %u", seed % 3);
		CHECK_EQUAL(world_finish(w), 0);
		CHECK(!w->counters->sets, "seed %u:\n%s", seed, world_news(w));
	}
}

TEST_MAIN(TEST(fabrics_come_up_despite_loss),
	  TEST(fabrics_recover_from_any_change), TEST(a_restart_writes_nothing))
