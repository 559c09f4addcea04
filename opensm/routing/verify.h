/* The judge of routes. It shares nothing with the engines but the graph. */
#ifndef OPENSM_ROUTING_VERIFY_H
#define OPENSM_ROUTING_VERIFY_H

#include <stdatomic.h>
#include <stdbool.h>

#include "opensm/routing/routes.h"

/*
 * Whether the routes are sound: hosts reach every LID, switches reach every
 * host, and the routes between hosts hold no credit loop, even together with
 * the multicast tree if they name one. If not, *why says where they fail.
 * `cancelled` may be NULL.
 */
bool osm_routes_verify(const struct osm_graph *graph,
		       const struct osm_routes *routes,
		       const atomic_bool *cancelled, GError **why);

#endif
