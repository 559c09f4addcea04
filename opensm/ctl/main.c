#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "complib/text.h"
#include "opensm/ctl/decode.h"

static const char usage[] =
	"Usage: osmctl COMMAND [ARGUMENTS]\n\n"
	"  decode  print a capture, or bytes in hexadecimal, field by field\n\n"
	"Each command takes --help.\n";

int main(int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "";
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) message = NULL;

	(void)setlocale(LC_CTYPE, "");
	if (g_str_equal(command, "--version"))
		return puts(PACKAGE_STRING) < 0;
	if (g_str_equal(command, "--help") || g_str_equal(command, "-h"))
		return fputs(usage, stdout) < 0;
	if (!g_str_equal(command, "decode")) {
		(void)fputs(usage, stderr);
		return EXIT_FAILURE;
	}
	g_set_prgname("osmctl decode");
	if (osm_decode(argc - 1, argv + 1, &error))
		return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
	message = g_string_new("osmctl: ");
	osm_text_escape(message, error->message, "");
	(void)fflush(stdout);
	(void)fprintf(stderr, "%s\n", message->str);
	return EXIT_FAILURE;
}
