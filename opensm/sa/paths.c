/* PathRecords and MultiPathRecords, along the committed routes. */
#include "opensm/config/prefixes.h"
#include "opensm/plan/service.h"
#include "opensm/sa/parts.h"

#define ASKS(field) OSM_ASKS(q, path_record, field)
#define WANTED(field) OSM_WANTED(q, path_record, field)
#define QUALITIES(record) IB_AT(record, path_record, mtu_selector)

enum {
	MAX_PAIRS = 1 << 24,
	TAVOR = 23108,
	REMOTE_HOP_LIMIT = 255,
	VIRTUAL_HOP_LIMIT = 2
};

static bool is_local(const struct osm_view *view, uint64_t prefix)
{
	return prefix == view->settings.config->subnet_prefix ||
	       prefix == IB_DEFAULT_SUBNET_PREFIX;
}

static struct osm_named named(const struct osm_view *view,
			      const struct osm_end *end)
{
	return (struct osm_named){ .end = end,
				   .prefix =
					   view->settings.config->subnet_prefix,
				   .guid = end ? end->guid : 0 };
}

static const struct osm_end *router_to(const struct osm_view *view,
				       uint64_t prefix)
{
	const GArray *routes = view->settings.prefix_routes;

	osm_each_element(routes, const struct osm_prefix_route, route) {
		if (route->prefix && route->prefix != prefix)
			continue;
		for (const struct osm_end *end = view->ends;
		     end < view->ends + view->n_ends; end++)
			if (end->port->node->info.node_type == IB_TYPE_ROUTER &&
			    (!route->router_guid ||
			     route->router_guid == end->guid))
				return end;
		break;
	}
	return NULL;
}

static struct osm_named by_gid(struct osm_query *q, const uint8_t *gid,
			       bool may_be_remote)
{
	struct osm_named port = { .prefix = osm_gid_prefix(gid),
				  .guid = osm_gid_guid(gid) };

	if (is_local(q->view, port.prefix))
		port.end = osm_sa_port(q->sa, port.guid);
	else if (may_be_remote)
		port.end = router_to(q->view, port.prefix);
	if (!port.end)
		q->status = IB_SA_INVALID_GID;
	return port;
}

/* Finds the P_Key, SL and limits that the partitions and QoS give the pair. */
static bool serve(const struct osm_query *q, const struct osm_end *from,
		  const struct osm_end *to, struct osm_service *service)
{
	struct osm_demand demand = {
		.ends = { from, to },
		.stated = !!ASKS(pkey) << OSM_QOS_PKEYS |
			  !!ASKS(qos_class) << OSM_QOS_CLASSES |
			  !!ASKS(service_id) << OSM_QOS_SERVICES |
			  !!ASKS(sl) << OSM_QOS_SL,
		.values = { [OSM_QOS_PKEYS] = WANTED(pkey),
			    [OSM_QOS_CLASSES] = WANTED(qos_class),
			    [OSM_QOS_SERVICES] = WANTED(service_id),
			    [OSM_QOS_SL] = WANTED(sl) },
	};

	return !osm_view_serve(q->view, &demand, service);
}

static bool is_tavor(const struct osm_end *end)
{
	return end->port->node->info.device_id == TAVOR;
}

static bool asks_quality(const struct osm_query *q, enum osm_quality quality)
{
	uint64_t both = (IB_COMPONENT(path_record, mtu_selector) |
			 IB_COMPONENT(path_record, mtu))
			<< 2 * quality;

	return (q->mask & both) == both;
}

static bool select_qualities(const struct osm_query *q, uint8_t *codes,
			     uint8_t *record)
{
	for (enum osm_quality quality = 0; quality < OSM_N_QUALITIES;
	     quality++) {
		if (asks_quality(q, quality) &&
		    !osm_quality_select(quality, QUALITIES(q->wanted)[quality],
					&codes[quality]))
			return false;
		QUALITIES(record)[quality] = OSM_EXACTLY(codes[quality]);
	}
	return true;
}

/* That adapter is fastest at 1 KiB, so it gets that if the query allows it. */
static void limit_tavor_mtu(const struct osm_query *q, uint8_t *codes)
{
	uint8_t code = IB_MTU_1024, byte = QUALITIES(q->wanted)[OSM_MTU];

	if (!asks_quality(q, OSM_MTU) ||
	    (byte >> 6 != IB_BEST && osm_quality_select(OSM_MTU, byte, &code)))
		codes[OSM_MTU] = MIN(codes[OSM_MTU], IB_MTU_1024);
}

/* Copies the components that a path takes over from its query. */
static void echo(const struct osm_query *q, uint8_t *record)
{
	if (q->mask & (IB_COMPONENT(path_record, service_id) | 1))
		IB_SET(record, path_record, service_id, WANTED(service_id));
	if (ASKS(flow_label))
		IB_SET(record, path_record, flow_label, WANTED(flow_label));
	if (ASKS(hop_limit))
		IB_SET(record, path_record, hop_limit, WANTED(hop_limit));
	if (ASKS(tclass))
		IB_SET(record, path_record, tclass, WANTED(tclass));
	if (ASKS(qos_class))
		IB_SET(record, path_record, qos_class, WANTED(qos_class));
}

/* Completes the record for one pair of LIDs. */
static bool follow(const struct osm_query *q, const struct osm_end *from,
		   const struct osm_end *to, uint16_t slid, uint16_t dlid,
		   const struct osm_service *service, uint8_t *record)
{
	const struct osm_view *view = q->view;
	struct osm_hop limit = osm_service_limit(service), both;
	uint8_t codes[OSM_N_QUALITIES];
	bool reversible;

	if (!osm_view_follow(view, from, to, dlid, &limit))
		return false;
	both = limit;
	reversible = osm_view_follow(view, to, from, slid, &both);
	if (!reversible && ASKS(reversible) && WANTED(reversible))
		return false;
	osm_qualities_of(view, reversible ? &both : &limit, codes);
	codes[OSM_LIFE] = from == to
				  ? 0
				  : osm_qos_value(service->level, OSM_QOS_LIFE,
						  codes[OSM_LIFE]);
	if (view->settings.config->enable_quirks &&
	    (is_tavor(from) || is_tavor(to)))
		limit_tavor_mtu(q, codes);
	IB_SET(record, path_record, slid, slid);
	IB_SET(record, path_record, dlid, dlid);
	IB_SET(record, path_record, reversible, reversible);
	return select_qualities(q, codes, record);
}

/* How many pairs of LIDs the query leaves between two ports. */
static unsigned n_choices(const struct osm_query *q, const struct osm_end *from,
			  const struct osm_end *to)
{
	return 1U << ((ASKS(slid) ? 0 : from->lmc) +
		      (ASKS(dlid) ? 0 : to->lmc));
}

/*
 * With an LMC, two ports have a path for each pair of their LIDs, and `choice`
 * numbers these. Both LIDs advance together, so the first paths share no LID
 * and overlap least. Each further round shifts the side that has fewer LIDs.
 */
static bool add_path(struct osm_query *q, const struct osm_named *from,
		     const struct osm_named *to, unsigned choice)
{
	unsigned n_from = ASKS(slid) ? 1 : 1U << from->end->lmc,
		 n_to = ASKS(dlid) ? 1 : 1U << to->end->lmc;
	unsigned shift = choice / MAX(n_from, n_to);
	unsigned at_from = (choice + (n_from < n_to ? shift : 0)) % n_from,
		 at_to = (choice + (n_from < n_to ? 0 : shift)) % n_to;
	uint16_t slid = ASKS(slid) ? WANTED(slid) : from->end->lid + at_from,
		 dlid = ASKS(dlid) ? WANTED(dlid) : to->end->lid + at_to;
	struct osm_service service;
	uint8_t record[IB_SIZE(path_record)] = { 0 };

	if (!serve(q, from->end, to->end, &service) ||
	    !osm_query_sees(q, from->end) || !osm_query_sees(q, to->end) ||
	    !follow(q, from->end, to->end, slid, dlid, &service, record))
		return false;
	osm_gid_set(IB_AT(record, path_record, sgid), from->prefix, from->guid);
	osm_gid_set(IB_AT(record, path_record, dgid), to->prefix, to->guid);
	IB_SET(record, path_record, pkey, service.pkey);
	IB_SET(record, path_record, sl, service.sl);
	IB_SET(record, path_record, preference, shift > 0);
	/* A virtual port needs a GRH, which hosts add only above one hop. */
	if (from->end->port->vport_index || to->end->port->vport_index)
		IB_SET(record, path_record, hop_limit, VIRTUAL_HOP_LIMIT);
	if (!is_local(q->view, to->prefix))
		IB_SET(record, path_record, hop_limit, REMOTE_HOP_LIMIT);
	echo(q, record);
	return osm_query_add(q, record);
}

static unsigned max_paths(const struct osm_query *q)
{
	if (q->method == IB_METHOD_GET)
		return 1;
	return ASKS(num_paths) ? WANTED(num_paths) : UINT_MAX;
}

static void list_group(struct osm_query *q)
{
	const uint8_t *mgid = IB_AT(q->wanted, path_record, dgid);
	const struct osm_entry *entry =
		osm_registry_find(q->sa->registry, OSM_GROUPS, mgid);
	uint8_t record[IB_SIZE(path_record)] = { 0 };
	uint16_t source_lid = q->source.end ? q->source.end->lid : 0;
	struct ib_member_record group;

	if (!entry) {
		q->status = IB_SA_INVALID_GID;
		return;
	}
	ib_member_record_unpack(&group, entry->record);
	if ((!q->trusted && !osm_end_key(q->asker, group.pkey)) ||
	    (q->source.end &&
	     !osm_query_shares(q, q->source.end, group.pkey)) ||
	    (ASKS(dlid) && WANTED(dlid) != group.mlid) ||
	    (ASKS(sl) && WANTED(sl) != group.sl) ||
	    (ASKS(pkey) && (WANTED(pkey) ^ group.pkey) & IB_PKEY_BASE))
		return;
	ib_path_record_pack(
		record, &(struct ib_path_record){
				.dlid = group.mlid,
				.slid = ASKS(slid) ? WANTED(slid) : source_lid,
				.flow_label = group.flow_label,
				.hop_limit = group.hop_limit,
				.tclass = group.tclass,
				.pkey = group.pkey,
				.sl = group.sl });
	memcpy(IB_AT(record, path_record, dgid), mgid, IB_GID_SIZE);
	osm_gid_set(IB_AT(record, path_record, sgid), q->source.prefix,
		    q->source.guid);
	if (select_qualities(q,
			     (uint8_t[]){ group.mtu, group.rate, group.life },
			     record))
		osm_query_add(q, record);
}

static bool is_to_group(const struct osm_query *q)
{
	return ASKS(dgid) && *IB_AT(q->wanted, path_record, dgid) == 0xff;
}

static void check_qualities(struct osm_query *q)
{
	for (enum osm_quality quality = 0; quality < OSM_N_QUALITIES; quality++)
		if (asks_quality(q, quality) &&
		    !osm_quality_is_valid(quality,
					  QUALITIES(q->wanted)[quality]))
			q->status = IB_SA_INVALID;
}

/* A port that is named by its GID as well must have that LID. */
static void by_lid(struct osm_query *q, struct osm_named *port, uint16_t lid)
{
	const struct osm_end *end = osm_view_lid(q->view, lid);

	if (!q->status && (!end || (port->end && port->end->lid != end->lid)))
		q->status = IB_SA_NO_RECORDS;
	if (!port->end)
		*port = named(q->view, end);
}

/* Returns whether an end is left open, which makes the query wide. */
static bool find_ends(struct osm_query *q)
{
	if (ASKS(sgid))
		q->source =
			by_gid(q, IB_AT(q->wanted, path_record, sgid), false);
	if (ASKS(slid))
		by_lid(q, &q->source, WANTED(slid));
	if (ASKS(dgid) && !is_to_group(q))
		q->destination =
			by_gid(q, IB_AT(q->wanted, path_record, dgid), true);
	if (ASKS(dlid) && !is_to_group(q))
		by_lid(q, &q->destination, WANTED(dlid));
	check_qualities(q);
	return !is_to_group(q) && (!q->source.end || !q->destination.end);
}

static void list_paths(struct osm_query *q)
{
	const struct osm_view *view = q->view;
	size_t n_from = q->source.end ? 1 : view->n_ends,
	       n_to = q->destination.end ? 1 : view->n_ends;
	unsigned limit = max_paths(q);

	/* RawTraffic is ignored: srp_daemon sets it to look up a LID. */
	if (is_to_group(q)) {
		list_group(q);
		return;
	}
	if (n_from * n_to > MAX_PAIRS)
		q->status = q->method == IB_METHOD_GET ? IB_SA_TOO_MANY_RECORDS
						       : IB_SA_NO_RESOURCES;
	for (size_t pair = 0; pair < n_from * n_to && osm_query_goes_on(q);
	     pair++) {
		struct osm_named from =
			q->source.end ? q->source
				      : named(view, &view->ends[pair / n_to]);
		struct osm_named to =
			q->destination.end
				? q->destination
				: named(view, &view->ends[pair % n_to]);
		unsigned choices;

		g_assert(from.end && to.end);
		choices = n_choices(q, from.end, to.end);
		if (choices > 1 &&
		    !serve(q, from.end, to.end, &(struct osm_service){ 0 }))
			continue;
		for (unsigned choice = 0, found = 0;
		     choice < choices && found < limit; choice++)
			found += add_path(q, &from, &to, choice);
	}
}

/* Makes the query one for PathRecords. */
static void translate(struct osm_query *q, uint8_t *path)
{
	const struct ib_layout *multi = ib_multipath_record_layout();
	uint64_t mask = 0;

	for (const struct ib_wire_field *f = multi->fields;
	     f < multi->fields + multi->n_fields; f++) {
		const struct ib_wire_field *twin =
			ib_layout_field(ib_path_record_layout(), f->name);

		if (twin && f->component && q->mask >> (f->component - 1) & 1) {
			mask |= UINT64_C(1) << (twin->component - 1);
			ib_field_set(twin, path, 0,
				     ib_field_get(f, q->wanted, 0));
		}
	}
	if (OSM_ASKS(q, multipath_record, service_id_low))
		mask |= IB_COMPONENT(path_record, service_id);
	IB_SET(path, path_record, service_id,
	       OSM_WANTED(q, multipath_record, service_id_high) << 56 |
		       OSM_WANTED(q, multipath_record, service_id_low));
	q->mask = mask;
	q->wanted = path;
	q->record = ib_record_of(IB_SA_PATH);
}

/* Each pair gets its first path before any gets its second. */
static void list_multipaths(struct osm_query *q)
{
	enum { MAX_CHOICES = 128 };
	const uint8_t *gids = q->wanted + IB_SIZE(multipath_record);
	unsigned n_from = OSM_WANTED(q, multipath_record, sgid_count),
		 n_to = OSM_WANTED(q, multipath_record, dgid_count);
	struct osm_named ports[2 * UINT8_MAX] = { 0 };
	uint8_t path[IB_SIZE(path_record)] = { 0 };
	unsigned limit, choices = 1;

	if (!OSM_ASKS(q, multipath_record, sgid_count) ||
	    !OSM_ASKS(q, multipath_record, dgid_count))
		q->status = IB_SA_TOO_FEW_COMPONENTS;
	else if (!n_from || !n_to ||
		 (size_t)(gids - q->mad) +
				 (size_t)(n_from + n_to) * IB_GID_SIZE >
			 q->size)
		q->status = IB_SA_INVALID;
	for (size_t i = 0; i < n_from + n_to && !q->status; i++)
		ports[i] = by_gid(q, gids + i * IB_GID_SIZE, i >= n_from);
	translate(q, path);
	check_qualities(q);
	limit = ASKS(num_paths) ? WANTED(num_paths) : 1;
	for (unsigned choice = 0; choice < choices && !q->status; choice++)
		for (unsigned i = 0; i < n_from * n_to && q->count < limit;
		     i++) {
			const struct osm_named
				*from = &ports[i % n_from],
				*to = &ports[n_from +
					     (i / n_from + i % n_from) % n_to];
			unsigned theirs =
				from->end && to->end
					? n_choices(q, from->end, to->end)
					: 0;

			if (choice < theirs && add_path(q, from, to, choice))
				choices =
					MAX(choices, MIN(theirs, MAX_CHOICES));
		}
	q->wanted = NULL;
}

const struct osm_handler osm_path_handlers[] = {
	{ IB_SA_PATH, .is_wide = find_ends, .list = list_paths },
	{ IB_SA_MULTIPATH, .list = list_multipaths },
	{ 0 },
};
