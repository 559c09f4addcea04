/* The partition policy: who belongs to which partition. */
#ifndef OPENSM_CONFIG_POLICY_H
#define OPENSM_CONFIG_POLICY_H

#include "complib/each.h"
#include "iba/smp.h"
#include "opensm/config/config.h"
#include "opensm/config/source.h"

enum osm_membership {
	OSM_MEMBER_LIMITED = 1,
	OSM_MEMBER_FULL = 2,
	OSM_MEMBER_BOTH = 3,
};

/* What the policy gives one port in one partition. */
struct osm_grant {
	uint16_t pkey; /* Without the membership bit. */
	enum osm_membership membership;
	bool indx0;
};

struct osm_candidate {
	uint64_t port_guid;
	enum ib_node_type type;
	bool is_sm, is_virtual;
};

/* A port's place in a partition. Arrays of them are sorted. */
struct osm_seat {
	uint64_t guid;
	const char *keyword; /* Static, such as "ALL_CAS"; NULL with a GUID. */
	uint16_t pkey;
	uint8_t membership;   /* An osm_membership, or 0. */
	uint8_t overruled_by; /* A bit for each keyword that comes later. */
};

#define osm_each_seat(seats, seat) \
	osm_each_element(seats, const struct osm_seat, seat)

struct osm_partition {
	const char *name; /* It may be empty. */
	uint16_t pkey;
	bool has_ipoib, is_at_index0, is_exclusive;
	uint8_t sl;
	const GArray *members; /* Of osm_seats; only in osm_additions. */
};

/* Names one change of a subnet's policy; see tenants/generations.c. */
struct osm_stamp {
	uint64_t author, generation;
};

/* A multicast group that exists whether or not it has members. */
struct osm_group_rule {
	uint8_t mgid[16];
	uint32_t qkey, flow_label;
	uint16_t pkey; /* Without the membership bit. */
	uint8_t mtu, rate, sl, tclass;
};

/* Counted references; never changed, so any thread may read it. */
typedef struct osm_policy osm_policy;

/*
 * The rules of the partitions file and of opensm.conf's `partition` lines.
 * With no rule anywhere, the open default. A partition that states no P_Key
 * keeps the one that it has in `previous`, which may be NULL. NULL if it added
 * an error.
 */
struct osm_policy *osm_policy_load(const struct osm_config *config,
				   const struct osm_policy *previous,
				   struct osm_notes *notes);
/* The same for text in the syntax of partitions.conf, from the file `name`. */
struct osm_policy *osm_policy_parse(const char *name, const char *text,
				    struct osm_notes *notes);
struct osm_policy *osm_policy_ref(struct osm_policy *policy);
void osm_policy_unref(struct osm_policy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(osm_policy, osm_policy_unref)

/* False for the open default, which nobody asked for. */
bool osm_policy_is_stated(const struct osm_policy *policy);
/* Whether it keeps any ports apart that the open default would not. */
bool osm_policy_has_tenants(const struct osm_policy *policy);
/* Text that parses to an equal policy. */
const char *osm_policy_text(const struct osm_policy *policy);
/* "" if the partition has no name, and NULL if there is no such partition. */
const char *osm_policy_name(const struct osm_policy *policy, uint16_t pkey);

/*
 * Replaces the contents of `grants` with an end port's osm_grants: the default
 * partition first, then the others in the order of the file.
 */
void osm_policy_grants(const struct osm_policy *policy,
		       const struct osm_candidate *port, bool allow_both,
		       GArray *grants);

uint8_t osm_policy_sl(const struct osm_policy *policy, uint16_t pkey);
/* Its osm_group_rules, those of the default partition first. */
const GArray *osm_policy_groups(const struct osm_policy *policy);

/* Calls `visit` once for each GUID of the file, with one place that names it.
 */
void osm_policy_each_guid(const struct osm_policy *policy,
			  void (*visit)(void *data, uint64_t guid,
					const struct osm_text_place *place),
			  void *data);

/* Its osm_partitions, the default one first. */
const GArray *osm_policy_partitions(const struct osm_policy *policy);
/* NULL if there is none. */
const struct osm_partition *
osm_policy_partition(const struct osm_policy *policy, uint16_t pkey);

/* seats.c */

/* By GUID, then keyword, then P_Key. */
int osm_compare_seats(const void *a, const void *b);
/* The seat with that GUID and P_Key, or NULL. */
struct osm_seat *osm_seats_find(const GArray *seats, uint64_t guid,
				uint16_t pkey);
/* The members of all its partitions, as they are stated. */
const GArray *osm_policy_seats(const struct osm_policy *policy);
/* What the port gets in that partition; 0 for nothing. */
enum osm_membership osm_policy_membership(const struct osm_policy *policy,
					  const struct osm_candidate *port,
					  uint16_t pkey);
/* As "0x%016x", but in a fraction of the time. */
void osm_append_guid(GString *text, uint64_t guid);
/* "none" for 0. */
const char *osm_membership_name(enum osm_membership membership);
/* Calls `visit` for each seat that differs. One that is missing has no rights.
 */
void osm_seats_compare(const GArray *old, const GArray *seats,
		       void (*visit)(void *data, const struct osm_seat *was,
				     const struct osm_seat *is),
		       void *data);
/*
 * Lists the GUIDs whose tables may differ between the two, perhaps more than
 * once. NULL if that may be any port's. The caller frees the array.
 */
GArray *osm_policy_moved_ports(const struct osm_policy *old,
			       const struct osm_policy *policy,
			       uint64_t own_guid);
/* Fails if a member of an exclusive partition is a full member of another. */
bool osm_policy_check_exclusive(const struct osm_policy *policy,
				GError **error);
/* Sets the error that names such a port. Returns false. */
bool osm_refuse_overlap(GError **error, uint64_t guid,
			const struct osm_partition *exclusive,
			const struct osm_partition *other);

/* extend.c */

/* What a running subnet adds to a file's rules. All is borrowed. */
struct osm_additions {
	/* The osm_seats that a member's names stand for; or NULL. */
	const GArray *(*ports_of)(const void *data, const char *names);
	const void *data;
	const GArray *partitions; /* With keys that the file does not use. */
	GArray *limits; /* Seats, each with the most that its port may have. */
	bool is_stated; /* Even if the file has no rule. */
};

/* Its text is one that OpenSM reads too. It may be the file's policy itself. */
struct osm_policy *osm_policy_extend(struct osm_policy *file,
				     const struct osm_additions *additions);
/* Its rules, laid out as OpenSM needs them. The caller frees the text. */
char *osm_policy_export(const struct osm_policy *policy);
/* Lists the members that are host names, once each. The caller frees it. */
GPtrArray *osm_policy_host_words(const struct osm_policy *policy);
/* Whether an edit may give a partition that name. */
bool osm_partition_name_is_valid(const char *name);

#endif
