/* What goes with a switch, and which hosts a loss hits. */
#include <string.h>

#include "complib/names.h"
#include "opensm/memory/roster.h"

enum { MAX_LIST_BYTES = 1000 };

static bool holds(GHashTable *drains, uint64_t guid, uint8_t port)
{
	return g_hash_table_lookup(drains,
				   &(struct osm_port_ref){ guid, port });
}

bool osm_known_is_drained(GHashTable *drains, const struct osm_known_node *node,
			  const struct osm_known_port *port)
{
	bool has_cable = false;

	if (holds(drains, node->guid, 0))
		return true;
	if (port)
		return holds(drains, node->guid, port - node->ports) ||
		       holds(drains, port->far_guid, port->far_port) ||
		       holds(drains, port->far_guid, 0);
	/* An adapter is drained with its cables. */
	if (node->is_switch)
		return false;
	osm_each_known_port(node, each) {
		if (each->far_port && !osm_known_is_drained(drains, node, each))
			return false;
		has_cable |= each->far_port;
	}
	return has_cable;
}

/* Otherwise we could not tell whether the switch itself is well. */
static bool borders_on_fabric(const struct osm_roster *roster,
			      const struct osm_known_node *node)
{
	osm_each_known_port(node, port) {
		const struct osm_known_node *far =
			osm_roster_far(roster, node, port);

		if (far && far->is_switch && !far->lost)
			return true;
	}
	return false;
}

struct suspect {
	const struct osm_known_node *node;
	bool is_at_border, is_drained;
};

static bool is_likelier_cause(const struct suspect *a, const struct suspect *b)
{
	if (a->is_at_border != b->is_at_border)
		return a->is_at_border;
	if (a->is_drained != b->is_drained)
		return b->is_drained;
	if (a->node->lost != b->node->lost)
		return a->node->lost > b->node->lost;
	return a->node->guid < b->node->guid;
}

GPtrArray *osm_roster_outage(const struct osm_roster *roster,
			     const struct osm_known_node *absent_switch,
			     GHashTable *drains)
{
	g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
	GPtrArray *list = g_ptr_array_new();
	struct suspect cause = { 0 };

	g_ptr_array_add(list, (void *)absent_switch);
	g_hash_table_add(members, (void *)absent_switch);
	for (unsigned i = 0; i < list->len; i++) {
		const struct osm_known_node *node = list->pdata[i];
		struct suspect it = { node, borders_on_fabric(roster, node),
				      holds(drains, node->guid, 0) };

		if (!i || is_likelier_cause(&it, &cause)) {
			cause = it;
			list->pdata[i] = list->pdata[0];
			list->pdata[0] = (void *)node;
		}
		osm_each_known_port(node, port) {
			const struct osm_known_node *far =
				osm_roster_far(roster, node, port);

			if (!far || !far->is_switch || !far->lost ||
			    g_hash_table_contains(members, far) ||
			    (ABS(far->lost - node->lost) > OSM_SAME_MOMENT &&
			     it.is_at_border && borders_on_fabric(roster, far)))
				continue;
			g_hash_table_add(members, (void *)far);
			g_ptr_array_add(list, (void *)far);
		}
	}
	return list;
}

void osm_roster_add_hosts(const struct osm_roster *roster,
			  const struct osm_known_node *node, GPtrArray *hosts)
{
	if (!node->is_switch) {
		g_ptr_array_add(hosts, node->short_name);
		return;
	}
	osm_each_known_port(node, port) {
		const struct osm_known_node *far =
			osm_roster_far(roster, node, port);
		osm_time fell = node->lost ? node->lost : node->restarted;

		if (far && !far->is_switch &&
		    (!port->lost ||
		     (fell && ABS(port->lost - fell) <= OSM_SAME_MOMENT)))
			g_ptr_array_add(hosts, far->short_name);
	}
}

void osm_roster_add_hosts_at(const struct osm_roster *roster,
			     struct osm_port_ref near, struct osm_port_ref far,
			     GPtrArray *hosts)
{
	const struct osm_known_node *ends[] = {
		osm_roster_find(roster, near.node_guid),
		osm_roster_find(roster, far.node_guid),
	};
	bool has_host = (ends[0] && !ends[0]->is_switch) ||
			(ends[1] && !ends[1]->is_switch);

	for (int i = 0; i < 2; i++)
		if (ends[i] && ends[i]->is_switch != has_host)
			osm_roster_add_hosts(roster, ends[i], hosts);
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void osm_sort_hosts(GPtrArray *hosts)
{
	unsigned kept = 0;

	g_ptr_array_sort(hosts, by_name);
	for (unsigned i = 0; i < hosts->len; i++)
		if (!kept ||
		    !g_str_equal(hosts->pdata[i], hosts->pdata[kept - 1]))
			hosts->pdata[kept++] = hosts->pdata[i];
	g_ptr_array_set_size(hosts, (int)kept);
}

char *osm_describe_outage(const struct osm_roster *roster,
			  const GPtrArray *outage, GPtrArray *hosts)
{
	g_autoptr(GPtrArray) others = g_ptr_array_new();
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < outage->len; i++) {
		const struct osm_known_node *node = outage->pdata[i];

		osm_roster_add_hosts(roster, node, hosts);
		if (i)
			g_ptr_array_add(others, node->short_name);
	}
	osm_sort_hosts(hosts);
	if (others->len) {
		g_autofree char *names = osm_fold_names(others, MAX_LIST_BYTES);

		g_string_append_printf(text, " Out of reach with it: %s.",
				       names);
	}
	if (hosts->len) {
		g_autofree char *names = osm_fold_names(hosts, MAX_LIST_BYTES);

		g_string_append_printf(text, " %u host%s hit: %s.", hosts->len,
				       hosts->len == 1 ? " is" : "s are",
				       names);
	}
	return g_string_free(text, FALSE);
}
