/* A fabric as routing sees it: switches, their cables, and the LIDs to reach.
 */
#ifndef OPENSM_ROUTING_GRAPH_H
#define OPENSM_ROUTING_GRAPH_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint32_t osm_switch_id;
/* One direction of a cable: a switch's first_channel plus the port's number. */
typedef uint32_t osm_channel_id;
#define OSM_NO_SWITCH ((osm_switch_id)UINT32_MAX)

struct osm_graph_switch {
	uint64_t guid;
	char *label;		      /* For messages. The graph owns it. */
	osm_channel_id first_channel; /* That of port 0. */
	uint8_t n_ports;	      /* Port 0 aside. */
	uint8_t n_hosts;	      /* Its endpoints but for itself. */
};

struct osm_channel {
	osm_switch_id
		to; /* OSM_NO_SWITCH unless the cable leads to a switch. */
	uint8_t to_port;
	uint32_t mbps;
};

/* A port with LIDs: an adapter's, a router's, or port 0 of a switch. */
struct osm_endpoint {
	uint64_t guid;
	osm_switch_id sw;
	uint8_t port; /* Of `sw`; 0 if the endpoint is that switch itself. */
	uint8_t lmc;
	uint16_t lid;
};

/* Connected. A cable may join two ports of one switch. */
typedef struct osm_graph {
	struct osm_graph_switch *switches; /* In order of GUID. */
	struct osm_channel *channels;
	struct osm_endpoint *endpoints; /* In order of switch, then of port. */
	uint32_t n_switches, n_channels, n_endpoints;
	osm_switch_id
		sm_switch; /* If the SM runs on one, else OSM_NO_SWITCH. */
	uint16_t top_lid;
	bool has_new_cables; /* Between switches, that no route uses yet. */
} osm_graph;

static inline struct osm_channel *
osm_graph_channel(const struct osm_graph *graph, osm_switch_id sw,
		  unsigned port)
{
	return &graph->channels[graph->switches[sw].first_channel + port];
}

/* For qsort() and bsearch(), on anything that starts with a uint64_t. */
int osm_compare_u64(const void *a, const void *b);

/* Frees the graph, its arrays and its labels, all from g_malloc(). */
void osm_graph_free(struct osm_graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_graph, osm_graph_free)

#endif
