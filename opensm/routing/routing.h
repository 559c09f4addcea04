/* Unicast routing: a pure function, whose result has passed the verifier. */
#ifndef OPENSM_ROUTING_ROUTING_H
#define OPENSM_ROUTING_ROUTING_H

#include <stdatomic.h>

#include "complib/notes.h"
#include "opensm/routing/routes.h"

struct osm_routing_request {
	const struct osm_graph *graph; /* Has at least one switch. */
	const char *engines; /* To try in turn, joined by commas; or NULL. */
	/*
	 * What the switches hold, or NULL. Trusted in nothing: it may be for
	 * other switches, LIDs and cables, or have been left by another SM.
	 * As much of it is kept as soundness allows.
	 */
	struct osm_routes *previous;
	const atomic_bool *cancelled; /* Or NULL. */
};

/*
 * Sound routes, with a row for each switch of the graph, in its order: a new
 * reference to `previous` if nothing has to change. NULL if cancelled, or with
 * an error among the notes.
 */
struct osm_routes *osm_route(const struct osm_routing_request *request,
			     struct osm_notes *notes);

#endif
