#include "opensm/fabric/ledger.h"

static guint hash_end(const void *link)
{
	return g_int64_hash(link) * 257 +
	       ((const struct osm_neighbor *)link)->port;
}

static gboolean same_end(const void *a, const void *b)
{
	const struct osm_neighbor *x = a, *y = b;

	return x->guid == y->guid && x->port == y->port;
}

void osm_ledger_init(struct osm_ledger *ledger)
{
	*ledger = (struct osm_ledger){
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
				      NULL),
		g_hash_table_new_full(hash_end, same_end, g_free, NULL),
	};
}

void osm_ledger_clear(struct osm_ledger *ledger)
{
	g_clear_pointer(&ledger->ports, g_hash_table_unref);
	g_clear_pointer(&ledger->neighbors, g_hash_table_unref);
}

const struct osm_port_record *osm_ledger_find(const struct osm_ledger *ledger,
					      uint64_t guid)
{
	return g_hash_table_lookup(ledger->ports, &guid);
}

struct osm_port_record *osm_ledger_port(struct osm_ledger *ledger,
					uint64_t guid)
{
	struct osm_port_record *record =
		g_hash_table_lookup(ledger->ports, &guid);

	if (!record) {
		record = g_new0(struct osm_port_record, 1);
		record->guid = guid;
		g_hash_table_add(ledger->ports, record);
	}
	return record;
}

void osm_ledger_link(struct osm_ledger *ledger, const struct osm_neighbor *link)
{
	const struct osm_neighbor *had =
		g_hash_table_lookup(ledger->neighbors, link);

	if (had && had->far_guid == link->far_guid &&
	    had->far_port == link->far_port)
		return;
	g_hash_table_add(ledger->neighbors, g_memdup2(link, sizeof(*link)));
	ledger->neighbors_changed = true;
}

uint64_t osm_ledger_m_key(const struct osm_ledger *ledger, uint64_t guid,
			  uint64_t usual)
{
	const struct osm_port_record *record = osm_ledger_find(ledger, guid);

	return record && record->m_key ? record->m_key : usual;
}

uint64_t osm_ledger_m_key_behind(const struct osm_ledger *ledger,
				 const struct osm_port *port, uint64_t usual)
{
	const struct osm_neighbor end = { osm_end_port(port)->guid,
					  .port = port->num };
	const struct osm_neighbor *link =
		g_hash_table_lookup(ledger->neighbors, &end);

	return link ? osm_ledger_m_key(ledger, link->far_guid, usual) : usual;
}

static void note_port(struct osm_ledger *ledger, const struct osm_port *port,
		      uint64_t *holders)
{
	struct osm_port_record *record = osm_ledger_port(ledger, port->guid);
	unsigned lid = OSM_PORT(port, lid),
		 last = lid + (1U << OSM_PORT(port, lmc)) - 1;

	ledger->ports_changed |=
		!record->has_m_key || record->m_key != port->m_key;
	record->has_m_key = true;
	record->m_key = port->m_key;
	/* A port that is not up may only have brought its LID along. */
	if (!lid || last > IB_LID_MAX_UNICAST ||
	    (port->num && osm_port_state(port) < IB_STATE_ARMED))
		return;
	ledger->ports_changed |= record->lid != lid || record->last_lid != last;
	record->lid = lid;
	record->last_lid = last;
	while (lid <= last)
		holders[lid++] = port->guid;
}

void osm_ledger_update(struct osm_ledger *ledger,
		       const struct osm_fabric *fabric)
{
	g_autofree uint64_t *holders = g_new0(uint64_t, IB_LID_MIN_MULTICAST);
	struct osm_port_record *record;
	GHashTableIter all;

	osm_each_port(fabric, port) {
		if (osm_is_end_port(port))
			note_port(ledger, port, holders);
		if (port->peer)
			osm_ledger_link(ledger,
					&(struct osm_neighbor){
						osm_end_port(port)->guid,
						osm_end_port(port->peer)->guid,
						port->num, port->peer->num });
	}
	g_hash_table_iter_init(&all, ledger->ports);
	while (g_hash_table_iter_next(&all, (void **)&record, NULL))
		for (unsigned lid = record->lid;
		     record->lid && lid <= record->last_lid; lid++)
			if (holders[lid] && holders[lid] != record->guid) {
				record->lid = record->last_lid = 0;
				ledger->ports_changed = true;
			}
}
