/*
 * What is wrong now. Each part of the manager checks its own matters and
 * reports all that it finds; this set keeps the result. The log, the status,
 * the metrics and the page only show what is here.
 */
#ifndef OPENSM_FAULT_FAULT_H
#define OPENSM_FAULT_FAULT_H

#include "opensm/log/log.h"

/* The check that finds a fault, and that later finds it gone. */
enum osm_check {
	OSM_CHECK_OWN_PORT,
	OSM_CHECK_FILES,
	OSM_CHECK_STATE,
	OSM_CHECK_DUMPS,
	OSM_CHECK_LOG,
	OSM_CHECK_JOURNAL,
	OSM_CHECK_MEMORY,
	OSM_CHECK_TENANTS_FILE,
	OSM_CHECK_SA_DUMPS,
	OSM_CHECK_STANDBY,
	OSM_CHECK_OTHER_SMS,
	OSM_CHECK_HOOK,

	/* Only a master makes the checks from here on. */
	OSM_FIRST_MASTER_CHECK,
	OSM_CHECK_DISCOVERY = OSM_FIRST_MASTER_CHECK,
	OSM_CHECK_DEVICES, /* Poor, but it keeps no part of the fabric down. */
	OSM_CHECK_PLAN,
	OSM_CHECK_PROGRAM,
	OSM_CHECK_PARTITION_SIZES,
	OSM_CHECK_TENANTS,
	OSM_CHECK_NEWCOMERS,
	OSM_CHECK_ROUTE_QUALITY,
	OSM_CHECK_GROUPS,
	OSM_CHECK_MULTICAST,
	OSM_CHECK_COUNTERS,
	OSM_CHECK_COUNTER_DUMP,
	OSM_CHECK_CONGESTION,
	OSM_CHECK_CABLING,
	OSM_CHECK_ISOLATION,
	OSM_N_CHECKS,
};

/*
 * A fault is identified by its kind and its subject. Only faults that share
 * both are told apart by their messages.
 */
struct osm_fault {
	const char *kind; /* Its event in the log, such as "fabric.silent". */
	struct osm_port_ref subject;
	enum osm_level level;
	osm_time since; /* A date. */
	char *message;
};

struct osm_faults;

/* Borrows both until osm_faults_free(). */
struct osm_faults *osm_faults_new(struct osm_clock *clock, struct osm_log *log);
void osm_faults_free(struct osm_faults *faults);

/*
 * Makes the notes the whole result of that check, and empties them. What is new
 * or reads differently is logged. NULL means that the check found nothing.
 * Notes of level info are likewise logged once, but do not count as faults.
 */
void osm_faults_report(struct osm_faults *faults, enum osm_check check,
		       struct osm_notes *notes);
/*
 * The same for a check that has looked only at some nodes, given as a set of
 * pointers to their GUIDs. Faults of other subjects stay. NULL means all nodes.
 */
void osm_faults_report_on(struct osm_faults *faults, enum osm_check check,
			  GHashTable *node_guids, struct osm_notes *notes);

/* Counts the check's faults of that level or a worse one. */
unsigned osm_faults_count(const struct osm_faults *faults, enum osm_check check,
			  enum osm_level level);
/* The check's first fault of that level or a worse one, or NULL. */
const struct osm_fault *osm_faults_first(const struct osm_faults *faults,
					 enum osm_check check,
					 enum osm_level level);
/*
 * Lists all errors, then all warnings. The caller frees the array, whose
 * osm_faults are valid until the next report.
 */
GPtrArray *osm_faults_list(const struct osm_faults *faults);

#endif
