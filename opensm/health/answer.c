/* The verdict and the lists of what is absent, as answers. */
#include "opensm/health/parts.h"

struct osm_member osm_date(const char *name, osm_time date)
{
	g_autoptr(GDateTime) local =
		g_date_time_new_from_unix_local(date / OSM_SECONDS(1));
	g_autofree char *text =
		date ? g_date_time_format(local, "%FT%T%:z") : NULL;

	return osm_string(name, text);
}

JsonObject *osm_answer_diagnosis(JsonObject *answer, const char *list,
				 const struct osm_diagnosis *it)
{
	g_autofree char *id = g_strdup_printf("%08x", it->id);
	JsonObject *row = osm_answer_set(
		osm_answer_row(answer, list), osm_string("id", id),
		osm_string("kind", it->kind),
		osm_string("severity", osm_level_name(it->severity)),
		osm_string("subject", it->subject),
		osm_date("since", it->since),
		osm_string("message", it->message),
		osm_string("advice", it->advice));
	JsonArray *hosts = osm_answer_list(row, "hosts");

	for (unsigned i = 0; i < it->hosts->len; i++)
		json_array_add_string_element(hosts, it->hosts->pdata[i]);
	osm_answer_list(row, "places");
	for (unsigned i = 0; i < it->places->len; i++) {
		const struct osm_port_ref *place =
			&g_array_index(it->places, struct osm_port_ref, i);

		osm_answer_set(osm_answer_row(row, "places"),
			       osm_guid("guid", place->node_guid),
			       osm_integer("port", place->port));
	}
	if (it->reason)
		osm_answer_set(row, osm_string("reason", it->reason));
	return row;
}

void osm_list_diagnoses(const GPtrArray *diagnoses, JsonObject *answer,
			struct osm_pager *pager)
{
	static const char *const lists[] = { [OSM_OPEN] = "faults",
					     [OSM_ACCEPTED] = "accepted",
					     [OSM_PAST] = "recent" };
	const struct osm_diagnosis *const *all = (void *)diagnoses->pdata;

	for (unsigned list = 0; list < G_N_ELEMENTS(lists); list++) {
		osm_answer_list(answer, lists[list]);
		for (unsigned i = 0; i < diagnoses->len; i++)
			if (all[i]->standing == list) {
				osm_answer_diagnosis(answer, lists[list],
						     all[i]);
				osm_pager_step(pager, answer);
			}
	}
}

void osm_answer_health(const GPtrArray *diagnoses, JsonObject *answer,
		       struct osm_pager *pager)
{
	const struct osm_diagnosis *const *all = (void *)diagnoses->pdata;

	for (unsigned i = 0; i < diagnoses->len; i++)
		if (all[i]->standing == OSM_OPEN)
			json_object_set_boolean_member(answer, "ok", false);
	osm_list_diagnoses(diagnoses, answer, pager);
}

void osm_answer_absent_nodes(const GArray *nodes, JsonObject *answer,
			     struct osm_pager *pager)
{
	osm_answer_list(answer, "nodes");
	for (unsigned i = 0; i < nodes->len; i++) {
		const struct osm_absence *it =
			&g_array_index(nodes, struct osm_absence, i);
		const struct osm_known_node *far = it->far;

		osm_answer_set(
			osm_answer_row(answer, "nodes"),
			osm_string("name", it->node->name),
			osm_string("type",
				   it->node->is_switch ? "switch" : "adapter"),
			osm_guid("guid", it->node->guid),
			osm_integer("port", it->node->is_switch ? 0 : it->port),
			osm_guid("port_guid",
				 it->node->is_switch
					 ? it->node->guid
					 : it->node->ports[it->port].guid),
			osm_date("last_seen", it->last_seen),
			osm_string("last_place",
				   far ? osm_place_name(far, it->far_port).text
				       : NULL),
			far ? osm_guid("place_guid", far->guid)
			    : osm_string("place_guid", NULL),
			osm_integer("place_port", far ? it->far_port : 0),
			osm_boolean("drained", it->is_drained));
		osm_pager_step(pager, answer);
	}
}

void osm_answer_absent_cables(const GArray *cables, JsonObject *answer,
			      struct osm_pager *pager)
{
	osm_answer_list(answer, "links");
	for (unsigned i = 0; i < cables->len; i++) {
		const struct osm_absence *it =
			&g_array_index(cables, struct osm_absence, i);

		osm_answer_set(osm_answer_row(answer, "links"),
			       osm_string("from", it->node->name),
			       osm_integer("from_port", it->port),
			       osm_string("to", it->far->name),
			       osm_integer("to_port", it->far_port),
			       osm_string("state", it->is_drained ? "drained"
								  : "absent"),
			       osm_date("last_seen", it->last_seen),
			       osm_guid("from_guid", it->node->guid),
			       osm_guid("to_guid", it->far->guid));
		osm_pager_step(pager, answer);
	}
}
