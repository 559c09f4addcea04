/* The dump files, as OpenSM writes them and ibdmchk reads them. */
#ifndef OPENSM_STATE_DUMP_H
#define OPENSM_STATE_DUMP_H

#include "complib/notes.h"
#include "opensm/fabric/fabric.h"

/* opensm-subnet.lst, and `with_routes` the forwarding tables too. */
void osm_dump(const struct osm_fabric *fabric, const char *folder,
	      bool with_routes, struct osm_notes *notes);

#endif
