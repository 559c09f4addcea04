#include "complib/rate.h"

#include <glib.h>

#include "iba/smp.h"

const struct ib_speed ib_speeds[] = {
	{ "SDR", IB_SPEED_SDR, 0, 2500 },
	{ "DDR", IB_SPEED_DDR, 0, 5000 },
	{ "QDR", IB_SPEED_QDR, 0, 10000 },
	{ "FDR", 0, IB_SPEED_EXT_FDR, 14000 },
	{ "EDR", 0, IB_SPEED_EXT_EDR, 25000 },
	{ "HDR", 0, IB_SPEED_EXT_HDR, 50000 },
	{ "NDR", 0, IB_SPEED_EXT_NDR, 100000 },
	{ NULL },
};

static const uint8_t width_of_lanes[] = {
	[1] = IB_WIDTH_1X, [2] = IB_WIDTH_2X,	[4] = IB_WIDTH_4X,
	[8] = IB_WIDTH_8X, [12] = IB_WIDTH_12X,
};

const struct ib_speed *ib_best_speed(unsigned bits, unsigned ext_bits)
{
	const struct ib_speed *best = ib_speeds;

	for (const struct ib_speed *speed = ib_speeds; speed->name; speed++)
		if (speed->bit & bits || speed->ext_bit & ext_bits)
			best = speed;
	return best;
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
