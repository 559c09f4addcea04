.PHONY: bench-routing
bench-routing: opensm/opensm
	python3 -B $(srcdir)/tests/bench/bringup.py opensm/opensm
