/* A row holds one unknown's value in each right-hand side. */

typedef struct __attribute__((aligned(WIDTH > 1 ? 16 : sizeof(real)))) {
    real at[WIDTH];
} row;

/* Padded so that neighbouring threads use different banks of local memory. */
typedef struct __attribute__((aligned(WIDTH > 1 ? 16 : sizeof(real)))) {
    real at[WIDTH > 1 ? WIDTH + 16 / sizeof(real) : 1];
} local_row;

/* Where neighbouring threads take a slice of a row each, they read or write it in one access. */
enum { SLICE = WIDTH > 1 ? 2 : 1, SLICES = WIDTH / SLICE, SLICED_ROWS = THREADS / SLICES };

typedef struct __attribute__((aligned(SLICE * sizeof(real)))) {
    real at[SLICE];
} slice;

#define EACH_OF_SLICE(w) UNROLLED for (int w = 0; w < SLICE; w++)
#define EACH_SIDE(w) UNROLLED for (int w = 0; w < WIDTH; w++)

/* In a chained launch a value is its own flag: it starts as a NaN with every bit set, is written
 * once, and its readers spin until it changes. Otherwise a value is written by an earlier launch.
 */
#if CHAINED

DEVICE real unwritten(void) {
    return REAL_IS_DOUBLE ? (real)BITS_AS(double, (int64)-1) : (real)BITS_AS(float, -1);
}

DEVICE int is_unwritten(real value) {
    return REAL_IS_DOUBLE ? (int)(BITS_AS(int64, (double)value) >> 32) == -1
                          : BITS_AS(int, (float)value) == -1;
}

DEVICE real as_written(real value) {
    return is_unwritten(value) ? (real)__builtin_nan("") : value;
}

#else

DEVICE real unwritten(void) {
    return 0;
}

DEVICE int is_unwritten(real value) {
    return 0;
}

DEVICE real as_written(real value) {
    return value;
}

#endif

/* Adds a thread's share of a row to `sums`: the sides first, first + step, and so on. The first
 * read may come from a stale cache, which can only show "unwritten". */
DEVICE void add_awaited(real *sums, GLOBAL const row *from, int first, const int step) {
    real values[WIDTH];
    int missing = 0;
    UNROLLED for (int w = 0; w < WIDTH; w += step) {
        values[w] = from->at[first + w];
        missing |= is_unwritten(values[w]);
    }
    while (missing) {
        missing = 0;
        UNROLLED for (int w = 0; w < WIDTH; w += step) {
            values[w] = *(GLOBAL const volatile real *)&from->at[first + w];
            missing |= is_unwritten(values[w]);
        }
    }
    UNROLLED for (int w = 0; w < WIDTH; w += step) {
        sums[w] += values[w];
    }
}

DEVICE void publish(GLOBAL row *to, const real *values, int first, const int step) {
    UNROLLED for (int w = 0; w < WIDTH; w += step) {
        to->at[first + w] = as_written(values[w]);
    }
}
