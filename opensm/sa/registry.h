/*
 * What hosts have registered, as tables of wire records in the order of their
 * keys, and the journal that keeps them. doc/service.md gives its format.
 */
#ifndef OPENSM_SA_REGISTRY_H
#define OPENSM_SA_REGISTRY_H

#include "complib/job.h"
#include "complib/wire.h"
#include "opensm/log/log.h"

/* A record's key is its first bytes. */
enum osm_kind {
	/* A GUID: the ports that we serve. Extra: whether it must reregister.
	 */
	OSM_PORTS,
	/* MCMemberRecords. Extra: whether the partition rules ask for it. */
	OSM_GROUPS,
	/* A port's GUID, then a GUIDInfoRecord. Extra: whether it is unwritten.
	 */
	OSM_ALIASES,
	/* MCMemberRecords, with no prefix in the port's GID. */
	OSM_MEMBERS,
	/* ServiceRecords. Extra: when the lease ends, in seconds since 1970. */
	OSM_SERVICES,
	/* InformInfoRecords. Extra: see events.c. */
	OSM_SUBSCRIPTIONS,
	OSM_N_KINDS,
};

enum { OSM_LONGEST_RECORD = IB_SIZE(service_record) };

struct osm_entry {
	uint64_t owner; /* The GUID of a port; 0 for a group. */
	uint64_t extra;
	uint8_t record[];
};

/* The owner zeroes it and fills in the first part. */
struct osm_registry {
	struct osm_clock *clock;
	struct osm_log *log;
	/* After each change. One entry may be NULL; it may change other kinds.
	 */
	void (*changed)(void *data, enum osm_kind kind,
			const struct osm_entry *old,
			const struct osm_entry *entry);
	/* `recorded` has grown. */
	void (*caught_up)(void *data);
	void *data;

	uint64_t changes, recorded; /* How many were made, and are on disk. */
	GTree *tables[OSM_N_KINDS]; /* From record to entry. */

	/* Private. */
	char *path;
	GString *unwritten, *writing, *feed;
	GHashTable *counts; /* By owner. */
	uint64_t writing_up_to;
	unsigned lines;
	bool anew, writing_anew, loading, complained;
	int failure;
	struct osm_job *job;
	struct osm_timer timer;
};

enum osm_journal {
	OSM_JOURNAL_NONE,
	OSM_JOURNAL_WHOLE,
	OSM_JOURNAL_DOUBTFUL,
	OSM_JOURNAL_NEWER
};

/* With a NULL folder, nothing is stored. */
enum osm_journal osm_registry_open(struct osm_registry *r, const char *folder,
				   struct osm_notes *notes);
void osm_registry_close(struct osm_registry *r);
/* Call it after writing guid2lid, so that another manager's write shows. */
void osm_registry_stamp(struct osm_registry *r);

size_t osm_registry_size(enum osm_kind kind);
/* Entries are valid until they are replaced or dropped. */
const struct osm_entry *osm_registry_find(const struct osm_registry *r,
					  enum osm_kind kind,
					  const uint8_t *key);
void osm_registry_put(struct osm_registry *r, enum osm_kind kind,
		      const uint8_t *record, uint64_t owner, uint64_t extra);
void osm_registry_drop(struct osm_registry *r, enum osm_kind kind,
		       const uint8_t *key);
/* Drops the entries that are not to be kept; with NULL, all. */
void osm_registry_filter(struct osm_registry *r, enum osm_kind kind,
			 bool (*keep)(void *data,
				      const struct osm_entry *entry),
			 void *data);
unsigned osm_registry_count(const struct osm_registry *r, enum osm_kind kind,
			    uint64_t owner);
/* Appends all entries as lines of the journal, then each change. NULL ends
 * that. */
void osm_registry_feed(struct osm_registry *r, GString *feed);
/* False if the line makes no sense. */
bool osm_registry_replay(struct osm_registry *r, const char *line);
/* A copy of a table, for another thread. The caller frees it. */
GTree *osm_registry_copy(const struct osm_registry *r, enum osm_kind kind);

/* The first node, or the one after `node`, whose record starts with `prefix`.
 */
GTreeNode *osm_registry_next(GTree *table, GTreeNode *node,
			     const uint8_t *prefix, size_t size);

/* The table must not change meanwhile. */
#define osm_each_entry_with(table, prefix, size, entry)                \
	for (const struct osm_entry *entry = NULL, *entry##_at = NULL; \
	     (entry##_at = (void *)osm_registry_next(                  \
		      table, (void *)entry##_at, prefix, size)) &&     \
	     (entry = g_tree_node_value((void *)entry##_at));)
#define osm_each_entry(table, entry) \
	osm_each_entry_with(table, (const uint8_t *)"", 0, entry)

#endif
