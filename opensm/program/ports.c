/* PortInfo. A Set is made over the bytes last read, so unknown bits survive. */
#include <string.h>

#include "opensm/fabric/vports.h"
#include "opensm/program/parts.h"

/* Each host that is asked sends the SA a handful of joins and path queries. */
enum { REREGISTRATIONS_PER_SECOND = 7000 };

#define WANT(field, value) IB_SET(want, port_info, field, value)

/*
 * Other managers run links with fewer VLs than they can have, and a change
 * takes the link down. So a live link keeps its VLs, unless max_op_vls is set
 * below its default or the routes need more.
 */
static bool keeps_its_vls(const struct osm_program *p,
			  const struct osm_port *port)
{
	const struct osm_port *far = port->peer;
	unsigned vls;

	if (p->config->max_op_vls < IB_VLS_15 || !far ||
	    osm_port_state(port) == IB_STATE_INIT ||
	    (!osm_port_is_live(port) && !osm_port_is_live(far)))
		return false;
	vls = MIN(OSM_PORT(port, operational_vls),
		  OSM_PORT(far, operational_vls));
	return vls && (!osm_port_uses_engine_vls(p, port) ||
		       ib_data_vls(vls) >= p->plan->routes->n_vls);
}

unsigned osm_port_planned_vls(const struct osm_program *p,
			      const struct osm_port *port)
{
	const struct osm_port *far = port->peer ? port->peer : port;
	unsigned possible = MIN(OSM_PORT(port, vl_cap), OSM_PORT(far, vl_cap));

	if (keeps_its_vls(p, port))
		return OSM_PORT(port, operational_vls);
	return MAX(MIN(possible, p->config->max_op_vls), IB_VLS_1);
}

bool osm_port_has_planned_vls(const struct osm_program *p,
			      const struct osm_port *port)
{
	return OSM_PORT(port, operational_vls) == osm_port_planned_vls(p, port);
}

/*
 * A running host caches the SM's LID and SL, and Linux reads them again only
 * on an event such as ClientReregister. So such a port gets the SM's address
 * only in a Set with that bit, once the SA is there to answer it.
 */
static bool can_reregister(const struct osm_program *p,
			   const struct osm_port *port)
{
	return osm_is_end_port(port) && !p->config->no_clients_rereg &&
	       OSM_PORT(port, capability_mask) & IB_CAP_CLIENT_REREGISTER &&
	       osm_port_is_live(port);
}

bool osm_port_must_reregister(const struct osm_program *p,
			      const struct osm_port *port)
{
	return can_reregister(p, port) &&
	       (port->must_reregister ||
		OSM_PORT(port, sm_lid) != osm_planned_sm_lid(p) ||
		OSM_PORT(port, sm_sl) != p->config->sm_sl);
}

static void want_sm_address(const struct osm_program *p, uint8_t *want)
{
	WANT(sm_lid, osm_planned_sm_lid(p));
	WANT(sm_sl, p->config->sm_sl);
}

static void want_address(const struct osm_program *p,
			 const struct osm_port *port, uint8_t *want)
{
	const struct osm_config *config = p->config;

	WANT(m_key, p->plan->ports[port->id].m_key);
	WANT(m_key_lease_period, config->m_key_lease_period);
	WANT(m_key_protect, config->m_key_protection_level);
	WANT(gid_prefix, config->subnet_prefix);
	WANT(lid, p->plan->ports[port->id].lid);
	WANT(lmc, p->plan->ports[port->id].lmc);
	WANT(subnet_timeout, config->subnet_timeout);
	if (!can_reregister(p, port))
		want_sm_address(p, want);
}

/* If the option names nothing that the port supports, nothing changes. */
static unsigned to_enable(unsigned forced, unsigned supported, unsigned enabled)
{
	return forced & supported ? forced & supported : enabled;
}

static void want_rates(const struct osm_config *config,
		       const struct osm_port *port, uint8_t *want)
{
	WANT(width_enabled, to_enable(config->force_link_width,
				      OSM_PORT(port, width_supported),
				      OSM_PORT(port, width_enabled)));
	WANT(speed_enabled, to_enable(config->force_link_speed,
				      OSM_PORT(port, speed_supported),
				      OSM_PORT(port, speed_enabled)));
	if (!osm_port_has_extended_speeds(port))
		return;
	if (config->force_link_speed_ext != IB_SPEED_EXT_NONE)
		WANT(speed_ext_enabled,
		     to_enable(config->force_link_speed_ext,
			       OSM_PORT(port, speed_ext_supported),
			       OSM_PORT(port, speed_ext_enabled)));
	else if (OSM_PORT(port, speed_ext_enabled))
		WANT(speed_ext_enabled, IB_SPEED_EXT_NONE);
}

static unsigned enforcement(const struct osm_program *p,
			    const struct osm_port *port)
{
	return osm_port_pkey_capacity(port) ? p->config->part_enforce : 0;
}

static void want_enforcement(const struct osm_program *p,
			     const struct osm_port *port, uint8_t *want)
{
	WANT(enforce_inbound,
	     enforcement(p, port) & OSM_ENFORCE_IN &&
		     OSM_SWITCH(port->node, inbound_enforcement_cap));
	WANT(enforce_outbound,
	     enforcement(p, port) & OSM_ENFORCE_OUT &&
		     OSM_SWITCH(port->node, outbound_enforcement_cap));
}

static void want_link(const struct osm_program *p, const struct osm_port *port,
		      uint8_t *want)
{
	const struct osm_config *config = p->config;
	const struct osm_node *node = port->node;
	bool faces_end_port = osm_is_end_port(port->peer);

	WANT(neighbor_mtu,
	     MAX(MIN(OSM_PORT(port, mtu_cap), OSM_PORT(port->peer, mtu_cap)),
		 IB_MTU_256));
	/* OperationalVLs can change only in Init. */
	if (osm_port_state(port) == IB_STATE_INIT)
		WANT(operational_vls, osm_port_planned_vls(p, port));
	/* A port that sleeps when its link is lost never comes back by itself.
	 */
	if (OSM_PORT(port, link_down_default) == IB_PHYS_SLEEP)
		WANT(link_down_default, IB_PHYS_POLLING);
	WANT(local_phy_errors, config->local_phy_errors_threshold);
	WANT(overrun_errors, config->overrun_errors_threshold);
	want_rates(config, port, want);
	if (node->info.node_type == IB_TYPE_ROUTER)
		WANT(hoq_life, config->leaf_head_of_queue_lifetime);
	if (!osm_is_switch(node))
		return;
	WANT(hoq_life, faces_end_port ? config->leaf_head_of_queue_lifetime
				      : config->head_of_queue_lifetime);
	WANT(vl_stall_count, faces_end_port ? config->leaf_vl_stall_count
					    : config->vl_stall_count);
	/* With its old P_Keys, a live port would filter out its tenants. */
	if (!enforcement(p, port) || !osm_port_is_live(port) ||
	    osm_pkeys_are_set(p, port))
		want_enforcement(p, port, want);
}

static void want_port(const struct osm_program *p, const struct osm_port *port,
		      uint8_t *want)
{
	memcpy(want, port->info, IB_SMP_DATA_SIZE);
	if (osm_is_end_port(port))
		want_address(p, port, want);
	if (osm_port_qos(p, port) && OSM_PORT(port, vl_cap) > IB_VLS_1)
		WANT(vl_high_limit, osm_port_qos(p, port)->high_limit);
	if (port->peer)
		want_link(p, port, want);
	else if (!port->num && OSM_SWITCH(port->node, enhanced_port0))
		WANT(neighbor_mtu, MAX(OSM_PORT(port, mtu_cap), IB_MTU_256));
}

#define DIFFERS(field) (IB_GET(want, port_info, field) != OSM_PORT(port, field))

/*
 * Agents may leave fields out, and are forgiven for that; ibsim leaves out the
 * M_Key. But a port needs these to be reached, and to keep tenants apart.
 */
static bool lacks_essentials(const struct osm_port *port, const uint8_t *want)
{
	return DIFFERS(lid) || DIFFERS(lmc) || DIFFERS(sm_lid) ||
	       DIFFERS(gid_prefix) ||
	       (DIFFERS(m_key) && OSM_PORT(port, m_key)) ||
	       (DIFFERS(enforce_inbound) && !OSM_PORT(port, enforce_inbound)) ||
	       (DIFFERS(enforce_outbound) && !OSM_PORT(port, enforce_outbound));
}

bool osm_port_is_set(const struct osm_program *p, const struct osm_port *port)
{
	uint8_t want[IB_SMP_DATA_SIZE];
	uint64_t difference;

	want_port(p, port, want);
	difference = osm_difference(want, port->info);
	return port->fresh && (!difference || (difference == port->echo &&
					       !lacks_essentials(port, want)));
}

void osm_port_final_info(const struct osm_program *p,
			 const struct osm_port *port, uint8_t *want)
{
	memcpy(want, port->info, IB_SMP_DATA_SIZE);
	if (!osm_port_is_set(p, port))
		want_port(p, port, want);
	if (osm_port_must_reregister(p, port))
		want_sm_address(p, want);
	if (!port->peer)
		return;
	WANT(operational_vls, osm_port_planned_vls(p, port));
	if (osm_is_switch(port->node))
		want_enforcement(p, port, want);
}

/* Takes the PortInfo that a port shows after a Set that it has accepted. */
static void take_result(struct osm_program *p, struct osm_port *port,
			const uint8_t *info)
{
	uint8_t want[IB_SMP_DATA_SIZE];

	osm_port_take_info(port, info);
	if (!OSM_PORT(port, m_key))
		port->m_key = p->plan->ports[port->id].m_key;
	IB_SET(port->info, port_info, client_reregister, 0);
	want_port(p, port, want);
	port->echo = osm_difference(want, port->info);
	if (port->echo && lacks_essentials(port, want))
		osm_note_refusal(p, port, OSM_SET_NOT_KEPT);
}

static void read_after_echo(void *data, const struct osm_smp *smp)
{
	if (smp->status)
		osm_note_refusal(data, smp->subject, smp->status);
	else
		take_result(data, smp->subject, smp->data);
}

static void read_after_failure(void *data, const struct osm_smp *smp)
{
	const struct osm_program *p = data;
	struct osm_port *port = smp->subject;
	unsigned sm_lid = IB_GET(smp->data, port_info, sm_lid);

	/* If another manager has had it meanwhile, discovery must see that. */
	if (!smp->status && (sm_lid == OSM_PORT(port, sm_lid) ||
			     sm_lid == osm_planned_sm_lid(p)))
		osm_port_take_info(port, smp->data);
}

static void port_was_set(void *data, const struct osm_smp *smp)
{
	struct osm_program *p = data;
	struct osm_port *port = smp->subject;
	/* No port is in the state "no change": that is our own Set, sent back.
	 */
	bool is_echo =
		OSM_PORT(port, phys_state) != IB_PHYS_NO_CHANGE &&
		IB_GET(smp->data, port_info, phys_state) == IB_PHYS_NO_CHANGE;
	bool had_other_sm = osm_is_end_port(port) && OSM_PORT(port, sm_lid) &&
			    OSM_PORT(port, sm_lid) != osm_planned_sm_lid(p);
	struct osm_smp get;

	if (smp->timeouts || (p->follows_another && had_other_sm))
		port->info_doubtful = p->needs_audit = true;
	if (!smp->status && !is_echo) {
		take_result(p, port, smp->data);
		return;
	}
	/* A refusal may only mean that an earlier try has armed the port. */
	port->fresh = false;
	osm_note_refusal(p, port, smp->status);
	if (!smp->status)
		port->m_key = p->plan->ports[port->id].m_key;
	get = osm_port_smp(port, IB_SMP_PORT_INFO,
			   smp->status ? read_after_failure : read_after_echo);
	osm_transport_send(p->transport, &get);
}

static void state_was_set(void *data, const struct osm_smp *smp)
{
	struct osm_port *port = smp->subject;
	enum ib_port_state was = osm_port_state(port);

	port_was_set(data, smp);
	if (!smp->status && osm_port_state(port) == was)
		osm_note_refusal(data, port, OSM_SET_NOT_KEPT);
}

/* These fields take 0 for "no change". */
#define KEEP_IF_SAME(field)                                                  \
	do {                                                                 \
		if (IB_GET(want, port_info, field) == OSM_PORT(port, field)) \
			WANT(field, 0);                                      \
	} while (0)

static struct osm_smp port_set(struct osm_program *p, struct osm_port *port,
			       enum ib_port_state state)
{
	struct osm_smp smp = osm_port_smp(port, IB_SMP_PORT_INFO, port_was_set);
	uint8_t *want = smp.data;

	smp.method = IB_METHOD_SET;
	if (state != IB_STATE_NO_CHANGE) {
		smp.done = state_was_set;
		smp.min_timeout_ms = p->config->long_transaction_timeout;
	}
	want_port(p, port, want);
	WANT(state, state);
	WANT(phys_state, IB_PHYS_NO_CHANGE);
	WANT(client_reregister, 0);
	KEEP_IF_SAME(link_down_default);
	KEEP_IF_SAME(width_enabled);
	KEEP_IF_SAME(speed_enabled);
	KEEP_IF_SAME(speed_ext_enabled);
	osm_note_refusal(p, port, 0);
	p->writes.ports++;
	return smp;
}

/*
 * If another manager has made the port Active since we read it, our Set may
 * have given a running host a new SM address without a word.
 */
static void settings_were_set(void *data, const struct osm_smp *smp)
{
	struct osm_port *port = smp->subject;
	bool was_live = osm_port_is_live(port);

	port_was_set(data, smp);
	port->must_reregister |= !was_live && osm_port_is_live(port);
}

void osm_set_port(struct osm_program *p, struct osm_port *port,
		  enum ib_port_state state)
{
	struct osm_smp smp = port_set(p, port, state);

	if (state == IB_STATE_NO_CHANGE)
		smp.done = settings_were_set;
	osm_transport_send(p->transport, &smp);
}

static void port_was_asked(void *data, const struct osm_smp *smp)
{
	const struct osm_program *p = data;
	struct osm_port *port = smp->subject;

	port_was_set(data, smp);
	/* A failed Set may have changed the address and raised no event. */
	port->must_reregister = smp->status;
	/* A port that does not show its SL must not be asked in every sweep. */
	if (!smp->status)
		IB_SET(port->info, port_info, sm_sl, p->config->sm_sl);
}

void osm_ask_to_reregister(struct osm_program *p, struct osm_port *port)
{
	struct osm_smp smp;

	port->must_reregister = osm_port_must_reregister(p, port);
	if (!port->fresh || !port->must_reregister)
		return;
	smp = port_set(p, port, IB_STATE_NO_CHANGE);
	smp.done = port_was_asked;
	want_sm_address(p, smp.data);
	IB_SET(smp.data, port_info, client_reregister, 1);
	p->writes.reregistrations++;
	if (port->vports)
		port->vports->must_reregister = true;
	osm_transport_send(p->transport, &smp);
	osm_transport_pace(p->transport,
			   OSM_SECONDS(1) / REREGISTRATIONS_PER_SECOND);
}
