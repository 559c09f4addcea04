if HAVE_PYTHON
weftpydir = $(pythondir)/weft
dist_weftpy_DATA = python/weft/__init__.py python/weft/py.typed

# The module finds the library that it was installed with, wherever that is.
install-data-hook:
	echo '$(libdir)/libweft.so.0' >'$(DESTDIR)$(weftpydir)/library.txt'

uninstall-local:
	rm -f '$(DESTDIR)$(weftpydir)/library.txt'
endif
