/* Reads the cables from the rows of a sheet, as people fill them in. */
#include "opensm/cabling/sheet.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "complib/error.h"
#include "complib/names.h"
#include "complib/text.h"
#include "iba/smp.h"

enum { MAX_ROWS = 1100000, MAX_CELL_BYTES = 400 };

enum form { PORT, NAME_AND_PORT, RATE, WIDTH, ROUNDED, NOTHING, N_FORMS };

static const char *const patterns[N_FORMS] = {
	/* 7, P7, U1/P7, 7.0, mlx5_2, or HCA-3/1. */
	[PORT] = "^(?|([a-z]\\w*[_-]\\d+|ib\\w+)(?:[/: ] *(?:port *)?(\\d+))?|"
		 "()(?:(?:u\\d/)?p|port)? *#?(\\d+)(?:[.,]0+)?)$",
	[NAME_AND_PORT] = "^(.+?) *(?::|\\[| port )(\\d{1,3})\\]?$",
	/* NDR, 4x NDR, NDR200, or 400 Gb/s. */
	[RATE] =
		"^(?:(\\d+) *x *)?(fdr10(?!\\d)|[a-z]dr)?[ (-]*"
		"(?:(\\d+(?:[.,]\\d\\d?)?) *(?:g|gb|gbps|gb(?:it)?/s(?:ec)?)?)?"
		"\\)?(?: +(\\d+)x)?$",
	[WIDTH] = "^x?(\\d+)(?:[.,]0+)? *x?$",
	[ROUNDED] = "^\\d(?:[.,]\\d+)?e\\+\\d+$",
	[NOTHING] = "^(?:-+|n/?a|none|empty|spare|unused|free|reserved)$",
};

struct reader {
	struct osm_sheet *sheet;
	struct osm_cabling *cabling;
	GRegex *forms[N_FORMS];
	GHashTable *listed; /* A text for each cable so far. */
	char **row;
	unsigned n_cells;
	struct osm_planned_end above; /* The first end of the last row. */
	GError **error;
};

#define refuse(r, format, ...)                                             \
	osm_fail((r)->error, EINVAL, "%s:%u: " format, (r)->cabling->path, \
		 (r)->sheet->line, ##__VA_ARGS__)

/* The form's groups from index 1, of which absent ones are empty; or NULL. */
static GStrv split(const struct reader *r, enum form form, const char *text)
{
	g_autoptr(GMatchInfo) match = NULL;
	int count = g_regex_get_capture_count(r->forms[form]) + 1;
	GPtrArray *parts;

	if (!*text || !g_regex_match(r->forms[form], text, 0, &match))
		return NULL;
	parts = g_ptr_array_new();
	for (int i = 0; i < count; i++) {
		char *part = g_match_info_fetch(match, i);

		g_ptr_array_add(parts, part ? part : g_strdup(""));
	}
	g_ptr_array_add(parts, NULL);
	return (GStrv)g_ptr_array_free(parts, FALSE);
}

static bool has_form(const struct reader *r, enum form form, const char *text)
{
	return *text && g_regex_match(r->forms[form], text, 0, NULL);
}

static const char *cell(const struct reader *r, unsigned end,
			enum osm_column column)
{
	unsigned at = r->sheet->columns[end][column];

	return at && at <= r->n_cells && !has_form(r, NOTHING, r->row[at - 1])
		       ? r->row[at - 1]
		       : "";
}

static const char *keep(const struct reader *r, const char *text)
{
	return *text ? g_string_chunk_insert_const(r->cabling->strings, text)
		     : NULL;
}

static bool read_port(const struct reader *r, const char *text,
		      struct osm_planned_end *end)
{
	g_auto(GStrv) parts = split(r, PORT, text);
	uint64_t number = 0;

	if (!*text)
		return true;
	if (!parts || (*parts[2] && !g_ascii_string_to_unsigned(parts[2], 10, 1,
								IB_MAX_PORTS,
								&number, NULL)))
		return refuse(
			r,
			"'%s' is no port. Give the number from 1 to %d that ibnetdiscover shows, or an adapter such as mlx5_0",
			text, IB_MAX_PORTS);
	end->adapter = *parts[1] ? keep(r, parts[1]) : end->adapter;
	end->port = number;
	return true;
}

/* A spreadsheet takes a GUID with no letter for a number, and rounds it. */
static bool read_guid(const struct reader *r, const char *text,
		      struct osm_planned_end *end)
{
	if (has_form(r, ROUNDED, text))
		return end->name ||
		       refuse(r,
			      "the spreadsheet has made the number %s of a GUID, and lost digits. Write GUIDs with 0x before them",
			      text);
	return !*text || osm_parse_guid(text, &end->guid) ||
	       osm_text_number(text, 16, &end->guid) ||
	       refuse(r, "'%s' is no GUID, such as 0x0002c90300000010", text);
}

static bool read_end(const struct reader *r, unsigned side,
		     struct osm_planned_end *end)
{
	const char *name = cell(r, side, OSM_COLUMN_NAME);
	const char *port = cell(r, side, OSM_COLUMN_PORT);
	g_auto(GStrv) parts = *port || osm_parse_guid(name, &end->guid)
				      ? NULL
				      : split(r, NAME_AND_PORT, name);
	bool is_guid;

	name = parts ? parts[1] : name;
	is_guid =
		osm_parse_guid(name, &end->guid) || has_form(r, ROUNDED, name);
	end->name = is_guid ? NULL : keep(r, name);
	end->adapter = keep(r, cell(r, side, OSM_COLUMN_ADAPTER));
	return read_guid(r, is_guid ? name : cell(r, side, OSM_COLUMN_GUID),
			 end) &&
	       read_port(r, parts ? parts[2] : port, end);
}

static bool read_lanes(const struct reader *r, const char *text,
		       struct osm_planned_cable *cable)
{
	g_auto(GStrv) parts = split(r, WIDTH, text);

	if (!*text)
		return true;
	cable->lanes = parts ? MIN(strtoul(parts[1], NULL, 10), UINT8_MAX) : 0;
	return ib_width_bit(cable->lanes) ||
	       refuse(r, "'%s' is no width; expected 1x, 2x, 4x, 8x or 12x",
		      text);
}

static bool read_rate(const struct reader *r, const char *text,
		      struct osm_planned_cable *cable)
{
	g_auto(GStrv) parts = split(r, RATE, text);

	if (!*text)
		return true;
	if (parts && *parts[2])
		cable->speed = ib_speed_by_name(parts[2]);
	if (!parts || (*parts[2] && !cable->speed))
		return refuse(
			r,
			"'%s' is no speed; expected one such as NDR, 4xNDR, NDR200 or 400G",
			text);
	cable->mbps =
		(unsigned)(1000 *
			   MIN(g_ascii_strtod(g_strdelimit(parts[3], ",", '.'),
					      NULL),
			       1e6));
	return read_lanes(r, *parts[1] ? parts[1] : parts[4], cable);
}

static bool is_named(const struct osm_planned_end *end)
{
	return end->name || end->guid;
}

static char *text_of(const struct osm_planned_end *end)
{
	return g_strdup_printf("%" PRIx64 " %u %s\n%s", end->guid, end->port,
			       end->name ? end->name : "",
			       end->adapter ? end->adapter : "");
}

/* Many sheets list each cable from both ends. */
static bool is_new(const struct reader *r,
		   const struct osm_planned_cable *cable)
{
	g_autofree char *a = text_of(&cable->ends[0]);
	g_autofree char *b = text_of(&cable->ends[1]);
	bool is_in_order = strcmp(a, b) < 0;

	return (!cable->ends[0].port && !cable->ends[1].port) ||
	       g_hash_table_add(r->listed,
				g_strjoin("\n", is_in_order ? a : b,
					  is_in_order ? b : a, NULL));
}

static bool is_blank(const struct reader *r, unsigned end)
{
	return !*cell(r, end, OSM_COLUMN_NAME) &&
	       !*cell(r, end, OSM_COLUMN_GUID);
}

static bool read_cable(struct reader *r)
{
	struct osm_planned_cable cable = { .line = r->sheet->line };
	struct osm_planned_end *from = &cable.ends[0];
	bool has_ports = *cell(r, 0, OSM_COLUMN_PORT);

	/* A title, a remark or a sum has neither a far end nor a port. */
	if (!has_ports && (is_blank(r, 0) || is_blank(r, 1)))
		return true;
	if (!read_end(r, 0, from))
		return false;
	/* Of cells that are merged, only the top one is saved. */
	if (!is_named(from)) {
		from->name = r->above.name;
		from->guid = r->above.guid;
	}
	r->above = *from;
	if (is_blank(r, 1) && !*cell(r, 1, OSM_COLUMN_PORT))
		return true;
	if (!read_end(r, 1, &cable.ends[1]))
		return false;
	if (!is_named(from) || !is_named(&cable.ends[1]))
		return refuse(r,
			      "one end of this cable has a port, but no name");
	for (unsigned end = 0; end < 2; end++)
		if (!read_rate(r, cell(r, end, OSM_COLUMN_SPEED), &cable) ||
		    !read_lanes(r, cell(r, end, OSM_COLUMN_WIDTH), &cable))
			return false;
	if (is_new(r, &cable))
		g_array_append_val(r->cabling->cables, cable);
	return true;
}

static bool read_row(struct reader *r)
{
	if (r->sheet->has_open_quote)
		return refuse(r, "a quote opens here, and is never closed");
	for (unsigned end = 0; end < 2; end++)
		for (enum osm_column column = 0; column < OSM_N_COLUMNS;
		     column++)
			if (strlen(cell(r, end, column)) > MAX_CELL_BYTES)
				return refuse(
					r,
					"a cell is past the limit of %d bytes",
					MAX_CELL_BYTES);
	return **r->row == '#' || osm_sheet_take_headings(r->sheet, r->row) ||
	       read_cable(r);
}

bool osm_sheet_read_cables(struct osm_sheet *sheet, struct osm_cabling *cabling,
			   GError **error)
{
	g_autoptr(GHashTable) listed =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct reader r = { .sheet = sheet,
			    .cabling = cabling,
			    .listed = listed,
			    .error = error };
	unsigned lines = 0;
	bool is_good = true;

	for (const char *at = sheet->rest; (at = strchr(at, '\n')); at++)
		if (++lines > MAX_ROWS)
			return refuse(&r,
				      "the sheet is past the limit of %d lines",
				      MAX_ROWS);
	for (enum form form = 0; form < N_FORMS; form++)
		r.forms[form] =
			g_regex_new(patterns[form],
				    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	while (is_good && !sheet->is_ambiguous &&
	       (r.row = osm_sheet_next_row(sheet))) {
		r.n_cells = g_strv_length(r.row);
		is_good = read_row(&r);
		g_strfreev(r.row);
	}
	for (enum form form = 0; form < N_FORMS; form++)
		g_regex_unref(r.forms[form]);
	return is_good &&
	       (!sheet->is_ambiguous ||
		refuse(&r,
		       "these headings do not tell the two ends apart. Call the columns from, from_port, to and to_port"));
}
