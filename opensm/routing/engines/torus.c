/*
 * torus-2QoS routes along x, then y, then z. Each ring has a dateline, and the
 * routes that cross it use another VL, which breaks the ring's credit loop. A
 * broken ring is taken the long way round, and a missing switch is passed by
 * turning early. A pair's SL follows from the two cells alone, so it outlasts
 * any fault that can be routed around.
 */
#include "opensm/routing/engines/engines.h"

/* Whether a cable leads from the one cell to the other. */
static bool joined(const struct osm_grid *grid, uint32_t from, uint32_t to)
{
	if (to == OSM_NO_CELL || grid->cells[to] == OSM_NO_SWITCH)
		return false;
	osm_each_cable(grid->graph, grid->cells[from], port, cable)
		if (cable->to == grid->cells[to])
			return true;
	return false;
}

static int gap(const struct osm_grid *grid, uint32_t from, uint32_t to,
	       unsigned axis)
{
	return (int)osm_grid_coordinate(grid, to, axis) -
	       (int)osm_grid_coordinate(grid, from, axis);
}

static bool crosses_dateline(const struct osm_grid *grid, uint32_t from,
			     uint32_t to, unsigned axis)
{
	return grid->hints->wraps[axis] &&
	       2U * ABS(gap(grid, from, to, axis)) > grid->hints->radix[axis];
}

/* The way round that is meant, as 1 or -1. */
static int heading(const struct osm_grid *grid, uint32_t from, uint32_t to,
		   unsigned axis)
{
	return (gap(grid, from, to, axis) > 0) !=
			       crosses_dateline(grid, from, to, axis)
		       ? 1
		       : -1;
}

/* Whether the ring is whole up to `corner`, whose switch may be missing. */
static bool is_open(const struct osm_grid *grid, uint32_t at, uint32_t corner,
		    unsigned axis, int by)
{
	while (at != corner) {
		uint32_t next = osm_grid_step(grid, at, axis, by);

		if (!joined(grid, at, next))
			return next == corner &&
			       grid->cells[corner] == OSM_NO_SWITCH;
		at = next;
	}
	return true;
}

/* Before a missing corner, a route takes one step of a later axis early. */
static uint32_t turn_early(const struct osm_grid *grid, uint32_t at,
			   uint32_t corner, uint32_t target, unsigned axis)
{
	while (!gap(grid, at, target, ++axis))
		;
	for (int tries = 0, by = heading(grid, at, target, axis); tries < 2;
	     tries++, by = -by) {
		uint32_t aside = osm_grid_step(grid, at, axis, by);

		if (joined(grid, at, aside) &&
		    joined(grid, aside, osm_grid_step(grid, corner, axis, by)))
			return aside;
	}
	return OSM_NO_CELL;
}

static uint32_t next_cell(const struct osm_grid *grid, uint32_t at,
			  uint32_t target)
{
	unsigned axis = 0;
	uint32_t corner, next;
	int by;

	while (!gap(grid, at, target, axis))
		axis++;
	corner = osm_grid_step(grid, at, axis, gap(grid, at, target, axis));
	by = heading(grid, at, target, axis);
	if (!is_open(grid, at, corner, axis, by) &&
	    !is_open(grid, at, corner, axis, by = -by))
		return OSM_NO_CELL;
	next = osm_grid_step(grid, at, axis, by);
	return grid->cells[next] == OSM_NO_SWITCH
		       ? turn_early(grid, at, corner, target, axis)
		       : next;
}

static void allow_ports(void *data, osm_switch_id target, bool *allowed)
{
	const struct osm_grid *grid = data;

	for (osm_switch_id sw = 0; sw < grid->graph->n_switches; sw++) {
		uint32_t next = sw == target
					? OSM_NO_CELL
					: next_cell(grid, grid->cell_of[sw],
						    grid->cell_of[target]);

		osm_each_cable(grid->graph, sw, port, cable)
			allowed[osm_channel_of(grid->graph, sw, port)] =
				grid->cell_of[cable->to] == next;
	}
}

static void set_vls(const struct osm_grid *grid, struct osm_routes *routes)
{
	size_t n = grid->graph->n_switches;

	routes->n_vls = MIN(grid->graph->n_vls, 4);
	routes->sls = g_new0(uint8_t, n * n);
	routes->axes = g_malloc0_n(n, sizeof(*routes->axes));
	for (osm_switch_id sw = 0; sw < n; sw++)
		for (unsigned axis = 0; axis < OSM_AXES; axis++) {
			osm_each_cable(grid->graph, sw, port, cable)
				if (gap(grid, grid->cell_of[sw],
					grid->cell_of[cable->to], axis))
					routes->axes[sw][port] = axis + 1;
			for (osm_switch_id target = 0; target < n; target++)
				routes->sls[sw * n + target] |=
					crosses_dateline(
						grid, grid->cell_of[sw],
						grid->cell_of[target], axis)
					<< axis;
		}
}

/* For multicast: a row along x, rows along y from that, then z. */
static void grow_tree(const struct osm_grid *grid, struct osm_routes *routes)
{
	const struct osm_graph *graph = grid->graph;
	g_autofree osm_switch_id *members =
		g_new(osm_switch_id, graph->n_switches);
	uint32_t count = 1;

	routes->tree = g_new0(uint8_t, graph->n_switches);
	members[0] = 0;
	/* Only later rounds cross a dateline, to get around faults. */
	for (unsigned round = 0; count < graph->n_switches; round++)
		for (uint32_t i = 0; i < count; i++) {
			osm_switch_id sw = members[i];

			osm_each_cable(graph, sw, port, cable)
				if (cable->to && !routes->tree[cable->to] &&
				    routes->axes[sw][port] ==
					    round % OSM_AXES + 1 &&
				    (round >= 2 * OSM_AXES ||
				     !crosses_dateline(grid, grid->cell_of[sw],
						       grid->cell_of[cable->to],
						       round % OSM_AXES)))
					routes->tree[members[count++] =
							     cable->to] =
						cable->to_port;
		}
}

struct osm_routes *osm_torus(const struct osm_routing_request *request,
			     struct osm_notes *notes, GError **why)
{
	struct osm_grid grid = { request->graph, request->hints };
	struct osm_routes *routes =
		osm_grid_find(&grid, why)
			? osm_spread(request, allow_ports, &grid)
			: NULL;

	if (routes) {
		set_vls(&grid, routes);
		grow_tree(&grid, routes);
	}
	g_free(grid.cells);
	g_free(grid.cell_of);
	return routes;
}
