AM_TESTS_ENVIRONMENT = export WEFT_SOURCE='$(abs_srcdir)' \
	WEFT_BUILD='$(abs_builddir)' WEFT_BACKENDS='$(backends)' \
	G_SLICE=always-malloc PYTHONDONTWRITEBYTECODE=1;
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = python3

if HAVE_CUNIT
check_LIBRARIES += tests/libtest.a
tests_libtest_a_SOURCES = tests/test.c tests/test.h tests/blueprint.c \
	tests/blueprint.h

# A test program with one source file needs only its name in C_TESTS.
C_TESTS =
LDADD = tests/libtest.a $(SM_LIBS) $(CUNIT_LIBS)
check_PROGRAMS += $(C_TESTS)
TESTS += $(C_TESTS)

C_TESTS += tests/unit/clock tests/unit/inputs tests/unit/moves \
	tests/unit/names tests/unit/policy tests/unit/routing tests/unit/verify

if WITH_SIM
tests_libtest_a_SOURCES += tests/scenario/judge.c tests/scenario/world.c \
	tests/scenario/world.h tests/scenario/host.c tests/scenario/host.h \
	tests/scenario/ipoib.c tests/scenario/ipoib.h
C_TESTS += tests/unit/simulator tests/scenario/agents tests/scenario/bringup \
	tests/scenario/chaos tests/scenario/churn tests/scenario/devices \
	tests/scenario/failover tests/scenario/files tests/scenario/history \
	tests/scenario/looks tests/scenario/multicast tests/scenario/options \
	tests/scenario/partitions tests/scenario/phases tests/scenario/property \
	tests/scenario/qos tests/scenario/releases tests/scenario/reregister \
	tests/scenario/routing tests/scenario/running tests/scenario/sa \
	tests/scenario/tenants tests/scenario/trust tests/scenario/virtual
tests_scenario_chaos_SOURCES = tests/scenario/chaos.c tests/scenario/chaos.h \
	tests/scenario/chaos_judge.c
tests_scenario_chaos_LDFLAGS = -Wl,--wrap=g_file_set_contents_full,--wrap=fdatasync

if WITH_UMAD
FIXTURE = tests/vendor/fake_umad.c tests/vendor/fake_umad.h \
	tests/vendor/fixture.c tests/vendor/fixture.h
FAKE_ISSM = -Wl,--wrap=open,--wrap=close
C_TESTS += tests/vendor/conformance tests/vendor/kernel
tests_vendor_conformance_SOURCES = tests/vendor/conformance.c $(FIXTURE)
tests_vendor_conformance_LDFLAGS = $(FAKE_ISSM)
tests_vendor_kernel_SOURCES = tests/vendor/kernel.c $(FIXTURE)
tests_vendor_kernel_LDFLAGS = $(FAKE_ISSM)
if WITH_ALSIM
C_TESTS += tests/vendor/access_layer
tests_vendor_access_layer_SOURCES = tests/vendor/access_layer.c $(FIXTURE)
endif
endif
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

TESTS += tests/interop/config.py
if WITH_UMAD
TESTS += tests/interop/ibsim.py tests/interop/qos.py tests/interop/plan.py
endif
if WITH_FABRIC
TESTS += tests/interop/stress.py tests/interop/service.py tests/interop/tools.py \
	tests/interop/red_hat.py
endif
EXTRA_DIST += tests/bench/bench.py tests/bench/history.py \
	tests/bench/hosts.py tests/bench/loop.py tests/bench/page.py \
	tests/bench/questions.py tests/bench/routing.py tests/bench/sa-silence.c \
	tests/bench/takeover.py tests/bench/tenants.py tests/fuzz/run \
	tests/interop/asan.supp tests/interop/binding.py tests/interop/browser.py \
	tests/interop/common.py tests/interop/config.py tests/interop/ibsim.py \
	tests/interop/lsan.supp tests/interop/plan.py tests/interop/qos.py \
	tests/interop/red_hat.py tests/interop/service.py tests/interop/stress.py \
	tests/interop/tools.py tests/kernel/guest.bash tests/kernel/run \
	tests/kernel/stories.bash tests/kernel/vhca.c tests/rig/audit.c \
	tests/rig/madcount.c tests/rig/mkfabric tests/rig/mkhistory \
	tests/rig/rig.py tests/rig/sa-load.c tests/scenario/released.stream

include tests/osmsim/Makefile.inc

.PHONY: bench
BENCHMARKS = tests/bench/reregister tests/bench/routes tests/bench/sa
EXTRA_PROGRAMS = $(BENCHMARKS) tests/fuzz/fuzz
tests_fuzz_fuzz_LDADD = $(SM_LIBS) $(CRYPT_LIBS)
tests_fuzz_fuzz_LDFLAGS = -fsanitize=fuzzer
tests_bench_sa_LDADD = $(SM_LIBS)
tests_bench_sa_LDFLAGS = -Wl,--wrap=osm_vendor_bind,--wrap=osm_vendor_send
tests_bench_reregister_SOURCES = tests/bench/reregister.c tests/scenario/ipoib.c
tests_bench_reregister_LDADD = $(SM_LIBS)
tests_bench_routes_SOURCES = tests/bench/routes.c tests/blueprint.c
tests_bench_routes_LDADD = $(SM_LIBS)
bench: all $(BENCHMARKS)
	python3 -B $(srcdir)/tests/bench/bench.py $(BENCH)
