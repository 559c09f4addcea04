/* Carries out one edit on a charter, whole or not at all. */
#include <errno.h>

#include "complib/names.h"
#include "opensm/tenants/parts.h"

/* Above the keys that a file's rules without one are given. */
enum { FIRST_CHOSEN_PKEY = 0x1000, MAX_LIST_BYTES = 200 };

struct editor {
	struct osm_tenants *t;
	const struct osm_edit *edit;
	struct osm_receipt *receipt;
	struct osm_hosts hosts;
	osm_charter *charter;	      /* A copy, which a refusal throws away. */
	const struct osm_clause *old; /* NULL if the partition is new. */
	GArray *seats;		      /* The ports that the edit names. */
	GArray *newcomers;
	GError **error;
};

/* An absent port may still hold a deleted key, so those are used last. */
static uint16_t choose_pkey(const struct editor *e)
{
	const struct osm_clause *oldest = NULL;

	for (unsigned i = 0; i < IB_PKEY_DEFAULT - 1; i++) {
		uint16_t pkey =
			1 + (FIRST_CHOSEN_PKEY - 1 + i) % (IB_PKEY_DEFAULT - 1);
		const struct osm_clause *used =
			osm_charter_find(e->charter, OSM_PARTITION, pkey);

		if (osm_policy_partition(e->t->bound_file, pkey))
			continue;
		if (!used)
			return pkey;
		if (used->flags & OSM_IS_DELETED &&
		    (!oldest ||
		     used->stamp.generation < oldest->stamp.generation))
			oldest = used;
	}
	return oldest ? oldest->id : 0;
}

static bool name_new_partition(struct editor *e)
{
	const struct osm_edit *edit = e->edit;
	struct osm_receipt *receipt = e->receipt;
	const struct osm_clause *rival;

	receipt->pkey = edit->pkey ? edit->pkey : choose_pkey(e);
	receipt->name = edit->name
				? g_strdup(edit->name)
				: g_strdup_printf("pkey_0x%04x", receipt->pkey);
	if (!receipt->pkey)
		return osm_fail(e->error, EEXIST, "no P_Key is left");
	if (!osm_partition_name_is_valid(receipt->name))
		return osm_fail(
			e->error, EINVAL,
			"a partition's name starts with a letter, and has up to 128 letters, digits and '._-'; it is not Default, and does not start with mgid");
	rival = e->old ? e->old
		       : osm_charter_partition(e->charter, 0, receipt->name);
	return !rival ||
	       osm_fail(
		       e->error, EEXIST,
		       "the partition '%s' exists already, with the P_Key 0x%04x",
		       rival->text, (unsigned)rival->id);
}

static bool find_partition(struct editor *e)
{
	const struct osm_edit *edit = e->edit;
	bool may_create =
		edit->may_create && (edit->action == OSM_EDIT_ADD ||
				     edit->action == OSM_EDIT_REPLACE);
	const struct osm_partition *stated;

	if (edit->pkey > IB_PKEY_BASE || (!edit->pkey && !edit->name))
		return osm_fail(e->error, EINVAL,
				"a P_Key is from 0x0001 to 0x7fff");
	e->old = osm_charter_partition(e->charter, edit->pkey, edit->name);
	stated = e->old ? NULL
			: osm_file_partition(e->t->bound_file, edit->pkey,
					     edit->name);
	if (stated)
		return osm_fail(
			e->error, EEXIST,
			"the partition '%s' (0x%04x) belongs to the partitions file; change it there, and reload",
			*stated->name ? stated->name : "(no name)",
			stated->pkey);
	if (edit->action == OSM_EDIT_CREATE || (!e->old && may_create))
		return name_new_partition(e);
	if (!e->old && edit->pkey)
		return osm_fail(e->error, ENOENT,
				"no partition has the P_Key 0x%04x",
				edit->pkey);
	if (!e->old)
		return osm_fail(e->error, ENOENT,
				"no partition has the name '%.200s'",
				edit->name);
	e->receipt->pkey = e->old->id;
	e->receipt->name = g_strdup(e->old->text);
	return true;
}

static bool gives_keys(const struct osm_edit *edit)
{
	return edit->action == OSM_EDIT_CREATE ||
	       edit->action == OSM_EDIT_ADD || edit->action == OSM_EDIT_REPLACE;
}

/*
 * Most adapters give their first port the node's GUID, and that port may be
 * down. But a removal that does nothing must not pass for one that has worked.
 */
static bool is_only_a_node(const struct editor *e, uint64_t guid)
{
	const struct osm_node *node =
		g_hash_table_lookup(e->hosts.fabric->by_guid, &guid);

	if (!node || osm_view_guid(e->hosts.view, guid))
		return false;
	if (!gives_keys(e->edit))
		return e->old && !osm_clause_seat(e->old, guid) &&
		       node->ports[1].guid != guid;
	return node->ports[1].guid && node->ports[1].guid != guid;
}

static bool add_seat(struct editor *e, uint64_t guid,
		     enum osm_membership membership)
{
	struct osm_seat seat = { .guid = guid };

	if (gives_keys(e->edit))
		seat.membership = membership;
	g_array_append_val(e->seats, seat);
	if (!guid || guid == UINT64_MAX)
		return osm_fail(e->error, EINVAL,
				"0x%" PRIx64 " is no port's GUID", guid);
	if (is_only_a_node(e, guid))
		return osm_fail(
			e->error, EINVAL,
			"0x%016" PRIx64
			" is a node's GUID; a partition needs the port's",
			guid);
	return !gives_keys(e->edit) ||
	       (membership && membership <= OSM_MEMBER_BOTH) ||
	       osm_fail(e->error, EINVAL, "a member is full or limited");
}

static bool find_ports(struct editor *e)
{
	const struct osm_edit *edit = e->edit;
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	g_auto(osm_resolution) found = { 0 };

	if (edit->n_members > OSM_MAX_EDIT_MEMBERS)
		return osm_fail(e->error, E2BIG,
				"an edit has at most %d members",
				OSM_MAX_EDIT_MEMBERS);
	for (unsigned i = 0; i < edit->n_members; i++)
		if (edit->members[i].names)
			g_ptr_array_add(words, (char *)edit->members[i].names);
	if (!osm_resolve(e->charter, &e->hosts, words,
			 gives_keys(edit) ? &e->receipt->stamp : NULL, &found,
			 e->error))
		return false;
	if (found.unknown->len) {
		g_autofree char *list =
			osm_fold_names(found.unknown, MAX_LIST_BYTES);

		return osm_fail(
			e->error, ENOENT,
			"no host has the name %s; name a host that was never seen by its ports' GUIDs",
			list);
	}
	e->newcomers = g_steal_pointer(&found.newcomers);
	for (unsigned i = 0, word = 0; i < edit->n_members; i++) {
		const struct osm_edit_member *member = &edit->members[i];
		const GArray *ports =
			member->names ? found.ports->pdata[word++] : NULL;

		if (ports && !ports->len)
			return osm_fail(e->error, EINVAL,
					"a member's name is empty");
		for (unsigned n = 0; n < (ports ? ports->len : 1); n++)
			if (!add_seat(e,
				      ports ? g_array_index(ports,
							    struct osm_seat, n)
						      .guid
					    : member->guid,
				      member->membership))
				return false;
	}
	/* A host must not escape a removal by having a port that is unbound. */
	for (unsigned i = 0;
	     edit->action == OSM_EDIT_REMOVE && i < e->newcomers->len; i++)
		add_seat(e, g_array_index(e->newcomers, uint64_t, i), 0);
	osm_seats_fold(e->seats);
	return true;
}

static bool check_pair(struct editor *e, const struct osm_partition *own,
		       const struct osm_seat *seat,
		       const struct osm_partition *other, unsigned membership)
{
	if (own->is_exclusive && membership & OSM_MEMBER_FULL)
		return osm_refuse_overlap(e->error, seat->guid, own, other);
	return !other->is_exclusive || !(seat->membership & OSM_MEMBER_FULL) ||
	       osm_refuse_overlap(e->error, seat->guid, other, own);
}

static bool check_exclusive(struct editor *e, const struct osm_clause *clause)
{
	const struct osm_policy *file = e->t->bound_file;
	const struct osm_partition own = osm_partition_of(clause);
	g_autoptr(GArray) grants = g_array_new(0, 0, sizeof(struct osm_grant));

	osm_each_clause(e->charter, OSM_PARTITION, rival) {
		const struct osm_partition other = osm_partition_of(rival);

		if (other.pkey == own.pkey ||
		    !(own.is_exclusive || other.is_exclusive))
			continue;
		osm_each_seat(other.members, theirs) {
			const struct osm_seat *seat =
				osm_clause_seat(clause, theirs->guid);

			if (seat && !check_pair(e, &own, seat, &other,
						theirs->membership))
				return false;
		}
	}
	osm_each_seat(clause->members, seat) {
		const struct osm_end *end =
			osm_view_guid(e->hosts.view, seat->guid);
		const struct osm_candidate port =
			end ? osm_candidate_of(end->port)
			    : (struct osm_candidate){ .port_guid = seat->guid,
						      .type = IB_TYPE_CA };

		osm_policy_grants(file, &port, true, grants);
		for (unsigned i = 1; i < grants->len; i++) {
			const struct osm_grant *grant =
				&g_array_index(grants, struct osm_grant, i);

			if (!check_pair(e, &own, seat,
					osm_policy_partition(file, grant->pkey),
					grant->membership))
				return false;
		}
	}
	return true;
}

static void list_port(struct editor *e, uint64_t guid, unsigned was,
		      unsigned is, enum osm_port_outcome outcome)
{
	struct osm_edited_port port = {
		.guid = guid,
		.name = g_strdup(osm_port_name(e->charter, &e->hosts, guid)),
		.pkey = e->receipt->pkey,
		.was = was,
		.is = is,
		.outcome = outcome,
	};

	g_array_append_val(e->receipt->ports, port);
}

/* What a member of the charter before the edit really has. */
static unsigned membership_before(const struct editor *e, uint64_t guid)
{
	const struct osm_seat *seat = osm_clause_seat(e->old, guid);
	unsigned membership = seat ? seat->membership : 0;

	for (enum osm_clause_kind kind = OSM_DOUBTED; kind <= OSM_DISPUTED;
	     kind++) {
		seat = osm_clause_seat(
			osm_charter_find(e->charter, kind, e->receipt->pkey),
			guid);
		membership =
			seat ? MIN(membership, seat->membership) : membership;
	}
	return membership;
}

static bool change_partition(struct editor *e)
{
	const struct osm_edit *edit = e->edit;
	bool clears = edit->action == OSM_EDIT_DELETE ||
		      edit->action == OSM_EDIT_REPLACE;
	struct osm_clause *clause = osm_clause_new(
		OSM_PARTITION, e->receipt->pkey, e->receipt->name);
	g_autoptr(GArray) all = g_array_new(0, 0, sizeof(struct osm_seat));

	clause->stamp = e->receipt->stamp;
	clause->flags = (e->old ? e->old->flags : 0) |
			(edit->action == OSM_EDIT_DELETE ? OSM_IS_DELETED : 0) |
			(edit->has_ipoib || (edit->has_ipoib_if_new && !e->old)
				 ? OSM_HAS_IPOIB
				 : 0) |
			(edit->is_at_index0 ? OSM_IS_AT_INDEX0 : 0) |
			(edit->is_exclusive ? OSM_IS_EXCLUSIVE : 0);
	if (e->old)
		g_array_append_vals(all, e->old->members->data,
				    e->old->members->len);
	for (unsigned i = 0; clears && i < all->len; i++)
		g_array_index(all, struct osm_seat, i).membership = 0;
	g_array_append_vals(all, e->seats->data, e->seats->len);
	osm_seats_fold(all);
	osm_each_seat(all, seat) {
		if (seat->membership)
			g_array_append_vals(clause->members, seat, 1);
		if (clears || osm_seats_find(e->seats, seat->guid, 0))
			list_port(e, seat->guid,
				  membership_before(e, seat->guid),
				  seat->membership, OSM_PORT_DONE);
	}
	for (unsigned i = 0; gives_keys(edit) && i < e->newcomers->len; i++) {
		uint64_t guid = g_array_index(e->newcomers, uint64_t, i);

		if (!osm_clause_seat(clause, guid))
			list_port(e, guid, 0, 0, OSM_PORT_NEWCOMER);
	}
	osm_charter_release(e->charter, e->receipt->pkey,
			    clears || !e->old ? NULL : e->seats);
	osm_charter_put(e->charter, clause);
	return !gives_keys(edit) || check_exclusive(e, clause);
}

static void list_gain(void *data, const struct osm_seat *was,
		      const struct osm_seat *is)
{
	struct editor *e = data;

	e->receipt->pkey = is->pkey;
	list_port(e, is->guid, was->membership, is->membership, OSM_PORT_DONE);
	e->receipt->pkey = 0;
}

static bool confirm(struct editor *e)
{
	g_autoptr(osm_policy) before = osm_charter_compile(e->charter, NULL);
	g_autoptr(osm_policy) after = NULL;

	osm_charter_release_all(e->charter, true);
	after = osm_charter_compile(e->charter, NULL);
	osm_seats_compare(osm_policy_seats(before), osm_policy_seats(after),
			  list_gain, e);
	return osm_policy_check_exclusive(after, e->error);
}

static bool unbind(struct editor *e)
{
	osm_each_seat(e->seats, seat)
		osm_charter_drop(e->charter, OSM_HOST_PORT, seat->guid);
	return true;
}

static bool carry_out(struct editor *e)
{
	switch (e->edit->action) {
	case OSM_EDIT_CREATE:
	case OSM_EDIT_DELETE:
	case OSM_EDIT_ADD:
	case OSM_EDIT_REMOVE:
	case OSM_EDIT_REPLACE:
		return find_partition(e) && find_ports(e) &&
		       change_partition(e);
	case OSM_EDIT_CONFIRM:
		return confirm(e);
	case OSM_EDIT_UNBIND:
		return find_ports(e) && unbind(e);
	}
	return osm_fail(e->error, EINVAL, "there is no such edit");
}

static void record(const struct editor *e)
{
	const struct osm_receipt *receipt = e->receipt;
	const struct osm_change change = { receipt->stamp, e->edit->who };

	if (receipt->pkey && !e->old)
		osm_record_partition(e->t, &change, receipt->name,
				     receipt->pkey, true);
	osm_each_element(receipt->ports, const struct osm_edited_port, port) {
		const struct osm_seat seat = { .guid = port->guid,
					       .pkey = port->pkey,
					       .membership = port->is };

		osm_record_move(
			e->t, &change,
			osm_charter_find(e->charter, OSM_PARTITION, port->pkey)
				->text,
			&seat, port->was, port->name);
	}
	if (e->edit->action == OSM_EDIT_DELETE)
		osm_record_partition(e->t, &change, receipt->name,
				     receipt->pkey, false);
	if (e->edit->action != OSM_EDIT_UNBIND)
		return;
	osm_each_seat(e->seats, seat)
		osm_note(
			&e->t->record, OSM_LOG_INFO, "partitions.unbound",
			"The port 0x%016" PRIx64
			" is no longer bound to a name; by %s, in generation %" PRIu64
			".",
			seat->guid, change.who, change.stamp.generation);
}

void osm_tenants_edit(struct osm_tenants *t, const struct osm_edit *edit,
		      struct osm_receipt *receipt)
{
	/* The base outlives the edit, so the old clause does too. */
	g_autoptr(osm_charter) base =
		g_ptr_array_ref(t->draft ? t->draft : t->charter);
	g_autoptr(osm_charter) charter = osm_charter_copy(base);
	g_autoptr(GArray) seats = g_array_new(0, 0, sizeof(struct osm_seat));
	g_autoptr(GError) error = NULL;
	struct editor e = { .t = t,
			    .edit = edit,
			    .receipt = receipt,
			    .hosts = t->hosts(t->data),
			    .charter = charter,
			    .seats = seats,
			    .error = &error };

	receipt->stamp = osm_charter_advance(charter, t->author);
	if (carry_out(&e)) {
		record(&e);
		osm_tenants_propose(t, g_steal_pointer(&charter));
		receipt->revision = t->revision + 1;
	} else {
		receipt->outcome = error->code == ENOENT   ? OSM_EDIT_NOT_FOUND
				   : error->code == EEXIST ? OSM_EDIT_CLASH
							   : OSM_EDIT_INVALID;
		receipt->message = g_strdup(error->message);
		receipt->stamp = (struct osm_stamp){ 0 };
		g_array_set_size(receipt->ports, 0);
	}
	g_clear_pointer(&e.newcomers, g_array_unref);
}
