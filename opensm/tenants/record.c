/* The record of who has moved which port, and when. */
#include "opensm/tenants/parts.h"

void osm_record_move(struct osm_tenants *t, const struct osm_change *change,
		     const char *partition, const struct osm_seat *seat,
		     unsigned was, const char *port_name)
{
	g_autofree char *port = NULL;

	if (was == seat->membership)
		return;
	port = seat->keyword ? g_strdup(seat->keyword)
			     : g_strdup_printf("%s (0x%016" PRIx64 ")",
					       port_name ? port_name : "A port",
					       seat->guid);
	osm_note(
		&t->record, OSM_LOG_INFO, "partitions.moved",
		"%s %s '%s' (0x%04x): was %s, is %s; by %s, in generation %" PRIu64
		".",
		port,
		!was		    ? "joins"
		: !seat->membership ? "leaves"
				    : "stays in",
		partition && *partition ? partition : "(no name)", seat->pkey,
		osm_membership_name(was), osm_membership_name(seat->membership),
		change->who, change->stamp.generation);
}

void osm_record_partition(struct osm_tenants *t,
			  const struct osm_change *change, const char *name,
			  uint16_t pkey, bool exists)
{
	g_autofree char *text = g_strdup_printf(
		"The partition '%s' (0x%04x) is %s; by %s, in generation %" PRIu64
		".",
		*name ? name : "(no name)", pkey,
		exists ? "created" : "deleted", change->who,
		change->stamp.generation);

	if (exists)
		osm_note(&t->record, OSM_LOG_INFO, "partitions.created", "%s",
			 text);
	else
		osm_note(&t->record, OSM_LOG_INFO, "partitions.deleted", "%s",
			 text);
}

struct comparison {
	struct osm_tenants *t;
	struct osm_change change;
	struct osm_hosts hosts;
	const struct osm_policy *old;
};

static void record_seat(void *data, const struct osm_seat *was,
			const struct osm_seat *is)
{
	const struct comparison *c = data;

	osm_record_move(c->t, &c->change,
			osm_policy_name(is->membership ? c->t->policy : c->old,
					is->pkey),
			is, was->membership,
			osm_port_name(c->t->charter, &c->hosts, is->guid));
}

static void record_partitions(const struct comparison *c,
			      const struct osm_policy *with,
			      const struct osm_policy *without)
{
	const GArray *all = osm_policy_partitions(with);

	osm_each_element(all, const struct osm_partition, each)
		if (!osm_policy_partition(without, each->pkey))
			osm_record_partition(c->t, &c->change, each->name,
					     each->pkey, without == c->old);
}

void osm_record_difference(struct osm_tenants *t, const struct osm_policy *old,
			   const char *who)
{
	struct comparison c = { t,
				{ osm_charter_stamp(t->charter), who },
				t->hosts(t->data),
				old };

	record_partitions(&c, t->policy, old);
	osm_seats_compare(osm_policy_seats(old), osm_policy_seats(t->policy),
			  record_seat, &c);
	record_partitions(&c, old, t->policy);
}
