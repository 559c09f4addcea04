/* Gathers what a judgment goes by. */
#include "opensm/health/parts.h"

static void clear_report(void *fault)
{
	g_free(((struct osm_fault *)fault)->message);
}

struct osm_evidence *osm_evidence_from(struct osm_roster *roster,
				       struct osm_snapshot *snapshot)
{
	struct osm_evidence *evidence = g_new(struct osm_evidence, 1);

	*evidence = (struct osm_evidence){
		.roster = osm_roster_ref(roster),
		.fabric = snapshot ? snapshot->view->fabric : NULL,
		.snapshot = snapshot ? g_atomic_rc_box_acquire(snapshot) : NULL,
		.drains = osm_places_new(),
		.reported = g_array_new(FALSE, FALSE, sizeof(struct osm_fault)),
	};
	g_array_set_clear_func(evidence->reported, clear_report);
	return evidence;
}

struct osm_evidence *osm_evidence_new(const struct osm_fabric *fabric)
{
	g_autoptr(osm_roster) roster = osm_roster_of(fabric);
	struct osm_evidence *evidence = osm_evidence_from(roster, NULL);

	evidence->fabric = fabric;
	return evidence;
}

struct osm_evidence *osm_evidence_of_loss(const struct osm_fabric *before,
					  const struct osm_fabric *after)
{
	struct osm_evidence *evidence = osm_evidence_new(before);

	evidence->now = g_get_real_time();
	evidence->fabric = after;
	osm_roster_take_in(evidence->roster, after, evidence->now);
	return evidence;
}

void osm_evidence_add(struct osm_evidence *evidence,
		      const struct osm_fault *fault)
{
	struct osm_fault copy = *fault;

	copy.message = g_strdup(fault->message);
	g_array_append_val(evidence->reported, copy);
}

void osm_evidence_add_notes(struct osm_evidence *evidence,
			    const struct osm_notes *notes)
{
	for (const struct osm_note *note = notes->at;
	     note && note < notes->at + notes->count; note++)
		if (note->level <= OSM_LOG_WARNING)
			osm_evidence_add(
				evidence,
				&(struct osm_fault){ .kind = note->event,
						     .subject = note->subject,
						     .level = note->level,
						     .message = note->text });
}

void osm_evidence_free(struct osm_evidence *evidence)
{
	if (!evidence)
		return;
	osm_roster_unref(evidence->roster);
	osm_snapshot_unref(evidence->snapshot);
	g_hash_table_unref(evidence->drains);
	g_array_unref(evidence->reported);
	g_free(evidence);
}
