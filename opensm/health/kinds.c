/* How bad each kind of fault is, and what to do about it. */
#include "complib/text.h"
#include "opensm/health/parts.h"

/* A name that ends in a dot stands for the other kinds of that family. */
static const struct osm_fault_kind kinds[] = {
	{ "switch.absent",
	  "Check its power, then its cables. If it is gone for good, run osmctl forget with its name.",
	  OSM_LOG_ERROR },
	{ "switch.hung",
	  "Restart the switch at a quiet time, unless only its M_Key is wrong. No route through it can be repaired until then.",
	  OSM_LOG_ERROR },
	{ "host.absent",
	  "Check the host, its driver and its cable. If it is gone for good, run osmctl forget with its name.",
	  OSM_LOG_WARNING },
	{ "switch.restarted",
	  "Find the cause in the switch's own log, and check its power. Jobs on its hosts may have failed.",
	  OSM_LOG_WARNING },
	{ "link.flapping",
	  "Reseat the cable at both ends, and replace it if that does not help.",
	  OSM_LOG_WARNING },
	{ "link.errors",
	  "Drain the cable, clean and reseat both ends, and replace it if the errors go on.",
	  OSM_LOG_WARNING },
	{ "link.isolated",
	  "Clean, reseat or replace the cable, then run osmctl port readmit with one of its ends.",
	  OSM_LOG_WARNING },
	{ "link.absent",
	  "Reseat the cable at both ends, or replace it. If it was taken out on purpose, run osmctl forget with one of its ends.",
	  OSM_LOG_WARNING },
	{ "link.narrow",
	  "Reseat the cable at both ends, and replace it if that does not help. If it is split on purpose, accept this.",
	  OSM_LOG_WARNING },
	{ "link.slow",
	  "Reseat the cable, and check that it is rated for the higher speed. If it is slow on purpose, accept this.",
	  OSM_LOG_WARNING },
	{ "host.rail",
	  "Move the server's cables to the leaves that the other servers use. Until then its collectives cross the spines.",
	  OSM_LOG_WARNING },
	{ "host.short",
	  "Run ibstat on the server, and check the cable and the leaf of the adapter that is missing. If it has no more, accept this.",
	  OSM_LOG_WARNING },
	{ "leaf.short",
	  "Look for cables that have no light between this leaf and its spines. If it is built so, accept this.",
	  OSM_LOG_WARNING },
	{ "routing.poor", "Run osmctl rebalance at a quiet time.",
	  OSM_LOG_WARNING },
	{ "fabric.single_point",
	  "Add a second way, or accept this if the risk is known.",
	  OSM_LOG_WARNING },
	{ "sm.no_standby",
	  "Run a second manager with the same files on another host, or accept this.",
	  OSM_LOG_WARNING },
	{ "cabling.",
	  "Make the cables and the plan agree. After a change of the plan, run osmctl reload." },
	{ "counters.", "Check the device named, and perfmgr_redir." },
	{ "drain.", "Mend the other faults before you unplug anything." },
	{ "dump.", "Set dump_files_dir to a folder that can be written." },
	{ "hook.", "Try the program of event_hook by hand." },
	{ "config.", "Mend the file, then run osmctl reload." },
	{ "partitions.", "Check the partitions' rules and the ports named." },
	{ "qos.", "Check the QoS settings and the device named." },
	{ "log.", "Free space for the log, or mend what reads it." },
	{ "state.", "Free space in the state folder, or mend its disk." },
	{ "memory.", "Free space in the state folder, or mend its disk." },
	{ "sm.", "Give all managers the same files and keys." },
	{ "node.",
	  "No cable joins it to the largest part of the dump. Check its cables, or give each fabric a dump of its own." },
	{ "port.", "Check this host's adapter, driver and cable." },
	{ "routing.", "Set routing_engine auto, unless you need another." },
	{ "fabric.", "Check the device named, its firmware and its M_Key." },
	{ "", "Do as the message says. The manual's list of events has more." },
};

const struct osm_fault_kind *osm_fault_kind(const char *name)
{
	const struct osm_fault_kind *kind = kinds;

	while (!g_str_equal(name, kind->name) && *kind->name &&
	       !(g_str_has_suffix(kind->name, ".") &&
		 g_str_has_prefix(name, kind->name)))
		kind++;
	return kind;
}

const char *osm_fault_kind_at(unsigned index)
{
	for (unsigned i = 0; i <= index; i++)
		if (g_str_has_suffix(kinds[i].name, "."))
			return NULL;
	return kinds[index].name;
}

/* The build copies these from the table in doc/log.md. */
static const char *const events[] = {
#include "opensm/health/events.inc"
};

static const char *nearest_to(const char *word, const GPtrArray *known)
{
	const char *nearest = NULL;
	unsigned least = 3;

	osm_each_pointer(known, const char, kind) {
		unsigned distance = osm_text_distance(word, kind);

		nearest = distance < least ? kind : nearest;
		least = MIN(least, distance);
	}
	return nearest;
}

static bool refuse_word(const char *word, const char *complaint,
			const GPtrArray *known, JsonObject *answer)
{
	const char *nearest = nearest_to(word, known);

	return osm_answer_refuse(answer, "'%.200s' names %s%s%s%s", word,
				 complaint, nearest ? "; did you mean " : "",
				 nearest ? nearest : "", nearest ? "?" : "");
}

bool osm_check_kinds(const struct osm_names *names, GHashTable *fault_hits,
		     JsonObject *answer)
{
	const char *complaint =
		fault_hits ? "no known node, fault or kind of fault"
			   : "no kind of event";
	g_autoptr(GHashTable) hits = fault_hits ? g_hash_table_ref(fault_hits)
						: g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) known = g_ptr_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
		g_ptr_array_add(known, (void *)events[i]);
	for (unsigned i = 0; fault_hits && osm_fault_kind_at(i); i++)
		g_ptr_array_add(known, (void *)kinds[i].name);
	osm_each_pointer(known, const char, kind)
		osm_names_match(names, kind, 0, hits);
	osm_each_pointer(names->words, const char, word)
		if (!g_hash_table_contains(hits, word))
			return refuse_word(word, complaint, known, answer);
	return names->words->len || refuse_word("", complaint, known, answer);
}
