#include "opensm/state/dump.h"

#include <errno.h>

enum {
	PAUSE_US_PER_PORT = 500,
	PAUSE_US_PER_ROUTE = 10,
	CLOSE_TIMEOUT_MS = 500,
};

struct osm_dumps {
	struct osm_faults *faults;
	const char *default_folder;
	struct osm_view *next; /* The latest view that is not yet written. */
	struct osm_timer pause;
	/* The job owns the rest while it runs. */
	struct osm_job *job;
	struct osm_view *view;
	char *folder;
	struct osm_notes notes;
};

static void write_dumps(void *data, const atomic_bool *cancelled)
{
	struct osm_dumps *dumps = data;

	for (const struct osm_dump_file *kind = osm_dump_files;
	     kind->name && !*cancelled; kind++) {
		g_autofree char *path =
			g_build_filename(dumps->folder, kind->name, NULL);
		g_autofree char *draft = g_strconcat(path, ".new", NULL);
		FILE *file;
		bool failed;

		if (kind->is_due && !kind->is_due(dumps->view))
			continue;
		(void)remove(draft);
		file = fopen(draft, "wxe");
		if (file)
			kind->dump(file, dumps->view->fabric, cancelled);
		failed = !file || ferror(file);
		failed |= file && fclose(file);
		if (!failed && !*cancelled && !rename(draft, path))
			continue;
		osm_note(
			&dumps->notes, OSM_LOG_WARNING, "dump.failed",
			"Cannot write %s: %s. Name another folder with dump_files_dir.",
			path, g_strerror(errno));
		(void)remove(draft);
	}
}

static void written(void *data)
{
	struct osm_dumps *dumps = data;
	g_autoptr(osm_view) view = g_steal_pointer(&dumps->view);
	osm_time pause = (osm_time)view->fabric->n_ports * PAUSE_US_PER_PORT;

	if (osm_dumps_show_routes(view))
		pause += (osm_time)view->n_switches * view->n_ends *
			 PAUSE_US_PER_ROUTE;
	dumps->job = NULL;
	g_clear_pointer(&dumps->folder, g_free);
	osm_faults_report(dumps->faults, OSM_CHECK_DUMPS, &dumps->notes);
	osm_timer_start(&dumps->pause, pause);
}

static const char *folder_for(const struct osm_dumps *dumps,
			      const struct osm_view *view)
{
	const char *named = view->settings.config->dump_files_dir;

	return named ? named : dumps->default_folder;
}

static void start_if_due(void *data)
{
	struct osm_dumps *dumps = data;

	if (!dumps->next || dumps->job || osm_timer_running(&dumps->pause))
		return;
	dumps->view = g_steal_pointer(&dumps->next);
	dumps->folder = g_strdup(folder_for(dumps, dumps->view));
	dumps->job =
		osm_job_start(dumps->pause.clock, write_dumps, written, dumps);
}

struct osm_dumps *osm_dumps_new(struct osm_clock *clock,
				struct osm_faults *faults, const char *folder)
{
	struct osm_dumps *dumps = g_new(struct osm_dumps, 1);

	*dumps = (struct osm_dumps){ .faults = faults,
				     .default_folder = folder };
	osm_timer_init(&dumps->pause, clock, start_if_due, dumps);
	return dumps;
}

void osm_dumps_request(struct osm_dumps *dumps, struct osm_view *view)
{
	osm_view_unref(dumps->next);
	dumps->next = folder_for(dumps, view) ? osm_view_ref(view) : NULL;
	start_if_due(dumps);
}

bool osm_dumps_are_written(const struct osm_dumps *dumps)
{
	return !dumps->next && !dumps->job;
}

static void free_dumps(void *data)
{
	struct osm_dumps *dumps = data;

	osm_view_unref(dumps->view);
	osm_view_unref(dumps->next);
	osm_notes_clear(&dumps->notes);
	g_free(dumps->folder);
	g_free(dumps);
}

void osm_dumps_free(struct osm_dumps *dumps)
{
	int64_t deadline = g_get_monotonic_time() + OSM_MS(CLOSE_TIMEOUT_MS);

	if (!dumps)
		return;
	do {
		osm_timer_stop(&dumps->pause);
		start_if_due(dumps);
	} while (dumps->job && osm_job_finish(dumps->job, deadline));
	if (!dumps->job) {
		free_dumps(dumps);
		return;
	}
	/* The thread needs another moment to remove its draft. */
	osm_job_abandon(dumps->job, free_dumps);
	osm_job_finish(dumps->job, deadline + OSM_MS(CLOSE_TIMEOUT_MS));
}
