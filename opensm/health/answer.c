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

void osm_answer_diagnosis(JsonObject *answer, const char *list,
			  const struct osm_diagnosis *it)
{
	JsonObject *row = osm_answer_add(
		answer, list, osm_formatted("id", "%08x", it->id),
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
	osm_each_element(it->places, const struct osm_port_ref, place)
		osm_answer_add(row, "places",
			       osm_guid("guid", place->node_guid),
			       osm_integer("port", place->port));
	if (it->reason)
		osm_answer_set(row, osm_string("reason", it->reason));
}

static void list_diagnoses(const GPtrArray *diagnoses, JsonObject *answer,
			   struct osm_pager *pager)
{
	static const char *const lists[] = { [OSM_OPEN] = "faults",
					     [OSM_ACCEPTED] = "accepted",
					     [OSM_PAST] = "recent" };

	for (unsigned list = 0; list < G_N_ELEMENTS(lists); list++) {
		osm_answer_list(answer, lists[list]);
		osm_each_pointer(diagnoses, const struct osm_diagnosis, it)
			if (it->standing == list) {
				osm_answer_diagnosis(answer, lists[list], it);
				osm_pager_step(pager, answer);
			}
	}
}

void osm_answer_health(const GPtrArray *diagnoses, JsonObject *answer,
		       struct osm_pager *pager)
{
	osm_each_pointer(diagnoses, const struct osm_diagnosis, it)
		if (it->standing == OSM_OPEN)
			json_object_set_boolean_member(answer, "ok", false);
	list_diagnoses(diagnoses, answer, pager);
}

static JsonObject *add_node(const struct osm_absence *it, JsonObject *row)
{
	const struct osm_known_node *node = it->node, *far = it->far;

	return osm_answer_set(
		row, osm_string("name", node->name),
		osm_string("type", node->is_switch ? "switch" : "adapter"),
		osm_guid("guid", node->guid),
		osm_integer("port", node->is_switch ? 0 : it->port),
		osm_guid("port_guid", node->is_switch
					      ? node->guid
					      : node->ports[it->port].guid),
		osm_date("last_seen", it->last_seen),
		osm_string("last_place",
			   far ? osm_place_name(far, it->far_port).text : NULL),
		far ? osm_guid("place_guid", far->guid)
		    : osm_string("place_guid", NULL),
		osm_integer("place_port", far ? it->far_port : 0),
		osm_boolean("drained", it->is_drained));
}

static JsonObject *add_cable(const struct osm_absence *it, JsonObject *row)
{
	return osm_answer_set(
		row, osm_string("from", it->node->name),
		osm_integer("from_port", it->port),
		osm_string("to", it->far->name),
		osm_integer("to_port", it->far_port),
		osm_string("state", it->is_drained ? "drained" : "absent"),
		osm_date("last_seen", it->last_seen),
		osm_guid("from_guid", it->node->guid),
		osm_guid("to_guid", it->far->guid));
}

void osm_answer_absent(const struct osm_evidence *evidence, char **words,
		       bool cables, JsonObject *answer, struct osm_pager *pager)
{
	g_autoptr(GArray) absences =
		osm_select_absent(evidence, words, cables, answer);
	const char *list = cables ? "links" : "nodes";

	if (!absences)
		return;
	osm_answer_list(answer, list);
	osm_each_element(absences, const struct osm_absence, it) {
		(cables ? add_cable : add_node)(it,
						osm_answer_row(answer, list));
		osm_pager_step(pager, answer);
	}
}

void osm_answer_for_page(const struct osm_evidence *evidence,
			 JsonObject *answer, struct osm_pager *pager)
{
	g_autoptr(GPtrArray) diagnoses = osm_judge(evidence);
	g_autoptr(GArray) nodes = osm_absent_nodes(evidence),
			  cables = osm_absent_cables(evidence);

	osm_answer_set(answer, osm_date("made", g_get_real_time()),
		       osm_string("made_on", g_get_host_name()));
	list_diagnoses(diagnoses, answer, pager);
	osm_answer_list(answer, "absent_nodes");
	osm_each_element(nodes, const struct osm_absence, it)
		osm_answer_set(
			add_node(it, osm_answer_row(answer, "absent_nodes")),
			osm_string("short_name", it->node->is_named
							 ? it->node->short_name
							 : NULL));
	osm_answer_list(answer, "absent_links");
	osm_each_element(cables, const struct osm_absence, it)
		add_cable(it, osm_answer_row(answer, "absent_links"));
}
