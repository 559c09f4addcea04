/* The command line: each thing that opensm can be asked to do. */
#include <inttypes.h>
#include <stdio.h>

#include "iba/mad.h"
#include "opensm/api/api.h"
#include "opensm/config/settings.h"
#include "opensm/inspect/preview.h"
#include "opensm/manager/forecast.h"
#include "opensm/service/service.h"
#include "opensm/state/state.h"
#include "opensm/tenants/tenants.h"

static void print_port(const ib_port_attr_t *port)
{
	static const char *const layers[] = { "InfiniBand", "Ethernet",
					      "unknown" };
	static const char *const states[] = { "unknown", "Down", "Init",
					      "Armed", "Active" };

	printf("0x%016" PRIx64 " %s port %u: %s, %s, LID %u%s, P_Keys",
	       port->port_guid, port->ca_name, port->port_num,
	       layers[port->link_layer],
	       states[MIN(port->link_state, IB_STATE_ACTIVE)], port->lid,
	       port->cap_mask & IB_CAP_SM_DISABLED ? ", no SMPs" : "");
	for (uint32_t i = 0; i < port->num_pkeys; i++)
		if (port->p_pkey_table[i] & IB_PKEY_BASE)
			printf(" 0x%04x", port->p_pkey_table[i]);
	putchar('\n');
}

static void list_ports(const struct osm_config *config, struct osm_notes *notes,
		       GError **error)
{
	g_autoptr(osm_clock) clock = osm_clock_new_real(NULL);
	g_autoptr(osm_vendor) vendor =
		osm_sm_vendor(config, clock, NULL, error);
	g_autoptr(GArray) ports =
		vendor ? osm_local_ports(vendor, error) : NULL;

	for (unsigned i = 0; ports && i < ports->len; i++)
		print_port(&g_array_index(ports, ib_port_attr_t, i));
	if (ports)
		osm_note_skipped_devices(vendor, notes);
	if (ports && !ports->len)
		puts("This machine has no RDMA port.");
}

/* As a reload would, so that what passes here is safe to reload. */
static void check_config(struct osm_config *config, struct osm_notes *notes)
{
	g_auto(osm_settings) settings = { 0 };
	g_autoptr(osm_policy) policy = NULL;
	struct osm_tenants tenants = { 0 };
	struct osm_state state;

	osm_state_peek(&state, osm_service_state_folder(config), config->guid);
	tenants.folder = state.folder;
	osm_config_check_files(config, notes);
	osm_api_check(config, notes);
	if (osm_settings_load(&settings, config, state.policy, false, notes) &&
	    osm_tenants_open(&tenants, notes))
		policy = osm_tenants_try_file(&tenants, settings.policy,
					      &(struct osm_hosts){ 0 }, notes);
	osm_tenants_close(&tenants);
	osm_state_close(&state);
	if (policy)
		puts(osm_policy_is_stated(policy)
			     ? "The configuration is valid."
			     : "The configuration is valid. It has no partitions, so all hosts may talk.");
}

static int preview(struct osm_config *config, struct osm_notes *notes)
{
	g_autoptr(osm_clock) clock = osm_clock_new_real(NULL);
	g_autoptr(JsonObject) answer =
		osm_answer_set(json_object_new(), osm_boolean("ok", true));
	g_autoptr(osm_forecast) forecast = osm_forecast_start(
		&(struct osm_sm_options){
			.clock = clock,
			.state_folder = osm_service_state_folder(config) },
		config, notes);
	g_autofree char *text = NULL;

	if (forecast) {
		osm_preview(&forecast->request, NULL, notes, answer, NULL);
	} else {
		osm_answer_refuse(answer, "there is nothing to preview");
		osm_answer_notes(answer, notes);
	}
	osm_notes_clear(notes);
	text = config->json ? osm_answer_json(answer) : osm_answer_text(answer);
	printf("%s", text);
	return json_object_get_boolean_member(answer, "ok") ? EXIT_SUCCESS
							    : EXIT_FAILURE;
}

static int run(const char *const *argv, struct osm_config *config,
	       struct osm_notes *notes)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;

	if (config->help) {
		text = osm_config_help();
		printf("%s", text);
	} else if (config->version) {
		text = g_strjoinv(", ", (char **)osm_vendor_backends());
		printf("%s (backends: %s)\n", PACKAGE_STRING, text);
		/* Configuration tools look for this line's first two words. */
		puts("OpenSM 3.3.23 is the release whose interface this has; the program is Weft.");
	} else if (config->check_config) {
		check_config(config, notes);
	} else if (config->create_config) {
		/* Private, as it holds keys. */
		text = osm_config_template(config);
		if (g_str_equal(config->create_config, "-") ||
		    g_str_has_prefix(config->create_config, "/dev/"))
			printf("%s", text);
		else
			g_file_set_contents_full(
				config->create_config, text, -1,
				G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error);
	} else if (config->preview) {
		return preview(config, notes);
	} else if (config->list_ports) {
		list_ports(config, notes, &error);
	} else {
		return osm_service_run(argv, config, notes);
	}
	if (error)
		osm_note(notes, OSM_LOG_ERROR, "sm.failed", "%s",
			 error->message);
	return notes->errors ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	g_auto(osm_notes) notes = { 0 };
	g_autoptr(osm_config) config =
		osm_config_load((const char **)argv, &notes);
	int status = config ? run((const char **)argv, config, &notes)
			    : EXIT_FAILURE;
	g_autofree char *text = osm_notes_text(&notes);

	(void)fputs(text, stderr);
	return status;
}
