/* InformInfo, by which ports subscribe to events, and its records. */
#include "opensm/sa/parts.h"

#define INFO(record) IB_AT(record, inform_record, info)

static void subscribe(struct osm_query *q)
{
	const uint8_t *gid = IB_AT(q->wanted, inform_info, gid);
	unsigned subscribes = OSM_WANTED(q, inform_info, subscribe),
		 lid = OSM_WANTED(q, inform_info, lid_begin);
	const struct osm_end *about =
		osm_gid_is_zero(gid) ? osm_view_lid(q->view, lid)
				     : osm_sa_port(q->sa, osm_gid_guid(gid));
	uint8_t record[IB_SIZE(inform_record)] = { 0 };
	bool exists;

	osm_gid_set(record, q->view->settings.config->subnet_prefix,
		    q->asker->guid);
	ib_record_copy(q->record, UINT64_MAX, INFO(record), q->wanted);
	IB_SET(INFO(record), inform_info, subscribe, 1);
	IB_SET(INFO(record), inform_info, qp, q->from.qp);
	exists = osm_registry_find(q->registry, OSM_SUBSCRIPTIONS, record);
	if (subscribes > 1 ||
	    (subscribes ? about && !osm_query_sees(q, about) : !exists)) {
		q->status = IB_SA_INVALID;
		return;
	}
	if (!exists && !osm_sa_has_room(q, OSM_SUBSCRIPTIONS, q->asker))
		return;
	if (subscribes)
		osm_registry_put(q->sa->registry, OSM_SUBSCRIPTIONS, record,
				 q->asker->guid,
				 OSM_SUBSCRIBED(q->from.pkey_index, q->from.sl,
						q->trusted));
	else
		osm_registry_drop(q->sa->registry, OSM_SUBSCRIPTIONS, record);
	osm_reports_heard_from(q->sa->reports, q->asker->lid);
	osm_query_add(q, q->wanted);
}

/* A port's subscriptions are numbered in their order. */
static void list(struct osm_query *q)
{
	uint8_t record[IB_SIZE(inform_record)];
	uint64_t owner = 0;
	unsigned number = 0;

	osm_each_entry_with(
		q->sa->registry->tables[OSM_SUBSCRIPTIONS], q->wanted,
		OSM_ASKS(q, inform_record, subscriber_gid) ? IB_GID_SIZE : 0,
		entry) {
		number = entry->owner == owner ? number + 1 : 0;
		owner = entry->owner;
		memcpy(record, entry->record, sizeof(record));
		IB_SET(record, inform_record, number, number);
		if (!q->trusted)
			IB_SET(INFO(record), inform_info, qp, 0);
		if (osm_query_sees(q, osm_view_guid(q->view, owner)))
			osm_query_offer(q, record);
	}
}

const struct osm_handler osm_subscription_handlers[] = {
	{ IB_SA_INFORM_INFO, .set = subscribe },
	{ IB_SA_INFORM, .list = list },
	{ 0 },
};
