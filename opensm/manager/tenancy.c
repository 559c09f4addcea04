/* Ties the partitions in force to the manager's elections and sweeps. */
#include "opensm/fabric/vports.h"
#include "opensm/manager/parts.h"

static struct osm_hosts find_hosts(void *data)
{
	const struct osm_sm *sm = data;
	const struct osm_view *view = osm_sm_view(sm);

	return (struct osm_hosts){
		.fabric = sm->is_fabric_whole ? sm->fabric
			  : view	      ? view->fabric
					      : NULL,
		.view = view,
		.names = sm->settings.names,
	};
}

static void charter_changed(void *data)
{
	struct osm_sm *sm = data;
	bool is_new = sm->settings.policy != sm->tenants.policy;

	if (is_new)
		osm_settings_set_policy(&sm->settings, sm->tenants.policy);
	osm_sm_save(sm);
	osm_feed_wake_readers(&sm->election.feed);
	if (sm->term && !sm->is_fabric_whole && sm->phase != OSM_STOPPING &&
	    (is_new || sm->edits.receipts.length))
		osm_sweep_request(sm, OSM_LOOK_AT_KEYS, "the partitions", 0);
}

static void charter_saved(void *data)
{
	struct osm_sm *sm = data;

	osm_mirror_wake(&sm->election.mirror);
}

bool osm_tenancy_open(struct osm_sm *sm, struct osm_notes *notes)
{
	sm->tenants = (struct osm_tenants){
		.clock = sm->log ? sm->options.clock : NULL,
		.log = sm->log,
		.faults = sm->faults,
		.folder = sm->state.folder,
		.ledger = &sm->state.ledger,
		.changed = charter_changed,
		.saved = charter_saved,
		.hosts = find_hosts,
		.data = sm,
	};
	if (!osm_tenants_open(&sm->tenants, notes))
		return false;
	osm_tenants_start(&sm->tenants, sm->port_guid, sm->settings.policy,
			  sm->settings.policy != sm->state.policy);
	osm_settings_set_policy(&sm->settings, sm->tenants.policy);
	return true;
}

/* Whether some manager that may have ruled has not shown that we know all. */
static bool may_be_behind(const struct osm_sm *sm)
{
	osm_each_clause(sm->tenants.charter, OSM_MANAGER, manager) {
		const struct osm_peer *peer =
			osm_election_peer(&sm->election, manager->id);

		if (manager->id != sm->port_guid &&
		    !(peer &&
		      osm_charter_has_seen(sm->tenants.charter, peer->stamp)))
			return true;
	}
	return false;
}

/* A port testifies once: after that, its table is of our own making. */
static void summon(struct osm_port *port, bool again, GPtrArray *witnesses)
{
	bool is_live = osm_port_is_live(port);

	if (is_live && !port->pkeys_known)
		return;
	if (is_live && (again || !port->has_testified))
		g_ptr_array_add(witnesses, port);
	port->has_testified = true;
}

static void hear_witnesses(struct osm_sm *sm)
{
	const GPtrArray *scope = sm->round.discovery.scope.nodes;
	bool again = sm->next.reasons & OSM_LOOK_AFRESH;
	g_autoptr(GPtrArray) witnesses = g_ptr_array_new();

	osm_each_listed_node(scope ? scope : sm->fabric->nodes, node)
		osm_each_port_of(node, port) {
			if (!port->num || !osm_is_end_port(port))
				continue;
			summon(port, again, witnesses);
			osm_each_vport(port, vport)
				summon(vport, again, witnesses);
		}
	if (may_be_behind(sm))
		osm_tenants_hear_witnesses(&sm->tenants, witnesses);
	else
		osm_tenants_end_doubts(&sm->tenants);
}

static void note_managers(struct osm_sm *sm)
{
	const GArray *peers = sm->election.peers;

	osm_each_element(peers, const struct osm_peer, peer) {
		if (peer->shares_charter)
			osm_tenants_note_manager(&sm->tenants, sm->port_guid,
						 true);
		osm_tenants_note_manager(&sm->tenants, peer->info.guid,
					 peer->shares_charter);
	}
}

/* Our port may obey another manager, which we have never met. */
static void note_predecessor(struct osm_sm *sm)
{
	const struct osm_port *local = sm->fabric->local;

	if (sm->term->progress != OSM_UNPROGRAMMED)
		return;
	sm->term->follows_stranger = OSM_PORT(local, sm_lid) != 0;
	osm_each_port(sm->fabric, port) {
		if (!osm_is_end_port(port) ||
		    OSM_PORT(port, lid) != OSM_PORT(local, sm_lid))
			continue;
		sm->term->follows_stranger = false;
		if (port != local && sm->tenants.own.was_master &&
		    osm_port_is_live(local) &&
		    !osm_election_peer(&sm->election, port->guid))
			osm_tenants_note_manager(&sm->tenants, port->guid,
						 true);
	}
}

/* Only an admin's act makes a file count, so a takeover alone never does. */
static bool own_file_counts(const struct osm_sm *sm)
{
	const struct osm_tenants *t = &sm->tenants;

	if (!t->own.rules || sm->complaint)
		return t->own.rules && t->own.is_due;
	if (t->own.is_due ||
	    (!osm_tenants_file(t) && osm_policy_is_stated(t->own.rules)))
		return true;
	return osm_tenants_file_is_newer(t) &&
	       (t->is_back_with_new_file ||
		osm_feed_readers_have_file(&sm->election.feed, t->own.digest));
}

static void apply_own_file(struct osm_sm *sm)
{
	struct osm_tenants *t = &sm->tenants;
	g_auto(osm_notes) notes = { 0 };

	if (osm_tenants_apply_file(t, t->own.rules, NULL, &notes))
		return;
	osm_sm_judge_files(sm, &notes);
	osm_tenants_note_file(t, NULL, false);
}

void osm_tenancy_take_discovery(struct osm_sm *sm)
{
	struct osm_tenants *t = &sm->tenants;
	const struct osm_policy *before = sm->settings.policy;
	uint64_t revision = t->revision;

	sm->is_fabric_whole = true;
	note_predecessor(sm);
	osm_tenants_set_master(t, true);
	note_managers(sm);
	hear_witnesses(sm);
	if (own_file_counts(sm))
		apply_own_file(sm);
	t->is_back_with_new_file = false;
	sm->is_fabric_whole = false;
	/* The last master may have sent a change since this sweep began. */
	if (sm->term->progress == OSM_UNPROGRAMMED) {
		before = sm->sweep.settings.policy;
		revision = sm->sweep.revision;
	}
	if (revision == t->revision)
		return;
	if (before == sm->settings.policy) {
		if (sm->edits.receipts.length)
			osm_sweep_request(sm, OSM_LOOK_AT_KEYS,
					  "the partitions", 0);
		return;
	}
	osm_settings_set_policy(&sm->sweep.settings, t->policy);
	sm->sweep.revision = t->revision;
	sm->term->progress = MIN(sm->term->progress, OSM_UNSETTLED);
}

static void add_once(struct osm_scope *scope, struct osm_node *node,
		     GHashTable *added)
{
	if (g_hash_table_add(added, node))
		osm_scope_add(scope, node);
}

bool osm_tenancy_find_scope(const struct osm_sm *sm, struct osm_scope *scope)
{
	g_autoptr(GArray) guids = osm_policy_moved_ports(
		sm->term->view->settings.policy, sm->sweep.settings.policy,
		sm->port_guid);
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);

	if (!guids || sm->term->plan.has_vports)
		return false;
	add_once(scope, sm->fabric->local->node, added);
	osm_each_element(guids, uint64_t, guid) {
		const struct osm_port *port =
			g_hash_table_lookup(sm->fabric->by_port_guid, guid);

		if (port && port->peer)
			add_once(scope, port->peer->node, added);
		if (port)
			add_once(scope, port->node, added);
	}
	return true;
}

void osm_tenancy_report(struct osm_sm *sm)
{
	const struct osm_discovery *discovery = &sm->round.discovery;
	struct osm_scope scope = discovery->scope;
	g_auto(osm_notes) notes = { 0 };

	osm_tenants_judge(&sm->tenants, &notes);
	osm_faults_report(sm->faults, OSM_CHECK_TENANTS, &notes);
	if (osm_faults_count(sm->faults, OSM_CHECK_NEWCOMERS, OSM_LOG_WARNING))
		scope = (struct osm_scope){ 0 };
	else if (sm->round.only_rekeys ||
		 (!discovery->learned && sm->sweep.reasons == OSM_LOOK_SURVEY))
		return;
	osm_tenants_find_newcomers(
		&sm->tenants, scope.nodes ? scope.nodes : sm->fabric->nodes,
		&notes);
	osm_faults_report_on(sm->faults, OSM_CHECK_NEWCOMERS, scope.guids,
			     &notes);
}
