/* Asks for routes, the least change first, and lets none out unproved. */
#include "opensm/routing/routing.h"

#include <errno.h>

#include "opensm/routing/auto.h"
#include "opensm/routing/verify.h"

static bool cancelled(const struct osm_routing_request *request)
{
	return request->cancelled && *request->cancelled;
}

static bool may_use_auto(const char *engines, struct osm_notes *notes)
{
	g_auto(GStrv) names = g_strsplit(engines ? engines : "", ",", -1);
	bool fallback = !g_strv_contains((const char **)names, "no_fallback");

	for (char **name = names; *name; name++) {
		if (g_str_equal(*name, "auto"))
			return true;
		if (!g_str_equal(*name, "no_fallback"))
			osm_note(
				notes, OSM_LOG_WARNING, "routing.engine",
				"This release has no engine %s; the next takes "
				"over, and auto comes last.",
				*name);
	}
	if (!fallback)
		osm_note(notes, OSM_LOG_ERROR, "routing.failed",
			 "No engine of the list %s can route the fabric. Add "
			 "auto "
			 "to it, or drop no_fallback.",
			 engines);
	return fallback;
}

/* Takes the routes, and returns them if they are sound. */
static struct osm_routes *proved(const struct osm_routing_request *request,
				 struct osm_routes *routes, GError **why)
{
	g_clear_error(why);
	if (osm_routes_verify(request->graph, routes, request->cancelled, why))
		return routes;
	osm_routes_unref(routes);
	return NULL;
}

/* Repairs would pile a new part of the fabric onto an order made without it. */
static bool is_worth_repair(const struct osm_graph *graph,
			    const struct osm_routes *previous)
{
	unsigned known = 0;

	for (uint32_t e = 0; e < graph->n_endpoints; e++) {
		const struct osm_endpoint *to = &graph->endpoints[e];
		const uint8_t *row =
			osm_routes_find(previous, graph->switches[to->sw].guid);

		known += row && to->lid < previous->n_lids &&
			 row[to->lid] == to->port;
	}
	return 2 * known >= graph->n_endpoints;
}

static struct osm_routes *
from_previous(const struct osm_routing_request *request,
	      struct osm_notes *notes)
{
	struct osm_routes *previous = request->previous, *routes = NULL;
	g_autoptr(GError) why = NULL;

	if (!request->graph->has_new_cables)
		routes = proved(request, osm_routes_ref(previous), &why);
	if (routes || !is_worth_repair(request->graph, previous))
		return routes;
	if (!previous->engine && why)
		osm_note(notes, OSM_LOG_INFO, "routing.replaced",
			 "The switches' tables are not sound, and are mended: "
			 "%s.",
			 why->message);
	if (!previous->engine && why && why->code == EDEADLK)
		return NULL;
	routes = proved(request, osm_auto_repair(request, false), &why);
	if (routes || cancelled(request))
		return routes;
	osm_note(notes, OSM_LOG_INFO, "routing.wider",
		 "More than the broken routes must move; else %s.",
		 why->message);
	return proved(request, osm_auto_repair(request, true), &why);
}

struct osm_routes *osm_route(const struct osm_routing_request *request,
			     struct osm_notes *notes)
{
	g_autoptr(GError) why = NULL;
	struct osm_routes *routes = NULL;

	if (!may_use_auto(request->engines, notes))
		return NULL;
	if (request->previous)
		routes = from_previous(request, notes);
	if (!routes && !cancelled(request))
		routes = proved(request, osm_auto_route(request), &why);
	if (why && !cancelled(request))
		osm_note(notes, OSM_LOG_ERROR, "routing.failed",
			 "The new routes failed their check, so none is "
			 "written: "
			 "%s. This is a bug; please report it.",
			 why->message);
	return routes;
}
