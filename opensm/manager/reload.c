/* Reads the files again on a worker, and puts them in force if all are valid.
 */
#include "opensm/manager/parts.h"

static void clear_reload(void *data)
{
	struct osm_reload *reload = data;

	g_clear_pointer(&reload->job, osm_job_cancel);
	g_clear_pointer(&reload->receipt, osm_receipt_unref);
	g_free(reload->who);
	osm_notes_clear(&reload->notes);
	osm_settings_clear(&reload->settings);
	osm_settings_clear(&reload->in_force);
}

struct osm_reload *osm_reload_ref(struct osm_reload *reload)
{
	return g_rc_box_acquire(reload);
}

void osm_reload_unref(struct osm_reload *reload)
{
	g_rc_box_release_full(reload, clear_reload);
}

static void read_files(void *data, const atomic_bool *cancelled)
{
	struct osm_reload *reload = data;
	const struct osm_settings *in_force = &reload->in_force;
	struct osm_notes *notes = &reload->notes;
	g_autoptr(osm_config) config =
		osm_config_load(reload->sm->options.argv, notes);

	if (!config ||
	    !osm_config_can_replace(in_force->config, config, notes) ||
	    !osm_settings_load(&reload->settings, config, in_force->policy,
			       false, notes))
		osm_settings_clear(&reload->settings);
}

static void start_reading(struct osm_sm *sm, struct osm_reload *reload,
			  void (*done)(void *reload))
{
	reload->sm = sm;
	osm_settings_copy(&reload->in_force, &sm->settings);
	osm_settings_set_policy(&reload->in_force, sm->tenants.bound_file);
	reload->job =
		osm_job_start(sm->options.clock, read_files, done, reload);
}

static void give_verdict(void *data)
{
	struct osm_reload *reload = data;

	reload->job = NULL;
	reload->verdict =
		reload->settings.config ? OSM_FILES_VALID : OSM_FILES_REFUSED;
}

/* The policy of the file with the edits. A clash refuses the reload. */
static struct osm_policy *try_with_edits(struct osm_reload *reload,
					 struct osm_notes *notes)
{
	const struct osm_tenants *t = &reload->sm->tenants;
	struct osm_hosts hosts = t->hosts(t->data);
	struct osm_policy *policy = NULL;

	hosts.names = reload->settings.names;
	if (reload->settings.config)
		policy = osm_tenants_try_file(t, reload->settings.policy,
					      &hosts, notes);
	if (!policy)
		osm_settings_clear(&reload->settings);
	return policy;
}

static void end_trial(void *data)
{
	struct osm_reload *reload = data;
	g_autoptr(osm_policy) policy = try_with_edits(reload, &reload->notes);

	if (policy)
		osm_settings_set_policy(&reload->settings, policy);
	give_verdict(reload);
}

struct osm_reload *osm_sm_try_reload(struct osm_sm *sm)
{
	struct osm_reload *reload = g_rc_box_new0(struct osm_reload);

	start_reading(sm, reload, end_trial);
	return reload;
}

/* A log that cannot be opened is the last thing that can refuse a reload. */
static void reopen_log(struct osm_sm *sm, struct osm_reload *reload)
{
	struct osm_log_options log =
		osm_sm_log_options(reload->settings.config);
	g_autoptr(GError) error = NULL;

	if (osm_log_reopen(sm->log, &log, &error))
		return;
	osm_note(&reload->notes, OSM_LOG_ERROR, "config.error", "%s",
		 error->message);
	osm_settings_clear(&reload->settings);
}

static void take_partitions(struct osm_sm *sm, struct osm_reload *reload)
{
	g_autoptr(osm_policy) old = osm_policy_ref(sm->tenants.policy);
	struct osm_policy *file = reload->settings.policy;

	if (!osm_sm_takes_edits(sm)) {
		osm_tenants_note_file(&sm->tenants, file, !sm->tenants.masters);
		return;
	}
	osm_tenants_apply_file(&sm->tenants, file,
			       reload->who ? reload->who : "a reload",
			       &reload->notes);
	reload->receipt = osm_edits_follow_reload(sm, old);
}

static void put_in_force(void *data)
{
	g_autoptr(osm_reload) reload = data;
	struct osm_sm *sm = reload->sm;
	g_auto(osm_notes) of_trial = { 0 };

	osm_policy_unref(try_with_edits(reload, &of_trial));
	/* The warnings of a file that is taken come again, as faults. */
	if (reload->settings.config)
		reopen_log(sm, reload);
	else
		osm_notes_append(&reload->notes, &of_trial);
	give_verdict(reload);
	sm->tally.reloads++;
	osm_sm_judge_files(sm, &reload->notes);
	if (reload->verdict == OSM_FILES_VALID) {
		sm->election.defers = false;
		sm->election.priority = -1;
		osm_settings_copy(&sm->settings, &reload->settings);
		take_partitions(sm, reload);
		osm_sm_set_tap(sm);
		osm_sa_reloaded(sm->sa);
		osm_log_event(sm->log, OSM_LOG_INFO, "reload.done",
			      "The files are read anew, and are in force.");
	} else {
		osm_log_event(
			sm->log, OSM_LOG_ERROR, "reload.refused",
			"Nothing has changed. Mend the files, and reload again.");
	}
	osm_sweep_request(sm, OSM_LOOK_HEAVY, "a reload", 0);
	reload->sweep_number = sm->tally.sweeps_begun + 1;

	sm->reload = g_steal_pointer(&sm->next_reload);
	if (sm->reload)
		start_reading(sm, sm->reload, put_in_force);
	else if (sm->options.reloaded)
		sm->options.reloaded(sm->options.data);
}

struct osm_reload *osm_sm_reload(struct osm_sm *sm)
{
	if (!sm->reload && sm->phase != OSM_STOPPING) {
		sm->reload = g_rc_box_new0(struct osm_reload);
		start_reading(sm, sm->reload, put_in_force);
		return sm->reload;
	}
	/* The reload at work may have read a file before its latest change. */
	if (!sm->next_reload)
		sm->next_reload = g_rc_box_new0(struct osm_reload);
	return sm->next_reload;
}

void osm_sm_drop_reloads(struct osm_sm *sm)
{
	if (sm->reload)
		g_clear_pointer(&sm->reload->job, osm_job_cancel);
	g_clear_pointer(&sm->reload, osm_reload_unref);
	g_clear_pointer(&sm->next_reload, osm_reload_unref);
}
