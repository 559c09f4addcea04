/* The command that edits partitions, and the answer to an edit. */
#include <string.h>

#include "complib/text.h"
#include "opensm/control/parts.h"
#include "opensm/inspect/audit.h"

static const struct verb {
	const char *name, *arguments;
	enum osm_edit_action action;
	bool names_partition, needs_members, takes_members;
} verbs[] = {
	{ "create", "NAME [MEMBER...] [--pkey KEY] [--ipoib] [--exclusive]",
	  OSM_EDIT_CREATE, true, false, true },
	{ "add", "NAME MEMBER... [--limited]", OSM_EDIT_ADD, true, true, true },
	{ "remove", "NAME MEMBER...", OSM_EDIT_REMOVE, true, true, true },
	{ "delete", "NAME", OSM_EDIT_DELETE, true },
	{ "unbind", "HOST...", OSM_EDIT_UNBIND, false, true, true },
	{ "confirm", "", OSM_EDIT_CONFIRM },
};

void osm_call_tell_receipt(struct osm_call *call, struct osm_pager *pager)
{
	const struct osm_receipt *receipt = call->receipt;
	bool is_reload =
		call->command && call->command->run == osm_command_reload;
	JsonObject *answer = call->answer;
	static const char *const outcomes[] = {
		[OSM_PORT_DONE] = "done",
		[OSM_PORT_ABSENT] = "absent",
		[OSM_PORT_FAILED] = "not taken",
		[OSM_PORT_NEWCOMER] = "left out: it only claims the name",
	};

	if (receipt->message)
		osm_answer_refuse(answer, "%s", receipt->message);
	if (receipt->outcome != OSM_EDIT_DONE &&
	    receipt->outcome != OSM_EDIT_INCOMPLETE)
		return;
	if (receipt->pkey)
		osm_answer_set(answer, osm_string("partition", receipt->name),
			       osm_hex("pkey", receipt->pkey));
	osm_answer_set(answer,
		       osm_integer("generation", receipt->stamp.generation),
		       osm_integer("standbys_with_it", receipt->n_copies),
		       osm_integer("managers_without_it",
				   receipt->n_managers_without));
	osm_each_element(receipt->ports, const struct osm_edited_port, port) {
		/* A reload may move thousands, and the log has them. */
		if (is_reload && port->outcome != OSM_PORT_FAILED)
			continue;
		osm_answer_add(
			answer, "ports", osm_string("name", port->name),
			osm_guid("port_guid", port->guid),
			osm_string("was", osm_membership_name(port->was)),
			osm_string("is", osm_membership_name(port->is)),
			osm_string("outcome", outcomes[port->outcome]));
	}
}

/* A key may be written with its membership bit, as tools show it. */
static bool parse_pkey(const char *text, uint16_t *pkey)
{
	uint64_t number;

	if (!osm_text_number(text, 10, &number) || number > UINT16_MAX)
		return false;
	*pkey = number & IB_PKEY_BASE;
	return *pkey;
}

static bool fits(const struct osm_call *call, const struct verb *verb)
{
	unsigned count = g_strv_length(call->arguments + 1);
	bool is_limited = osm_call_flag(call, "limited");

	return count >= (unsigned)verb->names_partition + verb->needs_members &&
	       (verb->takes_members || count == verb->names_partition) &&
	       (verb->action == OSM_EDIT_CREATE ||
		g_hash_table_size(call->flags) ==
			(is_limited && verb->action == OSM_EDIT_ADD));
}

static void edit(struct osm_call *call, const struct verb *verb)
{
	char **words = call->arguments + 1 + verb->names_partition;
	const char *pkey = osm_call_flag(call, "pkey");
	g_autofree struct osm_edit_member *members =
		g_new0(struct osm_edit_member, g_strv_length(words));
	struct osm_edit edit = {
		.action = verb->action,
		.name = verb->names_partition ? call->arguments[1] : NULL,
		.has_ipoib = osm_call_flag(call, "ipoib"),
		.is_at_index0 = osm_call_flag(call, "index0"),
		.is_exclusive = osm_call_flag(call, "exclusive"),
		.members = members,
		.n_members = g_strv_length(words),
		.who = call->user,
	};

	if (pkey && !parse_pkey(pkey, &edit.pkey)) {
		osm_answer_refuse(call->answer,
				  "usage: a P_Key is from 0x0001 to 0x7ffe");
		return;
	}
	if (edit.name && verb->action != OSM_EDIT_CREATE &&
	    parse_pkey(edit.name, &edit.pkey))
		edit.name = NULL;
	for (unsigned i = 0; words[i]; i++)
		members[i] = (struct osm_edit_member){
			.names = words[i],
			.membership = osm_call_flag(call, "limited")
					      ? OSM_MEMBER_LIMITED
					      : OSM_MEMBER_FULL
		};
	call->receipt = osm_sm_edit(call->sm, &edit);
	call->add_to_answer = osm_call_tell_receipt;
}

static void print_policy(struct osm_call *call, struct osm_pager *pager)
{
	g_autofree char *rules =
		g_str_equal(*call->arguments, "export")
			? osm_policy_export(call->policy)
			: g_strdup(osm_policy_text(call->policy));
	g_autofree char *text = g_utf8_make_valid(rules, -1);

	for (char *rest = g_strchomp(text); rest;) {
		json_array_add_string_element(
			osm_answer_list(call->answer, "lines"),
			strsep(&rest, "\n"));
		osm_pager_step(pager, call->answer);
	}
}

static void partition(struct osm_call *call)
{
	const struct osm_tenants *tenants = osm_sm_status(call->sm).tenants;
	const char *word = *call->arguments;
	const struct verb *verb = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
		verb = g_str_equal(word, verbs[i].name) ? &verbs[i] : verb;
	if (!call->arguments[1] &&
	    (g_str_equal(word, "export") || g_str_equal(word, "file"))) {
		call->policy = osm_policy_ref(*word == 'e' ? tenants->policy
							   : tenants->file);
		call->add_to_answer = print_policy;
	} else if (!verb) {
		osm_answer_refuse(
			call->answer,
			"usage: expected create, add, remove, delete, export, file, unbind or confirm");
	} else if (!fits(call, verb)) {
		osm_answer_refuse(call->answer, "usage: partition %s %s",
				  verb->name, verb->arguments);
	} else if (g_str_equal(call->user, OSM_CONSOLE_USER)) {
		osm_answer_refuse(
			call->answer,
			"the console has no password, so it cannot edit partitions; use osmctl");
	} else {
		edit(call, verb);
	}
}

void osm_command_partitions(struct osm_call *call)
{
	if (!osm_call_flag(call, "node"))
		return;
	*call->arguments = (char *)osm_call_flag(call, "node");
	call->inspector = osm_inspect_memberships;
}

static void judge_audit(struct osm_call *call, struct osm_pager *pager)
{
	osm_audit(call->reading, call->answer, pager);
}

static void audit(struct osm_call *call)
{
	call->reading = osm_sm_audit(call->sm);
	call->add_to_answer = judge_audit;
}

const struct osm_command osm_partition_commands[] = {
	{ .help = { "partition",
		    "create|add|remove|delete NAME [MEMBER...] | unbind HOST... | confirm | export | file",
		    "Edit a partition; or export all, in the format of partitions.conf",
		    OSM_FLAGS({ "pkey", "KEY", "Create it with this P_Key" },
			      { "ipoib", NULL, "Create it with IPoIB's group" },
			      { "exclusive", NULL,
				"Its members may be in no other tenant" },
			      { "index0", NULL,
				"Its key is first in its members' tables" },
			      { "limited", NULL, "Add limited members" }) },
	  .min_arguments = 1,
	  .max_arguments = UINT_MAX,
	  .awaits_takeover = true,
	  .run = partition },
	{ .help = { "audit", "",
		    "Read all hosts' P_Keys back, and show which tenants can talk" },
	  .needs_subnet = true,
	  .run = audit },
	{},
};
