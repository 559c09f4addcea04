/* The verifier must refuse each kind of unsound table. */
#include "opensm/routing/verify.h"
#include "opensm/routing/routing.h"
#include "tests/test.h"

enum { N = 4, HOST = 1, NEXT = 2, BACK = 3 };

/* A ring. Switch n has LID n + 1, and its host LID n + 5. */
static struct osm_graph *ring(void)
{
	struct osm_graph *graph = g_new(struct osm_graph, 1);

	*graph = (struct osm_graph){ g_new(struct osm_graph_switch, N),
				     g_new(struct osm_channel, 4 * N),
				     g_new(struct osm_endpoint, 2 * N),
				     N,
				     4 * N,
				     2 * N,
				     OSM_NO_SWITCH,
				     2 * N };
	for (unsigned n = 0; n < N; n++) {
		graph->switches[n] = (struct osm_graph_switch){
			n + 1, g_strdup_printf("s%u", n), 4 * n, 3, 1
		};
		graph->channels[4 * n] = graph->channels[4 * n + HOST] =
			(struct osm_channel){ OSM_NO_SWITCH };
		graph->channels[4 * n + NEXT] =
			(struct osm_channel){ (n + 1) % N, BACK, 1 };
		graph->channels[4 * n + BACK] =
			(struct osm_channel){ (n + N - 1) % N, NEXT, 1 };
		graph->endpoints[2 * n] =
			(struct osm_endpoint){ n + 1, n, 0, 0, n + 1 };
		graph->endpoints[2 * n + 1] =
			(struct osm_endpoint){ n + 5, n, HOST, 0, n + 5 };
	}
	return graph;
}

/* Along the ring, but never over the cable from s3 to s0. */
static struct osm_routes *line(void)
{
	struct osm_routes *routes = osm_routes_new(N, 2 * N);

	for (unsigned n = 0; n < N; n++) {
		routes->guids[n] = n + 1;
		for (unsigned lid = 1; lid <= 2 * N; lid++) {
			unsigned to = (lid - 1) % N;

			osm_routes_row(routes, n)[lid] = to == n  ? lid > N
							 : to > n ? NEXT
								  : BACK;
		}
	}
	return routes;
}

static void check_refused(const struct osm_routes *routes, const char *reason)
{
	g_autoptr(osm_graph) graph = ring();
	g_autoptr(GError) why = NULL;

	REQUIRE(!osm_routes_verify(graph, routes, NULL, &why));
	CHECK_CONTAINS(why->message, reason);
}

static void routes_that_stray_are_refused(void)
{
	static const struct {
		unsigned sw, lid, port;
		const char *reason;
	} cases[] = { { 1, 8, 255, "to LID 8 ends at s1" },
		      { 1, 8, HOST, "to LID 8 ends at s1" },
		      { 3, 8, 0, "to LID 8 ends at s3" },
		      { 2, 4, 9, "to LID 4 ends at s2" },
		      { 1, 8, BACK, "goes in a circle" } };
	g_autoptr(osm_graph) graph = ring();

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(osm_routes) routes = line();

		REQUIRE(osm_routes_verify(graph, routes, NULL, NULL));
		osm_routes_row(routes, cases[i].sw)[cases[i].lid] =
			cases[i].port;
		check_refused(routes, cases[i].reason);
	}
}

static void a_credit_loop_is_refused_also_if_multicast_closes_it(void)
{
	g_autoptr(osm_routes) routes = line();

	routes->tree = g_memdup2((uint8_t[]){ NEXT, 0, NEXT, NEXT }, N);
	check_refused(routes, "a credit loop of 4 cables");
	routes->tree[1] = BACK;
	check_refused(routes, "does not span");
	g_clear_pointer(&routes->tree, g_free);
	osm_routes_row(routes, 2)[5] = osm_routes_row(routes, 3)[5] =
		osm_routes_row(routes, 3)[6] = NEXT;
	check_refused(routes, "a credit loop of 4 cables");
}

static void auto_names_a_tree_and_keeps_what_is_sound(void)
{
	g_autoptr(osm_graph) graph = ring();
	g_auto(osm_notes) notes = { 0 };
	g_autoptr(osm_routes) routes =
		osm_route(&(struct osm_routing_request){ graph }, &notes);
	g_autoptr(osm_routes) again = osm_route(
		&(struct osm_routing_request){ graph, NULL, routes }, &notes);

	CHECK(routes && routes->tree && again == routes && !notes.count,
	      "not so");
}

TEST_MAIN(TEST(routes_that_stray_are_refused),
	  TEST(a_credit_loop_is_refused_also_if_multicast_closes_it),
	  TEST(auto_names_a_tree_and_keeps_what_is_sound))
