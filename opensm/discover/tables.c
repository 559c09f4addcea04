/* The last step of discovery: P_Keys, forwarding tables and other managers. */
#include <string.h>

#include "opensm/discover/parts.h"
#include "opensm/virtual/virtual.h"

enum { MAX_TRIES = 2 };

static void got_pkeys(void *data, const struct osm_smp *smp)
{
	struct osm_discovery *d = data;
	struct osm_port *port = smp->subject;

	d->walk->n_open += smp->status != 0;
	if (smp->status)
		port->pkeys_known = false;
	else
		osm_port_take_pkeys(port, smp->attr_mod & 0xffff, smp->data);
}

static void read_pkeys(struct osm_discovery *d, struct osm_port *port)
{
	unsigned capacity = osm_port_pkey_capacity(port);
	struct osm_smp smp;

	if (port->pkeys_known || !capacity)
		return;
	smp = osm_port_smp(port, IB_SMP_PKEY_TABLE, got_pkeys);
	d->learned = port->pkeys_known = true;
	/* What was last seen stays, for a port that does not answer. */
	port->n_pkeys = MIN(port->n_pkeys, capacity);
	for (unsigned i = 0; i < capacity;
	     i += IB_PKEY_BLOCK_SIZE, smp.attr_mod++)
		osm_transport_send(d->transport, &smp);
}

static void got_routes(void *data, const struct osm_smp *smp)
{
	struct osm_discovery *d = data;
	struct osm_node *node = ((struct osm_port *)smp->subject)->node;
	unsigned first = smp->attr_mod * IB_LFT_BLOCK_SIZE;
	uint8_t *block =
		osm_routes_find(d->walk->read_routes, node->guid) + first;
	unsigned top = OSM_SWITCH(node, lft_top);
	/* Above its top a switch forwards nothing, whatever the table says. */
	unsigned valid = MIN(top + 1 - first, IB_LFT_BLOCK_SIZE);

	d->walk->n_open += smp->status != 0;
	if (smp->status)
		return;
	memcpy(block, smp->data,
	       top == d->walk->read_routes->top_lid ? IB_LFT_BLOCK_SIZE
						    : valid);
	if (!memcmp(block, smp->data, IB_LFT_BLOCK_SIZE))
		osm_bit_set(node->lft_known, smp->attr_mod);
}

static void got_audited(void *data, const struct osm_smp *smp)
{
	struct osm_discovery *d = data;
	struct osm_node *node = ((struct osm_port *)smp->subject)->node;
	const uint8_t *row = osm_routes_find(d->fabric->routes, node->guid);

	if (smp->status)
		return;
	if (d->audit)
		osm_bit_clear(node->lft_doubtful, smp->attr_mod);
	if (memcmp(row + smp->attr_mod * IB_LFT_BLOCK_SIZE, smp->data,
		   IB_LFT_BLOCK_SIZE) != 0) {
		osm_bit_clear(node->lft_known, smp->attr_mod);
		d->learned = true;
	}
}

/* A Set that was given up for lost may have landed after a later one. */
static void audit(struct osm_discovery *d, struct osm_node *node)
{
	struct osm_smp smp = osm_port_smp(node->ports, IB_SMP_LFT, got_audited);

	d->learned |= d->heavy;
	node->mft_known &= !d->heavy;
	for (; smp.attr_mod < d->fabric->routes->n_lids / IB_LFT_BLOCK_SIZE;
	     smp.attr_mod++)
		if (osm_bit_test(node->lft_known, smp.attr_mod) &&
		    (d->heavy ||
		     osm_bit_test(node->lft_doubtful, smp.attr_mod)))
			osm_transport_send(d->transport, &smp);
}

/* 0 if the switch holds no table worth reading. */
static unsigned held_top(const struct osm_node *node)
{
	unsigned top = osm_is_switch(node) ? OSM_SWITCH(node, lft_top) : 0;

	/* Some switches start with a top of 0xC000, which is no unicast LID. */
	return top <= IB_LID_MAX_UNICAST && top < OSM_SWITCH(node, lft_cap)
		       ? top
		       : 0;
}

static void got_sm_info(void *data, const struct osm_smp *smp)
{
	struct osm_discovery *d = data;
	struct osm_other_sm other_sm = { smp->subject };

	if (smp->status)
		return;
	ib_sm_info_unpack(&other_sm.info, smp->data);
	memcpy(other_sm.data, smp->data, sizeof(other_sm.data));
	g_array_append_val(d->other_sms, other_sm);
}

static void read_routes(struct osm_discovery *d, struct osm_node *node)
{
	struct osm_smp smp = osm_port_smp(node->ports, IB_SMP_LFT, got_routes);
	unsigned top = held_top(node);

	for (; top && smp.attr_mod <= top / IB_LFT_BLOCK_SIZE; smp.attr_mod++)
		if (!osm_bit_test(node->lft_known, smp.attr_mod))
			osm_transport_send(d->transport, &smp);
}

static void read_sm_info(struct osm_discovery *d, struct osm_port *port)
{
	struct osm_smp smp;

	if (!osm_is_end_port(port) || port == d->fabric->local ||
	    !(OSM_PORT(port, capability_mask) & IB_CAP_IS_SM) ||
	    !osm_config_allows_sm(d->config, port->guid))
		return;
	smp = osm_port_smp(port, IB_SMP_SM_INFO, got_sm_info);
	/* A dead manager must not hold up the other SMPs to its host. */
	smp.queue = NULL;
	IB_SET(smp.data, sm_info, sm_key, d->config->sm_key);
	osm_transport_send(d->transport, &smp);
}

/* What a second try would not ask for again. */
static void read_once(struct osm_discovery *d, struct osm_node *node)
{
	osm_each_port_of(node, port) {
		if (d->audit && port->info_doubtful)
			port->fresh = port->info_doubtful = false;
		if (port->present && !port->fresh && !node->was_incomplete)
			osm_read_port(d, port);
		if (!d->walk->is_local)
			read_sm_info(d, port);
		if (d->audit && port->pkeys_doubtful)
			port->pkeys_known = port->pkeys_doubtful = false;
	}
	if ((d->audit || d->heavy) &&
	    osm_routes_find(d->fabric->routes, node->guid))
		audit(d, node);
	if (d->walk->read_routes && d->inherits)
		osm_check_leftovers(d, node);
}

static bool is_on_own_link(const struct osm_discovery *d,
			   const struct osm_port *port)
{
	const struct osm_port *local = d->fabric->local;

	return local && (port == local || port == local->peer);
}

static void read_node(void *data, unsigned index)
{
	struct osm_discovery *d = data;
	struct osm_node *node = osm_looked_at(d)->pdata[index];

	if (node->unresponsive)
		return;
	if (!d->walk->tries)
		read_once(d, node);
	if (d->is_copy) {
		osm_each_port_of(node, port)
			if (is_on_own_link(d, port))
				read_pkeys(d, port);
		return;
	}
	osm_each_port_of(node, port) {
		d->learned |= osm_vports_read(d->transport, port, d->config);
		read_pkeys(d, port);
	}
	if (d->walk->read_routes)
		read_routes(d, node);
	osm_read_vendor_attributes(d, node);
}

static void tables_read(void *d);

static void read_own_port(void *data, unsigned index)
{
	struct osm_discovery *d = data;

	osm_read_port(d, d->fabric->local);
}

static void keep_routes(struct osm_discovery *d)
{
	if (d->walk->read_routes && d->is_void) {
		osm_each_node(d->fabric, node)
			memset(node->lft_known, 0, sizeof(node->lft_known));
	} else if (d->walk->read_routes) {
		d->adopted = true;
		osm_routes_unref(d->fabric->routes);
		d->fabric->routes = g_steal_pointer(&d->walk->read_routes);
	}
	osm_end_discovery(d);
}

static void own_port_read(void *data)
{
	struct osm_discovery *d = data;
	struct osm_walk *walk = d->walk;
	const struct osm_port *local = d->fabric->local;

	d->is_void = !local->fresh || osm_port_state(local) != walk->own_state;
	if (d->is_void || !walk->n_open || ++walk->tries == MAX_TRIES) {
		keep_routes(d);
		return;
	}
	walk->n_open = 0;
	osm_run_step(d, osm_looked_at(d)->len, read_node, tables_read);
}

/* If any SMP was lost, our own link may have been down meanwhile. */
static void tables_read(void *data)
{
	struct osm_discovery *d = data;
	bool has_lost_smps = osm_transport_counts(d->transport).misses !=
			     d->walk->misses_before;

	if (d->fabric->local && (has_lost_smps || d->walk->n_open))
		osm_run_step(d, 1, read_own_port, own_port_read);
	else
		keep_routes(d);
}

/* Room for the switches' tables, if none is known and some hold one. */
static struct osm_routes *room_for_routes(const struct osm_fabric *fabric)
{
	g_autoptr(GArray) guids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	unsigned top = 0, limit = IB_LID_MIN_MULTICAST;
	struct osm_routes *routes;

	osm_each_node(fabric, node) {
		if (!osm_is_switch(node))
			continue;
		if (node->lft_known[0])
			return NULL;
		g_array_append_val(guids, node->guid);
		top = MAX(top, held_top(node));
		limit = MIN(limit, OSM_SWITCH(node, lft_cap));
	}
	if (!top || top >= limit)
		return NULL;
	g_array_sort(guids, osm_compare_u64);
	routes = osm_routes_new(guids->len, top);
	memcpy(routes->guids, guids->data, guids->len * sizeof(uint64_t));
	return routes;
}

void osm_read_tables(struct osm_discovery *d)
{
	d->walk->tries = d->walk->n_open = 0;
	if (d->adopt && !d->is_copy && !d->walk->is_local)
		d->walk->read_routes = room_for_routes(d->fabric);
	osm_run_step(d, osm_looked_at(d)->len, read_node, tables_read);
}
