/* The reader of opensm.conf. */
#include <string.h>

#include "complib/text.h"
#include "opensm/config/options.h"

enum { MOST_MIB = 64, MOST_NOTES = 1000, MOST_NAMED = 5, A_SLIP = 2 };

struct reader {
	struct osm_config *config;
	struct osm_notes *notes;
	const char *path;
	unsigned line;
	struct osm_notes strangers; /* Unknown keys that are no slip. */
	GString *first_strangers;
	unsigned n_strangers;
};

static const char *nearest_key(const char *key, unsigned *distance)
{
	const char *nearest = "partition";

	*distance = osm_text_distance(key, nearest);
	for (unsigned i = 0; i < osm_n_options; i++) {
		const char *known = osm_options[i].key;
		unsigned d = known ? osm_text_distance(key, known) : UINT_MAX;

		if (d < *distance) {
			*distance = d;
			nearest = known;
		}
	}
	return nearest;
}

static void unknown_key(struct reader *r, const char *key, const char *place)
{
	unsigned distance;
	const char *nearest = nearest_key(key, &distance);
	bool slip = distance <= A_SLIP;

	/* To pass over a rule, or the file of rules, could open the fabric. */
	if ((slip && g_str_has_prefix(nearest, "part")) ||
	    !g_ascii_strncasecmp(key, "partit", 6)) {
		osm_note(r->notes, OSM_LOG_ERROR, "config.error",
			 "%s: unknown key '%.80s'. Did you mean %s?", place,
			 key, nearest);
		return;
	}
	if (!slip && r->n_strangers++ >= MOST_NAMED)
		return;
	if (!slip)
		g_string_append_printf(r->first_strangers, "%.80s, ", key);
	osm_note(slip ? r->notes : &r->strangers, OSM_LOG_WARNING,
		 "config.unknown",
		 "%s: unknown key '%.80s' is ignored. The nearest is %s.",
		 place, key, nearest);
}

static void report_strangers(struct reader *r)
{
	if (r->n_strangers > MOST_NAMED) {
		osm_note(r->notes, OSM_LOG_WARNING, "config.unknown",
			 "%s: %u unknown keys are ignored, probably those of "
			 "NVIDIA's manager: %sand more.",
			 r->path, r->n_strangers, r->first_strangers->str);
		return;
	}
	for (unsigned i = 0; i < r->strangers.count; i++)
		osm_note(r->notes, OSM_LOG_WARNING, "config.unknown", "%s",
			 r->strangers.at[i].text);
}

/* Without its comment and its quotes. */
static char *bare(char *value)
{
	bool quoted = *value == '"' || *value == '\'';
	char *end = quoted ? strchr(value + 1, *value) : NULL;

	if (end && strchr("#", end[1 + strspn(end + 1, " \t")])) {
		*end = '\0';
		return value + 1;
	}
	value[strcspn(value, "#")] = '\0';
	return g_strchomp(value);
}

static void set_key(struct reader *r, const struct osm_option *option,
		    const char *value, const char *place)
{
	size_t row = option - osm_options;
	g_autofree char *was = g_strdup(r->config->texts[row]);
	g_autofree char *was_at = g_strdup(r->config->places[row]);

	osm_config_set(r->config, option, value, place, r->notes);
	if (was_at && g_strcmp0(was, r->config->texts[row]) &&
	    !g_str_has_prefix(option->key, "cc_ca_"))
		osm_note(r->notes, OSM_LOG_WARNING, "config.repeated",
			 "%s: %s overrides the value at %s.", place,
			 option->key, was_at);
}

static void read_line(struct reader *r, char *line)
{
	char *key = line + strspn(line, " \t\f\v");
	char *end = key + strcspn(key, " \t=:#"), *value;
	const struct osm_option *option;
	g_autofree char *place = NULL;
	g_autofree char *name = NULL;

	if (!*key || *key == '#')
		return;
	name = g_strndup(key, end - key);
	place = g_strdup_printf("%s:%u", r->path, r->line);
	value = end + strspn(end, " \t");
	if (!g_ascii_strcasecmp(name, "partition")) {
		struct osm_config_line rule = { g_strdup(value), r->line,
						value - line + 1 };

		g_array_append_val(r->config->partition_lines, rule);
		return;
	}
	if (*value == '=' || *value == ':')
		value += 1 + strspn(value + 1, " \t");
	option = osm_option_by_key(name);
	if (option)
		set_key(r, option, bare(value), place);
	else if (strchr(bare(value), ';') || g_str_has_prefix(name, "0x"))
		osm_note(
			r->notes, OSM_LOG_ERROR, "config.error",
			"%s: this looks like a partition's rule. In this file, "
			"a rule is one line that starts with 'partition'.",
			place);
	else
		unknown_key(r, name, place);
}

void osm_config_read_file(struct osm_config *config, const char *path,
			  struct osm_notes *notes)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) first = g_string_new(NULL);
	g_autofree char *text = osm_text_read(path, MOST_MIB, &error);
	struct reader r = { config, notes, path, .first_strangers = first };

	if (!text)
		osm_note(notes, OSM_LOG_ERROR, "config.error", "%s",
			 error->message);
	for (char *rest = text; rest;) {
		r.line++;
		read_line(&r, strsep(&rest, "\n"));
		if (notes->count + r.n_strangers > MOST_NOTES) {
			osm_note(notes, OSM_LOG_ERROR, "config.error",
				 "%s:%u: giving up after %d faults. Is this "
				 "really an opensm.conf?",
				 path, r.line, MOST_NOTES);
			break;
		}
	}
	report_strangers(&r);
	osm_notes_clear(&r.strangers);
}
