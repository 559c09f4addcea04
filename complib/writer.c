#include "complib/writer.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "complib/error.h"

struct osm_writer {
	struct osm_clock *clock;
	GQueue waiting; /* Of struct osm_write. */
	struct osm_write *current;
	struct osm_job *job;
	GError *error; /* Of the current write. */
	bool is_closing;
};

static void free_write(void *data)
{
	struct osm_write *write = data;

	if (write->release)
		write->release(write->snapshot);
	g_free(write);
}

static void write_current(void *data, const atomic_bool *cancelled)
{
	struct osm_writer *writer = data;
	const struct osm_write *write = writer->current;

	if (write->write)
		write->write(write->snapshot, cancelled, &writer->error);
}

static void start_next(struct osm_writer *writer);

static void written(void *data)
{
	struct osm_writer *writer = data;
	struct osm_write *write = g_steal_pointer(&writer->current);
	g_autoptr(GError) error = g_steal_pointer(&writer->error);

	writer->job = NULL;
	start_next(writer);
	/* The callback comes last, since it may close the writer. */
	if (write->done && !writer->is_closing)
		write->done(write->data, write->snapshot, error);
	free_write(write);
}

static void start_next(struct osm_writer *writer)
{
	if (writer->job || !writer->waiting.length)
		return;
	writer->current = g_queue_pop_head(&writer->waiting);
	writer->job =
		osm_job_start(writer->clock, write_current, written, writer);
}

struct osm_writer *osm_writer_new(struct osm_clock *clock)
{
	struct osm_writer *writer = g_new0(struct osm_writer, 1);

	writer->clock = clock;
	return writer;
}

void osm_writer_add(struct osm_writer *writer, const struct osm_write *write)
{
	struct osm_write *copy = g_memdup2(write, sizeof(*write));

	for (GList *at = writer->waiting.head; at && write->key; at = at->next)
		if (!g_strcmp0(((struct osm_write *)at->data)->key,
			       write->key)) {
			free_write(at->data);
			at->data = copy;
			return;
		}
	g_queue_push_tail(&writer->waiting, copy);
	start_next(writer);
}

bool osm_writer_is_idle(const struct osm_writer *writer)
{
	return !writer->job;
}

static void free_writer(void *data)
{
	struct osm_writer *writer = data;

	g_clear_pointer(&writer->current, free_write);
	g_clear_error(&writer->error);
	g_free(writer);
}

bool osm_writer_close(struct osm_writer *writer, osm_time bound)
{
	int64_t deadline = g_get_monotonic_time() + bound;

	writer->is_closing = true;
	while (writer->job && osm_job_finish(writer->job, deadline))
		;
	if (!writer->job) {
		free_writer(writer);
		return true;
	}
	g_queue_clear_full(&writer->waiting, free_write);
	osm_job_abandon(writer->job, free_writer);
	return false;
}

bool osm_replace_file(const char *path, const GString *text, int mode,
		      GError **error)
{
	g_autoptr(GError) failure = NULL;
	const char *cause;

	if (g_file_set_contents_full(path, text->str, (gssize)text->len,
				     G_FILE_SET_CONTENTS_CONSISTENT |
					     G_FILE_SET_CONTENTS_DURABLE,
				     mode, &failure))
		return !chmod(path, mode) ||
		       osm_fail(error, errno, "%s", g_strerror(errno));
	/* GLib's message names a temporary file, which differs every time. */
	cause = strrchr(failure->message, ':');
	return osm_fail(error, EIO, "%s", cause ? cause + 2 : failure->message);
}

char *osm_set_aside(const char *path)
{
	g_autofree char *aside = g_strconcat(path, ".damaged", NULL);

	for (unsigned n = 2; g_file_test(aside, G_FILE_TEST_EXISTS); n++) {
		g_free(aside);
		aside = g_strdup_printf("%s.damaged.%u", path, n);
	}
	return rename(path, aside) ? NULL : g_steal_pointer(&aside);
}
