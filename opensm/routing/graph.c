#include "opensm/routing/graph.h"

int osm_compare_u64(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

void osm_graph_free(struct osm_graph *graph)
{
	if (!graph)
		return;
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		g_free(graph->switches[sw].label);
	g_free(graph->switches);
	g_free(graph->channels);
	g_free(graph->endpoints);
	g_free(graph);
}
