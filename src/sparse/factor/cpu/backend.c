#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/factor/cpu/state.h"

#include <math.h>
#include <string.h>

enum { CACHE_LINE = 64 };

/* Hands out aligned pieces of one block. Without a block it only adds up their sizes. */
typedef struct {
    char *block;
    int64_t used; /* -1 after an overflow */
} carver;

static void *carve(carver *from, int64_t count, size_t item_bytes) {
    int64_t start = from->used;
    int64_t bytes;
    if (start < 0 || __builtin_mul_overflow(count, item_bytes, &bytes) ||
        bytes > INT64_MAX / 2 - start) {
        from->used = -1;
        return NULL;
    }
    from->used += brt_round_up(bytes, CACHE_LINE);
    return from->block ? from->block + start : NULL;
}

#define CARVE(from, type, count) ((type *)carve(from, count, sizeof(type)))

static void *carve_scalars(const brt_cpu_plan *plan, carver *from, int64_t count) {
    return carve(from, count, (size_t)brt_scalar_bytes(plan->type));
}

static brt_cpu_scratch carve_scratch(const brt_cpu_plan *plan, carver *from) {
    brt_cpu_scratch scratch;
    scratch.front = carve_scalars(plan, from, plan->largest_front);
    scratch.packed = carve_scalars(plan, from, brt_packed_values(plan));
    scratch.positions = CARVE(from, int32_t, plan->n);
    return scratch;
}

static brt_cpu_member carve_member(const brt_cpu *cpu, bool is_first_side, carver *from) {
    const brt_cpu_plan *plan = &cpu->plan;
    brt_cpu_member member = {0};
    member.signals = CARVE(from, brt_signal, plan->task_count);
    member.pivots = carve_scalars(plan, from, plan->n);
    member.inverses = carve_scalars(plan, from, plan->n);
    member.lower = carve_scalars(plan, from, plan->panels[plan->panel_count].values);
    if (cpu->rule.most_growth > 0) {
        member.interchanges = CARVE(from, brt_interchange, plan->n);
        member.records = CARVE(from, pivot_record, is_first_side ? plan->n : 0);
    }
    return member;
}

/* Returns the bytes that a block needs, wherever it starts, or -1. */
static int64_t lay_out(brt_cpu *cpu, char *block) {
    carver from = {block ? block + (-(uintptr_t)block & (CACHE_LINE - 1)) : NULL, 0};
    cpu->members = CARVE(&from, brt_cpu_member, (int64_t)cpu->batch * cpu->sides);
    cpu->scratches =
        CARVE(&from, brt_cpu_scratch, (int64_t)cpu->factor_throttle.threads * cpu->sides);
    const int64_t complement =
        (int64_t)cpu->plan.kept * cpu->plan.kept * brt_components(cpu->plan.type);
    double *complements = carve(&from, complement, cpu->batch * sizeof(double));
    for (int m = 0; m < cpu->batch * cpu->sides; m++) {
        brt_cpu_member member = carve_member(cpu, m % cpu->sides == 0, &from);
        member.complement = complements ? complements + m / cpu->sides * complement : NULL;
        if (cpu->members) {
            cpu->members[m] = member;
        }
    }
    for (int t = 0; t < cpu->factor_throttle.threads * cpu->sides; t++) {
        brt_cpu_scratch scratch = carve_scratch(&cpu->plan, &from);
        if (cpu->scratches) {
            cpu->scratches[t] = scratch;
        }
    }
    size_t all_vectors = (size_t)(brt_scalar_bytes(cpu->plan.type) * cpu->batch * cpu->columns);
    cpu->slots = carve(&from, brt_cpu_slot_count(&cpu->plan), all_vectors);
    return from.used < 0 ? -1 : from.used + CACHE_LINE;
}

static brt_throttle throttle_for(const brt_cpu *cpu, int threads, double ns,
                                 double ns_for_each_thread) {
    double busy = fmin(ns / ns_for_each_thread, cpu->plan.task_count) * cpu->batch;
    return brt_throttle_of((int)fmax(1, fmin(threads, busy)), ns * 1e-6 * cpu->batch);
}

/* A thread must have work that repays its start, and all their scratch must stay small beside the
 * factor. So a small solve takes little memory, however many cores there are. */
static void choose_threads(brt_cpu *cpu, int threads) {
    const brt_cpu_plan *plan = &cpu->plan;
    carver scratch = {0};
    carve_scratch(plan, &scratch);
    double allowance =
        32.0 * BRT_MIB + (2.0 * (double)plan->stored_entries + 100.0 * plan->n) * cpu->batch;
    int affordable = (int)fmin(threads, allowance / (double)scratch.used);
    cpu->factor_throttle = throttle_for(cpu, affordable, plan->factor_ns, BRT_FACTOR_NS_PER_THREAD);
    cpu->solve_throttle = throttle_for(cpu, threads, plan->solve_ns, BRT_SOLVE_NS_PER_THREAD);
}

static void destroy(void *self) {
    brt_cpu *cpu = self;
    if (cpu) {
        brt_cpu_plan_free(&cpu->plan);
        brt_free(cpu->block);
        brt_free(cpu->wide_slots);
        brt_free(cpu);
    }
}

static berth_status plan(const brt_factor_spec *spec, const brt_symbolic *elimination, void **self,
                         brt_needs *needs, berth_error *error) {
    static brt_kernel_chooser *const choosers[] = {BRT_EACH_TYPE(brt_cpu_choose_kernels)};
    const berth_scalar type = brt_factor_type(spec);
    *self = NULL;
    brt_cpu *cpu = BRT_NEW(brt_cpu, 1);
    if (!cpu) {
        return brt_no_memory(error, "the plan");
    }
    *cpu = (brt_cpu){.is_hermitian = spec->is_hermitian,
                     .value_stride = spec->value_stride,
                     .rule = spec->rule,
                     .progress = spec->progress,
                     .batch = spec->batch,
                     .sides = brt_sides_of(spec),
                     .columns = spec->columns};
    berth_status status = choosers[type](&cpu->kernels, error);
    if (!status) {
        status =
            brt_cpu_plan_build(spec->pattern, elimination, type, spec->threads, &cpu->plan, error);
    }
    if (status) {
        destroy(cpu);
        return status;
    }
    choose_threads(cpu, spec->threads);
    int64_t bytes = lay_out(cpu, NULL);
    if (bytes < 0) {
        destroy(cpu);
        return brt_no_memory(error, "the factor");
    }
    *needs =
        (brt_needs){.stored_entries = cpu->plan.stored_entries * cpu->sides,
                    .host_bytes = bytes + brt_cpu_plan_bytes(&cpu->plan) + (int64_t)sizeof *cpu};
    *self = cpu;
    return BERTH_OK;
}

static berth_status reserve(void *self, const double *values, const double *row_norms,
                            berth_error *error) {
    brt_cpu *cpu = self;
    if (cpu->block) {
        return BERTH_OK;
    }
    int64_t bytes = lay_out(cpu, NULL);
    cpu->block = brt_allocate(bytes, 1);
    if (!cpu->block) {
        return brt_fail(error, BERTH_OUT_OF_MEMORY,
                        "the host has too little memory for the factor, which needs %lld MiB",
                        (long long)brt_divide_up(bytes, BRT_MIB));
    }
    lay_out(cpu, cpu->block);
    for (int64_t m = 0; m < (int64_t)cpu->batch * cpu->sides; m++) {
        cpu->members[m].matrix = values + m * cpu->value_stride * brt_components(cpu->plan.type);
        cpu->members[m].scales = row_norms + (cpu->sides == 1 ? m * cpu->plan.n : 0);
        cpu->members[m].pivots = cpu->members[m - m % cpu->sides].pivots;
        cpu->members[m].inverses = cpu->members[m - m % cpu->sides].inverses;
    }
    return BERTH_OK;
}

static berth_status extract(void *self, brt_factor_copy *to, berth_error *error) {
    const brt_cpu *cpu = self;
    const brt_cpu_plan *plan = &cpu->plan;
    if (plan->type != BERTH_FLOAT64) {
        return brt_fail(error, BERTH_UNSUPPORTED, "only a factor of real doubles can be read");
    }
    to->count = 0;
    for (const brt_panel *panel = plan->panels; panel < plan->panels + plan->panel_count; panel++) {
        const int width = brt_panel_width(panel);
        const double *value = cpu->members->lower + panel->values;
        for (int32_t i = 0; i < width + brt_panel_below(panel); i++) {
            const int length = i < width ? i : width;
            for (int k = 0; to->values && k < length; k++) {
                to->rows[to->count + k] =
                    i < width ? panel->column + i
                              : brt_slot_row(plan, plan->rows[panel->rows + i - width]);
                to->columns[to->count + k] = panel->column + k;
                to->values[to->count + k] = *value++;
            }
            to->count += length;
        }
    }
    for (int32_t j = 0; to->values && j < plan->n; j++) {
        to->order[j] = plan->order[j];
        to->diagonal[j] = cpu->members->pivots[j];
    }
    return BERTH_OK;
}

static berth_status read_pivots(void *self, pivot_record *records, const int32_t **order,
                                berth_error *error) {
    (void)error;
    const brt_cpu *cpu = self;
    memcpy(records, cpu->members->records, (size_t)cpu->plan.n * sizeof *records);
    *order = cpu->plan.order;
    return BERTH_OK;
}

static int64_t wide_bytes(const brt_cpu *cpu, int columns) {
    return brt_cpu_slot_count(&cpu->plan) * cpu->batch * columns * brt_scalar_bytes(cpu->plan.type);
}

static berth_status widen(void *self, int columns, berth_error *error) {
    brt_cpu *cpu = self;
    brt_free(cpu->wide_slots);
    cpu->wide_slots = columns > 1 ? brt_allocate(wide_bytes(cpu, columns), 1) : NULL;
    cpu->columns = cpu->wide_slots ? columns : 1;
    return cpu->columns == columns ? BERTH_OK : brt_no_memory(error, "a block of vectors");
}

static void add_wide_needs(const void *self, int columns, brt_needs *needs) {
    needs->host_bytes += wide_bytes(self, columns);
}

static brt_dense pivots(const void *self) {
    const brt_cpu *cpu = self;
    brt_dense all = brt_block_at(cpu->members->pivots, 0, cpu->plan.n, 1, cpu->batch);
    const char *next = (char *)cpu->members[cpu->batch > 1 ? cpu->sides : 0].pivots;
    all.at.batch_stride = (next - (char *)all.base) / brt_scalar_bytes(cpu->plan.type);
    all.format = brt_is_single(cpu->plan.type) ? GIVEN_SINGLE : 0;
    return all;
}

static brt_dense complement(const void *self) {
    const brt_cpu *cpu = self;
    return brt_block_at(cpu->members->complement, 0, (int64_t)cpu->plan.kept * cpu->plan.kept, 1,
                        cpu->batch);
}

const brt_factor_ops brt_cpu_factor_ops = {plan,
                                           reserve,
                                           brt_cpu_factor,
                                           brt_cpu_solve,
                                           extract,
                                           destroy,
                                           brt_cpu_should_merge,
                                           read_pivots,
                                           widen,
                                           add_wide_needs,
                                           .pivots = pivots,
                                           .solve_half = brt_cpu_solve_half,
                                           .complement = complement,
                                           .plan_inverse = brt_cpu_plan_inverse,
                                           .invert = brt_cpu_invert};

/* Two cores with AVX2. */
brt_speeds brt_cpu_speeds(void) {
    return (brt_speeds){
        .factor = {.fixed = 2e-3, .per_unknown = 3e-5, .per_entry = 2e-6, .per_flop = 1.5e-8},
        .solve = {.fixed = 1e-3, .per_unknown = 6e-6, .per_entry = 6e-7},
    };
}
