/*
 * An entry changes only after all those further along its new route have. So a
 * packet follows old entries for a while and then only new ones, and cannot
 * circle. Where it passes from old to new it takes a turn that neither routing
 * has. To keep that turn harmless, an entry that will lead up the order of the
 * switches also waits until no old entry leads down to it.
 *
 * The proof does not rely on any order. It gathers every turn that a host's
 * packet can take in any wave, whichever of that wave's Sets have landed, and
 * looks for a cycle among them all.
 */
#include "opensm/routing/transition.h"

#include <stdlib.h>
#include <string.h>

#include "opensm/routing/order.h"

/* For this long a block waits to be written whole, in one SMP. */
enum { PATIENT_WAVES = 8 };

struct column {
	const struct osm_graph *graph;
	const struct osm_routes *routes;
	const uint8_t **old_rows;
	const uint32_t *rank;
	unsigned first_lid;
	/* By switch, a bit for each LID: what has yet to change, and may not
	 * yet. */
	uint64_t *pending, *barred;
	osm_switch_id *busy; /* The switches with something pending. */
	uint32_t n_busy;
	uint64_t moved; /* The LIDs of which a route is replaced by another. */
	uint8_t (*waves)[IB_LFT_BLOCK_SIZE]; /* By switch: when each changes. */
	/* By switch: the last walk that left it by its old and new entry. */
	uint32_t *left_old, *left_new, walk;
	struct osm_turns turns; /* Of all columns so far. */
};

static unsigned old_port(const struct column *c, osm_switch_id sw, unsigned bit)
{
	return c->old_rows[sw] ? c->old_rows[sw][c->first_lid + bit]
			       : IB_LFT_NO_ROUTE;
}

static unsigned new_port(const struct column *c, osm_switch_id sw, unsigned bit)
{
	return osm_routes_row(c->routes, sw)[c->first_lid + bit];
}

static osm_switch_id new_next(const struct column *c, osm_switch_id sw,
			      unsigned bit)
{
	return osm_graph_next(c->graph, sw, new_port(c, sw, bit));
}

static void bar(struct column *c, osm_switch_id sw, unsigned bit, bool by_rank)
{
	osm_switch_id old = osm_graph_next(c->graph, sw, old_port(c, sw, bit)),
		      at = new_next(c, sw, bit);
	osm_switch_id onward =
		old == OSM_NO_SWITCH ? old : new_next(c, old, bit);

	if (by_rank && onward != OSM_NO_SWITCH && c->rank[old] > c->rank[sw] &&
	    c->rank[onward] < c->rank[old])
		c->barred[old] |= UINT64_C(1) << bit;
	for (unsigned hops = 0;
	     at != OSM_NO_SWITCH && hops < c->graph->n_switches;
	     hops++, at = new_next(c, at, bit))
		if (c->pending[at] >> bit & 1) {
			c->barred[sw] |= UINT64_C(1) << bit;
			break;
		}
}

/* Returns whether any entry is free to change. */
static bool bar_all(struct column *c, bool by_rank)
{
	uint64_t unbarred = 0;

	for (uint32_t i = 0; i < c->n_busy; i++)
		c->barred[c->busy[i]] = 0;
	for (uint32_t i = 0; i < c->n_busy; i++)
		for (uint64_t bits = c->pending[c->busy[i]]; bits;
		     bits &= bits - 1)
			bar(c, c->busy[i], __builtin_ctzll(bits), by_rank);
	for (uint32_t i = 0; i < c->n_busy; i++)
		unbarred |= c->pending[c->busy[i]] & ~c->barred[c->busy[i]];
	return unbarred;
}

static void add_half_step(struct osm_transition *t, const struct column *c,
			  osm_switch_id sw, unsigned wave)
{
	struct osm_half_step step = { OSM_STEP_KEY(
		sw, c->first_lid / IB_LFT_BLOCK_SIZE, wave) };

	for (unsigned bit = 0; bit < IB_LFT_BLOCK_SIZE; bit++)
		step.ports[bit] = c->pending[sw] >> bit & 1
					  ? old_port(c, sw, bit)
					  : new_port(c, sw, bit);
	g_array_append_val(t->half_steps, step);
}

static void plan_wave(struct osm_transition *t, struct column *c, unsigned wave)
{
	/* Routes that break the order may wait for each other by rank. */
	bool can_wait =
		(bar_all(c, true) || bar_all(c, false)) && wave < UINT8_MAX;
	bool any_whole = false;
	uint32_t left = 0;

	t->may_deadlock |= wave == UINT8_MAX;
	for (uint32_t i = 0; i < c->n_busy; i++)
		any_whole |= !(c->pending[c->busy[i]] & c->barred[c->busy[i]]);
	for (uint32_t i = 0; i < c->n_busy; i++) {
		osm_switch_id sw = c->busy[i];
		uint64_t waiting =
			can_wait ? c->pending[sw] & c->barred[sw] : 0;
		uint64_t going = c->pending[sw] & ~waiting;

		if (waiting)
			c->busy[left++] = sw;
		if (!going || (waiting && any_whole && wave < PATIENT_WAVES))
			continue;
		for (; going; going &= going - 1)
			c->waves[sw][__builtin_ctzll(going)] = wave;
		c->pending[sw] = waiting;
		if (waiting)
			add_half_step(t, c, sw, wave);
		else
			t->waves[(size_t)sw * t->n_blocks +
				 c->first_lid / IB_LFT_BLOCK_SIZE] = wave;
	}
	c->n_busy = left;
	t->n_waves = MAX(t->n_waves, wave + 1);
}

static void find_pending(struct column *c, osm_switch_id sw)
{
	const uint8_t *had = c->old_rows[sw] + c->first_lid,
		      *row = osm_routes_row(c->routes, sw) + c->first_lid;

	if (!memcmp(had, row, IB_LFT_BLOCK_SIZE))
		return;
	for (unsigned bit = 0; bit < IB_LFT_BLOCK_SIZE; bit++) {
		c->pending[sw] |= (uint64_t)(had[bit] != row[bit]) << bit;
		c->moved |= (uint64_t)(had[bit] != row[bit] &&
				       had[bit] != IB_LFT_NO_ROUTE)
			    << bit;
	}
	c->busy[c->n_busy++] = sw;
}

/* From a port of `sw` that leads to a switch, on by that one's port. */
static void add_turn(struct column *c, osm_switch_id sw, unsigned port,
		     unsigned onward)
{
	if (osm_graph_next(c->graph, osm_graph_next(c->graph, sw, port),
			   onward) != OSM_NO_SWITCH)
		osm_turns_add(&c->turns, osm_channel_of(c->graph, sw, port), 0,
			      onward, 0);
}

static void walk_new(struct column *c, osm_switch_id sw, unsigned bit)
{
	for (osm_switch_id next; c->left_new[sw] != c->walk; sw = next) {
		c->left_new[sw] = c->walk;
		next = new_next(c, sw, bit);
		if (next == OSM_NO_SWITCH)
			return;
		add_turn(c, sw, new_port(c, sw, bit), new_port(c, next, bit));
	}
}

/* A packet passes to the new route wherever that may be in place already. */
static void walk_old(struct column *c, osm_switch_id sw, unsigned bit)
{
	for (osm_switch_id next; c->left_old[sw] != c->walk; sw = next) {
		unsigned port = old_port(c, sw, bit);

		c->left_old[sw] = c->walk;
		next = osm_graph_next(c->graph, sw, port);
		if (next == OSM_NO_SWITCH)
			return;
		add_turn(c, sw, port, old_port(c, next, bit));
		if (old_port(c, next, bit) == new_port(c, next, bit) ||
		    (port != new_port(c, sw, bit) && c->old_rows[next] &&
		     c->waves[sw][bit] < c->waves[next][bit]))
			continue;
		add_turn(c, sw, port, new_port(c, next, bit));
		walk_new(c, next, bit);
	}
}

/* Adds the turns toward those LIDs of the column, and with `old` their mix. */
static void gather_turns(struct column *c, uint64_t bits, bool old)
{
	for (; bits; bits &= bits - 1) {
		c->walk++;
		for (osm_switch_id sw = 0; sw < c->graph->n_switches; sw++) {
			if (!c->graph->switches[sw].n_adapters)
				continue;
			walk_new(c, sw, __builtin_ctzll(bits));
			if (old)
				walk_old(c, sw, __builtin_ctzll(bits));
		}
	}
}

/*
 * Adds the turns toward the LIDs that stay. The proof has them all, but also
 * others that may close a cycle; then only those that hosts take are gathered.
 */
static bool is_safe(struct column *c, const struct osm_proof *proof,
		    const uint64_t *staying)
{
	g_auto(osm_turns) broad = { 0 };

	osm_turns_copy(&broad, &c->turns);
	for (size_t word = 0; word < (size_t)c->graph->n_channels * broad.words;
	     word++)
		broad.bits[word] |= proof->turns.bits[word];
	if (osm_turns_are_safe(&broad, NULL))
		return true;
	for (c->first_lid = 0; c->first_lid < c->routes->n_lids;
	     c->first_lid += IB_LFT_BLOCK_SIZE)
		gather_turns(c, staying[c->first_lid / IB_LFT_BLOCK_SIZE],
			     false);
	return osm_turns_are_safe(&c->turns, NULL);
}

static void plan_columns(struct osm_transition *t, struct column *c,
			 const struct osm_routes *old,
			 const struct osm_proof *proof)
{
	uint64_t staying[IB_LFT_MAX_BLOCKS] = { 0 }, moved = 0;

	osm_each_endpoint(c->graph, end)
		for (unsigned i = 0; end->port && i < 1U << end->lmc; i++)
			osm_bit_set(staying, end->lid + i);
	for (unsigned block = 0;
	     block < MIN(old->n_lids / IB_LFT_BLOCK_SIZE, t->n_blocks);
	     block++) {
		c->first_lid = block * IB_LFT_BLOCK_SIZE;
		c->moved = 0;
		for (osm_switch_id sw = 0; sw < c->graph->n_switches; sw++)
			if (c->old_rows[sw])
				find_pending(c, sw);
		while (c->n_busy)
			plan_wave(t, c, t->waves_of[block]++);
		c->moved &= staying[block];
		staying[block] &= ~c->moved;
		moved |= c->moved;
		gather_turns(c, c->moved, true);
	}
	/* Which lane a packet is on, as the SLs change too, is not known. */
	t->may_deadlock |= moved && (old->sls || c->routes->sls ||
				     !is_safe(c, proof, staying));
}

/* Routes without an order mostly go away from the hosts, and then back. */
static uint32_t *ranks_of(const struct osm_proof *proof)
{
	const struct osm_graph *graph = proof->graph;
	g_autofree osm_switch_id *leaves = NULL;
	uint32_t *rank, n_leaves = 0;

	if (proof->routes->order)
		return osm_order_ranks(proof->routes->order, graph->n_switches);
	leaves = g_new(osm_switch_id, graph->n_leaves);
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		if (graph->switches[sw].n_hosts)
			leaves[n_leaves++] = sw;
	rank = osm_graph_hops(graph, leaves, n_leaves);
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		rank[sw] = ~rank[sw];
	return rank;
}

void osm_transition_plan(struct osm_transition *t, const struct osm_routes *old,
			 const struct osm_proof *proof,
			 const struct osm_turns *beside)
{
	const struct osm_routes *routes = proof->routes;
	size_t n = routes->n_switches;
	g_autofree const uint8_t **old_rows = g_new(const uint8_t *, n);
	g_autofree uint32_t *rank = ranks_of(proof);
	g_autofree uint64_t *masks = g_new0(uint64_t, 2 * n);
	g_autofree uint32_t *numbers = g_new0(uint32_t, 3 * n);
	g_autofree void *waves = g_malloc0_n(n, IB_LFT_BLOCK_SIZE);
	struct column c = { .graph = proof->graph,
			    .routes = routes,
			    .old_rows = old_rows,
			    .rank = rank,
			    .pending = masks,
			    .barred = masks + n,
			    .busy = numbers,
			    .waves = waves,
			    .left_old = numbers + n,
			    .left_new = numbers + 2 * n };

	*t = (struct osm_transition){
		.waves =
			g_new0(uint8_t, n * routes->n_lids / IB_LFT_BLOCK_SIZE),
		.half_steps =
			g_array_new(FALSE, FALSE, sizeof(struct osm_half_step)),
		.n_waves = 1,
		.n_blocks = routes->n_lids / IB_LFT_BLOCK_SIZE,
	};
	for (size_t sw = 0; sw < n; sw++)
		old_rows[sw] = osm_routes_find(old, routes->guids[sw]);
	if (!old || old == routes)
		return;
	if (beside)
		osm_turns_copy(&c.turns, beside);
	else
		osm_turns_init(&c.turns, c.graph, 1);
	plan_columns(t, &c, old, proof);
	osm_turns_clear(&c.turns);
	g_array_sort(t->half_steps, osm_compare_u64);
}

void osm_transition_clear(struct osm_transition *t)
{
	g_clear_pointer(&t->waves, g_free);
	g_clear_pointer(&t->half_steps, g_array_unref);
}

const uint8_t *osm_transition_step(const struct osm_transition *t,
				   const struct osm_routes *routes,
				   osm_switch_id sw, unsigned block,
				   unsigned wave)
{
	uint64_t key = OSM_STEP_KEY(sw, block, wave);
	const struct osm_half_step *half =
		t->half_steps->len
			? bsearch(&key, t->half_steps->data, t->half_steps->len,
				  sizeof(*half), osm_compare_u64)
			: NULL;

	if (t->waves[(size_t)sw * t->n_blocks + block] == wave)
		return osm_routes_row(routes, sw) +
		       (size_t)block * IB_LFT_BLOCK_SIZE;
	return half ? half->ports : NULL;
}
