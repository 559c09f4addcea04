/* The roles, and who yields to whom after a discovery. */
#include "opensm/ha/parts.h"

enum { MAX_MIRROR_LAG_S = 2, JUST_NOW_MS = 400, MASTERS_FIRST = 32 };

/* Every change of role comes through here, and ends what the role rules out. */
void osm_election_enter(struct osm_election *e, enum osm_role role)
{
	static const enum ib_sm_state states[] = {
		[OSM_ROLE_INACTIVE] = IB_SM_NOT_ACTIVE,
		[OSM_ROLE_DISCOVERING] = IB_SM_DISCOVERING,
		[OSM_ROLE_STANDBY] = IB_SM_STANDBY,
		[OSM_ROLE_MASTER] = IB_SM_MASTER,
		[OSM_ROLE_YIELDING] = IB_SM_MASTER,
		[OSM_ROLE_LEAVING] = IB_SM_MASTER,
		[OSM_ROLE_GONE] = IB_SM_NOT_ACTIVE,
	};

	e->role = role;
	e->state = states[role];
	osm_timer_stop(&e->timer);
	if (e->state != IB_SM_MASTER)
		osm_feed_end(&e->feed);
	if (role == OSM_ROLE_STANDBY || role == OSM_ROLE_DISCOVERING)
		return;
	osm_mirror_stop(&e->mirror);
	osm_faults_report(e->faults, OSM_CHECK_STANDBY, NULL);
	e->watch.differs = false;
}

void osm_election_become_master(struct osm_election *e)
{
	const struct osm_mirror *mirror = &e->mirror;
	osm_time last_life = MAX(e->watch.alive, mirror->heard);

	if (e->handed_over_by || e->master.info.guid)
		osm_log_event(
			e->log, OSM_LOG_INFO, "sm.master",
			"Taking the subnet over from the manager 0x%016" PRIx64
			", %s.",
			e->handed_over_by ? e->handed_over_by
					  : e->master.info.guid,
			e->handed_over_by ? "which hands it over"
					  : "which is gone");
	/* A copy that had fallen behind would bring back what hosts have left.
	 */
	if (mirror->whole &&
	    last_life - mirror->whole < OSM_SECONDS(MAX_MIRROR_LAG_S))
		e->hooks.inherit(e->hooks.data, mirror->master.lid);
	else if (e->master.info.guid)
		osm_registry_empty(e->replica.registry);
	e->master = (struct osm_peer){ 0 };
	e->defers = false;
	osm_election_enter(e, OSM_ROLE_MASTER);
}

void osm_election_discover(struct osm_election *e, const char *cause)
{
	osm_election_enter(e, OSM_ROLE_DISCOVERING);
	e->hooks.sweep(e->hooks.data, cause, true);
}

void osm_election_suspend(struct osm_election *e)
{
	if (e->role == OSM_ROLE_MASTER)
		osm_election_enter(e, OSM_ROLE_DISCOVERING);
}

void osm_election_take_piece(struct osm_election *e,
			     const struct osm_mad_addr *from,
			     const uint8_t *mad, uint64_t asker)
{
	const struct osm_config *config = osm_election_config(e);
	struct osm_piece piece;

	osm_piece_unpack(&piece, mad);
	if (ib_is_response(mad))
		osm_mirror_take(&e->mirror, from, mad);
	else if (e->state != IB_SM_MASTER && piece.identity == config->sm_key &&
		 from->lid == e->mirror.master.lid)
		osm_mirror_wake(&e->mirror);
	else if (e->state == IB_SM_MASTER && piece.identity == config->sm_key &&
		 IB_GET(mad, sa_header, sm_key) == config->sa_key &&
		 (!asker || osm_config_allows_sm(config, asker)) &&
		 osm_feed_answer(&e->feed, from, mad, asker))
		e->hooks.sweep(e->hooks.data, "a new standby", false);
}

/* Without our key, it counts only as the master that our own port obeys. */
static bool is_credible(const struct osm_election *e,
			const struct osm_other_sm *other,
			const struct osm_port *local, struct osm_notes *notes)
{
	if (other->info.guid == other->port->guid &&
	    other->info.sm_key == osm_election_config(e)->sm_key)
		return true;
	osm_note_about(
		notes, osm_port_ref_of(other->port), OSM_LOG_WARNING,
		"sm.stranger",
		"The manager on %s lacks our SM_Key. Give both the same sm_key, or find out who runs it.",
		osm_port_label(other->port).text);
	return e->role != OSM_ROLE_MASTER &&
	       other->info.state == IB_SM_MASTER &&
	       OSM_PORT(local, sm_lid) == OSM_PORT(other->port, lid);
}

static struct osm_peer *find_peer(const GArray *peers, uint64_t guid)
{
	osm_each_element(peers, struct osm_peer, peer)
		if (peer->info.guid == guid)
			return peer;
	return NULL;
}

const struct osm_peer *osm_election_peer(const struct osm_election *e,
					 uint64_t guid)
{
	return find_peer(e->peers, guid);
}

static bool has_just_read_feed(const struct osm_election *e,
			       const struct osm_peer *peer)
{
	const struct osm_reader *reader =
		osm_feed_reader(&e->feed, peer->info.guid);

	return reader &&
	       osm_election_now(e) - reader->seen < OSM_MS(JUST_NOW_MS);
}

bool osm_election_has_rival(const struct osm_election *e)
{
	osm_each_peer(e, peer)
		if (peer->info.state == IB_SM_MASTER &&
		    !has_just_read_feed(e, peer))
			return true;
	return false;
}

/* One that read our feed a moment ago has had no time to be master. */
static bool has_just_stood_by(const struct osm_election *e,
			      const struct osm_peer *peer)
{
	return peer->info.state == IB_SM_STANDBY && has_just_read_feed(e, peer);
}

/* Returns whether a peer may have been master since the last discovery. */
static bool update_peers(struct osm_election *e, const struct osm_discovery *d)
{
	GArray *peers = g_array_new(FALSE, FALSE, sizeof(struct osm_peer));
	g_auto(osm_notes) notes = { 0 };
	bool may_have_ruled = false;

	osm_each_element(d->other_sms, const struct osm_other_sm, other) {
		struct osm_peer peer = {
			.smp = osm_port_smp(other->port, IB_SMP_SM_INFO, NULL),
			.lid = OSM_PORT(other->port, lid),
			.since = osm_election_now(e),
		};

		osm_peer_take_sm_info(&peer, other->data);
		/* The peer outlives the fabric's node. */
		peer.smp.queue = peer.smp.subject = NULL;
		if (is_credible(e, other, d->fabric->local, &notes))
			g_array_append_val(peers, peer);
	}
	osm_each_peer(e, was) {
		struct osm_peer *is = find_peer(peers, was->info.guid);

		if (!is)
			may_have_ruled |= !has_just_stood_by(e, was);
		else if (is->info.state == was->info.state)
			is->since = was->since;
		else
			may_have_ruled |= was->info.state == IB_SM_MASTER;
	}
	osm_faults_report(e->faults, OSM_CHECK_OTHER_SMS, &notes);
	g_array_unref(e->peers);
	e->peers = peers;
	return may_have_ruled;
}

/* We yield to the peer with the highest claim. With 0, it has none. */
static unsigned claim_of(const struct osm_election *e,
			 const struct osm_peer *peer)
{
	bool is_higher = osm_election_is_outranked_by(e, peer);
	bool are_master = e->role == OSM_ROLE_MASTER;

	if (osm_election_config(e)->ignore_other_sm ||
	    peer->info.guid == e->handed_over_by ||
	    peer->info.state == IB_SM_NOT_ACTIVE)
		return 0;
	if (peer->info.state == IB_SM_MASTER && (is_higher || !are_master))
		return MASTERS_FIRST + peer->info.priority;
	if (is_higher && !are_master && peer->info.guid != e->passed_over)
		return 1 + peer->info.priority;
	return 0;
}

bool osm_election_decide(struct osm_election *e, const struct osm_discovery *d)
{
	unsigned sm_lid = OSM_PORT(d->fabric->local, sm_lid), best_claim = 0;
	bool another_may_have_ruled = update_peers(e, d);
	const struct osm_peer *best = NULL;

	e->own_lid = OSM_PORT(d->fabric->local, lid);
	osm_each_peer(e, peer) {
		if (claim_of(e, peer) > best_claim) {
			best_claim = claim_of(e, peer);
			best = peer;
		}
		if (peer->info.guid == e->handed_over_by)
			osm_election_send(e, peer, OSM_ACKNOWLEDGE, NULL);
	}
	if (best) {
		if (e->role == OSM_ROLE_MASTER)
			osm_election_send(e, best, OSM_HANDOVER, NULL);
		osm_election_stand_by(e, best);
	} else if (e->role == OSM_ROLE_MASTER) {
		if (d->in_charge && (another_may_have_ruled ||
				     (sm_lid && sm_lid != e->own_lid)))
			e->hooks.sweep(e->hooks.data, "another manager's work",
				       true);
	} else if (osm_election_hears_master(e)) {
		/* M_Keys or lost SMPs have hidden it from the discovery. */
		osm_election_stand_by(
			e,
			&(struct osm_peer){ .info.guid = e->mirror.master_guid,
					    .lid = e->mirror.master.lid });
	} else {
		osm_election_become_master(e);
	}
	e->handed_over_by = e->passed_over = 0;
	return e->role == OSM_ROLE_MASTER;
}

static void tick(void *data)
{
	struct osm_election *e = data;

	if (e->role == OSM_ROLE_STANDBY)
		osm_election_watch(e);
	else
		osm_election_go_on_yielding(e);
}

void osm_election_init(struct osm_election *e, struct osm_transport *transport)
{
	const struct osm_config *config = osm_election_config(e);

	e->priority = -1;
	e->transport = osm_transport_fork(transport);
	e->peers = g_array_new(FALSE, FALSE, sizeof(struct osm_peer));
	osm_timer_init(&e->timer, e->replica.clock, tick, e);
	osm_feed_init(&e->feed, &e->replica);
	osm_mirror_init(&e->mirror, &e->replica);
	osm_election_enter(e, config->sm_inactive ? OSM_ROLE_INACTIVE
						  : OSM_ROLE_DISCOVERING);
	if (!config->sm_inactive && !config->ignore_other_sm && !config->once)
		osm_mirror_start(&e->mirror, 0);
}

void osm_election_clear(struct osm_election *e)
{
	if (!e->peers)
		return;
	osm_election_enter(e, OSM_ROLE_GONE);
	g_clear_pointer(&e->peers, g_array_unref);
	g_clear_pointer(&e->watch.status, g_free);
}
