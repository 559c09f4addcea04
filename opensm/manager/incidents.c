/*
 * Turns symptoms into causes for the log: a leaf that is off gets one warning,
 * and the lines about its cables become details. It also feeds the memory.
 */
#include <inttypes.h>

#include "opensm/health/health.h"
#include "opensm/manager/parts.h"

enum {
	MAX_HOSTS_OF_A_LINE = 1024,
	HOST_FALL_SECONDS = 10,
	SETTLING_SECONDS = 3
};

struct osm_incidents {
	/* From a host's name to the adapter of it that was last warned of. */
	GHashTable *warned_hosts;
	osm_time last_host_warning;
	osm_time alone_since; /* A date; 0 while there is a standby. */
};

/* The node and the peer of a line, as far as the roster knows them. */
struct ends {
	const struct osm_known_node *nodes[2];
	struct osm_port_ref refs[2];
};

static struct ends find_ends(const struct osm_sm *sm, const char *text)
{
	const struct osm_roster *roster = osm_memory_roster(sm->memory);
	struct osm_mention mentions[2];
	struct ends ends = { 0 };

	for (unsigned i = osm_log_find_mentions(text, mentions); i--;) {
		const struct osm_known_node *node =
			osm_roster_find(roster, mentions[i].ref.node_guid);

		if (node && mentions[i].ref.port <= node->n_ports) {
			ends.nodes[i] = node;
			ends.refs[i] = mentions[i].ref;
		}
	}
	if (ends.refs[0].port && !ends.nodes[1]) {
		const struct osm_known_port *port =
			&ends.nodes[0]->ports[ends.refs[0].port];

		ends.nodes[1] = osm_roster_far(roster, ends.nodes[0], port);
		if (ends.nodes[1])
			ends.refs[1] = osm_known_far_ref(port);
	}
	return ends;
}

/* A server's adapters go within moments, but not always in one sweep. */
static bool follows_its_server(struct osm_sm *sm,
			       const struct osm_known_node *adapter)
{
	struct osm_incidents *all = sm->incidents;
	struct warning {
		uint64_t guid;
		osm_time time;
	} * last, this = { adapter->guid, osm_sm_now(sm) };

	if (this.time - all->last_host_warning > OSM_SECONDS(HOST_FALL_SECONDS))
		g_hash_table_remove_all(all->warned_hosts);
	last = g_hash_table_lookup(all->warned_hosts, adapter->short_name);
	if (last && last->guid != this.guid &&
	    this.time - last->time <= OSM_SECONDS(HOST_FALL_SECONDS))
		return true;
	all->last_host_warning = this.time;
	g_hash_table_insert(all->warned_hosts, g_strdup(adapter->short_name),
			    g_memdup2(&this, sizeof(this)));
	return false;
}

static bool is_one_of(const char *event, const char *const *events)
{
	return g_strv_contains(events, event);
}

#define IS_ONE_OF(event, ...) \
	is_one_of(event, (const char *const[]){ __VA_ARGS__, NULL })

/* The level of a warning that a switch's loss or restart may explain. */
static enum osm_level weigh_by_switch(const struct osm_sm *sm,
				      const char *event,
				      const struct osm_known_node *sw)
{
	osm_time age = osm_clock_date(sm->options.clock) - sw->restarted;
	bool is_fresh = sw->restarted && age <= OSM_SAME_MOMENT;
	/* The next collection of the counters shows what a restart has left. */
	osm_time echo = OSM_SAME_MOMENT +
			OSM_SECONDS(sm->settings.config->perfmgr_sweep_time_s);

	if (g_str_equal(event, "link.down") && sw->lost)
		return OSM_LOG_VERBOSE;
	if ((sw->lost && IS_ONE_OF(event, "fabric.silent", "link.damped")) ||
	    (is_fresh && g_str_equal(event, "link.damped")) ||
	    (sw->restarted && age <= echo && g_str_equal(event, "link.errors")))
		return OSM_LOG_INFO;
	return OSM_LOG_WARNING;
}

static enum osm_level weigh(void *data, const struct osm_note *note)
{
	struct osm_sm *sm = data;
	enum osm_level level = note->level;
	struct ends ends;

	if (level != OSM_LOG_WARNING || g_str_has_prefix(note->event, "drain."))
		return level;
	ends = find_ends(sm, note->text);
	for (int i = 0; i < 2; i++) {
		const struct osm_known_node *node = ends.nodes[i];
		uint8_t port = ends.refs[i].port;

		if (node && node->is_switch)
			level = MAX(level,
				    weigh_by_switch(sm, note->event, node));
		if (node &&
		    osm_known_is_drained(sm->state.ledger.drains, node,
					 port ? &node->ports[port] : NULL))
			level = MAX(level, OSM_LOG_INFO);
	}
	for (int i = 0; i < 2 && level == OSM_LOG_WARNING; i++)
		if (ends.nodes[i] && !ends.nodes[i]->is_switch &&
		    IS_ONE_OF(note->event, "link.down", "link.bounced") &&
		    follows_its_server(sm, ends.nodes[i]))
			level = OSM_LOG_INFO;
	return level;
}

/* A mere remark about a switch hits none of its hosts. */
static void name_hosts(void *data, const struct osm_note *note, GString *text)
{
	struct osm_sm *sm = data;
	const struct osm_roster *roster = osm_memory_roster(sm->memory);
	g_autoptr(GPtrArray) hosts = g_ptr_array_new(), outage = NULL;
	struct ends ends = find_ends(sm, note->text);
	const struct osm_known_node *node = ends.nodes[0],
				    *peer = ends.nodes[1];
	bool is_remark = note->level > OSM_LOG_WARNING &&
			 !g_str_equal(note->event, "switch.restarted");

	if (!node ||
	    (is_remark && node->is_switch && (!peer || peer->is_switch)))
		return;
	if (node->is_switch && node->lost && !peer)
		outage = osm_roster_outage(roster, node,
					   sm->state.ledger.drains);
	for (unsigned i = 0; outage && i < outage->len; i++)
		osm_roster_add_hosts(roster, outage->pdata[i], hosts);
	osm_roster_add_hosts_at(roster, ends.refs[0], ends.refs[1], hosts);
	osm_sort_hosts(hosts);
	for (unsigned i = 0; i < MIN(hosts->len, MAX_HOSTS_OF_A_LINE); i++)
		g_string_append_printf(text, "%s%s", i ? " " : "",
				       (char *)hosts->pdata[i]);
}

static void keep(void *data, const struct osm_log_line *line)
{
	struct osm_sm *sm = data;

	osm_memory_add_event(sm->memory, line, sm->port_guid);
}

void osm_incidents_open(struct osm_sm *sm, struct osm_notes *notes)
{
	sm->memory = osm_memory_open(sm->options.clock, sm->faults,
				     sm->state.folder, notes);
	sm->incidents = g_new0(struct osm_incidents, 1);
	sm->incidents->warned_hosts =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	osm_log_set_editor(sm->log, &(struct osm_log_editor){ weigh, name_hosts,
							      keep, sm });
}

void osm_incidents_close(struct osm_sm *sm)
{
	if (!sm->incidents)
		return;
	osm_log_set_editor(sm->log, NULL);
	osm_memory_close(sm->memory);
	g_hash_table_unref(sm->incidents->warned_hosts);
	g_free(sm->incidents);
}

void osm_incidents_look_at(void *sm, const struct osm_node *node)
{
	osm_memory_look_at(((struct osm_sm *)sm)->memory, node);
}

/* `told` gets each switch of the outage, with whether it has had its line. */
static void tell_outage(struct osm_sm *sm, const struct osm_known_node *node,
			osm_time lost, GHashTable *told)
{
	const struct osm_roster *roster = osm_memory_roster(sm->memory);
	g_autoptr(GPtrArray) hosts = g_ptr_array_new(),
			     outage = osm_roster_outage(
				     roster, node, sm->state.ledger.drains);
	g_autofree char *loss = osm_describe_outage(roster, outage, hosts);
	const struct osm_known_node *cause = outage->pdata[0];

	if (cause->lost != lost)
		cause = node;
	for (unsigned i = 0; i < outage->len; i++)
		g_hash_table_insert(told, outage->pdata[i],
				    GINT_TO_POINTER(outage->pdata[i] == cause));
	osm_log_event(
		sm->log, OSM_LOG_WARNING, "node.gone",
		"%s is out of reach: it is off, or has lost all its cables.%s",
		osm_known_label(cause).text, loss);
}

static void tell_restart(struct osm_sm *sm, const struct osm_known_node *node)
{
	g_autoptr(GPtrArray) hosts = g_ptr_array_new(),
			     only = g_ptr_array_new();
	g_autofree char *loss = NULL;

	g_ptr_array_add(only, (void *)node);
	loss = osm_describe_outage(osm_memory_roster(sm->memory), only, hosts);
	if (node->was_missed)
		osm_log_event(sm->log, OSM_LOG_INFO, "switch.restarted",
			      "%s is back after a restart.",
			      osm_known_label(node).text);
	else
		osm_log_event(sm->log, OSM_LOG_WARNING, "switch.restarted",
			      "%s restarted, and is set up anew.%s",
			      osm_known_label(node).text, loss);
}

/* Discovery cannot tell of what went while another manager ran, or none. */
static void tell_old_losses(struct osm_sm *sm,
			    const struct osm_known_node *node, osm_time lost)
{
	const struct osm_roster *roster = osm_memory_roster(sm->memory);

	osm_each_known_port(node, port) {
		const struct osm_known_node *far =
			port->lost == lost ? osm_roster_far(roster, node, port)
					   : NULL;

		if (far &&
		    (!far->is_switch ||
		     (!far->lost && node->guid <= far->guid)) &&
		    osm_log_admit(sm->log, "link.flood", "lost links"))
			osm_log_event(
				sm->log, OSM_LOG_WARNING, "link.down",
				"The link from %s port %u to %s port %u was lost before this manager looked.",
				osm_known_label(node).text,
				osm_known_ref(node, port).port,
				osm_known_label(far).text, port->far_port);
	}
}

static bool has_restarted(const struct osm_known_node *node, osm_time now)
{
	return node && node->restarted == now;
}

static void tell_changes(struct osm_sm *sm, const struct osm_notes *changes,
			 GHashTable *told, osm_time now)
{
	for (unsigned i = 0; i < changes->count; i++) {
		struct osm_note note = changes->at[i];
		struct ends ends = { 0 };

		if (IS_ONE_OF(note.event, "node.gone", "link.bounced"))
			ends = find_ends(sm, note.text);
		if (g_str_equal(note.event, "node.gone") && ends.nodes[0] &&
		    g_hash_table_lookup(told, ends.nodes[0]))
			continue;
		if (has_restarted(ends.nodes[0], now) ||
		    has_restarted(ends.nodes[1], now))
			note.level = OSM_LOG_VERBOSE;
		osm_log_notes(sm->log, &(struct osm_notes){ &note, 1 });
	}
}

static void note_company(struct osm_sm *sm)
{
	osm_time *since = &sm->incidents->alone_since;

	if (osm_election_successor(&sm->election)) {
		*since = 0;
		osm_memory_accept(sm->memory, osm_fault_id("sm.no_standby"),
				  NULL);
	} else if (!*since) {
		*since = MAX(osm_clock_date(sm->options.clock), 1);
	}
}

void osm_incidents_tell(struct osm_sm *sm)
{
	const struct osm_discovery *discovery = &sm->round.discovery;
	bool is_whole = !discovery->is_void && !discovery->scope.nodes;
	struct osm_news news =
		osm_memory_end_look(sm->memory, is_whole ? sm->fabric : NULL);
	g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) nodes = news.nodes;

	for (unsigned i = 0; nodes && i < nodes->len; i++) {
		const struct osm_known_node *node = nodes->pdata[i];

		if (!node->is_switch ||
		    node != osm_roster_find(osm_memory_roster(sm->memory),
					    node->guid))
			continue;
		if (node->lost && !g_hash_table_contains(told, node))
			tell_outage(sm, node, news.lost, told);
		if (has_restarted(node, news.now))
			tell_restart(sm, node);
		if (!node->lost && !discovery->changes.links_went)
			tell_old_losses(sm, node, news.lost);
	}
	tell_changes(sm, &discovery->events, told, news.now);
	note_company(sm);
}

void osm_incidents_stand_by(struct osm_sm *sm)
{
	const struct osm_discovery *discovery = &sm->round.discovery;
	g_autoptr(GPtrArray) nodes = NULL;

	sm->incidents->alone_since = 0;
	if (sm->phase == OSM_DISCOVERING && !discovery->is_void)
		nodes = osm_memory_end_look(sm->memory, sm->fabric).nodes;
}

static void copy_drain(void *ref, void *is_drained, void *drains)
{
	if (is_drained)
		g_hash_table_add(drains,
				 g_memdup2(ref, sizeof(struct osm_port_ref)));
}

/* A manager that has just handed over needs a moment to stand by. */
static bool lacks_standby(const struct osm_sm *sm, osm_time date)
{
	return !osm_election_successor(&sm->election) &&
	       (!sm->election.peers->len ||
		date - sm->incidents->alone_since >
			OSM_SECONDS(SETTLING_SECONDS));
}

struct osm_evidence *osm_sm_evidence(const struct osm_sm *sm,
				     struct osm_snapshot *snapshot)
{
	struct osm_evidence *evidence =
		osm_evidence_from(osm_memory_roster(sm->memory), snapshot);
	g_autoptr(GPtrArray) faults = osm_faults_list(sm->faults);

	evidence->now = osm_clock_date(sm->options.clock);
	g_hash_table_foreach(sm->state.ledger.drains, copy_drain,
			     evidence->drains);
	for (unsigned i = 0; i < faults->len; i++)
		osm_evidence_add(evidence, faults->pdata[i]);
	if (!sm->term)
		return evidence;
	osm_damping_add_evidence(sm, evidence);
	osm_isolation_add_evidence(sm, evidence);
	if (lacks_standby(sm, evidence->now))
		osm_evidence_add(
			evidence,
			&(struct osm_fault){
				.kind = "sm.no_standby",
				.level = OSM_LOG_WARNING,
				.since = sm->incidents->alone_since,
				.message =
					"No standby is ready to take over if this manager fails." });
	return evidence;
}

struct osm_memory *osm_sm_memory(const struct osm_sm *sm)
{
	return sm->memory;
}
