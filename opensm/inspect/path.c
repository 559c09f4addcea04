/* The route between two nodes, or all routes between two sets of hosts. */
#include "opensm/fabric/link.h"
#include "opensm/inspect/select.h"
#include "opensm/plan/service.h"

enum { BUSIEST = 5, BUSY_PERCENT = 80 };

/* The sets that a host's port is in. */
enum side { FROM = 1, TO = 2, BOTH = FROM | TO, N_SIDES };

/* The ports at one switch, or with one set of keys, that talk to each side. */
struct senders {
	unsigned count[N_SIDES];
	double mbps[N_SIDES]; /* What they send to each port of that side. */
};

/* Every port of one set sends evenly to the other set, at full speed. */
struct traffic {
	const struct osm_view *view;
	GPtrArray *ends;
	unsigned n_partners[N_SIDES]; /* Of a port of that side. */
	/* These are by osm_port_id. */
	uint8_t *sides;
	unsigned *routes;
	double *mbps;
};

static char *describe_keys(const struct osm_view *view,
			   const struct osm_end *end)
{
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < end->n_keys; i++) {
		const char *name =
			osm_policy_name(view->settings.policy, end->keys[i]);

		g_string_append(text, i ? ", " : "");
		if (name && *name)
			g_string_append_printf(text, "%s ", name);
		g_string_append_printf(
			text, "0x%04x (%s)", end->keys[i] & IB_PKEY_BASE,
			end->keys[i] & IB_PKEY_FULL ? "full" : "limited");
	}
	return g_string_free(text, FALSE);
}

/* Returns NULL, or why the way is barred. */
static const char *add_hops(const struct osm_snapshot *snapshot,
			    const struct osm_end *from,
			    const struct osm_end *to, JsonObject *answer)
{
	const struct osm_routes *routes = snapshot->view->fabric->routes;
	const char *why = NULL;

	osm_answer_list(answer, "hops");
	for (const struct osm_port *at = from->port;
	     osm_end_port(at) != to->port; at = at->peer) {
		if (osm_is_switch(at->node))
			at = &at->node->ports[osm_routes_find(
				routes, at->node->guid)[to->lid]];
		osm_answer_set(
			osm_answer_cable(osm_answer_row(answer, "hops"), at),
			osm_real("gbps", osm_link_gbps(at)),
			osm_string("state",
				   osm_cable_state_name(
					   osm_cable_state(snapshot, at))));
		if (osm_cable_state(snapshot, at) == OSM_CABLE_DOWN)
			why = "a link on the way is not active";
	}
	return why;
}

static void show_route(const struct osm_snapshot *snapshot,
		       const struct osm_selection *sides, JsonObject *answer)
{
	const struct osm_view *view = snapshot->view;
	struct osm_demand demand = { 0 };
	struct osm_service service;
	struct osm_hop limit;
	const char *why;

	for (int i = 0; i < 2; i++) {
		const struct osm_port *port = *sides[i].ports->pdata;

		demand.ends[i] = osm_view_guid(view, osm_end_port(port)->guid);
		if (!demand.ends[i] || !osm_end_port(port)->present) {
			osm_answer_set(
				answer, osm_boolean("ok", false),
				osm_string(
					"reason",
					"one of the ports has no link or no LID"));
			return;
		}
	}
	osm_answer_set(
		answer,
		osm_string("from", osm_port_label(demand.ends[0]->port).text),
		osm_string("to", osm_port_label(demand.ends[1]->port).text));
	why = osm_view_serve(view, &demand, &service);
	limit = osm_service_limit(&service);
	if (!why && !osm_view_follow(view, demand.ends[0], demand.ends[1],
				     demand.ends[1]->lid, &limit))
		why = "there is no route between these two switches";
	if (!service.pkey) {
		g_autofree char *ours = describe_keys(view, demand.ends[0]),
				*theirs = describe_keys(view, demand.ends[1]);

		osm_answer_set(answer, osm_string("from_is_in", ours),
			       osm_string("to_is_in", theirs));
	}
	if (!why) {
		osm_view_follow(view, demand.ends[1], demand.ends[0],
				demand.ends[0]->lid, &limit);
		osm_answer_set(answer, osm_integer("sl", service.sl),
			       osm_integer("mtu", 128U << limit.mtu),
			       osm_real("gbps", limit.mbps / 1000.0),
			       osm_hex("pkey", service.pkey),
			       osm_string("partition",
					  osm_policy_name(view->settings.policy,
							  service.pkey)));
		why = add_hops(snapshot, demand.ends[0], demand.ends[1],
			       answer);
	}
	if (why)
		osm_answer_set(answer, osm_boolean("ok", false),
			       osm_string("reason", why));
}

static bool talk(enum side a, enum side b)
{
	return (a | b) == BOTH;
}

static enum side side_of(const struct traffic *t, const struct osm_end *end)
{
	return t->sides[end->port->id];
}

static double share_of(const struct traffic *t, const struct osm_end *end)
{
	return (double)end->mbps / MAX(t->n_partners[side_of(t, end)], 1);
}

static void add_sender(struct senders *senders, const struct traffic *t,
		       const struct osm_end *end)
{
	for (enum side side = FROM; side < N_SIDES; side++)
		if (talk(side_of(t, end), side)) {
			senders->count[side]++;
			senders->mbps[side] += share_of(t, end);
		}
}

/* False if one side has no host. */
static bool find_ends(struct traffic *t, const struct osm_selection *sides)
{
	struct senders all = { 0 };

	for (int i = 0; i < 2; i++)
		osm_each_pointer(sides[i].ports, const struct osm_port, port) {
			const struct osm_end *end =
				osm_view_guid(t->view, port->guid);

			if (!end || !port->peer || !osm_is_host_port(port))
				continue;
			if (!t->sides[port->id])
				g_ptr_array_add(t->ends, (void *)end);
			t->sides[port->id] |= i ? TO : FROM;
		}
	osm_each_pointer(t->ends, const struct osm_end, end)
		add_sender(&all, t, end);
	for (enum side side = FROM; side < N_SIDES; side++)
		t->n_partners[side] = all.count[side] - (side == BOTH);
	return all.count[FROM] && all.count[TO];
}

static void load(struct traffic *t, const struct osm_port *port,
		 unsigned routes, double mbps)
{
	t->routes[port->id] += routes;
	t->mbps[port->id] += mbps;
}

/* All hosts of a switch share its routes, so each is followed once. */
static void follow_routes(struct traffic *t, osm_switch_id from,
			  const struct senders *senders)
{
	const struct osm_view *view = t->view;

	osm_each_pointer(t->ends, const struct osm_end, to) {
		enum side side = side_of(t, to);
		bool is_among_them = side == BOTH && to->sw == from;
		unsigned routes = senders->count[side] - is_among_them;
		double mbps =
			senders->mbps[side] - is_among_them * share_of(t, to);

		for (osm_switch_id sw = from; routes && sw != OSM_NO_SWITCH;) {
			unsigned out = osm_routes_row(view->fabric->routes,
						      sw)[to->lid];

			load(t, &view->switches[sw].node->ports[out], routes,
			     mbps);
			sw = view->switches[sw].hops[out].to;
		}
	}
}

/* Returns how many routes there are. */
static uint64_t spread_traffic(struct traffic *t)
{
	g_autofree struct senders *at =
		g_new0(struct senders, t->view->n_switches);
	uint64_t routes = 0;

	osm_each_pointer(t->ends, const struct osm_end, end) {
		unsigned n_partners = t->n_partners[side_of(t, end)];

		routes += n_partners;
		load(t, end->port, n_partners, end->mbps);
		if (end->sw != OSM_NO_SWITCH)
			add_sender(&at[end->sw], t, end);
	}
	for (osm_switch_id sw = 0; sw < t->view->n_switches; sw++)
		if (at[sw].count[BOTH])
			follow_routes(t, sw, &at[sw]);
	return routes;
}

/* The ports that hold the same keys, and are on the same side. */
struct peers {
	const struct osm_end *example;
	unsigned count;
};

/* Counts the routes whose ends share no partition in which they may talk. */
static uint64_t count_barred(const struct traffic *t)
{
	g_autoptr(GHashTable) by_keys =
		g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
				      (GDestroyNotify)g_bytes_unref, g_free);
	g_autoptr(GPtrArray) groups = g_ptr_array_new();
	uint64_t barred = 0;

	osm_each_pointer(t->ends, const struct osm_end, end) {
		g_autoptr(GBytes) keys = g_bytes_new_static(
			end->keys, end->n_keys * sizeof(*end->keys));
		struct peers *by_side = g_hash_table_lookup(by_keys, keys);

		if (!by_side) {
			by_side = g_new0(struct peers, N_SIDES);
			g_hash_table_insert(by_keys, g_bytes_ref(keys),
					    by_side);
		}
		by_side[side_of(t, end)].example = end;
		if (!by_side[side_of(t, end)].count++)
			g_ptr_array_add(groups, &by_side[side_of(t, end)]);
	}
	osm_each_pointer(groups, const struct peers, a)
		osm_each_pointer(groups, const struct peers, b)
			if (talk(side_of(t, a->example),
				 side_of(t, b->example)) &&
			    !osm_ends_key(a->example, b->example))
				barred += (uint64_t)a->count *
					  (b->count - (a == b));
	return barred;
}

/* A cable that the routes cross, in either direction. */
struct crossing {
	const struct osm_port *port;
	const char *state;
	unsigned routes;
	bool is_bad, is_busy;
	double load, sent_gbps, error_rate;
};

static struct crossing judge_cable(const struct osm_snapshot *snapshot,
				   const struct traffic *t,
				   const struct osm_port *port)
{
	enum osm_cable_state state = osm_cable_state(snapshot, port);
	bool is_slow = state < OSM_CABLE_ERRORS && osm_link_is_slow(port);
	struct crossing cable = {
		.port = port,
		.state = is_slow ? "slow" : osm_cable_state_name(state),
		.routes = t->routes[port->id] + t->routes[port->peer->id],
		.is_bad = is_slow || state >= OSM_CABLE_ERRORS,
		.load = MAX(t->mbps[port->id], t->mbps[port->peer->id]) / 1000 /
			osm_link_gbps(port),
	};

	for (int end = 0; end < 2; end++) {
		const struct osm_counts *counts = osm_counts_find(
			snapshot->counts, end ? port->peer : port);

		if (!counts)
			continue;
		cable.sent_gbps =
			MAX(cable.sent_gbps, counts->sent_mbps / 1000);
		cable.error_rate += counts->error_rate;
		cable.is_busy |= counts->findings[OSM_CONGESTION].amount > 0;
	}
	cable.is_busy |=
		100 * cable.sent_gbps >= BUSY_PERCENT * osm_link_gbps(port);
	return cable;
}

static int by_load(const void *a, const void *b)
{
	const struct crossing *x = a, *y = b;

	return (x->load < y->load) - (x->load > y->load);
}

static void add_crossing(const struct osm_snapshot *snapshot,
			 const struct crossing *cable, JsonObject *row)
{
	osm_answer_set(osm_answer_cable(row, cable->port),
		       osm_string("state", cable->state),
		       osm_real("gbps", osm_link_gbps(cable->port)),
		       osm_integer("routes", cable->routes),
		       osm_real("load", cable->load));
	if (snapshot->counts)
		osm_answer_set(
			row, osm_real("sent_gbps", cable->sent_gbps),
			osm_real("errors_per_minute", cable->error_rate));
}

static void list_crossings(const struct osm_snapshot *snapshot,
			   const GArray *cables, JsonObject *answer,
			   struct osm_pager *pager)
{
	unsigned n_shared = 0;

	osm_answer_list(answer, "bad_links");
	osm_each_element(cables, const struct crossing, cable)
		if (cable->is_bad) {
			add_crossing(snapshot, cable,
				     osm_answer_row(answer, "bad_links"));
			osm_pager_step(pager, answer);
		}
	osm_answer_list(answer, "busy_links");
	osm_each_element(cables, const struct crossing, cable)
		if (cable->is_busy ||
		    (osm_joins_switches(cable->port) && n_shared++ < BUSIEST)) {
			add_crossing(snapshot, cable,
				     osm_answer_row(answer, "busy_links"));
			osm_pager_step(pager, answer);
		}
}

static void show_routes(const struct osm_snapshot *snapshot,
			const struct osm_selection *sets, JsonObject *answer,
			struct osm_pager *pager)
{
	const struct osm_fabric *fabric = snapshot->view->fabric;
	g_autoptr(GArray) cables =
		g_array_new(FALSE, FALSE, sizeof(struct crossing));
	g_autoptr(GPtrArray) ends = g_ptr_array_new();
	g_autofree uint8_t *sides = g_new0(uint8_t, fabric->n_ports);
	g_autofree unsigned *routes = g_new0(unsigned, fabric->n_ports);
	g_autofree double *mbps = g_new0(double, fabric->n_ports);
	g_autofree char *from = osm_fold_hosts(sets[0].ports),
			*to = osm_fold_hosts(sets[1].ports);
	struct traffic t = { snapshot->view, ends, .sides = sides, routes,
			     mbps };
	const char *why = NULL;
	uint64_t barred;

	if (!find_ends(&t, sets)) {
		osm_answer_refuse(
			answer,
			"name two single nodes, or two sets that both have hosts");
		return;
	}
	barred = count_barred(&t);
	osm_answer_set(answer, osm_string("from", from), osm_string("to", to),
		       osm_integer("routes", spread_traffic(&t)),
		       osm_integer("routes_without_partition", barred));
	if (barred)
		why = "some of these hosts share no partition";
	osm_each_port(fabric, port) {
		struct crossing cable;

		if (!osm_is_first_end(port) ||
		    !(routes[port->id] || routes[port->peer->id]))
			continue;
		cable = judge_cable(snapshot, &t, port);
		g_array_append_val(cables, cable);
		if (osm_cable_state(snapshot, port) == OSM_CABLE_DOWN)
			why = "a link on the way is not active";
	}
	osm_answer_set(answer, osm_integer("links_crossed", cables->len));
	if (why)
		osm_answer_set(answer, osm_boolean("ok", false),
			       osm_string("reason", why));
	g_array_sort(cables, by_load);
	list_crossings(snapshot, cables, answer, pager);
}

void osm_inspect_path(const struct osm_snapshot *snapshot, char **names,
		      JsonObject *answer, struct osm_pager *pager)
{
	struct osm_selection sides[2] = { 0 };

	if (osm_select(&sides[0], snapshot->view, (char *[]){ names[0], NULL },
		       answer) &&
	    osm_select(&sides[1], snapshot->view, (char *[]){ names[1], NULL },
		       answer)) {
		if (sides[0].unknown && sides[1].unknown)
			osm_answer_set(answer,
				       osm_formatted("not_found", "%s,%s",
						     sides[0].unknown,
						     sides[1].unknown));
		if (sides[0].n_nodes == 1 && sides[1].n_nodes == 1)
			show_route(snapshot, sides, answer);
		else
			show_routes(snapshot, sides, answer, pager);
	}
	osm_selection_clear(&sides[0]);
	osm_selection_clear(&sides[1]);
}
