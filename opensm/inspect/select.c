#include "opensm/inspect/select.h"

#include <string.h>

#include "complib/names.h"
#include "complib/text.h"

enum { NO_NUMBER = -1, MAX_FOLDED_BYTES = 300 };

/* The search for one word. */
struct search {
	const struct osm_view *view;
	GPtrArray *found;   /* End ports. */
	GPtrArray *unknown; /* It owns these names. */
	JsonObject *answer;
	bool has_refused;
};

int osm_cut_port_number(char *word)
{
	size_t length = strlen(word);
	bool has_brackets = g_str_has_suffix(word, "]");
	char *mark = strrchr(word, has_brackets ? '[' : ':');
	size_t digits = mark ? strspn(mark + 1, "0123456789") : 0;

	if (!digits || digits > 3 ||
	    mark + 1 + digits + has_brackets != word + length)
		return NO_NUMBER;
	*mark = '\0';
	return (int)strtoul(mark + 1, NULL, 10);
}

static bool is_number(const char *word)
{
	return g_regex_match_simple("^\\d{1,3}$", word, G_REGEX_RAW, 0);
}

bool osm_check_port_words(char **words, JsonObject *answer)
{
	for (; *words; words++) {
		g_autofree char *stem = g_strdup(*words);

		if (g_regex_match_simple("(^|[,/])[^:,]+:(\\d{1,3}[,-]|\\[\\d)",
					 *words, G_REGEX_RAW, 0))
			return osm_answer_refuse(
				answer,
				"usage: give each port a word of its own, as in leaf1:7 leaf1:8");
		if (words[1] && is_number(words[1]) &&
		    stem[strspn(stem, "0123456789")] &&
		    osm_cut_port_number(stem) == NO_NUMBER)
			return osm_answer_refuse(
				answer,
				"usage: write a port as %.200s:%s; a LID goes before the names",
				stem, words[1]);
	}
	return true;
}

/* The end port that has this GUID or LID, or NULL. */
static const struct osm_port *find_address(const struct osm_view *view,
					   const char *word)
{
	const struct osm_end *end = NULL;
	uint64_t number;

	if (osm_parse_guid(word, &number))
		end = osm_view_guid(view, number);
	if (!end && osm_text_number(word, 10, &number) &&
	    number <= IB_LID_MAX_UNICAST)
		end = osm_view_lid(view, number);
	/* A virtual port stands for the port that it is on. */
	return end ? &end->port->node->ports[end->port->num] : NULL;
}

static void add_node(struct search *s, struct osm_node *node)
{
	osm_each_port_of(node, port)
		if (osm_is_end_port(port))
			g_ptr_array_add(s->found, port);
}

/* A whole description goes before all else, as it may look like a list. */
static void find_exactly(struct search *s, const char *word)
{
	const struct osm_port *port = find_address(s->view, word);
	g_autofree char *host = osm_host_name(word);
	const struct osm_node *last = NULL;
	unsigned count = 0;

	if (port) {
		g_ptr_array_add(s->found, (void *)port);
		return;
	}
	osm_each_node(s->view->fabric, node) {
		if (!g_str_equal(node->description, word) &&
		    !g_str_equal(osm_node_title(node).text, word))
			continue;
		add_node(s, node);
		last = node;
		count++;
	}
	/* Only the adapters of one host have a reason to share a name. */
	if (count > 1 && (!host || osm_is_switch(last)))
		s->has_refused = !osm_answer_refuse(
			s->answer,
			"%u nodes are called '%s', such as %s; give a GUID or a LID",
			count, word, last->label);
}

static bool is_named(const struct osm_names *names, const struct osm_node *node,
		     GHashTable *hits)
{
	struct osm_label title = osm_node_title(node);
	bool found = osm_names_match(names, title.text, node->guid, hits);

	/* The name map has given it another name. */
	if (!g_str_equal(title.text, node->description))
		found |= osm_names_match(names, node->description, 0, hits);
	return found;
}

static void find_listed(struct search *s, const char *list)
{
	g_autoptr(GHashTable) hits = g_hash_table_new(NULL, NULL);
	g_autoptr(GError) error = NULL;
	g_autoptr(osm_names) names = osm_names_new(list, &error);

	if (!names) {
		s->has_refused = !osm_answer_refuse(s->answer, "usage: %s",
						    error->message);
		return;
	}
	osm_each_node(s->view->fabric, node)
		if (is_named(names, node, hits))
			add_node(s, node);
	osm_each_pointer(names->words, const char, word) {
		const struct osm_port *port;

		if (g_hash_table_contains(hits, word))
			continue;
		port = find_address(s->view, word);
		if (port)
			g_ptr_array_add(s->found, (void *)port);
		else
			g_ptr_array_add(s->unknown, g_strdup(word));
	}
}

/* Returns whether the search for the word is over. */
static bool find(struct search *s, const char *text)
{
	unsigned n_unknown = s->unknown->len;

	find_exactly(s, text);
	if (!s->found->len && !s->has_refused)
		find_listed(s, text);
	if (!s->found->len)
		g_ptr_array_set_size(s->unknown, (int)n_unknown);
	return s->found->len || s->has_refused;
}

/* Returns the number of the port that the word names on each node found. */
static int find_word(struct search *s, const char *word)
{
	g_autofree char *stem = g_strdup(word);
	int number = osm_cut_port_number(stem);
	bool has_brackets = g_str_has_suffix(word, "]");

	/* "leaf1[2]" is a port if there is a leaf1, and else it is leaf12. */
	if (number >= 0 && has_brackets && !osm_name_is_pattern(stem) &&
	    !strchr(stem, ',') && find(s, stem))
		return number;
	if (find(s, word))
		return NO_NUMBER;
	if (number >= 0 && !has_brackets && find(s, stem))
		return number;
	g_ptr_array_add(s->unknown, g_strdup(word));
	return NO_NUMBER;
}

static bool take_found(struct osm_selection *selection, struct search *s,
		       int number, GHashTable *nodes)
{
	osm_each_pointer(s->found, struct osm_port, port) {
		struct osm_node *node = port->node;

		if (number > node->info.num_ports ||
		    (!number && !osm_is_switch(node)))
			return osm_answer_refuse(s->answer, "%s has no port %d",
						 node->label, number);
		if (number > 0)
			port = &node->ports[number];
		else
			g_hash_table_add(selection->members, node);
		if (g_hash_table_add(selection->members, port))
			g_ptr_array_add(selection->ports, port);
		selection->n_nodes += g_hash_table_add(nodes, node);
	}
	return true;
}

static bool refuse_unknown(JsonObject *answer, const char *names)
{
	return osm_answer_refuse(
		answer,
		"no node in the fabric has the name, GUID or LID '%s'; a daemon lists what is off or unplugged in nodes --absent",
		names);
}

bool osm_select(struct osm_selection *selection, const struct osm_view *view,
		char **words, JsonObject *answer)
{
	g_autoptr(GPtrArray) unknown = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);

	selection->ports = g_ptr_array_new();
	selection->members = g_hash_table_new(NULL, NULL);
	if (!osm_check_port_words(words, answer))
		return false;
	for (char **word = words; *word; word++) {
		g_autoptr(GPtrArray) found = g_ptr_array_new();
		struct search s = { view, found, unknown, answer };
		int number = find_word(&s, *word);

		if (s.has_refused || !take_found(selection, &s, number, nodes))
			return false;
	}
	if (unknown->len)
		selection->unknown = osm_fold_names(unknown, MAX_FOLDED_BYTES);
	if (*words && !selection->ports->len)
		return refuse_unknown(answer, selection->unknown);
	if (unknown->len)
		osm_answer_set(answer,
			       osm_string("not_found", selection->unknown));
	return true;
}

bool osm_select_all(struct osm_selection *selection,
		    const struct osm_view *view, char **words,
		    JsonObject *answer)
{
	return osm_select(selection, view, words, answer) &&
	       (!selection->unknown ||
		refuse_unknown(answer, selection->unknown));
}

bool osm_is_selected(const struct osm_selection *selection,
		     const struct osm_port *port)
{
	return !selection->ports->len ||
	       g_hash_table_contains(selection->members, port->node) ||
	       g_hash_table_contains(selection->members, port);
}

bool osm_leads_selected_cable(const struct osm_selection *selection,
			      const struct osm_port *port)
{
	return port->peer && osm_is_selected(selection, port) &&
	       (osm_is_first_end(port) ||
		!osm_is_selected(selection, port->peer));
}

void osm_selection_clear(struct osm_selection *selection)
{
	g_clear_pointer(&selection->ports, g_ptr_array_unref);
	g_clear_pointer(&selection->members, g_hash_table_unref);
	g_clear_pointer(&selection->unknown, g_free);
}

char *osm_fold_hosts(const GPtrArray *ports)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	osm_each_pointer(ports, const struct osm_port, port) {
		struct osm_label title = osm_node_title(port->node);
		char *name = osm_is_switch(port->node)
				     ? osm_short_name(title.text)
				     : osm_host_name(title.text);

		g_ptr_array_add(
			names,
			name ? name
			     : g_strdup_printf("H-%016" G_GINT64_MODIFIER "x",
					       port->node->guid));
	}
	return osm_fold_names(names, MAX_FOLDED_BYTES);
}

GHashTable *osm_places_new(void)
{
	return g_hash_table_new_full(osm_port_ref_hash, osm_port_ref_equal,
				     g_free, NULL);
}

void osm_places_add(GHashTable *places, struct osm_port_ref place)
{
	g_hash_table_add(places, g_memdup2(&place, sizeof(place)));
}
