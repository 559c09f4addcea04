/* How a fabric's cables differ from those of a topology file. */
#include "opensm/ctl/parts.h"

static void add_fault(JsonObject *answer, const char *fault, const char *port,
		      const char *expected, const struct osm_port *found)
{
	osm_answer_set(osm_answer_row(answer, "cables"),
		       "fault:s port:s expected:s found:s", fault, port,
		       expected, found ? osm_port_label(found).text : NULL);
}

/* By GUID; or by description, for a file that was written before the devices
 * came. */
static struct osm_node **match(const struct osm_fabric *fabric,
			       const struct osm_topology *expected)
{
	g_autoptr(GHashTable) by_text =
		g_hash_table_new(g_str_hash, g_str_equal);
	struct osm_node **nodes = g_new(struct osm_node *, expected->num_nodes);

	osm_each_node(fabric, node)
		g_hash_table_insert(
			by_text, node->description,
			g_hash_table_contains(by_text, node->description)
				? NULL
				: node);
	for (unsigned n = 0; n < expected->num_nodes; n++) {
		nodes[n] = g_hash_table_lookup(fabric->by_guid,
					       &expected->nodes[n]->guid);
		if (!nodes[n])
			nodes[n] = g_hash_table_lookup(
				by_text, expected->nodes[n]->description);
	}
	return nodes;
}

static const struct osm_port *port_at(const struct osm_node *node, unsigned num)
{
	return node && num <= node->info.num_ports ? &node->ports[num] : NULL;
}

unsigned osm_compare_wiring(const struct osm_fabric *fabric,
			    const struct osm_topology *expected,
			    JsonObject *answer)
{
	g_autofree struct osm_node **nodes = match(fabric, expected);
	g_autofree bool *wanted = g_new0(bool, fabric->n_ports);

	osm_answer_list(answer, "cables");
	for (unsigned n = 0; n < expected->num_nodes; n++)
		for (unsigned p = 1; p <= expected->nodes[n]->num_ports; p++) {
			const struct osm_topology_port *model =
				&expected->nodes[n]->ports[p];
			const struct osm_port
				*near = port_at(nodes[n], p),
				*far = model->peer
					       ? port_at(nodes[model->peer
								       ->index],
							 model->peer_port)
					       : NULL;
			bool near_has = near && near->peer,
			     far_has = far && far->peer;
			g_autofree char *here = NULL, *there = NULL;

			if (model->peer && near)
				wanted[near->id] = true;
			/* A cable is told from an end that has another, or else
			 * from its first. */
			if (!model->peer || (near_has && near->peer == far) ||
			    (near_has != far_has
				     ? far_has
				     : (model->peer->index << 8 |
					model->peer_port) < (n << 8 | p)))
				continue;
			here = g_strdup_printf("\"%s\" port %u",
					       expected->nodes[n]->description,
					       p);
			there = g_strdup_printf("\"%s\" port %u",
						model->peer->description,
						model->peer_port);
			add_fault(answer, near_has ? "miswired" : "missing",
				  here, there, near_has ? near->peer : NULL);
		}
	osm_each_port(fabric, port)
		if (osm_speaks_for_cable(port) && !wanted[port->id] &&
		    !wanted[port->peer->id])
			add_fault(answer, "extra", osm_port_label(port).text,
				  NULL, port->peer);
	return json_array_get_length(osm_answer_list(answer, "cables"));
}
