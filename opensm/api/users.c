#include "opensm/api/users.h"

#include <crypt.h>
#include <pthread.h>
#include <string.h>

#include "opensm/config/source.h"

enum {
	MAX_MIB = 1,
	DES_HASH_BYTES = 13,
	MAX_PASSWORD_WAIT_S = 2,
	MAX_PROOFS = 4096,
};

struct osm_gate {
	char *path;
	/* Wrong passwords get one core at most, as this guards their check. */
	pthread_mutex_t hashing;
	pthread_mutex_t lock; /* It guards the proofs. */
	GHashTable *proofs;   /* Digests of the passwords that were right. */
};

/* Any word passes for a salt of DES, and so would a password in plain text. */
static bool is_hash(const char *text)
{
	return crypt_checksalt(text) != CRYPT_SALT_INVALID &&
	       (*text == '$' || strlen(text) == DES_HASH_BYTES);
}

/* A table from each user to its hash; NULL if the file cannot be read. */
static GHashTable *load_users(const char *path, struct osm_notes *notes)
{
	g_auto(osm_source) file = { .notes = notes };
	g_autoptr(GError) error = NULL;
	GHashTable *users;

	if (!osm_source_open(&file, path, MAX_MIB, &error)) {
		osm_note(notes, OSM_LOG_WARNING, "api.users",
			 "Cannot read the API's users: %s.", error->message);
		return NULL;
	}
	users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (char *line; (line = osm_source_next(&file));) {
		char *user = g_strstrip(strsep(&line, ":"));
		char *hash = line ? g_strstrip(strsep(&line, ":")) : "";

		if (*user && is_hash(hash))
			g_hash_table_insert(users, g_strdup(user),
					    g_strdup(hash));
		else
			osm_source_note(
				&file, file.at, OSM_LOG_WARNING, "api.users",
				"expected USER:HASH, with a hash that crypt(3) knows, as openssl passwd -6 prints it");
	}
	if (!g_hash_table_size(users))
		osm_note(notes, OSM_LOG_WARNING, "api.users",
			 "%s has no user, so the API refuses everyone.", path);
	return users;
}

void osm_users_judge(const char *path, struct osm_notes *notes)
{
	GHashTable *users = load_users(path, notes);

	if (users)
		g_hash_table_unref(users);
}

static gboolean is_any(void *user, void *hash, void *data)
{
	return TRUE;
}

/* It takes as long as the hash was made to take, even for an unknown user. */
static bool has_password(GHashTable *users, const char *user,
			 const char *password)
{
	g_autofree struct crypt_data *room = g_new0(struct crypt_data, 1);
	const char *hash = g_hash_table_lookup(users, user);
	const char *setting =
		hash ? hash : g_hash_table_find(users, is_any, NULL);
	const char *made =
		setting ? crypt_rn(password, setting, room, sizeof(*room))
			: NULL;
	unsigned difference = 0;

	if (!hash || !made || strlen(made) != strlen(hash))
		return false;
	for (size_t i = 0; hash[i]; i++)
		difference |= hash[i] ^ made[i];
	return !difference;
}

static bool is_proved(struct osm_gate *gate, const char *proof, bool add)
{
	bool is_known;

	pthread_mutex_lock(&gate->lock);
	if (g_hash_table_size(gate->proofs) >= MAX_PROOFS)
		g_hash_table_remove_all(gate->proofs);
	if (add)
		g_hash_table_add(gate->proofs, g_strdup(proof));
	is_known = g_hash_table_contains(gate->proofs, proof);
	pthread_mutex_unlock(&gate->lock);
	return is_known;
}

/* The file is read each time, so a user that is struck off is out at once. */
enum osm_admission osm_gate_check(struct osm_gate *gate, const char *user,
				  const char *password)
{
	g_auto(osm_notes) unheard = { 0 };
	g_autoptr(GHashTable) users = load_users(gate->path, &unheard);
	const char *hash = users ? g_hash_table_lookup(users, user) : NULL;
	g_autofree char *proof = NULL;
	struct timespec deadline;
	bool is_right;

	if (!users)
		return OSM_GATE_REFUSED;
	proof = g_compute_hmac_for_string(
		G_CHECKSUM_SHA256, (const guchar *)(hash ? hash : ""),
		hash ? strlen(hash) : 0, password, -1);
	if (is_proved(gate, proof, false))
		return OSM_GATE_ADMITTED;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += MAX_PASSWORD_WAIT_S;
	if (pthread_mutex_timedlock(&gate->hashing, &deadline))
		return OSM_GATE_BUSY;
	is_right = is_proved(gate, proof, false) ||
		   is_proved(gate, proof, has_password(users, user, password));
	pthread_mutex_unlock(&gate->hashing);
	return is_right ? OSM_GATE_ADMITTED : OSM_GATE_REFUSED;
}

struct osm_gate *osm_gate_new(const char *path)
{
	struct osm_gate *gate = g_new(struct osm_gate, 1);

	*gate = (struct osm_gate){
		.path = g_strdup(path),
		.hashing = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.proofs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						NULL),
	};
	return gate;
}

void osm_gate_free(struct osm_gate *gate)
{
	g_hash_table_unref(gate->proofs);
	g_free(gate->path);
	g_free(gate);
}
