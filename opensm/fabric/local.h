/* The ports of this machine. */
#ifndef OPENSM_FABRIC_LOCAL_H
#define OPENSM_FABRIC_LOCAL_H

#include "vendor/vendor.h"

/* As ib_port_attr_t records that the array releases. */
GArray *osm_local_ports(struct osm_vendor *vendor, GError **error);

#endif
