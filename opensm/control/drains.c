/* The commands that take traffic off switches and cables. */
#include "opensm/control/drains.h"

#include <inttypes.h>
#include <string.h>

#include "complib/names.h"
#include "opensm/fabric/link.h"
#include "opensm/plan/drains.h"

struct osm_drain *osm_drain_at(const struct osm_call *call,
			       struct osm_port_ref place)
{
	const char *note = g_hash_table_lookup(
		osm_sm_status(call->sm).ledger->drains, &place);

	return note ? osm_drain_read(note) : NULL;
}

static struct osm_label label_of(const struct osm_call *call,
				 struct osm_port_ref place)
{
	const struct osm_port *port =
		osm_fabric_port(osm_sm_status(call->sm).view->fabric, &place);
	g_autofree struct osm_drain *drain = osm_drain_at(call, place);
	struct osm_label node =
		port ? osm_phrase("%s", port->node->label)
		     : osm_phrase("\"%s\" (0x%016" PRIx64 ")",
				  drain ? drain->name : "", place.node_guid);

	return place.port ? osm_phrase("%s port %u", node.text, place.port)
			  : node;
}

void osm_tell_change(struct osm_call *call, const char *event,
		     struct osm_port_ref place, const char *state)
{
	const char *reason = osm_call_flag(call, "reason");
	const char *first = json_object_get_string_member_with_default(
		call->answer, "subject", NULL);
	struct osm_label label = label_of(call, place);
	g_autofree char *subject = first ? g_strconcat(first, " and more", NULL)
					 : g_strdup(label.text);

	osm_log_event(osm_sm_log(call->sm), OSM_LOG_INFO, event,
		      "%s is %s, by order of %s%s%s.", label.text, state,
		      call->user, reason ? ": " : "", reason ? reason : "");
	if (!first || !g_str_has_suffix(first, " and more"))
		osm_answer_set(call->answer, osm_string("subject", subject),
			       osm_string("state", state));
}

static void list_places(const GPtrArray *ports, JsonObject *answer)
{
	osm_each_pointer(ports, const struct osm_port, port)
		osm_answer_add(
			answer, "would_take_out", osm_title("name", port->node),
			osm_integer("port", port->num),
			osm_string(
				"to",
				port->peer
					? osm_node_title(port->peer->node).text
					: NULL));
}

/* Lists each other switch that would have fewer cables for its traffic. */
static void list_remains(const struct osm_status *now,
			 const struct osm_ledger *trial, const GPtrArray *ports,
			 JsonObject *answer)
{
	g_autoptr(GHashTable) touched = g_hash_table_new(NULL, NULL);
	unsigned all, before, after;

	osm_each_pointer(ports, const struct osm_port, place) {
		osm_each_port_of(place->node, port)
			if (port->peer && (port == place || !place->num))
				g_hash_table_add(touched, port->peer->node);
		if (place->num)
			g_hash_table_add(touched, place->node);
	}
	osm_answer_list(answer, "switches");
	osm_each_node(now->view->fabric, node) {
		if (!g_hash_table_contains(touched, node))
			continue;
		osm_drains_count_trunks(now->ledger, node, &all, &before);
		osm_drains_count_trunks(trial, node, &all, &after);
		if (after < before)
			osm_answer_add(answer, "switches",
				       osm_title("name", node),
				       osm_integer("cables_to_switches", all),
				       osm_integer("in_use", before),
				       osm_integer("would_be_in_use", after));
	}
}

static bool has_fit_reason(struct osm_call *call)
{
	const char *reason = osm_call_flag(call, "reason");

	return !reason || strlen(reason) <= OSM_MAX_REASON_BYTES ||
	       osm_answer_refuse(call->answer,
				 "usage: a reason has at most %u bytes",
				 OSM_MAX_REASON_BYTES);
}

bool osm_may_take_out(struct osm_call *call, const GPtrArray *ports,
		      bool spares_own_cables, bool *is_forced)
{
	const struct osm_status now = osm_sm_status(call->sm);
	const char *firm =
		osm_drain_note(&(struct osm_drain){ .kind = OSM_DRAIN_FORCED });
	bool is_dry_run = osm_call_flag(call, "dry-run");
	g_autoptr(GPtrArray) victims = NULL;
	g_autofree char *hosts = NULL;
	struct osm_ledger trial;

	if (!has_fit_reason(call))
		return false;
	trial = osm_ledger_with_own_drains(now.ledger);
	osm_each_pointer(ports, const struct osm_port, port) {
		struct osm_port_ref place = osm_port_ref_of(port);
		const char *note = g_hash_table_lookup(trial.drains, &place);

		if (spares_own_cables && !osm_joins_switches(port))
			note = firm;
		osm_ledger_drain(&trial, place, note ? note : "");
	}
	victims = osm_drains_victims(now.view->fabric, trial.drains);
	hosts = osm_fold_hosts(victims);
	*is_forced = victims->len;
	if (is_dry_run) {
		osm_answer_set(call->answer, osm_string("state", "unchanged"));
		list_places(ports, call->answer);
		list_remains(&now, &trial, ports, call->answer);
	}
	g_hash_table_unref(trial.drains);
	if (victims->len && !osm_call_flag(call, "force"))
		return osm_answer_refuse(
			call->answer,
			"that would cut off %s; --force does it even so",
			victims->len == 1 ? osm_port_label(*victims->pdata).text
					  : hosts);
	if (victims->len)
		osm_answer_set(call->answer, osm_string("cuts_off", hosts));
	return !is_dry_run;
}

static void drain(struct osm_call *call)
{
	const char *reason = osm_call_flag(call, "reason");
	g_auto(osm_selection) named = { 0 };
	bool is_forced;

	if (!osm_select_all(&named, osm_sm_status(call->sm).view,
			    call->arguments, call->answer))
		return;
	osm_each_pointer(named.ports, const struct osm_port, port)
		if (port->num && !port->peer) {
			osm_answer_refuse(call->answer, "%s has no link",
					  osm_port_label(port).text);
			return;
		}
	if (!osm_may_take_out(call, named.ports, false, &is_forced))
		return;
	osm_each_pointer(named.ports, const struct osm_port, port) {
		struct osm_port_ref place = osm_port_ref_of(port);
		g_autofree struct osm_drain *old = osm_drain_at(call, place);
		struct osm_drain new = {
			.kind = is_forced || (old &&
					      old->kind == OSM_DRAIN_FORCED)
					? OSM_DRAIN_FORCED
					: OSM_DRAIN_ORDERED,
			.is_disabled = old && old->is_disabled,
			.user = call->user,
			.reason = reason || !old ? reason : old->reason,
		};

		osm_tell_change(call, "drain.changed", place, "drained");
		osm_sm_drain(call->sm, place,
			     osm_sm_note_drain(call->sm, port, new));
	}
	osm_call_await_sweep(call);
}

/* A whole description counts too, though it may look like a list. */
static bool is_called(const char *word, const struct osm_names *list,
		      const char *name, uint64_t guid)
{
	return (*name && g_str_equal(word, name)) ||
	       (list && osm_names_match(list, name, guid, NULL));
}

/* Adds the drains that were made under that name. Returns whether it did. */
static bool recall_places(const struct osm_call *call, const char *word,
			  GHashTable *places)
{
	const struct osm_status now = osm_sm_status(call->sm);
	g_autofree char *stem = g_strdup(word);
	int number = osm_cut_port_number(stem);
	g_autoptr(osm_names) whole = osm_names_new(word, NULL);
	g_autoptr(osm_names) nodes = osm_names_new(stem, NULL);
	struct osm_port_ref *place;
	GHashTableIter all;
	bool found = false;
	void *note;

	g_hash_table_iter_init(&all, now.ledger->drains);
	while (g_hash_table_iter_next(&all, (void **)&place, &note)) {
		g_autofree struct osm_drain *drain =
			note ? osm_drain_read(note) : NULL;

		for (int is_far = 0; drain && is_far < 2; is_far++) {
			const struct osm_port_ref *end =
				is_far ? &drain->far : place;
			const char *name =
				is_far ? drain->far_name : drain->name;
			uint64_t guid = end->node_guid;
			/* A name alone means a switch, or an absent node's
			 * cable. */
			bool may_be_whole =
				!end->port ||
				!osm_fabric_port(now.view->fabric, end);

			if (guid && ((may_be_whole &&
				      is_called(word, whole, name, guid)) ||
				     (end->port == number &&
				      is_called(stem, nodes, name, guid)))) {
				osm_places_add(places, *place);
				found = true;
			}
		}
	}
	return found;
}

static void append_place(void *place, void *unused, void *array)
{
	g_array_append_vals(array, place, 1);
}

GArray *osm_find_places(struct osm_call *call, char **words)
{
	g_autoptr(GHashTable) places = osm_places_new();
	g_autoptr(JsonObject) unheard = json_object_new();
	GArray *array;

	if (!osm_check_port_words(words, call->answer))
		return NULL;
	for (; *words; words++) {
		bool is_recalled = recall_places(call, *words, places);
		g_auto(osm_selection) named = { 0 };

		if (!osm_select_all(&named, osm_sm_status(call->sm).view,
				    (char *[]){ *words, NULL },
				    is_recalled ? unheard : call->answer) &&
		    !is_recalled)
			return NULL;
		osm_each_pointer(named.ports, const struct osm_port, port) {
			osm_places_add(places, osm_port_ref_of(port));
			if (port->peer)
				osm_places_add(places,
					       osm_port_ref_of(port->peer));
		}
	}
	array = g_array_new(FALSE, FALSE, sizeof(struct osm_port_ref));
	g_hash_table_foreach(places, append_place, array);
	return array;
}

static bool is_there(const struct osm_call *call, struct osm_port_ref place)
{
	const struct osm_port *port =
		osm_fabric_port(osm_sm_status(call->sm).view->fabric, &place);

	return port && (port->peer || !place.port);
}

static void undrain(struct osm_call *call)
{
	g_autoptr(GArray) places = osm_find_places(call, call->arguments);
	bool is_disabled = false;

	for (unsigned i = 0; places && i < places->len; i++) {
		struct osm_port_ref place =
			g_array_index(places, struct osm_port_ref, i);
		g_autofree struct osm_drain *drain = osm_drain_at(call, place);

		is_disabled |= drain && drain->is_disabled;
		if (!drain || drain->is_disabled)
			continue;
		osm_tell_change(call, "drain.changed", place,
				is_there(call, place)
					? "in use again"
					: "no longer drained, but absent");
		osm_sm_drain(call->sm, place, NULL);
		osm_call_await_sweep(call);
	}
	if (is_disabled)
		osm_answer_refuse(
			call->answer,
			"a disabled port stays drained; use port enable first");
	else if (places && !call->awaited_sweep)
		osm_answer_refuse(
			call->answer,
			"'%s' is not among the drains that status lists",
			*call->arguments);
}

static struct osm_member text_or_null(const char *name, const char *text)
{
	return osm_string(name, *text ? text : NULL);
}

static int by_place(const void *a, const void *b)
{
	const struct osm_port_ref *x = a, *y = b;

	return x->node_guid == y->node_guid
		       ? x->port - y->port
		       : osm_compare_u64(&x->node_guid, &y->node_guid);
}

void osm_list_drains(const struct osm_sm *sm, JsonObject *answer)
{
	const struct osm_view *view = osm_sm_status(sm).view;
	GHashTable *drains = osm_sm_status(sm).ledger->drains;
	g_autoptr(GList) places =
		g_list_sort(g_hash_table_get_keys(drains), by_place);

	osm_answer_list(answer, "drains");
	for (GList *at = places; at; at = at->next) {
		const struct osm_port_ref *place = at->data;
		const char *note = g_hash_table_lookup(drains, place);
		const struct osm_port *port =
			view ? osm_fabric_port(view->fabric, place) : NULL;
		g_autofree struct osm_drain *drain = NULL;

		if (!note)
			continue;
		drain = osm_drain_read(note);
		osm_answer_add(
			answer, "drains",
			text_or_null("name",
				     port ? osm_node_title(port->node).text
					  : drain->name),
			osm_guid("guid", place->node_guid),
			osm_integer("port", place->port),
			text_or_null("to", drain->far_name),
			osm_string("state",
				   drain->is_disabled
					   ? "disabled"
					   : osm_drain_kind_name(drain->kind)),
			osm_date("since", drain->since),
			text_or_null("user", drain->user),
			text_or_null("reason", drain->reason));
	}
}

const struct osm_command osm_drain_commands[] = {
	{ .help = { "drain", "NODE[:PORT]...",
		    "Move all traffic off switches or cables",
		    OSM_DRAIN_FLAGS },
	  .min_arguments = 1,
	  .max_arguments = UINT_MAX,
	  .needs_subnet = true,
	  .run = drain },
	{ .help = { "undrain", "NODE[:PORT]...", "Let traffic use them again" },
	  .min_arguments = 1,
	  .max_arguments = UINT_MAX,
	  .needs_subnet = true,
	  .run = undrain },
	{},
};
