/* osmctl plan: the daemon's own planner, on a fabric from a file. */
#include <string.h>
#include <sys/stat.h>

#include "opensm/ctl/parts.h"
#include "opensm/health/health.h"
#include "opensm/inspect/select.h"
#include "opensm/routing/estimate.h"
#include "opensm/routing/routing.h"
#include "opensm/tenants/tenants.h"

enum { PATTERNS = 100, BUSIEST = 5 };

typedef struct trial {
	struct osm_settings settings;
	struct osm_view *view; /* NULL if there is no sound plan. */
	struct osm_proof *proof;
	struct osm_notes notes;
	/* With --without, these two are of the fabric as it is in the file. */
	struct osm_view *whole;
	struct osm_notes notes_of_whole;
	unsigned lost_ports; /* The host ports that --without cuts off. */
	double seconds;
} trial;

static void clear_trial(struct trial *t)
{
	osm_settings_clear(&t->settings);
	osm_view_unref(t->view);
	osm_proof_unref(t->proof);
	osm_notes_clear(&t->notes);
	osm_view_unref(t->whole);
	osm_notes_clear(&t->notes_of_whole);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trial, clear_trial)

/* This machine's own files count only if they are named. */
static bool read_files(struct trial *t, const struct osm_ctl_flags *flags,
		       const char *engine)
{
	const char *argv[8] = { "osmctl", "-F",
				flags->conf ? flags->conf : "/dev/null" },
		   **next = argv + 3;
	g_autoptr(osm_config) config = NULL;

	if (flags->partitions || !flags->conf) {
		*next++ = "-P";
		*next++ = flags->partitions ? flags->partitions : "/dev/null";
	}
	if (engine) {
		*next++ = "-R";
		*next = engine;
	}
	config = osm_config_load(argv, &t->notes);
	if (!config ||
	    !osm_settings_load(&t->settings, config, NULL, false, &t->notes))
		return false;
	if (!flags->partitions && !flags->conf)
		osm_notes_clear(&t->notes);
	return true;
}

static bool bind_names(struct trial *t, const struct osm_fabric *fabric,
		       struct osm_notes *notes)
{
	g_autoptr(osm_policy) bound = osm_tenants_try_file(
		NULL, t->settings.policy,
		&(struct osm_hosts){ .fabric = fabric,
				     .names = t->settings.names },
		notes);

	if (bound)
		osm_settings_set_policy(&t->settings, bound);
	return bound;
}

/* Goes on from the trial's last plan, as the daemon would after a fault. */
static void make_plan(struct trial *t, const struct osm_topology *topology,
		      GHashTable *without, struct osm_notes *notes)
{
	struct osm_fabric *fabric =
		osm_offline_fabric(topology, without, t->settings.names, notes);
	g_autoptr(osm_view) before = g_steal_pointer(&t->view);
	int64_t began = g_get_monotonic_time();
	struct osm_plan plan = { 0 };
	struct osm_ledger ledger;

	osm_ledger_init(&ledger);
	if (before)
		osm_ledger_update(&ledger, before->fabric);
	if (before && before->fabric->routes)
		fabric->routes = osm_routes_ref(before->fabric->routes);
	if (!fabric->local)
		osm_note(notes, OSM_LOG_ERROR, "subnet.failed",
			 "No cable is left.");
	else if (bind_names(t, fabric, notes) &&
		 osm_plan_make(&plan,
			       &(struct osm_plan_request){
				       fabric, &ledger, t->settings.config,
				       t->settings.policy, t->settings.hints,
				       t->settings.qos, t->proof,
				       .first = true },
			       notes)) {
		osm_offline_program(fabric, &plan);
		t->view = osm_view_new(fabric, &plan, &t->settings);
		osm_proof_unref(t->proof);
		t->proof = osm_proof_ref(plan.proof);
	}
	if (before && t->view)
		t->lost_ports = osm_view_count_host_ports(before) -
				osm_view_count_host_ports(t->view);
	t->seconds = (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC;
	osm_plan_clear(&plan);
	osm_ledger_clear(&ledger);
	osm_fabric_free(fabric);
}

/* False after a refusal. */
static bool run_trial(struct trial *t, const struct osm_ctl_flags *flags,
		      const struct osm_topology *topology, JsonObject *answer)
{
	g_autoptr(GHashTable) without = osm_places_new();
	g_auto(osm_selection) lost = { 0 };

	make_plan(t, topology, without,
		  flags->without ? &t->notes_of_whole : &t->notes);
	if (t->view && flags->without &&
	    !osm_select_all(&lost, t->view, flags->without, answer))
		return false;
	for (unsigned i = 0; lost.ports && i < lost.ports->len; i++) {
		const struct osm_port *port = lost.ports->pdata[i];

		if (port->num && !port->peer)
			return osm_answer_refuse(answer, "%s has no cable",
						 osm_port_label(port).text);
		osm_places_add(without, osm_port_ref_of(port));
	}
	if (flags->without && t->view)
		t->whole = osm_view_ref(t->view);
	if (flags->without)
		make_plan(t, topology, without, &t->notes);
	return true;
}

static unsigned count_notes(const struct osm_notes *notes, const char *event)
{
	unsigned count = 0;

	for (unsigned i = 0; i < notes->count; i++)
		count += g_str_equal(notes->at[i].event, event);
	return count;
}

static bool has_loop(const struct trial *t)
{
	return count_notes(&t->notes, "routing.loop");
}

static const char *engine_of(const struct trial *t)
{
	return t->proof ? t->proof->routes->engine : NULL;
}

/* A fabric with no switch has a plan, but no routes. */
static double bandwidth_of(const struct trial *t, bool shifts)
{
	return t->view && t->proof ? osm_estimate_bandwidth(t->proof->graph,
							    t->proof->routes,
							    shifts, PATTERNS, 1)
				   : t->view != NULL;
}

static void rate(const struct trial *t, JsonObject *row)
{
	const struct osm_proof *proof = t->view ? t->proof : NULL;
	struct osm_collectives collectives = { 0 };

	osm_answer_set(row, osm_boolean("sound", t->view && !has_loop(t)),
		       osm_integer("lanes", proof ? proof->routes->n_vls
						  : t->view != NULL),
		       osm_real("random_bandwidth", bandwidth_of(t, false)),
		       osm_real("shift_bandwidth", bandwidth_of(t, true)));
	if (proof)
		collectives =
			osm_estimate_collectives(proof->graph, proof->routes);
	if (collectives.n_rails)
		osm_answer_set(row,
			       osm_real("ring_bandwidth", collectives.ring),
			       osm_real("all_to_all_bandwidth",
					collectives.all_to_all));
	osm_answer_set(row, osm_real("seconds", t->seconds));
}

static void list_busiest(const struct osm_view *view, JsonObject *answer)
{
	g_autofree double *loads = osm_expected_loads(view);

	osm_answer_list(answer, "busiest_links");
	for (int n = 0; n < BUSIEST; n++) {
		const struct osm_port *busiest = NULL;

		osm_each_port(view->fabric, port)
			if (loads[port->id] >
			    (busiest ? loads[busiest->id] : 0))
				busiest = port;
		if (!busiest)
			return;
		osm_answer_set(osm_answer_cable(
				       osm_answer_row(answer, "busiest_links"),
				       busiest),
			       osm_real("load", loads[busiest->id]));
		loads[busiest->id] = loads[busiest->peer->id] = 0;
	}
}

static void list_weak_points(const struct osm_view *view, JsonObject *answer)
{
	g_autoptr(osm_roster) roster = osm_roster_of(view->fabric);
	g_autoptr(GArray) points = osm_find_weak_points(roster);

	osm_answer_list(answer, "single_points_of_failure");
	osm_each_element(points, const struct osm_weak_point, it)
		osm_answer_add(
			answer, "single_points_of_failure",
			osm_string("kind", it->port ? "cable" : "switch"),
			osm_formatted("name", "%s%s%.0u", it->node->name,
				      it->port ? ":" : "", it->port),
			osm_guid("guid", it->node->guid),
			osm_integer("host_ports_cut_off", it->host_ports));
}

static void describe(const struct trial *t, JsonObject *answer)
{
	struct osm_view *view = t->view;

	osm_answer_set(answer, osm_boolean("ok", view && !has_loop(t) &&
							 !t->lost_ports));
	if (view)
		osm_answer_set(answer,
			       osm_integer("switches", view->n_switches),
			       osm_integer("host_ports",
					   osm_view_count_host_ports(view)),
			       osm_integer("nodes_cut_off",
					   count_notes(&t->notes, "node.gone")),
			       osm_integer("host_ports_lost", t->lost_ports),
			       osm_string("engine", engine_of(t)),
			       osm_boolean("credit_loop", has_loop(t)));
	rate(t, answer);
	osm_answer_notes(answer, &t->notes);
	if (!view)
		return;
	list_busiest(view, answer);
	list_weak_points(view, answer);
}

static void add_notes(struct osm_evidence *evidence,
		      const struct osm_notes *notes, bool of_routing)
{
	for (unsigned i = 0; i < notes->count; i++)
		if (g_str_has_prefix(notes->at[i].event, "routing.") ==
		    of_routing)
			osm_evidence_add_notes(
				evidence,
				&(struct osm_notes){ .at = &notes->at[i],
						     .count = 1 });
}

/* What --without cuts off is absent, and so needs no findings of its own. */
static struct osm_evidence *evidence_of(const struct trial *t)
{
	struct osm_evidence *evidence =
		t->whole ? osm_evidence_of_loss(t->whole->fabric,
						t->view->fabric)
			 : osm_evidence_new(t->view->fabric);

	add_notes(evidence, t->whole ? &t->notes_of_whole : &t->notes, false);
	add_notes(evidence, &t->notes, true);
	return evidence;
}

static void list_dump_lids(const struct osm_topology *topology,
			   JsonObject *answer)
{
	for (unsigned n = 0; n < topology->num_nodes; n++) {
		const struct osm_topology_node *node = topology->nodes[n];
		unsigned last =
			node->type == IB_TYPE_SWITCH ? 0 : node->num_ports;

		for (unsigned p = 0; p <= last; p++)
			if (node->ports[p].lid &&
			    node->ports[p].lid <= IB_LID_MAX_UNICAST)
				osm_answer_add(
					answer, "dump_lids",
					osm_guid("port_guid",
						 node->ports[p].guid),
					osm_integer("lid", node->ports[p].lid),
					osm_integer("lmc", node->ports[p].lmc));
	}
}

static void draw(const struct trial *t, const struct osm_ctl_flags *flags,
		 const struct osm_topology *topology, JsonObject *answer)
{
	g_autoptr(osm_snapshot) snapshot = osm_snapshot_new(t->view);
	g_autoptr(osm_evidence) evidence = evidence_of(t);
	g_autofree char *without =
		flags->without ? g_strjoinv(", ", flags->without) : NULL;
	struct stat file = { 0 };

	(void)stat(flags->topology, &file);
	osm_answer_set(answer, osm_string("topology", flags->topology),
		       osm_date("topology_saved", OSM_SECONDS(file.st_mtime)),
		       osm_string("conf_file", flags->conf),
		       osm_string("partitions_file", flags->partitions),
		       osm_string("without", without),
		       osm_integer("nodes_apart",
				   count_notes(t->whole ? &t->notes_of_whole
							: &t->notes,
					       "node.gone")),
		       osm_string("engine", engine_of(t)),
		       osm_real("random_bandwidth", bandwidth_of(t, false)),
		       osm_string("version", PACKAGE_STRING));
	list_dump_lids(topology, answer);
	osm_answer_for_page(evidence, answer, NULL);
	osm_inspect_picture(snapshot, NULL, answer, NULL);
}

static int by_bandwidth(const void *a, const void *b)
{
	double x = json_object_get_double_member(*(JsonObject *const *)a,
						 "random_bandwidth"),
	       y = json_object_get_double_member(*(JsonObject *const *)b,
						 "random_bandwidth");

	return (x < y) - (x > y);
}

static const char *why_not(const struct osm_notes *notes)
{
	for (unsigned i = 0; i < notes->count; i++)
		if (g_str_equal(notes->at[i].event, "routing.engine"))
			return strstr(notes->at[i].text, ": ") + 2;
	return notes->errors ? notes->at[notes->count - 1].text : NULL;
}

static void compare(const struct osm_ctl_flags *flags,
		    const struct osm_topology *topology, JsonObject *answer)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	const char *name;

	for (unsigned i = 0; (name = osm_engine_name(i)); i++) {
		g_autofree char *list = g_strconcat(name, ",no_fallback", NULL);
		JsonObject *row = osm_answer_set(json_object_new(),
						 osm_string("engine", name));
		g_auto(trial) t = { 0 };

		osm_progress(name);
		if (read_files(&t, flags, list))
			run_trial(&t, flags, topology, answer);
		rate(&t, row);
		g_ptr_array_add(
			rows,
			osm_answer_set(
				row,
				osm_string("why_not",
					   t.view ? NULL : why_not(&t.notes))));
	}
	g_ptr_array_sort(rows, by_bandwidth);
	for (unsigned i = 0; i < rows->len; i++)
		json_array_add_object_element(
			osm_answer_list(answer, "engines"), rows->pdata[i]);
}

int osm_offline_plan(const struct osm_ctl_flags *flags, bool draws,
		     JsonObject *answer)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(osm_topology) topology =
		osm_topology_read(flags->topology, &error);
	g_auto(trial) t = { 0 };

	if (!topology)
		return osm_refuse_usage(answer, error->message);
	if (!read_files(&t, flags, flags->engine)) {
		osm_answer_notes(answer, &t.notes);
		return osm_refuse_usage(answer, "the files have errors");
	}
	osm_progress("Routing");
	if (!run_trial(&t, flags, topology, answer))
		return OSM_EXIT_USAGE;
	osm_progress("Rating the routes");
	if (draws && t.view)
		draw(&t, flags, topology, answer);
	else
		describe(&t, answer);
	if (flags->compare)
		compare(flags, topology, answer);
	return 0;
}
