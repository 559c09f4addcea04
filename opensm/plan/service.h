/* What the QoS policy grants a path. */
#ifndef OPENSM_PLAN_SERVICE_H
#define OPENSM_PLAN_SERVICE_H

#include "opensm/plan/view.h"

/* What a query states; a value counts only if `stated` has its field's bit. */
struct osm_demand {
	const struct osm_end *ends[2]; /* Source, then destination. */
	unsigned stated;
	uint64_t values[OSM_QOS_N_FIELDS];
};

struct osm_service {
	const struct osm_qos_entry *level; /* NULL if there is no policy. */
	uint16_t pkey;
	uint8_t sl;
};

/* Returns NULL; or, as a literal, why there is no path. */
const char *osm_view_serve(const struct osm_view *view,
			   const struct osm_demand *demand,
			   struct osm_service *service);

/* The most that its level lets a path carry. */
struct osm_hop osm_service_limit(const struct osm_service *service);

#endif
