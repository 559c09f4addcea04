/* The commands about faults and about what is absent. */
#include <string.h>

#include "opensm/control/parts.h"

enum { MAX_WORDS = 64, MAX_REASON_BYTES = 200 };

struct osm_evidence *osm_evidence_of(const struct osm_sm *sm)
{
	g_autoptr(osm_snapshot) snapshot = osm_snapshot_of(sm);

	return osm_sm_evidence(sm, snapshot);
}

static void answer_health(struct osm_call *call, struct osm_pager *pager)
{
	g_autoptr(GPtrArray) all = osm_judge(call->evidence);

	if (osm_select_diagnoses(all, call->evidence->roster, call->arguments,
				 true, call->answer))
		osm_answer_health(all, call->answer, pager);
}

/* Until then, finding no fault would mean nothing. */
static bool can_judge(const struct osm_sm *sm)
{
	const struct osm_status now = osm_sm_status(sm);

	return now.election->state == IB_SM_STANDBY || now.verdict ||
	       osm_faults_count(osm_sm_faults(sm), OSM_CHECK_OWN_PORT,
				OSM_LOG_WARNING);
}

static void health(struct osm_call *call)
{
	const struct osm_status now = osm_sm_status(call->sm);

	if (!can_judge(call->sm)) {
		osm_answer_refuse(
			call->answer,
			"this manager has not read the fabric yet. %s",
			now.summary);
		return;
	}
	if (now.election->state == IB_SM_STANDBY)
		osm_answer_set(
			call->answer,
			osm_string(
				"remark",
				"A standby does not see errors, flaps or hung switches; ask the master."));
	call->evidence = osm_evidence_of(call->sm);
	if (g_hash_table_size(call->evidence->drains))
		osm_answer_set(
			call->answer,
			osm_string(
				"not_judged",
				"what is drained or disabled; see osmctl status"));
	call->add_to_answer = answer_health;
}

static void point_to_health(struct osm_call *call, struct osm_pager *pager)
{
	g_autoptr(GPtrArray) all = osm_judge(call->evidence);
	unsigned count = 0;

	osm_each_pointer(all, const struct osm_diagnosis, it)
		count += it->standing == OSM_OPEN;
	osm_answer_set(
		call->answer,
		count ? osm_formatted("health", "%u fault%s; see osmctl health",
				      count, count == 1 ? "" : "s")
		      : osm_string("health", "osmctl health finds no fault"));
}

void osm_call_point_to_health(struct osm_call *call)
{
	if (!can_judge(call->sm))
		return;
	call->evidence = osm_evidence_of(call->sm);
	call->add_to_answer = point_to_health;
}

static void answer_absent(struct osm_call *call, struct osm_pager *pager)
{
	osm_answer_absent(call->evidence, call->arguments,
			  call->command->inspector == osm_inspect_links,
			  call->answer, pager);
}

void osm_command_absent(struct osm_call *call)
{
	if (!osm_call_flag(call, "absent"))
		return;
	call->inspector = NULL;
	call->evidence = osm_sm_evidence(call->sm, NULL);
	call->add_to_answer = answer_absent;
}

static void judge_named(void *data, const atomic_bool *cancelled)
{
	struct osm_call *call = data;

	call->diagnoses = osm_judge(call->evidence);
	if (!osm_select_diagnoses(call->diagnoses, call->evidence->roster,
				  call->arguments, false, call->answer))
		g_clear_pointer(&call->diagnoses, g_ptr_array_unref);
}

/* Gives each of the call's faults that has this standing the reason. */
static void restate(struct osm_call *call, enum osm_standing standing,
		    const char *reason)
{
	const char *verb = reason ? "accepted" : "reopened";
	const struct osm_diagnosis *first = NULL;
	unsigned count = 0;

	call->job = NULL;
	for (unsigned i = 0; call->diagnoses && i < call->diagnoses->len; i++) {
		struct osm_diagnosis *it = call->diagnoses->pdata[i];

		if (it->standing != standing)
			continue;
		first = count++ ? first : it;
		it->reason = reason;
		osm_memory_accept(osm_sm_memory(call->sm), it->id, reason);
		osm_answer_diagnosis(call->answer, verb, it);
	}
	if (first)
		osm_log_event(
			osm_sm_log(call->sm), OSM_LOG_INFO, "health.accepted",
			"An admin has %s %u fault%s, %s%s of %s.%s%s", verb,
			count, count == 1 ? "" : "s",
			count == 1 ? "" : "among them ", first->kind,
			first->subject, reason && *reason ? " Reason: " : "",
			reason ? reason : "");
	else if (call->diagnoses)
		osm_answer_refuse(
			call->answer,
			"no %s fault has that id, kind or node; see health",
			reason ? "open" : "accepted");
}

static void accept_judged(void *call)
{
	const char *reason = osm_call_flag(call, "reason");

	restate(call, OSM_OPEN, reason ? reason : "");
}

static void unaccept_judged(void *call)
{
	restate(call, OSM_ACCEPTED, NULL);
}

static void start_job(struct osm_call *call,
		      void (*work)(void *call, const atomic_bool *cancelled),
		      void (*done)(void *call))
{
	/* A standby's memory is the master's, and would be overwritten. */
	if (osm_sm_status(call->sm).election->state != IB_SM_MASTER) {
		osm_answer_refuse(call->answer,
				  "only the master takes this order");
		return;
	}
	call->evidence = osm_evidence_of(call->sm);
	call->job = osm_job_start(osm_sm_clock(call->sm), work, done, call);
}

static void accept_faults(struct osm_call *call)
{
	const char *reason = osm_call_flag(call, "reason");

	if (reason && strlen(reason) > MAX_REASON_BYTES)
		osm_answer_refuse(call->answer,
				  "usage: a reason has at most %d bytes",
				  MAX_REASON_BYTES);
	else
		start_job(call, judge_named, accept_judged);
}

static void unaccept_faults(struct osm_call *call)
{
	start_job(call, judge_named, unaccept_judged);
}

static void plan_forgetting(void *data, const atomic_bool *cancelled)
{
	struct osm_call *call = data;

	call->forgetting = osm_plan_forgetting(call->evidence, call->arguments,
					       call->answer);
}

static void forget_as_planned(void *data)
{
	struct osm_call *call = data;
	struct osm_memory *memory = osm_sm_memory(call->sm);
	struct osm_forgetting *plan = g_steal_pointer(&call->forgetting);

	call->job = NULL;
	if (!plan)
		return;
	osm_each_element(plan->places, const struct osm_port_ref, place)
		osm_memory_forget(memory, *place);
	osm_each_element(plan->fault_ids, const uint32_t, id)
		osm_memory_accept(memory, *id, "what it lacks was forgotten");
	osm_log_event(osm_sm_log(call->sm), OSM_LOG_INFO, "memory.forgotten",
		      "An admin has had %s forgotten.", plan->summary);
	osm_forgetting_free(plan);
}

static void forget(struct osm_call *call)
{
	start_job(call, plan_forgetting, forget_as_planned);
}

const struct osm_command osm_health_commands[] = {
	{ .help = { "health", "[KIND | NODE]...",
		    "List the faults, worst first, with whom they hit and what to do" },
	  .max_arguments = MAX_WORDS,
	  .awaits_takeover = true,
	  .run = health },
	{ .help = { "accept", "(ID | KIND | NODE)...",
		    "Stop counting the known faults that match each word",
		    OSM_FLAGS({ "reason", "TEXT", "Why they may stay" }) },
	  .min_arguments = 1,
	  .max_arguments = MAX_WORDS,
	  .run = accept_faults },
	{ .help = { "unaccept", "(ID | KIND | NODE)...", "Count them again" },
	  .min_arguments = 1,
	  .max_arguments = MAX_WORDS,
	  .run = unaccept_faults },
	{ .help = { "forget", "NODE[:PORT]...",
		    "Forget absent nodes or cables that will not come back" },
	  .min_arguments = 1,
	  .max_arguments = MAX_WORDS,
	  .run = forget },
	{},
};
