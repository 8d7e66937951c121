/* test-hiprtc [SOURCE DEFINES]: the real hiprtc, by the way that the solver takes to it. */
#include "base/memory.h"
#include "device/hip_runtime.h"
#include "support/support.h"

#include <berth/devices.h>

#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

static brt_hip hip;
static berth_error error;
static char **arguments;

static int load_runtime(void **state) {
    (void)state;
    return !dlopen(REAL_HIP, RTLD_NOW) || brt_load_hip(0, &hip, &error);
}

static berth_status compile(const char *source, const char *defines, const char *target) {
    brt_binary code = {0};
    berth_status status =
        brt_compile_hip(&hip, &(brt_kernel_key){source, defines, "", target}, &code, &error);
    if (!status) {
        assert_int_equal(((Elf64_Ehdr *)code.data)->e_machine, EM_AMDGPU);
        assert_non_null(memmem(code.data, (size_t)code.bytes, ".kd", sizeof ".kd"));
        assert_non_null(memmem(code.data, (size_t)code.bytes, target, strlen("gfx906")));
    }
    brt_free(code.data);
    return status;
}

static void the_program_compiles(void **state) {
    (void)state;
    const char *source = run_shell("cat '%s'", arguments[1]).out;
    assert_ok(compile(source, arguments[2], "gfx906:sramecc-:xnack-"), &error);
}

static void a_mistake_in_the_source_is_quoted(void **state) {
    (void)state;
    assert_int_not_equal(compile("int x = nothing;", "-DA=1", "gfx906"), BERTH_OK);
    assert_contains(error.message, "undeclared identifier 'nothing'");
}

/* HIP 5.2 crashes on this. */
static void an_unknown_target_is_an_error(void **state) {
    (void)state;
    assert_int_not_equal(compile("__global__ void k() {}", "-DA=1", "gfx1999"), BERTH_OK);
    assert_contains(error.message, "while compiling");
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    arguments = argv;
    const struct CMUnitTest program[] = {cmocka_unit_test(the_program_compiles)};
    const struct CMUnitTest failures[] = {cmocka_unit_test(a_mistake_in_the_source_is_quoted),
                                          cmocka_unit_test(an_unknown_target_is_an_error)};
    return argc == 3 ? cmocka_run_group_tests(program, load_runtime, NULL)
                     : cmocka_run_group_tests(failures, load_runtime, NULL);
}
