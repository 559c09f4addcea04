/* Follows each route that matters, VL by VL. */
#include "opensm/routing/verify.h"

#include <errno.h>

#include "complib/error.h"

struct verifier {
	const struct osm_graph *graph;
	const struct osm_routes *routes;
	struct osm_turns *turns;
	/* For each switch, the last walk that passed it. */
	uint64_t *passed, walk, first_walk;
	bool *has_failed;	   /* For each walk from first_walk on. */
	struct osm_breaks *breaks; /* NULL to stop at the first. */
	GError **why;
};

static bool stray(const struct verifier *v, osm_switch_id from,
		  osm_switch_id at, unsigned lid, const char *what)
{
	struct osm_dead_end *end = v->breaks ? &v->breaks->dead_ends[at] : NULL;

	if (end) {
		end->n_lids += end->last_lid != lid;
		end->last_lid = lid;
	}
	if (end && end->first)
		return false;
	return osm_fail(end ? &end->first : v->why, EINVAL,
			"the route from %s to LID %u %s at %s",
			v->graph->switches[from].label, lid, what,
			v->graph->switches[at].label);
}

/*
 * Follows one route until it arrives. Where all share a VL, it stops at any
 * switch that an earlier route to this LID has passed, as the rest is known.
 */
static bool follow(struct verifier *v, osm_switch_id from,
		   const struct osm_endpoint *to, unsigned lid, bool note_turns)
{
	unsigned sl = osm_routes_sl(v->routes, from, to->sw), in = 0, vl = 0;
	osm_channel_id came_by = 0;
	uint64_t walk = ++v->walk;

	for (osm_switch_id at = from;;) {
		const struct osm_graph_switch *sw = &v->graph->switches[at];
		unsigned port = osm_routes_row(v->routes, at)[lid], next_vl;
		osm_channel_id channel = sw->first_channel + port;
		uint64_t passed = v->passed[at];

		if (at == to->sw && port == to->port)
			return true;
		if (port > sw->n_ports ||
		    v->graph->channels[channel].to == OSM_NO_SWITCH)
			return stray(v, from, at, lid, "ends");
		if (passed == walk)
			return stray(v, from, at, lid, "goes in a circle");
		next_vl = osm_routes_vl(v->routes, at, in, port, sl);
		if (next_vl >= MIN(v->graph->n_vls, v->turns->n_vls))
			return stray(v, from, at, lid, "lacks its lane");
		if (in && note_turns)
			osm_turns_add(v->turns, came_by, vl, port, next_vl);
		if (passed >= v->first_walk && !(v->routes->sls && note_turns))
			return !v->has_failed[passed - v->first_walk];
		v->passed[at] = walk;
		came_by = channel;
		vl = next_vl;
		in = v->graph->channels[channel].to_port;
		at = v->graph->channels[channel].to;
	}
}

/* Returns whether to go on. */
static bool try_route(struct verifier *v, osm_switch_id from,
		      const struct osm_endpoint *to, unsigned lid,
		      bool note_turns)
{
	bool arrives = follow(v, from, to, lid, note_turns);

	v->has_failed[v->walk - v->first_walk] = !arrives;
	if (arrives || !v->breaks)
		return arrives;
	v->breaks->routes++;
	if (osm_is_host(to) && lid == to->lid)
		v->breaks->host_pairs +=
			v->graph->switches[from].n_hosts - (from == to->sw);
	return true;
}

static bool reaches(struct verifier *v, const struct osm_endpoint *to,
		    unsigned lid)
{
	const struct osm_graph *graph = v->graph;
	bool from_all = to->port || to->sw == graph->sm_switch;

	v->first_walk = v->walk + 1;
	/* Hosts go first, so that all the turns that they take are noted. */
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		if (graph->switches[sw].n_adapters &&
		    !try_route(v, sw, to, lid, to->port))
			return false;
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		if (!graph->switches[sw].n_adapters &&
		    (from_all || sw == graph->sm_switch) &&
		    !try_route(v, sw, to, lid, false))
			return false;
	return true;
}

static bool follow_all(struct osm_proof *proof, const struct osm_crew *crew,
		       struct osm_breaks *breaks, GError **why)
{
	const struct osm_graph *graph = proof->graph;
	g_autofree uint64_t *passed = g_new0(uint64_t, graph->n_switches);
	g_autofree bool *has_failed = g_new0(bool, graph->n_switches);
	struct verifier v = { .graph = graph,
			      .routes = proof->routes,
			      .turns = &proof->turns,
			      .passed = passed,
			      .has_failed = has_failed,
			      .breaks = breaks,
			      .why = why };

	osm_turns_clear(&proof->turns);
	osm_turns_init(&proof->turns, graph, proof->routes->n_vls);
	osm_each_endpoint(graph, to) {
		if (osm_crew_is_stopped(crew))
			return osm_fail(why, ECANCELED,
					"the check was cancelled");
		osm_each_lid(to, lid)
			if (!reaches(&v, to, lid))
				return false;
	}
	return osm_turns_are_safe(&proof->turns, why);
}

bool osm_verify_exactly(struct osm_proof *proof, const struct osm_crew *crew,
			GError **why)
{
	return follow_all(proof, crew, NULL, why);
}

bool osm_verify_counting(struct osm_graph *graph, struct osm_routes *routes,
			 struct osm_breaks *breaks, GError **why)
{
	struct osm_proof proof = { .graph = graph, .routes = routes };
	bool is_safe = follow_all(&proof, &(struct osm_crew){ 0 }, breaks, why);

	osm_turns_clear(&proof.turns);
	return is_safe;
}

static bool fits(const struct osm_graph *graph, const struct osm_routes *routes,
		 GError **why)
{
	bool same = routes->n_switches == graph->n_switches;

	for (osm_switch_id sw = 0; same && sw < graph->n_switches; sw++)
		same = routes->guids[sw] == graph->switches[sw].guid;
	if (!same)
		return osm_fail(why, EINVAL,
				"the tables are for other switches");
	return graph->top_lid <= routes->top_lid ||
	       osm_fail(why, EINVAL, "LID %u is past the tables' top",
			graph->top_lid);
}

struct osm_proof *osm_verify(struct osm_graph *graph, struct osm_routes *routes,
			     const struct osm_proof *earlier,
			     const struct osm_crew *crew, GError **why)
{
	g_autoptr(osm_proof) proof = g_atomic_rc_box_new0(struct osm_proof);

	proof->graph = osm_graph_ref(graph);
	proof->routes = osm_routes_ref(routes);
	if (!fits(graph, routes, why))
		return NULL;
	proof->is_broad = osm_verify_broadly(proof, earlier, crew);
	if (proof->is_broad || osm_verify_exactly(proof, crew, why) ||
	    (*why)->code == EDEADLK)
		return g_steal_pointer(&proof);
	return NULL;
}

struct osm_proof *osm_proof_ref(struct osm_proof *proof)
{
	return proof ? g_atomic_rc_box_acquire(proof) : NULL;
}

static void clear_proof(void *data)
{
	struct osm_proof *proof = data;

	osm_turns_clear(&proof->turns);
	osm_routes_unref(proof->routes);
	osm_graph_unref(proof->graph);
}

void osm_proof_unref(struct osm_proof *proof)
{
	if (proof)
		g_atomic_rc_box_release_full(proof, clear_proof);
}
