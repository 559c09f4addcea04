opensm_libsm_a_SOURCES += \
	%D%/dump.c \
	%D%/dump.h \
	%D%/dump_files.c \
	%D%/formats.c \
	%D%/formats.h \
	%D%/save.c \
	%D%/state.c \
	%D%/state.h
