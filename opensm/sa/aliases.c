/* Alias GUIDs: GUIDInfoRecord, and the ports' own tables. */
#include "opensm/sa/parts.h"

/* The registry's record is the port's GUID, then a GUIDInfoRecord. */
#define BLOCK(entry) ((entry) + sizeof(uint64_t))
#define GUIDS(entry) IB_AT(BLOCK(entry), guid_record, guids)
#define OPENIB_OUI UINT64_C(0x001405)

enum { ENTRY_SIZE = sizeof(uint64_t) + IB_SIZE(guid_record), RETRY_S = 5 };

struct alias {
	uint64_t guid, owner;
};

static uint64_t guid_at(const uint8_t *entry, unsigned index)
{
	return ib_get_bits(GUIDS(entry), 64 * index, 64);
}

const struct osm_end *osm_sa_port(const struct osm_sa *sa, uint64_t guid)
{
	const struct osm_end *end = osm_view_guid(sa->view, guid);
	const struct alias *alias =
		end ? NULL : g_hash_table_lookup(sa->alias_owners, &guid);

	return alias ? osm_view_guid(sa->view, alias->owner) : end;
}

void osm_aliases_changed(struct osm_sa *sa, const struct osm_entry *old,
			 const struct osm_entry *entry)
{
	uint64_t owner = (entry ? entry : old)->owner;
	const struct osm_end *end =
		sa->view ? osm_view_guid(sa->view, owner) : NULL;

	for (unsigned i = 0; i < IB_GUID_BLOCK_SIZE; i++) {
		uint64_t was = old ? guid_at(old->record, i) : 0,
			 is = entry ? guid_at(entry->record, i) : 0;

		if (was != is && was &&
		    g_hash_table_remove(sa->alias_owners, &was) && end)
			osm_report_port(sa, IB_TRAP_GID_OUT_OF_SERVICE,
					sa->view, end, was);
		if (was == is || !is || is == owner)
			continue;
		g_hash_table_add(sa->alias_owners,
				 g_memdup2(&(struct alias){ is, owner },
					   sizeof(struct alias)));
		if (end)
			osm_report_port(sa, IB_TRAP_GID_IN_SERVICE, sa->view,
					end, is);
	}
	if (entry && entry->extra)
		osm_timer_start(&sa->alias_timer, 0);
}

static void written(void *data, const struct osm_smp *smp)
{
	struct osm_sa *sa = data;
	const struct osm_entry *now =
		osm_registry_find(sa->registry, OSM_ALIASES, smp->subject);

	if (!now || smp->status == OSM_SMP_SILENCE ||
	    memcmp(now->record, smp->subject, ENTRY_SIZE) != 0)
		return;
	if (smp->status && osm_sa_may_warn(sa))
		osm_log_event(
			sa->options.log, OSM_LOG_WARNING, "sa.alias",
			"Port 0x%016" PRIx64
			" refuses its alias GUIDs with status 0x%04x, so they will not work.",
			now->owner, smp->status);
	osm_registry_put(sa->registry, OSM_ALIASES, smp->subject, now->owner,
			 false);
}

static void write_block(void *data, unsigned index)
{
	struct osm_sa *sa = data;
	uint8_t *entry =
		sa->aliases_in_flight->data + (size_t)index * ENTRY_SIZE;
	struct osm_smp smp = osm_port_smp(
		osm_view_guid(sa->alias_view, ib_get_bits(entry, 0, 64))->port,
		IB_SMP_GUID_INFO, written);

	smp.method = IB_METHOD_SET;
	smp.attr_mod = IB_GET(BLOCK(entry), guid_record, block);
	smp.subject = entry;
	memcpy(smp.data, GUIDS(entry), IB_SMP_DATA_SIZE);
	osm_transport_send(sa->alias_transport, &smp);
}

static void all_written(void *data)
{
	struct osm_sa *sa = data;

	g_clear_pointer(&sa->alias_view, osm_view_unref);
	osm_timer_start(&sa->alias_timer,
			sa->aliases_are_due ? 0 : OSM_SECONDS(RETRY_S));
}

static void write_all(void *data)
{
	struct osm_sa *sa = data;

	sa->aliases_are_due = sa->alias_view;
	if (!sa->view || sa->alias_view)
		return;
	g_byte_array_set_size(sa->aliases_in_flight, 0);
	osm_each_entry(sa->registry->tables[OSM_ALIASES], entry)
		if (entry->extra &&
		    osm_view_guid(sa->view, ib_get_bits(entry->record, 0, 64)))
			g_byte_array_append(sa->aliases_in_flight,
					    entry->record, ENTRY_SIZE);
	if (!sa->aliases_in_flight->len)
		return;
	sa->alias_view = osm_view_ref(sa->view);
	osm_transport_run(sa->alias_transport,
			  sa->aliases_in_flight->len / ENTRY_SIZE, write_block,
			  all_written, sa);
}

void osm_aliases_init(struct osm_sa *sa)
{
	sa->alias_transport = osm_transport_fork(sa->options.transport);
	sa->aliases_in_flight = g_byte_array_new();
	osm_timer_init(&sa->alias_timer, sa->options.clock, write_all, sa);
}

/* Fills a zeroed entry. Returns whether the block has ever been set. */
static bool read_block(const struct osm_registry *registry,
		       const struct osm_end *end, unsigned block,
		       uint8_t *entry)
{
	const struct osm_entry *stored;

	ib_set_bits(entry, 0, 64, end->guid);
	IB_SET(BLOCK(entry), guid_record, block, block);
	if (!block)
		ib_set_bits(GUIDS(entry), 0, 64, end->guid);
	stored = osm_registry_find(registry, OSM_ALIASES, entry);
	if (stored)
		memcpy(entry, stored->record, ENTRY_SIZE);
	return stored;
}

static unsigned n_blocks(const struct osm_end *end)
{
	return (MAX(OSM_PORT(end->port, guid_cap), 1) + IB_GUID_BLOCK_SIZE -
		1) /
	       IB_GUID_BLOCK_SIZE;
}

void osm_aliases_rewrite(struct osm_sa *sa, const struct osm_end *end)
{
	for (unsigned block = 0; block < n_blocks(end); block++) {
		uint8_t entry[ENTRY_SIZE] = { 0 };

		if (read_block(sa->registry, end, block, entry))
			osm_registry_put(sa->registry, OSM_ALIASES, entry,
					 end->guid, true);
	}
}

static void guids_of(struct osm_query *q, const struct osm_end *end,
		     uint8_t *record)
{
	for (unsigned block = 0; block < n_blocks(end); block++) {
		uint8_t entry[ENTRY_SIZE] = { 0 };

		read_block(q->registry, end, block, entry);
		IB_SET(BLOCK(entry), guid_record, lid, end->lid);
		osm_query_offer(q, BLOCK(entry));
	}
}

static void list(struct osm_query *q)
{
	osm_records_of_ports(q, guids_of);
}

static uint64_t assign_guid(struct osm_sa *sa)
{
	uint64_t guid;

	do
		guid = OPENIB_OUI << 40 |
		       (uint64_t)sa->view->settings.config->sm_assigned_guid
			       << 32 |
		       ++sa->alias_serial;
	while (osm_sa_port(sa, guid));
	return guid;
}

/* Returns the GUID that an index gets, or 0 if the one asked for is taken. */
static uint64_t grant(struct osm_query *q, const uint8_t *entry, unsigned index)
{
	uint64_t wanted = ib_get_bits(IB_AT(q->wanted, guid_record, guids),
				      64 * index, 64),
		 has = guid_at(entry, index);

	if (!wanted)
		return has ? has : assign_guid(q->sa);
	if (wanted == has || !osm_sa_port(q->sa, wanted))
		return wanted;
	osm_sa_refuse(q, 0, "the alias GUID 0x%016" PRIx64 ", which is in use",
		      wanted);
	return 0;
}

static void change(struct osm_query *q)
{
	const struct osm_end *end =
		osm_view_lid(q->view, OSM_WANTED(q, guid_record, lid));
	unsigned block = OSM_WANTED(q, guid_record, block),
		 first = block * IB_GUID_BLOCK_SIZE;
	unsigned chosen = q->mask / IB_COMPONENT(guid_record, guids) & 0xff;
	uint8_t entry[ENTRY_SIZE] = { 0 }, *reply;
	bool any_went = false;

	if (!OSM_ASKS(q, guid_record, lid) || !OSM_ASKS(q, guid_record, block))
		q->status = IB_SA_TOO_FEW_COMPONENTS;
	else if (!end || (end != q->asker && !q->trusted))
		osm_sa_refuse(q, IB_SA_DENIED,
			      "a change to the alias GUIDs of another port");
	else if ((!block && chosen & 1) ||
		 first + g_bit_storage(chosen) > OSM_PORT(end->port, guid_cap))
		q->status = IB_SA_INVALID;
	if (q->status || !end)
		return;
	read_block(q->registry, end, block, entry);
	reply = osm_query_add(q, BLOCK(entry));
	IB_SET(reply, guid_record, lid, end->lid);
	for (unsigned i = 0; i < IB_GUID_BLOCK_SIZE; i++) {
		uint64_t guid;

		if (!(chosen >> i & 1))
			continue;
		guid = q->method == IB_METHOD_SET ? grant(q, entry, i) : 0;
		ib_set_bits(IB_AT(reply, guid_record, guids), 64 * i, 64, guid);
		if (guid == guid_at(entry, i) ||
		    (!guid && q->method == IB_METHOD_SET))
			continue;
		any_went |= guid_at(entry, i) != 0;
		ib_set_bits(GUIDS(entry), 64 * i, 64, guid);
		osm_registry_put(q->sa->registry, OSM_ALIASES, entry, end->guid,
				 true);
	}
	if (any_went)
		osm_groups_review_port(q->sa, end->guid, true);
}

const struct osm_handler osm_alias_handlers[] = {
	{ IB_SA_GUIDS, .is_wide = osm_records_are_wide, .list = list,
	  .set = change, .delete = change },
	{ 0 },
};
