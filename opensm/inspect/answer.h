/*
 * What a command answers: a JSON object of plain values and
 * tables, which are lists of objects. "ok" is its verdict, and "error" says why
 * it could not be carried out.
 */
#ifndef OPENSM_INSPECT_ANSWER_H
#define OPENSM_INSPECT_ANSWER_H

#include <json-glib/json-glib.h>
#include <stdbool.h>

#include "complib/notes.h"

/*
 * Sets the members that `fields` names, as in "name:s lid:u", and returns the
 * object. The letters are s for text, which gets escaped and may be NULL, u for
 * an unsigned, U for a uint64_t, g for a GUID, x for an unsigned in
 * hexadecimal, f for a double and b for a bool.
 */
JsonObject *osm_answer_set(JsonObject *object, const char *fields, ...);
/* The answer's list of that name, made on first use. */
JsonArray *osm_answer_list(JsonObject *answer, const char *name);
/* A new row in that list. */
JsonObject *osm_answer_row(JsonObject *answer, const char *list);
/* Returns false. */
G_GNUC_PRINTF(2, 3)
bool osm_answer_refuse(JsonObject *answer, const char *format, ...);
/* Adds the errors and warnings to the list "findings". */
void osm_answer_notes(JsonObject *answer, const struct osm_notes *notes);

/* One line of JSON, or lines for people. The caller frees them. */
char *osm_answer_json(JsonObject *answer);
char *osm_answer_text(JsonObject *answer);

#endif
