/* Asks for routes, the least change first, and lets none out unproved. */
#include "opensm/routing/routing.h"

#include <errno.h>

#include "opensm/routing/auto.h"
#include "opensm/routing/engines/engines.h"
#include "opensm/routing/order.h"
#include "opensm/routing/transition.h"
#include "opensm/routing/trees.h"

static const struct {
	const char *name;
	osm_engine *route;
} engines[] = {
	{ "auto" },	      { "minhop", osm_minhop },	   { "updn", osm_updn },
	{ "dnup", osm_dnup }, { "ftree", osm_ftree },	   { "dor", osm_dor },
	{ "sssp", osm_sssp }, { "dfsssp", osm_dfsssp },	   { "lash", osm_lash },
	{ "nue", osm_nue },   { "torus-2qos", osm_torus }, { "file", osm_file },
};

const char *osm_engine_name(unsigned index)
{
	return index < G_N_ELEMENTS(engines) ? engines[index].name : NULL;
}

struct osm_proof *osm_prove(struct osm_graph *graph, struct osm_routes *routes,
			    const struct osm_proof *earlier,
			    const struct osm_crew *crew)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(osm_proof) proof =
		osm_verify(graph, routes, earlier, crew, &why);

	osm_routes_unref(routes);
	return why ? NULL : g_steal_pointer(&proof);
}

/* Takes the routes, which may be NULL. `lenient` lets a credit loop pass. */
static struct osm_proof *prove(const struct osm_routing_request *request,
			       struct osm_routes *routes, bool lenient,
			       GError **why)
{
	struct osm_proof *proof = NULL;

	if (routes) {
		g_clear_error(why);
		proof = osm_verify(request->graph, routes, request->earlier,
				   &request->crew, why);
	}
	/* Turns that only earlier routes took would keep multicast trees out.
	 */
	if (proof && proof->is_broad && request->earlier && routes->order &&
	    routes != request->earlier->routes &&
	    !osm_order_allows(routes->order, &proof->turns)) {
		osm_proof_unref(proof);
		proof = osm_verify(request->graph, routes, NULL, &request->crew,
				   why);
	}
	osm_routes_unref(routes);
	if (*why && !lenient)
		g_clear_pointer(&proof, osm_proof_unref);
	return proof;
}

/* Takes the proof, which may be NULL. */
static struct osm_proof *with_room_for_multicast(struct osm_proof *proof,
						 GError **why)
{
	if (proof && !osm_trees_have_room(proof, why))
		g_clear_pointer(&proof, osm_proof_unref);
	return proof;
}

/* Repairs would pile a new part of the fabric onto an order made without it. */
static bool is_mostly_new(const struct osm_graph *graph,
			  const struct osm_routes *previous)
{
	unsigned known = 0;

	osm_each_endpoint(graph, to) {
		const uint8_t *row =
			osm_routes_find(previous, graph->switches[to->sw].guid);

		known += row && to->lid < previous->n_lids &&
			 row[to->lid] == to->port;
	}
	return 2 * known < graph->n_endpoints;
}

/* Routes made anew, unless the way to them from those in use is not proved. */
static struct osm_proof *
afresh_if_safe(const struct osm_routing_request *request)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(osm_proof) proof =
		prove(request, osm_auto_route(request), false, &why);
	g_auto(osm_transition) transition = { 0 };

	if (proof && request->previous->order)
		osm_transition_plan(&transition, request->previous, proof,
				    NULL);
	return transition.may_deadlock ? NULL : g_steal_pointer(&proof);
}

static struct osm_proof *repair(const struct osm_routing_request *request,
				enum osm_repair how, GError **why)
{
	struct osm_routes *routes = osm_auto_repair(request, how);

	routes->is_adopted = request->previous->is_adopted;
	return with_room_for_multicast(prove(request, routes, false, why), why);
}

static struct osm_proof *by_auto(const struct osm_routing_request *request,
				 bool may_repair, struct osm_notes *notes)
{
	g_autoptr(GError) why = NULL;
	struct osm_proof *proof = NULL;

	may_repair = may_repair && !request->previous->sls;
	if (may_repair && is_mostly_new(request->graph, request->previous))
		proof = afresh_if_safe(request);
	for (enum osm_repair how = OSM_REPAIR_BROKEN;
	     may_repair && how <= OSM_REPAIR_ORDER && !proof; how++) {
		if (why)
			osm_note(
				notes, OSM_LOG_INFO, "routing.wider",
				"More than the broken routes must move; else %s.",
				why->message);
		proof = repair(request, how, &why);
	}
	if (!proof && !osm_crew_is_stopped(&request->crew))
		proof = prove(request, osm_auto_route(request), false, &why);
	if (!proof && why)
		osm_note(
			notes, OSM_LOG_ERROR, "routing.failed",
			"The new routes failed their check, so none is written: %s. This is a bug; please report it.",
			why->message);
	return proof;
}

static struct osm_proof *by_engine(const struct osm_routing_request *request,
				   const char *name, struct osm_notes *notes)
{
	g_autoptr(GError) why = NULL;
	struct osm_routes *routes;
	struct osm_proof *proof;
	size_t i = 1;

	while (i < G_N_ELEMENTS(engines) && !g_str_equal(engines[i].name, name))
		i++;
	if (i == G_N_ELEMENTS(engines))
		return NULL;
	routes = engines[i].route(request, notes, &why);
	if (routes)
		routes->engine = engines[i].name;
	proof = prove(request, routes, request->hints->allow_loops, &why);
	if (why && proof)
		osm_note(
			notes, OSM_LOG_WARNING, "routing.loop",
			"The routes of %s can deadlock, and allow_credit_loops keeps them: %s.",
			name, why->message);
	else if (why)
		osm_note(notes, OSM_LOG_WARNING, "routing.engine",
			 "%s cannot route this fabric%s: %s.", name,
			 strstr(request->engines, "no_fallback")
				 ? ""
				 : ", and the next engine takes over",
			 why->message);
	return proof;
}

const char *osm_engine_with_vls(const char *list, unsigned nue_vls)
{
	static const char *const names[] = { "torus-2qos", "dfsssp", "lash",
					     "nue" };

	for (size_t i = 0; list && i < G_N_ELEMENTS(names) - (nue_vls == 1);
	     i++)
		if (strstr(list, names[i]))
			return names[i];
	return NULL;
}

struct osm_proof *osm_route(const struct osm_routing_request *request,
			    struct osm_notes *notes)
{
	g_auto(GStrv) names =
		g_strsplit(request->engines ? request->engines : "", ",", -1);
	struct osm_routes *previous = request->previous;
	struct osm_proof *proof = NULL;
	g_autoptr(GError) why = NULL;
	bool may_repair = previous;

	/* Tables that were found lack the SLs that hosts have been given. */
	if (previous &&
	    (previous->engine || !request->engines ||
	     !osm_engine_with_vls(request->engines, request->hints->max_vls)))
		proof = prove(request, osm_routes_ref(previous),
			      request->engines && request->hints->allow_loops,
			      &why);
	if (proof && previous->order && !previous->is_adopted && !why)
		proof = with_room_for_multicast(proof, &why);
	if (!proof && why && !previous->engine) {
		if (!request->earlier || request->earlier->routes != previous)
			osm_note(
				notes, OSM_LOG_INFO, "routing.replaced",
				"The switches' tables are not sound, and are mended: %s.",
				why->message);
		may_repair = why->code != EDEADLK || previous->order;
	}
	for (char **name = names;
	     *name && !proof && !g_str_equal(*name, "auto"); name++)
		proof = by_engine(request, *name, notes);
	if (proof)
		return proof;
	if (g_strv_contains((const char **)names, "auto") ||
	    !g_strv_contains((const char **)names, "no_fallback"))
		return by_auto(request, may_repair, notes);
	osm_note(
		notes, OSM_LOG_ERROR, "routing.failed",
		"No engine of the list %s can route the fabric. Add auto to it, or drop no_fallback.",
		request->engines);
	return NULL;
}
