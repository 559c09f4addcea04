/* osmctl's command line. */
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "complib/text.h"
#include "opensm/control/control.h"
#include "opensm/ctl/parts.h"

static const struct osm_command_help own_commands[] = {
	{ "plan", "--topology FILE",
	  "Judge a fabric that is not yet built, or a fault not yet had" },
	{ "verify", "[--expect FILE]",
	  "Read the live fabric back and judge it, whoever manages it" },
	{ "report", "[--topology FILE]",
	  "Write a page that shows the daemon's fabric, or a planned one" },
	{ "decode", "[FILE | - | HEX...]",
	  "Print a capture, or bytes in hexadecimal, field by field" },
};

static const struct osm_command_help *command_at(unsigned index)
{
	return index < G_N_ELEMENTS(own_commands)
		       ? &own_commands[index]
		       : osm_command_at(index - G_N_ELEMENTS(own_commands));
}

static int print_usage(FILE *file, int status)
{
	const struct osm_command_help *each;

	(void)fputs(
		"Usage: osmctl COMMAND [ARGUMENTS] [--json]\n\nWith no daemon:\n",
		file);
	for (unsigned i = 0; (each = command_at(i)); i++)
		if (each->summary)
			(void)fprintf(file, "%s  %-11s %s\n",
				      i == G_N_ELEMENTS(own_commands)
					      ? "\nOf the running daemon:\n"
					      : "",
				      each->name, each->summary);
	(void)fputs(
		"\nEach command takes --help. A node is named by description, GUID or LID.\n",
		file);
	return status;
}

static int complain(const char *message, int status)
{
	g_autoptr(GString) line = g_string_new("osmctl: ");

	osm_text_escape(line, message, "");
	(void)fflush(stdout);
	(void)fprintf(stderr, "%s\n", line->str);
	return status;
}

/* The flags that are for the daemon stay among the words, at their end. */
static bool parse_with_daemons_flags(GOptionContext *context,
				     const struct osm_command_flag *flags,
				     char ***words, GError **error)
{
	unsigned count;
	GOptionEntry entries[OSM_MAX_COMMAND_FLAGS + 1] = { 0 };
	char *values[OSM_MAX_COMMAND_FLAGS] = { 0 };
	gboolean is_set[OSM_MAX_COMMAND_FLAGS] = { 0 };

	for (unsigned i = 0; i < OSM_MAX_COMMAND_FLAGS; i++)
		entries[i] = (GOptionEntry){
			.long_name = flags[i].name,
			.short_name = flags[i].letter,
			.arg = flags[i].value ? G_OPTION_ARG_FILENAME
					      : G_OPTION_ARG_NONE,
			.arg_data = flags[i].value ? (void *)&values[i]
						   : &is_set[i],
			.description = flags[i].summary,
			.arg_description = flags[i].value,
		};
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse_strv(context, words, error))
		return false;
	count = g_strv_length(*words);
	*words = g_renew(char *, *words, count + OSM_MAX_COMMAND_FLAGS + 1);
	for (unsigned i = 0; i < OSM_MAX_COMMAND_FLAGS; i++) {
		if (values[i] || is_set[i])
			(*words)[count++] = g_strconcat("--", flags[i].name,
							values[i] ? "=" : NULL,
							values[i], NULL);
		g_free(values[i]);
	}
	(*words)[count] = NULL;
	return true;
}

static bool parse(const struct osm_command_help *command,
		  struct osm_ctl_flags *f, char ***words, GError **error)
{
	/* Text from a command line need not be valid in any encoding. */
	const GOptionArg text = G_OPTION_ARG_FILENAME, none = G_OPTION_ARG_NONE;
	const bool plan = g_str_equal(command->name, "plan"),
		   report = g_str_equal(command->name, "report"),
		   verify = g_str_equal(command->name, "verify"),
		   export = g_str_equal(command->name, "topology"),
		   health = g_str_equal(command->name, "health"),
		   decode = g_str_equal(command->name, "decode");
	const struct {
		bool applies;
		GOptionEntry entry;
	} all[] = {
		{ true, { "json", 0, 0, none, &f->json, "Print JSON" } },
		{ !plan && !verify && !decode,
		  { "socket", 's', 0, text, &f->socket,
		    "The daemon's socket, if there are several", "PATH" } },
		{ plan || report || verify || export || health,
		  { "topology", 't', 0, text, &f->topology,
		    "The fabric, as ibnetdiscover prints it", "FILE" } },
		{ plan || report,
		  { "config", 'F', 0, text, &f->conf,
		    "An opensm.conf; by default none", "FILE" } },
		{ plan || report,
		  { "partitions", 'P', 0, text, &f->partitions,
		    "A partitions.conf", "FILE" } },
		{ plan || report,
		  { "engine", 'R', 0, text, &f->engine,
		    "The routing engines to try", "LIST" } },
		{ plan || report,
		  { "without", 'w', 0, G_OPTION_ARG_FILENAME_ARRAY, &f->without,
		    "Lose this switch or cable; may be repeated",
		    "NODE[:PORT]" } },
		{ plan,
		  { "compare", 0, 0, none, &f->compare, "Rank all engines" } },
		{ report,
		  { "output", 'o', 0, text, &f->output,
		    "The page; by default fabric.html", "FILE" } },
		{ verify,
		  { "expect", 0, 0, text, &f->expect,
		    "List the cables that differ from this dump or CSV",
		    "FILE" } },
		{ verify,
		  { "ca", 'C', 0, text, &f->adapter, "The local adapter",
		    "NAME" } },
		{ verify,
		  { "port", 'P', 0, G_OPTION_ARG_INT, &f->port, "Its port",
		    "NUMBER" } },
		{ verify,
		  { "m_key", 'y', 0, text, &f->m_key, "The fabric's M_Key",
		    "KEY" } },
		{ decode,
		  { "as", 0, 0, text, &f->layout,
		    "Read this layout, not whole MADs", "NAME" } },
	};
	g_autoptr(GOptionContext) context =
		g_option_context_new(command->arguments);
	g_autofree char *name = g_strconcat("osmctl ", command->name, NULL);

	g_set_prgname(name);
	g_option_context_set_summary(context, command->summary);
	for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
		if (all[i].applies)
			g_option_context_add_main_entries(
				context,
				(GOptionEntry[]){ all[i].entry, { NULL } },
				NULL);
	return parse_with_daemons_flags(context, command->flags, words, error);
}

static void clear_flags(struct osm_ctl_flags *f)
{
	char *texts[] = { f->socket, f->topology, f->conf,   f->partitions,
			  f->engine, f->output,	  f->expect, f->adapter,
			  f->m_key,  f->layout };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	g_strfreev(f->without);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(osm_ctl_flags, clear_flags)

static bool would_overwrite_input(const struct osm_ctl_flags *f)
{
	const char *inputs[] = { f->topology, f->conf, f->partitions };
	struct stat out, in;

	for (size_t i = 0; f->output && i < G_N_ELEMENTS(inputs); i++)
		if (inputs[i] && !stat(inputs[i], &in) &&
		    !stat(f->output, &out) && S_ISREG(in.st_mode) &&
		    in.st_dev == out.st_dev && in.st_ino == out.st_ino)
			return true;
	return false;
}

static int carry_out(const struct osm_ctl_flags *f, char **words,
		     JsonObject **answer)
{
	bool reports = g_str_equal(*words, "report"),
	     plans = g_str_equal(*words, "plan") ||
		     (reports && (f->topology || f->without || f->conf ||
				  f->partitions || f->engine));
	bool verifies = g_str_equal(*words, "verify");
	int status;

	if (g_str_equal(*words, "topology") && f->topology)
		return osm_export_dump(f, words, *answer);
	if (g_str_equal(*words, "health") && f->topology)
		return osm_offline_health(f, words + 1, *answer);
	if (!reports && !plans && !verifies)
		return osm_ask_daemon(f, words, answer);
	if (words[1])
		return osm_refuse_usage(
			*answer, "this command takes only flags; see --help");
	if (plans && !f->topology)
		return osm_refuse_usage(*answer,
					"name the fabric with --topology FILE");
	if (would_overwrite_input(f))
		return osm_refuse_usage(
			*answer,
			"the page would overwrite a file that it is made from");
	if (verifies && f->topology)
		return osm_verify_dump(f, *answer);
	if (verifies) {
#ifdef WITH_UMAD
		return osm_verify_fabric(f, *answer);
#else
		osm_answer_refuse(
			*answer,
			"this build cannot read a fabric; configure it with the umad backend");
		return OSM_EXIT_UNREACHED;
#endif
	}
	status = plans ? osm_offline_plan(f, reports, *answer)
		       : osm_ask_daemon(f, (char *[]){ "picture", NULL },
					answer);
	return reports && json_object_has_member(*answer, "routes")
		       ? osm_write_report(f->output ? f->output : "fabric.html",
					  answer)
		       : status;
}

static int run(const struct osm_command_help *command, char **arguments)
{
	g_autoptr(JsonObject) answer =
		osm_answer_set(json_object_new(), osm_boolean("ok", true));
	g_auto(GStrv) words = g_strdupv(arguments);
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL, *why = NULL;
	g_auto(osm_ctl_flags) flags = { 0 };
	int status;

	if (!parse(command, &flags, &words, &error))
		return complain(error->message, OSM_EXIT_USAGE);
	if (g_str_equal(command->name, "decode"))
		return osm_decode(&flags, words + 1, &error)
			       ? fflush(stdout) != 0
			       : complain(error->message, EXIT_FAILURE);
	status = carry_out(&flags, words, &answer);
	osm_progress(NULL);
	if (!status &&
	    g_str_has_prefix(json_object_get_string_member_with_default(
				     answer, "error", ""),
			     "usage: "))
		status = OSM_EXIT_USAGE;
	if (!status &&
	    !json_object_get_boolean_member_with_default(answer, "ok", false))
		status = OSM_EXIT_VERDICT;
	if (!flags.json && json_object_has_member(answer, "error")) {
		why = g_strdup(json_object_get_string_member(answer, "error"));
		json_object_remove_member(answer, "error");
	}
	text = (flags.json ? osm_answer_json : osm_answer_text)(answer);
	if ((!g_str_equal(command->name, "events") || status) &&
	    (fputs(text, stdout) < 0 || fflush(stdout)))
		status = OSM_EXIT_VERDICT;
	return why ? complain(why, status) : status;
}

int main(int argc, char **argv)
{
	const struct osm_command_help *command;
	int at = 1;
	char *name;

	(void)setlocale(LC_CTYPE, "");
	if (argc > 1 && g_str_equal(argv[1], "--version"))
		return puts(PACKAGE_STRING) < 0;
	if (argc > 1 &&
	    g_strv_contains((const char *[]){ "--help", "-h", "help", NULL },
			    argv[1]))
		return print_usage(stdout, EXIT_SUCCESS);
	/* These flags may also come before the command. */
	while (at < argc && *argv[at] == '-')
		at += g_str_equal(argv[at], "--socket") ||
				      g_str_equal(argv[at], "-s")
			      ? 2
			      : 1;
	if (at >= argc)
		return print_usage(stderr, OSM_EXIT_USAGE);
	name = argv[at];
	memmove(argv + 2, argv + 1, (at - 1) * sizeof(*argv));
	argv[1] = name;
	for (unsigned i = 0; (command = command_at(i)); i++)
		if (command->summary && g_str_equal(command->name, name))
			return run(command, argv + 1);
	return print_usage(
		stderr, complain("there is no such command", OSM_EXIT_USAGE));
}
