/* osmctl decode: a capture, or bytes in hexadecimal, field by field. */
#ifndef OPENSM_CTL_DECODE_H
#define OPENSM_CTL_DECODE_H

#include <glib.h>
#include <stdbool.h>

/* argv[0] is the command's name. */
bool osm_decode(int argc, char **argv, GError **error);

#endif
