/* The end of a sweep: what it did and what is wrong, said once, and stored. */
#include <inttypes.h>

#include "opensm/manager/parts.h"

static void count(GString *text, unsigned n, const char *one, const char *many)
{
	if (n)
		g_string_append_printf(text, "%s%u %s", text->len ? ", " : "",
				       n, n == 1 ? one : many);
}

/* The caller frees it. */
static char *describe_engine(const struct osm_routes *routes)
{
	if (routes && routes->is_adopted)
		return g_strdup("another manager's tables");
	if (!routes || !routes->engine)
		return g_strdup("the tables that Weft wrote earlier");
	return g_strdup_printf("%s%s, on %u lane%s", routes->engine,
			       routes->remark ? routes->remark : "",
			       routes->n_vls, routes->n_vls > 1 ? "s" : "");
}

static const struct osm_routes *proved_routes(const struct osm_sm *sm)
{
	return sm->term->proof ? sm->term->proof->routes : NULL;
}

static const char *mixed_advice(const struct osm_routes *routes)
{
	if (routes->is_adopted)
		return "To have later moves proved, run osmctl rebalance at a quiet time";
	if (g_strcmp0(routes->engine, "auto") != 0)
		return "If jobs time out at such moments, try routing_engine auto";
	return "Any stall ends with the switches' packet lifetime; look for failed jobs";
}

void osm_report_routes(struct osm_sm *sm)
{
	const struct osm_discovery *discovery = &sm->round.discovery;
	const struct osm_plan *plan = &sm->round.plan;
	g_autofree char *was = describe_engine(proved_routes(sm)),
			*is = describe_engine(plan->routes);

	if (plan->routes && plan->routes->engine && !plan->routes->is_adopted &&
	    !g_str_equal(was, is))
		osm_log_event(sm->log, OSM_LOG_INFO, "routing.done",
			      "Routed by %s.", is);
	if (plan->transition.may_deadlock)
		osm_log_event(
			sm->log, OSM_LOG_INFO, "routing.mixed",
			"Routes move in %u step%s. No packet will circle, but while old and new routes mix, a credit loop is not ruled out. %s.",
			plan->transition.n_waves,
			plan->transition.n_waves == 1 ? "" : "s",
			mixed_advice(plan->routes));
	if (discovery->adopted && plan->routes == sm->fabric->routes)
		osm_log_event(
			sm->log, OSM_LOG_INFO, "routing.adopted",
			"The switches' tables are sound, and are kept.%s",
			plan->routes->is_adopted
				? " Another manager made them; osmctl rebalance would replace them."
				: "");
}

/* Health checks that were written for OpenSM look for these words. */
static void add_outcome(const struct osm_sm *sm, enum osm_verdict verdict,
			GString *text)
{
	const struct osm_routes *routes = proved_routes(sm);

	if (routes && sm->term->progress == OSM_SETTLED)
		g_string_append_printf(
			text,
			" The fabric %s %s tables configured on all switches.",
			routes->engine ? "has" : "keeps",
			routes->engine ? routes->engine : "the");
	/* A new verdict has a line of its own. */
	if (osm_verdict_is_up(verdict) && verdict == sm->term->verdict)
		g_string_append(text, " SUBNET UP.");
}

/* Returns whether the sweep found or made any change. */
static bool sum_up(struct osm_sm *sm, enum osm_verdict verdict)
{
	const struct osm_sweep *sweep = &sm->sweep;
	struct osm_transport_counts now = osm_transport_counts(sm->transport);
	uint64_t reads = now.gets - sweep->counts_before.gets,
		 writes = now.sets - sweep->counts_before.sets;
	g_autoptr(GString) found = g_string_new(NULL);
	g_autoptr(GString) wrote = g_string_new(NULL);
	g_autoptr(GString) outcome = g_string_new(NULL);
	bool fails_again = sm->round.program.unfinished &&
			   osm_verdict_has_faults(sm->term->verdict);

	count(found, sweep->changes.nodes_came, "new node", "new nodes");
	count(found, sweep->changes.nodes_went, "node gone", "nodes gone");
	count(found, sweep->changes.links_came, "new link", "new links");
	count(found, sweep->changes.links_went, "link lost", "links lost");
	count(found, sweep->changes.links_bounced, "link bounced",
	      "links bounced");
	count(wrote, sweep->writes.ports, "port setting", "port settings");
	count(wrote, sweep->writes.pkey_blocks, "P_Key block", "P_Key blocks");
	count(wrote, sweep->writes.lft_blocks, "forwarding block",
	      "forwarding blocks");
	count(wrote, sweep->writes.vl_tables, "lane table", "lane tables");
	if (!found->len && (!wrote->len || fails_again))
		return false;
	/* A move to better routes has one line for all its steps. */
	if (!found->len && sm->round.step)
		return true;
	add_outcome(sm, verdict, outcome);
	osm_log_event(sm->log, OSM_LOG_INFO, "sweep.done",
		      "Sweep for %s: found %s; wrote %s; %" PRIu64
		      " read%s and %" PRIu64 " write%s in %.3f s.%s",
		      sweep->cause, found->len ? found->str : "no change",
		      wrote->len ? wrote->str : "nothing", reads,
		      reads == 1 ? "" : "s", writes, writes == 1 ? "" : "s",
		      (double)(osm_sm_now(sm) - sweep->began) / OSM_SECONDS(1),
		      outcome->str);
	return true;
}

/* Counts the faults that keep some part of the fabric from working. */
static unsigned count_faults(const struct osm_faults *faults)
{
	return osm_faults_count(faults, OSM_CHECK_DISCOVERY, OSM_LOG_WARNING) +
	       osm_faults_count(faults, OSM_CHECK_PLAN, OSM_LOG_ERROR) +
	       osm_faults_count(faults, OSM_CHECK_PROGRAM, OSM_LOG_WARNING);
}

/* Describes the fabric in `text`, and judges it. */
static enum osm_verdict judge(const struct osm_sm *sm, GString *text)
{
	unsigned faults = count_faults(sm->faults);
	bool has_failed = sm->round.outcome == OSM_PLAN_FAILED;
	struct osm_census census = { 0 };
	unsigned links;

	if (has_failed)
		osm_each_node(sm->fabric, node)
			osm_census_add(&census, node, 1);
	else
		census = sm->term->view->census;
	links = census.active_link_ends / 2;
	count(text, census.switches, "switch", "switches");
	count(text, census.active_host_ports, "host port", "host ports");
	count(text, links, "active link", "active links");
	count(text, faults, "fault that the log names",
	      "faults that the log names");
	if (has_failed || (faults && !links))
		return OSM_SUBNET_FAILED;
	return faults ? OSM_SUBNET_UP_WITH_FAULTS : OSM_SUBNET_UP;
}

static void announce(struct osm_sm *sm, enum osm_verdict verdict,
		     const char *census)
{
	const struct osm_routes *routes = proved_routes(sm);
	g_autofree char *engine = describe_engine(routes);
	bool is_new = verdict != sm->term->verdict;

	if (is_new && verdict == OSM_SUBNET_FAILED)
		osm_log_event(sm->log, OSM_LOG_ERROR, "subnet.failed",
			      "The subnet could not be set up: %s.", census);
	else if (is_new)
		osm_log_event(sm->log,
			      verdict == OSM_SUBNET_UP ? OSM_LOG_INFO
						       : OSM_LOG_WARNING,
			      "subnet.up", "SUBNET UP: %s.", census);
	osm_sm_summarize(
		sm, "%s: %s%s%s",
		osm_verdict_is_up(verdict) ? "Subnet up" : "Subnet not set up",
		census, routes ? "; routed by " : "", routes ? engine : "");
	sm->term->verdict = verdict;
}

static void store(struct osm_sm *sm, bool changed)
{
	osm_state_save(&sm->state);
	if (changed && sm->term->view && sm->round.outcome != OSM_PLAN_FAILED)
		osm_dumps_request(sm->dumps, sm->term->view);
}

void osm_report_sweep(struct osm_sm *sm)
{
	struct osm_round *round = &sm->round;
	bool is_all_new = !osm_verdict_is_up(sm->term->verdict) ||
			  sm->sweep.reasons & OSM_LOOK_HEAVY;
	g_auto(osm_notes) members = { 0 };
	g_autoptr(GString) census = g_string_new(NULL);
	enum osm_verdict verdict;
	bool has_changed;

	if (!round->only_rekeys) {
		osm_faults_report_on(sm->faults, OSM_CHECK_DISCOVERY,
				     round->discovery.scope.guids,
				     &round->discovery.faults);
		osm_faults_report_on(sm->faults, OSM_CHECK_DEVICES,
				     round->discovery.scope.guids,
				     &round->discovery.findings);
	}
	osm_tenancy_report(sm);
	osm_faults_report_on(sm->faults, OSM_CHECK_PROGRAM,
			     osm_planned_guids(round), &round->program.faults);
	if (round->outcome == OSM_PLAN_MADE && is_all_new) {
		osm_plan_describe_partitions(&round->plan, &round->request,
					     &members);
		osm_faults_report(sm->faults, OSM_CHECK_PARTITION_SIZES,
				  &members);
	}
	verdict = judge(sm, census);
	has_changed = sum_up(sm, verdict);
	announce(sm, verdict, census->str);
	store(sm, (has_changed && !round->only_rekeys) || is_all_new);
}
