#include "opensm/fault/fault.h"

#include "complib/each.h"

struct osm_faults {
	struct osm_clock *clock;
	struct osm_log *log;
	GPtrArray *found[OSM_N_CHECKS]; /* Of osm_faults, in order of report. */
};

static void free_fault(void *data)
{
	struct osm_fault *fault = data;

	if (fault)
		g_free(fault->message);
	g_free(fault);
}

static void report_log_faults(void *faults, struct osm_notes *notes)
{
	osm_faults_report(faults, OSM_CHECK_LOG, notes);
}

struct osm_faults *osm_faults_new(struct osm_clock *clock, struct osm_log *log)
{
	struct osm_faults *faults = g_new(struct osm_faults, 1);

	faults->clock = clock;
	faults->log = log;
	for (enum osm_check check = 0; check < OSM_N_CHECKS; check++)
		faults->found[check] =
			g_ptr_array_new_with_free_func(free_fault);
	osm_log_watch(log, report_log_faults, faults);
	return faults;
}

void osm_faults_free(struct osm_faults *faults)
{
	if (!faults)
		return;
	osm_log_watch(faults->log, NULL, NULL);
	for (enum osm_check check = 0; check < OSM_N_CHECKS; check++)
		g_ptr_array_unref(faults->found[check]);
	g_free(faults);
}

static guint hash_identity(const void *data)
{
	const struct osm_fault *fault = data;

	return g_str_hash(fault->kind) + fault->subject.port +
	       g_int64_hash(&fault->subject.node_guid) * 257;
}

static gboolean same_identity(const void *a, const void *b)
{
	const struct osm_fault *x = a, *y = b;

	return g_str_equal(x->kind, y->kind) &&
	       x->subject.node_guid == y->subject.node_guid &&
	       x->subject.port == y->subject.port;
}

/* One report of a check, beside what that check had found before. */
struct report {
	struct osm_faults *faults;
	GPtrArray *found;
	GHashTable *known, *logged;
};

/* Takes the message. */
static void add(struct report *r, const char *kind, struct osm_port_ref subject,
		enum osm_level level, char *message)
{
	struct osm_fault *fault = g_new(struct osm_fault, 1);
	const struct osm_fault *earlier;

	*fault = (struct osm_fault){ .kind = kind,
				     .subject = subject,
				     .level = level,
				     .message = message };
	earlier = g_hash_table_lookup(r->known, fault);
	fault->since =
		earlier ? earlier->since : osm_clock_date(r->faults->clock);
	g_ptr_array_add(r->found, fault);
	if (g_hash_table_add(r->logged, message))
		osm_log_event(r->faults->log, level, kind, "%s", message);
}

/*
 * One rule can overfill the P_Key table of every port. So each port's note is
 * kept only as a detail, and one fault with no subject counts them.
 */
static bool is_counted(const char *kind)
{
	return g_str_equal(kind, "partitions.full");
}

static void add_count(struct report *r)
{
	const struct osm_fault *first = NULL;
	unsigned count = 0;

	osm_each_pointer(r->found, const struct osm_fault, fault)
		if (is_counted(fault->kind) && !count++)
			first = fault;
	if (first)
		add(r, first->kind, (struct osm_port_ref){ 0 }, OSM_LOG_ERROR,
		    g_strdup_printf("%s Tables that are too small: %u.",
				    first->message, count));
}

void osm_faults_report_on(struct osm_faults *faults, enum osm_check check,
			  GHashTable *node_guids, struct osm_notes *notes)
{
	g_autoptr(GPtrArray) before = faults->found[check];
	g_autoptr(GHashTable) known =
		g_hash_table_new(hash_identity, same_identity);
	g_autoptr(GHashTable) logged =
		g_hash_table_new(g_str_hash, g_str_equal);
	struct report r = { .faults = faults,
			    .found = g_ptr_array_new_with_free_func(free_fault),
			    .known = known,
			    .logged = logged };

	faults->found[check] = r.found;
	for (unsigned i = 0; i < before->len; i++) {
		struct osm_fault *fault = before->pdata[i];
		bool is_count = is_counted(fault->kind) &&
				fault->level == OSM_LOG_ERROR;

		g_hash_table_add(known, fault);
		g_hash_table_add(logged, fault->message);
		if (node_guids && !is_count &&
		    !g_hash_table_contains(node_guids,
					   &fault->subject.node_guid))
			g_ptr_array_add(r.found,
					g_steal_pointer(&before->pdata[i]));
	}
	for (unsigned i = 0; notes && i < notes->count; i++) {
		const struct osm_note *note = &notes->at[i];

		add(&r, note->event, note->subject,
		    is_counted(note->event) ? OSM_LOG_VERBOSE : note->level,
		    g_strdup(note->text));
	}
	add_count(&r);
	if (notes)
		osm_notes_clear(notes);
}

void osm_faults_report(struct osm_faults *faults, enum osm_check check,
		       struct osm_notes *notes)
{
	osm_faults_report_on(faults, check, NULL, notes);
}

static const struct osm_fault *fault_at(const struct osm_faults *faults,
					enum osm_check check, unsigned index)
{
	const GPtrArray *found = faults->found[check];

	return index < found->len ? found->pdata[index] : NULL;
}

unsigned osm_faults_count(const struct osm_faults *faults, enum osm_check check,
			  enum osm_level level)
{
	const struct osm_fault *fault;
	unsigned count = 0;

	for (unsigned i = 0; (fault = fault_at(faults, check, i)); i++)
		count += fault->level <= level;
	return count;
}

const struct osm_fault *osm_faults_first(const struct osm_faults *faults,
					 enum osm_check check,
					 enum osm_level level)
{
	const struct osm_fault *fault;

	for (unsigned i = 0; (fault = fault_at(faults, check, i)); i++)
		if (fault->level <= level)
			break;
	return fault;
}

GPtrArray *osm_faults_list(const struct osm_faults *faults)
{
	GPtrArray *list = g_ptr_array_new();
	const struct osm_fault *fault;

	for (enum osm_level level = OSM_LOG_ERROR; level <= OSM_LOG_WARNING;
	     level++)
		for (enum osm_check check = 0; check < OSM_N_CHECKS; check++)
			for (unsigned i = 0;
			     (fault = fault_at(faults, check, i)); i++)
				if (fault->level == level)
					g_ptr_array_add(list, (void *)fault);
	return list;
}
