#include "complib/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "complib/error.h"

/* What a line that was copied from a web page has for a space. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define ZERO_WIDTH_SPACE "\xe2\x80\x8b"
/* Files that were joined have it in the middle too. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Stops past the limit, so that a device or an endless pipe is refused. */
static int read_up_to(FILE *file, size_t limit, GString *text)
{
	char chunk[16384];

	while (text->len <= limit && !feof(file) && !ferror(file))
		g_string_append_len(
			text, chunk,
			(gssize)fread(chunk, 1, sizeof(chunk), file));
	return ferror(file) ? errno : 0;
}

/* The length of what starts here and is not seen, such as a colour code. */
static size_t unseen_length(const char *at)
{
	size_t length;

	if (!strncmp(at, BYTE_ORDER_MARK, 3) ||
	    !strncmp(at, ZERO_WIDTH_SPACE, 3))
		return 3;
	if (at[0] != '\033' || at[1] != '[')
		return at[0] == '\r' && at[1] == '\n';
	length = 2 + strspn(at + 2, "0123456789;?");
	return g_ascii_isalpha(at[length]) ? length + 1 : 0;
}

static void tidy(char *text)
{
	for (const char *in = text; *in; in++) {
		size_t unseen = g_ascii_isprint(*in) ? 0 : unseen_length(in);

		if (unseen) {
			in += unseen - 1;
		} else if (in[0] == NO_BREAK_SPACE[0] &&
			   in[1] == NO_BREAK_SPACE[1]) {
			*text++ = ' ';
			in++;
		} else {
			*text++ = (char)(*in == '\r' ? '\n' : *in);
		}
	}
	*text = '\0';
}

/* Windows and spreadsheets save "Unicode text" as UTF-16, after its mark. */
static void decode_utf16(GString *text)
{
	gsize length;
	g_autofree char *plain =
		g_str_has_prefix(text->str, "\xff\xfe") ||
				g_str_has_prefix(text->str, "\xfe\xff")
			? g_convert(text->str, (gssize)text->len, "UTF-8",
				    "UTF-16", NULL, &length, NULL)
			: NULL;

	if (plain)
		g_string_append_len(g_string_truncate(text, 0), plain,
				    (gssize)length);
}

char *osm_text_read_stream(FILE *file, const char *path, unsigned limit_mib,
			   GError **error)
{
	size_t limit = (size_t)limit_mib << 20;
	g_autoptr(GString) text = g_string_new(NULL);
	int failure = read_up_to(file, limit, text);

	if (text->len <= limit)
		decode_utf16(text);
	if (failure) {
		osm_fail(error, failure, "%s: %s", path, g_strerror(failure));
	} else if (text->len > limit) {
		osm_fail(error, EFBIG, "%s: larger than the limit of %u MiB",
			 path, limit_mib);
	} else if (strlen(text->str) != text->len) {
		osm_fail(
			error, EILSEQ,
			"%s: holds NUL bytes, so it is damaged, UTF-16 without its mark, or no text at all; save it as UTF-8, and a spreadsheet as CSV",
			path);
	} else {
		tidy(text->str);
		return g_string_free(g_steal_pointer(&text), FALSE);
	}
	return NULL;
}

char *osm_text_read(const char *path, unsigned limit_mib, GError **error)
{
	FILE *file = fopen(path, "re");
	char *text;

	if (!file) {
		osm_fail(error, errno, "%s: %s", path, g_strerror(errno));
		return NULL;
	}
	text = osm_text_read_stream(file, path, limit_mib, error);
	(void)fclose(file);
	return text;
}

static bool printable(gunichar c)
{
	GUnicodeType type = g_unichar_type(c);

	return g_unichar_isprint(c) && type != G_UNICODE_LINE_SEPARATOR &&
	       type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

void osm_text_escape(GString *out, const char *text, const char *also)
{
	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);

		if (g_unichar_validate(c) && printable(c) &&
		    !strchr(also, *text)) {
			g_string_append_unichar(out, c);
			text = g_utf8_next_char(text);
		} else {
			g_string_append_printf(out, "\\x%02x", (guchar)*text++);
		}
	}
}

bool osm_text_number(const char *word, unsigned base, uint64_t *value)
{
	if (!g_ascii_strncasecmp(word, "0x", 2)) {
		word += 2;
		base = 16;
	}
	if (word[strspn(word, "0123456789abcdefABCDEF")] ||
	    !g_ascii_string_to_unsigned(word, base, 0, UINT64_MAX, value, NULL))
		return false;
	return base == 16 || *word != '0' || *value < 10;
}

unsigned osm_text_distance(const char *a, const char *b)
{
	enum { LONGEST = 64 };
	unsigned row[LONGEST + 1], length = strnlen(b, LONGEST);

	for (unsigned j = 0; j <= length; j++)
		row[j] = j;
	for (unsigned i = 0; a[i] && i < LONGEST; i++) {
		unsigned diagonal = row[0]++;

		for (unsigned j = 1; j <= length; j++) {
			unsigned changed =
				diagonal + (g_ascii_tolower(a[i]) !=
					    g_ascii_tolower(b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}
