/* prefix-routes.conf: which router leads to which other subnet. */
#ifndef OPENSM_CONFIG_PREFIXES_H
#define OPENSM_CONFIG_PREFIXES_H

#include "opensm/config/config.h"

/* 0 stands for any. */
struct osm_prefix_route {
	uint64_t prefix, router_guid;
};

/* The routes in the file's order, which the caller frees; NULL on an error. */
GArray *osm_prefix_routes_load(const struct osm_config *config,
			       struct osm_notes *notes);

#endif
