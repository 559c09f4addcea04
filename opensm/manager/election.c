/* Who is master. We never program a subnet that another manager has in hand. */
#include <inttypes.h>
#include <string.h>

#include "opensm/manager/parts.h"

/* The modifiers of a Set of SMInfo. */
enum { HANDOVER = 1, ACKNOWLEDGE = 2 };

static void describe_self(const struct osm_sm *sm, bool with_key, uint8_t *data)
{
	const struct osm_config *config = sm->settings.config;

	memset(data, 0, IB_SMP_DATA_SIZE);
	ib_sm_info_pack(data,
			&(struct ib_sm_info){
				sm->port_guid, with_key ? config->sm_key : 0,
				osm_clock_now(sm->options.clock) / OSM_MS(100),
				config->sm_priority, sm->election.state });
}

void osm_election_describe(void *sm, uint8_t *sm_info)
{
	describe_self(sm, true, sm_info);
}

static void resume(struct osm_sm *sm, const char *cause)
{
	sm->election.state = IB_SM_DISCOVERING;
	osm_timer_stop(&sm->election.timer);
	sm->wants_heavy = true;
	osm_sweep_request(sm, cause, 0);
}

void osm_election_answer(struct osm_sm *sm, uint8_t *smp)
{
	struct osm_election *e = &sm->election;
	uint8_t *data = IB_AT(smp, smp, data);
	bool trusted =
		IB_GET(data, sm_info, sm_key) == sm->settings.config->sm_key;
	unsigned status = IB_STATUS_OK;

	if (IB_GET(smp, smp, attr_id) != IB_SMP_SM_INFO) {
		status = IB_STATUS_BAD_ATTRIBUTE;
	} else if (IB_GET(smp, smp, method) == IB_METHOD_SET) {
		if (trusted && IB_GET(smp, smp, attr_mod) == HANDOVER &&
		    e->state != IB_SM_NOT_ACTIVE)
			e->handed_over_by = IB_GET(data, sm_info, guid);
		else
			status = IB_STATUS_BAD_VALUE;
		if (!status && e->state == IB_SM_STANDBY && !e->polling)
			resume(sm, "a handover");
	}
	describe_self(sm, trusted, data);
	IB_SET(smp, smp, method, IB_METHOD_GET_RESPONSE);
	IB_SET(smp, smp, status, status);
}

static void poll_answered(void *data, const struct osm_smp *smp)
{
	struct osm_election *e = &((struct osm_sm *)data)->election;
	bool alive = !smp->status &&
		     IB_GET(smp->data, sm_info, guid) == e->master_guid &&
		     IB_GET(smp->data, sm_info, state) == IB_SM_MASTER;

	e->misses = alive ? 0 : e->misses + 1;
}

static void send_poll(void *data, unsigned index)
{
	struct osm_sm *sm = data;

	osm_transport_send(sm->transport, &sm->election.poll);
}

static void polled(void *data)
{
	struct osm_sm *sm = data;
	struct osm_election *e = &sm->election;
	const struct osm_config *config = sm->settings.config;

	e->polling = false;
	if (e->handed_over_by)
		resume(sm, "a handover");
	else if (e->misses >= MAX(config->polling_retry_number, 1))
		resume(sm, "a silent master");
	else
		osm_timer_start(&e->timer,
				OSM_MS(config->sminfo_polling_timeout));
}

static void poll_master(void *data)
{
	struct osm_sm *sm = data;

	sm->election.polling = true;
	osm_transport_run(sm->transport, 1, send_poll, polled, sm);
}

void osm_election_init(struct osm_sm *sm)
{
	sm->election.state = sm->settings.config->sm_inactive
				     ? IB_SM_NOT_ACTIVE
				     : IB_SM_DISCOVERING;
	osm_timer_init(&sm->election.timer, sm->options.clock, poll_master, sm);
}

static bool must_yield(const struct osm_sm *sm, const struct ib_sm_info *rival)
{
	const struct osm_config *config = sm->settings.config;
	bool outranks = rival->priority != config->sm_priority
				? rival->priority > config->sm_priority
				: rival->guid < sm->port_guid;

	if (config->ignore_other_sm ||
	    rival->guid == sm->election.handed_over_by)
		return false;
	/* Without the SM_Key, any host could stop us by claiming to be master.
	 */
	if (sm->election.state == IB_SM_MASTER)
		return rival->state == IB_SM_MASTER && outranks &&
		       rival->sm_key == config->sm_key;
	return rival->state == IB_SM_MASTER ||
	       (rival->state == IB_SM_DISCOVERING && outranks);
}

static void stand_by(struct osm_sm *sm, const struct osm_rival *rival)
{
	struct osm_election *e = &sm->election;

	if (e->master_guid != rival->info.guid)
		osm_log_event(sm->log, OSM_LOG_INFO, "sm.standby",
			      "Standing by: the manager on %s, with priority "
			      "%u, has the "
			      "subnet. Nothing is written while it answers.",
			      osm_port_label(rival->port).text,
			      rival->info.priority);
	osm_sm_status(sm, "Standing by for 0x%016" PRIx64, rival->info.guid);
	e->state = IB_SM_STANDBY;
	e->master_guid = rival->info.guid;
	e->misses = 0;
	e->poll = osm_port_smp(rival->port, IB_SMP_SM_INFO, poll_answered);
	e->poll.lane = NULL;
	e->poll.subject = NULL;
	osm_timer_start(&e->timer,
			OSM_MS(sm->settings.config->sminfo_polling_timeout));
}

static void ignore(void *data, const struct osm_smp *smp)
{
}

void osm_election_acknowledge(void *data, unsigned index)
{
	struct osm_sm *sm = data;
	const GArray *rivals = sm->sweep.discovery.rivals;

	for (unsigned i = 0; i < rivals->len; i++) {
		const struct osm_rival *rival =
			&g_array_index(rivals, struct osm_rival, i);
		struct osm_smp smp =
			osm_port_smp(rival->port, IB_SMP_SM_INFO, ignore);

		smp.method = IB_METHOD_SET;
		smp.attr_mod = ACKNOWLEDGE;
		describe_self(sm, true, smp.data);
		if (rival->info.guid == sm->election.handed_over_by)
			osm_transport_send(sm->transport, &smp);
	}
	sm->election.handed_over_by = 0;
}

bool osm_election_decide(struct osm_sm *sm, const GArray *rivals)
{
	struct osm_election *e = &sm->election;

	for (unsigned i = 0; i < rivals->len; i++) {
		const struct osm_rival *rival =
			&g_array_index(rivals, struct osm_rival, i);

		if (must_yield(sm, &rival->info)) {
			stand_by(sm, rival);
			return false;
		}
	}
	if (e->master_guid)
		osm_log_event(
			sm->log, OSM_LOG_INFO, "sm.master",
			"Taking the subnet over from the manager 0x%016" PRIx64
			".",
			e->master_guid);
	e->master_guid = 0;
	e->state = IB_SM_MASTER;
	return true;
}
