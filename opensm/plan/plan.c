#include "opensm/plan/plan.h"

#include "complib/rate.h"
#include "opensm/fabric/vports.h"
#include "opensm/routing/routing.h"

uint16_t osm_tenant_key(const struct osm_port *port)
{
	bool full = false;
	uint16_t limited = 0;

	osm_each_vport(port, vport)
		if (osm_port_is_live(vport) && osm_tenant_key(vport))
			return osm_tenant_key(vport);
	for (unsigned i = 0; osm_is_end_port(port) && i < port->n_pkeys; i++) {
		if (port->pkeys[i] &&
		    (port->pkeys[i] & IB_PKEY_BASE) != IB_PKEY_DEFAULT)
			return port->pkeys[i];
		full |= port->pkeys[i] == (IB_PKEY_DEFAULT | IB_PKEY_FULL);
		limited |=
			port->pkeys[i] == IB_PKEY_DEFAULT ? IB_PKEY_DEFAULT : 0;
	}
	return full || !port->num ? 0 : limited;
}

/* Once the subnet runs, one stray port must not stop it, and stays down. */
static bool guard_tenants(struct osm_plan *plan,
			  const struct osm_plan_request *request,
			  struct osm_notes *notes)
{
	osm_each_port(request->fabric, port) {
		uint16_t key = osm_tenant_key(port);

		if (!key || (!request->first &&
			     (!port->num || port == request->fabric->local)))
			continue;
		osm_note(
			notes, OSM_LOG_ERROR, "partitions.guard",
			"There is no partition policy, but %s holds a tenant's P_Key, 0x%04x. %s. Name the policy with -P; or, to let all hosts talk, put 'Default=0x7fff, ipoib: ALL=full;' in %s.",
			osm_port_label(port).text, key,
			request->first ? "Nothing is written"
				       : "It is left as it is",
			request->config->partition_config_file);
		plan->would_open = request->first;
		if (request->first)
			return false;
		plan->ports[port->id].lid = 0;
		plan->left_down++;
	}
	return true;
}

static int by_node_guid(const void *a, const void *b)
{
	return osm_compare_u64(*(void *const *)a, *(void *const *)b);
}

static void add_virtual_lids(struct osm_graph *graph,
			     const struct osm_plan *plan,
			     const struct osm_port *host)
{
	osm_each_vport(host, vport) {
		struct osm_endpoint end = { .guid = vport->guid,
					    .node_guid = vport->guid,
					    .port = host->peer->num,
					    .lid = plan->ports[vport->id].lid,
					    .is_virtual = true };

		if (end.lid && OSM_VPORT(vport, lid_required))
			osm_graph_add_endpoint(graph, end);
	}
}

static void add_switch(struct osm_graph *graph,
		       const struct osm_plan_request *request,
		       struct osm_plan *plan, struct osm_node *node,
		       const osm_switch_id *ids)
{

	osm_graph_add_switch(graph, node->guid, g_strdup(node->label),
			     node->info.num_ports);
	osm_each_port_of(node, port) {
		const struct osm_port *far = port->num ? port->peer : port;
		struct osm_channel *channel = osm_graph_channel(
			graph, ids[node->ports->id], port->num);

		if (!far)
			continue;
		channel->mbps =
			port->num ? MAX(osm_port_mbps(port), osm_port_mbps(far))
				  : 0;
		if (!osm_is_end_port(far)) {
			channel->to = ids[far->node->ports->id];
			channel->to_port = far->num;
			graph->n_vls = MIN(
				graph->n_vls,
				ib_data_vls(MIN(OSM_PORT(port, vl_cap),
						request->config->max_op_vls)));
		} else if (plan->ports[far->id].lid) {
			osm_graph_add_endpoint(
				graph,
				(struct osm_endpoint){
					far->guid, far->node->guid,
					.port = port->num,
					plan->ports[far->id].lmc,
					plan->ports[far->id].lid,
					.is_aggregation_node =
						far->num &&
						!osm_is_host_port(far),
					.description =
						far->node->description });
			add_virtual_lids(graph, plan, far);
		}
	}
}

/* Each switch keeps at least half of its cables. */
static void avoid_cables(struct osm_graph *graph, const GArray *ports)
{
	g_autofree unsigned *spare_halves = g_new0(unsigned, graph->n_switches);

	for (osm_switch_id sw = 0; ports->len && sw < graph->n_switches; sw++)
		osm_each_cable(graph, sw, port, cable)
			spare_halves[sw]++;
	osm_each_element(ports, const struct osm_port_ref, ref) {
		osm_switch_id sw = osm_graph_find(graph, ref->node_guid), far;

		if (sw == OSM_NO_SWITCH ||
		    ref->port > graph->switches[sw].n_ports)
			continue;
		far = osm_graph_channel(graph, sw, ref->port)->to;
		if (far != OSM_NO_SWITCH && far != sw &&
		    spare_halves[sw] >= 2 && spare_halves[far] >= 2 &&
		    osm_graph_spare_cable(graph, sw, ref->port)) {
			spare_halves[sw] -= 2;
			spare_halves[far] -= 2;
		}
	}
}

struct osm_graph *osm_plan_graph(struct osm_plan *plan,
				 const struct osm_plan_request *request)
{
	const struct osm_fabric *fabric = request->fabric;
	g_autoptr(GPtrArray) switches = g_ptr_array_new();
	g_autofree osm_switch_id *ids = g_new(osm_switch_id, fabric->n_ports);
	struct osm_graph *graph;

	osm_each_node(fabric, node)
		if (osm_is_switch(node))
			g_ptr_array_add(switches, node);
	g_ptr_array_sort(switches, by_node_guid);
	for (osm_switch_id sw = 0; sw < switches->len; sw++)
		ids[((struct osm_node *)switches->pdata[sw])->ports->id] = sw;
	graph = osm_graph_new(switches->len, fabric->n_ports);
	graph->n_vls =
		request->qos ? request->qos->lanes[OSM_QOS_SWITCH].most : 15;
	graph->sm_switch =
		fabric->local->num ? OSM_NO_SWITCH : ids[fabric->local->id];
	for (osm_switch_id sw = 0; sw < switches->len; sw++)
		add_switch(graph, request, plan, switches->pdata[sw], ids);
	for (osm_switch_id sw = 0; sw < switches->len; sw++)
		osm_each_port_of((struct osm_node *)switches->pdata[sw], port)
			if (port->peer &&
			    osm_ledger_is_drained(request->ledger, port))
				osm_graph_spare_cable(graph, sw, port->num);
	if (request->avoided)
		avoid_cables(graph, request->avoided);
	return graph;
}

/* Routes may reach above the LIDs in use, and so past a new switch's table. */
static bool fits_all(const struct osm_routes *routes,
		     const struct osm_fabric *fabric)
{
	osm_each_node(fabric, node)
		if (osm_is_switch(node) &&
		    routes->top_lid >= OSM_SWITCH(node, lft_cap))
			return false;
	return true;
}

static void check_drains(const struct osm_plan_request *request,
			 struct osm_notes *notes)
{
	const struct osm_port *needy =
		g_hash_table_size(request->ledger->drains)
			? osm_drains_cut_off(request->fabric, request->ledger)
			: NULL;

	if (needy)
		osm_note(
			notes, OSM_LOG_ERROR, "drain.needed",
			"What is drained carries traffic again, as %s has no other way. Leave it plugged in.",
			osm_port_label(needy).text);
}

static void plan_trees(struct osm_plan *plan, struct osm_notes *notes)
{
	g_autoptr(GError) why = NULL;

	plan->trees = osm_trees_plan(plan->proof, &why);
	if (why)
		osm_note(notes, OSM_LOG_WARNING, "multicast.loop",
			 "Multicast can deadlock with these routes: %s. %s.",
			 why->message,
			 plan->routes->engine && !plan->routes->is_adopted
				 ? "Set routing_engine auto"
				 : "Replace them with osmctl rebalance");
}

bool osm_plan_make(struct osm_plan *plan,
		   const struct osm_plan_request *request,
		   struct osm_notes *notes)
{
	const struct osm_fabric *fabric = request->fabric;
	const struct osm_secret secret = { request->config->m_key,
					   request->config->m_key_per_port };
	g_autoptr(osm_graph) graph = NULL;
	struct osm_routing_request routing = {
		.engines = request->config->routing_engine,
		.hints = request->hints,
		.earlier = request->earlier,
		.quick = request->quick,
		.crew = { request->cancelled },
	};

	plan->ports = g_new0(struct osm_port_plan, fabric->n_ports);
	plan->n_ports = fabric->n_ports;
	plan->qos = request->qos;
	if (!osm_plan_lids(plan, request, notes) ||
	    (!osm_policy_is_stated(request->policy) &&
	     !guard_tenants(plan, request, notes)))
		return false;
	osm_plan_pkeys(plan, request, notes);
	osm_each_port(fabric, port) {
		struct osm_port_plan *at = &plan->ports[port->id];

		if (!osm_is_end_port(port))
			continue;
		at->m_key = osm_secret_key(&secret, port->guid);
		if (port->node->has_planes && at->lid) {
			at->lid = 0;
			plan->left_down++;
		}
	}
	check_drains(request, notes);
	routing.graph = graph = osm_plan_graph(plan, request);
	if (!graph->n_switches)
		return true;
	if (fabric->routes && !request->reroute &&
	    fits_all(fabric->routes, fabric))
		routing.previous = fabric->routes;
	if (routing.previous && request->step) {
		routing.previous = request->step->routes;
		routing.earlier = request->step;
	}
	plan->is_cold = !routing.previous;
	plan->proof = osm_route(&routing, notes);
	if (!plan->proof)
		return false;
	plan->routes = plan->proof->routes;
	plan_trees(plan, notes);
	osm_transition_plan(&plan->transition, fabric->routes, plan->proof,
			    NULL);
	return true;
}

void osm_plan_clear(struct osm_plan *plan)
{
	g_free(plan->ports);
	g_clear_pointer(&plan->pkeys, g_array_unref);
	osm_proof_unref(plan->proof);
	g_free(plan->trees);
	osm_transition_clear(&plan->transition);
	*plan = (struct osm_plan){ 0 };
}
