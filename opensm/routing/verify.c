#include "opensm/routing/verify.h"

#include <errno.h>

#include "complib/bitset.h"
#include "complib/error.h"

enum { PORT_WORDS = OSM_BITSET_WORDS(256), MOST_NAMED = 12 };

struct verifier {
	const struct osm_graph *graph;
	const struct osm_routes *routes;
	/* For each channel, the ports that packets take after it. */
	uint64_t (*turns)[PORT_WORDS];
	/* For each switch, the last walk that passed it. */
	uint64_t *passed, walk, first_walk;
	GError **why;
};

static bool stray(const struct verifier *v, osm_switch_id from,
		  osm_switch_id at, unsigned lid, const char *what)
{
	return osm_fail(v->why, EINVAL, "the route from %s to LID %u %s at %s",
			v->graph->switches[from].label, lid, what,
			v->graph->switches[at].label);
}

/* Follows the route until it arrives, or joins one that is known to. */
static bool follow(struct verifier *v, osm_switch_id from,
		   const struct osm_endpoint *to, unsigned lid, bool note_turns)
{
	uint64_t *came_by = NULL, walk = ++v->walk;

	for (osm_switch_id at = from;;) {
		const struct osm_graph_switch *sw = &v->graph->switches[at];
		unsigned port = osm_routes_row(v->routes, at)[lid];
		osm_channel_id channel = sw->first_channel + port;
		uint64_t passed = v->passed[at];

		if (at == to->sw && port == to->port)
			return true;
		if (port > sw->n_ports ||
		    v->graph->channels[channel].to == OSM_NO_SWITCH)
			return stray(v, from, at, lid, "ends");
		if (passed == walk)
			return stray(v, from, at, lid, "goes in a circle");
		if (came_by)
			osm_bit_set(came_by, port);
		if (passed >= v->first_walk)
			return true;
		v->passed[at] = walk;
		came_by = note_turns ? v->turns[channel] : NULL;
		at = v->graph->channels[channel].to;
	}
}

static bool reaches(struct verifier *v, const struct osm_endpoint *to,
		    unsigned lid)
{
	const struct osm_graph *graph = v->graph;
	bool from_all = to->port || to->sw == graph->sm_switch;

	if (lid > v->routes->top_lid)
		return osm_fail(v->why, EINVAL,
				"LID %u is past the tables' top", lid);
	v->first_walk = v->walk + 1;
	/* Hosts go first, so that all the turns that they take are noted. */
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		if (graph->switches[sw].n_hosts &&
		    !follow(v, sw, to, lid, to->port))
			return false;
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		if (!graph->switches[sw].n_hosts &&
		    (from_all || sw == graph->sm_switch) &&
		    !follow(v, sw, to, lid, false))
			return false;
	return true;
}

static bool tree_spans(struct verifier *v)
{
	const struct osm_graph *graph = v->graph;
	unsigned roots = 0;

	v->first_walk = v->walk + 1;
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++) {
		osm_switch_id at = sw;

		roots += !v->routes->tree[sw];
		for (v->walk++;
		     v->routes->tree[at] && v->passed[at] < v->first_walk;) {
			v->passed[at] = v->walk;
			if (v->routes->tree[at] > graph->switches[at].n_ports)
				return false;
			at = osm_graph_channel(graph, at, v->routes->tree[at])
				     ->to;
			if (at == OSM_NO_SWITCH || v->passed[at] == v->walk)
				return false;
		}
	}
	return roots == 1;
}

static bool in_tree(const struct verifier *v, osm_switch_id sw, unsigned port)
{
	const struct osm_channel *channel =
		osm_graph_channel(v->graph, sw, port);

	return channel->to != OSM_NO_SWITCH &&
	       (v->routes->tree[sw] == port ||
		v->routes->tree[channel->to] == channel->to_port);
}

/* A multicast packet may go from any cable of the tree to any other. */
static void add_tree_turns(struct verifier *v, osm_switch_id sw)
{
	const struct osm_graph *graph = v->graph;

	for (unsigned in = 1; in <= graph->switches[sw].n_ports; in++) {
		const struct osm_channel *back =
			osm_graph_channel(graph, sw, in);

		if (!in_tree(v, sw, in))
			continue;
		for (unsigned out = 1; out <= graph->switches[sw].n_ports;
		     out++)
			if (out != in && in_tree(v, sw, out))
				osm_bit_set(v->turns[graph->switches[back->to]
							     .first_channel +
						     back->to_port],
					    out);
	}
}

struct frame {
	osm_channel_id channel;
	unsigned port; /* The last that was tried after it. */
};

static bool report_loop(const struct verifier *v, const struct frame *stack,
			unsigned depth, osm_channel_id start)
{
	g_autoptr(GString) ports = g_string_new(NULL);
	unsigned first = 0;

	while (stack[first].channel != start)
		first++;
	for (unsigned i = first; i < depth && i < first + MOST_NAMED; i++)
		g_string_append_printf(
			ports, "%s%s port %u", i > first ? ", " : "",
			v->graph->switches[v->graph->channels[stack[i].channel]
						   .to]
				.label,
			stack[i].port);
	return osm_fail(v->why, EDEADLK,
			"a credit loop of %u cables leaves by %s",
			depth - first, ports->str);
}

static bool free_of_loops(const struct verifier *v)
{
	enum { UNSEEN, OPEN, CLEARED };
	const struct osm_graph *graph = v->graph;
	g_autofree uint8_t *state = g_new0(uint8_t, graph->n_channels);
	g_autofree struct frame *stack =
		g_new0(struct frame, graph->n_channels);

	for (osm_channel_id root = 0; root < graph->n_channels; root++) {
		unsigned depth = 0;

		if (state[root] || graph->channels[root].to == OSM_NO_SWITCH)
			continue;
		state[root] = OPEN;
		stack[depth++] = (struct frame){ root };
		while (depth) {
			struct frame *top = &stack[depth - 1];
			const struct osm_graph_switch *sw =
				&graph->switches[graph->channels[top->channel]
							 .to];
			osm_channel_id next = sw->first_channel + ++top->port;

			if (top->port > sw->n_ports) {
				state[top->channel] = CLEARED;
				depth--;
			} else if (!osm_bit_test(v->turns[top->channel],
						 top->port)) {
				continue;
			} else if (state[next] == OPEN) {
				return report_loop(v, stack, depth, next);
			} else if (state[next] == UNSEEN) {
				state[next] = OPEN;
				stack[depth++] = (struct frame){ next };
			}
		}
	}
	return true;
}

bool osm_routes_verify(const struct osm_graph *graph,
		       const struct osm_routes *routes,
		       const atomic_bool *cancelled, GError **why)
{
	g_autofree void *turns =
		g_new0(uint64_t, PORT_WORDS * (size_t)graph->n_channels);
	g_autofree uint64_t *passed = g_new0(uint64_t, graph->n_switches);
	struct verifier v = { graph, routes, turns, passed, .why = why };
	bool same = routes->n_switches == graph->n_switches;

	for (osm_switch_id sw = 0; same && sw < graph->n_switches; sw++)
		same = routes->guids[sw] == graph->switches[sw].guid;
	if (!same)
		return osm_fail(why, EINVAL,
				"the tables are for other switches");
	for (uint32_t e = 0; e < graph->n_endpoints; e++) {
		const struct osm_endpoint *to = &graph->endpoints[e];

		if (cancelled && *cancelled)
			return osm_fail(why, ECANCELED,
					"the check was cancelled");
		for (unsigned i = 0; i < 1U << to->lmc; i++)
			if (!reaches(&v, to, to->lid + i))
				return false;
	}
	if (routes->tree && !tree_spans(&v))
		return osm_fail(
			why, EINVAL,
			"the multicast tree does not span the switches");
	for (osm_switch_id sw = 0; routes->tree && sw < graph->n_switches; sw++)
		add_tree_turns(&v, sw);
	return free_of_loops(&v);
}
