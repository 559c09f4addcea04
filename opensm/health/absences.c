/* Switches, hosts and cables that were there and are not, and restarts. */
#include <string.h>

#include "opensm/health/parts.h"

/* The osm_port_refs whose links are up, though nothing answers over them. */
static GHashTable *list_silent_ports(const struct osm_evidence *evidence)
{
	GHashTable *ports =
		g_hash_table_new(osm_port_ref_hash, osm_port_ref_equal);

	osm_each_element(evidence->reported, struct osm_fault, fault)
		if (fault->subject.port &&
		    g_str_equal(fault->kind, "fabric.silent"))
			g_hash_table_add(ports, &fault->subject);
	return ports;
}

static bool has_link(GHashTable *silent_ports,
		     const struct osm_known_node *node)
{
	osm_each_known_port(node, port) {
		struct osm_port_ref far = osm_known_far_ref(port);

		if (g_hash_table_contains(silent_ports, &far))
			return true;
	}
	return false;
}

/* Explains the switches of an outage, and the adapters that went with them. */
static void explain_outage(struct osm_trial *t, const GPtrArray *outage,
			   GHashTable *done)
{
	osm_each_pointer(outage, const struct osm_known_node, sw) {
		g_hash_table_add(done, (void *)sw);
		osm_each_known_port(sw, port) {
			const struct osm_known_node *far =
				osm_roster_far(t->roster, sw, port);

			if (far && (far->is_switch || !far->lost ||
				    port->lost >= sw->lost - OSM_SAME_MOMENT))
				osm_explain(t, osm_known_ref(sw, port));
		}
	}
}

static void report_outage(struct osm_trial *t, const GPtrArray *outage,
			  GHashTable *silent_ports)
{
	const struct osm_known_node *cause = outage->pdata[0];
	g_autoptr(GPtrArray) hosts = g_ptr_array_new();
	g_autofree char *loss = osm_describe_outage(t->roster, outage, hosts);
	bool is_hung = has_link(silent_ports, cause);
	struct osm_diagnosis *fault = osm_diagnose(
		t, is_hung ? "switch.hung" : "switch.absent", cause, 0,
		cause->lost + outage->len, "%s %s.%s", cause->short_name,
		is_hung ? "has links but does not answer, so it is left out"
			: "is off, or has lost all its cables",
		loss);

	fault->since = cause->lost;
	fault->severity = hosts->len ? OSM_LOG_ERROR : OSM_LOG_WARNING;
	g_ptr_array_extend(fault->hosts, hosts, NULL, NULL);
	osm_each_pointer(outage, const struct osm_known_node, sw)
		if (sw != cause)
			osm_add_place(fault, (struct osm_port_ref){ sw->guid });
}

static void check_switch(struct osm_trial *t, const struct osm_known_node *node,
			 GHashTable *silent_ports, GHashTable *done)
{
	g_autoptr(GPtrArray) outage = NULL;
	struct osm_diagnosis *fault;

	if (node->lost && !g_hash_table_contains(done, node)) {
		outage =
			osm_roster_outage(t->roster, node, t->evidence->drains);
		if (!osm_is_explained(t, outage->pdata[0], 0))
			report_outage(t, outage, silent_ports);
		explain_outage(t, outage, done);
	}
	if (node->lost || !node->restarted || osm_is_explained(t, node, 0) ||
	    t->evidence->now - node->restarted > OSM_RESTART_MEMORY)
		return;
	fault = osm_diagnose(t, "switch.restarted", node, 0, node->restarted,
			     node->was_missed
				     ? "%s is back after a restart."
				     : "%s restarted, and is at work again.",
			     node->short_name);
	fault->since = node->restarted;
	/* If it was missed, that was the fault, and it has ended. */
	fault->standing = node->was_missed ? OSM_PAST : OSM_OPEN;
}

/* The port of a node that had a cable last; 0 if none is known. */
static uint8_t last_port(const struct osm_roster *roster,
			 const struct osm_known_node *node)
{
	const struct osm_known_port *last = node->ports;

	osm_each_known_port(node, port) {
		const struct osm_known_node *far =
			osm_roster_far(roster, node, port);

		if (far && (far->is_switch || !node->is_switch) &&
		    port->lost > last->lost)
			last = port;
	}
	return last - node->ports;
}

static void describe_adapter(const struct osm_trial *t,
			     const struct osm_known_node *adapter,
			     GHashTable *silent_ports, GString *text)
{
	const struct osm_known_port *port =
		&adapter->ports[last_port(t->roster, adapter)];
	const struct osm_known_node *far =
		osm_roster_far(t->roster, adapter, port);

	g_string_append_printf(text, " %s ", osm_place_name(adapter, 0).text);
	if (!far)
		g_string_append(text,
				"was on a switch that is no longer known.");
	else
		g_string_append_printf(
			text,
			has_link(silent_ports, adapter)
				? "has a link on %s, but does not answer."
				: "was last seen on %s.",
			osm_place_name(far, port->far_port).text);
}

static void check_server(struct osm_trial *t, const GPtrArray *server,
			 GHashTable *silent_ports)
{
	enum { MAX_DESCRIBED = 8 };
	g_autoptr(GPtrArray) gone = NULL;
	g_autoptr(GString) where = NULL;
	const struct osm_known_node *first;
	struct osm_diagnosis *fault;
	osm_time since = G_MAXINT64, latest = 0;
	unsigned n_absent = 0;

	osm_each_pointer(server, const struct osm_known_node, adapter) {
		n_absent += adapter->lost != 0;
		if (!adapter->lost || osm_is_explained(t, adapter, 0))
			continue;
		gone = gone ? gone : g_ptr_array_new();
		where = where ? where : g_string_new(NULL);
		g_ptr_array_add(gone, (void *)adapter);
		since = MIN(since, adapter->lost);
		latest = MAX(latest, adapter->lost);
		if (gone->len <= MAX_DESCRIBED)
			describe_adapter(t, adapter, silent_ports, where);
	}
	if (!gone)
		return;
	first = gone->pdata[0];
	if (n_absent == server->len)
		fault = osm_diagnose(t, "host.absent", first, 0, latest,
				     "%s is %s.%s", first->short_name,
				     has_link(silent_ports, first)
					     ? "out of reach"
					     : "off or unplugged",
				     where->str);
	else
		fault = osm_diagnose(t, "host.absent", first, 0, latest,
				     "%s has lost %u of its %u adapters.%s",
				     first->short_name, gone->len, server->len,
				     where->str);
	fault->since = since;
	for (unsigned i = 0; i < gone->len; i++) {
		const struct osm_known_node *adapter = gone->pdata[i];

		osm_explain(t, (struct osm_port_ref){ adapter->guid });
		if (i)
			osm_add_place(fault,
				      (struct osm_port_ref){ adapter->guid });
	}
}

void osm_check_absences(struct osm_trial *t)
{
	g_autoptr(GHashTable) silent_ports = list_silent_ports(t->evidence);
	g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) cables = osm_absent_cables(t->evidence);
	GHashTableIter servers;
	GPtrArray *server;

	osm_each_pointer(t->nodes, const struct osm_known_node, node)
		if (node->is_switch)
			check_switch(t, node, silent_ports, done);
	g_hash_table_iter_init(&servers, t->servers);
	while (t->roster->n_absent &&
	       g_hash_table_iter_next(&servers, NULL, (void **)&server))
		check_server(t, server, silent_ports);
	osm_each_element(cables, const struct osm_absence, it) {
		if (osm_is_explained(t, it->node, it->port))
			continue;
		osm_diagnose(t, "link.absent", it->node, it->port,
			     it->last_seen, "The cable from %s has no link.",
			     osm_cable_name(t->roster, it->node, it->port).text)
			->since = it->last_seen;
		osm_explain(t,
			    (struct osm_port_ref){ it->node->guid, it->port });
	}
}

static struct osm_absence absence_at(const struct osm_evidence *evidence,
				     const struct osm_known_node *node,
				     uint8_t num)
{
	const struct osm_known_port *port = &node->ports[num];

	return (struct osm_absence){
		.node = node,
		.far = osm_roster_far(evidence->roster, node, port),
		.port = num,
		.far_port = port->far_port,
		.last_seen = port->lost,
		.is_drained =
			osm_known_is_drained(evidence->drains, node, port),
	};
}

static int by_place(const void *a, const void *b)
{
	const struct osm_absence *x = a, *y = b;
	int order = strverscmp(x->node->name, y->node->name);

	if (!order)
		order = osm_compare_u64(x->node, y->node);
	return order ? order : x->port - y->port;
}

GArray *osm_absent_nodes(const struct osm_evidence *evidence)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct osm_absence));
	const struct osm_known_node *node;
	GHashTableIter all;

	g_hash_table_iter_init(&all, evidence->roster->nodes);
	while (g_hash_table_iter_next(&all, (void **)&node, NULL)) {
		struct osm_absence it;

		if (!node->lost)
			continue;
		it = absence_at(evidence, node,
				last_port(evidence->roster, node));
		it.last_seen = node->lost;
		if (node->is_switch)
			it.is_drained = osm_known_is_drained(evidence->drains,
							     node, NULL);
		g_array_append_val(list, it);
	}
	g_array_sort(list, by_place);
	return list;
}

static bool is_first_end(const struct osm_absence *cable)
{
	if (cable->node->is_switch != cable->far->is_switch)
		return cable->node->is_switch;
	return cable->node != cable->far ? cable->node->guid < cable->far->guid
					 : cable->port < cable->far_port;
}

GArray *osm_absent_cables(const struct osm_evidence *evidence)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct osm_absence));
	const struct osm_known_node *node;
	GHashTableIter all;

	g_hash_table_iter_init(&all, evidence->roster->nodes);
	while (g_hash_table_iter_next(&all, (void **)&node, NULL))
		osm_each_known_port(node, port) {
			struct osm_absence it;

			if (!port->lost)
				continue;
			it = absence_at(evidence, node, port - node->ports);
			if (it.far && is_first_end(&it))
				g_array_append_val(list, it);
		}
	g_array_sort(list, by_place);
	return list;
}
