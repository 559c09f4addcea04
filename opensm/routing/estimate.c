#include "opensm/routing/estimate.h"

#include <string.h>

#include "complib/each.h"
#include "opensm/routing/rails.h"

/* Of a longer all-to-all, about this many steps are sampled. */
enum { MAX_STEPS = 200 };

/* from[i] sends to to[i]. */
typedef struct traffic {
	const struct osm_graph *graph;
	const struct osm_routes *routes;
	const struct osm_endpoint **from, **to;
	uint32_t n_flows;
	uint32_t *flows; /* By channel. */
} traffic;

static struct traffic new_traffic(const struct osm_graph *graph,
				  const struct osm_routes *routes)
{
	return (struct traffic){
		.graph = graph,
		.routes = routes,
		.from = g_new(const struct osm_endpoint *, graph->n_hosts),
		.to = g_new(const struct osm_endpoint *, graph->n_hosts),
		.flows = g_new(uint32_t, graph->n_channels),
	};
}

static void clear_traffic(struct traffic *t)
{
	g_free(t->from);
	g_free(t->to);
	g_free(t->flows);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(traffic, clear_traffic)

/* Adds `added` flows along the route of flow i, and returns its share. */
static float follow(const struct traffic *t, uint32_t i, unsigned pattern,
		    unsigned added)
{
	const struct osm_graph *graph = t->graph;
	const struct osm_endpoint *from = t->from[i], *to = t->to[i];
	unsigned lid = to->lid + (pattern + i) % (1U << to->lmc);
	float own = (float)MAX(
		osm_graph_channel(graph, from->sw, from->port)->mbps, 1);
	float mbps = own;
	unsigned hops = 0;

	for (osm_switch_id sw = from->sw; sw != to->sw;) {
		unsigned port = osm_routes_row(t->routes, sw)[lid];
		osm_channel_id c = osm_channel_of(graph, sw, port);

		if (osm_graph_next(graph, sw, port) == OSM_NO_SWITCH ||
		    ++hops > graph->n_switches)
			return 0;
		t->flows[c] += added;
		mbps = MIN(mbps,
			   (float)graph->channels[c].mbps / (float)t->flows[c]);
		sw = graph->channels[c].to;
	}
	return osm_routes_row(t->routes, to->sw)[lid] == to->port ? mbps / own
								  : 0;
}

/* The pattern's number only varies which of a port's LIDs is used. */
static double mean_share(const struct traffic *t, unsigned pattern)
{
	double sum = 0;

	memset(t->flows, 0, t->graph->n_channels * sizeof(*t->flows));
	for (uint32_t i = 0; i < t->n_flows; i++)
		follow(t, i, pattern, 1);
	for (uint32_t i = 0; i < t->n_flows; i++)
		sum += follow(t, i, pattern, 0);
	return sum / t->n_flows;
}

double osm_estimate_bandwidth(const struct osm_graph *graph,
			      const struct osm_routes *routes, bool shifts,
			      unsigned patterns, uint32_t seed)
{
	g_auto(traffic) t = new_traffic(graph, routes);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	double sum = 0;

	osm_each_endpoint(graph, end)
		if (osm_is_host(end))
			t.from[t.n_flows++] = end;
	for (unsigned pattern = 0; t.n_flows && pattern < patterns; pattern++) {
		uint32_t shift = g_rand_int_range(random, 0, (int)t.n_flows);

		/* A random permutation is a shift, shuffled as it is filled in.
		 */
		for (uint32_t i = 0; i < t.n_flows; i++) {
			uint32_t slot = shifts ? i
					       : (uint32_t)g_rand_int_range(
							 random, 0, (int)i + 1);

			if (slot != i)
				t.to[i] = t.to[slot];
			t.to[slot] = t.from[(i + shift) % t.n_flows];
		}
		sum += mean_share(&t, pattern);
	}
	return sum / patterns;
}

struct osm_worth osm_estimate_worth(const struct osm_graph *graph,
				    const struct osm_routes *routes,
				    unsigned patterns, uint32_t seed,
				    const struct osm_crew *crew)
{
	struct osm_worth worth = { 0 };

	if (!osm_crew_is_stopped(crew))
		worth.random = osm_estimate_bandwidth(graph, routes, false,
						      patterns, seed);
	if (!osm_crew_is_stopped(crew))
		worth.shift = osm_estimate_bandwidth(graph, routes, true,
						     patterns, seed);
	return worth;
}

static double run_step(struct traffic *t, const GPtrArray *rails, unsigned step)
{
	t->n_flows = 0;
	osm_each_pointer(rails, const GPtrArray, rail) {
		for (unsigned member = 0; member < rail->len; member++) {
			t->from[t->n_flows] =
				osm_rail_sender(rail, member, step);
			t->to[t->n_flows++] = rail->pdata[member];
		}
	}
	return mean_share(t, step);
}

struct osm_collectives osm_estimate_collectives(const struct osm_graph *graph,
						const struct osm_routes *routes)
{
	g_auto(traffic) t = new_traffic(graph, routes);
	g_autoptr(GPtrArray) rails = osm_find_rails(graph);
	unsigned n_steps = osm_count_steps(rails),
		 taken = MIN(n_steps, MAX_STEPS);
	struct osm_collectives result = { .n_rails = rails->len };

	if (n_steps)
		result.ring = run_step(&t, rails, 0);
	for (unsigned i = 0; i < taken; i++)
		result.all_to_all +=
			run_step(&t, rails, i * n_steps / taken) / taken;
	return result;
}
