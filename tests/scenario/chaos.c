/*
 * Up to three managers under every fault at once, with hosts that behave as
 * Linux does. A run has a few storms. After each the fabric is mended and left
 * in peace, and must then be wholly right without any help.
 * WEFT_SEEDS=FIRST-LAST runs those seeds.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "complib/error.h"
#include "opensm/api/routes.h"
#include "tests/scenario/chaos.h"

enum { BAD_KEY = 0x99, STORMS = 2, STRIKES = 20 };

/* No job takes longer, so by then a reload has read its files. */
#define MAX_JOB_TIME OSM_MS(400)

struct chaos c;

static unsigned below(unsigned limit)
{
	return g_rand_int_range(c.random, 0, (int)limit);
}

static void reap(void *data)
{
	if (c.doomed)
		world_kill(c.doomed);
	/* A dead manager could not have answered after its last write. */
	for (unsigned h = 0; c.disk_is_gone && h < c.hosts->len; h++)
		ipoib_lose_answer(host(h));
	c.doomed = NULL;
	c.disk_is_gone = false;
	c.smps_left = c.writes_left = 0;
}

static bool write_is_lost(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);

	if (!c.doomed || g_strcmp0(folder, c.doomed->state))
		return false;
	if (c.writes_left && !--c.writes_left) {
		c.disk_is_gone = true;
		osm_timer_start(&c.reaper, 0);
	}
	return c.disk_is_gone;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the
 * linker's names. */
__typeof__(g_file_set_contents_full) __real_g_file_set_contents_full,
	__wrap_g_file_set_contents_full;
__typeof__(fdatasync) __wrap_fdatasync;

gboolean __wrap_g_file_set_contents_full(const char *path, const char *text,
					 gssize size,
					 GFileSetContentsFlags flags, int mode,
					 GError **error)
{
	/* The manager dies in this write, so it must not hear of a success. */
	if (write_is_lost(path))
		return osm_fail(error, EIO, "the disk is gone");
	unlink(path);
	return __real_g_file_set_contents_full(path, text, size, 0, mode,
					       error);
}

int __wrap_fdatasync(int fd)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd),
			*path = g_file_read_link(link, NULL);

	return write_is_lost(path) ? ftruncate(fd, lseek(fd, 0, SEEK_END) - 9)
				   : 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void may_have(unsigned n, unsigned policies)
{
	c.policies[n].now |= policies;
	c.policies[n].ever |= policies;
	c.allowed |= policies;
}

static void write_policy(unsigned policy, bool broken)
{
	g_autoptr(GString) text = g_string_new("Default=0x7fff: ALL=full;\n");

	for (unsigned h = 0; h < c.hosts->len; h++)
		g_string_append_printf(text, "%#x: %#" PRIx64 "=full;\n",
				       key_of(policy, h) & IB_PKEY_BASE,
				       host(h)->port->guid);
	if (broken)
		g_string_append_printf(text, "%#x: ALL=full;\ncut=0x5: 0x",
				       BAD_KEY);
	test_file("rules", text->str);
	c.policy = policy;
	c.file_is_broken = broken;
	/* A reload under way reads either file, and may refuse the new one. */
	for (unsigned n = 0; n < c.n_managers; n++)
		if (osm_clock_now(c.w->clock) < c.policies[n].reads_until)
			may_have(n, broken ? c.policies[n].ever : 1U << policy);
}

static void note_reading(unsigned n)
{
	if (c.file_is_broken)
		return;
	c.policies[n].now = 0;
	may_have(n, 1U << c.policy);
}

static void reload(unsigned n)
{
	note_reading(n);
	c.policies[n].reads_until =
		osm_clock_now(c.w->clock) + 3 * MAX_JOB_TIME;
	osm_sm_reload(c.w->managers[n].sm);
}

static void launch(unsigned n)
{
	const struct osm_sim_port *port = host(n)->port;

	if (c.doomed == &c.w->managers[n])
		reap(NULL);
	c.allowed |= c.policies[n].stored;
	may_have(n, c.file_is_broken ? c.policies[n].ever : 0);
	note_reading(n);
	world_launch_nth(c.w, n, "--sim_host %s -g %#" PRIx64 " -p %u -P %s %s",
			 port->node->id, port->guid, below(3),
			 test_path("rules"), c.conf);
}

static bool is_running(unsigned n)
{
	return c.w->managers[n].sm && c.w->managers[n].exit_status == RUNNING;
}

/* Half of the edits come as requests of the API. */
static struct osm_receipt *send_edit(struct osm_sm *sm, bool adds,
				     uint64_t guid, uint16_t pkey)
{
	const struct osm_edit_member member = { NULL, guid, OSM_MEMBER_FULL };
	g_autoptr(GString) body = g_string_new(NULL);
	g_auto(osm_route) route = { .edit = { .action = adds ? OSM_EDIT_ADD
							     : OSM_EDIT_REMOVE,
					      .pkey = pkey,
					      .may_create = true,
					      .members = &member,
					      .n_members = 1 } };

	g_string_printf(
		body,
		"{\"pkey\": \"%#x\", \"ip_over_ib\": false, \"guids\": [\"%016" PRIx64
		"\"]}",
		pkey, guid);
	if (below(2))
		osm_route_parse(
			&route, "POST",
			adds ? "/ufmRest/resources/pkeys"
			     : "/ufmRest/actions/remove_guids_from_pkey",
			(char *[]){ NULL }, body);
	REQUIRE(!route.refusal);
	route.edit.who = "chaos";
	return osm_sm_edit(sm, &route.edit);
}

static void edit(unsigned n, unsigned h, unsigned e, bool adds)
{
	struct seat *seat = &c.seats[h][e];
	g_autoptr(osm_receipt) receipt =
		send_edit(c.w->managers[n].sm, adds, host(h)->port->guid,
			  FIRST_EDITED + e);

	if (receipt->outcome)
		return;
	g_clear_pointer(&seat->removal, osm_receipt_unref);
	seat->was_added |= adds;
	seat->is_banned &= !adds;
	if (!adds)
		seat->removal = g_steal_pointer(&receipt);
}

/* A client tries each manager, and after a split more than one would take it.
 */
static void strike_partitions(void)
{
	unsigned h = below(MIN(c.hosts->len, MAX_EDITED_HOSTS));
	unsigned e = below(N_EDITED), first = below(c.n_managers);
	bool adds = below(2);

	watch_seats(NULL);
	for (unsigned i = 0; i < c.n_managers && !host(h)->port->physical;
	     i++) {
		unsigned n = (first + i) % c.n_managers;

		if (is_running(n) && osm_sm_takes_edits(c.w->managers[n].sm)) {
			edit(n, h, e, adds);
			return;
		}
	}
}

static void observe(void *data, const struct osm_sim_smp *smp)
{
	watch_keys(smp);
	if (c.smps_left && !--c.smps_left)
		reap(NULL);
}

/* A device may be like this for a whole run, which must end well even so. */
static const char *const habits[] = {
	"strict_top",
	"strict_top echo",
	"refuse=mft_top",
	"refuse=sl2vl,vlarb",
	"lacks=node_desc,ext_port_info,adaptive_routing",
	"adaptive_routing",
	"fdr10",
	"drop_errors=3",
	"rmpp_loss=0.2",
	"busy_every=5",
	"round_trip=20ms",
};

/* These last until mend_all(). */
static const char *const moods[] = {
	"hung",
	"delay=150ms",
	"delay=5ms queue=1",
	"round_trip=500ms",
	"busy=4s",
	"no_traps",
	"refuse=lft,pkeys",
	"forget=lid,sm_lid,state",
	"forget=pkeys",
	"forget=lft,lft_top",
	"forget=mft,mft_top forget_times=3",
};
#define NO_MOOD \
	"hung=0 delay=0 queue=0 round_trip=0 busy=0 no_traps=0 refuse=none forget=none forget_times=0"

static void mend_all(void)
{
	for (unsigned n = 0; n < osm_sim_num_nodes(c.w->sim); n++) {
		struct osm_sim_node *node = osm_sim_node_at(c.w->sim, n);

		world_configure(c.w, node->id, NO_MOOD);
		world_configure(c.w, node->id, c.habits->pdata[n]);
		for (unsigned p = 1; p <= node->info.num_ports; p++)
			if (node->ports[p].cut)
				osm_sim_mend(&node->ports[p]);
	}
	for (unsigned h = 0; h < c.hosts->len; h++)
		if (host(h)->port->physical)
			osm_sim_run_function(host(h)->port, true);
}

static void set_faults(const struct osm_sim_faults *faults)
{
	osm_sim_set_faults(c.w->sim, faults);
	c.duplicates_until =
		faults->duplicate > 0
			? INT64_MAX
			: MIN(c.duplicates_until,
			      osm_clock_now(c.w->clock) + OSM_SECONDS(1));
}

static void strike_fabric(void)
{
	struct osm_sim_node *node =
		osm_sim_node_at(c.w->sim, below(osm_sim_num_nodes(c.w->sim)));
	struct osm_sim_port *port = host(below(c.hosts->len))->port;
	unsigned kind = below(7);

	if (port->physical)
		osm_sim_run_function(port, port->is_stopped);
	if (kind == 0)
		set_faults(&(struct osm_sim_faults){
			below(4) * 0.07, below(3) * 0.1, below(3) * 0.1,
			below(3) * 0.2, OSM_MS(400), 50 });
	if (kind == 1)
		mend_all();
	if (kind == 2)
		osm_sim_reset(node);
	if (kind == 3)
		world_configure(c.w, node->id,
				moods[below(G_N_ELEMENTS(moods))]);
	if (kind == 4)
		osm_sim_fall_to_init(&node->ports[1]);
	for (unsigned p = 1; kind >= 5 && p <= node->info.num_ports; p++)
		if (node->ports[p].peer && !below(2))
			osm_sim_cut(&node->ports[p]);
}

static void strike_manager(void)
{
	unsigned n = below(c.n_managers), kind = below(6);
	struct manager *manager = &c.w->managers[n];

	if (!is_running(n) || kind == 0) {
		launch(n);
	} else if (kind == 1) {
		osm_sm_stop(manager->sm);
	} else if (kind <= 3) {
		reap(NULL);
		c.doomed = manager;
		*(kind == 2 ? &c.smps_left : &c.writes_left) =
			1 + below(kind == 2 ? 200 : 6);
	} else {
		write_policy(below(N_POLICIES), kind == 5);
		reload(n);
	}
}

static void storm(void)
{
	for (unsigned strike = 0; strike < STRIKES; strike++) {
		for (unsigned n = below(4); n; n--)
			strike_partitions();
		osm_clock_advance(c.w->clock, below(2) ? below(20000)
						       : OSM_MS(below(6000)));
		(below(2) ? strike_fabric : strike_manager)();
	}
}

/* The master asks for a reload if its file is not in force, or only in part. */
static bool asks_for_reload(unsigned n)
{
	g_autoptr(GPtrArray) faults =
		osm_faults_list(osm_sm_faults(c.w->managers[n].sm));

	for (unsigned i = 0; i < faults->len; i++) {
		const struct osm_fault *fault = faults->pdata[i];

		if (g_str_has_prefix(fault->kind, "partitions.") &&
		    strstr(fault->message, " reload "))
			return true;
	}
	return false;
}

/*
 * A reload sweeps the whole fabric, which would hide what a manager has left
 * undone. So only one whose policy we cannot tell gets a reload.
 */
static void calm_down(void)
{
	reap(NULL);
	mend_all();
	set_faults(&(struct osm_sim_faults){ .latency = 50 });
	world_run(c.w, 5);
	write_policy(c.policy, false);
	for (unsigned n = 0; n < c.n_managers; n++) {
		if (is_running(n) && __builtin_popcount(c.policies[n].now) != 1)
			reload(n);
		else if (!is_running(n) && (!n || below(2)))
			launch(n);
	}
	world_run(c.w, 180);
	for (unsigned n = 0; n < c.n_managers; n++) {
		c.policies[n].stored =
			is_running(n) ? 0 : c.policies[n].stored | c.allowed;
		if (is_running(n) && asks_for_reload(n)) {
			reload(n);
			world_run(c.w, 30);
		}
	}
	c.allowed = 0;
	for (unsigned n = 0; n < c.n_managers; n++)
		c.allowed |= is_running(n) ? c.policies[n].now : 0;
}

static bool has_planes(uint32_t seed)
{
	return seed % 4 == 1;
}

static bool verdict(void)
{
	unsigned master = 0, n_masters = 0;
	bool good;

	for (unsigned h = 0; h < c.hosts->len; h++)
		ipoib_resolve(host(h));
	world_run(c.w, 1);
	for (unsigned n = 0; n < c.n_managers; n++) {
		if (state_of(c.w, host(n)->port) != IB_SM_MASTER)
			continue;
		master = n;
		n_masters++;
	}
	/* The judge passes over a muted node. The next mend_all() undoes it. */
	if (has_planes(c.seed))
		world_configure(c.w, "planar", "hung");
	good = CHECK_EQUAL(n_masters, 1) && judge(c.w, host(master)->port);
	for (unsigned h = 0; good && h < c.hosts->len; h++)
		good = host_is_served(h, c.policies[master].now);
	return good;
}

static void choose_habits(void)
{
	c.habits = g_ptr_array_new();
	for (unsigned n = 0; n < osm_sim_num_nodes(c.w->sim); n++)
		g_ptr_array_add(
			c.habits,
			below(3) ? ""
				 : (char *)habits[below(G_N_ELEMENTS(habits))]);
	if (c.hosts->len > c.n_managers && below(2))
		world_configure(c.w, host(c.n_managers)->port->node->id,
				"aggregation_node");
	for (unsigned h = c.hosts->len; c.seed % 3 == 0 && h--;) {
		struct osm_sim_port *port = host(h)->port;

		if (below(3) || port->node->info.num_ports > 1)
			continue;
		world_configure(c.w, port->node->id, "vports=2 vport_lids=1");
		for (unsigned index = 1; index <= 2; index++)
			g_ptr_array_add(c.hosts,
					ipoib_new(c.w->clock,
						  osm_sim_vport(port, index),
						  1));
	}
	mend_all();
}

/* Cables the planes of the adapter "planar" to switch ports that are free. */
static void attach_planes(void)
{
	struct osm_sim_node *planar = world_node(c.w, "planar");
	unsigned plane = 1;

	world_configure(c.w, "planar", "planes=2");
	for (unsigned n = 0; n < osm_sim_num_nodes(c.w->sim); n++) {
		struct osm_sim_node *node = osm_sim_node_at(c.w->sim, n);
		struct osm_sim_port *last = &node->ports[node->info.num_ports];

		if (plane <= 2 && osm_sim_is_switch(node) && !last->peer)
			osm_sim_connect(&planar->ports[plane++], last);
	}
	/* It is the last adapter, and runs no IPoIB, as it may be refused. */
	g_ptr_array_set_size(c.hosts, (int)c.hosts->len - 1);
}

static void begin(uint32_t seed)
{
	static const char *const confs[] = {
		"", "qos TRUE\n", "master_sm_priority 9\n",
		"m_key 5\nm_key_protection_level 2\n", "lmc 1\n"
	};
	static const osm_time job_times[] = { 0, OSM_MS(2), OSM_MS(30),
					      MAX_JOB_TIME };
	GRand *random = g_rand_new_with_seed(seed);
	g_autofree char *text =
		seed % 2 ? random_topology(random)
			 : fat_tree(2 + seed % 3, 2, 1 + seed / 2 % 3);
	g_autoptr(GString) topology = g_string_new(text);
	struct world *w;

	g_string_replace(topology, "8xDDR", "4xXDR", 0);
	if (has_planes(seed))
		g_string_append(topology, "Ca 2 \"planar\"\n");
	w = world_new(topology->str, seed);
	test_wipe();
	c = (struct chaos){
		.w = w,
		.random = random,
		.seed = seed,
		.conf = with_conf("virt_enabled 2\n%s",
				  confs[seed % G_N_ELEMENTS(confs)]),
		.pkey_sets = g_hash_table_new_full(g_int64_hash, g_int64_equal,
						   g_free, NULL),
		.hosts = ipoib_everywhere(w->clock, w->sim, 1),
	};
	w->state = test_path("state");
	if (has_planes(seed))
		attach_planes();
	c.n_managers = 1 + below(MIN(c.hosts->len, 3));
	osm_clock_set_job_time(w->clock,
			       job_times[below(G_N_ELEMENTS(job_times))], seed);
	osm_timer_init(&c.reaper, w->clock, reap, NULL);
	osm_sim_observe(w->sim, observe, NULL);
	choose_habits();
	write_policy(0, false);
	for (unsigned n = 0; n < c.n_managers; n++)
		launch(n);
}

static void end(void)
{
	osm_timer_stop(&c.reaper);
	for (unsigned h = 0; h < MAX_EDITED_HOSTS; h++)
		for (unsigned e = 0; e < N_EDITED; e++)
			g_clear_pointer(&c.seats[h][e].removal,
					osm_receipt_unref);
	g_ptr_array_unref(c.hosts);
	g_ptr_array_unref(c.habits);
	g_hash_table_unref(c.pkey_sets);
	world_free(c.w);
	g_rand_free(c.random);
}

static void run_seed(uint32_t seed)
{
	bool good = true;

	begin(seed);
	for (unsigned i = 0; good && i < STORMS; i++) {
		storm();
		calm_down();
		good = CHECK(verdict() && !c.stray_keys, "seed %u", seed);
	}
	for (unsigned n = 0;
	     !good && g_getenv("WEFT_SHOW_LOGS") && n < c.n_managers; n++)
		printf("\n== %s\n%s", host(n)->port->node->id,
		       manager_news(&c.w->managers[n]));
	end();
}

/* As a manager would leave it that gives new keys and takes none back. */
static void a_key_that_is_not_taken_back_is_noticed(void)
{
	begin(2);
	calm_down();
	write_policy(1, false);
	for (unsigned n = 0; n < c.n_managers; n++)
		if (is_running(n))
			reload(n);
	calm_down();
	CHECK(verdict() && !c.stray_keys, "a calm fabric is not right");
	c.expects_stray_keys = true;
	osm_sim_set_pkey(host(1)->port, 9, key_of(0, 1));
	osm_sim_set_pkey(host(2)->port->peer, 9, key_of(0, 2));
	verdict();
	CHECK_EQUAL(c.stray_keys, 2);
	end();
}

static void a_key_that_comes_back_is_noticed(void)
{
	begin(2);
	calm_down();
	for (int adds = 1; adds >= 0; adds--) {
		for (unsigned n = 0; n < c.n_managers; n++)
			if (is_running(n))
				edit(n, 1, 0, adds);
		world_run(c.w, 5);
		CHECK_EQUAL(holds_edited(1, 0), adds);
	}
	c.expects_stray_keys = true;
	osm_sim_set_pkey(host(1)->port, 9, IB_PKEY_FULL | FIRST_EDITED);
	watch_seats(NULL);
	CHECK_EQUAL(c.stray_keys, 1);
	end();
}

static void all_heals_and_no_key_strays(void)
{
	const char *range = g_getenv("WEFT_SEEDS");
	char *rest;
	uint32_t first = strtoul(range ? range : "1-150", &rest, 10),
		 last = *rest ? strtoul(rest + 1, NULL, 10) : first;
	unsigned bans = 0;

	for (uint32_t seed = first; seed <= last; seed++) {
		run_seed(seed);
		bans += c.bans;
	}
	printf("[%u removals] ", bans);
	CHECK(bans >= last - first, "too few removals are acknowledged");
}

TEST_MAIN(TEST(a_key_that_is_not_taken_back_is_noticed),
	  TEST(a_key_that_comes_back_is_noticed),
	  TEST(all_heals_and_no_key_strays))
