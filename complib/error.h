/* The GError domain for all that an admin can fix. */
#ifndef COMPLIB_ERROR_H
#define COMPLIB_ERROR_H

#include <glib.h>
#include <stdbool.h>

#define OSM_ERROR osm_error_quark()
GQuark osm_error_quark(void);

/* Sets *error, whose code is an errno value. Returns false. */
G_GNUC_PRINTF(3, 4)
bool osm_fail(GError **error, int code, const char *format, ...);

#endif
