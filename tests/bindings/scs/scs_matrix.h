/* A double for the refinement that SCS 3.4 wraps around a back end's solve. */
#ifndef BERTH_TESTS_SCS_MATRIX_H
#define BERTH_TESTS_SCS_MATRIX_H

#include "linsys.h"

#define SCS(name) scs_##name

typedef scs_int (*plain_solve)(ScsLinSysWork *w, scs_float *b, const scs_float *s, scs_float tol);

typedef struct {
    plain_solve solve;
} ScsLinSysShared;

scs_int scs_lin_sys_shared_init(ScsLinSysShared *shared, const ScsMatrix *A, const ScsMatrix *P,
                                const scs_float *diag_r, scs_int is_iterative, plain_solve solve,
                                void *residual, void *correct);
scs_int scs_lin_sys_shared_solve(ScsLinSysShared *shared, ScsLinSysWork *w, scs_float *b,
                                 const scs_float *s, scs_float tol, scs_int steps, scs_float *res);
void scs_lin_sys_shared_free(ScsLinSysShared *shared);

#endif
