#include "base/numbers.h"
#include "os/clock.h"
#include "os/pool.h"
#include "sparse/factor/cpu/state.h"

/* Unknowns that one thread puts back in the caller's order. */
enum { OUTPUT_BLOCK = 4096 };

typedef struct {
    const brt_cpu *cpu;
    brt_op op;
    brt_dense b;
    brt_dense x;
    bool goes_forward; /* a half solve does one of the two */
    bool goes_backward;
} solve_call;

static void *slots_of(const brt_cpu *cpu, int64_t member, int k) {
    return (cpu->wide_slots ? cpu->wide_slots : cpu->slots) + (member * cpu->columns + k) *
                                                                  brt_cpu_slot_count(&cpu->plan) *
                                                                  brt_scalar_bytes(cpu->plan.type);
}

static double *vector_of(const brt_cpu *cpu, brt_dense block, int64_t member, int k) {
    return block.base + vector_start(block.at, member, k) * brt_components(cpu->plan.type);
}

/* The tasks run forward in the plan's sequence, and then backward in its reverse. */
static void run_step(const solve_call *call, int64_t member, int64_t step) {
    const brt_cpu *cpu = call->cpu;
    const brt_cpu_plan *plan = &cpu->plan;
    brt_solve_job job;
    job.plan = plan;
    job.is_hermitian = cpu->is_hermitian;
    const brt_cpu_member *sides = brt_cpu_member_of(cpu, member);
    job.member = *sides;
    if (cpu->sides == 2 && (step < plan->task_count) == (call->op == BRT_TRANSPOSE)) {
        job.member.lower = sides[1].lower;
        job.member.interchanges = sides[1].interchanges;
    }
    job.count = call->b.cols;
    for (int k = 0; k < job.count; k++) {
        job.b[k] = vector_of(cpu, call->b, member, k);
        job.slots[k] = slots_of(cpu, member, k);
    }
    if (step < plan->task_count) {
        int32_t task = plan->sequence[step];
        cpu->kernels.forward(&job, task);
        brt_announce(&job.member.signals[task], BRT_FORWARD_DONE);
    } else {
        int32_t task = plan->sequence[2 * (int64_t)plan->task_count - 1 - step];
        brt_await(&job.member.signals[task], call->goes_forward ? BRT_FORWARD_DONE : 0);
        cpu->kernels.backward(&job, task);
        brt_announce(&job.member.signals[task], BRT_TASK_DONE);
    }
}

static void run_steps(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const solve_call *call = context;
    const unsigned mode = brt_flush_subnormals(call->cpu);
    for (int64_t ticket = first; ticket < end; ticket++) {
        run_step(call, ticket % call->cpu->batch,
                 ticket / call->cpu->batch + (call->goes_forward ? 0 : call->cpu->plan.task_count));
    }
    brt_restore_subnormals(call->cpu, mode);
}

static void copy_block(const solve_call *call, bool is_input, int64_t member, int64_t first) {
    const brt_cpu *cpu = call->cpu;
    const int64_t end = brt_min(first + OUTPUT_BLOCK, cpu->plan.n);
    for (int k = 0; k < call->x.cols; k++) {
        void *slots = slots_of(cpu, member, k);
        double *vector = vector_of(cpu, is_input ? call->b : call->x, member, k);
        if (is_input || !call->goes_backward) {
            (is_input ? cpu->kernels.input_half : cpu->kernels.output_half)(
                &cpu->plan, cpu->members[member].pivots, slots, first, end, vector);
        } else {
            cpu->kernels.output(&cpu->plan, cpu->is_hermitian, slots, first, end, vector);
        }
    }
}

static void copy_blocks(const solve_call *call, bool is_input, int64_t first, int64_t end) {
    const int64_t blocks = brt_divide_up(call->cpu->plan.n, OUTPUT_BLOCK);
    for (int64_t i = first; i < end; i++) {
        copy_block(call, is_input, i / blocks, i % blocks * OUTPUT_BLOCK);
    }
}

static void read_blocks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    copy_blocks(context, true, first, end);
}

static void write_blocks(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    copy_blocks(context, false, first, end);
}

static void run_call(brt_cpu *cpu, solve_call call) {
    const int halves = call.goes_forward + call.goes_backward;
    const int64_t tickets = halves * (int64_t)cpu->plan.task_count * cpu->batch;
    const int64_t blocks = brt_divide_up(cpu->plan.n, OUTPUT_BLOCK) * cpu->batch;
    for (int m = 0; m < cpu->batch; m++) {
        brt_clear_signals(brt_cpu_member_of(cpu, m)->signals, cpu->plan.task_count);
    }
    const double start = brt_now_ms();
    const int threads = brt_throttle_threads(&cpu->solve_throttle);
    if (!call.goes_forward) {
        brt_parallel_for(threads, blocks, BRT_EVEN_RANGES, read_blocks, &call);
    }
    brt_parallel_for(threads, tickets, 1, run_steps, &call);
    brt_parallel_for(threads, blocks, BRT_EVEN_RANGES, write_blocks, &call);
    brt_throttle_record(&cpu->solve_throttle, call.b.cols * halves / 2.0, brt_now_ms() - start);
}

berth_status brt_cpu_solve(void *self, brt_op op, brt_dense b, brt_dense x, berth_error *error) {
    (void)error;
    run_call(self, (solve_call){self, op, b, x, true, true});
    return BERTH_OK;
}

berth_status brt_cpu_solve_half(void *self, brt_op op, brt_dense b, brt_dense x,
                                berth_error *error) {
    (void)error;
    run_call(self, (solve_call){self, op, b, x, op == BRT_PLAIN, op != BRT_PLAIN});
    return BERTH_OK;
}
