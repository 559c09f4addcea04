/* What routes are worth, by simulated traffic. */
#ifndef OPENSM_ROUTING_ESTIMATE_H
#define OPENSM_ROUTING_ESTIMATE_H

#include "opensm/routing/routes.h"

/*
 * The mean share of its host's speed that a flow gets under random
 * permutations, or under shifts. The routes must be sound.
 */
double osm_estimate_bandwidth(const struct osm_graph *graph,
			      const struct osm_routes *routes, bool shifts,
			      unsigned patterns, uint32_t seed);

#endif
