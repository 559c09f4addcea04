/*
 * Runs the checks, causes before symptoms. What an earlier check has explained
 * raises nothing in a later one.
 */
#include <inttypes.h>
#include <string.h>

#include "opensm/health/parts.h"

struct osm_label osm_place_name(const struct osm_known_node *node, uint8_t port)
{
	bool shows_port = port && (node->is_switch || node->n_ports > 1);

	return osm_phrase("%.200s%s%.0u",
			  node->is_named && !node->is_switch ? node->name
							     : node->short_name,
			  shows_port ? ":" : "", shows_port ? port : 0U);
}

struct osm_label osm_cable_name(const struct osm_roster *roster,
				const struct osm_known_node *node, uint8_t port)
{
	const struct osm_known_port *end = &node->ports[port];
	const struct osm_known_node *far = osm_roster_far(roster, node, end);

	return osm_phrase("%s to %s", osm_place_name(node, port).text,
			  far ? osm_place_name(far, end->far_port).text
			      : "nowhere");
}

void osm_add_place(struct osm_diagnosis *diagnosis, struct osm_port_ref place)
{
	g_array_append_val(diagnosis->places, place);
}

static void free_diagnosis(void *data)
{
	struct osm_diagnosis *diagnosis = data;

	g_free(diagnosis->subject);
	g_free(diagnosis->message);
	g_ptr_array_unref(diagnosis->hosts);
	g_array_unref(diagnosis->places);
	g_free(diagnosis);
}

/* Ids are stored, so they must come out the same in each release. */
static uint32_t id_of(const char *kind, uint64_t guid, uint8_t port,
		      uint64_t measure)
{
	g_autofree char *text = g_strdup_printf("%s %" PRIx64 " %x %" PRIx64,
						kind, guid, port, measure);
	g_autofree char *sum =
		g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	sum[8] = '\0';
	return g_ascii_strtoull(sum, NULL, 16);
}

uint32_t osm_fault_id(const char *kind)
{
	return id_of(kind, 0, 0, 0);
}

struct osm_diagnosis *osm_diagnose(struct osm_trial *t, const char *kind,
				   const struct osm_known_node *node,
				   uint8_t port, uint64_t measure,
				   const char *format, ...)
{
	struct osm_diagnosis *it = g_new(struct osm_diagnosis, 1);
	const struct osm_fault_kind *row = osm_fault_kind(kind);
	va_list args;

	*it = (struct osm_diagnosis){
		.id = id_of(kind, node ? node->guid : 0, port, measure),
		.kind = kind,
		.advice = row->advice,
		.severity = row->severity,
		.subject = g_strdup(!node  ? "manager"
				    : port ? osm_place_name(node, port).text
					   : node->short_name),
		.hosts = g_ptr_array_new(),
		.places = g_array_new(0, 0, sizeof(struct osm_port_ref)),
	};
	va_start(args, format);
	it->message = g_strdup_vprintf(format, args);
	va_end(args);
	g_ptr_array_add(t->found, it);
	if (node) {
		const struct osm_known_port *end = &node->ports[port];
		struct osm_port_ref near = osm_known_ref(node, end),
				    far = { 0 };

		osm_add_place(it, near);
		if (osm_roster_far(t->roster, node, end)) {
			far = osm_known_far_ref(end);
			osm_add_place(it, far);
		}
		osm_roster_add_hosts_at(t->roster, near, far, it->hosts);
	}
	return it;
}

void osm_explain(struct osm_trial *t, struct osm_port_ref place)
{
	osm_places_add(t->explained, place);
}

bool osm_is_explained(const struct osm_trial *t,
		      const struct osm_known_node *node, uint8_t port)
{
	return osm_known_is_drained(t->explained, node,
				    port ? &node->ports[port] : NULL);
}

static GHashTable *group_by_server(const GPtrArray *nodes)
{
	GHashTable *servers =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
				      (GDestroyNotify)g_ptr_array_unref);

	osm_each_pointer(nodes, struct osm_known_node, node) {
		GPtrArray *adapters;

		if (node->is_switch)
			continue;
		adapters = g_hash_table_lookup(servers, node->short_name);
		if (!adapters) {
			adapters = g_ptr_array_new();
			g_hash_table_insert(servers, node->short_name,
					    adapters);
		}
		g_ptr_array_add(adapters, node);
	}
	return servers;
}

static int worst_first(const void *a, const void *b)
{
	const struct osm_diagnosis *x = *(void *const *)a,
				   *y = *(void *const *)b;

	if (x->severity != y->severity)
		return (int)x->severity - (int)y->severity;
	if (!g_str_equal(x->kind, y->kind) &&
	    osm_fault_kind(x->kind) != osm_fault_kind(y->kind))
		return osm_fault_kind(x->kind) < osm_fault_kind(y->kind) ? -1
									 : 1;
	if (x->weight != y->weight)
		return x->weight > y->weight ? -1 : 1;
	if (x->hosts->len != y->hosts->len)
		return (int)y->hosts->len - (int)x->hosts->len;
	return strverscmp(x->subject, y->subject);
}

static void explain_drain(void *ref, void *value, void *trial)
{
	osm_explain(trial, *(struct osm_port_ref *)ref);
}

GPtrArray *osm_judge(const struct osm_evidence *evidence)
{
	g_autoptr(GPtrArray) nodes = osm_roster_list(evidence->roster);
	g_autoptr(GHashTable) servers = group_by_server(nodes);
	g_autoptr(GHashTable) explained = osm_places_new();
	struct osm_trial t = {
		.evidence = evidence,
		.roster = evidence->roster,
		.nodes = nodes,
		.servers = servers,
		.explained = explained,
		.found = g_ptr_array_new_with_free_func(free_diagnosis),
	};

	g_hash_table_foreach(evidence->drains, explain_drain, &t);
	/* These count on what is absent, so no absence excuses what they find.
	 */
	osm_check_layout(&t);
	osm_check_weak_points(&t);
	osm_check_absences(&t);
	osm_check_reports(&t);
	osm_check_rates(&t);
	osm_each_pointer(t.found, struct osm_diagnosis, it) {
		const struct osm_acceptance *acceptance =
			g_hash_table_lookup(t.roster->accepted, &it->id);

		osm_sort_hosts(it->hosts);
		if (acceptance && it->standing == OSM_OPEN) {
			it->standing = OSM_ACCEPTED;
			it->reason = acceptance->reason;
		}
	}
	g_ptr_array_sort(t.found, worst_first);
	return t.found;
}
