opensm_libsm_a_SOURCES += \
	%D%/cabling.c \
	%D%/call.c \
	%D%/changes.c \
	%D%/client.c \
	%D%/commands.c \
	%D%/control.h \
	%D%/drains.c \
	%D%/drains.h \
	%D%/ports.c \
	%D%/readings.c \
	%D%/hook.c \
	%D%/events.c \
	%D%/health.c \
	%D%/metrics.c \
	%D%/partition.c \
	%D%/parts.h \
	%D%/server.c \
	%D%/times.c
