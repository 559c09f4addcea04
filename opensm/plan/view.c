#include "opensm/plan/view.h"

static const struct osm_hop no_limit = { OSM_NO_SWITCH, UINT32_MAX,
					 IB_MTU_4096 };

static void narrow(struct osm_hop *limit, uint32_t mbps, uint8_t mtu)
{
	limit->mbps = MIN(limit->mbps, mbps);
	limit->mtu = MIN(limit->mtu, mtu);
}

static struct osm_hop link_of(const struct osm_view *view,
			      const struct osm_port *port)
{
	const struct osm_port *far = port->peer ? port->peer : port;
	unsigned mtu = MIN(OSM_PORT(port, mtu_cap), OSM_PORT(far, mtu_cap));

	/* Both ends run at one speed, but an old one may not show it. */
	return (struct osm_hop){ osm_is_switch(far->node)
					 ? osm_routes_index(
						   view->fabric->routes,
						   far->node->guid)
					 : OSM_NO_SWITCH,
				 MAX(osm_port_mbps(port), osm_port_mbps(far)),
				 CLAMP(mtu, IB_MTU_256, IB_MTU_4096) };
}

static void add_switch(struct osm_view *view, struct osm_node *node,
		       struct osm_hop *hops)
{
	osm_switch_id sw = osm_routes_index(view->fabric->routes, node->guid);

	view->switches[sw] = (struct osm_view_switch){ node, hops };
	if (OSM_SWITCH(node, mft_cap))
		view->n_mlids = MIN(view->n_mlids, OSM_SWITCH(node, mft_cap));
	osm_each_port_of(node, port) {
		hops[port->num] = port->peer ? link_of(view, port) : no_limit;
		if (hops[port->num].to != OSM_NO_SWITCH)
			narrow(&view->weakest_trunk, hops[port->num].mbps,
			       hops[port->num].mtu);
	}
}

/* Returns where the next port's keys go. */
static uint16_t *add_end(struct osm_view *view, const struct osm_plan *plan,
			 struct osm_port *port, uint16_t *keys)
{
	const struct osm_port_plan *at = &plan->ports[port->id];
	struct osm_hop link = link_of(view, port);
	struct osm_end *end = &view->ends[view->n_ends++];

	*end = (struct osm_end){ port->guid,
				 port,
				 keys,
				 link.mbps,
				 link.to,
				 at->lid,
				 .lmc = at->lmc,
				 .mtu = link.mtu,
				 .sw_port = port->peer ? port->peer->num : 0 };
	for (unsigned i = 0; i < at->n_pkeys; i++)
		if (osm_port_pkey(port, i) &&
		    osm_port_pkey(port, i) == osm_plan_pkey(plan, port, i))
			keys[end->n_keys++] = osm_port_pkey(port, i);
	for (unsigned i = 0; i < at->n_pkeys; i++)
		if (osm_plan_pkey(plan, port, i) &&
		    osm_port_pkey(port, i) != osm_plan_pkey(plan, port, i))
			keys[end->n_keys + end->n_due++] =
				osm_plan_pkey(plan, port, i);
	for (unsigned i = 0; i < 1U << at->lmc; i++)
		view->by_lid[at->lid + i] = view->n_ends;
	g_hash_table_add(view->by_guid, end);
	if (port->num)
		narrow(&view->weakest_host, link.mbps, link.mtu);
	return keys + end->n_keys + end->n_due;
}

struct osm_view *osm_view_new(const struct osm_fabric *fabric,
			      const struct osm_plan *plan,
			      const struct osm_settings *settings)
{
	struct osm_view *view = g_atomic_rc_box_new0(struct osm_view);
	g_autofree struct osm_port **ports =
		g_new0(struct osm_port *, IB_LID_MIN_MULTICAST);
	size_t n_ends = 0, n_keys = 0, n_hops = 0;
	uint16_t *keys;

	view->fabric = osm_fabric_copy(fabric);
	osm_settings_copy(&view->settings, settings);

	view->weakest_trunk = view->weakest_host = no_limit;
	view->n_mlids = IB_LID_PERMISSIVE - IB_LID_MIN_MULTICAST;
	view->n_switches = plan->routes ? plan->routes->n_switches : 0;
	view->trees =
		g_memdup2(plan->trees, view->n_switches * sizeof(osm_parents));
	view->switches = g_new(struct osm_view_switch, view->n_switches);
	view->hops = g_new(struct osm_hop, fabric->n_ports);
	osm_each_port(view->fabric, port) {
		if (!osm_is_end_port(port))
			continue;
		if (!port->num) {
			add_switch(view, port->node, view->hops + n_hops);
			n_hops += port->node->info.num_ports + 1;
		}
		ports[plan->ports[port->id].lid] = port;
		n_keys += plan->ports[port->id].n_pkeys;
		n_ends++;
	}
	view->ends = g_new(struct osm_end, n_ends);
	view->keys = keys = g_new(uint16_t, n_keys + 1);
	view->by_lid = g_new0(uint16_t, UINT16_MAX + 1);
	view->by_guid = g_hash_table_new(g_int64_hash, g_int64_equal);
	for (unsigned lid = 1; lid < IB_LID_MIN_MULTICAST; lid++)
		if (ports[lid])
			keys = add_end(view, plan, ports[lid], keys);
	return view;
}

struct osm_view *osm_view_ref(struct osm_view *view)
{
	return g_atomic_rc_box_acquire(view);
}

static void clear_view(void *data)
{
	struct osm_view *view = data;

	osm_fabric_free(view->fabric);
	osm_settings_clear(&view->settings);
	g_free(view->trees);
	g_hash_table_unref(view->by_guid);
	g_free(view->switches);
	g_free(view->ends);
	g_free(view->by_lid);
	g_free(view->keys);
	g_free(view->hops);
}

void osm_view_unref(struct osm_view *view)
{
	if (view)
		g_atomic_rc_box_release_full(view, clear_view);
}

const struct osm_end *osm_view_guid(const struct osm_view *view, uint64_t guid)
{
	return g_hash_table_lookup(view->by_guid, &guid);
}

bool osm_end_belongs(const struct osm_end *end, uint16_t pkey)
{
	for (unsigned i = 0; i < end->n_keys + end->n_due; i++)
		if (!((end->keys[i] ^ pkey) & IB_PKEY_BASE))
			return true;
	return false;
}

uint16_t osm_end_key(const struct osm_end *end, uint16_t pkey)
{
	uint16_t best = 0;

	for (unsigned i = 0; i < end->n_keys; i++)
		if (!((end->keys[i] ^ pkey) & IB_PKEY_BASE))
			best |= end->keys[i];
	return best;
}

uint16_t osm_ends_key(const struct osm_end *from, const struct osm_end *to)
{
	for (unsigned i = 0; i < from->n_keys; i++) {
		uint16_t theirs = osm_end_key(to, from->keys[i]);

		if (theirs && (theirs | from->keys[i]) & IB_PKEY_FULL)
			return from->keys[i];
	}
	return 0;
}

bool osm_view_follow(const struct osm_view *view, const struct osm_end *from,
		     const struct osm_end *to, uint16_t lid,
		     struct osm_hop *limit)
{
	osm_switch_id at = from->sw;

	narrow(limit, from->mbps, from->mtu);
	narrow(limit, to->mbps, to->mtu);
	/* Routes to and from hosts are proved, so only a weak cable is news. */
	if ((from->sw_port || to->sw_port) &&
	    limit->mbps <= view->weakest_trunk.mbps &&
	    limit->mtu <= view->weakest_trunk.mtu)
		return true;
	for (uint32_t hops = 0; at != to->sw; hops++) {
		unsigned out = osm_routes_row(view->fabric->routes, at)[lid];
		const struct osm_view_switch *sw = &view->switches[at];

		if (out > sw->node->info.num_ports ||
		    sw->hops[out].to == OSM_NO_SWITCH ||
		    hops == view->n_switches)
			return false;
		narrow(limit, sw->hops[out].mbps, sw->hops[out].mtu);
		at = sw->hops[out].to;
	}
	return true;
}
