/* One subnet manager. It lives on its clock, so a process may hold several. */
#ifndef OPENSM_MANAGER_SM_H
#define OPENSM_MANAGER_SM_H

#include "opensm/config/config.h"
#include "opensm/fabric/local.h"

typedef struct osm_sm osm_sm;

/* All is borrowed until osm_sm_free(). */
struct osm_sm_options {
	const char *const *argv; /* Read again at each reload. */
	struct osm_clock *clock;
	struct osm_sim *sim;	  /* A fabric to run on; or NULL. */
	const char *state_folder; /* NULL to remember nothing. */
	const char *dump_folder;  /* If the options name none; or NULL. */
	/* A line for systemd's status; the hook may be NULL. */
	void (*status)(void *data, const char *text);
	/* The manager has ended. Free it after this returns. */
	void (*ended)(void *data, int exit_status);
	void *data;
};

/*
 * Logs the notes, those of loading `config` included. NULL if it cannot start;
 * the notes then keep what a terminal has not seen yet.
 */
struct osm_sm *osm_sm_start(const struct osm_sm_options *options,
			    struct osm_config *config, struct osm_notes *notes);
/* Whole or not at all; it sweeps either way. */
bool osm_sm_reload(struct osm_sm *sm);
bool osm_sm_reload_with_notes(struct osm_sm *sm, struct osm_notes *notes);
/* Routes the whole fabric anew. */
void osm_sm_rebalance(struct osm_sm *sm);
void osm_sm_reopen_log(struct osm_sm *sm);
/* Waits a moment for the SMPs on the wire, then calls `ended`. */
void osm_sm_stop(struct osm_sm *sm);
void osm_sm_free(struct osm_sm *sm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_sm, osm_sm_free)

/* The vendor that the options ask for. `sim` may be NULL. */
struct osm_vendor *osm_sm_vendor(const struct osm_config *config,
				 struct osm_clock *clock, struct osm_sim *sim,
				 GError **error);

#endif
