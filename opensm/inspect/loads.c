/* What each cable would carry if all hosts sent evenly to all others. */
#include "opensm/inspect/inspect.h"

/* The traffic for one LID that waits at each switch, in Mb/s. */
struct backlog {
	double *mbps;
	osm_switch_id *queue; /* A ring of the switches that have some. */
	unsigned head, length, room;
};

static void add_traffic(struct backlog *b, osm_switch_id sw, double mbps)
{
	if (b->mbps[sw] <= 0)
		b->queue[(b->head + b->length++) % b->room] = sw;
	b->mbps[sw] += mbps;
}

/* Flows that meet go on as one, so most of the routes are followed only once.
 */
static void deliver(const struct osm_view *view, struct backlog *b,
		    osm_switch_id last, unsigned lid, double *loads)
{
	for (; b->length; b->length--, b->head = (b->head + 1) % b->room) {
		osm_switch_id sw = b->queue[b->head];
		double mbps = b->mbps[sw];
		const struct osm_hop *hop;
		unsigned out;

		b->mbps[sw] = 0;
		if (sw == last)
			continue;
		out = osm_routes_row(view->fabric->routes, sw)[lid];
		hop = &view->switches[sw].hops[out];
		loads[view->switches[sw].node->ports[out].id] +=
			mbps / hop->mbps;
		add_traffic(b, hop->to, mbps);
	}
}

double *osm_expected_loads(const struct osm_view *view)
{
	double *loads = g_new0(double, view->fabric->n_ports);
	g_autofree double *offered = g_new0(double, view->n_switches + 1);
	g_autofree double *waiting = g_new0(double, view->n_switches + 1);
	g_autofree osm_switch_id *queue =
		g_new0(osm_switch_id, view->n_switches + 1);
	struct backlog backlog = { .mbps = waiting,
				   .queue = queue,
				   .room = view->n_switches + 1 };
	unsigned hosts = 0;

	for (const struct osm_end *end = view->ends;
	     view->n_switches && end < view->ends + view->n_ends; end++)
		if (osm_is_host_port(end->port)) {
			offered[end->sw] += end->mbps;
			hosts++;
		}
	for (const struct osm_end *to = view->ends;
	     hosts > 1 && to < view->ends + view->n_ends; to++) {
		unsigned lids = osm_is_host_port(to->port) ? 1U << to->lmc : 0;

		/* With an LMC, the switches spread over the host's LIDs. */
		for (unsigned offset = 0; offset < lids; offset++) {
			for (unsigned from = offset; from < view->n_switches;
			     from += lids)
				if (offered[from] > 0)
					add_traffic(&backlog, from,
						    offered[from] /
							    (hosts - 1));
			deliver(view, &backlog, to->sw, to->lid + offset,
				loads);
		}
	}
	return loads;
}
