#include "opensm/inspect/answer.h"

#include <inttypes.h>

#include "complib/text.h"

struct osm_member osm_string(const char *name, const char *text)
{
	g_autoptr(GString) safe = g_string_new(NULL);

	if (!text)
		return (struct osm_member){ name,
					    json_node_new(JSON_NODE_NULL) };
	osm_text_escape(safe, text, "");
	return (struct osm_member){
		name, json_node_init_string(json_node_alloc(), safe->str)
	};
}

struct osm_member osm_formatted(const char *name, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	return osm_string(name, text);
}

struct osm_member osm_integer(const char *name, uint64_t value)
{
	return (struct osm_member){ name, json_node_init_int(json_node_alloc(),
							     (gint64)value) };
}

struct osm_member osm_guid(const char *name, uint64_t guid)
{
	return osm_formatted(name, "0x%016" PRIx64, guid);
}

struct osm_member osm_hex(const char *name, unsigned value)
{
	return osm_formatted(name, "0x%04x", value);
}

struct osm_member osm_real(const char *name, double value)
{
	double rounded = (double)(gint64)(value * 1000 + 0.5) / 1000;

	return (struct osm_member){ name, json_node_init_double(
						  json_node_alloc(), rounded) };
}

struct osm_member osm_boolean(const char *name, bool value)
{
	return (struct osm_member){ name, json_node_init_boolean(
						  json_node_alloc(), value) };
}

JsonObject *osm_answer_take(JsonObject *object,
			    const struct osm_member *members)
{
	for (; members->name; members++)
		json_object_set_member(object, members->name, members->value);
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
	osm_answer_set(answer, osm_boolean("ok", false),
		       osm_string("error", why));
	return false;
}

void osm_answer_notes(JsonObject *answer, const struct osm_notes *notes)
{
	osm_answer_list(answer, "findings");
	for (const struct osm_note *note = notes->at;
	     note && note < notes->at + notes->count; note++)
		if (note->level <= OSM_LOG_WARNING)
			osm_answer_add(answer, "findings",
				       osm_string("level",
						  osm_level_name(note->level)),
				       osm_string("event", note->event),
				       osm_string("message", note->text));
}
