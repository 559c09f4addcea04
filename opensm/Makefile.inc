# The whole manager but for main(), so that tests can run it in process.
noinst_LIBRARIES += opensm/libsm.a
opensm_libsm_a_SOURCES =
SM_LIBS = opensm/libsm.a vendor/libvendor.la

include opensm/capture/Makefile.inc
include opensm/config/Makefile.inc
include opensm/routing/Makefile.inc
