/* Cables that run slower than their like, or on one lane. */
#include "opensm/health/parts.h"

/* Cables are alike if they join the same models, and the same kind of host. */
static uint64_t like_of_cable(const struct osm_trial *t,
			      const struct osm_port *port)
{
	const struct osm_node *far = port->peer->node;
	uint64_t ours = port->node->info.device_id,
		 theirs = far->info.device_id;
	const struct osm_known_node *host =
		osm_is_switch(far) ? NULL
				   : osm_roster_find(t->roster, far->guid);

	return (host ? host->family | 1ULL << 31 : 0) << 32 |
	       MIN(ours, theirs) << 16 | MAX(ours, theirs);
}

/* No site plans for one lane, so that needs no like. A dump shows no widths
 * that are supported. */
static bool is_down_to_one_lane(const struct osm_port *port)
{
	return osm_active_lanes(port) == 1 &&
	       OSM_PORT(port, width_supported) != ib_width_bit(1) &&
	       OSM_PORT(port->peer, width_supported) != ib_width_bit(1);
}

static void check_rate(struct osm_trial *t, const struct osm_sample *cable)
{
	const struct osm_port *port = cable->thing,
			      *usual = cable->usual->thing;
	bool is_odd =
		cable->value < cable->usual->value && osm_sample_is_odd(cable);
	const struct osm_known_node *node;
	g_autofree char *message = NULL;
	struct osm_label why;

	if (!is_odd && !is_down_to_one_lane(port))
		return;
	node = osm_roster_find(t->roster, port->node->guid);
	if (!node || port->num > node->n_ports ||
	    osm_is_explained(t, node, port->num))
		return;
	why = is_odd ? osm_phrase("where %u like it run at %s",
				  cable->usual->n_same,
				  osm_cable_rate(usual).text)
		     : osm_phrase("on one lane only");
	message =
		g_strdup_printf("The cable from %s runs at %s, %s.",
				osm_cable_name(t->roster, node, port->num).text,
				osm_cable_rate(port).text, why.text);
	osm_diagnose_rate(t, port,
			  is_odd ? osm_active_lanes(osm_truer_end(usual)) : 4,
			  message)
		->since = node->first_seen;
}

void osm_check_rates(struct osm_trial *t)
{
	g_autoptr(GArray) cables = osm_samples_new();

	if (!t->evidence->fabric)
		return;
	osm_each_port(t->evidence->fabric, port)
		if (osm_is_laid_cable(port))
			osm_samples_add(cables, like_of_cable(t, port),
					osm_port_mbps(osm_truer_end(port)),
					port);
	osm_samples_compare(cables);
	osm_each_element(cables, const struct osm_sample, cable)
		check_rate(t, cable);
}
