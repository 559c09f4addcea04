/* On a terminal, what osmctl is doing and for how long. */
#include <stdio.h>
#include <unistd.h>

#include "opensm/ctl/parts.h"

static void *show_progress(void *queue)
{
	const char *activity = g_async_queue_pop(queue), *next;

	for (int64_t began = g_get_monotonic_time(); *activity;
	     activity = next ? next : activity) {
		next = g_async_queue_timeout_pop(queue, G_USEC_PER_SEC / 4);
		(void)fputs("\r\033[K", stderr);
		if (!next)
			(void)fprintf(stderr, "%s... %.1f s", activity,
				      (double)(g_get_monotonic_time() - began) /
					      G_USEC_PER_SEC);
	}
	return NULL;
}

void osm_progress(const char *activity)
{
	static GAsyncQueue *queue;
	static GThread *thread;

	if (activity && !thread && isatty(STDERR_FILENO))
		thread = g_thread_new("progress", show_progress,
				      queue = g_async_queue_new());
	if (thread)
		g_async_queue_push(queue, (void *)(activity ? activity : ""));
	if (thread && !activity)
		g_thread_join(g_steal_pointer(&thread));
}
