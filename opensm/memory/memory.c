/* Keeps the roster up to date, and within its bounds. */
#include <string.h>

#include "opensm/memory/parts.h"

/* Dropping the oldest takes a sort, so it drops this share of them at once. */
enum { DROPPED_SHARE = 16 };

struct osm_memory *osm_memory_open(struct osm_clock *clock,
				   struct osm_faults *faults,
				   const char *folder, struct osm_notes *notes)
{
	struct osm_memory *memory = g_new(struct osm_memory, 1);

	*memory = (struct osm_memory){
		.clock = clock,
		.faults = faults,
		.roster = osm_roster_new(),
		.absent_by_name = g_hash_table_new_full(g_str_hash, g_str_equal,
							g_free, g_free),
	};
	osm_shelves_init(memory);
	osm_memory_load(memory, folder, notes);
	return memory;
}

static void drop_look(struct osm_memory *memory)
{
	g_clear_pointer(&memory->seen, g_ptr_array_unref);
	if (memory->seen_lines)
		g_string_free(g_steal_pointer(&memory->seen_lines), TRUE);
}

void osm_memory_close(struct osm_memory *memory)
{
	if (!memory)
		return;
	osm_memory_finish_saving(memory);
	drop_look(memory);
	osm_shelves_clear(memory);
	osm_roster_unref(memory->roster);
	g_hash_table_unref(memory->absent_by_name);
	g_free(memory);
}

struct osm_roster *osm_memory_roster(const struct osm_memory *memory)
{
	return memory->roster;
}

void osm_memory_observe(struct osm_memory *memory,
			void (*observer)(void *data, const GString *lines),
			void *data)
{
	memory->observer = observer;
	memory->observer_data = data;
}

void osm_memory_tell(struct osm_memory *memory, const GString *lines)
{
	if (!lines->len)
		return;
	osm_memory_save_soon(memory, lines);
	if (memory->observer)
		memory->observer(memory->observer_data, lines);
}

/* A virtual clock starts at 0, which here stands for no date. */
static osm_time today(const struct osm_memory *memory)
{
	return MAX(osm_clock_date(memory->clock), 1);
}

void osm_memory_remove(struct osm_memory *memory, uint64_t guid)
{
	const struct osm_known_node *old =
		osm_roster_find(memory->roster, guid);

	if (old && old->lost)
		g_hash_table_remove(memory->absent_by_name, old->name);
	memory->roster = osm_roster_unshare(memory->roster);
	osm_roster_remove(memory->roster, guid);
}

void osm_memory_put(struct osm_memory *memory, struct osm_known_node *node)
{
	osm_memory_remove(memory, node->guid);
	osm_roster_put(memory->roster, node);
	if (node->lost && node->is_named)
		g_hash_table_insert(memory->absent_by_name,
				    g_strdup(node->name),
				    g_memdup2(&node->guid, sizeof(node->guid)));
}

static void forget_node(struct osm_memory *memory, uint64_t guid,
			GString *lines)
{
	osm_write_forgotten(lines, guid);
	osm_memory_remove(memory, guid);
}

void osm_memory_begin_look(struct osm_memory *memory)
{
	drop_look(memory);
	memory->seen = g_ptr_array_new_with_free_func(osm_known_unref);
	memory->seen_lines = g_string_new(NULL);
	memory->n_met = 0;
	memory->seen_at = memory->missed_since = today(memory);
	/* What is missing at the start was there when the manager last ran. */
	if (memory->last_awake)
		memory->missed_since = MIN(memory->last_awake, today(memory));
}

static void add_to_look(struct osm_memory *memory, struct osm_known_node *node)
{
	g_ptr_array_add(memory->seen, node);
	osm_write_known(memory->seen_lines, node);
}

void osm_memory_look_at(struct osm_memory *memory, const struct osm_node *node)
{
	const struct osm_known_node *old =
		osm_roster_find(memory->roster, node->guid);
	struct osm_known_node *known = osm_roster_compare(
		memory->roster, node, memory->missed_since, memory->seen_at);

	memory->n_met += old && !old->lost;
	if (known)
		add_to_look(memory, known);
}

/* Whether other devices have taken most of an absent node's places. */
static bool is_replaced(const struct osm_roster *roster,
			const struct osm_known_node *node)
{
	int lead = 0;

	osm_each_known_port(node, port) {
		const struct osm_known_node *far =
			osm_roster_find(roster, port->far_guid);

		/* A switch's hosts may be off, so only switches bear witness.
		 */
		if (far && (far->is_switch || !node->is_switch))
			lead += osm_roster_far(roster, node, port) ? -1 : 1;
	}
	return lead > 0;
}

/* Adds the GUIDs of the nodes that this record may have put out of place. */
static void note_displaced(const struct osm_memory *memory,
			   const struct osm_known_node *node, GArray *displaced,
			   GArray *namesakes)
{
	const struct osm_known_node *old =
		osm_roster_find(memory->roster, node->guid);
	const uint64_t *namesake =
		g_hash_table_lookup(memory->absent_by_name, node->name);

	if (namesake && (!old || !g_str_equal(old->name, node->name)))
		g_array_append_vals(namesakes, namesake, 1);
	for (unsigned num = 1; old && num <= MIN(old->n_ports, node->n_ports);
	     num++)
		if (old->ports[num].far_port &&
		    old->ports[num].far_guid != node->ports[num].far_guid)
			g_array_append_val(displaced, old->ports[num].far_guid);
}

static void put_lost(struct osm_memory *memory)
{
	osm_each_pointer(memory->seen, struct osm_known_node, node)
		if (node->lost)
			osm_memory_put(memory, g_atomic_rc_box_acquire(node));
}

static void put_seen(struct osm_memory *memory)
{
	g_autoptr(GArray) displaced = g_array_new(0, 0, sizeof(uint64_t));
	g_autoptr(GArray) namesakes = g_array_new(0, 0, sizeof(uint64_t));
	unsigned n_displaced;

	put_lost(memory);
	osm_each_pointer(memory->seen, struct osm_known_node, node) {
		if (node->lost)
			continue;
		note_displaced(memory, node, displaced, namesakes);
		osm_memory_put(memory, g_atomic_rc_box_acquire(node));
	}
	n_displaced = displaced->len;
	g_array_append_vals(displaced, namesakes->data, namesakes->len);
	for (unsigned i = 0; i < displaced->len; i++) {
		const struct osm_known_node *node = osm_roster_find(
			memory->roster, g_array_index(displaced, uint64_t, i));

		if (node && node->lost &&
		    (i >= n_displaced || is_replaced(memory->roster, node)))
			forget_node(memory, node->guid, memory->seen_lines);
	}
}

/* A fabric that was read afresh does not tell what has gone from it. */
static void add_missing(struct osm_memory *memory,
			const struct osm_fabric *fabric)
{
	const struct osm_known_node *node;
	GHashTableIter all;

	put_lost(memory);
	g_hash_table_iter_init(&all, memory->roster->nodes);
	while (g_hash_table_iter_next(&all, (void **)&node, NULL))
		if (!node->lost &&
		    !g_hash_table_contains(fabric->by_guid, &node->guid))
			add_to_look(memory,
				    osm_known_lose(node, memory->missed_since));
}

static int by_loss(const void *a, const void *b)
{
	const struct osm_known_node *x = *(void *const *)a,
				    *y = *(void *const *)b;

	return (x->lost > y->lost) - (x->lost < y->lost);
}

static void drop_oldest_absent(struct osm_memory *memory, GString *lines)
{
	g_autoptr(GPtrArray) nodes = osm_roster_list(memory->roster);
	unsigned next = nodes->len - memory->roster->n_absent;

	g_ptr_array_sort(nodes, by_loss);
	while (memory->roster->n_absent >
	       OSM_MAX_ABSENT_NODES - OSM_MAX_ABSENT_NODES / DROPPED_SHARE)
		forget_node(memory, *(uint64_t *)nodes->pdata[next++], lines);
}

struct osm_news osm_memory_end_look(struct osm_memory *memory,
				    const struct osm_fabric *whole_fabric)
{
	struct osm_news news = { NULL, memory->missed_since, memory->seen_at };

	if (!memory->seen)
		return news;
	if (whole_fabric &&
	    memory->n_met < g_hash_table_size(memory->roster->nodes) -
				    memory->roster->n_absent)
		add_missing(memory, whole_fabric);
	put_seen(memory);
	if (memory->roster->n_absent > OSM_MAX_ABSENT_NODES)
		drop_oldest_absent(memory, memory->seen_lines);
	if (whole_fabric)
		memory->last_awake = 0;
	osm_memory_tell(memory, memory->seen_lines);
	news.nodes = g_steal_pointer(&memory->seen);
	drop_look(memory);
	return news;
}

void osm_memory_forget(struct osm_memory *memory, struct osm_port_ref place)
{
	const struct osm_known_node *node =
		osm_roster_find(memory->roster, place.node_guid);
	g_autoptr(GString) lines = g_string_new(NULL);

	/* It may have come back since the admin asked. */
	if (node && place.port && place.port <= node->n_ports &&
	    node->ports[place.port].lost) {
		struct osm_known_node *rest =
			osm_known_without(node, place.port);

		osm_write_known(lines, rest);
		osm_memory_put(memory, rest);
	} else if (node && !place.port && node->lost) {
		forget_node(memory, node->guid, lines);
	}
	osm_memory_tell(memory, lines);
}

void osm_memory_set_accepted(struct osm_memory *memory, uint32_t id,
			     osm_time date, const char *reason)
{
	struct osm_acceptance *it;

	memory->roster = osm_roster_unshare(memory->roster);
	g_hash_table_remove(memory->roster->accepted, &id);
	if (!reason)
		return;
	it = g_atomic_rc_box_alloc(sizeof(*it) + strlen(reason) + 1);
	*it = (struct osm_acceptance){ .id = id, .date = date };
	memcpy(it->reason, reason, strlen(reason) + 1);
	g_hash_table_add(memory->roster->accepted, it);
}

static int by_date(const void *a, const void *b)
{
	const struct osm_acceptance *x = a, *y = b;

	return (x->date > y->date) - (x->date < y->date);
}

static void drop_oldest_accepted(struct osm_memory *memory)
{
	g_autoptr(GList) all = g_list_sort(
		g_hash_table_get_keys(memory->roster->accepted), by_date);
	GList *at = all;

	for (int n = OSM_MAX_ACCEPTANCES / DROPPED_SHARE; n--; at = at->next)
		osm_memory_accept(memory, *(uint32_t *)at->data, NULL);
}

void osm_memory_accept(struct osm_memory *memory, uint32_t id,
		       const char *reason)
{
	GHashTable *accepted = memory->roster->accepted;
	g_autoptr(GString) line = NULL;

	if (!reason && !g_hash_table_contains(accepted, &id))
		return;
	if (reason && g_hash_table_size(accepted) >= OSM_MAX_ACCEPTANCES)
		drop_oldest_accepted(memory);
	line = g_string_new(NULL);
	osm_write_acceptance(line, id, today(memory), reason);
	osm_memory_set_accepted(memory, id, today(memory), reason);
	osm_memory_tell(memory, line);
}

void osm_memory_start_anew(struct osm_memory *memory)
{
	g_autoptr(GPtrArray) nodes = NULL;

	memory->roster = osm_roster_unshare(memory->roster);
	g_hash_table_remove_all(memory->roster->accepted);
	nodes = osm_roster_list(memory->roster);
	for (unsigned i = 0; i < nodes->len; i++) {
		const struct osm_known_node *node = nodes->pdata[i];
		struct osm_known_node *copy = NULL;

		osm_each_known_port(node, port)
			if (port->lost && !node->lost) {
				copy = copy ? copy : osm_known_without(node, 0);
				copy->ports[port - node->ports] =
					(struct osm_known_port){ 0 };
			}
		if (copy)
			osm_memory_put(memory, copy);
		else if (node->lost)
			osm_memory_remove(memory, node->guid);
	}
}
