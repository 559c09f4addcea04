/* The SMPs that others send us: traps and SMInfo. */
#include <inttypes.h>
#include <string.h>

#include "opensm/manager/parts.h"

enum {
	FOLD_MS = 2, /* Both ends of a cable report it within this time. */
	TRAP_WINDOW_SECONDS = 60,
	MOST_TRAPS_LOGGED = 20,
};

static const struct osm_port *port_with_lid(const struct osm_sm *sm,
					    unsigned lid)
{
	osm_each_node(sm->fabric, node)
		for (unsigned p = 0;
		     p <= (osm_is_switch(node) ? 0 : node->info.num_ports); p++)
			if (node->ports[p].known &&
			    OSM_PORT(&node->ports[p], lid) == lid)
				return &node->ports[p];
	return NULL;
}

static char *explain(const struct ib_notice *notice)
{
	const uint8_t *d = notice->details;
	unsigned port = IB_GET(d, trap_129, port);

	switch (notice->trap_number) {
	case IB_TRAP_LINK_STATE:
		return g_strdup("a link has changed");
	case IB_TRAP_LINK_INTEGRITY:
		return g_strdup_printf(
			"port %u has many link errors; check its cable", port);
	case IB_TRAP_BUFFER_OVERRUN:
		return g_strdup_printf(
			"port %u overran its buffers; check its cable", port);
	case IB_TRAP_FLOW_CONTROL:
		return g_strdup_printf(
			"port %u got no flow control updates; check its cable",
			port);
	case IB_TRAP_LOCAL_CHANGE:
		return g_strdup(
			"its capabilities or its description have changed");
	case IB_TRAP_SYSTEM_IMAGE_GUID:
		return g_strdup("its system image GUID has changed");
	case IB_TRAP_BAD_M_KEY:
		return g_strdup_printf(
			"LID %u used a wrong M_Key on attribute 0x%04x",
			(unsigned)IB_GET(d, trap_256, lid),
			(unsigned)IB_GET(d, trap_256, attr_id));
	case IB_TRAP_BAD_P_KEY:
	case IB_TRAP_BAD_Q_KEY:
		return g_strdup_printf(
			"a packet from LID %u to LID %u had a wrong %s",
			(unsigned)IB_GET(d, trap_257, lid1),
			(unsigned)IB_GET(d, trap_257, lid2),
			notice->trap_number == IB_TRAP_BAD_P_KEY ? "P_Key"
								 : "Q_Key");
	case IB_TRAP_SWITCH_BAD_P_KEY:
		return g_strdup_printf("port %u stopped a packet from LID %u "
				       "to LID %u in partition 0x%04x",
				       (unsigned)IB_GET(d, trap_259, port),
				       (unsigned)IB_GET(d, trap_259, lid1),
				       (unsigned)IB_GET(d, trap_259, lid2),
				       (unsigned)IB_GET(d, trap_259, pkey) &
					       IB_PKEY_BASE);
	default:
		return g_strdup("an event that has no meaning here");
	}
}

void osm_sm_end_trap_window(void *data)
{
	struct osm_sm *sm = data;

	if (sm->traps_logged > MOST_TRAPS_LOGGED)
		osm_log_event(sm->log, OSM_LOG_WARNING, "trap.flood",
			      "%u more traps within %d s were not logged.",
			      sm->traps_logged - MOST_TRAPS_LOGGED,
			      TRAP_WINDOW_SECONDS);
	sm->traps_logged = 0;
}

/* A trap that starts a sweep says little: the sweep says what has changed. */
static void log_trap(struct osm_sm *sm, const struct ib_notice *notice,
		     bool routine)
{
	const struct osm_port *issuer;
	g_autofree char *meaning = NULL;

	if (routine && !(sm->settings.config->log_flags & OSM_LOG_FLAG_VERBOSE))
		return;
	if (!osm_timer_running(&sm->trap_timer))
		osm_timer_start(&sm->trap_timer,
				OSM_SECONDS(TRAP_WINDOW_SECONDS));
	if (sm->traps_logged++ >= MOST_TRAPS_LOGGED)
		return;
	issuer = port_with_lid(sm, notice->issuer_lid);
	meaning = notice->is_generic ? explain(notice)
				     : g_strdup("a vendor's own event");
	osm_log_event(sm->log, routine ? OSM_LOG_VERBOSE : OSM_LOG_WARNING,
		      "trap", "Trap %u from LID %u, %s: %s.",
		      notice->trap_number, notice->issuer_lid,
		      issuer ? issuer->node->label : "not known", meaning);
}

/* Makes the trap its own TrapRepress. */
static void take_trap(struct osm_sm *sm, uint8_t *smp)
{
	struct ib_notice notice;
	bool link, change;

	ib_notice_unpack(&notice, IB_AT(smp, smp, data));
	link = notice.is_generic && notice.trap_number == IB_TRAP_LINK_STATE;
	change = notice.is_generic &&
		 (notice.trap_number == IB_TRAP_LOCAL_CHANGE ||
		  notice.trap_number == IB_TRAP_SYSTEM_IMAGE_GUID);
	log_trap(sm, &notice, link || change);
	osm_sa_forward(sm->sa, IB_AT(smp, smp, data));
	if (change)
		g_hash_table_add(sm->changed_lids,
				 GUINT_TO_POINTER(notice.issuer_lid));
	if (link && sm->settings.config->sweep_on_trap)
		osm_sweep_for_links(sm, notice.issuer_lid, OSM_MS(FOLD_MS));
	if (change && sm->settings.config->sweep_on_trap)
		osm_sweep_request(sm, "trap 144", OSM_MS(FOLD_MS));
	IB_SET(smp, smp, method, IB_METHOD_TRAP_REPRESS);
	IB_SET(smp, smp, m_key, sm->settings.config->m_key);
}

void osm_sm_receive(void *data, const struct osm_mad_addr *from,
		    const uint8_t *request, size_t size)
{
	struct osm_sm *sm = data;
	unsigned mgmt_class = IB_GET(request, mad, mgmt_class);
	struct osm_binding *binding = sm->routed;
	uint8_t mad[IB_MAD_SIZE] = { 0 };

	if (ib_is_response(request) || sm->stopping)
		return;
	memcpy(mad, request, MIN(size, sizeof(mad)));
	if (IB_GET(mad, mad, method) == IB_METHOD_TRAP)
		take_trap(sm, mad);
	else
		osm_election_answer(sm, mad);
	/* The hop pointer and the paths go back just as they came. */
	if (mgmt_class == IB_CLASS_DR_SMP) {
		binding = osm_transport_binding(sm->transport);
		IB_SET(mad, dr_smp, returning, 1);
	}
	osm_vendor_send(binding, from, mad, sizeof(mad), 0, NULL);
}
