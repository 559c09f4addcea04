/*
 * Taking over without first reading every table, which takes many seconds in a
 * large fabric, while hosts have no SA.
 *
 * A standby keeps the fabric as it last read it: its copy. When it must take
 * over, it reads the end ports of that copy again, and the ports whose cables
 * the master has said to have changed. That is enough to hold the election and
 * to plan. If every running port already has the address that the plan gives
 * it, the SA serves from that plan, and the ports are told the SM's new
 * address, once our own port has the membership that lets them reach it.
 * Nothing else is written on the copy's word. The copy is then thrown away, and
 * the sweep goes on to read the whole fabric and to correct it.
 */
#include <inttypes.h>

#include "opensm/manager/parts.h"

enum {
	MAX_AGE_S = 300, /* Of a copy that no master keeps us informed about. */
	FIRST_REVIEW_S = 10,
	LONGEST_REVIEW_S = 3600,
	OUTDATED_SHARE = 8, /* With one port in so many in doubt, read anew. */
};

void osm_copy_keep(struct osm_sm *sm)
{
	struct osm_copy *copy = &sm->copy;

	osm_copy_note_reading(sm);
	if (copy->state != OSM_NO_COPY || !sm->fabric->local)
		return;
	copy->state = OSM_COPY_AS_READ;
	copy->valid_at = osm_sm_now(sm);
	copy->review_period = MAX(copy->review_period, FIRST_REVIEW_S);
	copy->next_review = copy->valid_at + OSM_SECONDS(copy->review_period);
}

void osm_copy_drop(struct osm_sm *sm)
{
	osm_round_clear(&sm->round);
	osm_fabric_free(sm->fabric);
	sm->fabric = osm_fabric_new();
	sm->copy.state = OSM_NO_COPY;
}

bool osm_copy_has_other_cable(const struct osm_sm *sm,
			      const struct osm_port *port)
{
	const struct osm_neighbor *cable;

	if (!port->num || !osm_is_switch(port->node))
		return false;
	cable = osm_ledger_cable(&sm->state.ledger, port);
	if (!cable || cable->is_down)
		return port->peer;
	return !port->peer || port->peer->num != cable->far_port ||
	       osm_end_port(port->peer)->guid != cable->far_guid;
}

/* A copy that was read while the master set the fabric up is of little use. */
static bool is_outdated(const struct osm_sm *sm)
{
	unsigned in_doubt = 0;

	osm_each_port(sm->fabric, port)
		in_doubt += (port->peer && !osm_port_is_live(port)) ||
			    osm_copy_has_other_cable(sm, port);
	return in_doubt > sm->fabric->n_ports / OUTDATED_SHARE;
}

void osm_copy_follow(struct osm_sm *sm)
{
	struct osm_copy *copy = &sm->copy;

	if (copy->state == OSM_NO_COPY || sm->phase != OSM_IDLE)
		return;
	if (sm->election.mirror.policy_differs) {
		copy->state = OSM_COPY_UNFIT;
		return;
	}
	if (!osm_election_knows_cables(&sm->election))
		return;
	copy->state = OSM_COPY_FOLLOWED;
	copy->valid_at = osm_sm_now(sm);
	if (copy->valid_at < copy->next_review)
		return;
	copy->review_period = MIN(2 * copy->review_period, LONGEST_REVIEW_S);
	copy->next_review = copy->valid_at + OSM_SECONDS(copy->review_period);
	if (is_outdated(sm)) {
		osm_copy_drop(sm);
		osm_election_discover(&sm->election, "an outdated copy");
	}
}

bool osm_copy_prepare(struct osm_sm *sm)
{
	struct osm_port *local = sm->fabric->local;

	if (!local || sm->copy.state == OSM_NO_COPY ||
	    sm->copy.state == OSM_COPY_UNFIT ||
	    osm_sm_now(sm) - sm->copy.valid_at > OSM_SECONDS(MAX_AGE_S))
		return false;
	local->pkeys_known = false;
	if (local->peer)
		local->peer->pkeys_known = false;
	osm_each_port(sm->fabric, port) {
		if (osm_is_end_port(port)) {
			port->fresh = false;
		} else if (sm->copy.state == OSM_COPY_FOLLOWED &&
			   osm_copy_has_other_cable(sm, port)) {
			port->fresh = false;
			if (port->peer) {
				port->peer->fresh = false;
				port->peer->peer = NULL;
			}
			port->peer = NULL;
		}
	}
	return true;
}

bool osm_copy_can_serve(const struct osm_sm *sm)
{
	const struct osm_plan *plan = &sm->round.plan;
	uint64_t prefix = sm->sweep.settings.config->subnet_prefix;

	/* Paths with SLs of their own are safe only on the tables they are for.
	 */
	if (!sm->round.plan_is_sound || (plan->routes && plan->routes->sls) ||
	    !osm_port_is_live(sm->fabric->local))
		return false;
	osm_each_port(sm->fabric, port) {
		const struct osm_port_plan *planned = &plan->ports[port->id];

		if (osm_is_end_port(port) && osm_port_is_live(port) &&
		    (planned->lid != OSM_PORT(port, lid) ||
		     planned->lmc != OSM_PORT(port, lmc) ||
		     planned->m_key != port->m_key ||
		     prefix != OSM_PORT(port, gid_prefix)))
			return false;
	}
	return true;
}

void osm_copy_assume_pkeys(const struct osm_plan *plan, struct osm_port *port)
{
	port->n_pkeys = plan->ports[port->id].n_pkeys;
	port->pkeys = g_renew(uint16_t, port->pkeys, port->n_pkeys);
	for (unsigned i = 0; i < port->n_pkeys; i++)
		port->pkeys[i] = osm_plan_pkey(plan, port, i);
}

/* Our own port keeps the P_Keys that were just read, as they are set next. */
static struct osm_view *view_as_planned(struct osm_sm *sm)
{
	struct osm_port *local = sm->fabric->local;
	uint16_t *own_pkeys = g_steal_pointer(&local->pkeys);
	unsigned n_own_pkeys = local->n_pkeys;
	struct osm_view *view;

	osm_each_port(sm->fabric, port)
		if (osm_is_end_port(port))
			osm_copy_assume_pkeys(&sm->round.plan, port);
	view = osm_view_new(sm->fabric, &sm->round.plan, &sm->sweep.settings);
	g_free(local->pkeys);
	local->pkeys = own_pkeys;
	local->n_pkeys = n_own_pkeys;
	return view;
}

void osm_copy_serve(struct osm_sm *sm)
{
	struct osm_round *round = &sm->round;

	if (round->plan.routes) {
		osm_routes_unref(sm->fabric->routes);
		sm->fabric->routes = osm_routes_ref(round->plan.routes);
	}
	round->program = (struct osm_program){
		.fabric = sm->fabric,
		.transport = sm->transport,
		.plan = &round->plan,
		.config = sm->sweep.settings.config,
		.done = osm_sweep_advance,
		.data = sm,
		.only_sm_address = true,
	};
	sm->copy.view = view_as_planned(sm);
	osm_multicast_set_view(sm->multicast, sm->copy.view,
			       OSM_TREES_UNCHECKED);
	osm_sa_publish(sm->sa,
		       &(struct osm_publication){ .view = sm->copy.view,
						  .fabric = sm->fabric,
						  .is_unchecked = true });
}

void osm_copy_served(struct osm_sm *sm)
{
	const struct osm_program *program = &sm->round.program;

	osm_sa_settle(sm->sa, sm->copy.view, program);
	g_clear_pointer(&sm->copy.view, osm_view_unref);
	sm->sweep.writes.ports += program->writes.ports;
	sm->sweep.writes.pkey_blocks += program->writes.pkey_blocks;
	sm->copy.review_period = 0;
	osm_log_event(
		sm->log, OSM_LOG_INFO, "sm.serving",
		"Hosts obey us and the SA answers, after %.3f s. The switches' tables are checked next. Reads so far: %" PRIu64
		".",
		(double)(osm_sm_now(sm) - sm->sweep.began) / OSM_SECONDS(1),
		osm_transport_counts(sm->transport).gets -
			sm->sweep.counts_before.gets);
}
