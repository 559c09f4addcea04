/* Requests that await a response, by the low half of their TIDs. */
#ifndef COMPLIB_PENDING_H
#define COMPLIB_PENDING_H

#include "complib/clock.h"

struct osm_pending;

/* `expire` runs once the request is gone from the set, and may free the set. */
struct osm_pending *osm_pending_new(struct osm_clock *clock,
				    void (*expire)(void *data, uint32_t tid),
				    void *data);
void osm_pending_free(struct osm_pending *pending);
/* Fails if the TID is in flight. */
bool osm_pending_add(struct osm_pending *pending, uint32_t tid, osm_time span,
		     GError **error);
/* Whether it was there. */
bool osm_pending_remove(struct osm_pending *pending, uint32_t tid);
unsigned osm_pending_count(const struct osm_pending *pending);

#endif
