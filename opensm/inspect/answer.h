/*
 * What a command answers: a JSON object of plain values and of tables, which
 * are lists of objects. "ok" is its verdict, and "error" says why it could not
 * be carried out.
 */
#ifndef OPENSM_INSPECT_ANSWER_H
#define OPENSM_INSPECT_ANSWER_H

#include <gio/gio.h>
#include <json-glib/json-glib.h>
#include <stdbool.h>

#include "complib/notes.h"

struct osm_member {
	const char *name;
	JsonNode *value;
};

/* The text gets escaped. NULL gives JSON's null. */
struct osm_member osm_string(const char *name, const char *text);
G_GNUC_PRINTF(2, 3)
struct osm_member osm_formatted(const char *name, const char *format, ...);
struct osm_member osm_integer(const char *name, uint64_t value);
/* These two are strings, of 16 and of 4 hexadecimal digits. */
struct osm_member osm_guid(const char *name, uint64_t guid);
struct osm_member osm_hex(const char *name, unsigned value);
/* Rounded to three decimals. */
struct osm_member osm_real(const char *name, double value);
struct osm_member osm_boolean(const char *name, bool value);

/* As in osm_answer_set(row, osm_integer("lid", 7), ...). Returns the object. */
#define osm_answer_set(object, ...) \
	osm_answer_take(object, (struct osm_member[]){ __VA_ARGS__, { NULL } })
JsonObject *osm_answer_take(JsonObject *object,
			    const struct osm_member *members);
/* The answer's list of that name, made on first use. */
JsonArray *osm_answer_list(JsonObject *answer, const char *name);
/* A new row in that list. */
JsonObject *osm_answer_row(JsonObject *answer, const char *list);
/* Adds a row with those members, and returns it. */
#define osm_answer_add(answer, list, ...) \
	osm_answer_set(osm_answer_row(answer, list), __VA_ARGS__)
/* Returns false. */
G_GNUC_PRINTF(2, 3)
bool osm_answer_refuse(JsonObject *answer, const char *format, ...);
/* Adds the errors and warnings to the list "findings". */
void osm_answer_notes(JsonObject *answer, const struct osm_notes *notes);

/* One line of JSON, or lines for people. The caller frees them. */
char *osm_answer_json(JsonObject *answer);
char *osm_answer_text(JsonObject *answer);

enum { OSM_MAX_COLUMNS = 32 };

/* Sends an answer in pages while it is being made. Writing blocks. */
struct osm_pager {
	GOutputStream *out;
	GCancellable *cancellable;
	bool is_json;
	bool has_failed;
	bool has_refused; /* The answer that it has finished had an error. */
	/* Private. */
	unsigned rows, members_sent;
	const char *open_list; /* Interned. The next page may continue it. */
	int widths[OSM_MAX_COLUMNS];
};

/*
 * Call this after each row of a long list. Now and then it sends all that the
 * answer holds, and empties it. So what was added before must be final, except
 * that the last list may grow. Without a pager, the answer stays whole.
 */
void osm_pager_step(struct osm_pager *pager, JsonObject *answer);
void osm_pager_finish(struct osm_pager *pager, JsonObject *answer);

#endif
