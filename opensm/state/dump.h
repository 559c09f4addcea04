/*
 * The dump files, as OpenSM writes them and ibdmchk reads them. A thread writes
 * them from a view. Then they pause, for longer the larger they are, and only
 * the latest view is written afterwards.
 */
#ifndef OPENSM_STATE_DUMP_H
#define OPENSM_STATE_DUMP_H

#include <stdio.h>

#include "complib/job.h"
#include "opensm/fault/fault.h"
#include "opensm/plan/view.h"

struct osm_dumps;

/* Borrows all three. `folder` serves if the options name none; it may be NULL.
 */
struct osm_dumps *osm_dumps_new(struct osm_clock *clock,
				struct osm_faults *faults, const char *folder);
/* opensm-subnet.lst, and with OSM_LOG_FLAG_ROUTING the forwarding tables too.
 */
void osm_dumps_request(struct osm_dumps *dumps, struct osm_view *view);
bool osm_dumps_are_written(const struct osm_dumps *dumps);
/* Gives a dump that is still due a moment to finish. NULL is fine. */
void osm_dumps_free(struct osm_dumps *dumps);

/* dump_files.c */

struct osm_dump_file {
	const char *name; /* NULL for the last. */
	void (*dump)(FILE *file, const struct osm_fabric *fabric,
		     const atomic_bool *cancelled);
	bool (*is_due)(const struct osm_view *view); /* NULL for always. */
};

extern const struct osm_dump_file osm_dump_files[];
bool osm_dumps_show_routes(const struct osm_view *view);

#endif
