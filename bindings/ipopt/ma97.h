/* The calls that Ipopt looks up in the library that its option hsllib names, when linear_solver is
 * ma97. Only the layout of the fields that Ipopt shares with Berth is declared. */
#ifndef BERTH_IPOPT_MA97_H
#define BERTH_IPOPT_MA97_H

#include <berth/berth.h>

typedef struct {
    int unread[4];
    double unread_too[4];
    double u; /* the pivot threshold, which Ipopt raises when it wants more accuracy */
} ma97_control;

typedef struct {
    int flag;
    int unset[3];
    int matrix_rank;
    int unset_too[3];
    int maxfront;
    int num_delay;
    long num_factor;
    long num_flops;
    int num_neg;
    int unset_as_well[2];
    int ordering;
} ma97_info;

enum { MA97_SINGULAR = 7, MA97_FAILED = -1 };

/* The matrix is the lower triangle by columns, from 1. `keep` is Berth's handle. */
BERTH_API void ma97_default_control_d(ma97_control *control);
BERTH_API void ma97_analyse_d(int check, int n, const int *starts, const int *rows, double *values,
                              void **keep, const ma97_control *control, ma97_info *info,
                              int *order);
BERTH_API void ma97_factor_d(int type, const int *starts, const int *rows, const double *values,
                             void **keep, void **factor, const ma97_control *control,
                             ma97_info *info, double *scale);
BERTH_API void ma97_solve_d(int job, int count, double *x, int leading, void **keep, void **factor,
                            const ma97_control *control, ma97_info *info);
BERTH_API void ma97_factor_solve_d(int type, const int *starts, const int *rows,
                                   const double *values, int count, double *x, int leading,
                                   void **keep, void **factor, const ma97_control *control,
                                   ma97_info *info, double *scale);
BERTH_API void ma97_free_akeep_d(void **keep);
BERTH_API void ma97_finalise_d(void **keep, void **factor);

#endif
