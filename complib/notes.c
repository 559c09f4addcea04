#include "complib/notes.h"

#include "complib/text.h"

void osm_notes_append(struct osm_notes *notes, const struct osm_notes *more)
{
	for (unsigned i = 0; i < more->count; i++)
		osm_note(notes, more->at[i].level, more->at[i].event, "%s",
			 more->at[i].text);
}

void osm_notes_clear(struct osm_notes *notes)
{
	for (unsigned i = 0; i < notes->count; i++)
		g_free(notes->at[i].text);
	g_clear_pointer(&notes->array, g_array_unref);
	*notes = (struct osm_notes){ 0 };
}

void osm_note_about(struct osm_notes *notes, struct osm_port_ref subject,
		    enum osm_level level, const char *event, const char *format,
		    ...)
{
	struct osm_note note = { .level = level,
				 .event = event,
				 .subject = subject };
	va_list args;

	va_start(args, format);
	note.text = g_strdup_vprintf(format, args);
	va_end(args);
	if (!notes->array)
		notes->array = g_array_new(FALSE, FALSE, sizeof(note));
	g_array_append_val(notes->array, note);
	notes->at = (struct osm_note *)notes->array->data;
	notes->count = notes->array->len;
	notes->errors += level == OSM_LOG_ERROR;
}

const char *osm_level_name(enum osm_level level)
{
	static const char *const names[] = { "error", "warning", "info",
					     "verbose", "debug" };

	return names[level];
}

char *osm_notes_text(const struct osm_notes *notes)
{
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < notes->count; i++) {
		g_string_append_printf(
			text, "%s: ", osm_level_name(notes->at[i].level));
		osm_text_escape(text, notes->at[i].text, "");
		g_string_append_c(text, '\n');
	}
	return g_string_free(text, FALSE);
}
