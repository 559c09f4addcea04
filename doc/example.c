/*
 * Prints the NodeInfo of the device behind the first local port.
 *
 *	cc example.c $(pkg-config --cflags --libs weft) -o example
 *	./example [BACKEND [TOPOLOGY]]
 */
#include <complib/print.h>
#include <stdio.h>
#include <vendor/vendor.h>

static void receive(void *status, const struct osm_mad_addr *from,
		    const uint8_t *mad, size_t size)
{
	g_autofree char *text =
		ib_layout_text(ib_node_info_layout(), IB_AT(mad, dr_smp, data));

	printf("%s", text);
	*(int *)status = 0;
}

static void timeout(void *status, uint32_t tid)
{
	puts("no answer");
	*(int *)status = 1;
}

static bool ask(struct osm_vendor *vendor, const ib_port_attr_t *port,
		int *status, GError **error)
{
	const struct osm_bind_info info = {
		port->port_guid,    IB_CLASS_DR_SMP,	IB_SMP_CLASS_VERSION,
		.receive = receive, .timeout = timeout, .data = status
	};
	const struct ib_dr_smp smp = { IB_BASE_VERSION,
				       IB_CLASS_DR_SMP,
				       IB_SMP_CLASS_VERSION,
				       IB_METHOD_GET,
				       .hop_count = 1,
				       .attr_id = IB_SMP_NODE_INFO,
				       .dr_slid = IB_LID_PERMISSIVE,
				       .dr_dlid = IB_LID_PERMISSIVE,
				       .initial_path = { 0, port->port_num } };
	struct osm_binding *binding = osm_vendor_bind(vendor, &info, error);
	uint8_t mad[IB_MAD_SIZE] = { 0 };

	ib_dr_smp_pack(mad, &smp);
	return binding &&
	       osm_vendor_send(binding,
			       &(struct osm_mad_addr){ IB_LID_PERMISSIVE }, mad,
			       sizeof(mad), 5000, error);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(osm_clock) clock = osm_clock_new_real(NULL);
	g_autoptr(osm_vendor) vendor = osm_vendor_new(
		&(struct osm_vendor_options){ argv[1], clock,
					      argc > 2 ? argv[2] : NULL },
		&error);
	ib_port_attr_t ports[64] = { 0 };
	uint32_t count = G_N_ELEMENTS(ports);
	int status = -1;

	if (vendor &&
	    osm_vendor_get_all_port_attr(vendor, ports, &count) == IB_SUCCESS &&
	    count && ask(vendor, ports, &status, &error))
		while (status < 0)
			g_main_context_iteration(NULL, TRUE);
	else
		puts(error ? error->message : "no port");
	osm_vendor_release_port_attr(ports, G_N_ELEMENTS(ports));
	return status != 0;
}
