/* Reports the keys that are set but have no effect, the weightiest first. */
#include <fnmatch.h>
#include <string.h>

#include "complib/text.h"
#include "opensm/config/options.h"

enum { MAX_NAMED = 5 };

/*
 * Keys of NVIDIA's manager whose loss changes what a fabric does. Such a key
 * matters if it has the value `on`, or any but the number `usual`. With
 * neither, it matters if it is set to anything.
 */
static const struct nvidia_key {
	const char *pattern, *loss, *on;
	uint64_t usual;
} nvidia_keys[] = {
	{ "tenants_policy_enabled", "Only partitions keep tenants apart" },
	{ "service_name2key_map_file", "Service names are not tied to keys" },
	{ "sa_enhanced_trust_model", "See sa_proxy_joins and sa_max_groups" },
	{ "sa_etm_max_num_*", "See sa_max_groups and its like" },
	{ "sa_rate_threshold", "See sa_rate_limit" },
	{ "*_key_enable", "That key is not set on any device", "2" },
	{ "sharp_enabled", "SHARP is not switched on", "2" },
	{ "mlnx_congestion_control", "See congestion_control", "2" },
	{ "fast_recovery_enabled", "Only the manager repairs routes", "2" },
	{ "ar_mode", "There is no adaptive routing", "1" },
	{ "ar_mode", "There is no adaptive routing", "2" },
	{ "shield_mode", "Only the manager repairs routes", "1" },
	{ "shield_mode", "Only the manager repairs routes", "2" },
	{ "rtr_aguid_enable", "Routers get no alias GUIDs", "1" },
	{ "router_policy_enabled", "See prefix_routes_file" },
	{ "lids_per_rtr", "Routers get LIDs as hosts do" },
	{ "master_sm_lid", "The manager's port keeps the LID that it has" },
	{ "enable_sm_port_failover", "Run a standby on the other port" },
	{ "max_op_vls_*", "max_op_vls counts for every kind of port" },
	{ "max_neighbor_mtu", "Each link gets the MTU that its ends can do" },
	{ "default_mcg_*", "Give mtu= and rate= in the partitions" },
	{ "mc_*_root_guid", "Multicast roots are not chosen by hand" },
	{ "mc_roots_file", "Multicast roots are not chosen by hand" },
	{ "held_back_sw_file", "See osmctl drain" },
	{ "topo_config_enabled", "See osmctl verify --expect" },
	{ "device_configuration_file", "The file is not read" },
	{ "plugin_name", "There are no plugins" },
	{ "hm_*_action", "See isolate_bad_links and osmctl drain", "isolate" },
	{ "client_rereg_mode", "See no_clients_rereg", "0" },
	{ "override_create_mcg_sl", "Give sl= in the partitions",
	  .usual = 0xff },
	{ "max_rate_enum", "See use_original_extended_sa_rates_only",
	  .usual = 63 },
	{ "consolidate_ipv4_mask", "Each IPv4 group has its own MLID",
	  .usual = UINT32_MAX },
	{ "virt_default_hop_limit", "Virtual ports get the hop limit 2",
	  .usual = 2 },
	{ "aguid_default_hop_limit", "The hop limit cannot be chosen",
	  .usual = 1 },
};

static bool is_off(const char *value)
{
	uint64_t number;

	return !*value || !g_ascii_strcasecmp(value, "false") ||
	       g_str_equal(value, "(null)") ||
	       (osm_text_number(value, 10, &number) && !number);
}

static bool is_on(const struct nvidia_key *known, const char *value)
{
	uint64_t number;

	if (known->on)
		return g_str_equal(value, known->on);
	if (known->usual && osm_text_number(value, 10, &number))
		return number != known->usual;
	return !is_off(value);
}

/* What the site loses without the key; NULL if nothing that we know of. */
static const char *loss_of(const struct osm_unknown_key *key)
{
	g_autofree char *name = g_ascii_strdown(key->name, -1);

	for (size_t i = 0; i < G_N_ELEMENTS(nvidia_keys); i++) {
		const struct nvidia_key *known = &nvidia_keys[i];

		if (!fnmatch(known->pattern, name, 0) &&
		    is_on(known, key->value))
			return known->loss;
	}
	/* Templates name files that the site may not have. */
	if (g_str_has_suffix(name, "_policy_file") &&
	    g_file_test(key->value, G_FILE_TEST_EXISTS))
		return "The file is not read";
	return NULL;
}

static bool would_matter(const struct osm_config *config,
			 const struct osm_config *defaults, unsigned row)
{
	const struct osm_option *option = &osm_options[row];
	const char *value = config->texts[row];

	if (option->any_value_is_fine)
		return false;
	/* Templates name their own packagers' paths, whether used or not. */
	if (option->type == OSM_OPTION_PATH && option->initial)
		return g_file_test(value, G_FILE_TEST_EXISTS);
	return g_strcmp0(value, defaults->texts[row]);
}

/* Reports either the keys that matter or the others. */
static void report_known(const struct osm_config *config,
			 const struct osm_config *defaults, bool matter,
			 struct osm_notes *notes)
{
	for (unsigned i = 0; i < osm_n_options; i++) {
		const char *place = config->places[i];

		if (osm_options[i].is_ignored && (place || matter) &&
		    would_matter(config, defaults, i) == matter)
			osm_note(notes, matter ? OSM_LOG_WARNING : OSM_LOG_INFO,
				 "config.ignored",
				 "%s: %s has no meaning here. %s",
				 place ? place : config->texts[i],
				 osm_options[i].key, osm_options[i].help);
	}
}

/* Among many unknown keys, only a likely typing error gets its own warning. */
static bool needs_own_line(const struct osm_config *config,
			   const GArray *unknown,
			   const struct osm_unknown_key *key)
{
	return unknown->len <= MAX_NAMED ||
	       (key->is_near && !osm_config_place(config, key->nearest));
}

static void sum_up(const struct osm_config *config, const GPtrArray *keys,
		   struct osm_notes *notes)
{
	const struct osm_unknown_key **key = (void *)keys->pdata;
	g_autoptr(GString) first = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(keys->len, MAX_NAMED); i++)
		g_string_append_printf(first, " %s", key[i]->name);
	osm_note(
		notes, OSM_LOG_WARNING, "config.unknown",
		"%s: %u unknown key%s ignored, probably from NVIDIA's manager:%s%s.",
		config->config_file, keys->len,
		keys->len == 1 ? " is" : "s are", first->str,
		keys->len > MAX_NAMED ? " and more, which --check_config lists"
				      : "");
	for (unsigned i = 0; config->check_config && i < keys->len; i++)
		osm_note(notes, OSM_LOG_INFO, "config.unknown",
			 "%s:%u: %s is ignored.", config->config_file,
			 key[i]->line, key[i]->name);
}

void osm_config_report_ignored(const struct osm_config *config,
			       const struct osm_config *defaults,
			       const GArray *unknown, struct osm_notes *notes)
{
	struct osm_unknown_key *keys = (void *)unknown->data;
	g_autoptr(GPtrArray) rest = g_ptr_array_new();

	for (unsigned i = 0; i < unknown->len; i++) {
		const char *loss = loss_of(&keys[i]);

		if (loss)
			osm_note(
				notes, OSM_LOG_WARNING, "config.ignored",
				"%s:%u: %s is set, but only NVIDIA's manager has it. %s.",
				config->config_file, keys[i].line, keys[i].name,
				loss);
	}
	report_known(config, defaults, true, notes);
	for (unsigned i = 0; i < unknown->len; i++) {
		if (loss_of(&keys[i]))
			continue;
		if (needs_own_line(config, unknown, &keys[i]))
			osm_note(
				notes, OSM_LOG_WARNING, "config.unknown",
				"%s:%u: unknown key '%s' is ignored. The nearest is %s.",
				config->config_file, keys[i].line, keys[i].name,
				keys[i].nearest);
		else
			g_ptr_array_add(rest, &keys[i]);
	}
	if (rest->len)
		sum_up(config, rest, notes);
	if (config->check_config)
		report_known(config, defaults, false, notes);
}
