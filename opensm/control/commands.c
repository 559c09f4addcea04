/* The commands of osmctl and of the console. */
#include <arpa/inet.h>
#include <string.h>

#include "complib/rate.h"
#include "complib/text.h"
#include "opensm/control/parts.h"
#include "opensm/inspect/export.h"

const char *osm_state_name(enum ib_sm_state state)
{
	static const char *const names[] = { "inactive", "discovering",
					     "standby", "master" };

	return names[state];
}

static const char *remark_on(const struct osm_election *e,
			     const struct osm_peer *peer)
{
	if (e->state != IB_SM_MASTER)
		return peer->info.guid == e->master.info.guid ? "master" : NULL;
	if (osm_election_peer_differs(e, peer))
		return "has other partitions";
	return osm_feed_reader(&e->feed, peer->info.guid)
		       ? "has our state"
		       : "has no copy of our state";
}

void osm_list_faults(const struct osm_sm *sm, JsonObject *answer)
{
	g_autoptr(GPtrArray) faults = osm_faults_list(osm_sm_faults(sm));

	osm_answer_list(answer, "findings");
	osm_each_pointer(faults, const struct osm_fault, fault)
		osm_answer_add(
			answer, "findings",
			osm_string("level", osm_level_name(fault->level)),
			osm_string("event", fault->kind),
			osm_string("message", fault->message));
}

static unsigned priority_of(const struct osm_sm *sm)
{
	uint8_t info[IB_SMP_DATA_SIZE] = { 0 };

	osm_election_describe(osm_sm_status(sm).election, info);
	return IB_GET(info, sm_info, priority);
}

/* The subnet runs on without these, but the admin must hear of it. */
static bool can_store(const struct osm_sm *sm)
{
	const struct osm_faults *faults = osm_sm_faults(sm);

	return !osm_faults_count(faults, OSM_CHECK_LOG, OSM_LOG_WARNING) &&
	       !osm_faults_count(faults, OSM_CHECK_STATE, OSM_LOG_WARNING) &&
	       !osm_faults_count(faults, OSM_CHECK_TENANTS_FILE,
				 OSM_LOG_WARNING) &&
	       !osm_faults_count(faults, OSM_CHECK_JOURNAL, OSM_LOG_WARNING);
}

static void status(struct osm_call *call)
{
	const struct osm_sm *sm = call->sm;
	const struct osm_status now = osm_sm_status(sm);
	const struct osm_election *e = now.election;
	bool healthy =
		e->state == IB_SM_STANDBY
			? !osm_faults_count(osm_sm_faults(sm),
					    OSM_CHECK_STANDBY, OSM_LOG_ERROR)
			: now.verdict == OSM_SUBNET_UP;

	osm_answer_set(
		call->answer,
		osm_boolean("ok", healthy && !now.complaint && can_store(sm)),
		osm_string("state", osm_state_name(e->state)),
		osm_string("summary", now.summary),
		osm_string("version", PACKAGE_STRING),
		osm_guid("port_guid", now.port_guid),
		osm_integer("priority", priority_of(sm)),
		osm_integer("sweeps", now.tally.sweeps),
		osm_integer("repairs", now.tally.repairs));
	if (now.complaint)
		osm_answer_set(call->answer,
			       osm_string("complaint", now.complaint));
	osm_call_point_to_health(call);
	osm_list_faults(sm, call->answer);
	osm_list_drains(sm, call->answer);
	osm_answer_list(call->answer, "other_managers");
	osm_each_element(e->peers, const struct osm_peer, peer)
		osm_answer_add(call->answer, "other_managers",
			       osm_guid("port_guid", peer->info.guid),
			       osm_integer("lid", peer->lid),
			       osm_integer("priority", peer->info.priority),
			       osm_string("remark", remark_on(e, peer)));
}

static void add_verdict(struct osm_call *call, struct osm_pager *pager)
{
	osm_answer_for_page(call->evidence, call->answer, pager);
}

static void picture(struct osm_call *call)
{
	status(call);
	if (!call->evidence)
		call->evidence = osm_evidence_of(call->sm);
	call->add_to_answer = add_verdict;
}

static void add_group(void *answer, const uint8_t *record, unsigned members)
{
	char mgid[INET6_ADDRSTRLEN];
	struct ib_member_record group;

	ib_member_record_unpack(&group, record);
	osm_answer_add(answer, "groups",
		       osm_string("mgid", inet_ntop(AF_INET6, group.mgid, mgid,
						    sizeof(mgid))),
		       osm_hex("mlid", group.mlid),
		       osm_hex("pkey", group.pkey & IB_PKEY_BASE),
		       osm_integer("members", members),
		       osm_integer("mtu", 128U << MIN(group.mtu, IB_MTU_4096)),
		       osm_real("gbps", ib_rate_mbps(group.rate) / 1000.0),
		       osm_integer("sl", group.sl));
}

static void groups(struct osm_call *call)
{
	osm_answer_list(call->answer, "groups");
	osm_sa_each_group(osm_sm_status(call->sm).sa, add_group, call->answer);
}

static void inspect_topology(const struct osm_snapshot *snapshot, char **format,
			     JsonObject *answer, struct osm_pager *pager)
{
	osm_export(snapshot->view->fabric, *format, answer, pager);
}

/* An inspector sees only the arguments, so the format becomes one. */
static void topology(struct osm_call *call)
{
	*call->arguments = (char *)osm_call_flag(call, "format");
}

static void sweep(struct osm_call *call)
{
	bool light = !g_strcmp0(*call->arguments, "light");

	if (*call->arguments && !light &&
	    !g_str_equal(*call->arguments, "heavy")) {
		osm_answer_refuse(
			call->answer,
			"usage: a sweep is light or heavy; sweep_interval and sweep_on_trap turn sweeps off");
		return;
	}
	osm_sm_sweep(call->sm, !light);
	osm_call_await_sweep(call);
}

static void rebalance(struct osm_call *call)
{
	osm_sm_rebalance(call->sm);
	osm_call_await_sweep(call);
}

static void handover(struct osm_call *call)
{
	const struct osm_peer *successor =
		osm_election_successor(osm_sm_status(call->sm).election);

	if (!successor ||
	    osm_election_peer_differs(osm_sm_status(call->sm).election,
				      successor)) {
		osm_answer_refuse(
			call->answer,
			successor
				? "the standby has other partitions; give it our files and reload it"
				: "there is no standby to hand the subnet to");
		return;
	}
	osm_sm_hand_over(call->sm);
	call->awaits_handover = true;
}

/* Each level adds the next bit of log_flags to those before it. */
static const char *const levels[] = { "warning", "info", "verbose", "debug" };

static bool parse_log_flags(const char *word, uint64_t *flags)
{
	for (unsigned level = 0; level < G_N_ELEMENTS(levels); level++)
		if (!g_ascii_strcasecmp(word, levels[level])) {
			*flags = (2U << level) - 1;
			return true;
		}
	return osm_text_number(word, 10, flags) && *flags <= UINT8_MAX;
}

static void log_level(struct osm_call *call)
{
	unsigned *flags = osm_log_flags(osm_sm_log(call->sm));
	unsigned level = G_N_ELEMENTS(levels) - 1;
	uint64_t wanted = *flags;

	if (*call->arguments && !parse_log_flags(*call->arguments, &wanted)) {
		osm_answer_refuse(
			call->answer,
			"usage: expected warning, info, verbose, debug, or a value of log_flags");
		return;
	}
	*flags = wanted;
	while (level && !(wanted & 1U << level))
		level--;
	osm_answer_set(call->answer, osm_string("level", levels[level]),
		       osm_hex("log_flags", *flags));
}

static void priority(struct osm_call *call)
{
	uint64_t wanted;

	if (*call->arguments &&
	    (!osm_text_number(*call->arguments, 10, &wanted) || wanted > 15)) {
		osm_answer_refuse(call->answer,
				  "usage: a priority is a number from 0 to 15");
		return;
	}
	if (*call->arguments)
		osm_sm_set_priority(call->sm, wanted);
	osm_answer_set(call->answer,
		       osm_integer("priority", priority_of(call->sm)));
}

static void help(struct osm_call *call)
{
	const struct osm_command_help *each;

	for (unsigned i = 0; (each = osm_command_at(i)); i++)
		if (each->summary)
			osm_answer_add(call->answer, "commands",
				       osm_string("command", each->name),
				       osm_string("arguments", each->arguments),
				       osm_string("summary", each->summary));
}

static const struct osm_command commands[] = {
	{ .help = { "status", "",
		    "Show the manager's state and the faults that last" },
	  .old_names = "version",
	  .run = status,
	  .inspector = osm_inspect_troubles },
	{ .help = { "nodes", "[NODE...]", "List the switches and hosts",
		    OSM_FLAGS(
			    { "absent", NULL, "List those that have gone" }) },
	  .run = osm_command_absent,
	  .old_names = "querylid dump_portguid",
	  .max_arguments = UINT_MAX,
	  .needs_subnet = true,
	  .on_standby = OSM_COPY_OF_NODES,
	  .inspector = osm_inspect_nodes },
	{ .help = { "links", "[NODE[:PORT]...]", "List the cables",
		    OSM_FLAGS(
			    { "absent", NULL, "List those that have gone" }) },
	  .run = osm_command_absent,
	  .old_names = "portstatus",
	  .max_arguments = UINT_MAX,
	  .needs_subnet = true,
	  .on_standby = OSM_COPY_OF_NODES,
	  .inspector = osm_inspect_links },
	{ .help = { "partitions", "[PARTITION]",
		    "List the partitions, or the members of one",
		    OSM_FLAGS({ "node", "HOSTS",
				"List the partitions of these" }) },
	  .run = osm_command_partitions,
	  .max_arguments = 1,
	  .needs_subnet = true,
	  .on_standby = OSM_COPY_OF_NODES,
	  .inspector = osm_inspect_partitions },
	{ .help = { "groups", "", "List the multicast groups" },
	  .needs_subnet = true,
	  .on_standby = OSM_COPY_OF_NODES,
	  .run = groups },
	{ .help = { "events", "[NODE]",
		    "Show the latest events, or those of a time, a node or a kind",
		    OSM_FLAGS(
			    { "follow", NULL, "Go on printing new lines", 'f' },
			    { "since", "TIME",
			      "From then on, as in 10m, 03:00 or '2026-03-02 03:00'" },
			    { "until", "TIME", "Up to then" },
			    { "node", "NODE[:PORT]",
			      "Those that name or hit it" },
			    { "level", "LEVEL",
			      "Those of this level or a worse one" },
			    { "kind", "EVENT",
			      "Those such as link.down, or link" }) },
	  .max_arguments = 1,
	  .run = osm_command_events },
	{ .help = { "path", "FROM TO",
		    "Show the route between two nodes, or why they cannot talk" },
	  .min_arguments = 2,
	  .max_arguments = 2,
	  .needs_subnet = true,
	  .on_standby = OSM_COPY_OF_ROUTES,
	  .inspector = osm_inspect_path },
	{ .help = { "topology", "[--format FORMAT]",
		    "Print the fabric, or a dump, for other programs to read",
		    OSM_FLAGS({ "format", "FORMAT", OSM_EXPORT_FORMATS }) },
	  .needs_subnet = true,
	  .on_standby = OSM_COPY_OF_NODES,
	  .run = topology,
	  .inspector = inspect_topology },
	{ .help = { "reload", "[--dry-run]",
		    "Read the files anew, or show who would gain or lose which key",
		    OSM_FLAGS({ "dry-run", NULL, "Change nothing", 'n' }) },
	  .run = osm_command_reload },
	{ .help = { "sweep", "[light|heavy]",
		    "Look at the fabric now; heavy, the default, reads all again" },
	  .old_names = "resweep update_desc",
	  .max_arguments = 1,
	  .needs_subnet = true,
	  .run = sweep },
	{ .help = { "rebalance", "", "Route the whole fabric anew" },
	  .old_names = "reroute",
	  .needs_subnet = true,
	  .run = rebalance },
	{ .help = { "handover", "",
		    "Give the subnet to a standby, until a reload" },
	  .needs_subnet = true,
	  .run = handover },
	{ .help = { "priority", "[NUMBER]",
		    "Show the priority, or change it until a reload" },
	  .max_arguments = 1,
	  .run = priority },
	{ .help = { "log-level", "[LEVEL]",
		    "Show the level, or set warning, info, verbose or debug until a reload" },
	  .old_names = "loglevel",
	  .max_arguments = 1,
	  .run = log_level },
	{ .help = { "picture", "" },
	  .needs_subnet = true,
	  .run = picture,
	  .on_standby = OSM_COPY_OF_ROUTES,
	  .inspector = osm_inspect_picture },
	{ .help = { "help", "" },
	  .old_names = "?",
	  .max_arguments = 1,
	  .run = help },
	{},
};

/* Each ends with an empty row. */
static const struct osm_command *const tables[] = {
	commands,	    osm_health_commands, osm_partition_commands,
	osm_drain_commands, osm_port_commands,
};

static const struct osm_command *command_at(unsigned index)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		for (const struct osm_command *row = tables[i]; row->help.name;
		     row++)
			if (!index--)
				return row;
	return NULL;
}

const struct osm_command_help *osm_command_at(unsigned index)
{
	const struct osm_command *command = command_at(index);

	return command ? &command->help : NULL;
}

const struct osm_command *osm_command_find(const char *name)
{
	const struct osm_command *command;

	for (unsigned i = 0; (command = command_at(i)); i++) {
		const char *names = command->old_names;
		g_auto(GStrv) old_names =
			g_strsplit(names ? names : "", " ", 0);

		if (g_str_equal(name, command->help.name) ||
		    g_strv_contains((const char **)old_names, name))
			break;
	}
	return command;
}
