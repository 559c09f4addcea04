/* The commands for a bad cable: its counters, and the state of its ports. */
#include "opensm/control/drains.h"
#include "opensm/plan/drains.h"

/* How long an answer waits for a link. The fastest take this long to train. */
enum { TRAINING_S = 30 };

static bool await_zeroes(struct osm_call *call)
{
	unsigned failures;

	if (osm_agents_are_zeroing(osm_sm_status(call->sm).agents, &failures))
		return false;
	if (failures)
		osm_answer_refuse(
			call->answer,
			"%u port%s did not answer, so some counts stay",
			failures, failures == 1 ? "" : "s");
	return true;
}

static void zero_counters(struct osm_call *call)
{
	const struct osm_status now = osm_sm_status(call->sm);
	g_auto(osm_selection) named = { 0 };
	unsigned count = 0;

	if (!osm_select_all(&named, now.view, call->arguments, call->answer))
		return;
	osm_each_port(now.view->fabric, port) {
		bool is_named =
			osm_is_selected(&named, port) ||
			(port->peer && osm_is_selected(&named, port->peer));

		/* A port with no link counts if it has had one. */
		if (!is_named ||
		    !osm_view_guid(now.view, osm_end_port(port)->guid) ||
		    (!port->peer &&
		     !osm_counts_find(osm_agents_counts(now.agents), port)) ||
		    (now.settings->config->perfmgr_ignore_cas &&
		     port->node->info.node_type == IB_TYPE_CA))
			continue;
		osm_agents_zero(now.agents, port);
		count++;
	}
	osm_log_event(osm_sm_log(call->sm), OSM_LOG_INFO, "counters.zeroed",
		      "The counters of %u port%s are zeroed, by order of %s.",
		      count, count == 1 ? "" : "s", call->user);
	osm_answer_set(call->answer, osm_integer("ports_zeroed", count));
	call->finish = count ? await_zeroes : NULL;
}

static void counters(struct osm_call *call)
{
	bool zeroes = osm_call_flag(call, "zero"),
	     ranks = osm_call_flag(call, "errors");

	if (zeroes && ranks)
		osm_answer_refuse(call->answer,
				  "usage: give --errors or --zero, not both");
	else if (!osm_sm_status(call->sm).settings->config->perfmgr)
		osm_answer_refuse(
			call->answer,
			"no counters are collected; set perfmgr TRUE and reload");
	else if (zeroes)
		zero_counters(call);
	else
		call->inspector =
			ranks ? osm_inspect_errors : osm_inspect_counters;
}

static const char *name_state(const struct osm_port *port)
{
	if (!port || !port->known)
		return "unknown";
	if (OSM_PORT(port, phys_state) == IB_PHYS_DISABLED)
		return "disabled";
	if (osm_port_state(port) == IB_STATE_DOWN)
		return "no link";
	return osm_port_state(port) == IB_STATE_ACTIVE ? "active" : "link up";
}

/* Whether a link that was once there should be back soon. */
static bool is_training(const struct osm_call *call,
			const struct osm_port *port)
{
	return port && osm_port_state(port) != IB_STATE_ACTIVE &&
	       OSM_PORT(port, phys_state) != IB_PHYS_DISABLED &&
	       osm_ledger_cable(osm_sm_status(call->sm).ledger, port);
}

/* Answers with what the ports themselves say. */
static bool await_ports(struct osm_call *call)
{
	const struct osm_status now = osm_sm_status(call->sm);
	bool disables = g_str_equal(*call->arguments, "disable");
	bool has_failed =
		now.tally.failed_port_orders > call->failed_port_orders;

	osm_each_element(call->ports, const struct osm_port_ref, place)
		if (!disables && !has_failed &&
		    is_training(call, osm_fabric_port(now.fabric, place)) &&
		    osm_call_age(call) < OSM_SECONDS(TRAINING_S))
			return false;
	osm_each_element(call->ports, const struct osm_port_ref, place) {
		const struct osm_port *port =
			osm_fabric_port(now.fabric, place);

		has_failed |=
			disables != g_str_equal(name_state(port), "disabled");
		if (port)
			osm_answer_add(call->answer, "ports",
				       osm_title("name", port->node),
				       osm_integer("port", port->num),
				       osm_string("state", name_state(port)));
	}
	if (has_failed)
		osm_answer_refuse(call->answer,
				  "a switch has not obeyed; see the log");
	return true;
}

static void await_port(struct osm_call *call, struct osm_port_ref place)
{
	if (!call->ports)
		call->ports =
			g_array_new(FALSE, FALSE, sizeof(struct osm_port_ref));
	g_array_append_val(call->ports, place);
	call->failed_port_orders =
		osm_sm_status(call->sm).tally.failed_port_orders;
	call->finish = await_ports;
	osm_call_await_sweep(call);
}

static bool refuse_whole_switch(struct osm_call *call)
{
	return osm_answer_refuse(call->answer,
				 "usage: name a switch's port, as in leaf1:7");
}

static bool can_command(const struct osm_port *port, const bool *is_reached)
{
	return port && osm_is_switch(port->node) &&
	       is_reached[port->node->ports->id];
}

static bool reaches_most_hosts(const struct osm_fabric *fabric,
			       const bool *is_reached)
{
	int lead = 0;

	osm_each_port(fabric, port)
		if (osm_is_host_port(port))
			lead += is_reached[port->id] ? 1 : -1;
	return lead >= 0;
}

/*
 * Picks the end of each cable that is to get the order: a switch's, and one
 * that we still reach when all of these cables are down. False after a refusal.
 */
static bool choose_ends(struct osm_call *call, const GPtrArray *named,
			bool prefers_near, GPtrArray *ends)
{
	const struct osm_fabric *fabric = osm_sm_status(call->sm).view->fabric;
	g_autoptr(GHashTable) cables = osm_places_new();
	g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
	g_autofree bool *is_reached = NULL;
	bool keeps_us;

	for (unsigned i = 0; i < named->len; i++) {
		struct osm_port_ref place = osm_port_ref_of(named->pdata[i]);

		if (!place.port)
			return refuse_whole_switch(call);
		g_hash_table_insert(cables, g_memdup2(&place, sizeof(place)),
				    "");
	}
	is_reached = osm_drains_reach(fabric, cables);
	keeps_us = reaches_most_hosts(fabric, is_reached);
	for (unsigned i = 0; i < named->len; i++) {
		struct osm_port *port = named->pdata[i], *far = port->peer;

		if (!far && !osm_is_switch(port->node))
			return osm_answer_refuse(
				call->answer,
				"%s has no link; name the switch's port",
				osm_port_label(port).text);
		if (can_command(far, is_reached) &&
		    (!can_command(port, is_reached) ||
		     (prefers_near &&
		      far->node->path.hops < port->node->path.hops)))
			port = far;
		if (!keeps_us || !can_command(port, is_reached))
			return osm_answer_refuse(
				call->answer,
				"that would cut this manager off from %s, and even --force does not do that",
				keeps_us ? port->node->label : "most hosts");
		if (!g_hash_table_contains(chosen, port->peer) &&
		    g_hash_table_add(chosen, port))
			g_ptr_array_add(ends, port);
	}
	return true;
}

static void disable_port(struct osm_call *call, const struct osm_port *port)
{
	struct osm_port_ref place = osm_port_ref_of(port);
	const char *reason = osm_call_flag(call, "reason");
	g_autofree struct osm_drain *old = osm_drain_at(call, place);
	struct osm_drain drain =
		old ? *old
		    : (struct osm_drain){ .kind = OSM_DRAIN_WHILE_DISABLED };

	drain.is_disabled = true;
	drain.user = call->user;
	drain.reason = reason ? reason : drain.reason;
	osm_tell_change(call, "port.changed", place, "disabled");
	osm_sm_drain(call->sm, place, osm_sm_note_drain(call->sm, port, drain));
}

static bool refuse_disabled(struct osm_call *call)
{
	return osm_answer_refuse(
		call->answer, "that port is disabled; use port enable first");
}

static bool are_enabled(struct osm_call *call, const GPtrArray *ports)
{
	osm_each_pointer(ports, const struct osm_port, port)
		if (OSM_PORT(port, phys_state) == IB_PHYS_DISABLED)
			return refuse_disabled(call);
	return true;
}

/* The answer to a reset must not have to cross the cable that goes down. */
static void take_down(struct osm_call *call, bool is_reset)
{
	g_autoptr(GPtrArray) ends = g_ptr_array_new();
	g_auto(osm_selection) named = { 0 };
	bool is_forced;

	if (!osm_select_all(&named, osm_sm_status(call->sm).view,
			    call->arguments + 1, call->answer) ||
	    !choose_ends(call, named.ports, is_reset, ends) ||
	    (is_reset && !are_enabled(call, ends)) ||
	    !osm_may_take_out(call, ends, true, &is_forced))
		return;
	for (unsigned i = 0; i < ends->len; i++) {
		struct osm_port_ref place = osm_port_ref_of(ends->pdata[i]);

		if (is_reset) {
			osm_tell_change(call, "port.changed", place, "reset");
			osm_sm_retrain(call->sm, place);
		} else {
			disable_port(call, ends->pdata[i]);
		}
		await_port(call, place);
	}
}

/* A drain from before the port was disabled goes on. */
static void enable_port(struct osm_call *call, struct osm_port_ref place)
{
	const struct osm_port *port =
		osm_fabric_port(osm_sm_status(call->sm).fabric, &place);
	g_autofree struct osm_drain *drain = osm_drain_at(call, place);
	bool is_ours = drain && drain->is_disabled;

	if (!is_ours && !(port && osm_is_switch(port->node) &&
			  OSM_PORT(port, phys_state) == IB_PHYS_DISABLED))
		return;
	osm_tell_change(call, "port.changed", place, "enabled");
	if (is_ours) {
		drain->is_disabled = false;
		osm_sm_drain(call->sm, place,
			     drain->kind == OSM_DRAIN_WHILE_DISABLED
				     ? NULL
				     : osm_drain_note(drain));
		osm_sm_undamp(call->sm, drain->far);
	}
	osm_sm_undamp(call->sm, place);
	osm_sm_retrain(call->sm, place);
	await_port(call, place);
}

static void readmit_port(struct osm_call *call, struct osm_port_ref place)
{
	g_autofree struct osm_drain *drain = osm_drain_at(call, place);

	if (drain && drain->is_disabled) {
		refuse_disabled(call);
		return;
	}
	if (!osm_sm_undamp(call->sm, place) && !drain)
		return;
	osm_tell_change(call, "port.changed", place, "readmitted");
	osm_sm_drain(call->sm, place, NULL);
	osm_call_await_sweep(call);
}

static void bring_back(struct osm_call *call,
		       void (*each)(struct osm_call *call,
				    struct osm_port_ref place))
{
	g_autoptr(GArray) places = osm_find_places(call, call->arguments + 1);

	if (!places)
		return;
	osm_each_element(places, const struct osm_port_ref, place)
		if (!place->port) {
			refuse_whole_switch(call);
			return;
		}
	osm_each_element(places, const struct osm_port_ref, place)
		each(call, *place);
	if (!call->awaited_sweep)
		osm_answer_set(call->answer, osm_string("state", "unchanged"));
}

static void port(struct osm_call *call)
{
	const char *verb = *call->arguments;
	bool has_flags = g_hash_table_size(call->flags);

	if (g_str_equal(verb, "disable") || g_str_equal(verb, "reset"))
		take_down(call, g_str_equal(verb, "reset"));
	else if (g_str_equal(verb, "enable") && !has_flags)
		bring_back(call, enable_port);
	else if (g_str_equal(verb, "readmit") && !has_flags)
		bring_back(call, readmit_port);
	else
		osm_answer_refuse(
			call->answer,
			"usage: port takes disable or reset, with flags; or enable or readmit, with none");
}

const struct osm_command osm_port_commands[] = {
	{ .help = { "counters", "[NODE[:PORT]...]",
		    "List the ports' totals; for named nodes, each kind of error",
		    OSM_FLAGS(
			    { "errors", NULL,
			      "List the cables with errors, worst first" },
			    { "zero", NULL,
			      "Zero the counters at both ends of the cables" }) },
	  .old_names = "perfmgr",
	  .max_arguments = UINT_MAX,
	  .needs_subnet = true,
	  .run = counters },
	{ .help = { "port", "disable|enable|reset|readmit NODE:PORT...",
		    "Turn a link off or on, train it anew, or trust it again",
		    OSM_DRAIN_FLAGS },
	  .min_arguments = 2,
	  .max_arguments = UINT_MAX,
	  .needs_subnet = true,
	  .run = port },
	{},
};
