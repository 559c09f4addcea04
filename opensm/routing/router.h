/* Routes that keep to one order of the switches, and the load that they make.
 */
#ifndef OPENSM_ROUTING_ROUTER_H
#define OPENSM_ROUTING_ROUTER_H

#include <stdatomic.h>
#include <stdbool.h>

#include "opensm/routing/routes.h"

typedef struct osm_router osm_router;

/*
 * Borrows all, and writes to `routes`, which gets the order and its tree. Each
 * call below gives up half-way once *cancelled is true.
 */
struct osm_router *osm_router_new(const struct osm_graph *graph,
				  const osm_switch_id *order,
				  struct osm_routes *routes,
				  const atomic_bool *cancelled);
void osm_router_free(struct osm_router *router);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_router, osm_router_free)

/* One of these two comes first. */

/* Deals all LIDs out over the shortest routes: D-mod-K on a whole fat tree. */
void osm_router_deal(struct osm_router *router);
/* Routes anew what no longer arrives, and if `strict` what breaks the order. */
void osm_router_repair(struct osm_router *router, bool strict);

/*
 * Routes every `stride`th host LID again by the least load, where that saves
 * more than `margin` flows. Returns how many LIDs moved.
 */
unsigned osm_router_balance(struct osm_router *router, unsigned stride,
			    float margin);
/* Grows with how often flows meet on a cable. */
double osm_router_contention(const struct osm_router *router);

#endif
