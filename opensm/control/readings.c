/* The text of the metrics, in Prometheus's format. */
#include <inttypes.h>

#include "opensm/control/parts.h"

/* A large fault must not swell Prometheus's index. The counts stay whole. */
enum { MAX_NAMED_OF_A_KIND = 20 };

static void head(GString *out, const char *name, const char *type,
		 const char *help)
{
	g_string_append_printf(out, "# HELP weft_%s %s\n# TYPE weft_%s %s\n",
			       name, help, name, type);
}

static void single(GString *out, const char *name, const char *help,
		   double value)
{
	head(out, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge",
	     help);
	g_string_append_printf(out, "weft_%s %.15g\n", name, value);
}

static void add_latency(GString *out, struct osm_latency latency)
{
	static const char *const limits[] = { "0.0001", "0.001", "0.01",
					      "0.1",	"1",	 "+Inf" };
	uint64_t count = 0;

	head(out, "sa_latency_seconds", "histogram",
	     "From the arrival of an SA request until it was served or set aside as long.");
	for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
		g_string_append_printf(
			out,
			"weft_sa_latency_seconds_bucket{le=\"%s\"} %" PRIu64
			"\n",
			limits[i], count += latency.buckets[i]);
	g_string_append_printf(
		out,
		"weft_sa_latency_seconds_sum %.6f\nweft_sa_latency_seconds_count %" PRIu64
		"\n",
		(double)latency.sum / OSM_SECONDS(1), count);
}

static char *read_manager(const struct osm_sm *sm, struct osm_hook *hook)
{
	const struct osm_status now = osm_sm_status(sm);
	GString *out = g_string_new(NULL);

	head(out, "state", "gauge", "1 for the state that this manager is in.");
	for (enum ib_sm_state state = 0; state <= IB_SM_MASTER; state++)
		g_string_append_printf(out, "weft_state{state=\"%s\"} %d\n",
				       osm_state_name(state),
				       state == now.election->state);
	single(out, "subnet_up", "Whether this manager has the subnet up.",
	       osm_verdict_is_up(now.verdict));
	single(out, "faulty", "Whether a part of the fabric is not as planned.",
	       osm_verdict_has_faults(now.verdict));
	single(out, "files_refused", "Whether the files on disk were refused.",
	       now.complaint != NULL);
	single(out, "policy_differs",
	       "Whether this standby's partitions differ from the master's.",
	       osm_election_partitions_differ(now.election));
	single(out, "sweeps_total", "Sweeps.", (double)now.tally.sweeps);
	single(out, "sweep_seconds_total", "Time spent in sweeps.",
	       (double)now.tally.sweep_time / OSM_SECONDS(1));
	single(out, "repairs_total", "Sweeps that found a link lost.",
	       (double)now.tally.repairs);
	single(out, "repair_seconds_total", "Time spent in repairs.",
	       (double)now.tally.repair_time / OSM_SECONDS(1));
	single(out, "smp_gets_total", "SMPs sent to read.",
	       (double)now.smps.gets);
	single(out, "smp_sets_total", "SMPs sent to write.",
	       (double)now.smps.sets);
	single(out, "smp_timeouts_total", "SMPs that got no response.",
	       (double)now.smps.misses);
	single(out, "log_lines_dropped_total",
	       "Lines of the log that could not be written.",
	       (double)osm_log_lines_lost(osm_sm_log(sm)));
	single(out, "hook_events_missed_total",
	       "Events for which event_hook failed, or could not be run.",
	       (double)osm_hook_count_missed(hook));
	add_latency(out, osm_sa_latency(now.sa));
	return g_string_free(out, FALSE);
}

struct osm_reading *osm_reading_take(const struct osm_sm *sm,
				     struct osm_hook *hook)
{
	struct osm_reading *reading = g_atomic_rc_box_new0(struct osm_reading);

	reading->of_manager = read_manager(sm, hook);
	if (osm_sm_status(sm).view)
		reading->evidence = osm_evidence_of(sm);
	return reading;
}

static void clear_reading(void *data)
{
	struct osm_reading *reading = data;

	g_free(reading->of_manager);
	osm_evidence_free(reading->evidence);
}

void osm_reading_unref(void *reading)
{
	g_atomic_rc_box_release_full(reading, clear_reading);
}

/* In a name, quotes and line ends are already written as \xNN. */
static void add_label(GString *out, const char *label, const char *name)
{
	g_autoptr(GString) value = g_string_new(name);

	g_string_replace(value, "\\", "\\\\", 0);
	g_string_append_printf(out, "%s=\"%s\",", label, value->str);
}

static void add_fabric(GString *out, const struct osm_snapshot *snapshot)
{
	const struct osm_view *view = snapshot->view;
	unsigned cables[OSM_N_CABLE_STATES] = { 0 };

	single(out, "switches", "Switches in the fabric.", view->n_switches);
	single(out, "host_ports",
	       "Ports of adapters and routers, without aggregation nodes.",
	       osm_view_count_host_ports(view));
	osm_each_port(view->fabric, port)
		if (osm_is_first_end(port))
			cables[osm_cable_state(snapshot, port)]++;
	head(out, "links", "gauge", "Cables in each state.");
	for (enum osm_cable_state state = 0; state < OSM_N_CABLE_STATES;
	     state++)
		g_string_append_printf(out, "weft_links{state=\"%s\"} %u\n",
				       osm_cable_state_name(state),
				       cables[state]);
}

static void add_faults(GString *out, const struct osm_evidence *evidence)
{
	g_autoptr(GPtrArray) faults = osm_judge(evidence);
	g_autoptr(GHashTable) counts =
		g_hash_table_new(g_str_hash, g_str_equal);
	GHashTableIter all;
	const char *kind;
	void *count;

	for (unsigned i = 0; (kind = osm_fault_kind_at(i)); i++)
		g_hash_table_insert(counts, (void *)kind, NULL);
	head(out, "fault_info", "gauge", "The worst faults of each kind.");
	osm_each_pointer(faults, const struct osm_diagnosis, fault) {
		unsigned before = GPOINTER_TO_UINT(
			g_hash_table_lookup(counts, fault->kind));

		if (fault->standing != OSM_OPEN)
			continue;
		g_hash_table_insert(counts, (void *)fault->kind,
				    GUINT_TO_POINTER(before + 1));
		if (before >= MAX_NAMED_OF_A_KIND)
			continue;
		g_string_append_printf(out, "weft_fault_info{kind=\"%s\",",
				       fault->kind);
		add_label(out, "subject", fault->subject);
		g_string_append_printf(out, "severity=\"%s\",rank=\"%u\"} 1\n",
				       osm_level_name(fault->severity),
				       before + 1);
	}
	head(out, "faults", "gauge", "The faults that osmctl health counts.");
	g_hash_table_iter_init(&all, counts);
	while (g_hash_table_iter_next(&all, (void **)&kind, &count))
		g_string_append_printf(out, "weft_faults{kind=\"%s\"} %u\n",
				       kind, GPOINTER_TO_UINT(count));
}

static void add_trouble(GString *out, const char *state, const char *from,
			unsigned from_port, const char *to, unsigned to_port)
{
	g_string_append(out, "weft_link_trouble{");
	add_label(out, "from", from);
	add_label(out, "to", to);
	g_string_append_printf(
		out, "from_port=\"%u\",to_port=\"%u\",state=\"%s\"} 1\n",
		from_port, to_port, state);
}

static void add_troubles(GString *out, const struct osm_evidence *evidence)
{
	g_autoptr(GArray) nodes = osm_absent_nodes(evidence),
			  cables = osm_absent_cables(evidence);
	unsigned named[OSM_N_CABLE_STATES] = { 0 }, switches = 0;

	osm_each_element(nodes, const struct osm_absence, it)
		switches += it->node->is_switch;
	single(out, "absent_switches", "Known switches that are out of reach.",
	       switches);
	single(out, "absent_adapters", "Known adapters that are out of reach.",
	       nodes->len - switches);
	single(out, "absent_links", "Known cables that have no link.",
	       cables->len);
	head(out, "link_trouble", "gauge",
	     "Both ends of some cables of each state but active.");
	for (unsigned i = 0; i < MIN(cables->len, MAX_NAMED_OF_A_KIND); i++) {
		const struct osm_absence *it =
			&g_array_index(cables, struct osm_absence, i);

		add_trouble(out, "absent", it->node->name, it->port,
			    it->far ? it->far->name : "", it->far_port);
	}
	osm_each_port(evidence->fabric, port) {
		enum osm_cable_state state =
			osm_is_laid_cable(port)
				? osm_cable_state(evidence->snapshot, port)
				: OSM_CABLE_ACTIVE;

		if (state != OSM_CABLE_ACTIVE &&
		    named[state]++ < MAX_NAMED_OF_A_KIND)
			add_trouble(out, osm_cable_state_name(state),
				    osm_node_title(port->node).text, port->num,
				    osm_node_title(port->peer->node).text,
				    port->peer->num);
	}
}

/* Adds one counter of one node's ports. After the last come their peers. */
static void add_ports(GString *out, const struct osm_snapshot *snapshot,
		      enum ib_counter counter, unsigned index)
{
	struct osm_node *node = snapshot->view->fabric->nodes->pdata[index];
	bool is_counter = counter < IB_N_COUNTERS;
	g_autofree char *name =
		is_counter
			? g_strconcat("port_", ib_counter_field(counter)->name,
				      "_total", NULL)
			: g_strdup("port_info");

	if (!index && is_counter)
		head(out, name, "counter",
		     "A port's counter; a word has 4 bytes.");
	else if (!index)
		head(out, name, "gauge", "The other end of a port's cable.");
	osm_each_port_of(node, port) {
		const struct osm_counts *counts =
			osm_counts_find(snapshot->counts, port);

		if (!counts || !port->peer)
			continue;
		g_string_append_printf(out, "weft_%s{", name);
		add_label(out, "node", osm_node_title(node).text);
		if (!is_counter) {
			add_label(out, "peer",
				  osm_node_title(port->peer->node).text);
			g_string_append_printf(out, "peer_port=\"%u\",",
					       port->peer->num);
		}
		g_string_append_printf(
			out,
			"guid=\"0x%016" PRIx64 "\",port=\"%u\"} %" PRIu64 "\n",
			node->guid, port->num,
			is_counter ? counts->totals[counter] : 1);
	}
}

bool osm_reading_add_part(const struct osm_reading *reading, unsigned part,
			  GString *out)
{
	const struct osm_evidence *evidence = reading->evidence;
	const struct osm_snapshot *snapshot =
		evidence ? evidence->snapshot : NULL;
	unsigned n_nodes = snapshot ? snapshot->view->fabric->nodes->len : 0;

	if (!part--) {
		g_string_append(out, reading->of_manager);
		if (snapshot) {
			add_fabric(out, snapshot);
			add_faults(out, evidence);
			add_troubles(out, evidence);
		}
		return true;
	}
	if (!n_nodes || !snapshot->counts ||
	    !snapshot->view->settings.config->metrics_port_counters ||
	    part / n_nodes > IB_N_COUNTERS)
		return false;
	add_ports(out, snapshot, part / n_nodes, part % n_nodes);
	return true;
}
