/*
 * VL15 has no flow control, so the sender must keep SMPs from piling up. Each
 * device has a queue and at most two SMPs on the wire, and the queues take
 * turns within one window. The window shrinks when SMPs are lost, and grows by
 * one for each windowful that is answered.
 *
 * A late answer is no loss. A retry keeps its TID, so the answer to any try
 * counts, and a device that was slow is given longer before the next retry.
 * A device that answers Busy is left alone for a time that doubles.
 */
#include "opensm/transport/transport.h"

#include <string.h>

#include "complib/each.h"

enum {
	MAX_ON_WIRE = 256, /* ibsim deadlocks not far above this. */
	MIN_WINDOW = 4,
	MAX_PER_DEVICE = 2,
	MAX_BURST_MS = 10,
	FEED_SLICE_MS = 1, /* Then the main loop gets a turn. */
	FEEDS_PER_CLOCK_READING = 16,
	MAX_FAILURES = 2, /* Then the rest of a device's queue fails unsent. */
	/* A timeout is so many latencies, up to so many configured timeouts. */
	LATENCY_MARGIN = 3,
	MAX_TIMEOUT_FACTOR = 4,
	FIRST_BUSY_PAUSE_MS = 10,
	MAX_BUSY_PAUSES = 8, /* 2.55 s in all. */
};

struct request {
	struct osm_smp smp;
	struct osm_transport *owner;
	GList link; /* In its device's queue, or among the wire's paused. */
	uint32_t tid;
	unsigned failed_tries, busy_pauses;
	uint64_t m_key;			/* For the next try. */
	osm_time first_sent, last_sent; /* With this TID. */
	struct osm_timer pause;
};

/* What a transport shares with its forks. */
struct wire {
	struct osm_binding *binding;
	struct osm_bind_info bind_info; /* The caller's. */
	struct osm_transport_options options;
	GError *send_error;
	struct osm_clock *clock;
	struct osm_timer timer;
	bool halted;
	bool is_yielding; /* Nothing is fed until the timer has fired. */
	GPtrArray *transports;
	unsigned last_fed, batches;

	GQueue ready;  /* The osm_smp_queues that may send, in turn. */
	GQueue paused; /* The requests that were answered Busy. */
	struct osm_smp_queue unknown_devices;
	/* The low byte of a TID is the request's slot. */
	struct request *slots[MAX_ON_WIRE];
	uint32_t last_tid;
	unsigned on_wire, window, answers_without_loss;
};

struct osm_transport {
	struct wire *wire;
	struct osm_transport_counts counts;
	void (*feed)(void *data, unsigned index);
	void (*done)(void *data);
	void *data;
	unsigned batch, fed, count, unfinished;
	osm_time next_feed;
	bool abandoned, impatient, has_given_up;
};

static void offer_turn(struct wire *w, struct osm_smp_queue *queue)
{
	if (queue->ready_link.data || !queue->waiting.length ||
	    (queue->on_wire >= MAX_PER_DEVICE && queue != &w->unknown_devices))
		return;
	queue->ready_link.data = queue;
	g_queue_push_tail_link(&w->ready, &queue->ready_link);
}

void osm_transport_send(struct osm_transport *t, const struct osm_smp *smp)
{
	struct request *request = g_new(struct request, 1);
	struct osm_smp_queue *queue =
		smp->queue ? smp->queue : &t->wire->unknown_devices;

	*request = (struct request){ .smp = *smp,
				     .owner = t,
				     .link.data = request,
				     .m_key = smp->m_key };
	request->smp.queue = queue;
	request->smp.timeouts = 0;
	if (queue->batch != t->batch)
		queue->failures = 0;
	queue->batch = t->batch;
	t->unfinished++;
	g_queue_push_tail_link(&queue->waiting, &request->link);
	offer_turn(t->wire, queue);
}

static void finish(struct wire *w, struct request *request, uint16_t status)
{
	request->smp.status = status;
	request->owner->unfinished--;
	if (!w->halted && !request->owner->abandoned)
		request->smp.done(request->owner->data, &request->smp);
	g_free(request);
}

/* A device that has never answered is taken to be like the last one found. */
static osm_time expected_latency(const struct wire *w,
				 const struct osm_smp_queue *queue)
{
	return queue->latency ? queue->latency : w->unknown_devices.latency;
}

static unsigned timeout_ms(const struct wire *w, const struct osm_smp *smp)
{
	osm_time least = w->options.timeout_ms;
	osm_time adapted = CLAMP(
		LATENCY_MARGIN * expected_latency(w, smp->queue) / OSM_MS(1),
		least, MAX_TIMEOUT_FACTOR * least);

	return MAX(adapted, smp->min_timeout_ms);
}

static void fill_directed_route(uint8_t *mad, const struct osm_smp *smp)
{
	IB_SET(mad, dr_smp, hop_count, smp->path.hops);
	IB_SET(mad, dr_smp, dr_slid, IB_LID_PERMISSIVE);
	IB_SET(mad, dr_smp, dr_dlid, IB_LID_PERMISSIVE);
	memcpy(IB_AT(mad, dr_smp, data), smp->data, sizeof(smp->data));
	memcpy(IB_AT(mad, dr_smp, initial_path) + 1, smp->path.ports,
	       smp->path.hops);
}

static bool may_send(const struct wire *w, const struct request *request)
{
	return !w->halted && !request->owner->abandoned &&
	       !request->owner->has_given_up &&
	       request->smp.queue->failures < MAX_FAILURES;
}

static bool transmit(struct wire *w, struct request *request)
{
	static const struct osm_mad_addr to = { .lid = IB_LID_PERMISSIVE };
	const struct osm_smp *smp = &request->smp;
	uint8_t mad[IB_MAD_SIZE] = { 0 };

	IB_SET(mad, mad, base_version, IB_BASE_VERSION);
	IB_SET(mad, mad, mgmt_class, w->bind_info.mgmt_class);
	IB_SET(mad, mad, class_version, w->bind_info.class_version);
	IB_SET(mad, mad, method, smp->method);
	IB_SET(mad, mad, tid, request->tid);
	IB_SET(mad, mad, attr_id, smp->attr_id);
	IB_SET(mad, mad, attr_mod, smp->attr_mod);
	IB_SET(mad, smp, m_key, request->m_key);
	if (!smp->agent)
		fill_directed_route(mad, smp);
	else if (smp->payload)
		memcpy(mad + IB_GMP_HEADER_SIZE, smp->payload,
		       IB_GMP_DATA_SIZE);
	else
		memcpy(mad + IB_GMP_HEADER_SIZE, smp->data, sizeof(smp->data));
	g_clear_error(&w->send_error);
	if (!osm_vendor_send(w->binding, smp->agent ? smp->agent : &to, mad,
			     sizeof(mad), timeout_ms(w, smp), &w->send_error))
		return false;
	if (smp->method == IB_METHOD_SET)
		request->owner->counts.sets++;
	else
		request->owner->counts.gets++;
	request->last_sent = osm_clock_now(w->clock);
	return true;
}

static bool put_on_wire(struct wire *w, struct request *request)
{
	do
		request->tid = ++w->last_tid;
	while (w->slots[request->tid % MAX_ON_WIRE]);
	if (!transmit(w, request))
		return false;
	request->first_sent = request->last_sent;
	w->slots[request->tid % MAX_ON_WIRE] = request;
	w->on_wire++;
	request->smp.queue->on_wire++;
	return true;
}

static void take_turn(struct wire *w)
{
	struct osm_smp_queue *queue = g_queue_pop_head_link(&w->ready)->data;
	struct request *request = g_queue_pop_head_link(&queue->waiting)->data;

	queue->ready_link.data = NULL;
	if (!may_send(w, request) || !put_on_wire(w, request))
		finish(w, request, OSM_SMP_SILENCE);
	offer_turn(w, queue);
}

/* The batches take turns. */
static bool feed_one(struct wire *w)
{
	for (unsigned i = 0; i < w->transports->len; i++) {
		struct osm_transport *t =
			w->transports
				->pdata[++w->last_fed % w->transports->len];

		if (t->fed < t->count &&
		    (!t->next_feed ||
		     t->next_feed <= osm_clock_now(w->clock))) {
			t->feed(t->data, t->fed++);
			return true;
		}
	}
	return false;
}

void osm_transport_pace(struct osm_transport *t, osm_time interval)
{
	osm_time earliest =
		osm_clock_now(t->wire->clock) - OSM_MS(MAX_BURST_MS);

	t->next_feed = MAX(t->next_feed, earliest) + interval;
}

/* With room on the wire, no response may come to start the next feed. */
static void schedule_feeding(struct wire *w)
{
	osm_time soonest = INT64_MAX;

	osm_each_pointer(w->transports, const struct osm_transport, t)
		if (t->fed < t->count)
			soonest = MIN(soonest, t->next_feed);
	if (soonest < INT64_MAX)
		osm_timer_start(&w->timer, soonest - osm_clock_now(w->clock));
}

/*
 * This runs for each response, and most feeds send nothing. Either costs little
 * more than a reading of the clock, so a slice starts only after some feeds.
 */
static void fill_window(struct wire *w)
{
	osm_time slice_end = 0, now;
	unsigned feeds = 0;

	while (!w->halted && w->on_wire < w->window) {
		if (w->ready.length) {
			take_turn(w);
			continue;
		}
		if (w->is_yielding || !feed_one(w))
			return;
		if (++feeds % FEEDS_PER_CLOCK_READING)
			continue;
		now = osm_clock_now(w->clock);
		if (feeds == FEEDS_PER_CLOCK_READING)
			slice_end = now + OSM_MS(FEED_SLICE_MS);
		w->is_yielding = now >= slice_end;
	}
}

static void pump(struct wire *w)
{
	fill_window(w);
	if (w->is_yielding)
		osm_timer_start(&w->timer, 0);
	else if (!w->halted && w->on_wire < w->window)
		schedule_feeding(w);
	for (unsigned i = 0; i < w->transports->len && !w->halted; i++) {
		struct osm_transport *t = w->transports->pdata[i];
		void (*done)(void *data) = t->done;

		if (done && !t->unfinished && t->fed == t->count) {
			t->done = NULL;
			done(t->data);
		}
	}
}

static void resume(void *data)
{
	struct wire *w = data;

	w->is_yielding = false;
	pump(w);
}

static struct request *find_request(const struct wire *w, uint32_t tid)
{
	struct request *request = w->slots[tid % MAX_ON_WIRE];

	return request && request->tid == tid ? request : NULL;
}

static void take_off_wire(struct wire *w, const struct request *request)
{
	w->slots[request->tid % MAX_ON_WIRE] = NULL;
	w->on_wire--;
	request->smp.queue->on_wire--;
	offer_turn(w, request->smp.queue);
}

/* It goes out next, with a new TID. */
static void requeue(struct wire *w, struct request *request)
{
	g_queue_push_head_link(&request->smp.queue->waiting, &request->link);
	offer_turn(w, request->smp.queue);
}

static void give_up(struct wire *w, struct request *request)
{
	struct osm_smp_queue *queue = request->smp.queue;

	if (queue != &w->unknown_devices && queue->failures < MAX_FAILURES)
		queue->failures++;
	finish(w, request, OSM_SMP_SILENCE);
}

/* Counts a failed try and picks the next M_Key. False if no try is left. */
static bool prepare_retry(struct wire *w, struct request *request)
{
	uint64_t keys[1 + OSM_MAX_KEYS] = { request->smp.m_key };
	unsigned n_keys = 1;

	if (w->options.other_keys)
		n_keys += w->options.other_keys(w->options.data, &request->smp,
						keys + 1);
	request->owner->counts.misses++;
	request->m_key = keys[++request->failed_tries % n_keys];
	return request->failed_tries < MAX(w->options.retries + 1, n_keys);
}

static void time_out(void *data, uint32_t tid)
{
	struct wire *w = data;
	struct request *request = find_request(w, tid);
	bool retries;

	if (!request)
		return;
	request->smp.timeouts++;
	request->owner->has_given_up = request->owner->impatient;
	retries = prepare_retry(w, request);
	if (retries && may_send(w, request) && transmit(w, request))
		return;
	take_off_wire(w, request);
	if (retries)
		requeue(w, request);
	else
		give_up(w, request);
	pump(w);
}

static void unpause(struct wire *w, struct request *request)
{
	osm_timer_stop(&request->pause);
	g_queue_unlink(&w->paused, &request->link);
	request->smp.queue->on_wire--;
	requeue(w, request);
}

static void end_pause(void *data)
{
	struct wire *w = ((struct request *)data)->owner->wire;

	unpause(w, data);
	pump(w);
}

/* It keeps its place among its device's SMPs, but not in the window. */
static void pause_for_busy(struct wire *w, struct request *request)
{
	w->slots[request->tid % MAX_ON_WIRE] = NULL;
	w->on_wire--;
	request->owner->counts.misses++;
	g_queue_push_tail_link(&w->paused, &request->link);
	osm_timer_init(&request->pause, w->clock, end_pause, request);
	osm_timer_start(&request->pause, OSM_MS(FIRST_BUSY_PAUSE_MS)
						 << request->busy_pauses++);
}

/*
 * After a retry, nothing says which try was answered. If the answer came as
 * promptly after the last try as the device's answers do, the earlier tries
 * were lost; otherwise the device was slow. A mute device shows nothing.
 */
static void adapt(struct wire *w, const struct request *request)
{
	struct osm_smp_queue *queue = request->smp.queue;
	osm_time now = osm_clock_now(w->clock);
	osm_time timeout = OSM_MS(w->options.timeout_ms);
	osm_time expected = expected_latency(w, queue);
	bool lost = request->last_sent != request->first_sent &&
		    expected < timeout / 2 &&
		    now - request->last_sent <= 2 * expected + timeout / 8;

	/* In case that is wrong, the next SMP gets a little longer. */
	queue->latency = lost ? timeout / 2 : MAX(now - request->first_sent, 1);
	if (lost) {
		w->window = MAX(w->window * 3 / 4, MIN(w->window, MIN_WINDOW));
		w->answers_without_loss = 0;
	} else if (++w->answers_without_loss >= w->window &&
		   w->window < w->options.window) {
		w->window++;
		w->answers_without_loss = 0;
	}
}

/* Devices that know no extended speeds may clear that bit of the modifier. */
static bool answers(const uint8_t *mad, size_t size, const struct osm_smp *smp)
{
	return size >= (smp->agent ? IB_MAD_SIZE
				   : IB_OFFSET(dr_smp, initial_path) / 8) &&
	       IB_GET(mad, dr_smp, method) == IB_METHOD_GET_RESPONSE &&
	       IB_GET(mad, dr_smp, attr_id) == smp->attr_id &&
	       (smp->agent ||
		IB_GET(mad, dr_smp, hop_count) == smp->path.hops) &&
	       !((IB_GET(mad, dr_smp, attr_mod) ^ smp->attr_mod) &
		 ~IB_MOD_EXTENDED_SPEEDS);
}

/* Within the subnet and the partition; a GID alone is not followed. */
static bool redirects(const struct wire *w, const uint8_t *mad,
		      struct osm_mad_addr *agent)
{
	struct ib_class_port_info info;

	if (!agent || !w->options.follows_redirection ||
	    !(IB_GET(mad, mad, status) & IB_STATUS_REDIRECT))
		return false;
	ib_class_port_info_unpack(&info, mad + IB_GMP_HEADER_SIZE);
	agent->lid = info.redirect_lid ? info.redirect_lid : agent->lid;
	agent->qp = info.redirect_qp;
	agent->qkey = info.redirect_qkey;
	agent->sl = info.redirect_sl;
	return true;
}

static void take_answer(struct wire *w, struct request *request,
			const uint8_t *mad)
{
	adapt(w, request);
	request->smp.queue->failures = 0;
	request->smp.payload = mad + IB_GMP_HEADER_SIZE;
	if (!request->smp.agent)
		memcpy(request->smp.data, IB_AT(mad, dr_smp, data),
		       IB_SMP_DATA_SIZE);
	finish(w, request, IB_GET(mad, dr_smp, status));
}

static void receive(void *data, const struct osm_mad_addr *from,
		    const uint8_t *mad, size_t size)
{
	struct wire *w = data;
	struct request *request;
	bool is_answer, is_busy;

	if (!ib_is_response(mad)) {
		if (w->bind_info.receive)
			w->bind_info.receive(w->bind_info.data, from, mad,
					     size);
		return;
	}
	request = find_request(w, IB_GET(mad, mad, tid));
	if (!request)
		return;
	is_answer = answers(mad, size, &request->smp);
	is_busy = is_answer && IB_GET(mad, dr_smp, status) & IB_STATUS_BUSY;
	if (is_busy && request->busy_pauses < MAX_BUSY_PAUSES) {
		pause_for_busy(w, request);
		pump(w);
		return;
	}
	take_off_wire(w, request);
	if (is_answer && !is_busy && !redirects(w, mad, request->smp.agent))
		take_answer(w, request, mad);
	else if (prepare_retry(w, request))
		requeue(w, request);
	else
		give_up(w, request);
	pump(w);
}

void osm_transport_run(struct osm_transport *t, unsigned count,
		       void (*feed)(void *data, unsigned index),
		       void (*done)(void *data), void *data)
{
	g_assert(!t->done);
	t->batch = ++t->wire->batches;
	t->feed = feed;
	t->done = done;
	t->data = data;
	t->fed = 0;
	t->count = count;
	osm_timer_start(&t->wire->timer, 0);
}

static struct osm_transport *add_transport(struct wire *w)
{
	struct osm_transport *t = g_new0(struct osm_transport, 1);

	t->wire = w;
	g_ptr_array_add(w->transports, t);
	return t;
}

struct osm_transport *osm_transport_new(struct osm_vendor *vendor,
					struct osm_clock *clock,
					const struct osm_bind_info *info,
					GError **error)
{
	g_autofree struct wire *w = g_new0(struct wire, 1);
	struct osm_bind_info ours = *info;

	w->bind_info = *info;
	w->clock = clock;
	osm_timer_init(&w->timer, clock, resume, w);
	ours.receive = receive;
	ours.timeout = time_out;
	ours.data = w;
	w->binding = osm_vendor_bind(vendor, &ours, error);
	if (!w->binding)
		return NULL;
	w->transports = g_ptr_array_new_with_free_func(g_free);
	return add_transport(g_steal_pointer(&w));
}

struct osm_transport *osm_transport_fork(struct osm_transport *t)
{
	return add_transport(t->wire);
}

bool osm_transport_is_running(const struct osm_transport *t)
{
	return t->done;
}

void osm_transport_set_impatient(struct osm_transport *t, bool impatient)
{
	t->impatient = impatient;
	t->has_given_up &= impatient;
}

bool osm_transport_has_given_up(const struct osm_transport *t)
{
	return t->has_given_up;
}

void osm_transport_abandon(struct osm_transport *t)
{
	t->abandoned = true;
	t->done = NULL;
	t->count = t->fed;
}

unsigned osm_transport_halt(struct osm_transport *t)
{
	t->wire->halted = true;
	return t->wire->on_wire;
}

void osm_transport_free(struct osm_transport *t)
{
	struct wire *w = t ? t->wire : NULL;

	if (!w)
		return;
	w->halted = true;
	for (unsigned slot = 0; slot < MAX_ON_WIRE; slot++) {
		g_autofree struct request *request = w->slots[slot];

		if (request)
			take_off_wire(w, request);
	}
	while (w->paused.length)
		unpause(w, w->paused.head->data);
	while (w->ready.length)
		take_turn(w);
	osm_timer_stop(&w->timer);
	osm_vendor_unbind(w->binding);
	g_clear_error(&w->send_error);
	g_ptr_array_unref(w->transports);
	g_free(w);
}

void osm_transport_configure(struct osm_transport *t,
			     const struct osm_transport_options *options)
{
	struct wire *w = t->wire;

	w->options = *options;
	if (!options->window || options->window > MAX_ON_WIRE)
		w->options.window = MAX_ON_WIRE;
	w->window = w->options.window;
}

struct osm_binding *osm_transport_binding(const struct osm_transport *t)
{
	return t->wire->binding;
}

struct osm_transport_counts osm_transport_counts(const struct osm_transport *t)
{
	return t->counts;
}

const char *osm_transport_trouble(const struct osm_transport *t)
{
	return t->wire->send_error ? t->wire->send_error->message : NULL;
}

struct osm_transport_counts osm_transport_totals(const struct osm_transport *t)
{
	struct osm_transport_counts sum = { 0 };

	osm_each_pointer(t->wire->transports, const struct osm_transport,
			 fork) {
		sum.gets += fork->counts.gets;
		sum.sets += fork->counts.sets;
		sum.misses += fork->counts.misses;
	}
	return sum;
}
