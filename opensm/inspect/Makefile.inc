opensm_libsm_a_SOURCES += \
	%D%/answer.c \
	%D%/answer.h \
	%D%/audit.c \
	%D%/audit.h \
	%D%/deviations.c \
	%D%/errors.c \
	%D%/export.c \
	%D%/export.h \
	%D%/inspect.h \
	%D%/loads.c \
	%D%/page.c \
	%D%/page.h \
	%D%/path.c \
	%D%/preview.c \
	%D%/preview.h \
	%D%/render.c \
	%D%/select.c \
	%D%/select.h \
	%D%/slurm.c \
	%D%/snapshot.c \
	%D%/tables.c \
	%D%/wiring.c \
	%D%/wiring.h

# The page is part of the program, as the bytes of a C array. Its modules become
# one script, in this order, so no two of them may declare the same name.
PAGE_FOLDER = $(srcdir)/%D%/page
PAGE_MODULES = %D%/page/text.js %D%/page/model.js %D%/page/search.js \
	%D%/page/route.js %D%/page/details.js %D%/page/verdict.js \
	%D%/page/labels.js %D%/page/tree.js %D%/page/mesh.js \
	%D%/page/geometry.js %D%/page/paint.js %D%/page/picture.js \
	%D%/page/tables.js %D%/page/main.js
PAGE = %D%/page/page.html %D%/page/page.css $(PAGE_MODULES)
EXTRA_DIST += $(PAGE)
pagecreditsdir = $(docdir)
dist_pagecredits_DATA = %D%/page/CREDITS
CLEANFILES += %D%/page.inc
%D%/page.$(OBJEXT): %D%/page.inc
%D%/page.inc: $(PAGE) %D%/page/CREDITS $(PAGE_LIBRARIES) config.status
	$(AM_V_GEN)$(MKDIR_P) %D% && while IFS= read -r line; do \
		case $$line in \
		@STYLE@) cat $(PAGE_FOLDER)/page.css ;; \
		@CREDITS@) cat $(PAGE_FOLDER)/CREDITS ;; \
		@LIBRARIES@) awk 1 /dev/null $(PAGE_LIBRARIES) ;; \
		@SCRIPT@) (cd $(srcdir) && sed '/^import /d; s/^export //' $(PAGE_MODULES)) ;; \
		*) printf '%s\n' "$$line" ;; \
		esac; \
	done <$(PAGE_FOLDER)/page.html | od -An -v -tu1 | sed 's/[0-9]\+/&,/g' >$@

# The tarball brings the libraries along, for systems that do not package them.
dist-hook:
	$(MKDIR_P) $(distdir)/page-libraries
	for file in $(PAGE_LIBRARIES); do cp $$file $(distdir)/page-libraries || exit; done
