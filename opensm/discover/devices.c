/*
 * What the standard's attributes do not tell about a device, and the findings
 * that follow: FDR10, adaptive routing, planes, and links below their best.
 */
#include "opensm/discover/devices.h"

#include "opensm/discover/parts.h"
#include "opensm/virtual/virtual.h"

/*
 * Older devices may drop a vendor's attribute unanswered, which would cost a
 * timeout each. Device ids rise with each generation.
 */
bool osm_has_mlnx_attributes(const struct osm_node *node)
{
	unsigned id = node->info.device_id;

	if (node->info.vendor_id != IB_VENDOR_MELLANOX)
		return false;
	if (osm_is_switch(node))
		return id >= IB_DEVICE_SWITCHX;
	return id >= IB_DEVICE_CONNECTX_3 && id <= IB_DEVICE_LAST_CONNECTX;
}

/* A refusal is an answer, and so is silence after several tries. */
static bool is_settled(const struct osm_smp *smp)
{
	return smp->status != OSM_SMP_SILENCE || smp->timeouts > 1;
}

static void got_ext_port_info(void *data, const struct osm_smp *smp)
{
	struct osm_discovery *d = data;
	struct osm_port *port = smp->subject;
	const struct ib_speed *was = osm_port_speed(port);

	port->mlnx_known = is_settled(smp);
	if (smp->status)
		return;
	port->mlnx_speed_supported =
		IB_GET(smp->data, ext_port_info, speed_supported);
	port->mlnx_speed_active =
		IB_GET(smp->data, ext_port_info, speed_active);
	d->learned |= osm_port_speed(port) != was;
}

void osm_take_adaptive_routing(struct osm_node *node, const uint8_t *info)
{
	node->adaptive_routing = IB_GET(info, adaptive_routing_info, enabled);
	node->adaptive_routing_sls =
		IB_GET(info, adaptive_routing_info, sl_mask);
}

static void got_adaptive_routing(void *data, const struct osm_smp *smp)
{
	struct osm_node *node = ((struct osm_port *)smp->subject)->node;

	node->adaptive_routing_known = is_settled(smp);
	if (!smp->status)
		osm_take_adaptive_routing(node, smp->data);
	else if (smp->status != OSM_SMP_SILENCE)
		node->adaptive_routing = false;
}

static bool is_as_we_left_it(const struct osm_port *port, const uint8_t *info)
{
	unsigned state = IB_GET(info, port_info, state);

	if (!port->num)
		return OSM_PORT(port, lid) == IB_GET(info, port_info, lid) &&
		       OSM_PORT(port, sm_lid) ==
			       IB_GET(info, port_info, sm_lid);
	return port->peer ? state >= IB_STATE_ACTIVE : state == IB_STATE_DOWN;
}

static void got_watched_port(void *data, const struct osm_smp *smp)
{
	struct osm_discovery *d = data;
	struct osm_port *port = smp->subject;

	if (smp->status || is_as_we_left_it(port, smp->data))
		return;
	/* The next round reads the port, and finds that it has changed. */
	port->fresh = false;
	if (port->peer)
		port->peer->fresh = false;
	d->unanswered++;
}

static void got_watched_vports(void *data, const struct osm_smp *smp)
{
	struct osm_discovery *d = data;
	struct osm_port *port = smp->subject;

	if (smp->status ||
	    !IB_GET(smp->data, virtualization_info, vport_state_change))
		return;
	port->vports->fresh = false;
	d->unanswered++;
}

/* A function may start without a trap, or with one that we do not know. */
static void watch_vports(struct osm_discovery *d, struct osm_port *port)
{
	struct osm_smp smp;

	if (!osm_manages_vports(d->config, port) || !port->vports->fresh ||
	    port->node->unresponsive)
		return;
	smp = osm_port_smp(port, IB_SMP_VIRTUALIZATION_INFO,
			   got_watched_vports);
	osm_transport_send(d->transport, &smp);
}

static bool is_unplugged(const struct osm_port *port)
{
	return port->num && !port->peer &&
	       osm_port_state(port) == IB_STATE_DOWN;
}

/*
 * A link can fall back to Init with no trap and no PortStateChange. Nor does a
 * switch tell us when another manager has pointed its port 0 elsewhere.
 */
static bool is_in_use(const struct osm_discovery *d,
		      const struct osm_port *port)
{
	if (!port->num)
		return true;
	return port->peer ? osm_port_is_live(port)
			  : is_unplugged(port) &&
				    osm_ledger_cable(d->ledger, port);
}

/* If a link comes up, a second master may clear PortStateChange before us. */
static bool is_spare(const struct osm_discovery *d, const struct osm_port *port)
{
	return is_unplugged(port) && !osm_ledger_cable(d->ledger, port);
}

static void watch_port(struct osm_discovery *d, struct osm_port *port)
{
	struct osm_smp smp =
		osm_port_smp(port, IB_SMP_PORT_INFO, got_watched_port);

	osm_transport_send(d->transport, &smp);
	if (port->peer)
		watch_vports(d, port->peer);
}

static void watch_next_port(struct osm_discovery *d, struct osm_node *node,
			    uint8_t *last, __typeof__(is_spare) *is_wanted)
{
	for (unsigned i = 0; i <= node->info.num_ports; i++) {
		*last = (*last + 1) % (node->info.num_ports + 1);
		if (is_wanted(d, &node->ports[*last])) {
			watch_port(d, &node->ports[*last]);
			return;
		}
	}
}

/* Reading all ports in each sweep would cost too much, so they take turns. */
static void watch_ports(struct osm_discovery *d, struct osm_node *node)
{
	/*
	 * A manager that started beside us may have cleared PortStateChange, so
	 * the first routine sweep reads all spare ports.
	 */
	if (!node->is_watched) {
		node->is_watched = true;
		osm_each_port_of(node, port)
			if (is_spare(d, port))
				watch_port(d, port);
	} else {
		watch_next_port(d, node, &node->last_watched_spare, is_spare);
	}
	watch_next_port(d, node, &node->last_watched_port, is_in_use);
}

/* A heavy sweep gives a device another try at what it has refused. */
static void forget_refusals(struct osm_node *node)
{
	node->refuses_mft_top = false;
	osm_each_port_of(node, port)
		if (port->refused_vl_tables)
			memset(port->vl_table_hashes, 0,
			       sizeof(port->vl_table_hashes));
}

void osm_read_vendor_attributes(struct osm_discovery *d, struct osm_node *node)
{
	struct osm_smp smp;

	if (node->unresponsive)
		return;
	if (d->heavy)
		forget_refusals(node);
	else if (osm_is_switch(node) && d->in_charge && !d->focus &&
		 !d->changes.links_came && !d->changes.links_went &&
		 !d->changes.links_bounced)
		watch_ports(d, node);
	if (!osm_has_mlnx_attributes(node))
		return;
	if (osm_is_switch(node) &&
	    (!node->adaptive_routing_known || d->heavy)) {
		smp = osm_port_smp(node->ports, IB_SMP_ADAPTIVE_ROUTING_INFO,
				   got_adaptive_routing);
		osm_transport_send(d->transport, &smp);
	}
	/* PortInfo shows an FDR10 link as QDR. */
	osm_each_port_of(node, port) {
		if (port->mlnx_known || !port->peer ||
		    osm_port_speed(port)->bit != IB_SPEED_QDR ||
		    !osm_has_mlnx_attributes(port->peer->node))
			continue;
		smp = osm_port_smp(port, IB_SMP_EXT_PORT_INFO,
				   got_ext_port_info);
		smp.attr_mod = port->num;
		osm_transport_send(d->transport, &smp);
	}
}

void osm_meet_plane(struct osm_discovery *d, const struct osm_port *via,
		    struct osm_port *first)
{
	/* A newcomer that copies a GUID must not put a working host out. */
	bool first_stays = first->node == d->fabric->local->node ||
			   (first->peer && osm_port_is_live(first->peer) &&
			    !osm_port_is_live(via));

	if (first_stays && !first->node->has_planes) {
		osm_note_about(
			&d->faults, osm_port_ref_of(via), OSM_LOG_ERROR,
			"fabric.planes",
			"The port behind %s shares its GUID with %s, as the planes of an XDR port do. Weft does not manage planes: it keeps that one, which is in use, and leaves this one out. Set the adapter to one plane.",
			osm_port_label(via).text, osm_port_label(first).text);
		return;
	}
	d->learned |= !first->node->has_planes;
	first->node->has_planes = true;
}

static void check_rate(struct osm_discovery *d, const struct osm_port *port)
{
	const struct osm_port *far = port->peer;
	struct ib_speed_bits ours = osm_port_supported_speeds(port);
	struct ib_speed_bits theirs = osm_port_supported_speeds(far);
	const struct ib_speed *best = ib_fastest_speed((struct ib_speed_bits){
		.base = ours.base & theirs.base,
		.ext = ours.ext & theirs.ext,
		.ext2 = ours.ext2 & theirs.ext2,
		.mlnx = ours.mlnx & theirs.mlnx,
	});
	const struct ib_speed *speed = osm_port_speed(port);
	unsigned width = ib_most_lanes(OSM_PORT(port, width_active));
	/* A port that can do 12x runs 4x over the usual cable. */
	unsigned best_width =
		MIN(ib_most_lanes(OSM_PORT(port, width_supported) &
				  OSM_PORT(far, width_supported)),
		    4);

	if (port->fresh && far->fresh && (width < best_width || speed < best))
		osm_note_about(
			&d->findings, osm_port_ref_of(port), OSM_LOG_WARNING,
			"link.slow",
			"The link from %s to %s runs at %ux %s, though both ends can do %ux %s. Check the cable.",
			osm_port_label(port).text, osm_port_label(far).text,
			width, speed->name, MAX(best_width, width), best->name);
}

void osm_check_adaptive_routing(const struct osm_node *node,
				struct osm_notes *findings)
{
	if (node->adaptive_routing)
		osm_note_about(
			findings,
			(struct osm_port_ref){ .node_guid = node->guid },
			OSM_LOG_WARNING, "switch.adaptive",
			"%s has adaptive routing on, for the SLs 0x%04x, so it may send packets by ports that its forwarding table does not name. The proof of complete routes without credit loops does not cover those packets, nor does a drain. Restart the switch to turn it off.",
			node->label, node->adaptive_routing_sls);
}

void osm_check_device(struct osm_discovery *d, struct osm_node *node)
{
	const struct osm_port_ref subject = { .node_guid = node->guid };
	const struct osm_port *without_qos = NULL;

	osm_each_port_of(node, port) {
		if (port->peer && osm_speaks_for_link(port, port->peer))
			check_rate(d, port);
		if (port->refused_vl_tables && !without_qos)
			without_qos = port;
	}
	if (without_qos)
		osm_note_about(
			&d->findings, subject, OSM_LOG_WARNING, "qos.refused",
			"%s does not take its SL2VL or VL arbitration table, so QoS is not as configured there. Its links are up even so. Check its firmware.",
			osm_port_label(without_qos).text);
	if (node->refuses_mft_top)
		osm_note_about(
			&d->findings, subject, OSM_LOG_WARNING,
			"switch.mft_top",
			"%s does not take a new MulticastFDBTop, and keeps 0x%04x. Unless that is 0, it may drop the groups with higher MLIDs. Check its firmware.",
			node->label, (unsigned)OSM_SWITCH(node, mft_top));
	osm_check_adaptive_routing(node, &d->findings);
	if (node->has_planes)
		osm_note_about(
			&d->faults, subject, OSM_LOG_ERROR, "fabric.planes",
			"%s has a port made of several planes, which share one GUID. Weft does not manage planes, so the whole adapter gets no LID and no routes. Set it to one plane.",
			node->label);
}
