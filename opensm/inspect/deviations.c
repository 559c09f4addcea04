/* Tells how a fabric differs from its cabling plan, as rows and as faults. */
#include "opensm/inspect/wiring.h"

/* The rest of a fabric that is still being built would flood the log. */
enum { MAX_FAULTS = 200 };

static const struct {
	const char *name, *event;
} kinds[] = {
	[OSM_WIRING_MISSING] = { "missing", "cabling.missing" },
	[OSM_WIRING_MISWIRED] = { "miswired", "cabling.miswired" },
	[OSM_WIRING_EXTRA] = { "extra", "cabling.extra" },
	[OSM_WIRING_WIDTH] = { "width", "cabling.width" },
	[OSM_WIRING_SPEED] = { "speed", "cabling.speed" },
};

static const char *any_unknown_node(const struct osm_deviation *deviation)
{
	return deviation->unknown_nodes[!deviation->unknown_nodes[0]];
}

void osm_answer_comparison(const struct osm_comparison *comparison,
			   JsonObject *answer)
{
	osm_answer_set(
		answer,
		osm_integer("cables_as_planned", comparison->as_planned),
		osm_integer("cables_not_as_planned",
			    comparison->deviations->len),
		osm_integer("cables_outside_the_plan", comparison->outside));
	osm_answer_list(answer, "cables");
	osm_each_element(comparison->deviations, const struct osm_deviation,
			 each)
		osm_answer_add(answer, "cables",
			       osm_string("fault", kinds[each->kind].name),
			       each->line ? osm_integer("line", each->line)
					  : osm_string("line", NULL),
			       osm_string("port", each->port),
			       osm_string("expected", each->expected),
			       osm_string("found", each->found),
			       osm_string("not_in_the_fabric",
					  any_unknown_node(each)));
}

/* A planned node that is not in the fabric. */
struct lack {
	unsigned cables;
	const struct osm_port *at; /* Where one of them should end. */
	bool is_told;
};

static GHashTable *list_lacks(const struct osm_comparison *comparison)
{
	GHashTable *lacks =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

	osm_each_element(comparison->deviations, const struct osm_deviation,
			 each)
		for (unsigned i = 0; i < 2; i++) {
			char *name = each->unknown_nodes[i];
			struct lack *lack =
				name ? g_hash_table_lookup(lacks, name) : NULL;

			if (!name)
				continue;
			if (!lack)
				g_hash_table_insert(
					lacks, name,
					lack = g_new0(struct lack, 1));
			lack->cables++;
			lack->at = lack->at ? lack->at : each->at;
		}
	return lacks;
}

/* Of a leaf and its host that are both not there, the leaf is the cause. */
static const char *cause_of(const struct osm_deviation *deviation,
			    GHashTable *lacks)
{
	char *const *names = deviation->unknown_nodes;
	const struct lack *a, *b;

	if (!names[0] || !names[1])
		return deviation->found ? NULL : any_unknown_node(deviation);
	a = g_hash_table_lookup(lacks, names[0]);
	b = g_hash_table_lookup(lacks, names[1]);
	return names[b->cables > a->cables];
}

static char *tell(const struct osm_deviation *d)
{
	if (!d->expected)
		return g_strdup_printf(
			"The cable from %s to %s is not in the cabling plan.",
			d->port, d->found);
	if (!d->found)
		return g_strdup_printf(
			"The cable from %s to %s, on line %u of the cabling plan, has no link.",
			d->port, d->expected, d->line);
	return g_strdup_printf(
		"%s leads to %s, but line %u of the cabling plan says %s.",
		osm_port_label(d->at).text, d->found, d->line, d->expected);
}

void osm_note_comparison(const struct osm_comparison *comparison,
			 struct osm_notes *notes)
{
	g_autoptr(GHashTable) lacks = list_lacks(comparison);
	unsigned count = 0;

	osm_each_element(comparison->deviations, const struct osm_deviation,
			 each) {
		const char *cause = cause_of(each, lacks);
		struct lack *lack =
			cause ? g_hash_table_lookup(lacks, cause) : NULL;
		const struct osm_port *at = lack ? lack->at : each->at;
		g_autofree char *text = NULL;

		if (lack && lack->is_told)
			continue;
		if (lack)
			lack->is_told = true;
		if (++count > MAX_FAULTS)
			continue;
		text = lack && lack->cables > 1
			       ? g_strdup_printf(
					 "%s has %u cables in the cabling plan, but is not in the fabric.",
					 cause, lack->cables)
			       : tell(each);
		osm_note_about(
			notes,
			at ? osm_port_ref_of(at) : (struct osm_port_ref){ 0 },
			OSM_LOG_WARNING, kinds[each->kind].event, "%s", text);
	}
	if (count > MAX_FAULTS)
		osm_note(
			notes, OSM_LOG_WARNING, "cabling.more",
			"The fabric differs from the cabling plan in %u more place%s.",
			count - MAX_FAULTS, count == MAX_FAULTS + 1 ? "" : "s");
}
