/* Partition rules as the parser leaves them, before they become a policy. */
#ifndef OPENSM_CONFIG_RULES_H
#define OPENSM_CONFIG_RULES_H

#include "opensm/config/policy.h"
#include "opensm/config/source.h"

/* Bits for the kinds of port that a keyword names. */
#define OSM_WHO_TYPE(node_type) (1U << (node_type))
#define OSM_WHO_SELF 1U
/* Rules take a virtual port for a type of its own. */
enum { OSM_TYPE_VIRTUAL = IB_TYPE_ROUTER + 1, OSM_N_KEYWORDS };
/* By node type, with SELF at 0. */
extern const char *const osm_keywords[OSM_N_KEYWORDS];

struct osm_member {
	/* It has a GUID, or host names, or bits in `who`. */
	uint64_t guid;
	const char *names;
	struct osm_text_place place;
	uint32_t rule;
	uint8_t who, membership;
};

enum osm_group_flag {
	OSM_GROUP_RATE,
	OSM_GROUP_MTU,
	OSM_GROUP_SL,
	OSM_GROUP_SCOPE,
	OSM_GROUP_QKEY,
	OSM_GROUP_TCLASS,
	OSM_GROUP_FLOW_LABEL,
	OSM_N_GROUP_FLAGS
};

/* An `mgid=`, or with `ipoib` the head of a rule. */
struct osm_stated_group {
	struct osm_text_place place;
	uint32_t rule;
	uint8_t mgid[16];
	bool is_broadcast;
	uint16_t stated, scopes; /* Bits for the flags, and for each scope. */
	uint32_t values[OSM_N_GROUP_FLAGS];
};

struct osm_rule {
	struct osm_text_place place;
	const char *name;
	const char *rest; /* Its text after the name and P_Key, to the ';'. */
	struct osm_stated_group head; /* The flags before its ':'. */
	uint16_t pkey;		      /* 0 if it states none. */
	bool indx0, is_exclusive;
	uint8_t sl;
};

struct osm_rules {
	GArray *rules, *members, *groups; /* In the order of the text. */
	GStringChunk *strings;
};

/* What the rules say of one GUID or keyword in one partition. */
struct osm_policy_entry {
	uint64_t guid;
	uint32_t partition, last_member;
	uint8_t membership; /* The last word counts. */
};

struct osm_policy {
	struct osm_rules rules;
	GArray *partitions; /* The default one first. */
	uint16_t *index_of; /* By P_Key: the partition's index plus 1, or 0. */
	/* Of entries, sorted. A keyword's index is a node type, or 0 for SELF.
	 */
	GArray *by_guid, *by_keyword[OSM_N_KEYWORDS];
	GArray *seats, *limits;
	GArray *groups;
	GString *text;
	bool stated;
	struct osm_policy *file; /* The one that it extends; or NULL. */
};

static inline struct osm_partition *
osm_partition_at(const struct osm_policy *policy, unsigned index)
{
	return &g_array_index(policy->partitions, struct osm_partition, index);
}

/* Once the entries are sorted. */
void osm_policy_make_seats(struct osm_policy *policy);
/* Appends ", NAME=VALUE" for each flag that the group states. */
void osm_group_write_flags(GString *text, const struct osm_stated_group *group);

/*
 * Adds the rules of `text`, which starts at `start`. A line of opensm.conf may
 * leave out its last ';'.
 */
void osm_rules_parse(struct osm_rules *rules, const char *text,
		     struct osm_text_place start, bool is_one_line,
		     struct osm_source *faults);

/* Fills `groups` with osm_group_rules, once each rule has its P_Key. */
void osm_rules_make_groups(const struct osm_rules *rules, GArray *groups,
			   struct osm_source *faults);

#endif
