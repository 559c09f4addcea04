/*
 * The charter on the disk, and the record of who moved which port. They have a
 * writer of their own, so an edit never waits behind the large state files.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "complib/text.h"
#include "opensm/tenants/parts.h"

#define HEAD "weft-tenants "

enum {
	FORMAT = 1,
	MAX_MIB = 1024,
	MAX_RECORD_BYTES = 64 << 20,
	STALL_S = 3,
	RETRY_S = 10,
};

struct save {
	char *folder;
	GString *text;
	osm_charter *charter;
	uint64_t revision;
};

static bool read_head(struct osm_own_file *own, char *line, GError **error)
{
	uint64_t numbers[5];

	if (!g_str_has_prefix(line, HEAD))
		return osm_fail(error, EINVAL,
				"it does not start with its format");
	line += strlen(HEAD);
	for (unsigned i = 0; i < G_N_ELEMENTS(numbers); i++) {
		if (!line ||
		    !osm_text_number(strsep(&line, " "), 10, numbers + i))
			return osm_fail(error, EINVAL, "line 1 makes no sense");
		if (*numbers > FORMAT)
			return osm_fail(error, ENOTSUP,
					"it has format %" PRIu64
					", from a later release",
					*numbers);
	}
	*own = (struct osm_own_file){ .digest = numbers[1],
				      .digest_when_in_force = numbers[2],
				      .is_due = numbers[3],
				      .was_master = numbers[4] };
	return true;
}

static bool read_charter(struct osm_tenants *t, const char *path,
			 GError **error)
{
	g_autofree char *text = osm_text_read(path, MAX_MIB, error);
	enum osm_charter_reading reading = OSM_CHARTER_GOES_ON;
	char *rest = text;
	unsigned number = 1;

	if (!text ||
	    !read_head(&t->own, g_strchomp(strsep(&rest, "\n")), error))
		return false;
	for (; rest && reading == OSM_CHARTER_GOES_ON; number++)
		reading = osm_charter_read(t->charter,
					   g_strchomp(strsep(&rest, "\n")));
	return reading == OSM_CHARTER_ENDED ||
	       osm_fail(error, EINVAL,
			"line %u makes no sense, or is cut short", number);
}

/* Half a charter could lack a removal, so nothing of a damaged one is used. */
bool osm_tenants_open(struct osm_tenants *t, struct osm_notes *notes)
{
	g_autofree char *path =
		t->folder ? g_build_filename(t->folder, "tenants", NULL) : NULL;
	g_autofree char *aside = NULL;
	g_autoptr(GError) error = NULL;

	t->charter = osm_charter_copy(NULL);
	if (!path || read_charter(t, path, &error) || error->code == ENOENT) {
		t->stored = osm_charter_stamp(t->charter);
		return true;
	}
	g_ptr_array_set_size(t->charter, 0);
	t->own = (struct osm_own_file){ 0 };
	if (error->code == ENOTSUP) {
		osm_note(
			notes, OSM_LOG_ERROR, "state.newer",
			"Cannot use %s: %s. Run that release, or move the file away.",
			path, error->message);
		return false;
	}
	t->has_lost_edits = true;
	aside = t->clock ? osm_set_aside(path) : NULL;
	osm_note(
		notes, OSM_LOG_WARNING, "state.damaged",
		"%s is damaged: %s. Unless another manager has them, the edits of partitions are lost. It is kept as %s.",
		path, error->message, aside ? aside : path);
	return true;
}

static void write_charter(void *data, const atomic_bool *cancelled,
			  GError **error)
{
	struct save *save = data;
	g_autofree char *path = g_build_filename(save->folder, "tenants", NULL);

	osm_charter_write(save->text, "", NULL, save->charter);
	osm_replace_file(path, save->text, 0600, error);
}

static void append_record(void *data, const atomic_bool *cancelled,
			  GError **error)
{
	struct save *save = data;
	g_autofree char *path =
		g_build_filename(save->folder, "tenants.log", NULL);
	g_autofree char *older = g_strconcat(path, ".1", NULL);
	struct stat status;
	int fd;

	if (!stat(path, &status) && status.st_size > MAX_RECORD_BYTES)
		(void)rename(path, older);
	errno = ENOSPC;
	fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
	if (fd < 0 ||
	    write(fd, save->text->str, save->text->len) !=
		    (ssize_t)save->text->len ||
	    fsync(fd))
		osm_fail(error, errno, "%s", g_strerror(errno));
	if (fd >= 0)
		close(fd);
}

static void free_save(void *data)
{
	struct save *save = data;

	g_clear_pointer(&save->charter, g_ptr_array_unref);
	g_string_free(save->text, TRUE);
	g_free(save->folder);
	g_free(save);
}

static void report(struct osm_tenants *t, const char *cause)
{
	g_auto(osm_notes) notes = { 0 };

	if (cause)
		osm_note(
			&notes, OSM_LOG_WARNING, "state.unsaved",
			"Cannot write %s/tenants: %s. The subnet runs on, but a restart could lose changes to the partitions.",
			t->folder, cause);
	osm_faults_report(t->faults, OSM_CHECK_TENANTS_FILE, &notes);
}

static void charter_written(void *data, void *snapshot, const GError *error)
{
	struct osm_tenants *t = data;
	const struct save *save = snapshot;

	t->is_stalled = false;
	report(t, error ? error->message : NULL);
	if (error)
		osm_timer_start(&t->retry_timer, OSM_SECONDS(RETRY_S));
	else
		t->stored = osm_charter_stamp(save->charter);
	t->saved_revision = MAX(t->saved_revision, save->revision);
	if (t->saved_revision == t->revision)
		osm_timer_stop(&t->stall_timer);
	else
		osm_timer_start(&t->stall_timer, OSM_SECONDS(STALL_S));
	if (t->draft)
		osm_timer_start(&t->commit_timer, 0);
	t->saved(t->data);
}

static void record_written(void *data, void *snapshot, const GError *error)
{
	const struct osm_tenants *t = data;

	if (error)
		osm_log_event(t->log, OSM_LOG_WARNING, "state.unsaved",
			      "Cannot add to %s/tenants.log: %s.", t->folder,
			      error->message);
}

/* A removal must reach the ports even while the disk hangs. */
static void stalled(void *data)
{
	struct osm_tenants *t = data;

	t->is_stalled = true;
	report(t, "the disk does not answer");
	t->saved_revision = t->revision;
	if (t->draft)
		osm_timer_start(&t->commit_timer, 0);
	t->saved(t->data);
}

static void retry(void *t)
{
	osm_tenants_save(t);
}

void osm_tenants_start_saving(struct osm_tenants *t)
{
	t->writer = osm_writer_new(t->clock);
	osm_timer_init(&t->stall_timer, t->clock, stalled, t);
	osm_timer_init(&t->retry_timer, t->clock, retry, t);
}

static struct save *new_save(const struct osm_tenants *t)
{
	struct save *save = g_new0(struct save, 1);

	save->folder = g_strdup(t->folder);
	save->text = g_string_new(NULL);
	return save;
}

void osm_tenants_save_record(struct osm_tenants *t)
{
	struct save *save;

	if (!t->folder || !t->record.count)
		return;
	save = new_save(t);
	for (unsigned i = 0; i < t->record.count; i++) {
		const struct osm_note *note = &t->record.at[i];
		g_autofree struct osm_log_line *line =
			osm_log_line_new(osm_clock_date(t->clock), note->level,
					 note->event, note->text);
		g_autofree char *text = osm_log_line_format(line, OSM_LOG_TEXT);

		g_string_append(save->text, text);
	}
	osm_writer_add(t->writer, &(struct osm_write){ .snapshot = save,
						       .write = append_record,
						       .done = record_written,
						       .data = t,
						       .release = free_save });
}

void osm_tenants_save(struct osm_tenants *t)
{
	struct save *save;

	if (!t->folder) {
		t->saved_revision = t->revision;
		t->stored = osm_charter_stamp(t->charter);
		return;
	}
	save = new_save(t);
	save->charter = g_ptr_array_ref(t->charter);
	save->revision = t->revision;
	g_string_printf(save->text, HEAD "%d 0x%x 0x%x %d %d\n", FORMAT,
			t->own.digest, t->own.digest_when_in_force,
			t->own.is_due, t->own.was_master);
	osm_timer_stop(&t->retry_timer);
	if (t->is_stalled)
		t->saved_revision = t->revision;
	else if (!osm_timer_running(&t->stall_timer))
		osm_timer_start(&t->stall_timer, OSM_SECONDS(STALL_S));
	osm_writer_add(t->writer, &(struct osm_write){ .key = "tenants",
						       .snapshot = save,
						       .write = write_charter,
						       .done = charter_written,
						       .data = t,
						       .release = free_save });
}

void osm_tenants_close(struct osm_tenants *t)
{
	if (t->writer) {
		osm_timer_stop(&t->commit_timer);
		osm_timer_stop(&t->stall_timer);
		osm_timer_stop(&t->retry_timer);
		osm_writer_close(t->writer, OSM_SECONDS(STALL_S));
	}
	g_clear_pointer(&t->charter, g_ptr_array_unref);
	g_clear_pointer(&t->draft, g_ptr_array_unref);
	g_clear_pointer(&t->masters, g_ptr_array_unref);
	osm_policy_unref(t->policy);
	osm_policy_unref(t->file);
	osm_policy_unref(t->bound_file);
	osm_policy_unref(t->own.rules);
	osm_notes_clear(&t->record);
}
