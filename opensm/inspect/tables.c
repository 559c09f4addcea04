/* The lists of nodes, links, counters and partitions. */
#include "complib/names.h"
#include "complib/text.h"
#include "opensm/fabric/link.h"
#include "opensm/fabric/vports.h"
#include "opensm/inspect/select.h"

static JsonObject *add_node(const struct osm_end *end, JsonObject *answer)
{
	static const char *const types[] = { "", "adapter", "switch",
					     "router" };
	const struct osm_node *node = end->port->node;
	bool aggregates = end->port->num && !osm_is_host_port(end->port);

	return osm_answer_add(
		answer, "nodes", osm_title("name", node),
		osm_string("type", aggregates ? "aggregation"
					      : types[node->info.node_type]),
		osm_integer("lid", end->lid), osm_guid("guid", node->guid),
		osm_integer("port", end->port->num),
		osm_guid("port_guid", end->guid));
}

static void add_vport(const struct osm_end *end, JsonObject *answer,
		      const char *list)
{
	if (!end)
		return;
	osm_answer_add(answer, list,
		       osm_string("name", osm_vport_of(end->port)->description),
		       osm_string("type", "virtual"),
		       osm_integer("lid", end->lid),
		       osm_guid("guid", osm_vport_of(end->port)->node_guid),
		       osm_integer("port", end->port->num),
		       osm_guid("port_guid", end->guid));
}

static bool is_on_selected_node(const struct osm_selection *selection,
				const struct osm_port *end)
{
	osm_each_port_of(end->node, port)
		if (osm_is_selected(selection, port))
			return true;
	return false;
}

void osm_inspect_nodes(const struct osm_snapshot *snapshot, char **names,
		       JsonObject *answer, struct osm_pager *pager)
{
	const struct osm_view *view = snapshot->view;
	g_auto(osm_selection) only = { 0 };

	if (!osm_select(&only, snapshot->view, names, answer))
		return;
	for (const struct osm_end *end = view->ends;
	     end < view->ends + view->n_ends; end++)
		if (is_on_selected_node(&only, end->port)) {
			add_node(end, answer);
			osm_each_vport(end->port, vport)
				add_vport(osm_view_vport(view, vport), answer,
					  "nodes");
			osm_pager_step(pager, answer);
		}
}

static JsonObject *add_link(const struct osm_snapshot *snapshot,
			    const struct osm_port *port, JsonObject *answer)
{
	return osm_answer_set(
		osm_answer_cable(osm_answer_row(answer, "links"), port),
		osm_real("gbps", osm_link_gbps(port)),
		osm_string("state", osm_cable_state_name(
					    osm_cable_state(snapshot, port))),
		osm_guid("from_guid", port->node->guid),
		osm_guid("to_guid", port->peer->node->guid),
		osm_string("speed", osm_cable_rate(port).text));
}

void osm_inspect_links(const struct osm_snapshot *snapshot, char **names,
		       JsonObject *answer, struct osm_pager *pager)
{
	g_auto(osm_selection) only = { 0 };

	if (!osm_select(&only, snapshot->view, names, answer))
		return;
	osm_answer_list(answer, "links");
	osm_each_port(snapshot->view->fabric, port)
		if (osm_leads_selected_cable(&only, port)) {
			add_link(snapshot, port, answer);
			osm_pager_step(pager, answer);
		}
}

void osm_inspect_troubles(const struct osm_snapshot *snapshot, char **names,
			  JsonObject *answer, struct osm_pager *pager)
{
	osm_answer_list(answer, "troubled_links");
	osm_each_port(snapshot->view->fabric, port) {
		enum osm_cable_state state =
			osm_is_first_end(port) ? osm_cable_state(snapshot, port)
					       : OSM_CABLE_ACTIVE;

		if (state == OSM_CABLE_ACTIVE || state == OSM_CABLE_DRAINED)
			continue;
		osm_answer_set(
			osm_answer_cable(
				osm_answer_row(answer, "troubled_links"), port),
			osm_string("state", osm_cable_state_name(state)));
		osm_pager_step(pager, answer);
	}
}

void osm_inspect_counters(const struct osm_snapshot *snapshot, char **names,
			  JsonObject *answer, struct osm_pager *pager)
{
	g_auto(osm_selection) only = { 0 };

	if (!osm_select(&only, snapshot->view, names, answer))
		return;
	osm_answer_list(answer, "counters");
	osm_each_port(snapshot->view->fabric, port) {
		const struct osm_counts *counts =
			osm_counts_find(snapshot->counts, port);
		JsonObject *row;
		uint64_t errors = 0;

		if (!counts || !port->peer || !osm_is_selected(&only, port))
			continue;
		for (enum ib_counter n = 0; n < IB_COUNTER_WORDS_SENT; n++)
			errors += counts->totals[n];
		row = osm_answer_add(
			answer, "counters", osm_title("name", port->node),
			osm_integer("port", port->num),
			osm_real("sent_gbps", counts->sent_mbps / 1000),
			osm_integer("errors", errors));
		for (enum ib_counter n = *names ? 0 : IB_COUNTER_WORDS_SENT;
		     n < IB_N_COUNTERS; n++)
			osm_answer_set(row,
				       osm_integer(ib_counter_field(n)->name,
						   counts->totals[n]));
		osm_pager_step(pager, answer);
	}
}

static const char *membership(uint16_t key)
{
	return key & IB_PKEY_FULL ? "full" : "limited";
}

/* `wanted` is a name or a P_Key; NULL stands for any. */
static bool is_partition(const struct osm_view *view, unsigned pkey,
			 const char *wanted)
{
	const char *name = osm_policy_name(view->settings.policy, pkey);
	uint64_t number;

	return name &&
	       (!wanted || g_str_equal(name, wanted) ||
		(osm_text_number(wanted, 10, &number) && number <= UINT16_MAX &&
		 pkey == (number & IB_PKEY_BASE)));
}

static void add_members(const struct osm_view *view, unsigned pkey,
			JsonObject *answer, struct osm_pager *pager)
{
	for (const struct osm_end *end = view->ends;
	     end < view->ends + view->n_ends; end++) {
		if (!osm_end_key(end, pkey))
			continue;
		osm_answer_add(answer, "members",
			       osm_title("name", end->port->node),
			       osm_guid("port_guid", end->guid),
			       osm_string("membership",
					  membership(osm_end_key(end, pkey))));
		osm_pager_step(pager, answer);
	}
}

void osm_inspect_memberships(const struct osm_snapshot *snapshot, char **names,
			     JsonObject *answer, struct osm_pager *pager)
{
	const struct osm_view *view = snapshot->view;
	g_auto(osm_selection) only = { 0 };

	if (!osm_select(&only, view, names, answer))
		return;
	osm_answer_list(answer, "memberships");
	osm_each_pointer(only.ports, const struct osm_port, port) {
		const struct osm_end *end = osm_view_guid(view, port->guid);

		for (unsigned i = 0; end && i < end->n_keys; i++) {
			osm_answer_add(
				answer, "memberships",
				osm_title("name", port->node),
				osm_guid("port_guid", end->guid),
				osm_string(
					"partition",
					osm_policy_name(view->settings.policy,
							end->keys[i])),
				osm_hex("pkey", end->keys[i] & IB_PKEY_BASE),
				osm_string("membership",
					   membership(end->keys[i])));
			osm_pager_step(pager, answer);
		}
	}
}

void osm_inspect_partitions(const struct osm_snapshot *snapshot, char **names,
			    JsonObject *answer, struct osm_pager *pager)
{
	const struct osm_view *view = snapshot->view;
	g_autofree unsigned *counts = g_new0(unsigned, UINT16_MAX + 1);
	bool found = !*names;

	for (const struct osm_end *end = view->ends;
	     end < view->ends + view->n_ends; end++)
		for (unsigned i = 0; i < end->n_keys; i++)
			counts[end->keys[i]]++;
	for (unsigned pkey = IB_PKEY_BASE; pkey; pkey--) {
		if (!is_partition(view, pkey, *names))
			continue;
		found = true;
		osm_answer_add(answer, "partitions",
			       osm_string("name",
					  osm_policy_name(view->settings.policy,
							  pkey)),
			       osm_hex("pkey", pkey),
			       osm_integer("full", counts[pkey | IB_PKEY_FULL]),
			       osm_integer("limited", counts[pkey]));
		osm_pager_step(pager, answer);
	}
	for (unsigned pkey = IB_PKEY_BASE; *names && pkey; pkey--)
		if (is_partition(view, pkey, *names))
			add_members(view, pkey, answer, pager);
	if (!found)
		osm_answer_refuse(
			answer,
			"no partition has the name or P_Key '%s'; for a host's partitions, use --node",
			*names);
}

/* The forwarding tables, deflated and in Base64. */
static char *pack_routes(const struct osm_routes *routes)
{
	g_autoptr(GZlibCompressor) zlib =
		g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_ZLIB, 3);
	g_autoptr(GOutputStream) memory =
		g_memory_output_stream_new_resizable();
	g_autoptr(GOutputStream) stream =
		g_converter_output_stream_new(memory, G_CONVERTER(zlib));

	if (routes)
		g_output_stream_write_all(stream, routes->ports,
					  (size_t)routes->n_switches *
						  routes->n_lids,
					  NULL, NULL, NULL);
	g_output_stream_close(stream, NULL, NULL);
	return g_base64_encode(
		g_memory_output_stream_get_data(G_MEMORY_OUTPUT_STREAM(memory)),
		g_memory_output_stream_get_data_size(
			G_MEMORY_OUTPUT_STREAM(memory)));
}

static double sent_mbps(const struct osm_snapshot *snapshot,
			const struct osm_port *port)
{
	const struct osm_counts *counts =
		osm_counts_find(snapshot->counts, port);

	return counts ? counts->sent_mbps : 0;
}

/* A switch's own, or an adapter's host. NULL if it has the factory's name. */
static char *short_name_of(const struct osm_node *node)
{
	struct osm_label title = osm_node_title(node);
	g_autofree char *host = osm_host_name(title.text);

	return host && osm_is_switch(node) ? osm_short_name(title.text)
					   : g_steal_pointer(&host);
}

void osm_inspect_picture(const struct osm_snapshot *snapshot, char **names,
			 JsonObject *answer, struct osm_pager *pager)
{
	const struct osm_view *view = snapshot->view;
	g_autofree double *loads = osm_expected_loads(view);
	g_autofree char *routes = NULL;

	for (const struct osm_end *end = view->ends;
	     end < view->ends + view->n_ends; end++) {
		g_autofree char *name = short_name_of(end->port->node);
		JsonObject *row = osm_answer_set(add_node(end, answer),
						 osm_string("short_name", name),
						 osm_integer("lmc", end->lmc),
						 osm_integer("table", end->sw));
		JsonArray *keys = osm_answer_list(row, "keys");

		for (unsigned i = 0; i < end->n_keys; i++)
			json_array_add_int_element(keys, end->keys[i]);
		osm_each_vport(end->port, vport)
			add_vport(osm_view_vport(view, vport), row, "vports");
		osm_pager_step(pager, answer);
	}
	osm_inspect_partitions(snapshot, (char *[]){ NULL }, answer, pager);
	osm_answer_list(answer, "links");
	osm_each_port(view->fabric, port) {
		const struct osm_port *peer = port->peer;
		JsonObject *row;

		if (!osm_is_first_end(port))
			continue;
		row = osm_answer_set(add_link(snapshot, port, answer),
				     osm_real("load", MAX(loads[port->id],
							  loads[peer->id])));
		if (snapshot->counts)
			osm_answer_set(row,
				       osm_real("sent_gbps",
						MAX(sent_mbps(snapshot, port),
						    sent_mbps(snapshot, peer)) /
							1000));
		osm_pager_step(pager, answer);
	}
	routes = pack_routes(view->fabric->routes);
	osm_answer_set(
		answer, osm_string("routes", routes),
		osm_integer("table_size", view->fabric->routes
						  ? view->fabric->routes->n_lids
						  : 0));
}
