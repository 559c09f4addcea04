/* Puts defaults, opensm.conf and flags together, and judges the whole. */
#include <gio/gio.h>
#include <string.h>

#include "opensm/config/options.h"
#include "opensm/log/log.h"

#define DEFAULT_FILE SYSCONFDIR "/opensm/opensm.conf"

static void clear_line(void *data)
{
	g_free(((struct osm_config_line *)data)->text);
}

static struct osm_config *new_config(struct osm_notes *notes)
{
	struct osm_config *config = g_atomic_rc_box_new0(struct osm_config);

	config->texts = g_new0(char *, osm_n_options);
	config->places = g_new0(char *, osm_n_options);
	config->partition_lines =
		g_array_new(FALSE, FALSE, sizeof(struct osm_config_line));
	g_array_set_clear_func(config->partition_lines, clear_line);
	for (unsigned i = 0; i < osm_n_options; i++)
		osm_config_set(config, &osm_options[i], osm_options[i].initial,
			       NULL, notes);
	return config;
}

struct osm_config *osm_config_ref(struct osm_config *config)
{
	return g_atomic_rc_box_acquire(config);
}

static void clear_config(void *data)
{
	struct osm_config *config = data;

	for (unsigned i = 0; i < osm_n_options; i++) {
		g_free(config->texts[i]);
		g_free(config->places[i]);
	}
	g_free(config->texts);
	g_free(config->places);
	g_array_unref(config->partition_lines);
}

void osm_config_unref(struct osm_config *config)
{
	if (config)
		g_atomic_rc_box_release_full(config, clear_config);
}

static void apply_debug(struct osm_config *config, const char *level,
			struct osm_notes *notes)
{
	static const char *const keys[] = { "ignore_other_sm", "single_thread",
					    "force_log_flush",
					    "disable_multicast" };
	unsigned long index = strtoul(level, NULL, 10);

	if (index < G_N_ELEMENTS(keys))
		osm_config_set(config, osm_option_by_key(keys[index]), "TRUE",
			       "-d", notes);
	else
		osm_note(notes, OSM_LOG_WARNING, "config.ignored",
			 "-d %s has no meaning here.", level);
}

static void apply_flag(struct osm_config *config, const struct osm_flag *flag,
		       struct osm_notes *notes)
{
	const struct osm_option *option = flag->option;
	g_autofree char *place =
		option->letter ? g_strdup_printf("-%c", option->letter)
			       : g_strconcat("--", option->flag, NULL);
	g_autofree char *one_more_level =
		g_strdup_printf("%u", (config->log_flags << 1 | 1) & 0xff);
	unsigned errors = notes->errors;

	osm_config_set(config, option, flag->value, place, notes);
	if (option->letter == 'v' || option->letter == 'V')
		osm_config_set(config, osm_option_by_key("log_flags"),
			       option->letter == 'V' ? "0xff" : one_more_level,
			       place, notes);
	if (option->letter == 'd' && errors == notes->errors)
		apply_debug(config, config->texts[option - osm_options], notes);
}

/* A path that is still the default may stand for its twin in /etc/rdma. */
static void find_usual_files(struct osm_config *config, struct osm_notes *notes)
{
	for (unsigned i = 0; i < osm_n_options; i++) {
		const struct osm_option *option = &osm_options[i];
		g_autofree char *place = g_strdup(config->places[i]);
		g_autofree char *found = NULL;

		if (option->type == OSM_OPTION_PATH && option->initial &&
		    g_str_equal(config->texts[i], option->initial) &&
		    !(place && *place == '-'))
			found = osm_config_find(option->initial, notes);
		if (found)
			osm_config_set(config, option, found, place, notes);
	}
}

static void check_api(const struct osm_config *config, struct osm_notes *notes)
{
	g_autoptr(GInetAddress) address = g_inet_address_new_from_string(
		config->api_address ? config->api_address : "");
	const char *lack = NULL;

	if (!address)
		lack = "an IP address as api_address";
	else if (!config->api_users_file)
		lack = "api_users_file";
	else if (!config->api_tls_cert_file != !config->api_tls_key_file)
		lack = "both api_tls_cert_file and api_tls_key_file";
	else if (!config->api_tls_cert_file &&
		 !g_inet_address_get_is_loopback(address))
		lack = "api_tls_cert_file and api_tls_key_file, as its address is not loopback";
	if (lack)
		osm_note(notes, OSM_LOG_ERROR, "config.error",
			 "%s: the API needs %s.",
			 osm_config_place(config, "api_port"), lack);
}

static void check_needs_counters(const struct osm_config *config,
				 const char *key, struct osm_notes *notes)
{
	if (!config->perfmgr &&
	    g_str_equal(osm_config_text(config, key), "TRUE"))
		osm_note(notes, OSM_LOG_WARNING, "config.ignored",
			 "%s: %s does nothing without perfmgr TRUE.",
			 osm_config_place(config, key), key);
}

struct osm_config *osm_config_load(const char *const *argv,
				   struct osm_notes *notes)
{
	g_autoptr(osm_config) config = new_config(notes);
	g_autoptr(osm_config) defaults = new_config(notes);
	g_autoptr(GArray) unknown =
		g_array_new(0, 0, sizeof(struct osm_unknown_key));
	unsigned errors = notes->errors;
	g_autoptr(GArray) flags = osm_flags_read(argv, notes);
	const struct osm_flag *flag = (struct osm_flag *)flags->data;
	g_autofree char *found = NULL;
	const char *file = NULL;
	bool asks_only = false;

	for (unsigned i = 0; i < flags->len; i++) {
		if (flag[i].option->letter == 'F')
			file = flag[i].value;
		asks_only |= flag[i].option->letter == 'h' ||
			     flag[i].option == osm_option_by_flag("version");
	}
	if (!file && !asks_only)
		file = found = osm_config_find(DEFAULT_FILE, notes);
	if (file && !asks_only)
		osm_config_read_file(config, file, unknown, notes);
	for (unsigned i = 0; i < flags->len; i++)
		apply_flag(config, &flag[i], notes);
	if (!config->config_file)
		osm_config_set(config, osm_option_by_flag("config"),
			       found ? found : DEFAULT_FILE, NULL, notes);
	if (!asks_only)
		find_usual_files(config, notes);
	/* A simulation must not write to the log of a real subnet. */
	if (config->sim_topology && !osm_config_place(config, "log_file"))
		config->log_file = "stdout";
	if (config->no_partition_enforcement)
		config->part_enforce = OSM_ENFORCE_OFF;
	if (config->m_key_per_port &&
	    (!config->m_key || !config->m_key_lease_period))
		osm_note(
			notes, OSM_LOG_ERROR, "config.error",
			"%s: m_key_per_port needs m_key as its secret, and m_key_lease_period, or a host that is cabled anew would be locked out.",
			osm_config_place(config, "m_key_per_port"));
	if (config->api_port)
		check_api(config, notes);
	check_needs_counters(config, "isolate_bad_links", notes);
	check_needs_counters(config, "metrics_port_counters", notes);
	if (!asks_only)
		osm_config_report_ignored(config, defaults, unknown, notes);
	return notes->errors == errors ? g_steal_pointer(&config) : NULL;
}

const char *osm_config_place(const struct osm_config *config, const char *key)
{
	return config->places[osm_option_by_key(key) - osm_options];
}

const char *osm_config_text(const struct osm_config *config, const char *key)
{
	return config->texts[osm_option_by_key(key) - osm_options];
}

bool osm_config_names_engine(const struct osm_config *config)
{
	return config->routing_engine &&
	       !g_str_has_prefix(config->routing_engine, "auto");
}

bool osm_config_can_replace(const struct osm_config *old,
			    const struct osm_config *config,
			    struct osm_notes *notes)
{
	unsigned errors = notes->errors;

	for (unsigned i = 0; i < osm_n_options; i++)
		if (osm_options[i].needs_restart &&
		    g_strcmp0(old->texts[i], config->texts[i]))
			osm_note(
				notes, OSM_LOG_ERROR, "config.error",
				"%s: %s changes only at a restart; it is %s now.",
				config->places[i] ? config->places[i]
						  : config->config_file,
				osm_options[i].key,
				old->texts[i] ? old->texts[i] : "unset");
	return notes->errors == errors;
}

void osm_config_check_files(const struct osm_config *config,
			    struct osm_notes *notes)
{
	static const char *const checked_as_read[] = { "partition_config_file",
						       "node_name_map_name",
						       "expected_topology_file",
						       NULL };
	g_auto(GStrv) hook = NULL;

	if (config->event_hook &&
	    g_shell_parse_argv(config->event_hook, NULL, &hook, NULL) &&
	    !g_file_test(*hook, G_FILE_TEST_IS_EXECUTABLE))
		osm_note(notes, OSM_LOG_WARNING, "config.missing",
			 "%s: %s is no program on this machine.",
			 osm_config_place(config, "event_hook"), *hook);
	for (unsigned i = 0; i < osm_n_options; i++)
		if (osm_options[i].type == OSM_OPTION_PATH &&
		    osm_options[i].key &&
		    !g_strv_contains(checked_as_read, osm_options[i].key) &&
		    config->places[i] && config->texts[i] &&
		    g_strcmp0(config->texts[i], osm_options[i].initial) &&
		    !g_file_test(config->texts[i], G_FILE_TEST_EXISTS))
			osm_note(notes, OSM_LOG_WARNING, "config.missing",
				 "%s: %s is not on this machine.",
				 config->places[i], config->texts[i]);
}

bool osm_config_allows_sm(const struct osm_config *config, uint64_t port_guid)
{
	for (char *rest = config->allowed_sm_guids; rest && *rest;
	     rest += strspn(rest, ", \t"))
		if (g_ascii_strtoull(rest, &rest, 16) == port_guid)
			return true;
	return !config->allowed_sm_guids;
}
