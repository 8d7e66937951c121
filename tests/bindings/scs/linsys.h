/* The little of SCS's interface that a back end sees, declared for the tests. */
#ifndef BERTH_TESTS_LINSYS_H
#define BERTH_TESTS_LINSYS_H

#include <stdio.h>

#ifdef DLONG
typedef long long scs_int;
#else
typedef int scs_int;
#endif
typedef double scs_float;
#define scs_printf printf

typedef struct {
    scs_float *x;
    scs_int *i;
    scs_int *p;
    scs_int m;
    scs_int n;
} ScsMatrix;

typedef struct SCS_LIN_SYS_WORK ScsLinSysWork;

ScsLinSysWork *scs_init_lin_sys_work(const ScsMatrix *A, const ScsMatrix *P,
                                     const scs_float *diag_r);
#ifdef SCS_SOLVE_REFINES
scs_int scs_solve_lin_sys(ScsLinSysWork *w, scs_float *b, const scs_float *s, scs_float tol,
                          scs_int max_refine_steps, scs_float *res);
#else
scs_int scs_solve_lin_sys(ScsLinSysWork *w, scs_float *b, const scs_float *s, scs_float tol);
#endif
#ifdef SCS_UPDATE_IS_VOID
void scs_update_lin_sys_diag_r(ScsLinSysWork *w, const scs_float *new_diag_r);
#else
scs_int scs_update_lin_sys_diag_r(ScsLinSysWork *w, const scs_float *new_diag_r);
#endif
void scs_free_lin_sys_work(ScsLinSysWork *w);
const char *scs_get_lin_sys_method(void);

#endif
