opensm_libsm_a_SOURCES += opensm/config/config.c opensm/config/config.h \
	opensm/config/describe.c opensm/config/file.c opensm/config/options.c \
	opensm/config/options.h opensm/config/policy.c opensm/config/policy.h \
	opensm/config/rules.c opensm/config/rules.h opensm/config/value.c
