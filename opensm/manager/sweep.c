/* Runs rounds of discover, plan and program until the fabric is as planned. */
#include "opensm/manager/parts.h"

enum {
	MOST_IDLE_ROUNDS = 3, /* In a row, that gain nothing. */
	MOST_ROUNDS = 30,
	PAUSE_MS = 100,
	RETRY_SECONDS = 10,
};

static void start_round(void *data);

/* The caller frees them. */
static char *routing_options(const struct osm_settings *settings)
{
	const char *engines = settings->config->routing_engine,
		   *digest = settings->hints->digest;

	return g_strconcat(engines ? engines : "default", *digest ? "/" : "",
			   digest, NULL);
}

static bool routing_has_changed(const struct osm_sm *sm)
{
	g_autofree char *options = routing_options(&sm->sweep.settings);

	return sm->state.routing && !g_str_equal(sm->state.routing, options);
}

static void clear_round(struct osm_sweep *sweep)
{
	osm_discovery_clear(&sweep->discovery);
	osm_plan_clear(&sweep->plan);
	osm_notes_clear(&sweep->plan_notes);
	osm_notes_clear(&sweep->program.faults);
	sweep->program = (struct osm_program){ 0 };
}

static void end_sweep(struct osm_sm *sm, unsigned retry_seconds)
{
	unsigned seconds = sm->settings.config->sweep_interval;

	clear_round(&sm->sweep);
	sm->sweep.running = false;
	if (retry_seconds && (!seconds || retry_seconds < seconds))
		seconds = retry_seconds;
	if (sm->wanted)
		osm_timer_start(&sm->sweep_timer, 0);
	else if (seconds)
		osm_timer_start(&sm->sweep_timer, OSM_SECONDS(seconds));
	osm_sm_watch_port(sm);
}

static void end_round(struct osm_sm *sm)
{
	struct osm_sweep *sweep = &sm->sweep;
	const struct osm_program *program = &sweep->program;
	unsigned left = sweep->discovery.unanswered + program->unfinished;
	bool gained = left < sweep->fewest_left || program->writes.activated ||
		      program->stirred;
	/* A fault that the last sweep could not cure gets one try, not several.
	 */
	bool known =
		sweep->rounds == 1 && !sweep->discovery.learned && sm->faulty;

	sweep->fewest_left = MIN(left, sweep->fewest_left);
	sweep->idle_rounds = gained ? 0 : sweep->idle_rounds + 1;
	if ((((left || program->stirred) && !known) ||
	     sweep->plan.has_idle_cables) &&
	    !sweep->failed && sweep->idle_rounds < MOST_IDLE_ROUNDS &&
	    sweep->rounds < MOST_ROUNDS) {
		osm_timer_start(&sweep->pause,
				OSM_MS(PAUSE_MS) * sweep->idle_rounds);
		return;
	}
	osm_sweep_report(sm);
	if (sweep->settings.config->once)
		osm_sm_end(sm, sm->up && !sm->faulty && !sm->policy_is_old
				       ? EXIT_SUCCESS
				       : EXIT_FAILURE);
	else if (sweep->plan.would_open)
		osm_sm_end(sm, EXIT_FAILURE);
	else
		end_sweep(sm, left || program->stirred ? RETRY_SECONDS : 0);
}

static void programmed(void *data)
{
	struct osm_sm *sm = data;
	struct osm_sweep *sweep = &sm->sweep;
	const struct osm_writes *writes = &sweep->program.writes;
	g_autofree char *options = routing_options(&sweep->settings);

	sweep->writes.ports += writes->ports;
	sweep->writes.pkey_blocks += writes->pkey_blocks;
	sweep->writes.lft_blocks += writes->lft_blocks;
	sweep->writes.activated += writes->activated;
	sweep->writes.lane_tables += writes->lane_tables;
	osm_sa_settle(sm->sa, &sweep->program);
	sm->has_programmed = true;
	sm->settled = !sweep->program.unfinished && !sweep->program.stirred;
	osm_ledger_update(&sm->state.ledger, sm->fabric);
	osm_state_set_routing(&sm->state, options);
	/* A new cable gets its share only once it is Active. */
	sm->wants_balance = sweep->plan.has_idle_cables;
	sm->must_plan |= sm->wants_balance;
	end_round(sm);
}

static void routed(void *data)
{
	struct osm_sm *sm = data;

	osm_sa_publish(sm->sa, sm->fabric, &sm->sweep.plan,
		       &sm->sweep.settings);
}

static void make_plan(void *data, const atomic_bool *cancelled)
{
	struct osm_sweep *sweep = &((struct osm_sm *)data)->sweep;

	sweep->request.cancelled = cancelled;
	sweep->failed = !osm_plan_make(&sweep->plan, &sweep->request,
				       &sweep->plan_notes);
}

static void planned(void *data)
{
	struct osm_sm *sm = data;
	struct osm_sweep *sweep = &sm->sweep;

	sweep->job = NULL;
	sweep->planned = true;
	osm_log_news(sm->log, &sm->said[OSM_TOPIC_PLAN], &sweep->plan_notes);
	if (sweep->failed) {
		end_round(sm);
		return;
	}
	osm_sweep_log_engine(sm);
	osm_proof_unref(sm->proof);
	sm->proof = osm_proof_ref(sweep->plan.proof);
	if (sweep->discovery.adopted &&
	    sweep->plan.routes == sm->fabric->routes)
		osm_log_event(sm->log, OSM_LOG_INFO, "routing.adopted",
			      "The switches' tables are sound, and are kept.%s",
			      sweep->discovery.inherits
				      ? " Another manager made them; to "
					"replace them, "
					"change routing_engine, such as to "
					"auto, and reload."
				      : "");
	sweep->program =
		(struct osm_program){ sm->fabric,   sm->transport,
				      &sweep->plan, sweep->settings.config,
				      programmed,   sm,
				      routed,	    osm_sa_mft_top(sm->sa) };
	osm_program_start(&sweep->program);
}

static void start_plan(void *data)
{
	struct osm_sm *sm = data;
	struct osm_sweep *sweep = &sm->sweep;
	const struct osm_config *config = sweep->settings.config;

	if (sm->settled && !sweep->discovery.learned && !sm->must_plan) {
		end_round(sm);
		return;
	}
	sm->settled = sm->must_plan = false;
	osm_sa_inspect(sm->sa, &sweep->discovery);
	sweep->request = (struct osm_plan_request){
		sm->fabric,
		&sm->state.ledger,
		config,
		sweep->settings.policy,
		sweep->settings.hints,
		sm->proof,
		.first = !sm->has_programmed,
		.balance = sm->wants_balance,
		.reroute = sm->wants_reroute || routing_has_changed(sm) ||
			   (!sm->has_programmed && config->reassign_lids),
	};
	sm->wants_reroute = false;
	sweep->job = osm_job_start(sm->options.clock, make_plan, planned, sm);
}

static bool has_link(struct osm_sm *sm)
{
	const struct osm_port *local = sm->fabric->local;
	const char *trouble = osm_transport_trouble(sm->transport);
	g_auto(osm_notes) notes = { 0 };

	if (!local)
		osm_note(&notes, OSM_LOG_ERROR, "port.silent",
			 "Our own port does not answer: %s.",
			 trouble ? trouble : "check its driver and its M_Key");
	else if (local->num && osm_port_state(local) < IB_STATE_INIT)
		osm_note(&notes, OSM_LOG_WARNING, "port.down",
			 "Our own port, %s, has no link. Plug it in.",
			 osm_port_label(local).text);
	osm_log_news(sm->log, &sm->said[OSM_TOPIC_PORT], &notes);
	if (sm->said[OSM_TOPIC_PORT].count)
		osm_sm_status(sm, "%s", sm->said[OSM_TOPIC_PORT].at->text);
	return !sm->said[OSM_TOPIC_PORT].count;
}

/* Whatever happens while the subnet is not ours, we do not see. */
static void let_go(struct osm_sm *sm)
{
	sm->up = sm->faulty = sm->settled = false;
	osm_sa_withdraw(sm->sa);
	if (sm->election.state == IB_SM_STANDBY) {
		sm->has_programmed = false;
		osm_fabric_free(sm->fabric);
		sm->fabric = osm_fabric_new();
	} else {
		sm->election.state = IB_SM_DISCOVERING;
	}
	if (sm->sweep.settings.config->once)
		osm_sm_end(sm, EXIT_FAILURE);
	else
		end_sweep(sm, 1);
}

static void discovered(void *data)
{
	struct osm_sm *sm = data;
	struct osm_sweep *sweep = &sm->sweep;
	const struct osm_changes *changes = &sweep->discovery.changes;

	sweep->changes.nodes_came += changes->nodes_came;
	sweep->changes.nodes_went += changes->nodes_went;
	sweep->changes.links_came += changes->links_came;
	sweep->changes.links_went += changes->links_went;
	sweep->changes.links_bounced += changes->links_bounced;
	if (!has_link(sm) ||
	    !osm_election_decide(sm, sweep->discovery.rivals)) {
		let_go(sm);
		return;
	}
	osm_log_notes(sm->log, &sweep->discovery.events);
	osm_transport_run(sm->transport, sm->election.handed_over_by != 0,
			  osm_election_acknowledge, start_plan, sm);
}

static void doubt_changed_ports(struct osm_sm *sm)
{
	if (!g_hash_table_size(sm->changed_lids))
		return;
	osm_each_port(sm->fabric, port)
		if (osm_is_end_port(port) &&
		    g_hash_table_contains(
			    sm->changed_lids,
			    GUINT_TO_POINTER(OSM_PORT(port, lid))))
			port->fresh = port->node->described = false;
	g_hash_table_remove_all(sm->changed_lids);
}

static void start_round(void *data)
{
	struct osm_sm *sm = data;
	struct osm_sweep *sweep = &sm->sweep;
	const struct osm_config *config = sweep->settings.config;

	clear_round(sweep);
	sweep->planned = sweep->failed = false;
	doubt_changed_ports(sm);
	sweep->discovery = (struct osm_discovery){
		sm->fabric,
		sm->transport,
		&sm->state.ledger,
		sweep->settings.names,
		sm->port_guid,
		config->m_key,
		config->sm_key,
		.stirred_lids = !sweep->rounds && sweep->focused
					? sm->stirred_lids
					: NULL,
		.heavy = !sweep->rounds && sweep->heavy,
		.in_charge = sm->election.state == IB_SM_MASTER &&
			     sm->has_programmed,
		.adopt = !routing_has_changed(sm) &&
			 (sm->has_programmed || !config->reassign_lids),
		.inherits = !sm->state.routing || sm->election.master_guid,
		.done = discovered,
		.data = sm,
	};
	sweep->rounds++;
	osm_discover(&sweep->discovery);
	g_hash_table_remove_all(sm->stirred_lids);
}

static void start_sweep(void *data)
{
	struct osm_sm *sm = data;
	struct osm_sweep *sweep = &sm->sweep;
	const struct osm_config *config = sm->settings.config;

	sweep->cause = sm->wanted ? sm->wanted : "the timer";
	sm->wanted = NULL;
	if (sm->election.state == IB_SM_STANDBY ||
	    sm->election.state == IB_SM_NOT_ACTIVE)
		return;
	sm->settled &= sweep->settings.config == config;
	osm_settings_copy(&sweep->settings, &sm->settings);
	osm_transport_configure(
		sm->transport,
		&(struct osm_transport_options){
			config->max_wire_smps, config->transaction_timeout,
			config->transaction_retries, config->m_key });
	sweep->running = true;
	sweep->heavy = sm->wants_heavy || config->force_heavy_sweep;
	sweep->focused =
		sm->only_links && sm->settled && !sm->faulty && !sweep->heavy;
	sm->wants_heavy = sm->only_links = false;
	sweep->began = osm_clock_now(sm->options.clock);
	sm->surveyed = sweep->focused ? sm->surveyed : sweep->began;
	sweep->counts_before = osm_transport_counts(sm->transport);
	sweep->rounds = sweep->idle_rounds = 0;
	sweep->fewest_left = UINT_MAX;
	sweep->changes = (struct osm_changes){ 0 };
	sweep->writes = (struct osm_writes){ 0 };
	osm_timer_stop(&sm->port_timer);
	start_round(sm);
}

void osm_sweep_request(struct osm_sm *sm, const char *cause, osm_time delay)
{
	sm->only_links = false;
	if (sm->wanted || sm->stopping)
		return;
	sm->wanted = cause;
	if (!sm->sweep.running)
		osm_timer_start(&sm->sweep_timer, delay);
}

void osm_sweep_for_links(struct osm_sm *sm, uint16_t switch_lid, osm_time delay)
{
	bool only_links = sm->only_links || !sm->wanted;
	osm_time since_survey = osm_clock_now(sm->options.clock) - sm->surveyed;

	g_hash_table_add(sm->stirred_lids, GUINT_TO_POINTER(switch_lid));
	osm_sweep_request(sm, "trap 128", delay);
	/* Traps must not put the timed sweep off for ever. */
	sm->only_links =
		only_links &&
		(!sm->settings.config->sweep_interval ||
		 since_survey <
			 OSM_SECONDS(sm->settings.config->sweep_interval));
}

void osm_sm_rebalance(struct osm_sm *sm)
{
	sm->wants_reroute = sm->must_plan = true;
	osm_sweep_request(sm, "a rebalance", 0);
}

void osm_sweep_init(struct osm_sm *sm)
{
	osm_timer_init(&sm->sweep_timer, sm->options.clock, start_sweep, sm);
	osm_timer_init(&sm->sweep.pause, sm->options.clock, start_round, sm);
}

void osm_sweep_clear(struct osm_sm *sm)
{
	clear_round(&sm->sweep);
	osm_settings_clear(&sm->sweep.settings);
}
