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
	uint32_t *rank; /* NULL unless old and new routes keep to one order. */
	unsigned first_lid;
	/* By switch, a bit for each LID: what has yet to change, and may not
	 * yet. */
	uint64_t *pending, *barred;
	osm_switch_id *busy; /* The switches with something pending. */
	uint32_t n_busy;
	bool moves; /* Some entry leads from one switch to another instead. */
};

static osm_switch_id next_of(const struct column *c, osm_switch_id sw,
			     unsigned port)
{
	return port <= c->graph->switches[sw].n_ports
		       ? osm_graph_channel(c->graph, sw, port)->to
		       : OSM_NO_SWITCH;
}

static osm_switch_id new_next(const struct column *c, osm_switch_id sw,
			      unsigned bit)
{
	return next_of(c, sw,
		       osm_routes_row(c->routes, sw)[c->first_lid + bit]);
}

/*
 * An entry waits for those further along its new route. One that will lead up
 * also waits until no packet comes down to it.
 */
static void bar(struct column *c, osm_switch_id sw, unsigned bit)
{
	osm_switch_id old = next_of(c, sw, c->old_rows[sw][c->first_lid + bit]),
		      at = new_next(c, sw, bit);
	osm_switch_id onward =
		old == OSM_NO_SWITCH ? old : new_next(c, old, bit);

	if (c->rank && onward != OSM_NO_SWITCH && c->rank[old] > c->rank[sw] &&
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

static void add_half_step(struct osm_transition *t, const struct column *c,
			  osm_switch_id sw, unsigned wave)
{
	struct osm_half_step step = { OSM_STEP_KEY(
		sw, c->first_lid / IB_LFT_BLOCK_SIZE, wave) };

	for (unsigned bit = 0; bit < IB_LFT_BLOCK_SIZE; bit++)
		step.ports[bit] =
			(c->pending[sw] >> bit & 1
				 ? c->old_rows[sw]
				 : osm_routes_row(c->routes,
						  sw))[c->first_lid + bit];
	g_array_append_val(t->half_steps, step);
}

static void plan_wave(struct osm_transition *t, struct column *c, unsigned wave)
{
	bool any_whole = false, any_part = false;
	uint32_t left = 0;

	for (uint32_t i = 0; i < c->n_busy; i++)
		c->barred[c->busy[i]] = 0;
	for (uint32_t i = 0; i < c->n_busy; i++)
		for (uint64_t bits = c->pending[c->busy[i]]; bits;
		     bits &= bits - 1)
			bar(c, c->busy[i], __builtin_ctzll(bits));
	for (uint32_t i = 0; i < c->n_busy; i++) {
		any_whole |= !(c->pending[c->busy[i]] & c->barred[c->busy[i]]);
		any_part |=
			(c->pending[c->busy[i]] & ~c->barred[c->busy[i]]) != 0;
	}
	for (uint32_t i = 0; i < c->n_busy; i++) {
		osm_switch_id sw = c->busy[i];
		uint64_t waiting = any_part && wave < UINT8_MAX
					   ? c->pending[sw] & c->barred[sw]
					   : 0;

		if (!waiting) {
			c->pending[sw] = 0;
			t->waves[(size_t)sw * t->n_blocks +
				 c->first_lid / IB_LFT_BLOCK_SIZE] = wave;
			continue;
		}
		c->busy[left++] = sw;
		if (waiting != c->pending[sw] &&
		    (!any_whole || wave >= PATIENT_WAVES)) {
			c->pending[sw] = waiting;
			add_half_step(t, c, sw, wave);
		}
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
		c->moves |= had[bit] != row[bit] &&
			    had[bit] != IB_LFT_NO_ROUTE &&
			    row[bit] != IB_LFT_NO_ROUTE;
	}
	if (c->pending[sw])
		c->busy[c->n_busy++] = sw;
}

static bool share_an_order(const struct osm_graph *graph,
			   const struct osm_routes *old,
			   const struct osm_routes *routes)
{
	g_autofree osm_switch_id *order =
		old ? osm_order_inherited(graph, old) : NULL;

	return order && routes->order && !old->bends_order &&
	       !routes->bends_order &&
	       !memcmp(order, routes->order,
		       graph->n_switches * sizeof(*order));
}

void osm_transition_plan(struct osm_transition *t,
			 const struct osm_graph *graph,
			 const struct osm_routes *old,
			 const struct osm_routes *routes)
{
	size_t n = graph->n_switches;
	g_autofree const uint8_t **old_rows = g_new(const uint8_t *, n);
	g_autofree uint32_t *rank = share_an_order(graph, old, routes)
					    ? osm_order_ranks(routes->order, n)
					    : NULL;
	g_autofree uint64_t *masks = g_new0(uint64_t, 2 * n);
	g_autofree osm_switch_id *busy = g_new(osm_switch_id, n);
	struct column c = { graph, routes, old_rows,  rank,
			    0,	   masks,  masks + n, busy };

	*t = (struct osm_transition){
		g_new0(uint8_t, n * routes->n_lids / IB_LFT_BLOCK_SIZE),
		g_array_new(FALSE, FALSE, sizeof(struct osm_half_step)), 1,
		routes->n_lids / IB_LFT_BLOCK_SIZE
	};
	for (size_t sw = 0; sw < n; sw++)
		old_rows[sw] = osm_routes_find(old, routes->guids[sw]);
	for (; old && old != routes &&
	       c.first_lid < MIN(old->n_lids, routes->n_lids);
	     c.first_lid += IB_LFT_BLOCK_SIZE) {
		for (osm_switch_id sw = 0; sw < n; sw++)
			if (old_rows[sw])
				find_pending(&c, sw);
		t->may_deadlock |= c.moves && !rank;
		for (unsigned wave = 0; c.n_busy; wave++)
			plan_wave(t, &c, wave);
	}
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
