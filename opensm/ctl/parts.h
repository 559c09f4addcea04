/* What the commands of osmctl share. */
#ifndef OPENSM_CTL_PARTS_H
#define OPENSM_CTL_PARTS_H

#include "complib/topology.h"
#include "opensm/inspect/wiring.h"

/* 0 is a good verdict. */
enum { OSM_EXIT_VERDICT = 1, OSM_EXIT_USAGE, OSM_EXIT_UNREACHED };

/* The flags of all commands. */
typedef struct osm_ctl_flags {
	gboolean json, compare;
	char *socket, *topology, *conf, *partitions, *engine, *output, *expect,
		*adapter, *m_key, *layout;
	char **without;
	int port;
} osm_ctl_flags;

static inline int osm_refuse_usage(JsonObject *answer, const char *why)
{
	osm_answer_refuse(answer, "%s", why);
	return OSM_EXIT_USAGE;
}

/* Prints what the words after the command name or spell. */
bool osm_decode(const struct osm_ctl_flags *flags, char **words,
		GError **error);

/* The other commands fill in an answer, and return an exit status or 0. */

/* Events go straight to the standard output. */
int osm_ask_daemon(const struct osm_ctl_flags *flags, char **words,
		   JsonObject **answer);
/* With `draws`, a sound plan gets what the page needs in place of ratings. */
int osm_offline_plan(const struct osm_ctl_flags *flags, bool draws,
		     JsonObject *answer);
/* The words narrow the list of faults. */
int osm_offline_health(const struct osm_ctl_flags *flags, char **words,
		       JsonObject *answer);
int osm_verify_fabric(const struct osm_ctl_flags *flags, JsonObject *answer);
int osm_verify_dump(const struct osm_ctl_flags *flags, JsonObject *answer);
int osm_export_dump(const struct osm_ctl_flags *flags, char **words,
		    JsonObject *answer);
/* Replaces the answer by one that says where the page is. */
int osm_write_report(const char *path, JsonObject **answer);

/*
 * The largest part of the topology that hangs together without those
 * osm_port_refs, as discovery would find it. Both tables may be NULL.
 */
struct osm_fabric *osm_offline_fabric(const struct osm_topology *topology,
				      GHashTable *without, GHashTable *names,
				      struct osm_notes *notes);
/* Takes the node, and gives its ports their ids. */
void osm_offline_add_node(struct osm_fabric *fabric, struct osm_node *node,
			  GHashTable *names);
/* Gives the fabric the states, LIDs, P_Keys and routes of the plan. */
void osm_offline_program(struct osm_fabric *fabric,
			 const struct osm_plan *plan);

/* Adds the cables that are not as planned, and counts them as faults. */
void osm_judge_cables(const struct osm_cabling *cabling,
		      const struct osm_fabric *fabric, JsonObject *answer);

/* On a terminal, shows what is being done and for how long. NULL ends that. */
void osm_progress(const char *activity);

#endif
