/* What the socket, the console and the metrics share. */
#ifndef OPENSM_CONTROL_PARTS_H
#define OPENSM_CONTROL_PARTS_H

#include "complib/job.h"
#include "opensm/control/control.h"
#include "opensm/inspect/inspect.h"
#include "opensm/manager/admin.h"

/* The user of a client that has shown no credentials. */
#define OSM_CONSOLE_USER "the console"

/* A command under way. */
struct osm_call {
	struct osm_sm *sm;
	const struct osm_command *command;
	const char *user; /* Who gave it. */
	osm_time began;
	char **arguments; /* The words that are no flags. */
	GHashTable *flags;
	JsonObject *answer;
	/* These osm_events are sent in place of an answer; or NULL. */
	GPtrArray *events;
	struct osm_event_filter *event_filter; /* The client takes it. */
	bool follows_events;

	/* What the answer waits for. */
	bool awaits_takeover, awaits_copy, awaits_handover;
	uint64_t awaited_sweep; /* Its number; 0 for none. */
	struct osm_reload *reload;
	struct osm_receipt *receipt;
	struct osm_pkey_reading *reading;
	struct osm_job *job; /* It has the call until it sets this to NULL. */
	GPtrArray *diagnoses;
	struct osm_forgetting *forgetting;
	/* It runs after all other waiting, until it returns true. */
	bool (*finish)(struct osm_call *call);
	GArray *ports; /* The osm_port_refs that were given an order. */
	uint64_t failed_port_orders; /* Before that. */

	/* What a thread then adds to the answer. */
	struct osm_evidence *evidence;
	struct osm_policy *policy;
	void (*add_to_answer)(struct osm_call *call, struct osm_pager *pager);
	struct osm_snapshot *snapshot;
	osm_inspector *inspector;
	struct osm_reload *dry_run;
	struct osm_forecast *forecast; /* Of the dry run. */
};

/* call.c */
/* Borrows `user`, and `words`, which are the command and its arguments. */
void osm_call_start(struct osm_call *call, struct osm_sm *sm, const char *user,
		    char **words);
osm_time osm_call_age(const struct osm_call *call);
/* Its value, which is "" if it takes none. NULL if it was not given. */
const char *osm_call_flag(const struct osm_call *call, const char *name);
void osm_call_await_sweep(struct osm_call *call);
/* False while it waits for the manager. Then it adds how that has ended. */
bool osm_call_conclude(struct osm_call *call);
/* Completes the answer and sends it. This is for a thread. */
void osm_call_answer(struct osm_call *call, struct osm_pager *pager);
void osm_call_clear(struct osm_call *call);
/* NULL while the subnet is not ours. */
struct osm_snapshot *osm_snapshot_of(const struct osm_sm *sm);

/* commands.c */
struct osm_command {
	struct osm_command_help help;
	const char *old_names; /* In OpenSM's console. */
	unsigned min_arguments, max_arguments;
	bool needs_subnet;
	bool awaits_takeover; /* As those that need the subnet do. */
	/* How much of its copy a standby needs, if it can answer instead. */
	enum {
		OSM_MASTER_ONLY,
		OSM_COPY_OF_NODES,
		OSM_COPY_OF_ROUTES
	} on_standby;
	void (*run)(struct osm_call *call);
	osm_inspector *inspector; /* Unless `run` gives the call another. */
};

/* NULL if there is none. */
const struct osm_command *osm_command_find(const char *name);
const char *osm_state_name(enum ib_sm_state state);
void osm_list_faults(const struct osm_sm *sm, JsonObject *answer);

/* drains.c */
extern const struct osm_command osm_drain_commands[];
void osm_list_drains(const struct osm_sm *sm, JsonObject *answer);

/* ports.c */
extern const struct osm_command osm_port_commands[];

/* partition.c */
extern const struct osm_command osm_partition_commands[];
void osm_command_partitions(struct osm_call *call);
/* Has the answer tell what became of the call's receipt. */
void osm_call_tell_receipt(struct osm_call *call, struct osm_pager *pager);

/* health.c */
extern const struct osm_command osm_health_commands[];
/* The caller frees it. */
struct osm_evidence *osm_evidence_of(const struct osm_sm *sm);
/* Has the answer say how many faults there are. */
void osm_call_point_to_health(struct osm_call *call);
/* With --absent, nodes and links list that in place of what is there. */
void osm_command_absent(struct osm_call *call);

/* times.c */
bool osm_is_time_of_day(const char *text);
/* A time of day is the last one before `now`. False if it makes no sense. */
bool osm_parse_time(const char *text, osm_time now, osm_time *time);

/* events.c */
void osm_command_events(struct osm_call *call);
bool osm_event_filter_passes(const struct osm_event_filter *filter,
			     const struct osm_log_line *line);
void osm_event_filter_free(struct osm_event_filter *filter);
/* For a thread: sends those of the call's events that pass. */
void osm_send_events(const struct osm_call *call,
		     const struct osm_event_filter *filter,
		     struct osm_pager *pager);

/* changes.c */
void osm_command_reload(struct osm_call *call);
/* Once the files have been read. */
void osm_command_finish_reload(struct osm_call *call);

/* client.c */
struct osm_client;

/* The client is in `all` until it ends or is dropped. */
void osm_client_add(GQueue *all, struct osm_sm *sm, GIOStream *stream,
		    bool is_console);
/* Waits for its threads until `deadline`, as osm_job_finish() does. */
void osm_client_drop(struct osm_client *client, int64_t deadline);
void osm_client_pass_event(struct osm_client *client,
			   const struct osm_log_line *event);
/* How long we have been waiting for it. Always 0 for the terminal. */
osm_time osm_client_idle_time(const struct osm_client *client);

/* server.c */
/* The caller owns the socket. NULL after logging why there is none. */
GSocket *osm_listen_on(struct osm_sm *sm, const char *ip_address,
		       unsigned port);

/* cabling.c */
struct osm_cabling_check *osm_cabling_check_new(struct osm_sm *sm);
void osm_cabling_check_free(struct osm_cabling_check *check);

/* hook.c */
struct osm_hook *osm_hook_new(struct osm_sm *sm);
void osm_hook_pass_event(struct osm_hook *hook,
			 const struct osm_log_line *event);
/* The events for which the program failed, or was not run. */
uint64_t osm_hook_count_missed(struct osm_hook *hook);
/* Waits a moment for the last events, and then kills the program. */
void osm_hook_free(struct osm_hook *hook);

/* readings.c */
/* What the metrics show at one moment. It is an atomic rc box of GLib. */
struct osm_reading {
	char *of_manager;
	struct osm_evidence *evidence; /* NULL while the subnet is not ours. */
};

struct osm_reading *osm_reading_take(const struct osm_sm *sm,
				     struct osm_hook *hook);
void osm_reading_unref(void *reading);
/* Any thread may make the text, part by part. False past the last. */
bool osm_reading_add_part(const struct osm_reading *reading, unsigned part,
			  GString *out);

/* metrics.c */
struct osm_metrics *osm_metrics_open(struct osm_sm *sm, struct osm_hook *hook);
void osm_metrics_close(struct osm_metrics *metrics);

#endif
