/*
 * Orders of switches, from the top down. A route may go up an order and then
 * down it, but never up again, which rules out credit loops. Every switch but
 * the first has a cable to one above it, so there is always such a route.
 * The caller frees each order.
 */
#ifndef OPENSM_ROUTING_ORDER_H
#define OPENSM_ROUTING_ORDER_H

#include "complib/job.h"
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
/* From a leaf of a whole fat tree, this forbids no shortest path between hosts.
 */
osm_switch_id *osm_order_by_hops(const struct osm_graph *graph,
				 osm_switch_id root);
/* That of `previous`, with new switches last; NULL if it no longer serves. */
osm_switch_id *osm_order_inherited(const struct osm_graph *graph,
				   const struct osm_routes *previous);

/* Improves an order by trial, with about that many steps of work. */
void osm_order_anneal(const struct osm_graph *graph, osm_switch_id *order,
		      double budget, const struct osm_crew *crew);
/* For each switch, its port to the highest neighbour; 0 at the top. */
uint8_t *osm_order_tree(const struct osm_graph *graph,
			const osm_switch_id *order);
/* The place of each switch in the order. */
uint32_t *osm_order_ranks(const osm_switch_id *order, uint32_t n_switches);

#endif
