/* What the selected inverse adds to layout.h. The host compiles this text too.
 *
 * The inverse Z lies as the factor does. Beside it, each front has for two levels the whole square
 * Z_BB of its rows below, and a tiled front has its columns X = [W; -L21 W], as a small front's
 * panel always does. Both are stored by columns, without padding. */
#ifndef BERTH_KERNELS_INVERT_LAYOUT_H
#define BERTH_KERNELS_INVERT_LAYOUT_H

enum { INVERT_THREADS = SMALL_FRONT };

typedef struct {
    int64 square;
    int64 columns;
    int64 parent;
} inverse_front;

typedef struct {
    int64 factor;
    int64 squares;
    int64 columns;
    int64 results;
    int n;
    int first;
    int first_batch_index;
    int count;
    int simplicial;
    int scaled;
    int value_index;
    int is_hermitian;
} inverse_step;

#endif
