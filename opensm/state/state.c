#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "complib/text.h"
#include "complib/writer.h"
#include "opensm/state/formats.h"

enum { MAX_MIB = 256 };

static char *path_of(const char *folder, unsigned file)
{
	return g_build_filename(folder, osm_state_files[file].name, NULL);
}

static bool read_file(struct osm_state *state, const char *path, unsigned file,
		      GError **error)
{
	g_autofree char *text = osm_text_read(path, MAX_MIB, error);

	return text && osm_state_parse(state, file, text, error);
}

static void set_aside(struct osm_state *state, const char *path, unsigned file,
		      const GError *why, struct osm_notes *notes)
{
	g_autofree char *aside = osm_set_aside(path);

	if (!aside)
		state->frozen |= 1U << file;
	osm_note(
		notes, OSM_LOG_WARNING, "state.damaged",
		"%s is damaged: %s. What is sound in it is used, and it is kept as %s.",
		path, why->message, aside ? aside : path);
}

/* Debian runs an OpenSM for each port, and all share one folder. */
static void import_shared(struct osm_state *state, unsigned file,
			  struct osm_notes *notes)
{
	g_autofree char *name = g_path_get_basename(state->folder);
	g_autofree char *parent = g_path_get_dirname(state->folder);
	g_autofree char *path = path_of(parent, file);
	uint64_t guid;

	if (file != OSM_OWN_STATE && g_str_has_prefix(name, "0x") &&
	    osm_text_number(name, 16, &guid) &&
	    read_file(state, path, file, NULL))
		osm_note(notes, OSM_LOG_INFO, "state.imported", "Took over %s.",
			 path);
}

static bool load(struct osm_state *state, unsigned file,
		 struct osm_notes *notes)
{
	g_autofree char *path = path_of(state->folder, file);
	g_autoptr(GError) error = NULL;

	if (read_file(state, path, file, &error))
		return true;
	if (error->code == ENOTSUP) {
		osm_note(
			notes, OSM_LOG_ERROR, "state.newer",
			"Cannot use %s: %s. Run that release, or move the file away.",
			path, error->message);
		return false;
	}
	if (error->code == ENOENT)
		import_shared(state, file, notes);
	else
		set_aside(state, path, file, error, notes);
	state->ledger.ports_changed |= file != OSM_SECRETS &&
				       file != OSM_DRAINS &&
				       file != OSM_SWITCH_ORDER;
	return true;
}

static char *port_folder(const char *folder, uint64_t port_guid)
{
	return g_strdup_printf("%s/0x%016" PRIx64, folder, port_guid);
}

/* A port that once had to use a subfolder finds its state there ever after. */
static char *choose_folder(const char *folder, uint64_t port_guid)
{
	g_autofree char *own = port_folder(folder, port_guid);
	g_autofree char *lids = path_of(own, OSM_GUID2LID);
	g_autofree char *rest = path_of(own, OSM_OWN_STATE);

	if (port_guid && (g_file_test(lids, G_FILE_TEST_EXISTS) ||
			  g_file_test(rest, G_FILE_TEST_EXISTS)))
		return g_steal_pointer(&own);
	return g_strdup(folder);
}

/*
 * Each daemon shows its port by locking the folder's byte of that number.
 * Returns whether no other daemon has locked the same one.
 */
static bool is_alone_on_port(int folder_fd, uint64_t port_guid)
{
	struct flock byte = { .l_type = F_RDLCK,
			      .l_start = (off_t)(port_guid % INT64_MAX),
			      .l_len = 1 };

	if (!port_guid || fcntl(folder_fd, F_OFD_SETLK, &byte))
		return false;
	byte.l_type = F_WRLCK;
	return !fcntl(folder_fd, F_OFD_GETLK, &byte) && byte.l_type == F_UNLCK;
}

static bool open_folder(struct osm_state *state, const char *folder,
			uint64_t port_guid, struct osm_notes *notes);

/* Red Hat's launcher gives the daemons of all ports the same folder. */
static bool step_aside(struct osm_state *state, uint64_t port_guid,
		       struct osm_notes *notes)
{
	g_autofree char *shared = g_steal_pointer(&state->folder);
	g_autofree char *own = port_folder(shared, port_guid);

	osm_note(
		notes, OSM_LOG_INFO, "state.shared",
		"The manager of another port uses %s, so this one keeps its state in %s.",
		shared, own);
	close(state->lock);
	state->lock = -1;
	return open_folder(state, own, 0, notes);
}

static bool open_folder(struct osm_state *state, const char *folder,
			uint64_t port_guid, struct osm_notes *notes)
{
	bool may_step_aside;

	state->folder = g_canonicalize_filename(folder, NULL);
	if (!g_mkdir_with_parents(folder, 0755))
		state->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (state->lock < 0) {
		osm_note(
			&state->folder_fault, OSM_LOG_WARNING, "state.unsaved",
			"Cannot use the state folder %s: %s. LIDs and partitions will not be remembered. Name another in OSM_CACHE_DIR.",
			folder, g_strerror(errno));
		g_clear_pointer(&state->folder, g_free);
		return true;
	}
	may_step_aside = is_alone_on_port(state->lock, port_guid);
	if (flock(state->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		if (may_step_aside)
			return step_aside(state, port_guid, notes);
		osm_note(
			notes, OSM_LOG_ERROR, "state.locked",
			"Another opensm uses the state folder %s. Stop it, name another port with --guid, or give this one a folder of its own in OSM_CACHE_DIR.",
			folder);
		return false;
	}
	for (unsigned file = OSM_N_STATE_FILES; file--;)
		if (!load(state, file, notes))
			return false;
	return true;
}

bool osm_state_open(struct osm_state *state, const char *folder,
		    uint64_t port_guid, struct osm_notes *notes)
{
	g_autofree char *chosen =
		folder ? choose_folder(folder, port_guid) : NULL;

	*state = (struct osm_state){ .lock = -1 };
	osm_ledger_init(&state->ledger);
	if (!folder)
		return true;
	osm_ledger_init(&state->cables);
	state->ledger.new_neighbors =
		g_array_new(FALSE, FALSE, sizeof(struct osm_neighbor));
	return open_folder(state, chosen,
			   g_str_equal(chosen, folder) ? port_guid : 0, notes);
}

void osm_state_close(struct osm_state *state)
{
	if (state->ledger.ports && state->lock >= 0)
		close(state->lock);
	osm_ledger_clear(&state->ledger);
	osm_ledger_clear(&state->cables);
	osm_policy_unref(state->policy);
	osm_notes_clear(&state->folder_fault);
	g_free(state->routing);
	g_free(state->folder);
}

void osm_state_peek(struct osm_state *state, const char *folder,
		    uint64_t port_guid)
{
	g_auto(osm_notes) unheard = { 0 };

	osm_state_open(state, NULL, 0, &unheard);
	if (!folder)
		return;
	state->folder = choose_folder(folder, port_guid);
	for (unsigned file = OSM_N_STATE_FILES; file--;) {
		g_autofree char *path = path_of(state->folder, file);
		g_autoptr(GError) error = NULL;

		if (!read_file(state, path, file, &error) &&
		    error->code == ENOENT)
			import_shared(state, file, &unheard);
	}
}

void osm_state_set_policy(struct osm_state *state, struct osm_policy *policy)
{
	g_autoptr(osm_policy) old = state->policy;

	state->policy =
		osm_policy_is_stated(policy) ? osm_policy_ref(policy) : NULL;
	if (g_strcmp0(old ? osm_policy_text(old) : NULL,
		      state->policy ? osm_policy_text(policy) : NULL))
		state->unsaved_files |= 1U << OSM_OWN_STATE;
}

void osm_state_set_routing(struct osm_state *state, const char *routing)
{
	if (g_strcmp0(state->routing, routing))
		state->unsaved_files |= 1U << OSM_OWN_STATE;
	g_free(state->routing);
	state->routing = g_strdup(routing);
}
