/* The spanning trees that multicast may use. A group takes a part of one. */
#ifndef OPENSM_ROUTING_TREES_H
#define OPENSM_ROUTING_TREES_H

#include "complib/notes.h"
#include "opensm/routing/routes.h"

enum { OSM_MOST_TREES = 16 };

/* Counted references; never changed once shared. */
typedef struct osm_trees {
	uint64_t *guids; /* Of the switches, in order. */
	uint32_t n_switches;
	/* For each switch and tree, its port toward the root; 0 at the root. */
	uint8_t (*parents)[OSM_MOST_TREES];
} osm_trees;

/* With no cable in any tree. The caller fills it in. */
struct osm_trees *osm_trees_new(uint32_t n_switches);
struct osm_trees *osm_trees_ref(struct osm_trees *trees);
void osm_trees_unref(struct osm_trees *trees);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_trees, osm_trees_unref)

/*
 * Trees that each span the graph, though some may be the same. As much of
 * `previous`, which may be NULL and is trusted in nothing, is kept as can be.
 * A note warns if they add a credit loop to the routes.
 */
struct osm_trees *osm_trees_plan(const struct osm_graph *graph,
				 const struct osm_routes *routes,
				 struct osm_trees *previous,
				 struct osm_notes *notes);

#endif
