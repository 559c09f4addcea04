/*
 * The listener. Each connection has a thread, which does all that a client can
 * make slow: TLS, passwords, reading, parsing and writing.
 */
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "complib/error.h"
#include "complib/text.h"
#include "opensm/api/api.h"
#include "opensm/api/parts.h"
#include "opensm/api/users.h"

enum {
	MAX_CONNECTIONS = 600,
	MAX_IDLE_CONNECTIONS = 320,
	IDLE_TIMEOUT_S = 30,
	MAX_PEM_MIB = 1,
};

struct osm_api {
	struct osm_desk *desk;
	struct MHD_Daemon *server;
	struct osm_gate *gate;
	char *certificate, *key;
	pthread_mutex_t lock; /* It guards the rest. */
	GQueue idle; /* The sockets with no user's request, oldest first. */
};

struct request {
	char *who;
	GString *body;
	bool is_too_long;
};

static void *socket_of(struct MHD_Connection *connection)
{
	return GINT_TO_POINTER(
		MHD_get_connection_info(connection,
					MHD_CONNECTION_INFO_CONNECTION_FD)
			->connect_fd);
}

/* Slow clients must not shut others out, so a new one displaces the oldest. */
static void set_idle(struct osm_api *api, void *socket, bool is_idle)
{
	pthread_mutex_lock(&api->lock);
	g_queue_remove(&api->idle, socket);
	if (is_idle)
		g_queue_push_tail(&api->idle, socket);
	if (api->idle.length > MAX_IDLE_CONNECTIONS)
		shutdown(GPOINTER_TO_INT(g_queue_pop_head(&api->idle)),
			 SHUT_RDWR);
	pthread_mutex_unlock(&api->lock);
}

static void track_connection(void *api, struct MHD_Connection *connection,
			     void **socket,
			     enum MHD_ConnectionNotificationCode code)
{
	if (code == MHD_CONNECTION_NOTIFY_STARTED)
		*socket = socket_of(connection);
	set_idle(api, *socket, code == MHD_CONNECTION_NOTIFY_STARTED);
}

static enum osm_admission authenticate(struct osm_api *api,
				       struct MHD_Connection *connection,
				       struct request *request)
{
	const struct sockaddr *from =
		MHD_get_connection_info(connection,
					MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;
	char address[NI_MAXHOST] = "", *password = NULL;
	char *user =
		MHD_basic_auth_get_username_password(connection, &password);
	enum osm_admission admission =
		user && password ? osm_gate_check(api->gate, user, password)
				 : OSM_GATE_REFUSED;

	getnameinfo(from,
		    from->sa_family == AF_INET ? sizeof(struct sockaddr_in)
					       : sizeof(struct sockaddr_in6),
		    address, sizeof(address), NULL, 0, NI_NUMERICHOST);
	if (admission == OSM_GATE_ADMITTED)
		request->who = g_strdup_printf("the API's user %s at %s", user,
					       address);
	else if (user && admission == OSM_GATE_REFUSED)
		osm_desk_report_stranger(api->desk, address);
	MHD_free(user);
	MHD_free(password);
	return admission;
}

static enum MHD_Result send_reply(struct MHD_Connection *connection,
				  struct osm_reply reply)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer_with_free_callback(
			strlen(reply.body), reply.body, g_free);
	enum MHD_Result result;

	MHD_add_response_header(response, "Content-Type",
				reply.is_html ? "text/html; charset=utf-8"
					      : "application/json");
	MHD_add_response_header(response, "Cache-Control", "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	if (reply.status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, "WWW-Authenticate",
					"Basic realm=\"Weft\"");
	result = MHD_queue_response(connection, reply.status, response);
	MHD_destroy_response(response);
	return result;
}

static struct osm_reply refuse_length(void)
{
	return osm_reply_refuse(413, "a body has at most %d bytes",
				OSM_MAX_BODY_BYTES);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Before any of the body is read. With a status of 0, the request goes on. */
static struct osm_reply admit(struct osm_api *api,
			      struct MHD_Connection *connection,
			      const char *method, struct request *request)
{
	const char *length = header(connection, "Content-Length");
	enum osm_admission admission = authenticate(api, connection, request);

	if (admission == OSM_GATE_BUSY)
		return osm_reply_refuse(
			429, "too many passwords wait for a check; try again");
	if (admission != OSM_GATE_ADMITTED)
		return osm_reply_refuse(
			401, "give a user and password of api_users_file");
	/* A browser would add its saved password to another site's request. */
	if (!g_str_equal(method, "GET") && header(connection, "Origin"))
		return osm_reply_refuse(403, "a web page may change nothing");
	if (length && g_ascii_strtoull(length, NULL, 10) > OSM_MAX_BODY_BYTES)
		return refuse_length();
	return (struct osm_reply){ 0 };
}

static enum MHD_Result add_parameter(void *query, enum MHD_ValueKind kind,
				     const char *name, const char *value)
{
	g_strv_builder_add(query, name);
	g_strv_builder_add(query, value ? value : "");
	return MHD_YES;
}

static struct osm_reply carry_out(struct osm_api *api,
				  struct MHD_Connection *connection,
				  const char *method, const char *path,
				  const struct request *request)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(osm_route) route = { 0 };
	g_auto(GStrv) query = NULL;
	struct osm_reply reply;

	if (request->is_too_long)
		return refuse_length();
	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND,
				  add_parameter, builder);
	query = g_strv_builder_end(builder);
	osm_route_parse(&route, method, path, query, request->body);
	if (route.refusal)
		return osm_reply_refuse(route.status, "%s", route.refusal);
	set_idle(api, socket_of(connection), false);
	reply = osm_desk_ask(api->desk, &route, request->who);
	set_idle(api, socket_of(connection), true);
	return reply;
}

static enum MHD_Result serve(void *api, struct MHD_Connection *connection,
			     const char *path, const char *method,
			     const char *version, const char *bytes,
			     size_t *size, void **state)
{
	struct request *request = *state;
	struct osm_reply refusal;

	if (!request) {
		request = *state = g_new0(struct request, 1);
		request->body = g_string_new(NULL);
		refusal = admit(api, connection, method, request);
		return refusal.status ? send_reply(connection, refusal)
				      : MHD_YES;
	}
	if (!*size)
		return send_reply(connection, carry_out(api, connection, method,
							path, request));
	request->is_too_long |= request->body->len + *size > OSM_MAX_BODY_BYTES;
	if (!request->is_too_long)
		g_string_append_len(request->body, bytes, (gssize)*size);
	*size = 0;
	return MHD_YES;
}

static void free_request(void *api, struct MHD_Connection *connection,
			 void **state, enum MHD_RequestTerminationCode code)
{
	g_autofree struct request *request = g_steal_pointer(state);

	if (!request)
		return;
	g_string_free(request->body, TRUE);
	g_free(request->who);
}

static struct MHD_Daemon *start_server(struct osm_api *api, GSocket *socket)
{
	struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET,
		  socket ? dup(g_socket_get_fd(socket)) : -1 },
		{ api->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0,
		  api->key },
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, api->certificate },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0,
		  "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END },
	};

	return MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION |
			MHD_USE_ITC | (api->key ? MHD_USE_TLS : 0) |
			(socket ? 0 : MHD_USE_NO_LISTEN_SOCKET),
		0, NULL, NULL, serve, api, MHD_OPTION_CONNECTION_LIMIT,
		MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
		MHD_OPTION_NOTIFY_CONNECTION, track_connection, api,
		MHD_OPTION_NOTIFY_COMPLETED, free_request, api,
		MHD_OPTION_ARRAY, socket ? options : options + 1,
		MHD_OPTION_END);
}

/* A server with no socket tries the pair, so that no port is opened for it. */
static bool read_pair(struct osm_api *api, const struct osm_config *config,
		      GError **error)
{
	struct MHD_Daemon *trial;

	api->certificate =
		osm_text_read(config->api_tls_cert_file, MAX_PEM_MIB, error);
	if (api->certificate)
		api->key = osm_text_read(config->api_tls_key_file, MAX_PEM_MIB,
					 error);
	if (!api->key)
		return false;
	trial = start_server(api, NULL);
	if (!trial)
		return osm_fail(
			error, EINVAL,
			"%s and %s must be a certificate and its key, in PEM format and with no passphrase",
			config->api_tls_cert_file, config->api_tls_key_file);
	MHD_stop_daemon(trial);
	return true;
}

static bool read_files(struct osm_api *api, const struct osm_config *config,
		       struct osm_notes *notes)
{
	g_autoptr(GError) error = NULL;

	osm_users_judge(config->api_users_file, notes);
	if (config->api_tls_cert_file && !read_pair(api, config, &error))
		osm_note(
			notes, OSM_LOG_WARNING, "control.failed",
			"Cannot start the API: %s. The subnet runs without it.",
			error->message);
	return !error;
}

void osm_api_check(const struct osm_config *config, struct osm_notes *notes)
{
	struct osm_api api = { 0 };

	if (config->api_port)
		read_files(&api, config, notes);
	g_free(api.certificate);
	g_free(api.key);
}

struct osm_api *osm_api_open(struct osm_sm *sm)
{
	const struct osm_config *config = osm_sm_status(sm).settings->config;
	g_auto(osm_notes) notes = { 0 };
	g_autoptr(GSocket) socket = NULL;
	struct osm_api *api;

	if (!config->api_port)
		return NULL;
	api = g_new(struct osm_api, 1);
	*api = (struct osm_api){
		.desk = osm_desk_new(sm),
		.gate = osm_gate_new(config->api_users_file),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (read_files(api, config, &notes))
		socket = osm_listen_on(sm, config->api_address,
				       config->api_port);
	if (socket)
		api->server = start_server(api, socket);
	if (socket && !api->server) {
		g_socket_shutdown(socket, TRUE, TRUE, NULL);
		osm_note(
			&notes, OSM_LOG_WARNING, "control.failed",
			"Cannot start the API's server. Check the limits on files and threads. The subnet runs without it.");
	}
	osm_log_notes(osm_sm_log(sm), &notes);
	if (!api->server)
		g_clear_pointer(&api, osm_api_close);
	return api;
}

void osm_api_close(struct osm_api *api)
{
	if (!api)
		return;
	osm_desk_close(api->desk);
	g_clear_pointer(&api->server, MHD_stop_daemon);
	osm_desk_free(api->desk);
	osm_gate_free(api->gate);
	g_queue_clear(&api->idle);
	g_free(api->certificate);
	g_free(api->key);
	g_free(api);
}
