/* P_Key tables: all that is taken away goes before anything is given. */
#include <string.h>

#include "opensm/fabric/vports.h"
#include "opensm/program/parts.h"

enum { PKEY_AFTER_RESET = IB_PKEY_FULL | IB_PKEY_DEFAULT };

static unsigned entries_in_use(const struct osm_program *p,
			       const struct osm_port *port)
{
	return MIN(MAX(port->n_pkeys, p->plan->ports[port->id].n_pkeys),
		   osm_port_pkey_capacity(port));
}

/* What is left of an entry once its rights are no more than the plan's. */
static uint16_t revoked(const struct osm_program *p,
			const struct osm_port *port, unsigned index)
{
	uint16_t held = osm_port_pkey(port, index);
	uint16_t want = osm_plan_pkey(p->plan, port, index);

	if (!held || !((held ^ want) & IB_PKEY_BASE))
		return held & want;
	/* A key that only moves to another index stays until it has. */
	for (unsigned i = 0; i < p->plan->ports[port->id].n_pkeys; i++)
		if (!((held ^ osm_plan_pkey(p->plan, port, i)) & IB_PKEY_BASE))
			return held & osm_plan_pkey(p->plan, port, i);
	return 0;
}

static uint16_t granted(const struct osm_program *p,
			const struct osm_port *port, unsigned index)
{
	uint16_t want = osm_plan_pkey(p->plan, port, index);

	return osm_bit_test(p->withheld, want & IB_PKEY_BASE)
		       ? revoked(p, port, index)
		       : want;
}

/* The entry as it is, with any rights that it gains in the default partition.
 */
static uint16_t promoted(const struct osm_program *p,
			 const struct osm_port *port, unsigned index)
{
	uint16_t held = osm_port_pkey(port, index);
	uint16_t want = osm_plan_pkey(p->plan, port, index);

	if ((want & IB_PKEY_BASE) != IB_PKEY_DEFAULT ||
	    (held && (held & IB_PKEY_BASE) != IB_PKEY_DEFAULT))
		return held;
	return held | want;
}

typedef uint16_t pkey_entry(const struct osm_program *p,
			    const struct osm_port *port, unsigned index);

static void take_block(struct osm_program *p, const struct osm_smp *smp,
		       pkey_entry *entry)
{
	struct osm_port *port = smp->subject;
	unsigned block = smp->attr_mod & 0xffff;
	unsigned first = block * IB_PKEY_BLOCK_SIZE;

	if (smp->timeouts || p->follows_another) {
		osm_physical_port(port)->pkeys_doubtful = true;
		p->needs_audit = true;
	}
	if (smp->status) {
		port->pkeys_known = false;
		if (port->vport_index)
			osm_physical_port(port)->vports->fresh = false;
		/* If its agent has hung, no later round should wait for it. */
		else if (smp->status == OSM_SMP_SILENCE &&
			 osm_is_end_port(port))
			port->fresh = false;
		osm_note_refusal(p, port, smp->status);
		return;
	}
	osm_port_take_pkeys(port, block, smp->data);
	for (unsigned i = first; i < first + IB_PKEY_BLOCK_SIZE; i++)
		if (osm_port_pkey(port, i) != entry(p, port, i))
			osm_note_refusal(p, port, OSM_SET_NOT_KEPT);
}

static void block_was_revoked(void *data, const struct osm_smp *smp)
{
	take_block(data, smp, revoked);
}

static void block_was_granted(void *data, const struct osm_smp *smp)
{
	take_block(data, smp, granted);
}

static void write_table(struct osm_program *p, struct osm_port *port,
			pkey_entry *entry)
{
	unsigned used = port->pkeys_known ? entries_in_use(p, port) : 0;

	for (unsigned first = 0; first < used; first += IB_PKEY_BLOCK_SIZE) {
		uint8_t block[IB_SMP_DATA_SIZE] = { 0 };
		struct osm_smp smp;
		bool differs = false;

		for (unsigned i = first;
		     i < MIN(used, first + IB_PKEY_BLOCK_SIZE); i++) {
			uint16_t key = entry(p, port, i);

			ib_set_bits(block, 16 * (i - first), 16, key);
			differs |= key != osm_port_pkey(port, i);
		}
		if (!differs)
			continue;
		smp = osm_port_smp(port, IB_SMP_PKEY_TABLE,
				   entry == revoked ? block_was_revoked
						    : block_was_granted);
		smp.method = IB_METHOD_SET;
		smp.attr_mod += first / IB_PKEY_BLOCK_SIZE;
		memcpy(smp.data, block, sizeof(block));
		p->writes.pkey_blocks++;
		osm_transport_send(p->transport, &smp);
	}
}

void osm_revoke_pkeys(struct osm_program *p, struct osm_port *port)
{
	if (osm_port_is_live(port))
		write_table(p, port, revoked);
}

void osm_grant_pkeys(struct osm_program *p, struct osm_port *port)
{
	write_table(p, port, granted);
}

static void block_was_reread(void *data, const struct osm_smp *smp)
{
	struct osm_port *port = smp->subject;

	if (smp->status) {
		port->pkeys_known = false;
		osm_note_refusal(data, port, smp->status);
	} else {
		osm_port_take_pkeys(port, smp->attr_mod, smp->data);
	}
}

/*
 * A host may reboot after we read its keys and before we arm it. Its port is in
 * Init both times, so only the lost keys show that. Keys that already look
 * right are therefore read again once the port is Armed.
 */
void osm_confirm_pkeys(struct osm_program *p, struct osm_port *port)
{
	struct osm_smp smp;

	if (osm_is_switch(port->node) || !port->pkeys_known ||
	    osm_port_state(port) != IB_STATE_ARMED ||
	    (port->n_pkeys == 1 && port->pkeys[0] == PKEY_AFTER_RESET))
		return;
	/* Its only block is about to be written. */
	if (entries_in_use(p, port) <= IB_PKEY_BLOCK_SIZE &&
	    !osm_pkeys_are_set(p, port))
		return;
	smp = osm_port_smp(port, IB_SMP_PKEY_TABLE, block_was_reread);
	for (unsigned i = 0; i < port->n_pkeys;
	     i += IB_PKEY_BLOCK_SIZE, smp.attr_mod++)
		osm_transport_send(p->transport, &smp);
}

void osm_promote_own_port(struct osm_program *p, struct osm_node *node)
{
	struct osm_port *local = p->fabric->local;

	if (node != local->node)
		return;
	write_table(p, local, promoted);
	if (local->peer && osm_is_switch(local->peer->node))
		write_table(p, local->peer, promoted);
}

static bool holds_too_much(const struct osm_program *p,
			   const struct osm_port *port, unsigned index)
{
	/* No port comes up without the default key, so that is not withheld. */
	return revoked(p, port, index) != port->pkeys[index] &&
	       (port->pkeys[index] & IB_PKEY_BASE) != IB_PKEY_DEFAULT;
}

/* Whether the switch in front of the port stops what the port should not do. */
static bool is_fenced(const struct osm_program *p, const struct osm_port *port)
{
	const struct osm_port *fence = port->peer;

	if (!fence || !fence->pkeys_known ||
	    !OSM_PORT(fence, enforce_inbound) ||
	    !OSM_PORT(fence, enforce_outbound))
		return false;
	for (unsigned i = 0; i < fence->n_pkeys; i++)
		if (holds_too_much(p, fence, i))
			return false;
	return true;
}

void osm_review_revoked(struct osm_program *p, struct osm_port *port)
{
	if (!osm_is_end_port(port) || !osm_port_is_live(port))
		return;
	for (unsigned i = 0; i < port->n_pkeys; i++) {
		if (!holds_too_much(p, port, i) || is_fenced(p, port))
			continue;
		osm_bit_set(p->withheld, port->pkeys[i] & IB_PKEY_BASE);
		p->unfinished++;
		osm_note_about(
			&p->faults, osm_port_ref_of(port), OSM_LOG_ERROR,
			"partitions.withheld",
			"%s could not be made to give up the P_Key 0x%04x, so that partition gets no new member. Unplug the port, or make it answer.",
			osm_port_label(port).text, port->pkeys[i]);
	}
}

bool osm_pkeys_are_set(const struct osm_program *p, const struct osm_port *port)
{
	for (unsigned i = entries_in_use(p, port); i--;)
		if (osm_port_pkey(port, i) != osm_plan_pkey(p->plan, port, i))
			return false;
	return port->pkeys_known || !osm_port_pkey_capacity(port);
}
