#include "opensm/config/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "complib/names.h"
#include "complib/text.h"
#include "iba/mad.h"
#include "opensm/cabling/cabling.h"
#include "opensm/config/congestion.h"
#include "opensm/config/prefixes.h"
#include "opensm/config/source.h"

enum { MAX_MIB = 64, MAX_NAME_BYTES = 100 };

static bool read_name(GHashTable *names, char *line)
{
	char *guid_text = strsep(&line, " \t,"),
	     *name = line ? g_strstrip(line) : "";
	char *end =
		*name == '"' ? strchr(++name, '"') : name + strcspn(name, "#");
	uint64_t guid;

	if (!end || end == name ||
	    !(osm_text_number(guid_text, 10, &guid) ||
	      osm_parse_guid(guid_text, &guid)))
		return false;
	g_hash_table_insert(
		names, g_memdup2(&guid, sizeof(guid)),
		g_strchomp(g_strndup(name, MIN(end - name, MAX_NAME_BYTES))));
	return true;
}

/* Names only change how the log reads, so their faults stop nothing. */
static GHashTable *load_names(const char *path, struct osm_notes *notes)
{
	GHashTable *names = g_hash_table_new_full(g_int64_hash, g_int64_equal,
						  g_free, g_free);
	g_autoptr(GError) error = NULL;
	g_auto(osm_source) file = { .notes = notes };

	if (!osm_source_open(&file, path, MAX_MIB, &error))
		osm_note(notes, OSM_LOG_WARNING, "config.missing",
			 "Cannot read the node name map: %s.", error->message);
	for (char *line; (line = osm_source_next(&file));)
		if (!read_name(names, g_strchug(line)))
			osm_source_note(
				&file, file.at, OSM_LOG_WARNING, "config.names",
				"expected a node GUID and a name, as in: 0x0002c90200000010 \"leaf 1\"");
	return names;
}

/* A subnet must come up without its cabling plan, so a start only warns. */
static struct osm_cabling *load_cabling(const char *path, bool is_start,
					struct osm_notes *notes)
{
	g_autoptr(GError) error = NULL;
	struct osm_cabling *cabling = osm_cabling_read(path, &error);

	if (!cabling)
		osm_note(notes,
			 is_start || error->code == ENOENT ? OSM_LOG_WARNING
							   : OSM_LOG_ERROR,
			 "cabling.error", "%s%s", error->message,
			 g_str_has_suffix(error->message, "?") ? "" : ".");
	return cabling;
}

static void warn_of_unused_sls(const struct osm_policy *policy,
			       struct osm_notes *notes)
{
	const GArray *groups = osm_policy_groups(policy);
	unsigned pkey = 0;

	for (unsigned i = 0; !pkey && i < groups->len; i++)
		if (g_array_index(groups, struct osm_group_rule, i).sl)
			pkey = g_array_index(groups, struct osm_group_rule, i)
				       .pkey;
	for (unsigned each = 1; !pkey && each <= IB_PKEY_BASE; each++)
		if (osm_policy_sl(policy, each))
			pkey = each;
	if (pkey)
		osm_note(
			notes, OSM_LOG_WARNING, "config.ignored",
			"sl= in the partitions, as for 0x%04x, needs qos TRUE. Without it, paths and groups get SL 0.",
			pkey);
}

void osm_settings_set_policy(struct osm_settings *settings,
			     struct osm_policy *policy)
{
	const struct osm_config *config = settings->config;

	osm_policy_ref(policy);
	osm_policy_unref(settings->policy);
	settings->policy = policy;
	settings->policy_digest =
		osm_digest("%d %d %s", config->allow_both_pkeys,
			   config->part_enforce, osm_policy_text(policy));
}

bool osm_settings_load(struct osm_settings *settings, struct osm_config *config,
		       struct osm_policy *last_good, bool may_fall_back,
		       struct osm_notes *notes)
{
	struct osm_policy *policy = osm_policy_load(config, last_good, notes);
	unsigned errors;

	if (policy && !osm_policy_is_stated(policy) && last_good &&
	    osm_policy_has_tenants(last_good)) {
		osm_note(
			notes, OSM_LOG_ERROR, "partitions.error",
			"%s is missing or holds no rule, but there were tenants. To let all hosts talk, put 'Default=0x7fff, ipoib: ALL=full;' in it.",
			config->partition_config_file);
		g_clear_pointer(&policy, osm_policy_unref);
	}
	if (!policy && may_fall_back && last_good) {
		osm_note(
			notes, OSM_LOG_ERROR, "partitions.kept",
			"The last good partition policy stays in force. Mend %s, then reload.",
			config->partition_config_file);
		policy = osm_policy_ref(last_good);
	}
	settings->config = osm_config_ref(config);
	settings->policy = policy;
	if (config->node_name_map_name)
		settings->names = load_names(config->node_name_map_name, notes);
	settings->prefix_routes = osm_prefix_routes_load(config, notes);
	settings->hints = osm_hints_load(config, notes);
	if (!policy || !settings->prefix_routes || !settings->hints)
		return false;
	errors = notes->errors;
	if (config->qos)
		settings->qos = osm_qos_load(config, policy, notes);
	else
		warn_of_unused_sls(policy, notes);
	if (config->congestion_control)
		settings->congestion = osm_congestion_load(config, notes);
	if (config->expected_topology_file)
		settings->cabling = load_cabling(config->expected_topology_file,
						 may_fall_back, notes);
	osm_settings_set_policy(settings, policy);
	settings->options_digest = osm_digest(
		"%u %" PRIx64 " %" PRIx64 " %d %s %s", config->lmc,
		config->subnet_prefix, config->m_key, config->m_key_per_port,
		config->routing_engine ? config->routing_engine : "auto",
		settings->hints->digest);
	settings->shape =
		osm_shaping_options(config, settings->hints, settings->qos);
	return errors == notes->errors;
}

void osm_settings_copy(struct osm_settings *to, const struct osm_settings *from)
{
	osm_settings_clear(to);
	*to = *from;
	osm_config_ref(to->config);
	osm_policy_ref(to->policy);
	g_array_ref(to->prefix_routes);
	osm_hints_ref(to->hints);
	g_array_ref(to->shape);
	if (to->names)
		g_hash_table_ref(to->names);
	if (to->qos)
		g_atomic_rc_box_acquire(to->qos);
	if (to->congestion)
		g_bytes_ref(to->congestion);
	if (to->cabling)
		g_atomic_rc_box_acquire(to->cabling);
}

void osm_settings_clear(struct osm_settings *settings)
{
	g_clear_pointer(&settings->config, osm_config_unref);
	g_clear_pointer(&settings->policy, osm_policy_unref);
	g_clear_pointer(&settings->names, g_hash_table_unref);
	g_clear_pointer(&settings->prefix_routes, g_array_unref);
	g_clear_pointer(&settings->hints, osm_hints_unref);
	g_clear_pointer(&settings->qos, osm_qos_unref);
	g_clear_pointer(&settings->congestion, g_bytes_unref);
	g_clear_pointer(&settings->cabling, osm_cabling_unref);
	g_clear_pointer(&settings->shape, g_array_unref);
}
