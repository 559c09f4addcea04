/* Forwarding tables and SwitchInfo. */
#include <string.h>

#include "opensm/program/parts.h"

static unsigned n_blocks(const struct osm_routes *routes)
{
	return routes->n_lids / IB_LFT_BLOCK_SIZE;
}

void osm_compare_routes(struct osm_program *p, struct osm_node *node)
{
	const struct osm_routes *old = p->fabric->routes;
	const struct osm_routes *routes = p->plan->routes;
	const uint8_t *had = osm_routes_find(old, node->guid);
	const uint8_t *row = osm_routes_find(routes, node->guid);
	unsigned sm_lid = osm_planned_sm_lid(p), to_sm = IB_LFT_NO_ROUTE;
	unsigned shared = had ? MIN(n_blocks(old), n_blocks(routes)) : 0;

	if (routes == old)
		return;
	if (had && sm_lid < old->n_lids)
		to_sm = had[sm_lid];
	p->sm_route_broken |= to_sm > node->info.num_ports ||
			      (to_sm && !node->ports[to_sm].peer);
	for (unsigned b = 0; b < IB_LFT_MAX_BLOCKS; b++)
		if (b >= shared ||
		    memcmp(had + b * IB_LFT_BLOCK_SIZE,
			   row + b * IB_LFT_BLOCK_SIZE, IB_LFT_BLOCK_SIZE) != 0)
			osm_bit_clear(node->lft_known, b);
}

void osm_commit_routes(struct osm_program *p)
{
	struct osm_routes *old = p->fabric->routes;

	if (!p->plan->routes)
		return;
	p->fabric->routes = osm_routes_ref(p->plan->routes);
	osm_routes_unref(old);
}

static const uint8_t *planned_block(const struct osm_program *p,
				    const struct osm_node *node, unsigned block)
{
	return osm_routes_find(p->plan->routes, node->guid) +
	       block * IB_LFT_BLOCK_SIZE;
}

static void half_step_was_set(void *data, const struct osm_smp *smp)
{
	struct osm_program *p = data;
	struct osm_port *port0 = smp->subject;

	if (smp->status)
		osm_note_refusal(p, port0, smp->status);
	if (smp->timeouts || (p->follows_another && !p->plan->is_cold)) {
		osm_bit_set(port0->node->lft_doubtful, smp->attr_mod);
		p->needs_audit = true;
	}
}

static void block_was_set(void *data, const struct osm_smp *smp)
{
	struct osm_program *p = data;
	struct osm_port *port0 = smp->subject;
	/* What a switch shows above the top does not matter. */
	unsigned used = MIN(p->plan->routes->top_lid + 1U -
				    smp->attr_mod * IB_LFT_BLOCK_SIZE,
			    IB_LFT_BLOCK_SIZE);

	half_step_was_set(data, smp);
	if (smp->status)
		return;
	if (memcmp(smp->data, planned_block(p, port0->node, smp->attr_mod),
		   used) == 0)
		osm_bit_set(port0->node->lft_known, smp->attr_mod);
	else
		osm_note_refusal(p, port0, OSM_SET_NOT_KEPT);
}

void osm_write_routes(struct osm_program *p, struct osm_node *node,
		      bool sm_block)
{
	const struct osm_routes *routes = p->plan->routes;
	osm_switch_id sw = osm_routes_index(routes, node->guid);
	unsigned block_of_sm = osm_planned_sm_lid(p) / IB_LFT_BLOCK_SIZE;
	unsigned below_top = osm_switch_lft_top(node) / IB_LFT_BLOCK_SIZE + 1;
	struct osm_smp smp = osm_port_smp(node->ports, IB_SMP_LFT, NULL);

	smp.method = IB_METHOD_SET;
	for (unsigned b = 0; b < MIN(n_blocks(routes), below_top); b++) {
		const uint8_t *block;

		if (osm_bit_test(node->lft_known, b) ||
		    sm_block != (b == block_of_sm))
			continue;
		block = osm_transition_step(&p->plan->transition, routes, sw, b,
					    p->wave);
		if (!block)
			continue;
		smp.done = block == planned_block(p, node, b)
				   ? block_was_set
				   : half_step_was_set;
		smp.attr_mod = b;
		memcpy(smp.data, block, IB_LFT_BLOCK_SIZE);
		p->writes.lft_blocks++;
		osm_transport_send(p->transport, &smp);
	}
}

static bool has_all_blocks(const struct osm_program *p,
			   const struct osm_node *node)
{
	unsigned count = n_blocks(p->plan->routes), b = 0;

	while (b + 64 <= count && node->lft_known[b / 64] == UINT64_MAX)
		b += 64;
	while (b < count && osm_bit_test(node->lft_known, b))
		b++;
	return b == count;
}

static unsigned planned_mft_top(const struct osm_program *p,
				const struct osm_node *node)
{
	unsigned held = OSM_SWITCH(node, mft_top);
	unsigned last = IB_LID_MAX_UNICAST + OSM_SWITCH(node, mft_cap);

	if (!(OSM_PORT(node->ports, capability_mask) & IB_CAP_MFT_TOP) ||
	    p->config->disable_multicast || node->refuses_mft_top)
		return held;
	/* With a top of 0, the whole table counts. */
	return p->config->use_mfttop ? MAX(held, MIN(p->mft_top, last)) : 0;
}

/* Returns a hash of what must change. */
static uint64_t want_switch(const struct osm_program *p,
			    const struct osm_node *node, uint8_t *want)
{
	memcpy(want, node->switch_info, IB_SMP_DATA_SIZE);
	IB_SET(want, switch_info, lft_top, p->plan->routes->top_lid);
	IB_SET(want, switch_info, mft_top, planned_mft_top(p, node));
	IB_SET(want, switch_info, life_time, p->config->packet_life_time);
	return osm_difference(want, node->switch_info);
}

static bool has_planned_top(const struct osm_program *p,
			    const struct osm_node *node)
{
	return OSM_SWITCH(node, lft_top) == p->plan->routes->top_lid;
}

/* Only LifeTimeValue is forgiven if the switch leaves it out. */
static bool has_planned_info(const struct osm_program *p,
			     const struct osm_node *node)
{
	uint8_t want[IB_SMP_DATA_SIZE];
	uint64_t difference = want_switch(p, node, want);

	return !difference ||
	       (difference == node->switch_echo && has_planned_top(p, node));
}

void osm_switch_final_info(const struct osm_program *p,
			   const struct osm_node *node, uint8_t *want)
{
	memcpy(want, node->switch_info, IB_SMP_DATA_SIZE);
	if (!has_planned_info(p, node))
		want_switch(p, node, want);
}

bool osm_switch_is_set(const struct osm_program *p, const struct osm_node *node)
{
	return node->switch_info_fresh && has_all_blocks(p, node) &&
	       has_planned_info(p, node);
}

/* Returns false if the SMP has failed. */
static bool take_switch_info(struct osm_program *p, const struct osm_smp *smp)
{
	struct osm_node *node = ((struct osm_port *)smp->subject)->node;

	node->switch_info_fresh = !smp->status;
	if (smp->status) {
		osm_note_refusal(p, node->ports, smp->status);
		return false;
	}
	/* A top that has changed by itself means that the switch rebooted. */
	if (smp->method == IB_METHOD_GET &&
	    OSM_SWITCH(node, lft_top) !=
		    IB_GET(smp->data, switch_info, lft_top))
		memset(node->lft_known, 0, sizeof(node->lft_known));
	memcpy(node->switch_info, smp->data, sizeof(node->switch_info));
	if (smp->method == IB_METHOD_SET && !has_planned_top(p, node))
		osm_note_refusal(p, node->ports, OSM_SET_NOT_KEPT);
	p->needs_another_round |= OSM_SWITCH(node, port_state_change);
	return true;
}

static void top_was_raised(void *data, const struct osm_smp *smp)
{
	take_switch_info(data, smp);
}

/* No host sends to the LIDs that this uncovers before they are routed. */
void osm_raise_lft_top(struct osm_program *p, struct osm_node *node)
{
	struct osm_smp smp;

	if (osm_switch_lft_top(node) >= p->plan->routes->top_lid)
		return;
	smp = osm_port_smp(node->ports, IB_SMP_SWITCH_INFO, top_was_raised);
	smp.method = IB_METHOD_SET;
	memcpy(smp.data, node->switch_info, sizeof(smp.data));
	IB_SET(smp.data, switch_info, lft_top, p->plan->routes->top_lid);
	IB_SET(smp.data, switch_info, port_state_change, 0);
	osm_transport_send(p->transport, &smp);
}

static void switch_was_checked(void *data, const struct osm_smp *smp)
{
	struct osm_program *p = data;
	struct osm_node *node = ((struct osm_port *)smp->subject)->node;
	bool is_set = smp->method == IB_METHOD_SET;
	bool answered = take_switch_info(p, smp);
	uint8_t want[IB_SMP_DATA_SIZE];

	/* Unicast can do without MulticastFDBTop. The next round reports it. */
	if (is_set && smp->status != OSM_SMP_SILENCE &&
	    OSM_SWITCH(node, mft_top) != planned_mft_top(p, node)) {
		node->refuses_mft_top = p->needs_another_round = true;
		osm_check_switch(p, node, true);
		return;
	}
	if (!answered)
		return;
	if (is_set)
		node->switch_echo = want_switch(p, node, want);
	if (OSM_SWITCH(node, port_state_change))
		node->unsteady_passes++;
	else
		node->unsteady_passes = 0;
}

void osm_check_switch(struct osm_program *p, struct osm_node *node,
		      bool must_ask)
{
	struct osm_smp smp = osm_port_smp(node->ports, IB_SMP_SWITCH_INFO,
					  switch_was_checked);

	if (!has_planned_info(p, node)) {
		smp.method = IB_METHOD_SET;
		want_switch(p, node, smp.data);
		IB_SET(smp.data, switch_info, port_state_change, 0);
	}
	if (must_ask || smp.method == IB_METHOD_SET)
		osm_transport_send(p->transport, &smp);
}
