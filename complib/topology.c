#include "complib/topology.h"

#include <errno.h>
#include <string.h>

#include "complib/each.h"
#include "complib/error.h"
#include "complib/text.h"

enum { MAX_INCLUDES = 256 };

/* A cable as one line states it; the far node may come later in the file. */
struct claim {
	struct osm_topology_node *node;
	const char *peer_id;
	uint64_t peer_guid;
	uint8_t port, peer_port;
};

struct reader {
	GStringChunk *strings;
	GPtrArray *nodes;
	GHashTable *by_id;
	GArray *claims, *settings;
	const char *file;
	unsigned line, includes, ports;
	struct osm_topology_node *node; /* Whose record this is. */
	/* What the next record gets. GUIDs count on as they do in ibsim. */
	uint64_t guid[IB_TYPE_ROUTER + 1], system_image_guid;
	uint64_t vendor_id, device_id, local_guid;
	GError **error;
};

#define refuse(r, format, ...)                                               \
	osm_fail((r)->error, EINVAL, "%s:%u: " format, (r)->file, (r)->line, \
		 ##__VA_ARGS__)

/* Each take function moves `at` past blanks, and past what it finds. */
static bool take(char **at, const char *word)
{
	*at += strspn(*at, " \t");
	if (g_ascii_strncasecmp(*at, word, strlen(word)))
		return false;
	*at += strlen(word);
	return true;
}

/* Like take(), but a longer word that starts with this one does not count. */
static bool take_keyword(char **at, const char *word)
{
	char *rest = *at;

	if (!take(&rest, word) || !strchr(" \t=", *rest))
		return false;
	*at = rest;
	return true;
}

static bool take_number(char **at, unsigned base, uint64_t *value)
{
	char *start = *at + strspn(*at, " \t");

	errno = 0;
	*value = g_ascii_strtoull(start, at, base);
	return g_ascii_isxdigit(*start) && *at != start && !errno;
}

static char *take_quoted(char **at, bool to_last_quote)
{
	char *start, *end;

	if (!take(at, "\""))
		return NULL;
	start = *at;
	end = to_last_quote ? strrchr(start, '"') : strchr(start, '"');
	if (!end)
		return NULL;
	*end = '\0';
	*at = end + 1;
	return start;
}

/* [PORT], then perhaps a chassis' [ext N], then perhaps (GUID). */
static bool take_port(char **at, uint64_t *port, uint64_t *guid)
{
	uint64_t outer;

	if (!take(at, "[") || !take_number(at, 10, port) || !take(at, "]"))
		return false;
	if (take(at, "[ext") && !(take_number(at, 10, &outer) && take(at, "]")))
		return false;
	return !take(at, "(") || (take_number(at, 16, guid) && take(at, ")"));
}

static void take_lids(char **at, struct osm_topology_port *port)
{
	uint64_t value;

	if (take(at, "lid") && take_number(at, 10, &value) && value <= 0xffff)
		port->lid = value;
	if (take(at, "lmc") && take_number(at, 10, &value) &&
	    value <= IB_MAX_LMC)
		port->lmc = value;
}

static void read_node_comment(struct reader *r, char *at)
{
	char *description;

	if (!take(&at, "#"))
		return;
	description = take_quoted(&at, true);
	if (description)
		r->node->description =
			g_string_chunk_insert(r->strings, description);
	r->node->enhanced_port0 = take(&at, "enhanced port 0");
	if (r->node->enhanced_port0 || take(&at, "base port 0"))
		take_lids(&at, &r->node->ports[0]);
}

static bool read_node(struct reader *r, char *at, enum ib_node_type type)
{
	const struct osm_topology_node *earlier;
	struct osm_topology_node *node;
	uint64_t ports;
	char *id;

	if (!take_number(&at, 10, &ports) || !(id = take_quoted(&at, false)))
		return refuse(
			r,
			"expected a count of ports and a name in quotes, as in: Switch 36 \"leaf1\"");
	if (ports < 1 || ports > IB_MAX_PORTS)
		return refuse(r, "a node has 1 to %d ports", IB_MAX_PORTS);
	earlier = g_hash_table_lookup(r->by_id, id);
	if (earlier)
		return refuse(r, "\"%s\" is already described on line %u", id,
			      earlier->line);
	r->ports += ports;
	if (r->nodes->len == OSM_TOPOLOGY_MAX_NODES ||
	    r->ports > OSM_TOPOLOGY_MAX_PORTS)
		return refuse(r, "past the limit of %d nodes or %d ports",
			      OSM_TOPOLOGY_MAX_NODES, OSM_TOPOLOGY_MAX_PORTS);
	node = g_malloc0(sizeof(*node) + (ports + 1) * sizeof(node->ports[0]));
	node->id = node->description = g_string_chunk_insert(r->strings, id);
	node->file = r->file;
	node->index = r->nodes->len;
	node->line = r->line;
	node->type = type;
	node->guid = r->guid[type];
	node->system_image_guid =
		r->system_image_guid ? r->system_image_guid : node->guid;
	node->vendor_id = r->vendor_id & 0xffffff;
	node->device_id = r->device_id;
	node->num_ports = ports;
	for (unsigned p = 0; p <= ports; p++)
		node->ports[p].guid =
			node->guid + (type == IB_TYPE_SWITCH ? 0 : p);
	r->guid[type] += type == IB_TYPE_SWITCH ? 1 : ports + 1;
	r->system_image_guid = 0;
	g_ptr_array_add(r->nodes, node);
	g_hash_table_insert(r->by_id, (char *)node->id, node);
	r->node = node;
	read_node_comment(r, at);
	return true;
}

/* Fills in from ibsim's w=, s= and e=, which are PortInfo's bits. */
static bool read_rate_bits(struct reader *r, uint64_t width, uint64_t bits,
			   uint64_t ext_bits, struct osm_topology_port *port)
{
	if (!port->lanes)
		port->lanes = ib_most_lanes(width);
	if (port->speed)
		return true;
	if (bits >= 2 * IB_SPEED_QDR || ext_bits >= 2 * IB_SPEED_EXT_NDR)
		return refuse(
			r,
			"s= or e= has a bit that is no known speed; write the rate out, as in 4xHDR");
	port->speed = ib_best_speed(bits, ext_bits);
	return true;
}

/* ibnetdiscover's "4xHDR" wins over ibsim's bits. Other words are remarks. */
static bool read_rate(struct reader *r, char *words,
		      struct osm_topology_port *port)
{
	uint64_t width = IB_WIDTH_4X, bits = 0, ext_bits = 0, lanes;

	while (words) {
		char *word = strsep(&words, " \t#,;()"), *at = word;

		if (take(&at, "w=")) {
			take_number(&at, 0, &width);
		} else if (take(&at, "s=")) {
			take_number(&at, 0, &bits);
		} else if (take(&at, "e=")) {
			take_number(&at, 0, &ext_bits);
		} else if (!take_number(&at, 10, &lanes) || !lanes ||
			   !take(&at, "x")) {
			if (ib_speed_by_name(word))
				port->speed = ib_speed_by_name(word);
		} else if (lanes > 12 || !ib_width_bit(lanes)) {
			return refuse(
				r,
				"'%s' has an unknown width; expected 1x, 2x, 4x, 8x or 12x",
				word);
		} else {
			port->lanes = lanes;
			if (!*at && words)
				at = strsep(&words, " \t#,;()");
			if (*at && !(port->speed = ib_speed_by_name(at)))
				return refuse(
					r,
					"the speed '%s' is unknown; expected SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR",
					at);
		}
	}
	return read_rate_bits(r, width, bits, ext_bits, port);
}

static bool read_port(struct reader *r, char *at)
{
	uint64_t num, peer_num, guid = 0, peer_guid = 0;
	struct osm_topology_port *port;
	struct claim claim;
	char *peer_id;

	if (!r->node)
		return refuse(
			r,
			"a port with no Switch, Ca, Hca or Rt line before it");
	if (!take_port(&at, &num, &guid) ||
	    !(peer_id = take_quoted(&at, false)) ||
	    !take_port(&at, &peer_num, &peer_guid))
		return refuse(r, "expected a cable, as in: [1] \"leaf1\"[7]");
	if (num < 1 || num > r->node->num_ports)
		return refuse(r, "\"%s\" has only the ports 1 to %u",
			      r->node->id, r->node->num_ports);
	if (peer_num < 1 || peer_num > IB_MAX_PORTS)
		return refuse(r, "a port's number is 1 to %d", IB_MAX_PORTS);
	port = &r->node->ports[num];
	if (port->line)
		return refuse(r, "this port is already described on line %u",
			      port->line);
	port->line = r->line;
	if (r->node->type != IB_TYPE_SWITCH) {
		port->guid = guid ? guid : port->guid;
		if (take(&at, "#"))
			take_lids(&at, port);
	}
	if (!read_rate(r, strchr(at, '"') ? strrchr(at, '"') + 1 : at, port))
		return false;
	claim = (struct claim){ .node = r->node,
				.port = num,
				.peer_id = g_string_chunk_insert_const(
					r->strings, peer_id),
				.peer_guid = peer_guid,
				.peer_port = peer_num };
	g_array_append_val(r->claims, claim);
	return true;
}

/* A setting is for the node above it or, before any node, for all of them. */
static bool read_setting(struct reader *r, char *at)
{
	struct osm_topology_setting setting = {
		.node = r->node,
		.words = g_string_chunk_insert(r->strings, strsep(&at, "#")),
		.file = r->file,
		.line = r->line,
	};

	if (!r->node && r->nodes->len)
		return refuse(
			r,
			"'simulate' belongs under a node's line, or before the first node");
	g_array_append_val(r->settings, setting);
	return true;
}

static bool read_text(struct reader *r, const char *name, char *text);

static bool read_include(struct reader *r, char *at)
{
	g_autofree char *folder = g_path_get_dirname(r->file);
	g_autofree char *path = NULL;
	g_autofree char *text = NULL;
	g_autoptr(GError) why = NULL;
	const char *file = r->file, *name = take_quoted(&at, false);
	unsigned line = r->line;

	name = name ? name : g_strchomp(at);
	if (++r->includes > MAX_INCLUDES)
		return refuse(r,
			      "more than %d includes; do they form a circle?",
			      MAX_INCLUDES);
	path = g_path_is_absolute(name) ? g_strdup(name)
					: g_build_filename(folder, name, NULL);
	text = osm_text_read(path, OSM_TOPOLOGY_MAX_MIB, &why);
	if (!text)
		return refuse(r, "%s", why->message);
	if (!read_text(r, path, text))
		return false;
	r->file = file;
	r->line = line;
	return true;
}

/*
 * Prompts, time stamps and a shell's notices of jobs start with '[' too. In
 * a node's record, what may be a damaged cable counts as one, to give an error.
 */
static bool is_cable(const struct reader *r, const char *line)
{
	const char *rest = line + 1 + strspn(line + 1, " \t0123456789");
	bool is_job, is_prompt;

	if (*line != '[')
		return false;
	if (strstr(line, "\"[") || (r->node && !*rest))
		return true;
	if (!r->node || *rest++ != ']')
		return false;
	is_job = *rest == '+' || *rest == '-' ||
		 (*rest && !rest[strspn(rest, " 0123456789")]);
	is_prompt = !strchr(rest, '"') && strpbrk(rest, "@$%>~");
	return !is_job && !is_prompt;
}

static bool read_line(struct reader *r, char *at)
{
	static const struct {
		const char *word;
		enum ib_node_type type;
	} kinds[] = { { "Switch", IB_TYPE_SWITCH },
		      { "Ca", IB_TYPE_CA },
		      { "Hca", IB_TYPE_CA },
		      { "Rt", IB_TYPE_ROUTER },
		      { "Router", IB_TYPE_ROUTER } };
	const struct {
		const char *word;
		uint64_t *value;
	} keys[] = { { "switchguid", &r->guid[IB_TYPE_SWITCH] },
		     { "caguid", &r->guid[IB_TYPE_CA] },
		     { "hcaguids", &r->guid[IB_TYPE_CA] },
		     { "rtguid", &r->guid[IB_TYPE_ROUTER] },
		     { "sysimgguid", &r->system_image_guid },
		     { "vendid", &r->vendor_id },
		     { "devid", &r->device_id } };

	if (take(&at, "#")) {
		if (take(&at, "Initiated from node"))
			take_number(&at, 16, &r->local_guid);
		return true;
	}
	if (!*at)
		return true;
	if (is_cable(r, at))
		return read_port(r, at);
	if (take_keyword(&at, "simulate"))
		return read_setting(r, at);
	/* A tool's warning may interrupt a record; a misspelt node line ends
	 * it. */
	if (strchr(at, '"'))
		r->node = NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (take_keyword(&at, keys[i].word)) {
			r->node = NULL;
			return (take(&at, "=") &&
				take_number(&at, 0, keys[i].value)) ||
			       refuse(r, "expected %s=NUMBER", keys[i].word);
		}
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		char *rest = at;

		/* A host such as ca1 or switch01 may be first in a prompt. */
		if (take(&rest, kinds[i].word) &&
		    g_ascii_isdigit(rest[strspn(rest, " \t")]) &&
		    (g_ascii_isspace(*rest) ||
		     rest[strspn(rest, " \t0123456789")] == '"'))
			return read_node(r, rest, kinds[i].type);
	}
	if (take(&at, "include "))
		return read_include(r, at);
	if (take(&at, "do "))
		return refuse(
			r,
			"ibsim's console commands have no meaning here; describe the fabric as it should be");
	/* What is left is a chassis' heading, or chatter in a terminal's log.
	 */
	return true;
}

static bool read_text(struct reader *r, const char *name, char *text)
{
	r->file = g_string_chunk_insert(r->strings, name);
	r->line = 0;
	r->node = NULL;
	while (text) {
		r->line++;
		if (!read_line(r, strsep(&text, "\n")))
			return false;
	}
	r->node = NULL;
	return true;
}

static bool lay_cable(struct reader *r, const struct claim *claim)
{
	struct osm_topology_node *peer =
		g_hash_table_lookup(r->by_id, claim->peer_id);
	struct osm_topology_port *near = &claim->node->ports[claim->port], *far;

	r->file = claim->node->file;
	r->line = near->line;
	if (!peer)
		return refuse(
			r,
			"the cable leads to \"%s\", which the file does not describe. Is the file cut short?",
			claim->peer_id);
	if (claim->peer_port > peer->num_ports)
		return refuse(r, "\"%s\" has only the ports 1 to %u", peer->id,
			      peer->num_ports);
	far = &peer->ports[claim->peer_port];
	if (far == near)
		return refuse(r, "a cable cannot join a port to itself");
	if (near->peer &&
	    (near->peer != peer || near->peer_port != claim->peer_port))
		return refuse(r, "\"%s\"[%u] also claims this port",
			      near->peer->id, near->peer_port);
	if (far->peer &&
	    (far->peer != claim->node || far->peer_port != claim->port))
		return refuse(r, "\"%s\"[%u] is already cabled to \"%s\"[%u]",
			      peer->id, claim->peer_port, far->peer->id,
			      far->peer_port);
	near->peer = peer;
	near->peer_port = claim->peer_port;
	far->peer = claim->node;
	far->peer_port = claim->port;
	if (!far->line) {
		far->speed = near->speed;
		far->lanes = near->lanes;
		if (claim->peer_guid && peer->type != IB_TYPE_SWITCH)
			far->guid = claim->peer_guid;
	}
	return true;
}

static const struct osm_topology_node *local_node(const struct reader *r)
{
	const struct osm_topology_node *adapter = NULL;

	osm_each_pointer(r->nodes, const struct osm_topology_node, node) {
		if (node->guid == r->local_guid)
			return node;
		if (!adapter && node->type == IB_TYPE_CA)
			adapter = node;
	}
	return adapter ? adapter : r->nodes->pdata[0];
}

/* Reads all lines first and lays the cables afterwards. */
struct osm_topology *osm_topology_parse(const char *name, const char *text,
					GError **error)
{
	g_autofree char *copy = g_strdup(text);
	g_autoptr(osm_topology) topology = g_new0(struct osm_topology, 1);
	g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GArray) claims = g_array_new(0, 0, sizeof(struct claim));
	struct reader r = {
		.strings = topology->strings = g_string_chunk_new(1 << 16),
		.nodes = g_ptr_array_new(),
		.by_id = by_id,
		.claims = claims,
		.settings = topology->settings =
			g_array_new(0, 0, sizeof(struct osm_topology_setting)),
		.guid = { 0, 0x100000, 0x200000, 0x300000 },
		.error = error,
	};
	bool good = read_text(&r, name, copy);

	for (unsigned i = 0; good && i < claims->len; i++)
		good = lay_cable(&r, &g_array_index(claims, struct claim, i));
	if (good && !r.nodes->len)
		good = osm_fail(
			error, EINVAL,
			"%s: describes no node. Expected the output of ibnetdiscover, or a file for ibsim.",
			name);
	if (good)
		topology->local = local_node(&r);
	topology->num_nodes = r.nodes->len;
	topology->nodes = (void *)g_ptr_array_free(r.nodes, FALSE);
	return good ? g_steal_pointer(&topology) : NULL;
}

struct osm_topology *osm_topology_read(const char *path, GError **error)
{
	g_autofree char *text =
		osm_text_read(path, OSM_TOPOLOGY_MAX_MIB, error);

	return text ? osm_topology_parse(path, text, error) : NULL;
}

void osm_topology_free(struct osm_topology *topology)
{
	if (!topology)
		return;
	for (unsigned i = 0; i < topology->num_nodes; i++)
		g_free(topology->nodes[i]);
	g_free(topology->nodes);
	g_array_unref(topology->settings);
	g_string_chunk_free(topology->strings);
	g_free(topology);
}
