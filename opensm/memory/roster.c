#include "opensm/memory/roster.h"

#include <inttypes.h>
#include <string.h>

#include "complib/names.h"

static uint32_t family_of(const char *name)
{
	uint32_t hash = 1;

	for (; *name; name++)
		if (!g_ascii_isdigit(*name))
			hash = hash * 131 + (uint8_t)*name;
	return hash;
}

struct osm_known_node *osm_known_new(const struct osm_known_node *model,
				     const char *name)
{
	struct osm_known_node *node = g_atomic_rc_box_alloc0(
		sizeof(*node) + (model->n_ports + 1U) * sizeof(*node->ports));
	g_autofree char *host = osm_host_name(name);

	*node = *model;
	node->name = g_strdup(name);
	node->is_named = host;
	node->family = host ? family_of(host) : 0;
	if (!host)
		node->short_name = g_strdup_printf("0x%016" PRIx64, node->guid);
	else if (node->is_switch)
		node->short_name = osm_short_name(name);
	else
		node->short_name = g_steal_pointer(&host);
	return node;
}

struct osm_known_node *osm_known_without(const struct osm_known_node *node,
					 uint8_t port)
{
	struct osm_known_node *copy = osm_known_new(node, node->name);

	memcpy(copy->ports, node->ports,
	       (node->n_ports + 1U) * sizeof(*node->ports));
	copy->ports[port] = (struct osm_known_port){ 0 };
	return copy;
}

static void clear_node(void *data)
{
	struct osm_known_node *node = data;

	g_free(node->name);
	g_free(node->short_name);
}

void osm_known_unref(void *node)
{
	g_atomic_rc_box_release_full(node, clear_node);
}

struct osm_label osm_known_label(const struct osm_known_node *node)
{
	struct osm_label label;

	g_snprintf(label.text, sizeof(label.text),
		   "\"%.400s\" (0x%016" PRIx64 ")", node->name, node->guid);
	return label;
}

/* GLib's own hash uses only half of a GUID in some of its releases. */
static guint hash_guid(const void *key)
{
	uint64_t guid = *(const uint64_t *)key;

	return guid ^ guid >> 32;
}

struct osm_roster *osm_roster_new(void)
{
	struct osm_roster *roster = g_new0(struct osm_roster, 1);

	roster->nodes = g_hash_table_new_full(hash_guid, g_int64_equal,
					      osm_known_unref, NULL);
	roster->accepted = g_hash_table_new_full(g_int_hash, g_int_equal,
						 g_atomic_rc_box_release, NULL);
	roster->absent_ports =
		g_hash_table_new_full(hash_guid, g_int64_equal, NULL, g_free);
	roster->references = 1;
	return roster;
}

void osm_roster_take_in(struct osm_roster *roster,
			const struct osm_fabric *fabric, osm_time lost)
{
	g_autoptr(GPtrArray) before = osm_roster_list(roster);

	for (unsigned i = 0; i < before->len; i++)
		if (!g_hash_table_contains(fabric->by_guid, before->pdata[i]))
			osm_roster_put(roster,
				       osm_known_lose(before->pdata[i], lost));
	osm_each_node(fabric, node) {
		struct osm_known_node *known =
			osm_roster_compare(roster, node, lost, 0);

		if (known)
			osm_roster_put(roster, known);
	}
}

struct osm_roster *osm_roster_of(const struct osm_fabric *fabric)
{
	struct osm_roster *roster = osm_roster_new();

	osm_roster_take_in(roster, fabric, 0);
	return roster;
}

struct osm_roster *osm_roster_ref(struct osm_roster *roster)
{
	roster->references++;
	return roster;
}

void osm_roster_unref(struct osm_roster *roster)
{
	if (!roster || --roster->references)
		return;
	g_hash_table_unref(roster->nodes);
	g_hash_table_unref(roster->accepted);
	g_hash_table_unref(roster->absent_ports);
	g_free(roster);
}

static void share_node(void *node, void *value, void *roster)
{
	osm_roster_put(roster, g_atomic_rc_box_acquire(node));
}

static void share_with(void *record, void *value, void *set)
{
	g_hash_table_add(set, g_atomic_rc_box_acquire(record));
}

struct osm_roster *osm_roster_unshare(struct osm_roster *roster)
{
	struct osm_roster *copy;

	if (roster->references == 1)
		return roster;
	copy = osm_roster_new();
	g_hash_table_foreach(roster->nodes, share_node, copy);
	g_hash_table_foreach(roster->accepted, share_with, copy->accepted);
	osm_roster_unref(roster);
	return copy;
}

static void append_to(void *node, void *value, void *list)
{
	g_ptr_array_add(list, node);
}

static int by_guid(const void *a, const void *b)
{
	return osm_compare_u64(*(void *const *)a, *(void *const *)b);
}

GPtrArray *osm_roster_list(const struct osm_roster *roster)
{
	GPtrArray *list = g_ptr_array_new();

	g_hash_table_foreach(roster->nodes, append_to, list);
	g_ptr_array_sort(list, by_guid);
	return list;
}

const struct osm_known_node *osm_roster_far(const struct osm_roster *roster,
					    const struct osm_known_node *node,
					    const struct osm_known_port *port)
{
	const struct osm_known_node *far =
		port->far_port ? osm_roster_find(roster, port->far_guid) : NULL;

	if (!far || port->far_port > far->n_ports ||
	    far->ports[port->far_port].far_guid != node->guid ||
	    far->ports[port->far_port].far_port != port - node->ports)
		return NULL;
	return far;
}

void osm_roster_remove(struct osm_roster *roster, uint64_t guid)
{
	const struct osm_known_node *old = osm_roster_find(roster, guid);

	if (!old)
		return;
	osm_each_known_port(old, port)
		if (port->guid && port->lost)
			g_hash_table_remove(roster->absent_ports, &port->guid);
	roster->n_absent -= old->lost != 0;
	g_hash_table_remove(roster->nodes, &guid);
}

void osm_roster_put(struct osm_roster *roster, struct osm_known_node *node)
{
	osm_roster_remove(roster, node->guid);
	roster->n_absent += node->lost != 0;
	g_hash_table_add(roster->nodes, node);
	osm_each_known_port(node, port)
		if (port->guid && port->lost)
			g_hash_table_replace(
				roster->absent_ports, (void *)&port->guid,
				g_strdup(osm_known_label(node).text));
}

/* An aggregation node is part of its switch, and comes and goes with it. */
static bool is_recorded(const struct osm_node *node)
{
	return !osm_is_aggregation_node(node->info.vendor_id,
					node->info.device_id);
}

static struct osm_known_port port_as_seen(const struct osm_port *port,
					  const struct osm_known_node *old,
					  osm_time lost)
{
	struct osm_known_port seen = { 0 };

	if (port->peer && is_recorded(port->peer->node))
		return (struct osm_known_port){
			.guid = osm_is_switch(port->node) ? 0 : port->guid,
			.far_guid = port->peer->node->guid,
			.far_port = port->peer->num,
		};
	if (old && port->num <= old->n_ports)
		seen = old->ports[port->num];
	if (seen.far_port && !seen.lost)
		seen.lost = lost;
	return seen;
}

/* Only a restart takes a switch's LID and all its links at once. */
static bool has_restarted(const struct osm_node *node, bool was_missed)
{
	unsigned lid = OSM_PORT(node->ports, lid);
	bool has_fallen = was_missed;

	if (!osm_is_switch(node) || node->unresponsive ||
	    (lid && lid <= IB_LID_MAX_UNICAST))
		return false;
	osm_each_port_of((struct osm_node *)node, port) {
		if (port->num && osm_port_state(port) == IB_STATE_ACTIVE)
			return false;
		has_fallen |= port->peer && (port->has_left_active ||
					     port->peer->has_left_active);
	}
	return has_fallen;
}

static bool has_same_cables(const struct osm_known_node *old,
			    const struct osm_node *node, osm_time lost)
{
	if (old->n_ports != node->info.num_ports)
		return false;
	osm_each_port_of((struct osm_node *)node, port) {
		const struct osm_known_port *was = &old->ports[port->num];
		struct osm_known_port is = port_as_seen(port, old, lost);

		if (is.far_guid != was->far_guid || is.lost != was->lost ||
		    is.far_port != was->far_port)
			return false;
	}
	return true;
}

/* The name is in the label's quotes. NULL if the one that is known holds. */
static char *new_name(const struct osm_known_node *old,
		      const struct osm_node *node)
{
	const char *start = node->label + 1;
	size_t length = strchr(start, '"') - start;
	g_autofree char *name = NULL, *host = NULL;

	if (old && !strncmp(old->name, start, length) && !old->name[length])
		return NULL;
	name = g_strndup(start, length);
	host = osm_host_name(name);
	/* While its host boots, an adapter has the factory's description. */
	return old && old->is_named && !host ? NULL : g_steal_pointer(&name);
}

struct osm_known_node *osm_roster_compare(const struct osm_roster *roster,
					  const struct osm_node *node,
					  osm_time lost, osm_time now)
{
	const struct osm_known_node *old = osm_roster_find(roster, node->guid);
	g_autofree char *name = NULL;
	struct osm_known_node *known;
	bool restarted;

	if (!node->present || !is_recorded(node))
		return old && !old->lost ? osm_known_lose(old, lost) : NULL;
	name = new_name(old, node);
	restarted = old && has_restarted(node, old->lost);
	if (old && !old->lost && !name && !restarted &&
	    has_same_cables(old, node, lost))
		return NULL;
	known = osm_known_new(
		&(struct osm_known_node){ .guid = node->guid,
					  .is_switch = osm_is_switch(node),
					  .device_id = node->info.device_id,
					  .n_ports = node->info.num_ports,
					  .first_seen = now },
		old && !name ? old->name : name);
	if (old) {
		known->first_seen = old->first_seen;
		known->restarted = restarted ? now : old->restarted;
		known->was_missed = restarted ? old->lost : old->was_missed;
	}
	osm_each_port_of((struct osm_node *)node, port)
		known->ports[port->num] = port_as_seen(port, old, lost);
	return known;
}

struct osm_known_node *osm_known_lose(const struct osm_known_node *node,
				      osm_time lost)
{
	struct osm_known_node *known = osm_known_without(node, 0);

	known->lost = lost;
	for (unsigned num = 1; num <= known->n_ports; num++)
		if (known->ports[num].far_port && !known->ports[num].lost)
			known->ports[num].lost = lost;
	return known;
}
