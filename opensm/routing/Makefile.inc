opensm_libsm_a_SOURCES += \
	opensm/routing/auto.c opensm/routing/auto.h opensm/routing/graph.c \
	opensm/routing/graph.h opensm/routing/order.c opensm/routing/order.h \
	opensm/routing/router.c opensm/routing/router.h \
	opensm/routing/routes.c opensm/routing/routes.h \
	opensm/routing/routing.c opensm/routing/routing.h \
	opensm/routing/verify.c opensm/routing/verify.h \
	opensm/routing/trees.c opensm/routing/trees.h
