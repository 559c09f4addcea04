#include "opensm/manager/forecast.h"

#include "opensm/manager/parts.h"

enum { MAX_LOOKS = 3 };

/* Planning reads only the ports and the drains. */
static void copy_ledger(struct osm_ledger *copy,
			const struct osm_ledger *ledger)
{
	GHashTableIter all;
	void *record;

	*copy = osm_ledger_with_own_drains(ledger);
	copy->neighbors = copy->switches = NULL;
	copy->ports = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
					    NULL);
	g_hash_table_iter_init(&all, ledger->ports);
	while (g_hash_table_iter_next(&all, &record, NULL))
		g_hash_table_add(
			copy->ports,
			g_memdup2(record, sizeof(struct osm_port_record)));
}

static struct osm_forecast *new_forecast(const struct osm_sm *sm,
					 const struct osm_settings *settings)
{
	struct osm_forecast *forecast = g_new0(struct osm_forecast, 1);

	osm_settings_copy(&forecast->settings, settings);
	copy_ledger(&forecast->ledger, &sm->state.ledger);
	forecast->request = osm_round_request(sm, settings);
	forecast->request.ledger = &forecast->ledger;
	return forecast;
}

struct osm_forecast *osm_forecast_reload(const struct osm_sm *sm,
					 const struct osm_settings *settings)
{
	struct osm_forecast *forecast = new_forecast(sm, settings);

	osm_settings_copy(&forecast->in_force, &sm->settings);
	forecast->view = osm_view_ref(sm->term->view);
	forecast->proof = osm_proof_ref(sm->term->proof);
	forecast->avoided_ports = osm_damping_avoided_ports(sm);
	forecast->request.fabric = forecast->view->fabric;
	forecast->request.earlier = forecast->proof;
	forecast->request.avoided = forecast->avoided_ports;
	return forecast;
}

static void end_look(void *sm)
{
	((struct osm_sm *)sm)->phase = OSM_IDLE;
}

static void look(struct osm_sm *sm)
{
	osm_discovery_clear(&sm->round.discovery);
	sm->round.discovery = osm_round_discovery(sm);
	sm->round.discovery.only_reads = true;
	sm->round.discovery.asks_the_silent = true;
	sm->round.discovery.look_at = NULL;
	sm->round.discovery.done = end_look;
	sm->phase = OSM_DISCOVERING;
	osm_discover(&sm->round.discovery);
	while (sm->phase == OSM_DISCOVERING)
		g_main_context_iteration(NULL, TRUE);
}

static void note_master(struct osm_sm *sm, struct osm_notes *notes)
{
	const GArray *others = sm->round.discovery.other_sms;
	const struct osm_port *local = sm->fabric->local;

	if (OSM_PORT(local, capability_mask) & IB_CAP_IS_SM)
		osm_note(
			notes, OSM_LOG_WARNING, "preview.master",
			"A manager runs on this port. The preview shows what a start would write once it has stopped.");
	osm_each_element(others, const struct osm_other_sm, other) {
		if (other->info.state != IB_SM_MASTER)
			continue;
		sm->election.other_master = OSM_UNKNOWN_MASTER;
		osm_note(
			notes, OSM_LOG_WARNING, "preview.master",
			"The manager on %s runs the subnet, with priority %u. The preview shows what a takeover from it would write.",
			osm_port_label(other->port).text, other->info.priority);
	}
}

static bool read_fabric(struct osm_sm *sm, struct osm_notes *notes)
{
	const struct osm_discovery *discovery = &sm->round.discovery;
	const struct osm_port *local;

	for (unsigned i = 0; i < MAX_LOOKS; i++) {
		look(sm);
		if (!discovery->is_void)
			break;
	}
	osm_notes_append(notes, &discovery->faults);
	osm_notes_append(notes, &discovery->findings);
	local = sm->fabric->local;
	if (discovery->is_void || !local || (local->num && !local->peer)) {
		osm_note(
			notes, OSM_LOG_ERROR, "preview.unread",
			"The fabric could not be read from this port. Check its cable, and the m_key.");
		return false;
	}
	note_master(sm, notes);
	/* A manager that takes over keeps the LIDs, and so may keep the routes.
	 */
	if (!discovery->adopt && osm_round_discovery(sm).adopt)
		look(sm);
	if (discovery->adopted)
		osm_round_recognize_tables(sm);
	osm_fabric_renumber(sm->fabric);
	return true;
}

/* It takes no requests and is not announced, so no manager notices it. */
static bool attach_to_read(struct osm_sm *sm, struct osm_notes *notes,
			   GError **error)
{
	struct osm_bind_info info = { .mgmt_class = IB_CLASS_DR_SMP,
				      .class_version = IB_SMP_CLASS_VERSION };
	const char *capture = sm->settings.config->capture;
	ib_port_attr_t port;

	sm->vendor = osm_sm_vendor(sm->settings.config, sm->options.clock,
				   sm->options.sim, error);
	if (!sm->vendor || !osm_sm_choose_port(sm, &port, notes, error))
		return false;
	if (capture) {
		sm->capture = osm_capture_open(capture, sm->vendor,
					       sm->options.clock, error);
		if (!sm->capture)
			return false;
	}
	info.port_guid = sm->port_guid;
	sm->transport =
		osm_transport_new(sm->vendor, sm->options.clock, &info, error);
	return sm->transport;
}

/* A start applies a file that is new, and else keeps the stored policy. */
static bool find_policy(struct osm_sm *sm, struct osm_notes *notes)
{
	const struct osm_hosts hosts = { .fabric = sm->fabric,
					 .names = sm->settings.names };
	g_autoptr(osm_policy) policy = NULL;

	if (!osm_tenancy_open(sm, notes))
		return false;
	if (sm->tenants.own.is_due)
		policy = osm_tenants_try_file(
			&sm->tenants, sm->tenants.own.rules, &hosts, notes);
	if (policy)
		osm_settings_set_policy(&sm->settings, policy);
	return true;
}

struct osm_forecast *osm_forecast_start(const struct osm_sm_options *options,
					struct osm_config *config,
					struct osm_notes *notes)
{
	/* Only those parts of a manager that its first discovery needs. */
	struct osm_sm sm = { .options = *options, .fabric = osm_fabric_new() };
	struct osm_forecast *forecast = NULL;
	g_autoptr(GError) error = NULL;

	osm_state_peek(&sm.state, options->state_folder, config->guid);
	osm_ledger_add_secret(
		&sm.state.ledger,
		(struct osm_secret){ config->m_key, config->m_key_per_port });
	if (osm_settings_load(&sm.settings, config, sm.state.policy, true,
			      notes) &&
	    attach_to_read(&sm, notes, &error)) {
		osm_settings_copy(&sm.sweep.settings, &sm.settings);
		osm_sweep_configure_transport(&sm);
		if (read_fabric(&sm, notes) && find_policy(&sm, notes))
			forecast = new_forecast(&sm, &sm.settings);
	}
	if (error)
		osm_note(notes, OSM_LOG_ERROR, "sm.failed", "%s",
			 error->message);
	osm_transport_free(sm.transport);
	osm_capture_close(sm.capture);
	osm_vendor_delete(sm.vendor);
	osm_discovery_clear(&sm.round.discovery);
	if (forecast)
		forecast->request.fabric = forecast->fabric = sm.fabric;
	else
		osm_fabric_free(sm.fabric);
	osm_tenants_close(&sm.tenants);
	osm_state_close(&sm.state);
	osm_settings_clear(&sm.sweep.settings);
	osm_settings_clear(&sm.settings);
	return forecast;
}

void osm_forecast_free(struct osm_forecast *forecast)
{
	osm_settings_clear(&forecast->settings);
	osm_settings_clear(&forecast->in_force);
	g_hash_table_unref(forecast->ledger.ports);
	g_hash_table_unref(forecast->ledger.drains);
	osm_view_unref(forecast->view);
	g_clear_pointer(&forecast->fabric, osm_fabric_free);
	osm_proof_unref(forecast->proof);
	g_clear_pointer(&forecast->avoided_ports, g_array_unref);
	g_free(forecast);
}
