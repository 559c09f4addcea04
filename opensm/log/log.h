/* The log. A line has a time, a level, an event's name and a sentence. */
#ifndef OPENSM_LOG_LOG_H
#define OPENSM_LOG_LOG_H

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

};

enum osm_log_format { OSM_LOG_TEXT, OSM_LOG_JSON };

struct osm_log_options {
	const char *path; /* A file, "stdout", "stderr" or "syslog". */
	unsigned flags;
	enum osm_log_format format;
	unsigned max_mib;   /* 0 for no limit. */
	bool erase;	    /* Start the file anew. */
	const char *prefix; /* For syslog; or NULL. */
};

typedef struct osm_log osm_log;

/* Borrows the clock until osm_log_close(). */
struct osm_log *osm_log_open(struct osm_clock *clock,
			     const struct osm_log_options *options,
			     GError **error);
void osm_log_close(struct osm_log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_log, osm_log_close)

/* Opens the log anew with these options. On failure it stays as it was. */
bool osm_log_reopen(struct osm_log *log, const struct osm_log_options *options,
		    GError **error);
/* Whether the log is this process's standard output or error. */
bool osm_log_is_stream(const struct osm_log *log);

/* `event` is a literal such as "link.down". The sentence gets escaped. */
G_GNUC_PRINTF(4, 5)
void osm_log_event(struct osm_log *log, enum osm_level level, const char *event,
		   const char *format, ...);
void osm_log_notes(struct osm_log *log, const struct osm_notes *notes);
/* Logs the notes that are not among `said`, then moves all of them there. */
void osm_log_news(struct osm_log *log, struct osm_notes *said,
		  struct osm_notes *notes);

/* Gets each line but for those of debugging, as JSON. */
typedef void osm_log_listener(void *data, const char *line);
/* There is one listener, or NULL. Returns the latest lines, which stay the
 * log's. */
const GQueue *osm_log_listen(struct osm_log *log, osm_log_listener *listener,
			     void *data);
/* To be read or changed until the log is opened anew. */
unsigned *osm_log_flags(struct osm_log *log);

#endif
