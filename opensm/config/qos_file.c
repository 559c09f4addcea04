/* The reader of qos-policy.conf. */
#include <inttypes.h>
#include <string.h>

#include "complib/rate.h"
#include "complib/text.h"
#include "complib/wire.h"
#include "opensm/config/shape.h"

enum { MAX_ENTRIES = 10000, MAX_RULES = 1000 };
enum section { GROUPS, LEVELS, RULES, ULPS, SETUP, NO_SECTION };

static const struct {
	const char *name, *entry;
} sections[NO_SECTION] = {
	{ "port-groups", "port-group" },
	{ "qos-levels", "qos-level" },
	{ "qos-match-rules", "qos-match-rule" },
	{ "qos-ulps" },
	{ "qos-setup" },
};

/* In the order of the fields. `sections` has a bit for each that takes it. */
static const struct number_key {
	const char *name;
	unsigned sections;
	enum osm_qos_field field;
	struct osm_range allowed;
} number_keys[OSM_QOS_N_FIELDS] = {
	{ "port-guid", 1 << GROUPS, OSM_QOS_GUIDS, { 0, UINT64_MAX } },
	{ "pkey",
	  1 << GROUPS | 1 << LEVELS | 1 << RULES,
	  OSM_QOS_PKEYS,
	  { 0, UINT16_MAX } },
	{ "qos-class", 1 << RULES, OSM_QOS_CLASSES, { 0, 0xfff } },
	{ "service-id", 1 << RULES, OSM_QOS_SERVICES, { 0, UINT64_MAX } },
	{ "sl", 1 << LEVELS, OSM_QOS_SL, { 0, OSM_N_SLS - 1 } },
	{ "mtu-limit", 1 << LEVELS, OSM_QOS_MTU, { IB_MTU_256, IB_MTU_4096 } },
	{ "rate-limit", 1 << LEVELS, OSM_QOS_RATE, { 2, IB_RATE_LAST } },
	{ "packet-life", 1 << LEVELS, OSM_QOS_LIFE, { 0, 63 } },
};

/* A rule names a level or a port group, which may be defined further on. */
struct mention {
	struct osm_qos_entry *rule;
	const char *name;
	unsigned line;
	bool is_level, is_destination;
};

struct reader {
	struct osm_qos *qos;
	struct osm_source *file;
	enum section section;
	struct osm_qos_entry *entry;
	bool entry_is_whole;  /* It has its name or, if a rule, its level. */
	GHashTable *named[2]; /* Groups and levels. */
	const GArray *partitions;
	GArray *mentions;
	GPtrArray *ulp_rules;
};

#define complain(r, ...) osm_source_refuse((r)->file, __VA_ARGS__)
#define warn(r, ...)                                               \
	osm_source_note((r)->file, (r)->file->at, OSM_LOG_WARNING, \
			"qos.warning", __VA_ARGS__)

static bool is(const char *word, const char *keyword)
{
	return keyword && !g_ascii_strcasecmp(word, keyword);
}

static struct osm_qos_entry *new_entry(struct reader *r)
{
	struct osm_qos_entry *entry = g_new0(struct osm_qos_entry, 1);

	entry->line = r->file->at.line;
	g_ptr_array_add(r->qos->entries, entry);
	return entry;
}

static void add_range(struct osm_qos_entry *entry, enum osm_qos_field field,
		      uint64_t first, uint64_t last)
{
	if (field == OSM_QOS_PKEYS && last > IB_PKEY_BASE) {
		if (first <= IB_PKEY_BASE)
			add_range(entry, field, first, IB_PKEY_BASE);
		first = MAX(first, IB_PKEY_FULL) & IB_PKEY_BASE;
		last &= IB_PKEY_BASE;
	}
	if (!entry->ranges[field])
		entry->ranges[field] =
			g_array_new(0, 0, sizeof(struct osm_range));
	g_array_append_vals(entry->ranges[field],
			    (&(struct osm_range){ first, last }), 1);
}

static void read_ranges(struct reader *r, struct osm_qos_entry *entry,
			const struct number_key *key, char *list, uint64_t base)
{
	bool single = key->field >= OSM_QOS_SL;
	bool is_limit = key->field == OSM_QOS_MTU || key->field == OSM_QOS_RATE;

	do {
		char *last = strsep(&list, ","), *first = strsep(&last, "-");
		uint64_t a, b;
		bool are_numbers =
			osm_text_number(g_strstrip(first), 10, &a) &&
			osm_text_number(last ? g_strstrip(last) : first, 10,
					&b);

		if (are_numbers && is_limit && a == b &&
		    a > key->allowed.last) {
			warn(r,
			     "%s is a code of at most %" PRIu64
			     ", so %s limits nothing",
			     key->name, key->allowed.last, first);
			return;
		}
		if (!are_numbers || MIN(a, b) < key->allowed.first ||
		    MAX(a, b) > key->allowed.last ||
		    (single && (a != b || entry->ranges[key->field]))) {
			complain(r,
				 "%s takes %s from %" PRIu64 " to %#" PRIx64
				 ", not '%.40s'",
				 key->name,
				 single ? "one number" : "numbers or ranges",
				 key->allowed.first, key->allowed.last, first);
			return;
		}
		add_range(entry, key->field, base + MIN(a, b),
			  base + MAX(a, b));
	} while (list && *g_strchug(list));
}

static void add_partitions(struct reader *r, const char *name)
{
	const struct osm_partition *all = (void *)r->partitions->data;
	bool is_known = false;

	for (unsigned i = 0; i < r->partitions->len; i++)
		if (g_str_equal(all[i].name, name)) {
			add_range(r->entry, OSM_QOS_PKEYS, all[i].pkey,
				  all[i].pkey);
			is_known = true;
		}
	if (!is_known)
		warn(r, "no partition is called '%.80s'", name);
}

static void add_kind(struct reader *r, const char *word)
{
	static const char *const kinds[] = { "self", "ca", "switch", "router" };
	unsigned found = is(word, "all") ? 0xf : 0;

	for (unsigned i = 0; i < G_N_ELEMENTS(kinds); i++)
		found |= is(word, kinds[i]) << i;
	if (!found)
		complain(
			r,
			"expected CA, SWITCH, ROUTER, SELF or ALL, not '%.80s'",
			word);
	r->entry->kinds |= found;
}

static void add_port_name(struct reader *r, const char *name)
{
	const char *slash = strrchr(name, '/');
	guint64 num;

	if (!slash || g_ascii_toupper(slash[1]) != 'P' ||
	    !g_ascii_string_to_unsigned(slash + 2, 10, 0, IB_MAX_PORTS, &num,
					NULL)) {
		complain(
			r,
			"expected a description and a port, as in 'node1 HCA-1/P1', not '%.80s'",
			name);
		return;
	}
	if (!r->entry->port_names)
		r->entry->port_names = g_hash_table_new_full(
			g_str_hash, g_str_equal, g_free, NULL);
	g_hash_table_add(r->entry->port_names,
			 g_strdup_printf("%.*s/P%u", (int)(slash - name), name,
					 (unsigned)num));
}

static char *unquoted(char *word)
{
	size_t length = strlen(g_strstrip(word));

	if (length < 2 || *word != '"' || word[length - 1] != '"')
		return word;
	word[length - 1] = '\0';
	return word + 1;
}

/* False if the section has no such key. */
static bool read_word(struct reader *r, const char *key, const char *word)
{
	struct mention mention = { .rule = r->entry,
				   .name = word,
				   .line = r->file->at.line,
				   .is_level = is(key, "qos-level-name"),
				   .is_destination = is(key, "destination") };

	if (r->section == RULES &&
	    (is(key, "source") || mention.is_destination ||
	     (mention.is_level && !r->entry_is_whole))) {
		g_array_append_val(r->mentions, mention);
		r->entry_is_whole |= mention.is_level;
	} else if (r->section != RULES && is(key, "name") &&
		   !r->entry_is_whole) {
		r->entry_is_whole = true;
		if (!g_hash_table_insert(
			    r->named[r->section],
			    (char *)(is(word, "default") ? "DEFAULT" : word),
			    r->entry))
			complain(r, "the name '%.80s' is taken", word);
	} else if (r->section == GROUPS && is(key, "partition")) {
		add_partitions(r, word);
	} else if (r->section == GROUPS && is(key, "node-type")) {
		add_kind(r, word);
	} else if (r->section == GROUPS && is(key, "port-name")) {
		add_port_name(r, word);
	} else {
		return false;
	}
	return true;
}

static void read_key(struct reader *r, char *value)
{
	char *key = g_strchomp(strsep(&value, ":"));

	if (value && is(key, "use"))
		return;
	if (value && r->section == LEVELS && is(key, "path-bits")) {
		warn(r, "path-bits has no effect, as in OpenSM");
		return;
	}
	for (size_t i = 0; value && i < G_N_ELEMENTS(number_keys); i++)
		if (number_keys[i].sections >> r->section & 1 &&
		    is(key, number_keys[i].name)) {
			read_ranges(r, r->entry, &number_keys[i], value, 0);
			return;
		}
	do {
		if (!value ||
		    !read_word(r, key, unquoted(strsep(&value, ",")))) {
			complain(
				r,
				"expected end-%s, or a key that it still lacks, not '%.80s'",
				sections[r->section].entry, key);
			return;
		}
	} while (value && *g_strchug(value));
}

static void add_group(struct osm_qos_entry *rule, unsigned end,
		      const struct osm_qos_entry *group)
{
	if (!rule->groups[end])
		rule->groups[end] = g_ptr_array_new();
	g_ptr_array_add(rule->groups[end], (void *)group);
}

/* False if that protocol has no such criterion. */
static bool read_criterion(struct reader *r, struct osm_qos_entry *rule,
			   const char *ulp, char *list)
{
	static const struct number_key ports = {
		"port-num", 0, OSM_QOS_SERVICES, { 0, UINT16_MAX }
	};
	enum { SDP = 0x10000, RDMA_CM = 0x1060000, RDS = 0x48ca, ISER = 0xcbc };
	const char *key = list ? strsep(&list, " \t") : NULL;
	bool any = is(ulp, "any"), sdp = is(ulp, "sdp"), rds = is(ulp, "rds"),
	     cm = rds || is(ulp, "iser");
	bool source = key && is(key, "source-port-guid"),
	     target = key && is(key, "target-port-guid");

	if (!key && (sdp || cm)) {
		uint64_t id = RDMA_CM + (rds ? RDS : ISER);

		add_range(rule, OSM_QOS_SERVICES, sdp ? SDP : id,
			  sdp ? SDP + UINT16_MAX : id);
	} else if (!key && is(ulp, "ipoib")) {
		add_range(rule, OSM_QOS_PKEYS, IB_PKEY_DEFAULT,
			  IB_PKEY_DEFAULT);
	} else if (list && (sdp || cm) && is(key, ports.name)) {
		read_ranges(r, rule, &ports, list, sdp ? SDP : RDMA_CM);
	} else if (list && ((is(key, "pkey") && (any || is(ulp, "ipoib"))) ||
			    (any && is(key, "service-id")))) {
		read_ranges(r, rule,
			    &number_keys[is(key, "pkey") ? OSM_QOS_PKEYS
							 : OSM_QOS_SERVICES],
			    list, 0);
	} else if (list && ((any && (source || target ||
				     is(key, "source-target-port-guid"))) ||
			    (target && is(ulp, "srp")))) {
		struct osm_qos_entry *group = new_entry(r);

		read_ranges(r, group, &number_keys[OSM_QOS_GUIDS], list, 0);
		rule->either_end = !source && !target;
		if (!target)
			add_group(rule, 0, group);
		if (!source)
			add_group(rule, 1, group);
	} else {
		return false;
	}
	return true;
}

static void read_ulp(struct reader *r, char *sl)
{
	char *criterion = strsep(&sl, ":"),
	     *ulp = g_strchomp(strsep(&criterion, ","));
	struct osm_qos_entry *level = new_entry(r), *rule = new_entry(r);

	rule->level = level;
	if (sl)
		read_ranges(r, level, &number_keys[OSM_QOS_SL], sl, 0);
	if (sl && !criterion && is(ulp, "default"))
		r->qos->usual_level = level;
	else if (sl && read_criterion(r, rule, ulp,
				      criterion ? g_strstrip(criterion) : NULL))
		g_ptr_array_add(r->ulp_rules, rule);
	else
		complain(
			r,
			"expected end-qos-ulps, or a rule such as 'default : 0', 'sdp, port-num 80 : 1' or 'any, pkey 0x10 : 2'");
}

static bool ends(const char *line, const char *what)
{
	return !g_ascii_strncasecmp(line, "end-", 4) && is(line + 4, what);
}

static void read_line(struct reader *r, char *line)
{
	if (r->section == NO_SECTION) {
		for (r->section = 0; r->section < NO_SECTION &&
				     !is(line, sections[r->section].name);)
			r->section++;
		if (r->section == NO_SECTION)
			complain(
				r,
				"expected port-groups, qos-levels, qos-match-rules or qos-ulps, not '%.80s'",
				line);
	} else if (r->entry && ends(line, sections[r->section].entry)) {
		if (!r->entry_is_whole)
			complain(r, "this %s lacks its %s",
				 sections[r->section].entry,
				 r->section == RULES ? "qos-level-name"
						     : "name");
		r->entry = NULL;
	} else if (r->entry) {
		read_key(r, line);
	} else if (ends(line, sections[r->section].name)) {
		r->section = NO_SECTION;
	} else if (r->section == ULPS) {
		read_ulp(r, line);
	} else if (is(line, sections[r->section].entry)) {
		r->entry = new_entry(r);
		r->entry_is_whole = false;
		if (r->section == RULES)
			g_ptr_array_add(r->qos->rules, r->entry);
	} else if (r->section != SETUP) {
		complain(r, "expected %s or end-%s, not '%.80s'",
			 sections[r->section].entry, sections[r->section].name,
			 line);
	}
}

static int by_first(const void *a, const void *b)
{
	uint64_t x = ((const struct osm_range *)a)->first,
		 y = ((const struct osm_range *)b)->first;

	return (x > y) - (x < y);
}

static void merge(GArray *ranges)
{
	struct osm_range *all = (void *)ranges->data, *kept = all;

	g_array_sort(ranges, by_first);
	for (unsigned i = 1; i < ranges->len; i++)
		if (all[i].first && all[i].first - 1 > kept->last)
			*++kept = all[i];
		else
			kept->last = MAX(kept->last, all[i].last);
	g_array_set_size(ranges, kept - all + 1);
}

static void finish(struct reader *r)
{
	struct osm_qos *qos = r->qos;

	if (r->section != NO_SECTION)
		complain(r, "expected end-%s; the file may be cut short",
			 r->entry ? sections[r->section].entry
				  : sections[r->section].name);
	if (g_hash_table_contains(r->named[LEVELS], "DEFAULT"))
		qos->usual_level =
			g_hash_table_lookup(r->named[LEVELS], "DEFAULT");
	if (!qos->usual_level && qos->entries->len)
		complain(
			r,
			"the policy lacks a level named DEFAULT, or 'default : 0' in qos-ulps");
	osm_each_element(r->mentions, const struct mention, m) {
		enum section section = m->is_level ? LEVELS : GROUPS;
		bool is_default = is(m->name, "default");
		const struct osm_qos_entry *entry = g_hash_table_lookup(
			r->named[section], is_default ? "DEFAULT" : m->name);

		r->file->at.line = m->line;
		if (m->is_level)
			m->rule->level = entry =
				is_default ? qos->usual_level : entry;
		else if (entry)
			add_group(m->rule, m->is_destination, entry);
		if (!entry)
			complain(r, "no %s is called '%.80s'",
				 sections[section].entry, m->name);
	}
	g_ptr_array_extend(qos->rules, r->ulp_rules, NULL, NULL);
	for (unsigned i = 0; i < qos->entries->len * OSM_QOS_N_FIELDS; i++) {
		const struct osm_qos_entry *entry =
			qos->entries->pdata[i / OSM_QOS_N_FIELDS];

		if (entry->ranges[i % OSM_QOS_N_FIELDS])
			merge(entry->ranges[i % OSM_QOS_N_FIELDS]);
	}
}

void osm_qos_parse(struct osm_qos *qos, struct osm_source *file,
		   const struct osm_policy *policy)
{
	g_autoptr(GHashTable) groups =
		g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) levels =
		g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GArray) mentions = g_array_new(0, 0, sizeof(struct mention));
	g_autoptr(GPtrArray) ulp_rules = g_ptr_array_new();
	struct reader r = { .qos = qos,
			    .file = file,
			    .section = NO_SECTION,
			    .named = { groups, levels },
			    .partitions = osm_policy_partitions(policy),
			    .mentions = mentions,
			    .ulp_rules = ulp_rules };

	for (char *line; (line = osm_source_next(file));) {
		line[strcspn(line, "#")] = '\0';
		g_strstrip(line);
		qos->digest = osm_digest("%x %s", qos->digest, line);
		read_line(&r, line);
		if (qos->entries->len > MAX_ENTRIES ||
		    qos->rules->len + ulp_rules->len > MAX_RULES) {
			complain(
				&r,
				"giving up at the limit of %d rules or %d entries",
				MAX_RULES, MAX_ENTRIES);
			return;
		}
	}
	finish(&r);
}
