/* When and where opensm-sa.dump and opensm.mcfdbs are written. */
#include "opensm/sa/parts.h"

/* All that a thread needs to write the dumps. */
struct snapshot {
	char *folder;
	/* The records and the tables are NULL unless their dump is asked for.
	 */
	struct osm_sa_copy copy;
	struct osm_mfts *mfts;
	struct osm_notes failures;
};

/* Empties the text. */
static void write_file(struct snapshot *s, const char *name, GString *text,
		       int mode)
{
	g_autofree char *path = g_build_filename(s->folder, name, NULL);
	g_autoptr(GError) error = NULL;

	if (!osm_replace_file(path, text, mode, &error))
		osm_note(
			&s->failures, OSM_LOG_WARNING, "dump.failed",
			"Cannot write %s: %s. Name another folder with dump_files_dir.",
			path, error->message);
	g_string_truncate(text, 0);
}

static void write_dumps(void *data, const atomic_bool *cancelled,
			GError **error)
{
	struct snapshot *s = data;
	g_autoptr(GString) text = g_string_new(NULL);

	if (s->copy.records) {
		osm_sa_format(&s->copy, text);
		write_file(s, "opensm-sa.dump", text, 0600);
	}
	if (s->mfts) {
		osm_mfts_format(s->mfts, s->copy.view, text);
		write_file(s, "opensm.mcfdbs", text, 0644);
	}
}

static void written(void *data, void *snapshot, const GError *error)
{
	osm_faults_report(((struct osm_sa *)data)->options.faults,
			  OSM_CHECK_SA_DUMPS,
			  &((struct snapshot *)snapshot)->failures);
}

static void free_snapshot(void *data)
{
	struct snapshot *s = data;

	g_free(s->folder);
	osm_view_unref(s->copy.view);
	g_clear_pointer(&s->copy.records, g_byte_array_unref);
	osm_mfts_free(s->mfts);
	osm_notes_clear(&s->failures);
	g_free(s);
}

static const char *dump_folder(const struct osm_sa *sa)
{
	const char *folder = sa->view->settings.config->dump_files_dir;

	return folder ? folder : sa->options.dump_folder;
}

void osm_sa_dump(void *data)
{
	struct osm_sa *sa = data;

	if (!sa->view)
		return;
	if (sa->dump_copier.deltas)
		osm_timer_start(&sa->dump_timer, OSM_SECONDS(1));
	else if (sa->view->settings.config->sa_db_dump)
		osm_copier_start(&sa->dump_copier, sa->options.clock);
	else
		osm_sa_write_dumps(sa, NULL);
}

void osm_sa_write_dumps(void *data, GByteArray *taken)
{
	struct osm_sa *sa = data;
	g_autoptr(GByteArray) records = taken;
	bool has_mfts =
		sa->view->settings.config->log_flags & OSM_LOG_FLAG_ROUTING;
	struct snapshot *s;

	if (!dump_folder(sa) || (!records && !has_mfts)) {
		osm_faults_report(sa->options.faults, OSM_CHECK_SA_DUMPS, NULL);
		return;
	}
	s = g_new(struct snapshot, 1);
	*s = (struct snapshot){
		.folder = g_strdup(dump_folder(sa)),
		.copy = { .view = osm_view_ref(sa->view),
			  .now = osm_clock_now(sa->options.clock),
			  .date = osm_clock_date(sa->options.clock),
			  .records = g_steal_pointer(&records) }
	};
	if (has_mfts)
		s->mfts = osm_mfts_copy(
			osm_multicast_tables(sa->options.multicast));
	osm_writer_add(sa->dump_writer,
		       &(struct osm_write){ .key = "dumps",
					    .snapshot = s,
					    .write = write_dumps,
					    .done = written,
					    .data = sa,
					    .release = free_snapshot });
}
