/*
 * sssp, dfsssp and nue route one LID after another, each by the channels that
 * those before it have loaded least (Hoefler, Schneider and Lumsdaine).
 *
 * sssp takes only the fewest hops, and dfsssp then spreads the same routes over
 * VLs. nue (Domke, Hoefler and Matsuoka) stays on one VL by refusing each turn
 * that would close a loop with those taken so far. That can leave a switch with
 * no way on, so the turns of a spanning tree are taken first, as an escape.
 */
#include "opensm/routing/engines/engines.h"

struct loader {
	const struct osm_routing_request *request;
	const struct osm_graph *graph;
	struct osm_routes *routes;
	float *load, *cost;
	uint32_t *hops, *flows;
	osm_switch_id *queue; /* Each switch after its next hop. */
	/* For nue: */
	struct osm_dag *dag;
	uint8_t *parents; /* In the tree that is always free to escape by. */
	/* By switch: a LID whose next hops its others must take, or 0. */
	uint32_t *leaders;
};

static uint8_t *entry(const struct loader *l, osm_switch_id sw, unsigned lid)
{
	return &osm_routes_row(l->routes, sw)[lid];
}

static void by_fewest_hops(struct loader *l, osm_switch_id target, unsigned lid)
{
	unsigned leader = l->leaders[target];

	osm_graph_search(l->graph, &target, 1, l->hops, l->queue);
	l->cost[target] = 0;
	for (uint32_t i = 1; i < l->graph->n_switches; i++) {
		osm_switch_id sw = l->queue[i];
		unsigned former = osm_former_port(l->request, sw, lid),
			 best = 0;
		osm_switch_id due =
			leader ? osm_graph_next(l->graph, sw,
						*entry(l, sw, leader))
			       : OSM_NO_SWITCH;

		osm_each_cable(l->graph, sw, port, cable) {
			float cost =
				l->cost[cable->to] +
				l->load[osm_channel_of(l->graph, sw, port)];

			if (l->hops[cable->to] < l->hops[sw] &&
			    (due == OSM_NO_SWITCH || due == cable->to) &&
			    (!best || port == former ||
			     (best != former && cost < l->cost[sw]))) {
				best = port;
				l->cost[sw] = cost;
			}
		}
		*entry(l, sw, lid) = best;
	}
}

/* A switch that may send to a neighbour, whose own route is settled. */
struct offer {
	float cost;
	osm_switch_id sw;
	uint8_t port;
};

static int by_cost(const void *a, const void *b, void *unused)
{
	const struct offer *x = a, *y = b;

	if (x->cost != y->cost)
		return x->cost > y->cost ? 1 : -1;
	return x->sw != y->sw ? (int)(x->sw - y->sw) : x->port - y->port;
}

/*
 * Dijkstra's method, taking only turns that close no loop. The switches with 0
 * in `hops` may take only their way in `escape`. Returns how many have a route.
 */
static uint32_t search_turns(struct loader *l, osm_switch_id target,
			     unsigned lid, const uint8_t *escape)
{
	g_autoptr(GSequence) offers = g_sequence_new(g_free);
	uint32_t count = 0;

	for (osm_switch_id sw = 0; sw < l->graph->n_switches; sw++)
		*entry(l, sw, lid) = IB_LFT_NO_ROUTE;
	g_sequence_append(offers, g_memdup2(&(struct offer){ 0, target },
					    sizeof(struct offer)));
	while (!g_sequence_is_empty(offers) && count < l->graph->n_switches) {
		struct offer best = *(struct offer *)g_sequence_get(
			g_sequence_get_begin_iter(offers));
		osm_channel_id c = osm_channel_of(l->graph, best.sw, best.port);

		g_sequence_remove(g_sequence_get_begin_iter(offers));
		if (*entry(l, best.sw, lid) != IB_LFT_NO_ROUTE ||
		    (best.port && l->graph->channels[c].to != target &&
		     !osm_dag_add(l->dag, c,
				  *entry(l, l->graph->channels[c].to, lid))))
			continue;
		*entry(l, l->queue[count++] = best.sw, lid) = best.port;
		osm_each_cable(l->graph, best.sw, port, cable) {
			struct offer next = { best.cost + 1 +
						      l->load[osm_graph_reverse(
							      l->graph, cable)],
					      cable->to, cable->to_port };

			if (*entry(l, next.sw, lid) == IB_LFT_NO_ROUTE &&
			    (l->hops[next.sw] || escape[next.sw] == next.port))
				g_sequence_insert_sorted(
					offers, g_memdup2(&next, sizeof(next)),
					by_cost, NULL);
		}
	}
	return count;
}

/* Where the search is stuck, that switch and all after it take the escape. */
static void by_free_turns(struct loader *l, osm_switch_id target, unsigned lid)
{
	const struct osm_graph *graph = l->graph;
	g_autofree uint8_t *escape = g_memdup2(l->parents, graph->n_switches);

	for (osm_switch_id sw = target; l->parents[sw];) {
		const struct osm_channel *up =
			osm_graph_channel(graph, sw, l->parents[sw]);

		escape[sw = up->to] = up->to_port;
	}
	memset(l->hops, 0xff, graph->n_switches * sizeof(*l->hops));
	l->hops[target] = 0;
	while (search_turns(l, target, lid, escape) < graph->n_switches) {
		osm_switch_id stuck = 0;

		osm_dag_settle(l->dag, false);
		while (*entry(l, stuck, lid) != IB_LFT_NO_ROUTE)
			stuck++;
		for (; l->hops[stuck];
		     stuck = osm_graph_channel(graph, stuck, escape[stuck])->to)
			l->hops[stuck] = 0;
	}
	osm_dag_settle(l->dag, true);
}

/* In flows of a random permutation; a slow cable fills sooner. */
static void add_load(struct loader *l, unsigned lid, float fastest)
{
	const struct osm_graph *graph = l->graph;

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		l->flows[sw] = graph->switches[sw].n_hosts;
	for (uint32_t i = graph->n_switches - 1; i > 0; i--) {
		osm_channel_id c = osm_channel_of(l->graph, l->queue[i],
						  *entry(l, l->queue[i], lid));

		l->flows[graph->channels[c].to] += l->flows[l->queue[i]];
		l->load[c] += (float)l->flows[l->queue[i]] /
			      (float)(graph->n_hosts + graph->n_switches) *
			      fastest / (float)MAX(graph->channels[c].mbps, 1);
	}
}

static struct osm_routes *route(const struct osm_routing_request *request,
				struct osm_dag *dag, uint8_t *parents,
				bool together)
{
	static const enum osm_hint_kind first[] = { OSM_HINT_COMPUTE,
						    OSM_HINT_IO };
	const struct osm_graph *graph = request->graph;
	size_t n = graph->n_switches;
	g_autoptr(GPtrArray) ends =
		osm_endpoints_in_order(request, first, G_N_ELEMENTS(first));
	g_autofree float *floats = g_new0(float, n + graph->n_channels);
	g_autofree uint32_t *numbers = g_new0(uint32_t, 4 * n);
	struct loader l = { .request = request,
			    .graph = graph,
			    .routes = osm_routes_for(graph, graph->top_lid),
			    .load = floats + n,
			    .cost = floats,
			    .hops = numbers,
			    .flows = numbers + n,
			    .queue = numbers + 2 * n,
			    .dag = dag,
			    .parents = parents,
			    .leaders = numbers + 3 * n };
	float fastest = (float)osm_graph_fastest_mbps(graph);

	/* Switches come last, so that they take no turn away from hosts. */
	for (unsigned i = 0;
	     i < 2 * ends->len && !osm_crew_is_stopped(&request->crew); i++) {
		const struct osm_endpoint *to =
			ends->pdata[i < ends->len ? i : i - ends->len];

		if (osm_is_host(to) == (i >= ends->len))
			continue;
		osm_each_lid(to, lid) {
			(dag ? by_free_turns : by_fewest_hops)(&l, to->sw, lid);
			*entry(&l, to->sw, lid) = to->port;
			l.leaders[to->sw] = together ? lid : 0;
			if (osm_is_host(to))
				add_load(&l, lid, fastest);
		}
	}
	return l.routes;
}

struct osm_routes *osm_sssp(const struct osm_routing_request *request,
			    struct osm_notes *notes, GError **why)
{
	return route(request, NULL, NULL, false);
}

/* If the LIDs of each switch go together, far fewer VLs will do. */
static struct osm_routes *
route_in_vls(const struct osm_routing_request *request, unsigned n_vls,
	     GError **why)
{
	struct osm_routes *routes = osm_assign_vls(
		request, route(request, NULL, NULL, false), 0, n_vls, NULL);

	return routes ? routes
		      : osm_assign_vls(request,
				       route(request, NULL, NULL, true), 0,
				       n_vls, why);
}

struct osm_routes *osm_dfsssp(const struct osm_routing_request *request,
			      struct osm_notes *notes, GError **why)
{
	return route_in_vls(request, request->graph->n_vls, why);
}

struct osm_routes *osm_nue(const struct osm_routing_request *request,
			   struct osm_notes *notes, GError **why)
{
	const struct osm_graph *graph = request->graph;
	unsigned most = request->hints->max_vls,
		 vls = most ? MIN(most, graph->n_vls) : graph->n_vls;
	struct osm_routes *routes =
		vls > 1 ? route_in_vls(request, vls, NULL) : NULL;
	struct osm_dag *dag;
	uint8_t *parents;

	if (routes)
		return routes;
	dag = osm_dag_new(graph);
	parents = osm_dag_add_tree(dag);
	routes = route(request, dag, parents, false);
	routes->tree = parents;
	osm_dag_free(dag);
	return routes;
}
