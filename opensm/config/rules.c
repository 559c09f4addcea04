/* The grammar of partitions.conf. It goes on after an error, to find all. */
#include "opensm/config/rules.h"

#include <arpa/inet.h>
#include <string.h>

#include "complib/names.h"
#include "complib/rate.h"
#include "complib/text.h"
#include "iba/mad.h"
#include "iba/sa.h"

enum { MAX_WORD_BYTES = 1024 };

#define DELIMITERS "=,:;#\n"

struct parser {
	struct osm_rules *out;
	struct osm_source *faults;
	const char *at;
	struct osm_text_place place; /* Of `at`. */
	struct osm_text_place start; /* Of the last word. */
	struct osm_text_place end;   /* Of the last thing that was not blank. */
	char word[MAX_WORD_BYTES + 1];
	bool is_one_line;
	struct osm_rule rule;
	enum osm_membership default_membership;
	struct osm_stated_group head;	/* The flags before the rule's ':'. */
	struct osm_stated_group *group; /* The one that now takes flags. */
};

/* The flags of a multicast group. */
static const struct {
	const char *name;
	enum osm_group_flag flag;
	uint32_t min, max;
	const char *form;
} group_flags[] = {
	{ "rate", OSM_GROUP_RATE, 2, IB_RATE_LAST,
	  "a code: 2 (2.5 Gb/s), 3 (10), 6 (20), 7 (40), 12 (56), 16 (100), 17 (200), 21 (400), 23 (800), or another up to 26" },
	{ "mtu", OSM_GROUP_MTU, 1, 5,
	  "a code: 1 (256 bytes), 2 (512), 3 (1024), 4 (2048) or 5 (4096)" },
	{ "sl", OSM_GROUP_SL, 0, 15, "0 to 15" },
	{ "scope", OSM_GROUP_SCOPE, 0, 15, "0 to 15; 2 is link-local" },
	{ "Q_Key", OSM_GROUP_QKEY, 0, UINT32_MAX, "a number of 32 bits" },
	{ "qkey", OSM_GROUP_QKEY, 0, UINT32_MAX, "a number of 32 bits" },
	{ "TClass", OSM_GROUP_TCLASS, 0, 255, "0 to 255" },
	{ "FlowLabel", OSM_GROUP_FLOW_LABEL, 0, 0xfffff,
	  "a number of 20 bits" },
};

void osm_group_write_flags(GString *text, const struct osm_stated_group *group)
{
	unsigned left = group->stated & ~(1U << OSM_GROUP_SCOPE);

	for (size_t i = 0; i < G_N_ELEMENTS(group_flags); i++) {
		enum osm_group_flag flag = group_flags[i].flag;

		if (left >> flag & 1)
			g_string_append_printf(text, ", %s=%u",
					       group_flags[i].name,
					       group->values[flag]);
		left &= ~(1U << flag);
	}
	for (unsigned scope = 0; scope < 16; scope++)
		if (group->scopes >> scope & 1)
			g_string_append_printf(text, ", scope=%u", scope);
}

#define complain(p, ...) osm_source_refuse_at((p)->faults, __VA_ARGS__)

static void expected(struct parser *p, const char *what)
{
	if (*p->word)
		complain(p, p->start, "expected %s, not '%.80s'", what,
			 p->word);
	else
		complain(p, p->start, "expected %s", what);
}

static void step(struct parser *p)
{
	if (*p->at == '\n') {
		p->place.line++;
		p->place.column = 1;
	} else if ((*p->at & 0xc0) != 0x80) {
		p->place.column++;
	}
	p->at++;
}

/* Passes over blanks and comments, and returns what comes next. */
static char peek(struct parser *p)
{
	for (bool comment = false; *p->at; step(p)) {
		comment = *p->at == '#' || (comment && *p->at != '\n');
		if (!comment && !g_ascii_isspace(*p->at))
			break;
	}
	return *p->at;
}

static bool take(struct parser *p, char delimiter)
{
	if (peek(p) != delimiter)
		return false;
	step(p);
	p->end = p->place;
	return true;
}

static size_t end_of_ranges(const char *word, size_t length,
			    const char *delimiters)
{
	while (word[length] == ',') {
		size_t end = length + strspn(word + length, "0123456789,-");

		if (word[end] != ']')
			break;
		length = end + strcspn(word + end, delimiters);
	}
	return length;
}

static const char *take_word(struct parser *p, const char *delimiters)
{
	size_t length;

	peek(p);
	p->start = p->place;
	length = strcspn(p->at, delimiters);
	/* The commas of a range, as in gpu[1-4,7], part no members. */
	if (p->at[length] == ',' && memchr(p->at, '[', length))
		length = end_of_ranges(p->at, length, delimiters);
	while (length && g_ascii_isspace(p->at[length - 1]))
		length--;
	if (length > MAX_WORD_BYTES)
		complain(p, p->start, "a name or number has at most %d bytes",
			 MAX_WORD_BYTES);
	memcpy(p->word, p->at, MIN(length, MAX_WORD_BYTES));
	p->word[MIN(length, MAX_WORD_BYTES)] = '\0';
	for (size_t i = 0; i < length; i++)
		step(p);
	if (length)
		p->end = p->place;
	return p->word;
}

static bool word_is(const struct parser *p, const char *keyword)
{
	return !g_ascii_strcasecmp(p->word, keyword);
}

static enum osm_membership take_membership(struct parser *p)
{
	size_t length = strlen(take_word(p, DELIMITERS " \t"));

	if (word_is(p, "full"))
		return OSM_MEMBER_FULL;
	if (word_is(p, "both"))
		return OSM_MEMBER_BOTH;
	/* OpenSM's manual writes "limi". */
	if (length < 3 || g_ascii_strncasecmp(p->word, "limited", length))
		expected(p, "full, limited or both");
	return OSM_MEMBER_LIMITED;
}

/* False if the last word names no such flag. */
static bool take_group_flag(struct parser *p)
{
	for (size_t i = 0; i < G_N_ELEMENTS(group_flags); i++) {
		enum osm_group_flag flag = group_flags[i].flag;
		uint64_t value = 0;

		if (!word_is(p, group_flags[i].name))
			continue;
		if (!take(p, '=') ||
		    !osm_text_number(take_word(p, DELIMITERS), 10, &value) ||
		    value < group_flags[i].min || value > group_flags[i].max)
			complain(p, p->start, "%s= takes %s",
				 group_flags[i].name, group_flags[i].form);
		p->group->stated |= 1U << flag;
		p->group->values[flag] = value;
		if (flag == OSM_GROUP_SCOPE)
			p->group->scopes |= 1U << value % 16;
		return true;
	}
	return false;
}

static void take_flag(struct parser *p)
{
	take_word(p, DELIMITERS);
	if (word_is(p, "indx0")) {
		p->rule.indx0 = true;
	} else if (word_is(p, "exclusive")) {
		p->rule.is_exclusive = true;
	} else if (word_is(p, "defmember")) {
		if (take(p, '='))
			p->default_membership = take_membership(p);
		else
			complain(p, p->end,
				 "expected =full, =limited or =both");
	} else if (word_is(p, "ipoib")) {
		p->head.is_broadcast = true;
	} else if (*p->word && !take_group_flag(p)) {
		expected(
			p,
			"ipoib, indx0, exclusive, defmember, rate, mtu, sl, scope, Q_Key, TClass or FlowLabel");
		if (take(p, '='))
			take_word(p, DELIMITERS);
	}
}

static void take_mgid(struct parser *p)
{
	struct osm_stated_group group = { p->start, p->out->rules->len };
	uint8_t *gid;
	unsigned signature, pkey;

	g_array_append_val(p->out->groups, group);
	p->group = &g_array_index(p->out->groups, struct osm_stated_group,
				  p->out->groups->len - 1);
	gid = p->group->mgid;

	if (!take(p, '=') ||
	    inet_pton(AF_INET6, take_word(p, "=,;#\n"), gid) != 1 ||
	    gid[0] != 0xff) {
		expected(p, "a multicast GID, as in mgid=ff12:401b::1");
		return;
	}
	signature = gid[2] << 8 | gid[3];
	pkey = (gid[4] << 8 | gid[5]) & IB_PKEY_BASE;
	if ((signature == IB_SIGNATURE_IPV4 ||
	     signature == IB_SIGNATURE_IPV6) &&
	    pkey && p->rule.pkey && pkey != p->rule.pkey)
		complain(
			p, p->start,
			"an IP group's third field is 0 or its partition's P_Key, 0x%04x",
			p->rule.pkey);
}

static uint8_t keyword_bits(const struct parser *p)
{
	for (unsigned i = 0; i < OSM_N_KEYWORDS; i++)
		if (word_is(p, osm_keywords[i]))
			return 1U << i;
	/* ALL is every kind of port. */
	return word_is(p, "ALL") ? (1U << OSM_N_KEYWORDS) - 1 - OSM_WHO_SELF
				 : 0;
}

/* What may be a mistyped GUID or keyword, or a stray letter, names no host. */
static bool word_names_hosts(const struct parser *p)
{
	uint64_t guid;

	if (!g_ascii_isalpha(*p->word) && *p->word != '*')
		return false;
	for (const char *at = p->word; *at; at++)
		if (!g_ascii_isalnum(*at) && !strchr("._-*?[],", *at))
			return false;
	return p->word[strspn(p->word, G_CSET_A_2_Z "_")] && p->word[1] &&
	       g_ascii_strncasecmp(p->word, "ALL_", 4) &&
	       !osm_parse_guid(p->word, &guid) && !word_is(p, "full") &&
	       !word_is(p, "limited") && !word_is(p, "both");
}

static const char *take_names(struct parser *p)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(osm_names) names = osm_names_new(p->word, &error);

	if (!names)
		complain(p, p->start, "%s", error->message);
	return g_string_chunk_insert_const(p->out->strings, p->word);
}

static bool word_is_guid(const struct parser *p, uint64_t *guid)
{
	return (strchr(p->word, ':') ? osm_parse_guid(p->word, guid)
				     : osm_text_number(p->word, 10, guid)) &&
	       *guid;
}

static void take_member(struct parser *p)
{
	struct osm_member member = { .place = p->start,
				     .rule = p->out->rules->len,
				     .who = keyword_bits(p),
				     .membership = p->default_membership };

	if (!member.who && word_names_hosts(p))
		member.names = take_names(p);
	else if (!member.who && !word_is_guid(p, &member.guid))
		expected(
			p,
			strpbrk(p->word, " \t")
				? "a ',' between members"
				: "a port GUID such as 0x0002c90300000001, a host's name, or ALL, ALL_CAS, ALL_VCAS, ALL_SWITCHES, ALL_ROUTERS, SELF or mgid=");
	if (take(p, '=') && !strchr(",;", peek(p)))
		member.membership = take_membership(p);
	g_array_append_val(p->out->members, member);
}

/* Whether a GUID with colons, as in 0002:c903:0000:0001, comes next. */
static bool colon_guid_is_next(const struct parser *p)
{
	size_t length = strspn(p->at, "0123456789abcdefABCDEF:");
	g_autofree char *word =
		length == 19 || length == 23 ? g_strndup(p->at, length) : NULL;
	uint64_t guid;

	return word && strchr(word, ':') && osm_parse_guid(word, &guid);
}

/* Whether the line ahead has the ':' of a rule's head before any ';'. */
static bool head_is_next(const struct parser *p)
{
	return p->place.line > p->end.line &&
	       p->at[strcspn(p->at, ":;#\n")] == ':' &&
	       g_ascii_strncasecmp(p->at, "mgid", 4) &&
	       g_ascii_strncasecmp(p->at, "defmember", 9) &&
	       g_ascii_strncasecmp(p->at, "0x", 2) && !colon_guid_is_next(p);
}

/* Returns whether a multicast group is open for flags after this item. */
static bool take_item(struct parser *p, bool in_group)
{
	take_word(p, colon_guid_is_next(p) ? "=,;#\n" : DELIMITERS);
	if (word_is(p, "mgid")) {
		take_mgid(p);
		return true;
	}
	if (in_group && take_group_flag(p))
		return true;
	if (word_is(p, "defmember") && take(p, '=')) {
		p->default_membership = take_membership(p);
		take(p, ':');
		/* Line 0 keeps what follows from being taken for a new rule. */
		p->end.line = 0;
	} else {
		take_member(p);
	}
	return false;
}

static void take_body(struct parser *p)
{
	bool in_group = false, separated = true;

	while (!take(p, ';') && p->faults->errors <= OSM_MAX_FAULTS) {
		if (!*p->at && p->is_one_line)
			return;
		if (!*p->at || (p->end.line && head_is_next(p))) {
			complain(p, p->end.line ? p->end : p->place,
				 "expected ';' to end the rule%s",
				 *p->at ? "" : "; the file may be cut short");
			return;
		}
		if (take(p, ',')) {
			separated = true;
		} else if (*p->at == ':' || *p->at == '=') {
			complain(
				p, p->place,
				"expected ',' or ';', not '%c'. Is a ';' missing before a new rule?",
				*p->at);
			take(p, *p->at);
			separated = true;
		} else {
			if (!separated && p->place.line == p->end.line)
				complain(p, p->end, "expected ',' or ';'");
			in_group = take_item(p, in_group);
			separated = false;
		}
	}
}

static void take_rule(struct parser *p)
{
	uint64_t pkey = 0;
	const char *rest;
	bool stated;

	p->default_membership = OSM_MEMBER_LIMITED;
	p->rule = (struct osm_rule){ .place = p->place };
	p->rule.name = g_string_chunk_insert_const(p->out->strings,
						   take_word(p, DELIMITERS));
	/* As a name, it would put the members in a partition of their own. */
	if (strstr(p->word, " 0x") || strstr(p->word, "\t0x"))
		complain(p, p->start,
			 "expected '=' between the name and the P_Key");
	stated = take(p, '=');
	if (stated) {
		take_word(p, DELIMITERS " \t");
	} else if (g_ascii_isdigit(*p->rule.name)) {
		/* As in OpenSM, a number alone is the P_Key. */
		stated = true;
		p->rule.name = "";
	}
	if (stated && (!osm_text_number(p->word, 10, &pkey) ||
		       pkey > UINT16_MAX || !(pkey & IB_PKEY_BASE)))
		expected(p, "a P_Key from 0x0001 to 0x7fff");
	p->rule.pkey = pkey & IB_PKEY_BASE;
	rest = p->at;
	p->head =
		(struct osm_stated_group){ p->rule.place, p->out->rules->len };
	p->group = &p->head;
	while (take(p, ','))
		take_flag(p);
	p->rule.head = p->head;
	p->rule.sl = p->head.values[OSM_GROUP_SL];
	if (p->head.is_broadcast)
		g_array_append_val(p->out->groups, p->head);
	if (!take(p, ':'))
		complain(p, p->end, "expected ':' before the members");
	take_body(p);
	p->rule.rest =
		g_string_chunk_insert_len(p->out->strings, rest, p->at - rest);
	g_array_append_val(p->out->rules, p->rule);
}

void osm_rules_parse(struct osm_rules *rules, const char *text,
		     struct osm_text_place start, bool is_one_line,
		     struct osm_source *faults)
{
	struct parser p = { .out = rules,
			    .faults = faults,
			    .at = text,
			    .place = start,
			    .is_one_line = is_one_line };

	p.start = p.end = start;
	while (peek(&p) && faults->errors <= OSM_MAX_FAULTS)
		if (!take(&p, ';'))
			take_rule(&p);
}
