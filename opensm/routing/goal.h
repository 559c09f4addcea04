/* Whether history has made the routes poor, and which should replace them. */
#ifndef OPENSM_ROUTING_GOAL_H
#define OPENSM_ROUTING_GOAL_H

#include "opensm/routing/estimate.h"
#include "opensm/routing/routing.h"

struct osm_goal {
	struct osm_proof *proof; /* NULL if the routes should stay. */
	struct osm_worth before, after;
};

enum osm_goal_cause {
	OSM_GOAL_ROUTINE,
	OSM_GOAL_NEW_CABLES, /* Even a small gain counts, if it is cheap. */
	OSM_GOAL_ADVICE,     /* A cold start's routes, if they gain enough. */
	OSM_GOAL_REBALANCE,  /* A cold start's routes, whatever they gain. */
};

/*
 * Compares the routes of request->earlier with those of a cold start. The
 * caller owns the proof. The result means nothing if the crew is stopped.
 */
struct osm_goal osm_goal_find(const struct osm_routing_request *request,
			      enum osm_goal_cause cause);

#endif
