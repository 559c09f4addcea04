#include "complib/rate.h"

#include <glib.h>

#include "iba/smp.h"

const struct ib_speed ib_speeds[] = {
	{ "SDR", 2500, .bit = IB_SPEED_SDR },
	{ "DDR", 5000, .bit = IB_SPEED_DDR },
	{ "QDR", 10000, .bit = IB_SPEED_QDR },
	{ "FDR10", 10000, .bit = IB_SPEED_QDR,
	  .mlnx_bit = IB_SPEED_MLNX_FDR10 },
	{ "FDR", 14000, .ext_bit = IB_SPEED_EXT_FDR },
	{ "EDR", 25000, .ext_bit = IB_SPEED_EXT_EDR },
	{ "HDR", 50000, .ext_bit = IB_SPEED_EXT_HDR },
	{ "NDR", 100000, .ext_bit = IB_SPEED_EXT_NDR },
	{ "XDR", 200000, .ext2_bit = IB_SPEED_EXT2_XDR },
	{ NULL },
};

static const uint8_t width_of_lanes[] = {
	[1] = IB_WIDTH_1X, [2] = IB_WIDTH_2X,	[4] = IB_WIDTH_4X,
	[8] = IB_WIDTH_8X, [12] = IB_WIDTH_12X,
};

const struct ib_speed *ib_fastest_speed(struct ib_speed_bits of)
{
	const struct ib_speed *best = ib_speeds;

	for (const struct ib_speed *speed = ib_speeds; speed->name; speed++)
		if (speed->mlnx_bit
			    ? speed->mlnx_bit & of.mlnx
			    : speed->bit & of.base || speed->ext_bit & of.ext ||
				      speed->ext2_bit & of.ext2)
			best = speed;
	return best;
}

const struct ib_speed *ib_best_speed(unsigned bits, unsigned ext_bits)
{
	return ib_fastest_speed(
		(struct ib_speed_bits){ .base = bits, .ext = ext_bits });
}

const struct ib_speed *ib_speed_by_name(const char *name)
{
	for (const struct ib_speed *speed = ib_speeds; speed->name; speed++)
		if (!g_ascii_strcasecmp(name, speed->name))
			return speed;
	return NULL;
}

unsigned ib_most_lanes(unsigned width_bits)
{
	unsigned lanes = G_N_ELEMENTS(width_of_lanes) - 1;

	while (lanes > 1 && !(width_of_lanes[lanes] & width_bits))
		lanes--;
	return lanes;
}

uint8_t ib_width_bit(unsigned lanes)
{
	return lanes < G_N_ELEMENTS(width_of_lanes) ? width_of_lanes[lanes] : 0;
}

/* Fastest first, in steps of 500 Mb/s. */
static const struct {
	uint16_t steps;
	uint8_t code;
} rates[] = { { 4800, 26 }, { 3200, 25 }, { 2400, 24 }, { 1600, 23 },
	      { 1200, 22 }, { 800, 21 },  { 600, 18 },	{ 400, 17 },
	      { 336, 14 },  { 240, 10 },  { 224, 13 },	{ 200, 16 },
	      { 160, 9 },   { 120, 8 },	  { 112, 12 },	{ 100, 20 },
	      { 80, 7 },    { 60, 4 },	  { 56, 19 },	{ 50, 15 },
	      { 40, 6 },    { 28, 11 },	  { 20, 3 },	{ 10, 5 },
	      { 5, 2 } };

unsigned ib_rate_mbps(unsigned code)
{
	for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
		if (rates[i].code == code)
			return rates[i].steps * 500U;
	return 0;
}

uint8_t ib_rate_code(unsigned mbps, unsigned last)
{
	for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
		if (rates[i].steps * 500U <= mbps && rates[i].code <= last)
			return rates[i].code;
	return 0;
}
