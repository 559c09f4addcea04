/*
 * A term as master. What we know and want as master lives in it, so none of
 * that can leak into the time when another manager has the subnet, or beyond.
 */
#include "opensm/manager/parts.h"

void osm_term_begin(struct osm_sm *sm)
{
	sm->term = g_new0(struct osm_term, 1);
	sm->term->ports_to_retrain =
		g_array_new(FALSE, FALSE, sizeof(struct osm_port_ref));
	osm_copy_drop_view(sm);
	osm_damping_begin(sm);
	osm_improve_begin(sm);
	osm_log_event(sm->log, OSM_LOG_INFO, "sm.elected",
		      "Entering MASTER state: this manager runs the subnet.");
	if (sm->election.other_master != OSM_NO_OTHER_MASTER)
		osm_sm_summarize(sm, "Taking the subnet over");
}

void osm_term_end(struct osm_sm *sm)
{
	struct osm_term *term = g_steal_pointer(&sm->term);

	if (!term)
		return;
	for (enum osm_check check = OSM_FIRST_MASTER_CHECK;
	     check < OSM_N_CHECKS; check++)
		osm_faults_report(sm->faults, check, NULL);
	osm_improve_free(term->improvement);
	osm_timer_stop(&term->damping_timer);
	g_array_unref(term->ports_to_retrain);
	g_hash_table_unref(term->flap_records);
	osm_term_drop_retired_views(term);
	osm_plan_clear(&term->plan);
	osm_view_unref(term->view);
	osm_proof_unref(term->proof);
	g_free(term);
}

void osm_term_let_go(struct osm_sm *sm)
{
	struct osm_term *term = sm->term;

	osm_edits_interrupt(sm);
	osm_sa_withdraw(sm->sa);
	osm_multicast_set_view(sm->multicast, NULL, OSM_TREES_CHANGED);
	osm_agents_set_view(sm->agents, NULL);
	osm_watcher_stop(&sm->watcher);
	if (sm->election.state == IB_SM_STANDBY) {
		osm_tenants_set_master(&sm->tenants, false);
		osm_incidents_stand_by(sm);
		osm_term_end(sm);
		osm_copy_keep(sm);
	} else if (term) {
		/* We will not see what happens until our link is back. */
		g_clear_pointer(&term->view, osm_view_unref);
		term->verdict = OSM_NO_VERDICT;
		term->progress = MIN(term->progress, OSM_UNSETTLED);
	}
	osm_election_suspend(&sm->election);
}

void osm_term_drop_retired_views(struct osm_term *term)
{
	while (term->retired_views.length)
		osm_view_unref(g_queue_pop_head(&term->retired_views));
}

static void copy_fabric(void *data, const atomic_bool *cancelled)
{
	struct osm_sm *sm = data;

	sm->round.view =
		osm_view_new(sm->fabric, &sm->round.plan, &sm->sweep.settings);
}

void osm_term_make_view(struct osm_sm *sm)
{
	struct osm_round *round = &sm->round;
	struct osm_term *term = sm->term;

	if (round->request.scope)
		round->view = osm_view_recycle(&term->retired_views, term->view,
					       sm->fabric, &round->plan,
					       round->request.scope);
	if (!round->view) {
		round->job = osm_job_start(sm->options.clock, copy_fabric,
					   osm_sweep_advance, sm);
		return;
	}
	osm_settings_copy(&round->view->settings, &sm->sweep.settings);
	osm_sweep_advance(sm);
}

void osm_term_take_view(struct osm_sm *sm)
{
	const struct osm_scope *scope = sm->round.request.scope;

	sm->round.job = NULL;
	osm_view_unref(sm->term->view);
	sm->term->view = g_steal_pointer(&sm->round.view);
	osm_multicast_set_view(sm->multicast, sm->term->view,
			       scope ? OSM_TREES_SAME : OSM_TREES_CHANGED);
	osm_each_listed_node(scope ? scope->nodes : sm->fabric->nodes, node)
		node->mft_known = true;
}
