/*
 * Writes files off the loop, one after the other, in the order of asking. The
 * loop hands over a snapshot that nothing else changes, and hears the result.
 */
#ifndef COMPLIB_WRITER_H
#define COMPLIB_WRITER_H

#include "complib/job.h"

struct osm_write {
	/*
	 * If a write with this key has not begun yet, the new one takes its
	 * place in the queue, and the old one is released without its `done`.
	 * NULL supersedes nothing. The string outlives the write.
	 */
	const char *key;
	void *snapshot;
	/* Runs on a thread, and sets *error if it fails. May be NULL. */
	void (*write)(void *snapshot, const atomic_bool *cancelled,
		      GError **error);
	/* Runs in the loop afterwards; `error` is NULL on success. Optional. */
	void (*done)(void *data, void *snapshot, const GError *error);
	void *data;
	/* Frees the snapshot, in the loop. Optional. */
	GDestroyNotify release;
};

struct osm_writer;

struct osm_writer *osm_writer_new(struct osm_clock *clock);
/* Copies *write. With only `done` set, it waits for all earlier writes. */
void osm_writer_add(struct osm_writer *writer, const struct osm_write *write);
bool osm_writer_is_idle(const struct osm_writer *writer);
/*
 * Finishes the writes, waiting at most `bound` in real time, and frees the
 * writer. No `done` runs. Returns false if time ran out: then the write under
 * way is cancelled, keeps its snapshot, and the rest are dropped.
 */
bool osm_writer_close(struct osm_writer *writer, osm_time bound);

/* Replaces a file whole and durably. The error gives only the cause. */
bool osm_replace_file(const char *path, const GString *text, int mode,
		      GError **error);
/* Renames a damaged file. The caller frees the new path; NULL on a failure. */
char *osm_set_aside(const char *path);

#endif
