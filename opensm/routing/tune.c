/*
 * Balancing evens out the mean load, which is all that random traffic cares
 * about. Shifts and collectives also care which flows meet, and there are few
 * enough of those patterns to count the flows of each on every channel.
 *
 * This is a local search on those counts. It takes the flows to one host out of
 * them, lets each switch that carries any try its other legal ports, and puts
 * the flows back. A route costs the flows that it meets in its pattern, plus
 * the price that router.c puts on the mean load, so that random traffic does
 * not pay for the gain.
 */
#include "opensm/routing/tune.h"

#include "complib/each.h"
#include "opensm/routing/order.h"
#include "opensm/routing/rails.h"
#include "opensm/routing/router.h"

enum { PASSES = 2, MAX_HOPS = 64 };

/* The fullest channel slows a flow, but it slows others on every channel. */
#define HARM_TO_OTHERS 0.25F
/* A flow of a collective counts as this many of a shift. */
#define COLLECTIVE_WEIGHT 8.0F

#define NO_FLOW UINT32_MAX

/* A flow to the host at hand. */
struct flow {
	uint32_t pattern; /* The shifts come first, then the all-to-all's steps.
			   */
	uint32_t next;	  /* From the same switch, or NO_FLOW. */
};

/* A switch, as it stands toward the host at hand. */
struct switch_state {
	osm_channel_id channel; /* By which it sends. */
	uint32_t first_flow;	/* Of those that start here. */
};

struct tuner {
	const struct osm_graph *graph;
	struct osm_routes *routes;
	struct osm_tuning tuning;
	const uint32_t *rank;
	const GPtrArray *hosts, *rails;
	uint32_t n_patterns;
	float fastest_mbps;
	uint16_t *counts; /* Flows, by channel and then by pattern. */
	/* Pairs of hosts, by channel; and by channel and then by the next port.
	 */
	uint32_t *loads, *onward;

	const struct osm_endpoint *to; /* The host at hand. */
	struct switch_state *switches;
	GArray *flows;
	/* The switches with hosts whose route passes the switch at hand. */
	osm_switch_id *sources;
	uint32_t n_sources;
};

static osm_switch_id next_hop(const struct tuner *t, osm_switch_id sw)
{
	return t->graph->channels[t->switches[sw].channel].to;
}

static uint16_t *counts_after(const struct tuner *t, osm_switch_id sw)
{
	return t->counts + (size_t)t->switches[sw].channel * t->n_patterns;
}

/* The load that leaves `sw` and its next hop as the host's route does. */
static uint32_t *onward_load(const struct tuner *t, osm_switch_id sw)
{
	osm_switch_id next = next_hop(t, sw);
	unsigned port = t->switches[next].channel -
			t->graph->switches[next].first_channel;

	return &t->onward[(size_t)t->switches[sw].channel *
				  (t->graph->most_ports + 1) +
			  port];
}

static void add_flow(struct tuner *t, const struct osm_endpoint *from,
		     uint32_t pattern)
{
	struct flow flow = { .pattern = pattern,
			     .next = t->switches[from->sw].first_flow };

	t->switches[from->sw].first_flow = t->flows->len;
	g_array_append_val(t->flows, flow);
}

static void select_host(struct tuner *t, uint32_t host)
{
	const struct osm_graph *graph = t->graph;
	uint32_t n = t->hosts->len;

	t->to = t->hosts->pdata[host];
	for (osm_switch_id sw = 0; sw < graph->n_switches; sw++)
		t->switches[sw] = (struct switch_state){
			.channel = graph->switches[sw].first_channel +
				   osm_routes_row(t->routes, sw)[t->to->lid],
			.first_flow = NO_FLOW,
		};
	g_array_set_size(t->flows, 0);
	for (uint32_t from = 0; from < n; from++)
		add_flow(t, t->hosts->pdata[from], (host + n - from) % n);
	osm_each_pointer(t->rails, GPtrArray, rail) {
		unsigned member;

		if (!g_ptr_array_find(rail, t->to, &member))
			continue;
		for (unsigned step = 0; n + step < t->n_patterns; step++)
			add_flow(t, osm_rail_sender(rail, member, step),
				 n + step);
	}
}

/* Adds the flows to the host at hand to the counts, or takes them out. */
static void count_flows(struct tuner *t, int sign)
{
	const struct flow *flows = (void *)t->flows->data;

	for (osm_switch_id from = 0; from < t->graph->n_switches; from++) {
		unsigned n_hosts = t->graph->switches[from].n_hosts;

		for (osm_switch_id sw = from; n_hosts && sw != t->to->sw;
		     sw = next_hop(t, sw)) {
			uint16_t *counts = counts_after(t, sw);

			t->loads[t->switches[sw].channel] += sign * n_hosts;
			*onward_load(t, sw) += sign * n_hosts;
			for (uint32_t f = t->switches[from].first_flow;
			     f != NO_FLOW; f = flows[f].next)
				counts[flows[f].pattern] += sign;
		}
	}
}

static float price_after(const struct tuner *t, osm_switch_id sw)
{
	osm_channel_id c = t->switches[sw].channel;
	float load = (float)t->loads[c];

	if (next_hop(t, sw) != t->to->sw)
		load -= OSM_ONWARD_DISCOUNT * (float)*onward_load(t, sw);
	return (load / (float)t->hosts->len + OSM_HOP_PRICE) * t->fastest_mbps /
	       (float)MAX(t->graph->channels[c].mbps, 1);
}

static float cost_from(const struct tuner *t, osm_switch_id from)
{
	const struct flow *flows = (void *)t->flows->data;
	const uint16_t *counts[MAX_HOPS];
	unsigned hops = 0;
	float price = 0, cost = 0;

	for (osm_switch_id sw = from; sw != t->to->sw && hops < MAX_HOPS;
	     sw = next_hop(t, sw)) {
		counts[hops++] = counts_after(t, sw);
		price += price_after(t, sw);
	}
	for (uint32_t f = t->switches[from].first_flow; f != NO_FLOW;
	     f = flows[f].next) {
		uint32_t pattern = flows[f].pattern;
		unsigned most = 0, all = 0;

		for (unsigned h = 0; h < hops; h++) {
			most = MAX(most, counts[h][pattern]);
			all += counts[h][pattern];
		}
		cost += ((float)most + HARM_TO_OTHERS * (float)all) *
			(pattern < t->hosts->len ? 1 : COLLECTIVE_WEIGHT);
	}
	return cost + price * t->tuning.load_weight *
			      (float)t->graph->switches[from].n_hosts;
}

static float cost_of_sources(const struct tuner *t)
{
	float cost = 0;

	for (uint32_t i = 0; i < t->n_sources; i++)
		cost += cost_from(t, t->sources[i]);
	return cost;
}

/* Returns how many hosts they have. */
static unsigned find_sources(struct tuner *t, osm_switch_id sw)
{
	unsigned n_hosts = t->graph->switches[sw].n_hosts;

	if (n_hosts)
		t->sources[t->n_sources++] = sw;
	osm_each_cable(t->graph, sw, port, cable)
		if (t->switches[cable->to].channel ==
		    osm_graph_reverse(t->graph, cable))
			n_hosts += find_sources(t, cable->to);
	return n_hosts;
}

static uint32_t count_hops(const struct tuner *t, osm_switch_id sw)
{
	uint32_t hops = 0;

	for (; sw != t->to->sw; sw = next_hop(t, sw))
		hops++;
	return hops;
}

static bool descends(const struct tuner *t, osm_switch_id sw)
{
	return sw == t->to->sw || t->rank[next_hop(t, sw)] > t->rank[sw];
}

/*
 * The legal ports whose routes are no longer than the present one. A switch to
 * which packets come down must send them on down.
 */
static unsigned list_other_ports(const struct tuner *t, osm_switch_id sw,
				 uint8_t *ports)
{
	uint32_t hops = count_hops(t, sw);
	bool must_descend = false;
	unsigned count = 0;

	osm_each_cable(t->graph, sw, port, cable)
		must_descend |= t->rank[cable->to] < t->rank[sw] &&
				next_hop(t, cable->to) == sw;
	osm_each_cable(t->graph, sw, port, cable) {
		bool is_legal = t->rank[cable->to] > t->rank[sw]
					? descends(t, cable->to)
					: !must_descend;

		if (is_legal &&
		    cable != &t->graph->channels[t->switches[sw].channel] &&
		    count_hops(t, cable->to) < hops)
			ports[count++] = port;
	}
	return count;
}

static void choose_port(struct tuner *t, osm_switch_id sw)
{
	osm_channel_id first = t->graph->switches[sw].first_channel;
	uint8_t *entry = &osm_routes_row(t->routes, sw)[t->to->lid];
	uint8_t ports[UINT8_MAX];
	unsigned n_hosts, n_ports;
	float least;

	t->n_sources = 0;
	n_hosts = find_sources(t, sw);
	n_ports = n_hosts ? list_other_ports(t, sw, ports) : 0;
	if (!n_ports)
		return;
	least = cost_of_sources(t) - t->tuning.margin * (float)n_hosts;
	for (unsigned i = 0; i < n_ports; i++) {
		float cost;

		t->switches[sw].channel = first + ports[i];
		cost = cost_of_sources(t);
		if (cost < least) {
			least = cost;
			*entry = ports[i];
		}
	}
	t->switches[sw].channel = first + *entry;
}

static void search(struct tuner *t, const struct osm_crew *crew)
{
	uint32_t n_hosts = t->hosts->len;

	for (uint32_t host = 0; host < n_hosts; host++) {
		select_host(t, host);
		count_flows(t, 1);
	}
	for (uint32_t i = 0; i < PASSES * n_hosts && !osm_crew_is_stopped(crew);
	     i++) {
		select_host(t, i % n_hosts);
		count_flows(t, -1);
		for (uint32_t rank = 0; rank < t->graph->n_switches; rank++)
			if (t->routes->order[rank] != t->to->sw)
				choose_port(t, t->routes->order[rank]);
		count_flows(t, 1);
	}
}

void osm_tune(const struct osm_graph *graph, struct osm_routes *routes,
	      struct osm_tuning tuning, const struct osm_crew *crew)
{
	size_t n_channels = graph->n_channels;
	g_autoptr(GPtrArray) hosts = g_ptr_array_new(),
			     rails = osm_find_rails(graph);
	uint32_t n_patterns = graph->n_hosts + osm_count_steps(rails);
	g_autofree uint32_t *rank =
		osm_order_ranks(routes->order, graph->n_switches);
	g_autoptr(GArray) flows =
		g_array_new(FALSE, FALSE, sizeof(struct flow));
	struct tuner t = {
		.graph = graph,
		.routes = routes,
		.tuning = tuning,
		.rank = rank,
		.hosts = hosts,
		.rails = rails,
		.n_patterns = n_patterns,
		.fastest_mbps = (float)osm_graph_fastest_mbps(graph),
		.counts = g_new0(uint16_t, n_channels * n_patterns),
		.loads = g_new0(uint32_t, n_channels),
		.onward =
			g_new0(uint32_t, n_channels * (graph->most_ports + 1)),
		.switches = g_new(struct switch_state, graph->n_switches),
		.flows = flows,
		.sources = g_new(osm_switch_id, graph->n_switches),
	};

	osm_each_endpoint(graph, end)
		if (osm_is_host(end))
			g_ptr_array_add(hosts, (void *)end);
	search(&t, crew);
	g_free(t.counts);
	g_free(t.loads);
	g_free(t.onward);
	g_free(t.switches);
	g_free(t.sources);
}
