/*
 * On a fabric that is no tree, the order of switches forbids some shortest
 * paths, and every extra hop costs bandwidth. Simulated annealing shortens the
 * legal routes: it moves one switch past a neighbour in the order, measures all
 * distances again, and keeps the move unless it does more harm than a limit
 * that falls to nothing. Distances are vectors by destination, as in dmodk.c.
 */
#include <string.h>

#include "opensm/routing/order.h"

enum { VECTOR_WIDTH = 16, FAR = 100 };

/* At first, a move may cost each host this many hops more. */
#define HEAT 0.6

typedef uint8_t vector __attribute__((vector_size(VECTOR_WIDTH)));

struct annealer {
	const struct osm_graph *graph;
	/* A row for each switch, with its hops to each switch that has hosts.
	 */
	vector *hops;
	vector *unreached; /* The same before any cable is looked at. */
	size_t n_vectors;  /* In a row. */
	uint32_t *rank;
	/* Those of a switch run from its `first` to that of the next. */
	osm_switch_id *neighbours;
	uint32_t *first;
};

static void relax(vector *restrict own, const vector *restrict theirs,
		  size_t n_vectors)
{
	for (size_t i = 0; i < n_vectors; i++)
		for (int k = 0; k < VECTOR_WIDTH; k++)
			own[i][k] = MIN(own[i][k], (uint8_t)(theirs[i][k] + 1));
}

/* Returns whether the switch has any neighbour on that side. */
static bool relax_switch(const struct annealer *a, osm_switch_id sw,
			 bool downward)
{
	bool any = false;

	for (uint32_t i = a->first[sw]; i < a->first[sw + 1]; i++)
		if (downward == (a->rank[a->neighbours[i]] > a->rank[sw])) {
			relax(a->hops + sw * a->n_vectors,
			      a->hops + a->neighbours[i] * a->n_vectors,
			      a->n_vectors);
			any = true;
		}
	return any;
}

/* Over all legal routes between hosts; UINT64_MAX if a switch has no way up. */
static uint64_t total_hops(const struct annealer *a, const osm_switch_id *order)
{
	uint32_t n = a->graph->n_switches;
	uint64_t total = 0;

	for (uint32_t rank = 0; rank < n; rank++)
		a->rank[order[rank]] = rank;
	memcpy(a->hops, a->unreached, n * a->n_vectors * sizeof(vector));
	for (uint32_t rank = n; rank--;)
		relax_switch(a, order[rank], true);
	for (uint32_t rank = 0; rank < n; rank++) {
		const uint8_t *row =
			(uint8_t *)(a->hops + order[rank] * a->n_vectors);
		uint32_t sum = 0;

		if (!relax_switch(a, order[rank], false) && rank)
			return UINT64_MAX;
		for (size_t i = 0; i < a->n_vectors * VECTOR_WIDTH; i++)
			sum += row[i];
		total +=
			(uint64_t)sum * a->graph->switches[order[rank]].n_hosts;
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

static void prepare(struct annealer *a)
{
	const struct osm_graph *graph = a->graph;
	size_t n = graph->n_switches, n_leaves = graph->n_leaves;

	a->rank = g_new(uint32_t, n);
	a->first = g_new0(uint32_t, n + 1);
	a->neighbours = g_new(osm_switch_id, graph->n_channels);
	for (osm_switch_id sw = 0; sw < n; sw++) {
		a->first[sw + 1] = a->first[sw];
		osm_each_cable(graph, sw, port, cable)
			a->neighbours[a->first[sw + 1]++] = cable->to;
	}
	a->n_vectors = (n_leaves + VECTOR_WIDTH - 1) / VECTOR_WIDTH;
	a->hops = g_new(vector, n * a->n_vectors);
	a->unreached = g_new0(vector, n * a->n_vectors);
	for (osm_switch_id sw = 0, leaf = 0; sw < n; sw++) {
		uint8_t *row = (uint8_t *)(a->unreached + sw * a->n_vectors);

		memset(row, FAR, n_leaves);
		if (graph->switches[sw].n_hosts)
			row[leaf++] = 0;
	}
}

void osm_order_anneal(const struct osm_graph *graph, osm_switch_id *order,
		      double budget, const struct osm_crew *crew)
{
	uint32_t n = graph->n_switches;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct annealer a = { .graph = graph };
	uint64_t hops;
	unsigned steps;

	if (n <= 2)
		return;
	prepare(&a);
	hops = total_hops(&a, order);
	steps = (unsigned)MIN(budget / (a.first[n] + 1.0) / (a.n_vectors + 4.0),
			      10.0 * n * n);
	for (unsigned step = 0; step < steps && !osm_crew_is_stopped(crew);
	     step++) {
		uint32_t from = g_rand_int_range(random, 0, (int)n), to = 0;
		osm_switch_id sw = order[from];
		osm_switch_id other = a.neighbours[g_rand_int_range(
			random, (int)a.first[sw], (int)a.first[sw + 1])];
		double limit = HEAT * graph->n_hosts * (steps - step) / steps *
			       g_rand_double(random);
		uint64_t tried;

		while (order[to] != other)
			to++;
		move(order, from, to);
		tried = total_hops(&a, order);
		if ((double)tried <= (double)hops + limit)
			hops = tried;
		else
			move(order, to, from);
	}
	g_free(a.hops);
	g_free(a.unreached);
	g_free(a.rank);
	g_free(a.first);
	g_free(a.neighbours);
}
