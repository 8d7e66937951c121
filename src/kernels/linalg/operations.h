/* The operations on vectors and on rows, and what they work on. The host compiles this text too, so
 * each exists once for the CPU and every GPU. */
#ifndef BERTH_KERNELS_LINALG_OPERATIONS_H
#define BERTH_KERNELS_LINALG_OPERATIONS_H

/* A map treats each item alone. A reduction joins a number from each. A recurrence computes one
 * long sum for each position of a level schedule, and a sum may need those of earlier levels. */
#define OPERATIONS(MAP, REDUCTION, RECURRENCE) \
    MAP(take_given)                            \
    MAP(give_back)                             \
    MAP(take_values)                           \
    MAP(take_diagonal)                         \
    MAP(combine)                               \
    MAP(copy_chosen)                           \
    MAP(add_multiples)                         \
    MAP(gather)                                \
    MAP(weigh)                                 \
    MAP(multiply_items)                        \
    MAP(randomise)                             \
    MAP(divide_by_diagonal)                    \
    MAP(invert_order)                          \
    MAP(list_terms)                            \
    MAP(mark_unwritten)                        \
    MAP(start_entry)                           \
    MAP(multiply_out)                          \
    MAP(fill)                                  \
    MAP(pick)                                  \
    MAP(take_reciprocal)                       \
    MAP(pair_with_mirror)                      \
    REDUCTION(dot_product, ADDS)               \
    REDUCTION(weighted_size, ADDS)             \
    REDUCTION(largest, MAXIMISES)              \
    REDUCTION(first_not_finite, MAXIMISES)     \
    REDUCTION(first_bad_pivot, MAXIMISES)      \
    RECURRENCE(substitute)                     \
    RECURRENCE(subtract_products)              \
    RECURRENCE(eliminate)

/* Each makes one pass over the rows of a sparse matrix. */
#define ROW_PASSES(X) X(multiply) X(add_magnitudes) X(find_asymmetry) X(find_residual)

#define ROW_PASS_NAME(name) ROWS_##name,
enum { ROW_PASSES(ROW_PASS_NAME) ROW_PASS_COUNT };

enum { ADDS, MAXIMISES };
enum { TASK_THREADS = 128, TERMS_PER_LANE = 4 };

#define LARGEST_DOUBLE 0x1.fffffffffffffp1023

/* Where the vectors of a block start in its array. */
typedef struct {
    int64 offset;
    int64 ld;
    int64 batch_stride;
} block_layout;

/* The work of one group: `count` positions of one level, each on `lanes` threads. */
typedef struct {
    int first;
    int count;
    int lanes;
    int unused;
} level_task;

/* An entry of an incomplete factor, with the stretches of its row and column that meet. */
typedef struct {
    int entry;
    int is_pivot;
    int row_first;
    int row_end;
    int column_first;
    int column_end;
} factor_entry;

/* What follows a sum of subtract_products. A scale of 0 or more names a value to multiply by. */
enum { NO_SCALE = -1 };
#define INVERTS_TO(value) (-2 - (value))

/* Each operation says which of these it takes. The others are NULL. */
#define WORK_ARRAYS(X)             \
    X(const level_task, tasks)     \
    X(const factor_entry, entries) \
    X(const int, order)            \
    X(const int, rowptr)           \
    X(const int, indices)          \
    X(const int, crossing)         \
    X(const int, value_index)      \
    X(const int, diagonals)        \
    X(const double, weights)       \
    X(const scalar, values)        \
    X(const scalar, from)          \
    X(const scalar, other)         \
    X(char, given)                 \
    X(scalar, to)                  \
    X(scalar, work)                \
    X(double, results)

#define ARRAY_FIELD(type, name) GLOBAL type *name;
typedef struct {
    WORK_ARRAYS(ARRAY_FIELD)
} work_arrays;

enum {
    MODE_PLAIN,
    MODE_MAGNITUDES,     /* the diagonal counts without its sign */
    MODE_TIMES_DIAGONAL, /* substitute: the right-hand side is first multiplied by the diagonal */
    MODE_DIVIDES,        /* weigh */
    MODE_POSITIVE,       /* first_bad_pivot */
    MODE_SYMMETRIC,      /* eliminate */
    MODE_UNWRITTEN,      /* start_entry */
    MODE_KEEP,           /* start_entry */
    MODE_IMAGINARY,      /* dot_product */
    MODE_POSITIONS       /* list_terms */
};

/* How an array of the caller's differs from the solver's own. A real solver takes a complex vector
 * in two parts. */
enum { GIVEN_SINGLE = 1, GIVEN_CONJUGATED = 2, GIVEN_REAL_PART = 4, GIVEN_IMAGINARY_PART = 8 };

DEVICE int64 given_bytes(int format, int is_complex) {
    return (int64)(format & GIVEN_SINGLE ? 4 : 8) *
           (is_complex || format >= GIVEN_REAL_PART ? 2 : 1);
}

/* `given` lies as `other` does. `work` moves on by `count` for each vector. */
typedef struct {
    block_layout from;
    block_layout other;
    block_layout to;
    int64 count; /* of items or positions */
    double a;
    double b;
    double c;
    int cols;
    int groups;
    int mode;
    int format;       /* of `given` */
    int is_hermitian; /* the values of one triangle stand for the other's conjugates */
    int terms;
    int first_task;
    int end_task;
    int is_chained; /* the groups take tasks by ticket, and wait for each other's results */
    int vector;     /* the one at hand, counted over the whole batch */
} work_numbers;

/* What becomes of a sum: (base - sum) / divisor goes to its target. */
typedef struct {
    scalar base;
    scalar divisor;
    int target;
} pending_sum;

/* What the residual's pass finds of one answer. Each is a maximum over the rows, in which NaN
 * counts as infinite. With r = b - A x, a row's size is (|A| |x| + |b|)ᵢ and its norm is ‖Aᵢ‖₁. */
#define MEASURES(X)                                                             \
    X(residual)                                                                 \
    X(x)                                                                        \
    X(b)                                                                        \
    X(matrix_norm)                                                              \
    X(reciprocal_norm) /* of the smallest row that has a residual */            \
    X(correction)      /* |x - the earlier x| */                                \
    X(strict_error)    /* |r| over the size */                                  \
    X(relaxed_error)   /* the same, with an allowance for rows of mere noise */ \
    X(scaled_residual) /* these three are over the row's norm */                \
    X(scaled_b)                                                                 \
    X(scaled_size)

#define MEASURE_FIELD(name) double name;
typedef struct {
    MEASURES(MEASURE_FIELD)
} brt_measure;

#define ROW_ARRAYS(X)          \
    X(const sum_group, groups) \
    X(const int, rowptr)       \
    X(const int, columns)      \
    X(const int, value_index)  \
    X(const scalar, values)    \
    X(const scalar, x)         \
    X(const scalar, b)         \
    X(const scalar, earlier)   \
    X(scalar, y)               \
    X(double, sizes)           \
    X(double, partials)        \
    X(brt_measure, parts)      \
    X(brt_measure, measures)

typedef struct {
    ROW_ARRAYS(ARRAY_FIELD)
} row_arrays;

typedef struct {
    block_layout x;
    block_layout b;
    block_layout earlier;
    block_layout y;
    int64 values;     /* from one matrix of the batch to the next */
    int64 mirror;     /* how far on the other triangle's values lie, or 0 */
    double tolerance; /* of asymmetry, beside the norms of the rows */
    int is_hermitian;
    int mirrored_side; /* the sign of column - row for the entries that take those */
    int knows_x;       /* `measures` holds the size of an x that is close to this one */
    int cols;
    int groups;
    int first_group;
    int end_group;
    int is_finishing;
    int partials;   /* for one vector */
    int first_part; /* of this launch, among a vector's `parts` */
    int parts;
} row_numbers;

DEVICE int64 vector_start(block_layout layout, int64 batch_index, int64 column) {
    return layout.offset + batch_index * layout.batch_stride + column * layout.ld;
}

#define MOVE_TO_VECTOR(name) \
    (on.name = on.name ? on.name + vector_start(with->name, batch_index, column) : on.name)

DEVICE work_arrays arrays_of_vector(work_arrays on, work_numbers *with, int64 batch_index,
                                    int64 column) {
    MOVE_TO_VECTOR(from);
    MOVE_TO_VECTOR(other);
    MOVE_TO_VECTOR(to);
    on.given = on.given ? on.given + vector_start(with->other, batch_index, column) *
                                         given_bytes(with->format, COMPLEX)
                        : on.given;
    with->vector = (int)(batch_index * with->cols + column);
    on.work = on.work ? on.work + with->vector * with->count : on.work;
    return on;
}

DEVICE row_arrays rows_of_vector(row_arrays on, const row_numbers *with, int64 batch_index,
                                 int64 column) {
    MOVE_TO_VECTOR(x);
    MOVE_TO_VECTOR(b);
    MOVE_TO_VECTOR(earlier);
    MOVE_TO_VECTOR(y);
    on.values += batch_index * with->values;
    on.sizes = on.sizes ? on.sizes + batch_index * with->y.ld : on.sizes;
    return on;
}

DEVICE double join(int how, double a, double b) {
    return how == ADDS ? a + b : a > b ? a : b;
}

#define JOIN_MEASURE(name) a.name = join(MAXIMISES, a.name, b.name);
DEVICE brt_measure join_measures(brt_measure a, brt_measure b) {
    MEASURES(JOIN_MEASURE)
    return a;
}

#endif
