/* Notices, and the details that each trap of subnet management carries. */
#ifndef IBA_NOTICE_H
#define IBA_NOTICE_H

enum ib_trap {
	IB_TRAP_GID_IN_SERVICE = 64,
	IB_TRAP_GID_OUT_OF_SERVICE = 65,
	IB_TRAP_GROUP_CREATED = 66,
	IB_TRAP_GROUP_DELETED = 67,
	IB_TRAP_LINK_STATE = 128,
	IB_TRAP_LINK_INTEGRITY = 129,
	IB_TRAP_BUFFER_OVERRUN = 130,
	IB_TRAP_FLOW_CONTROL = 131,
	IB_TRAP_LOCAL_CHANGE = 144,
	IB_TRAP_SYSTEM_IMAGE_GUID = 145,
	IB_TRAP_BAD_M_KEY = 256,
	IB_TRAP_BAD_P_KEY = 257,
	IB_TRAP_BAD_Q_KEY = 258,
	IB_TRAP_SWITCH_BAD_P_KEY = 259,
};

enum ib_notice_type {
	IB_NOTICE_FATAL,
	IB_NOTICE_URGENT,
	IB_NOTICE_SECURITY,
	IB_NOTICE_SUBNET_MANAGEMENT,
	IB_NOTICE_INFORMATIONAL,
};

/* As an SMP carries it. The SA's form adds the issuer's GID. */
#define IB_NOTICE(F)                      \
	F(U8, is_generic, 0, 1, DEC)      \
	F(U8, type, 1, 7, DEC)            \
	F(U32, producer_type, 8, 24, DEC) \
	F(U16, trap_number, 32, 16, DEC)  \
	F(U16, issuer_lid, 48, 16, DEC)   \
	F(U8, toggle, 64, 1, DEC)         \
	F(U16, count, 65, 15, DEC)        \
	F(A8, details, 80, 432, BYTES)

/* The offsets below count from the start of `details`. */

/* Traps 64 to 67. */
#define IB_TRAP_64(F)                  \
	F(GAP, reserved_0, 0, 48, HEX) \
	F(A8, gid, 48, 128, GID)       \
	F(GAP, reserved_176, 176, 256, HEX)

#define IB_TRAP_128(F)                 \
	F(U16, switch_lid, 0, 16, DEC) \
	F(GAP, reserved_16, 16, 416, HEX)

/* Traps 129 to 131. */
#define IB_TRAP_129(F)                 \
	F(GAP, reserved_0, 0, 16, HEX) \
	F(U16, lid, 16, 16, DEC)       \
	F(U8, port, 32, 8, DEC)        \
	F(GAP, reserved_40, 40, 392, HEX)

#define IB_TRAP_144(F)                              \
	F(GAP, reserved_0, 0, 16, HEX)              \
	F(U16, lid, 16, 16, DEC)                    \
	F(GAP, reserved_32, 32, 15, HEX)            \
	F(U8, other_local_changes, 47, 1, DEC)      \
	F(U32, capability_mask, 48, 32, HEX)        \
	F(GAP, reserved_80, 80, 10, HEX)            \
	F(U8, capability_mask2_changed, 90, 1, DEC) \
	F(U8, hierarchy_info_changed, 91, 1, DEC)   \
	F(U8, sm_priority_changed, 92, 1, DEC)      \
	F(U8, speed_enabled_changed, 93, 1, DEC)    \
	F(U8, width_enabled_changed, 94, 1, DEC)    \
	F(U8, node_desc_changed, 95, 1, DEC)        \
	F(U16, capability_mask2, 96, 16, HEX)       \
	F(GAP, reserved_112, 112, 320, HEX)

#define IB_TRAP_145(F)                         \
	F(GAP, reserved_0, 0, 16, HEX)         \
	F(U16, lid, 16, 16, DEC)               \
	F(GAP, reserved_32, 32, 16, HEX)       \
	F(U64, system_image_guid, 48, 64, HEX) \
	F(GAP, reserved_112, 112, 320, HEX)

#define IB_TRAP_256(F)                        \
	F(GAP, reserved_0, 0, 16, HEX)        \
	F(U16, lid, 16, 16, DEC)              \
	F(U16, dr_slid, 32, 16, DEC)          \
	F(U8, method, 48, 8, HEX)             \
	F(GAP, reserved_56, 56, 8, HEX)       \
	F(U16, attr_id, 64, 16, HEX)          \
	F(U32, attr_mod, 80, 32, HEX)         \
	F(U64, m_key, 112, 64, HEX)           \
	F(GAP, reserved_176, 176, 8, HEX)     \
	F(U8, dr_notice, 184, 1, DEC)         \
	F(U8, dr_path_truncated, 185, 1, DEC) \
	F(U8, dr_hop_count, 186, 6, DEC)      \
	F(A8, dr_return_path, 192, 240, DEC)

/* Traps 257 and 258. */
#define IB_TRAP_257(F)                    \
	F(GAP, reserved_0, 0, 16, HEX)    \
	F(U16, lid1, 16, 16, DEC)         \
	F(U16, lid2, 32, 16, DEC)         \
	F(U32, key, 48, 32, HEX)          \
	F(U8, sl, 80, 4, DEC)             \
	F(GAP, reserved_84, 84, 4, HEX)   \
	F(U32, qp1, 88, 24, HEX)          \
	F(GAP, reserved_112, 112, 8, HEX) \
	F(U32, qp2, 120, 24, HEX)         \
	F(A8, gid1, 144, 128, GID)        \
	F(A8, gid2, 272, 128, GID)        \
	F(GAP, reserved_400, 400, 32, HEX)

#define IB_TRAP_259(F)                   \
	F(U16, data_valid, 0, 16, HEX)   \
	F(U16, lid1, 16, 16, DEC)        \
	F(U16, lid2, 32, 16, DEC)        \
	F(U16, pkey, 48, 16, HEX)        \
	F(U8, sl, 64, 4, DEC)            \
	F(GAP, reserved_68, 68, 4, HEX)  \
	F(U32, qp1, 72, 24, HEX)         \
	F(GAP, reserved_96, 96, 8, HEX)  \
	F(U32, qp2, 104, 24, HEX)        \
	F(A8, gid1, 128, 128, GID)       \
	F(A8, gid2, 256, 128, GID)       \
	F(U16, switch_lid, 384, 16, DEC) \
	F(U8, port, 400, 8, DEC)         \
	F(GAP, reserved_408, 408, 24, HEX)

#endif
