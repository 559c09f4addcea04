#include "opensm/log/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "complib/error.h"
#include "complib/spool.h"
#include "complib/text.h"

enum { MAX_QUEUED_BYTES = 4 << 20, STALL_S = 2 };

#define CANNOT_OPEN \
	"cannot open the log %s: %s. Name another with -f, such as -f stdout."

enum target { TO_FILE, TO_STREAM, TO_SYSLOG };

struct osm_log_output {
	struct osm_spool *spool;
	enum target target;
	char *path, *prefix;
	enum osm_log_format format;
	unsigned max_mib;
	/* Only the loop uses these: lines for which the spool had no room. */
	uint64_t dropped, dropped_at_last_check;
	/* Only the thread uses these. */
	int fd;
	uint64_t losses_reported;
	/* Both threads use these. The errors are errno values. */
	_Atomic uint64_t failed_writes;
	atomic_bool must_reopen;
	atomic_int write_error, reopen_error;
};

static int open_file(const char *path, int flags)
{
	return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags,
		    0644);
}

static void reopen_file(struct osm_log_output *output)
{
	int fd = open_file(output->path, 0);

	if (fd < 0) {
		output->reopen_error = errno;
		return;
	}
	if (output->fd >= 0)
		close(output->fd);
	output->fd = fd;
}

static void rotate_if_full(struct osm_log_output *output, size_t more)
{
	g_autofree char *old = NULL;
	struct stat status;

	if (output->target != TO_FILE || !output->max_mib ||
	    fstat(output->fd, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size + more <= (uint64_t)output->max_mib << 20)
		return;
	old = g_strconcat(output->path, ".old", NULL);
	if (!rename(output->path, old))
		reopen_file(output);
}

static void write_to_syslog(const struct osm_log_output *output,
			    const struct osm_log_line *line)
{
	static const int priorities[] = {
		[OSM_LOG_ERROR] = LOG_ERR,   [OSM_LOG_WARNING] = LOG_WARNING,
		[OSM_LOG_INFO] = LOG_INFO,   [OSM_LOG_VERBOSE] = LOG_DEBUG,
		[OSM_LOG_DEBUG] = LOG_DEBUG,
	};
	g_autofree char *text =
		output->format == OSM_LOG_JSON
			? osm_log_line_format(line, OSM_LOG_JSON)
			: g_strconcat(line->event, ": ", line->text, NULL);

	syslog(LOG_DAEMON | priorities[line->level], "%s%s%s",
	       output->prefix ? output->prefix : "", output->prefix ? " " : "",
	       g_strchomp(text));
}

/* A full disk may have cut the last line short; the next must not join it. */
static bool ends_in_mid_line(const struct osm_log_output *output)
{
	int fd = open(output->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char last = '\n';
	bool is_cut;

	if (fd < 0)
		return false;
	is_cut = lseek(fd, -1, SEEK_END) >= 0 && read(fd, &last, 1) == 1 &&
		 last != '\n';
	close(fd);
	return is_cut;
}

static bool write_line(struct osm_log_output *output,
		       const struct osm_log_line *line)
{
	g_autofree char *text = NULL;

	if (output->target == TO_SYSLOG) {
		write_to_syslog(output, line);
		return true;
	}
	if (output->write_error && output->target == TO_FILE &&
	    ends_in_mid_line(output))
		osm_write_all(output->fd, "\n", 1);
	text = osm_log_line_format(line, output->format);
	rotate_if_full(output, strlen(text));
	output->write_error = osm_write_all(output->fd, text, strlen(text));
	return !output->write_error;
}

/* Says how many lines are missing before this one. False if that fails too. */
static bool report_losses(struct osm_log_output *output,
			  const struct osm_log_line *next)
{
	uint64_t lost = next->dropped_before + output->failed_writes;
	g_autofree struct osm_log_line *line = NULL;
	g_autofree char *text = NULL;

	if (lost == output->losses_reported)
		return true;
	text = g_strdup_printf("%" PRIu64
			       " line%s of this log could not be written.",
			       lost - output->losses_reported,
			       lost == output->losses_reported + 1 ? "" : "s");
	line = osm_log_line_new(next->date, OSM_LOG_WARNING, "log.dropped",
				text);
	if (!write_line(output, line))
		return false;
	output->losses_reported = lost;
	return true;
}

/* A line with no event only wakes the thread. */
static void consume(void *data, const void *item, size_t size)
{
	struct osm_log_output *output = data;
	const struct osm_log_line *line = item;
	bool works;

	if (atomic_exchange(&output->must_reopen, false))
		reopen_file(output);
	works = report_losses(output, line);
	if (line->event && !(works && write_line(output, line)))
		output->failed_writes++;
}

static void wake(struct osm_log_output *output, osm_time date)
{
	struct osm_log_line nothing = { .date = date,
					.dropped_before = output->dropped };

	osm_spool_add(output->spool, &nothing, sizeof(nothing));
}

static void release(void *data)
{
	struct osm_log_output *output = data;

	if (output->fd >= 0)
		close(output->fd);
	g_free(output->path);
	g_free(output->prefix);
	g_free(output);
}

/* Returns false and sets errno if it cannot. */
static bool open_target(struct osm_log_output *output, bool erase)
{
	const char *path = output->path;

	output->fd = -1;
	output->target = TO_STREAM;
	if (g_str_equal(path, "stdout") || g_str_equal(path, "-")) {
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (g_str_equal(path, "stderr")) {
		output->fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (g_str_equal(path, "syslog")) {
		output->target = TO_SYSLOG;
	} else {
		output->target = TO_FILE;
		output->fd =
			open_file(path, O_NONBLOCK | (erase ? O_TRUNC : 0));
		/* Only the thread may wait for a named pipe's reader. */
		output->must_reopen = output->fd < 0 && errno == ENXIO &&
				      !g_str_has_prefix(path, "/dev/");
	}
	return output->fd >= 0 || output->target == TO_SYSLOG ||
	       output->must_reopen;
}

struct osm_log_output *osm_output_open(struct osm_clock *clock,
				       const struct osm_log_options *options,
				       GError **error)
{
	struct osm_log_output *output = g_new(struct osm_log_output, 1);

	*output = (struct osm_log_output){ .path = g_strdup(options->path),
					   .prefix = g_strdup(options->prefix),
					   .format = options->format,
					   .max_mib = options->max_mib };
	if (!open_target(output, options->erase)) {
		osm_fail(error, errno, CANNOT_OPEN, options->path,
			 g_strerror(errno));
		release(output);
		return NULL;
	}
	output->spool = osm_spool_new(clock, MAX_QUEUED_BYTES, consume, output,
				      release);
	return output;
}

void osm_output_close(struct osm_log_output *output, osm_time bound)
{
	bool is_stalled = osm_spool_stall(output->spool) > OSM_SECONDS(STALL_S);

	osm_spool_close(output->spool, is_stalled ? 0 : bound);
}

bool osm_output_matches(const struct osm_log_output *output,
			const struct osm_log_options *options)
{
	return g_str_equal(output->path, options->path) &&
	       !g_strcmp0(output->prefix, options->prefix) &&
	       output->format == options->format &&
	       output->max_mib == options->max_mib;
}

bool osm_output_is_stream(const struct osm_log_output *output)
{
	return output->target == TO_STREAM;
}

void osm_output_write(struct osm_log_output *output, struct osm_log_line *line)
{
	line->dropped_before = output->dropped;
	if (!osm_spool_add(output->spool, line, osm_log_line_size(line)))
		output->dropped++;
}

void osm_output_reopen(struct osm_log_output *output, osm_time date)
{
	output->must_reopen = output->target == TO_FILE;
	wake(output, date);
}

char *osm_output_take_reopen_error(struct osm_log_output *output)
{
	int error = atomic_exchange(&output->reopen_error, 0);

	return error ? g_strdup_printf(CANNOT_OPEN, output->path,
				       g_strerror(error))
		     : NULL;
}

uint64_t osm_output_lost(const struct osm_log_output *output)
{
	return output->dropped + output->failed_writes;
}

void osm_output_check(struct osm_log_output *output, osm_time date,
		      struct osm_notes *faults)
{
	bool drops = output->dropped > output->dropped_at_last_check;
	bool is_stalled = osm_spool_stall(output->spool) > OSM_SECONDS(STALL_S);
	int error = output->write_error;

	output->dropped_at_last_check = output->dropped;
	if (drops || is_stalled)
		osm_note(
			faults, OSM_LOG_ERROR, "log.unwritten",
			"The log %s does not keep up. The subnet runs on, and lines are dropped once %d MiB wait. Check what reads it, or its disk.",
			output->path, MAX_QUEUED_BYTES >> 20);
	else if (error)
		osm_note(
			faults, OSM_LOG_ERROR, "log.unwritten",
			"Cannot write the log %s: %s. The subnet runs on, and lines are dropped.",
			output->path, g_strerror(error));
	if (!is_stalled)
		wake(output, date);
}

bool osm_output_is_idle(const struct osm_log_output *output)
{
	return osm_spool_is_idle(output->spool) && !output->write_error &&
	       !output->reopen_error &&
	       output->dropped == output->dropped_at_last_check;
}
