/* From rules to a policy: P_Keys settled, and members sorted for look-up. */
#include <errno.h>
#include <string.h>

#include "complib/error.h"
#include "complib/text.h"
#include "iba/mad.h"
#include "opensm/config/rules.h"

enum { MAX_MIB = 64 };

static struct osm_policy *new_policy(void)
{
	struct osm_policy *policy = g_atomic_rc_box_new0(struct osm_policy);

	policy->rules = (struct osm_rules){
		g_array_new(0, 0, sizeof(struct osm_rule)),
		g_array_new(0, 0, sizeof(struct osm_member)),
		g_array_new(0, 0, sizeof(struct osm_stated_group)),
		g_string_chunk_new(4096),
	};
	policy->partitions = g_array_new(0, 0, sizeof(struct osm_partition));
	policy->index_of = g_new0(uint16_t, IB_PKEY_BASE + 1);
	policy->by_guid = g_array_new(0, 0, sizeof(struct osm_policy_entry));
	for (unsigned i = 0; i < OSM_N_KEYWORDS; i++)
		policy->by_keyword[i] =
			g_array_new(0, 0, sizeof(struct osm_policy_entry));
	policy->groups = g_array_new(0, 0, sizeof(struct osm_group_rule));
	policy->text = g_string_new(NULL);
	policy->limits = g_array_new(0, 0, sizeof(struct osm_seat));
	return policy;
}

struct osm_policy *osm_policy_ref(struct osm_policy *policy)
{
	return policy ? g_atomic_rc_box_acquire(policy) : NULL;
}

static void clear_policy(void *data)
{
	struct osm_policy *policy = data;

	g_array_unref(policy->rules.rules);
	g_array_unref(policy->rules.members);
	g_array_unref(policy->rules.groups);
	g_array_unref(policy->groups);
	g_string_chunk_free(policy->rules.strings);
	g_array_unref(policy->partitions);
	g_free(policy->index_of);
	g_array_unref(policy->by_guid);
	for (unsigned i = 0; i < OSM_N_KEYWORDS; i++)
		g_array_unref(policy->by_keyword[i]);
	g_string_free(policy->text, TRUE);
	g_clear_pointer(&policy->seats, g_array_unref);
	g_clear_pointer(&policy->limits, g_array_unref);
	osm_policy_unref(policy->file);
}

void osm_policy_unref(struct osm_policy *policy)
{
	if (policy)
		g_atomic_rc_box_release_full(policy, clear_policy);
}

static struct osm_rule *rule_at(const struct osm_policy *policy, unsigned index)
{
	return &g_array_index(policy->rules.rules, struct osm_rule, index);
}

static GHashTable *keys_by_name(const struct osm_policy *policy)
{
	GHashTable *keys = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned i = policy ? policy->rules.rules->len : 0; i--;)
		if (rule_at(policy, i)->pkey && *rule_at(policy, i)->name)
			g_hash_table_insert(
				keys, (char *)rule_at(policy, i)->name,
				GUINT_TO_POINTER(rule_at(policy, i)->pkey));
	return keys;
}

/*
 * A rule with no P_Key joins the partition of its name, as in OpenSM. Failing
 * that it keeps the key that it had, or gets one that nobody holds or held.
 */
static void choose_keys(struct osm_policy *policy,
			const struct osm_policy *previous,
			struct osm_source *faults)
{
	g_autoptr(GHashTable) named = keys_by_name(policy);
	g_autoptr(GHashTable) had = keys_by_name(previous);
	g_autofree bool *taken = g_new0(bool, IB_PKEY_BASE + 1);
	unsigned fresh = 1;

	taken[0] = taken[IB_PKEY_DEFAULT] = true;
	for (unsigned i = 0; i < policy->rules.rules->len; i++)
		taken[rule_at(policy, i)->pkey] = true;
	for (unsigned i = 0; i < policy->rules.rules->len; i++) {
		struct osm_rule *rule = rule_at(policy, i);
		unsigned old =
			GPOINTER_TO_UINT(g_hash_table_lookup(had, rule->name));

		if (!rule->pkey && !g_ascii_strcasecmp(rule->name, "Default"))
			rule->pkey = IB_PKEY_DEFAULT;
		if (!rule->pkey)
			rule->pkey = GPOINTER_TO_UINT(
				g_hash_table_lookup(named, rule->name));
		if (rule->pkey)
			continue;
		while (fresh < IB_PKEY_DEFAULT &&
		       (taken[fresh] ||
			(previous && previous->index_of[fresh])))
			fresh++;
		if (taken[old] && fresh == IB_PKEY_DEFAULT) {
			osm_source_refuse_at(
				faults, rule->place,
				"no P_Key is left for this partition");
			return;
		}
		rule->pkey = taken[old] ? fresh : old;
		taken[rule->pkey] = true;
		if (*rule->name)
			g_hash_table_insert(named, (char *)rule->name,
					    GUINT_TO_POINTER(rule->pkey));
	}
}

static struct osm_partition *add_partition(struct osm_policy *policy,
					   const char *name, uint16_t pkey)
{
	if (!policy->index_of[pkey]) {
		g_array_append_vals(
			policy->partitions,
			&(struct osm_partition){ .name = name, .pkey = pkey },
			1);
		policy->index_of[pkey] = policy->partitions->len;
	}
	return osm_partition_at(policy, policy->index_of[pkey] - 1);
}

static void add_rule(struct osm_policy *policy, const struct osm_rule *rule,
		     struct osm_source *faults)
{
	struct osm_partition *partition =
		add_partition(policy, rule->name, rule->pkey);

	if (*rule->name && *partition->name && rule->pkey != IB_PKEY_DEFAULT &&
	    !g_str_equal(rule->name, partition->name))
		osm_source_note(
			faults, rule->place,
			partition->is_exclusive ? OSM_LOG_ERROR
						: OSM_LOG_WARNING,
			"partitions.merged",
			"'%s' has the P_Key 0x%04x of '%s', so the two are one partition",
			rule->name, rule->pkey, partition->name);
	partition->is_at_index0 |= rule->indx0;
	partition->sl = rule->sl ? rule->sl : partition->sl;
	g_string_append_printf(policy->text, "%s=0x%04x%s\n", rule->name,
			       rule->pkey, rule->rest);
	if (!g_str_has_suffix(rule->rest, ";") || strchr(rule->rest, '#'))
		g_string_append(policy->text, ";\n");
}

static int compare_entries(const void *a, const void *b)
{
	const struct osm_policy_entry *x = a, *y = b;

	if (x->guid != y->guid)
		return x->guid < y->guid ? -1 : 1;
	if (x->partition != y->partition)
		return x->partition < y->partition ? -1 : 1;
	return (x->last_member > y->last_member) -
	       (x->last_member < y->last_member);
}

/* Sorts, and leaves one entry for each GUID and partition. */
static void fold(GArray *entries)
{
	struct osm_policy_entry *at = (struct osm_policy_entry *)entries->data;
	unsigned kept = 0;

	g_array_sort(entries, compare_entries);
	for (unsigned i = 0; i < entries->len; i++) {
		if (kept && at[kept - 1].guid == at[i].guid &&
		    at[kept - 1].partition == at[i].partition)
			kept--;
		at[kept++] = at[i];
	}
	g_array_set_size(entries, kept);
}

static void index_members(struct osm_policy *policy)
{
	for (unsigned i = 0; i < policy->rules.members->len; i++) {
		const struct osm_member *member = &g_array_index(
			policy->rules.members, struct osm_member, i);
		struct osm_policy_entry entry = {
			member->guid,
			policy->index_of[rule_at(policy, member->rule)->pkey] -
				1,
			i, member->membership
		};

		if (member->guid)
			g_array_append_val(policy->by_guid, entry);
		for (unsigned k = 0; k < OSM_N_KEYWORDS; k++)
			if (member->who & 1U << k)
				g_array_append_val(policy->by_keyword[k],
						   entry);
	}
	fold(policy->by_guid);
	for (unsigned k = 0; k < OSM_N_KEYWORDS; k++)
		fold(policy->by_keyword[k]);
}

static void add_text(struct osm_policy *policy, const char *text,
		     struct osm_text_place start, bool is_one_line,
		     struct osm_source *faults)
{
	start.file =
		g_string_chunk_insert_const(policy->rules.strings, start.file);
	osm_rules_parse(&policy->rules, text, start, is_one_line, faults);
}

/* Takes the policy, and frees it if any of its rules had an error. */
static struct osm_policy *finish(struct osm_policy *policy,
				 const struct osm_policy *previous,
				 struct osm_source *faults)
{
	g_autoptr(GError) error = NULL;

	policy->stated = policy->rules.rules->len;
	if (!policy->stated)
		add_text(policy, "Default=0x7fff, ipoib: ALL=full;",
			 (struct osm_text_place){ "", 1, 1 }, true, faults);
	if (!faults->errors)
		choose_keys(policy, previous, faults);
	if (faults->errors) {
		osm_policy_unref(policy);
		return NULL;
	}
	add_partition(policy, "Default", IB_PKEY_DEFAULT);
	for (unsigned i = 0; i < policy->rules.rules->len; i++) {
		const struct osm_rule *rule = rule_at(policy, i);
		struct osm_partition *partition =
			add_partition(policy, rule->name, rule->pkey);

		partition->has_ipoib |= rule->head.is_broadcast;
		partition->is_exclusive |= rule->is_exclusive;
	}
	for (unsigned i = 0; i < policy->rules.rules->len; i++)
		add_rule(policy, rule_at(policy, i), faults);
	index_members(policy);
	osm_policy_make_seats(policy);
	osm_rules_make_groups(&policy->rules, policy->groups, faults);
	if (!osm_policy_check_exclusive(policy, &error)) {
		osm_note(faults->notes, OSM_LOG_ERROR, "partitions.error",
			 "%s: %s.", rule_at(policy, 0)->place.file,
			 error->message);
		faults->errors++;
	}
	if (faults->errors)
		g_clear_pointer(&policy, osm_policy_unref);
	return policy;
}

struct osm_policy *osm_policy_parse(const char *name, const char *text,
				    struct osm_notes *notes)
{
	struct osm_policy *policy = new_policy();
	struct osm_source faults = { notes, "partitions.error" };

	add_text(policy, text, (struct osm_text_place){ name, 1, 1 }, false,
		 &faults);
	return finish(policy, NULL, &faults);
}

static void add_file(struct osm_policy *policy, const struct osm_config *config,
		     struct osm_source *faults)
{
	struct osm_notes *notes = faults->notes;
	const char *path = config->partition_config_file;
	const char *place = osm_config_place(config, "partition_config_file");
	g_autoptr(GError) error = NULL;
	g_autofree char *text = osm_text_read(path, MAX_MIB, &error);
	bool by_flag = place && g_str_equal(place, "-P");

	if (text) {
		add_text(policy, text, (struct osm_text_place){ path, 1, 1 },
			 false, faults);
		if (!policy->rules.rules->len)
			osm_note(notes, OSM_LOG_WARNING, "partitions.empty",
				 "%s holds no rule.", path);
	} else if (error->code != ENOENT || by_flag ||
		   g_file_test(path, G_FILE_TEST_IS_SYMLINK) ||
		   !(osm_config_is_stock_path(path, "partitions.conf") ||
		     config->check_config)) {
		osm_note(notes, OSM_LOG_ERROR, "partitions.error",
			 "cannot read the partitions: %s.", error->message);
		faults->errors++;
	} else if (place && config->check_config) {
		osm_note(notes, OSM_LOG_WARNING, "config.missing",
			 "%s: %s is not on this machine.", place, path);
	}
}

static void warn_of_all_vcas(const struct osm_policy *policy,
			     struct osm_source *faults)
{
	osm_each_element(policy->rules.members, const struct osm_member, member)
		if (member->who == OSM_WHO_TYPE(OSM_TYPE_VIRTUAL))
			osm_source_note(
				faults, member->place, OSM_LOG_WARNING,
				"config.ignored",
				"ALL_VCAS names no port unless virt_enabled is 2");
}

struct osm_policy *osm_policy_load(const struct osm_config *config,
				   const struct osm_policy *previous,
				   struct osm_notes *notes)
{
	struct osm_policy *policy = new_policy();
	struct osm_source faults = { notes, "partitions.error" };

	add_file(policy, config, &faults);
	osm_each_element(config->partition_lines, const struct osm_config_line,
			 line) {
		struct osm_text_place place = { config->config_file, line->line,
						line->column };
		unsigned before = policy->rules.rules->len;

		add_text(policy, line->text, place, true, &faults);
		if (policy->rules.rules->len == before)
			osm_source_refuse_at(&faults, place, "expected a rule");
	}
	if (config->virt_enabled != OSM_VIRT_ENABLE)
		warn_of_all_vcas(policy, &faults);
	return finish(policy, previous, &faults);
}

bool osm_policy_is_stated(const struct osm_policy *policy)
{
	return policy->stated;
}

bool osm_policy_has_tenants(const struct osm_policy *policy)
{
	const GArray *adapters = policy->by_keyword[IB_TYPE_CA];

	if (policy->partitions->len > 1 || !adapters->len ||
	    g_array_index(adapters, struct osm_policy_entry, 0).membership ==
		    OSM_MEMBER_LIMITED)
		return true;
	for (unsigned i = 0; i < policy->by_guid->len; i++)
		if (g_array_index(policy->by_guid, struct osm_policy_entry, i)
			    .membership == OSM_MEMBER_LIMITED)
			return true;
	return false;
}

uint8_t osm_policy_sl(const struct osm_policy *policy, uint16_t pkey)
{
	const struct osm_partition *found = osm_policy_partition(policy, pkey);

	return found ? found->sl : 0;
}

const GArray *osm_policy_groups(const struct osm_policy *policy)
{
	return policy->groups;
}

const char *osm_policy_text(const struct osm_policy *policy)
{
	return policy->text->str;
}

const GArray *osm_policy_partitions(const struct osm_policy *policy)
{
	return policy->partitions;
}

const struct osm_partition *
osm_policy_partition(const struct osm_policy *policy, uint16_t pkey)
{
	unsigned index = policy->index_of[pkey & IB_PKEY_BASE];

	return index ? osm_partition_at(policy, index - 1) : NULL;
}

const char *osm_policy_name(const struct osm_policy *policy, uint16_t pkey)
{
	const struct osm_partition *found = osm_policy_partition(policy, pkey);

	return found ? found->name : NULL;
}

static void gather(const struct osm_policy *policy,
		   const struct osm_candidate *port, GArray *entries)
{
	const struct osm_policy_entry *named =
		(struct osm_policy_entry *)policy->by_guid->data;
	const GArray *kind =
		policy->by_keyword[port->is_virtual ? OSM_TYPE_VIRTUAL
						    : (unsigned)port->type];
	const GArray *self = policy->by_keyword[0];
	unsigned low = 0, high = policy->by_guid->len;

	g_array_append_vals(entries, kind->data, kind->len);
	if (port->is_sm)
		g_array_append_vals(entries, self->data, self->len);
	while (low < high) {
		unsigned middle = (low + high) / 2;

		if (named[middle].guid < port->port_guid)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < policy->by_guid->len && named[low].guid == port->port_guid;
	     low++) {
		struct osm_policy_entry entry = named[low];

		entry.guid = 0;
		g_array_append_val(entries, entry);
	}
}

void osm_policy_grants(const struct osm_policy *policy,
		       const struct osm_candidate *port, bool allow_both,
		       GArray *grants)
{
	g_autoptr(GArray) entries =
		g_array_new(0, 0, sizeof(struct osm_policy_entry));
	struct osm_grant *first;

	gather(policy, port, entries);
	fold(entries);
	/* Every port can reach the manager, whatever the rules say. */
	g_array_set_size(grants, 1);
	g_array_index(grants, struct osm_grant, 0) =
		(struct osm_grant){ IB_PKEY_DEFAULT, OSM_MEMBER_LIMITED,
				    osm_partition_at(policy, 0)->is_at_index0 };
	osm_each_element(entries, const struct osm_policy_entry, entry) {
		const struct osm_partition *partition =
			osm_partition_at(policy, entry->partition);
		struct osm_grant grant = { partition->pkey, entry->membership,
					   partition->is_at_index0 };
		const struct osm_seat *limit = osm_seats_find(
			policy->limits, port->port_guid, grant.pkey);

		if (limit)
			grant.membership =
				MIN(grant.membership, limit->membership);
		if (!grant.membership)
			continue;
		if (grant.membership == OSM_MEMBER_BOTH && !allow_both)
			grant.membership = OSM_MEMBER_FULL;
		if (!entry->partition)
			g_array_set_size(grants, 0);
		g_array_append_val(grants, grant);
	}
	first = (struct osm_grant *)grants->data;
	if (port->is_sm && first->membership == OSM_MEMBER_LIMITED)
		first->membership = OSM_MEMBER_FULL;
}

void osm_policy_each_guid(const struct osm_policy *policy,
			  void (*visit)(void *data, uint64_t guid,
					const struct osm_text_place *place),
			  void *data)
{
	const struct osm_policy *file = policy->file ? policy->file : policy;
	const struct osm_policy_entry *entries = (void *)file->by_guid->data;
	const struct osm_member *members = (void *)file->rules.members->data;

	for (unsigned i = 0; i < file->by_guid->len; i++)
		if (!i || entries[i - 1].guid != entries[i].guid)
			visit(data, entries[i].guid,
			      &members[entries[i].last_member].place);
}
