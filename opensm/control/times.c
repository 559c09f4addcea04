/* Times as people type them. */
#include <string.h>

#include "opensm/control/parts.h"

/* As "90s", "10m", "2 hours ago" or "-3d". Returns seconds, or -1. */
static int64_t parse_age(const char *text)
{
	static const int seconds[] = { 1, 60, 3600, 24 * 3600, 7 * 24 * 3600 };
	static const char units[] = "smhdw";
	char *unit;
	uint64_t count;

	if (!g_regex_match_simple(
		    "^-?\\d{1,6} ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)( ago)?$",
		    text, G_REGEX_RAW, 0))
		return -1;
	count = g_ascii_strtoull(text + (*text == '-'), &unit, 10);
	return (int64_t)count *
	       seconds[strchr(units, unit[*unit == ' ']) - units];
}

bool osm_is_time_of_day(const char *text)
{
	return g_regex_match_simple("^\\d\\d?:\\d\\d(:\\d\\d)?$", text,
				    G_REGEX_RAW, 0);
}

/* Completes "2026-03-02" or "2026-03-02 3:00" as ISO 8601 wants it. */
static GDateTime *parse_date(const char *text)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	g_auto(GStrv) parts = g_regex_split_simple(
		"^(\\d{4}-\\d\\d-\\d\\d)(?:[ T](\\d\\d?):(\\d\\d)(:\\d\\d(?:\\.\\d+)?)? ?(Z|[-+][\\d:]+)?)?$",
		text, G_REGEX_RAW, 0);
	const char *fields[] = { "", "", "0", "00", ":00", "" };
	g_autofree char *whole = NULL;

	for (unsigned i = 0; parts[i] && i < G_N_ELEMENTS(fields); i++)
		if (*parts[i])
			fields[i] = parts[i];
	whole = g_strdup_printf("%sT%s%s:%s%s%s", fields[1],
				fields[2][1] ? "" : "0", fields[2], fields[3],
				fields[4], fields[5]);
	return g_date_time_new_from_iso8601(whole, zone);
}

bool osm_parse_time(const char *text, osm_time now, osm_time *time)
{
	g_autoptr(GDateTime) here =
		g_date_time_new_from_unix_local(now / OSM_SECONDS(1));
	g_autofree char *today = g_date_time_format(here, "%F");
	g_autofree char *at = g_strjoin(" ", today, text, NULL);
	bool is_yesterday = g_str_equal(text, "yesterday");
	bool names_day = is_yesterday || g_str_equal(text, "today");
	g_autoptr(GDateTime) date =
		parse_date(names_day		      ? today
			   : osm_is_time_of_day(text) ? at
						      : text);
	g_autoptr(GDateTime) day_before =
		date ? g_date_time_add_days(date, -1) : NULL;
	int64_t age = g_str_equal(text, "now") ? 0 : parse_age(text);

	if (age >= 0) {
		*time = now - OSM_SECONDS(age);
		return true;
	}
	if (g_regex_match_simple("^(@\\d{1,11}|\\d{9,11})(\\.\\d+)?$", text,
				 G_REGEX_RAW, 0)) {
		*time = (osm_time)(g_ascii_strtod(text + (*text == '@'), NULL) *
				   OSM_SECONDS(1));
		return true;
	}
	if (!day_before)
		return false;
	is_yesterday |=
		osm_is_time_of_day(text) && g_date_time_compare(date, here) > 0;
	*time = OSM_SECONDS(
			g_date_time_to_unix(is_yesterday ? day_before : date)) +
		g_date_time_get_microsecond(date);
	return true;
}
