#include <string.h>

#include "opensm/ha/mirror.h"

enum { WORDS = sizeof(struct osm_piece) / sizeof(uint32_t) };

void osm_piece_unpack(struct osm_piece *piece, const uint8_t *mad)
{
	uint32_t words[WORDS];

	for (unsigned i = 0; i < WORDS; i++)
		words[i] = ib_get_bits(mad + IB_SA_HEADER_SIZE, 32 * i, 32);
	memcpy(piece, words, sizeof(words));
}

uint8_t *osm_piece_pack(uint8_t *mad, struct osm_piece piece,
			const struct osm_settings *settings)
{
	uint32_t words[WORDS];

	piece.magic = OSM_PIECE_MAGIC;
	piece.policy = settings->policy_digest;
	piece.options = settings->options_digest;
	memcpy(words, &piece, sizeof(words));
	for (unsigned i = 0; i < WORDS; i++)
		ib_set_bits(mad + IB_SA_HEADER_SIZE, 32 * i, 32, words[i]);
	return mad + IB_SA_HEADER_SIZE + sizeof(words);
}
