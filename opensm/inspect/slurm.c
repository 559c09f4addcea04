/*
 * Slurm's topology.conf. Slurm wants a hierarchy: a switch has either hosts or
 * switches below it, and a job runs only under one switch.
 */
#include <inttypes.h>
#include <string.h>

#include "complib/names.h"
#include "opensm/inspect/export.h"

/* Slurm reads commas, brackets and other signs as part of a list. */
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_."

struct tree_switch {
	struct osm_node *node;
	const char *name;
	unsigned hosts;
	unsigned level; /* 1 for a leaf; 0 while it is not known. */
	bool has_parent, is_reached;
};

struct tree {
	const struct osm_export *out;
	GHashTable *switches; /* By node. */
	GHashTable *names;    /* Those in use, which it owns. */
	GPtrArray *by_level;
	unsigned unnamed; /* Adapters that tell no host's name. */
};

static struct tree_switch *behind(const struct tree *tree,
				  const struct osm_port *port)
{
	return port->peer
		       ? g_hash_table_lookup(tree->switches, port->peer->node)
		       : NULL;
}

static const char *new_name(struct tree *tree, const char *stem,
			    const char *suffix, uint64_t guid)
{
	char *name = g_strcanon(g_strconcat(stem, suffix, NULL),
				NAME_CHARACTERS, '_');

	while (!*name || g_hash_table_contains(tree->names, name)) {
		g_autofree char *taken = name;

		name = g_strdup_printf("%s-%" PRIx64 "x", taken, guid);
	}
	g_hash_table_add(tree->names, name);
	return name;
}

/* A spine may have a few hosts too, such as the managers. */
static bool is_leaf(const struct tree *tree, const struct tree_switch *sw)
{
	unsigned fuller = 0, others = 0;

	osm_each_port_of(sw->node, port) {
		const struct tree_switch *far = behind(tree, port);

		fuller += far && far->hosts > 2 * sw->hosts;
		others += far && far->hosts <= 2 * sw->hosts;
	}
	return sw->hosts && fuller <= others;
}

static void find_levels(struct tree *tree)
{
	osm_each_listed_node(tree->out->nodes, node) {
		struct tree_switch *sw =
			g_hash_table_lookup(tree->switches, node);

		if (sw && is_leaf(tree, sw)) {
			sw->level = 1;
			g_ptr_array_add(tree->by_level, sw);
		}
	}
	for (unsigned i = 0; i < tree->by_level->len; i++) {
		struct tree_switch *sw = tree->by_level->pdata[i];

		osm_each_port_of(sw->node, port) {
			struct tree_switch *far = behind(tree, port);

			if (far && !far->level) {
				far->level = sw->level + 1;
				g_ptr_array_add(tree->by_level, far);
			}
		}
	}
}

/* Slurm knows a node by its host name without the domain. */
static GPtrArray *hosts_of(struct tree *tree, struct osm_node *node)
{
	GPtrArray *hosts = g_ptr_array_new_with_free_func(g_free);

	osm_each_port_of(node, port) {
		g_autofree char *name = NULL;

		if (!port->peer || !osm_is_host_port(port->peer))
			continue;
		name = osm_host_name(osm_node_title(port->peer->node).text);
		if (name && *g_strdelimit(name, ".", '\0') &&
		    !name[strspn(name, NAME_CHARACTERS)])
			g_ptr_array_add(hosts, g_steal_pointer(&name));
		else
			tree->unnamed++;
	}
	return hosts;
}

static void write_switch(const struct tree *tree, const char *name,
			 const char *key, const GPtrArray *below)
{
	g_autofree char *list = osm_fold_names(below, 0);

	osm_export_line(tree->out, "SwitchName=%s %s=%s", name, key, list);
}

/* Gives the switch its name, unless there is nothing below it. */
static void add_switch(struct tree *tree, struct tree_switch *sw)
{
	g_autofree char *stem = osm_short_name(osm_node_title(sw->node).text);
	g_autoptr(GPtrArray) hosts = hosts_of(tree, sw->node);
	g_autoptr(GPtrArray) below = g_ptr_array_new();
	const char *own = NULL;

	osm_each_port_of(sw->node, port) {
		struct tree_switch *far = behind(tree, port);

		if (far && far->name && far->level < sw->level) {
			g_ptr_array_add(below, (char *)far->name);
			far->has_parent = true;
		}
	}
	if (hosts->len) {
		own = new_name(tree, stem, below->len ? "-hosts" : "",
			       sw->node->guid);
		write_switch(tree, own, "Nodes", hosts);
	}
	sw->name = below->len ? new_name(tree, stem, "", sw->node->guid) : own;
	if (below->len && own)
		g_ptr_array_add(below, (char *)own);
	if (below->len)
		write_switch(tree, sw->name, "Switches", below);
}

/* Whether all hosts are below the highest switch. */
static bool has_root(const struct tree *tree)
{
	bool is_first = true;

	for (unsigned i = tree->by_level->len; i--;) {
		struct tree_switch *sw = tree->by_level->pdata[i];

		if (!sw->name)
			continue;
		if (!is_first && !sw->is_reached && sw->hosts)
			return false;
		sw->is_reached |= is_first;
		is_first = false;
		osm_each_port_of(sw->node, port) {
			struct tree_switch *far = behind(tree, port);

			if (far && far->level < sw->level)
				far->is_reached |= sw->is_reached;
		}
	}
	return true;
}

static void add_root(struct tree *tree)
{
	g_autoptr(GPtrArray) tops = g_ptr_array_new();

	osm_each_pointer(tree->by_level, const struct tree_switch, sw)
		if (sw->name && !sw->has_parent)
			g_ptr_array_add(tops, (char *)sw->name);
	osm_export_line(
		tree->out,
		"# This is no real switch. It lets a job use all hosts.");
	write_switch(tree, new_name(tree, "fabric", "", 0), "Switches", tops);
}

void osm_export_slurm(const struct osm_export *out)
{
	g_autoptr(GHashTable) switches = g_hash_table_new_full(
		g_int64_hash, g_int64_equal, NULL, g_free);
	g_autoptr(GHashTable) names =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) by_level = g_ptr_array_new();
	struct tree tree = { out, switches, names, by_level };

	osm_each_listed_node(out->nodes, node) {
		struct tree_switch sw = { .node = node,
					  .hosts = osm_count_hosts(node) };

		if (osm_is_switch(node))
			g_hash_table_insert(switches, node,
					    g_memdup2(&sw, sizeof(sw)));
	}
	find_levels(&tree);
	for (unsigned i = 0; i < by_level->len; i++)
		add_switch(&tree, by_level->pdata[i]);
	if (!g_hash_table_size(names))
		osm_answer_refuse(
			out->answer,
			"no adapter on a switch tells its host's name. Run rdma-ndd on the hosts, or set node_name_map_name");
	else if (!has_root(&tree))
		add_root(&tree);
	if (g_hash_table_size(names) && tree.unnamed)
		osm_export_line(
			out,
			"# Adapters left out, since they tell no host's name: %u",
			tree.unnamed);
}
