/* What the parts of the election share. */
#ifndef OPENSM_HA_PARTS_H
#define OPENSM_HA_PARTS_H

#include <inttypes.h>
#include <string.h>

#include "opensm/ha/election.h"

/* The modifiers of a Set of SMInfo. */
enum osm_sm_order {
	OSM_NO_ORDER,
	OSM_HANDOVER,
	OSM_ACKNOWLEDGE,
	OSM_DISABLE,
	OSM_STAND_BY,
	OSM_DISCOVER
};

#define osm_each_peer(e, peer) \
	osm_each_element((e)->peers, struct osm_peer, peer)

static inline osm_time osm_election_now(const struct osm_election *e)
{
	return osm_clock_now(e->replica.clock);
}

static inline const struct osm_config *
osm_election_config(const struct osm_election *e)
{
	return e->replica.settings->config;
}

/* election.c */

void osm_election_enter(struct osm_election *e, enum osm_role role);
void osm_election_become_master(struct osm_election *e);

/* sminfo.c */

bool osm_election_is_outranked_by(const struct osm_election *e,
				  const struct osm_peer *other);
/* Newer partitions count first, then the priority, then the lower GUID. */
bool osm_peer_outranks(const struct osm_peer *a, const struct osm_peer *b);
void osm_peer_take_sm_info(struct osm_peer *peer, const uint8_t *sm_info);
/*
 * Sets the peer's SMInfo, or with OSM_NO_ORDER gets it, then calls `done`,
 * which may be NULL. Returns false if another request is still under way.
 */
bool osm_election_send(struct osm_election *e, const struct osm_peer *to,
		       enum osm_sm_order order, void (*done)(void *e));
/* Sends trap 144, so that the manager at that LID looks at us again. */
void osm_election_send_trap(struct osm_election *e, uint16_t lid);

/* standby.c */

void osm_election_stand_by(struct osm_election *e,
			   const struct osm_peer *master);
void osm_election_watch(struct osm_election *e);
bool osm_election_hears_master(const struct osm_election *e);

/* handover.c */

void osm_election_go_on_yielding(struct osm_election *e);

#endif
