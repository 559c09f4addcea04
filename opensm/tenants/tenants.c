/* How a new charter comes into force: by edits, by a file, or from a master. */
#include <errno.h>

#include "opensm/tenants/parts.h"

/* The open default has the text of a rule, but nobody has stated it. */
static const char *text_of(const struct osm_policy *file)
{
	return osm_policy_is_stated(file) ? osm_policy_text(file) : "";
}

static uint32_t digest_of(const struct osm_policy *file)
{
	return osm_digest("%s", osm_policy_text(file));
}

struct osm_policy *osm_tenants_file(const struct osm_tenants *t)
{
	return osm_charter_file(t->charter);
}

static bool has_same_file(const osm_charter *a, const osm_charter *b)
{
	unsigned i = osm_charter_seek(a, OSM_FILE, 0);
	unsigned j = osm_charter_seek(b, OSM_FILE, 0);
	unsigned count = osm_charter_seek(a, OSM_WORD + 1, 0) - i;

	if (count != osm_charter_seek(b, OSM_WORD + 1, 0) - j)
		return false;
	while (count--)
		if (a->pdata[i + count] != b->pdata[j + count] &&
		    !osm_clauses_agree(a->pdata[i + count],
				       b->pdata[j + count]))
			return false;
	return true;
}

/*
 * Until it is ruled out, a file that is due stands in for the charter's. So
 * does an equal one, as it knows its lines and columns.
 */
static void compile_file(struct osm_tenants *t)
{
	struct osm_policy *file = osm_tenants_file(t);

	if (!file || (t->own.is_due && t->own.rules) ||
	    (t->own.rules && g_str_equal(text_of(file), text_of(t->own.rules))))
		file = t->own.rules;
	osm_policy_unref(t->file);
	t->file = osm_policy_ref(file);
	osm_policy_unref(t->bound_file);
	t->bound_file = osm_charter_compile_file(t->charter, file);
	file = osm_tenants_file(t);
	t->file_digest = file ? digest_of(file) : t->own.digest;
	if (t->own.digest == t->file_digest)
		t->own.digest_when_in_force = t->own.digest;
}

/* `old` is the charter before, or NULL if our own file has changed. */
static void compile(struct osm_tenants *t, const osm_charter *old)
{
	if (!old || !has_same_file(old, t->charter))
		compile_file(t);
	osm_policy_unref(t->policy);
	t->policy = osm_charter_compile(t->charter, t->file);
}

static void store(struct osm_tenants *t, bool is_logged)
{
	t->revision++;
	if (is_logged)
		osm_log_notes(t->log, &t->record);
	osm_tenants_save_record(t);
	osm_notes_clear(&t->record);
	osm_tenants_save(t);
}

static void put_in_force(struct osm_tenants *t, bool is_logged)
{
	store(t, is_logged);
	t->changed(t->data);
}

static void commit_draft(void *data)
{
	struct osm_tenants *t = data;
	g_autoptr(osm_charter) old = NULL;

	if (!t->draft)
		return;
	old = t->charter;
	t->charter = g_steal_pointer(&t->draft);
	/* The disk works while we compile. */
	store(t, true);
	compile(t, old);
	t->changed(t->data);
}

void osm_tenants_propose(struct osm_tenants *t, osm_charter *draft)
{
	g_clear_pointer(&t->draft, g_ptr_array_unref);
	t->draft = draft;
	if (t->saved_revision == t->revision &&
	    !osm_timer_running(&t->commit_timer))
		osm_timer_start(&t->commit_timer, 0);
}

void osm_tenants_drop_draft(struct osm_tenants *t)
{
	g_clear_pointer(&t->draft, g_ptr_array_unref);
	osm_notes_clear(&t->record);
}

osm_charter *osm_tenants_amend(struct osm_tenants *t)
{
	commit_draft(t);
	return osm_charter_copy(t->charter);
}

static void enact(struct osm_tenants *t, osm_charter *charter, const char *who,
		  bool is_logged)
{
	g_autoptr(osm_charter) old = t->charter;
	g_autoptr(osm_policy) old_policy = osm_charter_compile(old, NULL);

	t->charter = charter;
	compile(t, NULL);
	if (who)
		osm_record_difference(t, old_policy, who);
	put_in_force(t, is_logged && osm_charter_file(old));
}

void osm_tenants_enact(struct osm_tenants *t, osm_charter *charter,
		       const char *who)
{
	enact(t, charter, who, true);
}

static bool check_owners(const osm_charter *charter,
			 const struct osm_policy *file, GError **error)
{
	const GArray *stated = osm_policy_partitions(file);
	g_autoptr(GHashTable) by_name =
		g_hash_table_new(g_str_hash, g_str_equal);

	osm_each_clause(charter, OSM_PARTITION, each)
		if (!(each->flags & OSM_IS_DELETED))
			g_hash_table_insert(by_name, each->text, (void *)each);
	osm_each_element(stated, const struct osm_partition, own) {
		const struct osm_clause *rival =
			osm_charter_partition(charter, own->pkey, NULL);

		if (rival || (rival = g_hash_table_lookup(by_name, own->name)))
			return osm_fail(
				error, EEXIST,
				"'%s' (0x%04x) clashes with '%s' (0x%04x), which belongs to the edits. Delete that with osmctl partition, or use another name and P_Key",
				*own->name ? own->name : "(no name)", own->pkey,
				rival->text, (unsigned)rival->id);
	}
	return true;
}

/* Returns the policy that the charter then gives, or NULL after an error. */
static struct osm_policy *put_file(osm_charter *charter, uint64_t author,
				   struct osm_policy *file,
				   const struct osm_hosts *hosts,
				   struct osm_notes *notes)
{
	struct osm_clause *clause = osm_clause_new(OSM_FILE, 0, text_of(file));
	g_autoptr(osm_policy) policy = NULL;
	g_autoptr(GError) error = NULL;

	clause->stamp = osm_charter_advance(charter, author);
	clause->rules = osm_policy_ref(file);
	osm_charter_put(charter, clause);
	osm_charter_release_all(charter, false);
	if (check_owners(charter, file, &error) &&
	    osm_bind_file(charter, hosts, file, clause->stamp, &error)) {
		policy = osm_charter_compile(charter, NULL);
		osm_policy_check_exclusive(policy, &error);
	}
	if (!error)
		return g_steal_pointer(&policy);
	osm_note(notes, OSM_LOG_ERROR, "partitions.error",
		 "In the partitions file, %s.", error->message);
	return NULL;
}

struct osm_policy *osm_tenants_try_file(const struct osm_tenants *t,
					struct osm_policy *file,
					const struct osm_hosts *hosts,
					struct osm_notes *notes)
{
	g_autoptr(osm_charter) charter =
		osm_charter_copy(t && t->draft ? t->draft
				 : t	       ? t->charter
					       : NULL);
	struct osm_policy *policy = put_file(charter, 0, file, hosts, notes);
	const struct osm_clause *unknown =
		osm_charter_find(charter, OSM_WORD, 0);

	if (policy && unknown && hosts->fabric)
		osm_note(
			notes, OSM_LOG_WARNING, "partitions.unknown",
			"The partitions file names %s, but no host has that name now.",
			unknown->text);
	return policy;
}

static void set_own_file(struct osm_tenants *t, struct osm_policy *file)
{
	osm_policy_ref(file);
	osm_policy_unref(t->own.rules);
	t->own.rules = file;
	t->own.digest = digest_of(file);
}

static bool has_disputes(const osm_charter *charter)
{
	return osm_charter_seek(charter, OSM_DISPUTED, 0) < charter->len;
}

bool osm_tenants_apply_file(struct osm_tenants *t, struct osm_policy *file,
			    const char *who, struct osm_notes *notes)
{
	g_autoptr(osm_charter) charter = osm_tenants_amend(t);
	const struct osm_hosts hosts = t->hosts(t->data);
	g_autoptr(osm_policy) policy =
		put_file(charter, t->author, file, &hosts, notes);

	if (!policy)
		return false;
	/* Having no rules is no news that could overrule another manager's. */
	if ((has_same_file(charter, t->charter) && !has_disputes(t->charter)) ||
	    (!osm_tenants_file(t) && !osm_policy_is_stated(file))) {
		g_ptr_array_unref(charter);
		charter = osm_charter_copy(t->charter);
		osm_charter_release_all(charter, false);
	}
	for (unsigned i = osm_charter_seek(t->charter, OSM_DOUBTED, 0);
	     !who && i < t->charter->len; i++)
		osm_charter_share(charter, t->charter->pdata[i]);
	set_own_file(t, file);
	t->own.is_due = false;
	enact(t, g_steal_pointer(&charter),
	      who ? who : "the manager's own file", true);
	return true;
}

void osm_tenants_note_file(struct osm_tenants *t, struct osm_policy *file,
			   bool is_due)
{
	if (file)
		set_own_file(t, file);
	t->own.is_due = is_due;
	enact(t, osm_tenants_amend(t), NULL, false);
}

bool osm_tenants_file_differs(const struct osm_tenants *t)
{
	return !t->own.is_due && t->own.digest != t->file_digest;
}

bool osm_tenants_file_is_newer(const struct osm_tenants *t)
{
	return osm_tenants_file_differs(t) && t->own.rules &&
	       t->own.digest_when_in_force == t->file_digest;
}

void osm_tenants_set_master(struct osm_tenants *t, bool is_master)
{
	if (t->own.was_master == is_master)
		return;
	t->own.was_master = is_master;
	osm_tenants_save(t);
}

void osm_tenants_start(struct osm_tenants *t, uint64_t port_guid,
		       struct osm_policy *file, bool is_own)
{
	uint32_t last_read = t->own.digest;
	g_autofree char *run =
		g_strdup_printf("%" PRIx64 " %" PRId64, port_guid,
				t->clock ? osm_clock_date(t->clock) : 0);

	t->author = osm_word_id(run);
	if (is_own || t->own.is_due || !osm_tenants_file(t))
		set_own_file(t, file);
	t->own.is_due |= is_own && t->own.digest != last_read;
	t->is_back_with_new_file =
		is_own && t->own.was_master && t->own.digest != last_read;
	compile(t, NULL);
	if (!t->clock)
		return;
	osm_timer_init(&t->commit_timer, t->clock, commit_draft, t);
	osm_tenants_start_saving(t);
	if (t->own.digest != last_read)
		osm_tenants_save(t);
}

void osm_tenants_note_manager(struct osm_tenants *t, uint64_t port_guid,
			      bool may_rule)
{
	osm_charter *charter;

	if (may_rule == !!osm_charter_find(t->charter, OSM_MANAGER, port_guid))
		return;
	charter = osm_tenants_amend(t);
	if (may_rule)
		osm_charter_put(charter,
				osm_clause_new(OSM_MANAGER, port_guid, ""));
	else
		osm_charter_drop(charter, OSM_MANAGER, port_guid);
	/* A master that knows of more managers must win the next election. */
	if (t->own.was_master)
		osm_charter_advance(charter, t->author);
	g_ptr_array_unref(t->charter);
	t->charter = charter;
	put_in_force(t, false);
}

static void take_masters_charter(struct osm_tenants *t)
{
	g_autoptr(GArray) guids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(osm_charter) old = t->charter;
	g_autoptr(osm_policy) old_policy = osm_policy_ref(t->policy);
	bool is_behind =
		osm_charter_has_seen(t->masters, osm_charter_stamp(old));
	bool was_due = t->own.is_due;
	GHashTableIter all;
	void *record;

	g_hash_table_iter_init(&all, t->ledger->ports);
	while (!is_behind && g_hash_table_iter_next(&all, &record, NULL))
		g_array_append_val(guids,
				   ((struct osm_port_record *)record)->guid);
	osm_tenants_drop_draft(t);
	t->charter = osm_charter_join(old, t->masters, t->author, guids);
	t->own.is_due = t->has_lost_edits = false;
	/* After a start on a broken file, only `old` has the last good one. */
	if (!t->own.rules && !osm_tenants_file(t) && osm_charter_file(old))
		set_own_file(t, osm_charter_file(old));
	compile(t, was_due ? NULL : old);
	osm_record_difference(t, old_policy,
			      is_behind
				      ? "the master"
				      : "a join with the master's partitions");
	put_in_force(t, !is_behind);
}

void osm_tenants_take_line(struct osm_tenants *t, char *line)
{
	enum osm_charter_reading reading;

	if (!t->masters && g_str_equal(line, "begin"))
		t->masters = osm_charter_copy(NULL);
	if (!t->masters)
		return;
	reading = osm_charter_read(t->masters, line);
	if (reading == OSM_CHARTER_ENDED)
		take_masters_charter(t);
	/* What follows builds on it, so we stay behind until the next stream.
	 */
	if (reading == OSM_CHARTER_BROKEN)
		g_clear_pointer(&t->masters, g_ptr_array_unref);
}
