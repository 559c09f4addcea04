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

#endif
