/* Asks the running daemon. */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "opensm/control/control.h"
#include "opensm/ctl/parts.h"

enum { ANSWER_TIMEOUT_S = 15 };

/* NULL after a refusal. */
static char *find_socket(const struct osm_ctl_flags *flags, JsonObject *answer)
{
	const char *folder =
		flags->socket ? flags->socket : g_getenv("RUNTIME_DIRECTORY");
	glob_t found = { 0 };
	char *path = NULL;

	if (flags->socket && !g_file_test(folder, G_FILE_TEST_IS_DIR))
		return g_strdup(folder);
	if (folder && *folder)
		return g_build_filename(folder, OSM_SOCKET_NAME, NULL);
	glob(OSM_RUN_FOLDER "/*/" OSM_SOCKET_NAME, 0, NULL, &found);
	if (found.gl_pathc == 1)
		path = g_strdup(*found.gl_pathv);
	else if (found.gl_pathc)
		osm_answer_refuse(
			answer,
			"%zu daemons run here; pick one, as with --socket %s",
			found.gl_pathc, *found.gl_pathv);
	else
		osm_answer_refuse(
			answer,
			"no daemon has a socket under " OSM_RUN_FOLDER
			". Start one, or name its socket with --socket or its RUNTIME_DIRECTORY");
	globfree(&found);
	return path;
}

static bool follows(char **words)
{
	return g_strv_contains((const char **)words, "--follow");
}

static FILE *send_command(const struct osm_ctl_flags *flags, char **words,
			  bool json, JsonObject *answer)
{
	g_autofree char *path = find_socket(flags, answer);
	g_autoptr(GString) line = g_string_new(json ? "--json" : "");
	struct sockaddr_un address = { AF_UNIX };
	int fd;

	if (!path)
		return NULL;
	for (char **word = words; *word; word++) {
		bool is_prose =
			g_str_has_prefix(*word, "--reason=") ||
			(word > words && g_str_equal(word[-1], "--reason"));
		/* A newline would end the command. A return parts names too. */
		g_autofree char *quoted = g_strdelimit(
			g_shell_quote(*word), "\n", is_prose ? ' ' : '\r');

		if (!g_str_equal(*word, "--"))
			g_string_append_printf(line, " %s", quoted);
	}
	g_string_append(line, follows(words) ? "\n" : "\nquit\n");
	if (line->len >= OSM_MAX_LINE_BYTES) {
		osm_answer_refuse(
			answer,
			"a command has at most %d bytes; use ranges, or several commands",
			OSM_MAX_LINE_BYTES);
		return NULL;
	}
	g_strlcpy(address.sun_path, path, sizeof(address.sun_path));
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)) &&
	    send(fd, line->str, line->len, MSG_NOSIGNAL) >= 0)
		return fdopen(fd, "r");
	osm_answer_refuse(
		answer, "cannot reach the daemon at %s: %s%s", path,
		g_strerror(errno),
		errno == EACCES
			? ". Be its owner, or a member of its control_group"
			: "");
	close(fd);
	return NULL;
}

static JsonNode *refusal_in(char *line)
{
	g_autoptr(JsonObject) answer = json_object_new();

	osm_answer_refuse(answer, "%s", g_strchomp(line + strlen("error: ")));
	return json_node_init_object(json_node_alloc(), answer);
}

int osm_ask_daemon(const struct osm_ctl_flags *flags, char **words,
		   JsonObject **answer)
{
	bool streams = g_str_equal(*words, "events");
	FILE *daemon =
		send_command(flags, words, !streams || flags->json, *answer);
	g_autoptr(JsonNode) reply = NULL;
	g_autofree char *line = NULL;
	size_t room = 0;
	bool is_busy;

	if (!daemon)
		return OSM_EXIT_UNREACHED;
	/* Only these get a timeout, since the others grow with the fabric. */
	if (g_strv_contains((const char *[]){ "status", "priority", "log-level",
					      "groups", "path", NULL },
			    *words))
		setsockopt(fileno(daemon), SOL_SOCKET, SO_RCVTIMEO,
			   &(struct timeval){ .tv_sec = ANSWER_TIMEOUT_S },
			   sizeof(struct timeval));
	while (!reply && getline(&line, &room, daemon) > 0)
		if (!streams || g_str_has_prefix(line, "{\"ok\""))
			reply = json_from_string(line, NULL);
		else if (g_str_has_prefix(line, "error: "))
			reply = refusal_in(line);
		else if (fputs(line, stdout) < 0 || fflush(stdout))
			break;
	is_busy = ferror(daemon) && errno == EAGAIN;
	(void)fclose(daemon);
	if (streams && !reply && !follows(words))
		return 0;
	if (!reply || !JSON_NODE_HOLDS_OBJECT(reply)) {
		osm_answer_refuse(
			*answer,
			is_busy ? "the daemon is busy, and has not answered in time"
				: "the daemon has gone, or does not answer");
		return OSM_EXIT_UNREACHED;
	}
	json_object_unref(*answer);
	*answer = json_node_dup_object(reply);
	return 0;
}
