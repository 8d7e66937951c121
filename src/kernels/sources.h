/* Where a stored value comes from. The host compiles this text too. */
#ifndef BERTH_KERNELS_SOURCES_H
#define BERTH_KERNELS_SOURCES_H

/* A source is the index of the caller's value, or one of these. From SOURCE_LISTS down, it counts
 * into the lists of duplicates, each of which is a count and then that many indices. */
enum { SOURCE_ZERO = -1, SOURCE_IDENTITY = -2, SOURCE_LISTS = -3 };

#endif
