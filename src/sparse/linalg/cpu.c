/* The operations on the CPU. Threads share whole parts, so no result depends on their number. */
#include "sparse/linalg/devices.h"

#include "base/numbers.h"
#include "sparse/linalg/host_kernels.h"

enum { TERMS_PER_BLOCK = 64, ROWS_PER_BLOCK = 64 };

/* The copies tell the compiler that no store changes the arguments. */
#define RANGE_FUNCTION(name, statement)                                                       \
    static double run_##name(work_arrays on, work_numbers with, int64_t first, int64_t end) { \
        double result = 0;                                                                    \
        for (int64_t item = first; item < end; item++) {                                      \
            statement;                                                                        \
        }                                                                                     \
        return result;                                                                        \
    }

#define MAP_FUNCTION(name) RANGE_FUNCTION(name, name(&on, &with, item))
#define REDUCTION_FUNCTION(name, how) \
    RANGE_FUNCTION(name, result = join(how, result, name(&on, &with, item)))
#define RECURRENCE_FUNCTION(name)                                                     \
    RANGE_FUNCTION(name, name##_end(&on, &with, item, name##_begin(&on, &with, item), \
                                    name##_share(&on, &with, item, 0, 1)))

OPERATIONS(MAP_FUNCTION, REDUCTION_FUNCTION, RECURRENCE_FUNCTION)

typedef double range_function(work_arrays on, work_numbers with, int64_t first, int64_t end);

#define FUNCTION_NAME(name) run_##name,
#define REDUCTION_NAME(name, how) run_##name,

typedef struct {
    const brt_call *call;
    int64_t parts;
    double *results; /* NULL unless it reduces */
} division;

static void run_parts(void *context, int64_t first, int64_t end, int thread) {
    static range_function *const functions[] = {
        OPERATIONS(FUNCTION_NAME, REDUCTION_NAME, FUNCTION_NAME)};
    (void)thread;
    const division *d = context;
    work_numbers with = d->call->with;
    for (int64_t task = first; task < end; task++) {
        const int64_t part = task % d->parts;
        const int64_t vector = task / d->parts;
        const work_arrays on =
            arrays_of_vector(d->call->on, &with, vector / with.cols, vector % with.cols);
        const double result = functions[d->call->operation](on, with, part * with.count / d->parts,
                                                            (part + 1) * with.count / d->parts);
        if (d->results) {
            d->results[task] = result;
        }
    }
}

void BRT_TYPED(brt_run_on_cpu)(brt_queue *queue, const brt_call *call, int parts) {
    const int64_t vectors = (int64_t)call->to.cols * call->to.batch;
    division d = {call, parts, queue->parts};
    if (!parts) {
        d.parts = call->is_ordered ? 1 : brt_divide_up(call->with.count, BRT_ITEMS_PER_PART);
        d.results = NULL;
    }
    brt_share_out(&queue->throttles[call->operation], d.parts * vectors,
                  call->with.count * vectors * brt_max(call->with.terms, 1), run_parts, &d);
}

/* Kahan's summation of blocks, so that a long row's rounding does not grow with its length. */
static inline row_sums add_long_row(const int pass, const row_arrays *on, const row_numbers *with,
                                    int row) {
    const int64_t end = on->rowptr[row + 1];
    row_sums total = {0};
    scalar lost = 0;
    for (int64_t first = on->rowptr[row]; first < end; first += TERMS_PER_BLOCK) {
        const row_sums block =
            add_terms(pass, on, with, row, first, brt_min(first + TERMS_PER_BLOCK, end), 1);
        const scalar addend = block.sum - lost;
        const scalar sum = total.sum + addend;
        lost = is_finite(sum) ? (sum - total.sum) - addend : 0;
        total = (row_sums){sum, total.size + block.size, total.norm + block.norm};
    }
    return total;
}

/* A block of rows, laid out for the compiler to vectorise, and the maxima of each place in it. */
#define BLOCK_FIELD(name) double name[ROWS_PER_BLOCK];
typedef struct {
    scalar sum[ROWS_PER_BLOCK];
    BLOCK_FIELD(size) BLOCK_FIELD(norm) MEASURES(BLOCK_FIELD)
} row_block;

#define RAISE_PLACE(name) block->name[i] = join(MAXIMISES, m.name, block->name[i]);
static void measure_block(const row_arrays *on, int first, int count, double x_norm,
                          row_block *restrict block) {
    static const scalar zeros[ROWS_PER_BLOCK];
    const scalar *b = on->b ? on->b + first : zeros;
    const scalar *x = on->x + first;
    const scalar *earlier = on->earlier ? on->earlier + first : x;
    for (int i = 0; i < count; i++) {
        const row_sums sums = {block->sum[i], block->size[i], block->norm[i]};
        const brt_measure m = measure_row(sums, b[i], x[i], earlier[i], x_norm);
        MEASURES(RAISE_PLACE)
    }
}

#define JOIN_PLACE(name) m.name = join(MAXIMISES, m.name, block->name[i]);
static brt_measure join_places(const row_block *block, int count) {
    brt_measure m = {0};
    for (int i = 0; i < count; i++) {
        MEASURES(JOIN_PLACE)
    }
    return m;
}

static inline __attribute__((always_inline)) brt_measure
pass_rows(const int pass, row_arrays on, row_numbers with, int first, int end, double x_norm) {
    row_block block = {0};
    for (int start = first, count; start < end; start += count) {
        count = (int)brt_min(end - start, ROWS_PER_BLOCK);
        for (int i = 0; i < count; i++) {
            const int row = start + i;
            const row_sums sums =
                on.rowptr[row + 1] - on.rowptr[row] > TERMS_PER_BLOCK
                    ? add_long_row(pass, &on, &with, row)
                    : add_terms(pass, &on, &with, row, on.rowptr[row], on.rowptr[row + 1], 1);
            finish_row(pass, &on, row, sums, x_norm);
            block.sum[i] = sums.sum;
            block.size[i] = sums.size;
            block.norm[i] = sums.norm;
        }
        if (pass == ROWS_find_residual) {
            measure_block(&on, start, count, x_norm, &block);
        }
    }
    return join_places(&block,
                       pass == ROWS_find_residual ? (int)brt_min(end - first, ROWS_PER_BLOCK) : 0);
}

/* The usual symmetric matrix gets a copy of the loop with no test left in it. */
#define PASS_FUNCTION(name)                                                             \
    static brt_measure pass_##name(row_arrays on, row_numbers with, int first, int end, \
                                   double x_norm) {                                     \
        return on.value_index && !with.mirror                                           \
                   ? pass_rows(ROWS_##name, on,                                         \
                               (row_numbers){.is_hermitian = with.is_hermitian,         \
                                             .tolerance = with.tolerance},              \
                               first, end, x_norm)                                      \
                   : pass_rows(ROWS_##name, on, with, first, end, x_norm);              \
    }

ROW_PASSES(PASS_FUNCTION)

typedef brt_measure pass_function(row_arrays on, row_numbers with, int first, int end,
                                  double x_norm);

#define PASS_NAME(name) pass_##name,

static void pass_parts(void *context, int64_t first, int64_t end, int thread) {
    static pass_function *const functions[] = {ROW_PASSES(PASS_NAME)};
    (void)thread;
    const brt_row_pass *p = context;
    const row_numbers *with = &p->with;
    for (int64_t task = first; task < end; task++) {
        const sum_group rows = p->product->groups[task % with->parts];
        const int64_t vector = task / with->parts;
        const brt_measure m = functions[p->pass](
            rows_of_vector(p->on, with, vector / with->cols, vector % with->cols), *with,
            rows.first, rows.first + rows.count, with->knows_x ? p->on.measures[vector].x : 0);
        if (p->on.parts) {
            p->on.parts[task] = m;
        }
    }
}

void BRT_TYPED(brt_pass_on_cpu)(brt_queue *queue, const brt_row_pass *pass) {
    const int64_t vectors = (int64_t)pass->y.cols * pass->y.batch;
    const int parts = pass->with.parts;
    brt_share_out(&queue->throttles[OPERATION_FIRST_ROW_PASS + pass->pass], parts * vectors,
                  pass->product->rows.entries * vectors, pass_parts, (void *)pass);
    for (int64_t vector = 0; pass->on.parts && vector < vectors; vector++) {
        brt_measure m = {0};
        for (int part = 0; part < parts; part++) {
            m = join_measures(m, pass->on.parts[vector * parts + part]);
        }
        pass->on.measures[vector] = m;
    }
}
