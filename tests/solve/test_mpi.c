/* `berth solve --device mpi` on two processes of this machine, which talk through shared memory. */
#include "support/support.h"

#include <unistd.h>

#define SOLVE                                                                             \
    "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca plm isolated " \
    "--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 -n 2 " BERTH " solve --device mpi "

static int make_files(void **state) {
    (void)state;
    scratch_file("singular.mtx",
                 "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 1\n2 1 1\n2 2 1\n");
    scratch_file("b.txt", "1\n2\n");
    return chdir(scratch_path(".")) || run_shell("'" BUILD_DIR "/make-kkt' 30 > kkt.mtx").status;
}

static void assert_solves(const char *path, int positive, int negative) {
    shell_result run = run_shell(SOLVE "'%s' -o x.mtx --json", path);
    assert_int_equal(run.status, 0);
    json_t *report = parse_json(run.out);
    json_t *inertia = json_pack("[iii]", positive, negative, 0);
    assert_true(json_equal(json_object_get(report, "inertia"), inertia));
    assert_string_equal(json_string_value(json_object_get(report, "device")), "mpi");
    assert_true(json_number_value(json_object_get(report, "backward_error")) <= 1e-14);
    json_decref(inertia);
    json_decref(report);
    run = run_shell("awk 'NR > 2 && ($1 - 1)^2 < 1e-10 { ones++ } END { exit ones != %d }' x.mtx",
                    positive + negative);
    assert_int_equal(run.status, 0);
}

static void two_ranks_give_one_report_and_one_answer(void **state) {
    (void)state;
    assert_solves("kkt.mtx", 1800, 900);
}

static void a_real_system_has_its_known_inertia(void **state) {
    (void)state;
    assert_solves(corpus_path("data/matrices/qp-cont-050.mtx.gz"), 2597, 4998);
}

static void complex_systems_are_solved(void **state) {
    (void)state;
    static const char *const kinds[] = {"symmetric", "hermitian"};
    for (int i = 0; i < 2; i++) {
        const shell_result run =
            run_shell("(echo '%%%%MatrixMarket matrix coordinate complex %s'; awk '/^%%/ { next } "
                      "{ print $0, lines++ ? ($1 != $2) / 4 : \"\" }' kkt.mtx) > z.mtx && " SOLVE
                      "z.mtx -o x.mtx --json",
                      kinds[i]);
        assert_int_equal(run.status, 0);
        json_t *report = parse_json(run.out);
        assert_true(json_integer_value(json_object_get(report, "refinement_steps")) <= 2);
        json_decref(report);
        assert_int_equal(
            run_shell("awk 'NR > 2 && ($1 - 1)^2 + $2^2 > 1e-10 { exit 1 }' x.mtx").status, 0);
    }
}

static void a_singular_system_fails(void **state) {
    (void)state;
    shell_result run = run_shell(SOLVE "singular.mtx b.txt");
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "singular");
}

static shell_result solve_with_fault(const char *fault) {
    return run_shell("MUMPS_FAULT='%s' ASAN_OPTIONS=verify_asan_link_order=0:$ASAN_OPTIONS "
                     "LD_PRELOAD='" TIGHT_MUMPS "' " SOLVE "kkt.mtx",
                     fault);
}

static void short_buffers_are_enlarged_and_a_lack_of_memory_is_named(void **state) {
    (void)state;
    assert_int_equal(solve_with_fault("2 -17").status, 0);
    assert_int_equal(solve_with_fault("2 -20").status, 0);
    assert_int_equal(solve_with_fault("3 -14").status, 0);
    assert_contains(solve_with_fault("1 -7").err, "memory");
}

static void nothing_else_links_mpi(void **state) {
    (void)state;
    assert_string_equal(
        run_shell("ldd " BERTH " '" BUILD_DIR "/libberth-sparse.so' | grep -c 'libmpi'").out,
        "0\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_ranks_give_one_report_and_one_answer),
        cmocka_unit_test(a_real_system_has_its_known_inertia),
        cmocka_unit_test(complex_systems_are_solved),
        cmocka_unit_test(a_singular_system_fails),
        cmocka_unit_test(short_buffers_are_enlarged_and_a_lack_of_memory_is_named),
        cmocka_unit_test(nothing_else_links_mpi),
    };
    return cmocka_run_group_tests(tests, make_files, NULL);
}
