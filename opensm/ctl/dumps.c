/* The commands that take a dump as it is, with no routes planned for it. */
#include <string.h>

#include "opensm/ctl/parts.h"
#include "opensm/health/health.h"
#include "opensm/inspect/export.h"

static void copy_addresses(struct osm_fabric *fabric,
			   const struct osm_topology_node *model)
{
	struct osm_node *node =
		g_hash_table_lookup(fabric->by_guid, &model->guid);

	if (!node || node->info.num_ports != model->num_ports)
		return;
	node->info.system_image_guid = model->system_image_guid;
	IB_SET(node->switch_info, switch_info, enhanced_port0,
	       model->enhanced_port0);
	osm_each_port_of(node, port) {
		IB_SET(port->info, port_info, lid, model->ports[port->num].lid);
		IB_SET(port->info, port_info, lmc, model->ports[port->num].lmc);
	}
}

/* NULL after a refusal. The notes name what is not joined to the rest. */
static struct osm_fabric *read_dump(const char *path, struct osm_notes *notes,
				    JsonObject *answer)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(osm_topology) topology = osm_topology_read(path, &error);
	struct osm_fabric *fabric;

	if (!topology) {
		osm_refuse_usage(answer, error->message);
		return NULL;
	}
	fabric = osm_offline_fabric(topology, NULL, NULL, notes);
	/* Of two nodes with one GUID, the first counts. */
	for (unsigned n = topology->num_nodes; n--;)
		copy_addresses(fabric, topology->nodes[n]);
	if (fabric->local)
		return fabric;
	osm_fabric_free(fabric);
	osm_refuse_usage(answer, "the dump has no cable");
	return NULL;
}

int osm_export_dump(const struct osm_ctl_flags *flags, char **words,
		    JsonObject *answer)
{
	const char *format = words[1] && g_str_has_prefix(words[1], "--format=")
				     ? strchr(words[1], '=') + 1
				     : NULL;
	g_auto(osm_notes) notes = { 0 };
	struct osm_fabric *fabric;

	if (words[1] && !format)
		return osm_refuse_usage(
			answer, "this command takes only flags; see --help");
	fabric = read_dump(flags->topology, &notes, answer);
	if (!fabric)
		return OSM_EXIT_USAGE;
	osm_export(fabric, format, answer, NULL);
	osm_fabric_free(fabric);
	if (notes.count && json_object_has_member(answer, "lines"))
		osm_answer_refuse(answer, "nodes left out: %u. %s", notes.count,
				  notes.at->text);
	return 0;
}

void osm_judge_cables(const struct osm_cabling *cabling,
		      const struct osm_fabric *fabric, JsonObject *answer)
{
	g_auto(osm_comparison) comparison =
		osm_cabling_compare(cabling, fabric);
	uint64_t others = json_object_get_int_member_with_default(
		answer, "faults_found", 0);

	osm_answer_set(answer,
		       osm_integer("faults_found",
				   others + comparison.deviations->len));
	osm_answer_comparison(&comparison, answer);
	if (comparison.deviations->len)
		osm_answer_set(answer, osm_boolean("ok", false));
}

int osm_verify_dump(const struct osm_ctl_flags *flags, JsonObject *answer)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(osm_cabling) cabling =
		flags->expect ? osm_cabling_read(flags->expect, &error) : NULL;
	g_auto(osm_notes) notes = { 0 };
	struct osm_fabric *fabric;

	if (!cabling)
		return osm_refuse_usage(
			answer,
			error ? error->message
			      : "a dump holds no routes, so name a cabling plan with --expect FILE");
	fabric = read_dump(flags->topology, &notes, answer);
	if (!fabric)
		return OSM_EXIT_USAGE;
	osm_judge_cables(cabling, fabric, answer);
	osm_fabric_free(fabric);
	return 0;
}

int osm_offline_health(const struct osm_ctl_flags *flags, char **words,
		       JsonObject *answer)
{
	g_auto(osm_notes) notes = { 0 };
	struct osm_fabric *fabric = read_dump(flags->topology, &notes, answer);
	g_autoptr(osm_evidence) evidence = NULL;
	g_autoptr(GPtrArray) faults = NULL;
	bool is_understood;

	if (!fabric)
		return OSM_EXIT_USAGE;
	evidence = osm_evidence_new(fabric);
	osm_evidence_add_notes(evidence, &notes);
	faults = osm_judge(evidence);
	is_understood = osm_select_diagnoses(faults, evidence->roster, words,
					     true, answer);
	if (is_understood)
		osm_answer_health(faults, answer, NULL);
	osm_fabric_free(fabric);
	return is_understood ? 0 : OSM_EXIT_USAGE;
}
