#include "complib/log.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "complib/error.h"
#include "complib/text.h"

struct osm_log {
	struct osm_clock *clock;
	unsigned flags;
	int fd;
};

static int open_target(const char *path)
{
	if (g_str_equal(path, "stdout"))
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (g_str_equal(path, "stderr"))
		return fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
}

struct osm_log *osm_log_open(struct osm_clock *clock,
			     const struct osm_log_options *options,
			     GError **error)
{
	int fd = open_target(options->path);
	struct osm_log *log;

	if (fd < 0) {
		osm_fail(error, errno,
			 "cannot open the log %s: %s. Name another with -f",
			 options->path, g_strerror(errno));
		return NULL;
	}
	log = g_new(struct osm_log, 1);
	*log = (struct osm_log){ clock, options->flags, fd };
	return log;
}

void osm_log_close(struct osm_log *log)
{
	if (log)
		close(log->fd);
	g_free(log);
}

static bool wanted(const struct osm_log *log, enum osm_level level)
{
	static const unsigned flag[] = {
		[OSM_LOG_ERROR] = OSM_LOG_FLAG_ERROR,
		[OSM_LOG_WARNING] = OSM_LOG_FLAG_ERROR,
		[OSM_LOG_INFO] = OSM_LOG_FLAG_INFO,
		[OSM_LOG_VERBOSE] = OSM_LOG_FLAG_VERBOSE,
		[OSM_LOG_DEBUG] = OSM_LOG_FLAG_DEBUG,
	};

	return log->flags & flag[level];
}

static void write_line(struct osm_log *log, const struct osm_note *note)
{
	osm_time date = osm_clock_date(log->clock);
	g_autoptr(GDateTime) second =
		g_date_time_new_from_unix_local(date / OSM_SECONDS(1));
	g_autoptr(GDateTime) now =
		g_date_time_add(second, date % OSM_SECONDS(1));
	g_autofree char *stamp = g_date_time_format(now, "%FT%T.%f%:z");
	g_autoptr(GString) line = g_string_new(stamp);

	g_string_append_printf(line, " %s %s: ", osm_level_name(note->level),
			       note->event);
	osm_text_escape(line, note->text, "");
	g_string_append_c(line, '\n');
	/* A full disk must not stop the subnet. */
	if (write(log->fd, line->str, line->len) < 0)
		return;
}

void osm_log_event(struct osm_log *log, enum osm_level level, const char *event,
		   const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	if (!wanted(log, level))
		return;
	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	write_line(log, &(struct osm_note){ level, event, text });
}

void osm_log_notes(struct osm_log *log, const struct osm_notes *notes)
{
	for (unsigned i = 0; i < notes->count; i++)
		if (wanted(log, notes->at[i].level))
			write_line(log, &notes->at[i]);
}
