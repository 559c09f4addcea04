/*
 * The memory's file. A thread appends each change, and writes the file anew
 * once it has grown to twice what it needs.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "complib/error.h"
#include "complib/spool.h"
#include "opensm/memory/parts.h"

#define FORMAT "weft-memory "
#define HEAD FORMAT "1"

enum { SPARE_BYTES = 1 << 20, PAUSE_MS = 20, RETRY_S = 10, CLOSE_S = 3 };

struct save {
	char *path;
	GString *text;
	struct osm_recollection all; /* Empty if the text is to be appended. */
};

static void write_file(void *data, const atomic_bool *cancelled, GError **error)
{
	struct save *save = data;
	int fd, failure;

	if (save->all.roster) {
		g_string_assign(save->text, HEAD "\n");
		osm_recollection_write(&save->all, false, save->text);
		osm_recollection_clear(&save->all);
		osm_replace_file(save->path, save->text, 0640, error);
		return;
	}
	fd = open(save->path, O_WRONLY | O_APPEND | O_CLOEXEC);
	failure = fd < 0 ? errno
			 : osm_write_all(fd, save->text->str, save->text->len);
	if (fd >= 0)
		close(fd);
	if (failure)
		osm_fail(error, failure, "%s", g_strerror(failure));
}

static void free_save(void *data)
{
	struct save *save = data;

	osm_recollection_clear(&save->all);
	g_string_free(save->text, TRUE);
	g_free(save->path);
	g_free(save);
}

static void saved(void *data, void *snapshot, const GError *error)
{
	struct osm_memory *memory = data;
	const struct save *save = snapshot;
	bool was_whole = !memory->file_size;
	g_auto(osm_notes) notes = { 0 };

	memory->file_size += save->text->len;
	if (was_whole)
		memory->compact_size = save->text->len;
	memory->must_rewrite |= error != NULL;
	if (error && was_whole)
		osm_note(
			&notes, OSM_LOG_WARNING, "memory.unsaved",
			"Cannot write %s: %s. The subnet runs on, but a restart would lose the latest events and absences.",
			save->path, error->message);
	if (notes.count)
		osm_timer_start(&memory->save_timer, OSM_SECONDS(RETRY_S));
	else if (memory->must_rewrite || memory->unsaved->len)
		osm_timer_start(&memory->save_timer, OSM_MS(PAUSE_MS));
	if (was_whole)
		osm_faults_report(memory->faults, OSM_CHECK_MEMORY, &notes);
}

static void start_save(void *data)
{
	struct osm_memory *memory = data;
	struct save *save = g_new0(struct save, 1);

	save->path = g_strdup(memory->path);
	save->text = memory->unsaved;
	memory->unsaved = g_string_new(NULL);
	if (memory->must_rewrite) {
		save->all = osm_memory_recollect(memory);
		memory->file_size = 0;
		memory->must_rewrite = false;
	}
	osm_writer_add(memory->writer,
		       &(struct osm_write){ .snapshot = save,
					    .write = write_file,
					    .done = saved,
					    .data = memory,
					    .release = free_save });
}

void osm_memory_save_soon(struct osm_memory *memory, const GString *lines)
{
	if (!memory->path)
		return;
	memory->must_rewrite |=
		memory->file_size + memory->unsaved->len + lines->len >
		2 * memory->compact_size + SPARE_BYTES;
	if (!memory->must_rewrite)
		g_string_append_len(memory->unsaved, lines->str,
				    (gssize)lines->len);
	if (osm_writer_is_idle(memory->writer) &&
	    !osm_timer_running(&memory->save_timer))
		osm_timer_start(&memory->save_timer, OSM_MS(PAUSE_MS));
}

void osm_memory_finish_saving(struct osm_memory *memory)
{
	osm_timer_stop(&memory->save_timer);
	if (memory->path && (memory->must_rewrite || memory->unsaved->len))
		start_save(memory);
	osm_writer_close(memory->writer, OSM_SECONDS(CLOSE_S));
	g_string_free(memory->unsaved, TRUE);
	g_free(memory->path);
}

/* Returns the number of the first line that makes no sense, or 0. */
static unsigned take_lines(struct osm_memory *memory, char *text, size_t size)
{
	char *line = text, *end;
	unsigned bad = 0;

	for (unsigned number = 1;
	     (end = memchr(line, '\n', text + size - line));
	     line = end + 1, number++) {
		end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
		if (line[strspn(line, " \t")] &&
		    !(number == 1 ? g_str_equal(g_strchomp(line), HEAD)
				  : osm_memory_apply(memory, line)) &&
		    !bad)
			bad = number;
	}
	/*
	 * A crash may have cut the last line short, which is no damage. The
	 * first is written with the file, so it is always whole.
	 */
	if (size && line == text)
		bad = 1;
	memory->must_rewrite = bad || !size || line < text + size;
	memory->file_size = size;
	return bad;
}

static void note_last_awake(struct osm_memory *memory)
{
	g_autoptr(GPtrArray) events = osm_memory_events(memory);

	if (events->len)
		memory->last_awake =
			((struct osm_event *)events->pdata[events->len - 1])
				->line->date;
}

void osm_memory_load(struct osm_memory *memory, const char *folder,
		     struct osm_notes *notes)
{
	g_autofree char *text = NULL, *aside = NULL;
	unsigned bad;
	size_t size;

	memory->unsaved = g_string_new(NULL);
	memory->writer = osm_writer_new(memory->clock);
	memory->must_rewrite = true;
	osm_timer_init(&memory->save_timer, memory->clock, start_save, memory);
	memory->path = folder ? g_build_filename(folder, "memory", NULL) : NULL;
	if (!folder || !g_file_test(memory->path, G_FILE_TEST_IS_REGULAR) ||
	    !g_file_get_contents(memory->path, &text, &size, NULL))
		return;
	if (g_str_has_prefix(text, FORMAT) &&
	    g_ascii_strtoull(text + strlen(FORMAT), NULL, 10) > 1) {
		osm_note(
			notes, OSM_LOG_WARNING, "state.newer",
			"%s is from a later release, and is left as it is. A restart will lose events and absences until it is moved away.",
			memory->path);
		g_clear_pointer(&memory->path, g_free);
		return;
	}
	bad = take_lines(memory, text, size);
	note_last_awake(memory);
	aside = bad ? osm_set_aside(memory->path) : NULL;
	if (aside)
		osm_note(
			notes, OSM_LOG_WARNING, "state.damaged",
			"%s is damaged: line %u makes no sense. What is sound in it is used, and it is kept as %s.",
			memory->path, bad, aside);
}
