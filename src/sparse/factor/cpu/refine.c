/* The steps of a refined solve. The life cycle decides how many to take. */
#include "base/numbers.h"
#include "os/pool.h"
#include "sparse/accuracy.h"
#include "sparse/factor/cpu/state.h"
#include "sparse/matrix/norms.h"

#include <math.h>
#include <string.h>

/* The rounding of a long row's sum can alone miss the target, so a miss is measured again. */
static void measure(const brt_cpu *cpu, int64_t v, brt_norms *norms) {
    int32_t n = cpu->plan.n;
    const brt_cpu_member *member = &cpu->members[v / cpu->count];
    const double *b = cpu->b + v * n;
    const double *x = cpu->x + v * n;
    double *residual = cpu->residual + v * n;
    brt_find_residual(cpu->pattern, member->matrix, b, x, residual);
    *norms = (brt_norms){brt_infinity_norm(residual, n), brt_infinity_norm(x, n),
                         brt_infinity_norm(b, n)};
    if (brt_error_of_norms(norms, member->norm) > BRT_AIMED_ERROR) {
        double *idle_slots = cpu->slots + v * n;
        brt_find_residual_closely(cpu->pattern, member->matrix, b, x, residual, idle_slots);
        norms->residual = brt_infinity_norm(residual, n);
    }
}

static int64_t held_count(const brt_cpu *cpu) {
    return (int64_t)cpu->batch * cpu->count;
}

static brt_columns held_columns(const brt_cpu *cpu) {
    return (brt_columns){.stride = cpu->count, .count = cpu->count};
}

static size_t vector_bytes(const brt_cpu *cpu) {
    return (size_t)cpu->plan.n * sizeof(double);
}

typedef struct {
    const brt_cpu *cpu;
    const bool *chosen; /* the vectors to correct first; NULL measures all as they are */
    brt_norms *norms;
} step;

static void finish_step(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const step *s = context;
    const brt_cpu *cpu = s->cpu;
    int32_t n = cpu->plan.n;
    for (int64_t v = first; v < end; v++) {
        if (s->chosen && s->chosen[v]) {
            for (int64_t i = v * n; i < (v + 1) * n; i++) {
                cpu->earlier_x[i] = cpu->x[i];
                cpu->x[i] += cpu->residual[i];
            }
        }
        if (!s->chosen || s->chosen[v]) {
            measure(cpu, v, &s->norms[v]);
        }
    }
}

berth_status brt_cpu_begin(void *self, const double *b, const brt_columns *columns,
                           brt_norms *norms, berth_error *error) {
    (void)error;
    brt_cpu *cpu = self;
    int32_t n = cpu->plan.n;
    cpu->count = columns->count;
    for (int64_t v = 0; v < held_count(cpu); v++) {
        memcpy(cpu->b + v * n, b + brt_cpu_vector(cpu, columns, v / cpu->count, v % cpu->count),
               vector_bytes(cpu));
    }
    brt_columns held = held_columns(cpu);
    brt_cpu_sweep(cpu, cpu->b, cpu->x, &held, NULL);
    brt_parallel_for(brt_throttle_threads(&cpu->solve_throttle), held_count(cpu), 1, finish_step,
                     &(step){cpu, NULL, norms});
    return BERTH_OK;
}

berth_status brt_cpu_correct(void *self, const bool *chosen, brt_norms *norms, berth_error *error) {
    (void)error;
    brt_cpu *cpu = self;
    brt_columns held = held_columns(cpu);
    brt_cpu_sweep(cpu, cpu->residual, cpu->residual, &held, chosen);
    brt_parallel_for(brt_throttle_threads(&cpu->solve_throttle), held_count(cpu), 1, finish_step,
                     &(step){cpu, chosen, norms});
    return BERTH_OK;
}

berth_status brt_cpu_undo(void *self, const bool *chosen, berth_error *error) {
    (void)error;
    brt_cpu *cpu = self;
    for (int64_t v = 0; v < held_count(cpu); v++) {
        if (chosen[v]) {
            memcpy(cpu->x + v * cpu->plan.n, cpu->earlier_x + v * cpu->plan.n, vector_bytes(cpu));
        }
    }
    return BERTH_OK;
}

berth_status brt_cpu_end(void *self, double *x, const brt_columns *columns, berth_error *error) {
    (void)error;
    brt_cpu *cpu = self;
    for (int64_t v = 0; v < held_count(cpu); v++) {
        memcpy(x + brt_cpu_vector(cpu, columns, v / cpu->count, v % cpu->count),
               cpu->x + v * cpu->plan.n, vector_bytes(cpu));
    }
    return BERTH_OK;
}
