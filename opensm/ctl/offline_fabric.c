/* A fabric that exists only in a topology file. Its devices have usual limits.
 */
#include <inttypes.h>
#include <string.h>

#include "opensm/ctl/parts.h"

struct survey {
	const struct osm_topology *topology;
	GHashTable *without;
	bool *is_duplicate; /* By index: it has the GUID of an earlier node. */
};

static bool is_there(const struct survey *s,
		     const struct osm_topology_node *node, unsigned port)
{
	struct osm_port_ref whole = { node->guid },
			    place = { node->guid, port };

	return !s->is_duplicate[node->index] &&
	       !(s->without && (g_hash_table_contains(s->without, &whole) ||
				g_hash_table_contains(s->without, &place)));
}

static bool has_cable(const struct survey *s,
		      const struct osm_topology_node *node, unsigned port)
{
	const struct osm_topology_port *at = &node->ports[port];

	return at->peer && is_there(s, node, port) &&
	       is_there(s, at->peer, at->peer_port);
}

/*
 * The nodes that a manager on `start` would reach; only switches pass SMPs on.
 * Sets `parts` for each of them, by node index, to the index of `start` plus 1.
 */
static GPtrArray *part_around(const struct survey *s,
			      const struct osm_topology_node *start,
			      unsigned *parts)
{
	GPtrArray *part = g_ptr_array_new();

	parts[start->index] = start->index + 1;
	g_ptr_array_add(part, (void *)start);
	for (unsigned i = 0; i < part->len; i++) {
		const struct osm_topology_node *node = part->pdata[i];
		bool is_switch = node->type == IB_TYPE_SWITCH;

		for (unsigned p = 1;
		     p <= node->num_ports && (is_switch || part->len == 1);
		     p++) {
			struct osm_topology_node *peer = node->ports[p].peer;

			if (!has_cable(s, node, p) ||
			    parts[peer->index] == start->index + 1 ||
			    (!is_switch && peer->type == IB_TYPE_SWITCH))
				continue;
			parts[peer->index] = start->index + 1;
			g_ptr_array_add(part, peer);
		}
	}
	return part;
}

void osm_offline_add_node(struct osm_fabric *fabric, struct osm_node *node,
			  GHashTable *names)
{
	osm_node_name(node, names ? g_hash_table_lookup(names, node) : NULL);
	node->present = node->switch_info_known = true;
	osm_each_port_of(node, port)
		port->id = fabric->n_ports++;
	g_ptr_array_add(fabric->nodes, node);
	g_hash_table_add(fabric->by_guid, node);
}

static struct osm_node *make_node(const struct osm_topology_node *model)
{
	struct osm_node *node = osm_node_new(
		&(struct ib_node_info){ .node_type = model->type,
					model->num_ports,
					.node_guid = model->guid,
					.partition_cap = 128,
					.device_id = model->device_id,
					.vendor_id = model->vendor_id });

	g_strlcpy(node->description, model->description,
		  sizeof(node->description));
	ib_switch_info_pack(
		node->switch_info,
		&(struct ib_switch_info){ IB_LID_MIN_MULTICAST,
					  .partition_enforcement_cap = 128 });
	osm_each_port_of(node, port) {
		const struct osm_topology_port *own = &model->ports[port->num];
		const struct osm_topology_port *far =
			own->peer ? &own->peer->ports[own->peer_port] : NULL;
		const struct ib_speed *speed =
			far ? MIN(own->speed, far->speed)
			    : ib_best_speed(0, IB_SPEED_EXT_NDR);

		port->guid = own->guid;
		port->mlnx_speed_active = speed->mlnx_bit;
		port->present = osm_is_switch(node);
		port->known = port->fresh = port->pkeys_known = true;
		ib_port_info_pack(
			port->info,
			&(struct ib_port_info){
				.capability_mask =
					IB_CAP_EXTENDED_SPEEDS | IB_CAP_MASK2,
				.capability_mask2 = IB_CAP2_EXTENDED_SPEEDS2,
				.speed_ext2_active = speed->ext2_bit,
				.width_active = ib_width_bit(
					far ? MIN(own->lanes, far->lanes) : 4),
				.state = IB_STATE_INIT,
				.speed_active = speed->bit,
				.vl_cap = IB_VLS_8,
				.mtu_cap = IB_MTU_4096,
				.speed_ext_active = speed->ext_bit });
	}
	return node;
}

static void lay_cables(const struct survey *s, struct osm_fabric *fabric,
		       const struct osm_topology_node *model)
{
	struct osm_node *node =
		g_hash_table_lookup(fabric->by_guid, &model->guid);

	osm_each_port_of(node, port) {
		const struct osm_topology_port *own = &model->ports[port->num];
		struct osm_node *far =
			has_cable(s, model, port->num)
				? g_hash_table_lookup(fabric->by_guid,
						      &own->peer->guid)
				: NULL;

		if (!far || (!osm_is_switch(node) && !osm_is_switch(far) &&
			     fabric->nodes->len > 2))
			continue;
		port->peer = &far->ports[own->peer_port];
		port->present = true;
		if (osm_is_host_port(port) &&
		    (!fabric->local || (model == s->topology->local &&
					fabric->local->node != node)))
			fabric->local = port;
	}
}

static void note_left_out(const struct survey *s,
			  const struct osm_fabric *fabric,
			  struct osm_notes *notes)
{
	for (unsigned n = 0; n < s->topology->num_nodes; n++) {
		const struct osm_topology_node *node = s->topology->nodes[n];

		if (s->is_duplicate[n])
			osm_note(
				notes, OSM_LOG_ERROR, "fabric.duplicate",
				"\"%s\" (0x%016" PRIx64
				") has the GUID of another node, and is left out.",
				node->description, node->guid);
		else if (is_there(s, node, 0) &&
			 !osm_is_aggregation_node(node->vendor_id,
						  node->device_id) &&
			 !g_hash_table_contains(fabric->by_guid, &node->guid))
			osm_note(notes, OSM_LOG_ERROR, "node.gone",
				 "\"%s\" (0x%016" PRIx64 ") is cut off.",
				 node->description, node->guid);
	}
}

struct osm_fabric *osm_offline_fabric(const struct osm_topology *topology,
				      GHashTable *without, GHashTable *names,
				      struct osm_notes *notes)
{
	g_autoptr(GHashTable) guids =
		g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autofree bool *is_duplicate = g_new0(bool, topology->num_nodes);
	g_autofree unsigned *parts = g_new0(unsigned, topology->num_nodes);
	const struct survey s = { topology, without, is_duplicate };
	g_autoptr(GPtrArray) largest = g_ptr_array_new();
	struct osm_fabric *fabric = osm_fabric_new();

	for (unsigned n = 0; n < topology->num_nodes; n++)
		is_duplicate[n] =
			!g_hash_table_add(guids, &topology->nodes[n]->guid);
	for (unsigned n = 0; n < topology->num_nodes; n++) {
		GPtrArray *part;

		if (parts[n] || !is_there(&s, topology->nodes[n], 0))
			continue;
		part = part_around(&s, topology->nodes[n], parts);
		if (part->len > largest->len) {
			g_ptr_array_unref(largest);
			largest = g_ptr_array_ref(part);
		}
		g_ptr_array_unref(part);
	}
	for (unsigned i = 0; i < largest->len; i++)
		osm_offline_add_node(fabric, make_node(largest->pdata[i]),
				     names);
	for (unsigned i = 0; i < largest->len; i++)
		lay_cables(&s, fabric, largest->pdata[i]);
	if (!fabric->local && largest->len &&
	    osm_is_switch(*fabric->nodes->pdata))
		fabric->local =
			((struct osm_node *)*fabric->nodes->pdata)->ports;
	note_left_out(&s, fabric, notes);
	return fabric;
}

void osm_offline_program(struct osm_fabric *fabric, const struct osm_plan *plan)
{
	osm_routes_unref(fabric->routes);
	fabric->routes = plan->routes ? osm_routes_ref(plan->routes) : NULL;
	osm_each_port(fabric, port) {
		const struct osm_port_plan *at = &plan->ports[port->id];

		IB_SET(port->info, port_info, state,
		       port->peer ? IB_STATE_ACTIVE : IB_STATE_DOWN);
		if (!osm_is_end_port(port))
			continue;
		IB_SET(port->info, port_info, lid, at->lid);
		IB_SET(port->info, port_info, lmc, at->lmc);
		port->n_pkeys = at->n_pkeys;
		port->pkeys = g_new(uint16_t, at->n_pkeys);
		for (unsigned i = 0; i < at->n_pkeys; i++)
			port->pkeys[i] = osm_plan_pkey(plan, port, i);
	}
}
