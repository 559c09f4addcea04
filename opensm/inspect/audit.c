#include "opensm/inspect/audit.h"

#include "complib/names.h"
#include "opensm/fabric/vports.h"
#include "opensm/inspect/inspect.h"
#include "opensm/tenants/tenants.h"

enum { MAX_LIST_BYTES = 400 };

/* One or two of a tenant's ports that hold a key are enough to tell by. */
struct presence {
	const struct osm_port *full[2], *any[2];
};

struct audit {
	const struct osm_pkey_reading *reading;
	const struct osm_policy *policy;
	JsonObject *answer;
	GArray *grants;
	uint8_t *due;	     /* By P_Key, for the table at hand. */
	unsigned *n_members; /* By P_Key. */
	/* From each P_Key to a table from its tenants to their presences. */
	GHashTable *holders;
	unsigned n_hosts, n_unfenced;
};

static void find_grants(struct audit *a, const struct osm_port *port)
{
	const struct osm_view *view = a->reading->view;
	struct osm_candidate who = osm_candidate_of(port);

	who.is_sm = port == view->fabric->local;
	osm_policy_grants(a->policy, &who,
			  view->settings.config->allow_both_pkeys, a->grants);
}

G_GNUC_PRINTF(3, 4)
static void add_problem(struct audit *a, const struct osm_port *port,
			const char *format, ...)
{
	const struct osm_port *host =
		osm_is_switch(port->node) ? port->peer : port;
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	osm_answer_set(a->answer, osm_boolean("ok", false));
	osm_answer_add(a->answer, "differences", osm_title("name", host->node),
		       osm_guid("port_guid", host->guid),
		       osm_formatted("at", "%s:%u",
				     osm_node_title(port->node).text,
				     osm_physical_port(port)->num),
		       osm_string("problem", text));
}

/* Forgets what is due, so each key is judged once. */
static void compare_key(struct audit *a, const struct osm_table_reading *table,
			uint16_t pkey)
{
	const char *name = osm_policy_name(a->policy, pkey);
	unsigned held = osm_table_membership(table, pkey), due = a->due[pkey];

	/* At a switch, the full key lets the limited one pass too. */
	if (osm_is_switch(table->port->node)) {
		held = MIN(held, OSM_MEMBER_FULL);
		due = MIN(due, OSM_MEMBER_FULL);
	}
	if (held != due)
		add_problem(
			a, table->port,
			"its membership of 0x%04x (%s) is %s, and should be %s",
			pkey,
			!name	? "no partition"
			: *name ? name
				: "no name",
			osm_membership_name(held), osm_membership_name(due));
	a->due[pkey] = held;
}

static void expect(struct audit *a, const struct osm_port *port, GArray *pkeys)
{
	find_grants(a, port);
	osm_each_element(a->grants, const struct osm_grant, grant) {
		a->due[grant->pkey] |= grant->membership;
		g_array_append_vals(pkeys, &grant->pkey, 1);
	}
}

static void compare_table(struct audit *a,
			  const struct osm_table_reading *table)
{
	g_autoptr(GArray) pkeys = g_array_copy(table->keys);
	const struct osm_port *port = table->port;
	bool is_facing = osm_is_switch(port->node);

	expect(a, is_facing ? port->peer : port, pkeys);
	if (is_facing) {
		osm_each_vport(port->peer, vport)
			if (osm_view_vport(a->reading->view, vport))
				expect(a, vport, pkeys);
	}
	osm_each_element(pkeys, const uint16_t, key)
		compare_key(a, table, *key & IB_PKEY_BASE);
	osm_each_element(pkeys, const uint16_t, key)
		a->due[*key & IB_PKEY_BASE] = 0;
}

static void compare_enforcement(struct audit *a,
				const struct osm_table_reading *table)
{
	const struct osm_config *config = a->reading->view->settings.config;
	const struct osm_node *node = table->port->node;

	if (config->part_enforce & OSM_ENFORCE_IN &&
	    OSM_SWITCH(node, inbound_enforcement_cap) &&
	    !table->enforces_inbound)
		add_problem(a, table->port, "it does not enforce inbound");
	if (config->part_enforce & OSM_ENFORCE_OUT &&
	    OSM_SWITCH(node, outbound_enforcement_cap) &&
	    !table->enforces_outbound)
		add_problem(a, table->port, "it does not enforce outbound");
}

static void add_port(const struct osm_port **two, const struct osm_port *port)
{
	if (two[0] != port)
		two[two[0] != NULL] = port;
}

static struct presence *presence_of(struct audit *a, void *pkey, void *tenant)
{
	GHashTable *tenants = g_hash_table_lookup(a->holders, pkey);

	if (!tenants) {
		tenants = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		g_hash_table_insert(a->holders, pkey, tenants);
	}
	if (!g_hash_table_contains(tenants, tenant))
		g_hash_table_insert(tenants, tenant,
				    g_new0(struct presence, 1));
	return g_hash_table_lookup(tenants, tenant);
}

/* The key is the host's to use unless its switch drops it both ways. */
static void note_holder(struct audit *a, const struct osm_table_reading *table,
			const struct osm_table_reading *fence, uint16_t tenant)
{
	a->n_members[tenant]++;
	osm_each_element(table->keys, const uint16_t, key) {
		unsigned pkey = *key & IB_PKEY_BASE;
		struct presence *own;

		if (fence && !osm_table_membership(fence, pkey))
			continue;
		own = presence_of(a, GUINT_TO_POINTER(pkey),
				  GUINT_TO_POINTER(tenant));
		add_port(own->any, table->port);
		if (*key & IB_PKEY_FULL)
			add_port(own->full, table->port);
	}
}

static void note_host(struct audit *a, const struct osm_table_reading *table)
{
	const struct osm_table_reading *fence = g_hash_table_lookup(
		a->reading->tables, osm_facing_port(table->port));

	if (fence && (fence->is_silent || !fence->enforces_inbound ||
		      !fence->enforces_outbound))
		fence = NULL;
	a->n_hosts++;
	a->n_unfenced += !fence;
	find_grants(a, table->port);
	/* The first grant is of the default partition, which is no tenant. */
	for (unsigned i = 1; i < a->grants->len; i++)
		note_holder(a, table, fence,
			    g_array_index(a->grants, struct osm_grant, i).pkey);
}

static bool are_two(const struct osm_port *const *a,
		    const struct osm_port *const *b)
{
	return a[0] && b[0] && (a[0] != b[0] || a[1] || b[1]);
}

/* `pkeys` is a set. The caller frees the text, which is NULL for none. */
static char *fold_partitions(const struct audit *a, GHashTable *pkeys)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	GHashTableIter each;
	void *key;

	g_hash_table_iter_init(&each, pkeys);
	while (g_hash_table_iter_next(&each, &key, NULL)) {
		unsigned pkey = GPOINTER_TO_UINT(key);
		const char *name = osm_policy_name(a->policy, pkey);

		g_ptr_array_add(
			names, name && *name ? g_strdup(name)
					     : g_strdup_printf("0x%04x", pkey));
	}
	return names->len ? osm_fold_names(names, MAX_LIST_BYTES) : NULL;
}

static void add_tenant(struct audit *a, const struct osm_partition *tenant)
{
	g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) ways = g_hash_table_new(NULL, NULL);
	g_autofree char *reaches = NULL, *through = NULL;
	void *self = GUINT_TO_POINTER(tenant->pkey), *pkey, *presences, *other;
	const struct presence *own, *theirs;
	GHashTableIter keys, tenants;

	g_hash_table_iter_init(&keys, a->holders);
	while (g_hash_table_iter_next(&keys, &pkey, &presences)) {
		own = g_hash_table_lookup(presences, self);
		g_hash_table_iter_init(&tenants, presences);
		while (own && g_hash_table_iter_next(&tenants, &other,
						     (void **)&theirs))
			if (other != self &&
			    (are_two(own->full, theirs->any) ||
			     are_two(own->any, theirs->full))) {
				g_hash_table_add(reached, other);
				g_hash_table_add(ways, pkey);
			}
	}
	reaches = fold_partitions(a, reached);
	through = fold_partitions(a, ways);
	osm_answer_add(a->answer, "tenants", osm_string("name", tenant->name),
		       osm_hex("pkey", tenant->pkey),
		       osm_integer("ports", a->n_members[tenant->pkey]),
		       osm_string("reaches", reaches),
		       osm_string("through", through));
}

static gboolean has_one_tenant(void *pkey, void *tenants, void *unused)
{
	return g_hash_table_size(tenants) == 1;
}

static void add_tenants(struct audit *a, struct osm_pager *pager)
{
	const GArray *all = osm_policy_partitions(a->policy);

	g_hash_table_foreach_remove(a->holders, has_one_tenant, NULL);
	osm_answer_list(a->answer, "tenants");
	for (unsigned i = 1; i < all->len; i++) {
		add_tenant(a, &g_array_index(all, struct osm_partition, i));
		osm_pager_step(pager, a->answer);
	}
}

void osm_audit(const struct osm_pkey_reading *reading, JsonObject *answer,
	       struct osm_pager *pager)
{
	g_autoptr(GArray) grants = g_array_new(0, 0, sizeof(struct osm_grant));
	g_autofree uint8_t *due = g_malloc0(IB_PKEY_BASE + 1);
	g_autofree unsigned *n_members = g_new0(unsigned, IB_PKEY_BASE + 1);
	g_autoptr(GHashTable) holders = g_hash_table_new_full(
		NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	struct audit a = {
		.reading = reading,
		.policy = reading->view->settings.policy,
		.answer = answer,
		.grants = grants,
		.due = due,
		.n_members = n_members,
		.holders = holders,
	};

	osm_answer_list(answer, "differences");
	osm_each_pointer(reading->list, const struct osm_table_reading, table) {
		if (table->is_silent) {
			add_problem(
				&a, table->port,
				"it does not answer, so its keys are unknown");
			continue;
		}
		compare_table(&a, table);
		if (osm_is_switch(table->port->node))
			compare_enforcement(&a, table);
		else
			note_host(&a, table);
	}
	osm_answer_set(answer, osm_integer("host_ports", a.n_hosts),
		       osm_integer("without_enforcement", a.n_unfenced));
	add_tenants(&a, pager);
}
