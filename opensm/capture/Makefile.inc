opensm_libsm_a_SOURCES += opensm/capture/capture.c opensm/capture/capture.h
SM_LIBS += $(PCAP_LIBS)
