/* The cc_ keys, as the attributes that devices get. */
#ifndef OPENSM_CONFIG_CONGESTION_H
#define OPENSM_CONFIG_CONGESTION_H

#include "complib/wire.h"
#include "opensm/config/config.h"

enum { OSM_CC_SWITCH, OSM_CC_CA, OSM_CC_FIRST_BLOCK };

/* IB_GMP_DATA_SIZE bytes for each, in that order. It may add errors to the
 * notes. */
GBytes *osm_congestion_load(const struct osm_config *config,
			    struct osm_notes *notes);

#endif
