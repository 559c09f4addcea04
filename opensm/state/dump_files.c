/* The text of each dump file. */
#include <inttypes.h>
#include <string.h>

#include "complib/rate.h"
#include "complib/text.h"
#include "opensm/state/dump.h"

/* An end port's part of a line, before and after the vendor ID's padding. */
struct end_text {
	char *before, *after;
};

static char *escaped(const struct osm_node *node, const char *also)
{
	GString *text = g_string_new(NULL);

	osm_text_escape(text, node->description, also);
	return g_string_free(text, FALSE);
}

static struct end_text describe_end(const struct osm_port *port)
{
	static const char *const kinds[] = { "", "CA", "SW", "Rt" };
	const struct ib_node_info *info = &port->node->info;
	g_autofree char *name = escaped(port->node, "{}");

	return (struct end_text){
		g_strdup_printf("{ %s%s Ports:%02X SystemGUID:%016" PRIx64
				" NodeGUID:%016" PRIx64 " PortGUID:%016" PRIx64
				" VenID:",
				kinds[info->node_type],
				OSM_PORT(port, lid) == OSM_PORT(port, sm_lid)
					? "-SM"
					: "",
				info->num_ports, info->system_image_guid,
				info->node_guid, port->guid),
		g_strdup_printf("%06X DevID:%04X Rev:%08X {%s} LID:%04X PN:",
				info->vendor_id, info->device_id,
				info->revision, name,
				(unsigned)OSM_PORT(port, lid)),
	};
}

static void dump_links(FILE *file, const struct osm_fabric *fabric,
		       const atomic_bool *cancelled)
{
	static const char *const states[] = { "NOC", "DWN", "INI", "ARM",
					      "ACT" };
	g_autofree struct end_text *ends =
		g_new0(struct end_text, fabric->n_ports);

	osm_each_port(fabric, port)
		if (osm_is_end_port(port))
			ends[port->id] = describe_end(port);
	osm_each_port(fabric, port) {
		const struct end_text *near = &ends[osm_end_port(port)->id],
				      *far;
		unsigned lanes = ib_most_lanes(OSM_PORT(port, width_active));
		unsigned mbps = osm_port_mbps(port) / lanes;

		if (!port->peer || *cancelled)
			continue;
		far = &ends[osm_end_port(port->peer)->id];
		(void)fprintf(
			file,
			"%s%s%02X } %s00%s%02X } PHY=%ux LOG=%s SPD=%u%s\n",
			near->before, near->after, port->num, far->before,
			far->after, port->peer->num, lanes,
			states[osm_port_state(port)], mbps / 1000,
			mbps % 1000 ? ".5" : "");
	}
	for (osm_port_id id = 0; id < fabric->n_ports; id++) {
		g_free(ends[id].before);
		g_free(ends[id].after);
	}
}

static const struct osm_port **ports_by_lid(const struct osm_fabric *fabric)
{
	const struct osm_port **ports =
		g_new0(const struct osm_port *, UINT16_MAX + 129);

	osm_each_port(fabric, port)
		for (unsigned i = 0;
		     osm_is_end_port(port) && i < 1U << OSM_PORT(port, lmc);
		     i++)
			ports[OSM_PORT(port, lid) + i] = port;
	return ports;
}

/* The fewest hops from the switch to each end port, by port id. */
static void count_fewest_hops(const struct osm_fabric *fabric,
			      struct osm_node *from, unsigned *hops)
{
	g_autoptr(GPtrArray) queue = g_ptr_array_new();

	memset(hops, 0xff, fabric->n_ports * sizeof(*hops));
	hops[from->ports->id] = 0;
	g_ptr_array_add(queue, from);
	for (unsigned i = 0; i < queue->len; i++) {
		struct osm_node *node = queue->pdata[i];

		osm_each_port_of(node, port) {
			struct osm_port *end =
				port->peer ? osm_end_port(port->peer) : NULL;

			if (!end || hops[end->id] != UINT_MAX)
				continue;
			hops[end->id] = hops[node->ports->id] + 1;
			if (!end->num)
				g_ptr_array_add(queue, end->node);
		}
	}
}

static unsigned route_length(const struct osm_fabric *fabric,
			     const struct osm_node *node, unsigned lid)
{
	unsigned hops = 0;

	for (; osm_is_switch(node) && hops < UINT8_MAX; hops++) {
		unsigned out = osm_routes_find(fabric->routes, node->guid)[lid];

		if (out > node->info.num_ports || !node->ports[out].peer)
			break;
		node = node->ports[out].peer->node;
	}
	return hops;
}

static void dump_hops(FILE *file, const struct osm_fabric *fabric,
		      const atomic_bool *cancelled)
{
	g_autofree const struct osm_port **ports = ports_by_lid(fabric);
	g_autofree unsigned *fewest = g_new(unsigned, fabric->n_ports);

	osm_each_node(fabric, node) {
		const uint8_t *row =
			osm_routes_find(fabric->routes, node->guid);

		if (!row || *cancelled)
			continue;
		count_fewest_hops(fabric, node, fewest);
		(void)fprintf(file,
			      "dump_ucast_routes: Switch 0x%016" PRIx64
			      "\nLID    : Port : Hops : Optimal\n",
			      node->guid);
		for (unsigned lid = 1; lid <= fabric->routes->top_lid; lid++) {
			unsigned hops = route_length(fabric, node, lid);

			if (!ports[lid] || row[lid] == IB_LFT_NO_ROUTE)
				(void)fprintf(file, "0x%04X : UNREACHABLE\n",
					      lid);
			else
				(void)fprintf(
					file, "0x%04X : %03u  : %02u   : %s\n",
					lid, row[lid], hops,
					hops == fewest[ports[lid]->id] ? "yes"
								       : "No");
		}
	}
}

/* What follows the port in each line of a table, by LID. */
static GPtrArray *describe_destinations(const struct osm_fabric *fabric)
{
	static const char *const kinds[] = { "", "Channel Adapter", "Switch",
					     "Router" };
	g_autofree const struct osm_port **ports = ports_by_lid(fabric);
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_set_size(texts, IB_LID_MIN_MULTICAST);
	for (unsigned lid = 1; lid < texts->len; lid++) {
		const struct osm_port *port = ports[lid];
		g_autofree char *name = port ? escaped(port->node, "") : NULL;

		if (port)
			texts->pdata[lid] = g_strdup_printf(
				"%s portguid 0x%016" PRIx64 ": '%s'",
				kinds[port->node->info.node_type], port->guid,
				name);
	}
	return texts;
}

static void dump_tables(FILE *file, const struct osm_fabric *fabric,
			const atomic_bool *cancelled)
{
	g_autoptr(GPtrArray) destinations = describe_destinations(fabric);

	osm_each_node(fabric, node) {
		const uint8_t *row =
			osm_routes_find(fabric->routes, node->guid);
		g_autofree char *name = escaped(node, "");

		if (!row || *cancelled)
			continue;
		(void)fprintf(
			file,
			"Unicast lids [0-%u] of switch Lid %u guid 0x%016" PRIx64
			" ('%s'):\n",
			fabric->routes->top_lid,
			(unsigned)OSM_PORT(node->ports, lid), node->guid, name);
		for (unsigned lid = 1; lid <= fabric->routes->top_lid; lid++)
			if (destinations->pdata[lid] &&
			    row[lid] != IB_LFT_NO_ROUTE)
				(void)fprintf(file, "0x%04x %03u # %s\n", lid,
					      row[lid],
					      (char *)destinations->pdata[lid]);
		(void)fprintf(file, "%u lids dumped\n",
			      fabric->routes->top_lid);
	}
}

/* `hops` has the fewest from each switch to `to`, by the index in `rank`. */
static void dump_matrix_row(FILE *file, struct osm_node *from,
			    const struct osm_node *to, const uint8_t *hops,
			    const unsigned *rank)
{
	static const char digits[] = "0123456789abcdef";
	char cells[3 * (IB_MAX_PORTS + 1) + 1], *at = cells;

	osm_each_port_of(from, port) {
		unsigned count = port->num ? UINT8_MAX : hops[rank[port->id]];

		if (port->peer && osm_is_switch(port->peer->node))
			count = MIN(count,
				    hops[rank[port->peer->node->ports->id]] +
					    1U);
		*at++ = ' ';
		*at++ = digits[count >> 4];
		*at++ = digits[count & 0xf];
	}
	*at = '\0';
	(void)fprintf(file, "0x%04x:%s # portguid 0x%016" PRIx64 "\n",
		      (unsigned)OSM_PORT(to->ports, lid), cells,
		      to->ports->guid);
}

/* For each pair of switches, the fewest hops, and then those by each port. */
static void dump_matrix(FILE *file, const struct osm_fabric *fabric,
			const atomic_bool *cancelled)
{
	g_autoptr(GPtrArray) list = g_ptr_array_new();
	g_autofree unsigned *rank = g_new0(unsigned, fabric->n_ports);
	g_autofree unsigned *fewest = g_new(unsigned, fabric->n_ports);
	g_autofree uint8_t *hops = NULL;
	struct osm_node **switches;
	size_t n;

	osm_each_node(fabric, node)
		if (osm_is_switch(node)) {
			rank[node->ports->id] = list->len;
			g_ptr_array_add(list, node);
		}
	switches = (struct osm_node **)list->pdata;
	n = list->len;
	hops = g_malloc0(n * n);
	for (size_t to = 0; to < n && !*cancelled; to++) {
		count_fewest_hops(fabric, switches[to], fewest);
		for (size_t i = 0; i < n; i++)
			hops[to * n + i] =
				MIN(fewest[switches[i]->ports->id], UINT8_MAX);
	}
	for (size_t i = 0; i < n && !*cancelled; i++) {
		(void)fprintf(file, "Switch: guid 0x%016" PRIx64 "\n",
			      switches[i]->guid);
		for (size_t to = 0; to < n; to++)
			dump_matrix_row(file, switches[i], switches[to],
					hops + to * n, rank);
	}
}

/* MPI launchers place their ranks by this, so that shifts meet nowhere. */
static void dump_compute_order(FILE *file, const struct osm_fabric *fabric,
			       const atomic_bool *cancelled)
{
	g_autofree const struct osm_port **ports = ports_by_lid(fabric);

	for (const uint16_t *lid = fabric->routes->compute_lids; *lid; lid++) {
		g_autofree char *name =
			ports[*lid] ? escaped(ports[*lid]->node, "") : NULL;

		if (name)
			(void)fprintf(file, "0x%04x\t%s\n", *lid, name);
		else
			(void)fputs("0xFFFF\tDUMMY\n", file);
	}
}

static bool is_by_ftree(const struct osm_view *view)
{
	return view->fabric->routes && view->fabric->routes->compute_lids;
}

bool osm_dumps_show_routes(const struct osm_view *view)
{
	return view->settings.config->log_flags & OSM_LOG_FLAG_ROUTING;
}

const struct osm_dump_file osm_dump_files[] = {
	{ "opensm-subnet.lst", dump_links },
	{ "opensm-ftree-ca-order.dump", dump_compute_order, is_by_ftree },
	{ "opensm.fdbs", dump_hops, osm_dumps_show_routes },
	{ "opensm-lfts.dump", dump_tables, osm_dumps_show_routes },
	{ "opensm-lid-matrix.dump", dump_matrix, osm_dumps_show_routes },
	{ NULL },
};
