/* The `auto` engine. doc/routing.md explains it. */
#ifndef OPENSM_ROUTING_AUTO_H
#define OPENSM_ROUTING_AUTO_H

#include "opensm/routing/routing.h"

/* Each proposes routes; none of them is checked yet. */

struct osm_routes *osm_auto_route(const struct osm_routing_request *request);
/* From request->previous. With `strict`, it moves more and is always sound. */
struct osm_routes *osm_auto_repair(const struct osm_routing_request *request,
				   bool strict);

#endif
