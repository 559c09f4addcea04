/* Shortens the legal routes by moving one switch at a time in the order. */
#include <string.h>

#include "opensm/routing/order.h"

enum { WIDTH = 16, FAR = 100 };

typedef uint8_t chunk __attribute__((vector_size(WIDTH)));

struct annealer {
	const struct osm_graph *graph;
	size_t n_chunks;
	chunk *start, *hops; /* A row for each switch, by goal. */
	uint32_t *rank, *first, *neighbours;
};

static void relax(const struct annealer *a, chunk *restrict own,
		  const chunk *restrict theirs)
{
	for (size_t i = 0; i < a->n_chunks; i++)
		for (int k = 0; k < WIDTH; k++)
			own[i][k] = MIN(own[i][k], (uint8_t)(theirs[i][k] + 1));
}

/* The hops of all legal routes between hosts; UINT64_MAX if it is no order. */
static uint64_t total_hops(const struct annealer *a, const osm_switch_id *order)
{
	uint32_t n = a->graph->n_switches;
	uint64_t total = 0;

	for (uint32_t rank = 0; rank < n; rank++)
		a->rank[order[rank]] = rank;
	memcpy(a->hops, a->start, n * a->n_chunks * sizeof(chunk));
	for (uint32_t step = 0; step < 2 * n; step++) {
		bool down = step < n;
		uint32_t rank = down ? n - 1 - step : step - n,
			 sw = order[rank], ways = 0, sum = 0;
		chunk *own = a->hops + sw * a->n_chunks;

		for (uint32_t i = a->first[sw]; i < a->first[sw + 1]; i++)
			if (down == (a->rank[a->neighbours[i]] > rank)) {
				relax(a, own,
				      a->hops + a->neighbours[i] * a->n_chunks);
				ways++;
			}
		if (!down && rank && !ways)
			return UINT64_MAX;
		for (size_t i = 0; !down && i < a->n_chunks * WIDTH; i++)
			sum += ((uint8_t *)own)[i];
		total += (uint64_t)sum * a->graph->switches[sw].n_hosts;
	}
	return total;
}

static void move(osm_switch_id *order, uint32_t from, uint32_t to)
{
	osm_switch_id sw = order[from];

	if (from < to)
		memmove(order + from, order + from + 1,
			(to - from) * sizeof(sw));
	else
		memmove(order + to + 1, order + to, (from - to) * sizeof(sw));
	order[to] = sw;
}
/* At first, a move may cost each host this many hops more. */
#define HEAT 0.6

void osm_order_anneal(const struct osm_graph *graph, osm_switch_id *order,
		      double budget, const struct osm_crew *crew)
{
	size_t n = graph->n_switches, goals = 0;
	g_autofree uint32_t *numbers =
		g_new0(uint32_t, 2 * n + 1 + graph->n_channels);
	g_autofree chunk *rows = g_new0(chunk, 2 * n * (n / WIDTH + 1));
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct annealer a = { graph,
			      0,
			      rows,
			      rows + n * (n / WIDTH + 1),
			      numbers,
			      numbers + n,
			      numbers + 2 * n + 1 };
	uint64_t hops, hosts = 0;
	unsigned steps;

	for (osm_switch_id sw = 0; sw < n; sw++) {
		goals += graph->switches[sw].n_hosts > 0;
		hosts += graph->switches[sw].n_hosts;
		a.first[sw + 1] = a.first[sw];
		osm_each_cable(graph, sw, port, cable)
			a.neighbours[a.first[sw + 1]++] = cable->to;
	}
	a.n_chunks = (goals + WIDTH - 1) / WIDTH;
	for (osm_switch_id sw = 0, goal = 0; sw < n; sw++) {
		memset(a.start + sw * a.n_chunks, FAR, goals);
		if (graph->switches[sw].n_hosts)
			((uint8_t *)(a.start + sw * a.n_chunks))[goal++] = 0;
	}
	hops = total_hops(&a, order);
	steps = (unsigned)MIN(budget / (a.first[n] + 1.0) / (a.n_chunks + 4.0),
			      10.0 * (double)(n * n));
	for (unsigned step = 0;
	     n > 2 && step < steps && !osm_crew_is_stopped(crew); step++) {
		uint32_t from = g_rand_int_range(random, 0, (int)n),
			 sw = order[from];
		uint32_t other = a.neighbours[g_rand_int_range(
				 random, (int)a.first[sw],
				 (int)a.first[sw + 1])],
			 to = 0;
		double slack = HEAT * (double)hosts * (steps - step) / steps *
			       g_rand_double(random);
		uint64_t tried;

		while (order[to] != other)
			to++;
		move(order, from, to);
		tried = total_hops(&a, order);
		if ((double)tried <= (double)hops + slack)
			hops = tried;
		else
			move(order, to, from);
	}
}
