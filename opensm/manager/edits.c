/*
 * Sees a change of the partitions through: to the disk, to the ports, back from
 * the ports, and to the standbys. Edits that come together share each step.
 */
#include "opensm/fabric/vports.h"
#include "opensm/manager/parts.h"

enum {
	POLL_MS = 1,
	MAX_READINGS = 3,
	/* By then a Set that timed out has nearly always landed. */
	REREAD_MS = 1000,
	STANDBY_TIMEOUT_S = 10,
};

#define osm_each_edited_port(receipt, port) \
	osm_each_element((receipt)->ports, struct osm_edited_port, port)

static void clear_port(void *port)
{
	g_free(((struct osm_edited_port *)port)->name);
}

static struct osm_receipt *new_receipt(void)
{
	struct osm_receipt *receipt = g_rc_box_new0(struct osm_receipt);

	receipt->ports = g_array_new(0, 0, sizeof(struct osm_edited_port));
	g_array_set_clear_func(receipt->ports, clear_port);
	return receipt;
}

static void clear_receipt(void *data)
{
	struct osm_receipt *receipt = data;

	g_array_unref(receipt->ports);
	g_free(receipt->message);
	g_free(receipt->name);
}

void osm_receipt_unref(struct osm_receipt *receipt)
{
	g_rc_box_release_full(receipt, clear_receipt);
}

static void conclude(struct osm_receipt *receipt, enum osm_edit_outcome outcome,
		     const char *message)
{
	receipt->outcome = outcome;
	receipt->message = g_strdup(message);
}

static bool shows(const struct osm_pkey_reading *reading,
		  const struct osm_port *port, uint16_t pkey,
		  unsigned membership)
{
	const struct osm_table_reading *own =
		g_hash_table_lookup(reading->tables, port);
	const struct osm_table_reading *facing =
		g_hash_table_lookup(reading->tables, osm_facing_port(port));
	unsigned held = osm_table_membership(own, pkey);

	if (own->is_silent || (facing && facing->is_silent) ||
	    MIN(held, OSM_MEMBER_FULL) != MIN(membership, OSM_MEMBER_FULL))
		return false;
	if (!facing)
		return true;
	/* The switch also passes the keys of the cable's other virtual ports.
	 */
	held = osm_table_membership(facing, pkey);
	return membership ? held || !(facing->enforces_inbound ||
				      facing->enforces_outbound)
			  : !held || osm_nth_vport(osm_physical_port(port), 0);
}

/* A later edit may already have moved the port on. */
static bool is_as_edited(const struct osm_sm *sm, const struct osm_port *port,
			 const struct osm_edited_port *edited)
{
	const struct osm_candidate who = osm_candidate_of(port);

	return shows(sm->edits.reading, port, edited->pkey, edited->is) ||
	       shows(sm->edits.reading, port, edited->pkey,
		     osm_policy_membership(sm->tenants.policy, &who,
					   edited->pkey));
}

static bool has_set_in_flight(const struct osm_sm *sm,
			      const struct osm_port *port)
{
	const struct osm_port *facing = osm_facing_port(port);

	return osm_sm_now(sm) - sm->next.doubted_at < OSM_MS(REREAD_MS) &&
	       (osm_physical_port(port)->pkeys_doubtful ||
		(facing && facing->pkeys_doubtful));
}

static void take_reading(struct osm_sm *sm, struct osm_receipt *receipt)
{
	bool is_last = ++receipt->n_readings == MAX_READINGS;
	/* Another master may still write what it planned before the change. */
	bool has_rival = osm_election_has_rival(&sm->election);
	bool is_whole = !has_rival;

	osm_each_edited_port(receipt, edited) {
		const struct osm_end *end =
			osm_view_guid(sm->edits.reading->view, edited->guid);
		struct osm_port_ref ref;

		if (edited->outcome == OSM_PORT_NEWCOMER)
			continue;
		edited->outcome = end ? OSM_PORT_DONE : OSM_PORT_ABSENT;
		if (!end || (is_as_edited(sm, end->port, edited) &&
			     (is_last || !has_set_in_flight(sm, end->port))))
			continue;
		edited->outcome = OSM_PORT_FAILED;
		if (!edited->name)
			edited->name = g_strdup(end->port->node->description);
		/* It gets the change when it answers again. */
		if (end->port->node->unresponsive)
			continue;
		is_whole = false;
		ref = osm_port_ref_of(end->port);
		g_array_append_val(sm->edits.doubted_ports, ref);
	}
	if (is_last && has_rival) {
		conclude(
			receipt, OSM_EDIT_INCOMPLETE,
			"the change stands, but a second master runs and may undo it; repeat it once that manager stands by");
		return;
	}
	if (is_whole || is_last) {
		receipt->stage = OSM_RECEIPT_MIRRORING;
		receipt->deadline =
			osm_sm_now(sm) + OSM_SECONDS(STANDBY_TIMEOUT_S);
		return;
	}
	receipt->stage = OSM_RECEIPT_SETTING;
	receipt->sweep_number = sm->tally.sweeps_begun + 1;
	osm_sweep_request(sm, OSM_LOOK_SURVEY, "the partitions",
			  OSM_MS(REREAD_MS));
}

static void doubt_table(struct osm_port *port)
{
	if (port)
		port->pkeys_known = false;
}

void osm_edits_doubt_ports(struct osm_sm *sm)
{
	GArray *refs = sm->edits.doubted_ports;

	osm_each_element(refs, struct osm_port_ref, ref) {
		struct osm_port *port = osm_fabric_port(sm->fabric, ref);

		doubt_table(port);
		doubt_table(port ? osm_facing_port(port) : NULL);
	}
	g_array_set_size(refs, 0);
}

static void join_reading(struct osm_sm *sm, struct osm_receipt *receipt)
{
	struct osm_view *view = osm_sm_view(sm);

	if (!sm->edits.reading)
		sm->edits.reading = osm_pkey_reading_new(view);
	receipt->stage = OSM_RECEIPT_READING;
	osm_each_edited_port(receipt, edited) {
		const struct osm_end *end = osm_view_guid(view, edited->guid);

		if (end)
			osm_pkey_reading_add(sm->edits.reading, end->port);
	}
}

static void await_standbys(const struct osm_sm *sm, struct osm_receipt *receipt)
{
	const struct osm_tenants *t = &sm->tenants;
	unsigned lagging = osm_feed_count_copies(
		&sm->election.feed, receipt->stamp, &receipt->n_copies);
	unsigned known = sm->election.peers->len;
	bool has_failed = false;

	if (lagging && osm_sm_now(sm) < receipt->deadline)
		return;
	osm_each_clause(t->charter, OSM_MANAGER, manager)
		known += manager->id != sm->port_guid &&
			 !osm_election_peer(&sm->election, manager->id);
	known = MAX(known, sm->term->follows_stranger);
	receipt->n_managers_without = known - MIN(known, receipt->n_copies);
	osm_each_edited_port(receipt, edited)
		has_failed |= edited->outcome == OSM_PORT_FAILED;
	if (has_failed)
		conclude(
			receipt, OSM_EDIT_INCOMPLETE,
			"the change stands, but some ports have not taken it; see osmctl health");
	else if (t->stored.generation < receipt->stamp.generation ||
		 (sm->options.state_folder && !t->folder))
		conclude(
			receipt, OSM_EDIT_INCOMPLETE,
			"the change is in force, but could not be stored; see osmctl health");
	else if (lagging)
		conclude(
			receipt, OSM_EDIT_INCOMPLETE,
			"the change is in force, but a standby has not stored it; see that manager's log");
	else
		conclude(receipt, OSM_EDIT_DONE, NULL);
}

static void review(void *data)
{
	struct osm_sm *sm = data;
	struct osm_edits *edits = &sm->edits;
	bool is_reading = edits->reading;

	if (!osm_sm_view(sm)) {
		osm_edits_interrupt(sm);
		return;
	}
	for (GList *at = edits->receipts.head, *next; at; at = next) {
		struct osm_receipt *receipt = at->data;

		next = at->next;
		if (receipt->stage == OSM_RECEIPT_READING && edits->reading &&
		    edits->reading->is_done)
			take_reading(sm, receipt);
		else if (receipt->stage == OSM_RECEIPT_SETTING && !is_reading &&
			 receipt->revision <= edits->swept_revision &&
			 receipt->sweep_number <= sm->tally.sweeps)
			join_reading(sm, receipt);
		if (receipt->stage == OSM_RECEIPT_MIRRORING)
			await_standbys(sm, receipt);
		if (!receipt->outcome)
			continue;
		g_queue_delete_link(&edits->receipts, at);
		osm_receipt_unref(receipt);
	}
	if (edits->reading && !is_reading)
		osm_pkey_reader_start(&edits->reader, edits->reading);
	else if (edits->reading && edits->reading->is_done)
		g_clear_pointer(&edits->reading, osm_pkey_reading_unref);
	if (edits->receipts.length)
		osm_timer_start(&edits->timer, OSM_MS(POLL_MS));
}

static struct osm_receipt *follow(struct osm_sm *sm,
				  struct osm_receipt *receipt)
{
	g_queue_push_tail(&sm->edits.receipts, g_rc_box_acquire(receipt));
	if (!osm_timer_running(&sm->edits.timer))
		osm_timer_start(&sm->edits.timer, OSM_MS(POLL_MS));
	return receipt;
}

bool osm_sm_takes_edits(const struct osm_sm *sm)
{
	return sm->election.role == OSM_ROLE_MASTER && osm_sm_view(sm) &&
	       sm->phase != OSM_STOPPING;
}

struct osm_receipt *osm_sm_edit(struct osm_sm *sm, const struct osm_edit *edit)
{
	struct osm_receipt *receipt = new_receipt();

	if (osm_sm_takes_edits(sm))
		osm_tenants_edit(&sm->tenants, edit, receipt);
	else
		conclude(
			receipt, OSM_EDIT_NOT_MASTER,
			"this manager does not run the subnet now; ask the master");
	return receipt->outcome ? receipt : follow(sm, receipt);
}

static void list_move(void *ports, const struct osm_seat *was,
		      const struct osm_seat *is)
{
	const struct osm_edited_port port = { .guid = is->guid,
					      .pkey = is->pkey,
					      .was = was->membership,
					      .is = is->membership };

	if (is->guid && is->pkey != IB_PKEY_DEFAULT)
		g_array_append_val(ports, port);
}

struct osm_receipt *osm_edits_follow_reload(struct osm_sm *sm,
					    const struct osm_policy *old)
{
	struct osm_receipt *receipt = new_receipt();

	sm->tenants.has_lost_edits = false;
	osm_seats_compare(osm_policy_seats(old),
			  osm_policy_seats(sm->tenants.policy), list_move,
			  receipt->ports);
	receipt->stamp = osm_charter_stamp(sm->tenants.charter);
	receipt->revision = sm->tenants.revision;
	return follow(sm, receipt);
}

void osm_edits_interrupt(struct osm_sm *sm)
{
	struct osm_receipt *receipt;

	osm_tenants_drop_draft(&sm->tenants);
	osm_timer_stop(&sm->edits.timer);
	g_clear_pointer(&sm->edits.reading, osm_pkey_reading_unref);
	while ((receipt = g_queue_pop_head(&sm->edits.receipts))) {
		conclude(
			receipt, OSM_EDIT_INTERRUPTED,
			"this manager lost the subnet meanwhile; repeat the change at the new master");
		osm_receipt_unref(receipt);
	}
}

struct osm_pkey_reading *osm_sm_audit(struct osm_sm *sm)
{
	struct osm_view *view = osm_sm_view(sm);
	struct osm_pkey_reading *reading = osm_pkey_reading_new(view);

	for (uint32_t i = 0; i < view->n_ends; i++) {
		struct osm_port *port = view->ends[i].port;

		if (!port->num)
			continue;
		osm_pkey_reading_add(reading, port);
		osm_each_vport(port, vport)
			if (osm_view_vport(view, vport))
				osm_pkey_reading_add(reading, vport);
	}
	osm_pkey_reader_start(&sm->edits.auditor, reading);
	return reading;
}

void osm_edits_init(struct osm_sm *sm)
{
	sm->edits.doubted_ports =
		g_array_new(FALSE, FALSE, sizeof(struct osm_port_ref));
	osm_timer_init(&sm->edits.timer, sm->options.clock, review, sm);
}

void osm_edits_clear(struct osm_sm *sm)
{
	osm_pkey_reader_clear(&sm->edits.reader);
	osm_pkey_reader_clear(&sm->edits.auditor);
	g_array_unref(sm->edits.doubted_ports);
}
