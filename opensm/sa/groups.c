/* Multicast groups: those that the rules ask for, and how long each lives. */
#include "opensm/sa/parts.h"

#define OF(record, field) IB_GET(record, member_record, field)

bool osm_mgid_is_ip(const uint8_t *mgid)
{
	return ib_get_bits(mgid, 16, 16) == IB_SIGNATURE_IPV4 ||
	       ib_get_bits(mgid, 16, 16) == IB_SIGNATURE_IPV6;
}

bool osm_groups_add(struct osm_sa *sa, uint8_t *group, bool is_ruled)
{
	uint16_t mlid = osm_multicast_choose_mlid(sa->options.multicast,
						  sa->view, group);

	IB_SET(group, member_record, mlid, mlid);
	if (mlid)
		osm_registry_put(sa->registry, OSM_GROUPS, group, 0, is_ruled);
	return mlid;
}

/* Fills a zeroed MCMemberRecord, but for its MLID. */
static void describe_rule(const struct osm_sa *sa,
			  const struct osm_group_rule *rule, uint8_t *group)
{
	ib_member_record_pack(
		group,
		&(struct ib_member_record){
			.qkey = rule->qkey,
			.mtu_selector = IB_EXACTLY,
			.mtu = rule->mtu,
			.tclass = rule->tclass,
			.pkey = rule->pkey | IB_PKEY_FULL,
			.rate_selector = IB_EXACTLY,
			.rate = rule->rate,
			.life_selector = IB_EXACTLY,
			.life = sa->view->settings.config->subnet_timeout,
			.sl = sa->view->settings.config->qos ? rule->sl : 0,
			.flow_label = rule->flow_label,
			.scope = rule->mgid[1] & 0xf });
	memcpy(group, rule->mgid, IB_GID_SIZE);
}

void osm_groups_make_missing(struct osm_sa *sa)
{
	const struct osm_group_rule *first = NULL;
	g_auto(osm_notes) notes = { 0 };
	const GArray *rules;
	unsigned missing = 0;

	if (!sa->view || !sa->lacks_groups)
		return;
	rules = osm_policy_groups(sa->view->settings.policy);
	osm_each_element(rules, const struct osm_group_rule, rule) {
		uint8_t group[IB_SIZE(member_record)] = { 0 };

		if (osm_registry_find(sa->registry, OSM_GROUPS, rule->mgid))
			continue;
		describe_rule(sa, rule, group);
		if (!osm_groups_add(sa, group, true) && !missing++)
			first = rule;
	}
	sa->lacks_groups = missing;
	if (first)
		osm_note(
			&notes, OSM_LOG_ERROR, "multicast.full",
			"All %u MLIDs of the switches are in use, so a group of partition 0x%04x is not made (%u in all). Each is made as soon as an MLID is free.",
			sa->view->n_mlids, first->pkey, missing);
	osm_faults_report(sa->options.faults, OSM_CHECK_GROUPS, &notes);
}

static bool is_kept(void *data, const struct osm_entry *group)
{
	const struct osm_sa *sa = data;

	if (group->extra)
		return true;
	osm_each_entry_with(sa->registry->tables[OSM_MEMBERS], group->record,
			    IB_GID_SIZE, member)
		if (OF(member->record, join_state) &
		    (IB_JOIN_FULL | IB_JOIN_SEND_ONLY_FULL))
			return true;
	return false;
}

void osm_groups_tidy(struct osm_sa *sa, const uint8_t *mgid)
{
	const struct osm_entry *group =
		osm_registry_find(sa->registry, OSM_GROUPS, mgid);

	if (!group || is_kept(sa, group))
		return;
	osm_registry_drop(sa->registry, OSM_GROUPS, mgid);
	osm_groups_make_missing(sa);
}

/* The members hold the group's old values, so they must join anew. */
static void ask_members_to_rejoin(struct osm_sa *sa, const uint8_t *mgid)
{
	osm_each_entry_with(sa->registry->tables[OSM_MEMBERS], mgid,
			    IB_GID_SIZE, member)
		if (osm_view_guid(sa->view, member->owner))
			osm_ports_note(sa, member->owner, true);
}

struct ruling {
	struct osm_sa *sa;
	GHashTable *ruled; /* The entries that the rules ask for. */
	/* The partitions in which a rule has changed an IPoIB group. */
	uint64_t changed_pkeys[OSM_BITSET_WORDS(IB_PKEY_BASE + 1)];
	unsigned n_changed, first_changed_pkey;
};

static void update_group(struct ruling *ruling,
			 const struct osm_group_rule *rule)
{
	struct osm_sa *sa = ruling->sa;
	const struct osm_entry *old =
		osm_registry_find(sa->registry, OSM_GROUPS, rule->mgid);
	uint8_t group[IB_SIZE(member_record)] = { 0 };

	if (!old)
		return;
	describe_rule(sa, rule, group);
	IB_SET(group, member_record, mlid, OF(old->record, mlid));
	IB_SET(group, member_record, life, OF(old->record, life));
	if (memcmp(old->record, group, sizeof(group)) != 0) {
		ask_members_to_rejoin(sa, group);
		if (!ruling->n_changed++)
			ruling->first_changed_pkey = rule->pkey;
		if (osm_mgid_is_ip(group))
			osm_bit_set(ruling->changed_pkeys, rule->pkey);
	}
	osm_registry_put(sa->registry, OSM_GROUPS, group, 0, true);
	g_hash_table_add(
		ruling->ruled,
		(void *)osm_registry_find(sa->registry, OSM_GROUPS, group));
}

static bool outlasts_rules(void *data, const struct osm_entry *group)
{
	const struct ruling *ruling = data;
	/* IPoIB's groups take their values from the broadcast group. */
	bool is_outdated = osm_mgid_is_ip(group->record) &&
			   osm_bit_test(ruling->changed_pkeys,
					OF(group->record, pkey) & IB_PKEY_BASE);

	if (g_hash_table_contains(ruling->ruled, group))
		return true;
	if (!group->extra && !is_outdated)
		return is_kept(ruling->sa, group);
	ask_members_to_rejoin(ruling->sa, group->record);
	return false;
}

void osm_groups_apply_rules(struct osm_sa *sa)
{
	const GArray *rules = osm_policy_groups(sa->view->settings.policy);
	g_autoptr(GHashTable) ruled = g_hash_table_new(NULL, NULL);
	struct ruling ruling = { .sa = sa, .ruled = ruled };

	for (unsigned i = 0; i < rules->len; i++)
		update_group(&ruling,
			     &g_array_index(rules, struct osm_group_rule, i));
	if (ruling.n_changed)
		osm_log_event(
			sa->options.log, OSM_LOG_INFO, "multicast.changed",
			"The rules give new values to a group of partition 0x%04x (%u in all). Its members are asked to join again, and its traffic may stop until they have.",
			ruling.first_changed_pkey, ruling.n_changed);
	osm_registry_filter(sa->registry, OSM_GROUPS, outlasts_rules, &ruling);
	sa->lacks_groups = true;
	osm_groups_make_missing(sa);
}

static bool may_stay(const struct osm_sa *sa, const struct osm_entry *member)
{
	const struct osm_end *end = osm_sa_port(
		sa,
		osm_gid_guid(IB_AT(member->record, member_record, port_gid)));
	const struct osm_entry *group =
		osm_registry_find(sa->registry, OSM_GROUPS, member->record);

	return end && group && end->guid == member->owner &&
	       osm_end_belongs(end, OF(group->record, pkey));
}

void osm_groups_review_port(struct osm_sa *sa, uint64_t guid, bool is_running)
{
	const size_t size = osm_kinds[OSM_MEMBERS].key_size;
	const GQueue *owned =
		osm_registry_owned(sa->registry, OSM_MEMBERS, guid);
	g_autoptr(GByteArray) keys = g_byte_array_new();

	for (const GList *at = owned->head; at; at = at->next)
		if (!is_running || !may_stay(sa, at->data))
			g_byte_array_append(
				keys, ((struct osm_entry *)at->data)->record,
				size);
	for (size_t at = 0; at < keys->len; at += size) {
		osm_registry_drop(sa->registry, OSM_MEMBERS, keys->data + at);
		osm_groups_tidy(sa, keys->data + at);
	}
}

void osm_sa_each_group(const struct osm_sa *sa,
		       void (*visit)(void *data, const uint8_t *group,
				     unsigned members),
		       void *data)
{
	osm_each_entry(sa->registry->tables[OSM_GROUPS], group) {
		unsigned members = 0;

		osm_each_entry_with(sa->registry->tables[OSM_MEMBERS],
				    group->record, IB_GID_SIZE, member)
			members++;
		visit(data, group->record, members);
	}
}
