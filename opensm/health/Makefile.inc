opensm_libsm_a_SOURCES += \
	%D%/absences.c \
	%D%/answer.c \
	%D%/evidence.c \
	%D%/forget.c \
	%D%/health.h \
	%D%/judge.c \
	%D%/kinds.c \
	%D%/layout.c \
	%D%/likeness.c \
	%D%/parts.h \
	%D%/rates.c \
	%D%/reports.c \
	%D%/select.c \
	%D%/weak.c

# The manual's table is the one list of the log's events.
CLEANFILES += %D%/events.inc
%D%/kinds.$(OBJEXT): %D%/events.inc
%D%/events.inc: doc/log.md
	$(AM_V_GEN)$(MKDIR_P) %D% && \
		sed -n 's/^| `\([a-z_.]*\)` |.*/"\1",/p' $(srcdir)/doc/log.md >$@
