/* sa TOPOLOGY: the SA in this process, on the simulator; prints JSON. */
#include <stdio.h>

#include "opensm/manager/sm.h"
#include "vendor/sim/client.h"

enum { PATHS = 2000000 };

struct bench {
	struct osm_bind_info sa; /* As the SA has bound its class. */
	unsigned answers;
};

/* The SA's MADs go no further than the vendor interface, so that its cost alone
 * is measured. */
static struct bench bench;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the
 * linker names them. */
__typeof__(osm_vendor_bind) __real_osm_vendor_bind, __wrap_osm_vendor_bind;
__typeof__(osm_vendor_send) __real_osm_vendor_send, __wrap_osm_vendor_send;

struct osm_binding *__wrap_osm_vendor_bind(struct osm_vendor *vendor,
					   const struct osm_bind_info *info,
					   GError **error)
{
	if (info->mgmt_class == IB_CLASS_SA)
		bench.sa = *info;
	return __real_osm_vendor_bind(vendor, info, error);
}

bool __wrap_osm_vendor_send(struct osm_binding *binding,
			    const struct osm_mad_addr *to, const uint8_t *mad,
			    size_t size, unsigned timeout_ms, GError **error)
{
	if (IB_GET(mad, mad, mgmt_class) != IB_CLASS_SA)
		return __real_osm_vendor_send(binding, to, mad, size,
					      timeout_ms, error);
	bench.answers += !IB_GET(mad, mad, status);
	return true;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct address {
	uint8_t gid[IB_GID_SIZE];
	uint16_t lid;
};

static struct address address_of(const struct osm_sim_port *port)
{
	struct address address = { .lid = port->info.lid };

	ib_set_bits(address.gid, 0, 64, port->info.gid_prefix);
	ib_set_bits(address.gid, 64, 64, port->guid);
	return address;
}

static void ask(uint16_t lid, uint8_t *mad)
{
	bench.sa.receive(bench.sa.data, &(struct osm_mad_addr){ lid, 1 }, mad,
			 IB_MAD_SIZE);
}

static double paths_per_second(const GPtrArray *hosts)
{
	uint8_t mad[IB_MAD_SIZE] = { 0 }, *path = mad + IB_SA_HEADER_SIZE;
	g_autofree struct address *all = g_new0(struct address, hosts->len);
	int64_t start;

	for (unsigned i = 0; i < hosts->len; i++)
		all[i] = address_of(hosts->pdata[i]);
	start = g_get_monotonic_time();
	ib_sa_header_pack(
		mad,
		&(struct ib_sa_header){
			1, IB_CLASS_SA, 2, IB_METHOD_GET, .attr_id = IB_SA_PATH,
			.component_mask = IB_COMPONENT(path_record, sgid) |
					  IB_COMPONENT(path_record, dgid) });
	bench.answers = 0;
	for (uint64_t i = 0; i < PATHS; i++) {
		const struct address *from = &all[i * 7919 % hosts->len];

		memcpy(IB_AT(path, path_record, sgid), from->gid, IB_GID_SIZE);
		memcpy(IB_AT(path, path_record, dgid),
		       all[i * i % hosts->len].gid, IB_GID_SIZE);
		ask(from->lid, mad);
		if (i % 32 == 31)
			g_main_context_iteration(NULL, FALSE);
	}
	return bench.answers * 1e6 / (double)(g_get_monotonic_time() - start);
}

/* Until each join is on disk and answered, and a packet reaches all members. */
static double seconds_to_join(struct osm_clock *clock, const GPtrArray *hosts)
{
	uint8_t mad[IB_MAD_SIZE] = { 0 }, *member = mad + IB_SA_HEADER_SIZE;
	g_autoptr(GPtrArray) reached = g_ptr_array_new();
	int64_t start = g_get_monotonic_time();

	ib_sa_header_pack(
		mad, &(struct ib_sa_header){
			     1, IB_CLASS_SA, 2, IB_METHOD_SET,
			     .attr_id = IB_SA_MEMBER,
			     .component_mask = 3 | IB_COMPONENT(member_record,
								join_state) });
	ib_member_record_pack(member,
			      &(struct ib_member_record){
				      { 0xff, 0x12, 0x40, 0x1b, 0xff,
					0xff, [12] = 0xff, 0xff, 0xff, 0xff },
				      .join_state = IB_JOIN_FULL });
	bench.answers = 0;
	for (unsigned i = 0; i < hosts->len; i++) {
		struct address from = address_of(hosts->pdata[i]);

		memcpy(IB_AT(member, member_record, port_gid), from.gid,
		       IB_GID_SIZE);
		ask(from.lid, mad);
		g_main_context_iteration(NULL, FALSE);
	}
	while (bench.answers < hosts->len || reached->len < hosts->len - 1) {
		osm_clock_advance(clock, OSM_MS(5));
		g_ptr_array_set_size(reached, 0);
		osm_sim_flood(hosts->pdata[0],
			      &(struct osm_sim_packet){ IB_LID_MIN_MULTICAST,
							0xffff },
			      reached);
	}
	return (double)(g_get_monotonic_time() - start) / 1e6;
}

static void note_status(void *up, const char *text)
{
	*(bool *)up = g_str_has_prefix(text, "Subnet up");
}

int main(int argc, char **argv)
{
	const char *const flags[] = { "opensm",	   "-F", "/dev/null", "-f",
				      "/dev/null", "-s", "0",	      NULL };
	g_auto(osm_notes) notes = { 0 };
	g_autoptr(osm_clock) clock = osm_clock_new_real(NULL);
	g_autoptr(osm_sim) sim = osm_sim_load(argv[1], clock, NULL);
	g_autoptr(osm_config) config = osm_config_load(flags, &notes);
	g_autoptr(GPtrArray) hosts = g_ptr_array_new();
	bool up = false;
	g_autoptr(osm_sm) sm =
		sim ? osm_sm_start(
			      &(struct osm_sm_options){
				      flags, clock, sim,
				      g_getenv("OSM_CACHE_DIR"), NULL,
				      note_status, NULL, &up },
			      config, &notes)
		    : NULL;

	if (!sm)
		return 1;
	while (!up)
		g_main_context_iteration(NULL, TRUE);
	for (unsigned n = 0; n < osm_sim_num_nodes(sim); n++)
		if (!osm_sim_is_switch(osm_sim_node_at(sim, n)))
			g_ptr_array_add(hosts,
					&osm_sim_node_at(sim, n)->ports[1]);
	printf("{\"paths_per_s\": %.0f, ", paths_per_second(hosts));
	printf("\"join_s\": %.3f, \"hosts\": %u}\n",
	       seconds_to_join(clock, hosts), hosts->len);
	return 0;
}
