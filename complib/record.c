#include "complib/record.h"

#include <glib.h>

#define HOLDS(layout, field, inner) \
	ib_##layout##_layout, ib_##inner##_layout, IB_OFFSET(layout, field) / 8

static const struct ib_record records[] = {
	{ IB_SA_PATH, ib_path_record_layout },
	{ IB_SA_MEMBER, ib_member_record_layout },
	{ IB_SA_CLASS_PORT_INFO, ib_class_port_info_layout },
	{ IB_SA_NOTICE, HOLDS(sa_notice, notice, notice) },
	{ IB_SA_INFORM_INFO, ib_inform_info_layout },
	{ IB_SA_NODE, HOLDS(node_record, info, node_info), 2 },
	{ IB_SA_PORT, HOLDS(port_record, info, port_info), 3 },
	{ IB_SA_SL2VL, HOLDS(sl2vl_record, table, sl2vl) },
	{ IB_SA_SWITCH, HOLDS(switch_record, info, switch_info), 2 },
	{ IB_SA_LFT, HOLDS(lft_record, table, lft_block) },
	{ IB_SA_MFT, HOLDS(mft_record, table, mft_block) },
	{ IB_SA_SM, HOLDS(sm_record, info, sm_info), 2 },
	{ IB_SA_LINK, ib_link_record_layout },
	{ IB_SA_GUIDS, ib_guid_record_layout },
	{ IB_SA_SERVICE, ib_service_record_layout },
	{ IB_SA_PKEYS, HOLDS(pkey_record, table, pkey_block) },
	{ IB_SA_VLARB, HOLDS(vlarb_record, table, vlarb_block) },
	{ IB_SA_MULTIPATH, ib_multipath_record_layout },
	{ IB_SA_INFORM, HOLDS(inform_record, info, inform_info), 3 },
};

const struct ib_record *ib_record_of(uint16_t attr_id)
{
	for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
		if (records[i].attr_id == attr_id)
			return &records[i];
	return NULL;
}

static bool is_chosen(const struct ib_wire_field *field, unsigned index,
		      uint64_t mask)
{
	bool numbers = field->format == IB_FORMAT_DEC ||
		       field->format == IB_FORMAT_HEX;

	return field->component &&
	       mask >> (field->component - 1 + (numbers ? index : 0)) & 1;
}

static bool layout_matches(const struct ib_layout *layout, uint64_t mask,
			   const uint8_t *a, const uint8_t *b)
{
	for (size_t n = 0; mask && n < layout->n_fields; n++) {
		const struct ib_wire_field *f = &layout->fields[n];

		for (unsigned i = 0; f->component && i < f->count; i++)
			if (is_chosen(f, i, mask) &&
			    ib_field_get(f, a, i) != ib_field_get(f, b, i))
				return false;
	}
	return true;
}

bool ib_record_matches(const struct ib_record *record, uint64_t mask,
		       const uint8_t *a, const uint8_t *b)
{
	return layout_matches(record->layout(), mask, a, b) &&
	       (!record->inner ||
		layout_matches(record->inner(), mask >> record->inner_bit,
			       a + record->inner_offset,
			       b + record->inner_offset));
}

void ib_record_copy(const struct ib_record *record, uint64_t mask, uint8_t *to,
		    const uint8_t *from)
{
	const struct ib_layout *layout = record->layout();

	for (size_t n = 0; n < layout->n_fields; n++) {
		const struct ib_wire_field *f = &layout->fields[n];

		for (unsigned i = 0; i < f->count; i++)
			if (is_chosen(f, i, mask))
				ib_field_set(f, to, i,
					     ib_field_get(f, from, i));
	}
}
