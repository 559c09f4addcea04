#include "opensm/routing/trees.h"

#include <string.h>

#include "opensm/routing/order.h"

struct planter {
	const struct osm_graph *graph;
	const struct osm_proof *proof;
	osm_parents *parents;
	/*
	 * The order that the routes keep to, or NULL. Trees that keep to it
	 * too are safe beside whatever routes a repair makes.
	 */
	const osm_switch_id *order;
};

/* Choices made by the highest of these stay, when other choices come or go. */
static uint64_t luck(uint64_t a, uint64_t b)
{
	uint64_t x = (a * 0x9e3779b97f4a7c15U ^ b) * 0xbf58476d1ce4e5b9U;

	return (x ^ x >> 31) * 0x94d049bb133111ebU;
}

struct centre {
	uint64_t luck; /* First, as a key. */
	osm_switch_id sw;
};

/* The switches that are nearest to the farthest host, in a lasting order. */
static GArray *find_centres(const struct osm_graph *graph)
{
	GArray *centres = g_array_new(FALSE, FALSE, sizeof(struct centre));
	size_t n = graph->n_switches, words = OSM_BITSET_WORDS(n);
	g_autofree uint64_t *near = g_new0(uint64_t, n * words),
			    *all = g_new0(uint64_t, words);

	for (size_t sw = 0, leaves = 0; sw < n; sw++)
		if (graph->switches[sw].n_hosts) {
			osm_bit_set(near + sw * words, leaves);
			osm_bit_set(all, leaves++);
		}
	while (!centres->len) {
		g_autofree uint64_t *was =
			g_memdup2(near, n * words * sizeof(*near));

		for (size_t sw = 0; sw < n; sw++) {
			struct centre centre = {
				luck(graph->switches[sw].guid, 0), sw
			};

			if (!memcmp(was + sw * words, all,
				    words * sizeof(*all)))
				g_array_append_val(centres, centre);
			osm_each_cable(graph, sw, port, cable)
				for (size_t w = 0;
				     !centres->len && w < words && all[w]; w++)
					near[sw * words + w] |=
						was[cable->to * words + w];
		}
	}
	g_array_sort(centres, osm_compare_u64);
	return centres;
}

static void grow(struct planter *p, unsigned tree, osm_switch_id root)
{
	const struct osm_graph *graph = p->graph;
	g_autofree uint32_t *hops = osm_graph_hops(graph, &root, 1);

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		uint64_t best = 0;

		p->parents[sw][tree] = 0;
		osm_each_cable(graph, sw, port, cable) {
			uint64_t draw = luck(graph->switches[cable->to].guid,
					     tree << 8 | port);
			/* A faster cable always wins. */
			uint64_t merit =
				(uint64_t)(cable->mbps + 1) << 40 | draw >> 24;

			if (hops[cable->to] < hops[sw] && merit > best) {
				p->parents[sw][tree] = port;
				best = merit;
			}
		}
	}
}

static bool is_in_tree(const struct planter *p, unsigned tree, osm_switch_id sw,
		       unsigned port)
{
	const struct osm_channel *cable = osm_graph_channel(p->graph, sw, port);

	return p->parents[sw][tree] == port ||
	       (cable->to != OSM_NO_SWITCH &&
		p->parents[cable->to][tree] == cable->to_port);
}

/* Adds the turns from port `in` of the switch to the others among `ports`. */
static void add_turns_from(const struct planter *p, unsigned tree,
			   osm_switch_id sw, unsigned in, const uint8_t *ports,
			   struct osm_turns *turns)
{
	const struct osm_routes *routes = p->proof->routes;
	const struct osm_channel *back = osm_graph_channel(p->graph, sw, in);
	osm_channel_id channel = osm_graph_reverse(p->graph, back);
	/* Only on a torus does a packet's VL depend on where it came from. */
	unsigned last = routes->axes ? p->graph->switches[back->to].n_ports : 0;

	for (unsigned before = 0; before <= last; before++) {
		unsigned vl = osm_routes_vl(routes, back->to, before,
					    back->to_port, 0);

		if (before && !is_in_tree(p, tree, back->to, before))
			continue;
		for (const uint8_t *out = ports; *out; out++)
			if (*out != in)
				osm_turns_add(
					turns, channel, vl, *out,
					osm_routes_vl(routes, sw, in, *out, 0));
	}
}

/* A packet may go from any cable of a tree that leads to hosts to any other. */
static void add_turns(const struct planter *p, unsigned tree,
		      struct osm_turns *turns)
{
	const struct osm_graph *graph = p->graph;
	g_autofree uint32_t *below = g_new0(uint32_t, graph->n_switches);
	uint32_t leaves = 0;

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		leaves += graph->switches[sw].n_adapters > 0;
		for (osm_switch_id at = sw;
		     graph->switches[sw].n_adapters && at != OSM_NO_SWITCH;
		     at = osm_graph_channel(graph, at, p->parents[at][tree])
				  ->to)
			below[at]++;
	}
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		uint8_t ports[256];
		unsigned count = 0;

		osm_each_cable(graph, sw, port, cable) {
			uint32_t behind =
				p->parents[sw][tree] == port ? below[sw]
				: p->parents[cable->to][tree] == cable->to_port
					? below[cable->to]
					: 0;

			if (behind && behind < leaves)
				ports[count++] = port;
		}
		ports[count] = 0;
		for (unsigned i = 0; i < count; i++)
			add_turns_from(p, tree, sw, ports[i], ports, turns);
	}
}

/* Adds the trees from `first` up to `end` to the turns, unless that closes a
 * loop. */
static bool admit(const struct planter *p, unsigned first, unsigned end,
		  struct osm_turns *turns, GError **why)
{
	g_auto(osm_turns) with = { 0 };

	osm_turns_copy(&with, turns);
	for (unsigned tree = first; tree < end; tree++)
		add_turns(p, tree, &with);
	if ((p->order && !osm_order_allows(p->order, &with)) ||
	    !osm_turns_are_safe(&with, why))
		return false;
	osm_turns_copy(turns, &with);
	return true;
}

/* The engine's own tree, or one that keeps to the order of the routes. */
static void grow_safest(struct planter *p)
{
	const struct osm_routes *routes = p->proof->routes;
	g_autofree osm_switch_id *order = osm_order_inherited(p->graph, routes);
	g_autofree uint8_t *parents = NULL;
	bool holds = routes->tree;

	for (osm_switch_id sw = 0; holds && sw < p->graph->n_switches; sw++)
		holds = !routes->tree[sw] ||
			osm_graph_channel(p->graph, sw, routes->tree[sw])->to !=
				OSM_NO_SWITCH;
	if (!order && !holds)
		order = osm_order_by_traffic(p->graph, routes, 0);
	parents = holds ? g_memdup2(routes->tree, p->graph->n_switches)
			: osm_order_tree(p->graph, order);
	for (osm_switch_id sw = 0; sw < p->graph->n_switches; sw++)
		p->parents[sw][0] = parents[sw];
}

/* Lists the trees from the centres that are safe together. */
static unsigned grow_from_centres(struct planter *p, struct osm_turns *turns,
				  unsigned *good)
{
	g_autoptr(GArray) centres = find_centres(p->graph);
	unsigned n_good = 0;
	bool all_fit;

	for (unsigned tree = 0; tree < OSM_MAX_TREES; tree++)
		grow(p, tree,
		     g_array_index(centres, struct centre, tree % centres->len)
			     .sw);
	all_fit = admit(p, 0, OSM_MAX_TREES, turns, NULL);
	for (unsigned tree = 0; tree < OSM_MAX_TREES; tree++)
		if (all_fit || admit(p, tree, tree + 1, turns, NULL))
			good[n_good++] = tree;
	return n_good;
}

/* The order of the routes on the proof's graph, if all turns keep to it. */
static osm_switch_id *kept_order(const struct osm_proof *proof)
{
	g_autofree osm_switch_id *order =
		osm_order_inherited(proof->graph, proof->routes);

	return order && osm_order_allows(order, &proof->turns)
		       ? g_steal_pointer(&order)
		       : NULL;
}

osm_parents *osm_trees_plan(const struct osm_proof *proof, GError **why)
{
	const struct osm_graph *graph = proof->graph;
	g_autofree osm_switch_id *order = kept_order(proof);
	struct planter p = { .graph = graph,
			     .proof = proof,
			     .parents = g_new(osm_parents, graph->n_switches),
			     .order = order };
	g_auto(osm_turns) turns = { 0 };
	unsigned good[OSM_MAX_TREES], n_good = 0;

	osm_turns_copy(&turns, &proof->turns);
	/* Routes on the way from one order to another bring the only tree. */
	if (!proof->routes->order || !proof->routes->tree)
		n_good = grow_from_centres(&p, &turns, good);
	if (!n_good) {
		p.order = NULL;
		good[n_good++] = 0;
		grow_safest(&p);
		admit(&p, 0, 1, &turns, why);
	}
	for (unsigned tree = 0, next = 0, spare = 0; tree < OSM_MAX_TREES;
	     tree++) {
		unsigned model = next < n_good && good[next] == tree
					 ? good[next++]
					 : good[spare++ % n_good];

		for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
			p.parents[sw][tree] = p.parents[sw][model];
	}
	return p.parents;
}

bool osm_trees_have_room(const struct osm_proof *proof, GError **why)
{
	g_autofree osm_switch_id *order = kept_order(proof);

	if (!order)
		g_free(osm_trees_plan(proof, why));
	return !*why;
}

void osm_trees_add_turns(const struct osm_proof *proof, struct osm_turns *turns)
{
	g_autofree osm_parents *parents = osm_trees_plan(proof, NULL);
	struct planter p = { .graph = proof->graph,
			     .proof = proof,
			     .parents = parents };

	for (unsigned tree = 0; tree < OSM_MAX_TREES; tree++)
		add_turns(&p, tree, turns);
}
