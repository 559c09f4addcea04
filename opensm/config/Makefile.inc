opensm_libsm_a_SOURCES += opensm/config/config.h opensm/config/policy.h
