#include "sparse/factor/cpu/state.h"

#include "os/clock.h"
#include "os/pool.h"
#include "os/threads.h"

#include <string.h>

static int32_t earlier(int32_t a, int32_t b) {
    return a < 0 || (b >= 0 && b < a) ? b : a;
}

/* The state of one factorisation, which its threads share. */
typedef struct {
    brt_cpu *cpu;
    brt_pivot_stats *stats;
    berth_error *error;
    berth_status status;
    _Atomic int64_t next; /* ticket */
    atomic_bool is_adding;
} factorisation;

static void add_stats(factorisation *f, brt_pivot_stats *total, const brt_pivot_stats *stats) {
    if (!stats->negative && !stats->perturbed && !stats->regularised && !stats->failed &&
        !stats->pairs && stats->first_not_finite < 0 && stats->first_wrong_sign < 0 &&
        stats->first_small < 0) {
        return;
    }
    while (atomic_exchange(&f->is_adding, true)) {
        brt_spin_hint();
    }
    total->negative += stats->negative;
    total->perturbed += stats->perturbed;
    total->regularised += stats->regularised;
    total->failed += stats->failed;
    total->pairs += stats->pairs;
    total->first_perturbed = earlier(total->first_perturbed, stats->first_perturbed);
    total->first_not_finite = earlier(total->first_not_finite, stats->first_not_finite);
    total->first_wrong_sign = earlier(total->first_wrong_sign, stats->first_wrong_sign);
    total->first_small = earlier(total->first_small, stats->first_small);
    f->is_adding = false;
}

static int32_t unknown_of(const brt_cpu *cpu, int32_t column) {
    const brt_interchange *taken = cpu->members[cpu->sides - 1].interchanges;
    const brt_panel *panel = cpu->plan.panels;
    if (column < 0 || !taken) {
        return column < 0 ? -1 : cpu->plan.order[column];
    }
    while (panel[1].column <= column) {
        panel++;
    }
    return cpu->plan.order[brt_panel_width(panel) > 1 ? panel->column + taken[column].own : column];
}

static void finish_result(const brt_cpu *cpu, brt_pivot_stats *result) {
    result->positive = cpu->plan.n - result->negative - result->perturbed;
    result->first_perturbed = unknown_of(cpu, result->first_perturbed);
    result->first_not_finite = unknown_of(cpu, result->first_not_finite);
    result->first_wrong_sign = unknown_of(cpu, result->first_wrong_sign);
    result->first_small = unknown_of(cpu, result->first_small);
}

static void run_task(factorisation *f, int64_t ticket, int thread) {
    brt_cpu *cpu = f->cpu;
    int32_t task = cpu->plan.sequence[ticket / cpu->batch];
    const brt_cpu_member *member = brt_cpu_member_of(cpu, ticket % cpu->batch);
    brt_factor_job job = {.plan = &cpu->plan,
                          .rule = &cpu->rule,
                          .is_hermitian = cpu->is_hermitian,
                          .member = *member,
                          .scratch = cpu->scratches[(int64_t)thread * cpu->sides],
                          .stats = brt_no_pivots};
    brt_factor_job partner;
    if (cpu->sides == 2) {
        partner = job;
        partner.member = member[1];
        partner.scratch = cpu->scratches[2 * thread + 1];
        job.partner = &partner;
    }
    const unsigned mode = brt_flush_subnormals(cpu);
    cpu->kernels.factor(&job, task);
    brt_restore_subnormals(cpu, mode);
    brt_announce(&job.member.signals[task], BRT_TASK_DONE);
    if (job.member.records) {
        cpu->kernels.test_pivots(&job, task);
    }
    add_stats(f, &f->stats[ticket % cpu->batch], &job.stats);
}

/* A cancellation withdraws the remaining tickets. Running tasks need only earlier ones. */
static void take_tickets(void *context, int64_t first, int64_t end, int thread) {
    (void)first, (void)end;
    factorisation *f = context;
    int64_t tickets = (int64_t)f->cpu->plan.task_count * f->cpu->batch;
    for (int64_t ticket; (ticket = f->next++) < tickets;) {
        run_task(f, ticket, thread);
        if (thread == 0 &&
            brt_report(&f->cpu->progress, "factor", (double)ticket / (double)tickets, f->error)) {
            f->status = BERTH_CANCELLED;
            f->next = tickets;
        }
    }
}

berth_status brt_cpu_factor(void *self, brt_pivot_stats *stats, berth_error *error) {
    brt_cpu *cpu = self;
    factorisation f = {cpu, stats, error, .status = brt_report(&cpu->progress, "factor", 0, error)};
    if (f.status) {
        return f.status;
    }
    double start = brt_now_ms();
    int threads = brt_throttle_threads(&cpu->factor_throttle);
    for (int m = 0; m < cpu->batch; m++) {
        stats[m] = brt_no_pivots;
        brt_clear_signals(brt_cpu_member_of(cpu, m)->signals, cpu->plan.task_count);
    }
    if (cpu->members->records) {
        memset(cpu->members->records, 0, (size_t)cpu->plan.n * sizeof(pivot_record));
    }
    brt_parallel_for(threads, threads, 1, take_tickets, &f);
    if (!f.status) {
        brt_throttle_record(&cpu->factor_throttle, 1, brt_now_ms() - start);
    }
    for (int m = 0; m < cpu->batch; m++) {
        finish_result(cpu, &stats[m]);
    }
    return f.status;
}
