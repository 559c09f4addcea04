opensm_libsm_a_SOURCES += \
	opensm/routing/anneal.c opensm/routing/auto.c \
	opensm/routing/auto.h \
	opensm/routing/broad.c \
	opensm/routing/deal.c opensm/routing/deal.h \
	opensm/routing/estimate.c opensm/routing/estimate.h \
	opensm/routing/graph.c opensm/routing/graph.h \
	opensm/routing/hints.h opensm/routing/order.c \
	opensm/routing/order.h opensm/routing/router.c \
	opensm/routing/router.h opensm/routing/routes.c \
	opensm/routing/routes.h opensm/routing/routing.c \
	opensm/routing/routing.h opensm/routing/shape.c \
	opensm/routing/shape.h opensm/routing/transition.c \
	opensm/routing/transition.h opensm/routing/trees.c \
	opensm/routing/trees.h opensm/routing/turns.c \
	opensm/routing/turns.h opensm/routing/verify.c \
	opensm/routing/verify.h opensm/routing/engines/dag.c \
	opensm/routing/engines/engines.h opensm/routing/engines/file.c \
	opensm/routing/engines/grid.c opensm/routing/engines/lanes.c \
	opensm/routing/engines/names.c opensm/routing/engines/ranked.c \
	opensm/routing/engines/shortest.c opensm/routing/engines/spread.c \
	opensm/routing/engines/sssp.c opensm/routing/engines/torus.c
