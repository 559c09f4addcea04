/* Which faults and absences the words of a command stand for. */
#include <inttypes.h>
#include <string.h>

#include "opensm/health/parts.h"

/* If the word only looks like a list, this lists the GUIDs that it means. */
static bool list_namesakes(const struct osm_roster *roster, const char *word,
			   GString *list)
{
	const struct osm_known_node *node;
	GHashTableIter all;

	if (!strpbrk(word, ",["))
		return false;
	g_hash_table_iter_init(&all, roster->nodes);
	while (g_hash_table_iter_next(&all, (void **)&node, NULL))
		if (!g_ascii_strcasecmp(node->name, word) ||
		    !g_ascii_strcasecmp(node->short_name, word))
			g_string_append_printf(list, "0x%" PRIx64 ",",
					       node->guid);
	return list->len;
}

struct osm_names *osm_read_names(const struct osm_roster *roster,
				 const char *word, unsigned *port,
				 JsonObject *answer)
{
	g_autoptr(GString) list = g_string_new(NULL);
	g_autofree char *stem = g_strdup(word);
	g_autoptr(GError) error = NULL;
	struct osm_names *names;
	int number = 0;
	uint64_t guid;

	if (!list_namesakes(roster, word, list)) {
		if (!g_str_has_suffix(word, "]") &&
		    !osm_parse_guid(word, &guid))
			number = osm_cut_port_number(stem);
		if (!list_namesakes(roster, stem, list))
			g_string_assign(list, stem);
	}
	*port = MAX(number, 0);
	names = osm_names_new(list->str, &error);
	if (!names)
		osm_answer_refuse(answer, "usage: %s", error->message);
	return names;
}

static bool is_named(const struct osm_names *names, unsigned wanted_port,
		     const struct osm_known_node *node, uint8_t port)
{
	return node && (!wanted_port || wanted_port == port) &&
	       (osm_names_match(names, node->name, node->guid, NULL) ||
		osm_names_match(names, NULL, node->ports[port].guid, NULL));
}

static bool is_about(const struct osm_diagnosis *it,
		     const struct osm_roster *roster,
		     const struct osm_names *names, unsigned port,
		     GHashTable *hits)
{
	char id[9];
	bool found;

	osm_each_element(it->places, const struct osm_port_ref, place)
		if (is_named(names, port,
			     osm_roster_find(roster, place->node_guid),
			     place->port))
			return true;
	g_snprintf(id, sizeof(id), "%08x", it->id);
	found = osm_names_match(names, id, 0, hits);
	/* A kind also goes by its first word, as a host does. */
	return osm_names_match(names, it->kind, 0, hits) || found;
}

static bool hits_host(const struct osm_diagnosis *it,
		      const struct osm_names *names, GHashTable *hits)
{
	osm_each_pointer(it->hosts, const char, host)
		if (osm_names_match(names, host, 0, hits))
			return true;
	return false;
}

bool osm_roster_has_name(const struct osm_roster *roster,
			 const struct osm_names *names)
{
	g_autoptr(GPtrArray) nodes = osm_roster_list(roster);

	osm_each_pointer(nodes, const struct osm_known_node, node)
		for (unsigned port = 0;
		     port <= (node->is_switch ? 0 : node->n_ports); port++)
			if (is_named(names, 0, node, port))
				return true;
	return false;
}

bool osm_select_diagnoses(GPtrArray *diagnoses, const struct osm_roster *roster,
			  char **words, bool is_question, JsonObject *answer)
{
	enum { BY_NODE = 1, BY_KIND = 2, RULED_OUT = 4 };
	g_autofree uint8_t *marks = g_new0(uint8_t, diagnoses->len + 1);
	struct osm_diagnosis **all = (void *)diagnoses->pdata;
	unsigned kept = 0, wanted = 0, port;

	if (!osm_check_port_words(words, answer))
		return false;
	for (; *words; words++) {
		g_autoptr(osm_names) names =
			osm_read_names(roster, *words, &port, answer);
		g_autoptr(GHashTable) hits = g_hash_table_new(NULL, NULL);
		unsigned mark;

		if (!names)
			return false;
		mark = osm_roster_has_name(roster, names) ? BY_NODE : BY_KIND;
		wanted |= mark;
		for (unsigned i = 0; i < diagnoses->len; i++)
			if (is_about(all[i], roster, names, port, hits) ||
			    (is_question && hits_host(all[i], names, hits)))
				marks[i] |= mark;
			else if (!is_question)
				marks[i] |= RULED_OUT;
		if (mark == BY_KIND && !osm_check_kinds(names, hits, answer))
			return false;
	}
	for (unsigned i = 0; i < diagnoses->len; i++) {
		struct osm_diagnosis *it = all[i];

		if (marks[i] != wanted)
			continue;
		all[i] = all[kept];
		all[kept++] = it;
	}
	g_ptr_array_set_size(diagnoses, (int)kept);
	return true;
}

/* An absent adapter also goes by the port that it was last on. */
static bool names_absence(const struct osm_names *names, unsigned port,
			  const struct osm_absence *it, bool is_cable)
{
	bool has_ends = is_cable || (port && !it->node->is_switch);

	return ((has_ends || !port) &&
		is_named(names, port, it->node, it->port)) ||
	       (has_ends && is_named(names, port, it->far, it->far_port));
}

GArray *osm_select_absent(const struct osm_evidence *evidence, char **words,
			  bool cables, JsonObject *answer)
{
	g_autoptr(GArray) absences = cables ? osm_absent_cables(evidence)
					    : osm_absent_nodes(evidence);
	g_autofree bool *is_picked = g_new0(bool, absences->len + 1);
	struct osm_absence *all = (void *)absences->data;
	unsigned kept = 0, port;

	if (!osm_check_port_words(words, answer))
		return NULL;
	for (char **word = words; *word; word++) {
		g_autoptr(osm_names) names =
			osm_read_names(evidence->roster, *word, &port, answer);

		if (!names)
			return NULL;
		if (!osm_roster_has_name(evidence->roster, names)) {
			osm_answer_refuse(
				answer, "no node is known by the name '%.200s'",
				*word);
			return NULL;
		}
		for (unsigned i = 0; i < absences->len; i++)
			is_picked[i] |=
				names_absence(names, port, &all[i], cables);
	}
	for (unsigned i = 0; i < absences->len; i++)
		if (is_picked[i] || !*words)
			all[kept++] = all[i];
	return g_array_set_size(g_steal_pointer(&absences), kept);
}
