/* The text of each state file. A reader cuts its text up. */
#ifndef OPENSM_STATE_FORMATS_H
#define OPENSM_STATE_FORMATS_H

#include "opensm/state/state.h"

struct osm_state_file {
	const char *name;
	int mode;
	/* Takes in what is sound. The error's code is ENOTSUP for a later
	 * format. */
	bool (*read)(struct osm_state *state, char *text, GError **error);
	void (*write)(const struct osm_state *state, GString *text);
};

enum {
	OSM_GUID2LID,
	OSM_GUID2MKEY,
	OSM_NEIGHBORS,
	OSM_SECRETS,
	OSM_DRAINS,
	OSM_OWN_STATE,
	OSM_N_STATE_FILES
};

extern const struct osm_state_file osm_state_files[OSM_N_STATE_FILES];

#endif
