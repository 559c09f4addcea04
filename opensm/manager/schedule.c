/* When the next sweep begins, and for which reasons. */
#include "opensm/manager/parts.h"

enum { MIN_AUDIT_DELAY_S = 3, MAX_AUDIT_DELAY_S = 60 };

static bool survey_is_overdue(const struct osm_sm *sm)
{
	unsigned seconds = sm->settings.config->sweep_interval;

	return seconds && osm_sm_now(sm) - sm->surveyed >= OSM_SECONDS(seconds);
}

void osm_schedule_audit(struct osm_sm *sm)
{
	sm->next.reasons |= OSM_LOOK_AUDIT;
	sm->next.doubted_at = osm_sm_now(sm);
}

/*
 * It must come after the Sets that timed out have landed. It is slow, so it
 * also waits a while for a timed sweep.
 */
static bool audit_must_wait(const struct osm_sm *sm, bool is_timed)
{
	return osm_sm_now(sm) - sm->next.doubted_at <
	       OSM_SECONDS(is_timed ? MIN_AUDIT_DELAY_S : MAX_AUDIT_DELAY_S);
}

static void begin_next(void *data)
{
	struct osm_sm *sm = data;
	const char *cause = g_steal_pointer(&sm->next.cause);
	unsigned postponed = audit_must_wait(sm, !cause)
				     ? sm->next.reasons & OSM_LOOK_AUDIT
				     : 0;
	unsigned reasons = sm->next.reasons & ~postponed;

	if (osm_election_is_yielding(&sm->election))
		return;
	sm->next.reasons = postponed;
	if (sm->election.state == IB_SM_STANDBY ||
	    sm->election.state == IB_SM_NOT_ACTIVE)
		return;
	/* A stream of traps must not put the timed sweep off for ever. */
	if (!cause || survey_is_overdue(sm) || reasons & OSM_LOOK_AUDIT)
		reasons |= OSM_LOOK_SURVEY;
	osm_sweep_begin(sm, reasons, cause ? cause : "the timer");
}

void osm_sweep_request(struct osm_sm *sm, unsigned reasons, const char *cause,
		       osm_time delay)
{
	struct osm_next_sweep *next = &sm->next;
	osm_time due = osm_sm_now(sm) + delay;

	if (sm->term)
		sm->term->plan_reasons |= reasons & OSM_PLAN_REASONS;
	next->reasons |= reasons & ~OSM_PLAN_REASONS;
	if (reasons != OSM_LOOK_AT_TRAPS && reasons != OSM_LOOK_AT_KEYS)
		next->reasons |= OSM_LOOK_SURVEY;
	if (next->cause && next->due <= due)
		return;
	next->cause = cause;
	next->due = due;
	if (sm->phase == OSM_IDLE)
		osm_timer_start(&next->timer, delay);
}

void osm_schedule_next(struct osm_sm *sm, unsigned retry_seconds)
{
	struct osm_next_sweep *next = &sm->next;
	unsigned seconds = sm->settings.config->sweep_interval;
	osm_time now = osm_sm_now(sm), due = INT64_MAX;

	if (sm->sweep.reasons & OSM_LOOK_SURVEY)
		sm->surveyed = now;
	if (seconds)
		due = sm->surveyed + OSM_SECONDS(seconds);
	if (retry_seconds)
		due = MIN(due, now + OSM_SECONDS(retry_seconds));
	if (next->cause)
		due = next->due;
	if (due < INT64_MAX)
		osm_timer_start(&next->timer, MAX(due - now, 0));
}

void osm_schedule_init(struct osm_sm *sm)
{
	sm->next.trapping_switch_lids = g_hash_table_new(NULL, NULL);
	sm->next.changed_port_lids = g_hash_table_new(NULL, NULL);
	osm_timer_init(&sm->next.timer, sm->options.clock, begin_next, sm);
}
