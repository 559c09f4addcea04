/* Sums a cable up. */
#include <string.h>

#include "opensm/inspect/inspect.h"

struct osm_snapshot *osm_snapshot_new(struct osm_view *view)
{
	struct osm_snapshot *snapshot =
		g_atomic_rc_box_new0(struct osm_snapshot);

	snapshot->view = osm_view_ref(view);
	snapshot->marks = g_hash_table_new_full(
		osm_port_ref_hash, osm_port_ref_equal, g_free, NULL);
	return snapshot;
}

static enum osm_cable_state mark_of(const struct osm_snapshot *snapshot,
				    uint64_t node_guid, uint8_t port)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(
		snapshot->marks, &(struct osm_port_ref){ node_guid, port }));
}

void osm_snapshot_mark(struct osm_snapshot *snapshot,
		       const struct osm_port_ref *ref,
		       enum osm_cable_state state)
{
	if (state > mark_of(snapshot, ref->node_guid, ref->port))
		g_hash_table_insert(snapshot->marks,
				    g_memdup2(ref, sizeof(*ref)),
				    GUINT_TO_POINTER(state));
}

static void clear_snapshot(void *data)
{
	struct osm_snapshot *snapshot = data;

	osm_view_unref(snapshot->view);
	g_hash_table_unref(snapshot->marks);
	g_clear_pointer(&snapshot->counts, g_hash_table_unref);
}

void osm_snapshot_unref(struct osm_snapshot *snapshot)
{
	if (snapshot)
		g_atomic_rc_box_release_full(snapshot, clear_snapshot);
}

struct osm_label osm_phrase(const char *format, ...)
{
	struct osm_label label;
	va_list args;

	va_start(args, format);
	g_vsnprintf(label.text, sizeof(label.text), format, args);
	va_end(args);
	return label;
}

struct osm_label osm_node_title(const struct osm_node *node)
{
	struct osm_label title;

	g_strlcpy(title.text, node->label + 1,
		  MIN(sizeof(title.text),
		      (size_t)(strrchr(node->label, '"') - node->label)));
	return title;
}

struct osm_member osm_title(const char *name, const struct osm_node *node)
{
	return osm_string(name, osm_node_title(node).text);
}

struct osm_label osm_cable_rate(const struct osm_port *port)
{
	const struct osm_port *end = osm_truer_end(port);

	return osm_phrase("%ux %s", osm_active_lanes(end),
			  osm_port_speed(end)->name);
}

JsonObject *osm_answer_cable(JsonObject *row, const struct osm_port *port)
{
	return osm_answer_set(row, osm_title("from", port->node),
			      osm_integer("from_port", port->num),
			      osm_title("to", port->peer->node),
			      osm_integer("to_port", port->peer->num));
}

static enum osm_cable_state state_of_end(const struct osm_snapshot *snapshot,
					 const struct osm_port *port)
{
	const struct osm_counts *counts =
		osm_counts_find(snapshot->counts, port);
	enum osm_cable_state own =
		mark_of(snapshot, port->node->guid, port->num);
	enum osm_cable_state of_node = mark_of(snapshot, port->node->guid, 0);

	if (own || of_node || !counts)
		return MAX(own, of_node);
	if (counts->findings[OSM_ERRORS].amount)
		return OSM_CABLE_ERRORS;
	return counts->findings[OSM_CONGESTION].amount ? OSM_CABLE_CONGESTED
						       : OSM_CABLE_ACTIVE;
}

enum osm_cable_state osm_cable_state(const struct osm_snapshot *snapshot,
				     const struct osm_port *port)
{
	enum osm_cable_state near = state_of_end(snapshot, port);
	enum osm_cable_state far = state_of_end(snapshot, port->peer);

	return osm_port_state(port) == IB_STATE_ACTIVE ? MAX(near, far)
						       : OSM_CABLE_DOWN;
}

const char *osm_cable_state_name(enum osm_cable_state state)
{
	static const char *const names[] = { "active", "congested", "errors",
					     "damped", "drained",   "down" };

	return names[state];
}
