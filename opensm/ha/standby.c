/* A standby watches its master, by SMInfo and through the mirror. */
#include "opensm/ha/parts.h"

/* OpenSM's defaults count as unset, since sites' files spell them out. */
enum {
	USUAL_MS = 10000,
	USUAL_MISSES = 4,
	WEFT_MASTER_MS = 250,
	WEFT_MASTER_MISSES = 6,
	STALE_S = 10,
	TRAP_PERIOD_S = 5,
};

static osm_time poll_period(const struct osm_election *e)
{
	unsigned ms = osm_election_config(e)->sminfo_polling_timeout;

	if (e->other_master == OSM_WEFT_MASTER && ms == USUAL_MS)
		ms = WEFT_MASTER_MS;
	return OSM_MS(ms);
}

static osm_time silence_timeout(const struct osm_election *e)
{
	unsigned misses = osm_election_config(e)->polling_retry_number;

	if (e->other_master == OSM_WEFT_MASTER && misses == USUAL_MISSES)
		misses = WEFT_MASTER_MISSES;
	return poll_period(e) * MAX(misses, 1);
}

bool osm_election_hears_master(const struct osm_election *e)
{
	return e->mirror.master_guid &&
	       osm_election_now(e) - e->mirror.heard <
		       OSM_MS(WEFT_MASTER_MS * WEFT_MASTER_MISSES);
}

static void polled(void *data)
{
	struct osm_election *e = data;
	osm_time now = osm_election_now(e);
	struct ib_sm_info info;

	ib_sm_info_unpack(&info, e->sm_info.data);
	if (e->role != OSM_ROLE_STANDBY || e->sm_info.status ||
	    info.guid != e->master.info.guid)
		return;
	osm_peer_take_sm_info(&e->master, e->sm_info.data);
	/* A master that lacks some of our changes must not keep the subnet. */
	if (e->master.shares_charter &&
	    e->master.stamp.generation <
		    osm_charter_stamp(e->replica.tenants->charter).generation)
		e->defers = false;
	if (info.state == IB_SM_MASTER || info.state == IB_SM_DISCOVERING)
		e->watch.alive = now;
	/* A master that does not sweep would never learn that we outrank it. */
	if (info.state == IB_SM_MASTER && now >= e->watch.next_trap &&
	    !e->defers && !osm_election_is_outranked_by(e, &e->master)) {
		osm_election_send_trap(e, e->master.lid);
		e->watch.next_trap = now + OSM_SECONDS(TRAP_PERIOD_S);
	}
}

enum osm_likeness osm_election_compare_routing(const struct osm_election *e)
{
	const struct osm_settings *settings = e->replica.settings;
	const struct osm_mirror *mirror = &e->mirror;

	if (mirror->options_digest == settings->options_digest)
		return OSM_SAME;
	if (!mirror->options.digests)
		return OSM_MAY_DIFFER;
	return mirror->options.routing_digest == osm_routing_digest(settings)
		       ? OSM_SAME
		       : OSM_DIFFERENT;
}

static void compare_options(const struct osm_election *e,
			    struct osm_notes *notes)
{
	const struct osm_settings *settings = e->replica.settings;
	GHashTable *theirs = e->mirror.options.digests;
	g_autoptr(GString) keys = g_string_new(NULL);

	for (unsigned i = 0; theirs && i < settings->shape->len; i++) {
		const struct osm_shaping_option *ours = &g_array_index(
			settings->shape, struct osm_shaping_option, i);
		void *digest;

		if (g_hash_table_lookup_extended(theirs, ours->key, NULL,
						 &digest) &&
		    GPOINTER_TO_UINT(digest) != ours->digest)
			g_string_append_printf(
				keys, "%s%s", keys->len ? ", " : "", ours->key);
	}
	if (keys->len)
		osm_note(
			notes, OSM_LOG_WARNING, "sm.differs",
			"These options differ from the master's, so a takeover would change the fabric: %s. Give both the same values.",
			keys->str);
	/* The first release sends one digest, of just these options. */
	else if (!theirs && e->mirror.whole &&
		 e->mirror.options_digest != settings->options_digest)
		osm_note(
			notes, OSM_LOG_WARNING, "sm.differs",
			"Our lmc, subnet_prefix, M_Key or routing options differ from the master's, so a takeover would change the fabric.");
}

static enum osm_mirror_state judge_mirror(const struct osm_election *e)
{
	if (!e->mirror.whole)
		return OSM_MIRROR_EMPTY;
	return e->watch.alive - e->mirror.heard > OSM_SECONDS(STALE_S)
		       ? OSM_MIRROR_STALE
		       : OSM_MIRROR_WHOLE;
}

bool osm_election_partitions_differ(const struct osm_election *e)
{
	const struct osm_tenants *tenants = e->replica.tenants;

	return e->mirror.policy_differs ||
	       (tenants->masters && osm_tenants_file_differs(tenants));
}

static void report_faults(struct osm_election *e)
{
	g_auto(osm_notes) notes = { 0 };

	if (e->mirror.policy_differs)
		osm_note(
			&notes, OSM_LOG_ERROR, "sm.differs",
			"Our partitions differ from the master's, so a takeover would change who may talk. Give both the same rules.");
	else if (osm_election_partitions_differ(e))
		osm_note(
			&notes, OSM_LOG_ERROR, "sm.differs",
			"Our partitions differ from the master's file. A takeover keeps the master's, until the next reload. Give both the same file; it counts once the master is reloaded.");
	compare_options(e, &notes);
	if (e->watch.mirror == OSM_MIRROR_STALE)
		osm_note(
			&notes, OSM_LOG_ERROR, "sm.differs",
			"The master runs, but no longer shares its state. Give both the same sm_key, sa_key and allowed_sm_guids.");
	if (e->watch.differs && !notes.count &&
	    e->watch.mirror == OSM_MIRROR_WHOLE)
		osm_log_event(
			e->log, OSM_LOG_INFO, "sm.agrees",
			"Our partitions, options and keys agree with the master's again.");
	e->watch.differs = notes.count > 0;
	if (e->watch.mirror == OSM_MIRROR_WHOLE)
		osm_note(
			&notes, OSM_LOG_INFO, "sm.mirrored",
			"We hold a copy of the master's LIDs and SA records, and keep it up to date.");
	osm_faults_report(e->faults, OSM_CHECK_STANDBY, &notes);
}

static void report_status(struct osm_election *e)
{
	static const char *const remarks[] = {
		[OSM_MIRROR_EMPTY] = "",
		[OSM_MIRROR_WHOLE] = ", with a copy of its state",
		[OSM_MIRROR_STALE] = "; OUR COPY IS STALE",
	};
	g_autofree char *before = e->watch.status;

	e->watch.status = g_strdup_printf(
		"Standing by for 0x%016" PRIx64 "%s%s", e->master.info.guid,
		remarks[e->watch.mirror],
		osm_election_partitions_differ(e) ? "; OUR PARTITIONS DIFFER"
						  : "");
	if (g_strcmp0(before, e->watch.status) != 0)
		e->hooks.status(e->hooks.data, e->watch.status);
}

void osm_election_watch(struct osm_election *e)
{
	osm_time now = osm_election_now(e), left;

	/* It may die before we have copied its charter, which names it. */
	if (e->master.shares_charter)
		osm_tenants_note_manager(e->replica.tenants,
					 e->master.info.guid, true);
	e->watch.mirror = judge_mirror(e);
	report_faults(e);
	report_status(e);
	if (e->watch.mirror == OSM_MIRROR_WHOLE)
		e->hooks.copied(e->hooks.data);
	if (e->role != OSM_ROLE_STANDBY)
		return;
	if (e->mirror.master_guid == e->master.info.guid) {
		e->other_master = OSM_WEFT_MASTER;
		e->watch.alive = MAX(e->watch.alive, e->mirror.heard);
	} else if (e->mirror.master_is_foreign) {
		e->other_master = OSM_FOREIGN_MASTER;
	}
	left = e->watch.alive + silence_timeout(e) - now;
	if (left <= 0) {
		/* A standby that outranks us has had its time to take over. */
		if (e->master.info.state == IB_SM_STANDBY &&
		    e->watch.first_state != IB_SM_MASTER)
			e->passed_over = e->master.info.guid;
		osm_election_discover(e, "a silent master");
		return;
	}
	/* A master that only the mirror hears has no directed route. */
	if (e->master.smp.attr_id && now >= e->watch.next_poll &&
	    osm_election_send(e, &e->master, OSM_NO_ORDER, polled))
		e->watch.next_poll = now + poll_period(e);
	left = MIN(left, OSM_MS(WEFT_MASTER_MS));
	osm_timer_start(&e->timer, MIN(left, poll_period(e)));
}

void osm_election_stand_by(struct osm_election *e,
			   const struct osm_peer *master)
{
	bool is_new = e->master.info.guid != master->info.guid;

	if (is_new || e->state == IB_SM_MASTER)
		osm_log_event(
			e->log, OSM_LOG_INFO, "sm.standby",
			"Entering STANDBY state. Standing by, as the manager 0x%016" PRIx64
			" at LID %u has the subnet. Nothing is written while it answers.",
			master->info.guid, master->lid);
	if (e->mirror.master_guid != master->info.guid)
		osm_mirror_stop(&e->mirror);
	if (osm_feed_reader(&e->feed, master->info.guid))
		e->other_master = OSM_WEFT_MASTER;
	else if (is_new)
		e->other_master = OSM_UNKNOWN_MASTER;
	osm_election_enter(e, OSM_ROLE_STANDBY);
	e->master = *master;
	e->watch.first_state = master->info.state;
	e->watch.alive = e->watch.next_trap = osm_election_now(e);
	e->watch.next_poll = e->watch.alive + OSM_MS(WEFT_MASTER_MS);
	g_clear_pointer(&e->watch.status, g_free);
	osm_mirror_start(&e->mirror, master->lid);
	osm_election_watch(e);
}
