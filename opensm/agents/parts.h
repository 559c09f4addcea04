/* What the parts of the agents' manager share. */
#ifndef OPENSM_AGENTS_PARTS_H
#define OPENSM_AGENTS_PARTS_H

#include "complib/writer.h"
#include "opensm/agents/agents.h"

enum osm_agent_class { OSM_COUNTERS, OSM_CONGESTION_CONTROL, OSM_N_CLASSES };

/* The counts of a switch's ports, or of one other port. Reference-counted. */
struct osm_agent_counts {
	uint64_t guid; /* Of the end port. First, as a key. */
	unsigned first_port, n_ports;
	struct osm_counts ports[];
};

/* An end port's agent of one class. */
struct osm_agent {
	uint64_t guid; /* First, as a key. */
	/* In the view of the batch; NULL if it is absent. */
	const struct osm_end *end;
	struct osm_smp_queue queue;
	struct osm_mad_addr addr;
	uint32_t boots;
	uint16_t
		lid; /* 0 if the port or the subnet was lost since the batch. */
	uint16_t capabilities;
	bool introduced; /* `capabilities` is known. */
	uint16_t status; /* Of what failed in its last batch. */
	bool was_reset;	 /* Its counters, since the batch before. */
	/* For congestion control. */
	GBytes *holds; /* The settings that it has been given. */
	unsigned failures;
	/* For counters. Each collection works on a new copy. */
	struct osm_agent_counts *counts;
};

struct osm_class {
	struct osm_agents *all;
	struct osm_transport *transport;
	GHashTable *agents;
	struct osm_view *view; /* That of the batch. */
	struct osm_timer timer;
	osm_time began;
	unsigned news; /* Of this batch: Sets, or ports that were reset. */
};

struct osm_agents {
	struct osm_vendor *vendor;
	uint64_t port_guid;
	struct osm_clock *clock;
	struct osm_log *log;
	struct osm_faults *faults;
	struct osm_view *view; /* The latest. */
	struct osm_class classes[OSM_N_CLASSES];
	GHashTable *counts;	   /* A set of osm_agent_counts. */
	struct osm_writer *writer; /* For event_db_dump_file. */
	void (*done)(void *data);
	void *data;
	void (*collected)(void *data);
	void *listener;
	/* Sets of osm_port_refs, for the next collection and for this one. */
	GHashTable *to_zero, *zeroing;
};

/*
 * Runs a batch over the end ports of the latest view. Both callbacks get the
 * class. Returns false if the class cannot be bound.
 */
bool osm_class_run(struct osm_class *c, unsigned window,
		   void (*feed)(void *c, unsigned end), void (*done)(void *c));
struct osm_agent *osm_class_agent(const struct osm_class *c, unsigned end);
struct osm_smp osm_agent_get(struct osm_agent *agent, uint16_t attr_id,
			     void (*done)(void *c, const struct osm_smp *smp));

/* NULL if the port is not among them, or has not been read. */
const struct osm_counts *
osm_agent_counts_of(const struct osm_agent_counts *counts,
		    const struct osm_port *port);

/* What each class's timer does. */
void osm_congestion_program(void *c);
void osm_counters_collect(void *c);

/* Makes the agents' counts the table that others see, and dumps it. */
void osm_counts_publish(struct osm_class *c);

/* Judges how much the counters have grown since `before`, a date. */
void osm_findings_update(struct osm_class *c, const struct osm_port *port,
			 struct osm_counts *counts, const uint64_t *growth,
			 osm_time before);

#endif
