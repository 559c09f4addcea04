/*
 * How the policy follows the subnet.
 *
 * The aim: once a removal is acknowledged, that port never holds that key again
 * unless it is added anew. Managers crash, restart and get cut off from each
 * other in any order, and there may be only two, so no majority can decide.
 *
 * Stamps. Only a master changes the charter. Each change has a stamp: a
 * generation, one above all that the charter has seen, and an author. The
 * author is one run of one daemon, so a stamp is never used twice, even after a
 * lost write or a restored backup. A charter keeps the last stamp of each
 * author. So for any stamp it can tell whether that change is in its past, and
 * of two charters either one has seen the other, or they have diverged.
 *
 * Three rules then cover the three places where a removal can be known.
 *
 * 1. A running standby knows it. A change is on the master's disk before any
 *    port gets it, and on the disk of each standby that is there before it is
 *    acknowledged. A takeover alone never makes a standby's own file count.
 *
 * 2. A manager that comes back knows it. SMInfo carries the stamp, and a higher
 *    generation outranks any priority. So whoever meets, the newer charter
 *    rules, and the other manager copies it before its priority counts again.
 *    Charters flow only from master to standby. A standby that knows more keeps
 *    what it has, and is handed the subnet.
 *
 * 3. Only the fabric knows it, as the manager that made it is away. A port that
 *    is Active and lacks a key is a witness. While any manager that may have
 *    ruled is not heard, such a port is not given the key: it is doubted. A
 *    doubt is no change, and has no stamp, so it ends when all managers are
 *    heard again, or when an admin adds the port anew. The price is that an
 * addition which a crash has cut short, and which was thus never acknowledged,
 * must be repeated. A key that a port holds and the charter lacks is always
 * taken.
 *
 * Divergence. If two managers have ruled apart and both made changes, the one
 * that stands by joins the two, below. The result has seen both, so by rule 2
 * it rules next. It gives no port more than the master's charter does, so
 * nobody gains a key; and no more than the standby's in any partition that the
 * standby has changed, so the removals of both hold. That is why even removing
 * a port that is no member stamps the partition, and why a deleted partition
 * leaves a mark. What only the standby has added is kept, but is disputed, and
 * so withheld until an admin confirms it.
 *
 * The limit. If every disk that has a removal is away, and the port has lost
 * its table too, then nothing that runs knows of it, and the subnet must come
 * up all the same. The key is taken again when one of those disks returns. An
 * acknowledgement says how many managers lack the change for that reason.
 */
#include "opensm/tenants/parts.h"

struct osm_stamp osm_charter_stamp(const osm_charter *charter)
{
	struct osm_stamp last = { 0 };

	osm_each_clause(charter, OSM_SEEN, seen)
		if (seen->stamp.generation > last.generation)
			last = seen->stamp;
	return last;
}

bool osm_charter_has_seen(const osm_charter *charter, struct osm_stamp stamp)
{
	const struct osm_clause *seen =
		osm_charter_find(charter, OSM_SEEN, stamp.author);

	return stamp.generation <= (seen ? seen->stamp.generation : 0);
}

struct osm_stamp osm_charter_advance(osm_charter *charter, uint64_t author)
{
	struct osm_clause *seen = osm_clause_new(OSM_SEEN, author, "");

	seen->stamp.author = author;
	seen->stamp.generation = osm_charter_stamp(charter).generation + 1;
	osm_charter_put(charter, seen);
	return seen->stamp;
}

/* Two managers that were given the same file have no news for each other. */
static bool is_news(const struct osm_clause *clause, const osm_charter *other)
{
	return clause && !osm_charter_has_seen(other, clause->stamp) &&
	       !osm_clauses_agree(clause, osm_charter_find(other, clause->kind,
							   clause->id));
}

static bool has_news(const osm_charter *charter, const osm_charter *other,
		     enum osm_clause_kind first, enum osm_clause_kind last)
{
	for (enum osm_clause_kind kind = first; kind <= last; kind++)
		osm_each_clause(charter, kind, clause)
			if (is_news(clause, other))
				return true;
	return false;
}

static void share_past(osm_charter *charter, const osm_charter *other)
{
	osm_each_clause(other, OSM_SEEN, seen)
		if (!osm_charter_has_seen(charter, seen->stamp))
			osm_charter_share(charter, seen);
	osm_each_clause(other, OSM_MANAGER, manager)
		osm_charter_share(charter, manager);
}

static struct osm_clause *intersect(const struct osm_clause *masters,
				    const struct osm_clause *ours)
{
	struct osm_clause *both = osm_clause_copy(masters);

	both->flags |= ours->flags & OSM_IS_DELETED;
	g_array_set_size(both->members, 0);
	osm_each_seat(masters->members, seat) {
		const struct osm_seat *twin = osm_clause_seat(ours, seat->guid);

		if (twin)
			g_array_append_vals(both->members,
					    twin->membership < seat->membership
						    ? twin
						    : seat,
					    1);
	}
	return both;
}

static void join_partition(osm_charter *joined, const osm_charter *ours,
			   const struct osm_clause *own, struct osm_stamp stamp)
{
	const struct osm_clause *masters =
		osm_charter_find(joined, OSM_PARTITION, own->id);
	const struct osm_clause *namesake =
		osm_charter_partition(joined, 0, own->text);
	struct osm_clause *result;

	if (masters && !osm_charter_has_seen(ours, masters->stamp)) {
		result = intersect(masters, own);
	} else {
		result = osm_clause_copy(own);
		if ((namesake && namesake != masters) ||
		    osm_file_partition(osm_charter_file(joined), own->id,
				       own->text)) {
			result->flags |= OSM_IS_DELETED;
			g_array_set_size(result->members, 0);
		}
	}
	result->stamp = stamp;
	osm_charter_put(joined, result);
}

struct dispute {
	const osm_charter *joined, *ours, *masters;
	struct osm_policy *joined_policy, *our_policy, *masters_policy;
	bool has_other_file;
	GArray *limits;
};

/* Files cannot be joined, so the master's stays, and ours sets limits. */
static bool has_our_say(const struct dispute *d, uint16_t pkey)
{
	return !osm_charter_partition(d->joined, pkey, NULL) &&
	       (d->has_other_file ||
		is_news(osm_charter_find(d->ours, OSM_PARTITION, pkey),
			d->masters));
}

static void dispute_port(struct dispute *d, uint64_t guid)
{
	const struct osm_candidate port = { .port_guid = guid,
					    .type = IB_TYPE_CA };
	g_autoptr(GArray) grants = g_array_new(0, 0, sizeof(struct osm_grant));

	osm_policy_grants(d->joined_policy, &port, true, grants);
	osm_each_element(grants, const struct osm_grant, grant) {
		struct osm_seat limit = {
			.guid = guid,
			.pkey = grant->pkey,
			.membership = osm_policy_membership(d->masters_policy,
							    &port, grant->pkey),
		};

		if (has_our_say(d, grant->pkey))
			limit.membership =
				MIN(limit.membership,
				    osm_policy_membership(d->our_policy, &port,
							  grant->pkey));
		if (limit.membership < grant->membership)
			g_array_append_val(d->limits, limit);
	}
}

static void dispute_gains(osm_charter *joined, const osm_charter *ours,
			  const osm_charter *masters, const GArray *port_guids)
{
	g_autoptr(GArray) limits = g_array_new(0, 0, sizeof(struct osm_seat));
	g_autoptr(osm_policy) joined_policy = osm_charter_compile(joined, NULL);
	g_autoptr(osm_policy) our_policy = osm_charter_compile(ours, NULL);
	g_autoptr(osm_policy) masters_policy =
		osm_charter_compile(masters, NULL);
	struct dispute d = {
		.joined = joined,
		.ours = ours,
		.masters = masters,
		.joined_policy = joined_policy,
		.our_policy = our_policy,
		.masters_policy = masters_policy,
		.has_other_file = has_news(ours, masters, OSM_FILE, OSM_WORD),
		.limits = limits,
	};

	osm_each_seat(osm_policy_seats(joined_policy), seat)
		if (!seat->keyword)
			dispute_port(&d, seat->guid);
	for (unsigned i = 0; i < port_guids->len; i++)
		dispute_port(&d, g_array_index(port_guids, uint64_t, i));
	osm_charter_list_limits(ours, OSM_DISPUTED, limits);
	osm_charter_withhold(joined, OSM_DISPUTED, limits);
}

static osm_charter *join_diverged(const osm_charter *ours,
				  const osm_charter *masters, uint64_t author,
				  const GArray *port_guids)
{
	osm_charter *joined = osm_charter_copy(masters);
	struct osm_clause *mark = osm_clause_new(OSM_DIVERGENCE, 0, "");

	share_past(joined, ours);
	mark->stamp = osm_charter_advance(joined, author);
	osm_charter_put(joined, mark);
	osm_each_clause(ours, OSM_HOST_PORT, binding)
		if (is_news(binding, masters) &&
		    !osm_charter_find(joined, OSM_HOST_PORT, binding->id))
			osm_charter_share(joined, binding);
	osm_each_clause(ours, OSM_PARTITION, own)
		if (is_news(own, masters))
			join_partition(joined, ours, own, mark->stamp);
	/* Doubts end by themselves, so they must not hide what is disputed. */
	osm_charter_drop_all(joined, OSM_DOUBTED);
	dispute_gains(joined, ours, masters, port_guids);
	return joined;
}

osm_charter *osm_charter_join(const osm_charter *ours,
			      const osm_charter *masters, uint64_t author,
			      const GArray *port_guids)
{
	bool is_behind = osm_charter_has_seen(masters, osm_charter_stamp(ours));
	bool is_ahead = osm_charter_has_seen(ours, osm_charter_stamp(masters));
	osm_charter *joined;

	if (is_behind ||
	    (!is_ahead && !has_news(ours, masters, OSM_FILE, OSM_DIVERGENCE)))
		return osm_charter_copy(masters);
	if (!is_ahead && has_news(masters, ours, OSM_FILE, OSM_DIVERGENCE))
		return join_diverged(ours, masters, author, port_guids);
	joined = osm_charter_copy(ours);
	share_past(joined, masters);
	if (!is_ahead)
		osm_charter_advance(joined, author);
	return joined;
}
