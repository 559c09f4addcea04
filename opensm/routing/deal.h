/* Routes in closed form: D-mod-K on a whole fat tree, and legal on any graph.
 */
#ifndef OPENSM_ROUTING_DEAL_H
#define OPENSM_ROUTING_DEAL_H

#include "complib/job.h"
#include "opensm/routing/routes.h"
#include "opensm/routing/shape.h"

/* Deals the LIDs over the ways that keep to the order, which the routes take.
 */
struct osm_routes *osm_deal(const struct osm_graph *graph,
			    const struct osm_shape *shape, osm_switch_id *order,
			    const struct osm_crew *crew);

#endif
