/* fill-manual SOURCE PAGE: puts the option table into a manual page. */
#include "opensm/config/config.h"

int main(int argc, char **argv)
{
	g_autofree char *source = NULL;
	g_autofree char *page = NULL;

	if (argc != 3 || !g_file_get_contents(argv[1], &source, NULL, NULL))
		return 1;
	page = osm_config_manual(source);
	return !g_file_set_contents(argv[2], page, -1, NULL);
}
