/* The `file` engine: a dump's tables, moved to the ports' present LIDs. */
#include "opensm/routing/engines/engines.h"

/*
 * OpenSM's hop counts have rows only for switches, so the hosts on `target`
 * take turns among the `count` shortest ways to it.
 */
static void route_hosts_of(const struct osm_graph *graph,
			   const struct osm_endpoint *target,
			   const struct osm_hint *hints, unsigned count,
			   uint8_t *row)
{
	const struct osm_endpoint *last = graph->endpoints + graph->n_endpoints;
	unsigned turn = target->sw;

	for (const struct osm_endpoint *to = target + 1;
	     to < last && to->sw == target->sw; to++)
		osm_each_lid(to, lid)
			if (row[lid] == IB_LFT_NO_ROUTE)
				row[lid] = hints[turn++ % count].port;
}

static void route_by_hop_counts(const struct osm_routing_request *request,
				GHashTable *ends, struct osm_routes *routes)
{
	const GArray *list = request->hints->lists[OSM_HINT_SHORTEST];
	const struct osm_hint *hints = (const void *)list->data;
	g_autoptr(GHashTable) by_lid = g_hash_table_new(NULL, NULL);

	osm_each_endpoint(request->graph, end)
		g_hash_table_insert(by_lid, GUINT_TO_POINTER(end->lid),
				    (void *)end);
	for (unsigned i = 0, count; i < list->len; i += count) {
		const struct osm_endpoint *target =
			hints[i].value
				? g_hash_table_lookup(ends, &hints[i].value)
				: g_hash_table_lookup(
					  by_lid,
					  GUINT_TO_POINTER(hints[i].lid));
		uint8_t *row = osm_routes_find(routes, hints[i].guid);

		count = 1;
		while (i + count < list->len &&
		       hints[i + count].guid == hints[i].guid &&
		       hints[i + count].lid == hints[i].lid)
			count++;
		if (row && target && !target->port)
			route_hosts_of(request->graph, target, hints + i, count,
				       row);
	}
}

struct osm_routes *osm_file(const struct osm_routing_request *request,
			    struct osm_notes *notes, GError **why)
{
	const struct osm_graph *graph = request->graph;
	g_autoptr(GHashTable) ends = osm_endpoints_by_guid(graph);
	struct osm_routes *routes;

	if (!request->hints->lists[OSM_HINT_TABLES]->len) {
		osm_fail(
			why, ENOENT,
			"it needs tables, in lfts_file or lid_matrix_dump_file");
		return NULL;
	}
	routes = osm_routes_for(graph, graph->top_lid);
	osm_each_hint(request->hints, OSM_HINT_TABLES, hint) {
		const struct osm_endpoint *to =
			g_hash_table_lookup(ends, &hint->value);
		uint8_t *row = osm_routes_find(routes, hint->guid);
		unsigned lid =
			to ? to->lid + hint->lid % (1U << to->lmc) : hint->lid;

		if (row && (to || !hint->value) && lid <= graph->top_lid)
			row[lid] = hint->port;
	}
	route_by_hop_counts(request, ends, routes);
	osm_each_endpoint(graph, to)
		memset(osm_routes_row(routes, to->sw) + to->lid, to->port,
		       1U << to->lmc);
	return routes;
}
