/* `berth solve` and `berth bench` as a user runs them. */
#include "support/support.h"

#include "base/memory.h"
#include "sparse/matrix/market.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define SOLVE BERTH " solve "
#define BENCH BERTH " bench "
#define SYMMETRIC "%%MatrixMarket matrix coordinate real symmetric\n"
#define GENERAL "%%MatrixMarket matrix coordinate real general\n"

static json_t *report;

static int make_files(void **state) {
    (void)state;
    scratch_file("a.mtx", SYMMETRIC "2 2 3\n1 1 3\n2 1 1\n2 2 -2\n");
    scratch_file("lower.mtx", GENERAL "2 2 3\n1 1 3\n2 1 1\n2 2 -2\n");
    scratch_file("unsymmetric.mtx", GENERAL "2 2 3\n1 1 3\n2 1 1\n1 2 5\n");
    scratch_file("singular.mtx", SYMMETRIC "2 2 3\n1 1 1\n2 1 1\n2 2 1\n");
    scratch_file("wide.mtx", GENERAL "1 2 1\n1 1 1\n");
    scratch_file("hollow.mtx", SYMMETRIC "2000000000 2000000000 1\n1 1 1\n");
    scratch_file("sparse.mtx", GENERAL "1000000 999999 1\n1 1 1\n");
    scratch_file("hollow-row.mtx", GENERAL "1 1000000 1\n1 1 1\n");
    scratch_file("hollow-b.mtx", GENERAL "2700 1000 1\n1 1 1\n");
    scratch_file("b.txt", "1\n2\n");
    scratch_file("two.mtx", "%%MatrixMarket matrix array real general\n2 2\n1\n2\n4\n-1\n");
    unsetenv("BERTH_DEVICE");
    return chdir(scratch_path(".")) || run_shell("'" BUILD_DIR "/make-kkt' 30 > kkt.mtx").status;
}

static void take_report(shell_result run) {
    if (run.status) {
        fail_msg("exit %d: %s", run.status, run.err);
    }
    json_decref(report);
    report = parse_json(run.out);
}

static double number_in(const json_t *object, const char *key) {
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

static const char *text(const char *key) {
    assert_true(json_is_string(json_object_get(report, key)));
    return json_string_value(json_object_get(report, key));
}

static void assert_inertia(int positive, int negative) {
    json_t *expected = json_pack("[iii]", positive, negative, 0);
    assert_true(json_equal(json_object_get(report, "inertia"), expected));
    json_decref(expected);
}

static void assert_written(const char *path, int64_t count, const double *expected) {
    brt_vectors x;
    berth_error error;
    assert_ok(brt_read_vectors(path, 2, &x, &error), &error);
    assert_int_equal(x.count, count);
    for (int64_t k = 0; k < 2 * count; k++) {
        assert_true(fabs(x.values[k] - expected[k]) < 1e-15);
    }
    brt_free(x.values);
}

static void the_report_holds_the_contracts_fields(void **state) {
    (void)state;
    take_report(run_shell("gzip < kkt.mtx | " SOLVE "- --json"));
    assert_true(number_in(report, "n") == 2700 && number_in(report, "nnz") == 7980);
    assert_true(number_in(report, "factor_nnz") > 7980);
    assert_true(number_in(report, "backward_error") <= 1e-14);
    assert_true(number_in(report, "refinement_steps") <= 2);
    assert_string_equal(text("method"), "ldl");
    assert_string_equal(text("device"), "cpu");
    assert_contains(text("why"), "too short to repay starting a GPU");
    assert_inertia(1800, 900);
    static const char *const phases[] = {"read", "analyse", "factor", "solve"};
    for (size_t i = 0; i < BRT_LENGTH(phases); i++) {
        assert_true(number_in(json_object_get(report, "ms"), phases[i]) > 0);
    }
    assert_contains(run_shell(SOLVE "kkt.mtx").out, "1800 positive, 900 negative, 0 zero");
}

#define COMPLEX_FILE(form) "%%MatrixMarket matrix " form "\n"

/* The expected values are the real and imaginary parts of two unknowns. */
static void assert_complex_answer(const char *arguments, const double *expected) {
    take_report(run_shell(SOLVE "%s -o z.mtx --json", arguments));
    brt_vectors x;
    berth_error error;
    assert_ok(brt_read_vectors("z.mtx", 2, &x, &error), &error);
    assert_int_equal(x.type, BERTH_COMPLEX128);
    for (int k = 0; k < 4; k++) {
        assert_true(fabs(x.values[k] - expected[k]) < 1e-8);
    }
    brt_free(x.values);
}

static void complex_files_give_complex_answers(void **state) {
    (void)state;
    scratch_file("h.mtx",
                 COMPLEX_FILE("coordinate complex hermitian") "2 2 3\n1 1 2 0\n1 2 0 1\n2 2 1 0\n");
    scratch_file("s.mtx", COMPLEX_FILE("array complex symmetric") "2 2\n2 0\n0 1\n0 0\n");
    scratch_file("k.mtx", COMPLEX_FILE("coordinate complex skew-symmetric") "2 2 1\n2 1 0 1\n");
    scratch_file("c.mtx", COMPLEX_FILE("array complex general") "2 1\n5 3\n-3 1\n");
    assert_complex_answer("h.mtx b.txt", (double[]){1, -2, 4, 1});
    assert_inertia(2, 0);
    assert_complex_answer("h.mtx b.txt --transpose", (double[]){1, 2, 4, -1});
    assert_complex_answer("h.mtx b.txt --method cg --guess b.txt", (double[]){1, -2, 4, 1});
    assert_complex_answer("h.mtx b.txt --method gmres --factor-of h.mtx", (double[]){1, -2, 4, 1});
    assert_complex_answer("s.mtx b.txt", (double[]){0, -2, 4, -1});
    assert_true(json_is_null(json_object_get(report, "inertia")));
    assert_complex_answer("s.mtx b.txt --adjoint", (double[]){0, 2, 4, 1});
    assert_complex_answer("k.mtx b.txt", (double[]){0, -2, 0, 1});
    assert_complex_answer("h.mtx --adjoint", (double[]){1, 0, 1, 0});
    assert_complex_answer("a.mtx c.mtx", (double[]){1, 1, 2, 0});
    take_report(run_shell(BENCH "h.mtx --rhs 3 --json"));
    assert_true(number_in(report, "backward_error") < 1e-15);
    assert_int_equal(run_shell("BERTH_DUMP=complex " SOLVE "h.mtx").status, 0);
    assert_complex_answer("complex/*.mtx b.txt", (double[]){1, -2, 4, 1});
    scratch_file("half.mtx", COMPLEX_FILE("coordinate complex general") "1 1 1\n1 1 2\n");
    assert_contains(run_shell(SOLVE "half.mtx").err,
                    "line 3: the line ends where the imaginary part");
}

static void published_complex_systems_are_solved(void **state) {
    (void)state;
    static const char *const names[] = {"data/hard/young1c.mtx.gz", "data/hard/mhd1280b.mtx.gz"};
    for (size_t i = 0; i < BRT_LENGTH(names); i++) {
        take_report(run_shell(SOLVE "'%s' -o z.mtx --json", corpus_path(names[i])));
        assert_int_equal(
            run_shell("awk 'NR > 2 && ($1 - 1)^2 + $2^2 > 1e-12 { exit 1 }' z.mtx").status, 0);
    }
}

static void the_solution_is_written_with_all_its_digits(void **state) {
    (void)state;
    take_report(run_shell(SOLVE "a.mtx two.mtx -o x.mtx --json"));
    assert_written("x.mtx", 2, (double[]){4 / 7.0, -5 / 7.0, 1, 1});
    take_report(run_shell(SOLVE "lower.mtx --symmetric -o x.mtx --json"));
    assert_written("x.mtx", 1, (double[]){1, 1});
    assert_int_equal(run_shell(SOLVE "a.mtx - -o - < b.txt > x.mtx").status, 0);
    assert_written("x.mtx", 1, (double[]){4 / 7.0, -5 / 7.0});
}

static void the_determinant_and_the_inverses_diagonal_are_given(void **state) {
    (void)state;
    take_report(run_shell(SOLVE "a.mtx --determinant --inverse-diagonal d.mtx --json"));
    assert_written("d.mtx", 1, (double[]){2 / 7.0, -3 / 7.0});
    const json_t *determinant = json_object_get(report, "determinant");
    assert_true(json_number_value(json_array_get(json_object_get(determinant, "sign"), 0)) == -1);
    assert_true(fabs(number_in(determinant, "logarithm") - log(7)) < 1e-15);
    assert_int_equal(run_shell(SOLVE "a.mtx --inverse-diagonal - > printed.mtx").status, 0);
    assert_written("printed.mtx", 1, (double[]){2 / 7.0, -3 / 7.0});
    assert_contains(run_shell(SOLVE "singular.mtx --determinant").out, "sign 0, logarithm -inf");
    assert_contains(run_shell(SOLVE "singular.mtx --inverse-diagonal -").err, "does not exist");
    assert_contains(run_shell(SOLVE "unsymmetric.mtx --inverse-diagonal -").err, "symmetric");
    assert_contains(run_shell(SOLVE "a.mtx --inverse-diagonal a.mtx").err, "is an input");
    assert_contains(run_shell(SOLVE "a.mtx --inverse-diagonal x -o x").err, "the same file");
    assert_contains(run_shell(SOLVE "a.mtx --determinant -o -").err, "standard output");
}

static void failures_have_their_exit_status_and_cause(void **state) {
    (void)state;
    static const struct {
        const char *command;
        int status;
        const char *words;
    } cases[] = {
        {SOLVE "singular.mtx b.txt --json", 1, "singular"},
        {SOLVE "a.mtx --device hip:99", 1, "HIP"},
        {SOLVE "a.mtx --device cuda:999", 1, "cuda"},
        {SOLVE "a.mtx --device opencl:999", 1, "opencl"},
        {SOLVE "a.mtx -o absent/x.mtx", 1, "cannot write absent/x.mtx"},
        {SOLVE "a.mtx -o /dev/full", 1, "No space left"},
        {SOLVE, 2, "name the matrix"},
        {SOLVE "a.mtx b.txt x.mtx", 2, "follows -o"},
        {SOLVE "- -", 2, "only one"},
        {SOLVE "a.mtx -o - --json", 2, "standard output"},
        {SOLVE "absent.mtx", 2, "absent.mtx"},
        {SOLVE "'é\033[2J\302\233.mtx'", 2, "é?[2J??.mtx"},
        {SOLVE "kkt.mtx b.txt", 2, "b.txt has 2 rows"},
        {SOLVE "kkt.mtx hollow-b.mtx", 2, "claims 1000 columns"},
        {SOLVE "lower.mtx --method cg", 2, "add --symmetric"},
        {SOLVE "lower.mtx --method ldl", 2, "--symmetric"},
        {SOLVE "unsymmetric.mtx --method ldl", 2,
         "row 2, column 1 holds 1, but row 1, column 2 holds 5"},
        {SOLVE "wide.mtx --method lu", 2, "1 by 2"},
        {SOLVE "hollow.mtx", 2, "claims 2000000000 rows"},
        {SOLVE "wide.mtx hollow-row.mtx", 2, "claims 1000000 columns"},
        {SOLVE "sparse.mtx", 2, "claims 1000000 rows"},
        {"yes 1 | " SOLVE "a.mtx -", 2, "standard input has more than 2 rows"},
        {SOLVE "a.mtx --device tpu", 2, "'tpu'"},
        {"BERTH_DEVICE=tpu " SOLVE "a.mtx", 2, "BERTH_DEVICE is 'tpu'"},
        {SOLVE "a.mtx --method qr", 2, "'qr'"},
        {SOLVE "a.mtx --threads 0", 2, "--threads"},
        {SOLVE "a.mtx --memory-limit lots", 2, "'lots'"},
        {SOLVE "kkt.mtx --device opencl --memory-limit 1M", 1, "may use 1.0 MiB"},
        {SOLVE "a.mtx --precision half", 2, "'half'"},
        {SOLVE "a.mtx --ordering b.txt", 2, "b.txt"},
        {SOLVE "a.mtx --fast", 2, "--fast"},
        {SOLVE "unsymmetric.mtx --symmetric", 2, "despite --symmetric"},
        {SOLVE "unsymmetric.mtx --symmetric --method lu", 2, "despite --symmetric"},
        {SOLVE "a.mtx -o x --save-ordering x", 2, "same file"},
        {SOLVE "a.mtx -o new --inverse-diagonal ./new", 2, "same file"},
        {"touch old && ln -f old other && " SOLVE "a.mtx -o old --save-ordering other", 2,
         "same file"},
        {SOLVE "a.mtx --method cg --save-ordering x", 2, "--save-ordering needs"},
        {SOLVE "a.mtx --method cg --pivoting never", 2, "--pivoting needs"},
        {BENCH "a.mtx --job 2 --rhs 2", 2, "--rhs"},
        {BERTH " selftest -o -", 2, "--json"},
        {BERTH " selftest --json --device tpu", 2, "'tpu'"},
        {BENCH, 2, "name one matrix"},
        {BENCH "a.mtx --rhs x", 2, "--rhs"},
    };
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        shell_result run = run_shell("%s", cases[i].command);
        assert_contains(run.err, cases[i].words);
        assert_int_equal(run.status, cases[i].status);
        assert_string_equal(run.out, "");
    }
}

static void assert_kept(const char *command, int status, const char *words) {
    run_shell("cp -f kept.txt before.txt");
    shell_result run = run_shell("%s", command);
    assert_contains(run.err, words);
    assert_int_equal(run.status, status);
    assert_int_equal(run_shell("cmp kept.txt before.txt").status, 0);
}

static void no_command_replaces_its_input_or_a_read_only_file(void **state) {
    (void)state;
    static const char *const over_input[] = {
        SOLVE "kept.txt -o ./kept.txt",
        SOLVE "- -o kept.txt < kept.txt",
        SOLVE "a.mtx - -o soft < hard",
        SOLVE "soft --save-ordering kept.txt",
        SOLVE "kept.txt -o /dev/stdout >> kept.txt",
        SOLVE "a.mtx --ordering kept.txt -o kept.txt",
        SOLVE "a.mtx --ordering kept.txt --save-ordering kept.txt",
        SOLVE "a.mtx --method cg --guess kept.txt -o kept.txt",
        SOLVE "a.mtx --method gmres --factor-of kept.txt -o hard",
        BENCH "- --save-ordering kept.txt < kept.txt",
        BENCH "a.mtx --ordering soft --save-ordering kept.txt",
        BERTH " capture --replay kept.txt -o soft"};
    static const char *const over_read_only[] = {
        SOLVE "a.mtx -o kept.txt", SOLVE "a.mtx --save-ordering soft",
        BENCH "a.mtx --save-ordering kept.txt", BERTH " capture kept.txt",
        BERTH " selftest -o soft"};
    run_shell("cp a.mtx kept.txt && ln -s kept.txt soft && ln kept.txt hard");
    for (size_t i = 0; i < BRT_LENGTH(over_input); i++) {
        assert_kept(over_input[i], 2, "is an input");
    }
    run_shell("chmod a-w kept.txt");
    for (size_t i = 0; i < BRT_LENGTH(over_read_only); i++) {
        assert_kept(over_read_only[i], 1, "it is read-only");
    }
}

static void other_kinds_of_file_get_one_message(void **state) {
    (void)state;
    static const char *const sources[] = {"tar czf - a.mtx", "iconv -t UTF-16 a.mtx",
                                          "printf 'PK\\003\\004\\0\\0'",
                                          "printf 'A title    KEY\\n 4 1 1 2\\nrua 2 2 4 0\\n'"};
    static const char *const remedies[] = {"archive", "UTF-16", ".npz", "MATLAB",
                                           "Rutherford-Boeing"};
    for (size_t i = 0; i < BRT_LENGTH(sources); i++) {
        shell_result run = run_shell("%s | " SOLVE "-", sources[i]);
        assert_int_equal(run.status, 2);
        for (size_t k = 0; k < BRT_LENGTH(remedies); k++) {
            assert_contains(run.err, remedies[k]);
        }
    }
}

static void a_failure_leaves_the_old_output_as_it_was(void **state) {
    (void)state;
    run_shell("mkdir kept && echo old > kept/x.mtx");
    assert_int_equal(run_shell(SOLVE "singular.mtx b.txt -o kept/x.mtx").status, 1);
    assert_int_equal(run_shell("ulimit -f 8; " SOLVE "kkt.mtx -o kept/x.mtx").status, 1);
    assert_string_equal(run_shell("cat kept/*").out, "old\n");
}

static void an_interrupt_leaves_the_output_whole_or_absent(void **state) {
    (void)state;
    run_shell("mkdir cut && '" BUILD_DIR "/make-kkt' 100 > large.mtx");
    const char *script = "env --default-signal " SOLVE "large.mtx -o cut/x.mtx & "
                         "until set -- cut/*; [ -e $1 ] || ! kill -0 $!; do :; done; "
                         "kill -INT $!; wait; ls cut; wc -l < cut/x.mtx";
    assert_contains(run_shell("%s", script).out, "x.mtx\n30002\n");
    assert_int_equal(run_shell("ls cut/*.tmp").status, 2);
}

static void a_closed_pipe_is_an_error(void **state) {
    (void)state;
    shell_result run = run_shell("trap '' PIPE; ('" BUILD_DIR "/make-kkt' 100 | " SOLVE
                                 "- -o -; echo $? >&2) | true");
    assert_contains(run.err, "Broken pipe\n1\n");
}

static void many_threads_fit_a_small_address_space(void **state) {
    (void)state;
    take_report(run_shell("ulimit -v 4194304; OMP_NUM_THREADS=512 " SOLVE "kkt.mtx --json"));
    assert_inertia(1800, 900);
}

static void a_dumped_matrix_gives_the_same_bits(void **state) {
    (void)state;
    take_report(run_shell("seq 2700 > b; BERTH_DUMP=dump " SOLVE "kkt.mtx b -o first --json"));
    take_report(run_shell(SOLVE "dump/*-0001.mtx b -o second --json"));
    assert_int_equal(run_shell("cmp first second").status, 0);
}

static void every_method_dumps_its_matrix(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"unsymmetric.mtx", GENERAL "2 2 3\n1 1 3\n1 2 5\n2 1 1\n"},
        {"lower.mtx", GENERAL "2 2 3\n1 1 3\n2 1 1\n2 2 -2\n"},
        {"wide.mtx", GENERAL "1 2 1\n1 1 1\n"},
        {"a.mtx --method minres", SYMMETRIC "2 2 3\n1 1 3\n2 1 1\n2 2 -2\n"}};
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        take_report(run_shell("BERTH_DUMP=dump%zu " SOLVE "%s --json", i, cases[i][0]));
        assert_string_equal(run_shell("cat dump%zu/*", i).out, cases[i][1]);
    }
}

static void selftest_reports_in_one_file(void **state) {
    (void)state;
    const char *table = run_shell(BERTH " selftest --device cpu").out;
    assert_contains(table, "speed, 12^3");
    assert_contains(table, "Passed");
    assert_int_equal(run_shell(BERTH " devices --replay berth-selftest.json").status, 0);
    assert_int_equal(run_shell(BERTH " selftest --device cuda:999 -o failed.json").status, 1);
    take_report(run_shell("cat failed.json"));
    assert_true(json_is_false(json_object_get(report, "passed")));
}

static void the_variable_names_the_device_only_where_the_flag_does_not(void **state) {
    (void)state;
    take_report(run_shell("BERTH_DEVICE=cpu " SOLVE "a.mtx --device auto --json"));
    assert_contains(text("why"), "BERTH_DEVICE");
    take_report(run_shell("BERTH_DEVICE=cuda:999 " SOLVE "a.mtx --device cpu --json"));
    assert_string_equal(text("device"), "cpu");
}

static void a_saved_ordering_gives_the_same_bits(void **state) {
    (void)state;
    take_report(run_shell(SOLVE "kkt.mtx --ordering nd --save-ordering saved -o first --json"));
    assert_string_equal(text("ordering"), "nd");
    take_report(run_shell(SOLVE "kkt.mtx --ordering saved -o second --json"));
    assert_string_equal(text("ordering"), "given");
    assert_int_equal(run_shell("cmp first second").status, 0);
    assert_int_equal(run_shell(SOLVE "a.mtx --ordering saved").status, 2);
}

static void the_first_format_of_ordering_is_still_read(void **state) {
    (void)state;
    take_report(run_shell("cd '" SOURCE_DIR "/tests/fuzz/seeds' && " SOLVE
                          "market/chain.mtx --ordering ordering/version-1 --json"));
    assert_string_equal(text("ordering"), "given");
}

static void bench_times_every_phase(void **state) {
    (void)state;
    take_report(run_shell(BENCH "kkt.mtx --device cpu --rhs 3 --batch 2 --repeats 4 --json"));
    static const char *const phases[] = {"analyse",           "factor", "refactor",
                                         "refactor_diagonal", "solve",  "solve_rhs",
                                         "solve_refined"};
    for (size_t i = 0; i < BRT_LENGTH(phases); i++) {
        assert_true(number_in(json_object_get(report, "ms"), phases[i]) > 0);
    }
    assert_true(number_in(report, "flops") > number_in(report, "factor_nnz"));
    double error = number_in(report, "backward_error");
    assert_true(error > 0 && error < 1e-10);
    assert_true(number_in(report, "refined_backward_error") <= 1e-14);
    assert_true(number_in(report, "repeats") == 4);
    assert_true(json_is_true(json_object_get(report, "same_bits")));

    assert_contains(run_shell(BENCH "a.mtx").out, "2 gave the same bits");

    take_report(run_shell(BENCH "kkt.mtx --job 7 --json"));
    assert_contains(text("why"), "1 factorisation and 7 solves");
    assert_true(number_in(json_object_get(report, "ms"), "job") > 0);
    assert_true(json_is_null(json_object_get(json_object_get(report, "ms"), "solve")));
}

static void real_systems_have_their_known_inertia(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int positive;
        int negative;
    } systems[] = {{"qp-qforplan", 421, 582},    {"qp-cont-050", 2597, 4998},
                   {"lp-fit2p", 13525, 16525},   {"ipm-qpcboei1", 980, 1355},
                   {"ipm-stcqp1", 18440, 12291}, {"spd-bcsstk13", 2003, 0}};
    for (size_t i = 0; i < BRT_LENGTH(systems); i++) {
        take_report(run_shell("cd '%s' && " SOLVE "%s.mtx.gz --json", corpus_path("data/matrices"),
                              systems[i].name));
        assert_inertia(systems[i].positive, systems[i].negative);
        assert_true(number_in(report, "backward_error") <= 1e-14);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_report_holds_the_contracts_fields),
        cmocka_unit_test(the_solution_is_written_with_all_its_digits),
        cmocka_unit_test(the_determinant_and_the_inverses_diagonal_are_given),
        cmocka_unit_test(complex_files_give_complex_answers),
        cmocka_unit_test(published_complex_systems_are_solved),
        cmocka_unit_test(failures_have_their_exit_status_and_cause),
        cmocka_unit_test(no_command_replaces_its_input_or_a_read_only_file),
        cmocka_unit_test(other_kinds_of_file_get_one_message),
        cmocka_unit_test(a_failure_leaves_the_old_output_as_it_was),
        cmocka_unit_test(an_interrupt_leaves_the_output_whole_or_absent),
        cmocka_unit_test(a_closed_pipe_is_an_error),
        cmocka_unit_test(many_threads_fit_a_small_address_space),
        cmocka_unit_test(a_dumped_matrix_gives_the_same_bits),
        cmocka_unit_test(every_method_dumps_its_matrix),
        cmocka_unit_test(selftest_reports_in_one_file),
        cmocka_unit_test(the_variable_names_the_device_only_where_the_flag_does_not),
        cmocka_unit_test(a_saved_ordering_gives_the_same_bits),
        cmocka_unit_test(the_first_format_of_ordering_is_still_read),
        cmocka_unit_test(bench_times_every_phase),
        cmocka_unit_test(real_systems_have_their_known_inertia),
    };
    int failed = cmocka_run_group_tests(tests, make_files, NULL);
    json_decref(report);
    return failed;
}
