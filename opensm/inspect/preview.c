/*
 * A preview is true because it has no rules of its own. It makes the plan that
 * the manager would make, and asks the code that programs what it would send.
 */
#include "opensm/inspect/preview.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "opensm/config/options.h"
#include "opensm/fabric/vports.h"
#include "opensm/program/outlook.h"

/* One setting that some ports would be given. */
struct setting {
	const char *name;
	const struct osm_port *example;
	char *was, *becomes; /* On the example. */
	unsigned ports;
};

struct preview {
	const struct osm_plan_request *request;
	const struct osm_settings *in_force;
	struct osm_program program;
	JsonObject *answer;
	struct osm_pager *pager;
	GArray *settings;
	/* By P_Key, for the port in turn. Between ports they are all 0. */
	uint8_t held[IB_PKEY_BASE + 1], planned[IB_PKEY_BASE + 1];
	unsigned lids, rekeyed_ports, switches, blocks, links_up, links_down;
	unsigned groups;
};

static const char *shown_option(const struct osm_option *option,
				const char *text)
{
	if (option->type == OSM_OPTION_KEY &&
	    g_str_has_suffix(option->key, "_key"))
		return "(secret)";
	return text;
}

static void list_options(struct preview *v)
{
	char *const *was = v->in_force->config->texts;
	char *const *becomes = v->request->config->texts;

	osm_answer_list(v->answer, "options");
	for (unsigned i = 0; i < osm_n_options; i++) {
		const struct osm_option *option = &osm_options[i];

		if (option->key && g_strcmp0(was[i], becomes[i]))
			osm_answer_add(
				v->answer, "options",
				osm_string("key", option->key),
				osm_string("was", shown_option(option, was[i])),
				osm_string("becomes",
					   shown_option(option, becomes[i])));
	}
}

static JsonObject *port_row(struct preview *v, const char *list,
			    const struct osm_port *port)
{
	return osm_answer_add(v->answer, list, osm_title("name", port->node),
			      osm_guid("port_guid", port->guid));
}

static void list_lid(struct preview *v, const struct osm_port *port)
{
	const struct osm_port_plan *at = &v->program.plan->ports[port->id];

	if (at->lid == OSM_PORT(port, lid) ||
	    (port->vport_index && !OSM_VPORT(port, lid_required)))
		return;
	v->lids++;
	osm_answer_set(port_row(v, "lids", port),
		       osm_integer("was", OSM_PORT(port, lid)),
		       osm_integer("becomes", at->lid),
		       osm_boolean("in_use", osm_port_is_live(port)));
	osm_pager_step(v->pager, v->answer);
}

static void note_key(uint8_t *memberships, uint16_t key)
{
	if (key & IB_PKEY_BASE)
		memberships[key & IB_PKEY_BASE] |= key & IB_PKEY_FULL
							   ? OSM_MEMBER_FULL
							   : OSM_MEMBER_LIMITED;
}

static const char *partition_name(const struct preview *v, uint16_t pkey)
{
	const char *name = osm_policy_name(v->request->policy, pkey);

	return name || !v->in_force
		       ? name
		       : osm_policy_name(v->in_force->policy, pkey);
}

/* Returns whether the membership changes, and forgets it. */
static bool list_key(struct preview *v, const struct osm_port *port,
		     uint16_t pkey)
{
	enum osm_membership was = v->held[pkey], becomes = v->planned[pkey];

	v->held[pkey] = v->planned[pkey] = 0;
	if (was == becomes)
		return false;
	osm_answer_set(port_row(v, "changes", port),
		       osm_string("change", becomes > was ? "gains" : "loses"),
		       osm_string("partition", partition_name(v, pkey)),
		       osm_hex("pkey", pkey),
		       osm_string("was", osm_membership_name(was)),
		       osm_string("becomes", osm_membership_name(becomes)));
	osm_pager_step(v->pager, v->answer);
	return true;
}

static void list_keys(struct preview *v, const struct osm_port *port)
{
	const struct osm_plan *plan = v->program.plan;
	unsigned count = MAX(port->n_pkeys, plan->ports[port->id].n_pkeys);
	bool changes = false;

	for (unsigned i = 0; i < count; i++) {
		note_key(v->held, osm_port_pkey(port, i));
		note_key(v->planned, osm_plan_pkey(plan, port, i));
	}
	for (unsigned i = 0; i < count; i++) {
		changes |= list_key(v, port,
				    osm_port_pkey(port, i) & IB_PKEY_BASE);
		changes |= list_key(
			v, port, osm_plan_pkey(plan, port, i) & IB_PKEY_BASE);
	}
	v->rekeyed_ports += changes;
}

/* A port that the plan gives no LID is left as it is. */
static void list_end_ports(struct preview *v, const char *list,
			   void (*each)(struct preview *v,
					const struct osm_port *port))
{
	const struct osm_port_plan *planned = v->program.plan->ports;

	osm_answer_list(v->answer, list);
	osm_each_port(v->request->fabric, port) {
		if (!osm_is_end_port(port) || !planned[port->id].lid)
			continue;
		each(v, port);
		osm_each_vport(port, vport)
			if (planned[vport->id].lid)
				each(v, vport);
	}
}

/* Returns the setting if it is new, and so lacks its values. */
static struct setting *count_setting(struct preview *v, const char *name,
				     const struct osm_port *port)
{
	struct setting new = { name, port, .ports = 1 };

	osm_each_element(v->settings, struct setting, known)
		if (g_str_equal(known->name, name)) {
			known->ports++;
			return NULL;
		}
	g_array_append_val(v->settings, new);
	return &g_array_index(v->settings, struct setting,
			      v->settings->len - 1);
}

static char *shown_field(const struct ib_wire_field *field, const uint8_t *info)
{
	uint64_t value = ib_field_get(field, info, 0);

	if (g_str_equal(field->name, "m_key"))
		return g_strdup(value ? "(secret)" : "0");
	return field->format == IB_FORMAT_HEX
		       ? g_strdup_printf("0x%" PRIx64, value)
		       : g_strdup_printf("%" PRIu64, value);
}

static void count_fields(struct preview *v, const struct ib_layout *layout,
			 const struct osm_port *port, const uint8_t *was,
			 const uint8_t *becomes)
{
	if (!memcmp(was, becomes, IB_SMP_DATA_SIZE))
		return;
	for (size_t i = 0; i < layout->n_fields; i++) {
		const struct ib_wire_field *field = &layout->fields[i];
		struct setting *new;

		if (ib_field_get(field, was, 0) ==
		    ib_field_get(field, becomes, 0))
			continue;
		new = count_setting(v, field->name, port);
		if (new) {
			new->was = shown_field(field, was);
			new->becomes = shown_field(field, becomes);
		}
	}
}

static void list_routes(struct preview *v)
{
	struct osm_switch_outlook outlook;

	osm_answer_list(v->answer, "routes");
	osm_each_node(v->request->fabric, node) {
		if (!osm_foresee_switch(&v->program, node, &outlook))
			continue;
		count_fields(v, ib_switch_info_layout(), node->ports,
			     node->switch_info, outlook.info);
		if (!outlook.blocks)
			continue;
		v->switches++;
		v->blocks += outlook.blocks;
		osm_answer_add(v->answer, "routes", osm_title("name", node),
			       osm_guid("guid", node->guid),
			       osm_integer("lids", outlook.lids),
			       osm_integer("blocks", outlook.blocks));
		osm_pager_step(v->pager, v->answer);
	}
}

static void list_links(struct preview *v)
{
	struct osm_port_outlook outlook;

	osm_answer_list(v->answer, "links");
	osm_each_port(v->request->fabric, port) {
		if (!osm_foresee_port(&v->program, port, &outlook))
			continue;
		count_fields(v, ib_port_info_layout(), port, port->info,
			     outlook.info);
		if (outlook.reregisters)
			count_setting(v, "client_reregister", port);
		if (outlook.lacks_vl_tables)
			count_setting(
				v, "SL2VL and VL arbitration, if they differ",
				port);
		if (!osm_is_first_end(port) ||
		    !(outlook.comes_up || outlook.retrains))
			continue;
		v->links_up += outlook.comes_up;
		v->links_down += !outlook.comes_up;
		osm_answer_set(
			osm_answer_cable(osm_answer_row(v->answer, "links"),
					 port),
			osm_string("change", outlook.comes_up
						     ? "comes up"
						     : "goes down and up"));
		osm_pager_step(v->pager, v->answer);
	}
}

static void list_settings(struct preview *v)
{
	osm_answer_list(v->answer, "settings");
	osm_each_element(v->settings, struct setting, at) {
		osm_answer_add(v->answer, "settings",
			       osm_string("setting", at->name),
			       osm_integer("ports", at->ports),
			       osm_title("such_as", at->example->node),
			       osm_string("was", at->was),
			       osm_string("becomes", at->becomes));
		g_free(at->was);
		g_free(at->becomes);
	}
}

/* From each group's MGID to its values, both as text. */
static GHashTable *describe_groups(const osm_policy *policy)
{
	GHashTable *groups =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	const GArray *rules = osm_policy_groups(policy);
	char mgid[INET6_ADDRSTRLEN];

	osm_each_element(rules, const struct osm_group_rule, rule)
		g_hash_table_insert(
			groups,
			g_strdup(inet_ntop(AF_INET6, rule->mgid, mgid,
					   sizeof(mgid))),
			g_strdup_printf(
				"mtu=%u,rate=%u,sl=%u,Q_Key=0x%x,TClass=%u,FlowLabel=%u",
				rule->mtu, rule->rate, rule->sl, rule->qkey,
				rule->tclass, rule->flow_label));
	return groups;
}

/* Lists the groups whose members would have to join again. */
static void list_groups(struct preview *v)
{
	g_autoptr(GHashTable) before = describe_groups(v->in_force->policy),
			      after = describe_groups(v->request->policy);
	GHashTableIter all;
	void *mgid, *was;

	g_hash_table_iter_init(&all, before);
	while (g_hash_table_iter_next(&all, &mgid, &was)) {
		const char *becomes = g_hash_table_lookup(after, mgid);

		if (!g_strcmp0(was, becomes))
			continue;
		v->groups++;
		osm_answer_add(v->answer, "groups", osm_string("mgid", mgid),
			       osm_string("was", was),
			       osm_string("becomes", becomes));
	}
}

/* In the log these are mere news. Beforehand they may change the admin's mind.
 */
static void warn_of_routes(const struct osm_plan *plan, struct osm_notes *notes)
{
	for (unsigned i = 0; i < notes->count; i++)
		if (g_str_equal(notes->at[i].event, "routing.replaced"))
			notes->at[i].level = OSM_LOG_WARNING;
	if (plan->transition.may_deadlock)
		osm_note(
			notes, OSM_LOG_WARNING, "routing.mixed",
			"While old and new routes mix, a credit loop is not ruled out, so traffic may stall for a moment. Pick a quiet time.");
}

static void add_count(GPtrArray *parts, unsigned count, const char *before,
		      const char *one, const char *many)
{
	if (count)
		g_ptr_array_add(parts,
				g_strdup_printf("%s %u %s", before, count,
						count == 1 ? one : many));
}

static void summarize(struct preview *v)
{
	const struct osm_routes *routes = v->program.plan->routes;
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *list = NULL;

	add_count(parts, v->links_down, "interrupt", "live link", "live links");
	add_count(parts, v->links_up, "bring up", "link", "links");
	add_count(parts, v->lids, "set", "LID", "LIDs");
	add_count(parts, v->rekeyed_ports, "change the P_Keys of", "port",
		  "ports");
	add_count(parts, v->switches, "write routes to", "switch", "switches");
	add_count(parts, v->groups, "change", "multicast group",
		  "multicast groups");
	add_count(parts, v->settings->len, "change", "setting", "settings");
	g_ptr_array_add(parts, NULL);
	list = g_strjoinv(", ", (char **)parts->pdata);
	osm_answer_set(
		v->answer,
		osm_formatted(
			"summary", "A %s would %s.%s",
			v->in_force ? "reload" : "start",
			*list ? list : "write nothing to the fabric",
			v->switches && routes->is_provisional
				? " It would then improve the routes in the background."
				: ""));
}

void osm_preview(const struct osm_plan_request *request,
		 const struct osm_settings *in_force, struct osm_notes *notes,
		 JsonObject *answer, struct osm_pager *pager)
{
	g_autofree struct preview *v = g_new0(struct preview, 1);
	g_autoptr(GArray) settings =
		g_array_new(FALSE, FALSE, sizeof(struct setting));
	struct osm_plan plan = { 0 };

	v->request = request;
	v->in_force = in_force;
	v->program.fabric = (struct osm_fabric *)request->fabric;
	v->program.plan = &plan;
	v->program.config = request->config;
	v->answer = answer;
	v->pager = pager;
	v->settings = settings;
	if (in_force)
		list_options(v);
	if (osm_plan_make(&plan, request, notes)) {
		list_end_ports(v, "lids", list_lid);
		list_end_ports(v, "changes", list_keys);
		list_routes(v);
		list_links(v);
		list_settings(v);
		if (in_force)
			list_groups(v);
		warn_of_routes(&plan, notes);
		summarize(v);
	} else {
		osm_answer_refuse(
			answer,
			"there is no sound plan, so nothing would be written");
	}
	osm_answer_notes(answer, notes);
	osm_plan_clear(&plan);
}
