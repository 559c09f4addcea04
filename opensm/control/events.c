/* osmctl events: the remembered lines of the log, by time, node and kind. */
#include <inttypes.h>
#include <string.h>

#include "opensm/control/parts.h"
#include "opensm/inspect/select.h"

enum { LINES_WITHOUT_FILTER = 200, DAY_SECONDS = 86400 };

struct osm_event_filter {
	osm_time since, until;
	enum osm_level level;
	struct osm_names *nodes, *kinds; /* NULL for any. */
	unsigned port;
	bool picks; /* Else only the latest lines are shown. */
	uint64_t own_guid;
};

void osm_event_filter_free(struct osm_event_filter *filter)
{
	osm_names_free(filter->nodes);
	osm_names_free(filter->kinds);
	g_free(filter);
}

static bool read_time(struct osm_call *call, const char *flag, osm_time *time)
{
	const char *given = osm_call_flag(call, flag);
	g_autofree char *text = given ? g_strstrip(g_strdup(given)) : NULL;

	return !text ||
	       osm_parse_time(text, osm_clock_date(osm_sm_clock(call->sm)),
			      time) ||
	       osm_answer_refuse(
		       call->answer,
		       "usage: '%.80s' is no time; write one as 10m, 2h, 03:00, yesterday or '2026-03-02 03:00'",
		       text);
}

static bool read_level(struct osm_call *call, enum osm_level *level)
{
	const char *name = osm_call_flag(call, "level");

	for (*level = OSM_LOG_ERROR; *level <= OSM_LOG_VERBOSE; ++*level)
		if (!g_ascii_strcasecmp(name ? name : "verbose",
					osm_level_name(*level)))
			return true;
	return osm_answer_refuse(
		call->answer,
		"usage: a level is error, warning, info or verbose");
}

static bool read_kinds(struct osm_call *call, struct osm_names **kinds)
{
	const char *list = osm_call_flag(call, "kind");
	g_autoptr(GError) error = NULL;

	if (!list)
		return true;
	*kinds = osm_names_new(list, &error);
	return *kinds ? osm_check_kinds(*kinds, NULL, call->answer)
		      : osm_answer_refuse(call->answer, "usage: %s",
					  error->message);
}

static bool read_filter(struct osm_call *call, struct osm_event_filter *filter)
{
	const char *nodes = osm_call_flag(call, "node"),
		   *until = osm_call_flag(call, "until");

	if (!read_time(call, "since", &filter->since) ||
	    !read_time(call, "until", &filter->until) ||
	    !read_level(call, &filter->level))
		return false;
	/* At ten past three, "03:00 until 04:00" is still about today. */
	if (filter->until < filter->since && until && osm_is_time_of_day(until))
		filter->until += OSM_SECONDS(DAY_SECONDS);
	if (filter->until < filter->since)
		return osm_answer_refuse(call->answer,
					 "usage: --until is before --since");
	if (nodes && osm_check_port_words((char *[]){ (char *)nodes, NULL },
					  call->answer))
		filter->nodes = osm_read_names(
			osm_memory_roster(osm_sm_memory(call->sm)), nodes,
			&filter->port, call->answer);
	return (!nodes || filter->nodes) && read_kinds(call, &filter->kinds);
}

static bool is_about(const struct osm_event_filter *filter,
		     const struct osm_log_line *line)
{
	g_auto(GStrv) hosts = g_strsplit(osm_log_line_hosts(line), " ", 0);
	struct osm_mention mentions[2];

	for (unsigned i = osm_log_find_mentions(line->text, mentions); i--;) {
		const struct osm_mention *it = &mentions[i];
		g_autofree char *name = g_strndup(it->name, it->name_length);

		if ((!filter->port || !it->ref.port ||
		     filter->port == it->ref.port) &&
		    osm_names_match(filter->nodes, name, it->ref.node_guid,
				    NULL))
			return true;
	}
	for (char **host = hosts; *host; host++) {
		uint64_t guid = 0;

		if (g_str_has_prefix(*host, "0x"))
			osm_parse_guid(*host, &guid);
		if (osm_names_match(filter->nodes, *host, guid, NULL))
			return true;
	}
	return false;
}

bool osm_event_filter_passes(const struct osm_event_filter *filter,
			     const struct osm_log_line *line)
{
	return line->date >= filter->since && line->date <= filter->until &&
	       line->level <= filter->level &&
	       (!filter->kinds ||
		osm_names_match(filter->kinds, line->event, 0, NULL)) &&
	       (!filter->nodes || is_about(filter, line));
}

/* A node that is forgotten still has its history, and a new one may come. */
static bool knows_node(struct osm_call *call)
{
	const struct osm_event_filter *filter = call->event_filter;
	struct osm_memory *memory = osm_sm_memory(call->sm);
	g_autoptr(GPtrArray) events = NULL;

	if (!filter->nodes || call->follows_events ||
	    osm_roster_has_name(osm_memory_roster(memory), filter->nodes))
		return true;
	events = osm_memory_events(memory);
	for (unsigned i = events->len; i--;)
		if (is_about(filter,
			     ((struct osm_event *)events->pdata[i])->line))
			return true;
	return osm_answer_refuse(call->answer,
				 "no node is known by the name '%.200s'",
				 osm_call_flag(call, "node"));
}

void osm_command_events(struct osm_call *call)
{
	struct osm_event_filter *filter = g_new0(struct osm_event_filter, 1);

	if (*call->arguments)
		g_hash_table_insert(call->flags, "node", *call->arguments);
	call->follows_events = osm_call_flag(call, "follow");
	filter->until = G_MAXINT64;
	filter->picks = g_hash_table_size(call->flags) > call->follows_events;
	filter->own_guid = osm_sm_status(call->sm).port_guid;
	call->event_filter = filter;
	if (read_filter(call, filter) && knows_node(call))
		call->events = osm_memory_events(osm_sm_memory(call->sm));
	else
		call->follows_events = false;
}

static void append_event(GString *out, const struct osm_event *event,
			 uint64_t own_guid, bool is_json)
{
	g_autofree char *text = osm_log_line_format(
		event->line, is_json ? OSM_LOG_JSON : OSM_LOG_TEXT);

	g_string_append(out, text);
	if (!event->manager || event->manager == own_guid)
		return;
	g_string_truncate(out, out->len - strlen(is_json ? "}\n" : "\n"));
	g_string_append_printf(out,
			       is_json ? ",\"manager\":\"0x%016" PRIx64 "\"}\n"
				       : " [manager 0x%016" PRIx64 "]\n",
			       event->manager);
}

void osm_send_events(const struct osm_call *call,
		     const struct osm_event_filter *filter,
		     struct osm_pager *pager)
{
	enum { PAGE_BYTES = 1 << 15 };
	const GPtrArray *all = call->events;
	g_autoptr(GString) page = g_string_new(NULL);
	unsigned first =
		filter->picks ? 0
			      : all->len - MIN(all->len, LINES_WITHOUT_FILTER);

	for (unsigned i = first; i < all->len && !pager->has_failed; i++) {
		const struct osm_event *event = all->pdata[i];

		if (osm_event_filter_passes(filter, event->line))
			append_event(page, event, filter->own_guid,
				     pager->is_json);
		if (page->len < PAGE_BYTES && i + 1 < all->len)
			continue;
		pager->has_failed = !g_output_stream_write_all(
			pager->out, page->str, page->len, NULL,
			pager->cancellable, NULL);
		g_string_truncate(page, 0);
	}
}
