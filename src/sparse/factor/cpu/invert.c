/* The selected inverse: its memory, and the factor's tasks in reverse. */
#include "sparse/factor/cpu/state.h"

#include "base/memory.h"
#include "os/pool.h"

enum { ALIGNMENT = 64 };

/* The factorisation's scratch serves for the rest. */
static int64_t scratch_bytes(const brt_cpu_plan *plan) {
    return (plan->largest_front + (int64_t)BRT_WIDEST_PANEL * BRT_SQUARE_STRIDE) *
           brt_scalar_bytes(plan->type);
}

static int64_t most_rows(const brt_cpu_plan *plan) {
    int64_t most = 0;
    for (int32_t p = 0; p < plan->panel_count; p++) {
        most = brt_max(most, brt_panel_below(&plan->panels[p]));
    }
    return brt_round_up(most, ALIGNMENT);
}

static int64_t panel_values(const brt_panel *panel) {
    return ((int64_t)brt_panel_width(panel) + brt_panel_below(panel)) * brt_panel_width(panel);
}

berth_status brt_cpu_plan_inverse(void *self, brt_arena *arena, berth_error *error) {
    (void)error;
    brt_cpu *cpu = self;
    const brt_cpu_plan *plan = &cpu->plan;
    brt_cpu_inverse *z = &cpu->inverse;
    const int threads = cpu->factor_throttle.threads;
    *z = (brt_cpu_inverse){.most_rows = most_rows(plan)};
    BRT_DECLARE(arena, BRT_TABLE, z->starts, plan->panel_count);
    BRT_DECLARE(arena, BRT_TABLE, z->panel_of, plan->n);
    for (int32_t p = 0; z->starts && z->panel_of && p < plan->panel_count; p++) {
        z->starts[p] = z->entries;
        z->entries += panel_values(&plan->panels[p]);
        for (int32_t j = plan->panels[p].column; j < plan->panels[p + 1].column; j++) {
            z->panel_of[j] = p;
        }
    }
    BRT_DECLARE(arena, BRT_SPACE, z->panels,
                z->entries * cpu->batch * brt_scalar_bytes(plan->type));
    BRT_DECLARE(arena, BRT_SPACE, z->scratch, scratch_bytes(plan) * threads + ALIGNMENT);
    BRT_DECLARE(arena, BRT_SPACE, z->rows, z->most_rows * threads);
    return BERTH_OK;
}

typedef struct {
    const brt_cpu *cpu;
    brt_dense results;
    berth_error *error;
    berth_status status;
    _Atomic int64_t next; /* ticket */
} inversion;

static void run_task(const inversion *call, int64_t member, int32_t task, int thread) {
    const brt_cpu *cpu = call->cpu;
    const brt_cpu_inverse *z = &cpu->inverse;
    const int64_t bytes = brt_scalar_bytes(cpu->plan.type);
    char *scratch =
        z->scratch + -(uintptr_t)z->scratch % ALIGNMENT + thread * scratch_bytes(&cpu->plan);
    const brt_inverse_job job = {
        .plan = &cpu->plan,
        .member = cpu->members[member],
        .is_hermitian = cpu->is_hermitian,
        .panel_of = z->panel_of,
        .starts = z->starts,
        .panels = (void *)(z->panels + member * z->entries * bytes),
        .results = call->results.base +
                   vector_start(call->results.at, member, 0) * brt_components(cpu->plan.type),
        .scratch = {.x = cpu->scratches[thread].front,
                    .y = (void *)scratch,
                    .square = (void *)(scratch + cpu->plan.largest_front * bytes),
                    .rows = z->rows + thread * z->most_rows,
                    .positions = cpu->scratches[thread].positions}};
    const unsigned mode = brt_flush_subnormals(cpu);
    cpu->kernels.invert(&job, task);
    brt_restore_subnormals(cpu, mode);
    brt_announce(&job.member.signals[task], BRT_TASK_DONE);
}

/* A cancellation withdraws the remaining tickets. Running tasks need only earlier ones. */
static void take_tickets(void *context, int64_t first, int64_t end, int thread) {
    (void)first, (void)end;
    inversion *call = context;
    const brt_cpu *cpu = call->cpu;
    const int64_t tickets = (int64_t)cpu->plan.task_count * cpu->batch;
    for (int64_t ticket; (ticket = call->next++) < tickets;) {
        run_task(call, ticket % cpu->batch, cpu->plan.sequence[(tickets - 1 - ticket) / cpu->batch],
                 thread);
        if (thread == 0 &&
            brt_report(&cpu->progress, "inverse", (double)ticket / (double)tickets, call->error)) {
            call->status = BERTH_CANCELLED;
            call->next = tickets;
        }
    }
}

berth_status brt_cpu_invert(void *self, brt_dense results, berth_error *error) {
    brt_cpu *cpu = self;
    inversion call = {cpu, results, .error = error};
    for (int m = 0; m < cpu->batch; m++) {
        brt_clear_signals(cpu->members[m].signals, cpu->plan.task_count);
    }
    const int threads = cpu->factor_throttle.threads;
    brt_parallel_for(threads, threads, 1, take_tickets, &call);
    return call.status;
}
