#include "opensm/registry/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "complib/error.h"
#include "complib/text.h"

#define HEADER "weft-sa "

enum {
	FORMAT = 1,
	MAX_MIB = 1024,
	SPARE_LINES = 4096,
	RETRY_S = 10,
	CLOSE_TIMEOUT_S = 2,
};

/* What one write puts on disk. */
struct batch {
	char *path;
	GByteArray *copy; /* If not NULL, it replaces what the file holds. */
	GByteArray *deltas;
	uint64_t last_change;
};

static void free_batch(void *data)
{
	struct batch *batch = data;

	g_free(batch->path);
	g_clear_pointer(&batch->copy, g_byte_array_unref);
	g_byte_array_unref(batch->deltas);
	g_free(batch);
}

static bool append(const char *path, const GString *text, GError **error)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC), cause = 0;

	if (fd < 0)
		return osm_fail(error, errno, "%s", g_strerror(errno));
	/* A short write sets no errno. */
	errno = ENOSPC;
	if (write(fd, text->str, text->len) != (ssize_t)text->len ||
	    fdatasync(fd))
		cause = errno;
	close(fd);
	return !cause || osm_fail(error, cause, "%s", g_strerror(cause));
}

static void write_batch(void *data, const atomic_bool *cancelled,
			GError **error)
{
	const struct batch *batch = data;
	g_autoptr(GString) text = g_string_new(NULL);

	if (batch->copy) {
		g_string_printf(text, HEADER "%d\n", FORMAT);
		osm_deltas_format(batch->copy, text);
	}
	osm_deltas_format(batch->deltas, text);
	/* With no journal, the next start asks all hosts to register again. */
	if (!(batch->copy ? osm_replace_file(batch->path, text, 0600, error)
			  : append(batch->path, text, error)))
		unlink(batch->path);
}

static void report_faults(const struct osm_journal *j)
{
	g_auto(osm_notes) notes = { 0 };

	if (j->damage)
		osm_note(&notes, OSM_LOG_WARNING, "state.damaged", "%s",
			 j->damage);
	if (j->failure)
		osm_note(&notes, OSM_LOG_WARNING, "state.unsaved", "%s",
			 j->failure);
	osm_faults_report(j->faults, OSM_CHECK_JOURNAL, &notes);
}

static void written(void *data, void *snapshot, const GError *error)
{
	struct osm_journal *j = data;
	const struct batch *batch = snapshot;

	g_clear_pointer(&j->failure, g_free);
	if (error) {
		j->failure = g_strdup_printf(
			"Cannot write %s: %s. The SA runs on; after a restart, hosts must register again.",
			j->path, error->message);
		j->must_rewrite = true;
		j->recorded = j->changes;
		osm_timer_start(&j->timer, OSM_SECONDS(RETRY_S));
	} else {
		j->recorded = batch->last_change;
		if (j->changes > j->recorded)
			osm_timer_start(&j->timer, 0);
	}
	report_faults(j);
	j->caught_up(j->data);
}

/* With a copy of the registry, which it takes, the file is written anew. */
static void submit(void *data, GByteArray *copy)
{
	struct osm_journal *j = data;
	struct batch *batch = g_new(struct batch, 1);

	*batch = (struct batch){ .path = g_strdup(j->path),
				 .copy = copy,
				 .deltas = j->unwritten,
				 .last_change = j->changes };
	j->unwritten = g_byte_array_new();
	osm_writer_add(j->writer, &(struct osm_write){ .snapshot = batch,
						       .write = write_batch,
						       .done = written,
						       .data = j,
						       .release = free_batch });
}

static void flush(void *data)
{
	struct osm_journal *j = data;
	unsigned entries = 0;

	for (enum osm_kind kind = 0; kind < OSM_N_KINDS; kind++)
		entries += g_tree_nnodes(j->registry->tables[kind]);
	if (!j->must_rewrite && j->lines <= 2 * entries + SPARE_LINES) {
		submit(j, NULL);
		return;
	}
	j->must_rewrite = false;
	j->lines = entries;
	g_byte_array_set_size(j->unwritten, 0);
	osm_copier_start(&j->copier, j->clock);
}

static void note_change(void *data, enum osm_kind kind,
			const struct osm_entry *old,
			const struct osm_entry *entry)
{
	struct osm_journal *j = data;

	osm_deltas_add(j->unwritten, kind, old, entry);
	j->lines++;
	j->changes++;
	if (j->copier.deltas || !osm_writer_is_idle(j->writer))
		return;
	if (j->failure)
		j->recorded = j->changes;
	if (!osm_timer_running(&j->timer))
		osm_timer_start(&j->timer, 0);
}

/* OpenSM writes guid2lid when it starts, and knows nothing of the journal. */
static bool another_has_run(const char *folder, const char *path)
{
	g_autofree char *lids = g_build_filename(folder, "guid2lid", NULL);
	struct stat ours, theirs;

	return !stat(path, &ours) && !stat(lids, &theirs) &&
	       theirs.st_mtime > ours.st_mtime;
}

/* Applies the lines after the header. Returns what is wrong, or NULL. */
static const char *replay(struct osm_registry *registry, char *text)
{
	const char *flaw = NULL;
	char *line;

	strsep(&text, "\n");
	while ((line = strsep(&text, "\n")) && text)
		if (!osm_delta_apply_line(registry, line))
			flaw = "damaged";
	return !line || *line ? "cut short" : flaw;
}

static enum osm_journal_health load(struct osm_journal *j, const char *folder,
				    struct osm_notes *notes)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = osm_text_read(j->path, MAX_MIB, &error);
	g_autofree char *aside = NULL;
	unsigned long format = 0;
	const char *flaw = "damaged";

	if (error && error->code == ENOENT)
		return OSM_JOURNAL_NONE;
	if (text && g_str_has_prefix(text, HEADER))
		format = strtoul(text + strlen(HEADER), NULL, 10);
	if (format > FORMAT) {
		osm_note(
			notes, OSM_LOG_ERROR, "state.newer",
			"Cannot use %s: it is from a later release. Run that release, or move the file away.",
			j->path);
		return OSM_JOURNAL_NEWER;
	}
	if (format == FORMAT)
		flaw = replay(j->registry, text);
	if (!flaw)
		return another_has_run(folder, j->path) ? OSM_JOURNAL_DOUBTFUL
							: OSM_JOURNAL_WHOLE;
	aside = osm_set_aside(j->path);
	j->damage = g_strdup_printf(
		"%s is %s. What is sound in it is used, hosts are asked to register again, and it is kept as %s. Check the disk, then reload.",
		j->path, flaw, aside ? aside : j->path);
	report_faults(j);
	return OSM_JOURNAL_DOUBTFUL;
}

enum osm_journal_health osm_journal_open(struct osm_journal *j,
					 const char *folder,
					 struct osm_notes *notes)
{
	enum osm_journal_health health;

	if (!folder)
		return OSM_JOURNAL_NONE;
	j->path = g_build_filename(folder, "sa-journal", NULL);
	j->writer = osm_writer_new(j->clock);
	j->unwritten = g_byte_array_new();
	j->must_rewrite = true;
	j->copier = (struct osm_copier){ .registry = j->registry,
					 .done = submit,
					 .data = j };
	osm_timer_init(&j->timer, j->clock, flush, j);
	health = load(j, folder, notes);
	osm_registry_observe(j->registry, note_change, j);
	return health;
}

void osm_journal_forget_damage(struct osm_journal *j)
{
	g_clear_pointer(&j->damage, g_free);
	report_faults(j);
}

void osm_journal_close(struct osm_journal *j)
{
	if (!j->path)
		return;
	osm_timer_stop(&j->timer);
	osm_copier_stop(&j->copier);
	osm_writer_close(j->writer, OSM_SECONDS(CLOSE_TIMEOUT_S));
	g_byte_array_unref(j->unwritten);
	g_free(j->path);
	g_free(j->damage);
	g_free(j->failure);
}
