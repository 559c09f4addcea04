/*
 * The order of things. Each phase ends everywhere before the next begins, and
 * each judges by what devices have answered, so a failed Set holds back only
 * what depends on it.
 */
#include <string.h>

#include "opensm/program/parts.h"
#include "opensm/virtual/virtual.h"

/* A switch with a flapping port must not keep its other links down for ever. */
enum { MAX_UNSTEADY_PASSES = 3 };

uint64_t osm_difference(const uint8_t *want, const uint8_t *have)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < IB_SMP_DATA_SIZE; i += sizeof(hash)) {
		uint64_t a, b;

		memcpy(&a, want + i, sizeof(a));
		memcpy(&b, have + i, sizeof(b));
		hash = (hash ^ hash >> 29 ^ a ^ b) * 0x9e3779b97f4a7c15U;
	}
	return hash;
}

void osm_note_refusal(struct osm_program *p, const struct osm_port *port,
		      uint16_t status)
{
	if (status && !p->refusals)
		p->refusals = g_hash_table_new(NULL, NULL);
	if (p->refusals)
		g_hash_table_insert(p->refusals, (void *)port,
				    GUINT_TO_POINTER(status));
}

static unsigned refusal_of(const struct osm_program *p,
			   const struct osm_port *port)
{
	if (!p->refusals)
		return 0;
	return GPOINTER_TO_UINT(g_hash_table_lookup(p->refusals, port));
}

static bool has_lid_if_due(const struct osm_program *p,
			   const struct osm_port *port)
{
	return !osm_is_end_port(port) || p->plan->ports[port->id].lid;
}

bool osm_port_is_planned(const struct osm_program *p,
			 const struct osm_port *port)
{
	if (p->only_sm_address)
		return osm_is_end_port(port) && osm_port_is_live(port);
	if (!port->num)
		return port->present;
	return port->peer && port->known && port->peer->known &&
	       has_lid_if_due(p, port) && has_lid_if_due(p, port->peer);
}

static bool is_in(const struct osm_port *port, enum ib_port_state state)
{
	bool has_state = port->num || OSM_SWITCH(port->node, enhanced_port0);

	return has_state && port->fresh && osm_port_state(port) == state;
}

static bool is_linked_in(const struct osm_port *port, enum ib_port_state state)
{
	return !port->num ||
	       (port->peer->fresh && !port->peer->node->unresponsive &&
		osm_port_state(port->peer) >= state);
}

/* Both ends of a link must agree on its VLs before either is armed. */
static void agree_on_vls(struct osm_program *p, struct osm_port *port)
{
	if (port->num && is_in(port, IB_STATE_INIT) &&
	    !osm_port_has_planned_vls(p, port))
		osm_set_port(p, port, IB_STATE_NO_CHANGE);
}

static void arm_port(struct osm_program *p, struct osm_port *port)
{
	if (is_in(port, IB_STATE_INIT) && is_linked_in(port, IB_STATE_INIT) &&
	    (!port->num || osm_port_has_planned_vls(p, port->peer)))
		osm_set_port(p, port, IB_STATE_ARMED);
	else if (port->fresh && !osm_port_is_live(port) &&
		 !osm_port_is_set(p, port))
		osm_set_port(p, port, IB_STATE_NO_CHANGE);
}

/* Its other ports' Sets carry the old M_Key, so those must go first. */
static bool rekeys_switch(const struct osm_program *p,
			  const struct osm_port *port)
{
	return !port->num && port->m_key != p->plan->ports[port->id].m_key;
}

static void arm(struct osm_program *p, struct osm_port *port)
{
	if (!rekeys_switch(p, port))
		arm_port(p, port);
}

static void arm_and_rekey(struct osm_program *p, struct osm_port *port)
{
	if (rekeys_switch(p, port))
		arm_port(p, port);
}

static void route_sm_if_broken(struct osm_program *p, struct osm_node *node)
{
	if (p->sm_route_broken)
		osm_write_routes(p, node, true);
}

static void route_others(struct osm_program *p, struct osm_node *node)
{
	osm_write_routes(p, node, false);
}

static void route_sm(struct osm_program *p, struct osm_node *node)
{
	osm_write_routes(p, node, true);
}

static void set_the_rest(struct osm_program *p, struct osm_port *port)
{
	if (port->fresh && !rekeys_switch(p, port) && !osm_port_is_set(p, port))
		osm_set_port(p, port, IB_STATE_NO_CHANGE);
}

static void rekey(struct osm_program *p, struct osm_port *port)
{
	if (port->fresh && rekeys_switch(p, port) && !osm_port_is_set(p, port))
		osm_set_port(p, port, IB_STATE_NO_CHANGE);
}

/* A switch or host that has rebooted since we read it shows in this answer. */
static void check_switch(struct osm_program *p, struct osm_node *node)
{
	bool links_wait = false;

	osm_each_port_of(node, port)
		links_wait |= port->peer && is_in(port, IB_STATE_ARMED);
	osm_check_switch(p, node, links_wait);
}

static bool switch_is_ready(const struct osm_program *p,
			    const struct osm_node *node)
{
	return osm_switch_is_set(p, node) && osm_port_is_set(p, node->ports) &&
	       (!node->unsteady_passes ||
		node->unsteady_passes > MAX_UNSTEADY_PASSES);
}

static bool is_ready(const struct osm_program *p, const struct osm_port *port)
{
	return osm_port_is_set(p, port) && osm_pkeys_are_set(p, port) &&
	       osm_vl_tables_are_set(p, port) &&
	       (!port->num || osm_port_has_planned_vls(p, port)) &&
	       (!osm_is_switch(port->node) || switch_is_ready(p, port->node));
}

static void activate(struct osm_program *p, struct osm_port *port)
{
	if (!is_in(port, IB_STATE_ARMED) ||
	    !is_linked_in(port, IB_STATE_ARMED) || !is_ready(p, port) ||
	    (port->num && !is_ready(p, port->peer)))
		return;
	p->writes.activated++;
	osm_set_port(p, port, IB_STATE_ACTIVE);
}

/* Whether SMPs reach this end of its link without crossing that link. */
static bool is_near_end(const struct osm_program *p,
			const struct osm_port *port)
{
	const struct osm_port *far = port->peer;

	if (!osm_is_switch(port->node))
		return port == p->fabric->local;
	if (!osm_is_switch(far->node))
		return far != p->fabric->local;
	if (port->node->path.hops != far->node->path.hops)
		return port->node->path.hops < far->node->path.hops;
	return port->id < far->id;
}

static bool has_wrong_vls(const struct osm_program *p,
			  const struct osm_port *port)
{
	return !osm_port_has_planned_vls(p, port) &&
	       !is_in(port, IB_STATE_INIT);
}

bool osm_link_must_retrain(const struct osm_program *p,
			   const struct osm_port *port)
{
	return port->num && port->fresh && is_linked_in(port, IB_STATE_DOWN) &&
	       (has_wrong_vls(p, port) || has_wrong_vls(p, port->peer));
}

static void retrain_for_vls(struct osm_program *p, struct osm_port *port)
{
	if (!osm_link_must_retrain(p, port) || !is_near_end(p, port))
		return;
	p->needs_another_round = true;
	osm_set_port(p, port, IB_STATE_DOWN);
}

/* Names what of the port is not as planned, or returns NULL. */
static const char *shortfall(const struct osm_program *p,
			     const struct osm_port *port)
{
	if (!osm_port_is_set(p, port) || osm_port_must_reregister(p, port))
		return "settings";
	if (!osm_pkeys_are_set(p, port))
		return "P_Keys";
	if (!port->num && !osm_switch_is_set(p, port->node))
		return "forwarding table";
	/* The rest takes both ends, and the hung one is reported already. */
	if (port->num && port->peer->node->unresponsive)
		return NULL;
	if ((port->num && !osm_port_has_planned_vls(p, port)) ||
	    !osm_vl_tables_are_set(p, port))
		return "VLs";
	if (is_in(port, IB_STATE_DOWN) || is_in(port, IB_STATE_INIT) ||
	    is_in(port, IB_STATE_ARMED))
		return "state";
	return osm_vports_shortfall(p, port);
}

/* Notes one fault for a device: its first port that failed, else that waits. */
static void review_node(struct osm_program *p, struct osm_node *node)
{
	const struct osm_port *worst = NULL;
	g_autofree char *cause = NULL;
	unsigned status;

	osm_each_port_of(node, port) {
		if (!osm_port_is_planned(p, port) || !shortfall(p, port))
			continue;
		p->unfinished++;
		if (!worst || (refusal_of(p, port) && !refusal_of(p, worst)))
			worst = port;
	}
	if (!worst)
		return;
	status = refusal_of(p, worst);
	if (!status)
		cause = g_strdup("it waits for a device that is not ready");
	else if (status == OSM_SMP_SILENCE)
		cause = g_strdup("it does not answer; check its M_Key");
	else if (status == OSM_SET_NOT_KEPT)
		cause = g_strdup("it accepts the Set, but does not keep it");
	else
		cause = g_strdup_printf("it refuses with status 0x%04x",
					status);
	osm_note_about(&p->faults, osm_port_ref_of(worst), OSM_LOG_WARNING,
		       "program.failed", "Could not set the %s of %s: %s.",
		       shortfall(p, worst), osm_port_label(worst).text, cause);
}

/* A switch outside the scope is reviewed only if it lacks its new routes. */
static void review_unlisted_switch(struct osm_program *p, struct osm_node *node)
{
	if (p->nodes && !osm_switch_is_set(p, node) &&
	    !g_ptr_array_find((GPtrArray *)p->nodes, node, NULL))
		review_node(p, node);
}

/* Each phase has one of the three `each` functions. */
static const struct phase {
	void (*each_port)(struct osm_program *p, struct osm_port *port);
	void (*each_switch)(struct osm_program *p, struct osm_node *node);
	void (*each_node)(struct osm_program *p, struct osm_node *node);
	void (*then)(struct osm_program *p);
	bool in_waves;		/* It runs once for each wave of routes. */
	bool also_unresponsive; /* It sends nothing, and must see all. */
	bool also_vports;
	bool ends_with_routed;
} phases[] = {
	{ .each_port = osm_revoke_pkeys, .also_vports = true },
	{ .each_port = osm_review_revoked,
	  .also_vports = true,
	  .also_unresponsive = true },
	{ .each_port = agree_on_vls },
	{ .each_port = arm },
	{ .each_port = arm_and_rekey },
	{ .each_port = osm_confirm_pkeys },
	{ .each_port = osm_grant_pkeys, .also_vports = true },
	{ .each_switch = osm_compare_routes,
	  .also_unresponsive = true,
	  .then = osm_commit_routes },
	{ .each_port = osm_set_vl_tables },
	{ .each_switch = osm_raise_lft_top },
	{ .each_switch = route_sm_if_broken, .in_waves = true },
	{ .each_switch = route_others, .in_waves = true },
	{ .each_switch = route_sm, .in_waves = true },
	{ .each_port = set_the_rest },
	{ .each_port = rekey },
	{ .each_switch = check_switch, .ends_with_routed = true },
	{ .each_port = activate },
	{ .each_port = osm_ask_to_reregister },
	{ .each_port = osm_set_vports },
	{ .each_port = osm_set_virtualization },
	{ .each_port = retrain_for_vls },
	{ .each_node = review_node },
	{ .each_switch = review_unlisted_switch },
};

static const struct phase sm_address_phases[] = {
	{ .each_node = osm_promote_own_port },
	{ .each_port = set_the_rest },
	{ .each_port = osm_ask_to_reregister },
};

/* Returns NULL after the last. */
static const struct phase *phase_of(const struct osm_program *p)
{
	if (p->only_sm_address)
		return p->phase < G_N_ELEMENTS(sm_address_phases)
			       ? &sm_address_phases[p->phase]
			       : NULL;
	return p->phase < G_N_ELEMENTS(phases) ? &phases[p->phase] : NULL;
}

static const GPtrArray *nodes_of_phase(const struct osm_program *p)
{
	if (phase_of(p)->each_switch)
		return p->switches;
	return p->nodes ? p->nodes : p->fabric->nodes;
}

static void feed_port(struct osm_program *p, const struct phase *phase,
		      struct osm_port *port)
{
	phase->each_port(p, port);
	osm_each_vport(port, vport)
		if (phase->also_vports && osm_manages_vports(p->config, port))
			phase->each_port(p, vport);
}

static void feed(void *data, unsigned index)
{
	struct osm_program *p = data;
	const struct phase *phase = phase_of(p);
	const GPtrArray *nodes = nodes_of_phase(p);
	/* Far nodes go first: a link that retrains cuts off what is behind. */
	struct osm_node *node = nodes->pdata[nodes->len - 1 - index];

	if (node->unresponsive && !phase->also_unresponsive)
		return;
	if (phase->each_port) {
		osm_each_port_of(node, port)
			if (osm_port_is_planned(p, port))
				feed_port(p, phase, port);
	} else if (phase->each_node) {
		phase->each_node(p, node);
	} else if (osm_is_switch(node)) {
		phase->each_switch(p, node);
	}
}

static void end_phase(void *data)
{
	struct osm_program *p = data;
	const struct phase *phase = phase_of(p);

	if (phase->then)
		phase->then(p);
	if (!phase->in_waves || ++p->wave >= p->plan->transition.n_waves) {
		p->wave = 0;
		p->phase++;
	}
	if (!phase_of(p)) {
		g_clear_pointer(&p->refusals, g_hash_table_unref);
		p->done(p->data);
		return;
	}
	if (phase->ends_with_routed)
		p->routed(p->data);
	else
		osm_program_resume(p);
}

void osm_program_resume(struct osm_program *p)
{
	osm_transport_run(p->transport, nodes_of_phase(p)->len, feed, end_phase,
			  p);
}

void osm_program_start(struct osm_program *p)
{
	bool same_routes = p->plan->routes == p->fabric->routes;

	p->switches = p->nodes && same_routes ? p->nodes : p->fabric->nodes;
	osm_program_resume(p);
}

void osm_program_clear(struct osm_program *p)
{
	g_clear_pointer(&p->refusals, g_hash_table_unref);
	osm_notes_clear(&p->faults);
	*p = (struct osm_program){ 0 };
}
