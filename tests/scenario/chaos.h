/* What the storms of chaos.c and their judge share. */
#ifndef TESTS_SCENARIO_CHAOS_H
#define TESTS_SCENARIO_CHAOS_H

#include "opensm/manager/admin.h"
#include "tests/scenario/ipoib.h"
#include "tests/scenario/world.h"

enum {
	N_POLICIES = 4,
	FIRST_EDITED = 0x40,
	N_EDITED = 2,
	MAX_EDITED_HOSTS = 4
};

/* The partition policies that a manager may have, each as a bit. */
struct policies {
	unsigned now;
	unsigned ever; /* A start on a broken file falls back on a saved one. */
	osm_time reads_until; /* When its latest reload has read the file. */
	unsigned stored;      /* It may have these from a master. */
};

/* One host's place in one edited partition. */
struct seat {
	struct osm_receipt *removal; /* Under way, with no addition after it. */
	bool was_added, is_banned;
	bool has_key; /* When its table was last set. */
	/* A manager lacks the removal, so only the port may tell it of that. */
	bool needs_witness;
};

extern struct chaos {
	struct world *w;
	GRand *random;
	uint32_t seed;
	const char *conf;
	GPtrArray *hosts;  /* Of struct ipoib. The managers run on the first. */
	GPtrArray *habits; /* The settings of each node. */
	unsigned n_managers;
	unsigned policy; /* In the file, unless that is broken. */
	bool file_is_broken;
	struct policies policies[3];
	unsigned allowed; /* What any manager has had since the last calm. */
	struct seat seats[MAX_EDITED_HOSTS][N_EDITED];
	GHashTable *pkey_sets; /* The TIDs of those that have landed. */
	osm_time duplicates_until;
	unsigned stray_keys, bans;
	bool expects_stray_keys;
	/* This manager dies after so many SMPs, or so many of its writes. */
	struct manager *doomed;
	unsigned smps_left, writes_left;
	bool disk_is_gone;
	struct osm_timer reaper;
} c;

static inline struct ipoib *host(unsigned h)
{
	return c.hosts->pdata[h];
}

/* The key that this policy's file gives host `h`. */
uint16_t key_of(unsigned policy, unsigned h);
bool holds_edited(unsigned h, unsigned e);
/* `set_port` has just had its table set, or is NULL. */
void watch_seats(const struct osm_sim_port *set_port);
/* Checks the keys after each SMP. */
void watch_keys(const struct osm_sim_smp *smp);
/* Whether the host has its keys, a route, the SA and its broadcast group. */
bool host_is_served(unsigned h, unsigned policies);

#endif
