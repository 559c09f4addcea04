/* ServiceRecords, their leases and their keys. */
#include "opensm/sa/parts.h"

#define BIT(field) IB_COMPONENT(service_record, field)
#define KEY(record) IB_AT(record, service_record, key)

static uint64_t now_in_seconds(const struct osm_sa *sa)
{
	return osm_clock_date(sa->options.clock) / OSM_SECONDS(1);
}

uint32_t osm_service_lease_left(const struct osm_entry *service, osm_time date)
{
	uint64_t now = date / OSM_SECONDS(1);

	if (!service->extra)
		return IB_LEASE_FOR_EVER;
	return service->extra > now ? service->extra - now - 1 : 0;
}

static void watch_lease(struct osm_sa *sa, uint64_t end)
{
	if (!end ||
	    (osm_timer_running(&sa->lease_timer) && sa->next_lease_end <= end))
		return;
	sa->next_lease_end = end;
	osm_timer_start(&sa->lease_timer,
			OSM_SECONDS(end) - osm_clock_date(sa->options.clock));
}

static bool is_leased(void *data, const struct osm_entry *service)
{
	bool holds = !service->extra || service->extra > now_in_seconds(data);

	if (holds)
		watch_lease(data, service->extra);
	return holds;
}

void osm_services_expire(void *data)
{
	osm_registry_filter(((struct osm_sa *)data)->registry, OSM_SERVICES,
			    is_leased, data);
}

void osm_services_add(struct osm_sa *sa, const uint8_t *record, uint64_t owner)
{
	uint64_t lease = IB_GET(record, service_record, lease);
	/* Rounded up, so that no lease ends early. */
	uint64_t end =
		lease == IB_LEASE_FOR_EVER ? 0 : now_in_seconds(sa) + lease + 1;

	osm_registry_put(sa->registry, OSM_SERVICES, record, owner, end);
	watch_lease(sa, end);
}

static bool is_visible(const struct osm_query *q, const struct osm_end *owner,
		       const uint8_t *record)
{
	uint16_t pkey = IB_GET(record, service_record, pkey);

	return pkey & IB_PKEY_BASE ? osm_query_shares(q, owner, pkey)
				   : osm_query_sees(q, owner);
}

/* Another port needs the ServiceKey, so it cannot change one that has none. */
static bool may_change(struct osm_query *q, uint64_t owner,
		       const struct osm_entry *service)
{
	return q->trusted || owner == q->asker->guid ||
	       (service && q->mask & BIT(key) &&
		!osm_gid_is_zero(KEY(service->record)) &&
		!memcmp(KEY(service->record), KEY(q->wanted), IB_GID_SIZE)) ||
	       osm_sa_refuse(
		       q, IB_SA_DENIED,
		       "a change to another port's service: the ServiceKey is wrong");
}

static void add(struct osm_query *q, const struct osm_entry *service)
{
	uint8_t *reply = osm_query_add(q, service->record);

	if (!reply)
		return;
	IB_SET(reply, service_record, lease,
	       osm_service_lease_left(service,
				      osm_clock_date(q->sa->options.clock)));
	if (!q->trusted)
		memset(KEY(reply), 0, IB_GID_SIZE);
}

static const struct osm_entry *each_match(struct osm_query *q, GTreeNode **at)
{
	GTree *table = q->sa->registry->tables[OSM_SERVICES];

	while ((*at = osm_registry_next(table, *at, q->wanted,
					q->mask & BIT(id) ? sizeof(uint64_t)
							  : 0))) {
		const struct osm_entry *service = g_tree_node_value(*at);

		if (ib_record_matches(q->record, q->mask & ~BIT(lease),
				      service->record, q->wanted) &&
		    is_visible(q, osm_view_guid(q->view, service->owner),
			       service->record))
			return service;
	}
	return NULL;
}

static void list(struct osm_query *q)
{
	const struct osm_entry *service;

	for (GTreeNode *at = NULL;
	     !q->status && (service = each_match(q, &at));)
		add(q, service);
}

static void set(struct osm_query *q)
{
	const struct osm_end *owner = osm_sa_port(
		q->sa, osm_gid_guid(IB_AT(q->wanted, service_record, gid)));
	uint8_t record[IB_SIZE(service_record)];
	uint16_t pkey =
		q->mask & BIT(pkey) ? OSM_WANTED(q, service_record, pkey) : 0;
	const struct osm_entry *old;

	memcpy(record, q->wanted, sizeof(record));
	IB_SET(record, service_record, pkey, pkey);
	if (!(q->mask & BIT(lease)))
		IB_SET(record, service_record, lease, IB_LEASE_FOR_EVER);
	if (!(q->mask & BIT(key)))
		memset(KEY(record), 0, IB_GID_SIZE);
	old = osm_registry_find(q->sa->registry, OSM_SERVICES, record);
	if (!(q->mask & BIT(id)) || !(q->mask & BIT(gid))) {
		q->status = IB_SA_TOO_FEW_COMPONENTS;
	} else if (!owner || !is_visible(q, owner, record) ||
		   (pkey & IB_PKEY_BASE && !osm_end_key(owner, pkey))) {
		osm_sa_refuse(
			q, IB_SA_INVALID,
			"a service: its GID is not that of a port with which it shares partition 0x%04x",
			pkey & IB_PKEY_BASE);
	} else if (may_change(q, old ? old->owner : owner->guid, old) &&
		   (old || osm_sa_has_room(q, OSM_SERVICES, owner))) {
		osm_services_add(q->sa, record, owner->guid);
		add(q,
		    osm_registry_find(q->sa->registry, OSM_SERVICES, record));
	}
}

static void delete (struct osm_query *q)
{
	GTreeNode *at = NULL;
	const struct osm_entry *service = each_match(q, &at);

	if (!service)
		return;
	if (each_match(q, &at)) {
		q->status = IB_SA_TOO_MANY_RECORDS;
	} else if (may_change(q, service->owner, service)) {
		add(q, service);
		osm_registry_drop(q->sa->registry, OSM_SERVICES,
				  service->record);
	}
}

const struct osm_handler osm_service_handlers[] = {
	{ IB_SA_SERVICE, .list = list, .set = set, .delete = delete },
	{ 0 },
};
