/* What the parts of this folder share. */
#ifndef OPENSM_TENANTS_PARTS_H
#define OPENSM_TENANTS_PARTS_H

#include <inttypes.h>
#include <string.h>

#include "complib/error.h"
#include "opensm/tenants/tenants.h"

/* compile.c */

/* The file of a charter that has none yet is NULL. */
struct osm_policy *osm_charter_file(const osm_charter *charter);
/* The policy of the charter, with `file`, unless NULL, in place of its own. */
struct osm_policy *osm_charter_compile(const osm_charter *charter,
				       struct osm_policy *file);
/* Only the file's rules, with GUIDs for its names. */
struct osm_policy *osm_charter_compile_file(const osm_charter *charter,
					    struct osm_policy *file);
/* The file's partition with that P_Key or name, or NULL. `file` may be NULL. */
const struct osm_partition *osm_file_partition(const struct osm_policy *file,
					       uint16_t pkey, const char *name);
/* It borrows from the clause. */
struct osm_partition osm_partition_of(const struct osm_clause *clause);
/* Adds the limits of that kind to the osm_seats, and sorts them. */
void osm_charter_list_limits(const osm_charter *charter,
			     enum osm_clause_kind kind, GArray *limits);
/* Adds the limits, which it changes, to the clauses of that kind. */
void osm_charter_withhold(osm_charter *charter, enum osm_clause_kind kind,
			  GArray *limits);
/* Ends all limits in that partition, or those of the ports in `seats`. */
void osm_charter_release(osm_charter *charter, uint16_t pkey,
			 const GArray *seats);
/* Ends the limits in all edited partitions, or else in all the others. */
void osm_charter_release_all(osm_charter *charter, bool of_edits);

/* names.c */

/* What a list of words stands for. */
typedef struct osm_resolution {
	GPtrArray *ports;   /* For each word, a GArray of osm_seats. */
	GPtrArray *unknown; /* The names and patterns that match no port. */
	GArray *newcomers;  /* The GUIDs of ports that only claim a name. */
} osm_resolution;

void osm_resolution_clear(struct osm_resolution *resolution);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(osm_resolution, osm_resolution_clear)

/*
 * Fills a zeroed resolution. With a stamp, hosts that are named for the first
 * time get bound in the charter.
 */
bool osm_resolve(osm_charter *charter, const struct osm_hosts *hosts,
		 const GPtrArray *words, const struct osm_stamp *stamp,
		 struct osm_resolution *resolution, GError **error);
/* Brings the charter's OSM_WORDs in line with the file's names. */
bool osm_bind_file(osm_charter *charter, const struct osm_hosts *hosts,
		   const struct osm_policy *file, struct osm_stamp stamp,
		   GError **error);
uint64_t osm_word_id(const char *word);
/* The name of the node with that port, now or as it was bound; or NULL. */
const char *osm_port_name(const osm_charter *charter,
			  const struct osm_hosts *hosts, uint64_t guid);

/* Sorts seats by GUID. Of several for one port, the last stays. */
void osm_seats_fold(GArray *seats);

/* tenants.c */

/* Takes the charter as the draft, which is put in force when the disk is free.
 */
void osm_tenants_propose(struct osm_tenants *t, osm_charter *draft);
/* Puts any draft in force, and returns a copy of the charter to change. */
osm_charter *osm_tenants_amend(struct osm_tenants *t);
/* Takes that copy, puts it in force, and records what differs. */
void osm_tenants_enact(struct osm_tenants *t, osm_charter *charter,
		       const char *who);

/* record.c */

struct osm_change {
	struct osm_stamp stamp;
	const char *who;
};

/* These add a line to the record. The seat is as it has become. */
void osm_record_move(struct osm_tenants *t, const struct osm_change *change,
		     const char *partition, const struct osm_seat *seat,
		     unsigned was, const char *port_name);
void osm_record_partition(struct osm_tenants *t,
			  const struct osm_change *change, const char *name,
			  uint16_t pkey, bool exists);
/* Adds a line for each way in which the policy in force differs from `old`. */
void osm_record_difference(struct osm_tenants *t, const struct osm_policy *old,
			   const char *who);

/* store.c */

void osm_tenants_start_saving(struct osm_tenants *t);
void osm_tenants_save(struct osm_tenants *t);
void osm_tenants_save_record(struct osm_tenants *t);

#endif
