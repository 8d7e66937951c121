/* The two triangular solves over the fronts, L y = b and Lᵀ x = D⁻¹ y, by products with inverted
 * diagonal blocks. A work-group does one task.
 *
 * Forward, a front adds its children's slots to its input, and writes y and its own slots.
 * Backward, it reads y and the x of its rows below, and writes its own x.
 *
 * F. L. Alvarado and R. Schreiber, "Optimal parallel solution of sparse triangular systems",
 * SIAM J. Sci. Comput. 14(2), 1993, 446-460.
 * W. Liu, A. Li, J. Hogg, I. S. Duff and B. Vinter, "A synchronization-free algorithm for
 * parallel sparse triangular solves", Euro-Par 2016, LNCS 9833, 617-630. */

/* Tasks go out in the order that work-groups start, so one only ever waits for a running one. */
DEVICE int take_task(GLOBAL row *rows, solve_step step, LOCAL solve_memory *memory) {
#if CHAINED
    if (step.ticket >= 0) {
        if (!THREAD) {
            memory->ticket = ATOMIC_ADD((GLOBAL int *)&rows[step.ticket], 1) + 1;
        }
        BARRIER();
        return step.first + memory->ticket;
    }
#endif
    return step.first + GROUP;
}

#define SOLVE_KERNEL(name, resident, work)                                                     \
    KERNEL(THREADS, resident)                                                                  \
    name(GLOBAL const scalar *factor, GLOBAL const scalar *pivots, GLOBAL row *rows,           \
         GLOBAL const front *fronts, GLOBAL const int *list, GLOBAL const int *extend_indices, \
         GLOBAL const int *scatter_rowptr, GLOBAL const scatter *scatters,                     \
         GLOBAL const int *slot_columns, GLOBAL const solve_task *tasks, solve_step step) {    \
        SHARED solve_memory memory;                                                            \
        AWAIT_EARLIER();                                                                       \
        rows += BATCH_INDEX * step.rows;                                                       \
        const solve_arrays in = {factor + window_shift(step.factor, BATCH_INDEX),              \
                                 pivots + BATCH_INDEX * step.pivots,                           \
                                 rows,                                                         \
                                 rows + step.n,                                                \
                                 rows + step.y,                                                \
                                 rows + step.slots,                                            \
                                 fronts,                                                       \
                                 list,                                                         \
                                 extend_indices,                                               \
                                 scatter_rowptr,                                               \
                                 scatters,                                                     \
                                 slot_columns,                                                 \
                                 step.is_hermitian};                                           \
        const solve_task task = tasks[take_task(rows, step, &memory)];                         \
        work;                                                                                  \
    }

/* The subtrees of small fronts have kernels of their own, which need fewer registers. No name
 * begins another, or Oclgrind would count the local memory of both. */
SOLVE_KERNEL(brt_forward_small, WIDTH > 1 ? 2 : 4, forward_bundle(&in, task, &memory))
SOLVE_KERNEL(brt_backward_small, WIDTH > 1 ? 2 : 4, backward_bundle(&in, task, &memory))
SOLVE_KERNEL(brt_forward_any, WIDTH > 1 && !TENSOR_SOLVES ? 1 : 2,
             task.kind &TASK_BUNDLE ? forward_bundle(&in, task, &memory)
                                    : solve_run_of_tiles(&in, task, &memory, 0))
SOLVE_KERNEL(brt_backward_any, WIDTH > 1 && !TENSOR_SOLVES ? 1 : 2,
             task.kind &TASK_BUNDLE ? backward_bundle(&in, task, &memory)
                                    : solve_run_of_tiles(&in, task, &memory, 1))
