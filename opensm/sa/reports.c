/* The Reports that go to those who have subscribed to an event. */
#include "opensm/sa/parts.h"

enum {
	ANY = 0xffff,
	ANY_PRODUCER = 0xffffff,
	CLASS_MANAGER = 4,
	MAX_EVENTS = 1 << 17,
	MAX_IN_FLIGHT = 128,
	MATCHES_PER_STEP = 4096, /* Matches, before the loop gets a turn. */
	MAX_TRIES = 4,
	SILENT_S = 60,
};

struct event {
	uint8_t notice[IB_SIZE(sa_notice)];
	/* What it is about: a port of this view, or a group with this P_Key. */
	struct osm_view *view;
	const struct osm_end *end;
	uint16_t pkey;
	uint8_t gid[IB_GID_SIZE];
	uint8_t served[IB_SIZE(inform_record)]; /* The last one matched. */
};

struct report {
	struct osm_mad_addr to;
	unsigned tries, timeout_ms;
	uint8_t mad[IB_MAD_SIZE];
};

struct osm_reports {
	struct osm_sa *sa;
	GQueue events;
	GHashTable *in_flight; /* By TID. */
	/* The LIDs that left a Report unanswered. Nothing waits for them. */
	uint64_t silent_lids[OSM_BITSET_WORDS(IB_LID_MIN_MULTICAST)];
	struct osm_timer timer, forget_silent;
	uint32_t tid;
};

static void free_event(void *data)
{
	osm_view_unref(((struct event *)data)->view);
	g_free(data);
}

static bool wants(const uint8_t *info, const struct event *event)
{
	struct ib_inform_info want;
	unsigned type = IB_GET(info, inform_info, type),
		 number = IB_GET(info, inform_info, trap_number);
	unsigned producer = IB_GET(info, inform_info, producer_type);
	unsigned lid = event->end ? event->end->lid
				  : IB_GET(event->notice, notice, issuer_lid);

	if (!IB_GET(info, inform_info, is_generic) !=
		    !IB_GET(event->notice, notice, is_generic) ||
	    (number != ANY &&
	     number != IB_GET(event->notice, notice, trap_number)) ||
	    (type != ANY && type != IB_GET(event->notice, notice, type)) ||
	    (producer != ANY_PRODUCER &&
	     producer != IB_GET(event->notice, notice, producer_type)))
		return false;
	ib_inform_info_unpack(&want, info);
	if (!osm_gid_is_zero(want.gid))
		return !memcmp(want.gid, event->gid, IB_GID_SIZE);
	return want.lid_begin == ANY ||
	       (lid >= want.lid_begin &&
		lid <= MAX(want.lid_begin, want.lid_end));
}

static bool may_know(const struct osm_entry *subscription,
		     const struct osm_end *to, const struct event *event)
{
	if (OSM_SUBSCRIBED_TRUSTED(subscription->extra))
		return true;
	if (IB_GET(event->notice, notice, type) == IB_NOTICE_SECURITY)
		return false;
	return event->end ? event->end->guid == to->guid ||
				    osm_ends_key(to, event->end)
			  : osm_end_key(to, event->pkey);
}

static bool transmit(struct osm_reports *r, struct report *report)
{
	report->tries++;
	return !r->sa->halted &&
	       osm_vendor_send(r->sa->binding, &report->to, report->mad,
			       IB_MAD_SIZE, report->timeout_ms, NULL);
}

static void send_report(struct osm_reports *r,
			const struct osm_entry *subscription,
			const struct osm_end *to, const struct event *event)
{
	const uint8_t *info = IB_AT(subscription->record, inform_record, info);
	uint64_t response_ms =
		(UINT64_C(4096) << IB_GET(info, inform_info, response_time)) /
		1000000;
	struct report *report = g_new(struct report, 1);

	*report = (struct report){
		.to = { .lid = to->lid,
			.qp = IB_GET(info, inform_info, qp),
			.qkey = IB_QP1_QKEY,
			.pkey_index =
				OSM_SUBSCRIBED_PKEY_INDEX(subscription->extra),
			.sl = OSM_SUBSCRIBED_SL(subscription->extra),
			.has_grh = to->port->vport_index > 0 },
	};
	osm_gid_set(report->to.grh.gid.raw,
		    r->sa->view->settings.config->subnet_prefix, to->guid);
	if (!osm_bit_test(r->silent_lids, to->lid))
		report->timeout_ms = CLAMP(response_ms, 200, 2000);
	ib_mad_pack(report->mad,
		    &(struct ib_mad){ .base_version = IB_BASE_VERSION,
				      .mgmt_class = IB_CLASS_SA,
				      .class_version = IB_SA_CLASS_VERSION,
				      .method = IB_METHOD_REPORT,
				      .tid = ++r->tid,
				      .attr_id = IB_SA_NOTICE });
	memcpy(report->mad + IB_SA_HEADER_SIZE, event->notice,
	       sizeof(event->notice));
	if (transmit(r, report) && report->timeout_ms)
		g_hash_table_insert(r->in_flight, GUINT_TO_POINTER(r->tid),
				    report);
	else
		g_free(report);
}

/* Matches the oldest event with each subscription in turn, then the next. */
static void fan_out(void *data)
{
	struct osm_reports *r = data;
	const struct osm_sa *sa = r->sa;

	for (unsigned n = 0; sa->view && r->events.length &&
			     g_hash_table_size(r->in_flight) < MAX_IN_FLIGHT;
	     n++) {
		struct event *event = r->events.head->data;
		GTreeNode *next = g_tree_upper_bound(
			sa->registry->tables[OSM_SUBSCRIPTIONS], event->served);
		const struct osm_entry *subscription =
			next ? g_tree_node_value(next) : NULL;
		const struct osm_end *to =
			next ? osm_view_guid(sa->view, subscription->owner)
			     : NULL;

		if (n == MATCHES_PER_STEP) {
			osm_timer_start(&r->timer, 0);
			return;
		}
		if (to &&
		    wants(IB_AT(subscription->record, inform_record, info),
			  event) &&
		    may_know(subscription, to, event))
			send_report(r, subscription, to, event);
		if (next)
			memcpy(event->served, subscription->record,
			       sizeof(event->served));
		else
			free_event(g_queue_pop_head(&r->events));
	}
}

void osm_reports_answered(struct osm_reports *r, uint32_t tid)
{
	if (g_hash_table_remove(r->in_flight, GUINT_TO_POINTER(tid)))
		fan_out(r);
}

static void forget_silent(void *data)
{
	struct osm_reports *r = data;

	memset(r->silent_lids, 0, sizeof(r->silent_lids));
}

void osm_reports_heard_from(struct osm_reports *r, uint16_t lid)
{
	osm_bit_clear(r->silent_lids, lid);
}

void osm_reports_time_out(void *data, uint32_t tid)
{
	struct osm_reports *r = ((struct osm_sa *)data)->reports;
	struct report *report =
		g_hash_table_lookup(r->in_flight, GUINT_TO_POINTER(tid));

	if (!report)
		return;
	/* Without a view, the subnet and its subscribers are no longer ours. */
	if (!r->sa->view) {
		osm_reports_answered(r, tid);
		return;
	}
	if (report->tries < MAX_TRIES && transmit(r, report))
		return;
	osm_bit_set(r->silent_lids, report->to.lid);
	if (!osm_timer_running(&r->forget_silent))
		osm_timer_start(&r->forget_silent, OSM_SECONDS(SILENT_S));
	osm_reports_answered(r, tid);
}

/* Returns NULL if nobody could get the event. */
static struct event *add_event(struct osm_sa *sa, const uint8_t *notice,
			       const struct osm_end *issuer)
{
	struct osm_reports *r = sa->reports;
	struct event *event;

	if (!issuer || !g_tree_nnodes(sa->registry->tables[OSM_SUBSCRIPTIONS]))
		return NULL;
	if (r->events.length == MAX_EVENTS) {
		if (osm_sa_may_warn(sa))
			osm_log_event(
				sa->options.log, OSM_LOG_WARNING, "sa.flood",
				"Events come faster than their subscribers take them, and one is dropped.");
		return NULL;
	}
	event = g_new0(struct event, 1);
	memcpy(event->notice, notice, IB_SIZE(notice));
	IB_SET(event->notice, notice, issuer_lid, issuer->lid);
	osm_gid_set(event->gid, sa->view->settings.config->subnet_prefix,
		    issuer->guid);
	memcpy(IB_AT(event->notice, sa_notice, issuer_gid), event->gid,
	       IB_GID_SIZE);
	g_queue_push_tail(&r->events, event);
	osm_timer_start(&r->timer, 0);
	return event;
}

static struct event *add_own_event(struct osm_sa *sa, enum ib_trap trap,
				   const uint8_t *gid)
{
	uint8_t notice[IB_SIZE(notice)] = { 0 };
	struct event *event;

	ib_notice_pack(notice,
		       &(struct ib_notice){ .is_generic = true,
					    .type = IB_NOTICE_SUBNET_MANAGEMENT,
					    .producer_type = CLASS_MANAGER,
					    .trap_number = trap });
	memcpy(IB_AT(IB_AT(notice, notice, details), trap_64, gid), gid,
	       IB_GID_SIZE);
	event = sa->view ? add_event(sa, notice,
				     osm_view_guid(sa->view,
						   sa->options.port_guid))
			 : NULL;
	if (event)
		memcpy(event->gid, gid, IB_GID_SIZE);
	return event;
}

void osm_report_port(struct osm_sa *sa, enum ib_trap trap,
		     struct osm_view *view, const struct osm_end *end,
		     uint64_t guid)
{
	uint8_t gid[IB_GID_SIZE] = { 0 };
	struct event *event;

	osm_gid_set(gid, view->settings.config->subnet_prefix, guid);
	event = add_own_event(sa, trap, gid);
	if (event) {
		event->view = osm_view_ref(view);
		event->end = end;
	}
}

void osm_report_group(struct osm_sa *sa, enum ib_trap trap,
		      const uint8_t *group)
{
	struct event *event = add_own_event(sa, trap, group);

	if (event)
		event->pkey = IB_GET(group, member_record, pkey);
}

void osm_sa_forward(struct osm_sa *sa, const uint8_t *notice)
{
	const struct osm_end *issuer =
		sa->view ? osm_view_lid(sa->view,
					IB_GET(notice, notice, issuer_lid))
			 : NULL;
	struct event *event = add_event(sa, notice, issuer);

	if (event) {
		event->view = osm_view_ref(sa->view);
		event->end = issuer;
	}
}

struct osm_reports *osm_reports_new(struct osm_sa *sa)
{
	struct osm_reports *r = g_new0(struct osm_reports, 1);

	r->sa = sa;
	r->in_flight = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	osm_timer_init(&r->timer, sa->options.clock, fan_out, r);
	osm_timer_init(&r->forget_silent, sa->options.clock, forget_silent, r);
	return r;
}

void osm_reports_free(struct osm_reports *r)
{
	osm_timer_stop(&r->timer);
	osm_timer_stop(&r->forget_silent);
	g_queue_clear_full(&r->events, free_event);
	g_hash_table_unref(r->in_flight);
	g_free(r);
}
