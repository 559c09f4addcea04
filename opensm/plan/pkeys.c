/* P_Key tables. Programs hold indexes, not keys, so a key stays where it is. */
#include <inttypes.h>
#include <string.h>

#include "opensm/plan/plan.h"
#include "opensm/virtual/virtual.h"

enum { MAX_NAMED = 16, MAX_STRANGERS = 100, MAX_PARTITIONS_TOLD = 64 };

enum mark { UNWANTED, WANTED, HELD, PLACED };

struct planner {
	struct osm_plan *plan;
	const struct osm_plan_request *request;
	struct osm_notes *notes;
	GArray *grants;
	GArray *keys;	     /* For the port at hand, the most needed first. */
	uint8_t *marks;	     /* By key. */
	GHashTable *present; /* The end ports. */
	unsigned absentees, strangers;
};

static void add_key(struct planner *p, uint16_t key)
{
	if (p->marks[key] == UNWANTED)
		g_array_append_val(p->keys, key);
	p->marks[key] = WANTED;
}

static void add_grant(struct planner *p, const struct osm_grant *grant,
		      bool is_end_port)
{
	if (grant->membership & OSM_MEMBER_FULL)
		add_key(p, grant->pkey | IB_PKEY_FULL);
	/* At a switch, the full key lets the limited one pass too. */
	if (grant->membership == OSM_MEMBER_LIMITED ||
	    (grant->membership == OSM_MEMBER_BOTH && is_end_port))
		add_key(p, grant->pkey);
}

/* Returns the key that must be at index 0, or 0. */
static uint16_t list_keys(struct planner *p, bool is_end_port)
{
	const struct osm_grant *grants = (struct osm_grant *)p->grants->data;
	const struct osm_grant *front = NULL;

	for (unsigned i = 0; i < p->grants->len; i++)
		front = grants[i].indx0 ? &grants[i] : front;
	add_grant(p, grants, is_end_port);
	if (front)
		add_grant(p, front, is_end_port);
	for (unsigned i = 1; i < p->grants->len; i++)
		add_grant(p, &grants[i], is_end_port);
	if (!front)
		return 0;
	return front->pkey |
	       (front->membership & OSM_MEMBER_FULL ? IB_PKEY_FULL : 0);
}

/* A tenant that is at work keeps its place; the last in the file lose theirs.
 */
static void trim_keys(struct planner *p, const struct osm_port *port,
		      unsigned capacity, uint16_t front)
{
	g_autoptr(GString) left_out = g_string_new(NULL);
	uint16_t *keys = (uint16_t *)p->keys->data;
	unsigned excess = p->keys->len - capacity, total = excess;

	for (unsigned i = 0; i < port->n_pkeys; i++)
		for (unsigned full = 0; full <= IB_PKEY_FULL;
		     full += IB_PKEY_FULL)
			if (p->marks[port->pkeys[i] ^ full] == WANTED)
				p->marks[port->pkeys[i] ^ full] = HELD;
	if (front)
		p->marks[front] = HELD;
	for (enum mark mark = WANTED; mark <= HELD; mark++)
		for (unsigned i = p->keys->len - 1; i && excess; i--)
			if (p->marks[keys[i]] == mark) {
				p->marks[keys[i]] = UNWANTED;
				excess--;
			}
	for (unsigned i = 0, named = 0; i < p->keys->len; i++)
		if (p->marks[keys[i]] != UNWANTED)
			p->marks[keys[i]] = WANTED;
		else if (named++ <= MAX_NAMED)
			g_string_append_printf(left_out,
					       named > MAX_NAMED ? " ..."
								 : " 0x%04x",
					       keys[i]);
	osm_note_about(
		p->notes, osm_port_ref_of(port), OSM_LOG_ERROR,
		"partitions.full",
		"The P_Key table of %s holds %u key%s, so %u %s left out:%s. Put %s in fewer partitions.",
		osm_port_label(port).text, capacity, capacity == 1 ? "" : "s",
		total, total == 1 ? "is" : "are", left_out->str,
		osm_is_end_port(port) ? "the port" : port->peer->node->label);
}

static void place(struct planner *p, uint16_t *slot, uint16_t key)
{
	if (!*slot && p->marks[key] == WANTED) {
		*slot = key;
		p->marks[key] = PLACED;
	}
}

static void place_keys(struct planner *p, const struct osm_port *port,
		       uint16_t *table, unsigned size, uint16_t front)
{
	const uint16_t *keys = (uint16_t *)p->keys->data;
	unsigned held = p->request->config->keep_pkey_indexes
				? MIN(port->n_pkeys, size)
				: 0;
	unsigned next = 0;

	place(p, table, front);
	/* Index 0 is never left empty: the default key goes there if need be.
	 */
	if (held) {
		place(p, table, port->pkeys[0]);
		if (port->pkeys[0])
			place(p, table, port->pkeys[0] ^ IB_PKEY_FULL);
	}
	place(p, table, keys[0]);
	for (unsigned i = 0; i < held; i++)
		place(p, &table[i], port->pkeys[i]);
	for (unsigned i = 0; i < held; i++)
		place(p, &table[i], port->pkeys[i] ^ IB_PKEY_FULL);
	/* An index that another tenant's key has just left is the last choice.
	 */
	for (int reuse = 0; reuse < 2; reuse++)
		for (unsigned i = 0; i < size; i++) {
			while (next < p->keys->len &&
			       p->marks[keys[next]] != WANTED)
				next++;
			if (next < p->keys->len &&
			    (reuse || i >= held || !port->pkeys[i]))
				place(p, &table[i], keys[next]);
		}
}

static void plan_table(struct planner *p, const struct osm_port *port)
{
	unsigned capacity = osm_port_pkey_capacity(port), size;
	struct osm_port_plan *at = &p->plan->ports[port->id];
	uint16_t front, *table;

	if (!capacity)
		return;
	front = list_keys(p, osm_is_end_port(port));
	if (p->keys->len > capacity)
		trim_keys(p, port, capacity, front);
	size = MIN(capacity, port->n_pkeys + p->keys->len);
	at->first_pkey = p->plan->pkeys->len;
	g_array_set_size(p->plan->pkeys, at->first_pkey + size);
	table = &g_array_index(p->plan->pkeys, uint16_t, at->first_pkey);
	place_keys(p, port, table, size, front);
	at->n_pkeys = size;
	for (unsigned i = 0; i < p->keys->len; i++)
		p->marks[g_array_index(p->keys, uint16_t, i)] = UNWANTED;
	g_array_set_size(p->keys, 0);
}

/* Returns false if the port has never been seen, so its GUID may be a typo. */
static bool note_absent(struct planner *p, uint64_t guid)
{
	GHashTable *ports = p->request->absent_ports;
	const char *label = ports ? g_hash_table_lookup(ports, &guid) : NULL;

	if (label && p->absentees++ < MAX_STRANGERS)
		osm_note_about(
			p->notes, (struct osm_port_ref){ .node_guid = guid },
			OSM_LOG_INFO, "partitions.absent",
			"%s is in a partition, but is off or unplugged. It gets its keys when it is back.",
			label);
	return label;
}

static void check_guid(void *data, uint64_t guid,
		       const struct osm_text_place *place)
{
	struct planner *p = data;
	const struct osm_scope *scope = p->request->scope;

	if ((scope && !g_hash_table_contains(scope->guids, &guid)) ||
	    g_hash_table_contains(p->present, &guid) || note_absent(p, guid) ||
	    p->strangers++ >= MAX_STRANGERS)
		return;
	osm_note_about(
		p->notes, (struct osm_port_ref){ .node_guid = guid },
		OSM_LOG_WARNING, "partitions.unknown",
		"%s:%u:%u: no port in the fabric has the GUID 0x%016" PRIx64
		".%s",
		place->file, place->line, place->column, guid,
		g_hash_table_contains(p->request->fabric->by_guid, &guid)
			? " That is a node's GUID; a rule needs the port's."
			: "");
}

static bool is_enforced_at(const struct planner *p, const struct osm_port *port)
{
	unsigned ways = p->request->config->part_enforce;

	return osm_port_pkey_capacity(port) &&
	       ((ways & OSM_ENFORCE_IN &&
		 OSM_SWITCH(port->node, inbound_enforcement_cap)) ||
		(ways & OSM_ENFORCE_OUT &&
		 OSM_SWITCH(port->node, outbound_enforcement_cap)));
}

/* A host gets no key that its switch would drop, so no path has one either. */
static void keep_grants_that_pass(struct planner *p,
				  const struct osm_port *switch_port)
{
	unsigned size = p->plan->ports[switch_port->id].n_pkeys;

	for (unsigned g = p->grants->len; g--;) {
		uint16_t pkey =
			g_array_index(p->grants, struct osm_grant, g).pkey;
		bool passes = false;

		for (unsigned i = 0; i < size && !passes; i++)
			passes = (osm_plan_pkey(p->plan, switch_port, i) &
				  IB_PKEY_BASE) == pkey;
		if (!passes)
			g_array_remove_index(p->grants, g);
	}
}

static void find_grants(const struct planner *p, const struct osm_port *port,
			GArray *grants)
{
	const struct osm_plan_request *request = p->request;
	const struct osm_candidate who = {
		.port_guid = port->guid,
		.type = port->node->info.node_type,
		.is_sm = port == request->fabric->local,
		.is_virtual = port->vport_index > 0,
	};

	osm_policy_grants(request->policy, &who,
			  request->config->allow_both_pkeys, grants);
}

static bool gets_keys(const struct planner *p, const struct osm_port *vport)
{
	return osm_manages_vports(p->request->config,
				  osm_physical_port(vport)) &&
	       p->plan->ports[vport->id].lid;
}

/* The switch passes the keys of all the virtual ports behind its cable. */
static void add_grants_of_vports(struct planner *p, const struct osm_port *port)
{
	g_autoptr(GArray) theirs = g_array_new(0, 0, sizeof(struct osm_grant));

	osm_each_vport(port, vport) {
		if (!gets_keys(p, vport))
			continue;
		find_grants(p, vport, theirs);
		g_array_append_vals(p->grants, theirs->data, theirs->len);
	}
}

/* `filter` is the switch's port, if its table may lack some keys. */
static void plan_own_table(struct planner *p, struct osm_port *port,
			   const struct osm_port *filter)
{
	g_hash_table_add(p->present, port);
	if (port->vport_index || osm_nth_vport(port, 0))
		find_grants(p, port, p->grants);
	if (filter)
		keep_grants_that_pass(p, filter);
	plan_table(p, port);
}

/* Plans an end port's tables, and that of the switch port that faces it. */
static void plan_end_port(struct planner *p, struct osm_port *port)
{
	const struct osm_port *filter = NULL;

	find_grants(p, port, p->grants);
	if (port->peer && !osm_is_end_port(port->peer)) {
		if (osm_nth_vport(port, 0))
			add_grants_of_vports(p, port);
		plan_table(p, port->peer);
		if (p->grants->len > osm_port_pkey_capacity(port->peer) &&
		    is_enforced_at(p, port->peer))
			filter = port->peer;
	}
	plan_own_table(p, port, filter);
	osm_each_vport(port, vport)
		if (gets_keys(p, vport))
			plan_own_table(p, vport, filter);
}

void osm_plan_pkeys(struct osm_plan *plan,
		    const struct osm_plan_request *request,
		    struct osm_notes *notes)
{
	const GPtrArray *nodes =
		request->scope ? request->scope->nodes : request->fabric->nodes;
	g_autoptr(GArray) grants = g_array_new(0, 0, sizeof(struct osm_grant));
	g_autoptr(GArray) keys = g_array_new(0, 0, sizeof(uint16_t));
	g_autoptr(GHashTable) present =
		g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autofree uint8_t *marks = g_malloc0(UINT16_MAX + 1);
	struct planner p = { .plan = plan,
			     .request = request,
			     .notes = notes,
			     .grants = grants,
			     .keys = keys,
			     .marks = marks,
			     .present = present };

	if (!plan->pkeys)
		plan->pkeys = g_array_new(FALSE, TRUE, sizeof(uint16_t));
	osm_each_listed_node(nodes, node)
		osm_each_port_of(node, port)
			if (osm_is_end_port(port))
				plan_end_port(&p, port);
	osm_policy_each_guid(request->policy, check_guid, &p);
	if (p.strangers > MAX_STRANGERS)
		osm_note(
			notes, OSM_LOG_WARNING, "partitions.unknown",
			"Further GUIDs of the partitions that are not in the fabric: %u.",
			p.strangers - MAX_STRANGERS);
}

void osm_plan_describe_partitions(const struct osm_plan *plan,
				  const struct osm_plan_request *request,
				  struct osm_notes *notes)
{
	g_autofree uint32_t *members = g_new0(uint32_t, UINT16_MAX + 1);
	unsigned told = 0;

	osm_each_port(request->fabric, port)
		for (unsigned i = 0;
		     osm_is_end_port(port) && i < plan->ports[port->id].n_pkeys;
		     i++)
			members[osm_plan_pkey(plan, port, i)]++;
	for (unsigned i = 0; i < IB_PKEY_DEFAULT; i++) {
		unsigned pkey = i ? i : IB_PKEY_DEFAULT;
		const char *name = osm_policy_name(request->policy, pkey);

		if (name)
			osm_note(
				notes,
				told++ < MAX_PARTITIONS_TOLD ? OSM_LOG_INFO
							     : OSM_LOG_VERBOSE,
				"partitions.members",
				"Partition '%s' (0x%04x) has %u full and %u limited member%s.",
				*name ? name : "(no name)", pkey,
				members[pkey | IB_PKEY_FULL], members[pkey],
				members[pkey] == 1 ? "" : "s");
	}
}
