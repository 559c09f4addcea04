#include "opensm/transport/transport.h"

#include <string.h>

enum {
	MOST_ON_WIRE = 256, /* ibsim deadlocks not far above this. */
	LEAST_WINDOW = 4,
	PER_DEVICE = 2,
	MOST_MISSES = 2, /* Then the rest of a device's queue fails unsent. */
};

struct request {
	struct osm_smp smp;
	GList link;
	uint32_t tid;
	unsigned tries;
};

struct osm_transport {
	struct osm_binding *binding;
	struct osm_bind_info others;
	struct osm_transport_options options;
	struct osm_transport_counts counts;
	GError *trouble;
	struct osm_timer timer;
	bool halted;

	void (*feed)(void *data, unsigned index);
	void (*done)(void *data);
	void *data;
	unsigned batch, fed, count, unfinished;

	GQueue turns; /* The lanes that may send. */
	struct osm_lane strangers;
	/* The low byte of a TID is the request's slot. */
	struct request *slots[MOST_ON_WIRE];
	uint32_t serial;
	unsigned on_wire, window, streak;
};

static void offer_turn(struct osm_transport *t, struct osm_lane *lane)
{
	if (lane->in_turn.data || !lane->waiting.length ||
	    (lane->on_wire >= PER_DEVICE && lane != &t->strangers))
		return;
	lane->in_turn.data = lane;
	g_queue_push_tail_link(&t->turns, &lane->in_turn);
}

void osm_transport_send(struct osm_transport *t, const struct osm_smp *smp)
{
	struct request *request = g_new(struct request, 1);
	struct osm_lane *lane = smp->lane ? smp->lane : &t->strangers;

	*request = (struct request){ *smp, { request } };
	request->smp.lane = lane;
	if (lane->batch != t->batch)
		lane->misses = 0;
	lane->batch = t->batch;
	t->unfinished++;
	g_queue_push_tail_link(&lane->waiting, &request->link);
	offer_turn(t, lane);
}

static void finish(struct osm_transport *t, struct request *request,
		   uint16_t status)
{
	request->smp.status = status;
	t->unfinished--;
	if (!t->halted)
		request->smp.done(t->data, &request->smp);
	g_free(request);
}

static bool transmit(struct osm_transport *t, struct request *request)
{
	static const struct osm_mad_addr to = { .lid = IB_LID_PERMISSIVE };
	const struct osm_smp *smp = &request->smp;
	uint8_t mad[IB_MAD_SIZE] = { 0 };

	while (t->slots[++t->serial % MOST_ON_WIRE])
		;
	request->tid = t->serial;
	IB_SET(mad, dr_smp, base_version, IB_BASE_VERSION);
	IB_SET(mad, dr_smp, mgmt_class, IB_CLASS_DR_SMP);
	IB_SET(mad, dr_smp, class_version, IB_SMP_CLASS_VERSION);
	IB_SET(mad, dr_smp, method, smp->method);
	IB_SET(mad, dr_smp, hop_count, smp->path.hops);
	IB_SET(mad, dr_smp, tid, request->tid);
	IB_SET(mad, dr_smp, attr_id, smp->attr_id);
	IB_SET(mad, dr_smp, attr_mod, smp->attr_mod);
	IB_SET(mad, dr_smp, m_key,
	       request->tries++ % 2 ? t->options.m_key : smp->m_key);
	IB_SET(mad, dr_smp, dr_slid, IB_LID_PERMISSIVE);
	IB_SET(mad, dr_smp, dr_dlid, IB_LID_PERMISSIVE);
	memcpy(IB_AT(mad, dr_smp, data), smp->data, sizeof(smp->data));
	memcpy(IB_AT(mad, dr_smp, initial_path) + 1, smp->path.ports,
	       smp->path.hops);
	g_clear_error(&t->trouble);
	if (!osm_vendor_send(t->binding, &to, mad, sizeof(mad),
			     t->options.timeout_ms, &t->trouble))
		return false;
	++*(smp->method == IB_METHOD_SET ? &t->counts.sets : &t->counts.gets);
	t->slots[request->tid % MOST_ON_WIRE] = request;
	t->on_wire++;
	smp->lane->on_wire++;
	return true;
}

static void take_turn(struct osm_transport *t)
{
	struct osm_lane *lane = g_queue_pop_head_link(&t->turns)->data;
	struct request *request = g_queue_pop_head_link(&lane->waiting)->data;

	lane->in_turn.data = NULL;
	if (t->halted || lane->misses >= MOST_MISSES || !transmit(t, request))
		finish(t, request, OSM_SMP_SILENCE);
	offer_turn(t, lane);
}

static void pump(void *data)
{
	struct osm_transport *t = data;
	void (*done)(void *data) = t->done;

	while (!t->halted && t->on_wire < t->window) {
		if (t->turns.length)
			take_turn(t);
		else if (t->fed < t->count)
			t->feed(t->data, t->fed++);
		else
			break;
	}
	if (done && !t->halted && !t->unfinished && t->fed == t->count) {
		t->done = NULL;
		done(t->data);
	}
}

static struct request *take_off_wire(struct osm_transport *t, uint32_t tid)
{
	struct request *request = t->slots[tid % MOST_ON_WIRE];

	if (!request || request->tid != tid)
		return NULL;
	t->slots[tid % MOST_ON_WIRE] = NULL;
	t->on_wire--;
	request->smp.lane->on_wire--;
	offer_turn(t, request->smp.lane);
	return request;
}

static void miss(struct osm_transport *t, struct request *request)
{
	struct osm_lane *lane = request->smp.lane;
	unsigned keys = request->smp.m_key == t->options.m_key ? 1 : 2;

	if (request->tries < MAX(t->options.retries + 1, keys)) {
		g_queue_push_head_link(&lane->waiting, &request->link);
		offer_turn(t, lane);
	} else {
		lane->misses +=
			lane != &t->strangers && lane->misses < MOST_MISSES;
		finish(t, request, OSM_SMP_SILENCE);
	}
}

static void time_out(void *data, uint32_t tid)
{
	struct request *request = take_off_wire(data, tid);

	if (request) {
		miss(data, request);
		pump(data);
	}
}

/* Only a retry that is answered shows a loss; a mute device shows nothing. */
static void adapt_window(struct osm_transport *t, bool lost)
{
	if (lost)
		t->window =
			MAX(t->window * 3 / 4, MIN(t->window, LEAST_WINDOW));
	t->streak = lost ? 0 : t->streak + 1;
	if (t->streak >= t->window && t->window < t->options.window) {
		t->window++;
		t->streak = 0;
	}
}

static void receive(void *data, const struct osm_mad_addr *from,
		    const uint8_t *mad, size_t size)
{
	struct osm_transport *t = data;
	struct request *request;

	if (!ib_is_response(mad)) {
		t->others.receive(t->others.data, from, mad, size);
		return;
	}
	request = take_off_wire(t, IB_GET(mad, mad, tid));
	if (!request)
		return;
	if (size < IB_OFFSET(dr_smp, initial_path) / 8 ||
	    IB_GET(mad, dr_smp, attr_id) != request->smp.attr_id ||
	    IB_GET(mad, dr_smp, status) & IB_STATUS_BUSY) {
		miss(t, request);
	} else {
		adapt_window(t, request->tries > 1);
		request->smp.lane->misses = 0;
		memcpy(request->smp.data, IB_AT(mad, dr_smp, data),
		       IB_SMP_DATA_SIZE);
		finish(t, request, IB_GET(mad, dr_smp, status));
	}
	pump(t);
}

void osm_transport_run(struct osm_transport *t, unsigned count,
		       void (*feed)(void *data, unsigned index),
		       void (*done)(void *data), void *data)
{
	g_assert(!t->done);
	t->batch++;
	t->feed = feed;
	t->done = done;
	t->data = data;
	t->fed = 0;
	t->count = count;
	osm_timer_start(&t->timer, 0);
}

struct osm_transport *osm_transport_new(struct osm_vendor *vendor,
					struct osm_clock *clock,
					const struct osm_bind_info *info,
					GError **error)
{
	g_autofree struct osm_transport *t = g_new0(struct osm_transport, 1);
	struct osm_bind_info ours = *info;

	t->others = *info;
	osm_timer_init(&t->timer, clock, pump, t);
	ours.receive = receive;
	ours.timeout = time_out;
	ours.data = t;
	t->binding = osm_vendor_bind(vendor, &ours, error);
	return t->binding ? g_steal_pointer(&t) : NULL;
}

unsigned osm_transport_halt(struct osm_transport *t)
{
	t->halted = true;
	return t->on_wire;
}

void osm_transport_free(struct osm_transport *t)
{
	if (!t)
		return;
	t->halted = true;
	for (unsigned slot = 0; slot < MOST_ON_WIRE; slot++)
		if (t->slots[slot])
			g_free(take_off_wire(t, t->slots[slot]->tid));
	while (t->turns.length)
		take_turn(t);
	osm_timer_stop(&t->timer);
	osm_vendor_unbind(t->binding);
	g_clear_error(&t->trouble);
	g_free(t);
}

void osm_transport_configure(struct osm_transport *t,
			     const struct osm_transport_options *options)
{
	t->options = *options;
	if (!options->window || options->window > MOST_ON_WIRE)
		t->options.window = MOST_ON_WIRE;
	t->window = t->options.window;
}

struct osm_binding *osm_transport_binding(const struct osm_transport *t)
{
	return t->binding;
}

struct osm_transport_counts osm_transport_counts(const struct osm_transport *t)
{
	return t->counts;
}

const char *osm_transport_trouble(const struct osm_transport *t)
{
	return t->trouble ? t->trouble->message : NULL;
}
