#include "opensm/ha/feed.h"

#include <string.h>

enum { SPARE_BYTES = 1 << 20, READER_TIMEOUT_S = 3, IDLE_TIMEOUT_S = 60 };

struct osm_feed_snapshot {
	struct osm_feed *feed;
	struct osm_job *job;
	GArray *rows;
	GByteArray *deltas;
	struct osm_recollection memory;
	osm_charter *charter;
	GString *text;
};

static void ledger_changed(void *data, const struct osm_ledger_row *row)
{
	struct osm_feed *feed = data;

	if (feed->stream)
		osm_stream_add_row(feed->stream, row);
}

static void registry_changed(void *data, enum osm_kind kind,
			     const struct osm_entry *old,
			     const struct osm_entry *entry)
{
	struct osm_feed *feed = data;
	g_autoptr(GByteArray) delta = NULL;

	if (!feed->stream)
		return;
	delta = g_byte_array_new();
	osm_deltas_add(delta, kind, old, entry);
	osm_deltas_format(delta, feed->stream);
}

static void memory_changed(void *data, const GString *lines)
{
	struct osm_feed *feed = data;

	if (feed->stream)
		g_string_append(feed->stream, lines->str);
}

static void free_snapshot(struct osm_feed_snapshot *snapshot)
{
	g_clear_pointer(&snapshot->job, osm_job_cancel);
	g_array_unref(snapshot->rows);
	g_ptr_array_unref(snapshot->charter);
	osm_recollection_clear(&snapshot->memory);
	g_clear_pointer(&snapshot->deltas, g_byte_array_unref);
	g_string_free(snapshot->text, TRUE);
	g_free(snapshot);
}

static void format_snapshot(void *data, const atomic_bool *cancelled)
{
	struct osm_feed_snapshot *snapshot = data;

	osm_charter_write(snapshot->text, OSM_CHARTER_PREFIX, NULL,
			  snapshot->charter);
	for (unsigned i = 0; i < snapshot->rows->len && !*cancelled; i++)
		osm_stream_add_row(snapshot->text,
				   &g_array_index(snapshot->rows,
						  struct osm_ledger_row, i));
	if (!*cancelled)
		osm_deltas_format(snapshot->deltas, snapshot->text);
	if (!*cancelled)
		osm_recollection_write(&snapshot->memory, true, snapshot->text);
}

static void snapshot_formatted(void *data)
{
	struct osm_feed_snapshot *snapshot = data;
	struct osm_feed *feed = snapshot->feed;
	GString *later = feed->stream;

	feed->stream = g_string_append(snapshot->text, later->str);
	feed->snapshot_size = feed->stream->len;
	snapshot->text = later;
	snapshot->job = NULL;
	g_clear_pointer(&feed->snapshot, free_snapshot);
}

static void registry_copied(void *data, GByteArray *deltas)
{
	struct osm_feed *feed = data;

	feed->snapshot->deltas = deltas;
	feed->snapshot->job =
		osm_job_start(feed->replica->clock, format_snapshot,
			      snapshot_formatted, feed->snapshot);
}

static void rewind_reader(void *reader, void *value, void *data)
{
	((struct osm_reader *)reader)->offset = 0;
}

/* Starts a new stream, which its readers must read from the beginning. */
static void begin(struct osm_feed *feed)
{
	const struct osm_replica *replica = feed->replica;
	uint32_t salt = osm_clock_date(replica->clock) ^ replica->port_guid
								 << 8;
	struct osm_feed_snapshot *snapshot = g_new(struct osm_feed_snapshot, 1);
	GHashTable *readers = g_steal_pointer(&feed->readers);

	osm_feed_end(feed);
	feed->epoch = (feed->epoch * 31 + salt) | 1U << 31;
	feed->stream = g_string_new(NULL);
	/* An edit must wait for them even while they start over. */
	feed->readers =
		readers ? readers
			: g_hash_table_new_full(g_int64_hash, g_int64_equal,
						g_free, NULL);
	g_hash_table_foreach(feed->readers, rewind_reader, NULL);
	feed->charter = g_ptr_array_ref(replica->tenants->charter);
	*snapshot = (struct osm_feed_snapshot){
		.feed = feed,
		.rows = osm_ledger_rows(&replica->state->ledger),
		.memory = osm_memory_recollect(replica->memory),
		.charter = g_ptr_array_ref(feed->charter),
		.text = g_string_new(NULL),
	};
	feed->shape = g_array_ref(replica->settings->shape);
	osm_stream_add_options(snapshot->text, replica->settings);
	feed->snapshot = snapshot;
	osm_copier_start(&feed->copier, replica->clock);
}

void osm_feed_end(struct osm_feed *feed)
{
	if (!feed->stream)
		return;
	osm_timer_stop(&feed->idle_timer);
	osm_copier_stop(&feed->copier);
	g_string_free(g_steal_pointer(&feed->stream), TRUE);
	g_clear_pointer(&feed->snapshot, free_snapshot);
	g_clear_pointer(&feed->shape, g_array_unref);
	g_clear_pointer(&feed->charter, g_ptr_array_unref);
	g_clear_pointer(&feed->readers, g_hash_table_unref);
}

static void end_when_idle(void *feed)
{
	osm_feed_end(feed);
}

void osm_feed_init(struct osm_feed *feed, const struct osm_replica *replica)
{
	*feed = (struct osm_feed){ .replica = replica,
				   .copier = { .registry = replica->registry,
					       .done = registry_copied,
					       .data = feed } };
	osm_timer_init(&feed->idle_timer, replica->clock, end_when_idle, feed);
	osm_registry_observe(replica->registry, registry_changed, feed);
	osm_memory_observe(replica->memory, memory_changed, feed);
	replica->state->ledger.observer = ledger_changed;
	replica->state->ledger.observer_data = feed;
}

static void prepare_stream(struct osm_feed *feed)
{
	const struct osm_settings *settings = feed->replica->settings;
	osm_charter *charter = feed->replica->tenants->charter;

	if (!feed->stream ||
	    (!feed->snapshot &&
	     feed->stream->len > 2 * (size_t)feed->snapshot_size + SPARE_BYTES))
		begin(feed);
	if (feed->shape != settings->shape) {
		g_array_unref(feed->shape);
		feed->shape = g_array_ref(settings->shape);
		osm_stream_add_options(feed->stream, settings);
	}
	if (feed->charter != charter) {
		osm_charter_write(feed->stream, OSM_CHARTER_PREFIX,
				  feed->charter, charter);
		g_ptr_array_unref(feed->charter);
		feed->charter = g_ptr_array_ref(charter);
	}
	osm_timer_start(&feed->idle_timer, OSM_SECONDS(IDLE_TIMEOUT_S));
}

bool osm_feed_answer(struct osm_feed *feed, const struct osm_mad_addr *from,
		     const uint8_t *mad, uint64_t asker)
{
	const struct osm_replica *replica = feed->replica;
	struct osm_piece wanted, piece = { .identity = replica->port_guid };
	struct osm_reader reader = { .guid = asker,
				     .address = *from,
				     .seen = osm_clock_now(replica->clock) };
	uint8_t reply[IB_MAD_SIZE] = { 0 };
	char *text;

	reader.report =
		osm_standby_report_unpack(osm_piece_unpack(&wanted, mad));
	reader.policy_digest = wanted.policy_digest;
	/* It may rule next, even if no discovery has met it yet. */
	if (asker && reader.report.shares_charter) {
		osm_tenants_note_manager(replica->tenants, replica->port_guid,
					 true);
		osm_tenants_note_manager(replica->tenants, asker, true);
	}
	if (asker)
		prepare_stream(feed);
	if (asker && !feed->snapshot) {
		piece.epoch = feed->epoch;
		piece.size = feed->stream->len;
		piece.snapshot_size = feed->snapshot_size;
	}
	if (wanted.epoch == piece.epoch) {
		piece.offset = MIN(wanted.offset, piece.size);
		reader.offset = MIN(wanted.size, piece.size);
	}
	memcpy(reply, mad, IB_MAD_HEADER_SIZE);
	IB_SET(reply, mad, method, IB_METHOD_GET_RESPONSE);
	text = osm_piece_pack(reply, &piece, replica->settings);
	if (piece.epoch)
		memcpy(text, feed->stream->str + piece.offset,
		       MIN(piece.size - piece.offset, OSM_PIECE_BYTES));
	osm_vendor_send(replica->binding, from, reply, sizeof(reply), 0, NULL);
	return asker && g_hash_table_add(feed->readers,
					 g_memdup2(&reader, sizeof(reader)));
}

const struct osm_reader *osm_feed_reader(const struct osm_feed *feed,
					 uint64_t guid)
{
	const struct osm_reader *reader =
		feed->stream ? g_hash_table_lookup(feed->readers, &guid) : NULL;

	if (!reader || osm_clock_now(feed->replica->clock) - reader->seen >
			       OSM_SECONDS(READER_TIMEOUT_S))
		return NULL;
	return reader;
}

int64_t osm_feed_lag(const struct osm_feed *feed, uint64_t guid)
{
	const struct osm_reader *reader = osm_feed_reader(feed, guid);

	if (!reader)
		return -1;
	if (feed->snapshot)
		return INT32_MAX;
	/* A new charter enters the stream only at the next request. */
	return (int64_t)feed->stream->len - reader->offset +
	       (feed->charter != feed->replica->tenants->charter);
}

/* Lists the readers that are there and keep a charter. The caller frees it. */
static GPtrArray *list_sharers(const struct osm_feed *feed)
{
	g_autoptr(GList) all =
		feed->stream ? g_hash_table_get_keys(feed->readers) : NULL;
	GPtrArray *sharers = g_ptr_array_new();

	for (GList *at = all; at; at = at->next) {
		struct osm_reader *reader = at->data;

		if (reader->report.shares_charter &&
		    osm_feed_reader(feed, reader->guid))
			g_ptr_array_add(sharers, reader);
	}
	return sharers;
}

/* The kernel drops a response that nobody asked for, so this is a request. */
void osm_feed_wake_readers(struct osm_feed *feed)
{
	g_autoptr(GPtrArray) sharers = list_sharers(feed);

	for (unsigned i = 0; i < sharers->len; i++) {
		const struct osm_settings *settings = feed->replica->settings;
		const struct osm_reader *reader = sharers->pdata[i];
		uint8_t mad[IB_MAD_SIZE] = { 0 };

		osm_piece_request(mad, ++feed->tid, settings->config);
		osm_piece_pack(mad,
			       &(struct osm_piece){
				       .identity = settings->config->sm_key },
			       settings);
		osm_vendor_send(feed->replica->binding, &reader->address, mad,
				sizeof(mad), 0, NULL);
	}
}

unsigned osm_feed_count_copies(const struct osm_feed *feed,
			       struct osm_stamp stamp, unsigned *n_copies)
{
	g_autoptr(GPtrArray) sharers = list_sharers(feed);

	*n_copies = 0;
	osm_each_pointer(sharers, const struct osm_reader, reader)
		*n_copies +=
			reader->report.stored.generation >= stamp.generation &&
			osm_charter_has_seen(feed->replica->tenants->charter,
					     reader->report.stored);
	return sharers->len - *n_copies;
}

bool osm_feed_readers_have_file(const struct osm_feed *feed, uint32_t digest)
{
	g_autoptr(GPtrArray) sharers = list_sharers(feed);

	for (unsigned i = 0; i < sharers->len; i++)
		if (((struct osm_reader *)sharers->pdata[i])
			    ->report.file_digest != digest)
			return false;
	return sharers->len;
}
