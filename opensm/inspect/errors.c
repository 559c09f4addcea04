/* The cables that have had errors, worst first. */
#include "opensm/inspect/select.h"

/* Both ends of a cable, taken together. */
struct cable {
	const struct osm_port *port;
	uint64_t by_kind[IB_COUNTER_WORDS_SENT], by_end[2];
	uint64_t errors; /* Those that the cable is to blame for. */
	double error_rate, drop_rate;
};

static struct cable sum_up(GHashTable *table, const struct osm_port *port)
{
	struct cable cable = { .port = port };

	for (int end = 0; end < 2; end++) {
		const struct osm_counts *counts =
			osm_counts_find(table, end ? port->peer : port);

		if (!counts)
			continue;
		for (enum ib_counter n = 0; n < IB_COUNTER_WORDS_SENT; n++) {
			cable.by_kind[n] += counts->totals[n];
			cable.by_end[end] += counts->totals[n];
		}
		cable.errors += osm_sum_cable_errors(counts->totals);
		cable.error_rate += counts->error_rate;
		cable.drop_rate += counts->drop_rate;
	}
	return cable;
}

#define DESCENDING(x, y) (((x) < (y)) - ((x) > (y)))

static int worst_first(const void *a, const void *b)
{
	const struct cable *x = a, *y = b;
	int order = DESCENDING(x->error_rate, y->error_rate);

	if (!order)
		order = DESCENDING(x->drop_rate, y->drop_rate);
	if (!order)
		order = DESCENDING(x->errors, y->errors);
	return order ? order
		     : DESCENDING(x->by_end[0] + x->by_end[1],
				  y->by_end[0] + y->by_end[1]);
}

void osm_inspect_errors(const struct osm_snapshot *snapshot, char **names,
			JsonObject *answer, struct osm_pager *pager)
{
	g_autoptr(GArray) cables =
		g_array_new(FALSE, FALSE, sizeof(struct cable));
	g_auto(osm_selection) only = { 0 };

	if (!osm_select(&only, snapshot->view, names, answer))
		return;
	osm_each_port(snapshot->view->fabric, port) {
		struct cable cable;

		if (!osm_leads_selected_cable(&only, port))
			continue;
		cable = sum_up(snapshot->counts, port);
		if (cable.by_end[0] || cable.by_end[1])
			g_array_append_val(cables, cable);
	}
	g_array_sort(cables, worst_first);
	osm_answer_list(answer, "counters");
	osm_each_element(cables, const struct cable, cable) {
		g_autofree char *kinds = osm_describe_errors(cable->by_kind);

		osm_answer_set(
			osm_answer_cable(osm_answer_row(answer, "counters"),
					 cable->port),
			osm_real("errors_per_minute", cable->error_rate),
			osm_real("drops_per_minute", cable->drop_rate),
			osm_integer("from_total", cable->by_end[0]),
			osm_integer("to_total", cable->by_end[1]),
			osm_string("state",
				   osm_cable_state_name(osm_cable_state(
					   snapshot, cable->port))),
			osm_string("kinds", kinds));
		osm_pager_step(pager, answer);
	}
}
