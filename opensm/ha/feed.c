#include <string.h>

#include "opensm/ha/mirror.h"

enum { SPARE_BYTES = 1 << 20, PATIENCE_SECONDS = 3, IDLE_SECONDS = 60 };

static void add_ledger_news(struct osm_feed *feed)
{
	g_autoptr(GHashTable) known = feed->ledger_lines;
	g_autofree char **lines = osm_state_lines(feed->parts->state);

	feed->ledger_lines =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (char **line = lines; *line; line++) {
		if (!known || !g_hash_table_contains(known, *line))
			g_string_append_c(g_string_append(feed->stream, *line),
					  '\n');
		g_hash_table_add(feed->ledger_lines, *line);
	}
}

static void begin(struct osm_feed *feed)
{
	const struct osm_mirror_parts *parts = feed->parts;

	osm_feed_end(feed);
	feed->epoch =
		(feed->epoch * 31 + (uint32_t)(osm_clock_date(parts->clock) ^
					       parts->port_guid << 8)) |
		1U << 31;
	feed->stream = g_string_new(NULL);
	feed->readers = g_hash_table_new_full(g_int64_hash, g_int64_equal,
					      g_free, NULL);
	add_ledger_news(feed);
	osm_sa_feed(parts->sa, feed->stream);
	feed->snapshot_size = feed->stream->len;
}

void osm_feed_end(struct osm_feed *feed)
{
	if (!feed->stream)
		return;
	osm_sa_feed(feed->parts->sa, NULL);
	g_string_free(g_steal_pointer(&feed->stream), TRUE);
	g_clear_pointer(&feed->ledger_lines, g_hash_table_unref);
	g_clear_pointer(&feed->readers, g_hash_table_unref);
}

void osm_feed_update(struct osm_feed *feed)
{
	const struct osm_ledger *ledger = &feed->parts->state->ledger;

	if (osm_clock_now(feed->parts->clock) - feed->last_read >
	    OSM_SECONDS(IDLE_SECONDS))
		osm_feed_end(feed);
	if (feed->stream &&
	    (ledger->ports_changed || ledger->neighbors_changed ||
	     ledger->secrets_changed || ledger->drains_changed))
		add_ledger_news(feed);
}

bool osm_feed_answer(struct osm_feed *feed, const struct osm_mad_addr *from,
		     const uint8_t *mad, uint64_t asker)
{
	const struct osm_mirror_parts *parts = feed->parts;
	struct osm_piece wanted, piece = { .high = parts->port_guid >> 32,
					   (uint32_t)parts->port_guid };
	uint8_t reply[IB_MAD_SIZE] = { 0 }, *text;
	bool is_new = false;

	osm_piece_unpack(&wanted, mad);
	if (asker) {
		if (!feed->stream ||
		    feed->stream->len >
			    2 * (size_t)feed->snapshot_size + SPARE_BYTES)
			begin(feed);
		feed->last_read = osm_clock_now(parts->clock);
		piece.epoch = feed->epoch;
		piece.size = feed->stream->len;
		piece.snapshot_size = feed->snapshot_size;
		piece.offset = wanted.epoch == feed->epoch
				       ? MIN(wanted.offset, piece.size)
				       : 0;
		/* In a request, `size` is how much the standby has. */
		is_new = g_hash_table_add(
			feed->readers,
			g_memdup2(
				&(struct osm_reader){
					asker,
					wanted.epoch == feed->epoch
						? MIN(wanted.size, piece.size)
						: 0,
					feed->last_read, wanted.policy },
				sizeof(struct osm_reader)));
	}
	memcpy(reply, mad, IB_MAD_HEADER_SIZE);
	IB_SET(reply, mad, method, IB_METHOD_GET_RESPONSE);
	text = osm_piece_pack(reply, piece, parts->settings);
	if (asker)
		memcpy(text, feed->stream->str + piece.offset,
		       MIN(piece.size - piece.offset, OSM_PIECE_BYTES));
	osm_vendor_send(osm_sa_binding(parts->sa), from, reply, sizeof(reply),
			0, NULL);
	return is_new;
}

const struct osm_reader *osm_feed_reader(const struct osm_feed *feed,
					 uint64_t guid)
{
	const struct osm_reader *reader =
		feed->readers ? g_hash_table_lookup(feed->readers, &guid)
			      : NULL;

	return reader && osm_clock_now(feed->parts->clock) - reader->seen <=
				       OSM_SECONDS(PATIENCE_SECONDS)
		       ? reader
		       : NULL;
}

int64_t osm_feed_lag(const struct osm_feed *feed, uint64_t guid)
{
	const struct osm_reader *reader = osm_feed_reader(feed, guid);

	return reader ? (int64_t)feed->stream->len - reader->offset : -1;
}

uint32_t osm_feed_mark(const struct osm_feed *feed)
{
	return feed->stream ? feed->epoch ^ feed->stream->len : 1;
}
