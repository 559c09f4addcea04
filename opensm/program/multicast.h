/* Keeps the switches' multicast tables in step with the groups. */
#ifndef OPENSM_PROGRAM_MULTICAST_H
#define OPENSM_PROGRAM_MULTICAST_H

#include "opensm/log/log.h"
#include "opensm/plan/view.h"

struct osm_multicast;

/* Every member may send. */
struct osm_listener {
	uint64_t guid;
	bool receives;
};

/* Appends the osm_listeners of an MLID. */
typedef void osm_listeners_of(void *data, uint16_t mlid, GArray *listeners);

struct osm_multicast *osm_multicast_new(struct osm_clock *clock,
					struct osm_transport *transport,
					struct osm_log *log,
					osm_listeners_of *listeners_of,
					void *data);
/* After the transport. */
void osm_multicast_free(struct osm_multicast *m);
/* With NULL, it writes nothing more. */
void osm_multicast_set_view(struct osm_multicast *m, struct osm_view *view);
/* The MLID's listeners have changed. */
void osm_multicast_touch(struct osm_multicast *m, uint16_t mlid);

/* The blocks from this one on have never held anything. */
unsigned osm_multicast_blocks(const struct osm_multicast *m);
/* The ports of one position that a switch is known to forward an MLID to. */
uint16_t osm_multicast_ports(const struct osm_multicast *m,
			     const struct osm_node *node, uint16_t mlid,
			     unsigned position);

static inline unsigned osm_mft_positions(const struct osm_node *node)
{
	return node->info.num_ports / IB_MFT_PORTS_PER_POSITION + 1;
}

#endif
