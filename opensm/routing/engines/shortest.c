/* minhop, dor and lash: the ways of least weight. */
#include "opensm/routing/engines/engines.h"

struct finder {
	const struct osm_graph *graph;
	uint8_t *weights; /* By channel, less 1. */
	uint32_t *cost;
	osm_port_list *orders; /* For dor, which takes the first that serves. */
};

/* Weights are small and few, so a queue that takes a switch again will do. */
static void weigh(const struct finder *f, osm_switch_id target)
{
	const struct osm_graph *graph = f->graph;
	g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(target));

	memset(f->cost, 0xff, graph->n_switches * sizeof(*f->cost));
	f->cost[target] = 0;
	g_array_append_val(queue, target);
	for (unsigned head = 0; head < queue->len; head++) {
		osm_switch_id sw = g_array_index(queue, osm_switch_id, head);

		osm_each_cable(graph, sw, port, cable) {
			uint32_t cost =
				f->cost[sw] + 1 +
				f->weights[osm_graph_reverse(graph, cable)];

			if (cost < f->cost[cable->to]) {
				f->cost[cable->to] = cost;
				g_array_append_val(queue, cable->to);
			}
		}
	}
}

static void allow_ports(void *data, osm_switch_id target, bool *allowed)
{
	const struct finder *f = data;
	const struct osm_graph *graph = f->graph;

	weigh(f, target);
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		osm_switch_id chosen = OSM_NO_SWITCH;

		for (unsigned i = 0; i < graph->switches[sw].n_ports; i++) {
			osm_channel_id c =
				graph->switches[sw].first_channel +
				(f->orders ? f->orders[sw][i] : i + 1);
			osm_switch_id far = graph->channels[c].to;

			allowed[c] = far != OSM_NO_SWITCH &&
				     f->cost[far] + 1 + f->weights[c] ==
					     f->cost[sw] &&
				     (chosen == OSM_NO_SWITCH || chosen == far);
			chosen = allowed[c] && f->orders ? far : chosen;
		}
	}
}

static struct osm_routes *route(const struct osm_routing_request *request,
				bool in_order)
{
	const struct osm_graph *graph = request->graph;
	g_autoptr(GHashTable) ends = osm_endpoints_by_guid(graph);
	g_autofree uint8_t *weights = g_new0(uint8_t, graph->n_channels);
	g_autofree uint32_t *cost = g_new(uint32_t, graph->n_switches);
	g_autofree osm_port_list *orders =
		in_order ? osm_search_orders(request) : NULL;

	osm_each_hint(request->hints, OSM_HINT_WEIGHTS, hint) {
		const struct osm_endpoint *end =
			g_hash_table_lookup(ends, &hint->guid);

		if (end && !end->port &&
		    hint->port <= graph->switches[end->sw].n_ports)
			weights[osm_channel_of(graph, end->sw, hint->port)] =
				hint->value - 1;
	}
	return osm_spread(request, allow_ports,
			  &(struct finder){ .graph = graph,
					    .weights = weights,
					    .cost = cost,
					    .orders = orders });
}

struct osm_routes *osm_minhop(const struct osm_routing_request *request,
			      struct osm_notes *notes, GError **why)
{
	return route(request, false);
}

struct osm_routes *osm_dor(const struct osm_routing_request *request,
			   struct osm_notes *notes, GError **why)
{
	return route(request, true);
}

/* Routes in the order of the ports need few VLs. */
struct osm_routes *osm_lash(const struct osm_routing_request *request,
			    struct osm_notes *notes, GError **why)
{
	return osm_assign_vls(request, route(request, true),
			      request->hints->first_lane, request->graph->n_vls,
			      why);
}
