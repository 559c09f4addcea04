#include "opensm/config/hints.h"

#include <errno.h>
#include <string.h>

#include "complib/names.h"
#include "complib/text.h"
#include "iba/mad.h"
#include "iba/smp.h"
#include "opensm/config/source.h"

enum {
	MAX_MIB = 64,
	MAX_TABLE_MIB = 1024,
	MAX_WORDS = 300,
	MAX_CELLS = 1 << 16
};

struct reader {
	struct osm_hints *hints;
	struct osm_source file;
	enum osm_hint_kind kind;
	char *words[MAX_WORDS], *comment;
	unsigned n_words;
	uint64_t guid; /* In a dump, of the switch at hand. */
};

/* Each reads a line, and returns NULL or what it expected. */
typedef const char *line_reader(struct reader *r);

static bool number(const struct reader *r, unsigned index, unsigned base,
		   uint64_t min, uint64_t max, uint64_t *value)
{
	return index < r->n_words &&
	       osm_text_number(r->words[index], base, value) && *value >= min &&
	       *value <= max;
}

static bool guid_at(const struct reader *r, unsigned index, uint64_t *guid)
{
	return number(r, index, 16, 1, UINT64_MAX, guid) ||
	       (index < r->n_words && osm_parse_guid(r->words[index], guid) &&
		*guid);
}

static void add(struct reader *r, struct osm_hint hint)
{
	g_array_append_val(r->hints->lists[r->kind], hint);
}

/* UFM lets a list of GUIDs name a port group. A damaged GUID is no such name.
 */
static bool skip_port_group(struct reader *r)
{
	const char *word = *r->words;

	if (r->kind > OSM_HINT_FIRST || r->n_words > 1 ||
	    !g_ascii_isalpha(*word) || strstr(word, "0x"))
		return false;
	osm_source_note(
		&r->file, r->file.at, OSM_LOG_WARNING, "config.ignored",
		"'%.80s' is no GUID and is left out. Only NVIDIA's manager has port groups",
		word);
	return true;
}

static const char *read_list(struct reader *r)
{
	uint64_t guid, second, value = 0, port = 0;

	if (!guid_at(r, 0, &guid))
		return skip_port_group(r) ? NULL : "a GUID";
	if (r->kind <= OSM_HINT_FIRST && r->n_words > 1 &&
	    osm_parse_guid(r->words[1], &second))
		osm_source_note(
			&r->file, r->file.at, OSM_LOG_WARNING, "config.ignored",
			"only the first GUID of a line counts, as in OpenSM. Give each a line of its own");
	if (r->kind == OSM_HINT_IDS && !number(r, 1, 10, 0, UINT64_MAX, &value))
		return "a GUID and a number";
	if (r->kind == OSM_HINT_WEIGHTS &&
	    !(number(r, 1, 10, 0, IB_MAX_PORTS, &port) &&
	      number(r, 2, 10, 1, UINT8_MAX, &value)))
		return "a GUID, a port, and a weight from 1 to 255";
	if (r->kind != OSM_HINT_PORT_ORDER &&
	    (r->kind != OSM_HINT_IGNORED || r->n_words == 1)) {
		add(r, (struct osm_hint){ guid, value, .port = port });
		return NULL;
	}
	for (unsigned i = 1; i < r->n_words; i++) {
		if (!number(r, i, 10, r->kind == OSM_HINT_PORT_ORDER,
			    IB_MAX_PORTS, &port))
			return "a GUID and the numbers of ports";
		add(r, (struct osm_hint){ guid, .port = port });
	}
	return NULL;
}

static bool read_heading(struct reader *r)
{
	for (unsigned i = 0; i < r->n_words; i++)
		if (!g_ascii_strcasecmp(r->words[i], "guid"))
			return guid_at(r, i + 1, &r->guid);
	return false;
}

static uint64_t port_guid_in(const struct reader *r)
{
	const char *named = r->comment ? strstr(r->comment, "portguid ") : NULL;

	for (unsigned i = 0; i + 1 < r->n_words; i++)
		if (g_str_equal(r->words[i], "portguid"))
			return g_ascii_strtoull(r->words[i + 1], NULL, 16);
	return named ? g_ascii_strtoull(named + strlen("portguid "), NULL, 16)
		     : 0;
}

/* Dumps have lines of titles and totals between their entries. */
static const char *read_table(struct reader *r)
{
	uint64_t lid, port;

	if (g_ascii_strncasecmp(*r->words, "0x", 2)) {
		if (!read_heading(r) &&
		    !g_ascii_strcasecmp(*r->words, "Unicast"))
			return "a switch's GUID after the word guid";
		return NULL;
	}
	if (!r->guid || !number(r, 0, 16, 0, IB_LID_MAX_UNICAST, &lid) ||
	    r->n_words < 2 ||
	    !g_ascii_string_to_unsigned(r->words[1], 10, 0, IB_LFT_NO_ROUTE,
					&port, NULL))
		return "a LID and a port, below a switch's heading";
	add(r, (struct osm_hint){ r->guid, port_guid_in(r), lid, port });
	return NULL;
}

/* The LIDs take turns among the ports with the fewest hops. */
static const char *read_matrix(struct reader *r)
{
	uint64_t lid, hops, least = UINT8_MAX - 1;
	uint8_t ports[MAX_WORDS];
	unsigned count = 0;

	if (!g_ascii_isdigit(**r->words)) {
		if (!read_heading(r) &&
		    !g_ascii_strcasecmp(*r->words, "Switch"))
			return "a switch's GUID after the word guid";
		return NULL;
	}
	if (!r->guid || !number(r, 0, 16, 0, IB_LID_MAX_UNICAST, &lid))
		return "a LID, below a switch's heading";
	for (unsigned i = 1; i < r->n_words; i++) {
		if (!number(r, i, 16, 0, UINT8_MAX, &hops))
			return "the hops by each port, in hexadecimal";
		count = hops < least ? 0 : count;
		least = MIN(least, hops);
		if (hops == least && i > 1)
			ports[count++] = i - 1;
	}
	if (count)
		add(r, (struct osm_hint){ r->guid, port_guid_in(r), lid,
					  ports[lid % count] });
	for (unsigned i = 0; i < count; i++) {
		struct osm_hint way = { r->guid, port_guid_in(r), lid,
					ports[i] };

		g_array_append_val(r->hints->lists[OSM_HINT_SHORTEST], way);
	}
	return NULL;
}

static const char *read_size(struct reader *r, bool wraps)
{
	uint64_t cells = 1;

	for (unsigned axis = 0; axis < OSM_AXES; axis++) {
		char *end = "?";
		uint64_t radix =
			axis + 1 < r->n_words
				? g_ascii_strtoull(r->words[axis + 1], &end, 10)
				: 0;

		cells *= MIN(radix, MAX_CELLS + 1);
		if (!cells || cells > MAX_CELLS ||
		    (*end && (!strchr("mMtT", *end) || end[1])))
			return "three sizes, each perhaps with m or t, for at most 65536 switches";
		r->hints->radix[axis] = radix;
		r->hints->wraps[axis] =
			*end ? g_ascii_tolower(*end) == 't' : wraps;
	}
	return NULL;
}

static const char *read_torus(struct reader *r)
{
	g_autofree char *key = g_ascii_strdown(*r->words, -1);
	GArray *seeds = r->hints->seeds;
	struct osm_torus_seed *seed =
		&g_array_index(seeds, struct osm_torus_seed, seeds->len - 1);
	unsigned axis = *key - 'x';
	uint64_t origin;
	int64_t place;

	if (g_str_equal(key, "torus") || g_str_equal(key, "mesh"))
		return read_size(r, *key == 't');
	if (!r->hints->radix[0])
		return "torus or mesh first";
	if (axis < OSM_AXES && (g_str_equal(key + 1, "p_link") ||
				g_str_equal(key + 1, "m_link"))) {
		if (!guid_at(r, 1, &origin) ||
		    (seed->origin && seed->origin != origin) ||
		    !guid_at(r, 2, &seed->neighbours[axis][key[1] == 'm']))
			return "two GUIDs, the first the same as in the seed's other links";
		seed->origin = origin;
	} else if (axis < OSM_AXES && g_str_equal(key + 1, "_dateline")) {
		if (r->n_words < 2 ||
		    !g_ascii_string_to_signed(r->words[1], 10, -MAX_CELLS,
					      MAX_CELLS, &place, NULL))
			return "a position";
		seed->datelines[axis] = (int)place;
	} else if (g_str_equal(key, "port_order")) {
		for (unsigned i = 1; number(r, i, 10, 1, IB_MAX_PORTS, &origin);
		     i++)
			add(r, (struct osm_hint){ .port = origin });
	} else if (g_str_equal(key, "next_seed")) {
		g_array_set_size(seeds, seeds->len + 1);
	} else if (!g_str_equal(key, "portgroup_max_ports") &&
		   !g_str_equal(key, "max_changes")) {
		return "a keyword of torus-2QoS.conf, such as xp_link";
	}
	return NULL;
}

/* Colons part words too, but not those in 0002:c903:000e:0b72. */
static void split_words(struct reader *r, char *line)
{
	char *rest = strsep(&line, "#");

	r->comment = line;
	for (r->n_words = 0; rest;) {
		char *words = strsep(&rest, " \t,;");
		uint64_t guid;
		bool is_guid =
			strchr(words, ':') && osm_parse_guid(words, &guid);

		while (words && r->n_words < MAX_WORDS) {
			char *word = strsep(&words, is_guid ? "" : ":");

			if (*word)
				r->words[r->n_words++] = word;
		}
	}
}

static void read_file(struct reader *r, const char *path,
		      line_reader *read_line, struct osm_notes *notes)
{
	const GArray *list = r->hints->lists[r->kind];
	unsigned before = list->len;
	g_autoptr(GError) error = NULL;

	if (!osm_source_open(&r->file, path,
			     r->kind == OSM_HINT_TABLES ? MAX_TABLE_MIB
							: MAX_MIB,
			     &error))
		osm_note(notes,
			 error->code == ENOENT ? OSM_LOG_WARNING
					       : OSM_LOG_ERROR,
			 error->code == ENOENT ? "config.missing"
					       : "config.error",
			 "Routing must do without a file: %s.", error->message);
	for (char *line;
	     !r->file.errors && (line = osm_source_next(&r->file));) {
		const char *expected;

		split_words(r, line);
		expected = r->n_words ? read_line(r) : NULL;
		if (expected)
			osm_source_refuse(&r->file, "expected %s", expected);
	}
	if (!error && !r->file.errors && list->len == before &&
	    read_line != read_torus)
		osm_note(notes, OSM_LOG_WARNING, "config.missing",
			 "Routing must do without a file: %s holds no entry.",
			 path);
	osm_source_clear(&r->file);
}

static void add_to_digest(GChecksum *sum, const struct osm_hints *hints,
			  enum osm_hint_kind kind)
{
	osm_each_hint(hints, kind, hint) {
		uint64_t words[] = { kind, hint->guid, hint->value,
				     hint->lid << 8 | hint->port };

		g_checksum_update(sum, (void *)words, sizeof(words));
	}
}

static void add_seeds_to_digest(GChecksum *sum, const GArray *seeds)
{
	g_checksum_update(sum, (void *)seeds->data,
			  (gssize)(seeds->len * sizeof(struct osm_torus_seed)));
}

/* Released managers compare this, so its recipe must not change. */
static char *digest_of(const struct osm_hints *hints)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	uint64_t rest[] = { hints->first_lane, hints->max_vls,	hints->radix[0],
			    hints->radix[1],   hints->radix[2], hints->wraps[0],
			    hints->wraps[1],   hints->wraps[2] };

	for (enum osm_hint_kind kind = 0; kind <= OSM_HINT_TABLES; kind++)
		add_to_digest(sum, hints, kind);
	g_checksum_update(sum, (void *)rest, sizeof(rest));
	add_seeds_to_digest(sum, hints->seeds);
	return g_strndup(g_checksum_get_string(sum), 16);
}

/* The files that are plain lists come first, and every engine may use them. */
static const struct engine_file {
	const char *key;
	enum osm_hint_kind kind;
	line_reader *read_line;
	const char *only_for; /* The one engine that reads it, or NULL. */
} files[] = {
	{ "root_guid_file", OSM_HINT_ROOTS, read_list },
	{ "cn_guid_file", OSM_HINT_COMPUTE, read_list },
	{ "io_guid_file", OSM_HINT_IO, read_list },
	{ "guid_routing_order_file", OSM_HINT_FIRST, read_list },
	{ "ids_guid_file", OSM_HINT_IDS, read_list },
	{ "port_prof_ignore_file", OSM_HINT_IGNORED, read_list },
	{ "hop_weights_file", OSM_HINT_WEIGHTS, read_list },
	{ "port_search_ordering_file", OSM_HINT_PORT_ORDER, read_list },
	{ "torus_config", OSM_HINT_HOST_PORTS, read_torus, "torus" },
	{ "lid_matrix_dump_file", OSM_HINT_TABLES, read_matrix, "file" },
	{ "lfts_file", OSM_HINT_TABLES, read_table, "file" },
};

char *osm_hints_file_digest(const struct osm_hints *hints, const char *key)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		if (!g_str_equal(files[i].key, key))
			continue;
		add_to_digest(sum, hints, files[i].kind);
		if (files[i].read_line == read_matrix)
			add_to_digest(sum, hints, OSM_HINT_SHORTEST);
		if (files[i].read_line != read_torus)
			continue;
		g_checksum_update(sum, (void *)hints->radix,
				  sizeof(hints->radix));
		g_checksum_update(sum, (void *)hints->wraps,
				  sizeof(hints->wraps));
		add_seeds_to_digest(sum, hints->seeds);
	}
	return g_strdup(g_checksum_get_string(sum));
}

struct osm_hints *osm_hints_load(const struct osm_config *config,
				 struct osm_notes *notes)
{
	g_autoptr(osm_hints) hints = g_atomic_rc_box_new0(struct osm_hints);
	bool named = osm_config_names_engine(config);
	unsigned errors = notes->errors;

	hints->seeds = g_array_set_size(
		g_array_new(FALSE, TRUE, sizeof(struct osm_torus_seed)), 1);
	for (enum osm_hint_kind kind = 0; kind < OSM_N_HINTS; kind++)
		hints->lists[kind] =
			g_array_new(FALSE, FALSE, sizeof(struct osm_hint));
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		const struct engine_file *file = &files[i];
		const char *path = osm_config_text(config, file->key);
		struct reader r = { .hints = hints,
				    .file = { notes, "config.error" },
				    .kind = file->kind };

		if (path && named &&
		    (!file->only_for ||
		     strstr(config->routing_engine, file->only_for)))
			read_file(&r, path, file->read_line, notes);
		else if (path && !file->only_for)
			osm_note(
				notes, OSM_LOG_WARNING, "config.ignored",
				"auto needs no hints, so %s is not read. To use it, name an engine in routing_engine.",
				path);
	}
	hints->first_lane = config->lash_start_vl;
	hints->max_vls = config->nue_max_num_vls;
	hints->allow_loops = config->allow_credit_loops;
	hints->digest = named ? digest_of(hints) : g_strdup("");
	return notes->errors == errors ? g_steal_pointer(&hints) : NULL;
}

struct osm_hints *osm_hints_ref(struct osm_hints *hints)
{
	return g_atomic_rc_box_acquire(hints);
}

static void clear_hints(void *data)
{
	struct osm_hints *hints = data;

	for (enum osm_hint_kind kind = 0; kind < OSM_N_HINTS; kind++)
		g_array_unref(hints->lists[kind]);
	g_array_unref(hints->seeds);
	g_free(hints->digest);
}

void osm_hints_unref(struct osm_hints *hints)
{
	if (hints)
		g_atomic_rc_box_release_full(hints, clear_hints);
}
