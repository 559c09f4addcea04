/*
 * Writes one block in three phases: read what is not known, remove ports, add
 * ports. All that must go has gone before anything comes, so at every moment a
 * group's entries are a part of its old tree or of its new one, and hold no
 * cycle. If a switch fails to remove a port, that MLID gains no port between
 * switches anywhere until a later pass succeeds.
 */
#include "opensm/multicast/parts.h"

enum { RETRY_S = 2, LATE_SET_S = 10 };

static uint16_t ports_to_switches(const struct osm_mft *mft, unsigned position)
{
	uint16_t mask = 0;

	osm_each_port_of(mft->node, port)
		if (port->num / IB_MFT_PORTS_PER_POSITION == position &&
		    port->peer && osm_is_switch(port->peer->node))
			mask |= 1U << port->num % IB_MFT_PORTS_PER_POSITION;
	return mask;
}

/* Returns what the switch should hold at the end of this phase. */
static struct ib_mft_block next_masks(const struct osm_multicast *m,
				      const struct osm_mft *mft,
				      unsigned position)
{
	const uint16_t *has = osm_mft_held(mft, m->pass.block, position);
	const uint16_t *want = mft->want[position];
	uint16_t barred = m->pass.unsafe ? ports_to_switches(mft, position) : 0;
	struct ib_mft_block next;

	for (unsigned e = 0; e < IB_MFT_BLOCK_SIZE; e++) {
		if (m->pass.phase == OSM_MFT_REMOVE)
			next.port_masks[e] = has[e] & want[e];
		else if (m->pass.unsafe >> e & 1)
			next.port_masks[e] = has[e] | (want[e] & ~barred);
		else
			next.port_masks[e] = has[e] | want[e];
	}
	return next;
}

static bool holds(const struct osm_mft *mft, unsigned block, unsigned position,
		  const struct ib_mft_block *masks)
{
	return !memcmp(masks, osm_mft_held(mft, block, position),
		       sizeof(*masks));
}

static void answered(void *data, const struct osm_smp *smp)
{
	struct osm_multicast *m = data;
	struct osm_mft *mft = smp->subject;
	unsigned block = m->pass.block, position = smp->attr_mod >> 28;
	struct ib_mft_block got;

	/* Where a check finds a difference, the last manager may be at work. */
	if (smp->method == IB_METHOD_SET && (smp->timeouts || m->is_checking)) {
		osm_bit_set(mft->doubtful, block);
		osm_timer_start(&m->doubt_timer, OSM_SECONDS(LATE_SET_S));
	}
	if (smp->status) {
		osm_bit_set(mft->failed, block);
		if (m->pass.phase == OSM_MFT_READ)
			osm_bit_clear(mft->known, block);
		return;
	}
	ib_mft_block_unpack(&got, smp->data);
	if (smp->method == IB_METHOD_SET) {
		struct ib_mft_block sent = next_masks(m, mft, position);

		if (memcmp(&got, &sent, sizeof(got)) != 0)
			osm_bit_set(mft->failed, block);
	}
	if (holds(mft, block, position, &got))
		return;
	osm_mft_store(mft, block, position, got.port_masks);
	/* Where another manager has used a block, it may have used the next. */
	if (m->pass.phase == OSM_MFT_READ && mft->n_suspect == block + 1 &&
	    mft->n_suspect < osm_mft_capacity(mft->node))
		osm_multicast_recheck(m, mft->n_suspect++);
}

/* Reads the block at that position if `masks` is NULL, and else sets it. */
static void send(struct osm_multicast *m, struct osm_mft *mft,
		 unsigned position, const struct ib_mft_block *masks)
{
	struct osm_smp smp =
		osm_port_smp(mft->node->ports, IB_SMP_MFT, answered);

	smp.subject = mft;
	smp.attr_mod = position << 28 | m->pass.block;
	if (masks) {
		smp.method = IB_METHOD_SET;
		ib_mft_block_pack(smp.data, masks);
	}
	osm_transport_send(m->transport, &smp);
}

static void feed(void *data, unsigned index)
{
	struct osm_multicast *m = data;
	struct osm_mft *mft = m->pass.mfts->pdata[index];
	unsigned block = m->pass.block;
	bool reads = m->pass.phase == OSM_MFT_READ;

	if (!m->latest || block >= osm_mft_capacity(mft->node) ||
	    osm_bit_test(mft->failed, block) ||
	    reads == osm_bit_test(mft->known, block))
		return;
	osm_bit_set(mft->known, block);
	for (unsigned position = 0; position < mft->n_positions; position++) {
		struct ib_mft_block next = next_masks(m, mft, position);

		if (reads || !holds(mft, block, position, &next))
			send(m, mft, position, reads ? NULL : &next);
	}
}

/* Returns the entries in which a failed switch may hold an unwanted port. */
static uint32_t unsafe_entries(const struct osm_mft *mft, unsigned block)
{
	uint32_t unsafe = 0;

	if (!osm_bit_test(mft->known, block))
		return osm_port_is_live(mft->node->ports) ? OSM_WHOLE_BLOCK : 0;
	for (unsigned position = 0; position < mft->n_positions; position++)
		for (unsigned e = 0; e < IB_MFT_BLOCK_SIZE; e++)
			if (osm_mft_held(mft, block, position)[e] &
			    ~mft->want[position][e])
				unsafe |= 1U << e;
	return unsafe;
}

static void phase_ended(void *data)
{
	struct osm_multicast *m = data;
	struct osm_mft_pass *pass = &m->pass;

	osm_each_pointer(pass->mfts, struct osm_mft, mft) {
		bool failed = osm_bit_test(mft->failed, pass->block);

		if (failed && pass->phase == OSM_MFT_REMOVE)
			pass->unsafe |= unsafe_entries(mft, pass->block);
		if (pass->phase != OSM_MFT_ADD)
			continue;
		g_clear_pointer(&mft->want, g_free);
		if (!failed)
			continue;
		/* The next pass over this block must not trust a part of it. */
		m->work[pass->block].is_broken = pass->faults_changed = true;
		osm_bit_clear(mft->known, pass->block);
		mft->n_suspect = MAX(mft->n_suspect, pass->block + 1);
		if (!osm_timer_running(&m->retry_timer))
			osm_timer_start(&m->retry_timer, OSM_SECONDS(RETRY_S));
	}
	if (pass->phase == OSM_MFT_ADD) {
		osm_multicast_pass_ended(m);
		return;
	}
	pass->phase++;
	osm_transport_run(m->transport, pass->mfts->len, feed, phase_ended, m);
}

void osm_pass_program(struct osm_multicast *m)
{
	struct osm_mft_pass *pass = &m->pass;

	pass->phase = OSM_MFT_READ;
	pass->unsafe = 0;
	osm_each_pointer(pass->mfts, struct osm_mft, mft) {
		pass->faults_changed |= osm_bit_test(mft->failed, pass->block);
		osm_bit_clear(mft->failed, pass->block);
	}
	osm_transport_run(m->transport, pass->mfts->len, feed, phase_ended, m);
}
