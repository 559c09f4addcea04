/* Turns an answer into JSON or into text for people, whole or page by page. */
#include "opensm/inspect/answer.h"

#include <string.h>

#include "complib/names.h"

enum { PAGE_ROWS = 64, MAX_HOSTS_BYTES = 1000 };

static bool continues_list(const struct osm_pager *pager, const char *name)
{
	return !g_strcmp0(pager->open_list, name);
}

/* json-glib gives a fraction 17 digits, so 0.74 would be 0.73999999999999999.
 */
static void append_json_value(GString *out, JsonNode *value)
{
	g_autofree char *text = json_to_string(value, FALSE);
	char *copied = text, number[G_ASCII_DTOSTR_BUF_SIZE];
	bool is_quoted = false;

	for (char *at = text; *at; at++) {
		if (*at == '\\') {
			at++;
		} else if (*at == '"') {
			is_quoted = !is_quoted;
		} else if (!is_quoted && *at == '.') {
			while (at > copied && g_ascii_isdigit(at[-1]))
				at--;
			g_string_append_len(out, copied, at - copied);
			g_ascii_formatd(number, sizeof(number), "%.15g",
					g_ascii_strtod(at, &copied));
			g_string_append_printf(
				out, strpbrk(number, ".e") ? "%s" : "%s.0",
				number);
			at = copied - 1;
		}
	}
	g_string_append(out, copied);
}

/* Leaves the object open, and also a list at its end. */
static void append_json(GString *out, struct osm_pager *pager,
			JsonObject *answer)
{
	g_autoptr(GList) names = json_object_get_members(answer);

	for (GList *name = names; name; name = name->next) {
		JsonNode *value = json_object_get_member(answer, name->data);
		size_t start = out->len;

		if (continues_list(pager, name->data)) {
			append_json_value(out, value);
			out->str[start] = ','; /* In place of the bracket. */
		} else {
			g_string_append_printf(
				out, "%s%c\"%s\":", pager->open_list ? "]" : "",
				pager->members_sent++ ? ',' : '{',
				(char *)name->data);
			append_json_value(out, value);
		}
		pager->open_list = NULL;
		if (JSON_NODE_HOLDS_ARRAY(value)) {
			pager->open_list = g_intern_string(name->data);
			g_string_truncate(out, out->len - 1);
		}
	}
}

static char *cell_of(JsonNode *node)
{
	if (!node || !JSON_NODE_HOLDS_VALUE(node) ||
	    !g_strcmp0(json_node_get_string(node), ""))
		return g_strdup("-");
	switch (json_node_get_value_type(node)) {
	case G_TYPE_STRING:
		return json_node_dup_string(node);
	case G_TYPE_BOOLEAN:
		return g_strdup(json_node_get_boolean(node) ? "yes" : "no");
	case G_TYPE_DOUBLE:
		return g_strdup_printf("%.10g", json_node_get_double(node));
	default:
		return json_to_string(node, FALSE);
	}
}

/* Widens the columns to fit the row, or the heading if `row` is NULL. */
static void append_row(GString *out, int *widths, const GList *columns,
		       JsonObject *row)
{
	for (int i = 0; columns && i < OSM_MAX_COLUMNS;
	     columns = columns->next, i++) {
		g_autofree char *cell = row ? cell_of(json_object_get_member(
						      row, columns->data))
					    : g_ascii_strup(columns->data, -1);
		int length = (int)g_utf8_strlen(cell, -1);

		widths[i] = MAX(widths[i], length);
		if (out)
			g_string_append_printf(
				out, "%s%*s", cell,
				columns->next ? widths[i] - length + 2 : 0, "");
	}
	if (out)
		g_string_append_c(out, '\n');
}

static const char *text_of(JsonObject *row, const char *name)
{
	return json_object_has_member(row, name)
		       ? json_object_get_string_member(row, name)
		       : NULL;
}

static void collect_text(JsonArray *array, guint index, JsonNode *node,
			 void *texts)
{
	g_ptr_array_add(texts, (void *)json_node_get_string(node));
}

/* A fault has too many words for a table, so it gets a paragraph. */
static void append_fault(JsonArray *faults, guint index, JsonNode *node,
			 void *out)
{
	JsonObject *row = json_node_get_object(node);
	const char *since = text_of(row, "since"),
		   *reason = text_of(row, "reason");
	g_autoptr(GPtrArray) hosts = g_ptr_array_new();
	g_autofree char *folded = NULL;

	json_array_foreach_element(json_object_get_array_member(row, "hosts"),
				   collect_text, hosts);
	folded = osm_fold_names(hosts, MAX_HOSTS_BYTES);
	g_string_append_printf(out, "%s %s: %s%s%s (id %s)\n    %s\n",
			       text_of(row, "severity"), text_of(row, "kind"),
			       text_of(row, "subject"), since ? ", since " : "",
			       since ? since : "", text_of(row, "id"),
			       text_of(row, "message"));
	if (!strstr(text_of(row, "message"), folded))
		g_string_append_printf(out, "    Hosts: %s\n", folded);
	if (!reason)
		g_string_append_printf(out, "    To do: %s\n",
				       text_of(row, "advice"));
	else if (*reason)
		g_string_append_printf(out, "    Reason: %s\n", reason);
}

static void append_table(GString *out, int *widths, JsonArray *array,
			 bool with_heading)
{
	g_autoptr(GList) rows = json_array_get_elements(array);
	g_autoptr(GList) columns =
		json_object_get_members(json_node_get_object(rows->data));

	for (GList *row = rows; row; row = row->next)
		append_row(NULL, widths, columns,
			   json_node_get_object(row->data));
	if (with_heading)
		append_row(out, widths, columns, NULL);
	for (GList *row = rows; row; row = row->next)
		append_row(out, widths, columns,
			   json_node_get_object(row->data));
}

static char *title_of(const char *name)
{
	return g_strdelimit(g_strdup(name), "_", ' ');
}

static void append_list(GString *out, struct osm_pager *pager,
			JsonObject *answer, const char *name)
{
	JsonArray *rows = json_object_get_array_member(answer, name);
	g_autofree char *title = title_of(name);
	bool is_new = !continues_list(pager, name);

	if (!json_array_get_length(rows)) {
		g_string_append_printf(out, "%s: none\n", title);
		return;
	}
	/* A list of texts is a file's lines. */
	if (JSON_NODE_HOLDS_VALUE(json_array_get_element(rows, 0))) {
		for (unsigned i = 0; i < json_array_get_length(rows); i++)
			g_string_append_printf(
				out, "%s\n",
				json_array_get_string_element(rows, i));
		pager->open_list = g_intern_string(name);
		return;
	}
	/* A table needs no title if there is only "ok" beside it. */
	if (is_new && (pager->open_list || json_object_get_size(answer) > 2))
		g_string_append_printf(out, "%s%s:\n",
				       out->len || pager->open_list ? "\n" : "",
				       title);
	if (is_new)
		memset(pager->widths, 0, sizeof(pager->widths));
	if (json_object_has_member(json_array_get_object_element(rows, 0),
				   "places"))
		json_array_foreach_element(rows, append_fault, out);
	else
		append_table(out, pager->widths, rows, is_new);
	pager->open_list = g_intern_string(name);
}

/* The plain values come first. */
static void append_text(GString *out, struct osm_pager *pager,
			JsonObject *answer)
{
	g_autoptr(GList) names = json_object_get_members(answer);

	for (GList *name = names; name; name = name->next) {
		JsonNode *value = json_object_get_member(answer, name->data);
		g_autofree char *title = title_of(name->data);
		g_autofree char *cell = cell_of(value);

		if (!JSON_NODE_HOLDS_ARRAY(value) && !g_str_equal(title, "ok"))
			g_string_append_printf(out, "%s: %s\n", title, cell);
	}
	for (GList *name = names; name; name = name->next)
		if (JSON_NODE_HOLDS_ARRAY(
			    json_object_get_member(answer, name->data)))
			append_list(out, pager, answer, name->data);
}

static char *render(struct osm_pager *pager, JsonObject *answer, bool is_last)
{
	JsonNode *rest =
		pager->open_list
			? json_object_get_member(answer, pager->open_list)
			: NULL;
	GString *out = g_string_new(NULL);

	if (rest && !json_array_get_length(json_node_get_array(rest)))
		json_object_remove_member(answer, pager->open_list);
	(pager->is_json ? append_json : append_text)(out, pager, answer);
	if (pager->is_json && is_last)
		g_string_append(out, pager->open_list ? "]}\n" : "}\n");
	return g_string_free(out, FALSE);
}

char *osm_answer_json(JsonObject *answer)
{
	return render(&(struct osm_pager){ .is_json = true }, answer, true);
}

char *osm_answer_text(JsonObject *answer)
{
	return render(&(struct osm_pager){ .is_json = false }, answer, true);
}

static void send_page(struct osm_pager *pager, JsonObject *answer, bool is_last)
{
	g_autoptr(GList) names = json_object_get_members(answer);
	g_autofree char *page =
		pager->has_failed ? NULL : render(pager, answer, is_last);

	for (GList *name = names; name; name = name->next)
		json_object_remove_member(answer, name->data);
	pager->has_failed = !page || !g_output_stream_write_all(
					     pager->out, page, strlen(page),
					     NULL, pager->cancellable, NULL);
}

void osm_pager_step(struct osm_pager *pager, JsonObject *answer)
{
	if (pager && ++pager->rows % PAGE_ROWS == 0)
		send_page(pager, answer, false);
}

void osm_pager_finish(struct osm_pager *pager, JsonObject *answer)
{
	pager->has_refused = json_object_has_member(answer, "error");
	send_page(pager, answer, true);
}
