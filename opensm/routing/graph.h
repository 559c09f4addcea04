/* A fabric as routing sees it: switches, cables, and the LIDs to reach. */
#ifndef OPENSM_ROUTING_GRAPH_H
#define OPENSM_ROUTING_GRAPH_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "iba/mlnx.h"

typedef uint32_t osm_switch_id;
/* One direction of a cable: a switch's first_channel plus the port's number. */
typedef uint32_t osm_channel_id;
#define OSM_NO_SWITCH ((osm_switch_id)UINT32_MAX)
#define OSM_NO_WAY UINT32_MAX

struct osm_graph_switch {
	uint64_t guid;
	char *label;		      /* For messages. The graph owns it. */
	osm_channel_id first_channel; /* That of port 0. */
	uint8_t n_ports;	      /* Port 0 aside. */
	uint16_t n_adapters;	      /* Its endpoints, but for itself. */
	uint8_t n_hosts; /* Those of them that are no aggregation nodes. */
};

struct osm_channel {
	/* OSM_NO_SWITCH unless the cable leads to a switch. */
	osm_switch_id to;
	uint8_t to_port;
	uint32_t mbps;
};

/* A port with LIDs: an adapter's, a router's, or port 0 of a switch. */
struct osm_endpoint {
	uint64_t guid, node_guid;
	osm_switch_id sw;
	uint8_t port; /* Of `sw`; 0 if the endpoint is that switch itself. */
	uint8_t lmc;
	uint16_t lid;
	bool is_aggregation_node;
	bool is_virtual; /* A further LID behind the port of the last host. */
	/* A host's NodeDescription, or NULL. The graph keeps its own copy. */
	const char *description;
};

/*
 * NVIDIA's Quantum switches each hold a SHARP aggregation node, which appears
 * as an adapter on an extra port. It sends and receives data, so its routes
 * must be free of credit loops. But it runs no job, so it has no say in the
 * shape of a fabric or in the balance of its routes.
 */
static inline bool osm_is_aggregation_node(uint32_t vendor_id,
					   uint16_t device_id)
{
	return vendor_id == IB_VENDOR_MELLANOX &&
	       device_id == IB_DEVICE_AGGREGATION_NODE;
}

static inline bool osm_is_host(const struct osm_endpoint *end)
{
	return end->port && !end->is_aggregation_node && !end->is_virtual;
}

/*
 * A graph is connected, and a cable may join two ports of one switch. Its
 * references are counted, and it never changes once it is shared.
 */
typedef struct osm_graph {
	struct osm_graph_switch *switches; /* In order of GUID. */
	struct osm_channel *channels;
	struct osm_endpoint *endpoints; /* In order of switch, then of port. */
	GStringChunk *descriptions;
	uint32_t n_switches, n_channels, n_endpoints, n_hosts;
	uint32_t n_leaves; /* The switches that have hosts. */
	uint32_t endpoint_room;
	/* OSM_NO_SWITCH unless the SM runs on a switch. */
	osm_switch_id sm_switch;
	uint16_t top_lid;
	uint8_t most_ports;
	uint8_t n_vls; /* That every cable between switches has. */
} osm_graph;

static inline osm_channel_id osm_channel_of(const struct osm_graph *graph,
					    osm_switch_id sw, unsigned port)
{
	return graph->switches[sw].first_channel + port;
}

static inline struct osm_channel *
osm_graph_channel(const struct osm_graph *graph, osm_switch_id sw,
		  unsigned port)
{
	return &graph->channels[osm_channel_of(graph, sw, port)];
}

/* The switch behind any entry of a forwarding table; or OSM_NO_SWITCH. */
static inline osm_switch_id osm_graph_next(const struct osm_graph *graph,
					   osm_switch_id sw, unsigned port)
{
	return port <= graph->switches[sw].n_ports
		       ? osm_graph_channel(graph, sw, port)->to
		       : OSM_NO_SWITCH;
}

/* The other direction of a cable between switches. */
static inline osm_channel_id osm_graph_reverse(const struct osm_graph *graph,
					       const struct osm_channel *cable)
{
	return osm_channel_of(graph, cable->to, cable->to_port);
}

/* For qsort() and bsearch(), on anything that starts with a uint64_t. */
int osm_compare_u64(const void *a, const void *b);

/*
 * Runs over the cables from that switch to other switches. It is two loops, so
 * `break` acts as `continue`.
 */
#define osm_each_cable(graph, sw, port, cable)                                 \
	for (unsigned port = 1; port <= (graph)->switches[sw].n_ports; port++) \
		for (const struct osm_channel *cable =                         \
			     osm_graph_channel(graph, sw, port);               \
		     cable && cable->to != OSM_NO_SWITCH && cable->to != (sw); \
		     cable = NULL)

#define osm_each_endpoint(graph, end)                             \
	for (const struct osm_endpoint *end = (graph)->endpoints; \
	     end < (graph)->endpoints + (graph)->n_endpoints; end++)

#define osm_each_lid(end, at)                                                \
	for (unsigned at = (end)->lid; at < (end)->lid + (1U << (end)->lmc); \
	     at++)

/* An empty graph with room for so many. Add each switch, then its endpoints. */
struct osm_graph *osm_graph_new(uint32_t n_switches, uint32_t n_channels);
/* Takes the label. */
void osm_graph_add_switch(struct osm_graph *graph, uint64_t guid, char *label,
			  unsigned n_ports);
void osm_graph_add_endpoint(struct osm_graph *graph,
			    struct osm_endpoint endpoint);
struct osm_graph *osm_graph_ref(struct osm_graph *graph);
void osm_graph_unref(struct osm_graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_graph, osm_graph_unref)

/* Takes a cable between switches out, unless the graph would fall apart. */
bool osm_graph_spare_cable(struct osm_graph *graph, osm_switch_id sw,
			   unsigned port);
/* Among the cables between switches; at least 1. */
uint32_t osm_graph_fastest_mbps(const struct osm_graph *graph);
osm_switch_id osm_graph_find(const struct osm_graph *graph, uint64_t guid);
/* Each switch's hops from the nearest start, and the switches in that order. */
void osm_graph_search(const struct osm_graph *graph,
		      const osm_switch_id *starts, uint32_t count,
		      uint32_t *hops, osm_switch_id *queue);
/* The hops alone. The caller frees them. */
uint32_t *osm_graph_hops(const struct osm_graph *graph,
			 const osm_switch_id *starts, uint32_t count);

#endif
