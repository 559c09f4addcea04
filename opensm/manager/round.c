/* The work of one round: what each step is asked, and what is kept of it. */
#include "opensm/manager/parts.h"

/* Names the options that routes depend on. The caller frees the text. */
static char *routing_options(const struct osm_settings *settings)
{
	const char *engines = settings->config->routing_engine,
		   *digest = settings->hints->digest;

	return g_strconcat(engines ? engines : "default", *digest ? "/" : "",
			   digest, NULL);
}

static bool has_programmed(const struct osm_sm *sm)
{
	return sm->term && sm->term->progress != OSM_UNPROGRAMMED;
}

static bool has_stood_by(const struct osm_sm *sm)
{
	return sm->election.other_master != OSM_NO_OTHER_MASTER;
}

static bool reassigns_lids(const struct osm_sm *sm,
			   const struct osm_settings *settings)
{
	return !has_programmed(sm) && !has_stood_by(sm) &&
	       settings->config->reassign_lids;
}

/* Whether the options ask for other routes than the switches were given. */
static bool must_reroute(const struct osm_sm *sm,
			 const struct osm_settings *settings)
{
	g_autofree char *options = routing_options(settings);

	return reassigns_lids(sm, settings) ||
	       (sm->state.routing && !g_str_equal(sm->state.routing, options));
}

void osm_round_follow_routing(struct osm_sm *sm)
{
	g_autofree char *ours = routing_options(&sm->settings);
	enum osm_likeness likeness =
		osm_election_compare_routing(&sm->election);

	if (likeness != OSM_MAY_DIFFER)
		osm_state_set_routing(&sm->state,
				      likeness == OSM_SAME ? ours : "other");
}

struct osm_discovery osm_round_discovery(struct osm_sm *sm)
{
	const struct osm_settings *settings = &sm->sweep.settings;

	return (struct osm_discovery){
		.fabric = sm->fabric,
		.transport = sm->transport,
		.ledger = &sm->state.ledger,
		.names = settings->names,
		.local_guid = sm->port_guid,
		.config = settings->config,
		.adopt = !must_reroute(sm, settings),
		.inherits = !sm->state.routing || has_stood_by(sm),
		.is_copy = osm_has_copy(sm),
		.look_at = osm_incidents_look_at,
		.done = osm_sweep_advance,
		.data = sm,
	};
}

void osm_round_discover(struct osm_sm *sm)
{
	const struct osm_config *config = sm->sweep.settings.config;
	struct osm_discovery *d = &sm->round.discovery;
	bool is_first = sm->sweep.rounds == 1;
	unsigned reasons = is_first ? sm->sweep.reasons : OSM_LOOK_SURVEY;
	g_autoptr(GPtrArray) focus = NULL;

	*d = osm_round_discovery(sm);
	if (reasons == OSM_LOOK_AT_KEYS) {
		sm->round.only_rekeys = osm_tenancy_find_scope(sm, &d->scope);
		if (sm->round.only_rekeys) {
			osm_discover(d);
			return;
		}
		sm->term->progress = OSM_UNSETTLED;
	}
	focus = osm_sm_take_traps(sm);
	osm_edits_doubt_ports(sm);
	if (reasons == OSM_LOOK_AT_TRAPS)
		d->focus = g_steal_pointer(&focus);
	d->heavy = reasons & OSM_LOOK_HEAVY ||
		   (is_first && config->force_heavy_sweep);
	d->audit = reasons & OSM_LOOK_AUDIT;
	d->in_charge = sm->election.state == IB_SM_MASTER &&
		       has_programmed(sm) && !(reasons & OSM_LOOK_AFRESH);
	d->asks_the_silent = reasons & (OSM_LOOK_AT_SILENT | OSM_LOOK_HEAVY) ||
			     !osm_sm_view(sm) || config->once;
	d->defers_slow_hosts = is_first && !config->once;
	if (reasons & OSM_LOOK_HEAVY)
		g_hash_table_remove_all(sm->fabric->barred);
	osm_memory_begin_look(sm->memory);
	osm_discover(d);
}

/* Switches do not tell whose their tables are, nor which order they keep. */
void osm_round_recognize_tables(struct osm_sm *sm)
{
	struct osm_routes *routes = sm->fabric->routes;
	enum osm_other_master other = sm->election.other_master;
	bool is_unknown = sm->round.discovery.inherits &&
			  other != OSM_WEFT_MASTER &&
			  !g_hash_table_size(sm->state.ledger.switches);

	if (!has_programmed(sm) && (is_unknown || other == OSM_FOREIGN_MASTER))
		routes->is_adopted = true;
	else
		osm_ledger_recall_routes(&sm->state.ledger, routes);
}

/*
 * If some running ports obey us and some another manager, that one was cut
 * short while it took over. It may have written to ports after we read them.
 */
static bool has_two_sm_lids(const struct osm_fabric *fabric)
{
	unsigned own_lid = OSM_PORT(fabric->local, lid);
	bool has_ours = false, has_other = false;

	osm_each_port(fabric, port)
		if (osm_is_end_port(port) && osm_port_is_live(port) &&
		    !port->node->unresponsive && OSM_PORT(port, sm_lid)) {
			has_ours |= OSM_PORT(port, sm_lid) == own_lid;
			has_other |= OSM_PORT(port, sm_lid) != own_lid;
		}
	return has_ours && has_other;
}

static void doubt_all_writes(struct osm_fabric *fabric)
{
	osm_each_node(fabric, node) {
		memcpy(node->lft_doubtful, node->lft_known,
		       sizeof(node->lft_known));
		osm_each_port_of(node, port) {
			port->info_doubtful = osm_is_end_port(port);
			port->pkeys_doubtful = port->pkeys_known;
		}
	}
}

/* It looks once now, and once when that manager's last Sets have landed. */
static void doubt_others_work(struct osm_sm *sm)
{
	if (!(sm->sweep.reasons & OSM_LOOK_HEAVY))
		osm_sweep_request(sm, OSM_LOOK_HEAVY, "another manager's work",
				  0);
	doubt_all_writes(sm->fabric);
	osm_schedule_audit(sm);
}

void osm_round_take_discovery(struct osm_sm *sm)
{
	const struct osm_discovery *discovery = &sm->round.discovery;
	struct osm_changes *sum = &sm->sweep.changes;

	sum->nodes_came += discovery->changes.nodes_came;
	sum->nodes_went += discovery->changes.nodes_went;
	sum->links_came += discovery->changes.links_came;
	sum->links_went += discovery->changes.links_went;
	sum->links_bounced += discovery->changes.links_bounced;
	if (discovery->adopted)
		osm_round_recognize_tables(sm);
	osm_incidents_tell(sm);
	if ((!has_programmed(sm) || sm->term->rereads_managers) &&
	    !discovery->is_void && !discovery->scope.nodes) {
		sm->term->rereads_managers = false;
		if (has_two_sm_lids(sm->fabric))
			doubt_others_work(sm);
	}
	/* A Set that timed out before we forgot the fabric may still land. */
	if (discovery->adopted && sm->next.reasons & OSM_LOOK_AUDIT)
		doubt_all_writes(sm->fabric);
	if (!discovery->is_void)
		osm_watcher_update(&sm->watcher, discovery);
	osm_each_element(discovery->lost_links, struct osm_lost_link, link)
		osm_damping_note_flap(sm, link);
}

static void make_plan(void *data, const atomic_bool *cancelled)
{
	struct osm_round *round = &((struct osm_sm *)data)->round;
	struct osm_plan_request request = round->request;

	request.cancelled = cancelled;
	round->plan_is_sound =
		osm_plan_make(&round->plan, &request, &round->plan_notes);
}

/* If only hosts have come or gone, the last plan may still do. */
static bool amend_plan(struct osm_sm *sm)
{
	struct osm_round *round = &sm->round;

	if (!round->discovery.scope.nodes ||
	    osm_faults_count(sm->faults, OSM_CHECK_PLAN, OSM_LOG_ERROR))
		return false;
	round->request.scope = &round->discovery.scope;
	if (!osm_plan_amend(&sm->term->plan, &round->request,
			    &round->plan_notes)) {
		round->request.scope = NULL;
		return false;
	}
	round->plan = sm->term->plan;
	sm->term->plan = (struct osm_plan){ 0 };
	round->plan_is_sound = true;
	return true;
}

struct osm_plan_request osm_round_request(const struct osm_sm *sm,
					  const struct osm_settings *settings)
{
	return (struct osm_plan_request){
		.fabric = sm->fabric,
		.config = settings->config,
		.policy = settings->policy,
		.hints = settings->hints,
		.qos = settings->qos,
		.first = !has_programmed(sm),
		.reassign = reassigns_lids(sm, settings),
		.quick = settings->config->auto_rebalance &&
			 !settings->config->once,
		.reroute = must_reroute(sm, settings),
	};
}

void osm_round_plan(struct osm_sm *sm)
{
	const struct osm_settings *settings = &sm->sweep.settings;
	struct osm_round *round = &sm->round;
	struct osm_term *term = sm->term;
	unsigned reasons = term->plan_reasons |
			   (must_reroute(sm, settings) ? OSM_PLAN_REROUTE : 0);
	bool may_amend = !reasons && term->progress == OSM_SETTLED;
	bool is_repair = has_programmed(sm) && round->discovery.lost_links->len;

	/* What would only improve the routes waits until after a repair. */
	term->plan_reasons = is_repair ? reasons & OSM_PLAN_IMPROVEMENTS : 0;
	reasons &= ~term->plan_reasons;
	term->progress = MIN(term->progress, OSM_UNSETTLED);
	if (!round->discovery.scope.nodes)
		osm_sa_inspect(sm->sa, &round->discovery);
	round->ledger = osm_ledger_with_own_drains(&sm->state.ledger);
	round->avoided_ports = osm_damping_avoided_ports(sm);
	round->roster = osm_roster_ref(osm_memory_roster(sm->memory));
	/* A step was planned for the fabric as it was. */
	if (reasons == OSM_PLAN_STEP && !round->discovery.lost_links->len &&
	    !round->discovery.changes.links_came)
		round->step = osm_improve_step(sm);
	round->request = osm_round_request(sm, settings);
	round->request.ledger = &round->ledger;
	round->request.earlier = term->proof;
	round->request.avoided = round->avoided_ports;
	round->request.absent_ports = round->roster->absent_ports;
	round->request.step = round->step;
	round->request.reroute = reasons & OSM_PLAN_REROUTE;
	if (may_amend && amend_plan(sm)) {
		osm_sweep_advance(sm);
		return;
	}
	osm_plan_clear(&term->plan);
	osm_term_drop_retired_views(term);
	osm_fabric_renumber(sm->fabric);
	round->job = osm_job_start(sm->options.clock, make_plan,
				   osm_sweep_advance, sm);
}

void osm_round_take_plan(struct osm_sm *sm)
{
	struct osm_round *round = &sm->round;

	round->outcome = round->plan_is_sound ? OSM_PLAN_MADE : OSM_PLAN_FAILED;
	osm_faults_report_on(sm->faults, OSM_CHECK_PLAN,
			     osm_planned_guids(round), &round->plan_notes);
	if (!round->plan_is_sound || round->request.scope)
		return;
	osm_report_routes(sm);
	osm_proof_unref(sm->term->proof);
	sm->term->proof = osm_proof_ref(round->plan.proof);
}

void osm_round_activate(struct osm_sm *sm)
{
	struct osm_round *round = &sm->round;
	GHashTableIter all;
	void *guid;

	if (osm_planned_guids(round)) {
		round->changed_guids =
			g_array_new(FALSE, FALSE, sizeof(uint64_t));
		g_hash_table_iter_init(&all, osm_planned_guids(round));
		while (g_hash_table_iter_next(&all, &guid, NULL))
			g_array_append_vals(round->changed_guids, guid, 1);
	}
	osm_sa_publish(sm->sa, &(struct osm_publication){
				       .view = sm->term->view,
				       .fabric = sm->fabric,
				       .changed_guids = round->changed_guids });
}

void osm_round_published(void *data)
{
	struct osm_sm *sm = data;

	if (sm->phase != OSM_STOPPING)
		osm_program_resume(&sm->round.program);
}

static bool is_first_pass_of_daemon(const struct osm_sm *sm)
{
	return sm->round.request.first && !sm->sweep.settings.config->once;
}

void osm_round_program(struct osm_sm *sm)
{
	const struct osm_scope *scope = sm->round.request.scope;

	sm->round.program = (struct osm_program){
		.fabric = sm->fabric,
		.transport = sm->transport,
		.plan = &sm->round.plan,
		.config = sm->sweep.settings.config,
		.done = osm_sweep_advance,
		.data = sm,
		.routed = osm_sweep_advance,
		.nodes = scope ? scope->nodes : NULL,
		.mft_top = osm_multicast_top(sm->multicast),
		.follows_another = is_first_pass_of_daemon(sm) &&
				   (sm->round.discovery.adopted ||
				    OSM_PORT(sm->fabric->local, sm_lid)),
	};
	osm_program_start(&sm->round.program);
}

static const GPtrArray *programmed_nodes(const struct osm_sm *sm)
{
	return sm->round.program.nodes ? sm->round.program.nodes
				       : sm->fabric->nodes;
}

static void record_node(void *data, unsigned index)
{
	struct osm_sm *sm = data;

	osm_ledger_note_node(&sm->state.ledger,
			     programmed_nodes(sm)->pdata[index],
			     sm->round.lid_holders);
}

/* It sends nothing. It is a batch so that the loop gets turns meanwhile. */
void osm_round_record(struct osm_sm *sm)
{
	osm_sa_settle(sm->sa, sm->term->view, &sm->round.program);
	if (!sm->round.request.scope)
		sm->round.lid_holders = g_new0(uint64_t, IB_LID_MIN_MULTICAST);
	osm_transport_run(sm->transport, programmed_nodes(sm)->len, record_node,
			  osm_sweep_advance, sm);
}

/*
 * Another manager may have ruled and died within our first look. It would have
 * set its own port first, so those ports are read once more.
 */
static void reread_managers(struct osm_sm *sm)
{
	osm_each_port(sm->fabric, port)
		if (osm_is_end_port(port) && port != sm->fabric->local &&
		    OSM_PORT(port, capability_mask) & IB_CAP_IS_SM) {
			port->fresh = false;
			sm->term->rereads_managers = true;
		}
	if (sm->term->rereads_managers)
		osm_sweep_request(sm, OSM_LOOK_SURVEY, "the other managers", 0);
}

void osm_round_take_program(struct osm_sm *sm)
{
	const struct osm_round *round = &sm->round;
	const struct osm_program *program = &round->program;
	struct osm_writes *sum = &sm->sweep.writes;
	struct osm_term *term = sm->term;
	bool is_settled = !program->unfinished && !program->needs_another_round;
	g_autofree char *options = routing_options(&sm->sweep.settings);

	sum->ports += program->writes.ports;
	sum->pkey_blocks += program->writes.pkey_blocks;
	sum->lft_blocks += program->writes.lft_blocks;
	sum->activated += program->writes.activated;
	sum->vl_tables += program->writes.vl_tables;
	if (program->needs_audit)
		osm_schedule_audit(sm);
	if (is_first_pass_of_daemon(sm))
		reread_managers(sm);
	term->progress = is_settled ? OSM_SETTLED : OSM_UNSETTLED;
	if (round->request.scope) {
		osm_improve_review_hosts(sm);
		return;
	}
	osm_ledger_conclude(&sm->state.ledger, sm->fabric, round->lid_holders);
	if (is_settled && !round->discovery.unanswered &&
	    !osm_watcher_count(&sm->watcher) &&
	    sm->sweep.settings.config == sm->settings.config)
		osm_ledger_retire_secrets(&sm->state.ledger);
	if (round->request.reroute || !must_reroute(sm, &sm->sweep.settings))
		osm_state_set_routing(&sm->state, options);
	osm_improve_review(sm);
}

void osm_round_end(struct osm_sm *sm)
{
	if (sm->term && sm->round.outcome == OSM_PLAN_MADE) {
		sm->term->plan = sm->round.plan;
		sm->round.plan = (struct osm_plan){ 0 };
	}
	osm_round_clear(&sm->round);
}

void osm_round_clear(struct osm_round *round)
{
	osm_discovery_clear(&round->discovery);
	g_clear_pointer(&round->ledger.drains, g_hash_table_unref);
	g_clear_pointer(&round->avoided_ports, g_array_unref);
	osm_roster_unref(round->roster);
	osm_proof_unref(round->step);
	osm_plan_clear(&round->plan);
	osm_notes_clear(&round->plan_notes);
	osm_program_clear(&round->program);
	osm_view_unref(round->view);
	g_clear_pointer(&round->changed_guids, g_array_unref);
	g_clear_pointer(&round->port_settings, g_array_unref);
	g_free(round->lid_holders);
	*round = (struct osm_round){ 0 };
}
