/* The rules that all queries share: visibility, selectors and the reply. */
#include "opensm/sa/parts.h"

enum { MAX_REPLY_BYTES = 64 << 20 };

size_t osm_query_stride(const struct osm_query *q)
{
	return (q->record->layout()->size + 7) / 8 * 8;
}

static bool is_table(const struct osm_query *q)
{
	return q->method == IB_METHOD_GET_TABLE ||
	       q->method == IB_METHOD_GET_MULTI;
}

uint8_t *osm_query_add(struct osm_query *q, const uint8_t *record)
{
	size_t size = q->record->layout()->size, stride = osm_query_stride(q),
	       at = q->reply->len;

	if (!q->status && q->count && !is_table(q))
		q->status = IB_SA_TOO_MANY_RECORDS;
	if (!q->status && at + stride > MAX_REPLY_BYTES)
		q->status = IB_SA_NO_RESOURCES;
	if (q->status)
		return NULL;
	q->count++;
	g_byte_array_set_size(q->reply, at + stride);
	memset(q->reply->data + at + size, 0, stride - size);
	return memcpy(q->reply->data + at, record, size);
}

uint8_t *osm_query_offer(struct osm_query *q, const uint8_t *record)
{
	return ib_record_matches(q->record, q->mask, record, q->wanted)
		       ? osm_query_add(q, record)
		       : NULL;
}

void osm_query_finish(struct osm_query *q)
{
	size_t used = q->reply->len;
	uint8_t *mad;

	if ((!q->status && !q->count) || q->status == IB_SA_NO_RECORDS)
		q->status = is_table(q) ? 0 : IB_SA_NO_RECORDS;
	if (q->status || !is_table(q))
		g_byte_array_set_size(q->reply, IB_MAD_SIZE);
	mad = q->reply->data;
	memcpy(mad, q->mad, q->status ? IB_MAD_SIZE : IB_SA_HEADER_SIZE);
	memset(mad + IB_MAD_HEADER_SIZE, 0,
	       IB_OFFSET(sa_header, component_mask) / 8 - IB_MAD_HEADER_SIZE);
	IB_SET(mad, mad, method,
	       IB_METHOD_RESPONSE | (q->method == IB_METHOD_SET ? IB_METHOD_GET
								: q->method));
	IB_SET(mad, mad, status, q->status);
	if (q->status)
		return;
	IB_SET(mad, sa_header, attr_offset,
	       q->count ? osm_query_stride(q) / 8 : 0);
	memset(mad + used, 0, q->reply->len - used);
	if (is_table(q)) {
		IB_SET(mad, sa_header, rmpp_version, IB_RMPP_VERSION);
		IB_SET(mad, sa_header, rmpp_type, IB_RMPP_DATA);
		IB_SET(mad, sa_header, rmpp_flags, IB_RMPP_ACTIVE);
	}
}

bool osm_query_sees(const struct osm_query *q, const struct osm_end *end)
{
	return q->trusted || end == q->asker ||
	       (end && osm_ends_key(q->asker, end));
}

bool osm_query_shares(const struct osm_query *q, const struct osm_end *end,
		      uint16_t pkey)
{
	uint16_t own = osm_end_key(q->asker, pkey),
		 theirs = end ? osm_end_key(end, pkey) : 0;

	return q->trusted ||
	       (own && theirs &&
		(end == q->asker || (own | theirs) & IB_PKEY_FULL));
}

unsigned osm_quality_amount(enum osm_quality quality, unsigned code)
{
	return quality == OSM_RATE ? ib_rate_mbps(code) : code;
}

bool osm_quality_is_valid(enum osm_quality quality, uint8_t byte)
{
	unsigned amount = osm_quality_amount(quality, OSM_CODE(byte));

	return quality == OSM_LIFE || byte >> 6 == IB_BEST ||
	       (amount && (quality == OSM_RATE || amount <= IB_MTU_4096));
}

bool osm_quality_select(enum osm_quality quality, uint8_t byte, uint8_t *code)
{
	unsigned have = osm_quality_amount(quality, *code);
	unsigned want = osm_quality_amount(quality, OSM_CODE(byte));

	switch ((enum ib_selector)(byte >> 6)) {
	case IB_MORE_THAN:
		return have > want;
	case IB_LESS_THAN:
		if (have >= want && want)
			*code = quality == OSM_RATE
					? ib_rate_code(want - 1,
						       MAX(OSM_CODE(byte),
							   IB_RATE_LAST_OF_EDR))
					: want - 1;
		return want && (*code || quality == OSM_LIFE);
	case IB_EXACTLY:
		*code = have >= want ? OSM_CODE(byte) : *code;
		return have >= want;
	case IB_BEST:
		break;
	}
	return true;
}

void osm_qualities_of(const struct osm_view *view, const struct osm_hop *limit,
		      uint8_t codes[OSM_N_QUALITIES])
{
	const struct osm_config *config = view->settings.config;

	codes[OSM_MTU] = limit->mtu;
	codes[OSM_RATE] = ib_rate_code(
		limit->mbps, config->use_original_extended_sa_rates_only
				     ? IB_RATE_LAST_OF_EDR
				     : IB_RATE_LAST);
	codes[OSM_LIFE] = config->subnet_timeout;
}

struct osm_label osm_quality_label(enum osm_quality quality, uint8_t byte)
{
	static const char *const selectors[] = { "more than ", "less than ", "",
						 "" };
	static const char *const names[] = { "an MTU", "a rate", "a lifetime" };
	static const char *const units[] = { "bytes", "Gb/s", "ms" };
	double power = (double)(UINT64_C(1) << OSM_CODE(byte));
	const double amounts[] = { 128 * power,
				   ib_rate_mbps(OSM_CODE(byte)) / 1e3,
				   0.004096 * power };
	struct osm_label label;

	g_snprintf(label.text, sizeof(label.text), "%s of %s%g %s",
		   names[quality], selectors[byte >> 6], amounts[quality],
		   units[quality]);
	return label;
}
