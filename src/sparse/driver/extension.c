#include "sparse/driver/extension.h"

#include "sparse/driver/steps.h"
#include "sparse/solve/accuracy.h"
#include "sparse/solve/refine.h"

typedef struct {
    berth_status (*attempt)(void *job, berth_error *error);
    void *job;
} extension_job;

static berth_status attempt_extension(berth_solver *solver, void *context, berth_error *error) {
    const extension_job *job = context;
    brt_extension *e = solver->extension;
    berth_status status = brt_make_factor(solver, error);
    e->is_on_gpu = solver->place.gpu != NULL;
    if (!status && e->is_on_gpu) {
        status = brt_gpu_load(solver->place.gpu, e->code, e->kernels, error);
    }
    status = status ? status : job->attempt(job->job, error);
    const berth_status queued = brt_queue_status(&solver->system.queue, error);
    return queued ? queued : status;
}

berth_status berth_private_attempt(berth_solver *solver,
                                   berth_status (*attempt)(void *job, berth_error *error),
                                   void *job, berth_error *error) {
    return brt_recover(solver, attempt_extension, &(extension_job){attempt, job}, error);
}

berth_status berth_private_refactor(berth_solver *solver, brt_dense diagonal, berth_error *error) {
    const brt_dense copy = brt_work_vectors(solver, BRT_B, 1);
    brt_axpby(&solver->system.queue, 1, diagonal, 0, copy);
    brt_take_diagonal(&solver->system.matrix, copy.base);
    solver->factor.is_current = false;
    return brt_make_factor(solver, error);
}

void berth_private_solve(berth_solver *solver, brt_dense b, brt_dense x) {
    const brt_inverse inverse = brt_inverse_of(solver);
    brt_apply(brt_inverse_operator(&inverse), BRT_PLAIN, b, x);
}

double berth_private_refine(berth_solver *solver, brt_dense b, brt_dense x) {
    brt_system *s = &solver->system;
    const brt_inverse inverse = brt_inverse_of(solver);
    brt_answer answer = {.is_active = true};
    const brt_refinement work = {.a = &s->matrix,
                                 .b = b,
                                 .x = x,
                                 .answers = &answer,
                                 .r = brt_work_vectors(solver, BRT_RESIDUAL, 1),
                                 .trial = brt_work_vectors(solver, BRT_TRIAL, 1),
                                 .chosen = s->chosen,
                                 .measures = s->measures,
                                 .is_better = s->is_better};
    brt_refine(&work, brt_inverse_operator(&inverse), BRT_REFINEMENT_STEPS);
    return brt_normwise_error(&answer.measure);
}

void berth_private_multiply(berth_solver *solver, brt_dense x, brt_dense y) {
    brt_multiply(&solver->system.matrix, BRT_PLAIN, x, y);
}

void berth_private_launch(berth_solver *solver, int kernel, int64_t groups, int threads,
                          const void *numbers, size_t number_bytes) {
    const brt_extension *e = solver->extension;
    berth_error *failure = &solver->system.queue.failure;
    const brt_launch launch =
        brt_make_launch(e->kernels[kernel], groups, threads, numbers, number_bytes,
                        (const void *const *)e->arrays, (size_t)e->array_count * sizeof(void *));
    if (!failure->status) {
        brt_gpu_launch(solver->place.gpu, &launch, failure);
    }
}

void berth_private_share_out(brt_throttle *throttle, int64_t tasks, int64_t items,
                             brt_loop_body *body, void *context) {
    brt_share_out(throttle, tasks, items, body, context);
}

/* The solves of an out-of-core factor copy too, which a sequence cannot. */
void berth_private_replay(berth_solver *solver, int recording, void (*work)(void *job), void *job) {
    brt_gpu *gpu = solver->place.gpu;
    brt_sequence *sequence = &solver->extension->recordings[recording];
    berth_error *failure = &solver->system.queue.failure;
    if (!gpu || solver->factor.needs.streamed_bytes > 0) {
        work(job);
        return;
    }
    if (sequence->launches.count == 0 && !failure->status) {
        brt_gpu_capture(gpu, sequence);
        work(job);
        brt_gpu_capture(gpu, NULL);
        if (failure->status || brt_sequence_record(gpu, sequence, failure)) {
            brt_sequence_free(gpu, sequence);
        }
    }
    if (!failure->status) {
        brt_sequence_run(gpu, sequence, failure);
    }
}

berth_status berth_private_copy(berth_solver *solver, bool to_host, int array, int64_t offset,
                                void *host, int64_t bytes, berth_error *error) {
    brt_queue *queue = &solver->system.queue;
    if (to_host) {
        brt_get(queue, solver->extension->arrays[array], offset, host, bytes);
    } else {
        brt_put(queue, solver->extension->arrays[array], offset, host, bytes);
    }
    return brt_queue_status(queue, error);
}
