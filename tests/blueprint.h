/* The graph of a fabric that exists only as a topology file. */
#ifndef TESTS_BLUEPRINT_H
#define TESTS_BLUEPRINT_H

#include "complib/topology.h"
#include "opensm/routing/graph.h"

/* Gives out LIDs in the graph's order. Fails unless the switches are connected.
 */
struct osm_graph *osm_blueprint(const struct osm_topology *topology,
				unsigned lmc, GError **error);

#endif
