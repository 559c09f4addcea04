#include "complib/clock.h"
#include "complib/job.h"
#include "tests/test.h"

struct alarm {
	struct osm_timer timer;
	struct osm_clock *clock;
	osm_time due, fired_at;
	unsigned order, *fired;
};

static void ring(void *data)
{
	struct alarm *alarm = data;

	alarm->fired_at = osm_clock_now(alarm->clock);
	alarm->order = ++*alarm->fired;
}

static void timers_fire_in_order_despite_stops_and_restarts(void)
{
	g_autoptr(osm_clock) clock = osm_clock_new_virtual();
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	struct alarm alarms[200] = { 0 };
	unsigned fired = 0, started[200] = { 0 };

	for (unsigned i = 0; i < 200; i++) {
		alarms[i].clock = clock;
		alarms[i].fired = &fired;
		osm_timer_init(&alarms[i].timer, clock, ring, &alarms[i]);
	}
	for (unsigned step = 1; step < 2000; step++) {
		int i = g_rand_int_range(rand, 0, 200);

		started[i] = g_rand_int_range(rand, 0, 4) ? step : 0;
		alarms[i].due = g_rand_int_range(rand, 0, 50);
		if (started[i])
			osm_timer_start(&alarms[i].timer, alarms[i].due);
		else
			osm_timer_stop(&alarms[i].timer);
	}
	osm_clock_advance(clock, 100);
	CHECK_EQUAL(osm_clock_now(clock), 100);
	for (unsigned i = 0; i < 200; i++) {
		unsigned before = 0;

		for (unsigned j = 0; j < 200; j++)
			before += started[j] &&
				  (alarms[j].due != alarms[i].due
					   ? alarms[j].due < alarms[i].due
					   : started[j] < started[i]);
		CHECK_EQUAL(alarms[i].order, started[i] ? before + 1 : 0);
		CHECK_EQUAL(alarms[i].fired_at, started[i] ? alarms[i].due : 0);
	}
}

static void a_real_timer_is_never_early(void)
{
	g_autoptr(osm_clock) clock = osm_clock_new_real(NULL);
	unsigned fired = 0;
	struct alarm alarm = { .clock = clock, .fired = &fired };
	osm_time start = osm_clock_now(clock);

	osm_timer_init(&alarm.timer, clock, ring, &alarm);
	osm_timer_start(&alarm.timer, OSM_MS(5));
	osm_clock_advance(clock, OSM_MS(10));
	CHECK_EQUAL(fired, 1);
	CU_ASSERT(alarm.fired_at >= start + OSM_MS(5));
}

struct errand {
	GThread *worker, *finisher;
	bool endless;
};

static void work(void *data, const atomic_bool *cancelled)
{
	struct errand *errand = data;

	errand->worker = g_thread_self();
	while (errand->endless && !*cancelled)
		g_thread_yield();
}

static void done(void *data)
{
	((struct errand *)data)->finisher = g_thread_self();
}

static void a_job_works_apart_and_finishes_in_the_loop(void)
{
	g_autoptr(osm_clock) clock = osm_clock_new_real(NULL);
	struct errand errand = { 0 };

	osm_job_start(clock, work, done, &errand);
	while (!errand.finisher)
		osm_clock_advance(clock, OSM_MS(1));
	CU_ASSERT(errand.worker && errand.worker != g_thread_self());
	CU_ASSERT(errand.finisher == g_thread_self());
}

static void a_cancelled_job_never_finishes(void)
{
	g_autoptr(osm_clock) clock = osm_clock_new_real(NULL);
	struct errand errand = { .endless = true };

	osm_job_cancel(osm_job_start(clock, work, done, &errand));
	osm_clock_advance(clock, OSM_MS(2));
	CU_ASSERT(errand.worker && !errand.finisher);
}

TEST_MAIN(TEST(timers_fire_in_order_despite_stops_and_restarts),
	  TEST(a_real_timer_is_never_early),
	  TEST(a_job_works_apart_and_finishes_in_the_loop),
	  TEST(a_cancelled_job_never_finishes))
