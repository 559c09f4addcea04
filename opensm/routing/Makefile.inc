opensm_libsm_a_SOURCES += \
	opensm/routing/graph.h \
	opensm/routing/routes.c opensm/routing/routes.h \
	opensm/routing/routing.h
