/* Reads one device, as far as what we know of it may be out of date. */
#include <string.h>

#include "opensm/discover/parts.h"

void osm_forget_tables(struct osm_node *node)
{
	memset(node->lft_known, 0, sizeof(node->lft_known));
	node->switch_echo = 0;
	node->mft_known = node->refuses_mft_top = false;
	node->adaptive_routing_known = false;
	osm_each_port_of(node, port)
		osm_port_doubt(port);
}

static void got_description(void *data, const struct osm_smp *smp)
{
	struct osm_discovery *d = data;
	struct osm_node *node = ((struct osm_port *)smp->subject)->node;
	g_autofree char *was = g_strdup(node->label);
	bool had_one = *node->description;

	node->described = smp->status != OSM_SMP_SILENCE;
	if (smp->status)
		return;
	memcpy(node->description, smp->data, IB_SMP_DATA_SIZE);
	osm_node_name(node,
		      d->names ? g_hash_table_lookup(d->names, node) : NULL);
	if (had_one && !g_str_equal(was, node->label)) {
		d->learned = true;
		osm_note(&d->events, OSM_LOG_INFO, "node.renamed",
			 "%s is now %s.", was, node->label);
	}
}

static void ask(struct osm_discovery *d, struct osm_port *port,
		uint16_t attr_id,
		void (*done)(void *data, const struct osm_smp *smp))
{
	struct osm_smp smp = osm_port_smp(port, attr_id, done);

	osm_transport_send(d->transport, &smp);
}

/* The switch at the far end may have restarted, and its trap may be lost. */
static void doubt_far_switch(const struct osm_port *port)
{
	const struct osm_port *far =
		port->node->scratch ? osm_scratch(port)->last_peer : port->peer;

	if (far && (!far->node->scratch || !far->present))
		far->node->switch_info_fresh = false;
}

static void take_port_info(struct osm_discovery *d, struct osm_port *port,
			   const uint8_t *info)
{
	bool was_active = osm_port_state(port) == IB_STATE_ACTIVE;
	uint32_t capabilities = OSM_PORT(port, capability_mask) |
				IB_GET(info, port_info, capability_mask);

	d->learned |= !port->known ||
		      memcmp(port->info, info, sizeof(port->info)) != 0;
	osm_port_take_info(port, info);
	if (was_active && osm_port_state(port) != IB_STATE_ACTIVE) {
		port->has_left_active = true;
		doubt_far_switch(port);
	}
	port->leads_to_silence &= osm_port_state(port) >= IB_STATE_INIT;
	/* The election must see all managers, which only a whole walk shows. */
	if (osm_is_end_port(port) && port != d->fabric->local &&
	    capabilities & IB_CAP_IS_SM)
		d->walk->must_widen |= d->walk->is_local;
	if (d->focus)
		g_hash_table_add(d->walk->ports_read, port);
}

static void got_port(void *data, const struct osm_smp *smp)
{
	struct osm_discovery *d = data;
	struct osm_port *port = smp->subject;

	if (smp->status)
		return;
	take_port_info(d, port, smp->data);
	/* Only now do we know that the port may be hiding its real speed. */
	if (osm_port_has_extended_speeds(port) &&
	    !(smp->attr_mod & IB_MOD_EXTENDED_SPEEDS) &&
	    (!OSM_PORT(port, speed_ext_active) ||
	     OSM_PORT(port, capability_mask2) & IB_CAP2_EXTENDED_SPEEDS2)) {
		port->fresh = false;
		ask(d, port, IB_SMP_PORT_INFO, got_port);
	}
}

void osm_read_port(struct osm_discovery *d, struct osm_port *port)
{
	port->fresh = false;
	ask(d, port, IB_SMP_PORT_INFO, got_port);
}

static void ask_outer_ports(struct osm_discovery *d, struct osm_node *node)
{
	osm_each_port_of(node, port)
		if (port->num && !port->fresh)
			ask(d, port, IB_SMP_PORT_INFO, got_port);
}

static bool take_port0(struct osm_discovery *d, const struct osm_smp *smp)
{
	struct osm_port *port = smp->subject;

	if (smp->status)
		return false;
	if (OSM_PORT(port, lid) != IB_GET(smp->data, port_info, lid) ||
	    (!d->is_copy &&
	     OSM_PORT(port, sm_lid) != IB_GET(smp->data, port_info, sm_lid)))
		osm_forget_tables(port->node);
	take_port_info(d, port, smp->data);
	return true;
}

static void got_port0_after_clearing(void *data, const struct osm_smp *smp)
{
	if (take_port0(data, smp))
		ask_outer_ports(data, ((struct osm_port *)smp->subject)->node);
}

static void cleared_change(void *data, const struct osm_smp *smp)
{
	struct osm_node *node = ((struct osm_port *)smp->subject)->node;

	if (!smp->status)
		memcpy(node->switch_info, smp->data, sizeof(node->switch_info));
	if (node->ports->fresh)
		ask_outer_ports(data, node);
	else
		ask(data, node->ports, IB_SMP_PORT_INFO,
		    got_port0_after_clearing);
}

/* The flag is cleared first, so that no change after the reading is missed. */
static void read_switch(struct osm_discovery *d, struct osm_node *node)
{
	struct osm_smp smp =
		osm_port_smp(node->ports, IB_SMP_SWITCH_INFO, cleared_change);

	if (!OSM_SWITCH(node, port_state_change) || d->only_reads ||
	    (!d->in_charge && OSM_PORT(node->ports, sm_lid))) {
		ask_outer_ports(d, node);
		return;
	}
	osm_each_port_of(node, port)
		port->fresh &= !port->num;
	smp.method = IB_METHOD_SET;
	memcpy(smp.data, node->switch_info, sizeof(smp.data));
	IB_SET(smp.data, switch_info, lft_top, osm_switch_lft_top(node));
	osm_transport_send(d->transport, &smp);
}

static void got_port0(void *data, const struct osm_smp *smp)
{
	if (take_port0(data, smp))
		read_switch(data, ((struct osm_port *)smp->subject)->node);
}

/*
 * If a switch restarts just before we clear PortStateChange, only the lost LID
 * of its port 0 shows that. So port 0 is read after the clearing, unless we
 * need its SM LID first, to know whether the flag is ours to clear.
 */
static bool clears_before_port0(const struct osm_discovery *d,
				const struct osm_node *node)
{
	return OSM_SWITCH(node, port_state_change) && d->in_charge &&
	       !d->only_reads && node->ports->known;
}

static void got_switch(void *data, const struct osm_smp *smp)
{
	struct osm_discovery *d = data;
	struct osm_port *port0 = smp->subject;
	struct osm_node *node = port0->node;

	if (smp->status)
		return;
	d->learned |= memcmp(node->switch_info, smp->data,
			     sizeof(node->switch_info)) != 0;
	if (!d->is_copy && OSM_SWITCH(node, lft_top) !=
				   IB_GET(smp->data, switch_info, lft_top))
		osm_forget_tables(node);
	memcpy(node->switch_info, smp->data, sizeof(node->switch_info));
	node->switch_info_known = node->switch_info_fresh = true;
	if (OSM_SWITCH(node, port_state_change))
		osm_each_port_of(node, port)
			port->fresh = false;
	if (port0->fresh || clears_before_port0(d, node))
		read_switch(d, node);
	else
		ask(d, port0, IB_SMP_PORT_INFO, got_port0);
}

void osm_visit(struct osm_discovery *d, struct osm_port *port)
{
	struct osm_node *node = port->node;

	if (!node->described)
		ask(d, port, IB_SMP_NODE_DESC, got_description);
	if (!osm_is_switch(node)) {
		if (!port->fresh)
			ask(d, port, IB_SMP_PORT_INFO, got_port);
	} else if (!node->switch_info_fresh) {
		ask(d, port, IB_SMP_SWITCH_INFO, got_switch);
	} else if (!port->fresh) {
		ask(d, port, IB_SMP_PORT_INFO, got_port0);
	} else {
		ask_outer_ports(d, node);
	}
}

bool osm_visit_is_complete(const struct osm_port *port)
{
	if (!osm_is_switch(port->node))
		return port->node->described && port->fresh;
	osm_each_port_of(port->node, each)
		if (!each->fresh)
			return false;
	return port->node->described && port->node->switch_info_fresh;
}
