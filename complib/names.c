#include "complib/names.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "complib/error.h"
#include "complib/text.h"

#define DIGITS "0123456789"
/* A name is at most as long as a host's can be. */
enum { MAX_NAME_BYTES = 255, MAX_DIGITS = 18 };

char *osm_host_name(const char *description)
{
	size_t length = strcspn(description, " ");

	if (!length || strstr(description, "Mellanox Technologies") ||
	    (g_str_has_prefix(description, "localhost") &&
	     strchr(" .", description[strlen("localhost")])) ||
	    g_str_has_prefix(description, "(none)"))
		return NULL;
	return g_strndup(description, length);
}

char *osm_short_name(const char *description)
{
	const char *name = strchr(description, ';');
	const char *model = name ? strchr(name, ':') : NULL;
	const char *slot = model ? strchr(model, '/') : NULL;

	if (!g_str_has_prefix(description, "MF") || !slot || model == name + 1)
		return g_strdup(description);
	return g_strdup_printf("%.*s%.*s", (int)(model - name - 1), name + 1,
			       (int)strlen(slot) -
				       (g_str_has_suffix(slot, "/U1") ? 3 : 0),
			       slot);
}

bool osm_parse_guid(const char *text, uint64_t *guid)
{
	size_t length = strlen(text), n_digits = 0;
	size_t group = length == 19 ? 5 : length == 23 ? 3 : SIZE_MAX;
	char digits[24] = "";
	uint64_t gid[2];

	if (!g_ascii_strncasecmp(text, "0x", 2))
		return osm_text_number(text, 16, guid);
	if (length == 18 && strchr("HSR", *text) && text[1] == '-')
		text += 2;
	for (size_t i = 0; text[i] && i < sizeof(digits) - 1; i++)
		if (text[i] != ':' || (i + 1) % group)
			digits[n_digits++] = text[i];
	if (n_digits == 16 && osm_text_number(digits, 16, guid))
		return true;
	if (inet_pton(AF_INET6, text, gid) <= 0)
		return false;
	*guid = GUINT64_FROM_BE(gid[1]);
	return true;
}

bool osm_name_is_pattern(const char *word)
{
	return strpbrk(word, "*?[");
}

/* A word that comes again counts once. Returns false past the limits. */
static bool add_word(struct osm_names *names, const char *text, GError **error)
{
	g_autofree char *key = g_ascii_strdown(text, -1);
	uint64_t guid;
	char *word;

	if (g_hash_table_contains(names->by_name, key))
		return true;
	word = g_strdup(text);
	g_ptr_array_add(names->words, word);
	g_hash_table_insert(names->by_name, g_steal_pointer(&key), word);
	if (osm_name_is_pattern(word))
		g_ptr_array_add(names->patterns, word);
	else if (osm_parse_guid(word, &guid))
		g_hash_table_insert(names->by_guid,
				    g_memdup2(&guid, sizeof(guid)), word);
	return names->patterns->len <= OSM_MAX_PATTERNS ||
	       osm_fail(error, E2BIG, "'%.80s' has more than %u patterns",
			names->text, OSM_MAX_PATTERNS);
}

/*
 * The first brackets that hold only numbers. Any others are a shell's. Other
 * tools' ranges, such as [1:4] or [1-9/2], count, so that they are refused.
 */
static const char *find_ranges(const char *text)
{
	for (; (text = strchr(text, '[')); text++)
		if (g_ascii_isdigit(text[1]) &&
		    text[1 + strspn(text + 1, DIGITS ",- :./")] == ']')
			break;
	return text;
}

/* Returns where the number ends, or NULL if there is none. */
static const char *read_number(const char *text, uint64_t *number)
{
	size_t length = strspn(text, DIGITS);

	*number = g_ascii_strtoull(text, NULL, 10);
	return length && length <= MAX_DIGITS ? text + length : NULL;
}

/* Adds each word that starts as `word` does and goes on as `rest` says. */
static bool expand(struct osm_names *names, GString *word, const char *rest,
		   unsigned *count, GError **error)
{
	const char *at = find_ranges(rest), *end = at ? strchr(at, ']') : NULL;
	size_t stem = g_string_append_len(word, rest, at ? at - rest : -1)->len;

	if (stem > MAX_NAME_BYTES)
		return osm_fail(error, E2BIG,
				"'%.40s...' is longer than %u bytes", word->str,
				MAX_NAME_BYTES);
	if (!at && ++*count > OSM_MAX_NAMES)
		return osm_fail(error, E2BIG,
				"'%.80s' stands for more than %u names",
				names->text, OSM_MAX_NAMES);
	if (!at)
		return add_word(names, word->str, error);
	while (at != end) {
		int width = (int)strspn(++at, DIGITS);
		uint64_t first, last;

		at = read_number(at, &first);
		last = first;
		if (at && *at == '-')
			at = read_number(at + 1, &last);
		if (!at || (*at != ',' && at != end) || last < first)
			return osm_fail(
				error, EINVAL,
				"'%.80s' has a wrong range; write one as in gpu[01-16,20]",
				names->text);
		for (uint64_t number = first; number <= last; number++) {
			g_string_append_printf(g_string_truncate(word, stem),
					       "%0*" PRIu64, width, number);
			if (!expand(names, word, end + 1, count, error))
				return false;
		}
	}
	return true;
}

struct osm_names *osm_names_new(const char *text, GError **error)
{
	g_autoptr(osm_names) names = g_new(struct osm_names, 1);
	g_autoptr(GString) word = g_string_new(NULL);
	bool is_in_brackets = false;
	unsigned count = 0;

	*names = (struct osm_names){
		.words = g_ptr_array_new_with_free_func(g_free),
		.by_name = g_hash_table_new_full(g_str_hash, g_str_equal,
						 g_free, NULL),
		.by_guid = g_hash_table_new_full(g_int64_hash, g_int64_equal,
						 g_free, NULL),
		.patterns = g_ptr_array_new(),
		.text = g_strdup(text),
	};
	for (const char *start = text, *at = text; start; at++) {
		g_autofree char *item = NULL;

		if (*at == '[' || *at == ']')
			is_in_brackets = *at == '[';
		if (*at && (!strchr(",\r\n", *at) || is_in_brackets))
			continue;
		item = g_strstrip(g_strndup(start, at - start));
		if (*item && !expand(names, g_string_truncate(word, 0), item,
				     &count, error))
			return NULL;
		start = *at ? at + 1 : NULL;
	}
	return g_steal_pointer(&names);
}

void osm_names_free(struct osm_names *names)
{
	if (!names)
		return;
	g_ptr_array_unref(names->words);
	g_ptr_array_unref(names->patterns);
	g_hash_table_unref(names->by_name);
	g_hash_table_unref(names->by_guid);
	g_free(names->text);
	g_free(names);
}

static bool note_hit(char *word, GHashTable *hits)
{
	if (word && hits)
		g_hash_table_add(hits, word);
	return word;
}

/* `name` is in lower case. */
static bool has_name(const struct osm_names *names, const char *name,
		     GHashTable *hits)
{
	bool found = note_hit(g_hash_table_lookup(names->by_name, name), hits);

	for (unsigned i = 0; i < names->patterns->len; i++)
		if (!fnmatch(names->patterns->pdata[i], name,
			     FNM_CASEFOLD | FNM_NOESCAPE))
			found = note_hit(names->patterns->pdata[i], hits);
	return found;
}

bool osm_names_match(const struct osm_names *names, const char *description,
		     uint64_t guid, GHashTable *hits)
{
	g_autofree char *whole = NULL, *name = NULL;
	bool found = guid &&
		     note_hit(g_hash_table_lookup(names->by_guid, &guid), hits);
	const char *cuts = " .";

	if (!description)
		return found;
	whole = g_ascii_strdown(description, -1);
	name = osm_short_name(description);
	for (char *at = name; *at; at++)
		*at = g_ascii_tolower(*at);
	found |= has_name(names, whole, hits);
	if (!g_str_equal(name, whole)) {
		found |= has_name(names, name, hits);
		cuts = "/";
	}
	for (; *cuts; cuts++) {
		char *cut = strchr(name, *cuts);

		if (cut) {
			*cut = '\0';
			found |= has_name(names, name, hits);
		}
	}
	return found;
}

/* The length of a name without the number at its end. */
static size_t stem_length(const char *name)
{
	size_t length = strlen(name), stem = length;

	/* A GUID is no stem with a number. */
	if (g_str_has_prefix(name, "0x"))
		return length;
	while (stem && length - stem < MAX_DIGITS &&
	       g_ascii_isdigit(name[stem - 1]))
		stem--;
	return stem;
}

static int by_stem_and_number(const void *a, const void *b)
{
	const char *x = *(char *const *)a, *y = *(char *const *)b;
	size_t x_stem = stem_length(x), y_stem = stem_length(y);
	int order = memcmp(x, y, MIN(x_stem, y_stem));

	if (!order)
		order = (int)x_stem - (int)y_stem;
	if (!order)
		order = (int)strlen(x) - (int)strlen(y);
	return order ? order : strcmp(x, y);
}

/* Whether both are the same stem with a number. */
static bool share_stem(const char *a, const char *b)
{
	size_t stem = stem_length(a);

	return stem == stem_length(b) && !strncmp(a, b, stem) && a[stem] &&
	       b[stem];
}

/* Whether a range that starts with the first name has `name` in that place. */
static bool continues(const char *first, const char *name, unsigned place)
{
	size_t stem = stem_length(first);
	char number[MAX_DIGITS + 2];

	g_snprintf(number, sizeof(number), "%0*" PRIu64,
		   (int)strlen(first + stem),
		   g_ascii_strtoull(first + stem, NULL, 10) + place);
	return share_stem(first, name) && g_str_equal(name + stem, number);
}

char *osm_fold_names(const GPtrArray *names, size_t max_bytes)
{
	g_autoptr(GHashTable) set = g_hash_table_new(g_str_hash, g_str_equal);
	GString *text = g_string_new(NULL);
	g_autofree const char **all = NULL;
	bool is_open = false;
	unsigned count, at = 0;

	for (unsigned i = 0; i < names->len; i++)
		g_hash_table_add(set, names->pdata[i]);
	all = (const char **)g_hash_table_get_keys_as_array(set, &count);
	qsort(all, count, sizeof(*all), by_stem_and_number);
	while (at < count && (!max_bytes || text->len < max_bytes)) {
		const char *first = all[at];
		size_t stem = stem_length(first);
		unsigned length = 1;

		while (at + length < count &&
		       continues(first, all[at + length], length))
			length++;
		if (at)
			g_string_append_c(text, ',');
		if (!is_open) {
			is_open = at + 1 < count &&
				  share_stem(first, all[at + 1]);
			g_string_append_printf(text, "%.*s%s", (int)stem, first,
					       is_open ? "[" : "");
		}
		g_string_append(text, first + stem);
		at += length;
		if (length > 1)
			g_string_append_printf(text, "-%s", all[at - 1] + stem);
		if (is_open && (!all[at] || !share_stem(first, all[at]))) {
			g_string_append_c(text, ']');
			is_open = false;
		}
	}
	if (at < count)
		g_string_append_printf(text, "%s and %u more",
				       is_open ? "]" : "", count - at);
	return g_string_free(text, FALSE);
}
