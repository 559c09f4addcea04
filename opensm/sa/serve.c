/* The way of a request to its handler, and of the reply back. */
#include "opensm/sa/parts.h"

enum { MAX_HELD = 1 << 18, RESPONSE_TIME = 16 };

/* The reply to a change waits until the journal has that change. */
struct held_reply {
	uint64_t changes;
	struct osm_mad_addr to;
	uint8_t mad[IB_MAD_SIZE];
};

bool osm_sa_refuse(struct osm_query *q, uint16_t status, const char *format,
		   ...)
{
	g_autofree char *why = NULL;
	va_list args;

	q->status = status;
	if (!osm_sa_may_warn(q->sa))
		return false;
	va_start(args, format);
	why = g_strdup_vprintf(format, args);
	va_end(args);
	osm_log_event(q->sa->options.log, OSM_LOG_WARNING, "sa.refused",
		      "Refused %s %s.", osm_port_label(q->asker->port).text,
		      why);
	return false;
}

/* A proxy may use up only half of another port's share. */
bool osm_sa_has_room(struct osm_query *q, enum osm_kind kind,
		     const struct osm_end *owner)
{
	const struct osm_config *config = q->view->settings.config;
	const struct {
		unsigned limit;
		const char *name;
	} shares[OSM_N_KINDS] = {
		[OSM_MEMBERS] = { config->sa_max_groups, "groups" },
		[OSM_SERVICES] = { config->sa_max_services, "services" },
		[OSM_SUBSCRIPTIONS] = { config->sa_max_subscriptions,
					"subscriptions" },
	};
	unsigned has =
		osm_registry_owned(q->registry, kind, owner->guid)->length;

	return q->trusted || has < shares[kind].limit >> (owner != q->asker) ||
	       osm_sa_refuse(q, IB_SA_NO_RESOURCES,
			     "more than %u %s; see sa_max_%s", has,
			     shares[kind].name, shares[kind].name);
}

void osm_sa_send_held(void *data)
{
	struct osm_sa *sa = data;
	struct held_reply *held;

	while ((held = g_queue_peek_head(&sa->held)) &&
	       held->changes <= sa->journal.recorded) {
		if (!sa->halted)
			osm_vendor_send(sa->binding, &held->to, held->mad,
					IB_MAD_SIZE, 0, NULL);
		g_free(g_queue_pop_head(&sa->held));
	}
}

static bool is_change(const struct osm_query *q)
{
	return q->method == IB_METHOD_SET || q->method == IB_METHOD_DELETE;
}

void osm_sa_reply(struct osm_sa *sa, struct osm_query *q)
{
	struct held_reply *held;

	osm_query_finish(q);
	q->from.qkey = IB_QP1_QKEY;
	/* The port may only be missing from the copy, and the host will retry.
	 */
	if (sa->is_unchecked && q->status &&
	    IB_GET(q->mad, mad, attr_id) == IB_SA_PATH)
		return;
	if (!is_change(q)) {
		if (!sa->halted)
			osm_vendor_send(sa->binding, &q->from, q->reply->data,
					q->reply->len, 0, NULL);
		return;
	}
	held = g_new(struct held_reply, 1);
	held->changes = sa->journal.changes;
	held->to = q->from;
	memcpy(held->mad, q->reply->data, IB_MAD_SIZE);
	g_queue_push_tail(&sa->held, held);
	osm_sa_send_held(sa);
}

static void describe_class(struct osm_query *q)
{
	const struct osm_config *config = q->view->settings.config;
	uint8_t record[IB_SIZE(class_port_info)] = { 0 };

	ib_class_port_info_pack(
		record,
		&(struct ib_class_port_info){
			.base_version = IB_BASE_VERSION,
			.class_version = IB_SA_CLASS_VERSION,
			.capability_mask = IB_SA_CAP_OPTIONAL_RECORDS |
					   IB_SA_CAP_MULTIPATH |
					   IB_SA_CAP_MASK_MATCH |
					   (config->disable_multicast
						    ? 0
						    : IB_SA_CAP_MULTICAST),
			.capability_mask2 =
				IB_SA_CAP2_MFT_TOP | IB_SA_CAP2_ALIAS_GUIDS |
				IB_SA_CAP2_FULL_PORT_RECORD |
				IB_SA_CAP2_EXTENDED_SPEEDS |
				IB_SA_CAP2_MASK2_MATCH |
				IB_SA_CAP2_SEND_ONLY_FULL | IB_SA_CAP2_2X |
				IB_SA_CAP2_HDR | IB_SA_CAP2_NDR,
			.response_time = RESPONSE_TIME,
			.redirect_qp = 1,
			.redirect_qkey = IB_QP1_QKEY,
			.trap_qkey = IB_QP1_QKEY });
	osm_query_add(q, record);
}

static const struct osm_handler *handler_of(uint16_t attr_id)
{
	static const struct osm_handler own[] = {
		{ IB_SA_CLASS_PORT_INFO, .list = describe_class }, { 0 }
	};
	static const struct osm_handler *const lists[] = {
		osm_path_handlers,
		osm_member_handlers,
		own,
		osm_record_handlers,
		osm_service_handlers,
		osm_subscription_handlers,
		osm_alias_handlers
	};

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		for (const struct osm_handler *h = lists[i]; h->attr_id; h++)
			if (h->attr_id == attr_id)
				return h;
	return NULL;
}

/* Returns the function that serves the query, or NULL if we offer none. */
static osm_server *server_of(const struct osm_query *q)
{
	const struct osm_handler *h = q->handler;

	if (!h ||
	    (q->method == IB_METHOD_GET_MULTI) !=
		    (h->attr_id == IB_SA_MULTIPATH) ||
	    (h->attr_id == IB_SA_CLASS_PORT_INFO && q->method != IB_METHOD_GET))
		return NULL;
	if (!is_change(q))
		return h->list;
	return q->method == IB_METHOD_SET ? h->set : h->delete;
}

/* Returns false if the reply is left to the backlog. */
static bool serve(struct osm_query *q)
{
	const struct osm_handler *h = q->handler;
	osm_server *server = server_of(q);
	bool takes_long;

	if (IB_GET(q->mad, mad, base_version) != IB_BASE_VERSION) {
		q->status = IB_STATUS_BAD_VERSION;
		return true;
	}
	if (!server) {
		q->status = IB_STATUS_BAD_ATTRIBUTE;
		return true;
	}
	takes_long =
		!is_change(q) && ((h->is_wide && h->is_wide(q)) || h->fetch);
	if (q->status)
		return true;
	if (takes_long)
		osm_backlog_add(q->sa->backlog, q);
	else
		server(q);
	return !takes_long || q->status;
}

/* The standard has a request with a wrong SM_Key go unanswered. */
static bool admit(struct osm_query *q)
{
	uint64_t key = IB_GET(q->mad, sa_header, sm_key);

	q->trusted = key && key == q->view->settings.config->sa_key;
	if (!q->asker || (is_change(q) &&
			  q->sa->options.is_handing_over(q->sa->options.data)))
		return false;
	if (key && !q->trusted)
		return osm_sa_refuse(
			q, 0,
			"an answer: its request has a wrong SM_Key; see sa_key");
	if (q->from.has_grh &&
	    osm_sa_port(q->sa, osm_gid_guid(q->from.grh.gid.raw)) != q->asker)
		return osm_sa_refuse(
			q, 0,
			"an answer: its request comes from a GID that is not its own");
	return true;
}

/* A virtual port may share its LID, and is then known by its GRH. */
static const struct osm_end *sender_of(const struct osm_view *view,
				       const struct osm_mad_addr *from)
{
	const struct osm_end *holder = osm_view_lid(view, from->lid);
	const struct osm_end *named =
		from->has_grh
			? osm_view_guid(view, osm_gid_guid(from->grh.gid.raw))
			: NULL;

	return holder && named && named->lid == holder->lid ? named : holder;
}

void osm_sa_serve(struct osm_sa *sa, const struct osm_mad_addr *from,
		  const uint8_t *mad, size_t size)
{
	struct osm_query q;

	if (!sa->view || sa->held.length > MAX_HELD)
		return;
	q = (struct osm_query){
		.sa = sa,
		.view = sa->view,
		.handler = handler_of(IB_GET(mad, mad, attr_id)),
		.record = ib_record_of(IB_GET(mad, mad, attr_id)),
		.from = *from,
		.asker = sender_of(sa->view, from),
		.mad = mad,
		.wanted = mad + IB_SA_HEADER_SIZE,
		.size = size,
		.mask = IB_GET(mad, sa_header, component_mask),
		.method = IB_GET(mad, mad, method),
		.registry = sa->registry,
		.mfts = osm_multicast_tables(sa->options.multicast),
		.reply = g_byte_array_set_size(sa->reply, IB_SA_HEADER_SIZE),
	};
	if (admit(&q) && serve(&q))
		osm_sa_reply(sa, &q);
}
