/* Gives each device the congestion settings that it does not hold yet. */
#include "opensm/config/congestion.h"

#include <string.h>

#include "opensm/agents/parts.h"

enum { MAX_FAILURES = 3, UNSUPPORTED = UINT16_MAX };

/* Why a port lacks some of its settings. */
enum shortfall { NO_SUPPORT, NO_ANSWER, NO_ROOM, N_SHORTFALLS, NO_SHORTFALL };

static const uint8_t *part_of(GBytes *settings, unsigned part)
{
	return (const uint8_t *)g_bytes_get_data(settings, NULL) +
	       (size_t)part * IB_GMP_DATA_SIZE;
}

static unsigned n_parts(GBytes *settings)
{
	return settings ? g_bytes_get_size(settings) / IB_GMP_DATA_SIZE : 0;
}

static void answered(void *data, const struct osm_smp *smp)
{
	struct osm_class *c = data;
	struct osm_agent *agent = smp->subject;
	unsigned part = smp->attr_id == IB_CC_TABLE
				? OSM_CC_FIRST_BLOCK + smp->attr_mod
				: smp->attr_id == IB_CC_CA_SETTING;
	struct osm_smp set = *smp;

	set.payload = part_of(c->view->settings.congestion, part);
	agent->status = smp->status ? smp->status : agent->status;
	c->news += smp->method == IB_METHOD_SET && !smp->status;
	if (smp->status || smp->method == IB_METHOD_SET ||
	    !memcmp(set.payload, smp->payload,
		    part ? IB_SIZE(cc_ca) : IB_SIZE(cc_switch)))
		return;
	set.method = IB_METHOD_SET;
	osm_transport_send(c->transport, &set);
}

static bool table_fits(const struct osm_class *c, const struct osm_agent *agent)
{
	return n_parts(c->view->settings.congestion) - OSM_CC_FIRST_BLOCK <=
	       agent->capabilities;
}

/* Reads the part first, unless we have given the device one before. */
static void send_part(struct osm_class *c, struct osm_agent *agent,
		      uint16_t attr_id, unsigned part)
{
	GBytes *settings = c->view->settings.congestion;
	struct osm_smp smp = osm_agent_get(agent, attr_id, answered);

	smp.m_key = c->view->settings.config->cc_key;
	smp.attr_mod = attr_id == IB_CC_TABLE ? part - OSM_CC_FIRST_BLOCK : 0;
	if (part < n_parts(agent->holds)) {
		smp.method = IB_METHOD_SET;
		smp.payload = part_of(settings, part);
	}
	if (!smp.payload ||
	    memcmp(smp.payload, part_of(agent->holds, part),
		   IB_GMP_DATA_SIZE) != 0 ||
	    n_parts(settings) != n_parts(agent->holds))
		osm_transport_send(c->transport, &smp);
}

static void send_parts(struct osm_class *c, struct osm_agent *agent)
{
	unsigned end = n_parts(c->view->settings.congestion);

	if (osm_is_switch(agent->end->port->node)) {
		send_part(c, agent, IB_CC_SWITCH_SETTING, OSM_CC_SWITCH);
		return;
	}
	send_part(c, agent, IB_CC_CA_SETTING, OSM_CC_CA);
	for (unsigned part = OSM_CC_FIRST_BLOCK;
	     part < end && table_fits(c, agent); part++)
		send_part(c, agent, IB_CC_TABLE, part);
}

static void introduced(void *data, const struct osm_smp *smp)
{
	struct osm_agent *agent = smp->subject;

	if (smp->status == OSM_SMP_SILENCE) {
		agent->status = smp->status;
		return;
	}
	agent->introduced = true;
	agent->capabilities =
		smp->status ? UNSUPPORTED
			    : IB_GET(smp->payload, cc_info, table_blocks);
	if (!smp->status)
		send_parts(data, agent);
}

static void feed(void *data, unsigned end)
{
	struct osm_class *c = data;
	struct osm_agent *agent = osm_class_agent(c, end);
	struct osm_smp smp = osm_agent_get(agent, IB_CC_INFO, introduced);

	if (!agent->lid || agent->failures >= MAX_FAILURES ||
	    agent->holds == c->view->settings.congestion)
		return;
	agent->status = 0;
	smp.m_key = c->view->settings.config->cc_key;
	if (!agent->introduced)
		osm_transport_send(c->transport, &smp);
	else if (agent->capabilities != UNSUPPORTED)
		send_parts(c, agent);
}

static void report(struct osm_class *c, const unsigned *counts,
		   const struct osm_agent **examples)
{
	static const char *const texts[] = {
		[NO_SUPPORT] = "Congestion control is not supported",
		[NO_ANSWER] =
			"Check cc_key, as congestion control gets no answer or is refused",
		[NO_ROOM] = "cc_cct does not fit, so the old table stays"
	};
	g_auto(osm_notes) notes = { 0 };

	if (c->news)
		osm_log_event(c->all->log, OSM_LOG_INFO, "congestion.set",
			      "Wrote %u setting%s of congestion control.",
			      c->news, c->news == 1 ? "" : "s");
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		if (counts[i])
			osm_note(&notes,
				 i == NO_SUPPORT ? OSM_LOG_INFO
						 : OSM_LOG_WARNING,
				 "congestion.unset", "%s on %u port%s %s.",
				 texts[i], counts[i],
				 counts[i] == 1 ? "," : "s, such as",
				 osm_port_label(examples[i]->end->port).text);
	osm_faults_report(c->all->faults, OSM_CHECK_CONGESTION, &notes);
}

static enum shortfall shortfall_of(const struct osm_class *c,
				   const struct osm_agent *agent)
{
	if (agent->status)
		return NO_ANSWER;
	if (agent->capabilities == UNSUPPORTED)
		return NO_SUPPORT;
	return agent->end->port->num && !table_fits(c, agent) ? NO_ROOM
							      : NO_SHORTFALL;
}

static void programmed(void *data)
{
	struct osm_class *c = data;
	const struct osm_agent *examples[N_SHORTFALLS];
	unsigned counts[N_SHORTFALLS] = { 0 };

	for (unsigned end = 0; end < c->view->n_ends; end++) {
		struct osm_agent *agent = osm_class_agent(c, end);
		enum shortfall shortfall = shortfall_of(c, agent);

		if (!agent->lid)
			continue;
		g_bytes_unref(agent->holds);
		agent->holds =
			agent->status
				? NULL
				: g_bytes_ref(c->view->settings.congestion);
		agent->failures = agent->status ? agent->failures + 1 : 0;
		if (shortfall != NO_SHORTFALL && !counts[shortfall]++)
			examples[shortfall] = agent;
	}
	report(c, counts, examples);
	if (c->all->done)
		c->all->done(c->all->data);
	else if (c->all->view != c->view)
		osm_timer_start(&c->timer, 0);
}

void osm_congestion_program(void *data)
{
	struct osm_class *c = data;
	const struct osm_view *view = c->all->view;

	if (!view || !view->settings.congestion)
		return;
	/* A reload gives those that have failed new tries. */
	for (unsigned end = 0;
	     c->view && c->view->settings.config != view->settings.config &&
	     end < c->view->n_ends;
	     end++)
		osm_class_agent(c, end)->failures = 0;
	if (!osm_class_run(c, view->settings.config->cc_max_outstanding_mads,
			   feed, programmed) &&
	    c->all->done)
		c->all->done(c->all->data);
}
