/*
 * Who is master. We never program a subnet that another manager has in hand.
 *
 *   INACTIVE <-> STANDBY <-> DISCOVERING <-> MASTER <-> YIELDING
 *
 * Besides, a HANDOVER makes a standby master, and a master that has yielded, or
 * has met a higher one, stands by. The first four roles are the standard's SM
 * states, and the others show as one of them.
 */
#ifndef OPENSM_HA_ELECTION_H
#define OPENSM_HA_ELECTION_H

#include "opensm/discover/discover.h"
#include "opensm/fault/fault.h"
#include "opensm/ha/feed.h"
#include "opensm/ha/mirror.h"

enum osm_role {
	OSM_ROLE_INACTIVE,
	OSM_ROLE_DISCOVERING,
	OSM_ROLE_STANDBY,
	OSM_ROLE_MASTER,
	OSM_ROLE_YIELDING, /* A master that is handing the subnet over. */
	OSM_ROLE_LEAVING,  /* The same, because the daemon stops. */
	OSM_ROLE_GONE,	   /* It stops, and takes no more orders. */
};

/* The manager that we stand by for, or last stood by for. */
enum osm_other_master {
	OSM_NO_OTHER_MASTER,
	OSM_UNKNOWN_MASTER, /* Its SA has not answered yet. */
	OSM_FOREIGN_MASTER,
	OSM_WEFT_MASTER,
};

enum osm_mirror_state {
	OSM_MIRROR_EMPTY,
	OSM_MIRROR_WHOLE,
	OSM_MIRROR_STALE, /* The master answers SMInfo, but not the mirror. */
};

/* How the election moves the manager. */
struct osm_election_hooks {
	/* `afresh` if another manager may have written to the fabric. */
	void (*sweep)(void *data, const char *cause, bool afresh);
	/* We have handed the subnet over. */
	void (*yielded)(void *data);
	/* We take over with the records of the master that was at that LID. */
	void (*inherit)(void *data, uint16_t lid);
	/* Runs again and again while a standby's copy is whole. It may
	 * discover. */
	void (*copied)(void *data);
	void (*status)(void *data, const char *text);
	void *data;
};

/* Another manager that has our SM_Key. */
struct osm_peer {
	struct ib_sm_info info;
	bool shares_charter;
	struct osm_stamp stamp; /* Of that charter. */
	struct osm_smp smp;	/* A Get of its SMInfo. */
	uint16_t lid;
	osm_time since; /* When it was first seen in its state. */
};

/* The owner zeroes it and fills in the first part, all of which it borrows. */
struct osm_election {
	struct osm_replica replica;
	struct osm_election_hooks hooks;
	struct osm_log *log;
	struct osm_faults *faults;
	struct osm_binding *routed; /* That of LID-routed SMPs. */

	enum osm_role role;
	enum ib_sm_state state; /* The standard's name for that role. */
	enum osm_other_master other_master;
	/* An admin's orders, which hold until a reload. */
	bool defers;  /* Hand over, and do not ask for the subnet back. */
	int priority; /* -1 for that of the options. */

	/* Private. */
	struct osm_transport *transport;
	struct osm_feed feed;
	struct osm_mirror mirror;
	GArray *peers;
	struct osm_peer master; /* That we stand by for, or hand over to. */
	struct osm_smp sm_info; /* The request under way, then its response. */
	uint16_t own_lid;
	struct osm_timer timer;
	osm_time drain_deadline;
	/* Peers that the next decision does not yield to. */
	uint64_t handed_over_by, passed_over;
	struct {
		enum ib_sm_state first_state; /* The master's. */
		osm_time alive;		      /* When it last showed life. */
		osm_time next_poll, next_trap;
		enum osm_mirror_state mirror;
		bool differs;
		char *status;
	} watch;
};

void osm_election_init(struct osm_election *e, struct osm_transport *transport);
/* Stops its timers and frees what it holds. */
void osm_election_clear(struct osm_election *e);

/* Whether a handover is under way, during which no sweep may start. */
static inline bool osm_election_is_yielding(const struct osm_election *e)
{
	return e->role == OSM_ROLE_YIELDING || e->role == OSM_ROLE_LEAVING;
}

/* After discovery. If false, the subnet is another's, and the sweep must end.
 */
bool osm_election_decide(struct osm_election *e,
			 const struct osm_discovery *discovery);
/* After a master's sweep. Returns in how many seconds to look again, or 0. */
unsigned osm_election_review(struct osm_election *e);
/* Leaves standby to find out who is master now. */
void osm_election_discover(struct osm_election *e, const char *cause);
/* Our own link is down. */
void osm_election_suspend(struct osm_election *e);

/* As the last whole discovery found it; or NULL. */
const struct osm_peer *osm_election_peer(const struct osm_election *e,
					 uint64_t guid);
/* For a master: whether that discovery found another master too. */
bool osm_election_has_rival(const struct osm_election *e);
/* For a standby: whether its policy or its file is not the master's. */
bool osm_election_partitions_differ(const struct osm_election *e);
/* Returns the standby that a handover would go to, or NULL. */
const struct osm_peer *osm_election_successor(const struct osm_election *e);
/* Whether that standby is known to have other partitions. */
bool osm_election_peer_differs(const struct osm_election *e,
			       const struct osm_peer *peer);
/* Between sweeps. False if there is no standby; else `yielded` may follow. */
bool osm_election_hand_over(struct osm_election *e, bool leaving);

/* For a standby: whether the master also tells which cables are down. */
static inline bool osm_election_knows_cables(const struct osm_election *e)
{
	return e->mirror.options.digests;
}

/* For a standby: whether its master's SA has answered, and so serves hosts. */
static inline bool osm_election_master_serves(const struct osm_election *e)
{
	return e->mirror.master_guid == e->master.info.guid ||
	       e->mirror.master_is_foreign;
}

enum osm_likeness { OSM_MAY_DIFFER, OSM_SAME, OSM_DIFFERENT };
/* For a standby: how the master's routing options compare with ours. */
enum osm_likeness osm_election_compare_routing(const struct osm_election *e);

/* Makes the SMInfo request its own response. `asker` is a port GUID, or 0. */
void osm_election_answer(struct osm_election *e, uint8_t *smp, uint64_t asker);
/* Writes our SMInfo, with its key. */
void osm_election_describe(const struct osm_election *e, uint8_t *sm_info);
/* A request or a reply of the stream. `asker` is 0 while the SA cannot tell. */
void osm_election_take_piece(struct osm_election *e,
			     const struct osm_mad_addr *from,
			     const uint8_t *mad, uint64_t asker);

#endif
