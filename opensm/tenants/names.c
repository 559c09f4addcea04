/*
 * Host names as members. A host sets its own description, so a name is believed
 * only once: when an admin first uses it, all the ports that then have it are
 * bound to their descriptions. From then on the name stands for those ports,
 * whatever they call themselves, and for no other port that takes it.
 */
#include <errno.h>

#include "complib/names.h"
#include "opensm/tenants/parts.h"

enum { MAX_LIST_BYTES = 400 };

struct resolver {
	osm_charter *charter;
	const struct osm_hosts *hosts;
	struct osm_resolution *resolution;
	struct osm_names *all;
	GHashTable *users; /* From a name in lower case to the words with it. */
	GHashTable *matched; /* The names that some port has. */
	/* The hashes of the names' first labels; NULL if there is a pattern. */
	GHashTable *labels;
	GHashTable *named_hosts; /* Those that are not bound yet. */
};

static const char *description_of(const struct osm_hosts *hosts,
				  const struct osm_node *node)
{
	const char *mapped =
		hosts->names ? g_hash_table_lookup(hosts->names, node) : NULL;

	return mapped ? mapped : node->description;
}

/* One spelling for each host. NULL if it has no name. The caller frees it. */
static char *host_key(const char *description)
{
	g_autofree char *host = osm_host_name(description);

	return host ? g_ascii_strdown(host, (gssize)strcspn(host, ".")) : NULL;
}

static GHashTable *new_name_table(GDestroyNotify free_value)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				     free_value);
}

static void *hash_label(const char *name)
{
	unsigned hash = 0;

	for (name += strspn(name, " "); *name && *name != ' ' && *name != '.';
	     name++)
		hash = hash * 33 + (*name | ('a' ^ 'A'));
	return GUINT_TO_POINTER(hash);
}

/* An edit passes over every host, and this rules most out at little cost. */
static bool may_match(GHashTable *labels, const char *description)
{
	return !labels ||
	       g_hash_table_contains(labels, hash_label(description));
}

static GHashTable *hash_labels(const GPtrArray *names)
{
	g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < names->len; i++) {
		if (osm_name_is_pattern(names->pdata[i]))
			return NULL;
		g_hash_table_add(labels, hash_label(names->pdata[i]));
	}
	return g_steal_pointer(&labels);
}

static GHashTable *bound_hosts(const osm_charter *charter, GHashTable *labels)
{
	GHashTable *hosts = new_name_table(NULL);

	osm_each_clause(charter, OSM_HOST_PORT, binding) {
		char *key = may_match(labels, binding->text)
				    ? host_key(binding->text)
				    : NULL;

		if (key)
			g_hash_table_add(hosts, key);
	}
	return hosts;
}

/* Lists the unbound ports that the names may match. The caller frees it. */
static GPtrArray *list_candidates(const struct resolver *r)
{
	GPtrArray *ports = g_ptr_array_new();

	osm_each_node(r->hosts->fabric, node) {
		if (osm_is_switch(node) ||
		    !may_match(r->labels, description_of(r->hosts, node)))
			continue;
		osm_each_port_of(node, port)
			if (osm_is_host_port(port) &&
			    !osm_charter_find(r->charter, OSM_HOST_PORT,
					      port->guid))
				g_ptr_array_add(ports, port);
	}
	return ports;
}

/* Adds the port to the words that match it. Returns whether there are any. */
static bool offer(struct resolver *r, uint64_t guid, const char *description)
{
	const struct osm_seat seat = { .guid = guid };
	g_autoptr(GHashTable) hits = NULL;
	GHashTableIter each;
	void *name;

	if (!may_match(r->labels, description) ||
	    !osm_names_match(r->all, description, 0, NULL))
		return false;
	hits = g_hash_table_new(NULL, NULL);
	osm_names_match(r->all, description, 0, hits);
	g_hash_table_iter_init(&each, hits);
	while (g_hash_table_iter_next(&each, &name, NULL)) {
		g_autofree char *key = g_ascii_strdown(name, -1);
		const GPtrArray *users = g_hash_table_lookup(r->users, key);

		g_hash_table_add(r->matched, name);
		for (unsigned i = 0; users && i < users->len; i++)
			g_array_append_val(users->pdata[i], seat);
	}
	return true;
}

static bool read_words(struct resolver *r, const GPtrArray *words,
		       GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (unsigned i = 0; i < words->len; i++)
		g_string_append_printf(list, "%s%s", i ? "," : "",
				       (char *)words->pdata[i]);
	/* The whole list comes first, as its limits bound all the work. */
	r->all = osm_names_new(list->str, error);
	for (unsigned i = 0; r->all && i < words->len; i++) {
		g_autoptr(osm_names) names =
			osm_names_new(words->pdata[i], error);
		GArray *ports = g_array_new(0, 0, sizeof(struct osm_seat));

		g_ptr_array_add(r->resolution->ports, ports);
		if (!names)
			return false;
		osm_each_pointer(names->words, const char, name) {
			g_autofree char *key = g_ascii_strdown(name, -1);
			struct osm_seat seat = { 0 };

			if (osm_parse_guid(name, &seat.guid)) {
				g_array_append_val(ports, seat);
				continue;
			}
			if (!g_hash_table_contains(r->users, key))
				g_hash_table_insert(r->users, g_strdup(key),
						    g_ptr_array_new());
			g_ptr_array_add(g_hash_table_lookup(r->users, key),
					ports);
		}
	}
	return r->all;
}

static void offer_unbound_ports(struct resolver *r, const GPtrArray *ports)
{
	g_autoptr(GHashTable) bound = NULL;

	osm_each_pointer(ports, const struct osm_port, port) {
		const char *description = description_of(r->hosts, port->node);
		g_autofree char *host = NULL;

		if (!osm_names_match(r->all, description, 0, NULL) ||
		    !(host = host_key(description)))
			continue;
		if (!bound)
			bound = bound_hosts(r->charter, r->labels);
		if (g_hash_table_contains(bound, host))
			g_array_append_val(r->resolution->newcomers,
					   port->guid);
		else if (offer(r, port->guid, description))
			g_hash_table_add(r->named_hosts,
					 g_steal_pointer(&host));
	}
}

/* Two adapters with one description cannot both be what they say. */
static bool bind_named_hosts(struct resolver *r, const GPtrArray *ports,
			     struct osm_stamp stamp, GError **error)
{
	g_autoptr(GHashTable) adapters = new_name_table(NULL);
	g_autoptr(GPtrArray) bindings =
		g_ptr_array_new_with_free_func(osm_clause_unref);

	for (unsigned i = 0; i < ports->len; i++) {
		const struct osm_port *port = ports->pdata[i];
		const char *description = description_of(r->hosts, port->node);
		g_autofree char *host = host_key(description);
		const struct osm_node *twin;
		struct osm_clause *binding;
		char *key;

		if (!host || !g_hash_table_contains(r->named_hosts, host))
			continue;
		key = g_ascii_strdown(description, -1);
		twin = g_hash_table_lookup(adapters, key);
		g_hash_table_replace(adapters, key, port->node);
		if (twin && twin != port->node)
			return osm_fail(
				error, EEXIST,
				"both %s and %s have that name; use the GUIDs of the right ports",
				twin->label, port->node->label);
		binding =
			osm_clause_new(OSM_HOST_PORT, port->guid, description);
		binding->stamp = stamp;
		g_ptr_array_add(bindings, binding);
	}
	for (unsigned i = 0; i < bindings->len; i++)
		osm_charter_share(r->charter, bindings->pdata[i]);
	return true;
}

bool osm_resolve(osm_charter *charter, const struct osm_hosts *hosts,
		 const GPtrArray *words, const struct osm_stamp *stamp,
		 struct osm_resolution *resolution, GError **error)
{
	g_autoptr(GHashTable) users =
		new_name_table((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) named_hosts = new_name_table(NULL);
	struct resolver r = { .charter = charter,
			      .hosts = hosts,
			      .resolution = resolution,
			      .users = users,
			      .matched = matched,
			      .named_hosts = named_hosts };
	g_autoptr(osm_names) all = NULL;
	g_autoptr(GHashTable) labels = NULL;
	g_autoptr(GPtrArray) candidates = NULL;
	bool is_valid;
	uint64_t guid;

	resolution->ports =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	resolution->unknown = g_ptr_array_new_with_free_func(g_free);
	resolution->newcomers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	is_valid = read_words(&r, words, error);
	all = r.all;
	if (!is_valid || !g_hash_table_size(users))
		return is_valid;
	r.labels = labels = hash_labels(all->words);
	osm_each_clause(charter, OSM_HOST_PORT, binding)
		offer(&r, binding->id, binding->text);
	candidates = hosts->fabric ? list_candidates(&r) : g_ptr_array_new();
	offer_unbound_ports(&r, candidates);
	for (unsigned i = 0; i < all->words->len; i++)
		if (!g_hash_table_contains(matched, all->words->pdata[i]) &&
		    !osm_parse_guid(all->words->pdata[i], &guid))
			g_ptr_array_add(resolution->unknown,
					g_strdup(all->words->pdata[i]));
	return !stamp || !g_hash_table_size(named_hosts) ||
	       bind_named_hosts(&r, candidates, *stamp, error);
}

void osm_resolution_clear(struct osm_resolution *resolution)
{
	g_clear_pointer(&resolution->ports, g_ptr_array_unref);
	g_clear_pointer(&resolution->unknown, g_ptr_array_unref);
	g_clear_pointer(&resolution->newcomers, g_array_unref);
}

uint64_t osm_word_id(const char *word)
{
	g_autofree char *sum =
		g_compute_checksum_for_string(G_CHECKSUM_SHA256, word, -1);

	return g_ascii_strtoull(sum + strlen(sum) - 16, NULL, 16);
}

void osm_seats_fold(GArray *seats)
{
	struct osm_seat *all = (struct osm_seat *)seats->data;
	unsigned kept = 0;

	g_array_sort(seats, osm_compare_seats);
	for (unsigned i = 0; i < seats->len; i++) {
		kept -= kept && all[kept - 1].guid == all[i].guid;
		all[kept++] = all[i];
	}
	g_array_set_size(seats, kept);
}

/* Else any host could name itself into the partition at the next reload. */
static bool is_settled_pattern(const struct osm_clause *word)
{
	g_autoptr(osm_names) names = word && word->members->len
					     ? osm_names_new(word->text, NULL)
					     : NULL;

	for (unsigned i = 0; names && i < names->words->len; i++)
		if (osm_name_is_pattern(names->words->pdata[i]))
			return true;
	return false;
}

/* The clause with the id 0 lists the names that stand for no port. */
static void note_unknown(osm_charter *charter, const GPtrArray *unknown,
			 struct osm_stamp stamp)
{
	g_autofree char *list = osm_fold_names(unknown, MAX_LIST_BYTES);
	struct osm_clause *clause;

	if (!unknown->len)
		return;
	clause = osm_clause_new(OSM_WORD, 0, list);
	clause->stamp = stamp;
	osm_charter_put(charter, clause);
}

bool osm_bind_file(osm_charter *charter, const struct osm_hosts *hosts,
		   const struct osm_policy *file, struct osm_stamp stamp,
		   GError **error)
{
	g_autoptr(osm_charter) before = osm_charter_copy(charter);
	g_autoptr(GPtrArray) words = osm_policy_host_words(file);
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	g_auto(osm_resolution) resolution = { 0 };

	osm_charter_drop_all(charter, OSM_WORD);
	for (unsigned i = 0; i < words->len; i++) {
		const struct osm_clause *word = osm_charter_find(
			before, OSM_WORD, osm_word_id(words->pdata[i]));

		if (is_settled_pattern(word))
			osm_charter_share(charter, word);
		else
			g_ptr_array_add(open, words->pdata[i]);
	}
	if (!osm_resolve(charter, hosts, open, &stamp, &resolution, error))
		return false;
	for (unsigned i = 0; i < open->len; i++) {
		struct osm_clause *word = osm_clause_new(
			OSM_WORD, osm_word_id(open->pdata[i]), open->pdata[i]);
		const GArray *ports = resolution.ports->pdata[i];

		word->stamp = stamp;
		g_array_append_vals(word->members, ports->data, ports->len);
		osm_seats_fold(word->members);
		osm_charter_put(charter, word);
	}
	note_unknown(charter, resolution.unknown, stamp);
	return true;
}

const char *osm_port_name(const osm_charter *charter,
			  const struct osm_hosts *hosts, uint64_t guid)
{
	const struct osm_clause *binding =
		osm_charter_find(charter, OSM_HOST_PORT, guid);
	const struct osm_end *end =
		hosts->view ? osm_view_guid(hosts->view, guid) : NULL;

	if (binding)
		return binding->text;
	return end && *end->port->node->description
		       ? description_of(hosts, end->port->node)
		       : NULL;
}

void osm_tenants_find_newcomers(const struct osm_tenants *t,
				const GPtrArray *nodes, struct osm_notes *notes)
{
	const struct osm_hosts hosts = t->hosts(t->data);
	g_autoptr(GHashTable) bound = NULL;

	if (osm_charter_seek(t->charter, OSM_HOST_PORT, 0) ==
	    osm_charter_seek(t->charter, OSM_HOST_PORT + 1, 0))
		return;
	osm_each_listed_node(nodes, node)
		osm_each_port_of(node, port) {
			const char *description = description_of(&hosts, node);
			g_autofree char *host = osm_is_host_port(port)
							? host_key(description)
							: NULL;
			const struct osm_clause *binding = osm_charter_find(
				t->charter, OSM_HOST_PORT, port->guid);
			g_autofree char *own =
				binding ? host_key(binding->text) : NULL;

			if (!host || !g_strcmp0(host, own))
				continue;
			if (!bound)
				bound = bound_hosts(t->charter, NULL);
			if (g_hash_table_contains(bound, host))
				osm_note_about(
					notes, osm_port_ref_of(port),
					OSM_LOG_WARNING, "partitions.newcomer",
					"%s claims the name %s, which is bound to other ports, so it gets none of that host's keys. If it is that host's, run osmctl partition unbind %s, and add the host again.",
					osm_port_label(port).text, host, host);
		}
}
