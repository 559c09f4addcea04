/* Subnet administration: answers hosts, and keeps what they register. */
#ifndef OPENSM_SA_SA_H
#define OPENSM_SA_SA_H

#include "opensm/discover/discover.h"
#include "opensm/log/log.h"
#include "opensm/plan/view.h"
#include "opensm/program/program.h"

struct osm_sa;

/* All is borrowed until osm_sa_free(). */
struct osm_sa_options {
	struct osm_clock *clock;
	struct osm_log *log;
	struct osm_transport *transport;
	struct osm_vendor *vendor;
	uint64_t port_guid;
	const char *state_folder, *dump_folder; /* Or NULL. */
	/* Writes our own SMInfo. */
	void (*describe_sm)(void *data, uint8_t *sm_info);
	/* osm_sa_mft_top() has grown. */
	void (*needs_sweep)(void *data);
	void *data;
};

/* Binds the class. NULL, with an error or a note of one, if it cannot start. */
struct osm_sa *osm_sa_new(const struct osm_sa_options *options,
			  struct osm_notes *notes, GError **error);
/* Sends nothing more, and stores what is due. */
void osm_sa_halt(struct osm_sa *sa);
/* After the transport and before the vendor. */
void osm_sa_free(struct osm_sa *sa);

/* After discovery: forgets the ports that another manager has had since. */
void osm_sa_inspect(struct osm_sa *sa, const struct osm_discovery *discovery);
/* Once the routes are in place. Marks the ports that must register again. */
void osm_sa_publish(struct osm_sa *sa, struct osm_fabric *fabric,
		    const struct osm_plan *plan,
		    const struct osm_settings *settings);
/* At the end of programming. */
void osm_sa_settle(struct osm_sa *sa, const struct osm_program *program);
/* Falls silent until the next osm_sa_publish(). */
void osm_sa_withdraw(struct osm_sa *sa);
/* Call it after writing guid2lid. */
void osm_sa_stamp(struct osm_sa *sa);

/* Passes a trap's Notice on to those who subscribe to it. */
void osm_sa_forward(struct osm_sa *sa, const uint8_t *notice);
/* The least MulticastFDBTop that leaves room for the next groups. */
uint16_t osm_sa_mft_top(const struct osm_sa *sa);

#endif
