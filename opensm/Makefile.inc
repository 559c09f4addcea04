# The whole manager but for main(), so that tests can run it in process.
noinst_LIBRARIES += opensm/libsm.a
SM_LIBS = opensm/libsm.a vendor/libvendor.la $(JSON_LIBS) $(PCAP_LIBS)
opensm_libsm_a_SOURCES =
include opensm/agents/Makefile.inc
include opensm/api/Makefile.inc
include opensm/cabling/Makefile.inc
include opensm/capture/Makefile.inc
include opensm/config/Makefile.inc
include opensm/control/Makefile.inc
include opensm/discover/Makefile.inc
include opensm/fabric/Makefile.inc
include opensm/fault/Makefile.inc
include opensm/ha/Makefile.inc
include opensm/health/Makefile.inc
include opensm/inspect/Makefile.inc
include opensm/log/Makefile.inc
include opensm/manager/Makefile.inc
include opensm/memory/Makefile.inc
include opensm/multicast/Makefile.inc
include opensm/plan/Makefile.inc
include opensm/program/Makefile.inc
include opensm/registry/Makefile.inc
include opensm/routing/Makefile.inc
include opensm/sa/Makefile.inc
include opensm/state/Makefile.inc
include opensm/tenants/Makefile.inc
include opensm/transport/Makefile.inc
include opensm/virtual/Makefile.inc

sbin_PROGRAMS += opensm/opensm
opensm_opensm_SOURCES = opensm/main.c opensm/service/service.c \
	opensm/service/service.h
opensm_opensm_LDADD = $(SM_LIBS) $(SYSTEMD_LIBS) $(HTTP_LIBS) $(CRYPT_LIBS)

bin_PROGRAMS += opensm/ctl/osmctl
opensm_ctl_osmctl_SOURCES = opensm/ctl/decode.c opensm/ctl/dumps.c \
	opensm/ctl/main.c opensm/ctl/offline_fabric.c \
	opensm/ctl/offline_plan.c opensm/ctl/parts.h \
	opensm/ctl/progress.c opensm/ctl/remote.c opensm/ctl/report.c
opensm_ctl_osmctl_LDADD = $(SM_LIBS)
if WITH_UMAD
opensm_ctl_osmctl_SOURCES += opensm/ctl/live.c opensm/ctl/live.h \
	opensm/ctl/verify.c
opensm_ctl_osmctl_LDADD += $(NETDISC_LIBS)
endif
