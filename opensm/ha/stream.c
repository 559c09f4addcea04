#include "opensm/ha/stream.h"

#include <inttypes.h>
#include <string.h>

#include "opensm/registry/delta.h"

enum {
	MAGIC,
	EPOCH,
	OFFSET,
	SIZE,
	SNAPSHOT_SIZE,
	POLICY,
	OPTIONS,
	IDENTITY,
	TEXT = IDENTITY + 2
};

#define WORD(mad, index) \
	((mad) + IB_SA_HEADER_SIZE + sizeof(uint32_t) * (index))
#define GET(index) ib_get_bits(WORD(mad, index), 0, 32)
#define SET(index, value) ib_set_bits(WORD(mad, index), 0, 32, value)

const char *osm_piece_unpack(struct osm_piece *piece, const uint8_t *mad)
{
	*piece = (struct osm_piece){
		.magic = GET(MAGIC),
		.epoch = GET(EPOCH),
		.offset = GET(OFFSET),
		.size = GET(SIZE),
		.snapshot_size = GET(SNAPSHOT_SIZE),
		.policy_digest = GET(POLICY),
		.options_digest = GET(OPTIONS),
		.identity = ib_get_bits(WORD(mad, IDENTITY), 0, 64),
	};
	return (const char *)WORD(mad, TEXT);
}

char *osm_piece_pack(uint8_t *mad, const struct osm_piece *piece,
		     const struct osm_settings *settings)
{
	SET(MAGIC, OSM_PIECE_MAGIC);
	SET(EPOCH, piece->epoch);
	SET(OFFSET, piece->offset);
	SET(SIZE, piece->size);
	SET(SNAPSHOT_SIZE, piece->snapshot_size);
	SET(POLICY, settings->policy_digest);
	SET(OPTIONS, settings->options_digest);
	ib_set_bits(WORD(mad, IDENTITY), 0, 64, piece->identity);
	return (char *)WORD(mad, TEXT);
}

void osm_standby_report_pack(char *text, const struct osm_tenants *tenants)
{
	uint8_t *at = (uint8_t *)text;

	ib_set_bits(at, 0, 32, OSM_PIECE_MAGIC);
	ib_set_bits(at, 32, 32, tenants->own.digest);
	ib_set_bits(at, 64, 64, tenants->stored.author);
	ib_set_bits(at, 128, 64, tenants->stored.generation);
}

struct osm_standby_report osm_standby_report_unpack(const char *text)
{
	const uint8_t *at = (const uint8_t *)text;

	return (struct osm_standby_report){
		.shares_charter = ib_get_bits(at, 0, 32) == OSM_PIECE_MAGIC,
		.file_digest = ib_get_bits(at, 32, 32),
		.stored = { ib_get_bits(at, 64, 64), ib_get_bits(at, 128, 64) },
	};
}

void osm_piece_request(uint8_t *mad, uint32_t tid,
		       const struct osm_config *config)
{
	/* The top bit keeps our TIDs apart from those of the SA's Reports. */
	ib_sa_header_pack(mad, &(struct ib_sa_header){
				       .base_version = IB_BASE_VERSION,
				       .mgmt_class = IB_CLASS_SA,
				       .class_version = IB_SA_CLASS_VERSION,
				       .method = IB_METHOD_GET,
				       .tid = tid | 1U << 31,
				       .attr_id = IB_SA_CLASS_PORT_INFO,
				       .attr_mod = OSM_PIECE_MAGIC,
				       .sm_key = config->sa_key });
}

void osm_stream_add_row(GString *stream, const struct osm_ledger_row *row)
{
	osm_state_add_lines(stream, row);
	if (row->table == OSM_LEDGER_NEIGHBORS && row->neighbor.is_down)
		g_string_append_printf(stream, "down 0x%016" PRIx64 ":%u\n",
				       row->neighbor.guid, row->neighbor.port);
}

static void apply_down(struct osm_ledger *ledger, const char *text)
{
	char *end;
	struct osm_neighbor link = { .guid = g_ascii_strtoull(text, &end, 16) };
	const struct osm_neighbor *known;

	if (*end != ':')
		return;
	link.port = g_ascii_strtoull(end + 1, NULL, 10);
	known = g_hash_table_lookup(ledger->neighbors, &link);
	if (!known)
		return;
	link = *known;
	link.is_down = true;
	osm_ledger_link(ledger, &link);
}

uint32_t osm_routing_digest(const struct osm_settings *settings)
{
	const char *engines = settings->config->routing_engine;

	return osm_digest("%s %s", engines ? engines : "auto",
			  settings->hints->digest);
}

void osm_stream_add_options(GString *stream,
			    const struct osm_settings *settings)
{
	g_string_append_printf(stream, "options %" PRIx32,
			       osm_routing_digest(settings));
	osm_each_element(settings->shape, const struct osm_shaping_option,
			 option)
		g_string_append_printf(stream, " %s=%" PRIx32, option->key,
				       option->digest);
	g_string_append_c(stream, '\n');
}

static void apply_options(struct osm_master_options *options, char *text)
{
	g_clear_pointer(&options->digests, g_hash_table_unref);
	options->digests =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	options->routing_digest =
		g_ascii_strtoull(strsep(&text, " "), NULL, 16);
	while (text) {
		char *digest = strsep(&text, " "), *key = strsep(&digest, "=");

		if (digest)
			g_hash_table_insert(options->digests, g_strdup(key),
					    GUINT_TO_POINTER(g_ascii_strtoull(
						    digest, NULL, 16)));
	}
}

void osm_stream_apply(const struct osm_replica *replica,
		      struct osm_master_options *options, char *line)
{
	if (g_str_has_prefix(line, "options "))
		apply_options(options, line + strlen("options "));
	else if (g_str_has_prefix(line, OSM_CHARTER_PREFIX))
		osm_tenants_take_line(replica->tenants,
				      line + strlen(OSM_CHARTER_PREFIX));
	else if (g_str_has_prefix(line, "down "))
		apply_down(&replica->state->ledger, line + strlen("down "));
	else if (!osm_memory_take_line(replica->memory, line) &&
		 !osm_state_take_line(replica->state, line))
		osm_delta_apply_line(replica->registry, line);
}
