/*
 * The verdict: what is wrong, whom it hits and what to do, with one entry for
 * each cause. Judging is a pure function of the evidence, so any thread may do
 * it, for a running fabric or for a dump. doc/health.md lists the kinds.
 */
#ifndef OPENSM_HEALTH_HEALTH_H
#define OPENSM_HEALTH_HEALTH_H

#include "complib/names.h"
#include "opensm/inspect/inspect.h"
#include "opensm/memory/memory.h"

typedef struct osm_evidence {
	struct osm_roster *roster;
	const struct osm_fabric *fabric; /* NULL if none can be shown now. */
	/* If there is one, it holds the fabric and has its counts. */
	struct osm_snapshot *snapshot;
	GHashTable *drains; /* A set of osm_port_refs. */
	GArray *reported;   /* The osm_faults that others have found. */
	osm_time now;	    /* A date; 0 for a dump. */
} osm_evidence;

/* Borrows the fabric. */
struct osm_evidence *osm_evidence_new(const struct osm_fabric *fabric);
/* As if the first fabric had just become the second, which it borrows. */
struct osm_evidence *osm_evidence_of_loss(const struct osm_fabric *before,
					  const struct osm_fabric *after);
/* Takes references to these two; the snapshot may be NULL. */
struct osm_evidence *osm_evidence_from(struct osm_roster *roster,
				       struct osm_snapshot *snapshot);
void osm_evidence_add(struct osm_evidence *evidence,
		      const struct osm_fault *fault);
/* Adds the errors and warnings. */
void osm_evidence_add_notes(struct osm_evidence *evidence,
			    const struct osm_notes *notes);
void osm_evidence_free(struct osm_evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_evidence, osm_evidence_free)

struct osm_diagnosis {
	/* It stays the same until the fault has changed for the worse. */
	uint32_t id; /* First, as a key. */
	const char *kind, *advice;
	enum osm_level severity;
	/* Only one that is open counts as a fault. */
	enum osm_standing { OSM_OPEN, OSM_ACCEPTED, OSM_PAST } standing;
	const char *reason; /* For which it is accepted. */
	char *subject, *message;
	osm_time since;	  /* A date; 0 if it is not known. */
	uint64_t weight;  /* Among faults of one kind, the greater is the worse.
			   */
	GPtrArray *hosts; /* Their names, in order. */
	GArray *places;	  /* The osm_port_refs, with the subject's first. */
};

/* Lists osm_diagnoses, worst first. They borrow from the evidence. */
GPtrArray *osm_judge(const struct osm_evidence *evidence);
/* The kinds that health itself finds or renames; NULL past the last. */
const char *osm_fault_kind_at(unsigned index);
/* The id of a fault of that kind that is about no node. */
uint32_t osm_fault_id(const char *kind);
/*
 * Keeps the faults that match each word by their id, kind or nodes. For a
 * question, one of the nodes and one of the kinds will do, and the hosts that a
 * fault hits count too. False after refusing the answer.
 */
bool osm_select_diagnoses(GPtrArray *diagnoses, const struct osm_roster *roster,
			  char **words, bool is_question, JsonObject *answer);
/* Adds a row for it to that list. */
void osm_answer_diagnosis(JsonObject *answer, const char *list,
			  const struct osm_diagnosis *diagnosis);
/* Sets "ok", "faults", "accepted" and "recent". `pager` may be NULL. */
void osm_answer_health(const GPtrArray *diagnoses, JsonObject *answer,
		       struct osm_pager *pager);
/* Adds the date, those three lists, "absent_nodes" and "absent_links". */
void osm_answer_for_page(const struct osm_evidence *evidence,
			 JsonObject *answer, struct osm_pager *pager);
/* A time as in ISO 8601, or null for 0. */
struct osm_member osm_date(const char *name, osm_time date);

/* Whether the list names a node that is there, or is known to be absent. */
bool osm_roster_has_name(const struct osm_roster *roster,
			 const struct osm_names *names);
/* Reads NODES or NODES:PORT, with 0 for no port. NULL after a refusal. */
struct osm_names *osm_read_names(const struct osm_roster *roster,
				 const char *word, unsigned *port,
				 JsonObject *answer);
/*
 * Refuses a word that is no kind of event, so that a misspelling does not pass
 * for a clean bill. With `fault_hits`, the words in that set and the kinds of
 * faults pass too.
 */
bool osm_check_kinds(const struct osm_names *names, GHashTable *fault_hits,
		     JsonObject *answer);

/* An absent cable, or an absent node with its last cable. It borrows all. */
struct osm_absence {
	/* Of a cable, `node` is the switch. A node may have no `far`. */
	const struct osm_known_node *node, *far;
	uint8_t port, far_port;
	osm_time last_seen;
	bool is_drained;
};

/* The caller frees each array. */
GArray *osm_absent_nodes(const struct osm_evidence *evidence);
GArray *osm_absent_cables(const struct osm_evidence *evidence);
/* Lists the absent cables, or else nodes, that the words name; with none, all.
 */
void osm_answer_absent(const struct osm_evidence *evidence, char **words,
		       bool cables, JsonObject *answer,
		       struct osm_pager *pager);

struct osm_forgetting {
	GArray *places; /* The osm_port_refs, for osm_memory_forget(). */
	/* The faults that this would leave behind, and that are thus known. */
	GArray *fault_ids;
	char *summary;
};

/* Lists in the answer what the words cover. NULL after refusing it. */
struct osm_forgetting *osm_plan_forgetting(const struct osm_evidence *evidence,
					   char **words, JsonObject *answer);
void osm_forgetting_free(struct osm_forgetting *plan);

/* A switch or a cable whose loss would cut hosts off. */
struct osm_weak_point {
	const struct osm_known_node *node;
	uint8_t port; /* 0 for the switch. A cable's far end is cut off. */
	unsigned host_ports;
	bool is_only_switch; /* No other has hosts. */
	GPtrArray *switches; /* Those whose hosts would be cut off. */
};

/* Counts on what is absent as if it were there. The caller frees the array. */
GArray *osm_find_weak_points(const struct osm_roster *roster);

#endif
