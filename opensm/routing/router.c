/*
 * The load of a channel is the number of pairs of hosts routed over it. To
 * route one LID, we take its own traffic out of the loads, since flows to one
 * host never compete in a permutation. Each switch then gets the next hop with
 * the least summed load from there on, and the traffic is put back. Doing so
 * for every LID, a few times over, balances a fabric. Doing so for broken
 * routes alone, while all others stay fixed, repairs one.
 *
 * A legal route goes up the order of order.h and then down it, so two sweeps
 * take the place of Dijkstra's method. The first climbs from the destination
 * and finds the cheapest way of each switch that can get there by going only
 * down. The second comes down from the top, and lets each switch choose between
 * that way and going up first. Once a switch has chosen to send down, the one
 * below it may no longer go up.
 *
 * Switches go by their rank in the order here, with 0 at the top. An arc is one
 * direction of a cable: arc i leads up, and arc n_up + i is its way back down.
 */
#include "opensm/routing/router.h"

#include <math.h>

#include "opensm/routing/order.h"

#define NO_ARC UINT32_MAX

/* In a repair, a switch keeps its port unless another saves a pair of hosts. */
#define REPAIR_MARGIN 0.5F

/* Several threads count the loads, but only for this many end ports or more. */
enum { MAX_CENSUS_TASKS = 4, MIN_SHARED_ENDPOINTS = 128 };

enum route_kind { UNKNOWN, BROKEN, ILLEGAL, UP_FIRST, ALL_DOWN };

struct arc {
	uint32_t load; /* In pairs of hosts. */
	float slowness;
	uint8_t port;
};

struct ranked_switch {
	uint8_t *row;
	const uint32_t *arc_of; /* By port. */
	uint32_t first_up; /* Its arcs up end where the next switch's begin. */
	uint8_t n_ports, n_hosts;
	/* The rest is about the LID at hand. */
	uint8_t kind; /* An enum route_kind. */
	bool is_fixed, must_descend;
	uint32_t arc;
	uint32_t senders;  /* The hosts whose route passes it. */
	uint32_t down_arc; /* Starts its cheapest way that leads only down. */
	float down_cost;
};

struct osm_router {
	const struct osm_graph *graph;
	struct osm_routes *routes;
	const struct osm_crew *crew;
	uint32_t n, n_up, n_hosts;
	uint32_t *rank_of, *arc_of;
	struct ranked_switch *switches;
	/* By arc. What the inner loop reads has arrays of its own. */
	struct arc *arcs;
	uint32_t *head; /* The switch that it leads to. */
	float *price;
	/*
	 * The part of an arc's load that leaves its head by a given port. It is
	 * indexed by port first: most switches of a level take the same port,
	 * so the reads run in a line.
	 */
	uint32_t *onward;
	size_t stride;
	/* By rank, toward the LID at hand. Its own switch has the port 0. */
	float *cost;
	uint8_t *out_port;
	/* The switches whose routes arrive, each after its next hop. */
	uint32_t *arriving, n_arriving;
};

static void reprice(struct osm_router *r, uint32_t arc)
{
	r->price[arc] =
		((float)r->arcs[arc].load + OSM_HOP_PRICE * (float)r->n_hosts) *
		r->arcs[arc].slowness;
}

/* The price of an arc for flows that leave its head by that port. */
static float price_before(const struct osm_router *r, uint32_t arc,
			  unsigned out_port)
{
	return r->price[arc] -
	       OSM_ONWARD_DISCOUNT *
		       (float)r->onward[out_port * r->stride + arc] *
		       r->arcs[arc].slowness;
}

static float cost_by(const struct osm_router *r, uint32_t arc)
{
	return r->cost[r->head[arc]] +
	       price_before(r, arc, r->out_port[r->head[arc]]);
}

static void add_cables_up(struct osm_router *r, osm_switch_id sw, uint32_t *up,
			  float fastest)
{
	const struct osm_graph *graph = r->graph;
	uint32_t rank = r->rank_of[sw];

	osm_each_cable(graph, sw, port, c) {
		float slowness = fastest / (float)MAX(c->mbps, 1);
		uint32_t down = r->n_up + *up;

		if (r->rank_of[c->to] >= rank)
			continue;
		r->arcs[*up] =
			(struct arc){ .slowness = slowness, .port = port };
		r->arcs[down] = (struct arc){ .slowness = slowness,
					      .port = c->to_port };
		r->head[*up] = r->rank_of[c->to];
		r->head[down] = rank;
		r->arc_of[osm_graph_reverse(graph, c)] = down;
		r->arc_of[osm_channel_of(graph, sw, port)] = (*up)++;
	}
}

struct osm_router *osm_router_new(const struct osm_graph *graph,
				  struct osm_routes *routes,
				  const struct osm_crew *crew)
{
	struct osm_router *r = g_new0(struct osm_router, 1);
	const osm_switch_id *order = routes->order;
	uint32_t n = graph->n_switches, up = 0;
	float fastest = (float)osm_graph_fastest_mbps(graph);

	*r = (struct osm_router){
		.graph = graph, .routes = routes, .crew = crew, .n = n
	};
	r->rank_of = osm_order_ranks(order, n);
	r->arc_of = g_new(uint32_t, graph->n_channels);
	for (osm_channel_id c = 0; c < graph->n_channels; c++) {
		r->arc_of[c] = NO_ARC;
		r->n_up += graph->channels[c].to != OSM_NO_SWITCH;
	}
	r->n_up /= 2;
	r->stride = 2 * (size_t)r->n_up + 1;
	r->arcs = g_new0(struct arc, r->stride);
	r->head = g_new0(uint32_t, r->stride);
	r->price = g_new0(float, r->stride);
	r->switches = g_new0(struct ranked_switch, n + 1);
	r->cost = g_new0(float, n);
	r->arriving = g_new0(uint32_t, n);
	r->out_port = g_new0(uint8_t, n);
	r->onward = g_new0(uint32_t, (graph->most_ports + 1) * r->stride);
	for (uint32_t rank = 0; rank < n; rank++) {
		const struct osm_graph_switch *sw =
			&graph->switches[order[rank]];

		r->switches[rank] = (struct ranked_switch){
			.row = osm_routes_row(routes, order[rank]),
			.arc_of = r->arc_of + sw->first_channel,
			.first_up = up,
			.n_ports = sw->n_ports,
			.n_hosts = sw->n_hosts,
		};
		add_cables_up(r, order[rank], &up, fastest);
	}
	r->switches[n].first_up = up;
	r->n_hosts = MAX(graph->n_hosts, 1);
	return r;
}

void osm_router_free(struct osm_router *r)
{
	g_free(r->rank_of);
	g_free(r->arc_of);
	g_free(r->switches);
	g_free(r->arcs);
	g_free(r->head);
	g_free(r->price);
	g_free(r->cost);
	g_free(r->out_port);
	g_free(r->onward);
	g_free(r->arriving);
	g_free(r);
}

/*
 * Finds out what kind each switch's route is, and lists those that arrive. A
 * route is followed until it meets a switch of known kind. Those on the way
 * count as broken meanwhile, which is also what a circle leaves them.
 */
static void trace(struct osm_router *r, uint32_t target)
{
	uint32_t *stack = r->arriving + r->n; /* The list's free end. */

	for (uint32_t s = 0; s < r->n; s++)
		r->switches[s].kind = UNKNOWN;
	r->switches[target].kind = ALL_DOWN;
	r->arriving[0] = target;
	r->n_arriving = 1;
	for (uint32_t start = 0; start < r->n; start++) {
		uint32_t *top = stack, s = start;
		enum route_kind kind;

		while (r->switches[s].kind == UNKNOWN) {
			r->switches[s].kind = BROKEN;
			*--top = s;
			if (r->switches[s].arc != NO_ARC)
				s = r->head[r->switches[s].arc];
		}
		for (kind = r->switches[s].kind; top < stack && kind != BROKEN;
		     top++) {
			if (r->switches[*top].arc >= r->n_up)
				kind = kind == ALL_DOWN ? ALL_DOWN : ILLEGAL;
			else if (kind == ALL_DOWN)
				kind = UP_FIRST;
			r->switches[*top].kind = kind;
			r->arriving[r->n_arriving++] = *top;
		}
	}
}

static void read_routes(struct osm_router *r, uint32_t target, unsigned lid)
{
	for (struct ranked_switch *s = r->switches; s < r->switches + r->n;
	     s++) {
		s->arc = s->row[lid] <= s->n_ports ? s->arc_of[s->row[lid]]
						   : NO_ARC;
		s->is_fixed = false;
	}
	trace(r, target);
}

static void write_routes(struct osm_router *r, const struct osm_endpoint *to,
			 unsigned lid)
{
	const struct ranked_switch *target = &r->switches[r->rank_of[to->sw]];

	for (struct ranked_switch *s = r->switches; s < r->switches + r->n; s++)
		s->row[lid] = s == target ? to->port : r->arcs[s->arc].port;
}

/* Adds the traffic of the routes that arrive to the loads, or takes it out. */
static void count_traffic(struct osm_router *r, int sign)
{
	for (uint32_t i = 0; i < r->n_arriving; i++)
		r->switches[r->arriving[i]].senders =
			r->switches[r->arriving[i]].n_hosts;
	for (uint32_t i = r->n_arriving - 1; i > 0; i--) {
		const struct ranked_switch *s = &r->switches[r->arriving[i]];
		struct ranked_switch *next = &r->switches[r->head[s->arc]];

		if (!s->senders)
			continue;
		next->senders += s->senders;
		r->arcs[s->arc].load += sign * s->senders;
		if (r->head[s->arc] != r->arriving[0])
			r->onward[r->arcs[next->arc].port * r->stride +
				  s->arc] += sign * s->senders;
		reprice(r, s->arc);
	}
}

/* The cheapest way of each switch that can get there by going only down. */
static void search_down(struct osm_router *r, uint32_t target, float margin)
{
	for (struct ranked_switch *s = r->switches; s < r->switches + r->n;
	     s++) {
		s->down_cost = s->is_fixed && s->kind == ALL_DOWN
				       ? r->cost[s - r->switches]
				       : INFINITY;
		s->must_descend = false;
	}
	r->switches[target].down_cost = 0;
	for (uint32_t below = target; below > 0; below--) {
		const struct ranked_switch *s = &r->switches[below];
		unsigned out_port;

		if (s->down_cost == INFINITY)
			continue;
		out_port = below == target
				   ? 0
				   : r->arcs[s->is_fixed ? s->arc : s->down_arc]
					     .port;
		for (uint32_t up = s->first_up; up < s[1].first_up; up++) {
			struct ranked_switch *above = &r->switches[r->head[up]];
			uint32_t down = r->n_up + up;
			float cost = s->down_cost +
				     price_before(r, down, out_port) -
				     (above->arc == down ? margin : 0);

			if (!above->is_fixed && cost < above->down_cost) {
				above->down_cost = cost;
				above->down_arc = down;
			}
		}
	}
}

/*
 * Gives each switch that is not fixed its cheapest legal route. Its present
 * arc counts as cheaper by the margin. Fails if the fixed ones are in the way.
 */
static bool choose(struct osm_router *r, uint32_t target, float margin)
{
	search_down(r, target, margin);
	r->cost[target] = 0;
	r->out_port[target] = 0;
	for (uint32_t rank = 0; rank < r->n; rank++) {
		struct ranked_switch *s = &r->switches[rank];
		uint32_t best = s->down_arc, end = s[1].first_up;
		float least = s->down_cost;

		if (s->is_fixed || rank == target)
			continue;
		if (s->must_descend)
			end = s->first_up;
		for (uint32_t up = s->first_up; up < end; up++) {
			float cost = cost_by(r, up);

			best = cost < least ? up : best;
			least = cost < least ? cost : least;
		}
		if (s->arc < end && cost_by(r, s->arc) - margin <= least) {
			best = s->arc;
			least = cost_by(r, best) - margin;
		}
		if (least == INFINITY)
			return false;
		r->cost[rank] = least;
		r->out_port[rank] = r->arcs[best].port;
		s->arc = best;
		if (best >= r->n_up)
			r->switches[r->head[best]].must_descend = true;
	}
	return true;
}

static bool needs_repair(const struct osm_router *r, bool strict)
{
	for (uint32_t s = 0; strict && s < r->n; s++)
		if (r->switches[s].kind == ILLEGAL)
			return true;
	return r->n_arriving < r->n;
}

/* Pins the routes that may stay, and works out what they cost. */
static void fix_routes(struct osm_router *r, bool strict)
{
	r->cost[r->arriving[0]] = 0;
	r->out_port[r->arriving[0]] = 0;
	for (uint32_t i = 1; i < r->n_arriving; i++) {
		struct ranked_switch *s = &r->switches[r->arriving[i]];

		s->is_fixed = !strict || s->kind != ILLEGAL;
		r->cost[r->arriving[i]] = cost_by(r, s->arc);
		r->out_port[r->arriving[i]] = r->arcs[s->arc].port;
	}
}

static void repair_lid(struct osm_router *r, const struct osm_endpoint *to,
		       unsigned lid, bool strict)
{
	uint32_t target = r->rank_of[to->sw];

	read_routes(r, target, lid);
	if (osm_is_host(to))
		count_traffic(r, -1);
	fix_routes(r, strict);
	if (!choose(r, target, REPAIR_MARGIN)) {
		read_routes(r, target, lid);
		choose(r, target, REPAIR_MARGIN);
	}
	write_routes(r, to, lid);
	trace(r, target);
	if (osm_is_host(to))
		count_traffic(r, 1);
}

/* Each task counts a range of the LIDs, on a router of its own. */
struct census {
	struct osm_router *routers[MAX_CENSUS_TASKS];
	unsigned n_tasks;
	bool strict, *damaged;
};

static void count_loads(void *data, unsigned task)
{
	const struct census *c = data;
	struct osm_router *r = c->routers[task];
	const struct osm_graph *graph = r->graph;

	for (uint32_t e = graph->n_endpoints * task / c->n_tasks;
	     e < graph->n_endpoints * (task + 1) / c->n_tasks &&
	     !osm_crew_is_stopped(r->crew);
	     e++) {
		const struct osm_endpoint *to = &graph->endpoints[e];
		uint32_t target = r->rank_of[to->sw];

		osm_each_lid(to, lid) {
			read_routes(r, target, lid);
			r->switches[target].row[lid] = to->port;
			c->damaged[lid] = needs_repair(r, c->strict);
			if (osm_is_host(to))
				count_traffic(r, 1);
		}
	}
}

static void add_loads(struct osm_router *r, const struct osm_router *part)
{
	for (uint32_t arc = 0; arc < 2 * r->n_up; arc++)
		r->arcs[arc].load += part->arcs[arc].load;
	for (size_t i = 0; i < (r->graph->most_ports + 1) * r->stride; i++)
		r->onward[i] += part->onward[i];
}

void osm_router_repair(struct osm_router *r, bool strict)
{
	const struct osm_graph *graph = r->graph;
	g_autofree bool *damaged = g_new0(bool, graph->top_lid + 1);
	struct census c = { .routers = { r },
			    .n_tasks = 1,
			    .strict = strict,
			    .damaged = damaged };

	if (graph->n_endpoints >= MIN_SHARED_ENDPOINTS)
		c.n_tasks = MIN(osm_crew_size(r->crew), MAX_CENSUS_TASKS);
	for (unsigned task = 1; task < c.n_tasks; task++)
		c.routers[task] = osm_router_new(graph, r->routes, r->crew);
	osm_crew_share(r->crew, c.n_tasks, count_loads, &c);
	for (unsigned task = 1; task < c.n_tasks; task++) {
		add_loads(r, c.routers[task]);
		osm_router_free(c.routers[task]);
	}
	for (uint32_t arc = 0; arc < 2 * r->n_up; arc++)
		reprice(r, arc);
	osm_each_endpoint(graph, to)
		osm_each_lid(to, lid)
			if (damaged[lid] && !osm_crew_is_stopped(r->crew))
				repair_lid(r, to, lid, strict);
}

/* Returns whether it moved. A change that no host's traffic feels is dropped.
 */
static bool balance_lid(struct osm_router *r, const struct osm_endpoint *to,
			unsigned lid, float margin)
{
	uint32_t target = r->rank_of[to->sw];
	bool moves = false;

	read_routes(r, target, lid);
	count_traffic(r, -1);
	choose(r, target, margin);
	for (const struct ranked_switch *s = r->switches;
	     s < r->switches + r->n; s++)
		moves |= s->senders && s != r->switches + target &&
			 r->arcs[s->arc].port != s->row[lid];
	if (moves) {
		write_routes(r, to, lid);
		trace(r, target);
	} else {
		read_routes(r, target, lid);
	}
	count_traffic(r, 1);
	return moves;
}

unsigned osm_router_balance(struct osm_router *r, float margin)
{
	/* The floor keeps rounding from moving a route between equal ports. */
	float pairs = MAX(margin * (float)r->n_hosts, 0.05F);
	unsigned moved = 0;

	osm_each_endpoint(r->graph, to)
		osm_each_lid(to, lid)
			if (osm_is_host(to) && !osm_crew_is_stopped(r->crew))
				moved += balance_lid(r, to, lid, pairs);
	return moved;
}
