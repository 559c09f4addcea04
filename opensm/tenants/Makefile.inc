opensm_libsm_a_SOURCES += \
	%D%/charter.c \
	%D%/charter.h \
	%D%/compile.c \
	%D%/edit.c \
	%D%/edit.h \
	%D%/generations.c \
	%D%/names.c \
	%D%/parts.h \
	%D%/reading.c \
	%D%/reading.h \
	%D%/record.c \
	%D%/store.c \
	%D%/tenants.c \
	%D%/tenants.h \
	%D%/witness.c
