/* Writes the page of osmctl report. */
#include "opensm/ctl/parts.h"
#include "opensm/inspect/page.h"

int osm_write_report(const char *path, JsonObject **answer)
{
	g_autofree char *json = osm_answer_json(*answer);
	g_autofree char *page = osm_page_new(json);
	g_autoptr(GError) error = NULL;

	json_object_unref(*answer);
	*answer = json_object_new();
	if (g_file_set_contents_full(
		    path, page, -1,
		    g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
				    !g_file_test(path, G_FILE_TEST_IS_SYMLINK)
			    ? G_FILE_SET_CONTENTS_CONSISTENT
			    : 0,
		    0666, &error))
		osm_answer_set(*answer, osm_boolean("ok", true),
			       osm_string("page", path));
	else
		osm_answer_refuse(*answer, "%s", error->message);
	return 0;
}
