/* A connection uses one SL both ways, so a pair of switches gets one VL. */
#include "opensm/routing/engines/engines.h"

struct layering {
	const struct osm_graph *graph;
	const struct osm_routes *routes;
	const struct osm_endpoint **own; /* By switch: its hosts follow it. */
};

static bool add_routes(const struct layering *l, struct osm_dag *dag,
		       osm_switch_id from, osm_switch_id target)
{
	const struct osm_graph *graph = l->graph;

	for (const struct osm_endpoint *to = l->own[target] + 1;
	     to <= l->own[target] + graph->switches[target].n_adapters; to++)
		osm_each_lid(to, lid)
			for (osm_switch_id sw = from;;) {
				osm_channel_id c =
					graph->switches[sw].first_channel +
					osm_routes_row(l->routes, sw)[lid];

				sw = graph->channels[c].to;
				if (sw == target)
					break;
				if (!osm_dag_add(
					    dag, c,
					    osm_routes_row(l->routes, sw)[lid]))
					return false;
			}
	return true;
}

/* Returns how many VLs there are if none will do. */
static unsigned first_fit(const struct layering *l, GPtrArray *dags,
			  unsigned most, osm_switch_id a, osm_switch_id b)
{
	for (unsigned vl = 0; vl < most; vl++) {
		bool fits;

		if (vl == dags->len)
			g_ptr_array_add(dags, osm_dag_new(l->graph));
		fits = add_routes(l, dags->pdata[vl], a, b) &&
		       add_routes(l, dags->pdata[vl], b, a);
		osm_dag_settle(dags->pdata[vl], fits);
		if (fits)
			return vl;
	}
	return most;
}

struct osm_routes *osm_assign_vls(const struct osm_routing_request *request,
				  struct osm_routes *routes, unsigned first,
				  unsigned n_vls, GError **why)
{
	const struct osm_graph *graph = request->graph;
	size_t n = graph->n_switches;
	g_autoptr(GPtrArray) dags =
		g_ptr_array_new_with_free_func((GDestroyNotify)osm_dag_free);
	g_autofree const struct osm_endpoint **own =
		g_new(const struct osm_endpoint *, n);
	struct layering l = { graph, routes, own };
	bool fits = first < n_vls;
	g_autoptr(GError) loop = NULL;

	osm_proof_unref(osm_verify(request->graph, routes, NULL, &request->crew,
				   &loop));
	if (!loop && !first)
		return routes;

	osm_each_endpoint(graph, end)
		if (!end->port)
			own[end->sw] = end;
	/* Multicast runs on VL 0, and needs a tree there. */
	if (!first) {
		g_ptr_array_add(dags, osm_dag_new(graph));
		routes->tree = osm_dag_add_tree(dags->pdata[0]);
	}
	routes->sls = memset(g_malloc(n * n), (int)first, n * n);
	for (size_t pair = 0; fits && pair < n * n; pair++) {
		osm_switch_id a = pair / n, b = pair % n;

		fits = !osm_crew_is_stopped(&request->crew);
		if (!fits || a >= b || !graph->switches[a].n_adapters ||
		    !graph->switches[b].n_adapters)
			continue;
		routes->sls[pair] = routes->sls[b * n + a] =
			first + first_fit(&l, dags, n_vls - first, a, b);
		fits = routes->sls[pair] < n_vls;
	}
	routes->n_vls = first + MAX(dags->len, 1);
	if (routes->n_vls == 1)
		g_clear_pointer(&routes->sls, g_free);
	if (fits)
		return routes;
	osm_fail(why, ERANGE,
		 "it needs more than the %u lane%s that all cables have", n_vls,
		 n_vls == 1 ? "" : "s");
	osm_routes_unref(routes);
	return NULL;
}
