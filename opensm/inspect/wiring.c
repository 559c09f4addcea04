#include "opensm/inspect/wiring.h"

#include <inttypes.h>
#include <string.h>

#include "complib/names.h"

enum {
	/* A name that more nodes have is the factory's, and leads to none. */
	MAX_NAMESAKES = 64,
	/* A plan with this share of the cables is one of the whole fabric. */
	WHOLE_PERCENT = 90,
};

/* What the plan says of a node. */
enum { IS_NAMED = 1, HAS_HOSTS = 2, HAS_TRUNKS = 4 };

struct survey {
	GHashTable *by_name; /* In small letters, to sets of nodes. */
	GHashTable *by_guid; /* Of nodes and of their ports, to sets of one. */
	bool *is_planned;    /* By port: it is spoken for. */
	uint8_t *roles;	     /* By the id of a node's port 0. */
	struct osm_comparison result;
};

/* A planned end, and the nodes that it may mean. */
struct end {
	const struct osm_planned_end *planned;
	GHashTable *nodes; /* NULL if there are none. */
};

/* Takes the key. */
static void enter(GHashTable *index, void *key, struct osm_node *node)
{
	GHashTable *nodes = g_hash_table_lookup(index, key);

	if (nodes)
		g_free(key);
	else
		g_hash_table_insert(
			index, key,
			nodes = g_hash_table_new(g_int64_hash, g_int64_equal));
	g_hash_table_add(nodes, node);
}

static void enter_names(struct survey *s, struct osm_node *node,
			const char *description)
{
	g_autofree char *name = osm_is_switch(node)
					? osm_short_name(description)
					: osm_host_name(description);

	enter(s->by_name, g_ascii_strdown(description, -1), node);
	if (name)
		enter(s->by_name, g_ascii_strdown(name, -1), node);
	if (name && strchr(name, '.'))
		enter(s->by_name,
		      g_ascii_strdown(name, strchr(name, '.') - name), node);
}

static void enter_node(struct survey *s, struct osm_node *node)
{
	struct osm_label title = osm_node_title(node);

	enter_names(s, node, node->description);
	if (!g_str_equal(title.text, node->description))
		enter_names(s, node, title.text);
	enter(s->by_guid, g_memdup2(&node->guid, sizeof(node->guid)), node);
	osm_each_port_of(node, port)
		if (port->guid && port->guid != node->guid)
			enter(s->by_guid,
			      g_memdup2(&port->guid, sizeof(port->guid)), node);
}

/* A plan that was made before the devices came has other GUIDs, or none. */
static struct end look_up(const struct survey *s,
			  const struct osm_planned_end *planned)
{
	struct end end = { planned,
			   g_hash_table_lookup(s->by_guid, &planned->guid) };
	g_autofree char *name = !end.nodes && planned->name
					? g_ascii_strdown(planned->name, -1)
					: NULL;

	if (name)
		end.nodes = g_hash_table_lookup(s->by_name, name);
	/* The plan may have a domain that the host leaves out. */
	if (name && !end.nodes && !strchr(name, ' '))
		end.nodes = g_hash_table_lookup(s->by_name,
						g_strdelimit(name, ".", '\0'));
	return end;
}

static unsigned count_nodes(const struct end *end)
{
	return end->nodes ? g_hash_table_size(end->nodes) : 0;
}

static bool is_adapter(const struct osm_planned_end *planned,
		       const struct osm_node *node)
{
	const char *last_word = strrchr(node->description, ' ');

	return !planned->adapter || planned->guid == node->guid ||
	       (last_word &&
		!g_ascii_strcasecmp(last_word + 1, planned->adapter));
}

static bool fits(const struct end *end, const struct osm_port *port)
{
	return port && port->num && end->nodes &&
	       (!end->planned->port || end->planned->port == port->num) &&
	       g_hash_table_contains(end->nodes, port->node) &&
	       is_adapter(end->planned, port->node);
}

/* The ports that an end may mean. `taken` is by port, or NULL. */
static GPtrArray *ports_of(const struct end *end, const bool *taken)
{
	g_autoptr(GList) nodes = end->nodes && count_nodes(end) <= MAX_NAMESAKES
					 ? g_hash_table_get_keys(end->nodes)
					 : NULL;
	GPtrArray *ports = g_ptr_array_new();

	for (GList *each = nodes; each; each = each->next)
		osm_each_port_of((struct osm_node *)each->data, port)
			if (fits(end, port) && !(taken && taken[port->id]))
				g_ptr_array_add(ports, port);
	return ports;
}

static char *describe(const struct osm_planned_end *end, bool with_port)
{
	GString *text = g_string_new(NULL);

	if (end->name)
		g_string_printf(text, "\"%s%s%s\"", end->name,
				end->adapter ? " " : "",
				end->adapter ? end->adapter : "");
	else
		g_string_printf(text, "0x%016" PRIx64, end->guid);
	if (with_port && end->port)
		g_string_append_printf(text, " port %u", end->port);
	return g_string_free(text, FALSE);
}

static char *describe_rate(const struct osm_planned_cable *cable)
{
	GString *text = g_string_new(NULL);

	if (cable->lanes)
		g_string_append_printf(text, "%ux ", cable->lanes);
	if (cable->speed)
		g_string_append_printf(text, "%s ", cable->speed->name);
	if (cable->mbps)
		g_string_append_printf(text, "%g Gb/s", cable->mbps / 1000.0);
	return g_strchomp(g_string_free(text, FALSE));
}

static void check_rate(struct survey *s, const struct osm_planned_cable *cable,
		       const struct osm_port *port)
{
	const struct osm_port *end = osm_truer_end(port);
	const struct ib_speed *speed = osm_port_speed(end);
	unsigned lanes = osm_active_lanes(end);
	/* Only the vendor's own attribute tells FDR10 from QDR. */
	bool speed_differs =
		cable->speed && cable->speed->lane_mbps != speed->lane_mbps;
	bool total_differs = cable->mbps && cable->mbps != osm_port_mbps(end);
	bool width_differs = (cable->lanes && cable->lanes != lanes) ||
			     (total_differs && cable->speed && !speed_differs);
	g_autofree char *far = NULL, *rate = NULL;
	struct osm_deviation deviation;

	if (!speed_differs && !total_differs && !width_differs) {
		s->result.as_planned++;
		return;
	}
	far = describe(&cable->ends[1], true);
	rate = describe_rate(cable);
	deviation = (struct osm_deviation){
		.kind = width_differs ? OSM_WIRING_WIDTH : OSM_WIRING_SPEED,
		.port = describe(&cable->ends[0], true),
		.expected = g_strdup_printf("%s at %s", far, rate),
		.found = g_strdup_printf("%s at %s",
					 osm_port_label(port->peer).text,
					 osm_cable_rate(port).text),
		.at = port,
		.line = cable->line,
	};
	g_array_append_val(s->result.deviations, deviation);
}

/* Marks a port as planned, with a cable to a node of that kind. */
static void claim(struct survey *s, const struct osm_port *port,
		  const struct osm_node *far)
{
	uint8_t *roles = &s->roles[port->node->ports->id];

	s->is_planned[port->id] = true;
	*roles |= IS_NAMED;
	if (far && osm_is_switch(far))
		*roles |= HAS_TRUNKS;
	else if (far && !osm_is_aggregation_node(far->info.vendor_id,
						 far->info.device_id))
		*roles |= HAS_HOSTS;
}

/* Returns whether the fabric has that cable. */
static bool find_cable(struct survey *s, const struct osm_planned_cable *cable)
{
	const struct end ends[] = { look_up(s, &cable->ends[0]),
				    look_up(s, &cable->ends[1]) };
	bool from = count_nodes(&ends[1]) < count_nodes(&ends[0]);
	g_autoptr(GPtrArray) ports = ports_of(&ends[from], NULL);

	osm_each_pointer(ports, const struct osm_port, port) {
		/* A row that names no port needs a cable of its own. */
		if (!fits(&ends[!from], port->peer) ||
		    (s->is_planned[port->id] && !cable->ends[0].port &&
		     !cable->ends[1].port))
			continue;
		claim(s, port, port->peer->node);
		claim(s, port->peer, port->node);
		check_rate(s, cable, from ? port->peer : port);
		return true;
	}
	return false;
}

static void add_lacking_cable(struct survey *s,
			      const struct osm_planned_cable *cable)
{
	struct osm_deviation deviation = { .line = cable->line };
	const struct osm_port *ports[2];
	bool from;

	for (unsigned i = 0; i < 2; i++) {
		struct end end = look_up(s, &cable->ends[i]);
		g_autoptr(GPtrArray) meant = ports_of(&end, s->is_planned);

		ports[i] = meant->len == 1 ? meant->pdata[0] : NULL;
		if (!end.nodes || (!meant->len && end.planned->adapter))
			deviation.unknown_nodes[i] =
				describe(end.planned, false);
	}
	/* It is told from an end that has some other cable, if one has. */
	from = !(ports[0] && ports[0]->peer) && ports[1] && ports[1]->peer;
	deviation.at = ports[from] ? ports[from] : ports[!from];
	deviation.port = describe(&cable->ends[from], true);
	deviation.expected = describe(&cable->ends[!from], true);
	deviation.kind = OSM_WIRING_MISSING;
	if (ports[from] && ports[from]->peer) {
		deviation.kind = OSM_WIRING_MISWIRED;
		deviation.found =
			g_strdup(osm_port_label(ports[from]->peer).text);
	}
	for (unsigned i = 0; i < 2; i++)
		if (ports[i])
			claim(s, ports[i], ports[!i] ? ports[!i]->node : NULL);
	g_array_append_val(s->result.deviations, deviation);
}

/*
 * Rows that name a port go first, so that no other takes their cable. What is
 * lacking comes last, so that it is not blamed on a host's other adapters.
 */
static void match_cables(struct survey *s, const GArray *planned)
{
	const struct osm_planned_cable *cables = (void *)planned->data;
	g_autofree bool *is_found = g_new0(bool, planned->len);

	for (int names_port = true; names_port >= 0; names_port--)
		for (unsigned i = 0; i < planned->len; i++)
			if ((cables[i].ends[0].port ||
			     cables[i].ends[1].port) == names_port)
				is_found[i] = find_cable(s, &cables[i]);
	for (unsigned i = 0; i < planned->len; i++)
		if (!is_found[i])
			add_lacking_cable(s, &cables[i]);
}

/*
 * The plan of a rack names spines, but says nothing of their other cables. It
 * does say all about the hosts of its leaves, and about their uplinks if it
 * has any.
 */
static bool is_covered(const struct survey *s, const struct osm_port *port)
{
	unsigned near = s->roles[port->node->ports->id],
		 far = s->roles[port->peer->node->ports->id];

	return (near && far) ||
	       (near & HAS_HOSTS && osm_is_switch(port->node) &&
		(near & HAS_TRUNKS || !osm_is_switch(port->peer->node)));
}

static void add_extra_cables(struct survey *s, const struct osm_fabric *fabric)
{
	g_autoptr(GPtrArray) unplanned = g_ptr_array_new();
	unsigned count = 0;
	bool is_whole;

	osm_each_port(fabric, port) {
		count += osm_is_laid_cable(port);
		if (osm_is_laid_cable(port) && !s->is_planned[port->id] &&
		    !s->is_planned[port->peer->id])
			g_ptr_array_add(unplanned, port);
	}
	is_whole = (count - unplanned->len) * 100 >= count * WHOLE_PERCENT;
	osm_each_pointer(unplanned, const struct osm_port, port) {
		struct osm_deviation extra = { .kind = OSM_WIRING_EXTRA,
					       .at = port };

		if (!is_whole && !is_covered(s, port) &&
		    !is_covered(s, port->peer)) {
			s->result.outside++;
			continue;
		}
		extra.port = g_strdup(osm_port_label(port).text);
		extra.found = g_strdup(osm_port_label(port->peer).text);
		g_array_append_val(s->result.deviations, extra);
	}
}

static void clear_deviation(void *data)
{
	struct osm_deviation *deviation = data;

	g_free(deviation->port);
	g_free(deviation->expected);
	g_free(deviation->found);
	g_free(deviation->unknown_nodes[0]);
	g_free(deviation->unknown_nodes[1]);
}

static int by_kind(const void *a, const void *b)
{
	return (int)((const struct osm_deviation *)a)->kind -
	       (int)((const struct osm_deviation *)b)->kind;
}

struct osm_comparison osm_cabling_compare(const struct osm_cabling *cabling,
					  const struct osm_fabric *fabric)
{
	const GDestroyNotify free_set = (GDestroyNotify)g_hash_table_unref;
	g_autoptr(GHashTable) by_name = g_hash_table_new_full(
		g_str_hash, g_str_equal, g_free, free_set);
	g_autoptr(GHashTable) by_guid = g_hash_table_new_full(
		g_int64_hash, g_int64_equal, g_free, free_set);
	g_autofree bool *is_planned = g_new0(bool, fabric->n_ports);
	g_autofree uint8_t *roles = g_new0(uint8_t, fabric->n_ports);
	struct survey s = { by_name, by_guid, is_planned, roles };

	s.result.deviations =
		g_array_new(FALSE, FALSE, sizeof(struct osm_deviation));
	g_array_set_clear_func(s.result.deviations, clear_deviation);
	osm_each_node(fabric, node)
		enter_node(&s, node);
	match_cables(&s, cabling->cables);
	add_extra_cables(&s, fabric);
	g_array_sort(s.result.deviations, by_kind);
	return s.result;
}

void osm_comparison_clear(struct osm_comparison *comparison)
{
	g_clear_pointer(&comparison->deviations, g_array_unref);
}
