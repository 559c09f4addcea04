/* A host's SA client, on a world's simulator. */
#ifndef TESTS_SCENARIO_HOST_H
#define TESTS_SCENARIO_HOST_H

#include "tests/scenario/world.h"
#include "vendor/sim/client.h"

enum { SILENCE = 0xffff };

#define MEMBER(field) IB_COMPONENT(member_record, field)
#define PATH(field) IB_COMPONENT(path_record, field)
#define SERVICE(field) IB_COMPONENT(service_record, field)
#define HOST(n) host_named(w, "host" #n)
#define PORT(n) world_port(w, "host" #n, 1)
#define RED 0x8010
#define BLUE 0x8020

struct host {
	struct world *w;
	struct osm_sim_port *port;
	struct osm_sim_client *client;
	uint64_t sm_key,
		guid; /* What its requests show; tests may change them. */
	uint32_t tid, forgotten_tid;
	unsigned replies, status,
		count; /* The last two are of the last reply. */
	GByteArray *reply;
	GString *reports; /* "TRAP:GUID " for each, with the GUID's low 16 bits.
			   */
	unsigned reports_to_ignore;
	GString *reached; /* The last result of host_reaches(). */
};

/* The world owns it; a port has one. */
struct host *host_at(struct world *w, struct osm_sim_port *port);
struct host *host_named(struct world *w, const char *name);
void host_free(void *host);

/* The first waits for nothing; the second returns the status, or SILENCE. */
void host_send(struct host *h, enum ib_method method, uint16_t attr_id,
	       uint64_t mask, const void *record, size_t size);
unsigned host_wait(struct host *h);
/* Takes no reply to what it has asked so far. */
void host_forget(struct host *h);
unsigned host_ask(struct host *h, enum ib_method method, uint16_t attr_id,
		  uint64_t mask, const void *record, size_t size);
const uint8_t *host_record(const struct host *h, unsigned index);

void host_gid(const struct host *h, uint8_t *gid);
/* Gets a path by GIDs. `path` has the other components, and takes the reply. */
unsigned host_path(struct host *from, const struct host *to, uint64_t mask,
		   struct ib_path_record *path);

/* The broadcast group of a partition if `number` is 0; else another of its
 * groups. */
struct ib_member_record group_of(uint16_t pkey, uint32_t number);
/* Sends a join with all that it takes to make the group, or a leave. */
void host_send_member(struct host *h, enum ib_method method,
		      struct ib_member_record group, unsigned state);
/* Returns the MLID, or the status if it is refused. */
unsigned host_join(struct host *h, struct ib_member_record group,
		   unsigned state);
unsigned host_leave(struct host *h, struct ib_member_record group,
		    unsigned state);
/* The ids of the nodes that get a copy, in order; "loop" if one circles. */
const char *host_reaches(struct host *h, unsigned mlid, uint16_t pkey);

unsigned host_service(struct host *h, const struct host *owner,
		      enum ib_method method, uint32_t lease, uint8_t key);
unsigned host_subscribe(struct host *h, bool on);
uint64_t host_alias(struct host *h, const struct host *owner,
		    enum ib_method method, uint64_t guid);

#endif
