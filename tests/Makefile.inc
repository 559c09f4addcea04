AM_TESTS_ENVIRONMENT = export WEFT_SOURCE='$(abs_srcdir)' \
	WEFT_BUILD='$(abs_builddir)' WEFT_BACKENDS='$(backends)' \
	G_SLICE=always-malloc PYTHONDONTWRITEBYTECODE=1;
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = python3

if HAVE_CUNIT
check_LTLIBRARIES += tests/libtest.la
tests_libtest_la_SOURCES = tests/test.c tests/test.h
tests_libtest_la_LIBADD = $(CUNIT_LIBS)

# A test program with one source file needs only its name in C_TESTS.
C_TESTS =
LDADD = tests/libtest.la $(SM_LIBS)
check_PROGRAMS += $(C_TESTS)
TESTS += $(C_TESTS)

C_TESTS += tests/unit/clock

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
