/* Cuts CSV into cells, and finds out which column holds what. */
#include <string.h>

#include "opensm/cabling/sheet.h"

enum { MAX_TITLE_ROWS = 100, MAX_CELLS = 256, MAX_HEADING_BYTES = 64 };

/* Appends a cell's quoted part, in which two quotes stand for one. */
static void take_quoted(struct osm_sheet *sheet, GString *cell)
{
	const char *at = sheet->rest + 1;

	for (; *at && (*at != '"' || at[1] == '"'); at++) {
		at += *at == '"';
		sheet->lines_read += *at == '\n';
		g_string_append_c(cell, *at);
	}
	sheet->has_open_quote = !*at;
	sheet->rest = at + (*at != '\0');
}

GStrv osm_sheet_next_row(struct osm_sheet *sheet)
{
	const char ends[] = { '\n', sheet->separator, '\0' };
	g_autoptr(GString) cell = NULL;
	GPtrArray *row;

	if (!*sheet->rest)
		return NULL;
	cell = g_string_new(NULL);
	row = g_ptr_array_new();
	sheet->line = ++sheet->lines_read;
	for (bool has_more = true; has_more; g_string_truncate(cell, 0)) {
		size_t length;

		sheet->rest += strspn(sheet->rest, " ");
		/* ="0002" and '0002 are ways to keep digits as text. */
		sheet->rest += g_str_has_prefix(sheet->rest, "=\"");
		if (*sheet->rest == '"')
			take_quoted(sheet, cell);
		length = strcspn(sheet->rest, ends);
		g_string_append_len(cell, sheet->rest, (gssize)length);
		if (row->len < MAX_CELLS)
			g_ptr_array_add(row, g_strstrip(g_strdup(
						     cell->str +
						     (*cell->str == '\''))));
		has_more = sheet->rest[length] == sheet->separator;
		sheet->rest += length + (sheet->rest[length] != '\0');
	}
	g_ptr_array_add(row, NULL);
	return (GStrv)g_ptr_array_free(row, FALSE);
}

#define NEAR "from|source|src|local|near|a"
#define FAR "to|destination|dest|dst|target|remote|peer|neighbou?r|far|b|z"
#define NODE "(?:node|device|dev|host|server|switch|leaf|spine|system)?"

/* For a heading in small letters, without blanks, signs and what is in (). */
static const char heading_pattern[] =
	"^(?:(?:end|side)?(?:(" NEAR ")|(" FAR "))(?:end|side)?)?(?:"
	"(" NODE "(?:name)?|node(?:desc|description))|"
	"(" NODE "(?:port|hca)?guid)|"
	"(" NODE "(?:hca|ib)?(?:port|interface)(?:number|num|no)?)|"
	"(" NODE "(?:hca|adapter|nic)(?:name)?)|"
	"((?:link|cable|expected)?(?:speed|rate|gbps))|"
	"((?:link|expected)?(?:width|lanes))"
	")(?:(" NEAR "|1)|(" FAR "|2))?$";

/* The pattern's groups: two for the ends, the osm_columns, and two more. */
enum { FIRST_COLUMN_GROUP = 3, EITHER_END = 2 };

struct heading {
	enum osm_column column; /* OSM_N_COLUMNS if it is of no interest. */
	unsigned end;
};

static const GRegex *heading_regex(void)
{
	static GRegex *regex;

	if (g_once_init_enter(&regex))
		g_once_init_leave(&regex,
				  g_regex_new(heading_pattern, 0, 0, NULL));
	return regex;
}

static bool has_group(const GMatchInfo *match, unsigned group)
{
	int start = -1;

	return g_match_info_fetch_pos(match, (int)group, &start, NULL) &&
	       start >= 0;
}

static struct heading read_heading(const char *cell)
{
	struct heading heading = { OSM_N_COLUMNS, EITHER_END };
	g_autoptr(GMatchInfo) match = NULL;
	char word[MAX_HEADING_BYTES] = "";
	size_t length = 0;

	for (; *cell && *cell != '(' && length < sizeof(word) - 1; cell++)
		if (g_ascii_isalnum(*cell))
			word[length++] = g_ascii_tolower(*cell);
	if (!length || !g_regex_match(heading_regex(), word, 0, &match))
		return heading;
	for (enum osm_column column = 0; column < OSM_N_COLUMNS; column++)
		if (has_group(match, FIRST_COLUMN_GROUP + column))
			heading.column = column;
	for (unsigned end = 0; end < 2; end++)
		if (has_group(match, 1 + end) ||
		    has_group(match, FIRST_COLUMN_GROUP + OSM_N_COLUMNS + end))
			heading.end = end;
	return heading;
}

/*
 * Headings that name their end come first. The others take the free ends from
 * left to right, except that a lone one goes with the name before it.
 */
static void place_column(struct osm_sheet *sheet, enum osm_column column,
			 const struct heading *headings, unsigned count)
{
	unsigned *at[] = { &sheet->columns[0][column],
			   &sheet->columns[1][column] };
	unsigned second_name = sheet->columns[1][OSM_COLUMN_NAME];
	unsigned free_ends, open = 0, surplus = 0;

	for (unsigned i = 0; i < count; i++)
		if (headings[i].column != column)
			continue;
		else if (headings[i].end == EITHER_END)
			open++;
		else if (*at[headings[i].end])
			surplus++;
		else
			*at[headings[i].end] = i + 1;
	free_ends = !*at[0] + !*at[1];
	for (unsigned i = 0; i < count; i++) {
		unsigned end = *at[0] || (open == 1 && !*at[1] && second_name &&
					  i >= second_name);

		if (headings[i].column == column &&
		    headings[i].end == EITHER_END && !*at[end])
			*at[end] = i + 1;
	}
	if (column == OSM_COLUMN_NAME || column == OSM_COLUMN_PORT)
		sheet->is_ambiguous |=
			surplus || (free_ends && open > free_ends);
}

/* A script that saw an empty cell in a column writes its numbers as 7.0. */
static bool is_number(const char *cell)
{
	const char *rest = cell + strspn(cell, G_CSET_DIGITS);

	return rest != cell && (!*rest || g_str_equal(rest, ".0"));
}

static bool has_digit(const char *cell)
{
	return strpbrk(cell, G_CSET_DIGITS) != NULL;
}

/*
 * "Switch 1" may be a heading, or a switch. It is a heading only among others
 * like it, and further down only where the first headings are repeated.
 */
static bool is_cable(const struct osm_sheet *sheet, char **row,
		     const struct heading *headings, unsigned hash)
{
	bool has_numbered_name = false, has_value = false;

	for (unsigned i = 0; row[i]; i++) {
		has_numbered_name |= has_digit(row[i]) &&
				     headings[i].column == OSM_COLUMN_NAME;
		has_value |= has_digit(row[i]) &&
			     headings[i].column == OSM_N_COLUMNS;
	}
	return has_numbered_name &&
	       (has_value ||
		(sheet->headings_hash && sheet->headings_hash != hash));
}

bool osm_sheet_take_headings(struct osm_sheet *sheet, char **row)
{
	struct osm_sheet found = *sheet;
	struct heading headings[MAX_CELLS];
	unsigned count = 0;

	for (char **cell = row; *cell; cell++)
		if (is_number(*cell))
			return false;
	found.headings_hash = 0;
	for (; row[count]; count++) {
		headings[count] = read_heading(row[count]);
		found.headings_hash =
			31 * found.headings_hash + g_str_hash(row[count]);
	}
	if (is_cable(sheet, row, headings, found.headings_hash))
		return false;
	memset(found.columns, 0, sizeof(found.columns));
	for (enum osm_column column = 0; column < OSM_N_COLUMNS; column++)
		place_column(&found, column, headings, count);
	for (unsigned end = 0; end < 2; end++)
		if (!found.columns[end][OSM_COLUMN_NAME] &&
		    !found.columns[end][OSM_COLUMN_GUID])
			return false;
	*sheet = found;
	return true;
}

/* Without headings, a row is: from, its port, to, its port, speed, width. */
static bool is_plain_cable(char **row)
{
	return g_strv_length(row) >= 4 && *row[0] && *row[2] &&
	       !is_number(row[2]) && (is_number(row[1]) || is_number(row[3]));
}

static bool find_columns(struct osm_sheet *sheet, bool by_headings)
{
	const struct osm_sheet plain = {
		.rest = sheet->rest,
		.separator = sheet->separator,
		.columns = { { [OSM_COLUMN_NAME] = 1,
			       [OSM_COLUMN_PORT] = 2,
			       [OSM_COLUMN_SPEED] = 5,
			       [OSM_COLUMN_WIDTH] = 6 },
			     { [OSM_COLUMN_NAME] = 3, [OSM_COLUMN_PORT] = 4 } },
	};

	for (unsigned n = 0; n < MAX_TITLE_ROWS && *sheet->rest; n++) {
		g_auto(GStrv) row = osm_sheet_next_row(sheet);

		if (by_headings && osm_sheet_take_headings(sheet, row))
			return true;
		if (!by_headings && is_plain_cable(row)) {
			*sheet = plain;
			return true;
		}
	}
	return false;
}

/* Excel's line "sep=;" needs no reading, since it passes for a title. */
bool osm_sheet_open(struct osm_sheet *sheet, const char *text)
{
	for (int by_headings = true; by_headings >= 0; by_headings--)
		for (const char *each = ",;\t|"; *each; each++) {
			*sheet = (struct osm_sheet){ text, *each };
			if (find_columns(sheet, by_headings))
				return true;
		}
	return false;
}
