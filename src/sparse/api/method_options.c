/* Which options go with which method. One that a method cannot honour is refused if ignoring it
 * would change the answer or skip a check. The others only steer the work, and are left unused. */
#include "sparse/api/options.h"

#include "base/memory.h"

#include <inttypes.h>

enum { MOST_RESTART = 10000 };

#define ONLY(method) (1U << BERTH_METHOD_##method)
#define KRYLOV (ONLY(CG) | ONLY(MINRES) | ONLY(GMRES))
#define ALL_BUT_INCOMPLETE (~(ONLY(ILU0) | ONLY(IC0)))

static berth_status check_table(const berth_solver *solver, berth_error *error) {
    const berth_options *o = &solver->options;
    const struct {
        const char *name;
        bool is_set;
        unsigned methods;
        const char *use;
        berth_status status;
    } table[] = {
        {"the device 'mpi'", solver->place.is_mpi, ONLY(LDL), "ldl only", BERTH_NO_DEVICE},
        {"a batch", o->batch > 1, ONLY(LDL) | ONLY(LU), "ldl and lu", BERTH_UNSUPPORTED},
        {"the option keep", o->keep_count, ONLY(LDL) | ONLY(LU), "ldl and lu", BERTH_BAD_OPTION},
        {"the option signs", o->signs, ONLY(LDL), "ldl", BERTH_BAD_OPTION},
        {"regularisation", o->static_regularisation > 0 || o->dynamic_regularisation > 0, ONLY(LDL),
         "ldl", BERTH_BAD_OPTION},
        {"the option refuse_tiny_pivots", o->refuse_tiny_pivots, ~(ONLY(LU) | ONLY(LEAST_SQUARES)),
         "methods that do not pivot", BERTH_BAD_OPTION},
        {"a given ordering", o->permutation || o->ordering_file, ONLY(LDL) | ONLY(LU), "ldl and lu",
         BERTH_BAD_OPTION},
        {"the option ordering", o->ordering && o->ordering != BERTH_ORDER_NATURAL,
         ALL_BUT_INCOMPLETE, "complete factors", BERTH_BAD_OPTION},
        {"pivoting", o->pivoting == BERTH_PIVOTING_ALWAYS, ALL_BUT_INCOMPLETE, "complete factors",
         BERTH_BAD_OPTION},
        {"the option pivot_threshold", o->pivot_threshold > 0, ALL_BUT_INCOMPLETE,
         "complete factors", BERTH_BAD_OPTION},
        {"the option triangle", o->triangle != BERTH_BOTH, ONLY(TRIANGULAR), "triangular solves",
         BERTH_BAD_OPTION},
        {"the option unit_diagonal", o->unit_diagonal, ONLY(TRIANGULAR), "triangular solves",
         BERTH_BAD_OPTION},
        {"the option factor", o->factor, KRYLOV, "cg, minres and gmres", BERTH_BAD_OPTION},
    };
    for (size_t i = 0; i < BRT_LENGTH(table); i++) {
        if (table[i].is_set && !(table[i].methods >> o->method & 1)) {
            return brt_fail(error, table[i].status, "%s is for %s, and the method is %s",
                            table[i].name, table[i].use, brt_method_name(o->method));
        }
    }
    return BERTH_OK;
}

static berth_status check_earlier_factor(const berth_solver *solver, berth_error *error) {
    const berth_solver *factor = solver->options.factor;
    const berth_preconditioner asked = solver->options.preconditioner;
    if (!factor) {
        return asked == BERTH_PRECONDITION_FACTOR
                   ? brt_fail(
                         error, BERTH_NULL_POINTER,
                         "the preconditioner is an earlier factor, but the option factor is NULL")
                   : BERTH_OK;
    }
    if (asked != BERTH_PRECONDITION_AUTO && asked != BERTH_PRECONDITION_FACTOR) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "the option factor needs the preconditioner left automatic or "
                        "BERTH_PRECONDITION_FACTOR");
    }
    if (factor->rows != solver->rows || factor->cols != solver->cols) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the earlier factor is of a %d by %d matrix, and this one has %d rows",
                        (int)factor->rows, (int)factor->cols, (int)solver->rows);
    }
    if (brt_is_complex(brt_type_of(factor)) != brt_is_complex(brt_type_of(solver))) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "the earlier factor is of %s values, and this matrix has %s ones",
                        brt_scalar_name(brt_type_of(factor)), brt_scalar_name(brt_type_of(solver)));
    }
    if (factor->kept.count) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "the earlier factor is partial: it has the option keep");
    }
    if (factor->options.batch > 1 || factor->place.is_mpi) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "the earlier factor must be of one matrix, in one process");
    }
    return BERTH_OK;
}

berth_status brt_check_method_options(const berth_solver *solver, berth_error *error) {
    const berth_options *o = &solver->options;
    if (solver->rows != solver->cols && o->method != BERTH_METHOD_LEAST_SQUARES) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the matrix is %" PRId64 " by %" PRId64
                        ", but the method %s needs a square one; least-squares takes any",
                        solver->rows, solver->cols, brt_method_name(o->method));
    }
    if (brt_needs_real_pivots(o) && solver->kind == BERTH_SYMMETRIC &&
        brt_is_complex(brt_type_of(solver))) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "signs and regularisation are for real pivots, which a complex matrix has "
                        "only if it is Hermitian");
    }
    if (o->keep_count && solver->place.is_mpi) {
        return brt_fail(error, BERTH_UNSUPPORTED, "the device mpi gives no Schur complement");
    }
    const berth_status status = check_table(solver, error);
    if (!status && o->method <= BERTH_METHOD_LU && o->pivoting == BERTH_PIVOTING_ALWAYS &&
        brt_prescribes_pivots(solver)) {
        return brt_fail(error, BERTH_BAD_OPTION, "pivoting does not go with " BRT_STATIC_OPTIONS);
    }
    if (status || !brt_is_krylov(o->method)) {
        return status;
    }
    return o->restart > MOST_RESTART
               ? brt_fail(error, BERTH_BAD_OPTION, "the option restart is %d, above %d", o->restart,
                          MOST_RESTART)
               : check_earlier_factor(solver, error);
}
