/* The thread count that a guest may take. */
#include "support/support.h"

#include "os/threads.h"

/* Runs `setup` in an empty root, with /sys/fs/cgroup as its folder. */
static int quota_with(const char *groups, const char *setup) {
    const char *root = scratch_path("root");
    assert_int_equal(run_shell("rm -rf %s && mkdir -p %s/proc/self %s/sys/fs/cgroup && cd %s && "
                               "printf '%s' > proc/self/cgroup && cd sys/fs/cgroup && %s",
                               root, root, root, root, groups, setup)
                         .status,
                     0);
    return brt_cpu_quota(root);
}

static void the_tightest_quota_on_the_path_binds(void **state) {
    (void)state;
    assert_int_equal(quota_with("0::/a/b\\n", "mkdir -p a/b && echo max 100000 > a/b/cpu.max && "
                                              "echo 250000 100000 > a/cpu.max && "
                                              "echo 800000 100000 > cpu.max"),
                     3);
    assert_int_equal(quota_with("0::/\\n", "echo 50000 100000 > cpu.max"), 1);
    assert_int_equal(quota_with("0::/\\n", "echo max 100000 > cpu.max"), BRT_MOST_THREADS);
}

static void a_container_of_the_first_version_sees_its_group_as_the_root(void **state) {
    (void)state;
    assert_int_equal(
        quota_with("5:memory:/docker/x\\n4:cpu,cpuacct:/docker/x\\n",
                   "mkdir cpu,cpuacct && cd cpu,cpuacct && "
                   "echo 400000 > cpu.cfs_quota_us && echo 100000 > cpu.cfs_period_us"),
        4);
}

static int threads_under(const char *prefix, const char *flags) {
    const char *path =
        scratch_file("one.mtx", "%%MatrixMarket matrix array real general\n1 1\n2\n");
    shell_result run =
        run_shell("%s " BERTH " solve %s --json --device cpu %s", prefix, path, flags);
    json_t *report = parse_json(run.out);
    int threads = (int)json_integer_value(json_object_get(report, "threads"));
    json_decref(report);
    return threads;
}

static void the_environment_the_affinity_and_the_address_space_bind(void **state) {
    (void)state;
    assert_int_equal(threads_under("OMP_NUM_THREADS=1", ""), 1);
    assert_int_equal(threads_under("OMP_NUM_THREADS=1,4", ""), 1);
    assert_int_equal(threads_under("OMP_NUM_THREADS=many", ""),
                     threads_under("OMP_NUM_THREADS=", ""));
    assert_int_equal(threads_under("OMP_NUM_THREADS=1", "--threads 3"), 3);
    assert_int_equal(threads_under("OMP_NUM_THREADS=8 taskset -c \"$(awk '/Cpus_allowed_list/ "
                                   "{print $2 + 0}' /proc/self/status)\"",
                                   ""),
                     1);
#ifndef __SANITIZE_ADDRESS__
    assert_int_equal(threads_under("ulimit -v 4194304;", "--threads 64"), 8);
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_on_the_path_binds),
        cmocka_unit_test(a_container_of_the_first_version_sees_its_group_as_the_root),
        cmocka_unit_test(the_environment_the_affinity_and_the_address_space_bind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
