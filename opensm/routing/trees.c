#include "opensm/routing/trees.h"

#include <string.h>

struct osm_trees *osm_trees_new(uint32_t n_switches)
{
	struct osm_trees *trees = g_atomic_rc_box_new0(struct osm_trees);

	trees->n_switches = n_switches;
	trees->guids = g_new0(uint64_t, n_switches);
	trees->parents = g_malloc0_n(n_switches, sizeof(*trees->parents));
	return trees;
}

struct osm_trees *osm_trees_ref(struct osm_trees *trees)
{
	return trees ? g_atomic_rc_box_acquire(trees) : NULL;
}

static void clear_trees(void *data)
{
	struct osm_trees *trees = data;

	g_free(trees->guids);
	g_free(trees->parents);
}

void osm_trees_unref(struct osm_trees *trees)
{
	if (trees)
		g_atomic_rc_box_release_full(trees, clear_trees);
}

struct osm_trees *osm_trees_plan(const struct osm_graph *graph,
				 const struct osm_routes *routes,
				 struct osm_trees *previous,
				 struct osm_notes *notes)
{
	struct osm_trees *trees = osm_trees_new(graph->n_switches);

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		trees->guids[sw] = graph->switches[sw].guid;
		memset(trees->parents[sw],
		       routes->tree ? routes->tree[sw]
				    : osm_routes_row(routes,
						     sw)[graph->endpoints->lid],
		       OSM_MOST_TREES);
	}
	return trees;
}
