/* Answers about a running or a planned fabric. Any thread may ask. */
#ifndef OPENSM_INSPECT_INSPECT_H
#define OPENSM_INSPECT_INSPECT_H

#include "opensm/agents/agents.h"
#include "opensm/inspect/answer.h"

/* If several hold for a cable, the last one here counts. */
enum osm_cable_state {
	OSM_CABLE_ACTIVE,
	OSM_CABLE_CONGESTED,
	OSM_CABLE_ERRORS,
	OSM_CABLE_DAMPED,
	OSM_CABLE_DRAINED,
	OSM_CABLE_DOWN,
	OSM_N_CABLE_STATES,
};

/* Reference-counted, and never changed once it is shared. */
typedef struct osm_snapshot {
	struct osm_view *view;
	GHashTable *marks;  /* From osm_port_refs to osm_cable_states. */
	GHashTable *counts; /* For osm_counts_find(); NULL without perfmgr. */
} osm_snapshot;

struct osm_snapshot *osm_snapshot_new(struct osm_view *view);
/* Gives a state to one cable or, with port 0, to all of a switch. */
void osm_snapshot_mark(struct osm_snapshot *snapshot,
		       const struct osm_port_ref *ref,
		       enum osm_cable_state state);
void osm_snapshot_unref(struct osm_snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_snapshot, osm_snapshot_unref)

/* A short text that needs no freeing. What does not fit is cut off. */
G_GNUC_PRINTF(1, 2)
struct osm_label osm_phrase(const char *format, ...);
/* Its name in the log, without quotes and GUID. */
struct osm_label osm_node_title(const struct osm_node *node);
struct osm_member osm_title(const char *name, const struct osm_node *node);

/* True for one end of each cable: the switch's, if the other is a host. */
static inline bool osm_is_first_end(const struct osm_port *port)
{
	if (!port->peer)
		return false;
	if (osm_is_switch(port->node) != osm_is_switch(port->peer->node))
		return osm_is_switch(port->node);
	return port->id < port->peer->id;
}

/* The same, but false for the cable to an aggregation node, inside a switch. */
static inline bool osm_is_laid_cable(const struct osm_port *port)
{
	return osm_is_first_end(port) && (osm_is_switch(port->peer->node) ||
					  osm_is_host_port(port->peer));
}

/* The end to ask for a cable's rate, which an old device may not show. */
static inline const struct osm_port *osm_truer_end(const struct osm_port *port)
{
	return osm_port_mbps(port->peer) > osm_port_mbps(port) ? port->peer
							       : port;
}

static inline unsigned osm_active_lanes(const struct osm_port *port)
{
	return ib_most_lanes(OSM_PORT(port, width_active));
}

/* As "4x HDR". */
struct osm_label osm_cable_rate(const struct osm_port *port);
/* Sets "from", "from_port", "to" and "to_port". */
JsonObject *osm_answer_cable(JsonObject *row, const struct osm_port *port);
enum osm_cable_state osm_cable_state(const struct osm_snapshot *snapshot,
				     const struct osm_port *port);
const char *osm_cable_state_name(enum osm_cable_state state);
/*
 * By osm_port_id: the share of its speed that each port would have to send if
 * all hosts sent evenly to all others at full speed. The caller frees it.
 */
double *osm_expected_loads(const struct osm_view *view);

/* `names` ends with NULL. They narrow a list. `pager` may be NULL. */
typedef void osm_inspector(const struct osm_snapshot *snapshot, char **names,
			   JsonObject *answer, struct osm_pager *pager);
osm_inspector osm_inspect_nodes, osm_inspect_links, osm_inspect_counters,
	osm_inspect_partitions, osm_inspect_memberships, osm_inspect_path;
/* The cables that are down, damped or congested, or have errors. */
osm_inspector osm_inspect_troubles;
/* All that the page of `osmctl report` draws. */
osm_inspector osm_inspect_picture;

#endif
