/* A kernel for each operation. A launch's second dimension counts the batch, and its third the
 * vectors. */

#define PARAMETER(type, name) GLOBAL type *name,
#define ARGUMENT(type, name) name,
#define OWN_ARRAYS                                     \
    const work_arrays whole = {WORK_ARRAYS(ARGUMENT)}; \
    const work_arrays on = arrays_of_vector(whole, &with, BATCH_INDEX, VECTOR)

/* Joins the values of `lanes` neighbouring threads in a fixed order, for the first of them. */
DEVICE double join_lanes(int how, double value, int lanes, LOCAL double *shares) {
    const int lane = THREAD & (lanes - 1);
    for (int span = lanes / 2; span; span /= 2) {
        if (lane >= span && lane < 2 * span) {
            shares[THREAD] = value;
        }
        BARRIER();
        if (lane < span) {
            value = join(how, value, shares[THREAD + span]);
        }
    }
    return value;
}

/* Chained tasks go out in the order that groups ask, so a group only waits for running ones. Each
 * group ends by drawing one ticket too many, and the very last draw leaves the counter at zero. */
DEVICE int next_task(int task, const work_arrays *on, const work_numbers *with, LOCAL int *ticket) {
#if CHAINED
    if (with->is_chained) {
        if (!THREAD) {
            GLOBAL int *counter = (GLOBAL int *)(on->results + with->vector);
            *ticket = ATOMIC_ADD(counter, 1);
            if (*ticket == with->end_task - with->first_task + with->groups - 1) {
                *counter = 0;
            }
        }
        BARRIER();
        return with->first_task + *ticket;
    }
#endif
    return task < 0 ? with->first_task + GROUP : task + with->groups;
}

DEVICE scalar add_lanes(scalar value, int lanes, LOCAL double *shares) {
    const double re = join_lanes(ADDS, real_part(value), lanes, shares);
    return scalar_of(re, COMPLEX ? join_lanes(ADDS, imaginary_part(value), lanes, shares + THREADS)
                                 : 0);
}

#define MAP_KERNEL(name)                                    \
    KERNEL(THREADS, 1)                                      \
    brt_##name(WORK_ARRAYS(PARAMETER) work_numbers with) {  \
        OWN_ARRAYS;                                         \
        const int64 item = (int64)GROUP * THREADS + THREAD; \
        if (item < with.count) {                            \
            name(&on, &with, item);                         \
        }                                                   \
    }

/* The host joins the groups' results. */
#define REDUCTION_KERNEL(name, how)                                           \
    KERNEL(THREADS, 1)                                                        \
    brt_##name(WORK_ARRAYS(PARAMETER) work_numbers with) {                    \
        SHARED double shares[THREADS];                                        \
        OWN_ARRAYS;                                                           \
        double value = 0;                                                     \
        for (int64 item = (int64)GROUP * THREADS + THREAD; item < with.count; \
             item += (int64)with.groups * THREADS) {                          \
            value = join(how, value, name(&on, &with, item));                 \
        }                                                                     \
        value = join_lanes(how, value, THREADS, shares);                      \
        if (!THREAD) {                                                        \
            results[(int64)with.vector * with.groups + GROUP] = value;        \
        }                                                                     \
    }

/* Unless it is chained, a launch is one level, or one group that does several in turn. */
#define RECURRENCE_KERNEL(name)                                               \
    KERNEL(TASK_THREADS, 1)                                                   \
    brt_##name(WORK_ARRAYS(PARAMETER) work_numbers with) {                    \
        SHARED double shares[COMPLEX * THREADS + TASK_THREADS];               \
        SHARED int ticket;                                                    \
        OWN_ARRAYS;                                                           \
        for (int at = next_task(-1, &on, &with, &ticket); at < with.end_task; \
             at = next_task(at, &on, &with, &ticket)) {                       \
            const level_task task = tasks[at];                                \
            const int lane = THREAD & (task.lanes - 1);                       \
            const int is_active = THREAD / task.lanes < task.count;           \
            const int64 position = (int64)task.first + THREAD / task.lanes;   \
            pending_sum pending = {from_real(0), from_real(1), 0};            \
            scalar sum = 0;                                                   \
            if (is_active && !lane) {                                         \
                pending = name##_begin(&on, &with, position);                 \
            }                                                                 \
            if (is_active) {                                                  \
                sum = name##_share(&on, &with, position, lane, task.lanes);   \
            }                                                                 \
            sum = add_lanes(sum, task.lanes, shares);                         \
            if (is_active && !lane) {                                         \
                name##_end(&on, &with, position, pending, sum);               \
            }                                                                 \
            GLOBAL_BARRIER();                                                 \
            BARRIER();                                                        \
        }                                                                     \
    }

OPERATIONS(MAP_KERNEL, REDUCTION_KERNEL, RECURRENCE_KERNEL)
