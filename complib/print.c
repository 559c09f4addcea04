#include "complib/print.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "complib/record.h"
#include "complib/text.h"

char *ib_field_text(const struct ib_wire_field *field, const void *wire)
{
	const char *bytes = (const char *)wire + field->offset / 8;
	GString *text = g_string_new(NULL);
	char gid[INET6_ADDRSTRLEN];
	g_autofree char *name = NULL;

	switch (field->format) {
	case IB_FORMAT_TEXT:
		name = g_strndup(bytes, field->count);
		osm_text_escape(text, name, "\\");
		break;
	case IB_FORMAT_GID:
		g_string_append(text,
				inet_ntop(AF_INET6, bytes, gid, sizeof(gid)));
		break;
	case IB_FORMAT_BYTES:
		for (unsigned i = 0; i < field->count; i++)
			g_string_append_printf(text, "%02x", (uint8_t)bytes[i]);
		break;
	case IB_FORMAT_DEC:
		for (unsigned i = 0; i < field->count; i++)
			g_string_append_printf(text, "%s%" PRIu64, i ? " " : "",
					       ib_field_get(field, wire, i));
		break;
	case IB_FORMAT_HEX:
		for (unsigned i = 0; i < field->count; i++)
			g_string_append_printf(text, "%s0x%0*" PRIx64,
					       i ? " " : "",
					       (field->width + 3) / 4,
					       ib_field_get(field, wire, i));
		break;
	}
	return g_string_free(text, FALSE);
}

char *ib_layout_text(const struct ib_layout *layout, const void *wire)
{
	GString *text = g_string_new(layout->name);

	g_string_append_c(text, '\n');
	for (size_t i = 0; i < layout->n_fields; i++) {
		g_autofree char *value =
			ib_field_text(&layout->fields[i], wire);

		g_string_append_printf(text, "  %-27s %s\n",
				       layout->fields[i].name, value);
	}
	return g_string_free(text, FALSE);
}

struct range {
	unsigned first, last;
	const struct ib_layout *(*layout)(void);
};

static const struct range attributes[] = {
	{ IB_SMP_NOTICE, IB_SMP_NOTICE, ib_notice_layout },
	{ IB_SMP_NODE_DESC, IB_SMP_NODE_DESC, ib_node_desc_layout },
	{ IB_SMP_NODE_INFO, IB_SMP_NODE_INFO, ib_node_info_layout },
	{ IB_SMP_SWITCH_INFO, IB_SMP_SWITCH_INFO, ib_switch_info_layout },
	{ IB_SMP_GUID_INFO, IB_SMP_GUID_INFO, ib_guid_info_layout },
	{ IB_SMP_PORT_INFO, IB_SMP_PORT_INFO, ib_port_info_layout },
	{ IB_SMP_PKEY_TABLE, IB_SMP_PKEY_TABLE, ib_pkey_block_layout },
	{ IB_SMP_SL2VL, IB_SMP_SL2VL, ib_sl2vl_layout },
	{ IB_SMP_VLARB, IB_SMP_VLARB, ib_vlarb_block_layout },
	{ IB_SMP_LFT, IB_SMP_LFT, ib_lft_block_layout },
	{ IB_SMP_MFT, IB_SMP_MFT, ib_mft_block_layout },
	{ IB_SMP_SM_INFO, IB_SMP_SM_INFO, ib_sm_info_layout },
	{ 0 },
};

static const struct range traps[] = {
	{ 64, 67, ib_trap_64_layout },
	{ 128, 128, ib_trap_128_layout },
	{ 129, 131, ib_trap_129_layout },
	{ 144, 144, ib_trap_144_layout },
	{ 145, 145, ib_trap_145_layout },
	{ 256, 256, ib_trap_256_layout },
	{ 257, 258, ib_trap_257_layout },
	{ 259, 259, ib_trap_259_layout },
	{ 0 },
};

static const struct ib_layout *look_up(const struct range *range,
				       unsigned number)
{
	while (range->layout && (number < range->first || number > range->last))
		range++;
	return range->layout ? range->layout() : NULL;
}

static unsigned dissect_notice(const uint8_t *mad, struct ib_part *parts,
			       unsigned count)
{
	const uint8_t *data = mad + parts[count - 1].offset;

	if (parts[count - 1].layout != ib_notice_layout() ||
	    !IB_GET(data, notice, is_generic))
		return count;
	parts[count] = (struct ib_part){ look_up(traps, IB_GET(data, notice,
							       trap_number)),
					 IB_AT(data, notice, details) - mad };
	return count + (parts[count].layout != NULL);
}

static unsigned dissect_sa(const uint8_t *mad, struct ib_part *parts)
{
	const struct ib_record *record =
		ib_record_of(IB_GET(mad, mad, attr_id));

	parts[0] = (struct ib_part){ ib_sa_header_layout() };
	/* A later segment of a table starts in the middle of a record. */
	if (!record || (IB_GET(mad, sa_header, rmpp_flags) & IB_RMPP_ACTIVE &&
			IB_GET(mad, sa_header, rmpp_segment) > 1))
		return 1;
	parts[1] = (struct ib_part){ record->layout(), IB_SA_HEADER_SIZE };
	if (!record->inner)
		return 2;
	parts[2] = (struct ib_part){ record->inner(),
				     IB_SA_HEADER_SIZE + record->inner_offset };
	return dissect_notice(mad, parts, 3);
}

unsigned ib_mad_dissect(const uint8_t mad[IB_MAD_SIZE],
			struct ib_part parts[IB_MOST_PARTS])
{
	switch (IB_GET(mad, mad, mgmt_class)) {
	case IB_CLASS_SMP:
		parts[0] = (struct ib_part){ ib_smp_layout() };
		break;
	case IB_CLASS_DR_SMP:
		parts[0] = (struct ib_part){ ib_dr_smp_layout() };
		break;
	case IB_CLASS_SA:
		return dissect_sa(mad, parts);
	default:
		/* Other classes give the same numbers other meanings. */
		parts[0] = (struct ib_part){ ib_mad_layout() };
		return 1;
	}
	parts[1] = (struct ib_part){ look_up(attributes,
					     IB_GET(mad, mad, attr_id)),
				     IB_OFFSET(smp, data) / 8 };
	return parts[1].layout ? dissect_notice(mad, parts, 2) : 1;
}
