/* A fabric seen as a tree that stands on the switches with hosts. */
#ifndef OPENSM_ROUTING_SHAPE_H
#define OPENSM_ROUTING_SHAPE_H

#include "opensm/routing/graph.h"

typedef struct osm_shape {
	/* By switch. */
	uint32_t *level;   /* Hops to the nearest switch with hosts. */
	uint32_t *plane;   /* The first of the top switches above it. */
	uint32_t *divisor; /* The choices on the way up to it, multiplied. */
	/* By endpoint. Hosts count up from leaf to leaf and from pod to pod. */
	uint32_t *number;
	uint32_t n_levels;
	/* NULL if the switches form a whole fat tree; else one that breaks it.
	 */
	const struct osm_graph_switch *misfit;
	bool is_full; /* Nearly all leaves have as many hosts as any. */
} osm_shape;

/* `counts` has a flag for each endpoint, or is NULL if all hosts count. */
void osm_shape_find(struct osm_shape *shape, const struct osm_graph *graph,
		    const bool *counts);
void osm_shape_clear(struct osm_shape *shape);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(osm_shape, osm_shape_clear)

#endif
