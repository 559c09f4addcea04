/*
 * A fat tree with little damage gets D-mod-K and nothing more: balancing would
 * gain next to nothing on random traffic, and lose on shifts.
 *
 * Any other fabric gets a contest. Each entry takes an order of the switches,
 * starts from D-mod-K in that order and balances the load. Simulated traffic
 * picks the winner, which is then tuned for shifts and collectives. The larger
 * the fabric, the less of this it can afford. Budgets count work and not time,
 * so that a fabric gets the same routes on any machine.
 */
#include "opensm/routing/auto.h"

#include <string.h>

#include "opensm/routing/dmodk.h"
#include "opensm/routing/engines/engines.h"
#include "opensm/routing/estimate.h"
#include "opensm/routing/order.h"
#include "opensm/routing/rails.h"
#include "opensm/routing/router.h"
#include "opensm/routing/trees.h"
#include "opensm/routing/tune.h"

/* These count LIDs times channels, which is the work of one pass. */
#define CONTEST_BUDGET 1.9e7 /* For one pass of each entry. */
#define TUNING_BUDGET 1.2e7
#define BALANCE_BUDGET 2.9e8
#define FRESH_BUDGET 1.6e9 /* For the first FRESH_PASSES over new routes. */
#define QUICK_BUDGET 1.5e8 /* Past it, a quick request is not balanced. */

#define ANNEAL_BUDGET 1e9

/* Up to these shares of its cables, a tree keeps its pattern, and its order. */
#define LITTLE_DAMAGE 0.025
#define SOME_DAMAGE 0.05

/* Live routes move only where that saves this many flows. */
#define LIVE_MARGIN 0.05F

/* Random traffic decides a contest, unless shifts differ far more. */
#define SHIFT_WEIGHT 0.0625
/* Estimates that differ by less than this factor count as equal. */
#define NOISE 1.003

/* Tried in turn, until one costs random traffic nothing. */
static const struct osm_tuning fresh_tunings[] = {
	{ .load_weight = 8, .margin = 0.001F },
	{ .load_weight = 16, .margin = 0.001F },
	{ .load_weight = 32, .margin = 0.001F },
};
static const struct osm_tuning live_tuning = { .load_weight = 8,
					       .margin = 0.2F };

enum {
	MAX_ENTRIES = 6,
	MAX_FLAT_ENTRIES = 4,
	FRESH_PASSES = 3,
	MAX_PASSES = 8,
	JUDGED_FLOWS = 200000,
	MAX_PATTERNS = 300
};

struct entry {
	struct osm_routes *routes;
	double random, score;
};

struct contest {
	const struct osm_routing_request *request;
	const struct osm_shape *shape;
	bool is_flat; /* Nearly every switch has hosts, so it is no tree. */
	bool is_tree;
	unsigned n_entries;
	struct entry entries[MAX_ENTRIES];
};

static double work_of_a_pass(const struct osm_graph *graph)
{
	return (graph->top_lid + 1.0) * graph->n_channels;
}

static unsigned affordable(const struct osm_graph *graph, double budget,
			   unsigned most)
{
	double passes = budget / work_of_a_pass(graph);

	return (unsigned)CLAMP(passes, 1, most);
}

static bool can_afford_tuning(const struct osm_graph *graph)
{
	return work_of_a_pass(graph) <= TUNING_BUDGET;
}

static void balance(struct osm_router *router, const struct osm_graph *graph,
		    float margin)
{
	unsigned passes = affordable(graph, BALANCE_BUDGET, MAX_PASSES);

	if (margin == 0)
		passes = MAX(passes,
			     affordable(graph, FRESH_BUDGET, FRESH_PASSES));
	while (passes-- && osm_router_balance(router, margin))
		;
}

struct osm_routes *osm_auto_tree(const struct osm_routing_request *request,
				 const struct osm_shape *shape)
{
	const struct osm_graph *graph = request->graph;

	return osm_dmodk(graph, shape,
			 osm_order_by_hops(graph, shape->best_leaf),
			 &request->crew);
}

/* Takes the routes. Those of a stopped crew are unfinished, and score 0. */
static struct entry judge(const struct contest *c, struct osm_routes *routes)
{
	const struct osm_graph *graph = c->request->graph;
	unsigned patterns =
		MIN(JUDGED_FLOWS / graph->n_endpoints, MAX_PATTERNS);
	struct osm_worth worth = osm_estimate_worth(graph, routes, patterns, 1,
						    &c->request->crew);

	return (struct entry){ .routes = routes,
			       .random = worth.random,
			       .score = worth.random +
					SHIFT_WEIGHT * worth.shift };
}

static void keep_if(bool is_better, struct entry *best, struct entry other)
{
	osm_routes_unref(is_better ? best->routes : other.routes);
	if (is_better)
		*best = other;
}

/* D-mod-K in the order of that entry. */
static struct osm_routes *start_entry(const struct contest *c, unsigned n)
{
	const struct osm_graph *graph = c->request->graph;
	osm_switch_id *order;

	if (c->is_tree && !n)
		return osm_auto_tree(c->request, c->shape);
	n -= c->is_tree;
	if (n % 2)
		order = osm_order_by_cables(graph,
					    n * 7919 % graph->n_switches);
	else
		order = osm_order_by_traffic(graph, NULL, n);
	if (c->is_flat && n >= 2)
		osm_order_anneal(graph, order, ANNEAL_BUDGET,
				 &c->request->crew);
	return osm_dmodk(graph, c->shape, order, &c->request->crew);
}

static void run_entry(void *data, unsigned n)
{
	struct contest *c = data;
	const struct osm_graph *graph = c->request->graph;
	struct osm_routes *routes = start_entry(c, n);
	struct entry plain = { 0 };
	g_autoptr(osm_router) router =
		osm_router_new(graph, routes, &c->request->crew);

	if (c->is_tree && !n)
		plain = judge(c, routes);
	osm_router_repair(router, false);
	balance(router, graph, 0);
	c->entries[n] = judge(c, routes);
	/* Making the plain routes again saves holding two tables meanwhile. */
	if (plain.score > c->entries[n].score) {
		osm_routes_unref(routes);
		plain.routes = start_entry(c, n);
		c->entries[n] = plain;
	}
}

static bool try_tuning(const struct contest *c, struct osm_tuning tuning,
		       struct entry *best)
{
	const struct osm_graph *graph = c->request->graph;
	struct osm_routes *routes =
		osm_routes_splice(best->routes, 0, best->routes);
	struct entry tuned;
	bool is_free;

	osm_tune(graph, routes, tuning, &c->request->crew);
	tuned = judge(c, routes);
	is_free = NOISE * tuned.random > best->random;
	keep_if(is_free, best, tuned);
	return is_free;
}

/*
 * On a mesh, a hypercube or a torus of short rings, dimension order has no
 * credit loop and beats any order of switches. Without such an order, later
 * moves are harder to prove, so it must win clearly.
 */
static void try_dimension_order(const struct contest *c, struct entry *best)
{
	const struct osm_routing_request *request = c->request;
	const struct osm_routing_request unhinted = { .graph = request->graph,
						      .crew = request->crew };
	g_autoptr(osm_proof) proof =
		osm_prove(request->graph, osm_dor(&unhinted, NULL, NULL), NULL,
			  &request->crew);
	g_autoptr(GError) why = NULL;
	struct entry entry;

	if (!proof || !osm_trees_have_room(proof, &why))
		return;
	entry = judge(c, osm_routes_ref(proof->routes));
	keep_if(entry.random > NOISE * best->random ||
			entry.score > NOISE * best->score,
		best, entry);
}

/* Tuning a tree that is not whole pays where collectives run. */
static bool needs_no_contest(const struct osm_graph *graph,
			     const struct osm_shape *shape)
{
	g_autoptr(GPtrArray) rails = NULL;

	if (!shape->is_full || shape->damage > LITTLE_DAMAGE)
		return false;
	if (!shape->misfit || !can_afford_tuning(graph))
		return true;
	rails = osm_find_rails(graph);
	return !rails->len;
}

struct osm_routes *osm_auto_shaped(const struct osm_routing_request *request,
				   const struct osm_shape *shape)
{
	const struct osm_graph *graph = request->graph;
	struct contest c = { .request = request,
			     .shape = shape,
			     .is_tree = shape->damage <= SOME_DAMAGE };
	struct entry *best = &c.entries[0];

	if (needs_no_contest(graph, shape))
		return osm_auto_tree(request, shape);
	c.is_flat = !c.is_tree && 5 * graph->n_leaves > 4 * graph->n_switches;
	if (request->quick && work_of_a_pass(graph) > QUICK_BUDGET) {
		struct osm_routes *routes = start_entry(&c, 0);

		routes->is_provisional = true;
		return routes;
	}
	c.n_entries = affordable(graph, CONTEST_BUDGET,
				 c.is_flat ? MAX_FLAT_ENTRIES : MAX_ENTRIES);
	osm_crew_share(&request->crew, c.n_entries, run_entry, &c);
	for (unsigned n = 1; n < c.n_entries; n++)
		keep_if(c.entries[n].score > best->score, best, c.entries[n]);
	if (osm_crew_is_stopped(&request->crew))
		return best->routes;
	for (size_t i = 0;
	     can_afford_tuning(graph) && i < G_N_ELEMENTS(fresh_tunings); i++)
		if (try_tuning(&c, fresh_tunings[i], best))
			break;
	if (c.is_flat)
		try_dimension_order(&c, best);
	return best->routes;
}

struct osm_routes *osm_auto_route(const struct osm_routing_request *request)
{
	g_auto(osm_shape) shape = { 0 };
	struct osm_routes *routes;

	osm_shape_find(&shape, request->graph, NULL);
	routes = osm_auto_shaped(request, &shape);
	routes->engine = "auto";
	return routes;
}

static void drop_absent_lids(const struct osm_graph *graph,
			     struct osm_routes *routes)
{
	g_autofree uint8_t *absent = g_malloc(routes->n_lids);

	memset(absent, IB_LFT_NO_ROUTE, routes->n_lids);
	osm_each_endpoint(graph, end)
		memset(absent + end->lid, 0, 1U << end->lmc);
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		for (uint32_t lid = 0; lid < routes->n_lids; lid++)
			osm_routes_row(routes, sw)[lid] |= absent[lid];
}

struct osm_routes *osm_auto_repair(const struct osm_routing_request *request,
				   enum osm_repair how)
{
	const struct osm_graph *graph = request->graph;
	const struct osm_routes *previous = request->previous;
	struct osm_routes *routes =
		osm_routes_for(graph, MAX(graph->top_lid, previous->top_lid));
	g_autoptr(osm_router) router = NULL;

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		const uint8_t *row =
			osm_routes_find(previous, routes->guids[sw]);

		if (row)
			memcpy(osm_routes_row(routes, sw), row,
			       previous->n_lids);
	}
	routes->engine = "auto";
	routes->order = osm_order_inherited(graph, previous);
	/* Where they do no harm, routes wait for a host that reboots. */
	if (!routes->order || how != OSM_REPAIR_BROKEN)
		drop_absent_lids(graph, routes);
	if (!routes->order)
		routes->order = osm_order_by_traffic(graph, routes, 0);
	router = osm_router_new(graph, routes, &request->crew);
	osm_router_repair(router, how != OSM_REPAIR_BROKEN);
	if (how == OSM_REPAIR_BALANCE) {
		balance(router, graph, LIVE_MARGIN);
		if (can_afford_tuning(graph) &&
		    !osm_crew_is_stopped(&request->crew))
			osm_tune(graph, routes, live_tuning, &request->crew);
	}
	return routes;
}
