/* The probe's real ioctls, answered through umockdev by drivers written against the kernel's own
 * headers. Like the real ones, each refuses a request that is not its own. */
#include "devices/expect.h"

#include <drm/xe_drm.h>
#include <errno.h>
#include <libdrm/amdgpu_drm.h>
#include <libdrm/i915_drm.h>
#include <linux/kfd_ioctl.h>
#include <stdatomic.h>
#include <string.h>
#include <umockdev.h>

#define CARD "0000:03:00.0"
#define RENDER_NODE "/dev/dri/renderD128"

/* Returns 0 or an errno. */
typedef int driver(unsigned long request, UMockdevIoctlData *argument);

static UMockdevTestbed *testbed;
static atomic_int request_count;

static struct {
    bool is_apu;
    int tiles;
    int64_t vram, vram_used, system, system_used, quota;
    int refusal;
} gpu;

/* The memory that the pointer at `offset` points to. It goes back when the call completes. */
static UMockdevIoctlData *follow(UMockdevIoctlData *data, size_t offset, size_t bytes) {
    UMockdevIoctlData *target = umockdev_ioctl_data_resolve(data, offset, bytes, NULL);
    umockdev_ioctl_data_unref(target);
    return target;
}

static void reply(UMockdevIoctlData *data, size_t offset, size_t room, const void *from,
                  size_t bytes) {
    memcpy(follow(data, offset, room)->data, from, bytes < room ? bytes : room);
}

static int amdgpu(unsigned long request, UMockdevIoctlData *argument) {
    if (request != DRM_IOCTL_AMDGPU_INFO) {
        return EINVAL;
    }
    UMockdevIoctlData *data = follow(argument, 0, sizeof(struct drm_amdgpu_info));
    const struct drm_amdgpu_info *query = (void *)data->data;
    size_t at = offsetof(struct drm_amdgpu_info, return_pointer);
    struct drm_amdgpu_info_device device = {.ids_flags = AMDGPU_IDS_FLAGS_PREEMPTION |
                                                         gpu.is_apu * AMDGPU_IDS_FLAGS_FUSION};
    struct drm_amdgpu_memory_info memory = {
        .vram = {.total_heap_size = gpu.vram, .heap_usage = gpu.vram_used},
        .cpu_accessible_vram = {.total_heap_size = 256 * MIB},
        .gtt = {.total_heap_size = gpu.system, .heap_usage = gpu.system_used}};
    if (query->query == AMDGPU_INFO_DEV_INFO) {
        reply(data, at, query->return_size, &device, sizeof device);
    } else if (query->query == AMDGPU_INFO_MEMORY) {
        reply(data, at, query->return_size, &memory, sizeof memory);
    } else {
        return EINVAL;
    }
    return 0;
}

static int kfd(unsigned long request, UMockdevIoctlData *argument) {
    if (request != AMDKFD_IOC_AVAILABLE_MEMORY) {
        return EINVAL;
    }
    struct kfd_ioctl_get_available_memory_args *query =
        (void *)follow(argument, 0, sizeof *query)->data;
    query->available = gpu.quota;
    return query->gpu_id == FIRST_KFD_ID ? 0 : EINVAL;
}

static int i915(unsigned long request, UMockdevIoctlData *argument) {
    if (request != DRM_IOCTL_I915_QUERY) {
        return EINVAL;
    }
    struct drm_i915_query_item *item;
    struct drm_i915_query_memory_regions *list;
    UMockdevIoctlData *data = follow(follow(argument, 0, sizeof(struct drm_i915_query)),
                                     offsetof(struct drm_i915_query, items_ptr), sizeof *item);
    item = (void *)data->data;
    size_t bytes = sizeof *list + (1 + gpu.tiles) * sizeof *list->regions;
    if (item->query_id != DRM_I915_QUERY_MEMORY_REGIONS || item->length < (int)bytes) {
        item->length = -EINVAL;
        return 0;
    }
    item->length = (int)bytes;
    list = (void *)follow(data, offsetof(struct drm_i915_query_item, data_ptr), bytes)->data;
    list->num_regions = 1 + gpu.tiles;
    list->regions[0] = (struct drm_i915_memory_region_info){.probed_size = gpu.system,
                                                            .unallocated_size = gpu.system};
    for (int i = 1; i <= gpu.tiles; i++) {
        list->regions[i] =
            (struct drm_i915_memory_region_info){.region = {I915_MEMORY_CLASS_DEVICE, i - 1},
                                                 .probed_size = gpu.vram,
                                                 .unallocated_size = gpu.vram - i * gpu.vram_used};
    }
    return 0;
}

static int xe(unsigned long request, UMockdevIoctlData *argument) {
    if (request != DRM_IOCTL_XE_DEVICE_QUERY) {
        return EINVAL;
    }
    struct drm_xe_device_query *query;
    struct drm_xe_query_mem_regions *list;
    UMockdevIoctlData *data = follow(argument, 0, sizeof *query);
    query = (void *)data->data;
    size_t bytes = sizeof *list + (1 + gpu.tiles) * sizeof *list->mem_regions;
    if (query->query != DRM_XE_DEVICE_QUERY_MEM_REGIONS || (query->size && query->size != bytes)) {
        return EINVAL;
    }
    if (!query->size) {
        query->size = bytes;
        return 0;
    }
    list = (void *)follow(data, offsetof(struct drm_xe_device_query, data), bytes)->data;
    list->num_mem_regions = 1 + gpu.tiles;
    list->mem_regions[0] =
        (struct drm_xe_mem_region){.total_size = gpu.system, .used = gpu.system_used};
    for (int i = 1; i <= gpu.tiles; i++) {
        list->mem_regions[i] = (struct drm_xe_mem_region){.mem_class = DRM_XE_MEM_REGION_CLASS_VRAM,
                                                          .total_size = gpu.vram,
                                                          .used = i * gpu.vram_used};
    }
    return 0;
}

static gboolean dispatch(UMockdevIoctlBase *handler, UMockdevIoctlClient *client, driver **answer) {
    (void)handler;
    request_count++;
    int failure = gpu.refusal ? gpu.refusal
                              : (*answer)(umockdev_ioctl_client_get_request(client),
                                          umockdev_ioctl_client_get_arg(client));
    umockdev_ioctl_client_complete(client, failure ? -1 : 0, failure);
    return TRUE;
}

static void attach(const char *node, driver *answer) {
    UMockdevIoctlBase *handler = umockdev_ioctl_base_new();
    driver **held = g_memdup2(&answer, sizeof answer);
    g_object_set_data_full(G_OBJECT(handler), "driver", held, g_free);
    g_signal_connect(handler, "handle-ioctl", G_CALLBACK(dispatch), held);
    assert_true(umockdev_testbed_attach_ioctl(testbed, node, handler, NULL));
    g_object_unref(handler);
}

static int start(void **state) {
    (void)state;
    memset(&gpu, 0, sizeof gpu);
    request_count = 0;
    testbed = umockdev_testbed_new();
    char *root = umockdev_testbed_get_root_dir(testbed);
    new_machine_in(root);
    g_free(root);
    return 0;
}

static int stop(void **state) {
    (void)state;
    g_object_unref(testbed);
    return 0;
}

static void add_amd(amd_gpu files) {
    put_amd_gpu(files);
    attach(RENDER_NODE, amdgpu);
    attach("/dev/kfd", kfd);
    gpu.vram = files.vram;
    gpu.system = files.gtt;
}

/* KFD's quota leaves graphics buffers out, so the lesser of the two figures counts. */
static void amd_card_without_rocm(void **state) {
    (void)state;
    add_amd((amd_gpu){CARD, 110000, .vram = 24 * GIB, .gtt = 32 * GIB});
    gpu.quota = 23 * GIB;
    gpu.vram_used = 5 * GIB;
    survey("--quick");
    expect("0.integrated", "false");
    expect_bytes(0, "driver_free", 23 * GIB);
    expect_bytes(0, "available", 19 * GIB);
    expect("0.memory.source", "amdgpu");

    gpu.quota = 11 * GIB;
    survey("--quick");
    expect_bytes(0, "available", 11 * GIB);
    expect("0.memory.source", "kfd");
}

static void amd_apu_by_its_quota(void **state) {
    (void)state;
    put_meminfo(124412 * MIB, 121595 * MIB);
    add_amd((amd_gpu){CARD, 110501, true, 62206 * MIB, .vram = 512 * MIB, .gtt = 62206 * MIB});
    gpu.is_apu = true;
    gpu.quota = 62060 * MIB;
    survey("--quick");
    expect_bytes(0, "capacity", 62206 * MIB);
    expect_bytes(0, "driver_free", 62060 * MIB);
    expect_bytes(0, "available", 62060 * MIB);
    expect_bytes(0, "reachable", 121595 * MIB);
}

/* On a kernel with no board_info, a card of a target that Berth does not know looks like an APU. */
static void amdgpu_settles_what_the_files_cannot(void **state) {
    (void)state;
    add_amd((amd_gpu){CARD, 130000, .is_apu = true, .vram = 32 * GIB, .gtt = 32 * GIB});
    gpu.quota = 30 * GIB;
    for (int i = 0; i < 2; i++) {
        gpu.is_apu = i;
        survey("--quick");
        expect("0.integrated", i ? "true" : "false");
    }
}

static void a_refusal_leaves_the_files(void **state) {
    (void)state;
    add_amd((amd_gpu){CARD, 110000, .vram = 24 * GIB, .vram_used = 2 * GIB, .gtt = 32 * GIB});
    gpu.refusal = EINVAL;
    survey("--quick");
    assert_true(request_count > 0);
    expect_bytes(0, "available", 22 * GIB);
    expect("0.memory.source", "sysfs");
}

static void add_intel(const char *pci, bool is_xe, int tiles) {
    put_pci_gpu(pci, 0x8086, 0x56a0, is_xe ? "xe" : "i915");
    attach(RENDER_NODE, is_xe ? xe : i915);
    gpu.tiles = tiles;
    gpu.vram = 16288 * MIB;
    gpu.system = 32 * GIB;
}

static void expect_arc(const char *source) {
    gpu.vram_used = 6006 * MIB;
    survey("--quick");
    expect("0.integrated", "false");
    expect_bytes(0, "capacity", 16288 * MIB);
    expect_bytes(0, "available", 10282 * MIB);
    expect("0.memory.source", source);

    gpu.vram_used = 0;
    survey("--quick");
    expect_bytes(0, "capacity", 16288 * MIB);
    expect_bytes(0, "available", BERTH_UNKNOWN);
    expect_problem(0, "free-memory-refused", "CAP_PERFMON");
}

static void i915_card(void **state) {
    (void)state;
    add_intel(CARD, false, 1);
    expect_arc("i915");
}

static void xe_card(void **state) {
    (void)state;
    add_intel(CARD, true, 1);
    expect_arc("xe");
}

static void i915_integrated(void **state) {
    (void)state;
    put_meminfo(32 * GIB, 20 * GIB);
    add_intel("0000:00:02.0", false, 0);
    survey("--quick");
    expect("0.memory.pool", "host");
    expect_bytes(0, "driver_free", BERTH_UNKNOWN);
    expect_bytes(0, "available", 20 * GIB);
}

static void xe_integrated(void **state) {
    (void)state;
    add_intel("0000:00:02.0", true, 0);
    gpu.system_used = 7 * GIB;
    survey("--quick");
    expect("0.memory.pool", "host");
    expect_bytes(0, "capacity", 32 * GIB);
    expect_bytes(0, "available", 25 * GIB);
}

static void each_tile_has_its_region(void **state) {
    (void)state;
    add_intel(CARD, false, 2);
    gpu.vram_used = GIB;
    list_device("level-zero", "pci=" CARD "; tile=0; total=15G");
    list_device("level-zero", "pci=" CARD "; tile=1; total=15G");
    SURVEY();
    expect_devices(2);
    expect_bytes(0, "available", 16288 * MIB - GIB);
    expect_bytes(1, "available", 16288 * MIB - 2 * GIB);
}

static void a_refresh_asks_again_unless_the_card_sleeps(void **state) {
    (void)state;
    add_intel(CARD, true, 1);
    gpu.vram_used = GIB;
    put_file("sys/bus/pci/devices/" CARD "/power/runtime_status", "active\n");
    watcher watch = start_watching("");
    assert_int_equal(refresh(&watch, 0), 16288 * MIB - GIB);
    gpu.vram_used = 2 * GIB;
    assert_int_equal(refresh(&watch, 0), 16288 * MIB - 2 * GIB);

    put_file("sys/bus/pci/devices/" CARD "/power/runtime_status", "suspended\n");
    request_count = 0;
    assert_int_equal(refresh(&watch, 0), 16288 * MIB - 2 * GIB);
    assert_int_equal(request_count, 0);
    stop_watching(&watch);
}

static void another_root_gets_no_request(void **state) {
    (void)state;
    add_amd((amd_gpu){CARD, 110000, .vram = 24 * GIB, .gtt = 32 * GIB});
    take_report(run_berth("--json --root %s", machine_root()));
    expect_devices(1);
    assert_int_equal(request_count, 0);
    assert_string_equal(logged_calls(), "");
}

#define IOCTL_TEST(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void) {
    const struct CMUnitTest tests[] = {
        IOCTL_TEST(amd_card_without_rocm),
        IOCTL_TEST(amd_apu_by_its_quota),
        IOCTL_TEST(amdgpu_settles_what_the_files_cannot),
        IOCTL_TEST(a_refusal_leaves_the_files),
        IOCTL_TEST(i915_card),
        IOCTL_TEST(xe_card),
        IOCTL_TEST(i915_integrated),
        IOCTL_TEST(xe_integrated),
        IOCTL_TEST(each_tile_has_its_region),
        IOCTL_TEST(a_refresh_asks_again_unless_the_card_sleeps),
        IOCTL_TEST(another_root_gets_no_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
