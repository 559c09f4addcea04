opensm_libsm_a_SOURCES += \
	%D%/aliases.c \
	%D%/backlog.c \
	%D%/dump.c \
	%D%/groups.c \
	%D%/inbox.c \
	%D%/joins.c \
	%D%/lines.c \
	%D%/parts.h \
	%D%/paths.c \
	%D%/ports.c \
	%D%/query.c \
	%D%/records.c \
	%D%/reports.c \
	%D%/sa.c \
	%D%/sa.h \
	%D%/serve.c \
	%D%/services.c \
	%D%/subscriptions.c
