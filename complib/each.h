/* Loops over GLib's arrays, which must not grow meanwhile. */
#ifndef COMPLIB_EACH_H
#define COMPLIB_EACH_H

/* `it` points to each element of a GArray. */
#define osm_each_element(array, type, it)      \
	for (type *it = (void *)(array)->data; \
	     it && it < (type *)(void *)(array)->data + (array)->len; it++)

/* `it` is each pointer of a GPtrArray, which holds no NULL. */
#define osm_each_pointer(array, type, it)                                   \
	for (type **it##_at = (void *)(array)->pdata, *it;                  \
	     it##_at && it##_at < (type **)(array)->pdata + (array)->len && \
	     (it = *it##_at);                                               \
	     it##_at++)

#endif
