/* A policy's members as one sorted list, so that two are quick to compare. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "complib/error.h"
#include "iba/mad.h"
#include "opensm/config/rules.h"

const char *const osm_keywords[OSM_N_KEYWORDS] = {
	[0] = "SELF",
	[IB_TYPE_CA] = "ALL_CAS",
	[IB_TYPE_SWITCH] = "ALL_SWITCHES",
	[IB_TYPE_ROUTER] = "ALL_ROUTERS",
	[OSM_TYPE_VIRTUAL] = "ALL_VCAS",
};

int osm_compare_seats(const void *a, const void *b)
{
	const struct osm_seat *x = a, *y = b;

	if (x->guid != y->guid)
		return x->guid < y->guid ? -1 : 1;
	if (x->keyword != y->keyword)
		return g_strcmp0(x->keyword, y->keyword);
	return x->pkey - y->pkey;
}

struct osm_seat *osm_seats_find(const GArray *seats, uint64_t guid,
				uint16_t pkey)
{
	const struct osm_seat key = { .guid = guid, .pkey = pkey };

	return seats->len ? bsearch(&key, seats->data, seats->len, sizeof(key),
				    osm_compare_seats)
			  : NULL;
}

void osm_policy_make_seats(struct osm_policy *policy)
{
	/* By partition and keyword: the place of its last mention, from 1. */
	g_autofree uint32_t *last = g_new0(
		uint32_t, (size_t)policy->partitions->len * OSM_N_KEYWORDS);

	policy->seats = g_array_new(FALSE, FALSE, sizeof(struct osm_seat));
	for (unsigned k = 0; k <= OSM_N_KEYWORDS; k++) {
		bool is_keyword = k < OSM_N_KEYWORDS;
		const GArray *entries =
			is_keyword ? policy->by_keyword[k] : policy->by_guid;

		osm_each_element(entries, const struct osm_policy_entry,
				 entry) {
			uint32_t *places = last + (size_t)entry->partition *
							  OSM_N_KEYWORDS;
			struct osm_seat seat = {
				.guid = entry->guid,
				.keyword = is_keyword ? osm_keywords[k] : NULL,
				.pkey = osm_partition_at(policy,
							 entry->partition)
						->pkey,
				.membership = entry->membership,
			};

			for (unsigned other = 0; other < k; other++)
				if (places[other] > entry->last_member + 1)
					seat.overruled_by |= 1U << other;
			if (is_keyword)
				places[k] = entry->last_member + 1;
			g_array_append_val(policy->seats, seat);
		}
	}
	g_array_sort(policy->seats, osm_compare_seats);
}

const GArray *osm_policy_seats(const struct osm_policy *policy)
{
	return policy->seats;
}

enum osm_membership osm_policy_membership(const struct osm_policy *policy,
					  const struct osm_candidate *port,
					  uint16_t pkey)
{
	g_autoptr(GArray) grants = g_array_new(0, 0, sizeof(struct osm_grant));

	osm_policy_grants(policy, port, true, grants);
	for (unsigned i = 0; i < grants->len; i++)
		if (g_array_index(grants, struct osm_grant, i).pkey == pkey)
			return g_array_index(grants, struct osm_grant, i)
				.membership;
	return 0;
}

void osm_append_guid(GString *text, uint64_t guid)
{
	char word[2 + 16] = "0x";

	for (size_t i = sizeof(word) - 1; i >= 2; i--, guid >>= 4)
		word[i] = "0123456789abcdef"[guid & 0xf];
	g_string_append_len(text, word, sizeof(word));
}

const char *osm_membership_name(enum osm_membership membership)
{
	static const char *const names[] = { "none", "limited", "full",
					     "both" };

	return names[membership];
}

void osm_seats_compare(const GArray *old, const GArray *seats,
		       void (*visit)(void *data, const struct osm_seat *was,
				     const struct osm_seat *is),
		       void *data)
{
	const struct osm_seat *a = (void *)old->data, *b = (void *)seats->data;

	for (unsigned i = 0, j = 0; i < old->len || j < seats->len;) {
		int order = i == old->len     ? 1
			    : j == seats->len ? -1
					      : osm_compare_seats(a + i, b + j);
		struct osm_seat was = order <= 0 ? a[i] : b[j];
		struct osm_seat is = order >= 0 ? b[j] : a[i];

		was.membership *= order <= 0;
		is.membership *= order >= 0;
		if (order || was.membership != is.membership ||
		    was.overruled_by != is.overruled_by)
			visit(data, &was, &is);
		i += order <= 0;
		j += order >= 0;
	}
}

struct moves {
	GArray *guids;
	uint64_t own_guid;
	bool may_be_any;
};

static void note_move(void *data, const struct osm_seat *was,
		      const struct osm_seat *is)
{
	struct moves *moves = data;

	if (is->keyword && is->keyword != osm_keywords[0])
		moves->may_be_any = true;
	else
		g_array_append_vals(moves->guids,
				    is->keyword ? &moves->own_guid : &is->guid,
				    1);
}

/* The order decides which key is at index 0, and which a full table lacks. */
static bool keeps_order(const struct osm_policy *old,
			const struct osm_policy *policy)
{
	for (unsigned i = 0, last = 0; i < policy->partitions->len; i++) {
		unsigned place =
			old->index_of[osm_partition_at(policy, i)->pkey];

		if (place && place < last)
			return false;
		last = MAX(last, place);
	}
	return osm_partition_at(old, 0)->is_at_index0 ==
	       osm_partition_at(policy, 0)->is_at_index0;
}

GArray *osm_policy_moved_ports(const struct osm_policy *old,
			       const struct osm_policy *policy,
			       uint64_t own_guid)
{
	g_autoptr(GArray) guids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct moves moves = { guids, own_guid, !keeps_order(old, policy) };

	osm_seats_compare(old->seats, policy->seats, note_move, &moves);
	osm_seats_compare(old->limits, policy->limits, note_move, &moves);
	osm_each_seat(policy->seats, seat) {
		const struct osm_partition *was =
			osm_policy_partition(old, seat->pkey);

		if (was && was->is_at_index0 !=
				   osm_policy_partition(policy, seat->pkey)
					   ->is_at_index0)
			note_move(&moves, seat, seat);
	}
	return moves.may_be_any ? NULL : g_steal_pointer(&guids);
}

bool osm_refuse_overlap(GError **error, uint64_t guid,
			const struct osm_partition *exclusive,
			const struct osm_partition *other)
{
	g_autofree char *port =
		guid ? g_strdup_printf("the port 0x%016" PRIx64, guid)
		     : g_strdup("every adapter");

	return osm_fail(
		error, EEXIST,
		"'%s' (0x%04x) is exclusive, so %s cannot be in it and be a full member of '%s' (0x%04x)",
		exclusive->name, exclusive->pkey, port, other->name,
		other->pkey);
}

static bool check_port(const struct osm_policy *policy, uint64_t guid,
		       GArray *grants, GError **error)
{
	const struct osm_grant *all, *full[2] = { NULL };

	osm_policy_grants(policy,
			  &(struct osm_candidate){ .port_guid = guid,
						   .type = IB_TYPE_CA },
			  true, grants);
	all = (struct osm_grant *)grants->data;
	/* The first grant is of the default partition, which is no tenant. */
	for (unsigned i = 1; i < grants->len; i++)
		if (all[i].membership & OSM_MEMBER_FULL)
			full[full[0] != NULL] = &all[i];
	for (unsigned i = 1; i < grants->len; i++) {
		const struct osm_partition *partition =
			osm_policy_partition(policy, all[i].pkey);
		const struct osm_grant *other = full[full[0] == &all[i]];

		if (partition->is_exclusive && other)
			return osm_refuse_overlap(
				error, guid, partition,
				osm_policy_partition(policy, other->pkey));
	}
	return true;
}

bool osm_policy_check_exclusive(const struct osm_policy *policy, GError **error)
{
	g_autoptr(GArray) grants = g_array_new(0, 0, sizeof(struct osm_grant));
	uint64_t checked = UINT64_MAX;
	bool has_exclusive = false;

	for (unsigned i = 0; i < policy->partitions->len; i++)
		has_exclusive |= osm_partition_at(policy, i)->is_exclusive;
	osm_each_seat(policy->seats, seat) {
		if (has_exclusive && seat->guid != checked &&
		    !check_port(policy, seat->guid, grants, error))
			return false;
		checked = seat->guid;
	}
	return true;
}
