AM_TESTS_ENVIRONMENT = export WEFT_SOURCE='$(abs_srcdir)' \
	WEFT_BUILD='$(abs_builddir)' WEFT_BACKENDS='$(backends)' \
	G_SLICE=always-malloc PYTHONDONTWRITEBYTECODE=1;
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = python3

if HAVE_CUNIT
check_LIBRARIES += tests/libtest.a
tests_libtest_a_SOURCES = tests/test.c tests/test.h

# A test program with one source file needs only its name in C_TESTS.
C_TESTS =
LDADD = tests/libtest.a $(SM_LIBS) $(CUNIT_LIBS)
check_PROGRAMS += $(C_TESTS)
TESTS += $(C_TESTS)

C_TESTS += tests/unit/clock

if WITH_SIM
tests_libtest_a_SOURCES += tests/scenario/judge.c tests/scenario/world.c \
	tests/scenario/world.h
C_TESTS += tests/scenario/bringup tests/scenario/partitions \
	tests/scenario/property tests/scenario/running
endif

if HAVE_IBMAD
C_TESTS += tests/unit/layouts
tests_unit_layouts_SOURCES = tests/unit/layouts.c \
	tests/unit/layouts_twins.h tests/unit/layouts_vectors.h
tests_unit_layouts_LDADD = $(LDADD) $(IBMAD_LIBS)
endif

else
check-local:
	@echo "make check needs CUnit (on Debian: libcunit1-dev)." >&2; exit 1
endif
