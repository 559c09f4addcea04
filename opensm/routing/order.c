#include "opensm/routing/order.h"

/* Channels to look at, in weighing the shortest paths. */
#define WEIGHING_BUDGET 1e8

struct peeler {
	const struct osm_graph *graph;
	/* A square for each switch: the traffic from port to port. */
	float *turns;
	size_t *square;
	double *through; /* For each switch, among the neighbours still there.
			  */
	uint32_t *hops, *seen, search;
	osm_switch_id *queue;
	bool *gone, *holds_together;
};

static float *turn(const struct peeler *p, osm_switch_id sw, unsigned in,
		   unsigned out)
{
	return &p->turns[p->square[sw] +
			 (size_t)(in - 1) * p->graph->switches[sw].n_ports +
			 out - 1];
}

/* Spreads the traffic to one switch evenly over all shortest paths. */
static void weigh_shortest_paths(struct peeler *p, osm_switch_id to,
				 float *share)
{
	const struct osm_graph *graph = p->graph;

	osm_graph_search(graph, &to, 1, p->hops, p->queue);
	for (unsigned i = graph->n_switches - 1; i > 0; i--) {
		osm_switch_id sw = p->queue[i];
		float flow = (float)graph->switches[sw].n_hosts *
			     (float)graph->switches[to].n_hosts;
		uint8_t in[256], out[256];
		unsigned n_in = 0, n_out = 0;

		osm_each_cable(graph, sw, port, channel)
			if (p->hops[channel->to] < p->hops[sw])
				out[n_out++] = port;
			else if (p->hops[channel->to] > p->hops[sw])
				in[n_in++] = port;
		/* One way on for each way in; other goals pick the others. */
		for (unsigned k = 0; k < n_in && n_out; k++) {
			float part =
				share[osm_graph_channel(graph, sw, in[k])->to];

			*turn(p, sw, in[k], out[(k + to) % n_out]) += part;
			flow += part;
		}
		share[sw] = flow / (float)MAX(n_out, 1);
	}
}

/* Counts each turn that hosts take to this LID, once. */
static void weigh_routes(struct peeler *p, const struct osm_routes *routes,
			 unsigned lid)
{
	const struct osm_graph *graph = p->graph;

	p->search++;
	for (osm_switch_id from = 0; from < graph->n_switches; from++) {
		unsigned in = 0;

		for (osm_switch_id sw = from; graph->switches[from].n_hosts;) {
			unsigned out = osm_routes_row(routes, sw)[lid];
			osm_switch_id next = osm_graph_next(graph, sw, out);

			if (next != OSM_NO_SWITCH && in)
				*turn(p, sw, in, out) += 1;
			if (next == OSM_NO_SWITCH || p->seen[sw] == p->search)
				break;
			p->seen[sw] = p->search;
			in = osm_graph_channel(graph, sw, out)->to_port;
			sw = next;
		}
	}
}

static double traffic_through(const struct peeler *p, osm_switch_id sw,
			      unsigned in)
{
	double sum = 0;

	osm_each_cable(p->graph, sw, out, channel)
		if (!p->gone[channel->to] && out != in)
			sum += (double)*turn(p, sw, in, out) +
			       *turn(p, sw, out, in);
	return sum;
}

/* Whether its neighbours can still reach each other without it. */
static bool is_spare(struct peeler *p, osm_switch_id sw)
{
	uint32_t wanted = ++p->search, found = ++p->search;
	unsigned missing = 0, tail = 0;

	osm_each_cable(p->graph, sw, port, channel)
		if (!p->gone[channel->to] && p->seen[channel->to] != wanted) {
			p->seen[p->queue[0] = channel->to] = wanted;
			missing++;
		}
	if (missing-- <= 1)
		return true;
	p->seen[sw] = p->seen[p->queue[tail++]] = found;
	for (unsigned head = 0; head < tail && missing; head++) {
		osm_switch_id at = p->queue[head];

		osm_each_cable(p->graph, at, port, channel)
			if (!p->gone[channel->to] &&
			    p->seen[channel->to] != found) {
				missing -= p->seen[channel->to] == wanted;
				p->seen[p->queue[tail++] = channel->to] = found;
			}
	}
	return !missing;
}

static osm_switch_id peel(struct peeler *p, unsigned start)
{
	unsigned n = p->graph->n_switches;
	osm_switch_id best;

	do {
		best = OSM_NO_SWITCH;
		for (unsigned i = 0, sw = start; i < n;
		     i++, sw = sw + 1 < n ? sw + 1 : 0)
			if (!p->gone[sw] && !p->holds_together[sw] &&
			    (best == OSM_NO_SWITCH ||
			     p->through[sw] < p->through[best] - 0.01))
				best = sw;
		p->holds_together[best] = !is_spare(p, best);
	} while (p->holds_together[best]);
	/* A cable at a time, since the turn between two counts only once. */
	osm_each_cable(p->graph, best, port, channel) {
		p->through[channel->to] -=
			traffic_through(p, channel->to, channel->to_port);
		for (unsigned q = 1;
		     q <= p->graph->switches[channel->to].n_ports; q++)
			*turn(p, channel->to, channel->to_port, q) =
				*turn(p, channel->to, q, channel->to_port) = 0;
		p->holds_together[channel->to] = false;
	}
	p->gone[best] = true;
	return best;
}

/*
 * Peels the order off from the bottom. A switch that is taken away loses the
 * turns among the neighbours that remain, as those will all be above it.
 */
osm_switch_id *osm_order_by_traffic(const struct osm_graph *graph,
				    const struct osm_routes *routes,
				    unsigned variant)
{
	unsigned n = graph->n_switches;
	g_autofree size_t *square = g_new0(size_t, n + 1);
	g_autofree double *through = g_new0(double, n);
	g_autofree uint32_t *numbers = g_new0(uint32_t, 3 * (size_t)n);
	g_autofree bool *flags = g_new0(bool, 2 * (size_t)n);
	g_autofree float *share = g_new0(float, n);
	struct peeler p = { graph,
			    .square = square,
			    .through = through,
			    .hops = numbers,
			    .seen = numbers + n,
			    .queue = numbers + 2 * n,
			    .gone = flags,
			    .holds_together = flags + n };
	osm_switch_id *order = g_new(osm_switch_id, n);
	unsigned stride =
		(unsigned)((double)n * graph->n_channels / WEIGHING_BUDGET) | 1;

	for (osm_switch_id sw = 0; sw < n; sw++)
		square[sw + 1] =
			square[sw] + (size_t)graph->switches[sw].n_ports *
					     graph->switches[sw].n_ports;
	p.turns = g_new0(float, square[n]);
	for (osm_switch_id sw = 0, leaves = 0; !routes && sw < n; sw++)
		if (graph->switches[sw].n_hosts && leaves++ % stride == 0)
			weigh_shortest_paths(&p, sw, share);
	osm_each_endpoint(graph, end)
		osm_each_lid(end, lid)
			if (routes && osm_is_host(end))
				weigh_routes(&p, routes, lid);
	for (osm_switch_id sw = 0; sw < n; sw++)
		osm_each_cable(graph, sw, port, channel)
			through[sw] += traffic_through(&p, sw, port) / 2;
	for (unsigned left = n; left--;)
		order[left] = peel(&p, variant * 7919 % n);
	g_free(p.turns);
	return order;
}

osm_switch_id *osm_order_by_cables(const struct osm_graph *graph,
				   osm_switch_id root)
{
	unsigned n = graph->n_switches;
	/* Cables in the high half; when the switch was last met breaks ties. */
	g_autofree int64_t *pull = g_new0(int64_t, n);
	osm_switch_id *order = g_new(osm_switch_id, n);
	uint32_t meetings = 0;

	for (unsigned i = 0; i < n; i++) {
		osm_switch_id sw = root;

		for (osm_switch_id other = 0; other < n; other++)
			sw = pull[other] > pull[sw] ? other : sw;
		order[i] = sw;
		pull[sw] = -1;
		osm_each_cable(graph, sw, port, channel)
			if (pull[channel->to] >= 0)
				pull[channel->to] =
					((pull[channel->to] >> 32) + 1) << 32 |
					++meetings;
	}
	return order;
}

static int by_wish(const void *a, const void *b, void *wish)
{
	return (int)((uint32_t *)wish)[GPOINTER_TO_UINT(a)] -
	       (int)((uint32_t *)wish)[GPOINTER_TO_UINT(b)];
}

osm_switch_id *osm_order_hang(const struct osm_graph *graph, osm_switch_id root,
			      const uint32_t *wish, const bool *barred,
			      uint8_t *tree)
{
	osm_switch_id *order = g_new(osm_switch_id, graph->n_switches);
	g_autofree bool *met = g_new0(bool, graph->n_switches);
	g_autoptr(GSequence) in_reach = g_sequence_new(NULL);

	met[root] = true;
	g_sequence_append(in_reach, GUINT_TO_POINTER(root));
	for (unsigned rank = 0; !g_sequence_is_empty(in_reach); rank++) {
		GSequenceIter *first = g_sequence_get_begin_iter(in_reach);
		osm_switch_id sw = GPOINTER_TO_UINT(g_sequence_get(first));

		g_sequence_remove(first);
		order[rank] = sw;
		osm_each_cable(graph, sw, port, cable) {
			if (met[cable->to] ||
			    (barred && barred[cable - graph->channels]))
				continue;
			met[cable->to] = true;
			if (tree)
				tree[cable->to] = cable->to_port;
			g_sequence_insert_sorted(in_reach,
						 GUINT_TO_POINTER(cable->to),
						 by_wish, (void *)wish);
		}
	}
	return order;
}

/*
 * A switch that has lost its last cable up sinks to just below its highest
 * neighbour. That turns one cable round, and the routes through it stay legal.
 */
osm_switch_id *osm_order_inherited(const struct osm_graph *graph,
				   const struct osm_routes *previous)
{
	g_autofree uint32_t *wish = g_new(uint32_t, graph->n_switches);
	osm_switch_id root = OSM_NO_SWITCH;

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		wish[sw] = previous->n_switches + sw;
	for (unsigned rank = previous->n_switches; previous->order && rank--;) {
		osm_switch_id sw = osm_graph_find(
			graph, previous->guids[previous->order[rank]]);

		if (sw != OSM_NO_SWITCH)
			wish[root = sw] = rank;
	}
	return root == OSM_NO_SWITCH
		       ? NULL
		       : osm_order_hang(graph, root, wish, NULL, NULL);
}

bool osm_order_allows(const osm_switch_id *order, const struct osm_turns *turns)
{
	const struct osm_graph *graph = turns->graph;
	g_autofree uint32_t *rank = osm_order_ranks(order, graph->n_switches);
	uint64_t forbidden = 0;

	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		uint64_t up[OSM_BITSET_WORDS(256)] = { 0 };

		osm_each_cable(graph, sw, port, cable)
			if (rank[cable->to] < rank[sw])
				osm_bit_set(up, port);
		osm_each_cable(graph, sw, port, cable) {
			const uint64_t *onward = osm_turns_after(
				turns, osm_graph_reverse(graph, cable), 0);

			for (unsigned word = 0;
			     osm_bit_test(up, port) && word < turns->words;
			     word++)
				forbidden |= onward[word] & up[word];
		}
	}
	return !forbidden;
}

osm_switch_id *osm_order_by_hops(const struct osm_graph *graph,
				 osm_switch_id root)
{
	g_autofree uint32_t *hops = g_new(uint32_t, graph->n_switches);
	osm_switch_id *order = g_new(osm_switch_id, graph->n_switches);

	osm_graph_search(graph, &root, 1, hops, order);
	return order;
}

uint32_t *osm_order_ranks(const osm_switch_id *order, uint32_t n_switches)
{
	uint32_t *ranks = g_new(uint32_t, n_switches);

	for (uint32_t rank = 0; rank < n_switches; rank++)
		ranks[order[rank]] = rank;
	return ranks;
}

uint8_t *osm_order_tree(const struct osm_graph *graph,
			const osm_switch_id *order)
{
	uint8_t *parents = g_new0(uint8_t, graph->n_switches);

	for (uint32_t rank = 0; rank < graph->n_switches; rank++)
		osm_each_cable(graph, order[rank], port, cable)
			if (cable->to != order[0] && !parents[cable->to])
				parents[cable->to] = cable->to_port;
	return parents;
}
