/* Routes that keep to one order of the switches, and the load that they make.
 */
#ifndef OPENSM_ROUTING_ROUTER_H
#define OPENSM_ROUTING_ROUTER_H

#include "complib/job.h"
#include "opensm/routing/routes.h"

typedef struct osm_router osm_router;

/*
 * Borrows all, and writes to `routes`, which have an order. Each call below
 * gives up half-way once the crew is stopped.
 */
struct osm_router *osm_router_new(const struct osm_graph *graph,
				  struct osm_routes *routes,
				  const struct osm_crew *crew);
void osm_router_free(struct osm_router *router);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_router, osm_router_free)

/*
 * This comes first, as it counts the loads. It routes anew what does not
 * arrive, and if `strict` what breaks the order. Returns whether any did.
 */
bool osm_router_repair(struct osm_router *router, bool strict);

/*
 * Routes each host's LID again by the least load, where that saves
 * more than `margin` flows. Returns how many LIDs moved.
 */
unsigned osm_router_balance(struct osm_router *router, float margin);

#endif
