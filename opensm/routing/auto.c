#include "opensm/routing/auto.h"

#include <string.h>

#include "iba/smp.h"
#include "opensm/routing/order.h"
#include "opensm/routing/router.h"

/* Budgets count LIDs times channels, not time, so that results repeat. */
#define SEARCH_BUDGET 3e8
#define BALANCE_BUDGET 2e9
/* Live routes move only where that saves this many flows. */
#define LIVE_MARGIN 0.05F

enum { MOST_ORDERS = 12, MOST_PASSES = 6, PROBE_STRIDE = 31 };

static struct osm_routes *blank_routes(const struct osm_graph *graph,
				       uint16_t top_lid)
{
	struct osm_routes *routes = osm_routes_new(graph->n_switches, top_lid);

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		routes->guids[sw] = graph->switches[sw].guid;
	routes->engine = "auto";

	return routes;
}

static unsigned affordable(const struct osm_graph *graph, double budget,
			   unsigned most)
{
	double passes = budget / (graph->top_lid + 1.0) / graph->n_channels;

	return (unsigned)CLAMP(passes, 1, most);
}

/* A sample tells whether a pass is worth its cost. */
static bool is_settled(struct osm_router *router, const struct osm_graph *graph,
		       float margin)
{
	unsigned stride = graph->n_endpoints > 1000 ? PROBE_STRIDE : 1;

	return !osm_router_balance(router, stride, margin);
}

static void balance(struct osm_router *router, const struct osm_graph *graph,
		    float margin)
{
	for (unsigned passes = affordable(graph, BALANCE_BUDGET, MOST_PASSES);
	     passes-- && osm_router_balance(router, 1, margin);)
		;
}

static osm_switch_id *nth_order(const struct osm_graph *graph, unsigned n)
{
	return n % 4 ? osm_order_by_cables(graph, n * 7919 % graph->n_switches)
		     : osm_order_by_traffic(graph, NULL, n);
}

struct osm_routes *osm_auto_route(const struct osm_routing_request *request)
{
	const struct osm_graph *graph = request->graph;
	unsigned tries = affordable(graph, SEARCH_BUDGET / 3, MOST_ORDERS);
	g_autoptr(osm_router) best = NULL;
	struct osm_routes *best_routes = NULL;

	for (unsigned n = 0; n < tries && n < graph->n_switches; n++) {
		g_autofree osm_switch_id *order = nth_order(graph, n);
		g_autoptr(osm_routes) routes =
			blank_routes(graph, graph->top_lid);
		g_autoptr(osm_router) router = osm_router_new(
			graph, order, routes, request->cancelled);

		osm_router_deal(router);
		if (is_settled(router, graph, 0) && !best)
			return g_steal_pointer(&routes);
		if (tries > 1)
			osm_router_balance(router, 1, 0);
		if (best && osm_router_contention(router) >=
				    osm_router_contention(best))
			continue;
		osm_router_free(best);
		osm_routes_unref(best_routes);
		best = g_steal_pointer(&router);
		best_routes = g_steal_pointer(&routes);
	}
	balance(best, graph, 0);
	return best_routes;
}

static void drop_absent_lids(const struct osm_graph *graph,
			     struct osm_routes *routes)
{
	g_autofree uint8_t *absent = g_malloc(routes->n_lids);

	memset(absent, IB_LFT_NO_ROUTE, routes->n_lids);
	for (uint32_t e = 0; e < graph->n_endpoints; e++)
		memset(absent + graph->endpoints[e].lid, 0,
		       1U << graph->endpoints[e].lmc);
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		for (uint32_t lid = 0; lid < routes->n_lids; lid++)
			osm_routes_row(routes, sw)[lid] |= absent[lid];
}

struct osm_routes *osm_auto_repair(const struct osm_routing_request *request,
				   bool strict)
{
	const struct osm_graph *graph = request->graph;
	const struct osm_routes *previous = request->previous;
	struct osm_routes *routes =
		blank_routes(graph, MAX(graph->top_lid, previous->top_lid));
	g_autofree osm_switch_id *order = osm_order_inherited(graph, previous);

	g_autoptr(osm_router) router = NULL;

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		const uint8_t *row =
			osm_routes_find(previous, routes->guids[sw]);

		if (row)
			memcpy(osm_routes_row(routes, sw), row,
			       previous->n_lids);
	}
	/* A host that reboots finds its routes waiting, if they are harmless.
	 */
	if (!order || graph->has_new_cables || strict)
		drop_absent_lids(graph, routes);
	if (!order)
		order = osm_order_by_traffic(graph, routes, 0);
	router = osm_router_new(graph, order, routes, request->cancelled);
	osm_router_repair(router, strict);
	if (graph->has_new_cables)
		balance(router, graph, LIVE_MARGIN);
	return routes;
}
