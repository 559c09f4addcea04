/* Reads a cabling plan of either kind, and takes the cables from a dump. */
#include <errno.h>

#include "complib/error.h"
#include "complib/text.h"
#include "complib/topology.h"
#include "opensm/cabling/sheet.h"

static struct osm_planned_end end_at(struct osm_cabling *cabling,
				     const struct osm_topology_node *node,
				     unsigned port)
{
	return (struct osm_planned_end){
		.name = g_string_chunk_insert_const(cabling->strings,
						    node->description),
		.guid = node->guid,
		.port = port,
	};
}

static void add_cable(struct osm_cabling *cabling,
		      const struct osm_topology_node *node, unsigned num)
{
	const struct osm_topology_port *near = &node->ports[num];
	const struct osm_topology_port *far =
		near->peer ? &near->peer->ports[near->peer_port] : NULL;
	struct osm_planned_cable cable = { 0 };

	if (!far || (near->peer->index << 8 | near->peer_port) <
			    (node->index << 8 | num))
		return;
	cable.ends[0] = end_at(cabling, node, num);
	cable.ends[1] = end_at(cabling, near->peer, near->peer_port);
	cable.speed = MIN(near->speed, far->speed);
	cable.lanes = MIN(near->lanes, far->lanes);
	cable.line = near->line ? near->line : far->line;
	/* A line that states no rate reads as 4xSDR. */
	if (cable.speed == ib_speeds) {
		cable.speed = NULL;
		cable.lanes = cable.lanes == 4 ? 0 : cable.lanes;
	}
	g_array_append_val(cabling->cables, cable);
}

static bool read_dump(struct osm_cabling *cabling, const char *text,
		      GError **error)
{
	g_autoptr(osm_topology) dump =
		osm_topology_parse(cabling->path, text, error);

	for (unsigned n = 0; dump && n < dump->num_nodes; n++)
		for (unsigned num = 1; num <= dump->nodes[n]->num_ports; num++)
			add_cable(cabling, dump->nodes[n], num);
	return dump != NULL;
}

static bool read_sheet(struct osm_cabling *cabling, const char *text,
		       GError **error)
{
	struct osm_sheet sheet;

	if (osm_sheet_open(&sheet, text))
		return osm_sheet_read_cables(&sheet, cabling, error);
	return osm_fail(
		error, EINVAL,
		"%s: no cables found. Expected the output of ibnetdiscover, or a sheet saved as CSV under a row such as: from,from_port,to,to_port",
		cabling->path);
}

/* A dump has a line that opens a node's record, or that includes a file. */
static bool is_dump(const char *text)
{
	return g_regex_match_simple(
		"^[ \\t]*+(?:include [^,;\\n]*+$|"
		"(?:switch|h?ca|rt|router)[ \\t]++\\d++[ \\t]*+\")",
		text, G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

struct osm_cabling *osm_cabling_read(const char *path, GError **error)
{
	g_autofree char *text =
		osm_text_read(path, OSM_TOPOLOGY_MAX_MIB, error);
	g_autoptr(osm_cabling) cabling =
		g_atomic_rc_box_new0(struct osm_cabling);

	cabling->strings = g_string_chunk_new(1 << 16);
	cabling->path = g_string_chunk_insert(cabling->strings, path);
	cabling->cables =
		g_array_new(FALSE, FALSE, sizeof(struct osm_planned_cable));
	if (!text)
		return NULL;
	if (!(is_dump(text) ? read_dump : read_sheet)(cabling, text, error))
		return NULL;
	if (cabling->cables->len)
		return g_steal_pointer(&cabling);
	osm_fail(error, EINVAL, "%s: lists no cable with two ends", path);
	return NULL;
}

static void clear_cabling(void *data)
{
	struct osm_cabling *cabling = data;

	g_array_unref(cabling->cables);
	g_string_chunk_free(cabling->strings);
}

void osm_cabling_unref(struct osm_cabling *cabling)
{
	if (cabling)
		g_atomic_rc_box_release_full(cabling, clear_cabling);
}
