/* The headers that carry a MAD over a link, in the order they come. */
#ifndef IBA_PACKET_H
#define IBA_PACKET_H

enum {
	IB_LRH_SIZE = 8,
	IB_GRH_SIZE = 40,
	IB_BTH_SIZE = 12,
	IB_DETH_SIZE = 8,
	IB_ICRC_SIZE = 4,
	IB_VCRC_SIZE = 2,
	IB_VL_MANAGEMENT = 15,
	IB_LRH_NEXT_BTH = 2,
	IB_LRH_NEXT_GRH = 3,
	IB_GRH_VERSION = 6,
	IB_GRH_NEXT_BTH = 0x1b,
	IB_OPCODE_UD_SEND = 0x64,
};

/* The length counts words of four bytes, up to and with the ICRC. */
#define IB_LRH(F)                       \
	F(U8, vl, 0, 4, DEC)            \
	F(U8, link_version, 4, 4, DEC)  \
	F(U8, sl, 8, 4, DEC)            \
	F(GAP, reserved_12, 12, 2, HEX) \
	F(U8, next_header, 14, 2, DEC)  \
	F(U16, dlid, 16, 16, DEC)       \
	F(GAP, reserved_32, 32, 5, HEX) \
	F(U16, length, 37, 11, DEC)     \
	F(U16, slid, 48, 16, DEC)

#define IB_GRH(F)                           \
	F(U8, ip_version, 0, 4, DEC)        \
	F(U8, traffic_class, 4, 8, DEC)     \
	F(U32, flow_label, 12, 20, HEX)     \
	F(U16, payload_length, 32, 16, DEC) \
	F(U8, next_header, 48, 8, HEX)      \
	F(U8, hop_limit, 56, 8, DEC)        \
	F(A8, sgid, 64, 128, GID)           \
	F(A8, dgid, 192, 128, GID)

#define IB_BTH(F)                            \
	F(U8, opcode, 0, 8, HEX)             \
	F(U8, solicited, 8, 1, DEC)          \
	F(U8, migrated, 9, 1, DEC)           \
	F(U8, pad_count, 10, 2, DEC)         \
	F(U8, transport_version, 12, 4, DEC) \
	F(U16, pkey, 16, 16, HEX)            \
	F(GAP, reserved_32, 32, 8, HEX)      \
	F(U32, dest_qp, 40, 24, DEC)         \
	F(U8, ack_request, 64, 1, DEC)       \
	F(GAP, reserved_65, 65, 7, HEX)      \
	F(U32, psn, 72, 24, DEC)

#define IB_DETH(F)                      \
	F(U32, qkey, 0, 32, HEX)        \
	F(GAP, reserved_32, 32, 8, HEX) \
	F(U32, source_qp, 40, 24, DEC)

#endif
