/* What outlives the daemon. doc/service.md gives the formats. */
#ifndef OPENSM_STATE_STATE_H
#define OPENSM_STATE_STATE_H

#include "opensm/config/policy.h"
#include "opensm/fabric/ledger.h"

struct osm_state {
	char *folder; /* NULL if nothing is stored. */
	int lock;
	struct osm_ledger ledger;
	struct osm_policy *policy; /* The last good one that was stated. */
	char *routing; /* The options that the routes were made for; or NULL. */
	bool changed;  /* In those two. */
	unsigned frozen; /* Bits for damaged files that could not be moved. */
};

/*
 * Locks the folder, which may be NULL, and reads it. Fails only if it is in
 * use or from a later release. Call osm_state_close() either way.
 */
bool osm_state_open(struct osm_state *state, const char *folder,
		    struct osm_notes *notes);
void osm_state_close(struct osm_state *state);
void osm_state_set_policy(struct osm_state *state, struct osm_policy *policy);
void osm_state_set_routing(struct osm_state *state, const char *routing);
/* Writes the files that have changed. What fails is tried again next time. */
void osm_state_save(struct osm_state *state, struct osm_notes *notes);
/* The rows of the ledger's files, each after its file's name. The caller frees
 * all. */
char **osm_state_lines(const struct osm_state *state);
/* False if it is no such line. */
bool osm_state_take_line(struct osm_state *state, char *line);
/* The last good policy alone, without locking or writing; or NULL. */
struct osm_policy *osm_state_peek_policy(const char *folder);

#endif
