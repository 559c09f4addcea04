/*
 * A walk changes the fabric as it goes, as its SMPs need the new paths. It
 * first notes how each node stood, so that it can tell what changed, or undo it
 * all.
 */
#include "opensm/discover/parts.h"

void osm_touch(struct osm_discovery *d, struct osm_node *node)
{
	if (node->scratch)
		return;
	node->scratch = g_malloc0(sizeof(*node->scratch) +
				  (node->info.num_ports + 1U) *
					  sizeof(*node->scratch->ports));
	node->scratch->last_path = node->path;
	osm_each_port_of(node, port) {
		osm_scratch(port)->last_peer = port->peer;
		osm_scratch(port)->was_present = port->present;
	}
	g_ptr_array_add(d->walk->touched, node);
}

void osm_set_present(struct osm_fabric *fabric, struct osm_port *end,
		     bool present)
{
	struct osm_node *node = end->node;

	if (present)
		g_hash_table_add(fabric->by_port_guid, end);
	else if (end->present)
		g_hash_table_remove(fabric->by_port_guid, end);
	node->present = false;
	osm_each_port_of(node, port) {
		if (osm_end_port(port) == end)
			port->present = present;
		node->present |= port->present;
	}
}

static void forget_node(struct osm_discovery *d, struct osm_node *node)
{
	if (g_hash_table_lookup(d->fabric->by_guid, node) == node)
		g_hash_table_remove(d->fabric->by_guid, node);
	g_ptr_array_add(d->walk->gone, node);
}

void osm_drop_scratch(struct osm_walk *walk)
{
	osm_each_pointer(walk->touched, struct osm_node, node)
		g_clear_pointer(&node->scratch, g_free);
	g_ptr_array_set_size(walk->touched, 0);
}

void osm_undo_walk(struct osm_discovery *d)
{
	struct osm_fabric *fabric = d->fabric;
	const GPtrArray *touched = d->walk->touched;

	/* A newcomer may hold an old node's GUIDs, so all must leave first. */
	osm_each_listed_node(touched, node) {
		osm_each_port_of(node, port)
			if (osm_is_end_port(port))
				osm_set_present(fabric, port, false);
		if (node->is_new)
			forget_node(d, node);
	}
	osm_each_listed_node(touched, node) {
		if (node->is_new)
			continue;
		g_hash_table_add(fabric->by_guid, node);
		node->path = node->scratch->last_path;
		osm_each_port_of(node, port) {
			port->peer = osm_scratch(port)->last_peer;
			if (osm_scratch(port)->was_present &&
			    osm_end_port(port) == port)
				osm_set_present(fabric, port, true);
		}
	}
	if (fabric->local && !fabric->local->present)
		fabric->local = NULL;
	osm_drop_scratch(d->walk);
	g_ptr_array_set_size(d->walk->reached, 0);
}

void osm_commit_walk(struct osm_discovery *d)
{
	struct osm_fabric *fabric = d->fabric;
	struct osm_walk *walk = d->walk;

	g_ptr_array_set_free_func(fabric->nodes, NULL);
	if (!walk->is_local) {
		g_ptr_array_set_size(fabric->nodes, 0);
		g_ptr_array_extend(fabric->nodes, walk->reached, NULL, NULL);
	}
	osm_each_listed_node(walk->touched, node) {
		if (!node->present)
			forget_node(d, node);
		else if (node->is_new)
			osm_fabric_number(fabric, node);
		if (walk->is_local && !node->present)
			g_ptr_array_remove(fabric->nodes, node);
		else if (walk->is_local && node->is_new)
			g_ptr_array_add(fabric->nodes, node);
		if (walk->is_local)
			osm_scope_add(&d->scope, node);
		node->is_new = false;
	}
	g_ptr_array_set_free_func(fabric->nodes, osm_node_free);
	if (fabric->local && !fabric->local->present)
		fabric->local = NULL;
}
