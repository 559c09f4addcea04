/* The manager as a process: signals, systemd, the background and a pid file. */
#ifndef OPENSM_SERVICE_SERVICE_H
#define OPENSM_SERVICE_SERVICE_H

#include "opensm/config/config.h"

/* Returns the exit status. The notes then hold what a terminal should see. */
int osm_service_run(const char *const *argv, struct osm_config *config,
		    struct osm_notes *notes);
/* NULL if nothing is to be remembered. */
const char *osm_service_state_folder(const struct osm_config *config);

#endif
