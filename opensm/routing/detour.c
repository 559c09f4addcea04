/*
 * Routes that keep to one order can be mixed freely, but a mix of two orders
 * may hold a credit loop. Routes that keep to both are a safe place in between.
 * They exist if the orders share a tree: a spanning tree in which, by either
 * order, each switch but the top one has exactly one neighbour above it. No way
 * along such a tree goes up after it came down.
 *
 * Any two orders are joined by a chain of such pairs. The first link turns the
 * way from the new top to the old one upside down. Each later link lifts the
 * switches toward their goal, as far as each stays below some neighbour that
 * was above it before.
 */
#include "opensm/routing/detour.h"

#include "opensm/routing/order.h"

/* What `hops` holds for a switch with no route of known length. */
#define UNSEEN (OSM_NO_WAY - 1)

struct detour {
	const struct osm_graph *graph;
	struct osm_routes *routes;
	const osm_switch_id *order;
	const uint32_t *ranks[2];
	const uint8_t *tree;
	/* For the LID at hand. OSM_NO_WAY if a route breaks either order. */
	unsigned lid;
	uint32_t *hops;
	osm_switch_id *stack;
};

static unsigned port_to_highest(const struct osm_graph *graph,
				const uint32_t *rank, osm_switch_id sw)
{
	uint32_t highest = rank[sw];
	unsigned best = 0;

	osm_each_cable(graph, sw, port, cable)
		if (rank[cable->to] < highest) {
			highest = rank[cable->to];
			best = port;
		}
	return best;
}

osm_switch_id *osm_detour_order(const struct osm_graph *graph,
				const osm_switch_id *order,
				const osm_switch_id *goal, uint8_t *tree)
{
	g_autofree uint32_t *rank = osm_order_ranks(order, graph->n_switches),
			    *wish = osm_order_ranks(goal, graph->n_switches);
	g_autofree bool *barred = g_new(bool, graph->n_channels);

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		osm_each_cable(graph, sw, port, cable)
			barred[cable - graph->channels] =
				rank[cable->to] < rank[sw];
	/* On the way from the new top to the old, each hangs from the last. */
	for (osm_switch_id sw = goal[0]; sw != order[0];) {
		const struct osm_channel *up = osm_graph_channel(
			graph, sw, port_to_highest(graph, rank, sw));

		sw = up->to;
		osm_each_cable(graph, sw, port, cable)
			barred[osm_graph_reverse(graph, cable)] = true;
		barred[up - graph->channels] = false;
	}
	tree[goal[0]] = 0;
	return osm_order_hang(graph, goal[0], wish, barred, tree);
}

static uint8_t *entry(const struct detour *d, osm_switch_id sw)
{
	return &osm_routes_row(d->routes, sw)[d->lid];
}

static osm_switch_id next_of(const struct detour *d, osm_switch_id sw)
{
	return osm_graph_next(d->graph, sw, *entry(d, sw));
}

static bool is_forbidden(const struct detour *d, osm_switch_id from,
			 osm_switch_id at, osm_switch_id to)
{
	for (int i = 0; i < 2 && to != OSM_NO_SWITCH; i++)
		if (d->ranks[i][from] < d->ranks[i][at] &&
		    d->ranks[i][to] < d->ranks[i][at])
			return true;
	return false;
}

static void measure(struct detour *d, osm_switch_id home)
{
	for (osm_switch_id sw = 0; sw < d->graph->n_switches; sw++)
		d->hops[sw] = sw == home ? 0 : UNSEEN;
	for (osm_switch_id start = 0; start < d->graph->n_switches; start++) {
		osm_switch_id at = start;
		unsigned depth = 0;

		for (; at != OSM_NO_SWITCH && d->hops[at] == UNSEEN;
		     at = next_of(d, at))
			d->hops[d->stack[depth++] = at] = OSM_NO_WAY;
		while (depth-- && at != OSM_NO_SWITCH &&
		       d->hops[at] != OSM_NO_WAY &&
		       !is_forbidden(d, d->stack[depth], at, next_of(d, at))) {
			d->hops[d->stack[depth]] = d->hops[at] + 1;
			at = d->stack[depth];
		}
	}
}

/*
 * Any turn is allowed after a hop that leads up both orders. Fails at a switch
 * that needs one and has none.
 */
static bool send_upward(struct detour *d)
{
	for (uint32_t rank = 0; rank < d->graph->n_switches; rank++) {
		osm_switch_id sw = d->order[rank];
		uint32_t least = OSM_NO_WAY, n_ports = 0;
		uint8_t ports[256];

		if (d->hops[sw] != OSM_NO_WAY)
			continue;
		osm_each_cable(d->graph, sw, port, cable) {
			if (d->ranks[0][cable->to] > d->ranks[0][sw] ||
			    d->ranks[1][cable->to] > d->ranks[1][sw] ||
			    d->hops[cable->to] > least)
				continue;
			if (d->hops[cable->to] < least)
				n_ports = 0;
			least = d->hops[cable->to];
			ports[n_ports++] = port;
		}
		if (!n_ports)
			return false;
		*entry(d, sw) = ports[d->lid % n_ports];
		d->hops[sw] = least + 1;
	}
	return true;
}

/* The switches that have no hop up both orders lie between the two tops. */
static void send_tops_along_tree(struct detour *d, osm_switch_id home)
{
	const struct osm_channel *up;

	for (osm_switch_id sw = d->order[0]; d->tree[sw] && sw != home;
	     sw = next_of(d, sw))
		*entry(d, sw) = d->tree[sw];
	for (osm_switch_id sw = home; d->tree[sw]; sw = up->to) {
		up = osm_graph_channel(d->graph, sw, d->tree[sw]);
		*entry(d, up->to) = up->to_port;
	}
}

static void mend_lid(struct detour *d, const struct osm_endpoint *to,
		     const struct osm_routes *old)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		for (osm_switch_id sw = 0; sw < d->graph->n_switches; sw++)
			*entry(d, sw) = osm_routes_row(old, sw)[d->lid];
		*entry(d, to->sw) = to->port;
		if (attempt)
			send_tops_along_tree(d, to->sw);
		measure(d, to->sw);
		if (send_upward(d))
			return;
	}
}

struct osm_routes *osm_detour(const struct osm_proof *proof,
			      const osm_switch_id *order,
			      const osm_switch_id *next, const uint8_t *tree,
			      const struct osm_crew *crew)
{
	const struct osm_graph *graph = proof->graph;
	size_t n = graph->n_switches;
	g_autofree uint32_t *rank = osm_order_ranks(order, n),
			    *next_rank = osm_order_ranks(next, n),
			    *numbers = g_new(uint32_t, 2 * n);
	struct detour d = { .graph = graph,
			    .routes = osm_routes_for(graph, graph->top_lid),
			    .order = order,
			    .ranks = { rank, next_rank },
			    .tree = tree,
			    .hops = numbers,
			    .stack = numbers + n };

	d.routes->order = g_memdup2(order, n * sizeof(*order));
	d.routes->tree = g_memdup2(tree, n);
	osm_each_endpoint(graph, to)
		for (d.lid = to->lid; d.lid < to->lid + (1U << to->lmc) &&
				      !osm_crew_is_stopped(crew);
		     d.lid++)
			mend_lid(&d, to, proof->routes);
	return d.routes;
}
