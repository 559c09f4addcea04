/* What the parts of multicast share. */
#ifndef OPENSM_MULTICAST_PARTS_H
#define OPENSM_MULTICAST_PARTS_H

#include <string.h>

#include "opensm/multicast/multicast.h"

#define OSM_MEMBER(record, field) IB_GET(record, member_record, field)
#define OSM_WHOLE_BLOCK UINT32_MAX

/* The port masks of one block at one position. An entry is one MLID's. */
typedef uint16_t osm_masks[IB_MFT_BLOCK_SIZE];
typedef uint64_t osm_block_set[OSM_BITSET_WORDS(IB_MFT_MAX_BLOCKS)];

/* One switch's MFT. */
struct osm_mft {
	uint64_t guid; /* First, as a key. */
	unsigned n_positions;
	GPtrArray
		*held; /* By block, its osm_masks by position; NULL if empty. */
	osm_block_set known;	/* Blocks that are as `held` says. */
	osm_block_set failed;	/* Their last pass met silence or a refusal. */
	osm_block_set doubtful; /* A late Set may still land there. */
	unsigned n_suspect;	/* So many blocks may hold leftovers. */
	bool is_stale;		/* The next view voids all that is known. */

	/* The rest belongs to the pass at hand. */
	struct osm_node *node;
	osm_masks *want; /* By position; NULL if the switch takes no part. */
	uint32_t members, receivers; /* Of one MLID, in the switch's subtree. */
};

/* A join or a leave, with the switch port that faced the host at the time. */
struct osm_edit {
	uint64_t port_guid, switch_guid;
	uint8_t switch_port, entry;
};

/* What awaits a pass in one block. */
struct osm_block_work {
	uint32_t entries; /* A bit for each MLID to be planned anew. */
	GArray *edits;	  /* Of osm_edits; or NULL. */
	bool is_urgent;	  /* A host has joined or left. */
	bool is_broken;	  /* A switch failed in its last pass. */
};

struct osm_multicast {
	struct osm_multicast_options options;
	struct osm_transport *transport;
	struct osm_view *latest; /* NULL while the subnet is not ours. */
	struct osm_view *view;	 /* That of the pass, or of the last one. */
	bool trees_changed;	 /* Between those two views. */
	bool is_unchecked;	 /* See OSM_TREES_UNCHECKED. */
	struct osm_mfts mfts;
	struct osm_mft **by_switch; /* By osm_switch_id in `view`. */
	struct osm_block_work work[IB_MFT_MAX_BLOCKS];
	struct osm_timer timer, retry_timer, doubt_timer;
	/* While the tables that we found are being read: when that began. */
	bool is_checking;
	osm_time check_began;
	struct osm_transport_counts counts_before_check;

	struct osm_mft_pass {
		enum {
			OSM_MFT_IDLE,
			OSM_MFT_PLAN,
			OSM_MFT_READ,
			OSM_MFT_REMOVE,
			OSM_MFT_ADD,
		} phase;
		unsigned block;
		bool is_urgent;
		uint32_t unplanned; /* Entries that the plan still lacks. */
		uint32_t unsafe; /* Entries that may hold an old tree's part. */
		GPtrArray *mfts; /* Those that take part. */
		bool faults_changed;
	} pass;

	/* mlids.c */
	GArray *mlids;
	unsigned first_free;
	uint16_t top;
};

static inline unsigned osm_mft_capacity(const struct osm_node *node)
{
	return MIN((OSM_SWITCH(node, mft_cap) + IB_MFT_BLOCK_SIZE - 1) /
			   IB_MFT_BLOCK_SIZE,
		   IB_MFT_MAX_BLOCKS);
}

/* multicast.c */

/* Asks for a pass over the whole block. */
void osm_multicast_recheck(struct osm_multicast *m, unsigned block);
void osm_multicast_pass_ended(struct osm_multicast *m);

/* mlids.c */

void osm_mlids_init(struct osm_multicast *m);
/* Follows a change in the registry's groups. Either entry may be NULL. */
void osm_mlids_follow(struct osm_multicast *m, const struct osm_entry *old,
		      const struct osm_entry *entry);
/* Appends the registry's entries for the members of the MLID's groups. */
void osm_mlids_members(const struct osm_multicast *m, uint16_t mlid,
		       GPtrArray *members);

/* pass.c */

/* Sends the difference between what the pass's switches hold and want. */
void osm_pass_program(struct osm_multicast *m);

/* tables.c */

void osm_mfts_init(struct osm_mfts *mfts);
/* Finds the switch's table, and makes it if there is none. */
struct osm_mft *osm_mfts_add(struct osm_mfts *mfts, uint64_t guid,
			     unsigned n_positions);
const uint16_t *osm_mft_held(const struct osm_mft *mft, unsigned block,
			     unsigned position);
void osm_mft_store(struct osm_mft *mft, unsigned block, unsigned position,
		   const uint16_t *masks);

/* trees.c */

/* Starts the plan of the pass's block. */
void osm_trees_begin(struct osm_multicast *m,
		     const struct osm_block_work *work);
/* Plans for a few milliseconds at most. Returns whether the plan is whole. */
bool osm_trees_go_on(struct osm_multicast *m);

#endif
