/* The operations on the CPU. Threads share whole parts, so no result depends on their number. */
#include "sparse/iterative/shared.h"

#include "base/numbers.h"
#include "os/clock.h"
#include "os/pool.h"

enum { LEAST_THREADED_ITEMS = 16384 };

/* The copies tell the compiler that no store changes the arguments. */
#define RANGE_FUNCTION(name, statement)                                                 \
    static double run_##name(work_arrays on, work_numbers with, long first, long end) { \
        double result = 0;                                                              \
        for (long item = first; item < end; item++) {                                   \
            statement;                                                                  \
        }                                                                               \
        return result;                                                                  \
    }

#define MAP_FUNCTION(name) RANGE_FUNCTION(name, name(&on, &with, item))
#define REDUCTION_FUNCTION(name, how) \
    RANGE_FUNCTION(name, result = join(how, result, name(&on, &with, item)))
#define CHAIN_FUNCTION(name)                                                          \
    RANGE_FUNCTION(name, name##_end(&on, &with, item, name##_begin(&on, &with, item), \
                                    name##_share(&on, &with, item, 0, 1)))

OPERATIONS(MAP_FUNCTION, REDUCTION_FUNCTION, CHAIN_FUNCTION)

typedef double range_function(work_arrays on, work_numbers with, long first, long end);

#define FUNCTION_NAME(name) run_##name,
#define REDUCTION_NAME(name, how) run_##name,
static range_function *const functions[] = {
    OPERATIONS(FUNCTION_NAME, REDUCTION_NAME, FUNCTION_NAME)};

typedef struct {
    const brt_work *work;
    int64_t pieces;
    double *results; /* NULL unless it reduces */
} division;

static void run_pieces(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const division *d = context;
    const brt_work *work = d->work;
    const int64_t count = work->with.count;
    for (int64_t index = first; index < end; index++) {
        const int64_t piece = index % d->pieces;
        const double result = functions[work->operation](
            arrays_of_vector(work->on, &work->with, index / d->pieces), work->with,
            piece * count / d->pieces, (piece + 1) * count / d->pieces);
        if (d->results) {
            d->results[index] = result;
        }
    }
}

void brt_run_on_cpu(brt_machine *machine, const brt_work *work, int parts) {
    const int64_t items = (int64_t)work->with.count * work->vectors;
    const int64_t pieces = parts              ? parts
                           : work->is_ordered ? 1
                                              : brt_divide_up(work->with.count, BRT_ITEMS_PER_PART);
    const int64_t all = pieces * work->vectors;
    brt_throttle *throttle = &machine->throttles[work->operation];
    const bool is_shared = items >= LEAST_THREADED_ITEMS && all > 1 && machine->threads > 1;
    const double start = is_shared ? brt_now_ms() : 0;
    brt_parallel_for(is_shared ? brt_throttle_threads(throttle) : 1, all, BRT_EVEN_RANGES,
                     run_pieces, &(division){work, pieces, parts ? machine->parts : NULL});
    if (is_shared) {
        brt_throttle_record(throttle, (double)items * (double)brt_max(work->with.terms, 1),
                            brt_now_ms() - start);
    }
}
