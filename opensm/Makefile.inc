# The whole manager but for main(), so that tests can run it in process.
noinst_LIBRARIES += opensm/libsm.a
SM_LIBS = opensm/libsm.a vendor/libvendor.la $(JSON_LIBS) $(PCAP_LIBS)
opensm_libsm_a_SOURCES = \
	opensm/capture/capture.c opensm/capture/capture.h \
	opensm/config/config.c opensm/config/config.h opensm/config/describe.c \
	opensm/config/groups.c opensm/config/hints.c opensm/config/hints.h \
	opensm/config/file.c opensm/config/options.c opensm/config/options.h \
	opensm/config/policy.c opensm/config/policy.h opensm/config/rules.c \
	opensm/config/congestion.c opensm/config/congestion.h \
	opensm/config/qos.c opensm/config/qos.h opensm/config/qos_file.c \
	opensm/plan/service.c opensm/plan/service.h \
	opensm/agents/agents.c opensm/agents/agents.h opensm/agents/congestion.c \
	opensm/agents/counters.c opensm/agents/findings.c opensm/agents/parts.h \
	opensm/config/prefixes.c opensm/config/prefixes.h \
	opensm/config/rules.h opensm/config/settings.c \
	opensm/config/settings.h opensm/config/value.c \
	opensm/discover/changes.c opensm/discover/discover.c \
	opensm/discover/discover.h opensm/discover/leftovers.c \
	opensm/discover/parts.h opensm/discover/tables.c \
	opensm/discover/visit.c \
	opensm/fabric/fabric.c opensm/fabric/fabric.h opensm/fabric/ledger.c \
	opensm/fabric/ledger.h \
	opensm/fabric/local.c opensm/fabric/local.h opensm/discover/liars.c \
	opensm/ha/election.c opensm/ha/election.h opensm/ha/feed.c \
	opensm/ha/handover.c opensm/ha/mirror.c opensm/ha/mirror.h \
	opensm/ha/parts.h opensm/ha/piece.c opensm/ha/standby.c \
	opensm/control/changes.c opensm/control/commands.c \
	opensm/control/control.h opensm/control/metrics.c \
	opensm/control/parts.h opensm/control/server.c \
	opensm/inspect/answer.c opensm/inspect/answer.h \
	opensm/inspect/inspect.h opensm/inspect/scene.c opensm/inspect/tables.c \
	opensm/log/log.c opensm/log/log.h \
	opensm/manager/damping.c opensm/manager/parts.h opensm/manager/port.c \
	opensm/manager/report.c opensm/manager/requests.c opensm/manager/sm.c \
	opensm/manager/sm.h opensm/manager/sweep.c \
	opensm/plan/drains.c opensm/plan/lids.c opensm/plan/pkeys.c opensm/plan/plan.c \
	opensm/plan/plan.h opensm/plan/view.c opensm/plan/view.h \
	opensm/program/multicast.c opensm/program/multicast.h \
	opensm/sa/aliases.c opensm/sa/backlog.c opensm/sa/dump.c \
	opensm/sa/events.c opensm/sa/groups.c opensm/sa/inbox.c opensm/sa/joins.c \
	opensm/sa/parts.h opensm/sa/paths.c opensm/sa/ports.c opensm/sa/query.c \
	opensm/sa/records.c opensm/sa/registry.c opensm/sa/registry.h \
	opensm/sa/sa.c opensm/sa/sa.h opensm/sa/services.c \
	opensm/program/parts.h opensm/program/pkeys.c opensm/program/ports.c \
	opensm/program/program.c opensm/program/program.h \
	opensm/program/lanes.c opensm/program/switches.c \
	opensm/state/dump.c opensm/state/dump.h opensm/state/formats.c \
	opensm/state/formats.h opensm/state/state.c opensm/state/state.h \
	opensm/transport/transport.c opensm/transport/transport.h
include opensm/routing/Makefile.inc

sbin_PROGRAMS += opensm/opensm
opensm_opensm_SOURCES = opensm/main.c opensm/service/service.c \
	opensm/service/service.h
opensm_opensm_LDADD = $(SM_LIBS) $(SYSTEMD_LIBS) $(HTTP_LIBS)

bin_PROGRAMS += opensm/ctl/osmctl
opensm_ctl_osmctl_SOURCES = opensm/ctl/decode.c opensm/ctl/decode.h \
	opensm/ctl/main.c opensm/ctl/paper.c opensm/ctl/parts.h opensm/ctl/plan.c \
	opensm/ctl/remote.c opensm/ctl/report.c opensm/ctl/weak.c
opensm_ctl_osmctl_LDADD = $(SM_LIBS)
if WITH_UMAD
opensm_ctl_osmctl_SOURCES += opensm/ctl/live.c opensm/ctl/live.h \
	opensm/ctl/verify.c opensm/ctl/wiring.c
opensm_ctl_osmctl_LDADD += $(NETDISC_LIBS)
endif

# The page is part of the program, as the bytes of a C array.
PAGE = opensm/ctl/page.html opensm/ctl/page.js
EXTRA_DIST += $(PAGE)
CLEANFILES += opensm/ctl/page.inc
opensm/ctl/report.$(OBJEXT): opensm/ctl/page.inc
opensm/ctl/page.inc: $(PAGE)
	$(AM_V_GEN)$(MKDIR_P) opensm/ctl && sed -e '/@SCRIPT@/{r $(srcdir)/opensm/ctl/page.js' \
		-e 'd}' $(srcdir)/opensm/ctl/page.html | od -An -v -tu1 | sed 's/[0-9]\+/&,/g' >$@
