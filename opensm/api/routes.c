#include "opensm/api/routes.h"

#include <inttypes.h>
#include <string.h>

#include "complib/names.h"
#include "complib/text.h"
#include "iba/mad.h"

/* json-glib recurses without a bound, and no request needs many of these. */
enum { MAX_BRACKETS = 32 };

G_GNUC_PRINTF(3, 4)
static bool refuse(struct osm_route *route, unsigned status, const char *format,
		   ...)
{
	va_list args;

	va_start(args, format);
	route->refusal = g_strdup_vprintf(format, args);
	va_end(args);
	route->kind = OSM_ROUTE_REFUSED;
	route->status = status;
	return false;
}

static const char *text_in(JsonNode *node)
{
	return node && json_node_get_value_type(node) == G_TYPE_STRING
		       ? json_node_get_string(node)
		       : "";
}

static bool take_pkey(struct osm_route *route, const char *text)
{
	uint64_t pkey;

	if (g_ascii_strncasecmp(text, "0x", 2) ||
	    !osm_text_number(text, 16, &pkey) || !pkey || pkey > IB_PKEY_BASE)
		return refuse(route, 400,
			      "pkey is a string from \"0x1\" to \"0x7fff\"");
	route->edit.pkey = pkey;
	return true;
}

static bool take_member(struct osm_route *route, const char *guid,
			const char *membership)
{
	struct osm_edit_member member = { .membership = OSM_MEMBER_FULL };

	if (route->members->len == OSM_MAX_EDIT_MEMBERS)
		return refuse(route, 413, "a request has at most %d GUIDs",
			      OSM_MAX_EDIT_MEMBERS);
	if (strlen(guid) < 16 || !osm_parse_guid(guid, &member.guid))
		return refuse(route, 400,
			      "GUID %u is no string of 16 hexadecimal digits",
			      route->members->len + 1);
	if (!g_ascii_strcasecmp(membership, "limited"))
		member.membership = OSM_MEMBER_LIMITED;
	else if (g_ascii_strcasecmp(membership, "full"))
		return refuse(route, 400,
			      "a membership is \"full\" or \"limited\"");
	g_array_append_val(route->members, member);
	return true;
}

/* Some clients send null for what they leave out. */
static JsonNode *field(JsonObject *body, const char *name)
{
	JsonNode *node = json_object_get_member(body, name);

	return node && !JSON_NODE_HOLDS_NULL(node) ? node : NULL;
}

static bool take_members(struct osm_route *route, JsonObject *body)
{
	JsonNode *guids = field(body, "guids"),
		 *all = field(body, "membership"),
		 *each = field(body, "memberships");
	unsigned count;

	if (!guids || !JSON_NODE_HOLDS_ARRAY(guids))
		return (!guids && route->edit.action == OSM_EDIT_CREATE) ||
		       refuse(route, 400, "guids is a list, and is required");
	count = json_array_get_length(json_node_get_array(guids));
	if (each && (all || !JSON_NODE_HOLDS_ARRAY(each) ||
		     json_array_get_length(json_node_get_array(each)) != count))
		return refuse(
			route, 400,
			"memberships is a list as long as guids, in place of membership");
	for (unsigned i = 0; i < count; i++) {
		JsonNode *own = each ? json_array_get_element(
					       json_node_get_array(each), i)
				     : all;

		if (!take_member(route,
				 text_in(json_array_get_element(
					 json_node_get_array(guids), i)),
				 own ? text_in(own) : "full"))
			return false;
	}
	return true;
}

static bool take_flag(struct osm_route *route, JsonObject *body,
		      const char *name, bool *flag)
{
	JsonNode *node = field(body, name);

	if (node && json_node_get_value_type(node) != G_TYPE_BOOLEAN)
		return refuse(route, 400, "%s is true or false", name);
	*flag = node && json_node_get_boolean(node);
	return true;
}

/*
 * Clients send fields that we have no use for, so those pass. A misspelt one
 * must not: without its membership, a port would be a full member.
 */
static bool check_spelling(struct osm_route *route, JsonObject *body)
{
	static const char *const optional[] = { "membership", "memberships",
						"exclusive",  "index0",
						"ip_over_ib", "partition_name",
						NULL };
	g_autoptr(GList) names = json_object_get_members(body);

	for (const GList *name = names; name; name = name->next)
		for (unsigned i = 0; optional[i]; i++)
			if (!g_strv_contains(optional, name->data) &&
			    osm_text_distance(name->data, optional[i]) <= 2)
				return refuse(
					route, 400,
					"there is no field '%s'; the nearest is %s",
					(char *)name->data, optional[i]);
	return true;
}

static bool take_fields(struct osm_route *route, JsonObject *body)
{
	struct osm_edit *edit = &route->edit;

	if (field(body, "partition_name"))
		edit->name = route->name =
			g_strdup(text_in(field(body, "partition_name")));
	edit->has_ipoib_if_new = !field(body, "ip_over_ib");
	return check_spelling(route, body) &&
	       take_pkey(route, text_in(field(body, "pkey"))) &&
	       take_flag(route, body, "index0", &edit->is_at_index0) &&
	       take_flag(route, body, "ip_over_ib", &edit->has_ipoib) &&
	       take_flag(route, body, "exclusive", &edit->is_exclusive) &&
	       take_members(route, body);
}

/*
 * Whether it is one bracketed whole, of plain shape. json-glib would also take
 * scripts and several values in a row, and would cut a string short at a NUL.
 * Of a field that comes twice it keeps the last, so the fields are counted too.
 */
static bool is_one_object(const char *text, unsigned *n_fields)
{
	const char *at = text + strspn(text, " \t\r\n");
	unsigned depth = 0, brackets = 0;
	bool is_quoted = false;

	if (*at != '{' || strstr(at, "\\u0000"))
		return false;
	do {
		if (is_quoted && *at == '\\' && at[1]) {
			at++;
		} else if (*at == '"') {
			is_quoted = !is_quoted;
		} else if (!is_quoted && strchr("{[", *at)) {
			depth++;
			brackets++;
		} else if (!is_quoted && strchr("]}", *at)) {
			depth--;
		} else if (!is_quoted && *at == ':') {
			*n_fields += depth == 1;
		} else if (!is_quoted && strchr("'/#", *at)) {
			return false;
		}
	} while (*++at && depth);
	return !depth && brackets <= MAX_BRACKETS && !at[strspn(at, " \t\r\n")];
}

static void take_body(struct osm_route *route, enum osm_edit_action action,
		      const GString *body)
{
	/* Windows' editors put a byte-order mark first. */
	const char *text =
		body->str +
		(g_str_has_prefix(body->str, "\xef\xbb\xbf") ? 3 : 0);
	g_autoptr(GError) error = NULL;
	g_autoptr(JsonNode) root = NULL;
	unsigned n_fields = 0;

	route->kind = OSM_ROUTE_EDIT;
	route->edit.action = action;
	route->edit.may_create = true;
	if (g_utf8_validate_len(body->str, body->len, NULL) &&
	    is_one_object(text, &n_fields))
		root = json_from_string(text, &error);
	if (!root || !JSON_NODE_HOLDS_OBJECT(root))
		refuse(route, 400, "the body is no JSON object: %s",
		       error ? error->message
			     : "expected one {...} in UTF-8, with strings in double quotes and no comments");
	else if (json_object_get_size(json_node_get_object(root)) < n_fields)
		refuse(route, 400, "the body has the same field twice");
	else
		take_fields(route, json_node_get_object(root));
}

/* The rest of the path is "PKEY" or "PKEY/guids/LIST". */
static void take_partition(struct osm_route *route, const char *method,
			   char *rest)
{
	const char *pkey = strsep(&rest, "/");
	bool deletes = g_str_equal(method, "DELETE");

	if (rest && !g_str_has_prefix(rest, "guids/")) {
		refuse(route, 404, "there is no such route");
	} else if (!deletes && (rest || !g_str_equal(method, "GET"))) {
		refuse(route, 405, "this route does not take that method");
	} else if (take_pkey(route, pkey)) {
		route->kind = deletes ? OSM_ROUTE_EDIT : OSM_ROUTE_PKEYS;
		route->edit.action = rest ? OSM_EDIT_REMOVE : OSM_EDIT_DELETE;
		strsep(&rest, "/");
		while (rest && take_member(route, strsep(&rest, ","), "full"))
			continue;
	}
}

static void take_ufm_route(struct osm_route *route, const char *method,
			   char *path, const GString *body)
{
	static const struct {
		const char *method, *path;
		unsigned kind;
		enum osm_edit_action action;
	} routes[] = {
		{ "GET", "app/ufm_version", OSM_ROUTE_VERSION },
		{ "GET", "resources/pkeys", OSM_ROUTE_PKEYS },
		{ "POST", "resources/pkeys", OSM_ROUTE_EDIT, OSM_EDIT_ADD },
		{ "PUT", "resources/pkeys", OSM_ROUTE_EDIT, OSM_EDIT_REPLACE },
		{ "POST", "resources/pkeys/add", OSM_ROUTE_EDIT,
		  OSM_EDIT_CREATE },
		{ "POST", "actions/add_guids_to_pkey", OSM_ROUTE_EDIT,
		  OSM_EDIT_ADD },
		{ "POST", "actions/remove_guids_from_pkey", OSM_ROUTE_EDIT,
		  OSM_EDIT_REMOVE },
	};
	bool is_known = false;

	for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
		if (!g_str_equal(path, routes[i].path))
			continue;
		is_known = true;
		if (!g_str_equal(method, routes[i].method))
			continue;
		route->kind = routes[i].kind;
		if (route->kind == OSM_ROUTE_EDIT)
			take_body(route, routes[i].action, body);
		return;
	}
	if (is_known)
		refuse(route, 405, "this route does not take that method");
	else if (g_str_has_prefix(path, "resources/pkeys/"))
		take_partition(route, method,
			       path + strlen("resources/pkeys/"));
	else
		refuse(route, 404, "there is no such route");
}

/* Only these lists decide, so no new command or flag can change anything. */
static void take_command(struct osm_route *route, const char *method,
			 const char *path, char **query)
{
	static const char *const commands[] = {
		"status",   "health",  "nodes", "links", "partitions",
		"groups",   "events",  "path",	"audit", "counters",
		"topology", "picture", NULL
	};
	static const char *const flags[] = { "absent", "errors", "format",
					     "kind",   "level",	 "node",
					     "since",  "until",	 NULL };
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_auto(GStrv) parts = g_strsplit(path, "/", 4);

	route->kind = OSM_ROUTE_COMMAND;
	if (!*parts || !g_strv_contains(commands, *parts) ||
	    strstr(path, "/--"))
		refuse(route, 404, "there is no such route");
	else if (!g_str_equal(method, "GET"))
		refuse(route, 405, "this route does not take that method");
	for (char **part = parts; *part; part++)
		g_strv_builder_add(words, *part);
	for (; *query && !route->refusal; query += 2) {
		bool is_bare = !*query[1] || g_str_equal(query[1], "true");
		g_autofree char *word = g_strconcat(
			"--", *query, is_bare ? NULL : "=", query[1], NULL);

		if (!g_strv_contains(flags, *query))
			refuse(route, 400, "there is no parameter '%.40s'",
			       *query);
		g_strv_builder_add(words, word);
	}
	route->words = g_strv_builder_end(words);
}

static void take_page(struct osm_route *route, const char *method)
{
	take_command(route, method, "picture", (char *[]){ NULL });
	if (!route->refusal)
		route->kind = OSM_ROUTE_PAGE;
}

void osm_route_parse(struct osm_route *route, const char *method,
		     const char *path, char **query, const GString *body)
{
	g_autofree char *own =
		g_strndup(path, strlen(path) - g_str_has_suffix(path, "/"));

	*route = (struct osm_route){
		.members = g_array_new(0, 0, sizeof(struct osm_edit_member)),
	};
	for (char **at = query; *at; at += 2) {
		bool is_on = !g_ascii_strcasecmp(at[1], "true");

		route->wants_guids |= is_on && g_str_equal(*at, "guids_data");
		route->wants_details |= is_on;
	}
	if (g_str_has_prefix(own, "/ufmRest/"))
		take_ufm_route(route, method, own + strlen("/ufmRest/"), body);
	else if (g_str_has_prefix(own, "/api/"))
		take_command(route, method, own + strlen("/api/"), query);
	else if (!*own)
		take_page(route, method);
	else
		refuse(route, 404, "there is no such route");
	route->edit.members = (void *)route->members->data;
	route->edit.n_members = route->members->len;
}

void osm_route_clear(struct osm_route *route)
{
	g_clear_pointer(&route->members, g_array_unref);
	g_free(route->refusal);
	g_free(route->name);
	g_strfreev(route->words);
}

unsigned osm_status_of_edit(enum osm_edit_outcome outcome)
{
	static const unsigned statuses[] = {
		[OSM_EDIT_DONE] = 200,	     [OSM_EDIT_INVALID] = 400,
		[OSM_EDIT_NOT_FOUND] = 404,  [OSM_EDIT_CLASH] = 409,
		[OSM_EDIT_NOT_MASTER] = 503, [OSM_EDIT_INTERRUPTED] = 503,
		[OSM_EDIT_INCOMPLETE] = 504,
	};

	return statuses[outcome];
}

static JsonObject *describe(const struct osm_route *route,
			    const struct osm_partition *partition)
{
	JsonObject *object = osm_answer_set(
		json_object_new(), osm_string("partition", partition->name),
		osm_boolean("ip_over_ib", partition->has_ipoib));

	if (route->wants_guids)
		osm_answer_list(object, "guids");
	return object;
}

static void add_guids(JsonObject *all, const struct osm_policy *policy)
{
	osm_each_seat(osm_policy_seats(policy), seat) {
		char key[sizeof("0x7fff")], guid[16 + 1];

		g_snprintf(key, sizeof(key), "0x%x", seat->pkey);
		if (seat->keyword || !json_object_has_member(all, key))
			continue;
		g_snprintf(guid, sizeof(guid), "%016" PRIx64, seat->guid);
		osm_answer_set(
			osm_answer_row(json_object_get_object_member(all, key),
				       "guids"),
			osm_string("guid", guid),
			osm_string("membership",
				   osm_membership_name(MIN(seat->membership,
							   OSM_MEMBER_FULL))),
			osm_boolean("index0",
				    osm_policy_partition(policy, seat->pkey)
					    ->is_at_index0));
	}
}

JsonNode *osm_route_list_pkeys(const struct osm_route *route,
			       const struct osm_policy *policy)
{
	const GArray *partitions = osm_policy_partitions(policy);
	g_autoptr(JsonObject) all = json_object_new();
	g_autoptr(JsonArray) keys = json_array_new();

	osm_each_element(partitions, const struct osm_partition, each) {
		g_autofree char *key = g_strdup_printf("0x%x", each->pkey);

		if (route->edit.pkey && route->edit.pkey != each->pkey)
			continue;
		json_array_add_string_element(keys, key);
		json_object_set_object_member(all, key, describe(route, each));
	}
	if (route->wants_guids)
		add_guids(all, policy);
	if (!json_array_get_length(keys))
		return NULL;
	if (route->edit.pkey)
		return json_object_dup_member(
			all, json_array_get_string_element(keys, 0));
	return route->wants_details
		       ? json_node_init_object(json_node_alloc(), all)
		       : json_node_init_array(json_node_alloc(), keys);
}
