/*
 * What the fabric is, as far as responses have shown. It lasts from sweep to
 * sweep, so that a sweep reads only what may have changed.
 */
#ifndef OPENSM_FABRIC_FABRIC_H
#define OPENSM_FABRIC_FABRIC_H

#include "complib/bitset.h"
#include "complib/each.h"
#include "complib/notes.h"
#include "complib/rate.h"
#include "opensm/routing/routes.h"
#include "opensm/transport/transport.h"

/* Below the fabric's n_ports. Nodes that go leave gaps, until a whole plan. */
typedef uint32_t osm_port_id;

struct osm_port {
	uint64_t guid; /* Of an end port. First, as a key. */
	struct osm_node *node;
	struct osm_port *peer;
	uint8_t info[IB_SMP_DATA_SIZE]; /* PortInfo, if `known`. */
	uint64_t m_key;			/* Of an end port. */
	/* A hash of how the response to our last Set differed from that Set. */
	uint64_t echo;
	/* Of its SL2VL tables and its two arbitration tables; 0 if not known.
	 */
	uint64_t vl_table_hashes[3];
	uint32_t boots;	 /* How often it may have lost what it was told. */
	uint16_t *pkeys; /* If `pkeys_known`; entries past n_pkeys are 0. */
	uint16_t n_pkeys;
	uint16_t vport_index;	   /* 0 for a physical port. */
	struct osm_vports *vports; /* NULL unless it can have some. */
	osm_port_id id;
	uint8_t num;
	/* A bit for each of those three tables that the device will not take.
	 */
	uint8_t refused_vl_tables;
	/* From Mellanox's ExtendedPortInfo, if `mlnx_known`; else 0. */
	uint8_t mlnx_speed_supported, mlnx_speed_active;
	bool mlnx_known;
	bool known, fresh; /* Info that is not fresh must be read again. */
	bool pkeys_known;
	/* A late Set may yet change its info, or its or its vports' P_Keys. */
	bool info_doubtful, pkeys_doubtful;
	bool has_testified;    /* Of its P_Keys; see tenants/generations.c. */
	bool is_new;	       /* The last discovery did not find this cable. */
	bool present;	       /* SMPs reach it, or its switch. */
	bool has_left_active;  /* That is still to be reported. */
	bool leads_to_silence; /* Its link is up, but nothing answers over it.
				*/
	bool must_reregister;  /* It has records that the SA lacks. */
};

struct osm_node {
	uint64_t guid; /* First, as a key. */
	struct ib_node_info info;
	char description[IB_SMP_DATA_SIZE + 1];
	char *label;
	struct osm_path path; /* To a switch, or to the local node. */
	struct osm_smp_queue queue;
	struct osm_node_scratch *scratch; /* Of the discovery under way. */
	bool present, is_new, described;
	bool was_incomplete; /* It left requests of the last look unanswered. */
	/* Its agent is hung, so programming passes over it and its links. */
	bool unresponsive;
	bool has_planes; /* Its ports share a GUID, so it gets no LID. */

	/* For switches. */
	uint8_t switch_info[IB_SMP_DATA_SIZE];
	bool switch_info_known, switch_info_fresh;
	uint64_t switch_echo;
	/* Passes in a row in which one of its links changed. */
	unsigned unsteady_passes;
	/* Routine sweeps read one port in use and one spare port, in turn. */
	uint8_t last_watched_port, last_watched_spare;
	bool is_watched; /* A routine sweep has read its ports before. */
	bool refuses_mft_top;
	bool adaptive_routing_known, adaptive_routing;
	uint16_t adaptive_routing_sls;
	bool mft_known; /* Nothing can have changed its multicast table. */
	/* The blocks that hold what the fabric's routes say. */
	uint64_t lft_known[OSM_BITSET_WORDS(IB_LFT_MAX_BLOCKS)];
	/* Those with a Set that timed out, which may land after a later one. */
	uint64_t lft_doubtful[OSM_BITSET_WORDS(IB_LFT_MAX_BLOCKS)];

	struct osm_port ports[]; /* By number, from 0. */
};

struct osm_fabric {
	GPtrArray *nodes; /* Nearer ones first, from the local one on. */
	GHashTable *by_guid;
	GHashTable *by_port_guid; /* The end ports; only discovery fills it. */
	struct osm_port *local;	  /* NULL if even that did not answer. */
	osm_port_id n_ports;
	struct osm_routes *routes; /* The last that were read or planned. */
	/* From the osm_port_ref before each barred device to its flaw. */
	GHashTable *barred;
};

/* The part of a fabric that an event has touched. Zeroed, it stands for all. */
struct osm_scope {
	GPtrArray *nodes; /* Those that are present, nearer ones first. */
	/* The GUIDs of those, of the nodes that went, and of their end ports.
	 */
	GHashTable *guids;
};

void osm_scope_add(struct osm_scope *scope, struct osm_node *node);
void osm_scope_clear(struct osm_scope *scope);

guint osm_port_ref_hash(const void *ref);
gboolean osm_port_ref_equal(const void *a, const void *b);

static inline struct osm_port_ref osm_port_ref_of(const struct osm_port *port)
{
	return (struct osm_port_ref){ port->node->guid, port->num };
}

/* NULL if it is not in the fabric. */
struct osm_port *osm_fabric_port(const struct osm_fabric *fabric,
				 const struct osm_port_ref *ref);

#define osm_each_listed_node(list, node) \
	osm_each_pointer(list, struct osm_node, node)

#define osm_each_node(fabric, node) osm_each_listed_node((fabric)->nodes, node)

#define osm_each_port_of(node, port)                \
	for (struct osm_port *port = (node)->ports; \
	     port <= (node)->ports + (node)->info.num_ports; port++)

/* `break` leaves only the ports of one node. */
#define osm_each_port(fabric, port)        \
	osm_each_node(fabric, port##_node) \
		osm_each_port_of(port##_node, port)

#define OSM_PORT(port, field) IB_GET((port)->info, port_info, field)
#define OSM_SWITCH(node, field) IB_GET((node)->switch_info, switch_info, field)

struct osm_fabric *osm_fabric_new(void);
void osm_fabric_free(struct osm_fabric *fabric);
/* Gives a new node's ports their ids. */
void osm_fabric_number(struct osm_fabric *fabric, struct osm_node *node);
/* Closes the gaps among the ids. */
void osm_fabric_renumber(struct osm_fabric *fabric);
/* Shares only the routes. Not during a discovery. */
struct osm_fabric *osm_fabric_copy(const struct osm_fabric *fabric);
/*
 * Brings the nodes with those GUIDs up to date in a copy. The set must hold
 * both ends of each link that has changed.
 */
void osm_fabric_update_copy(struct osm_fabric *copy,
			    const struct osm_fabric *fabric, GHashTable *guids);
/* The caller owns it until it is among a fabric's nodes. */
struct osm_node *osm_node_new(const struct ib_node_info *info);
void osm_node_free(void *node);
/* Sets the label from `name`, or if that is NULL from the description. */
void osm_node_name(struct osm_node *node, const char *name);

static inline bool osm_is_switch(const struct osm_node *node)
{
	return node->info.node_type == IB_TYPE_SWITCH;
}

/* Some switches start with a top of 0xC000, and mean an empty table by it. */
static inline unsigned osm_switch_lft_top(const struct osm_node *node)
{
	unsigned top = OSM_SWITCH(node, lft_top);

	return top <= IB_LID_MAX_UNICAST ? top : 0;
}

/* A port with a LID of its own, that this sweep has reached. */
static inline bool osm_is_end_port(const struct osm_port *port)
{
	return port->present && osm_is_switch(port->node) == !port->num;
}

/* An end port that can run jobs: no switch, and no aggregation node in one. */
static inline bool osm_is_host_port(const struct osm_port *port)
{
	return port->num && osm_is_end_port(port) &&
	       !osm_is_aggregation_node(port->node->info.vendor_id,
					port->node->info.device_id);
}

/* The port whose LID, M_Key and capabilities speak for this one. */
static inline struct osm_port *osm_end_port(const struct osm_port *port)
{
	return &port->node->ports[osm_is_switch(port->node) ? 0 : port->num];
}

static inline enum ib_port_state osm_port_state(const struct osm_port *port)
{
	/* State 5 is Active too, in the midst of error recovery. */
	return port->known ? MIN(OSM_PORT(port, state), IB_STATE_ACTIVE)
			   : IB_STATE_DOWN;
}

struct osm_census {
	int switches, active_host_ports, active_link_ends;
};

/* Counts a node in with a sign of 1, and out again with -1. */
void osm_census_add(struct osm_census *census, struct osm_node *node, int sign);

/* Whether traffic may be using the port; for port 0, its switch. */
bool osm_port_is_live(const struct osm_port *port);
/* How many P_Keys we manage there: none, unless it is or faces an end port. */
unsigned osm_port_pkey_capacity(const struct osm_port *port);

static inline uint16_t osm_port_pkey(const struct osm_port *port,
				     unsigned index)
{
	return index < port->n_pkeys ? port->pkeys[index] : 0;
}

void osm_port_take_pkeys(struct osm_port *port, unsigned block,
			 const uint8_t *data);
void osm_port_take_info(struct osm_port *port, const uint8_t *data);
/* It may have lost all that it was told. */
void osm_port_doubt(struct osm_port *port);
bool osm_port_has_extended_speeds(const struct osm_port *port);
struct ib_speed_bits osm_port_supported_speeds(const struct osm_port *port);
const struct ib_speed *osm_port_speed(const struct osm_port *port);
unsigned osm_port_mbps(const struct osm_port *port);

/* A Get for this port, on its way to the port's device. */
struct osm_smp osm_port_smp(struct osm_port *port, uint16_t attr_id,
			    void (*done)(void *data,
					 const struct osm_smp *smp));

struct osm_label {
	char text[512];
};

/* For messages, as osm_port_label(port).text. */
struct osm_label osm_port_label(const struct osm_port *port);

#endif
