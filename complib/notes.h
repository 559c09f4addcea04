/*
 * What a function that does no I/O has to say: parsers and planners collect
 * notes, and their caller decides where they go.
 */
#ifndef COMPLIB_NOTES_H
#define COMPLIB_NOTES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum osm_level {
	OSM_LOG_ERROR,
	OSM_LOG_WARNING,
	OSM_LOG_INFO,
	OSM_LOG_VERBOSE,
	OSM_LOG_DEBUG,
};

/* Names a port for as long as its node exists. Port 0 stands for the node. */
struct osm_port_ref {
	uint64_t node_guid;
	uint8_t port;
};

struct osm_note {
	enum osm_level level;
	/* A literal such as "link.down", which users' scripts match. */
	const char *event;
	char *text; /* One line. */
	/* The device that the note is about; zero if there is none. */
	struct osm_port_ref subject;
};

typedef struct osm_notes {
	struct osm_note *at;
	unsigned count;
	unsigned errors;
	GArray *array; /* Private; it holds `at`. */
} osm_notes;

/* Zeroed notes are empty: g_auto(osm_notes) notes = { 0 }; */
void osm_notes_clear(struct osm_notes *notes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(osm_notes, osm_notes_clear)

/* Adds a note about one port or node. */
G_GNUC_PRINTF(5, 6)
void osm_note_about(struct osm_notes *notes, struct osm_port_ref subject,
		    enum osm_level level, const char *event, const char *format,
		    ...);
#define osm_note(notes, ...) \
	osm_note_about(notes, (struct osm_port_ref){ 0 }, __VA_ARGS__)
void osm_notes_append(struct osm_notes *notes, const struct osm_notes *more);

const char *osm_level_name(enum osm_level level);

/* A line "level: text" for each note, escaped. The caller frees it. */
char *osm_notes_text(const struct osm_notes *notes);

#endif
