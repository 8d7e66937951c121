/* Indefinite LDLᵀ, LU, least squares and the choice among them: test-methods DEVICE [small]. */
#ifndef BERTH_TESTS_METHODS_CHECKS_H
#define BERTH_TESTS_METHODS_CHECKS_H

#include "toolbox/suite.h"

/* PoCL gets the smaller of two sizes. */
int sized(int usual, int smaller);

typedef enum { REAL_VALUES, UNIT_VALUES } value_kind;

/* About `per_row` entries in each row, none twice, and a diagonal entry in every `diagonal_step`-th
 * row, or with 0 in none. Values of 1 and -1 make exact zeros of many pivots. */
triplets *random_square(int32_t n, int per_row, int diagonal_step, value_kind kind,
                        bool is_symmetric);

triplets *with_rows_shuffled(const triplets *a);

/* By columns, with a->n rows. */
double *as_dense(const triplets *a, int32_t cols);

/* The lower triangle of a symmetric matrix. */
berth_matrix symmetric(const triplets *a);

/* From LAPACK's eigenvalues. */
void find_inertia(const triplets *a, int64_t inertia[3]);
void assert_inertia(berth_solver *solver, const int64_t expected[3]);

/* Solves for two right-hand sides that have a solution, and checks the backward errors. */
void assert_solves(berth_solver *solver, const triplets *a, bool transpose);

/* Checks unrefined solves with threshold pivoting. */
void check_pivots_alone(const triplets *a, bool is_symmetric, int64_t memory_limit);

/* Checks LU on a batch of split matrices. */
void check_small_batches(void);

/* Checks all that the factors of a random definite batch give, in device arrays if there are any.
 */
void check_factors_of_batch(int32_t n, int per_row);

int run_factor_tests(void);
int run_pivoting_tests(void);
int run_indefinite_tests(void);
int run_lu_tests(void);
int run_split_tests(void);
int run_least_squares_tests(void);
int run_choice_tests(void);
int run_judge_tests(void);
int run_option_tests(void);
int run_type_tests(void);

#endif
