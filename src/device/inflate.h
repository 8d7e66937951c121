/* The embedded PTX is compressed, since most of it is for types that a program never uses. */
#ifndef BERTH_DEVICE_INFLATE_H
#define BERTH_DEVICE_INFLATE_H

/* The text of a whole gzip stream, for brt_free, or NULL for a lack of memory. */
char *brt_inflate_text(const char *gzip);

#endif
