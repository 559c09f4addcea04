/*
 * A cold start is the measure. Routes that come near to it stay, since every
 * move costs SMPs and reorders packets. Otherwise the candidates are tried from
 * the smallest move to the largest, and the first that is good enough wins. To
 * be good enough takes more than to stay, so the next fault has some room.
 */
#include "opensm/routing/goal.h"

#include <string.h>

#include "iba/smp.h"
#include "opensm/routing/auto.h"
#include "opensm/routing/move.h"

/* Shares of the cold start's worth. */
static const struct osm_worth to_stay = { .random = 0.985, .shift = 0.965 },
			      to_win = { .random = 0.99, .shift = 0.975 },
			      to_equal = { .random = 0.997, .shift = 0.9999 };

/* A move that is not needed must gain this much; and this, to rewrite all. */
#define LEAST_GAIN 0.001
#define GAIN_FOR_ALL_BLOCKS 0.04

/* Each routing is judged on the same flows, so little noise remains. */
enum { JUDGED_FLOWS = 150000, MIN_PATTERNS = 24, MAX_PATTERNS = 600, SEED = 2 };

static struct osm_worth worth_of(const struct osm_proof *proof,
				 const struct osm_crew *crew)
{
	unsigned patterns = CLAMP(JUDGED_FLOWS / proof->graph->n_endpoints,
				  MIN_PATTERNS, MAX_PATTERNS);

	return osm_estimate_worth(proof->graph, proof->routes, patterns, SEED,
				  crew);
}

static bool reaches(struct osm_worth worth, struct osm_worth share,
		    struct osm_worth best)
{
	return worth.random >= share.random * best.random &&
	       worth.shift >= share.shift * best.shift;
}

/* With every cable, and as many hosts on each leaf as on any other. */
static bool is_whole_tree(const struct osm_graph *graph)
{
	g_auto(osm_shape) shape = { 0 };
	unsigned most = 0;

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		most = MAX(most, graph->switches[sw].n_hosts);
	osm_shape_find(&shape, graph, NULL);
	return !shape.misfit && graph->n_hosts == graph->n_leaves * most;
}

/* The routes in use, held to the order of `model` and then balanced. */
static struct osm_proof *refine(const struct osm_routing_request *request,
				const struct osm_routes *model)
{
	struct osm_routes previous = *request->earlier->routes;
	struct osm_routing_request refining = *request;

	previous.order = model->order;
	refining.previous = &previous;
	return model->order ? osm_prove(request->graph,
					osm_auto_repair(&refining,
							OSM_REPAIR_BALANCE),
					NULL, &request->crew)
			    : NULL;
}

static bool pays(const struct osm_goal *goal, const struct osm_routes *now)
{
	double gain = goal->after.random / goal->before.random - 1;
	double share = (double)osm_move_count_blocks(now, goal->proof->routes) *
		       IB_LFT_BLOCK_SIZE / now->n_switches / now->n_lids;

	return gain >= MAX(LEAST_GAIN, share * GAIN_FOR_ALL_BLOCKS);
}

/* `cold` is the goal unless a smaller move will do, or none is needed. */
static struct osm_goal least_move(const struct osm_routing_request *request,
				  struct osm_goal cold,
				  enum osm_goal_cause cause)
{
	const struct osm_routes *now = request->earlier->routes,
				*best = cold.proof->routes;
	bool may_stay = reaches(cold.before, to_stay, cold.after);
	bool orders_differ = now->order && best->order &&
			     memcmp(now->order, best->order,
				    now->n_switches * sizeof(*now->order)) != 0;
	struct osm_goal goal = { .before = cold.before };

	if (may_stay && cause != OSM_GOAL_NEW_CABLES)
		return goal;
	for (int i = 0; i <= orders_differ; i++) {
		goal.proof = refine(request, i ? best : now);
		if (!goal.proof)
			continue;
		goal.after = worth_of(goal.proof, &request->crew);
		if (may_stay ? reaches(goal.after, to_stay, cold.after) &&
				       pays(&goal, now)
			     : reaches(goal.after, to_win, cold.after) &&
				       osm_move_count_blocks(
					       now, goal.proof->routes) <
					       osm_move_count_blocks(now, best))
			return goal;
		g_clear_pointer(&goal.proof, osm_proof_unref);
	}
	if (!may_stay || pays(&cold, now)) {
		goal = cold;
		osm_proof_ref(goal.proof);
	}
	return goal;
}

/* As in OpenSM, a named engine starts anew when a link comes. */
static bool named_engine_moves(const struct osm_routes *now,
			       const struct osm_goal *cold,
			       enum osm_goal_cause cause)
{
	if (cause == OSM_GOAL_NEW_CABLES)
		return true;
	if (now->engine)
		return !g_str_equal(now->engine, cold->proof->routes->engine);
	return !reaches(cold->before, to_stay, cold->after);
}

struct osm_goal osm_goal_find(const struct osm_routing_request *request,
			      enum osm_goal_cause cause)
{
	const struct osm_routes *now = request->earlier->routes;
	struct osm_routing_request afresh = { .graph = request->graph,
					      .engines = request->engines,
					      .hints = request->hints,
					      .crew = request->crew };
	g_auto(osm_notes) notes = { 0 };
	g_autoptr(osm_proof) cold = osm_route(&afresh, &notes);
	struct osm_goal goal = { .proof = cold };
	bool moves;

	if (!cold || (cause != OSM_GOAL_REBALANCE &&
		      !osm_move_count_blocks(now, cold->routes)))
		return (struct osm_goal){ 0 };
	goal.before = worth_of(request->earlier, &request->crew);
	goal.after = worth_of(cold, &request->crew);
	if (cause == OSM_GOAL_REBALANCE)
		moves = true;
	else if (cause == OSM_GOAL_ADVICE)
		moves = reaches(goal.after, to_stay, goal.before) &&
			!reaches(goal.before,
				 is_whole_tree(request->graph) ? to_equal
							       : to_stay,
				 goal.after);
	else if (!g_str_equal(cold->routes->engine, "auto"))
		moves = named_engine_moves(now, &goal, cause);
	else if (now->is_provisional || is_whole_tree(request->graph))
		moves = !reaches(goal.before, to_equal, goal.after);
	else
		return least_move(request, goal, cause);
	goal.proof = moves ? g_steal_pointer(&cold) : NULL;
	return goal;
}
