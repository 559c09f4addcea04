/* What must hold for each host and its keys, in a storm and after it. */
#include "opensm/api/routes.h"
#include "tests/scenario/chaos.h"

uint16_t key_of(unsigned policy, unsigned h)
{
	return IB_PKEY_FULL | (0x10 + 2 * policy + h % 2);
}

bool holds_edited(unsigned h, unsigned e)
{
	return osm_sim_pkey_index(host(h)->port,
				  IB_PKEY_FULL | (FIRST_EDITED + e)) >= 0;
}

static void check_ban(unsigned h, unsigned e, bool has_gained)
{
	if (!c.seats[h][e].is_banned || !has_gained)
		return;
	c.stray_keys++;
	CHECK(c.expects_stray_keys, "seed %u: %s holds %#x after its removal",
	      c.seed, host(h)->port->node->id, FIRST_EDITED + e);
}

static void take_receipt(unsigned h, unsigned e)
{
	struct seat *seat = &c.seats[h][e];
	g_autoptr(osm_receipt) receipt = g_steal_pointer(&seat->removal);
	bool was_read;

	if (osm_status_of_edit(receipt->outcome) != 200 || !receipt->ports->len)
		return;
	was_read = g_array_index(receipt->ports, struct osm_edited_port, 0)
			   .outcome == OSM_PORT_DONE;
	if (!was_read && receipt->n_managers_without)
		return;
	c.bans += seat->was_added;
	seat->is_banned = true;
	seat->needs_witness = receipt->n_managers_without;
	seat->has_key = !was_read;
}

/*
 * Once a removal is acknowledged, the port never gets that key again. No
 * manager can know of a removal that it missed if the port has been down too.
 */
void watch_seats(const struct osm_sim_port *set_port)
{
	for (unsigned h = 0; h < MIN(c.hosts->len, MAX_EDITED_HOSTS); h++)
		for (unsigned e = 0; e < N_EDITED; e++) {
			struct seat *seat = &c.seats[h][e];

			if (seat->removal && seat->removal->outcome)
				take_receipt(h, e);
			if (seat->needs_witness &&
			    host(h)->port->info.state != IB_STATE_ACTIVE)
				seat->is_banned = false;
			if (!seat->is_banned ||
			    (seat->has_key && set_port != host(h)->port))
				continue;
			check_ban(h, e, !seat->has_key && holds_edited(h, e));
			seat->has_key = holds_edited(h, e);
		}
}

/* `port` is that of host `h`, or the switch's port that faces it. */
static void check_keys(const struct osm_sim_port *port, unsigned h,
		       unsigned policies)
{
	/* Virtual ports come in pairs, with one in each partition. */
	bool is_shared =
		osm_sim_is_switch(port->node) && osm_sim_num_vports(port->peer);

	for (unsigned i = 0; i < osm_sim_pkey_capacity(port); i++) {
		uint16_t key = osm_sim_pkey(port, i);
		bool given =
			!(key & IB_PKEY_BASE) || key == 0xffff ||
			(is_shared &&
			 (key & IB_PKEY_BASE) - FIRST_EDITED + 0U < N_EDITED);

		for (unsigned e = 0; h < MAX_EDITED_HOSTS && e < N_EDITED; e++)
			given |= c.seats[h][e].was_added &&
				 key == (IB_PKEY_FULL | (FIRST_EDITED + e));
		for (unsigned policy = 0; policy < N_POLICIES; policy++)
			given |= policies >> policy & 1 &&
				 (key == key_of(policy, h) ||
				  (is_shared && key == key_of(policy, h + 1)));
		c.stray_keys += !given;
		if (!given && !c.expects_stray_keys)
			CHECK(false, "seed %u: %s port %u holds %#x", c.seed,
			      port->node->id, port->num, key);
	}
}

/*
 * The simulator may repeat a Set that was answered long ago. No cable does
 * that, and the kernel would hide it, so a manager cannot answer for it.
 */
static void excuse_replay(const struct osm_sim_smp *smp)
{
	uint64_t tid = IB_GET(smp->response, mad, tid);

	if (g_hash_table_add(c.pkey_sets, g_memdup2(&tid, sizeof(tid))) ||
	    osm_clock_now(c.w->clock) > c.duplicates_until)
		return;
	for (unsigned h = 0; h < MIN(c.hosts->len, MAX_EDITED_HOSTS); h++)
		for (unsigned e = 0; smp->port == host(h)->port && e < N_EDITED;
		     e++) {
			struct seat *seat = &c.seats[h][e];

			if (!holds_edited(h, e))
				continue;
			seat->is_banned = false;
			g_clear_pointer(&seat->removal, osm_receipt_unref);
		}
}

void watch_keys(const struct osm_sim_smp *smp)
{
	const struct osm_sim_port *port = NULL;

	if (smp->attr_id == IB_SMP_PKEY_TABLE)
		port = smp->port;
	else if (smp->attr_id == IB_SMP_VPORT_PKEY_TABLE)
		port = osm_sim_vport(smp->port, smp->attr_mod >> 16);
	for (unsigned h = 0;
	     port && smp->method == IB_METHOD_SET && h < c.hosts->len; h++)
		if (port == host(h)->port)
			check_keys(port, h, c.allowed);
	if (port && smp->method == IB_METHOD_SET)
		excuse_replay(smp);
	watch_seats(port);
}

bool host_is_served(unsigned h, unsigned policies)
{
	struct osm_sim_port *port = host(h)->port;
	struct osm_sim_port *fence =
		(port->physical ? port->physical : port)->peer;
	struct osm_sim_packet to_host = { .dlid = osm_sim_lid(port),
					  .dguid = port->guid,
					  .pkey = 0xffff };
	struct osm_sim_packet packet = { .dlid = host(h)->mlids[0],
					 .pkey = 0xffff };
	uint16_t key = key_of(g_bit_nth_lsf(policies, -1), h);
	g_autoptr(GPtrArray) reached = g_ptr_array_new();

	check_keys(port, h, policies);
	check_keys(fence, h, policies);
	for (unsigned e = 0; h < MAX_EDITED_HOSTS && e < N_EDITED; e++)
		check_ban(h, e, holds_edited(h, e));
	return CHECK(osm_sim_pkey_index(port, key) >= 0 &&
			     osm_sim_pkey_index(fence, key) >= 0,
		     "%s lacks the key %#x", port->node->id, key) &&
	       CHECK(!osm_sim_trace(host(0)->port, &to_host, NULL),
		     "%s has no route", port->node->id) &&
	       CHECK(ipoib_is_up(host(h)), "%s cannot reach the SA",
		     port->node->id) &&
	       CHECK(osm_sim_flood(port, &packet, reached), "%s floods a loop",
		     port->node->id) &&
	       CHECK(reached->len == c.hosts->len - 1,
		     "%s reaches %u of %u hosts by %#x", port->node->id,
		     reached->len, c.hosts->len - 1, packet.dlid);
}
