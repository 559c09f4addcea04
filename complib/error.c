#include "complib/error.h"

GQuark osm_error_quark(void)
{
	return g_quark_from_static_string("weft-error");
}

bool osm_fail(GError **error, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error,
			  g_error_new_valist(OSM_ERROR, code, format, args));
	va_end(args);
	return false;
}
