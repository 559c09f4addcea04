/*
 * Single points of failure: the switches and cables whose loss cuts hosts off.
 *
 * They are the cut vertices and bridges of the graph of switches, which one
 * depth-first search finds (Hopcroft and Tarjan, 1973). Each switch is numbered
 * as it is found, and learns the lowest number to which its subtree has a
 * cable. A subtree that reaches nothing above its parent depends on that
 * parent; one that does not even reach the parent again depends on a single
 * cable.
 */
#include "opensm/health/parts.h"

/* A switch. Its subtree has the numbers from its own up to `end`. */
struct mark {
	const struct osm_known_node *node;
	unsigned parent, lowest, end;
	uint8_t port_to_parent;
	unsigned own_hosts, subtree_hosts;
};

struct search {
	const struct osm_roster *roster;
	GHashTable *marks_by_node;
	struct mark *marks; /* By number. */
	unsigned count;
	GArray *points;
};

static void visit(struct search *s, const struct osm_known_node *node,
		  unsigned parent, uint8_t port_to_parent)
{
	unsigned number = s->count++;
	struct mark *m = &s->marks[number];

	*m = (struct mark){ node, parent, number, 0, port_to_parent };
	g_hash_table_insert(s->marks_by_node, (void *)node, m);
	osm_each_known_port(node, port) {
		const struct osm_known_node *far =
			osm_roster_far(s->roster, node, port);
		const struct mark *next = &s->marks[s->count], *known;

		if (!far || !far->is_switch ||
		    port - node->ports == port_to_parent)
			continue;
		known = g_hash_table_lookup(s->marks_by_node, far);
		if (known) {
			m->lowest = MIN(m->lowest, known - s->marks);
			continue;
		}
		visit(s, far, number, port->far_port);
		m->lowest = MIN(m->lowest, next->lowest);
		m->subtree_hosts += next->subtree_hosts;
	}
	m->own_hosts = osm_count_host_ports(s->roster, node);
	m->subtree_hosts += m->own_hosts;
	m->end = s->count;
}

static struct osm_weak_point *
add_point(struct search *s, const struct osm_known_node *node, uint8_t port)
{
	struct osm_weak_point point = { node, port,
					.switches = g_ptr_array_new() };

	g_array_append_val(s->points, point);
	return &g_array_index(s->points, struct osm_weak_point,
			      s->points->len - 1);
}

static void cut_off(const struct search *s, struct osm_weak_point *point,
		    unsigned first, unsigned end)
{
	for (const struct mark *m = s->marks + first; m < s->marks + end; m++)
		if (m->own_hosts) {
			point->host_ports += m->own_hosts;
			g_ptr_array_add(point->switches, (void *)m->node);
		}
}

static void cut_off_all_but(const struct search *s,
			    struct osm_weak_point *point,
			    const struct mark *kept)
{
	cut_off(s, point, 0, kept - s->marks);
	cut_off(s, point, kept->end, s->count);
}

static void judge_cable_to_parent(struct search *s, unsigned number)
{
	const struct mark *m = &s->marks[number];
	unsigned all_hosts = s->marks->subtree_hosts;

	if (m->lowest < number || !m->subtree_hosts ||
	    m->subtree_hosts == all_hosts)
		return;
	if (2 * m->subtree_hosts > all_hosts)
		cut_off_all_but(s, add_point(s, m->node, m->port_to_parent), m);
	else
		cut_off(s,
			add_point(s, s->marks[m->parent].node,
				  m->node->ports[m->port_to_parent].far_port),
			number, m->end);
}

/* The largest piece lives on. Losing only its own hosts is no finding. */
static void judge_switch(struct search *s, unsigned number)
{
	const struct mark *m = &s->marks[number], *largest = NULL;
	unsigned others = s->marks->subtree_hosts - m->own_hosts, rest = others;
	struct osm_weak_point *point;

	for (unsigned n = number + 1; n < m->end; n = s->marks[n].end) {
		const struct mark *child = &s->marks[n];

		if (child->lowest < number)
			continue;
		rest -= child->subtree_hosts;
		if (!largest || child->subtree_hosts > largest->subtree_hosts)
			largest = child;
	}
	if (largest && largest->subtree_hosts <= rest)
		largest = NULL;
	if (others && (largest ? largest->subtree_hosts : rest) == others)
		return;
	point = add_point(s, m->node, 0);
	point->is_only_switch = !others;
	if (largest) {
		cut_off_all_but(s, point, largest);
		return;
	}
	cut_off(s, point, number, number + 1);
	for (unsigned n = number + 1; n < m->end; n = s->marks[n].end)
		if (s->marks[n].lowest >= number)
			cut_off(s, point, n, s->marks[n].end);
}

static void clear_point(void *point)
{
	g_ptr_array_unref(((struct osm_weak_point *)point)->switches);
}

GArray *osm_find_weak_points(const struct osm_roster *roster)
{
	g_autoptr(GHashTable) marks_by_node = g_hash_table_new(NULL, NULL);
	struct search s = { roster, marks_by_node };
	const struct osm_known_node *node, *root = NULL;
	unsigned n_switches = 0;
	GHashTableIter all;

	g_hash_table_iter_init(&all, roster->nodes);
	while (g_hash_table_iter_next(&all, (void **)&node, NULL)) {
		n_switches += node->is_switch;
		if (node->is_switch && !node->lost &&
		    (!root || node->guid < root->guid))
			root = node;
	}
	s.points = g_array_new(FALSE, FALSE, sizeof(struct osm_weak_point));
	g_array_set_clear_func(s.points, clear_point);
	s.marks = g_new0(struct mark, n_switches + 1);
	if (root)
		visit(&s, root, 0, 0);
	for (unsigned n = 0; n < s.count && s.marks->subtree_hosts; n++) {
		if (n)
			judge_cable_to_parent(&s, n);
		judge_switch(&s, n);
	}
	g_free(s.marks);
	return s.points;
}

static void report(struct osm_trial *t, const struct osm_weak_point *point)
{
	struct osm_diagnosis *fault = osm_diagnose(
		t, "fabric.single_point", point->node, point->port, 0,
		"The loss of %s%s would cut off %u host port%s.",
		point->port ? "the cable from " : "",
		point->port
			? osm_cable_name(t->roster, point->node, point->port)
				  .text
			: point->node->short_name,
		point->host_ports, point->host_ports == 1 ? "" : "s");

	fault->since = point->node->first_seen;
	g_ptr_array_set_size(fault->hosts, 0);
	for (unsigned i = 0; i < point->switches->len; i++)
		osm_roster_add_hosts(t->roster, point->switches->pdata[i],
				     fault->hosts);
}

/*
 * A part that hangs on one cable also hangs on the switch at its end. The cable
 * is the fault, unless more than that part depends on the switch. A fabric of
 * one switch has no better way to be built.
 */
void osm_check_weak_points(struct osm_trial *t)
{
	g_autoptr(GArray) points = osm_find_weak_points(t->roster);
	g_autoptr(GHashTable) weak_cables = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) weak_switches = g_hash_table_new(NULL, NULL);

	osm_each_element(points, const struct osm_weak_point, it)
		if (it->port)
			g_hash_table_insert(weak_cables, (void *)it->node,
					    (void *)it);
	osm_each_element(points, const struct osm_weak_point, it) {
		const struct osm_weak_point *cable =
			g_hash_table_lookup(weak_cables, it->node);

		if (!it->port && !it->is_only_switch &&
		    it->host_ports > osm_count_host_ports(t->roster, it->node) +
					     (cable ? cable->host_ports : 0))
			g_hash_table_add(weak_switches, (void *)it->node);
	}
	osm_each_element(points, const struct osm_weak_point, it)
		if (g_hash_table_contains(weak_switches, it->node) ==
			    !it->port &&
		    !it->node->lost && !it->node->ports[it->port].lost &&
		    !osm_is_explained(t, it->node, it->port))
			report(t, it);
}
