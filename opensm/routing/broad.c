/*
 * A proof that follows no route. Suppose that each entry leads to a switch or
 * to its LID's own port, and that the turns of all entries hold no cycle. Then
 * no route can circle either, so all arrive. Each entry is judged by itself and
 * the next one, so threads can share the work, and what is unchanged can be
 * skipped.
 */
#include <string.h>

#include "iba/smp.h"
#include "opensm/routing/verify.h"

enum {
	TILE_BLOCKS = 16,
	SWITCHES_PER_TASK = 256,
	BLOCK_WORDS = OSM_BITSET_WORDS(IB_LFT_MAX_BLOCKS)
};

struct check {
	struct osm_proof *proof;
	const struct osm_crew *crew;
	uint16_t *lid_switches; /* By LID: its switch plus 1, or 0. */
	/* By switch, the blocks that must be read; NULL if all must. */
	uint64_t (*unproved)[BLOCK_WORDS];
	unsigned n_blocks;
	atomic_bool failed;
};

static uint16_t *switches_by_lid(const struct osm_graph *graph, size_t n_lids)
{
	uint16_t *lid_switches = g_new0(uint16_t, n_lids);

	osm_each_endpoint(graph, to)
		osm_each_lid(to, lid)
			lid_switches[lid] = to->sw + 1;
	return lid_switches;
}

/*
 * Notes the turns that some blocks of one switch make with the next hops. The
 * tile is narrow, so that the neighbours' entries stay in the cache. Returns
 * false if an entry for another switch's LID leads to no switch.
 */
static bool check_tile(const struct check *c, osm_switch_id sw,
		       unsigned first_block)
{
	const struct osm_graph *graph = c->proof->graph;
	const struct osm_routes *routes = c->proof->routes;
	const uint8_t *row = osm_routes_row(routes, sw), *rows[256];
	unsigned n_ports = graph->switches[sw].n_ports;
	uint64_t taken[4][256]; /* For each port, a bit for each next port. */
	bool sound = true;

	/* A port that leads to no switch gets our own row, and fails below. */
	for (unsigned port = 0; port <= n_ports + 1; port++) {
		osm_switch_id far = osm_graph_next(graph, sw, port);

		rows[port] = far == OSM_NO_SWITCH ? row
						  : osm_routes_row(routes, far);
		taken[0][port] = taken[1][port] = taken[2][port] =
			taken[3][port] = 0;
	}
	for (unsigned block = first_block;
	     block < MIN(first_block + TILE_BLOCKS, c->n_blocks); block++) {
		if (c->unproved && !osm_bit_test(c->unproved[sw], block))
			continue;
		for (unsigned lid = block * IB_LFT_BLOCK_SIZE;
		     lid < (block + 1) * IB_LFT_BLOCK_SIZE; lid++) {
			unsigned port = MIN(row[lid], n_ports + 1),
				 next = rows[port][lid];

			if (c->lid_switches[lid] &&
			    c->lid_switches[lid] != sw + 1)
				taken[next / 64][port] |= UINT64_C(1)
							  << next % 64;
		}
	}
	for (unsigned port = 0; port <= n_ports + 1; port++) {
		if (rows[port] == row) {
			sound &= !(taken[0][port] | taken[1][port] |
				   taken[2][port] | taken[3][port]);
			continue;
		}
		for (unsigned word = 0; word < c->proof->turns.words; word++)
			osm_turns_after(&c->proof->turns,
					osm_channel_of(graph, sw, port),
					0)[word] |= taken[word][port];
	}
	return sound;
}

static void check_switches(void *data, unsigned task)
{
	struct check *c = data;
	osm_switch_id end = MIN((task + 1) * SWITCHES_PER_TASK,
				c->proof->graph->n_switches);

	for (unsigned block = 0; block < c->n_blocks && !c->failed;
	     block += TILE_BLOCKS)
		for (osm_switch_id sw = task * SWITCHES_PER_TASK; sw < end;
		     sw++)
			if ((!c->unproved ||
			     c->unproved[sw][block / 64] >> block % 64 &
				     0xffff) &&
			    !check_tile(c, sw, block))
				c->failed = true;
}

static bool has_same_switches(const struct osm_graph *a,
			      const struct osm_graph *b)
{
	for (osm_switch_id sw = 0;
	     a->n_switches == b->n_switches && sw < a->n_switches; sw++)
		if (a->switches[sw].guid != b->switches[sw].guid ||
		    a->switches[sw].n_ports != b->switches[sw].n_ports)
			return false;
	return a->n_switches == b->n_switches;
}

/* A block that has changed makes new turns here, and in the neighbours. */
static void mark_changed_blocks(struct check *c, const struct osm_routes *old,
				osm_switch_id sw)
{
	const uint8_t *row = osm_routes_row(c->proof->routes, sw),
		      *old_row = osm_routes_row(old, sw);

	for (size_t block = 0;
	     row != old_row &&
	     block < MIN(c->n_blocks, old->n_lids / IB_LFT_BLOCK_SIZE);
	     block++) {
		if (!memcmp(row + block * IB_LFT_BLOCK_SIZE,
			    old_row + block * IB_LFT_BLOCK_SIZE,
			    IB_LFT_BLOCK_SIZE))
			continue;
		osm_bit_set(c->unproved[sw], block);
		osm_each_cable(c->proof->graph, sw, port, cable)
			osm_bit_set(c->unproved[cable->to], block);
	}
}

static void mark_changes(struct check *c, const struct osm_proof *earlier)
{
	const struct osm_graph *graph = c->proof->graph;
	g_autofree uint16_t *lid_switches =
		switches_by_lid(earlier->graph, MAX(c->proof->routes->n_lids,
						    earlier->routes->n_lids));
	uint64_t moved[BLOCK_WORDS] = { 0 };

	for (unsigned lid = 0; lid <= graph->top_lid; lid++)
		if (c->lid_switches[lid] &&
		    c->lid_switches[lid] != lid_switches[lid])
			osm_bit_set(moved, lid / IB_LFT_BLOCK_SIZE);
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		memcpy(c->unproved[sw], moved, sizeof(moved));
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		mark_changed_blocks(c, earlier->routes, sw);
		for (unsigned port = 1; port <= graph->switches[sw].n_ports;
		     port++) {
			if (osm_graph_channel(graph, sw, port)->to ==
			    osm_graph_channel(earlier->graph, sw, port)->to)
				continue;
			memset(c->unproved[sw], 0xff, sizeof(c->unproved[sw]));
			memset(osm_turns_after(&c->proof->turns,
					       osm_channel_of(graph, sw, port),
					       0),
			       0, c->proof->turns.words * sizeof(uint64_t));
		}
	}
}

static bool passes(struct check *c)
{
	osm_crew_share(c->crew,
		       (c->proof->graph->n_switches + SWITCHES_PER_TASK - 1) /
			       SWITCHES_PER_TASK,
		       check_switches, c);
	return !c->failed && !osm_crew_is_stopped(c->crew) &&
	       osm_turns_are_safe(&c->proof->turns, NULL);
}

bool osm_verify_broadly(struct osm_proof *proof,
			const struct osm_proof *earlier,
			const struct osm_crew *crew)
{
	const struct osm_graph *graph = proof->graph;
	g_autofree uint16_t *lid_switches =
		switches_by_lid(graph, proof->routes->n_lids);
	g_autofree void *unproved = NULL;
	struct check c = { .proof = proof,
			   .crew = crew,
			   .lid_switches = lid_switches,
			   .n_blocks = graph->top_lid / IB_LFT_BLOCK_SIZE + 1 };

	if (proof->routes->sls)
		return false;
	osm_each_endpoint(graph, to)
		osm_each_lid(to, lid)
			if (osm_routes_row(proof->routes, to->sw)[lid] !=
			    to->port)
				return false;
	if (earlier && earlier->is_broad &&
	    has_same_switches(graph, earlier->graph)) {
		osm_turns_copy(&proof->turns, &earlier->turns);
		proof->turns.graph = graph;
		c.unproved = unproved =
			g_malloc_n(graph->n_switches, sizeof(*c.unproved));
		mark_changes(&c, earlier);
		if (passes(&c))
			return true;
		/* The turns that old routes took may be all that is wrong. */
		c.unproved = NULL;
	}
	osm_turns_clear(&proof->turns);
	osm_turns_init(&proof->turns, graph, 1);
	return !c.failed && passes(&c);
}
