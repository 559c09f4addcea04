/* LIDs. The stronger a port's claim to one, the sooner it gets to take it. */
#include "opensm/plan/plan.h"
#include "opensm/virtual/virtual.h"

enum claim {
	IN_USE_AND_REMEMBERED,
	IN_USE,
	HELD_AND_REMEMBERED,
	HELD_AND_NOT_RESERVED,
	REMEMBERED,
	NEW,
	RESERVED_FOR_THE_ABSENT,
	N_CLAIMS,
};

struct space {
	const struct osm_plan_request *request;
	struct osm_plan *plan;
	unsigned limit; /* One past the highest LID that all switches hold. */
	const struct osm_node *smallest;
	uint64_t taken[OSM_BITSET_WORDS(IB_LID_MIN_MULTICAST)];
	uint64_t reserved[OSM_BITSET_WORDS(IB_LID_MIN_MULTICAST)];
	unsigned lowest[IB_MAX_LMC +
			1]; /* Where a search for that LMC resumes. */
};

static bool is_free(const struct space *space, unsigned lid, unsigned lmc,
		    bool avoid_reserved)
{
	unsigned count = 1U << lmc;

	if (!lid || lid % count || lid + count > space->limit)
		return false;
	for (unsigned i = lid; i < lid + count; i++)
		if (osm_bit_test(space->taken, i) ||
		    (avoid_reserved && osm_bit_test(space->reserved, i)))
			return false;
	return true;
}

static unsigned claimed_lid(struct space *space, const struct osm_port *port,
			    unsigned lmc, enum claim claim)
{
	const struct osm_port_record *record =
		osm_ledger_find(space->request->ledger, port->guid);
	unsigned held = OSM_PORT(port, lid), known = record ? record->lid : 0;
	unsigned *lowest = &space->lowest[lmc];

	switch (claim) {
	case IN_USE_AND_REMEMBERED:
		return held == known && osm_port_is_live(port) ? held : 0;
	case IN_USE:
		return osm_port_is_live(port) ? held : 0;
	case HELD_AND_REMEMBERED:
		return held == known ? held : 0;
	case HELD_AND_NOT_RESERVED:
		return is_free(space, held, lmc, true) ? held : 0;
	case REMEMBERED:
		return known;
	case NEW:
	case RESERVED_FOR_THE_ABSENT:
		while (*lowest < space->limit &&
		       !is_free(space, *lowest, lmc, claim == NEW))
			*lowest += 1U << lmc;
		return *lowest;
	case N_CLAIMS:
		break;
	}
	g_assert_not_reached();
}

static void settle(struct space *space, GPtrArray *ports, enum claim claim)
{
	memset(space->lowest, 0, sizeof(space->lowest));
	osm_each_pointer(ports, const struct osm_port, port) {
		struct osm_port_plan *at = &space->plan->ports[port->id];
		unsigned lid =
			at->lid ? 0 : claimed_lid(space, port, at->lmc, claim);

		if (!is_free(space, lid, at->lmc, false))
			continue;
		at->lid = lid;
		for (unsigned k = 0; k < 1U << at->lmc; k++)
			osm_bit_set(space->taken, lid + k);
	}
}

static void reserve(struct space *space)
{
	const struct osm_port_record *record;
	GHashTableIter all;

	g_hash_table_iter_init(&all, space->request->ledger->ports);
	while (g_hash_table_iter_next(&all, (void **)&record, NULL))
		for (unsigned lid = record->lid; lid && lid <= record->last_lid;
		     lid++)
			osm_bit_set(space->reserved, lid);
}

/* Ours, then the switches, which no route can do without, then leaf by leaf. */
static GPtrArray *list_ports(const struct osm_plan_request *request)
{
	const struct osm_fabric *fabric = request->fabric;
	GPtrArray *ports = g_ptr_array_new();

	g_ptr_array_add(ports, fabric->local);
	osm_each_node(fabric, node)
		if (osm_is_switch(node) && node->ports != fabric->local)
			g_ptr_array_add(ports, node->ports);
	osm_each_port(fabric, port)
		if (port->peer && osm_is_end_port(port->peer) &&
		    port->peer != fabric->local)
			g_ptr_array_add(ports, port->peer);
	return ports;
}

/* One that we do not manage cannot move, so its claim is the strongest. */
static void keep_unmanaged_lids(struct space *space)
{
	osm_each_port(space->request->fabric, port)
		osm_each_vport(port, vport) {
			unsigned lid = OSM_PORT(vport, lid);

			space->plan->has_vports = true;
			if (!port->present ||
			    osm_manages_vports(space->request->config, port) ||
			    !is_free(space, lid, 0, false))
				continue;
			space->plan->ports[vport->id].lid = lid;
			osm_bit_set(space->taken, lid);
		}
}

/*
 * Lists the virtual ports that are to get a LID, and so keys. A host chooses
 * their GUIDs, so one may be taken; then a port that is at work keeps it.
 */
static GPtrArray *admit_vports(const struct osm_plan_request *request,
			       struct osm_notes *notes)
{
	g_autoptr(GHashTable) guids =
		g_hash_table_new(g_int64_hash, g_int64_equal);
	GPtrArray *admitted = g_ptr_array_new();

	for (int live = 1; live >= 0; live--)
		osm_each_port(request->fabric, port)
			osm_each_vport(port, vport) {
				if (!port->present ||
				    osm_port_is_live(vport) != live ||
				    !osm_manages_vports(request->config, port))
					continue;
				if (!g_hash_table_contains(
					    request->fabric->by_port_guid,
					    vport) &&
				    g_hash_table_add(guids, vport))
					g_ptr_array_add(admitted, vport);
				else
					osm_note_about(
						notes, osm_port_ref_of(port),
						OSM_LOG_WARNING,
						"vport.duplicate",
						"The %s has the GUID of another port, so it gets no key. Give it a GUID of its own.",
						osm_port_label(vport).text);
			}
	return admitted;
}

static void share_lid(struct osm_plan *plan, const struct osm_port *vport)
{
	unsigned index = OSM_VPORT(vport, lid_by_vport_index);
	const struct osm_port *holder = osm_physical_port(vport);

	if (OSM_VPORT(vport, lid_required))
		return;
	if (index)
		holder = osm_find_vport(holder, index);
	if (holder && (!index || OSM_VPORT(holder, lid_required)))
		plan->ports[vport->id].lid = plan->ports[holder->id].lid;
}

static void report_shortage(const struct space *space,
			    const struct osm_port *port, bool fatal,
			    struct osm_notes *notes)
{
	g_autofree char *limit =
		space->smallest
			? g_strdup_printf(
				  "the forwarding table of %s holds only",
				  space->smallest->label)
			: g_strdup("a subnet has only");

	osm_note(
		notes, OSM_LOG_ERROR, "lids.exhausted",
		"Out of LIDs: %s %u, and with LMC %u that leaves none for %u port%s %s. %s. Lower the LMC, or make the subnet smaller.",
		limit, MAX(space->limit, 1) - 1, space->request->config->lmc,
		space->plan->left_down,
		space->plan->left_down == 1 ? "," : "s, such as",
		osm_port_label(port).text,
		fatal ? "Nothing is written" : "What has no LID stays down");
}

static bool review(const struct space *space, GPtrArray *ports,
		   struct osm_notes *notes)
{
	const struct osm_plan_request *request = space->request;
	const struct osm_port *example = NULL;
	bool fatal = false;

	for (unsigned i = 0; i < ports->len; i++) {
		const struct osm_port *port = ports->pdata[i];
		unsigned lid = space->plan->ports[port->id].lid,
			 held = OSM_PORT(port, lid);

		if (!lid) {
			space->plan->left_down++;
			example = example ? example : port;
			fatal |= !port->num || !i ||
				 (osm_port_is_live(port) && !port->vport_index);
		} else if (lid != held && held && held <= IB_LID_MAX_UNICAST &&
			   !request->reassign) {
			osm_note(
				notes,
				osm_port_is_live(port) ? OSM_LOG_WARNING
						       : OSM_LOG_INFO,
				"lids.moved",
				"%s moves from LID %u to %u, as the old one is another port's, or does not fit the LMC or the tables.",
				osm_port_label(port).text, held, lid);
		}
	}
	if (example)
		report_shortage(space, example, fatal, notes);
	return !fatal;
}

bool osm_plan_lids(struct osm_plan *plan,
		   const struct osm_plan_request *request,
		   struct osm_notes *notes)
{
	const struct osm_config *config = request->config;
	g_autoptr(GPtrArray) ports = list_ports(request);
	g_autoptr(GPtrArray) vports = NULL;
	struct space space = { request, plan, IB_LID_MIN_MULTICAST };
	bool anew = request->reassign;

	osm_each_pointer(ports, const struct osm_port, port) {
		if (port->num || (config->lmc_esp0 &&
				  OSM_SWITCH(port->node, enhanced_port0)))
			plan->ports[port->id].lmc = config->lmc;
		if (!port->num &&
		    OSM_SWITCH(port->node, lft_cap) < space.limit) {
			space.limit = OSM_SWITCH(port->node, lft_cap);
			space.smallest = port->node;
		}
	}
	keep_unmanaged_lids(&space);
	vports = plan->has_vports ? admit_vports(request, notes)
				  : g_ptr_array_new();
	for (unsigned i = 0; i < vports->len; i++)
		if (OSM_VPORT(vports->pdata[i], lid_required))
			g_ptr_array_add(ports, vports->pdata[i]);
	if (!anew)
		reserve(&space);
	for (enum claim claim = anew ? NEW : 0; claim < N_CLAIMS; claim++)
		settle(&space, ports, claim);
	for (unsigned i = 0; i < vports->len; i++)
		share_lid(plan, vports->pdata[i]);
	return review(&space, ports, notes);
}
