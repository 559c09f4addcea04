/* The HTTP listener for programs on other machines; see doc/tenants.md. */
#ifndef OPENSM_API_API_H
#define OPENSM_API_API_H

#include "opensm/manager/sm.h"

/* Notes what a start would find wrong with the API's files. Opens no port. */
void osm_api_check(const struct osm_config *config, struct osm_notes *notes);
/* On GLib's default context. NULL if it is off, or after logging why. */
struct osm_api *osm_api_open(struct osm_sm *sm);
/* Before the manager is freed. It takes NULL. */
void osm_api_close(struct osm_api *api);

#endif
