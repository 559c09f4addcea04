/* Sends the difference between the fabric and the plan, in a safe order. */
#ifndef OPENSM_PROGRAM_PROGRAM_H
#define OPENSM_PROGRAM_PROGRAM_H

#include "opensm/plan/plan.h"

struct osm_writes {
	unsigned ports, pkey_blocks, lft_blocks, vl_tables, activated;
	unsigned reregistrations;
};

/* The caller zeroes it, fills in the first part, and keeps it until `done`. */
struct osm_program {
	struct osm_fabric *fabric;
	struct osm_transport *transport;
	const struct osm_plan *plan;
	const struct osm_config *config;
	void (*done)(void *data);
	void *data;
	/*
	 * Runs once the routes are in place, before any link becomes Active.
	 * The pass then waits for osm_program_resume().
	 */
	void (*routed)(void *data);
	uint16_t mft_top; /* The least MulticastFDBTop that will do. */
	/* If set, a Set of the manager before us may still be on its way. */
	bool follows_another;
	/* If set, it only tells running end ports the address of the SM. */
	bool only_sm_address;
	/*
	 * The osm_nodes to program, nearest first, or NULL for all. It must
	 * hold both ends of each link that has changed, and each node that an
	 * earlier pass left unfinished. If the plan has new routes, every
	 * switch gets them, whether or not it is listed.
	 */
	const GPtrArray *nodes;

	/* Results. */
	struct osm_notes faults; /* Each has its device as the subject. */
	struct osm_writes writes;
	unsigned unfinished; /* Ports and switches that are not as planned. */
	bool needs_another_round; /* A link changed, or a device refused an
				     extra. */
	bool needs_audit;	  /* A late Set may yet undo some of its own. */

	/* Private. */
	unsigned phase, wave;
	const GPtrArray *switches; /* Those among these nodes get routes. */
	GHashTable *refusals;	   /* From a port to its last Set's status. */
	bool sm_route_broken;
	/* Partitions that some port should have left, and may not have. */
	uint64_t withheld[OSM_BITSET_WORDS(IB_PKEY_BASE + 1)];
};

void osm_program_start(struct osm_program *program);
/* It may be called from within `routed`. */
void osm_program_resume(struct osm_program *program);
/* Frees the results and zeroes it, also if the pass was given up midway. */
void osm_program_clear(struct osm_program *program);

#endif
