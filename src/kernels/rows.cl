/* A row holds one unknown's value in each right-hand side. */

typedef struct __attribute__((aligned(WIDTH > 1 ? 16 : sizeof(scalar)))) {
    scalar at[WIDTH];
} row;

/* Padded so that neighbouring threads use different banks of local memory. */
typedef struct __attribute__((aligned(WIDTH > 1 ? 16 : sizeof(scalar)))) {
    scalar at[WIDTH > 1 ? WIDTH + 16 / sizeof(scalar) : 1];
} local_row;

/* Where neighbouring threads take a slice of a row each, they read or write it in one access. */
enum { SLICE = WIDTH > 1 ? 2 : 1, SLICES = WIDTH / SLICE, SLICED_ROWS = THREADS / SLICES };

typedef struct __attribute__((aligned(SLICE * sizeof(scalar)))) {
    scalar at[SLICE];
} slice;

#define EACH_OF_SLICE(w) UNROLLED for (int w = 0; w < SLICE; w++)
#define EACH_SIDE(w) UNROLLED for (int w = 0; w < WIDTH; w++)

/* A thread's share of a row is the sides first, first + step, and so on. This read may come from a
 * stale cache, which can only show "unwritten". */
DEVICE void read_share(scalar *values, GLOBAL const row *from, int first, const int step) {
    UNROLLED for (int w = 0; w < WIDTH; w += step) {
        values[w] = from->at[first + w];
    }
}

/* Reads the values again until they are written, and adds them to `sums`. */
DEVICE void add_when_written(scalar *sums, scalar *values, GLOBAL const row *from, int first,
                             const int step) {
    int missing = 0;
    UNROLLED for (int w = 0; w < WIDTH; w += step) {
        missing |= is_unwritten(values[w]);
    }
    while (missing) {
        missing = 0;
        UNROLLED for (int w = 0; w < WIDTH; w += step) {
            values[w] = *(GLOBAL const volatile scalar *)&from->at[first + w];
            missing |= is_unwritten(values[w]);
        }
    }
    UNROLLED for (int w = 0; w < WIDTH; w += step) {
        sums[w] += values[w];
    }
}

DEVICE void add_awaited(scalar *sums, GLOBAL const row *from, int first, const int step) {
    scalar values[WIDTH];
    read_share(values, from, first, step);
    add_when_written(sums, values, from, first, step);
}

DEVICE void publish(GLOBAL row *to, const scalar *values, int first, const int step) {
    UNROLLED for (int w = 0; w < WIDTH; w += step) {
        to->at[first + w] = as_written(values[w]);
    }
}
