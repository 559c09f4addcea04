noinst_LTLIBRARIES += complib/libcomplib.la
complib_libcomplib_la_LIBADD = $(GLIB_LIBS)
complib_libcomplib_la_SOURCES = \
	include/iba/layouts.h include/iba/mad.h include/iba/mlnx.h include/iba/notice.h \
	include/iba/agents.h include/iba/packet.h include/iba/sa.h include/iba/smp.h \
	complib/bitset.h \
	complib/clock.c complib/clock.h \
	complib/each.h \
	complib/error.c complib/error.h \
	complib/job.c complib/job.h \
	complib/names.c complib/names.h \
	complib/notes.c complib/notes.h \
	complib/pending.c complib/pending.h \
	complib/print.c complib/print.h \
	complib/rate.c complib/rate.h \
	complib/record.c complib/record.h \
	complib/spool.c complib/spool.h \
	complib/text.c complib/text.h \
	complib/topology.c complib/topology.h \
	complib/wire.c complib/wire.h \
	complib/writer.c complib/writer.h
