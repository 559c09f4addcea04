/*
 * Decides which block of MLIDs gets the next pass. A pass plans the block, in
 * trees.c, and then writes it, in pass.c. Blocks that a host waits for take
 * turns with those that are only being checked, so a join never waits long.
 */
#include <inttypes.h>

#include "opensm/multicast/parts.h"

enum { GATHER_MS = 5 }; /* Lets a storm of joins share a pass. */

static void wake(struct osm_multicast *m)
{
	if (m->pass.phase == OSM_MFT_IDLE && !osm_timer_running(&m->timer))
		osm_timer_start(&m->timer, 0);
}

void osm_multicast_recheck(struct osm_multicast *m, unsigned block)
{
	m->mfts.n_blocks = MAX(m->mfts.n_blocks, block + 1);
	m->work[block].entries = OSM_WHOLE_BLOCK;
	wake(m);
}

/* Returns false if the view does not have the port on a switch. */
static bool locate(const struct osm_view *view, struct osm_edit *edit)
{
	const struct osm_end *end =
		view ? osm_view_guid(view, edit->port_guid) : NULL;

	if (!end || end->sw == OSM_NO_SWITCH)
		return false;
	edit->switch_guid = view->switches[end->sw].node->guid;
	edit->switch_port = end->sw_port;
	return true;
}

static void note_member(struct osm_multicast *m, const struct osm_entry *member)
{
	unsigned index =
		OSM_MEMBER(member->record, mlid) - IB_LID_MIN_MULTICAST;
	struct osm_block_work *work = &m->work[index / IB_MFT_BLOCK_SIZE];
	struct osm_edit edit = { .port_guid = member->owner,
				 .entry = index % IB_MFT_BLOCK_SIZE };

	m->mfts.n_blocks = MAX(m->mfts.n_blocks, index / IB_MFT_BLOCK_SIZE + 1);
	if (!m->latest)
		return;
	work->is_urgent = true;
	wake(m);
	/* The tables have the port where the last pass's view had it. */
	if (!locate(m->view, &edit) && !locate(m->latest, &edit)) {
		work->entries |= 1U << edit.entry;
		return;
	}
	if (!work->edits)
		work->edits = g_array_new(FALSE, FALSE, sizeof(edit));
	g_array_append_val(work->edits, edit);
}

static void registry_changed(void *data, enum osm_kind kind,
			     const struct osm_entry *old,
			     const struct osm_entry *entry)
{
	if (kind == OSM_GROUPS)
		osm_mlids_follow(data, old, entry);
	if (kind == OSM_MEMBERS)
		note_member(data, entry ? entry : old);
}

static void report_faults(struct osm_multicast *m)
{
	static const osm_block_set none;
	g_auto(osm_notes) notes = { 0 };

	for (osm_switch_id sw = 0; sw < m->view->n_switches; sw++) {
		const struct osm_mft *mft = m->by_switch[sw];

		if (memcmp(mft->failed, none, sizeof(none)) != 0)
			osm_note_about(
				&notes, osm_port_ref_of(mft->node->ports),
				OSM_LOG_WARNING, "multicast.failed",
				"Could not set the multicast table of %s. Some groups may not reach all members until it answers.",
				mft->node->label);
	}
	osm_faults_report(m->options.faults, OSM_CHECK_MULTICAST, &notes);
}

/* A switch that carries traffic may have the trees of an earlier manager. */
static unsigned inherited_blocks(const struct osm_node *node)
{
	unsigned top = MAX(OSM_SWITCH(node, mft_top), IB_LID_MIN_MULTICAST);

	if (!osm_port_is_live(node->ports))
		return 0;
	return MIN((top - IB_LID_MIN_MULTICAST) / IB_MFT_BLOCK_SIZE + 1,
		   osm_mft_capacity(node));
}

static void forget_table(struct osm_multicast *m, struct osm_mft *mft)
{
	mft->is_stale = false;
	mft->n_positions = osm_mft_positions(mft->node);
	mft->n_suspect = MAX(mft->n_suspect, mft->held->len);
	g_ptr_array_set_size(mft->held, 0);
	memset(mft->known, 0, sizeof(mft->known));
	if (mft->n_suspect && !m->is_checking && !m->is_unchecked) {
		m->is_checking = true;
		m->check_began = osm_clock_now(m->options.clock);
		m->counts_before_check = osm_transport_counts(m->transport);
	}
}

static gboolean is_gone(void *guid, void *mft, void *view)
{
	return osm_routes_index(((struct osm_view *)view)->fabric->routes,
				*(uint64_t *)guid) == OSM_NO_SWITCH;
}

/* Runs between passes, since a pass points into its view. */
static void take_latest_view(struct osm_multicast *m)
{
	struct osm_view *view = osm_view_ref(m->latest);

	osm_view_unref(m->view);
	m->view = view;
	m->by_switch =
		g_renew(struct osm_mft *, m->by_switch, view->n_switches);
	if (m->trees_changed)
		g_hash_table_foreach_remove(m->mfts.by_guid, is_gone, view);
	for (osm_switch_id sw = 0; sw < view->n_switches; sw++) {
		struct osm_node *node = view->switches[sw].node;
		struct osm_mft *mft = m->by_switch[sw];

		if (m->trees_changed)
			mft = g_hash_table_lookup(m->mfts.by_guid, &node->guid);
		m->by_switch[sw] = mft;
		mft->node = node;
		if (mft->is_stale)
			forget_table(m, mft);
		m->mfts.n_blocks = MAX(m->mfts.n_blocks, mft->n_suspect);
	}
	if (!m->trees_changed)
		return;
	m->trees_changed = false;
	for (unsigned block = 0; block < m->mfts.n_blocks; block++)
		m->work[block].entries = OSM_WHOLE_BLOCK;
	report_faults(m);
}

/* Returns the first such block after that of the last pass, or -1. */
static int next_block(const struct osm_multicast *m, bool urgent)
{
	if (!urgent && m->is_unchecked)
		return -1;
	for (unsigned i = 1; i <= m->mfts.n_blocks; i++) {
		unsigned block = (m->pass.block + i) % m->mfts.n_blocks;
		const struct osm_block_work *work = &m->work[block];

		if (work->is_urgent == urgent && (urgent || work->entries))
			return (int)block;
	}
	return -1;
}

static void end_check(struct osm_multicast *m)
{
	struct osm_transport_counts now = osm_transport_counts(m->transport);

	if (!m->is_checking || m->is_unchecked)
		return;
	m->is_checking = false;
	osm_log_event(
		m->options.log, OSM_LOG_INFO, "sweep.multicast",
		"Checked the multicast tables: %" PRIu64 " read%s and %" PRIu64
		" write%s in %.3f s.",
		now.gets - m->counts_before_check.gets,
		now.gets - m->counts_before_check.gets == 1 ? "" : "s",
		now.sets - m->counts_before_check.sets,
		now.sets - m->counts_before_check.sets == 1 ? "" : "s",
		(double)(osm_clock_now(m->options.clock) - m->check_began) /
			OSM_SECONDS(1));
}

/* Returns false if there is nothing to do. */
static bool begin_pass(struct osm_multicast *m)
{
	struct osm_block_work *work;
	int block;

	if (!m->latest)
		return false;
	if (m->view != m->latest || m->trees_changed)
		take_latest_view(m);
	block = next_block(m, !m->pass.is_urgent);
	if (block < 0)
		block = next_block(m, m->pass.is_urgent);
	if (block < 0) {
		end_check(m);
		return false;
	}
	work = &m->work[block];
	m->pass.phase = OSM_MFT_PLAN;
	m->pass.block = block;
	m->pass.is_urgent = work->is_urgent;
	if (work->is_broken)
		work->entries = OSM_WHOLE_BLOCK;
	osm_trees_begin(m, work);
	g_clear_pointer(&work->edits, g_array_unref);
	*work = (struct osm_block_work){ 0 };
	return true;
}

static void step(void *data)
{
	struct osm_multicast *m = data;

	if (m->pass.phase == OSM_MFT_IDLE && !begin_pass(m))
		return;
	if (osm_trees_go_on(m))
		osm_pass_program(m);
	else
		osm_timer_start(&m->timer, 0);
}

void osm_multicast_pass_ended(struct osm_multicast *m)
{
	int urgent = next_block(m, true);
	bool others_wait = (urgent >= 0 && urgent != (int)m->pass.block) ||
			   next_block(m, false) >= 0;

	if (m->pass.faults_changed && m->latest)
		report_faults(m);
	m->pass.faults_changed = false;
	m->pass.phase = OSM_MFT_IDLE;
	g_ptr_array_set_size(m->pass.mfts, 0);
	osm_timer_start(&m->timer, others_wait ? 0 : OSM_MS(GATHER_MS));
}

static void retry_failed(void *data)
{
	struct osm_multicast *m = data;

	for (unsigned block = 0; block < m->mfts.n_blocks; block++)
		if (m->work[block].is_broken)
			osm_multicast_recheck(m, block);
}

/* A Set that was given up for lost may have landed after a later one. */
static void reread_doubtful(void *data)
{
	struct osm_multicast *m = data;

	if (m->pass.phase != OSM_MFT_IDLE) {
		osm_timer_start(&m->doubt_timer, OSM_MS(GATHER_MS));
		return;
	}
	for (osm_switch_id sw = 0; sw < m->view->n_switches; sw++) {
		struct osm_mft *mft = m->by_switch[sw];

		for (unsigned block = 0; block < m->mfts.n_blocks; block++) {
			if (!osm_bit_test(mft->doubtful, block))
				continue;
			osm_bit_clear(mft->doubtful, block);
			osm_bit_clear(mft->known, block);
			mft->n_suspect = MAX(mft->n_suspect, block + 1);
			osm_multicast_recheck(m, block);
		}
	}
}

static bool can_program(const struct osm_view *view)
{
	/* A run that ends at once would leave hosts no time to join again. */
	return view && view->n_switches && !view->settings.config->once &&
	       !view->settings.config->disable_multicast;
}

void osm_multicast_set_view(struct osm_multicast *m, struct osm_view *view,
			    enum osm_tree_news news)
{
	bool trees_changed =
		news != OSM_TREES_SAME || !m->latest || m->is_unchecked;

	m->is_unchecked = news == OSM_TREES_UNCHECKED;
	osm_view_unref(m->latest);
	m->latest = can_program(view) ? osm_view_ref(view) : NULL;
	m->trees_changed |= trees_changed;
	for (osm_switch_id sw = 0;
	     view && trees_changed && sw < view->n_switches; sw++) {
		const struct osm_node *node = view->switches[sw].node;
		struct osm_mft *mft = osm_mfts_add(&m->mfts, node->guid,
						   osm_mft_positions(node));

		if (!node->mft_known) {
			mft->is_stale = true;
			mft->n_suspect =
				MAX(mft->n_suspect, inherited_blocks(node));
		}
	}
	if (!m->latest)
		osm_faults_report(m->options.faults, OSM_CHECK_MULTICAST, NULL);
	wake(m);
}

bool osm_multicast_is_behind(const struct osm_multicast *m)
{
	return m->latest &&
	       (m->pass.phase != OSM_MFT_IDLE || m->trees_changed ||
		next_block(m, true) >= 0 || next_block(m, false) >= 0);
}

const struct osm_mfts *osm_multicast_tables(const struct osm_multicast *m)
{
	return &m->mfts;
}

struct osm_multicast *
osm_multicast_new(const struct osm_multicast_options *options)
{
	struct osm_multicast *m = g_new0(struct osm_multicast, 1);

	m->options = *options;
	m->transport = osm_transport_fork(options->transport);
	m->pass.mfts = g_ptr_array_new();
	osm_mfts_init(&m->mfts);
	osm_mlids_init(m);
	osm_timer_init(&m->timer, options->clock, step, m);
	osm_timer_init(&m->retry_timer, options->clock, retry_failed, m);
	osm_timer_init(&m->doubt_timer, options->clock, reread_doubtful, m);
	osm_registry_observe(options->registry, registry_changed, m);
	return m;
}

void osm_multicast_free(struct osm_multicast *m)
{
	if (!m)
		return;
	osm_timer_stop(&m->timer);
	osm_timer_stop(&m->retry_timer);
	osm_timer_stop(&m->doubt_timer);
	for (unsigned block = 0; block < m->mfts.n_blocks; block++)
		g_clear_pointer(&m->work[block].edits, g_array_unref);
	osm_view_unref(m->latest);
	osm_view_unref(m->view);
	g_hash_table_unref(m->mfts.by_guid);
	g_ptr_array_unref(m->pass.mfts);
	g_array_unref(m->mlids);
	g_free(m->by_switch);
	g_free(m);
}
