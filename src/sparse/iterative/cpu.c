/* The operations on the CPU. Threads share whole parts, so no result depends on their number. */
#include "sparse/iterative/shared.h"

#include "base/numbers.h"
#include "os/clock.h"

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

static void run_piece(brt_machine *machine, const brt_work *work, bool reduces, int64_t pieces,
                      int64_t index) {
    const int64_t count = work->with.count;
    const int64_t piece = index % pieces;
    const double result = functions[work->operation](
        arrays_of_vector(work->on, &work->with, index / pieces), work->with, piece * count / pieces,
        (piece + 1) * count / pieces);
    if (reduces) {
        machine->parts[index] = result;
    }
}

void brt_run_on_cpu(brt_machine *machine, const brt_work *work, int parts) {
    const int64_t items = (int64_t)work->with.count * work->vectors;
    const int64_t pieces = parts              ? parts
                           : work->is_ordered ? 1
                                              : brt_divide_up(work->with.count, BRT_ITEMS_PER_PART);
    const int64_t all = pieces * work->vectors;
    brt_crew *crew = &machine->crews[work->operation];
    const bool is_shared = items >= LEAST_THREADED_ITEMS && all > 1 && machine->threads > 1;
    const double start = is_shared ? brt_now_ms() : 0;
    if (is_shared && brt_crew_size(crew) > 1) {
#pragma omp parallel for num_threads(brt_crew_size(crew)) schedule(static)
        for (int64_t index = 0; index < all; index++) {
            run_piece(machine, work, parts > 0, pieces, index);
        }
    } else {
        for (int64_t index = 0; index < all; index++) {
            run_piece(machine, work, parts > 0, pieces, index);
        }
    }
    if (is_shared) {
        brt_crew_record(crew, (double)items * (double)brt_max(work->with.terms, 1),
                        brt_now_ms() - start);
    }
}
