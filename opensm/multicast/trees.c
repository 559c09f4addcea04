/*
 * Plans one block: which ports each switch should forward each MLID to.
 *
 * An MLID uses one of the view's spanning trees, and only the part of it that
 * joins the members. Every member may send, but not every member receives. A
 * cable of the tree is used in one direction if a member lies before it and a
 * receiver behind it. So it is enough to count, for each switch, the members
 * and the receivers in its subtree, and to compare those with the totals.
 *
 * That takes time in proportion to the group, which may hold every host. But if
 * a host joins or leaves at a switch that has another receiver attached, no
 * comparison can come out differently, and only the host's own port changes.
 */
#include "opensm/multicast/parts.h"

enum { MEMBERS_PER_STEP = 16384 };

static bool receives(const struct osm_entry *member)
{
	return OSM_MEMBER(member->record, join_state) &
	       (IB_JOIN_FULL | IB_JOIN_NON_MEMBER);
}

static uint16_t mlid_of(const struct osm_multicast *m, unsigned entry)
{
	return IB_LID_MIN_MULTICAST + m->pass.block * IB_MFT_BLOCK_SIZE + entry;
}

/* Makes the switch take part in the pass, wanting at first what it holds. */
static void involve(struct osm_multicast *m, struct osm_mft *mft)
{
	if (mft->want)
		return;
	mft->want = g_new(osm_masks, mft->n_positions);
	for (unsigned position = 0; position < mft->n_positions; position++)
		memcpy(mft->want[position],
		       osm_mft_held(mft, m->pass.block, position),
		       sizeof(osm_masks));
	g_ptr_array_add(m->pass.mfts, mft);
}

static void want_port(struct osm_multicast *m, struct osm_mft *mft,
		      unsigned entry, unsigned port, bool on)
{
	uint16_t *mask, bit = 1U << port % IB_MFT_PORTS_PER_POSITION;

	involve(m, mft);
	mask = &mft->want[port / IB_MFT_PORTS_PER_POSITION][entry];
	*mask = on ? *mask | bit : *mask & ~bit;
}

/* Returns how many members the entry's groups have. */
static unsigned plan_entry(struct osm_multicast *m, unsigned entry)
{
	const struct osm_view *view = m->view;
	unsigned tree = entry % OSM_MAX_TREES;
	g_autoptr(GPtrArray) entries = g_ptr_array_new();
	g_autoptr(GArray) counted = g_array_new(0, 0, sizeof(osm_switch_id));
	uint32_t members = 0, receivers = 0;

	osm_mlids_members(m, mlid_of(m, entry), entries);
	osm_each_pointer(entries, const struct osm_entry, member) {
		const struct osm_end *end = osm_view_guid(view, member->owner);
		bool is_receiver = receives(member);

		if (!end)
			continue;
		members++;
		receivers += is_receiver;
		if (is_receiver)
			want_port(m, m->by_switch[end->sw], entry, end->sw_port,
				  true);
		for (osm_switch_id sw = end->sw; sw != OSM_NO_SWITCH;
		     sw = view->switches[sw].hops[view->trees[sw][tree]].to) {
			if (!m->by_switch[sw]->members++)
				g_array_append_val(counted, sw);
			m->by_switch[sw]->receivers += is_receiver;
		}
	}
	for (unsigned i = 0; i < counted->len; i++) {
		osm_switch_id sw = g_array_index(counted, osm_switch_id, i);
		struct osm_mft *mft = m->by_switch[sw];
		unsigned up = view->trees[sw][tree];

		if (mft->receivers < receivers)
			want_port(m, mft, entry, up, true);
		if (mft->receivers && mft->members < members)
			want_port(m,
				  m->by_switch[view->switches[sw].hops[up].to],
				  entry, mft->node->ports[up].peer->num, true);
		mft->members = mft->receivers = 0;
	}
	return entries->len;
}

/* A port may be a member more than once, as under its aliases. */
static bool port_receives(const struct osm_multicast *m, uint64_t guid,
			  uint16_t mlid)
{
	const GQueue *owned =
		osm_registry_owned(m->options.registry, OSM_MEMBERS, guid);

	for (const GList *at = owned->head; at; at = at->next) {
		const struct osm_entry *member = at->data;

		if (OSM_MEMBER(member->record, mlid) == mlid &&
		    receives(member))
			return true;
	}
	return false;
}

static bool has_another_receiver(const struct osm_mft *mft,
				 const struct osm_edit *edit)
{
	osm_each_port_of(mft->node, port) {
		unsigned mask = mft->want[port->num / IB_MFT_PORTS_PER_POSITION]
					 [edit->entry];

		if (mask >> port->num % IB_MFT_PORTS_PER_POSITION & 1 &&
		    port->num != edit->switch_port && port->peer &&
		    !osm_is_switch(port->peer->node))
			return true;
	}
	return false;
}

/* Returns false if more than the host's own port may have to change. */
static bool apply_edit(struct osm_multicast *m, const struct osm_edit *edit)
{
	const struct osm_end *end = osm_view_guid(m->view, edit->port_guid);
	struct osm_mft *mft =
		g_hash_table_lookup(m->mfts.by_guid, &edit->switch_guid);
	const struct osm_port *host;
	bool receives_now;

	if (!mft || (end && (m->by_switch[end->sw] != mft ||
			     end->sw_port != edit->switch_port)))
		return false;
	involve(m, mft);
	if (!has_another_receiver(mft, edit))
		return false;
	receives_now =
		end && port_receives(m, end->guid, mlid_of(m, edit->entry));
	host = mft->node->ports[edit->switch_port].peer;
	/* A virtual port behind the same cable may still be a member. */
	if (!receives_now && host && host->vports)
		return false;
	want_port(m, mft, edit->entry, edit->switch_port, receives_now);
	return true;
}

/* Takes the entries that are to be planned anew out of what a switch wants. */
static void clear_entries(struct osm_multicast *m, struct osm_mft *mft)
{
	unsigned block = m->pass.block;

	if (m->pass.unplanned == OSM_WHOLE_BLOCK && block < mft->n_suspect)
		involve(m, mft);
	if (block < mft->held->len && mft->held->pdata[block])
		involve(m, mft);
	for (unsigned p = 0; mft->want && p < mft->n_positions; p++)
		for (unsigned entry = 0; entry < IB_MFT_BLOCK_SIZE; entry++)
			if (m->pass.unplanned >> entry & 1)
				mft->want[p][entry] = 0;
}

void osm_trees_begin(struct osm_multicast *m, const struct osm_block_work *work)
{
	m->pass.unplanned = work->entries;
	for (unsigned i = 0; work->edits && i < work->edits->len; i++) {
		const struct osm_edit *edit =
			&g_array_index(work->edits, struct osm_edit, i);

		if (!(m->pass.unplanned >> edit->entry & 1) &&
		    !apply_edit(m, edit))
			m->pass.unplanned |= 1U << edit->entry;
	}
	for (osm_switch_id sw = 0;
	     m->pass.unplanned && sw < m->view->n_switches; sw++)
		clear_entries(m, m->by_switch[sw]);
}

bool osm_trees_go_on(struct osm_multicast *m)
{
	for (unsigned members = 0;
	     m->pass.unplanned && members < MEMBERS_PER_STEP;) {
		unsigned entry = g_bit_nth_lsf(m->pass.unplanned, -1);

		members += plan_entry(m, entry);
		m->pass.unplanned &= ~(1U << entry);
	}
	return !m->pass.unplanned;
}
