/* What is remembered of each port that was ever seen, present or not. */
#ifndef OPENSM_FABRIC_LEDGER_H
#define OPENSM_FABRIC_LEDGER_H

#include "opensm/fabric/fabric.h"

struct osm_port_record {
	uint64_t guid;
	uint64_t m_key;
	uint16_t lid, last_lid; /* 0 for none. */
	bool has_m_key;
};

/* A cable, by port GUIDs. */
struct osm_neighbor {
	uint64_t guid, far_guid;
	uint8_t port, far_port;
};

struct osm_ledger {
	GHashTable *ports;     /* A set of osm_port_records. */
	GHashTable *neighbors; /* A set of osm_neighbors, by their near end. */
	bool ports_changed, neighbors_changed;
};

void osm_ledger_init(struct osm_ledger *ledger);
void osm_ledger_clear(struct osm_ledger *ledger);

/* NULL if there is none. */
const struct osm_port_record *osm_ledger_find(const struct osm_ledger *ledger,
					      uint64_t guid);
/* Made if there is none. */
struct osm_port_record *osm_ledger_port(struct osm_ledger *ledger,
					uint64_t guid);
void osm_ledger_link(struct osm_ledger *ledger,
		     const struct osm_neighbor *link);

/* The key last known for this port, or for the one behind it; else `usual`. */
uint64_t osm_ledger_m_key(const struct osm_ledger *ledger, uint64_t guid,
			  uint64_t usual);
uint64_t osm_ledger_m_key_behind(const struct osm_ledger *ledger,
				 const struct osm_port *port, uint64_t usual);

/* Notes what the fabric holds. Absent ports lose the LIDs that others have. */
void osm_ledger_update(struct osm_ledger *ledger,
		       const struct osm_fabric *fabric);

#endif
