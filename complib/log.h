/* The log. A line has a time, a level, an event's name and a sentence. */
#ifndef COMPLIB_LOG_H
#define COMPLIB_LOG_H

#include "complib/clock.h"
#include "complib/notes.h"

/* The bits of log_flags. Warnings go with errors. */
enum {
	OSM_LOG_FLAG_ERROR = 0x01,
	OSM_LOG_FLAG_INFO = 0x02,
	OSM_LOG_FLAG_VERBOSE = 0x04,
	OSM_LOG_FLAG_DEBUG = 0x08,
	OSM_LOG_FLAG_FRAMES = 0x20,
	OSM_LOG_FLAG_ROUTING = 0x40,
	OSM_LOG_FLAG_SYSLOG = 0x80,
};

struct osm_log_options {
	const char *path; /* A file, "stdout" or "stderr". */
	unsigned flags;
};

typedef struct osm_log osm_log;

/* Borrows the clock until osm_log_close(). */
struct osm_log *osm_log_open(struct osm_clock *clock,
			     const struct osm_log_options *options,
			     GError **error);
void osm_log_close(struct osm_log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_log, osm_log_close)

/* `event` is a literal such as "link.down". The sentence gets escaped. */
G_GNUC_PRINTF(4, 5)
void osm_log_event(struct osm_log *log, enum osm_level level, const char *event,
		   const char *format, ...);
void osm_log_notes(struct osm_log *log, const struct osm_notes *notes);

#endif
