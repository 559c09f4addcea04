/* What the checks of health share. */
#ifndef OPENSM_HEALTH_PARTS_H
#define OPENSM_HEALTH_PARTS_H

#include "opensm/health/health.h"
#include "opensm/inspect/select.h"

/* One judgment under way. */
struct osm_trial {
	const struct osm_evidence *evidence;
	const struct osm_roster *roster;
	GPtrArray *nodes; /* Those of the roster, in order. */
	/* From a host's name to an array of its adapters. */
	GHashTable *servers;
	/* The osm_port_refs of what has a fault already, or is drained. */
	GHashTable *explained;
	GPtrArray *found;
};

/* judge.c */
/*
 * Adds a fault about a node or, unless `port` is 0, a cable. `node` may be
 * NULL. An acceptance ends when the `measure` changes.
 */
G_GNUC_PRINTF(6, 7)
struct osm_diagnosis *osm_diagnose(struct osm_trial *t, const char *kind,
				   const struct osm_known_node *node,
				   uint8_t port, uint64_t measure,
				   const char *format, ...);
void osm_add_place(struct osm_diagnosis *diagnosis, struct osm_port_ref place);
void osm_explain(struct osm_trial *t, struct osm_port_ref place);
/* Whether the node is; or the port's cable, by itself or with a node. */
bool osm_is_explained(const struct osm_trial *t,
		      const struct osm_known_node *node, uint8_t port);
/* As "leaf3:7", "leaf3" with port 0, or "gpu01 mlx5_0". */
struct osm_label osm_place_name(const struct osm_known_node *node,
				uint8_t port);
/* As "leaf3:7 to spine1:2". */
struct osm_label osm_cable_name(const struct osm_roster *roster,
				const struct osm_known_node *node,
				uint8_t port);

/* select.c */
/*
 * The cables, or else the nodes, that one of the words names as NODE or
 * NODE:PORT; with no words, all. NULL after refusing the answer.
 */
GArray *osm_select_absent(const struct osm_evidence *evidence, char **words,
			  bool cables, JsonObject *answer);

/* kinds.c */
struct osm_fault_kind {
	const char *name, *advice;
	enum osm_level severity;
};

/* The row for that kind, or for its family. Worse kinds come earlier. */
const struct osm_fault_kind *osm_fault_kind(const char *name);

/* The checks, in their order. */
void osm_check_layout(struct osm_trial *t);
void osm_check_weak_points(struct osm_trial *t);
void osm_check_absences(struct osm_trial *t);
void osm_check_reports(struct osm_trial *t);
void osm_check_rates(struct osm_trial *t);

/* layout.c */
/* Counts those that are absent too. */
unsigned osm_count_host_ports(const struct osm_roster *roster,
			      const struct osm_known_node *sw);

/* likeness.c */
/* One of many things, to be compared with its like. */
struct osm_sample {
	uint64_t like; /* The same for all that should be equal. */
	uint32_t value;
	const void *thing;
	/* What the comparison finds. */
	const struct osm_sample *usual; /* The upper median of its like. */
	unsigned n_like, n_same;	/* Both count itself. */
};

GArray *osm_samples_new(void);
void osm_samples_add(GArray *samples, uint64_t like, uint32_t value,
		     const void *thing);
void osm_samples_compare(GArray *samples);
/* Whether three in four of its like have the usual value, and it has not. */
bool osm_sample_is_odd(const struct osm_sample *sample);

/* reports.c */
/* Adds link.narrow or link.slow. */
struct osm_diagnosis *osm_diagnose_rate(struct osm_trial *t,
					const struct osm_port *port,
					unsigned due_lanes,
					const char *message);

#endif
