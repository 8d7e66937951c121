/* The operations behind the triangular, incomplete and Krylov methods, and what they work on. The
 * host compiles this text too, so each algorithm exists once for the CPU and every GPU. */
#ifndef BERTH_KERNELS_ITERATIVE_OPERATIONS_H
#define BERTH_KERNELS_ITERATIVE_OPERATIONS_H

/* A map treats each item alone. A reduction joins a number from each. A chain computes one long
 * sum for each position of a schedule, and a sum may need the results of earlier levels. */
#define OPERATIONS(MAP, REDUCTION, CHAIN)  \
    MAP(take_values)                       \
    MAP(take_diagonal)                     \
    MAP(combine)                           \
    MAP(add_multiples)                     \
    MAP(divide_by_diagonal)                \
    MAP(mark_unwritten)                    \
    MAP(start_entry)                       \
    REDUCTION(dot_product, ADDS)           \
    REDUCTION(largest, MAXIMISES)          \
    REDUCTION(first_not_finite, MAXIMISES) \
    REDUCTION(first_asymmetric, MAXIMISES) \
    REDUCTION(first_bad_pivot, MAXIMISES)  \
    CHAIN(multiply)                        \
    CHAIN(substitute)                      \
    CHAIN(eliminate)

enum { ADDS, MAXIMISES };
enum { ITEM_THREADS = 256, TASK_THREADS = 128, TERMS_PER_LANE = 4 };

/* The work of one group: `count` positions of one level, each on `lanes` threads. */
typedef struct {
    int first;
    int count;
    int lanes;
    int unused;
} chain_task;

/* An entry of an incomplete factor, with the stretches of its row and column that meet. */
typedef struct {
    int entry;
    int is_pivot;
    int row_first;
    int row_end;
    int column_first;
    int column_end;
} factor_entry;

/* A source is the place of the caller's value, or one of these. Below SOURCE_LISTS it is minus the
 * place, among the sources, of a count that is followed by that many duplicates. */
enum { SOURCE_ZERO = -1, SOURCE_ONE = -2, SOURCE_LISTS = -3 };

/* Each operation says which of these it takes. The others are NULL. */
#define WORK_ARRAYS(X)             \
    X(const chain_task, tasks)     \
    X(const factor_entry, entries) \
    X(const int, order)            \
    X(const int, starts)           \
    X(const int, indices)          \
    X(const int, crossing)         \
    X(const int, places)           \
    X(const int, diagonals)        \
    X(const double, values)        \
    X(const double, from)          \
    X(const double, other)         \
    X(double, to)                  \
    X(double, work)                \
    X(double, results)

#define WORK_FIELD(type, name) GLOBAL type *name;
typedef struct {
    WORK_ARRAYS(WORK_FIELD)
} work_arrays;

enum {
    MODE_PLAIN,
    MODE_MAGNITUDES,     /* the diagonal, or every entry of a product, counts without its sign */
    MODE_TIMES_DIAGONAL, /* substitute: the right-hand side is first multiplied by the diagonal */
    MODE_RESIDUAL,       /* multiply */
    MODE_POSITIVE,       /* first_bad_pivot */
    MODE_UNWRITTEN,      /* start_entry */
    MODE_KEEP            /* start_entry */
};

/* With several vectors, `from`, `to` and `work` move on by `count` for each. */
typedef struct {
    long from; /* where these three start in their arrays */
    long other;
    long to;
    double a;
    double b;
    double c;
    int count; /* of items or positions */
    int mode;
    int terms;
    int first_task;
    int end_task;
    int is_chained; /* the groups take tasks by ticket, and wait for each other's results */
} work_numbers;

/* What becomes of a sum: (base - sum) / divisor goes to its target. */
typedef struct {
    double base;
    double divisor;
    int target;
} pending_sum;

DEVICE work_arrays arrays_of_vector(work_arrays on, const work_numbers *with, long vector) {
    const long offset = vector * with->count;
    on.from = on.from ? on.from + with->from + offset : on.from;
    on.other = on.other ? on.other + with->other : on.other;
    on.to = on.to ? on.to + with->to + offset : on.to;
    on.work = on.work ? on.work + offset : on.work;
    return on;
}

DEVICE double join(int how, double a, double b) {
    return how == ADDS ? a + b : a > b ? a : b;
}

#endif
