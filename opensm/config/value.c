/* One option's value: checked, put in its one right spelling, and stored. */
#include <inttypes.h>
#include <string.h>

#include "complib/text.h"
#include "opensm/config/options.h"

#define ENGINES                                                           \
	"auto, minhop, updn, dnup, ftree, dor, sssp, dfsssp, lash, nue, " \
	"torus-2qos, file, no_fallback"
#define NVIDIA_ENGINES "chain, dfp, dfp2, pqft, kdor-hc, kdor-ghc"

enum { MAX_VALUE_BYTES = 16384 };

char *osm_option_form(const struct osm_option *option)
{
	switch (option->type) {
	case OSM_OPTION_BOOL:
		return g_strdup("TRUE or FALSE");
	case OSM_OPTION_NUMBER:
		return g_strdup_printf("a number from %u to %u", option->min,
				       option->max);
	case OSM_OPTION_KEY:
		return g_strdup("a number of up to 64 bits, such as 0x1f");
	case OSM_OPTION_WORD:
		return g_strconcat("one of ", option->form, NULL);
	case OSM_OPTION_TEXT:
		return g_strdup(option->form ? option->form : "text");
	case OSM_OPTION_PATH:
		return g_strdup("a file");
	case OSM_OPTION_ENGINES:
		return g_strdup("a list of " ENGINES);
	}
	g_assert_not_reached();
}

static int index_of(const char *word, const char *list)
{
	g_auto(GStrv) words = g_strsplit(list, ", ", -1);

	for (int i = 0; words[i]; i++)
		if (!g_ascii_strcasecmp(word, words[i]))
			return i;
	return -1;
}

static char *spell_engines(const char *text, const char *place,
			   struct osm_notes *notes)
{
	g_autofree char *small = g_ascii_strdown(text, -1);
	g_auto(GStrv) names = g_strsplit_set(small, ", \t", -1);
	g_autoptr(GString) list = g_string_new(NULL);

	for (char **name = names; *name; name++) {
		const char *twin = *name;

		if (!**name)
			continue;
		if (g_str_has_prefix(twin, "ar_")) {
			twin = g_str_equal(twin, "ar_torus") ? "torus-2qos"
							     : twin + 3;
			osm_note(
				notes, OSM_LOG_WARNING, "config.ignored",
				"%s: there is no adaptive routing; %s is taken as %s.",
				place, *name, twin);
		}
		if (index_of(twin, NVIDIA_ENGINES) >= 0)
			osm_note(
				notes, OSM_LOG_WARNING, "config.ignored",
				"%s: only NVIDIA's manager has the engine %s, so the next one is tried.",
				place, twin);
		else if (index_of(twin, ENGINES) < 0)
			return NULL;
		g_string_append_printf(list, "%s%s", list->len ? "," : "",
				       twin);
	}
	return list->len ? g_strdup(list->str) : NULL;
}

static bool fits_pattern(const char *pattern, const char *text)
{
	g_autofree char *whole = g_strdup_printf("^(%s)$", pattern);

	return g_regex_match_simple(whole, text, G_REGEX_CASELESS | G_REGEX_RAW,
				    0);
}

static char *spell_text(const struct osm_option *option, const char *text)
{
	if (!*text || (option->pattern && !fits_pattern(option->pattern, text)))
		return NULL;
	return g_strdup(option->pattern && fits_pattern("0x0+", text) ? "0x0"
								      : text);
}

static char *spell_number(const struct osm_option *option, const char *text,
			  const char *place, uint64_t *number,
			  struct osm_notes *notes)
{
	if (!osm_text_number(text, 10, number) || *number < option->min ||
	    (*number > option->max && !option->is_limit))
		return NULL;
	if (*number > option->max)
		osm_note(notes, OSM_LOG_WARNING, "config.ignored",
			 "%s: %s is at most %u, so %s is taken as that.", place,
			 option->key, option->max, text);
	*number = MIN(*number, option->max);
	if (option->initial && g_str_has_prefix(option->initial, "0x"))
		return g_strdup_printf("0x%02" PRIx64, *number);
	return g_strdup_printf("%" PRIu64, *number);
}

/* NULL for a bad value. */
static char *spell(const struct osm_option *option, const char *text,
		   const char *place, uint64_t *number, struct osm_notes *notes)
{
	bool hex = option->hex_flag && *place == '-';
	int index;

	switch (option->type) {
	case OSM_OPTION_BOOL:
		index = index_of(text, "false, true, no, yes, off, on, 0, 1");
		*number = index % 2;
		if (index > 0 && *number && option->member && *place != '-' &&
		    !g_str_equal(text, "TRUE"))
			osm_note(
				notes, OSM_LOG_WARNING, "config.differs",
				"%s: %s %s is taken as TRUE, but OpenSM takes it as FALSE. Write TRUE or FALSE.",
				place, option->key, text);
		return index < 0 ? NULL : g_strdup(*number ? "TRUE" : "FALSE");
	case OSM_OPTION_NUMBER:
		return spell_number(option, text, place, number, notes);
	case OSM_OPTION_KEY:
		return osm_text_number(text, hex ? 16 : 10, number)
			       ? g_strdup_printf("0x%016" PRIx64, *number)
			       : NULL;
	case OSM_OPTION_WORD:
		*number = index = index_of(text, option->form);
		return index < 0 ? NULL : g_ascii_strdown(text, -1);
	case OSM_OPTION_TEXT:
		/* VLHighLimit is text only because -1 means that it is not set.
		 */
		if (option->is_limit && osm_text_number(text, 10, number))
			return spell_number(option, text, place, number, notes);
		return spell_text(option, text);
	case OSM_OPTION_PATH:
		return spell_text(option, text);
	case OSM_OPTION_ENGINES:
		return spell_engines(text, place, notes);
	}
	g_assert_not_reached();
}

static void store(void *member, enum osm_option_type type, uint64_t number,
		  char *text)
{
	switch (type) {
	case OSM_OPTION_BOOL:
		*(bool *)member = number;
		break;
	case OSM_OPTION_NUMBER:
	case OSM_OPTION_WORD:
		*(unsigned *)member = number;
		break;
	case OSM_OPTION_KEY:
		*(uint64_t *)member = number;
		break;
	case OSM_OPTION_TEXT:
	case OSM_OPTION_PATH:
	case OSM_OPTION_ENGINES:
		*(char **)member = text;
		break;
	}
}

static void refuse(const struct osm_option *option, const char *text,
		   const char *place, struct osm_notes *notes)
{
	g_autofree char *form = osm_option_form(option);
	/* A mistyped key is nearly the key, and must stay out of the log. */
	bool secret = option->key && g_str_has_suffix(option->key, "_key");
	g_autofree char *shown =
		secret ? g_strdup("") : g_strdup_printf(", not '%.80s'", text);
	bool octal = *text == '0' && !text[strspn(text, "0123456789")] &&
		     strtoull(text, NULL, 10) >= 10;

	osm_note(notes, OSM_LOG_ERROR, "config.error", "%s: %s takes %s%s.%s",
		 place, option->key ? option->key : option->flag, form, shown,
		 octal ? " A leading 0 could mean octal; write 0x or drop it."
		       : "");
}

void osm_config_set(struct osm_config *config, const struct osm_option *option,
		    const char *text, const char *place,
		    struct osm_notes *notes)
{
	size_t row = option - osm_options;
	uint64_t number = 0;
	char *value = NULL;

	/* OpenSM's way to write "not set". */
	if (text && !g_ascii_strcasecmp(text, "(null)") &&
	    option->type >= OSM_OPTION_TEXT)
		text = option->initial;
	if (text && strlen(text) > MAX_VALUE_BYTES) {
		osm_note(notes, OSM_LOG_ERROR, "config.error",
			 "%s: this value has %zu bytes, and the limit is %d.",
			 place, strlen(text), MAX_VALUE_BYTES);
		return;
	}
	if (text) {
		value = spell(option, text, place ? place : "", &number, notes);
		if (!value) {
			refuse(option, text, place, notes);
			return;
		}
	}
	g_free(config->texts[row]);
	g_free(config->places[row]);
	config->texts[row] = value;
	config->places[row] = g_strdup(place);
	if (option->member)
		store((char *)config + option->member - 1, option->type, number,
		      value);
}
