/*
 * Long work on a thread of its own, while the loop keeps answering. On a
 * virtual clock the work runs in the loop and takes no time, so runs repeat.
 */
#ifndef COMPLIB_JOB_H
#define COMPLIB_JOB_H

#include <stdatomic.h>

#include "complib/clock.h"

struct osm_job;

/*
 * `work` should return soon once *cancelled is true. Then `done` runs in the
 * loop, and the job is gone.
 */
struct osm_job *osm_job_start(struct osm_clock *clock,
			      void (*work)(void *data,
					   const atomic_bool *cancelled),
			      void (*done)(void *data), void *data);
/* Waits for the work to return and frees the job; `done` never runs. */
void osm_job_cancel(struct osm_job *job);

/* Threads for work that comes in tasks which do not depend on each other. */
struct osm_crew {
	const atomic_bool *cancelled; /* Or NULL. */
	unsigned threads;	      /* 0 for one on each core. */
};

static inline bool osm_crew_is_stopped(const struct osm_crew *crew)
{
	return crew->cancelled && *crew->cancelled;
}

static inline unsigned osm_crew_size(const struct osm_crew *crew)
{
	return crew->threads ? crew->threads : g_get_num_processors();
}

/* Returns when each task below `count` has run, or the crew is stopped. */
void osm_crew_share(const struct osm_crew *crew, unsigned count,
		    void (*run)(void *data, unsigned task), void *data);

#endif
