/* What the parts of the manager share. No other folder includes this. */
#ifndef OPENSM_MANAGER_PARTS_H
#define OPENSM_MANAGER_PARTS_H

#include "complib/job.h"
#include "opensm/capture/capture.h"
#include "opensm/discover/watcher.h"
#include "opensm/manager/admin.h"
#include "opensm/program/program.h"
#include "opensm/sa/sa.h"
#include "opensm/state/dump.h"
#include "opensm/state/state.h"

/* What the manager is doing. sweep.c has the transitions. */
enum osm_phase {
	OSM_IDLE,
	OSM_DISCOVERING,
	OSM_PLANNING,
	OSM_PROGRAMMING, /* All but making links Active. */
	OSM_PUBLISHING, /* Making a view, for the SA to serve new hosts from. */
	OSM_ACTIVATING,
	OSM_REPUBLISHING, /* Making a view that shows the links Active. */
	OSM_RECORDING,	  /* Noting the result in the ledger. */
	OSM_SWITCHING,	  /* Turning links off or on; see cables.c. */
	OSM_CLAIMING,	  /* Telling hosts of a takeover; see takeover.c. */
	OSM_PAUSED,	  /* Between two rounds of a sweep. */
	OSM_ENDING,	  /* With --once, after the only sweep. */
	OSM_STOPPING,
};

/* Why a sweep is wanted. Requests that share a sweep add up their reasons. */
enum osm_reason {
	/* These say how far the sweep's first discovery must look. */
	OSM_LOOK_AT_TRAPS = 1 << 0, /* Ask the devices that sent traps. */
	OSM_LOOK_SURVEY = 1 << 1,   /* Ask every switch what has changed. */
	OSM_LOOK_AUDIT = 1 << 2,    /* Read back the tables that we wrote. */
	OSM_LOOK_HEAVY = 1 << 3,    /* Read every port and table again. */
	OSM_LOOK_AFRESH = 1 << 4,   /* Forget the fabric; another has had it. */
	OSM_LOOK_AT_SILENT = 1 << 5, /* Ask the silent devices too. */
	OSM_LOOK_AT_KEYS = 1 << 12,  /* Ask nothing; only the policy is new. */
	/* These ask for a plan, and lapse with the term they were asked in. */
	OSM_PLAN_AGAIN = 1 << 6,
	OSM_PLAN_STEP = 1 << 7,	   /* Take a step toward better routes. */
	OSM_PLAN_REROUTE = 1 << 8, /* Keep none of the routes. */

	OSM_PLAN_IMPROVEMENTS = OSM_PLAN_STEP | OSM_PLAN_REROUTE,
	OSM_PLAN_REASONS = OSM_PLAN_AGAIN | OSM_PLAN_IMPROVEMENTS,
};

/* The sweep that has been asked for, and has not begun. */
struct osm_next_sweep {
	const char *cause; /* For the log; NULL if none is asked for. */
	osm_time due;
	osm_time doubted_at; /* When an audit was last asked for. */
	unsigned reasons;
	GHashTable *trapping_switch_lids; /* They sent trap 128. */
	GHashTable *changed_port_lids;	  /* They sent trap 144 or 145. */
	struct osm_timer timer;
};

enum osm_plan_outcome {
	OSM_NOT_PLANNED,
	OSM_PLAN_MADE,
	OSM_PLAN_FAILED,
	OSM_PLAN_ABANDONED,
};

/* One pass of discover, plan and program. The next round starts it anew. */
struct osm_round {
	struct osm_discovery discovery;
	bool only_rekeys; /* The discovery is a scope, and has read nothing. */
	struct osm_ledger
		ledger; /* An admin may drain while the worker plans. */
	GArray *avoided_ports;
	struct osm_roster *roster;
	struct osm_proof *step; /* Toward better routes; or NULL. */
	struct osm_plan_request request;
	enum osm_plan_outcome outcome;
	/* While there is a job, its worker owns the next three. */
	struct osm_job *job;
	struct osm_plan plan;
	struct osm_notes plan_notes;
	bool plan_is_sound;
	struct osm_program program;
	struct osm_view *view; /* The one that is being made. */
	GArray *changed_guids; /* For the SA, if the plan was only amended. */
	GArray *port_settings; /* While OSM_SWITCHING. */
	uint64_t *lid_holders; /* For the ledger, if it was not. */
};

/* Rounds, until the fabric is as planned or nothing more can be gained. */
struct osm_sweep {
	const char *cause;
	unsigned reasons;
	/* A reference taken at its start, so a reload cannot change them. */
	struct osm_settings settings;
	uint64_t revision; /* Of the charter that their policy is from. */
	osm_time began;
	struct osm_transport_counts counts_before;
	unsigned rounds, idle_rounds, fewest_left, cable_passes;
	struct osm_changes changes;
	struct osm_writes writes;
};

enum osm_progress {
	OSM_UNPROGRAMMED, /* Nothing has been written in this term. */
	OSM_UNSETTLED,
	OSM_SETTLED, /* The fabric holds all of the last plan. */
};

/* All that lasts for one term as master: from the election until standby. */
struct osm_term {
	enum osm_progress progress;
	enum osm_verdict verdict;
	unsigned plan_reasons;	 /* What the next plan must serve. */
	struct osm_view *view;	 /* NULL while our own link is down. */
	struct osm_proof *proof; /* Of the last plan. */
	struct osm_plan plan;	 /* The last one, to be amended. */
	/* It began with our port obeying a manager that is out of reach. */
	bool follows_stranger;
	bool rereads_managers; /* The next discovery reads their ports. */
	GQueue retired_views;
	GArray *ports_to_retrain; /* As osm_port_refs. */
	GHashTable *flap_records;
	struct osm_timer damping_timer;
	struct osm_improvement *improvement;
};

/* What a standby knows about the fabric that it keeps for a takeover. */
struct osm_copy {
	enum {
		OSM_NO_COPY, /* The fabric is a master's, or is being read. */
		OSM_COPY_AS_READ,
		OSM_COPY_FOLLOWED, /* The ledger tells which cables differ. */
		OSM_COPY_UNFIT, /* The master has other partitions than we. */
	} state;
	osm_time valid_at, next_review;
	unsigned review_period; /* In seconds. */
	struct osm_view *view;	/* While OSM_CLAIMING. */

	/* standby.c keeps these, to answer questions. */
	struct osm_copy_view *for_questions;
	osm_time read_at;
	bool has_routes;
	uint32_t drains_digest, doubts_digest;
};

/* The changes of partitions that are on their way. */
struct osm_edits {
	GQueue receipts;
	uint64_t swept_revision;
	struct osm_pkey_reading *reading; /* Of their ports; or NULL. */
	/* A long audit must not hold an edit up, so each has a reader. */
	struct osm_pkey_reader reader, auditor;
	GArray *doubted_ports; /* The osm_port_refs whose tables misled us. */
	struct osm_timer timer;
};

struct osm_sm {
	/* These last from the start to the end. */
	struct osm_sm_options options;
	struct osm_log *log;
	struct osm_faults *faults;
	struct osm_state state;
	struct osm_memory *memory;
	struct osm_tenants tenants;
	struct osm_edits edits;
	struct osm_incidents *incidents;
	struct osm_dumps *dumps;
	struct osm_vendor *vendor;
	struct osm_capture *capture;
	uint64_t port_guid;
	struct osm_transport *transport;
	struct osm_binding *routed;
	struct osm_registry *registry;
	struct osm_multicast *multicast;
	struct osm_sa *sa;
	struct osm_agents *agents;
	struct osm_election election;
	struct osm_watcher watcher;

	struct osm_settings settings;
	/* The reload at work, and the one that all later requests share. */
	struct osm_reload *reload, *next_reload;
	struct osm_fabric *fabric;
	bool is_fabric_whole; /* Set while a discovery is taken in. */
	struct osm_copy copy;
	struct osm_term *term; /* NULL before the election, and on standby. */

	enum osm_phase phase;
	struct osm_sweep sweep;
	struct osm_round round;
	struct osm_timer pause;
	struct osm_next_sweep next;
	osm_time surveyed; /* When a sweep last asked every switch. */
	struct osm_tally tally;

	char *summary, *complaint;
	osm_time next_echo; /* See would_echo() in traps.c. */
	struct osm_timer port_timer;
	uint8_t port_state; /* As the vendor last told it. */
	struct osm_timer stop_timer;
	unsigned stop_polls;
	int exit_status;
};

static inline osm_time osm_sm_now(const struct osm_sm *sm)
{
	return osm_clock_now(sm->options.clock);
}

static inline struct osm_view *osm_sm_view(const struct osm_sm *sm)
{
	return sm->term ? sm->term->view : NULL;
}

/* The GUIDs that the round's plan concerns, or NULL for the whole fabric. */
static inline GHashTable *osm_planned_guids(const struct osm_round *round)
{
	return round->request.scope ? round->request.scope->guids : NULL;
}

/* sm.c */
G_GNUC_PRINTF(2, 3)
void osm_sm_summarize(struct osm_sm *sm, const char *format, ...);
/* Logs the notes of reading the files. Their errors last as faults. */
void osm_sm_judge_files(struct osm_sm *sm, const struct osm_notes *notes);
struct osm_log_options osm_sm_log_options(const struct osm_config *config);
/* Stores what the ledger and the settings now hold. */
void osm_sm_save(struct osm_sm *sm);
void osm_sm_end(struct osm_sm *sm, int exit_status);

/* reload.c */
void osm_sm_drop_reloads(struct osm_sm *sm);

/* tenancy.c */
/* Puts the stored policy in the settings. With no log, it only reads. */
bool osm_tenancy_open(struct osm_sm *sm, struct osm_notes *notes);
/* Settles the policy that the round will plan with. */
void osm_tenancy_take_discovery(struct osm_sm *sm);
/* Finds the nodes that the sweep's policy moves. False if it may be any. */
bool osm_tenancy_find_scope(const struct osm_sm *sm, struct osm_scope *scope);
void osm_tenancy_report(struct osm_sm *sm);

/* edits.c */
void osm_edits_init(struct osm_sm *sm);
/* The caller releases the receipt. */
struct osm_receipt *osm_edits_follow_reload(struct osm_sm *sm,
					    const struct osm_policy *old);
/* Has the next discovery read the tables again that were not as we thought. */
void osm_edits_doubt_ports(struct osm_sm *sm);
/* The subnet is out of our hands. */
void osm_edits_interrupt(struct osm_sm *sm);
/* Only after the transport is freed. */
void osm_edits_clear(struct osm_sm *sm);

/* port.c */
/* Sets port_guid, and gives that port's attributes but for its tables. */
bool osm_sm_choose_port(struct osm_sm *sm, ib_port_attr_t *chosen,
			struct osm_notes *notes, GError **error);
/* Picks the port, binds to it and raises IsSM. */
bool osm_sm_attach(struct osm_sm *sm, struct osm_notes *notes, GError **error);
/* Judges our own port by the last discovery, and reports what is wrong. */
bool osm_sm_has_link(struct osm_sm *sm);
/* With no timed sweeps, looks now and then whether our own link has changed. */
void osm_sm_watch_port(struct osm_sm *sm);
void osm_sm_check_port(void *sm);
void osm_sm_set_tap(struct osm_sm *sm);

/* term.c */
void osm_term_begin(struct osm_sm *sm);
/* The subnet is out of our hands. If another manager has it, the term ends. */
void osm_term_let_go(struct osm_sm *sm);
void osm_term_end(struct osm_sm *sm);
/* Starts on a view of the fabric as it is now, and then advances the sweep. */
void osm_term_make_view(struct osm_sm *sm);
/* Makes that view the term's, and gives it to multicast. */
void osm_term_take_view(struct osm_sm *sm);
void osm_term_drop_retired_views(struct osm_term *term);

/* takeover.c */
/* We stand by, so the fabric becomes a copy. */
void osm_copy_keep(struct osm_sm *sm);
/* A standby has all of its master's state. */
void osm_copy_follow(struct osm_sm *sm);
/* Marks what a takeover must read again. False if there is no useful copy. */
bool osm_copy_prepare(struct osm_sm *sm);
/* Whether the round's plan, made from the copy, moves no running port. */
bool osm_copy_can_serve(const struct osm_sm *sm);
/* The work of OSM_CLAIMING, and its end. */
void osm_copy_serve(struct osm_sm *sm);
void osm_copy_served(struct osm_sm *sm);
/* Ends the round, and forgets the fabric, whether or not it is a copy. */
void osm_copy_drop(struct osm_sm *sm);

/* Compares a switch's port with the master's word on its cable. */
bool osm_copy_has_other_cable(const struct osm_sm *sm,
			      const struct osm_port *port);
/* The copy's P_Keys may be old, and the master has followed our rules. */
void osm_copy_assume_pkeys(const struct osm_plan *plan, struct osm_port *port);

static inline bool osm_has_copy(const struct osm_sm *sm)
{
	return sm->copy.state != OSM_NO_COPY;
}

/* standby.c */
/* The fabric has just been read, wholly or in part. */
void osm_copy_note_reading(struct osm_sm *sm);
void osm_copy_drop_view(struct osm_sm *sm);

/* cables.c */
/* At the end of a sweep: whether some port's physical state must be set. */
bool osm_cables_prepare(struct osm_sm *sm);
/* The work of OSM_SWITCHING. */
void osm_cables_set_states(struct osm_sm *sm);

/* isolation.c */
/* Runs after each collection of the counters. */
void osm_isolate_bad_links(void *sm);
/* No admin has planned those drains, so each is a fault until it is ended. */
void osm_isolation_add_evidence(const struct osm_sm *sm,
				struct osm_evidence *evidence);

/* schedule.c */
void osm_schedule_init(struct osm_sm *sm);
/* `cause` is a literal. Requests that come before it begins share a sweep. */
void osm_sweep_request(struct osm_sm *sm, unsigned reasons, const char *cause,
		       osm_time delay);
/* Has a later sweep read back the tables that are in doubt. */
void osm_schedule_audit(struct osm_sm *sm);
/* After a sweep. With 0 seconds, only sweep_interval brings another unasked. */
void osm_schedule_next(struct osm_sm *sm, unsigned retry_seconds);

/* sweep.c */
void osm_sweep_begin(struct osm_sm *sm, unsigned reasons, const char *cause);
void osm_sweep_configure_transport(struct osm_sm *sm);
/* The work of the present phase has ended. */
void osm_sweep_advance(void *sm);
/* A link has changed, so work that would delay its repair is cut short. */
void osm_sweep_make_way(struct osm_sm *sm);
/* Enters OSM_STOPPING, which no phase follows. */
void osm_sweep_halt(struct osm_sm *sm);

/* round.c. Each of the first five ends with osm_sweep_advance(). */
void osm_round_discover(struct osm_sm *sm);
void osm_round_plan(struct osm_sm *sm);
void osm_round_program(struct osm_sm *sm);
void osm_round_activate(struct osm_sm *sm);
void osm_round_record(struct osm_sm *sm);
/* Each takes in what that work has brought. */
void osm_round_take_discovery(struct osm_sm *sm);
void osm_round_take_plan(struct osm_sm *sm);
void osm_round_take_program(struct osm_sm *sm);
/* What every discovery, and every plan, is given. A forecast uses them too. */
struct osm_discovery osm_round_discovery(struct osm_sm *sm);
struct osm_plan_request osm_round_request(const struct osm_sm *sm,
					  const struct osm_settings *settings);
void osm_round_recognize_tables(struct osm_sm *sm);
/* The SA has taken in the view, so programming may go on. */
void osm_round_published(void *sm);
/* For a standby: notes which options the master's routes were made for. */
void osm_round_follow_routing(struct osm_sm *sm);
/* Clears the round, but leaves a plan that was programmed with the term. */
void osm_round_end(struct osm_sm *sm);
void osm_round_clear(struct osm_round *round);

/* report.c */
/* Logs what is new about the routes of the round's plan. */
void osm_report_routes(struct osm_sm *sm);
/* Logs how a sweep has ended, and stores what it has found. */
void osm_report_sweep(struct osm_sm *sm);

/* incidents.c */
/* Opens the memory, and from then on edits the log. */
void osm_incidents_open(struct osm_sm *sm, struct osm_notes *notes);
void osm_incidents_close(struct osm_sm *sm);
/* The `look_at` of each discovery. */
void osm_incidents_look_at(void *sm, const struct osm_node *node);
/* Remembers what the round's discovery has found, and logs what has changed. */
void osm_incidents_tell(struct osm_sm *sm);
/* A standby only remembers it. */
void osm_incidents_stand_by(struct osm_sm *sm);

/* damping.c */
/* Adds the cables that flap, and the ports that flood traps. */
void osm_damping_add_evidence(const struct osm_sm *sm,
			      struct osm_evidence *evidence);
void osm_damping_begin(struct osm_sm *sm);
void osm_damping_note_flap(struct osm_sm *sm, const struct osm_lost_link *link);
/* Counts a trap against the port. Returns whether the port is damped. */
bool osm_damping_note_trap(struct osm_sm *sm, const struct osm_port *port);
/* Lists the osm_port_refs that routes should avoid. The caller frees them. */
GArray *osm_damping_avoided_ports(const struct osm_sm *sm);
/* How long until a link that keeps flapping is overdue; 0 for any other. */
osm_time osm_damping_patience(const struct osm_sm *sm,
			      struct osm_port_ref port);

/* improve.c */
void osm_improve_begin(struct osm_sm *sm);
void osm_improve_free(struct osm_improvement *improvement);
/* Takes in the round's plan, once it has been programmed. */
void osm_improve_review(struct osm_sm *sm);
/* Counts the hosts that an amended plan has gained or lost. */
void osm_improve_review_hosts(struct osm_sm *sm);
/* Does not wait for quiet. With `afresh`, the routes move whatever they gain.
 */
void osm_improve_at_once(struct osm_sm *sm, bool afresh);
/* Whether the work that osm_improve_at_once() asked for is still going on. */
bool osm_improve_is_urgent(const struct osm_sm *sm);
/* A reference to the routes that should follow the fabric's; or NULL. */
struct osm_proof *osm_improve_step(const struct osm_sm *sm);

/* traps.c */
/*
 * Marks in the fabric what the traps since the last call have put in doubt.
 * Returns the switches concerned, or NULL if some sender is not known.
 */
GPtrArray *osm_sm_take_traps(struct osm_sm *sm);
/* The `receive` of each binding. */
void osm_sm_receive(void *sm, const struct osm_mad_addr *from,
		    const uint8_t *mad, size_t size);

#endif
