/* What the parts of programming offer each other. */
#ifndef OPENSM_PROGRAM_PARTS_H
#define OPENSM_PROGRAM_PARTS_H

#include "opensm/program/program.h"

/* A hash of where two attributes differ; 0 if they do not. */
uint64_t osm_difference(const uint8_t *want, const uint8_t *have);

/* In place of a status: the Set was accepted, but the answer lacks its effect.
 */
enum { OSM_SET_NOT_KEPT = 0xfffe };

/* Remembers why a Set for the port failed, for the report. 0 forgets it. */
void osm_note_refusal(struct osm_program *p, const struct osm_port *port,
		      uint16_t status);

static inline unsigned osm_planned_sm_lid(const struct osm_program *p)
{
	return p->plan->ports[p->fabric->local->id].lid;
}

/* Whether the port is in use, and the plan has a LID for each end it needs. */
bool osm_port_is_planned(const struct osm_program *p,
			 const struct osm_port *port);
/* OperationalVLs can change only in Init, so the link must go down first. */
bool osm_link_must_retrain(const struct osm_program *p,
			   const struct osm_port *port);
/* The PortInfo that the port will hold in the end, but for its state. */
void osm_port_final_info(const struct osm_program *p,
			 const struct osm_port *port, uint8_t *want);
/* Whether PortInfo is as planned, but for its state. */
bool osm_port_is_set(const struct osm_program *p, const struct osm_port *port);
unsigned osm_port_planned_vls(const struct osm_program *p,
			      const struct osm_port *port);
bool osm_port_has_planned_vls(const struct osm_program *p,
			      const struct osm_port *port);
void osm_set_port(struct osm_program *p, struct osm_port *port,
		  enum ib_port_state state);
bool osm_port_must_reregister(const struct osm_program *p,
			      const struct osm_port *port);
/* Tells the port where the SA is, and has its clients register again. */
void osm_ask_to_reregister(struct osm_program *p, struct osm_port *port);

bool osm_pkeys_are_set(const struct osm_program *p,
		       const struct osm_port *port);
void osm_revoke_pkeys(struct osm_program *p, struct osm_port *port);
/* Adds to p->withheld, after all that could be revoked has been. */
void osm_review_revoked(struct osm_program *p, struct osm_port *port);
void osm_confirm_pkeys(struct osm_program *p, struct osm_port *port);
void osm_grant_pkeys(struct osm_program *p, struct osm_port *port);
/* Limited members can reach the SA only once our port is a full member. */
void osm_promote_own_port(struct osm_program *p, struct osm_node *node);

/* Whether the port is on a trunk whose VLs keep the routes free of loops. */
bool osm_port_uses_engine_vls(const struct osm_program *p,
			      const struct osm_port *port);
void osm_set_vports(struct osm_program *p, struct osm_port *port);
void osm_set_virtualization(struct osm_program *p, struct osm_port *port);
/* Names what of the port's virtual ports is not as planned, or returns NULL. */
const char *osm_vports_shortfall(const struct osm_program *p,
				 const struct osm_port *port);

/* NULL if QoS leaves the port alone. */
const struct osm_qos_vls *osm_port_qos(const struct osm_program *p,
				       const struct osm_port *port);
bool osm_vl_tables_are_set(const struct osm_program *p,
			   const struct osm_port *port);
void osm_set_vl_tables(struct osm_program *p, struct osm_port *port);

/* Forgets the switch's blocks that the plan changes. */
void osm_compare_routes(struct osm_program *p, struct osm_node *node);
/* Makes the plan's routes the fabric's, once all switches are compared. */
void osm_commit_routes(struct osm_program *p);
/* Raises LinearFDBTop, as a switch may ignore the blocks above it. */
void osm_raise_lft_top(struct osm_program *p, struct osm_node *node);
/* One wave of the block with the SM's LID, or of all the others. */
void osm_write_routes(struct osm_program *p, struct osm_node *node,
		      bool sm_block);
/* Sets SwitchInfo if it differs; else, if `must_ask`, reads it again. */
void osm_check_switch(struct osm_program *p, struct osm_node *node,
		      bool must_ask);
void osm_switch_final_info(const struct osm_program *p,
			   const struct osm_node *node, uint8_t *want);
bool osm_switch_is_set(const struct osm_program *p,
		       const struct osm_node *node);

#endif
