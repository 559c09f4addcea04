#include "opensm/inspect/answer.h"

#include <inttypes.h>
#include <string.h>

#include "complib/text.h"

static JsonNode *text_node(const char *text)
{
	g_autoptr(GString) safe = g_string_new(NULL);

	if (!text)
		return json_node_new(JSON_NODE_NULL);
	osm_text_escape(safe, text, "");
	return json_node_init_string(json_node_alloc(), safe->str);
}

static JsonNode *next_value(char kind, va_list *args)
{
	char text[24];

	switch (kind) {
	case 's':
		return text_node(va_arg(*args, const char *));
	case 'u':
	case 'U':
		return json_node_init_int(
			json_node_alloc(),
			kind == 'u' ? va_arg(*args, unsigned)
				    : (gint64)va_arg(*args, uint64_t));
	case 'g':
	case 'x':
		g_snprintf(text, sizeof(text), "0x%0*" PRIx64,
			   kind == 'g' ? 16 : 4,
			   kind == 'g' ? va_arg(*args, uint64_t)
				       : va_arg(*args, unsigned));
		return text_node(text);
	case 'f':
		return json_node_init_double(
			json_node_alloc(),
			(double)(gint64)(va_arg(*args, double) * 1000 + 0.5) /
				1000);
	case 'b':
		return json_node_init_boolean(json_node_alloc(),
					      va_arg(*args, int) != 0);
	default:
		g_assert_not_reached();
	}
}

JsonObject *osm_answer_set(JsonObject *object, const char *fields, ...)
{
	va_list args;

	va_start(args, fields);
	for (const char *colon; (colon = strchr(fields, ':'));
	     fields = colon + 2 + (colon[2] == ' ')) {
		g_autofree char *name = g_strndup(fields, colon - fields);

		json_object_set_member(object, name,
				       next_value(colon[1], &args));
	}
	va_end(args);
	return object;
}

JsonArray *osm_answer_list(JsonObject *answer, const char *name)
{
	if (!json_object_has_member(answer, name))
		json_object_set_array_member(answer, name, json_array_new());
	return json_object_get_array_member(answer, name);
}

JsonObject *osm_answer_row(JsonObject *answer, const char *list)
{
	JsonObject *row = json_object_new();

	json_array_add_object_element(osm_answer_list(answer, list), row);
	return row;
}

bool osm_answer_refuse(JsonObject *answer, const char *format, ...)
{
	g_autofree char *why = NULL;
	va_list args;

	va_start(args, format);
	why = g_strdup_vprintf(format, args);
	va_end(args);
	osm_answer_set(answer, "ok:b error:s", false, why);
	return false;
}

void osm_answer_notes(JsonObject *answer, const struct osm_notes *notes)
{
	osm_answer_list(answer, "findings");
	for (const struct osm_note *note = notes->at;
	     note && note < notes->at + notes->count; note++)
		if (note->level <= OSM_LOG_WARNING)
			osm_answer_set(osm_answer_row(answer, "findings"),
				       "level:s event:s message:s",
				       osm_level_name(note->level), note->event,
				       note->text);
}

char *osm_answer_json(JsonObject *answer)
{
	g_autoptr(JsonNode) root =
		json_node_init_object(json_node_alloc(), answer);
	g_autofree char *text = json_to_string(root, FALSE);

	return g_strconcat(text, "\n", NULL);
}

static char *cell_of(JsonNode *node)
{
	GType type = node && JSON_NODE_HOLDS_VALUE(node)
			     ? json_node_get_value_type(node)
			     : G_TYPE_NONE;

	if (type == G_TYPE_STRING)
		return json_node_dup_string(node);
	if (type == G_TYPE_BOOLEAN)
		return g_strdup(json_node_get_boolean(node) ? "yes" : "no");
	if (type == G_TYPE_DOUBLE)
		return g_strdup_printf("%.10g", json_node_get_double(node));
	return type == G_TYPE_NONE ? g_strdup("-")
				   : json_to_string(node, FALSE);
}

/* Goes over the rows twice: for the widths, then to write them. */
static void add_table(GString *out, JsonArray *rows)
{
	g_autoptr(GList) names =
		json_object_get_members(json_array_get_object_element(rows, 0));
	g_autofree long *widths = g_new0(long, g_list_length(names) + 1);
	unsigned count = json_array_get_length(rows) + 1;

	for (unsigned step = 0; step < 2 * count; step++) {
		unsigned row = step < count ? step : step - count;
		long *width = widths;

		for (GList *name = names; name; name = name->next, width++) {
			g_autofree char *cell =
				row ? cell_of(json_object_get_member(
					      json_array_get_object_element(
						      rows, row - 1),
					      name->data))
				    : g_ascii_strup(name->data, -1);
			long length = g_utf8_strlen(cell, -1);

			*width = MAX(*width, length);
			if (step >= count)
				g_string_append_printf(
					out, "%s%*s", cell,
					name->next ? (int)(*width - length + 2)
						   : 1,
					name->next ? "" : "\n");
		}
	}
}

char *osm_answer_text(JsonObject *answer)
{
	g_autoptr(GList) names = json_object_get_members(answer);
	GString *out = g_string_new(NULL);

	/* The plain values come first. */
	for (int lists = 0; lists < 2; lists++)
		for (GList *name = names; name; name = name->next) {
			JsonNode *node =
				json_object_get_member(answer, name->data);
			g_autofree char *title = g_strdelimit(
						g_strdup(name->data), "_", ' '),
					*cell = cell_of(node);

			if (g_str_equal(title, "ok") ||
			    lists != JSON_NODE_HOLDS_ARRAY(node))
				continue;
			if (!lists) {
				g_string_append_printf(out, "%s: %s\n", title,
						       cell);
			} else if (!json_array_get_length(
					   json_node_get_array(node))) {
				g_string_append_printf(out, "%s: none\n",
						       title);
			} else {
				if (json_object_get_size(answer) > 2)
					g_string_append_printf(
						out, "%s%s:\n",
						out->len ? "\n" : "", title);
				add_table(out, json_node_get_array(node));
			}
		}
	return g_string_free(out, FALSE);
}
