/*
 * Joins a file's rules with what the running subnet adds to them. The result is
 * written out as plain rules and parsed, so the text that a site can take back
 * to OpenSM is the very one that is in force.
 */
#include <arpa/inet.h>
#include <string.h>

#include "iba/mad.h"
#include "opensm/config/rules.h"

enum { MAX_NAME_BYTES = 128 };

struct printer {
	GString *text;
	const GArray *limits;
	uint16_t pkey; /* Of the rule at hand. */
	bool has_member;
};

static void begin_rule(struct printer *p, const char *name, uint16_t pkey,
		       bool is_at_index0, const struct osm_stated_group *head)
{
	g_string_append_printf(p->text, "%s=0x%04x%s%s", name, pkey,
			       is_at_index0 ? ", indx0" : "",
			       head->is_broadcast ? ", ipoib" : "");
	osm_group_write_flags(p->text, head);
	g_string_append(p->text, " :");
	p->pkey = pkey;
	p->has_member = false;
}

static void print_group(struct printer *p, const struct osm_stated_group *group)
{
	char mgid[INET6_ADDRSTRLEN];

	g_string_append_printf(
		p->text, "\n\tmgid=%s",
		inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)));
	osm_group_write_flags(p->text, group);
}

/* OpenSM reads only so much of a line, so each member has its own. */
static void print_member(struct printer *p, const char *keyword, uint64_t guid,
			 enum osm_membership membership)
{
	g_string_append(p->text, p->has_member ? ",\n\t" : "\n\t");
	if (keyword)
		g_string_append(p->text, keyword);
	else
		osm_append_guid(p->text, guid);
	g_string_append_c(p->text, '=');
	g_string_append(p->text, osm_membership_name(membership));
	p->has_member = true;
}

static void print_port(struct printer *p, uint64_t guid,
		       enum osm_membership membership)
{
	const struct osm_seat *limit = osm_seats_find(p->limits, guid, p->pkey);

	if (limit)
		membership = MIN(membership, limit->membership);
	if (membership)
		print_member(p, NULL, guid, membership);
}

static const char *keyword_of(unsigned who)
{
	return who & (who - 1) ? "ALL" : osm_keywords[g_bit_nth_lsf(who, -1)];
}

static void print_stated(struct printer *p, const struct osm_member *member,
			 const struct osm_additions *additions)
{
	const GArray *ports =
		member->names && additions
			? additions->ports_of(additions->data, member->names)
			: NULL;

	if (member->who)
		print_member(p, keyword_of(member->who), 0, member->membership);
	if (member->guid)
		print_port(p, member->guid, member->membership);
	if (!ports)
		return;
	osm_each_seat(ports, seat)
		print_port(p, seat->guid, member->membership);
}

static void print_file(struct printer *p, const struct osm_rules *rules,
		       const struct osm_additions *additions)
{
	const struct osm_stated_group *groups = (void *)rules->groups->data;
	const struct osm_member *members = (void *)rules->members->data;

	for (unsigned i = 0, g = 0, m = 0; i < rules->rules->len; i++) {
		const struct osm_rule *rule =
			&g_array_index(rules->rules, struct osm_rule, i);

		begin_rule(p, rule->name, rule->pkey, rule->indx0, &rule->head);
		for (; g < rules->groups->len && groups[g].rule == i; g++)
			if (!groups[g].is_broadcast)
				print_group(p, &groups[g]);
		for (; m < rules->members->len && members[m].rule == i; m++)
			print_stated(p, &members[m], additions);
		g_string_append(p->text, ";\n");
	}
}

static void print_added(struct printer *p, const struct osm_partition *added)
{
	begin_rule(
		p, added->name, added->pkey, added->is_at_index0,
		&(struct osm_stated_group){ .is_broadcast = added->has_ipoib });
	osm_each_seat(added->members, seat)
		print_port(p, seat->guid, seat->membership);
	g_string_append(p->text, ";\n");
}

char *osm_policy_export(const struct osm_policy *policy)
{
	struct printer p = { g_string_new(NULL), policy->limits };

	print_file(&p, &policy->rules, NULL);
	return g_string_free(p.text, FALSE);
}

GPtrArray *osm_policy_host_words(const struct osm_policy *policy)
{
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
	GPtrArray *words = g_ptr_array_new();

	/* The parser keeps equal words at one address. */
	for (unsigned i = 0; i < policy->rules.members->len; i++) {
		void *names = (void *)g_array_index(policy->rules.members,
						    struct osm_member, i)
				      .names;

		if (names && g_hash_table_add(listed, names))
			g_ptr_array_add(words, names);
	}
	return words;
}

static void mark_exclusive(struct osm_policy *policy, const GArray *partitions)
{
	osm_each_element(partitions, const struct osm_partition, stated)
		osm_partition_at(policy, policy->index_of[stated->pkey] - 1)
			->is_exclusive = stated->is_exclusive;
}

static bool is_plain(const struct osm_policy *file)
{
	g_autoptr(GPtrArray) words = osm_policy_host_words(file);

	for (unsigned i = 0; i < file->rules.rules->len; i++)
		if (g_array_index(file->rules.rules, struct osm_rule, i)
			    .is_exclusive)
			return false;
	return !words->len;
}

struct osm_policy *osm_policy_extend(struct osm_policy *file,
				     const struct osm_additions *additions)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct printer p = { .text = text, .limits = additions->limits };
	g_auto(osm_notes) notes = { 0 };
	struct osm_policy *policy;

	if (!additions->partitions->len && !additions->limits->len &&
	    (file->stated || !additions->is_stated) && is_plain(file))
		return osm_policy_ref(file);
	print_file(&p, &file->rules, additions);
	for (unsigned i = 0; i < additions->partitions->len; i++)
		print_added(&p, &g_array_index(additions->partitions,
					       struct osm_partition, i));
	policy = osm_policy_parse("", text->str, &notes);
	g_assert(policy);
	policy->stated = file->stated || additions->is_stated;
	policy->file = osm_policy_ref(file);
	g_array_unref(policy->limits);
	policy->limits = g_array_ref(additions->limits);
	mark_exclusive(policy, file->partitions);
	mark_exclusive(policy, additions->partitions);
	return policy;
}

bool osm_partition_name_is_valid(const char *name)
{
	size_t length =
		strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-");

	return g_ascii_isalpha(*name) && !name[length] &&
	       length <= MAX_NAME_BYTES &&
	       g_ascii_strcasecmp(name, "Default") &&
	       g_ascii_strncasecmp(name, "mgid", strlen("mgid"));
}
