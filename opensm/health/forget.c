/* Works out what an order to forget covers, and which faults follow from it. */
#include "opensm/health/parts.h"

static bool has_place(GHashTable *places, uint64_t guid, uint8_t port)
{
	return g_hash_table_contains(places,
				     &(struct osm_port_ref){ guid, port });
}

/* A node's name stands for the absent node, or else for its absent cables. */
static bool add_named(const struct osm_evidence *evidence, char *word,
		      GHashTable *places, JsonObject *answer)
{
	char *words[] = { word, NULL };
	g_autoptr(GArray) nodes = osm_select_absent(evidence, words, false,
						    answer),
			  cables = osm_select_absent(evidence, words, true,
						     answer);

	if (!nodes || !cables)
		return false;
	osm_each_element(nodes, const struct osm_absence, it)
		osm_places_add(places, (struct osm_port_ref){ it->node->guid });
	osm_each_element(cables, const struct osm_absence, it)
		if (!has_place(places, it->node->guid, 0) &&
		    !has_place(places, it->far->guid, 0))
			osm_places_add(places,
				       (struct osm_port_ref){ it->node->guid,
							      it->port });
	return nodes->len || cables->len ||
	       osm_answer_refuse(
		       answer,
		       "nothing that is absent is called '%.200s'; see nodes --absent and links --absent",
		       word);
}

/* An absent adapter goes with its last cable, and so with its switch. */
static bool is_stranded(const struct osm_roster *roster,
			const struct osm_known_node *node, GHashTable *places)
{
	bool had_cable = false;

	if (!node->lost || node->is_switch)
		return false;
	osm_each_known_port(node, port) {
		if (!osm_roster_far(roster, node, port))
			continue;
		if (!osm_known_is_drained(places, node, port))
			return false;
		had_cable = true;
	}
	return had_cable;
}

static bool is_of_layout(const char *kind)
{
	return g_strv_contains((const char *[]){ "leaf.short", "host.short",
						 "fabric.single_point", NULL },
			       kind);
}

/* A leaf whose cable is forgotten is short of one, which is no news. */
static void add_consequences(const struct osm_evidence *evidence,
			     struct osm_forgetting *plan)
{
	g_autoptr(osm_roster) roster =
		osm_roster_unshare(osm_roster_ref(evidence->roster));
	g_autoptr(GHashTable) known = g_hash_table_new(g_int_hash, g_int_equal);
	g_autoptr(GPtrArray) before = osm_judge(evidence), after = NULL;
	struct osm_evidence then = *evidence;

	osm_each_element(plan->places, const struct osm_port_ref, place) {
		const struct osm_known_node *node =
			osm_roster_find(roster, place->node_guid);

		if (node && place->port)
			osm_roster_put(roster,
				       osm_known_without(node, place->port));
		else
			osm_roster_remove(roster, place->node_guid);
	}
	then.roster = roster;
	after = osm_judge(&then);
	for (unsigned i = 0; i < before->len; i++)
		g_hash_table_add(known, before->pdata[i]);
	osm_each_pointer(after, const struct osm_diagnosis, it)
		if (is_of_layout(it->kind) && !g_hash_table_contains(known, it))
			g_array_append_val(plan->fault_ids, it->id);
}

static void add_to_plan(struct osm_forgetting *plan, struct osm_port_ref place,
			const char *name, GPtrArray *names, JsonObject *answer)
{
	g_array_append_val(plan->places, place);
	g_ptr_array_add(names, g_strdup(name));
	osm_answer_add(answer, "forgotten",
		       osm_string("type", place.port ? "cable" : "node"),
		       osm_string("name", name),
		       osm_guid("guid", place.node_guid));
}

struct osm_forgetting *osm_plan_forgetting(const struct osm_evidence *evidence,
					   char **words, JsonObject *answer)
{
	enum { MAX_SUMMARY_BYTES = 300 };
	const struct osm_roster *roster = evidence->roster;
	g_autoptr(GHashTable) places = osm_places_new();
	g_autoptr(GPtrArray) nodes = osm_roster_list(roster),
			     names = g_ptr_array_new_with_free_func(g_free);
	struct osm_forgetting *plan;

	if (!osm_check_port_words(words, answer))
		return NULL;
	for (; *words; words++)
		if (!add_named(evidence, *words, places, answer))
			return NULL;
	plan = g_new(struct osm_forgetting, 1);
	plan->places = g_array_new(FALSE, FALSE, sizeof(struct osm_port_ref));
	plan->fault_ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	osm_each_pointer(nodes, const struct osm_known_node, node) {
		if (has_place(places, node->guid, 0) ||
		    is_stranded(roster, node, places))
			add_to_plan(plan, (struct osm_port_ref){ node->guid },
				    osm_place_name(node, 0).text, names,
				    answer);
		for (unsigned num = 1; num <= node->n_ports; num++)
			if (has_place(places, node->guid, num))
				add_to_plan(
					plan,
					(struct osm_port_ref){ node->guid,
							       num },
					osm_cable_name(roster, node, num).text,
					names, answer);
	}
	plan->summary = osm_fold_names(names, MAX_SUMMARY_BYTES);
	add_consequences(evidence, plan);
	return plan;
}

void osm_forgetting_free(struct osm_forgetting *plan)
{
	g_array_unref(plan->places);
	g_array_unref(plan->fault_ids);
	g_free(plan->summary);
	g_free(plan);
}
