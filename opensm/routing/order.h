/*
 * Orders of switches, from the top down. A route may go up an order and then
 * down it, but never up again, which rules out credit loops. Every switch but
 * the first has a cable to one above it, so there is always such a route.
 * The caller frees each order.
 */
#ifndef OPENSM_ROUTING_ORDER_H
#define OPENSM_ROUTING_ORDER_H

#include "opensm/routing/routes.h"

/*
 * Forbids the turns that carry least: of these routes, or of all shortest
 * paths if they are NULL. Each variant breaks ties in another way.
 */
osm_switch_id *osm_order_by_traffic(const struct osm_graph *graph,
				    const struct osm_routes *routes,
				    unsigned variant);
/* Next is always the switch with the most cables into those above. */
osm_switch_id *osm_order_by_cables(const struct osm_graph *graph,
				   osm_switch_id root);
/* That of `previous`, with new switches last; NULL if it no longer serves. */
osm_switch_id *osm_order_inherited(const struct osm_graph *graph,
				   const struct osm_routes *previous);

#endif
