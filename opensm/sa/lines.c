/* Reads and writes the lines of OpenSM's opensm-sa.dump. */
#include <stdlib.h>

#include "complib/text.h"
#include "opensm/sa/parts.h"

/*
 * A table gives each kind of line its columns, as bits of the registry's
 * record. Values that the record lacks go into a few bytes BEHIND it.
 */
enum {
	BEHIND = 8 * OSM_LONGEST_RECORD,
	LINE_BYTES = OSM_LONGEST_RECORD + 16,
	MAX_MIB = 1024,
	NAME_BITS = 512
};

struct column {
	const char *label;
	uint16_t offset, width; /* In bits. */
};

/* clang-format off */
#define AT(layout, field) IB_OFFSET(layout, field), IB_WIDTH(layout, field)
#define FROM(layout, field, width) IB_OFFSET(layout, field), width
#define INFO(field, width) \
	IB_OFFSET(inform_record, info) + IB_OFFSET(inform_info, field), width
#define GUID(n) \
	{ " guid" #n "=", 64 + IB_OFFSET(guid_record, guids) + 64 * (n), 64 }

static const struct line {
	const char *start;
	struct column columns[20];
} lines[OSM_N_KINDS] = {
	[OSM_GROUPS] = { "MC Group", {
		{ " mgid=", AT(member_record, mgid) },
		{ " port_gid=", AT(member_record, port_gid) },
		{ " qkey=", AT(member_record, qkey) },
		{ " mlid=", AT(member_record, mlid) },
		{ " mtu=", FROM(member_record, mtu_selector, 8) },
		{ " tclass=", AT(member_record, tclass) },
		{ " pkey=", AT(member_record, pkey) },
		{ " rate=", FROM(member_record, rate_selector, 8) },
		{ " pkt_life=", FROM(member_record, life_selector, 8) },
		{ " sl_flow_hop=", FROM(member_record, sl, 32) },
		{ " scope_state=", FROM(member_record, scope, 8) },
		{ " proxy_join=", AT(member_record, proxy_join) } } },
	[OSM_MEMBERS] = { "mcm_port:", {
		{ " port_gid=", AT(member_record, port_gid) },
		{ " scope_state=", FROM(member_record, scope, 8) },
		{ " proxy_join=", AT(member_record, proxy_join) } } },
	[OSM_ALIASES] = { "GUIDInfo Record:", {
		{ " base_guid=", 0, 64 }, { " lid=", BEHIND, 16 },
		{ " block_num=", 64 + IB_OFFSET(guid_record, block), 8 },
		GUID(0), GUID(1), GUID(2), GUID(3),
		GUID(4), GUID(5), GUID(6), GUID(7) } },
	[OSM_SERVICES] = { "Service Record:", {
		{ " id=", AT(service_record, id) },
		{ " gid=", AT(service_record, gid) },
		{ " pkey=", AT(service_record, pkey) },
		{ " lease=", AT(service_record, lease) },
		{ " key=", AT(service_record, key) },
		{ " name=", AT(service_record, name) },
		{ " data8=", AT(service_record, data8) },
		{ " data16=", AT(service_record, data16) },
		{ " data32=", AT(service_record, data32) },
		{ " data64=", AT(service_record, data64) },
		{ " modified_time=", BEHIND, 32 },
		{ " lease_period=", AT(service_record, lease) } } },
	[OSM_SUBSCRIPTIONS] = { "InformInfo Record:", {
		{ " subscriber_gid=", AT(inform_record, subscriber_gid) },
		{ " subscriber_enum=", BEHIND + 56, 8 },
		{ " InformInfo: gid=", INFO(gid, 128) },
		{ " lid_range_begin=", INFO(lid_begin, 16) },
		{ " lid_range_end=", INFO(lid_end, 16) },
		{ " is_generic=", INFO(is_generic, 8) },
		{ " subscribe=", INFO(subscribe, 8) },
		{ " trap_type=", INFO(type, 16) },
		{ " trap_num=", INFO(trap_number, 16) },
		{ " qpn_resp_time_val=", INFO(qp, 32) },
		{ " node_type=", INFO(producer_type, 24) },
		{ " rep_addr: lid=", BEHIND, 16 },
		{ " path_bits=", BEHIND + 56, 8 },
		{ " static_rate=", BEHIND + 56, 8 },
		{ " remote_qp=", INFO(qp, 24) },
		{ " remote_qkey=", BEHIND + 64, 32 },
		{ " pkey_ix=", BEHIND + 16, 16 },
		{ " sl=", BEHIND + 32, 8 } } },
};
/* clang-format on */

/* OpenSM writes a name as it is, but we write \xNN for an awkward byte. */
static const char *read_name(const char *text, uint8_t *name)
{
	const char *end = *text == '\'' ? strrchr(++text, '\'') : NULL;

	for (unsigned i = 0; end && text < end && i < NAME_BITS / 8; i++) {
		bool is_escaped = g_str_has_prefix(text, "\\x") &&
				  g_ascii_isxdigit(text[2]) &&
				  g_ascii_isxdigit(text[3]);

		name[i] = is_escaped ? 16 * g_ascii_xdigit_value(text[2]) +
					       g_ascii_xdigit_value(text[3])
				     : *text;
		text += is_escaped ? 4 : 1;
	}
	return end;
}

/* Returns what follows the value, or NULL. */
static const char *read_value(const char *text, const struct column *c,
			      uint8_t *record)
{
	char *end;

	if (c->width == NAME_BITS)
		return read_name(text, record + c->offset / 8);
	for (unsigned done = 0; done < c->width;
	     done += 64, text = end + (*end == ':')) {
		ib_set_bits(record, c->offset + done, MIN(c->width, 64),
			    strtoull(text, &end, 16));
		if (end == text)
			return NULL;
	}
	return text;
}

/* False if the record has no place here. `group` is the last group read. */
static bool take(struct osm_sa *sa, enum osm_kind kind, uint8_t *record,
		 uint8_t *group)
{
	static const size_t guid_at[OSM_N_KINDS] = {
		[OSM_MEMBERS] = 24, [OSM_SERVICES] = 16, [OSM_SUBSCRIPTIONS] = 8
	};
	uint64_t guid = ib_get_bits(record + guid_at[kind], 0, 64);
	/* An alias cannot have aliases of its own. */
	const struct osm_end *end = kind == OSM_ALIASES
					    ? osm_view_guid(sa->view, guid)
					    : osm_sa_port(sa, guid);
	uint64_t extra = kind == OSM_ALIASES;

	if (kind == OSM_GROUPS) {
		memset(IB_AT(record, member_record, port_gid), 0, IB_GID_SIZE);
		IB_SET(record, member_record, join_state, 0);
		IB_SET(record, member_record, proxy_join, 0);
		memcpy(group, record, IB_SIZE(member_record));
		if (*record != 0xff ||
		    osm_registry_find(sa->registry, kind, record) ||
		    !osm_multicast_mlid_is_free(sa->options.multicast, sa->view,
						record))
			return false;
	} else if (!end ||
		   (kind == OSM_MEMBERS &&
		    !osm_registry_find(sa->registry, OSM_GROUPS, group))) {
		return false;
	}
	if (kind == OSM_MEMBERS) {
		osm_gid_set(IB_AT(record, member_record, port_gid), 0, guid);
		memcpy(record, group, IB_GID_SIZE);
		IB_SET(record, member_record, mlid,
		       IB_GET(osm_registry_find(sa->registry, OSM_GROUPS, group)
				      ->record,
			      member_record, mlid));
		IB_SET(record, member_record, scope, 0);
	}
	if (kind == OSM_SUBSCRIPTIONS)
		extra = OSM_SUBSCRIBED(ib_get_bits(record, BEHIND + 16, 16),
				       ib_get_bits(record, BEHIND + 36, 4), 0);
	if (kind == OSM_SERVICES)
		osm_services_add(sa, record, end->guid);
	else
		osm_registry_put(sa->registry, kind, record,
				 kind == OSM_GROUPS ? 0 : end->guid, extra);
	if (kind != OSM_GROUPS)
		osm_ports_note(sa, end->guid, false);
	return true;
}

/* Returns OSM_N_KINDS for a line that cannot be read. */
static enum osm_kind read_line(const char *text, uint8_t *record)
{
	enum osm_kind kind = OSM_GROUPS;

	while (kind < OSM_N_KINDS && !g_str_has_prefix(text, lines[kind].start))
		kind++;
	for (const struct column *c = kind < OSM_N_KINDS ? lines[kind].columns
							 : NULL;
	     c && c->label; c++) {
		text = strstr(text, c->label);
		text = text ? read_value(text + strlen(c->label), c, record)
			    : NULL;
		if (!text)
			return OSM_N_KINDS;
	}
	return kind;
}

void osm_sa_import(struct osm_sa *sa, const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = osm_text_read(path, MAX_MIB, &error);
	g_auto(GStrv) all = g_strsplit(text ? text : "", "\n", -1);
	uint8_t group[IB_SIZE(member_record)] = { 0 };
	unsigned taken = 0, left = 0, bad_line = 0;

	/* Members may go by an alias that a later line gives. */
	for (int aliases = 1; aliases >= 0; aliases--)
		for (unsigned n = 0; all[n]; n++) {
			uint8_t record[LINE_BYTES] = { 0 };
			const char *line = g_strstrip(all[n]);
			enum osm_kind kind = read_line(line, record);

			if (kind == OSM_N_KINDS && *line && *line != '#') {
				bad_line = bad_line ? bad_line : n + 1;
				*group = 0;
			} else if (kind != OSM_N_KINDS &&
				   (kind == OSM_ALIASES) == aliases) {
				++*(take(sa, kind, record, group) ? &taken
								  : &left);
			}
		}
	if (error)
		osm_log_event(sa->options.log, OSM_LOG_WARNING, "sa.loaded",
			      "%s. Hosts are asked to register again.",
			      error->message);
	else if (bad_line)
		osm_log_event(
			sa->options.log, OSM_LOG_WARNING, "sa.loaded",
			"%s:%u: expected a whole record. What is sound is loaded (%u in all), and hosts are asked to register again.",
			path, bad_line, taken);
	else
		osm_log_event(
			sa->options.log, OSM_LOG_INFO, "sa.loaded",
			"Loaded %u record%s from %s, and left out %u with no place in this fabric.",
			taken, taken == 1 ? "" : "s", path, left);
	if (bad_line)
		osm_ports_doubt(sa);
}

static void write_line(GString *text, const struct osm_sa_copy *s,
		       enum osm_kind kind, const struct osm_entry *entry)
{
	const struct osm_end *end = osm_view_guid(s->view, entry->owner);
	uint8_t record[LINE_BYTES] = { 0 };

	memcpy(record, entry->record, osm_kinds[kind].size);
	g_string_append(text, lines[kind].start);
	ib_set_bits(record, BEHIND, 16, end ? end->lid : 0);
	if (kind == OSM_GROUPS)
		g_string_append_printf(
			text, " 0x%04x %s:",
			(unsigned)IB_GET(record, member_record, mlid),
			entry->extra ? " (well known)" : "");
	if (kind == OSM_MEMBERS) {
		ib_set_bits(IB_AT(record, member_record, port_gid), 0, 64,
			    s->view->settings.config->subnet_prefix);
		IB_SET(record, member_record, scope, record[1] & 0xf);
	} else if (kind == OSM_SERVICES) {
		IB_SET(record, service_record, lease,
		       osm_service_lease_left(entry, s->date));
		ib_set_bits(record, BEHIND, 32, s->now / OSM_SECONDS(1));
	} else if (kind == OSM_SUBSCRIPTIONS) {
		ib_set_bits(record, BEHIND + 16, 24,
			    OSM_SUBSCRIBED_PKEY_INDEX(entry->extra) << 8 |
				    OSM_SUBSCRIBED_SL(entry->extra));
		ib_set_bits(record, BEHIND + 64, 32, IB_QP1_QKEY);
	}
	for (const struct column *c = lines[kind].columns; c->label; c++) {
		g_autofree char *name =
			c->width == NAME_BITS
				? g_strndup((char *)record + c->offset / 8,
					    NAME_BITS / 8)
				: NULL;

		g_string_append(text, c->label);
		if (name) {
			osm_text_escape(g_string_append_c(text, '\''), name,
					strstr(name, "\\x") ? "'\\" : "'");
			g_string_append_c(text, '\'');
		}
		for (unsigned done = 0; !name && done < c->width; done += 64)
			g_string_append_printf(
				text, "%s0x%0*" PRIx64, done ? ":" : "",
				MIN(c->width, 64) / 4,
				ib_get_bits(record, c->offset + done,
					    MIN(c->width, 64)));
	}
	g_string_append(text, "\n\n");
}

void osm_sa_format(const struct osm_sa_copy *s, GString *text)
{
	static const enum osm_kind order[] = { OSM_ALIASES, OSM_GROUPS,
					       OSM_SUBSCRIPTIONS,
					       OSM_SERVICES };
	g_autoptr(osm_registry) registry = osm_deltas_unpack(s->records);

	for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
		osm_each_entry(registry->tables[order[i]], entry) {
			write_line(text, s, order[i], entry);
			if (order[i] == OSM_GROUPS)
				osm_each_entry_with(
					registry->tables[OSM_MEMBERS],
					entry->record, IB_GID_SIZE, member)
					write_line(text, s, OSM_MEMBERS,
						   member);
		}
}
