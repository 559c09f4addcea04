/* The unicast forwarding tables of a set of switches, as flat bytes. */
#ifndef OPENSM_ROUTING_ROUTES_H
#define OPENSM_ROUTING_ROUTES_H

#include "opensm/routing/graph.h"

/* Counted references; never changed once shared. */
typedef struct osm_routes {
	uint64_t *guids; /* Of the switches, in order. */
	uint32_t n_switches;
	uint32_t n_lids; /* The length of a row: whole LFT blocks. */
	uint8_t *ports;	 /* A row for each switch, indexed by LID. */
	uint8_t *sls;	 /* Laid out likewise. NULL if any SL will do. */
	uint16_t top_lid;
	/* The rest is NULL in tables that were read from the switches. */
	const char *engine; /* Static. */
	/* For each switch, its port toward the root of the tree that is left
	 * free for multicast; 0 at the root. */
	uint8_t *tree;
	osm_switch_id *order; /* The engine's own, for later repairs. */
} osm_routes;

/* With no route anywhere. The caller fills in `guids`. */
struct osm_routes *osm_routes_new(uint32_t n_switches, uint16_t top_lid);
struct osm_routes *osm_routes_ref(struct osm_routes *routes);
void osm_routes_unref(struct osm_routes *routes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_routes, osm_routes_unref)

static inline uint8_t *osm_routes_row(const struct osm_routes *routes,
				      osm_switch_id sw)
{
	return routes->ports + (size_t)sw * routes->n_lids;
}

/* The SL on which the hosts of a switch must send to a LID. */
static inline uint8_t osm_routes_sl(const struct osm_routes *routes,
				    osm_switch_id from, uint16_t lid)
{
	return routes->sls ? routes->sls[(size_t)from * routes->n_lids + lid]
			   : 0;
}

/* OSM_NO_SWITCH if the switch has no row, or if `routes` is NULL. */
osm_switch_id osm_routes_index(const struct osm_routes *routes, uint64_t guid);
/* That switch's row; NULL if it has none, or if `routes` is NULL. */
uint8_t *osm_routes_find(const struct osm_routes *routes, uint64_t guid);

#endif
