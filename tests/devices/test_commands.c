/* The commands as a person or a script meets them. */
#include "devices/expect.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static const char *const commands[] = {"devices", "doctor", "pick", "capture"};

static void add_apu(void) {
    put_amd_gpu((amd_gpu){"0000:c2:00.0", 110501, true, 32 * GIB, .vram = GIB, .gtt = 40 * GIB,
                          .gtt_used = 2 * GIB});
}

static void each_has_help_and_json(void **state) {
    (void)state;
    add_apu();
    for (size_t i = 0; i < BRT_LENGTH(commands); i++) {
        shell_result help = run_shell(BERTH " %s --help", commands[i]);
        assert_int_equal(help.status, 0);
        assert_contains(help.out, "--replay FILE");
        take_report(run_shell(BERTH " %s --json --root %s", commands[i], machine_root()));
    }
}

static void bad_flags_are_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"--frobnicate", "unknown option --frobnicate"},
        {"devices extra", "unexpected argument 'extra'"},
        {"doctor --timeout", "--timeout needs a value"},
        {"--timeout 0", "not '0'"},
        {"--timeout 1,5", "not '1,5'"},
        {"--timeout 999999", "86400"},
        {"--watch=fast", "--watch takes"},
        {"--json --prometheus", "only one of"},
        {"--memory-source smi", "'smi' is not a memory source: use one of nvml, cuda"},
        {"--root /no/such/folder", "No such file"},
        {"--root /dev/null", "Not a directory"},
        {"--root / --replay x", "not both"},
        {"--replay /no/such/file", "cannot read /no/such/file"},
        {"pick --api metal", "'metal' is not an API"},
        {"pick --need lots", "not 'lots'"},
        {"pick --need 12000", "such as 12G, not '12000'"},
        {"--root $(printf %02048d 0 | tr 0 /)", "under 2048 bytes"},
        {"pick --count 0", "not '0'"},
        {"pick --cuda-archs ampere", "'ampere' is not a CUDA architecture"},
        {"pick --cuda-archs ,", "is empty"},
        {"pick --rocblas /no/such/folder", "cannot read the rocBLAS folder"},
        {"pick --rocblas " SOURCE_DIR "/include/berth", "holds neither"}};
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        shell_result result = run_shell(BERTH " %s", cases[i][0]);
        assert_contains(result.err, cases[i][1]);
        assert_int_equal(result.status, 2);
        assert_true(!*result.out || (cases[i][0][0] == 'p' && strstr(result.out, "exit 2")));
    }
    assert_contains(run_shell("BERTH_TIMEOUT=soon " BERTH).err, "BERTH_TIMEOUT is 'soon'");
}

static void with_no_gpu(void **state) {
    (void)state;
    shell_result table = run_shell(BERTH " --root %s", machine_root());
    assert_int_equal(table.status, 0);
    assert_string_equal(table.out,
                        "No GPU was found.\nHost memory: 48.0 GiB available of 64.0 GiB\n");
    assert_int_equal(run_shell(BERTH " doctor --root %s", machine_root()).status, 0);
    assert_int_equal(run_shell(BERTH " pick --root %s", machine_root()).status, 1);
}

static void the_table_and_the_doctor(void **state) {
    (void)state;
    add_nvidia_card(1, "name=RTX 4080; capability=89");
    put_pci_gpu("0000:02:00.0", 0x1002, 0x744c, NULL);
    put_file("sys/bus/pci/devices/0000:02:00.0/product_name", "Radeon 7900\n");
    assert_string_equal(
        run_berth("devices").out,
        "ID            NAME         ARCH   STATUS    AVAILABLE  CAPACITY  LIMIT  APIS\n"
        "0000:01:00.0  RTX 4080     sm_89  usable     15.0 GiB  16.0 GiB  vram   cuda:0\n"
        "0000:02:00.0  Radeon 7900  -      unusable          -         -  -      -\n\n"
        "Host memory: 48.0 GiB available of 64.0 GiB\n"
        "0000:02:00.0: No kernel driver is bound to it.\n"
        "'berth doctor' explains 1 finding.\n");
    shell_result doctor = run_berth("doctor --json");
    assert_int_equal(doctor.status, 1);
    doctor.status = 0;
    take_report(doctor);
    expect("problems.0.device", "0000:02:00.0");
    expect("problems.0.code", "no-driver");
}

static void one_source_can_be_forced(void **state) {
    (void)state;
    add_apu();
    const char *verbose = run_shell(BERTH " -v --root %s", machine_root()).out;
    assert_contains(verbose, "  available        30720  sysfs       ttm\n");
    assert_contains(verbose, "  kfd              32768         -\n"
                             "  sysfs            40960     38912\n"
                             "  meminfo          65536     49152\n");
    setenv("BERTH_MEMORY_SOURCE", "meminfo", 1);
    survey_files();
    expect_bytes(0, "available", 48 * GIB);
    expect("0.memory.source", "meminfo");
    take_report(run_shell(BERTH " --json --memory-source sysfs --root %s", machine_root()));
    expect_bytes(0, "available", 38 * GIB);
}

/* NVML's figure is from before the context, whose cost is measured or else allowed for. */
static void available_allows_for_a_context(void **state) {
    (void)state;
    add_nvidia_card(1, "total=81559M; reserved=480M; free=81079M");
    script("cuda/0", "total=81079M; free=80552M");
    SURVEY();
    expect_bytes(0, "capacity", 81079 * MIB);
    expect_bytes(0, "driver_free", 81079 * MIB);
    assert_in_range(number_at("0.memory.available_bytes"), 80540 * MIB, 80550 * MIB);
    survey("--quick");
    expect_bytes(0, "capacity", 81079 * MIB);
    assert_in_range(number_at("0.memory.available_bytes"), 79800 * MIB, 80550 * MIB);

    script("nvml/0", "memory_v2=1");
    survey("--quick");
    expect_bytes(0, "driver_free", 81079 * MIB);
}

static void metrics_leave_out_what_is_unknown(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    const char *metrics = run_berth("--prometheus").out;
    assert_contains(metrics, "# TYPE berth_gpu_capacity_bytes gauge\n"
                             "berth_gpu_capacity_bytes{id=\"0000:01:00.0\"} 17179869184\n");
    assert_contains(metrics, "berth_host_available_bytes 51539607552\n");
    assert_null(strstr(metrics, "berth_gpu_managed_bytes{"));
    assert_null(strstr(logged_calls(), "cuda/"));
}

static void details_are_logged_on_request(void **state) {
    (void)state;
    assert_contains(run_shell("BERTH_VERBOSE=1 " BERTH " --quick").err, "probe 'nvml list");
    assert_string_equal(run_shell("BERTH_VERBOSE=0 " BERTH " --quick").err, "");
}

static void watching_refreshes_until_nobody_reads(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    shell_result result = run_berth("--watch=0.01 | { read -r _; read -r first; echo $first; echo "
                                    "nvml/0/free=4G >>%s/script; grep -m1 -o ' 3.5 GiB'; }",
                                    machine_root());
    assert_contains(result.out, "14.5 GiB 16.0 GiB vram -\n 3.5 GiB\n");
    assert_null(strstr(logged_calls(), "cuda/"));
}

static void text_stays_text(void **state) {
    (void)state;
    static const char *const outputs[] = {"devices -v", "doctor", "--prometheus", "pick --need 1T"};
    add_nvidia_card(1, NULL);
    list_device("nvml", "pci=0000:01:00.0; name=A\"}\\ \033[2J\r\xff$(id); uuid=GPU-`id`'");
    put_amd_gpu((amd_gpu){"0000:03:00.0", 110000, .vram = 8 * GIB});
    setenv("HIP_VISIBLE_DEVICES", "\033]0;title\a\nforged line", 1);
    for (size_t i = 0; i < BRT_LENGTH(outputs); i++) {
        const char *text = run_berth("%s --quick 2>&1", outputs[i]).out;
        assert_null(strpbrk(text, "\033\a\r\xff"));
        assert_null(strstr(text, "\nforged"));
    }
    survey("--quick");
    expect("0.name", "A\"}\\ ?[2J??$(id)");
    assert_contains(run_berth("--prometheus").out, "name=\"A\\\"}\\\\ ?[2J??$(id)\",");
    expect_pick("--quick", "export CUDA_VISIBLE_DEVICES=0\nexport CUDA_DEVICE_ORDER=PCI_BUS_ID\n");
}

static void nothing_is_loaded_from_the_working_directory(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    put_file("lib/berth-probe", "#!/bin/sh\necho run >>../script.log\n");
    shell_result result = run_shell("cd %s && chmod +x berth-probe && PATH=.:$PATH "
                                    "LD_LIBRARY_PATH=/nowhere::. " BERTH " --api cuda",
                                    library_folder());
    assert_int_equal(result.status, 0);
    assert_string_equal(logged_calls(), "");
}

static void without_a_probe_devices_are_unchecked(void **state) {
    (void)state;
    add_apu();
    const char *alone = scratch_path("berth");
    take_report(run_shell("cp " BERTH " %s && %s %s --json", alone, on_machine(), alone));
    if (json_array_size(report_part("host.problems")) == 0) {
        print_message("skipped: an installed berth-probe was found\n");
        skip();
    }
    expect_status(0, "unchecked");
    expect_problem(THE_MACHINE, "no-probe", "Install berth-probe");
}

/* The job is long enough for the solver to look for a GPU. */
static void the_solver_says_which_gpu_it_passed_over(void **state) {
    (void)state;
    add_nvidia_card(1, "name=RTX 4080; launch=abort");
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    const char *matrix = scratch_path("kkt.mtx");
    assert_int_equal(run_shell("'" BUILD_DIR "/make-kkt' 30 >%s", matrix).status, 0);
    take_report(run_berth("bench %s --job 30000 --threads 1 --json", matrix));
    expect("device", "cpu");
    assert_contains(json_string_value(report_part("why")),
                    "RTX 4080 was passed over: CUDA aborted while running the test kernel");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(each_has_help_and_json),
        MACHINE_TEST(bad_flags_are_named),
        MACHINE_TEST(with_no_gpu),
        MACHINE_TEST(the_table_and_the_doctor),
        MACHINE_TEST(one_source_can_be_forced),
        MACHINE_TEST(available_allows_for_a_context),
        MACHINE_TEST(metrics_leave_out_what_is_unknown),
        MACHINE_TEST(details_are_logged_on_request),
        MACHINE_TEST(watching_refreshes_until_nobody_reads),
        MACHINE_TEST(text_stays_text),
        MACHINE_TEST(nothing_is_loaded_from_the_working_directory),
        MACHINE_TEST(without_a_probe_devices_are_unchecked),
        MACHINE_TEST(the_solver_says_which_gpu_it_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
