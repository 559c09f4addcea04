/* What the manager's own checks and the ports' counters have found. */
#include <inttypes.h>

#include "opensm/fabric/link.h"
#include "opensm/health/parts.h"

/* A switch that restarts leaves flaps and errors on all its cables. */
static bool stems_from_restart(const struct osm_trial *t,
			       const struct osm_known_node *node, uint8_t port,
			       osm_time since)
{
	const struct osm_known_node *ends[] = {
		node, osm_roster_far(t->roster, node, &node->ports[port])
	};

	for (int i = 0; i < 2; i++)
		if (ends[i] && ends[i]->restarted &&
		    since >= ends[i]->restarted - OSM_RESTART_ECHO &&
		    since <= ends[i]->restarted + OSM_SAME_MOMENT &&
		    t->evidence->now - ends[i]->restarted <= OSM_RESTART_MEMORY)
			return true;
	return false;
}

struct osm_diagnosis *osm_diagnose_rate(struct osm_trial *t,
					const struct osm_port *port,
					unsigned due_lanes, const char *message)
{
	osm_explain(t, osm_port_ref_of(port));
	return osm_diagnose(t,
			    osm_active_lanes(port) < due_lanes ? "link.narrow"
							       : "link.slow",
			    osm_roster_find(t->roster, port->node->guid),
			    port->num, osm_port_mbps(port), "%s", message);
}

static struct osm_diagnosis *diagnose_report(struct osm_trial *t,
					     const struct osm_fault *fault,
					     const struct osm_known_node *node)
{
	const struct osm_fabric *fabric = t->evidence->fabric;
	const struct osm_port *port =
		node && fabric ? osm_fabric_port(fabric, &fault->subject)
			       : NULL;
	uint8_t num = node ? fault->subject.port : 0;
	struct osm_diagnosis *it;

	if (port && port->peer && g_str_equal(fault->kind, "link.slow"))
		return osm_diagnose_rate(t, port, osm_link_best_lanes(port),
					 fault->message);
	if (node && node->is_switch && !num &&
	    g_str_equal(fault->kind, "fabric.silent"))
		return osm_diagnose(t, "switch.hung", node, 0, fault->since,
				    "%s", fault->message);
	if (node && g_str_equal(fault->kind, "link.flapping")) {
		if (stems_from_restart(t, node, num, fault->since))
			return NULL;
		osm_explain(t, fault->subject);
		return osm_diagnose(t, fault->kind, node, num, fault->since,
				    "The cable from %s %s",
				    osm_cable_name(t->roster, node, num).text,
				    fault->message);
	}
	it = osm_diagnose(t, fault->kind, node, num,
			  node ? 0 : fault->subject.node_guid, "%s",
			  fault->message);
	it->severity = fault->level;
	return it;
}

static void check_report(struct osm_trial *t, const struct osm_fault *fault,
			 GHashTable *hung)
{
	const struct osm_known_node *node =
		osm_roster_find(t->roster, fault->subject.node_guid);
	struct osm_diagnosis *it;

	if (node && fault->subject.port > node->n_ports)
		node = NULL;
	/* Of what is drained, only faults of the drain itself are news. */
	if (node && !g_str_has_prefix(fault->kind, "drain.") &&
	    !g_str_equal(fault->kind, "link.isolated") &&
	    (node->lost || g_hash_table_contains(hung, node) ||
	     osm_is_explained(t, node, fault->subject.port)))
		return;
	it = diagnose_report(t, fault, node);
	if (!it)
		return;
	it->since = fault->since;
	if (g_str_equal(it->kind, "switch.hung"))
		g_hash_table_add(hung, (void *)node);
}

static const struct osm_finding *errors_at(GHashTable *table,
					   const struct osm_port *port)
{
	static const struct osm_finding none;
	const struct osm_counts *counts = osm_counts_find(table, port);

	return counts ? &counts->findings[OSM_ERRORS] : &none;
}

static void check_errors(struct osm_trial *t, const struct osm_port *port)
{
	GHashTable *counts = t->evidence->snapshot->counts;
	const struct osm_finding *ours = errors_at(counts, port),
				 *theirs = errors_at(counts, port->peer);
	uint64_t amount = ours->amount + theirs->amount;
	osm_time since = MIN(ours->amount ? ours->since : G_MAXINT64,
			     theirs->amount ? theirs->since : G_MAXINT64);
	const struct osm_known_node *node =
		amount ? osm_roster_find(t->roster, port->node->guid) : NULL;
	struct osm_diagnosis *it;

	/* A restart does not explain errors that go on. */
	if (!node || port->num > node->n_ports ||
	    osm_is_explained(t, node, port->num) ||
	    (stems_from_restart(t, node, port->num, since) &&
	     stems_from_restart(t, node, port->num,
				MAX(ours->latest, theirs->latest))))
		return;
	it = osm_diagnose(t, "link.errors", node, port->num, since,
			  "The cable from %s has had %" PRIu64
			  " error%s in %.0f s.",
			  osm_cable_name(t->roster, node, port->num).text,
			  amount, amount == 1 ? "" : "s",
			  (double)(t->evidence->now - since) / OSM_SECONDS(1));
	it->since = since;
	it->weight = amount;
	osm_explain(t, osm_port_ref_of(port));
}

void osm_check_reports(struct osm_trial *t)
{
	const struct osm_evidence *evidence = t->evidence;
	g_autoptr(GHashTable) hung = g_hash_table_new(NULL, NULL);

	/* A device's silence explains its other faults, so it goes first. */
	for (int pass = 0; pass < 2; pass++)
		osm_each_element(evidence->reported, const struct osm_fault,
				 fault)
			if (g_str_equal(fault->kind, "fabric.silent") == !pass)
				check_report(t, fault, hung);
	if (evidence->snapshot && evidence->snapshot->counts)
		osm_each_port(evidence->fabric, port)
			if (osm_is_first_end(port))
				check_errors(t, port);
}
