/* Balancing by each switch for itself: it counts the LIDs of each port. */
#include "opensm/routing/engines/engines.h"

struct spreader {
	const struct osm_routing_request *request;
	struct osm_routes *routes;
	osm_port_list *orders;
	bool *allowed, *ignored;
	uint32_t *counts;
};

osm_port_list *osm_search_orders(const struct osm_routing_request *request)
{
	const struct osm_graph *graph = request->graph;
	osm_port_list *orders = g_new0(osm_port_list, graph->n_switches);

	osm_each_hint(request->hints, OSM_HINT_PORT_ORDER, hint) {
		osm_switch_id sw = osm_graph_find(graph, hint->guid);

		if (sw != OSM_NO_SWITCH &&
		    hint->port <= graph->switches[sw].n_ports &&
		    !strchr((char *)orders[sw], hint->port))
			orders[sw][strlen((char *)orders[sw])] = hint->port;
	}
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		for (int port = 1; port <= graph->switches[sw].n_ports; port++)
			if (!strchr((char *)orders[sw], port))
				orders[sw][strlen((char *)orders[sw])] = port;
	return orders;
}

unsigned osm_former_port(const struct osm_routing_request *request,
			 osm_switch_id sw, unsigned lid)
{
	const struct osm_graph_switch *own = &request->graph->switches[sw];
	const uint8_t *row = osm_routes_find(request->previous, own->guid);

	return row && lid < request->previous->n_lids &&
			       row[lid] <= own->n_ports
		       ? row[lid]
		       : 0;
}

/* A port's LIDs go by different neighbours where they can. */
static unsigned choose(const struct spreader *s, osm_switch_id sw,
		       const struct osm_endpoint *to, unsigned lid)
{
	const struct osm_graph *graph = s->request->graph;
	osm_channel_id first = graph->switches[sw].first_channel;
	const struct osm_channel *channels = graph->channels + first;
	const uint8_t *row = osm_routes_row(s->routes, sw);
	unsigned best = osm_former_port(s->request, sw, lid);
	uint64_t least = UINT64_MAX;

	if (s->allowed[first + best])
		return best;
	best = IB_LFT_NO_ROUTE;
	for (const uint8_t *port = s->orders[sw]; *port; port++) {
		uint64_t cost = s->counts[first + *port];

		if (!s->allowed[first + *port])
			continue;
		for (unsigned twin = to->lid; twin < lid; twin++)
			if (channels[row[twin]].to == channels[*port].to)
				cost += UINT64_C(1) << 32;
		best = cost < least ? *port : best;
		least = MIN(least, cost);
	}
	return best;
}

static void route_endpoint(struct spreader *s, osm_switch_id sw,
			   const struct osm_endpoint *to, bool weighs)
{
	osm_channel_id first = s->request->graph->switches[sw].first_channel;

	osm_each_lid(to, lid) {
		unsigned port =
			sw == to->sw ? to->port : choose(s, sw, to, lid);

		osm_routes_row(s->routes, sw)[lid] = port;
		if (weighs && port != IB_LFT_NO_ROUTE &&
		    !s->ignored[first + port])
			s->counts[first + port]++;
	}
}

/* A hint names an end port, or a switch's port whose routes do not count. */
static void mark_ignored(struct spreader *s)
{
	const struct osm_graph *graph = s->request->graph;
	g_autoptr(GHashTable) ends = osm_endpoints_by_guid(graph);

	osm_each_hint(s->request->hints, OSM_HINT_IGNORED, hint) {
		const struct osm_endpoint *end =
			g_hash_table_lookup(ends, &hint->guid);
		unsigned port = end && end->port ? end->port : hint->port;

		if (end && port <= graph->switches[end->sw].n_ports)
			s->ignored[osm_channel_of(graph, end->sw, port)] = true;
	}
}

struct osm_routes *osm_spread(const struct osm_routing_request *request,
			      osm_port_rule *rule, void *data)
{
	const struct osm_graph *graph = request->graph;
	g_autoptr(GPtrArray) ends = osm_endpoints_in_order(
		request, (enum osm_hint_kind[]){ OSM_HINT_FIRST }, 1);
	g_autofree osm_port_list *orders = osm_search_orders(request);
	g_autofree bool *flags = g_new0(bool, 2 * (size_t)graph->n_channels);
	g_autofree uint32_t *counts = g_new0(uint32_t, graph->n_channels);
	struct spreader s = { .request = request,
			      .routes = osm_routes_for(graph, graph->top_lid),
			      .orders = orders,
			      .allowed = flags,
			      .ignored = flags + graph->n_channels,
			      .counts = counts };
	osm_switch_id target = OSM_NO_SWITCH;

	mark_ignored(&s);
	for (unsigned e = 0;
	     e < ends->len && !osm_crew_is_stopped(&request->crew); e++) {
		const struct osm_endpoint *to = ends->pdata[e];
		bool weighs =
			osm_is_host(to) &&
			!s.ignored[osm_channel_of(graph, to->sw, to->port)];

		if (target != to->sw)
			rule(data, target = to->sw,
			     memset(s.allowed, 0, graph->n_channels));
		for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
			route_endpoint(&s, sw, to, weighs);
	}
	return s.routes;
}
