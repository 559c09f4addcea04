/* With no plan to go by, a thing should be as most of its like are. */
#include "opensm/health/parts.h"

GArray *osm_samples_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct osm_sample));
}

void osm_samples_add(GArray *samples, uint64_t like, uint32_t value,
		     const void *thing)
{
	g_array_append_vals(samples, &(struct osm_sample){ like, value, thing },
			    1);
}

static int by_like_and_value(const void *a, const void *b)
{
	const struct osm_sample *x = a, *y = b;

	if (x->like != y->like)
		return x->like < y->like ? -1 : 1;
	return (x->value > y->value) - (x->value < y->value);
}

static void compare_group(struct osm_sample *group, unsigned count)
{
	for (unsigned first = 0, end = 0; first < count; first = end) {
		while (end < count && group[end].value == group[first].value)
			end++;
		for (unsigned i = first; i < end; i++) {
			group[i].usual = &group[count / 2];
			group[i].n_like = count;
			group[i].n_same = end - first;
		}
	}
}

void osm_samples_compare(GArray *samples)
{
	struct osm_sample *all = (void *)samples->data;

	g_array_sort(samples, by_like_and_value);
	for (unsigned first = 0, end = 0; first < samples->len; first = end) {
		while (end < samples->len && all[end].like == all[first].like)
			end++;
		compare_group(all + first, end - first);
	}
}

bool osm_sample_is_odd(const struct osm_sample *sample)
{
	return sample->value != sample->usual->value &&
	       4 * sample->usual->n_same >= 3 * sample->n_like;
}
