/* Leaves that are short of uplinks, and servers that differ from their like. */
#include <string.h>

#include "opensm/health/parts.h"

/* A spine may have a few hosts too, such as the managers'. */
enum { LEAF_HOSTS_PER_SPINE_HOST = 4, MAX_STRAYS_ON_A_LEAF = 2 };

struct place_in_tree {
	const struct osm_known_node *node;
	unsigned hosts, uplinks, side_links;
	struct place_in_tree *pod; /* Leads to one member of its pod. */
};

static struct place_in_tree *pod_of(struct place_in_tree *sw)
{
	while (sw->pod != sw)
		sw = sw->pod = sw->pod->pod;
	return sw;
}

unsigned osm_count_host_ports(const struct osm_roster *roster,
			      const struct osm_known_node *sw)
{
	unsigned count = 0;

	osm_each_known_port(sw, port) {
		const struct osm_known_node *far =
			osm_roster_far(roster, sw, port);

		count += far && !far->is_switch;
	}
	return count;
}

/* From each switch's record to its place_in_tree. */
static GHashTable *count_hosts(const struct osm_trial *t)
{
	GHashTable *switches = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	osm_each_pointer(t->nodes, const struct osm_known_node, node) {
		struct place_in_tree *sw;

		if (!node->is_switch)
			continue;
		sw = g_new0(struct place_in_tree, 1);
		sw->node = node;
		sw->pod = sw;
		sw->hosts = osm_count_host_ports(t->roster, node);
		g_hash_table_insert(switches, (void *)node, sw);
	}
	return switches;
}

/* A pod is the leaves that share spines, with those spines. */
static void count_uplinks(const struct osm_trial *t, GHashTable *switches,
			  struct place_in_tree *sw)
{
	osm_each_known_port(sw->node, port) {
		struct place_in_tree *far = g_hash_table_lookup(
			switches, osm_roster_far(t->roster, sw->node, port));

		if (!far)
			continue;
		if (far->hosts * LEAF_HOSTS_PER_SPINE_HOST > sw->hosts) {
			sw->side_links++;
			continue;
		}
		sw->uplinks++;
		pod_of(far)->pod = pod_of(sw);
	}
}

/* A leaf with half the uplinks for at most half the hosts is built so. */
static bool is_half_leaf(const struct place_in_tree *leaf,
			 const struct place_in_tree *usual)
{
	return 2 * leaf->uplinks <= usual->uplinks &&
	       2 * leaf->hosts <= usual->hosts &&
	       leaf->uplinks * usual->hosts >= leaf->hosts * usual->uplinks;
}

static void check_leaves(struct osm_trial *t)
{
	g_autoptr(GHashTable) switches = count_hosts(t);
	g_autoptr(GList) all = g_hash_table_get_values(switches);
	g_autoptr(GArray) leaves = osm_samples_new();

	for (GList *at = all; at; at = at->next)
		if (((struct place_in_tree *)at->data)->hosts)
			count_uplinks(t, switches, at->data);
	/* In a torus or a mesh no cable leads up, so nothing there is a leaf.
	 */
	for (unsigned i = 0; i < t->nodes->len; i++) {
		struct place_in_tree *sw =
			g_hash_table_lookup(switches, t->nodes->pdata[i]);

		if (sw && sw->uplinks > sw->side_links)
			osm_samples_add(leaves,
					pod_of(sw)->node->guid * 65537 +
						sw->node->device_id,
					sw->uplinks + sw->side_links, sw);
	}
	osm_samples_compare(leaves);
	osm_each_element(leaves, const struct osm_sample, it) {
		const struct place_in_tree *leaf = it->thing;
		unsigned due = it->usual->value;
		struct osm_diagnosis *fault;

		if (it->value >= due || leaf->node->lost ||
		    is_half_leaf(leaf, it->usual->thing) ||
		    osm_is_explained(t, leaf->node, 0))
			continue;
		fault = osm_diagnose(
			t, "leaf.short", leaf->node, 0, it->value,
			"%s has %u uplink%s, where %u of the %u leaves like it %s %u.",
			leaf->node->short_name, it->value,
			it->value == 1 ? "" : "s", it->usual->n_same,
			it->n_like, it->usual->n_same == 1 ? "has" : "have",
			due);
		fault->since = leaf->node->first_seen;
		fault->weight = due - it->value;
	}
}

/* As "mlx5_2". It tells a server's adapters apart, and so names the rail. */
static const char *rail_of(const struct osm_known_node *adapter)
{
	const char *rest = strchrnul(adapter->name, ' ');

	return rest + strspn(rest, " ");
}

static bool has_rail(const GPtrArray *server, unsigned end, const char *rail)
{
	for (unsigned i = 0; i < end; i++)
		if (g_str_equal(rail_of(server->pdata[i]), rail))
			return true;
	return false;
}

/* Adapters with one description, or very many, belong to no single server. */
static bool is_server(const GPtrArray *adapters)
{
	enum { MAX_ADAPTERS = 64 };

	if (adapters->len > MAX_ADAPTERS)
		return false;
	for (unsigned i = 1; i < adapters->len; i++)
		if (has_rail(adapters, i, rail_of(adapters->pdata[i])))
			return false;
	return true;
}

static bool is_absent_or_drained(const struct osm_trial *t,
				 const GPtrArray *server)
{
	osm_each_pointer(server, const struct osm_known_node, adapter)
		if (!adapter->lost && !osm_is_explained(t, adapter, 0))
			return false;
	return true;
}

static void report_short_server(struct osm_trial *t,
				const struct osm_sample *it)
{
	const GPtrArray *server = it->thing, *usual = it->usual->thing;
	const struct osm_known_node *first = server->pdata[0];
	g_autofree char *name =
		g_strndup(first->name, strcspn(first->name, " "));
	g_autoptr(GString) missing = g_string_new(NULL);
	struct osm_diagnosis *fault;

	for (unsigned i = 0; i < usual->len; i++)
		if (!has_rail(server, server->len, rail_of(usual->pdata[i])))
			g_string_append_printf(missing, "%s%s",
					       missing->len ? ", " : "",
					       rail_of(usual->pdata[i]));
	fault = osm_diagnose(
		t, "host.short", first, 0, server->len,
		"%s has %u adapter%s in the fabric, where %u of the %u servers like it %s %u. It lacks %s.",
		name, server->len, server->len == 1 ? "" : "s",
		it->usual->n_same, it->n_like,
		it->usual->n_same == 1 ? "has" : "have", usual->len,
		missing->str);
	fault->weight = usual->len - server->len;
	fault->since = first->first_seen;
	osm_each_pointer(server, const struct osm_known_node, adapter)
		if (adapter != first)
			osm_add_place(fault,
				      (struct osm_port_ref){ adapter->guid });
}

/* Many servers with far fewer adapters are another sort under like names. */
static bool is_other_sort(const struct osm_sample *it)
{
	return 2 * it->value <= it->usual->value &&
	       (it->n_same > 1 ? 4 * it->n_same > it->n_like : it->n_like < 3);
}

/* The switch of an adapter that has one cable; else NULL. */
static const struct osm_known_node *
leaf_of(const struct osm_trial *t, const struct osm_known_node *adapter)
{
	const struct osm_known_node *leaf = NULL;
	unsigned count = 0;

	osm_each_known_port(adapter, port) {
		const struct osm_known_node *far =
			osm_roster_far(t->roster, adapter, port);

		count += far != NULL;
		leaf = far ? far : leaf;
	}
	return count == 1 && leaf->is_switch ? leaf : NULL;
}

static void sample_rails(const struct osm_trial *t, const GPtrArray *server,
			 GArray *rails)
{
	for (unsigned i = 0; server->len > 1 && i < server->len; i++) {
		const struct osm_known_node *adapter = server->pdata[i];
		const struct osm_known_node *leaf = leaf_of(t, adapter);

		if (leaf)
			osm_samples_add(rails,
					leaf->guid ^ (uint64_t)adapter->family
							     << 32,
					g_str_hash(rail_of(adapter)), adapter);
	}
}

/* Two cables that are swapped are one fault of their server. */
static void report_strays(struct osm_trial *t, const GArray *rails)
{
	g_autoptr(GHashTable) faults = g_hash_table_new(NULL, NULL);

	osm_each_element(rails, const struct osm_sample, it) {
		const struct osm_known_node *adapter = it->thing;
		const char *due = rail_of(it->usual->thing);
		g_autofree char *sentence = NULL, *before = NULL;
		struct osm_diagnosis *fault;
		GPtrArray *server;

		if (!osm_sample_is_odd(it) ||
		    it->n_same > MAX_STRAYS_ON_A_LEAF || adapter->lost ||
		    osm_is_explained(t, adapter, 0))
			continue;
		server = g_hash_table_lookup(t->servers, adapter->short_name);
		if (!has_rail(server, server->len, due))
			continue;
		sentence = g_strdup_printf(
			"%s is on %s, where %u servers like it have their %s.",
			adapter->name, leaf_of(t, adapter)->short_name,
			it->usual->n_same, due);
		fault = g_hash_table_lookup(faults, server);
		if (fault) {
			before = fault->message;
			fault->message = g_strjoin(" ", before, sentence, NULL);
			osm_add_place(fault,
				      (struct osm_port_ref){ adapter->guid });
			continue;
		}
		fault = osm_diagnose(t, "host.rail", adapter, 0, it->like, "%s",
				     sentence);
		fault->since = adapter->first_seen;
		g_hash_table_insert(faults, server, fault);
	}
}

/* A server that has no name yet is like those that share its leaf and its rail.
 */
static void sample_nameless(const struct osm_trial *t, const GPtrArray *server,
			    GArray *sizes)
{
	const struct osm_known_node *first = server->pdata[0],
				    *leaf = leaf_of(t, first);

	if (!leaf || server->len < 2 || !is_server(server))
		return;
	osm_each_known_port(leaf, port) {
		const struct osm_known_node *far =
			osm_roster_far(t->roster, leaf, port);

		if (far && far->is_named && !far->is_switch &&
		    g_str_equal(rail_of(far), rail_of(first))) {
			osm_samples_add(sizes, far->family, server->len,
					server);
			return;
		}
	}
}

static void check_servers(struct osm_trial *t)
{
	g_autoptr(GArray) sizes = osm_samples_new(), rails = osm_samples_new();
	g_autoptr(GPtrArray) nameless = g_ptr_array_new();
	GHashTableIter all;
	GPtrArray *server;

	g_hash_table_iter_init(&all, t->servers);
	while (g_hash_table_iter_next(&all, NULL, (void **)&server)) {
		const struct osm_known_node *first = server->pdata[0];

		if (!first->is_named || !is_server(server))
			continue;
		osm_samples_add(sizes, first->family, server->len, server);
		sample_rails(t, server, rails);
	}
	osm_each_pointer(t->nodes, struct osm_known_node, node)
		if (!node->is_named &&
		    g_str_has_prefix(node->name, "localhost"))
			g_ptr_array_add(nameless, node);
	if (nameless->len)
		sample_nameless(t, nameless, sizes);
	osm_samples_compare(sizes);
	osm_samples_compare(rails);
	osm_each_element(sizes, const struct osm_sample, it)
		if (it->value < it->usual->value && !is_other_sort(it) &&
		    !is_absent_or_drained(t, it->thing))
			report_short_server(t, it);
	report_strays(t, rails);
}

void osm_check_layout(struct osm_trial *t)
{
	check_leaves(t);
	check_servers(t);
}
