/* The SA's life, and where it sends what arrives and what changes. */
#include "opensm/sa/parts.h"

enum { CLOSE_TIMEOUT_S = 2 };

static void receive(void *data, const struct osm_mad_addr *from,
		    const uint8_t *mad, size_t size)
{
	struct osm_sa *sa = data;
	const struct osm_end *asker =
		sa->view ? osm_view_lid(sa->view, from->lid) : NULL;

	if (sa->halted || size < IB_SA_HEADER_SIZE)
		return;
	if (IB_GET(mad, mad, attr_id) == IB_SA_CLASS_PORT_INFO &&
	    IB_GET(mad, mad, attr_mod) && size == IB_MAD_SIZE)
		sa->options.take_piece(sa->options.data, from, mad,
				       asker ? asker->guid : 0);
	else if (ib_is_response(mad))
		osm_reports_answered(sa->reports, IB_GET(mad, mad, tid));
	else if (asker)
		osm_inbox_add(sa->inbox, asker, from, mad, size);
}

static void registry_changed(void *data, enum osm_kind kind,
			     const struct osm_entry *old,
			     const struct osm_entry *entry)
{
	struct osm_sa *sa = data;

	if (kind == OSM_PORTS)
		osm_ports_changed(sa, old, entry);
	if (kind == OSM_GROUPS && !old)
		osm_report_group(sa, IB_TRAP_GROUP_CREATED, entry->record);
	if (kind == OSM_GROUPS && !entry)
		osm_report_group(sa, IB_TRAP_GROUP_DELETED, old->record);
	if (kind == OSM_ALIASES)
		osm_aliases_changed(sa, old, entry);
	if (sa->view && kind != OSM_PORTS &&
	    !osm_timer_running(&sa->dump_timer))
		osm_timer_start(&sa->dump_timer, OSM_SECONDS(1));
}

static bool open_journal(struct osm_sa *sa, struct osm_notes *notes)
{
	enum osm_journal_health health;

	sa->journal = (struct osm_journal){ .clock = sa->options.clock,
					    .faults = sa->options.faults,
					    .registry = sa->registry,
					    .caught_up = osm_sa_send_held,
					    .data = sa };
	health =
		osm_journal_open(&sa->journal, sa->options.state_folder, notes);
	sa->may_import = health == OSM_JOURNAL_NONE;
	if (health == OSM_JOURNAL_DOUBTFUL)
		osm_ports_doubt(sa);
	return health != OSM_JOURNAL_NEWER;
}

static GHashTable *new_guid_set(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

struct osm_sa *osm_sa_new(const struct osm_sa_options *options,
			  struct osm_notes *notes, GError **error)
{
	struct osm_sa *sa = g_new0(struct osm_sa, 1);
	struct osm_clock *clock = options->clock;
	const struct osm_bind_info info = {
		options->port_guid,
		IB_CLASS_SA,
		IB_SA_CLASS_VERSION,
		OSM_METHOD_BIT(IB_METHOD_GET) | OSM_METHOD_BIT(IB_METHOD_SET) |
			OSM_METHOD_BIT(IB_METHOD_GET_TABLE) |
			OSM_METHOD_BIT(IB_METHOD_GET_MULTI) |
			OSM_METHOD_BIT(IB_METHOD_DELETE),
		.rmpp = true,
		.receive = receive,
		.timeout = osm_reports_time_out,
		.data = sa
	};

	sa->options = *options;
	sa->registry = options->registry;
	sa->reply = g_byte_array_new();
	sa->other_sms = g_array_new(FALSE, TRUE, sizeof(struct ib_sm_info));
	sa->unregistered = new_guid_set();
	sa->unannounced = new_guid_set();
	sa->alias_owners = new_guid_set();
	sa->inbox = osm_inbox_new(sa);
	sa->backlog = osm_backlog_new(sa);
	sa->reports = osm_reports_new(sa);
	sa->dump_writer = osm_writer_new(clock);
	sa->dump_copier = (struct osm_copier){ .registry = sa->registry,
					       .done = osm_sa_write_dumps,
					       .data = sa };
	sa->asked = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	osm_aliases_init(sa);
	osm_timer_init(&sa->announce_timer, clock, osm_ports_announce, sa);
	osm_timer_init(&sa->asked_timer, clock, osm_ports_clear_marks, sa);
	osm_timer_init(&sa->review.timer, clock, osm_ports_review, sa);
	osm_timer_init(&sa->lease_timer, clock, osm_services_expire, sa);
	osm_timer_init(&sa->dump_timer, clock, osm_sa_dump, sa);
	osm_registry_observe(sa->registry, registry_changed, sa);
	if (open_journal(sa, notes))
		sa->binding = osm_vendor_bind(options->vendor, &info, error);
	if (!sa->binding)
		g_clear_pointer(&sa, osm_sa_free);
	return sa;
}

void osm_sa_reloaded(struct osm_sa *sa)
{
	osm_journal_forget_damage(&sa->journal);
}

void osm_sa_halt(struct osm_sa *sa)
{
	osm_copier_finish(&sa->dump_copier);
	if (osm_timer_running(&sa->dump_timer))
		osm_sa_dump(sa);
	osm_copier_finish(&sa->dump_copier);
	sa->halted = true;
	osm_sa_withdraw(sa);
}

struct osm_binding *osm_sa_binding(const struct osm_sa *sa)
{
	return sa->binding;
}

void osm_sa_free(struct osm_sa *sa)
{
	if (!sa)
		return;
	osm_vendor_unbind(sa->binding);
	osm_sa_withdraw(sa);
	osm_inbox_free(sa->inbox);
	osm_backlog_free(sa->backlog);
	osm_reports_free(sa->reports);
	osm_journal_close(&sa->journal);
	osm_writer_close(sa->dump_writer, OSM_SECONDS(CLOSE_TIMEOUT_S));
	osm_timer_stop(&sa->lease_timer);
	osm_timer_stop(&sa->alias_timer);
	osm_timer_stop(&sa->dump_timer);
	g_queue_clear_full(&sa->held, g_free);
	g_byte_array_unref(sa->reply);
	g_byte_array_unref(sa->aliases_in_flight);
	g_hash_table_unref(sa->alias_owners);
	g_hash_table_unref(sa->unregistered);
	g_hash_table_unref(sa->unannounced);
	g_array_unref(sa->other_sms);
	g_array_unref(sa->asked);
	osm_view_unref(sa->alias_view);
	g_free(sa);
}
