/* The `auto` engine. doc/routing.md explains it. */
#ifndef OPENSM_ROUTING_AUTO_H
#define OPENSM_ROUTING_AUTO_H

#include "opensm/routing/routing.h"
#include "opensm/routing/shape.h"

/* Each proposes routes, not yet checked, and unfinished if the crew stops. */

struct osm_routes *osm_auto_route(const struct osm_routing_request *request);
struct osm_routes *osm_auto_shaped(const struct osm_routing_request *request,
				   const struct osm_shape *shape);
/* D-mod-K alone, which suits a fat tree with little damage. */
struct osm_routes *osm_auto_tree(const struct osm_routing_request *request,
				 const struct osm_shape *shape);

/* Which routes a repair moves. Each includes those before it. */
enum osm_repair {
	OSM_REPAIR_BROKEN,  /* What stays may leave a credit loop. */
	OSM_REPAIR_ORDER,   /* Those that break the order of the switches. */
	OSM_REPAIR_BALANCE, /* Those that gain by it. */
};

/* From request->previous. */
struct osm_routes *osm_auto_repair(const struct osm_routing_request *request,
				   enum osm_repair how);

#endif
