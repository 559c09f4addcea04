/* SL2VL tables. A port remembers a hash of those that lead out of it. */
#include <string.h>

#include "opensm/program/parts.h"

/* False if the plan leaves the table as it is. */
static bool want_lanes(const struct osm_program *p, const struct osm_port *out,
		       unsigned in, uint8_t *table)
{
	const struct osm_routes *routes = p->plan->routes;
	osm_switch_id sw;

	if (!routes || !routes->sls || !osm_is_switch(out->node) ||
	    !out->peer || !osm_is_switch(out->peer->node))
		return false;
	sw = osm_routes_index(routes, out->node->guid);
	for (unsigned sl = 0; sl < 16; sl++)
		ib_set_bits(table, 4 * sl, 4,
			    osm_routes_lane(routes, sw, in, out->num, sl));
	return true;
}

static unsigned last_way_in(const struct osm_port *port)
{
	return osm_is_switch(port->node) ? port->node->info.num_ports : 0;
}

/* 0 if nothing is planned. */
static uint64_t planned_hash(const struct osm_program *p,
			     const struct osm_port *port)
{
	uint8_t table[IB_SIZE(sl2vl)] = { 0 };
	uint64_t hash = 0;

	for (unsigned in = 0;
	     in <= last_way_in(port) && want_lanes(p, port, in, table); in++)
		hash = (hash ^ hash >> 29 ^ ib_get_bits(table, 0, 64)) *
			       0x9e3779b97f4a7c15U |
		       1;
	return hash;
}

bool osm_lanes_are_set(const struct osm_program *p, const struct osm_port *port)
{
	uint64_t hash = planned_hash(p, port);

	return !hash || hash == port->lanes_hash;
}

static void answered(void *data, const struct osm_smp *smp)
{
	struct osm_program *p = data;
	struct osm_port *port = smp->subject;
	struct osm_smp set = *smp;

	if (smp->status) {
		port->lanes_hash = 0;
		port->refusal = smp->status;
		return;
	}
	want_lanes(p, port, smp->attr_mod >> 8 & 0xff, set.data);
	if (smp->method == IB_METHOD_SET ||
	    !memcmp(set.data, smp->data, IB_SIZE(sl2vl)))
		return;
	set.method = IB_METHOD_SET;
	p->writes.lane_tables++;
	osm_transport_send(p->transport, &set);
}

/* The tables of a port at work may be right already, so they are read first. */
void osm_set_lanes(struct osm_program *p, struct osm_port *port)
{
	struct osm_smp smp;

	if (osm_lanes_are_set(p, port))
		return;
	smp = osm_port_smp(port, IB_SMP_SL2VL, answered);
	if (port->lanes_hash || !osm_port_is_live(port))
		smp.method = IB_METHOD_SET;
	port->lanes_hash = planned_hash(p, port);
	for (unsigned in = 0; in <= last_way_in(port); in++) {
		smp.attr_mod =
			osm_is_switch(port->node) ? in << 8 | port->num : 0;
		want_lanes(p, port, in, smp.data);
		p->writes.lane_tables += smp.method == IB_METHOD_SET;
		osm_transport_send(p->transport, &smp);
	}
}
