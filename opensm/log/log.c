#include "opensm/log/output.h"

enum {
	WINDOW_S = 60,
	MAX_REPEATS = 3,    /* Of one sentence in a window. */
	MAX_OF_A_KIND = 20, /* See osm_log_admit(). */
	MAX_WINDOWS = 4096,
	CLOSE_TIMEOUT_S = 2,
};

struct osm_log {
	struct osm_clock *clock;
	unsigned flags;
	struct osm_log_output *output;
	uint64_t lost_by_earlier_outputs;
	GHashTable *windows; /* By their text. */
	struct osm_log_editor editor;
	struct osm_timer check_timer;
	bool has_fault;
	osm_log_listener *listener;
	osm_log_watcher *watcher;
	void *listener_data, *watcher_data;
};

/* Counts one sentence, or one kind of line, for a minute from its first use. */
struct window {
	struct osm_log *log;
	struct osm_note note; /* The sentence, or the name of the kind. */
	unsigned count, limit;
	struct osm_timer end;
};

static void check_output_soon(struct osm_log *log)
{
	if ((log->has_fault || !osm_output_is_idle(log->output)) &&
	    !osm_timer_running(&log->check_timer))
		osm_timer_start(&log->check_timer, OSM_SECONDS(1));
}

static void check_output(void *data)
{
	struct osm_log *log = data;
	g_autofree char *why = osm_output_take_reopen_error(log->output);
	g_auto(osm_notes) faults = { 0 };

	if (why)
		osm_log_event(log, OSM_LOG_ERROR, "log.failed", "%s", why);
	if (!osm_output_is_idle(log->output))
		osm_output_check(log->output, osm_clock_date(log->clock),
				 &faults);
	log->has_fault = faults.count;
	if (log->watcher)
		log->watcher(log->watcher_data, &faults);
	check_output_soon(log);
}

static void write_line(struct osm_log *log, const struct osm_note *note,
		       const char *text)
{
	const struct osm_log_editor *editor = &log->editor;
	g_autoptr(GString) hosts = g_string_new(NULL);
	g_autofree struct osm_log_line *line = NULL;
	bool is_event = note->level != OSM_LOG_DEBUG;

	if (is_event && editor->name_hosts)
		editor->name_hosts(editor->data, note, hosts);
	line = osm_log_line_with_hosts(osm_clock_date(log->clock), note->level,
				       note->event, text, hosts->str);
	osm_output_write(log->output, line);
	check_output_soon(log);
	if (is_event && editor->keep)
		editor->keep(editor->data, line);
	if (is_event && log->listener)
		log->listener(log->listener_data, line);
}

static bool is_wanted(const struct osm_log *log, enum osm_level level)
{
	static const unsigned flag[] = {
		[OSM_LOG_ERROR] = OSM_LOG_FLAG_ERROR,
		[OSM_LOG_WARNING] = OSM_LOG_FLAG_ERROR,
		[OSM_LOG_INFO] = OSM_LOG_FLAG_INFO,
		[OSM_LOG_VERBOSE] = OSM_LOG_FLAG_VERBOSE,
		[OSM_LOG_DEBUG] = OSM_LOG_FLAG_DEBUG | OSM_LOG_FLAG_FRAMES,
	};

	return log->flags & flag[level];
}

static void sum_up_and_free(void *data)
{
	struct window *window = data;
	unsigned excess = window->count - MIN(window->count, window->limit);
	g_autofree char *text = NULL;

	if (excess && window->limit == MAX_REPEATS)
		text = g_strdup_printf("%u more within %d s: %s", excess,
				       WINDOW_S, window->note.text);
	else if (excess)
		text = g_strdup_printf(
			"Further %s within %d s were not logged: %u.",
			window->note.text, WINDOW_S, excess);
	if (text && is_wanted(window->log, window->note.level))
		write_line(window->log, &window->note, text);
	osm_timer_stop(&window->end);
	g_free(window->note.text);
	g_free(window);
}

static void end_window(void *data)
{
	struct window *window = data;

	g_hash_table_remove(window->log->windows, window->note.text);
}

static bool is_within_limit(struct osm_log *log, const struct osm_note *note,
			    unsigned limit)
{
	struct window *window = g_hash_table_lookup(log->windows, note->text);

	if (window)
		return ++window->count <= limit;
	/* Kinds are few, so only sentences can fill the table. */
	if (limit == MAX_REPEATS &&
	    g_hash_table_size(log->windows) >= MAX_WINDOWS)
		return true;
	window = g_new(struct window, 1);
	*window = (struct window){
		.log = log, .note = *note, .count = 1, .limit = limit
	};
	window->note.text = g_strdup(note->text);
	osm_timer_init(&window->end, log->clock, end_window, window);
	osm_timer_start(&window->end, OSM_SECONDS(WINDOW_S));
	g_hash_table_insert(log->windows, window->note.text, window);
	return true;
}

bool osm_log_admit(struct osm_log *log, const char *flood_event,
		   const char *plural)
{
	struct osm_note kind = { .level = OSM_LOG_WARNING,
				 .event = flood_event,
				 .text = (char *)plural };

	return is_within_limit(log, &kind, MAX_OF_A_KIND);
}

static void add(struct osm_log *log, const struct osm_note *note)
{
	struct osm_note weighed = *note;

	if (log->editor.weigh)
		weighed.level = log->editor.weigh(log->editor.data, note);
	if (is_wanted(log, weighed.level) &&
	    is_within_limit(log, &weighed, MAX_REPEATS))
		write_line(log, &weighed, note->text);
}

bool osm_log_reopen(struct osm_log *log, const struct osm_log_options *options,
		    GError **error)
{
	if (osm_output_matches(log->output, options)) {
		osm_output_reopen(log->output, osm_clock_date(log->clock));
	} else {
		struct osm_log_output *output =
			osm_output_open(log->clock, options, error);

		if (!output)
			return false;
		log->lost_by_earlier_outputs += osm_output_lost(log->output);
		osm_output_close(log->output, 0);
		log->output = output;
	}
	log->flags = options->flags;
	check_output_soon(log);
	return true;
}

struct osm_log *osm_log_open(struct osm_clock *clock,
			     const struct osm_log_options *options,
			     GError **error)
{
	struct osm_log_output *output = osm_output_open(clock, options, error);
	struct osm_log *log;

	if (!output)
		return NULL;
	log = g_new(struct osm_log, 1);
	*log = (struct osm_log){
		.clock = clock,
		.flags = options->flags,
		.output = output,
		.windows = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
						 sum_up_and_free),
	};
	osm_timer_init(&log->check_timer, clock, check_output, log);
	return log;
}

void osm_log_close(struct osm_log *log)
{
	if (!log)
		return;
	g_hash_table_unref(log->windows);
	osm_timer_stop(&log->check_timer);
	osm_output_close(log->output, OSM_SECONDS(CLOSE_TIMEOUT_S));
	g_free(log);
}

bool osm_log_is_stream(const struct osm_log *log)
{
	return osm_output_is_stream(log->output);
}

void osm_log_event(struct osm_log *log, enum osm_level level, const char *event,
		   const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	if (!is_wanted(log, level))
		return;
	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	add(log,
	    &(struct osm_note){ .level = level, .event = event, .text = text });
}

void osm_log_notes(struct osm_log *log, const struct osm_notes *notes)
{
	for (unsigned i = 0; i < notes->count; i++)
		if (is_wanted(log, notes->at[i].level))
			add(log, &notes->at[i]);
}

void osm_log_listen(struct osm_log *log, osm_log_listener *listener, void *data)
{
	log->listener = listener;
	log->listener_data = data;
}

void osm_log_set_editor(struct osm_log *log,
			const struct osm_log_editor *editor)
{
	log->editor = editor ? *editor : (struct osm_log_editor){ 0 };
}

void osm_log_watch(struct osm_log *log, osm_log_watcher *watcher, void *data)
{
	log->watcher = watcher;
	log->watcher_data = data;
}

uint64_t osm_log_lines_lost(const struct osm_log *log)
{
	return log->lost_by_earlier_outputs + osm_output_lost(log->output);
}

bool osm_log_is_flushed(const struct osm_log *log)
{
	return osm_output_is_idle(log->output);
}

unsigned *osm_log_flags(struct osm_log *log)
{
	return &log->flags;
}
