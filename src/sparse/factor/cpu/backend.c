#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/factor/cpu/state.h"

#include <malloc.h>
#include <math.h>
#include <string.h>

enum { CACHE_LINE = 64, LARGE_FACTOR_BYTES = 256 << 20 };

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

static brt_cpu_scratch carve_scratch(const brt_cpu_plan *plan, carver *from) {
    brt_cpu_scratch scratch;
    scratch.front = CARVE(from, double, plan->largest_front);
    scratch.packed = CARVE(from, double, brt_packed_values(plan));
    scratch.positions = CARVE(from, int32_t, plan->n);
    return scratch;
}

static brt_cpu_member carve_member(const brt_cpu *cpu, carver *from) {
    const brt_cpu_plan *plan = &cpu->plan;
    brt_cpu_member member = {0};
    member.signals = CARVE(from, brt_signal, plan->task_count);
    member.matrix = CARVE(from, double, cpu->pattern->entries);
    member.scales = CARVE(from, double, plan->n);
    member.pivots = CARVE(from, double, plan->n);
    member.inverses = CARVE(from, double, plan->n);
    member.lower = CARVE(from, double, plan->panels[plan->panel_count].values);
    return member;
}

/* Returns the bytes that a block needs, wherever it starts, or -1. */
static int64_t lay_out(brt_cpu *cpu, char *block) {
    carver from = {block ? block + (-(uintptr_t)block & (CACHE_LINE - 1)) : NULL, 0};
    cpu->members = CARVE(&from, brt_cpu_member, (int64_t)cpu->batch * cpu->sides);
    cpu->scratches =
        CARVE(&from, brt_cpu_scratch, (int64_t)cpu->factor_throttle.threads * cpu->sides);
    for (int m = 0; m < cpu->batch * cpu->sides; m++) {
        brt_cpu_member member = carve_member(cpu, &from);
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
    size_t all_vectors = (size_t)cpu->batch * (size_t)cpu->columns * sizeof(double);
    cpu->slots = carve(&from, brt_cpu_slot_count(&cpu->plan), all_vectors);
    cpu->b = carve(&from, cpu->plan.n, all_vectors);
    cpu->x = carve(&from, cpu->plan.n, all_vectors);
    cpu->residual = carve(&from, cpu->plan.n, all_vectors);
    cpu->earlier_x = carve(&from, cpu->plan.n, all_vectors);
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
    cpu->factor_throttle = throttle_for(cpu, affordable, plan->factor_ns, 150000);
    cpu->solve_throttle = throttle_for(cpu, threads, plan->solve_ns, 50000);
}

static void destroy(void *self) {
    brt_cpu *cpu = self;
    if (cpu) {
        brt_cpu_plan_free(&cpu->plan);
        brt_free(cpu->block);
        brt_free(cpu);
    }
}

static berth_status plan(const brt_problem *problem, const brt_elimination *elimination,
                         void **self, brt_needs *needs, berth_error *error) {
    *self = NULL;
    if (problem->precision != BERTH_DOUBLE) {
        return brt_fail(error, BERTH_UNSUPPORTED, "the CPU factors in double precision only");
    }
    brt_cpu *cpu = BRT_NEW(brt_cpu, 1);
    if (!cpu) {
        return brt_no_memory(error, "the plan");
    }
    *cpu = (brt_cpu){.pattern = problem->pattern,
                     .rule = problem->rule,
                     .progress = problem->progress,
                     .batch = problem->batch,
                     .sides = problem->is_lu ? 2 : 1,
                     .columns = (int)brt_min(problem->right_hand_sides, BRT_MOST_COLUMNS)};
    berth_status status = brt_cpu_choose_kernels(&cpu->kernels, error);
    if (!status) {
        status = brt_cpu_plan_build(cpu->pattern, elimination, problem->threads, &cpu->plan, error);
    }
    if (status) {
        destroy(cpu);
        return status;
    }
    choose_threads(cpu, problem->threads);
    int64_t bytes = lay_out(cpu, NULL);
    if (bytes < 0) {
        destroy(cpu);
        return brt_no_memory(error, "the factor");
    }
    *needs =
        (brt_needs){.stored_entries = cpu->plan.stored_entries * cpu->sides,
                    .host_bytes = bytes + brt_cpu_plan_bytes(&cpu->plan) + (int64_t)sizeof *cpu,
                    .columns = cpu->columns};
    *self = cpu;
    return BERTH_OK;
}

static berth_status reserve(void *self, berth_error *error) {
    brt_cpu *cpu = self;
    if (cpu->block) {
        return BERTH_OK;
    }
    int64_t bytes = lay_out(cpu, NULL);
#ifdef __GLIBC__
    /* Each thread's heap still holds the pages that it freed during the ordering. */
    if (bytes > LARGE_FACTOR_BYTES) {
        malloc_trim(0);
    }
#endif
    cpu->block = brt_allocate(bytes, 1);
    if (!cpu->block) {
        return brt_fail(error, BERTH_OUT_OF_MEMORY,
                        "the host has too little memory for the factor, which needs %lld MiB",
                        (long long)brt_divide_up(bytes, BRT_MIB));
    }
    lay_out(cpu, cpu->block);
    if (cpu->sides == 2) {
        cpu->members[1].pivots = cpu->members[0].pivots;
        cpu->members[1].inverses = cpu->members[0].inverses;
    }
    return BERTH_OK;
}

static berth_status solve(void *self, const double *b, double *x, const brt_columns *columns,
                          berth_error *error) {
    (void)error;
    brt_cpu_sweep(self, b, x, columns, NULL);
    return BERTH_OK;
}

static berth_status read_values(void *self, double *values, berth_error *error) {
    (void)error;
    const brt_cpu *cpu = self;
    memcpy(values, cpu->members[0].matrix, (size_t)cpu->pattern->entries * sizeof *values);
    return BERTH_OK;
}

const brt_backend brt_cpu_backend = {
    .plan = plan,
    .reserve = reserve,
    .destroy = destroy,
    .factor = brt_cpu_factor,
    .refactor_diagonal = brt_cpu_refactor_diagonal,
    .solve = solve,
    .begin = brt_cpu_begin,
    .correct = brt_cpu_correct,
    .undo = brt_cpu_undo,
    .end = brt_cpu_end,
    .read_values = read_values,
};

/* Two cores with AVX2. */
brt_speeds brt_cpu_speeds(void) {
    return (brt_speeds){
        .factor = {.fixed = 2e-3, .per_unknown = 3e-5, .per_entry = 2e-6, .per_flop = 1.5e-8},
        .solve = {.fixed = 1e-3, .per_unknown = 6e-6, .per_entry = 6e-7},
    };
}
