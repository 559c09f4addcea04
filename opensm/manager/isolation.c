/* isolate_bad_links: drains the cables between switches that have errors. */
#include "opensm/fabric/link.h"
#include "opensm/manager/cables.h"
#include "opensm/manager/parts.h"
#include "opensm/plan/drains.h"

enum {
	CABLES_FOR_EACH_ISOLATED = 20,
	/* Each of them costs the loop a search of the fabric. */
	MAX_TRIALS_PER_COLLECTION = 4,
};

struct suspect {
	const struct osm_port *port;
	uint32_t errors;
};

/* What is left for one collection. */
struct allowance {
	int cables, trials;
};

static uint32_t fresh_errors(const struct osm_sm *sm,
			     const struct osm_port *port)
{
	const struct osm_counts *counts =
		osm_counts_find(osm_agents_counts(sm->agents), port);

	return counts ? counts->fresh_errors : 0;
}

static int worst_first(const void *a, const void *b)
{
	const struct suspect *x = a, *y = b;

	return (x->errors < y->errors) - (x->errors > y->errors);
}

/* Returns how many cables there are between switches. */
static int list_suspects(const struct osm_sm *sm, GArray *suspects)
{
	int trunks = 0;

	osm_each_port(sm->term->view->fabric, port) {
		struct suspect suspect = { port };

		if (!osm_joins_switches(port) || port->id > port->peer->id)
			continue;
		trunks++;
		suspect.errors =
			fresh_errors(sm, port) + fresh_errors(sm, port->peer);
		if (suspect.errors >=
			    MAX(sm->settings.config->isolate_error_rate, 1) &&
		    !osm_ledger_is_drained(&sm->state.ledger, port))
			g_array_append_val(suspects, suspect);
	}
	g_array_sort(suspects, worst_first);
	return trunks;
}

static void count_isolated(void *ref, void *note, void *count)
{
	g_autofree struct osm_drain *drain = note ? osm_drain_read(note) : NULL;

	*(int *)count += drain && drain->kind == OSM_DRAIN_ISOLATED;
}

static bool keeps_half(const struct osm_sm *sm, struct osm_node *node)
{
	unsigned all, in_use;

	osm_drains_count_trunks(&sm->state.ledger, node, &all, &in_use);
	return 2 * (in_use - 1) >= all;
}

static bool is_last_path(const struct osm_sm *sm, const struct osm_port *port)
{
	struct osm_ledger trial = osm_ledger_with_own_drains(&sm->state.ledger);
	bool is_last;

	osm_ledger_drain(&trial, osm_port_ref_of(port), "");
	is_last = osm_drains_cut_off(sm->term->view->fabric, &trial);
	g_hash_table_unref(trial.drains);
	return is_last;
}

/* NULL if the cable can be spared. */
static const char *why_needed(const struct osm_sm *sm,
			      const struct osm_port *port,
			      struct allowance *left)
{
	if (!keeps_half(sm, port->node) || !keeps_half(sm, port->peer->node))
		return "a switch would be left with less than half of its cables";
	if (left->cables <= 0)
		return "as many cables are isolated as may be";
	if (left->trials-- <= 0)
		return "worse ones go first";
	return is_last_path(sm, port) ? "some hosts have no other way" : NULL;
}

static void isolate(struct osm_sm *sm, const struct suspect *suspect)
{
	const struct osm_port *port = suspect->port;
	g_autofree char *reason =
		g_strdup_printf("%u error%s within a minute", suspect->errors,
				suspect->errors == 1 ? "" : "s");

	osm_log_event(
		sm->log, OSM_LOG_WARNING, "link.isolated",
		"The cable from %s to %s is drained, as it had %s. Mend it, and then use osmctl port readmit.",
		osm_port_label(port).text, osm_port_label(port->peer).text,
		reason);
	osm_sm_drain(sm, osm_port_ref_of(port),
		     osm_sm_note_drain(
			     sm, port,
			     (struct osm_drain){ .kind = OSM_DRAIN_ISOLATED,
						 .user = "isolate_bad_links",
						 .reason = reason }));
}

void osm_isolate_bad_links(void *data)
{
	struct osm_sm *sm = data;
	g_autoptr(GArray) suspects =
		g_array_new(FALSE, FALSE, sizeof(struct suspect));
	struct allowance left = { .trials = MAX_TRIALS_PER_COLLECTION };
	g_auto(osm_notes) notes = { 0 };
	int isolated = 0;

	if (osm_sm_view(sm) && sm->settings.config->isolate_bad_links) {
		left.cables =
			list_suspects(sm, suspects) / CABLES_FOR_EACH_ISOLATED;
		g_hash_table_foreach(sm->state.ledger.drains, count_isolated,
				     &isolated);
		left.cables = MAX(left.cables, 1) - isolated;
	}
	osm_each_element(suspects, const struct suspect, suspect) {
		const char *why = why_needed(sm, suspect->port, &left);

		if (why) {
			osm_note_about(
				&notes, osm_port_ref_of(suspect->port),
				OSM_LOG_INFO, "link.kept",
				"The cable from %s to %s has errors, but stays in use, as %s.",
				osm_port_label(suspect->port).text,
				osm_port_label(suspect->port->peer).text, why);
			continue;
		}
		isolate(sm, suspect);
		left.cables--;
	}
	osm_faults_report(sm->faults, OSM_CHECK_ISOLATION, &notes);
}

void osm_isolation_add_evidence(const struct osm_sm *sm,
				struct osm_evidence *evidence)
{
	const struct osm_port_ref *place;
	GHashTableIter all;
	void *note;

	g_hash_table_iter_init(&all, sm->state.ledger.drains);
	while (g_hash_table_iter_next(&all, (void **)&place, &note)) {
		g_autofree struct osm_drain *drain =
			note ? osm_drain_read(note) : NULL;
		g_autofree char *message = NULL;

		if (!drain || drain->kind != OSM_DRAIN_ISOLATED)
			continue;
		message = g_strdup_printf(
			"The cable from %s:%u to %s:%u is drained, as it had %s.",
			drain->name, place->port, drain->far_name,
			drain->far.port, drain->reason);
		osm_evidence_add(evidence,
				 &(struct osm_fault){ .kind = "link.isolated",
						      .subject = *place,
						      .level = OSM_LOG_WARNING,
						      .since = drain->since,
						      .message = message });
	}
}
