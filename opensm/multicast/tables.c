/* Our record of what the switches' tables hold. */
#include <inttypes.h>

#include "opensm/multicast/parts.h"

static const osm_masks empty;

static void free_mft(void *data)
{
	struct osm_mft *mft = data;

	g_ptr_array_unref(mft->held);
	g_free(mft->want);
	g_free(mft);
}

void osm_mfts_init(struct osm_mfts *mfts)
{
	mfts->by_guid = g_hash_table_new_full(g_int64_hash, g_int64_equal,
					      free_mft, NULL);
}

struct osm_mft *osm_mfts_add(struct osm_mfts *mfts, uint64_t guid,
			     unsigned n_positions)
{
	struct osm_mft *mft = g_hash_table_lookup(mfts->by_guid, &guid);

	if (mft)
		return mft;
	mft = g_new0(struct osm_mft, 1);
	mft->guid = guid;
	mft->n_positions = n_positions;
	mft->held = g_ptr_array_new_with_free_func(g_free);
	g_hash_table_add(mfts->by_guid, mft);
	return mft;
}

const uint16_t *osm_mft_held(const struct osm_mft *mft, unsigned block,
			     unsigned position)
{
	const osm_masks *positions =
		block < mft->held->len ? mft->held->pdata[block] : NULL;

	return positions ? positions[position] : empty;
}

void osm_mft_store(struct osm_mft *mft, unsigned block, unsigned position,
		   const uint16_t *masks)
{
	if (block >= mft->held->len)
		g_ptr_array_set_size(mft->held, (int)block + 1);
	if (!mft->held->pdata[block])
		mft->held->pdata[block] = g_new0(osm_masks, mft->n_positions);
	memcpy(((osm_masks *)mft->held->pdata[block])[position], masks,
	       sizeof(osm_masks));
}

const uint16_t *osm_mfts_block(const struct osm_mfts *mfts, uint64_t guid,
			       unsigned block, unsigned position)
{
	const struct osm_mft *mft = g_hash_table_lookup(mfts->by_guid, &guid);

	return mft && !mft->is_stale && position < mft->n_positions
		       ? osm_mft_held(mft, block, position)
		       : empty;
}

static void copy_mft(void *key, void *unused, void *copy)
{
	const struct osm_mft *mft = key;
	struct osm_mft *twin = osm_mfts_add(copy, mft->guid, mft->n_positions);

	for (unsigned b = 0; !mft->is_stale && b < mft->held->len; b++)
		g_ptr_array_add(
			twin->held,
			g_memdup2(mft->held->pdata[b],
				  mft->n_positions * sizeof(osm_masks)));
}

struct osm_mfts *osm_mfts_copy(const struct osm_mfts *mfts)
{
	struct osm_mfts *copy = g_new(struct osm_mfts, 1);

	osm_mfts_init(copy);
	copy->n_blocks = mfts->n_blocks;
	g_hash_table_foreach(mfts->by_guid, copy_mft, copy);
	return copy;
}

void osm_mfts_free(struct osm_mfts *mfts)
{
	if (mfts)
		g_hash_table_unref(mfts->by_guid);
	g_free(mfts);
}

/* Appends a line with the ports of one entry, unless it has none. */
static void format_entry(const struct osm_mft *mft, unsigned index,
			 GString *text)
{
	size_t start = text->len;

	for (unsigned position = 0; position < mft->n_positions; position++) {
		unsigned mask =
			osm_mft_held(mft, index / IB_MFT_BLOCK_SIZE,
				     position)[index % IB_MFT_BLOCK_SIZE];

		if (mask && text->len == start)
			g_string_append_printf(
				text, "0x%04X :", IB_LID_MIN_MULTICAST + index);
		for (unsigned port = position * IB_MFT_PORTS_PER_POSITION; mask;
		     mask >>= 1, port++)
			if (mask & 1)
				g_string_append_printf(text, " 0x%03X ", port);
	}
	if (text->len > start)
		g_string_append_c(text, '\n');
}

void osm_mfts_format(const struct osm_mfts *mfts, const struct osm_view *view,
		     GString *text)
{
	g_autoptr(GString) entries = g_string_new(NULL);

	for (osm_switch_id sw = 0; sw < view->n_switches; sw++) {
		const struct osm_mft *mft = g_hash_table_lookup(
			mfts->by_guid, &view->switches[sw].node->guid);

		if (!mft)
			continue;
		g_string_truncate(entries, 0);
		for (unsigned i = 0; i < mft->held->len * IB_MFT_BLOCK_SIZE;
		     i++)
			format_entry(mft, i, entries);
		if (entries->len)
			g_string_append_printf(text,
					       "\nSwitch 0x%016" PRIx64
					       "\nLID    : Out Port(s)\n%s",
					       mft->guid, entries->str);
	}
}
