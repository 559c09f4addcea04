/* What the names on a command line stand for. */
#ifndef OPENSM_INSPECT_SELECT_H
#define OPENSM_INSPECT_SELECT_H

#include "opensm/inspect/inspect.h"

/* Zero it before use. */
typedef struct osm_selection {
	/*
	 * Each port that was named by its number, GUID or LID, and the end
	 * ports of each other node. They belong to the view.
	 */
	GPtrArray *ports;
	unsigned n_nodes;
	/* Folded, the names in lists that no node has; NULL if there is none.
	 */
	char *unknown;
	GHashTable *members; /* Private. */
} osm_selection;

/*
 * Each of `words` is a description, a host's name, a switch's short name, a
 * GUID, a LID, or a list as in complib/names.h. ":PORT" may follow it, and
 * "[PORT]" may follow one name. If the words name nothing, this refuses the
 * answer and returns false.
 */
bool osm_select(struct osm_selection *selection, const struct osm_view *view,
		char **words, JsonObject *answer);
/* The same for an order, which is also refused if one name is unknown. */
bool osm_select_all(struct osm_selection *selection,
		    const struct osm_view *view, char **words,
		    JsonObject *answer);
/* Whether it was named, or its whole node. If nothing was, all ports count. */
bool osm_is_selected(const struct osm_selection *selection,
		     const struct osm_port *port);
/* True for one end of each cable that has a selected end. */
bool osm_leads_selected_cable(const struct osm_selection *selection,
			      const struct osm_port *port);
void osm_selection_clear(struct osm_selection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(osm_selection, osm_selection_clear)

/*
 * Refuses "leaf1 7" and "leaf1:7,8". Their numbers would be taken for LIDs, and
 * an order would hit whole switches.
 */
bool osm_check_port_words(char **words, JsonObject *answer);
/* Cuts ":PORT" or "[PORT]" off the word. Returns that number, or -1. */
int osm_cut_port_number(char *word);
/* The hosts of those ports, folded for a message. The caller frees the text. */
char *osm_fold_hosts(const GPtrArray *ports);

/* A set of osm_port_refs, which holds copies of them. */
GHashTable *osm_places_new(void);
void osm_places_add(GHashTable *places, struct osm_port_ref place);

/* The cables that have had errors, worst first. */
osm_inspector osm_inspect_errors;

#endif
