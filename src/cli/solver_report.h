/* What the reports of `berth solve` and `berth bench` share. */
#ifndef BERTH_CLI_SOLVER_REPORT_H
#define BERTH_CLI_SOLVER_REPORT_H

#include "cli/json.h"
#include "cli/solver_options.h"

berth_statistics statistics_of(const berth_solver *solver);

/* Under MPI every process solves, and only the first reports and writes. */
bool speaks_for_all(const berth_solver *solver);

/* The fields that both reports start with. */
json_t *describe_solver(const berth_solver *solver, const berth_matrix *matrix);
void print_solver(const berth_solver *solver, const berth_matrix *matrix);

/* Adds `fields` to `report` and prints it. Either may be NULL for lack of memory. */
int print_report(json_t *report, json_t *fields);

#endif
