#include "opensm/routing/graph.h"

#include <stdlib.h>
#include <string.h>

int osm_compare_u64(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

struct osm_graph *osm_graph_new(uint32_t n_switches, uint32_t n_channels)
{
	struct osm_graph *graph = g_atomic_rc_box_new(struct osm_graph);

	*graph = (struct osm_graph){
		.switches = g_new(struct osm_graph_switch, n_switches),
		.channels = g_new(struct osm_channel, n_channels),
		.endpoints = g_new(struct osm_endpoint, n_channels),
		.endpoint_room = n_channels,
		.descriptions = g_string_chunk_new(4096),
		.sm_switch = OSM_NO_SWITCH,
		.n_vls = 1,
	};
	return graph;
}

void osm_graph_add_switch(struct osm_graph *graph, uint64_t guid, char *label,
			  unsigned n_ports)
{
	graph->switches[graph->n_switches++] =
		(struct osm_graph_switch){ .guid = guid,
					   .label = label,
					   .first_channel = graph->n_channels,
					   .n_ports = n_ports };
	graph->most_ports = MAX(graph->most_ports, n_ports);
	for (unsigned port = 0; port <= n_ports; port++)
		graph->channels[graph->n_channels++] =
			(struct osm_channel){ OSM_NO_SWITCH };
}

void osm_graph_add_endpoint(struct osm_graph *graph,
			    struct osm_endpoint endpoint)
{
	endpoint.sw = graph->n_switches - 1;
	if (endpoint.description)
		endpoint.description = g_string_chunk_insert(
			graph->descriptions, endpoint.description);
	/* Only virtual ports can outnumber the channels. */
	if (graph->n_endpoints == graph->endpoint_room) {
		graph->endpoint_room = 2 * graph->endpoint_room + 1;
		graph->endpoints =
			g_renew(struct osm_endpoint, graph->endpoints,
				graph->endpoint_room);
	}
	graph->endpoints[graph->n_endpoints++] = endpoint;
	graph->switches[endpoint.sw].n_adapters += endpoint.port > 0;
	if (osm_is_host(&endpoint))
		graph->n_leaves += !graph->switches[endpoint.sw].n_hosts++;
	graph->n_hosts += osm_is_host(&endpoint);
	graph->top_lid =
		MAX(graph->top_lid, endpoint.lid + (1U << endpoint.lmc) - 1);
}

struct osm_graph *osm_graph_ref(struct osm_graph *graph)
{
	return g_atomic_rc_box_acquire(graph);
}

static void clear_graph(void *data)
{
	struct osm_graph *graph = data;

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		g_free(graph->switches[sw].label);
	g_free(graph->switches);
	g_free(graph->channels);
	g_free(graph->endpoints);
	g_string_chunk_free(graph->descriptions);
}

void osm_graph_unref(struct osm_graph *graph)
{
	if (graph)
		g_atomic_rc_box_release_full(graph, clear_graph);
}

uint32_t osm_graph_fastest_mbps(const struct osm_graph *graph)
{
	uint32_t fastest = 1;

	for (osm_channel_id c = 0; c < graph->n_channels; c++)
		if (graph->channels[c].to != OSM_NO_SWITCH)
			fastest = MAX(fastest, graph->channels[c].mbps);
	return fastest;
}

osm_switch_id osm_graph_find(const struct osm_graph *graph, uint64_t guid)
{
	const struct osm_graph_switch *found =
		graph->n_switches
			? bsearch(&guid, graph->switches, graph->n_switches,
				  sizeof(*found), osm_compare_u64)
			: NULL;

	return found ? (osm_switch_id)(found - graph->switches) : OSM_NO_SWITCH;
}

void osm_graph_search(const struct osm_graph *graph,
		      const osm_switch_id *starts, uint32_t count,
		      uint32_t *hops, osm_switch_id *queue)
{
	memset(hops, 0xff, graph->n_switches * sizeof(*hops));
	for (uint32_t i = 0; i < count; i++)
		hops[queue[i] = starts[i]] = 0;
	for (uint32_t head = 0; head < count; head++) {
		osm_switch_id sw = queue[head];

		osm_each_cable(graph, sw, port, cable)
			if (hops[cable->to] == OSM_NO_WAY)
				hops[queue[count++] = cable->to] = hops[sw] + 1;
	}
}

uint32_t *osm_graph_hops(const struct osm_graph *graph,
			 const osm_switch_id *starts, uint32_t count)
{
	g_autofree osm_switch_id *queue =
		g_new(osm_switch_id, graph->n_switches);
	uint32_t *hops = g_new(uint32_t, graph->n_switches);

	osm_graph_search(graph, starts, count, hops, queue);
	return hops;
}

bool osm_graph_spare_cable(struct osm_graph *graph, osm_switch_id sw,
			   unsigned port)
{
	g_autofree uint32_t *hops = NULL;
	struct osm_channel *near, *back;
	osm_switch_id far;

	if (sw == OSM_NO_SWITCH || port > graph->switches[sw].n_ports)
		return false;
	near = osm_graph_channel(graph, sw, port);
	far = near->to;
	if (far == OSM_NO_SWITCH)
		return false;
	back = osm_graph_channel(graph, far, near->to_port);
	near->to = back->to = OSM_NO_SWITCH;
	hops = osm_graph_hops(graph, &sw, 1);
	if (hops[far] != OSM_NO_WAY)
		return true;
	near->to = far;
	back->to = sw;
	return false;
}
