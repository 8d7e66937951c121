/* What threshold pivoting leaves of each column, on the host and on a device. */
#ifndef BERTH_KERNELS_PIVOT_RECORD_H
#define BERTH_KERNELS_PIVOT_RECORD_H

/* A pivot is sought among at most this many columns. One of less growth is never delayed. */
enum { PIVOT_BLOCK = 64, HARMLESS_GROWTH = 16 };

typedef struct {
    float size;
    float growth; /* the largest entry of L under the block */
    int largest;  /* that entry's row */
    int other;    /* the pivot's row in LU, or the second unknown of its pair; else its column */
    short outcome;
    short has_failed;
} pivot_record;

#endif
