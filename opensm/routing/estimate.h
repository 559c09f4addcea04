/*
 * What routes are worth, by simulated traffic. The flows on a channel share it
 * equally, and a flow runs at the least of its shares. Each figure is the mean
 * part of its host's speed that a flow gets. A broken route gets nothing.
 */
#ifndef OPENSM_ROUTING_ESTIMATE_H
#define OPENSM_ROUTING_ESTIMATE_H

#include "complib/job.h"
#include "opensm/routing/routes.h"

/*
 * Under that many random permutations, or that many shifts. In a shift, each
 * host sends to the one a fixed number of places on in the graph's order.
 */
double osm_estimate_bandwidth(const struct osm_graph *graph,
			      const struct osm_routes *routes, bool shifts,
			      unsigned patterns, uint32_t seed);

struct osm_worth {
	double random, shift;
};

/* Both of those. Once the crew is stopped, it reads no routes and gives 0. */
struct osm_worth osm_estimate_worth(const struct osm_graph *graph,
				    const struct osm_routes *routes,
				    unsigned patterns, uint32_t seed,
				    const struct osm_crew *crew);

struct osm_collectives {
	unsigned n_rails; /* If it is 0, so is the rest. */
	double ring, all_to_all;
};

/* On all rails at once; see rails.h. */
struct osm_collectives
osm_estimate_collectives(const struct osm_graph *graph,
			 const struct osm_routes *routes);

#endif
