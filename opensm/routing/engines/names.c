/* From the GUIDs in the admin's files to the parts of the graph. */
#include "opensm/routing/engines/engines.h"

enum { MAX_NAMED = 4 };

GHashTable *osm_endpoints_by_guid(const struct osm_graph *graph)
{
	GHashTable *ends = g_hash_table_new(g_int64_hash, g_int64_equal);

	osm_each_endpoint(graph, end)
		g_hash_table_insert(ends, (void *)&end->node_guid, (void *)end);
	osm_each_endpoint(graph, end)
		g_hash_table_insert(ends, (void *)&end->guid, (void *)end);
	return ends;
}

GPtrArray *osm_endpoints_in_order(const struct osm_routing_request *request,
				  const enum osm_hint_kind *kinds,
				  unsigned n_kinds)
{
	const struct osm_graph *graph = request->graph;
	g_autoptr(GHashTable) ends = osm_endpoints_by_guid(graph);
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	GPtrArray *order = g_ptr_array_new();

	for (unsigned i = 0; i < n_kinds; i++)
		osm_each_hint(request->hints, kinds[i], hint) {
			void *end = g_hash_table_lookup(ends, &hint->guid);

			if (end && g_hash_table_add(taken, end))
				g_ptr_array_add(order, end);
		}
	osm_each_endpoint(graph, end) {
		if (g_hash_table_add(taken, (void *)end))
			g_ptr_array_add(order, (void *)end);
		osm_each_hint(request->hints, OSM_HINT_HOST_PORTS, hint)
			for (unsigned i = 1;
			     !end->port &&
			     i <= graph->switches[end->sw].n_adapters;
			     i++)
				if (end[i].port == hint->port &&
				    g_hash_table_add(taken, (void *)&end[i]))
					g_ptr_array_add(order, (void *)&end[i]);
	}
	return order;
}

GArray *osm_named_roots(const struct osm_routing_request *request,
			struct osm_notes *notes)
{
	g_autoptr(GHashTable) ends = osm_endpoints_by_guid(request->graph);
	g_autofree bool *taken = g_new0(bool, request->graph->n_switches);
	g_autoptr(GString) strangers = g_string_new(NULL);
	GArray *roots = g_array_new(FALSE, FALSE, sizeof(osm_switch_id));
	unsigned missing = 0;

	osm_each_hint(request->hints, OSM_HINT_ROOTS, hint) {
		const struct osm_endpoint *end =
			g_hash_table_lookup(ends, &hint->guid);

		if (!end && missing++ < MAX_NAMED)
			g_string_append_printf(strangers, " 0x%016" PRIx64,
					       hint->guid);
		if (end && !taken[end->sw]) {
			taken[end->sw] = true;
			g_array_append_val(roots, end->sw);
		}
	}
	if (missing)
		osm_note(
			notes, OSM_LOG_WARNING, "routing.roots",
			"%u of the GUIDs in root_guid_file match%s nothing in the fabric:%s%s",
			missing, missing == 1 ? "es" : "", strangers->str,
			missing > MAX_NAMED ? " and more." : ".");
	return roots;
}

void osm_remark_roots(struct osm_routes *routes, const struct osm_graph *graph,
		      const GArray *roots)
{
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(roots->len, MAX_NAMED); i++)
		g_string_append_printf(
			text, "%s %s", i ? "," : " from the roots",
			graph->switches[g_array_index(roots, osm_switch_id, i)]
				.label);
	if (roots->len > MAX_NAMED)
		g_string_append_printf(text, " and %u more",
				       roots->len - MAX_NAMED);
	routes->remark = g_string_free(text, FALSE);
}
