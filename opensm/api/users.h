/* Who may use the API. Any thread may call this. */
#ifndef OPENSM_API_USERS_H
#define OPENSM_API_USERS_H

#include "complib/notes.h"

enum osm_admission { OSM_GATE_REFUSED, OSM_GATE_BUSY, OSM_GATE_ADMITTED };

/* Notes what is wrong with the file of users. */
void osm_users_judge(const char *path, struct osm_notes *notes);

struct osm_gate *osm_gate_new(const char *path);
void osm_gate_free(struct osm_gate *gate);
/* It blocks, and is busy if too many passwords wait for their check. */
enum osm_admission osm_gate_check(struct osm_gate *gate, const char *user,
				  const char *password);

#endif
