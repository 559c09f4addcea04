/* Text that comes from people and devices. */
#ifndef COMPLIB_TEXT_H
#define COMPLIB_TEXT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/*
 * The whole file, with every line end made '\n' and no-break spaces made plain,
 * and without byte-order marks, zero-width spaces and a terminal's colour
 * codes; UTF-16 becomes UTF-8. The caller frees it. NULL, with an OSM_ERROR
 * that names the file, if it cannot be read, holds a NUL byte or is longer than
 * `limit_mib`.
 */
char *osm_text_read(const char *path, unsigned limit_mib, GError **error);
char *osm_text_read_stream(FILE *file, const char *path, unsigned limit_mib,
			   GError **error);

/*
 * Appends `text`, writing as \xNN each byte that is not part of a printable
 * UTF-8 character, and each character of `also`.
 */
void osm_text_escape(GString *out, const char *text, const char *also);

/*
 * A whole word as a number: hexadecimal after 0x, or in `base` 10 or 16. With
 * base 10, 010 is refused, since OpenSM would read it as 8.
 */
bool osm_text_number(const char *word, unsigned base, uint64_t *value);

/* How many letters must be added, dropped or changed; case does not count. */
unsigned osm_text_distance(const char *a, const char *b);

#endif
