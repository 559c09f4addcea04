/* What the parts of the SA share. */
#ifndef OPENSM_SA_PARTS_H
#define OPENSM_SA_PARTS_H

#include <inttypes.h>
#include <string.h>

#include "complib/rate.h"
#include "complib/record.h"
#include "opensm/registry/delta.h"
#include "opensm/registry/journal.h"
#include "opensm/sa/sa.h"

/* A port, under its own GUID or an alias. */
struct osm_named {
	const struct osm_end *end; /* NULL if there is none. */
	uint64_t prefix, guid;
};

struct osm_query {
	struct osm_sa *sa; /* NULL while the query runs on a thread. */
	struct osm_view *view;
	const struct osm_handler *handler;
	const struct ib_record *record;
	struct osm_mad_addr from;
	const struct osm_end *asker;
	const uint8_t *mad, *wanted; /* The request, and the record in it. */
	size_t size;
	uint64_t mask;
	uint8_t method;
	bool trusted;
	struct osm_named source, destination; /* If the query names them. */
	/* On a thread, each is a copy or NULL. */
	struct osm_registry *registry;
	const struct osm_mfts *mfts;
	const atomic_bool *cancelled;

	GByteArray *reply; /* Room for the header, then the records. */
	unsigned count;
	uint16_t status;
};

/* Offers the records of one port. `record` is zeroed but for its LID. */
typedef void osm_lister(struct osm_query *q, const struct osm_end *end,
			uint8_t *record);

typedef void osm_server(struct osm_query *q);

/* How the SA serves one attribute. Any function may be NULL. */
struct osm_handler {
	uint16_t attr_id;
	/* Runs before `list`. If it returns true, that runs on a thread. */
	bool (*is_wide)(struct osm_query *q);
	osm_server *list, *set, *delete;
	osm_lister *of_port;
	/* The Get that fills in the table of a listed record. */
	struct osm_smp (*fetch)(const struct osm_view *view,
				const uint8_t *record);
};

/* The ports that are being fitted to a new view; see ports.c. */
struct osm_review {
	GArray *guids;
	unsigned next;
	struct osm_view *old_view; /* Or NULL. */
	struct osm_fabric *fabric;
	struct osm_timer timer;
};

struct osm_sa {
	struct osm_sa_options options;
	struct osm_binding *binding;
	struct osm_registry *registry;
	struct osm_journal journal;
	struct osm_view *view; /* NULL while the subnet is not ours. */
	bool is_unchecked;     /* As in its osm_publication. */
	bool halted;

	/* serve.c */
	GByteArray *reply;
	GQueue held;
	struct osm_inbox *inbox;
	struct osm_latency latency;
	struct osm_backlog *backlog;
	/* ports.c */
	struct osm_review review;
	GArray *other_sms;	  /* The other managers' ib_sm_infos. */
	GHashTable *unregistered; /* GUIDs of ports that must register again. */
	GHashTable *unannounced;  /* GUIDs of new ports, until their trap 64. */
	GArray *asked; /* GUIDs of ports whose mark is yet to be cleared. */
	struct osm_timer asked_timer, announce_timer;
	uint16_t inherited_lid; /* Of the master whose records we hold. */
	bool may_import;	/* Nothing is known of what hosts registered. */
	/* groups.c and joins.c */
	bool lacks_groups; /* A group of the rules waits for an MLID. */
	uint32_t mgid_serial;
	/* services.c */
	struct osm_timer lease_timer;
	uint64_t next_lease_end;
	/* reports.c */
	struct osm_reports *reports;
	/* aliases.c */
	GHashTable *alias_owners;
	struct osm_transport *alias_transport;
	GByteArray *aliases_in_flight;
	struct osm_timer alias_timer;
	struct osm_view *alias_view; /* Not NULL while any are in flight. */
	uint32_t alias_serial;
	bool aliases_are_due;
	/* dump.c */
	struct osm_timer dump_timer;
	struct osm_copier dump_copier;
	struct osm_writer *dump_writer;
};

#define OSM_ASKS(q, layout, field) ((q)->mask & IB_COMPONENT(layout, field))
#define OSM_WANTED(q, layout, field) IB_GET((q)->wanted, layout, field)

static inline uint64_t osm_gid_prefix(const uint8_t *gid)
{
	return ib_get_bits(gid, 0, 64);
}

static inline uint64_t osm_gid_guid(const uint8_t *gid)
{
	return ib_get_bits(gid, 64, 64);
}

static inline void osm_gid_set(uint8_t *gid, uint64_t prefix, uint64_t guid)
{
	ib_set_bits(gid, 0, 64, prefix);
	ib_set_bits(gid, 64, 64, guid);
}

static inline bool osm_gid_is_zero(const uint8_t *gid)
{
	return !osm_gid_prefix(gid) && !osm_gid_guid(gid);
}

/* query.c */

static inline bool osm_query_goes_on(const struct osm_query *q)
{
	return !q->status && !(q->cancelled && *q->cancelled);
}

size_t osm_query_stride(const struct osm_query *q);
/* Returns the reply's copy of the record; NULL once the query has failed. */
uint8_t *osm_query_add(struct osm_query *q, const uint8_t *record);
/* Adds the record only if it matches the query. */
uint8_t *osm_query_offer(struct osm_query *q, const uint8_t *record);
/* Fills in the reply's header. */
void osm_query_finish(struct osm_query *q);
bool osm_query_sees(const struct osm_query *q, const struct osm_end *end);
/* Whether the asker can talk to that port in that partition; it may be NULL. */
bool osm_query_shares(const struct osm_query *q, const struct osm_end *end,
		      uint16_t pkey);

/* MTU, rate and lifetime: each has a selector byte, in this order. */
enum osm_quality { OSM_MTU, OSM_RATE, OSM_LIFE, OSM_N_QUALITIES };

/* Returns a number to compare by, since the codes of rates are not in order. */
unsigned osm_quality_amount(enum osm_quality quality, unsigned code);
/* Lowers *code as the selector byte asks. False if it would have to rise. */
bool osm_quality_select(enum osm_quality quality, uint8_t byte, uint8_t *code);
bool osm_quality_is_valid(enum osm_quality quality, uint8_t byte);
/* Gives the codes of the best that a path with this limit can do. */
void osm_qualities_of(const struct osm_view *view, const struct osm_hop *limit,
		      uint8_t codes[OSM_N_QUALITIES]);
/* Puts a selector byte into words and real units, for the log. */
struct osm_label osm_quality_label(enum osm_quality quality, uint8_t byte);

#define OSM_EXACTLY(code) (IB_EXACTLY << 6 | (code))
#define OSM_CODE(byte) ((byte)&0x3f)

/* serve.c */

/* `mad` has at least IB_MAD_SIZE bytes. */
void osm_sa_serve(struct osm_sa *sa, const struct osm_mad_addr *from,
		  const uint8_t *mad, size_t size);
/* Refuses the query unless that port has fewer of the kind. */
bool osm_sa_has_room(struct osm_query *q, enum osm_kind kind,
		     const struct osm_end *owner);
void osm_sa_reply(struct osm_sa *sa, struct osm_query *q);
/* Sends the replies whose changes the journal now has. */
void osm_sa_send_held(void *sa);

static inline bool osm_sa_may_warn(struct osm_sa *sa)
{
	return osm_log_admit(sa->options.log, "sa.flood", "warnings of the SA");
}

/* Fails the query, and logs why. Returns false. */
G_GNUC_PRINTF(3, 4)
bool osm_sa_refuse(struct osm_query *q, uint16_t status, const char *format,
		   ...);

/* inbox.c */

struct osm_inbox *osm_inbox_new(struct osm_sa *sa);
void osm_inbox_free(struct osm_inbox *inbox);
void osm_inbox_add(struct osm_inbox *inbox, const struct osm_end *end,
		   const struct osm_mad_addr *from, const uint8_t *mad,
		   size_t size);

/* backlog.c */

struct osm_backlog *osm_backlog_new(struct osm_sa *sa);
void osm_backlog_free(struct osm_backlog *backlog);
/* Copies the query, and answers it later. */
void osm_backlog_add(struct osm_backlog *backlog, struct osm_query *q);

/* ports.c */

void osm_ports_note(struct osm_sa *sa, uint64_t guid, bool must_reregister);
/* Notes that every port must register again. */
void osm_ports_doubt(struct osm_sa *sa);
void osm_ports_changed(struct osm_sa *sa, const struct osm_entry *old,
		       const struct osm_entry *entry);
/* Takes the next step of sa->review. */
void osm_ports_review(void *sa);
/* Takes the next step through sa->unannounced. */
void osm_ports_announce(void *sa);
/* Takes the next step through sa->asked. */
void osm_ports_clear_marks(void *sa);

/* records.c and paths.c; each list ends with a zeroed row. */

extern const struct osm_handler osm_record_handlers[], osm_path_handlers[];
bool osm_records_are_wide(struct osm_query *q);
/* Lists the port that the query names by LID, or else all that it may see. */
void osm_records_of_ports(struct osm_query *q, osm_lister *list);

/* groups.c and joins.c */

extern const struct osm_handler osm_member_handlers[];
/* Gives the record an MLID and stores it. False if none is left. */
bool osm_groups_add(struct osm_sa *sa, uint8_t *group, bool is_ruled);
/* Drops the group if no full member and no rule keeps it. */
void osm_groups_tidy(struct osm_sa *sa, const uint8_t *mgid);
/* Makes, changes and drops groups as the view's policy says. */
void osm_groups_apply_rules(struct osm_sa *sa);
/* Tries again to make the groups of the rules that found no MLID. */
void osm_groups_make_missing(struct osm_sa *sa);
/* Ends the memberships that a port has no right to; all, unless it runs. */
void osm_groups_review_port(struct osm_sa *sa, uint64_t guid, bool is_running);
bool osm_mgid_is_ip(const uint8_t *mgid);

/* services.c */

extern const struct osm_handler osm_service_handlers[];
void osm_services_expire(void *sa);
/* Stores the record, whose lease starts now. */
void osm_services_add(struct osm_sa *sa, const uint8_t *record, uint64_t owner);
uint32_t osm_service_lease_left(const struct osm_entry *service, osm_time date);

/* subscriptions.c and reports.c */

extern const struct osm_handler osm_subscription_handlers[];
struct osm_reports *osm_reports_new(struct osm_sa *sa);
void osm_reports_free(struct osm_reports *reports);
void osm_reports_answered(struct osm_reports *reports, uint32_t tid);
/* The port is alive, so its Reports are repeated again if need be. */
void osm_reports_heard_from(struct osm_reports *reports, uint16_t lid);
void osm_reports_time_out(void *sa, uint32_t tid);
/* Reports trap 64 or 65 about a GUID of `end`, which is in that view. */
void osm_report_port(struct osm_sa *sa, enum ib_trap trap,
		     struct osm_view *view, const struct osm_end *end,
		     uint64_t guid);
/* Reports trap 66 or 67. */
void osm_report_group(struct osm_sa *sa, enum ib_trap trap,
		      const uint8_t *group);

/* A subscription's `extra`. */
#define OSM_SUBSCRIBED(pkey_index, sl, trusted) \
	((pkey_index) | (sl) << 16 | (trusted) << 20)
#define OSM_SUBSCRIBED_PKEY_INDEX(extra) ((extra)&0xffff)
#define OSM_SUBSCRIBED_SL(extra) ((extra) >> 16 & 0xf)
#define OSM_SUBSCRIBED_TRUSTED(extra) ((extra) >> 20 & 1)

/* aliases.c */

extern const struct osm_handler osm_alias_handlers[];
void osm_aliases_init(struct osm_sa *sa);
void osm_aliases_changed(struct osm_sa *sa, const struct osm_entry *old,
			 const struct osm_entry *entry);
/* Gives a port its aliases again, since its link has been down. */
void osm_aliases_rewrite(struct osm_sa *sa, const struct osm_end *end);
/* Returns the port that has this GUID or alias, or NULL. */
const struct osm_end *osm_sa_port(const struct osm_sa *sa, uint64_t guid);

/* lines.c and dump.c */

struct osm_sa_copy {
	struct osm_view *view;
	GByteArray *records; /* The deltas of whole tables. */
	osm_time now, date;
};

/* Loads OpenSM's opensm-sa.dump, once there is a view. */
void osm_sa_import(struct osm_sa *sa, const char *path);
/* Appends the text of such a file. Any thread may call it. */
void osm_sa_format(const struct osm_sa_copy *copy, GString *text);
/* Writes the dumps that the options ask for. */
void osm_sa_dump(void *sa);
/* Its last step. Takes the copy of the registry, which may be NULL. */
void osm_sa_write_dumps(void *sa, GByteArray *records);

#endif
