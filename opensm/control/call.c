/* The way of one command: from its words, through waiting, to its answer. */
#include <string.h>

#include "opensm/control/parts.h"
#include "opensm/manager/forecast.h"
#include "opensm/manager/standby.h"

/* No answer waits longer for another manager, or for a standby's reading. */
enum { MAX_WAIT_S = 120 };
/* Less than osmctl waits for a quick answer. */
enum { MAX_TAKEOVER_WAIT_S = 10 };

/* A sweep that fails leaves the view as it was, but the fabric knows better. */
static void mark_lost_links(struct osm_snapshot *snapshot,
			    const struct osm_fabric *fabric)
{
	osm_each_port(snapshot->view->fabric, in_view) {
		struct osm_port_ref ref = osm_port_ref_of(in_view);
		const struct osm_port *port = osm_fabric_port(fabric, &ref);

		if (in_view->peer &&
		    (!port || osm_port_state(port) != IB_STATE_ACTIVE))
			osm_snapshot_mark(snapshot, &ref, OSM_CABLE_DOWN);
	}
}

static void mark_drain(void *ref, void *is_drained, void *snapshot)
{
	if (is_drained)
		osm_snapshot_mark(snapshot, ref, OSM_CABLE_DRAINED);
}

static struct osm_snapshot *take_snapshot(const struct osm_sm *sm,
					  struct osm_view *view)
{
	const struct osm_status now = osm_sm_status(sm);
	g_autoptr(GArray) damped = osm_sm_damped_ports(sm);
	struct osm_snapshot *snapshot = osm_snapshot_new(view);

	osm_each_element(damped, const struct osm_port_ref, ref)
		if (ref->port)
			osm_snapshot_mark(snapshot, ref, OSM_CABLE_DAMPED);
	g_hash_table_foreach(now.ledger->drains, mark_drain, snapshot);
	if (now.verdict == OSM_SUBNET_FAILED)
		mark_lost_links(snapshot, now.fabric);
	if (now.settings->config->perfmgr)
		snapshot->counts =
			g_hash_table_ref(osm_agents_counts(now.agents));
	return snapshot;
}

struct osm_snapshot *osm_snapshot_of(const struct osm_sm *sm)
{
	struct osm_view *view = osm_sm_status(sm).view;

	return view ? take_snapshot(sm, view) : NULL;
}

/* Reads "--NAME", "--NAME=VALUE" or "--NAME VALUE". Returns the words used. */
static unsigned take_flag(struct osm_call *call,
			  const struct osm_command_help *help, char **words)
{
	const char *name = *words + 2, *end = strchrnul(name, '=');

	for (unsigned i = 0; i < OSM_MAX_COMMAND_FLAGS; i++) {
		const struct osm_command_flag *flag = &help->flags[i];
		const char *value = *end	  ? end + 1
				    : flag->value ? words[1]
						  : "";

		if (!flag->name || strlen(flag->name) != (size_t)(end - name) ||
		    !g_str_has_prefix(name, flag->name) || !value ||
		    (*end && !flag->value))
			continue;
		g_hash_table_insert(call->flags, (void *)flag->name,
				    (void *)value);
		return value == words[1] ? 2 : 1;
	}
	return 0;
}

/* False if the command does not take these words. */
static bool take_words(struct osm_call *call, const struct osm_command *command,
		       char **words)
{
	unsigned count = 0;

	for (unsigned used = 1; *words && used; words += used) {
		used = 1;
		if (g_str_has_prefix(*words, "--"))
			used = take_flag(call, &command->help, words);
		else
			call->arguments[count++] = *words;
	}
	return !*words && count >= command->min_arguments &&
	       count <= command->max_arguments;
}

const char *osm_call_flag(const struct osm_call *call, const char *name)
{
	return g_hash_table_lookup(call->flags, name);
}

osm_time osm_call_age(const struct osm_call *call)
{
	return osm_clock_now(osm_sm_clock(call->sm)) - call->began;
}

static void refuse_without_subnet(struct osm_call *call)
{
	osm_answer_refuse(call->answer,
			  "this manager does not run the subnet now. %s",
			  osm_sm_status(call->sm).summary);
}

/* `view` may be NULL if the command needs none. */
static void run(struct osm_call *call, struct osm_view *view)
{
	call->inspector = call->command->inspector;
	if (call->command->run)
		call->command->run(call);
	if (call->inspector && !call->snapshot && view)
		call->snapshot = take_snapshot(call->sm, view);
}

/* False while the standby brings its copy up to date. */
static bool run_on_copy(struct osm_call *call)
{
	bool needs_routes = call->command->on_standby == OSM_COPY_OF_ROUTES;
	struct osm_copy_answer copy =
		osm_sm_ask_copy(call->sm, call->began, needs_routes);

	if (copy.is_pending && osm_call_age(call) < OSM_SECONDS(MAX_WAIT_S))
		return false;
	call->awaits_copy = false;
	if (!copy.view)
		refuse_without_subnet(call);
	else if (needs_routes && copy.has_own_routes)
		osm_answer_refuse(
			call->answer,
			"this standby cannot vouch for the routes that it has read; ask the master");
	else
		run(call, copy.view);
	return true;
}

static bool is_taking_over(const struct osm_status *now)
{
	return now->election->state == IB_SM_MASTER && !now->verdict &&
	       now->election->other_master != OSM_NO_OTHER_MASTER;
}

/* Runs the command, or says what it must wait for. */
static void dispatch(struct osm_call *call)
{
	const struct osm_status now = osm_sm_status(call->sm);
	const struct osm_command *command = call->command;

	call->awaits_takeover =
		(command->needs_subnet || command->awaits_takeover) &&
		!now.is_stopping && is_taking_over(&now) &&
		osm_call_age(call) < OSM_SECONDS(MAX_TAKEOVER_WAIT_S);
	if (call->awaits_takeover)
		return;
	if (!now.is_stopping && (now.view || !command->needs_subnet ||
				 osm_call_flag(call, "absent")))
		run(call, now.view);
	else if (!now.is_stopping && command->on_standby)
		call->awaits_copy = true;
	else
		refuse_without_subnet(call);
}

void osm_call_start(struct osm_call *call, struct osm_sm *sm, const char *user,
		    char **words)
{
	const struct osm_command *command = osm_command_find(*words);

	*call = (struct osm_call){
		.sm = sm,
		.command = command,
		.user = user,
		.began = osm_clock_now(osm_sm_clock(sm)),
		.arguments = g_new0(char *, g_strv_length(words)),
		.flags = g_hash_table_new(g_str_hash, g_str_equal),
		.answer = osm_answer_set(json_object_new(),
					 osm_boolean("ok", true)),
	};
	if (!command) {
		osm_answer_refuse(call->answer,
				  "there is no command '%s'; try help", *words);
	} else if (!take_words(call, command, words + 1)) {
		osm_answer_refuse(call->answer, "usage: %s %s",
				  command->help.name, command->help.arguments);
	} else {
		dispatch(call);
	}
}

void osm_call_await_sweep(struct osm_call *call)
{
	call->awaited_sweep = osm_sm_status(call->sm).tally.sweeps_begun + 1;
}

/* False while a job, a reload, a sweep or a handover is awaited. */
static bool await_manager(struct osm_call *call)
{
	const struct osm_status now = osm_sm_status(call->sm);
	bool is_master = now.election->state == IB_SM_MASTER;

	if (call->job ||
	    (call->reload && call->reload->verdict == OSM_FILES_UNREAD))
		return false;
	if (call->reload)
		osm_command_finish_reload(call);
	if ((call->receipt && !call->receipt->outcome) ||
	    (call->reading && !call->reading->is_done))
		return false;
	if (!call->awaited_sweep && !call->awaits_handover)
		return true;
	if (is_master &&
	    (call->awaits_handover
		     ? now.election->defers
		     : now.is_improving ||
			       now.tally.sweeps < call->awaited_sweep))
		return false;
	if (call->awaits_handover && now.election->state == IB_SM_STANDBY &&
	    !osm_election_master_serves(now.election) &&
	    osm_call_age(call) < OSM_SECONDS(MAX_WAIT_S))
		return false;
	osm_answer_set(call->answer, osm_string("summary", now.summary));
	osm_list_faults(call->sm, call->answer);
	if (call->awaits_handover && is_master)
		osm_answer_refuse(call->answer,
				  "the standby did not take the subnet");
	if (call->awaited_sweep &&
	    !(osm_verdict_is_up(now.verdict) &&
	      now.tally.last_settled_sweep >= call->awaited_sweep))
		osm_answer_refuse(
			call->answer,
			"the order stands, but the fabric is not yet as planned; see status");
	call->awaited_sweep = 0;
	call->awaits_handover = false;
	return true;
}

bool osm_call_conclude(struct osm_call *call)
{
	if (call->awaits_takeover)
		dispatch(call);
	if (call->awaits_takeover ||
	    (call->awaits_copy && !run_on_copy(call)) || !await_manager(call) ||
	    (call->finish && !call->finish(call)))
		return false;
	call->finish = NULL;
	return true;
}

void osm_call_answer(struct osm_call *call, struct osm_pager *pager)
{
	if (call->add_to_answer)
		call->add_to_answer(call, pager);
	if (call->snapshot)
		call->inspector(call->snapshot, call->arguments, call->answer,
				pager);
	osm_pager_finish(pager, call->answer);
}

void osm_call_clear(struct osm_call *call)
{
	g_clear_pointer(&call->job, osm_job_cancel);
	g_clear_pointer(&call->events, g_ptr_array_unref);
	g_clear_pointer(&call->event_filter, osm_event_filter_free);
	g_clear_pointer(&call->diagnoses, g_ptr_array_unref);
	g_clear_pointer(&call->forgetting, osm_forgetting_free);
	g_clear_pointer(&call->ports, g_array_unref);
	g_clear_pointer(&call->receipt, osm_receipt_unref);
	g_clear_pointer(&call->reading, osm_pkey_reading_unref);
	osm_policy_unref(call->policy);
	osm_evidence_free(call->evidence);
	g_free(call->arguments);
	g_clear_pointer(&call->flags, g_hash_table_unref);
	g_clear_pointer(&call->answer, json_object_unref);
	g_clear_pointer(&call->snapshot, osm_snapshot_unref);
	g_clear_pointer(&call->reload, osm_reload_unref);
	g_clear_pointer(&call->dry_run, osm_reload_unref);
	g_clear_pointer(&call->forecast, osm_forecast_free);
	*call = (struct osm_call){ 0 };
}
