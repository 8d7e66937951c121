/* These methods through `berth solve` and `berth bench`. */
#include "toolbox/suite.h"

#include "base/memory.h"
#include "sparse/matrix/market.h"

#include <stdio.h>
#include <unistd.h>

#define GENERAL "%%MatrixMarket matrix coordinate real general\n"
#define SYMMETRIC "%%MatrixMarket matrix coordinate real symmetric\n"
#define LOWER "4 4 7\n1 1 2\n3 1 3\n4 1 4\n2 2 1\n4 2 1\n3 3 3\n4 4 2\n"

static json_t *report;

static void write_matrix(const char *name, const triplets *a, double diagonal_factor) {
    FILE *file = fopen(scratch_path(name), "w");
    assert_non_null(file);
    fprintf(file, "%s%d %d %d\n", GENERAL, a->n, a->n, a->entries);
    for (int32_t k = 0; k < a->entries; k++) {
        fprintf(file, "%d %d %.17g\n", a->rows[k] + 1, a->columns[k] + 1,
                a->values[k] * (a->rows[k] == a->columns[k] ? diagonal_factor : 1));
    }
    fclose(file);
}

static int make_files(void **state) {
    scratch_file("lower.mtx", GENERAL LOWER);
    scratch_file("symmetric.mtx", SYMMETRIC LOWER);
    scratch_file("gap.mtx", GENERAL "3 3 3\n1 1 1\n2 1 1\n3 3 1\n");
    scratch_file("b.txt", "2\n2\n12\n14\n");
    write_matrix("laplacian.mtx", grid(10, 0), 1);
    write_matrix("nearby.mtx", grid(10, 0), 1.001);
    write_matrix("wind.mtx", grid(10, 2), 1);
    return release_all(state) || chdir(scratch_path("."));
}

static int drop_report(void **state) {
    (void)state;
    json_decref(report);
    return 0;
}

static shell_result run(const char *arguments) {
    return run_shell(BERTH " %s --device %s", arguments, suite_device);
}

static shell_result run_for_report(const char *arguments) {
    const shell_result result = run_shell(BERTH " %s --device %s --json", arguments, suite_device);
    if (result.status) {
        fail_msg("%s: exit %d: %s", arguments, result.status, result.err);
    }
    json_decref(report);
    report = parse_json(result.out);
    return result;
}

static double number(const char *key) {
    assert_true(json_is_number(json_object_get(report, key)));
    return json_number_value(json_object_get(report, key));
}

static void assert_text(const char *key, const char *expected) {
    assert_true(json_is_string(json_object_get(report, key)));
    assert_string_equal(json_string_value(json_object_get(report, key)), expected);
}

static void assert_x(int64_t n, const double *expected, double limit) {
    brt_vectors x;
    OK(brt_read_vectors("x.mtx", n, &x, &error));
    assert_at_most(largest_difference(n, x.values, expected), limit);
    brt_free(x.values);
}

static void assert_fails(const char *arguments, int status, const char *words) {
    const shell_result result = run(arguments);
    assert_int_equal(result.status, status);
    assert_contains(result.err, words);
}

static double *ones(int64_t n) {
    double *x = held(n, sizeof *x);
    for (int64_t i = 0; i < n; i++) {
        x[i] = 1;
    }
    return x;
}

static void one_side_needs_no_flag(void **state) {
    (void)state;
    run_for_report("solve lower.mtx b.txt -o x.mtx --method triangular --alpha -2");
    assert_x(4, (double[]){-2, -4, -6, -8}, 0);
    assert_text("method", "triangular");
    assert_true(json_is_null(json_object_get(report, "inertia")));
    assert_contains(run_for_report("solve symmetric.mtx b.txt -o x.mtx --method triangular").err,
                    "--method ldl");
    assert_x(4, (double[]){1, 2, 3, 4}, 0);
}

static void without_b_the_answer_is_ones(void **state) {
    (void)state;
    const char *const commands[] = {
        "solve wind.mtx -o x.mtx --triangle lower",
        "solve wind.mtx -o x.mtx --triangle upper --transpose --unit-diagonal",
        "solve wind.mtx -o x.mtx --method gmres --transpose --restart 8 --tolerance 1e-12"};
    for (size_t i = 0; i < BRT_LENGTH(commands); i++) {
        run_for_report(commands[i]);
        assert_x(100, ones(100), 1e-10);
    }
    run_for_report("solve symmetric.mtx -o x.mtx --triangle upper");
    assert_x(4, ones(4), 0);
}

static void iterations_are_reported(void **state) {
    (void)state;
    run_for_report("solve laplacian.mtx -o x.mtx --method cg");
    assert_text("preconditioner", "ic0");
    assert_in_range(number("iterations"), 8, 20);
    assert_at_most(number("residual"), 1e-8);
    assert_x(100, ones(100), 1e-7);
    run_for_report("solve laplacian.mtx --method minres --guess x.mtx");
    assert_int_equal(number("iterations"), 0);
    run_for_report("solve laplacian.mtx --method cg --factor-of nearby.mtx");
    assert_text("preconditioner", "factor");
    assert_in_range(number("iterations"), 2, 5);
    assert_contains(run("solve wind.mtx --method gmres --sweeps 2 --shift 0.1").out,
                    "preconditioner: ilu0");
}

static void failures_say_why(void **state) {
    (void)state;
    assert_fails("solve wind.mtx --method triangular", 2, "not a factorisation");
    assert_fails("solve gap.mtx --method triangular", 1, "row 2 has a zero");
    assert_fails("solve gap.mtx --method gmres --preconditioner ilu0", 1, "row 2");
    assert_fails("solve wind.mtx --method cg", 2, "not symmetric");
    assert_fails("solve laplacian.mtx --method cg --iterations 2", 1, "relative residual is");
    assert_fails("solve laplacian.mtx --tolerance 1e-3", 2, "--tolerance needs --method cg");
    assert_fails("solve laplacian.mtx --method cg --tolerance 0", 2, "above 0");
    assert_fails("solve laplacian.mtx --method cg --shift 1,5", 2, "takes a number");
    assert_fails("solve laplacian.mtx --method cg --ordering amd", 2, "own order");
    assert_fails("solve laplacian.mtx --method minres --sweeps 2", 2, "ilu0 or ic0");
    assert_fails("solve laplacian.mtx --method cg --guess b.txt", 2, "b.txt");
}

static void bench_times_each_method(void **state) {
    (void)state;
    const struct {
        const char *command;
        double backward_error;
    } runs[] = {{"bench wind.mtx --triangle upper --transpose --rhs 3", 1e-14},
                {"bench laplacian.mtx --method cg", 1e-7},
                {"bench lower.mtx --method ilu0", 1e-14}};
    for (size_t i = 0; i < BRT_LENGTH(runs); i++) {
        run_for_report(runs[i].command);
        assert_at_most(number("backward_error"), runs[i].backward_error);
        assert_true(json_is_true(json_object_get(report, "same_bits")));
        assert_true(json_number_value(json_object_get(json_object_get(report, "ms"), "solve")) > 0);
    }
}

int run_command_tests(void) {
    const struct CMUnitTest commands[] = {
        TEST(one_side_needs_no_flag), TEST(without_b_the_answer_is_ones),
        TEST(iterations_are_reported), TEST(failures_say_why), TEST(bench_times_each_method)};
    return cmocka_run_group_tests(commands, make_files, drop_report);
}
