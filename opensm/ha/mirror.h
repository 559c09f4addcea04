/*
 * A standby's copy of what its master knows. The master keeps a stream of text:
 * a snapshot, then each change. Standbys pull it piece by piece, in Gets of the
 * SA's ClassPortInfo that any other manager answers as usual.
 */
#ifndef OPENSM_HA_MIRROR_H
#define OPENSM_HA_MIRROR_H

#include "opensm/sa/sa.h"
#include "opensm/state/state.h"

/* What both ends need of the manager. All is borrowed. */
struct osm_mirror_parts {
	struct osm_clock *clock;
	struct osm_vendor *vendor;
	struct osm_sa *sa;
	struct osm_state *state;
	const struct osm_settings *settings;
	uint64_t port_guid;
};

/* A request or a reply, at the start of the SA's payload. */
struct osm_piece {
	uint32_t magic, epoch,
		offset; /* A new epoch starts a new stream; 0 is none. */
	uint32_t size, snapshot_size;
	uint32_t policy, options; /* Digests of the sender's. */
	uint32_t high, low; /* The SM_Key; in a reply, the master's GUID. */
};

/* With the headers, that is within the 224 bytes that ibsim carries. */
enum { OSM_PIECE_BYTES = 128, OSM_PIECE_MAGIC = 0x57654631 };

void osm_piece_unpack(struct osm_piece *piece, const uint8_t *mad);
/* Fills in the magic and the digests. Returns where the text goes. */
uint8_t *osm_piece_pack(uint8_t *mad, struct osm_piece piece,
			const struct osm_settings *settings);

/* A standby, as of its last request. */
struct osm_reader {
	uint64_t guid; /* First, as a key. */
	uint32_t offset;
	osm_time seen;
	uint32_t policy;
};

/* The master's end. Zero it, and set `parts`. */
struct osm_feed {
	const struct osm_mirror_parts *parts;
	GString *stream;
	GHashTable *ledger_lines, *readers;
	uint32_t epoch, snapshot_size;
	osm_time last_read;
};

/* `asker` is 0 until the SA serves. Returns whether that port is new to it. */
bool osm_feed_answer(struct osm_feed *feed, const struct osm_mad_addr *from,
		     const uint8_t *mad, uint64_t asker);
/* After each sweep. */
void osm_feed_update(struct osm_feed *feed);
void osm_feed_end(struct osm_feed *feed);
/* NULL if that port has not asked lately. */
const struct osm_reader *osm_feed_reader(const struct osm_feed *feed,
					 uint64_t guid);
/* How many bytes that standby lacks; -1 if it does not mirror. */
int64_t osm_feed_lag(const struct osm_feed *feed, uint64_t guid);
/* Equal to a standby's osm_mirror_mark() if it lacks nothing. */
uint32_t osm_feed_mark(const struct osm_feed *feed);

/* The standby's end. */
struct osm_mirror {
	const struct osm_mirror_parts *parts;
	/* What is known of the master that answers; 0 for nothing. */
	uint64_t master_guid;
	struct osm_mad_addr master;
	osm_time heard,
		whole; /* When it last answered, and had nothing more. */
	bool policy_differs, options_differ;

	/* Private. */
	struct osm_timer timer;
	GString *text;
	uint32_t epoch, offset, tid;
	uint16_t named_lid;
	unsigned due, failures;
};

void osm_mirror_init(struct osm_mirror *mirror,
		     const struct osm_mirror_parts *parts);
/* Asks the manager at that LID, or the one that our port names. */
void osm_mirror_start(struct osm_mirror *mirror, uint16_t lid);
void osm_mirror_stop(struct osm_mirror *mirror);
void osm_mirror_take(struct osm_mirror *mirror, const struct osm_mad_addr *from,
		     const uint8_t *mad);
uint32_t osm_mirror_mark(const struct osm_mirror *mirror);

#endif
