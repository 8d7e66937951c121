#include "sparse/iterative/sums.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"

typedef enum { WHOLE_ROW, BELOW_DIAGONAL, ABOVE_DIAGONAL } row_part;

static bool belongs(row_part part, int32_t row, int32_t column) {
    return part == WHOLE_ROW || (part == BELOW_DIAGONAL ? column < row : column > row);
}

/* Lists the rows in an order that substitution can follow, and returns the number of terms. */
static int32_t measure(brt_rows rows, row_part part, int32_t *order, int32_t *lengths,
                       int32_t *levels) {
    int32_t terms = 0;
    for (int32_t p = 0; p < rows.count; p++) {
        const int32_t row = order[p] = part == ABOVE_DIAGONAL ? rows.count - 1 - p : p;
        int32_t level = 0;
        int32_t length = 0;
        for (int32_t k = rows.starts[row]; k < rows.starts[row + 1]; k++) {
            if (belongs(part, row, rows.indices[k])) {
                level =
                    part == WHOLE_ROW ? 0 : (int32_t)brt_max(level, levels[rows.indices[k]] + 1);
                length++;
            }
        }
        levels[row] = level;
        lengths[row] = length;
        terms += length;
    }
    return terms;
}

typedef struct {
    brt_rows rows;
    row_part part;
    const int32_t *positions;
    brt_row_sums *sums;
} term_list;

static void write_terms(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const term_list l = *(term_list *)context;
    for (int32_t row = (int32_t)first; row < end; row++) {
        int32_t term = l.sums->starts[l.positions[row]];
        for (int32_t k = l.rows.starts[row]; k < l.rows.starts[row + 1]; k++) {
            const int32_t column = l.rows.indices[k];
            if (belongs(l.part, row, column)) {
                l.sums->indices[term] = l.part == WHOLE_ROW ? column : l.positions[column];
                l.sums->places[term++] = l.rows.places ? l.rows.places[k] : k;
            }
        }
    }
}

/* `positions` is work space. */
static void list_terms(const brt_machine *machine, brt_rows rows, row_part part,
                       const int32_t *lengths, int32_t *positions, brt_row_sums *sums) {
    enum { LEAST_THREADED_ROWS = 50000 };
    sums->starts[0] = 0;
    for (int32_t p = 0; p < rows.count; p++) {
        positions[sums->order[p]] = p;
        sums->starts[p + 1] = sums->starts[p] + lengths[sums->order[p]];
    }
    brt_parallel_for(rows.count >= LEAST_THREADED_ROWS ? machine->threads : 1, rows.count,
                     BRT_EVEN_RANGES, write_terms, &(term_list){rows, part, positions, sums});
}

static void plan(brt_machine *machine, brt_rows rows, row_part part, brt_row_sums *sums) {
    int32_t *lengths = BRT_NEW(int32_t, rows.count);
    int32_t *levels = BRT_NEW(int32_t, rows.count);
    BRT_TABLE(machine, sums->order, rows.count);
    BRT_TABLE(machine, sums->starts, (int64_t)rows.count + 1);
    if (!lengths || !levels) {
        brt_machine_lacks_memory(machine);
    } else if (!machine->failure.status) {
        const int32_t terms = measure(rows, part, sums->order, lengths, levels);
        brt_plan_schedule(machine, rows.count, part == WHOLE_ROW ? NULL : levels, lengths,
                          sums->order, &sums->schedule);
        for (int32_t row = 0; row < rows.count; row++) {
            sums->levels = (int32_t)brt_max(sums->levels, levels[row] + 1);
        }
        BRT_TABLE(machine, sums->indices, terms);
        BRT_TABLE(machine, sums->places, terms);
        if (!machine->failure.status) {
            list_terms(machine, rows, part, lengths, levels, sums);
        }
    }
    brt_free(lengths);
    brt_free(levels);
}

void brt_plan_product(brt_machine *machine, brt_rows rows, brt_row_sums *sums) {
    plan(machine, rows, WHOLE_ROW, sums);
}

void brt_plan_substitution(brt_machine *machine, brt_rows rows, bool lower, brt_row_sums *sums) {
    plan(machine, rows, lower ? BELOW_DIAGONAL : ABOVE_DIAGONAL, sums);
}

void brt_row_sums_free(brt_row_sums *sums) {
    brt_list_free(&sums->schedule.ranges);
}

static brt_work work_of(brt_operation operation, const brt_row_sums *sums, const double *values,
                        brt_vector from, brt_vector to) {
    return (brt_work){.operation = operation,
                      .on = {.tasks = sums->schedule.tasks,
                             .order = sums->order,
                             .starts = sums->starts,
                             .indices = sums->indices,
                             .places = sums->places,
                             .values = values,
                             .from = from.array,
                             .to = to.array},
                      .with = {.from = from.first, .to = to.first, .count = sums->schedule.count},
                      .ranges = &sums->schedule.ranges};
}

void brt_multiply(brt_machine *machine, const brt_row_sums *sums, const double *values,
                  brt_vector x, brt_vector y) {
    const brt_work work = work_of(OPERATION_multiply, sums, values, x, y);
    brt_run(machine, &work);
}

void brt_subtract_product(brt_machine *machine, const brt_row_sums *sums, const double *values,
                          brt_vector x, brt_vector b, brt_vector r) {
    brt_work work = work_of(OPERATION_multiply, sums, values, x, r);
    work.on.other = b.array;
    work.with.other = b.first;
    work.with.mode = MODE_RESIDUAL;
    brt_run(machine, &work);
}

void brt_add_magnitudes(brt_machine *machine, const brt_row_sums *sums, const double *values,
                        brt_vector y) {
    brt_work work = work_of(OPERATION_multiply, sums, values, y, y);
    work.with.mode = MODE_MAGNITUDES;
    brt_run(machine, &work);
}

void brt_substitute(brt_machine *machine, const brt_row_sums *sums, brt_substitution how,
                    brt_vector b, brt_vector x) {
    if (brt_chains(machine)) {
        brt_run(machine, &(brt_work){.operation = OPERATION_mark_unwritten,
                                     .on.work = how.work,
                                     .with.count = sums->schedule.count,
                                     .vectors = how.vectors});
    }
    brt_work work = work_of(OPERATION_substitute, sums, how.values, b, x);
    work.on.diagonals = how.diagonals;
    work.on.work = how.work;
    work.with.a = how.alpha;
    work.with.mode = how.mode;
    work.vectors = how.vectors;
    work.is_ordered = true;
    brt_run(machine, &work);
}
