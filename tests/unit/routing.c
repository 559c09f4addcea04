/* `auto` and the verifier on graphs alone, at sizes that the simulator would
 * slow. */
#include <string.h>

#include "opensm/routing/estimate.h"
#include "opensm/routing/routing.h"
#include "tests/blueprint.h"
#include "tests/test.h"

static struct osm_topology *shape(const char *name)
{
	const char *argv[] = { "python3", test_source("tests/rig/mkfabric"),
			       name, NULL };
	g_autofree char *text = NULL;

	REQUIRE(g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH,
			     NULL, NULL, &text, NULL, NULL, NULL));
	return osm_topology_parse(name, text, NULL);
}

/* Without the cables that leave by the channels in `cuts`. */
static struct osm_graph *damaged(const struct osm_topology *topology,
				 const osm_channel_id *cuts, unsigned count)
{
	struct osm_graph *graph = osm_blueprint(topology, 0, NULL);

	for (unsigned i = 0; i < count; i++) {
		struct osm_channel *cable = &graph->channels[cuts[i]];

		if (cable->to != OSM_NO_SWITCH)
			cable->to = osm_graph_channel(graph, cable->to,
						      cable->to_port)
					    ->to = OSM_NO_SWITCH;
	}
	return graph;
}

static struct osm_proof *route(struct osm_graph *graph,
			       const struct osm_proof *earlier, bool balance,
			       unsigned threads)
{
	g_auto(osm_notes) notes = { 0 };
	struct osm_proof *proof = osm_route(
		&(struct osm_routing_request){
			graph,
			.previous = earlier ? earlier->routes : NULL,
			earlier,
			balance,
			{ .threads = threads } },
		&notes);

	REQUIRE(proof);
	return proof;
}

static double bandwidth(const struct osm_proof *proof, bool shifts)
{
	return osm_estimate_bandwidth(proof->graph, proof->routes, shifts, 300,
				      99);
}

static void whole_trees_carry_every_shift_at_full_speed(void)
{
	static const char *const names[] = { "fattree2:12", "fattree3:8",
					     "fattree3:8:4", "fattree3:12:3" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autoptr(osm_topology) topology = shape(names[i]);
		g_autoptr(osm_graph) graph = damaged(topology, NULL, 0);
		g_autoptr(osm_proof) proof = route(graph, NULL, false, 0);

		CHECK(bandwidth(proof, true) == 1, "%s: %f", names[i],
		      bandwidth(proof, true));
	}
}

static bool have_same_routes(const struct osm_proof *a,
			     const struct osm_proof *b)
{
	return !memcmp(a->routes->ports, b->routes->ports,
		       (size_t)a->routes->n_switches * a->routes->n_lids);
}

static void threads_change_nothing(void)
{
	static const char *const names[] = { "fattree3:16", "dragonfly+:5:8",
					     "random:24:4:2" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autoptr(osm_topology) topology = shape(names[i]);
		g_autoptr(osm_graph) graph = damaged(topology, NULL, 0),
				     hurt = NULL;
		g_autoptr(osm_proof) one = NULL, many = NULL;
		osm_channel_id cut = 0;

		while (graph->channels[cut].to == OSM_NO_SWITCH)
			cut++;
		one = route(graph, NULL, false, 1);
		many = route(graph, NULL, false, 5);
		CHECK(have_same_routes(one, many), "%s", names[i]);
		hurt = damaged(topology, &cut, 1);

		{
			g_autoptr(osm_proof) alone = route(hurt, one, false, 1),
					     shared =
						     route(hurt, one, false, 5);

			CHECK(have_same_routes(alone, shared), "%s, repaired",
			      names[i]);
		}
	}
}

/* One entry is changed at random; each way of judging must then say the same.
 */
static bool verifiers_agree(struct osm_proof *sound, GRand *random)
{
	struct osm_graph *graph = sound->graph;
	g_autoptr(osm_routes) routes = osm_routes_for(graph, graph->top_lid);
	struct osm_proof exact = { graph, routes };
	g_autoptr(GError) why = NULL;
	bool is_sound;

	memcpy(routes->ports, sound->routes->ports,
	       (size_t)graph->n_switches * routes->n_lids);
	osm_routes_row(routes,
		       g_rand_int_range(random, 0, (int)graph->n_switches))
		[g_rand_int_range(random, 1, graph->top_lid + 1)] =
			g_rand_int_range(random, 0, graph->most_ports + 2);
	is_sound = osm_verify_exactly(&exact, &(struct osm_crew){ 0 }, NULL);
	osm_turns_clear(&exact.turns);
	osm_proof_unref(osm_verify(graph, routes, sound,
				   &(struct osm_crew){ 0 }, &why));
	CHECK_EQUAL(!why, is_sound);
	return is_sound;
}

static void a_hundred_cuts_and_mends_cost_little(void)
{
	static const char *const names[] = { "fattree3:10", "fattree2:16",
					     "torus:4x4x3:2" };
	enum { AT_ONCE = 3 };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autoptr(osm_topology) topology = shape(names[i]);
		g_autoptr(GRand) random = g_rand_new_with_seed(i);
		g_autoptr(osm_graph) whole = damaged(topology, NULL, 0);
		g_autoptr(osm_proof) proof = route(whole, NULL, false, 1),
				     fresh = NULL;
		osm_channel_id cuts[AT_ONCE] = { 0 };
		unsigned sound = 0;

		for (unsigned step = 0; step < 200; step++) {
			osm_channel_id *cut = &cuts[step / 2 % AT_ONCE];
			g_autoptr(osm_proof) before = proof;
			g_autoptr(osm_graph) graph = NULL;
			struct osm_proof exact;

			for (*cut = 0; step % 2 && whole->channels[*cut].to ==
							   OSM_NO_SWITCH;)
				*cut = g_rand_int_range(random, 0,
							(int)whole->n_channels);
			graph = damaged(topology, cuts, AT_ONCE);
			proof = route(graph, before, step % 2 == 0, 1);
			exact = (struct osm_proof){ graph, proof->routes };
			CHECK(osm_verify_exactly(&exact,
						 &(struct osm_crew){ 0 }, NULL),
			      "%s, step %u", names[i], step);
			osm_turns_clear(&exact.turns);
			sound += verifiers_agree(proof, random);
		}
		fresh = route(proof->graph, NULL, false, 1);
		CHECK(sound > 10 && sound < 190,
		      "%u changes of 200 were harmless", sound);
		CHECK(bandwidth(proof, false) > 0.97 * bandwidth(fresh, false),
		      "%s: %f, fresh %f", names[i], bandwidth(proof, false),
		      bandwidth(fresh, false));
	}
}

TEST_MAIN(TEST(whole_trees_carry_every_shift_at_full_speed),
	  TEST(threads_change_nothing),
	  TEST(a_hundred_cuts_and_mends_cost_little))
