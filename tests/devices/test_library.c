/* <berth/devices.h> inside somebody else's program. */
#include "devices/in_process.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4 };

static berth_machine *discover(const berth_discovery_options *options) {
    berth_machine *machine;
    berth_error error;
    assert_ok(berth_discover(options, &machine, &error), &error);
    return machine;
}

static void mistakes_get_their_own_status(void **state) {
    (void)state;
    berth_discovery_options options = {.size = sizeof options, .root = machine_root()};
    berth_machine *machine;
    berth_device device = {.size = sizeof device};
    berth_error error;
    add_nvidia_card(BUS, NULL);
    assert_int_equal(berth_discover(&options, NULL, &error), BERTH_NULL_POINTER);
    assert_int_equal(berth_discover(&(berth_discovery_options){0}, &machine, &error),
                     BERTH_WRONG_SIZE);
    options.timeout_seconds = -1;
    assert_int_equal(berth_discover(&options, &machine, NULL), BERTH_BAD_OPTION);
    assert_null(machine);
    assert_int_equal(berth_device_count(NULL), 0);
    assert_int_equal(berth_refresh(NULL, &error), BERTH_NULL_POINTER);
    assert_int_equal(berth_read_host(NULL, &(berth_host){0}, &error), BERTH_NULL_POINTER);
    berth_machine_free(NULL);

    options.timeout_seconds = 0;
    machine = discover(&options);
    assert_int_equal(berth_read_device(machine, 1, &device, &error), BERTH_BAD_INDEX);
    assert_contains(error.message, "no device 1");
    assert_int_equal(berth_read_device(machine, 0, NULL, &error), BERTH_NULL_POINTER);
    assert_int_equal(berth_write_capture(machine, NULL, &error), BERTH_NULL_POINTER);

    /* A program built for a shorter struct has nothing written past it. */
    device = (berth_device){.size = offsetof(berth_device, problems), .problem_count = 77};
    assert_ok(berth_read_device(machine, 0, &device, &error), &error);
    assert_string_equal(device.pci, "0000:fe:00.0");
    assert_int_equal(device.problem_count, 77);
    berth_machine_free(machine);
}

static void a_context_is_allowed_for_unless_it_is_held(void **state) {
    (void)state;
    add_nvidia_card(BUS, "");
    script("cuda/0", "free=14.5G");
    berth_discovery_options options = through_cuda;
    for (; options.holds_context < 2; options.holds_context++) {
        berth_machine *machine = discover(&options);
        int64_t context = options.holds_context ? 0 : 512 * MIB;
        assert_int_equal(card_of(machine).memory.available.bytes, 15 * GIB - context - 2 * MIB);
        script("nvml/0", "free=9G");
        assert_int_equal(berth_refresh(machine, NULL), BERTH_OK);
        assert_int_equal(card_of(machine).memory.available.bytes, 9 * GIB - context - 2 * MIB);
        script("nvml/0", "free=15G");
        berth_machine_free(machine);
    }
}

static int count_calls(const char *call) {
    int count = 0;
    for (const char *at = logged_calls(); (at = strstr(at, call)); at++) {
        count++;
    }
    return count;
}

static void one_child_serves_every_refresh(void **state) {
    (void)state;
    add_nvidia_card(BUS, "");
    berth_discovery_options options = through_cuda;
    options.timeout_seconds = 2;
    berth_machine *machine = discover(&options);
    put_file("script.log", "%s", "");
    for (int i = 0; i < 20; i++) {
        assert_int_equal(berth_refresh(machine, NULL), BERTH_OK);
    }
    assert_int_equal(count_calls("nvmlInit"), 1);
    assert_int_equal(count_calls("cuda/"), 0);

    /* One that crashes is replaced, and one that hangs is not. */
    static const char *const actions[] = {"segfault", "0", "hang", "0"};
    for (int i = 0; i < 4; i++) {
        script("nvml/0", "memory=%s", actions[i]);
        assert_int_equal(berth_refresh(machine, NULL), BERTH_OK);
        assert_int_equal(card_of(machine).memory.driver_free.bytes,
                         i == 1 ? 15 * GIB : BERTH_UNKNOWN);
    }
    berth_machine_free(machine);
}

static void a_refresh_leaves_a_suspended_gpu_asleep(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    put_amd_gpu((amd_gpu){"0000:03:00.0", 110000, .vram = 24 * GIB});
    put_file("sys/bus/pci/devices/0000:01:00.0/power/runtime_status", "active\n");
    put_file("sys/bus/pci/devices/0000:03:00.0/power/runtime_status", "suspended\n");
    watcher watch = start_watching("");
    put_file("sys/bus/pci/devices/0000:01:00.0/power/runtime_status", "suspended\n");
    put_pci_file("0000:03:00.0", "mem_info_vram_used", 4 * GIB);
    put_file("script.log", "%s", "");
    assert_int_equal(refresh(&watch, 1), 24 * GIB);
    assert_in_range(refresh(&watch, 0), 14 * GIB, 15 * GIB);
    assert_string_equal(logged_calls(), "");

    put_file("sys/bus/pci/devices/0000:03:00.0/power/runtime_status", "active\n");
    assert_int_equal(refresh(&watch, 1), 20 * GIB);
    stop_watching(&watch);
}

/* The figure of a runtime that a refresh does not start must not hold the new one down. */
static void a_refresh_follows_the_files_both_ways(void **state) {
    (void)state;
    put_amd_gpu(
        (amd_gpu){"0000:c2:00.0", 110501, true, 32 * GIB, .gtt = 32 * GIB, .gtt_used = 20 * GIB});
    list_device("hip", "pci=0000:c2:00.0; arch=gfx1151; integrated=1; total=32G; free=12G");
    watcher watch = start_watching("hip");
    put_pci_file("0000:c2:00.0", "mem_info_gtt_used", GIB);
    assert_int_equal(refresh(&watch, 0), 31 * GIB);
    put_meminfo(64 * GIB, 5 * GIB);
    assert_int_equal(refresh(&watch, 0), 5 * GIB);
    stop_watching(&watch);
}

static void *use_from_a_thread(void *shared) {
    bool is_right = finds_the_card(BERTH_USABLE);
    for (int i = 0; i < 50; i++) {
        berth_host host = {.size = sizeof host};
        is_right &= !berth_refresh(shared, NULL) && !berth_read_host(shared, &host, NULL) &&
                    card_of(shared).memory.driver_free.bytes == 15 * GIB && host.total_bytes > 0;
    }
    return is_right ? shared : NULL;
}

static void threads_share_a_machine_and_make_their_own(void **state) {
    (void)state;
    add_nvidia_card(BUS, "");
    berth_machine *machine = discover(&through_cuda);
    pthread_t threads[THREADS];
    int right = 0;
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, use_from_a_thread, machine), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        right += result == machine;
    }
    berth_machine_free(machine);
    assert_int_equal(right, THREADS);
}

static void ignore_children(void) {
    signal(SIGCHLD, SIG_IGN);
}

static void reap_every_child(int number) {
    (void)number;
    int saved = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0) {
    }
    errno = saved;
}

static void reap_children(void) {
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_every_child}, NULL);
}

static void close_everything(void) {
    closefrom(0);
}

static void block_every_signal(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
}

static void hosts_with_odd_habits(void **state) {
    (void)state;
    void (*const habits[])(void) = {ignore_children, reap_children, close_everything,
                                    block_every_signal};
    add_nvidia_card(BUS, "");
    for (int i = 0; i < 8; i++) {
        script("cuda/0", "launch=%s", i % 2 ? "abort" : "print");
        pid_t host = fork();
        if (host == 0) {
            habits[i / 2]();
            int descriptors = count_entries("/proc/self/fd");
            bool found = finds_the_card(i % 2 ? BERTH_UNUSABLE : BERTH_USABLE);
            _exit(!found + 2 * !has_no_child() +
                  4 * (count_entries("/proc/self/fd") != descriptors));
        }
        int status;
        assert_int_equal(waitpid(host, &status, 0), host);
        assert_int_equal(status, 0);
    }
}

static void fail_each_allocation(const berth_discovery_options *options) {
    const char *capture = scratch_path("capture.json");
    int descriptors = count_entries("/proc/self/fd");
    for (int64_t k = 1;; k++) {
        berth_machine *machine;
        berth_error error;
        fail_allocation(k);
        berth_status status = berth_discover(options, &machine, &error);
        status = status ? status : berth_refresh(machine, &error);
        status = status ? status : berth_write_capture(machine, capture, &error);
        berth_machine_free(machine);
        allocation_tally tally = tally_allocations();
        berth_set_allocator(NULL);
        assert_int_equal(tally.live_blocks, 0);
        assert_int_equal(status, tally.calls < k ? BERTH_OK : BERTH_OUT_OF_MEMORY);
        if (tally.calls < k) {
            break;
        }
    }
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_true(has_no_child());
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    add_nvidia_card(BUS, "pageable=0");
    put_amd_gpu((amd_gpu){"0000:03:00.0", 100301, .vram = 12 * GIB});
    put_cgroup(8 * GIB, GIB, "");
    fail_each_allocation(&through_cuda);
    berth_discovery_options options = {.size = sizeof options, .root = machine_root()};
    fail_each_allocation(&options);
    options.cuda_archs = "75";
    options.rocblas = put_rocblas("TensileLibrary_lazy_gfx1030.dat");
    fail_each_allocation(&options);
    options =
        (berth_discovery_options){.size = sizeof options, .replay = scratch_path("capture.json")};
    fail_each_allocation(&options);
}

/* The refresher calls berth_probe_main, and has no berth-probe beside it. */
static void a_program_can_be_its_own_probe(void **state) {
    (void)state;
    add_nvidia_card(1, "");
    watcher watch = start_watching("cuda");
    assert_int_equal(refresh(&watch, 0), 15 * GIB - 2 * MIB);
    stop_watching(&watch);
    assert_contains(logged_calls(), "cuda/0/launch");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(mistakes_get_their_own_status),
        MACHINE_TEST(a_context_is_allowed_for_unless_it_is_held),
        MACHINE_TEST(a_refresh_leaves_a_suspended_gpu_asleep),
        MACHINE_TEST(a_refresh_follows_the_files_both_ways),
        MACHINE_TEST(threads_share_a_machine_and_make_their_own),
        MACHINE_TEST(hosts_with_odd_habits),
        MACHINE_TEST(any_allocation_may_fail),
        MACHINE_TEST(a_program_can_be_its_own_probe),
        MACHINE_TEST(one_child_serves_every_refresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
