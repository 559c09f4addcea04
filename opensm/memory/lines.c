/*
 * The memory as text. A line is a word, some numbers in hexadecimal and some
 * texts, all parted by tabs. Escaped text holds no tab.
 */
#include <inttypes.h>
#include <string.h>

#include "complib/text.h"
#include "opensm/memory/parts.h"

#define HEX "\t%" PRIx64
/* The start of the year 9999. GLib prints no date that is much later. */
#define LAST_DATE ((uint64_t)OSM_SECONDS(253370764800))

void osm_write_known(GString *text, const struct osm_known_node *node)
{
	g_string_append_printf(
		text, "known" HEX "\t%x\t%x\t%x" HEX HEX HEX "\t%x\t%s",
		node->guid, node->is_switch, node->device_id, node->n_ports,
		node->first_seen, node->lost, node->restarted, node->was_missed,
		node->name);
	osm_each_known_port(node, port) {
		char cable[80];

		if (!port->far_port)
			continue;
		g_snprintf(cable, sizeof(cable), "\t%x" HEX HEX "\t%x" HEX,
			   (unsigned)(port - node->ports), port->guid,
			   port->far_guid, port->far_port, port->lost);
		g_string_append(text, cable);
	}
	g_string_append_c(text, '\n');
}

void osm_write_forgotten(GString *text, uint64_t guid)
{
	g_string_append_printf(text, "forgotten" HEX "\n", guid);
}

void osm_write_acceptance(GString *text, uint32_t id, osm_time date,
			  const char *reason)
{
	if (reason)
		g_string_append_printf(text, "accepted\t%x" HEX "\t", id, date);
	else
		g_string_append_printf(text, "unaccepted\t%x", id);
	osm_text_escape(text, reason ? reason : "", "");
	g_string_append_c(text, '\n');
}

void osm_write_event(GString *text, const struct osm_event *event)
{
	const struct osm_log_line *line = event->line;

	if (line->level <= OSM_LOG_INFO)
		g_string_append_printf(
			text, "event" HEX HEX HEX "\t%x\t%s\t%s\t%s\n",
			line->date, event->manager, event->serial, line->level,
			line->event, osm_log_line_hosts(line), line->text);
}

/* The rest of a line. Once it is spoiled, what it yields has no meaning. */
struct reader {
	char *rest;
	bool is_spoiled;
};

static const char *next_text(struct reader *r)
{
	r->is_spoiled |= !r->rest;
	return r->rest ? strsep(&r->rest, "\t") : "";
}

static uint64_t next_number(struct reader *r, uint64_t max)
{
	const char *word = next_text(r);
	char *end;
	uint64_t number = g_ascii_strtoull(word, &end, 16);

	r->is_spoiled |= end == word || *end || number > max;
	return MIN(number, max);
}

static osm_time next_date(struct reader *r)
{
	return (osm_time)next_number(r, LAST_DATE);
}

static void take_known(struct osm_memory *memory, struct reader *r)
{
	g_autoptr(GString) name = g_string_new(NULL);
	struct osm_known_node model = { 0 }, *node;

	model.guid = next_number(r, UINT64_MAX);
	model.is_switch = next_number(r, true);
	model.device_id = next_number(r, UINT16_MAX);
	model.n_ports = next_number(r, UINT8_MAX);
	model.first_seen = next_date(r);
	model.lost = next_date(r);
	model.restarted = next_date(r);
	model.was_missed = next_number(r, true);
	osm_text_escape(name, next_text(r), "\"");
	node = osm_known_new(&model, name->str);
	while (r->rest) {
		struct osm_known_port *port =
			&node->ports[next_number(r, node->n_ports)];

		r->is_spoiled |= port == node->ports;
		port->guid = next_number(r, UINT64_MAX);
		port->far_guid = next_number(r, UINT64_MAX);
		port->far_port = next_number(r, UINT8_MAX);
		port->lost = next_date(r);
	}
	if (r->is_spoiled)
		osm_known_unref(node);
	else
		osm_memory_put(memory, node);
}

static void take_forgotten(struct osm_memory *memory, struct reader *r)
{
	uint64_t guid = next_number(r, UINT64_MAX);

	if (!r->is_spoiled)
		osm_memory_remove(memory, guid);
}

static void take_accepted(struct osm_memory *memory, struct reader *r)
{
	uint32_t id = next_number(r, UINT32_MAX);
	osm_time date = next_date(r);
	const char *reason = next_text(r);

	if (!r->is_spoiled)
		osm_memory_set_accepted(memory, id, date, reason);
}

static void take_unaccepted(struct osm_memory *memory, struct reader *r)
{
	uint32_t id = next_number(r, UINT32_MAX);

	if (!r->is_spoiled)
		osm_memory_set_accepted(memory, id, 0, NULL);
}

static void take_event(struct osm_memory *memory, struct reader *r)
{
	osm_time date = next_date(r);
	uint64_t manager = next_number(r, UINT64_MAX);
	uint64_t serial = next_number(r, INT64_MAX);
	enum osm_level level = next_number(r, OSM_LOG_INFO);
	const char *kind = next_text(r);
	const char *hosts = next_text(r);
	const char *text = next_text(r);

	r->is_spoiled |=
		kind[strspn(kind, G_CSET_a_2_z G_CSET_DIGITS "._")] != '\0';
	if (!r->is_spoiled)
		osm_shelve(memory,
			   &(struct osm_event){ .line = osm_log_line_with_hosts(
							date, level,
							g_intern_string(kind),
							text, hosts),
						.manager = manager,
						.serial = serial });
}

static void take_anew(struct osm_memory *memory, struct reader *r)
{
	osm_memory_start_anew(memory);
}

bool osm_memory_apply(struct osm_memory *memory, const char *line)
{
	static const struct {
		const char *head;
		void (*take)(struct osm_memory *memory, struct reader *r);
	} kinds[] = {
		{ "known\t", take_known },
		{ "forgotten\t", take_forgotten },
		{ "accepted\t", take_accepted },
		{ "unaccepted\t", take_unaccepted },
		{ "event\t", take_event },
		{ "anew\t", take_anew },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (g_str_has_prefix(line, kinds[i].head)) {
			g_autofree char *rest =
				g_strdup(line + strlen(kinds[i].head));
			struct reader r = { rest };

			kinds[i].take(memory, &r);
			return !r.is_spoiled;
		}
	return false;
}

bool osm_memory_take_line(struct osm_memory *memory, const char *line)
{
	g_autoptr(GString) copy = NULL;

	if (!osm_memory_apply(memory, line))
		return false;
	copy = g_string_append_c(g_string_new(line), '\n');
	osm_memory_save_soon(memory, copy);
	return true;
}

struct osm_recollection osm_memory_recollect(const struct osm_memory *memory)
{
	return (struct osm_recollection){ osm_roster_ref(memory->roster),
					  osm_memory_events(memory) };
}

void osm_recollection_clear(struct osm_recollection *all)
{
	g_clear_pointer(&all->roster, osm_roster_unref);
	g_clear_pointer(&all->events, g_ptr_array_unref);
}

static bool has_history(const struct osm_known_node *node)
{
	osm_each_known_port(node, port)
		if (port->lost)
			return true;
	return node->lost || node->restarted;
}

static void write_accepted(void *key, void *value, void *text)
{
	const struct osm_acceptance *it = key;

	osm_write_acceptance(text, it->id, it->date, it->reason);
}

void osm_recollection_write(const struct osm_recollection *all,
			    bool is_for_standby, GString *text)
{
	g_autoptr(GPtrArray) nodes = osm_roster_list(all->roster);

	if (is_for_standby)
		g_string_append(text, "anew\t1\n");
	for (unsigned i = 0; i < nodes->len; i++)
		if (!is_for_standby || has_history(nodes->pdata[i]))
			osm_write_known(text, nodes->pdata[i]);
	g_hash_table_foreach(all->roster->accepted, write_accepted, text);
	for (unsigned i = 0; i < all->events->len; i++)
		osm_write_event(text, all->events->pdata[i]);
}
