/*
 * updn, dnup and ftree. The first two rank the switches by level, and let a
 * route go up the ranks and then down them.
 *
 * That leaves some switches with no way to others, such as one root to another.
 * Aggregation nodes send data over those routes, so they must not close a
 * credit loop either. They head for one and the same leaf until they meet a
 * switch that has a way. All turns from down to up then lie on that leaf's tree
 * of ancestors, and a route that has left it downward never comes back.
 */
#include <stdlib.h>

#include "opensm/routing/auto.h"
#include "opensm/routing/engines/engines.h"
#include "opensm/routing/order.h"

enum { MAX_LEVELS = 8, FAR = 1 << 20 };

struct ranking {
	const struct osm_graph *graph;
	const osm_switch_id *order;
	const uint32_t *rank;
	bool *leads_to_leaf; /* By channel. */
	/* By switch, toward the target at hand. */
	uint32_t *hops;
	bool *descends;
};

struct sort_key {
	uint64_t level, id;
	osm_switch_id sw;
};

static int by_level_and_id(const void *a, const void *b)
{
	const struct sort_key *x = a, *y = b;
	int order = osm_compare_u64(&x->level, &y->level);

	if (!order)
		order = osm_compare_u64(&x->id, &y->id);
	return order ? order : (int)(x->sw - y->sw);
}

enum direction { DOWN, UP, TO_LEAF, ANY };

static bool leads(const struct ranking *r, osm_switch_id sw,
		  const struct osm_channel *cable, enum direction direction)
{
	switch (direction) {
	case DOWN:
		return r->rank[cable->to] > r->rank[sw] &&
		       r->descends[cable->to];
	case UP:
		return r->rank[cable->to] < r->rank[sw];
	case TO_LEAF:
		return r->leads_to_leaf[cable - r->graph->channels];
	case ANY:
		break;
	}
	return true;
}

/*
 * Gives a switch that has no way yet its shortest ones in that direction.
 * Returns whether it has gained one.
 */
static bool attach(struct ranking *r, osm_switch_id sw,
		   enum direction direction, bool *allowed)
{
	uint32_t least = FAR;

	if (r->hops[sw] < FAR)
		return false;
	osm_each_cable(r->graph, sw, port, cable)
		if (leads(r, sw, cable, direction))
			least = MIN(least, r->hops[cable->to] + 1);
	osm_each_cable(r->graph, sw, port, cable)
		allowed[cable - r->graph->channels] =
			leads(r, sw, cable, direction) &&
			r->hops[cable->to] + 1 == least;
	r->hops[sw] = least;
	r->descends[sw] = direction == DOWN && least < FAR;
	return least < FAR;
}

static void allow_up_then_down(struct ranking *r, osm_switch_id target,
			       bool *allowed)
{
	uint32_t n = r->graph->n_switches;

	for (osm_switch_id sw = 0; sw < n; sw++) {
		r->hops[sw] = sw == target ? 0 : FAR;
		r->descends[sw] = sw == target;
	}
	for (uint32_t rank = n; rank--;)
		attach(r, r->order[rank], DOWN, allowed);
	for (uint32_t rank = 0; rank < n; rank++)
		attach(r, r->order[rank], UP, allowed);
}

/* Where the leaf is out of reach, any way must do; the verifier judges it. */
static void allow_ports(void *data, osm_switch_id target, bool *allowed)
{
	struct ranking *r = data;

	allow_up_then_down(r, target, allowed);
	for (enum direction direction = TO_LEAF; direction <= ANY; direction++)
		for (bool gained = true; gained;) {
			gained = false;
			for (uint32_t rank = 0; rank < r->graph->n_switches;
			     rank++)
				gained |= attach(r, r->order[rank], direction,
						 allowed);
		}
}

/* Level 0 is the top. The caller frees the order. */
static osm_switch_id *order_by_levels(const struct osm_routing_request *request,
				      const uint32_t *levels)
{
	const struct osm_graph *graph = request->graph;
	uint32_t n = graph->n_switches;
	g_autofree struct sort_key *keys = g_new(struct sort_key, n);
	osm_switch_id *order = g_new(osm_switch_id, n);

	for (osm_switch_id sw = 0; sw < n; sw++)
		keys[sw] = (struct sort_key){ .level = levels[sw],
					      .id = graph->switches[sw].guid,
					      .sw = sw };
	osm_each_hint(request->hints, OSM_HINT_IDS, hint)
		if (osm_graph_find(graph, hint->guid) != OSM_NO_SWITCH)
			keys[osm_graph_find(graph, hint->guid)].id =
				hint->value;
	qsort(keys, n, sizeof(*keys), by_level_and_id);
	for (uint32_t i = 0; i < n; i++)
		order[i] = keys[i].sw;
	return order;
}

static bool has_aggregation_nodes(const struct osm_graph *graph)
{
	osm_each_endpoint(graph, end)
		if (end->is_aggregation_node)
			return true;
	return false;
}

static struct osm_routes *route(const struct osm_routing_request *request,
				const uint32_t *levels)
{
	const struct osm_graph *graph = request->graph;
	uint32_t n = graph->n_switches;
	g_autofree osm_switch_id *order = order_by_levels(request, levels);
	g_autofree uint32_t *rank = osm_order_ranks(order, n);
	g_autofree bool *leads_to_leaf = g_new0(bool, graph->n_channels);
	g_autofree uint32_t *hops = g_new(uint32_t, n);
	g_autofree bool *descends = g_new(bool, n);
	g_auto(osm_shape) shape = { 0 };
	struct ranking r = { .graph = graph,
			     .order = order,
			     .rank = rank,
			     .leads_to_leaf = leads_to_leaf,
			     .hops = hops,
			     .descends = descends };
	struct osm_routes *routes;

	osm_shape_find(&shape, graph, NULL);
	allow_up_then_down(&r, shape.best_leaf, leads_to_leaf);
	routes = osm_spread(request, allow_ports, &r);
	/* Multicast to aggregation nodes must turn where their routes do. */
	if (has_aggregation_nodes(graph)) {
		g_autofree osm_switch_id *from_leaf =
			osm_order_by_hops(graph, shape.best_leaf);

		routes->tree = osm_order_tree(graph, from_leaf);
	}
	return routes;
}

/* A root has nine in ten hosts at one distance, and no switch has them nearer.
 */
static void guess_roots(const struct osm_graph *graph, GArray *roots)
{
	g_autofree uint32_t *hops = g_new(uint32_t, graph->n_switches);
	g_autofree osm_switch_id *queue =
		g_new(osm_switch_id, graph->n_switches);
	uint32_t nearest = FAR, hosts = graph->n_hosts;

	for (osm_switch_id root = 0; root < graph->n_switches; root++) {
		osm_graph_search(graph, &root, 1, hops, queue);
		for (uint32_t i = 0, alike = 0;
		     i < graph->n_switches && hops[queue[i]] <= nearest; i++) {
			alike = (i && hops[queue[i]] == hops[queue[i - 1]]
					 ? alike
					 : 0) +
				graph->switches[queue[i]].n_hosts;
			if (10 * alike < 9 * hosts)
				continue;
			if (hops[queue[i]] < nearest)
				g_array_set_size(roots, 0);
			nearest = hops[queue[i]];
			g_array_append_val(roots, root);
			break;
		}
	}
}

struct osm_routes *osm_updn(const struct osm_routing_request *request,
			    struct osm_notes *notes, GError **why)
{
	const struct osm_graph *graph = request->graph;
	g_autoptr(GArray) roots = osm_named_roots(request, notes);
	g_autofree uint32_t *levels = NULL;
	struct osm_routes *routes;

	if (!request->hints->lists[OSM_HINT_ROOTS]->len)
		guess_roots(graph, roots);
	if (!roots->len) {
		osm_fail(
			why, ENOENT,
			"it finds no roots; name switches of this fabric in root_guid_file");
		return NULL;
	}
	levels = osm_graph_hops(graph, (void *)roots->data, roots->len);
	routes = route(request, levels);
	osm_remark_roots(routes, graph, roots);
	return routes;
}

struct osm_routes *osm_dnup(const struct osm_routing_request *request,
			    struct osm_notes *notes, GError **why)
{
	const struct osm_graph *graph = request->graph;
	g_autofree uint32_t *levels = g_new(uint32_t, graph->n_switches);
	g_auto(osm_shape) shape = { 0 };

	osm_shape_find(&shape, graph, NULL);
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		levels[sw] = shape.n_levels - shape.switches[sw].level;
	return route(request, levels);
}

/* A flag for each endpoint: in cn_guid_file, or else not in io_guid_file. */
static bool *find_compute_nodes(const struct osm_routing_request *request)
{
	const struct osm_graph *graph = request->graph;
	g_autoptr(GHashTable) ends = osm_endpoints_by_guid(graph);
	bool listed = request->hints->lists[OSM_HINT_COMPUTE]->len;
	bool *computes = memset(g_new(bool, graph->n_endpoints), !listed,
				graph->n_endpoints);

	osm_each_hint(request->hints, listed ? OSM_HINT_COMPUTE : OSM_HINT_IO,
		      hint) {
		const struct osm_endpoint *end =
			g_hash_table_lookup(ends, &hint->guid);

		if (end)
			computes[end - graph->endpoints] = listed;
	}
	return computes;
}

static bool is_level_under(const struct osm_graph *graph,
			   const struct osm_shape *shape, const GArray *roots,
			   GError **why)
{
	g_autofree uint32_t *depths =
		osm_graph_hops(graph, (void *)roots->data, roots->len);
	osm_switch_id first = OSM_NO_SWITCH;

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		if (shape->switches[sw].level)
			continue;
		first = MIN(first, sw);
		if (depths[sw] != depths[first])
			return osm_fail(
				why, EINVAL,
				"%s and %s both have compute nodes, but at different depths; see cn_guid_file",
				graph->switches[first].label,
				graph->switches[sw].label);
	}
	return true;
}

static uint16_t *list_compute_lids(const struct osm_graph *graph,
				   const struct osm_shape *shape,
				   const bool *computes)
{
	uint16_t *lids = g_new0(uint16_t, graph->n_hosts + 1);

	for (uint32_t e = 0; e < graph->n_endpoints; e++)
		if (osm_is_host(&graph->endpoints[e]) && computes[e])
			lids[shape->numbers[e]] = graph->endpoints[e].lid;
	return lids;
}

struct osm_routes *osm_ftree(const struct osm_routing_request *request,
			     struct osm_notes *notes, GError **why)
{
	const struct osm_graph *graph = request->graph;
	g_autoptr(GArray) roots = osm_named_roots(request, notes);
	g_autofree bool *computes = find_compute_nodes(request);
	g_auto(osm_shape) shape = { 0 };
	struct osm_routes *routes = NULL;
	/* Only the routes of auto are refined later. */
	const struct osm_routing_request unhurried = { .graph = request->graph,
						       .crew = request->crew };

	osm_shape_find(&shape, graph, computes);
	if (shape.n_levels < 2)
		osm_fail(
			why, EINVAL,
			"every switch has compute nodes; name the real ones in cn_guid_file");
	else if (shape.n_levels > MAX_LEVELS)
		osm_fail(
			why, EINVAL,
			"a fat tree has 2 to %d levels, and this fabric has %u",
			MAX_LEVELS, shape.n_levels);
	else if (!shape.misfit)
		routes = osm_auto_tree(request, &shape);
	else if (!roots->len)
		osm_fail(
			why, EINVAL,
			"%s is not cabled as the rest of its level; a tree that is not whole needs root_guid_file",
			shape.misfit->label);
	else if (is_level_under(graph, &shape, roots, why))
		routes = request->previous && request->previous->order
				 ? osm_auto_repair(request, OSM_REPAIR_ORDER)
				 : osm_auto_shaped(&unhurried, &shape);
	if (!routes)
		return NULL;
	osm_remark_roots(routes, graph, roots);
	routes->compute_lids = list_compute_lids(graph, &shape, computes);
	return routes;
}
