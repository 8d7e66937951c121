#include "devices/fake_machine.h"

#include "base/memory.h"
#include "observe/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAND_INS BUILD_DIR "/tests/stand-ins/"

#define FORMAT_INTO(text, format)                     \
    va_list arguments;                                \
    va_start(arguments, format);                      \
    vsnprintf(text, sizeof(text), format, arguments); \
    va_end(arguments)

static const char *const libraries[][2] = {
    {"cuda", "libcuda.so.1"},      {"slices", "libcuda.so.1"},
    {"nvml", "libnvidia-ml.so.1"}, {"hip", "libamdhip64.so.5"},
    {"opencl", "libOpenCL.so.1"},  {"level-zero", "libze_loader.so.1"},
    {"vulkan", "libvulkan.so.1"},  {"rocblas", "librocblas.so.4"}};

static struct {
    char root[256];
    int listed[BRT_LENGTH(libraries)];
    int render_nodes, kfd_nodes, nvidia_nodes;
} machine;

const char *machine_root(void) {
    return machine.root;
}

/* Makes its folders too. It lasts until the next call. */
static const char *full_path(const char *format, ...) {
    static char path[PATH_MAX];
    char relative[1024];
    FORMAT_INTO(relative, format);
    snprintf(path, sizeof path, "%s/%s", machine.root, relative);
    for (char *slash = path + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    return path;
}

static void write_text(const char *path, const char *mode, const char *text) {
    FILE *stream = fopen(path, mode);
    assert_non_null(stream);
    fputs(text, stream);
    assert_int_equal(fclose(stream), 0);
}

void put_file(const char *path, const char *format, ...) {
    char text[4096];
    FORMAT_INTO(text, format);
    write_text(full_path("%s", path), "w", text);
}

void remove_file(const char *path) {
    assert_int_equal(remove(full_path("%s", path)), 0);
}

static void install(const char *soname, const char *folder) {
    char built[PATH_MAX];
    snprintf(built, sizeof built, STAND_INS "%s", soname);
    if (access(built, R_OK) != 0) {
        print_message("skipped: no stand-in %s was built, for want of the vendor's header; see "
                      "scripts/vendor-headers\n",
                      soname);
        skip();
    }
    const char *link = full_path("%s/%s", folder, soname);
    assert_true(access(link, R_OK) == 0 || symlink(built, link) == 0);
}

const char *library_folder(void) {
    return getenv("LD_LIBRARY_PATH");
}

static void clear_variables(void) {
    static const char *const stems[] = {"CUDA_", "NVIDIA_", "ROCR_",   "ROCBLAS_",
                                        "ROCM_", "HIP_",    "HSA_",    "GPU_",
                                        "ZE_",   "ZES_",    "BERTH_M", "BERTH_TIME"};
    for (char **entry = environ; *entry;) {
        bool matches = false;
        for (size_t i = 0; i < BRT_LENGTH(stems); i++) {
            matches |= brt_after(*entry, stems[i]) != NULL;
        }
        char name[256];
        const char *setting = *entry;
        brt_next_item(&setting, "=", name, sizeof name);
        entry = matches && unsetenv(name) == 0 ? environ : entry + 1;
    }
}

void new_machine_in(const char *folder) {
    memset(&machine, 0, sizeof machine);
    snprintf(machine.root, sizeof machine.root, "%s", folder);
    clear_variables();
    setenv("LD_LIBRARY_PATH", full_path("lib"), 1);
    setenv("STAND_IN_SCRIPT", full_path("script"), 1);
    put_file("script", "%s", "");
    put_file("script.log", "%s", "");
    for (size_t i = 0; i < BRT_LENGTH(libraries); i++) {
        char built[PATH_MAX];
        snprintf(built, sizeof built, STAND_INS "%s", libraries[i][1]);
        if (access(built, R_OK) == 0) {
            install(libraries[i][1], "lib");
        }
    }
    put_meminfo(64 * GIB, 48 * GIB);
    /* umockdev lets through what the folder lacks under /proc, so these mask the real ones. */
    put_file("proc/self/cgroup", "0::/job\n");
    put_file("proc/self/mountinfo", "1 1 0:1 / /sys/groups rw - cgroup2 cgroup2 rw\n"
                                    "2 1 0:2 / /sys/old-groups rw - cgroup cgroup rw,memory\n");
    put_file("proc/sys/kernel/osrelease", "6.8.0-fake\n");
    put_file("proc/sys/kernel/arch", "x86_64\n");
    put_file("proc/config.gz", "%s", "");
    put_file("proc/driver/nvidia/version", "%s", "");
}

int new_machine(void **state) {
    (void)state;
    static int count;
    char name[32];
    snprintf(name, sizeof name, "machine%d", count++);
    new_machine_in(scratch_path(name));
    return 0;
}

void put_meminfo(int64_t total, int64_t available) {
    put_file("proc/meminfo",
             "MemTotal: %15" PRId64 " kB\nMemFree: %16d kB\nMemAvailable: %11" PRId64 " kB\n",
             total / KIB, 1 << 20, available / KIB);
}

void put_cgroup(int64_t limit, int64_t current, const char *stat) {
    put_file("sys/groups/job/memory.max", "%" PRId64 "\n", limit);
    put_file("sys/groups/job/memory.high", "max\n");
    put_file("sys/groups/job/memory.current", "%" PRId64 "\n", current);
    put_file("sys/groups/job/memory.stat", "%s", stat);
}

void put_nvidia_module(const char *version, bool is_open) {
    put_file(
        "proc/driver/nvidia/version",
        "NVRM version: NVIDIA UNIX %s  %s  Release Build  (builder@buildhost)\nGCC version: 12\n",
        is_open ? "Open Kernel Module for x86_64" : "x86_64 Kernel Module", version);
}

static void put_in_pci(const char *pci, const char *name, const char *format, ...) {
    char text[256];
    FORMAT_INTO(text, format);
    write_text(full_path("sys/bus/pci/devices/%s/%s", pci, name), "w", text);
}

void put_pci_file(const char *pci, const char *name, int64_t value) {
    put_in_pci(pci, name, "%" PRId64 "\n", value);
}

void put_pci_gpu(const char *pci, unsigned vendor, unsigned model, const char *driver) {
    put_in_pci(pci, "class", "0x030000\n");
    put_in_pci(pci, "vendor", "0x%04x\n", vendor);
    put_in_pci(pci, "device", "0x%04x\n", model);
    put_in_pci(pci, "uevent", "%s%s%sPCI_CLASS=30000\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s\n",
               driver ? "DRIVER=" : "", driver ? driver : "", driver ? "\n" : "", vendor, model,
               pci);
    if (driver) {
        int minor = 128 + machine.render_nodes++;
        char target[64];
        snprintf(target, sizeof target, "../../../bus/pci/devices/%s", pci);
        assert_int_equal(symlink(target, full_path("sys/class/drm/renderD%d/device", minor)), 0);
        write_text(full_path("dev/dri/renderD%d", minor), "w", "");
    }
}

static void put_in_node(int node, const char *name, const char *format, ...) {
    char text[512];
    FORMAT_INTO(text, format);
    write_text(full_path("sys/class/kfd/kfd/topology/nodes/%d/%s", node, name), "w", text);
}

void put_amd_gpu(amd_gpu gpu) {
    int node = ++machine.kfd_nodes;
    int64_t address = brt_parse_pci(gpu.pci);
    put_in_node(0, "properties", "cpu_cores_count 16\nsimd_count 0\n");
    put_in_node(node, "properties",
                "simd_count 80\ngfx_target_version %d\nvendor_id 4098\nlocation_id %d\ndomain %d\n"
                "drm_render_minor %d\ncapability 671588992\nunique_id %" PRIu64 "\n",
                gpu.target, (int)(address & 0xffff), (int)(address >> 16),
                128 + machine.render_nodes, gpu.unique_id);
    put_in_node(node, "gpu_id", "%d\n", FIRST_KFD_ID - 1 + node);
    put_in_node(node, "mem_banks/0/properties", "heap_type 1\nsize_in_bytes %" PRId64 "\n",
                gpu.bank ? gpu.bank : gpu.vram);
    put_pci_gpu(gpu.pci, 0x1002, 0x1586, "amdgpu");
    put_pci_file(gpu.pci, "mem_info_vram_total", gpu.vram);
    put_pci_file(gpu.pci, "mem_info_vram_used", gpu.vram_used);
    put_pci_file(gpu.pci, "mem_info_gtt_total", gpu.gtt);
    put_pci_file(gpu.pci, "mem_info_gtt_used", gpu.gtt_used);
    if (!gpu.is_apu) {
        put_in_pci(gpu.pci, "board_info", "type : cem\n");
    }
    put_file("dev/kfd", "%s", "");
}

static size_t require_stand_in(const char *scope) {
    size_t which = 0;
    while (!brt_after(scope, libraries[which][0])) {
        assert_true(++which < BRT_LENGTH(libraries));
    }
    install(libraries[which][1], "lib");
    return which;
}

void script(const char *scope, const char *pairs_format, ...) {
    char pairs[1024];
    FORMAT_INTO(pairs, pairs_format);
    require_stand_in(scope);
    const char *rest = pairs;
    for (char pair[256]; brt_next_item(&rest, ";", pair, sizeof pair);) {
        char line[512];
        snprintf(line, sizeof line, "%s/%s\n", scope, pair + strspn(pair, " "));
        write_text(full_path("script"), "a", line);
    }
}

void list_device(const char *api, const char *pairs_format, ...) {
    char pairs[1024];
    FORMAT_INTO(pairs, pairs_format);
    int index = machine.listed[require_stand_in(api)]++;
    char scope[32];
    snprintf(scope, sizeof scope, "%s/%d", api, index);
    script(scope, "%s", pairs);
    script(api, "count=%d", index + 1);
}

const char *nvidia_uuid(int bus) {
    static _Thread_local char uuids[256][48];
    snprintf(uuids[bus], sizeof *uuids, "GPU-%02x345678-9abc-def0-1234-56789abcde%02x", bus, bus);
    return uuids[bus];
}

void add_nvidia_card(int bus, const char *pairs) {
    char pci[BRT_PCI_BYTES];
    char information[256];
    brt_format_pci(pci, bus << 8);
    put_pci_gpu(pci, 0x10de, 0x2786, "nvidia");
    snprintf(information, sizeof information,
             "Model: \t\t NVIDIA card\nGPU UUID: \t %s\nDevice Minor: \t %d\n", nvidia_uuid(bus),
             machine.nvidia_nodes);
    write_text(full_path("proc/driver/nvidia/gpus/%s/information", pci), "w", information);
    write_text(full_path("dev/nvidia%d", machine.nvidia_nodes++), "w", "");
    put_file("dev/nvidiactl", "%s", "");
    put_file("dev/nvidia-uvm", "%s", "");
    for (int i = 0; pairs && i < 2; i++) {
        list_device(i ? "cuda" : "nvml",
                    "name=NVIDIA card; pci=%s; uuid=%s; total=16G; free=15G; %s", pci,
                    nvidia_uuid(bus), pairs);
    }
}

void use_hip(int version) {
    char soname[32];
    snprintf(soname, sizeof soname, "libamdhip64.so.%d", version);
    install(soname, "lib");
    if (version > 5) {
        snprintf(soname, sizeof soname, "libhiprtc.so.%d", version);
        install(soname, "lib");
    }
}

const char *put_rocblas(const char *files) {
    static char folder[PATH_MAX];
    require_stand_in("rocblas");
    snprintf(folder, sizeof folder, "%s", full_path("build/lib/rocblas/library/"));
    *strstr(folder, "/lib/rocblas") = '\0';
    shell_result made = run_shell("cd %s/lib && cp '" STAND_INS "librocblas.so.4' . && "
                                  "cd rocblas/library && touch . %s",
                                  folder, files);
    assert_int_equal(made.status, 0);
    return folder;
}

const char *logged_calls(void) {
    return run_shell("cat %s/script.log", machine.root).out;
}

const char *on_machine(void) {
    static char settings[512];
    if (!HAS_UMOCKDEV) {
        print_message("skipped: it needs umockdev and libumockdev-dev\n");
        skip();
    }
    snprintf(settings, sizeof settings,
             "ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=libumockdev-preload.so.0 "
             "UMOCKDEV_DIR=%s",
             machine.root);
    return settings;
}

shell_result run_berth(const char *arguments_format, ...) {
    char line[2048];
    FORMAT_INTO(line, arguments_format);
    return run_shell("%s " BERTH " %s", on_machine(), line);
}

static int64_t read_answer(watcher *watch) {
    char line[32];
    assert_non_null(fgets(line, sizeof line, watch->answers));
    return strtoll(line, NULL, 10);
}

watcher start_watching(const char *apis) {
    const char *answers = full_path("answers");
    char command[PATH_MAX + 1024];
    snprintf(command, sizeof command, "%s '" BUILD_DIR "/tests/refresher' %s >%s", on_machine(),
             apis, answers);
    assert_int_equal(mkfifo(answers, 0600), 0);
    watcher watch = {.questions = popen(command, "we")};
    watch.answers = fopen(answers, "re");
    assert_true(watch.questions && watch.answers && unlink(answers) == 0);
    read_answer(&watch);
    return watch;
}

int64_t refresh(watcher *watch, int device) {
    fprintf(watch->questions, "%d\n", device);
    fflush(watch->questions);
    return read_answer(watch);
}

void stop_watching(watcher *watch) {
    assert_int_equal(pclose(watch->questions), 0);
    fclose(watch->answers);
}
