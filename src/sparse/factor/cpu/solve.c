#include "base/numbers.h"
#include "os/clock.h"
#include "os/pool.h"
#include "sparse/factor/cpu/state.h"

/* Unknowns that one thread puts back in the caller's order. */
enum { OUTPUT_BLOCK = 4096 };

typedef struct {
    const brt_cpu *cpu;
    const double *b;
    double *x;
    const brt_columns *columns;
    const bool *chosen;
} sweep;

static bool is_chosen(const sweep *call, int64_t member, int k) {
    return !call->chosen || call->chosen[member * call->columns->count + k];
}

static double *slots_of(const brt_cpu *cpu, int64_t member, int k) {
    return cpu->slots + (member * cpu->columns + k) * brt_cpu_slot_count(&cpu->plan);
}

/* The tasks run forward in the plan's sequence, and then backward in its reverse. */
static void run_step(const sweep *call, int64_t member, int64_t step) {
    const brt_cpu *cpu = call->cpu;
    const brt_cpu_plan *plan = &cpu->plan;
    brt_solve_job job;
    job.plan = plan;
    job.member = cpu->members[member];
    if (cpu->sides == 2 && (step < plan->task_count) == call->columns->transposed) {
        job.member.lower = cpu->members[1].lower;
    }
    job.count = 0;
    for (int k = 0; k < call->columns->count; k++) {
        if (is_chosen(call, member, k)) {
            job.b[job.count] = call->b + brt_cpu_vector(cpu, call->columns, member, k);
            job.slots[job.count++] = slots_of(cpu, member, k);
        }
    }
    if (step < plan->task_count) {
        int32_t task = plan->sequence[step];
        cpu->kernels.forward(&job, task);
        brt_announce(&job.member.signals[task], BRT_FORWARD_DONE);
    } else {
        int32_t task = plan->sequence[2 * (int64_t)plan->task_count - 1 - step];
        brt_await(&job.member.signals[task], BRT_FORWARD_DONE);
        cpu->kernels.backward(&job, task);
        brt_announce(&job.member.signals[task], BRT_TASK_DONE);
    }
}

static void run_steps(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const sweep *call = context;
    for (int64_t ticket = first; ticket < end; ticket++) {
        run_step(call, ticket % call->cpu->batch, ticket / call->cpu->batch);
    }
}

static void write_block(const sweep *call, int64_t member, int64_t first) {
    const brt_cpu *cpu = call->cpu;
    int64_t end = brt_min(first + OUTPUT_BLOCK, cpu->plan.n);
    for (int k = 0; k < call->columns->count; k++) {
        if (is_chosen(call, member, k)) {
            const double *solved = slots_of(cpu, member, k);
            double *x = call->x + brt_cpu_vector(cpu, call->columns, member, k);
            for (int64_t i = first; i < end; i++) {
                x[i] = solved[cpu->plan.column_of[i]];
            }
        }
    }
}

static void write_blocks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const sweep *call = context;
    int64_t blocks = brt_divide_up(call->cpu->plan.n, OUTPUT_BLOCK);
    for (int64_t i = first; i < end; i++) {
        write_block(call, i / blocks, i % blocks * OUTPUT_BLOCK);
    }
}

void brt_cpu_sweep(brt_cpu *cpu, const double *b, double *x, const brt_columns *columns,
                   const bool *chosen) {
    sweep call = {cpu, b, x, columns, chosen};
    int64_t tickets = 2 * (int64_t)cpu->plan.task_count * cpu->batch;
    int64_t blocks = brt_divide_up(cpu->plan.n, OUTPUT_BLOCK);
    for (int m = 0; m < cpu->batch; m++) {
        brt_clear_signals(cpu->members[m].signals, cpu->plan.task_count);
    }
    double start = brt_now_ms();
    int threads = brt_throttle_threads(&cpu->solve_throttle);
    brt_parallel_for(threads, tickets, 1, run_steps, &call);
    brt_parallel_for(threads, blocks * cpu->batch, BRT_EVEN_RANGES, write_blocks, &call);
    brt_throttle_record(&cpu->solve_throttle, columns->count, brt_now_ms() - start);
}
