/* Discovery on an NVIDIA card, beside its peers in the same run: bench-devices BERTH
 *
 * It checks that the APIs join into one device and that `available` is what a new process can
 * allocate, and times `--quick`, checking and a refresh. The card must be idle. It makes only plain
 * allocations, and changes no setting. The exit status is 1 if a goal is missed. */
#include "os/clock.h"
#include "os/library.h"
#include "vendor/cuda.h"

#include <berth/devices.h>

#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMMAND_RUNS = 31, CONTEXT_RUNS = 7, REFRESHES = 2001 };
enum { ALLOCATED, REFUSED, NO_CONTEXT };

static bool missed_any;

static void judge(bool met, const char *goal) {
    printf("%s: %s\n", met ? "met" : "MISSED", goal);
    missed_any |= !met;
}

/* The child's part: a context on the first device, and one allocation unless `bytes` is 0. */
static int allocate(size_t bytes) {
    static const char *const names[] = {CUDA_COMMON_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    struct {
        CUDA_COMMON_FUNCTIONS(BRT_FUNCTION_FIELD)
    } cuda;
    void *library;
    cuda_device device;
    cuda_context context;
    cuda_address array;
    if (brt_library_open((const char *[]){CUDA_SONAME, NULL}, &library, NULL) ||
        brt_library_bind(library, names, &cuda, NULL)) {
        return NO_CONTEXT;
    }
    double start = brt_now_ms();
    if (cuda.cuInit(0) || cuda.cuDeviceGet(&device, 0) ||
        cuda.cuDevicePrimaryCtxRetain(&context, device) || cuda.cuCtxPushCurrent_v2(context)) {
        return NO_CONTEXT;
    }
    double elapsed = brt_now_ms() - start;
    fwrite(&elapsed, sizeof elapsed, 1, stdout);
    cuda_result result = bytes ? cuda.cuMemAlloc_v2(&array, bytes) : CUDA_OK;
    return result == CUDA_OK ? ALLOCATED : result == CUDA_NO_MEMORY ? REFUSED : NO_CONTEXT;
}

typedef struct {
    int status;
    double wall_ms;
    double reported_ms; /* only from `allocate` */
} outcome;

static outcome run(char *const *arguments) {
    outcome result = {.status = -1};
    int ends[2];
    pid_t pid;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return result;
    }
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    double start = brt_now_ms();
    if (posix_spawnp(&pid, arguments[0], &actions, NULL, arguments, environ) == 0) {
        int status = 0;
        waitpid(pid, &status, 0);
        result.wall_ms = brt_now_ms() - start;
        result.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (read(ends[0], &result.reported_ms, sizeof result.reported_ms) <= 0) {
        result.status = -1;
    }
    close(ends[0]);
    return result;
}

static outcome allocate_in_new_process(int64_t bytes) {
    char digits[24];
    snprintf(digits, sizeof digits, "%lld", (long long)bytes);
    return run((char *[]){"/proc/self/exe", "--allocate", digits, NULL});
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, compare);
    return values[count / 2];
}

/* The machine, and its first NVIDIA card. */
static berth_machine *discover(berth_discovery_options options, berth_device *card) {
    berth_machine *machine;
    berth_error error;
    options.size = sizeof options;
    if (berth_discover(&options, &machine, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
    card->size = sizeof *card;
    for (int i = 0; berth_read_device(machine, i, card, NULL) == BERTH_OK; i++) {
        if (card->apis[BERTH_NVML].index >= 0 && card->eligible) {
            return machine;
        }
    }
    fputs("no NVIDIA card is usable here\n", stderr);
    exit(EXIT_FAILURE);
}

static void check_identity(void) {
    berth_device card;
    berth_machine *machine = discover((berth_discovery_options){0}, &card);
    printf("%s, %s\n", card.name, card.id);
    judge(card.apis[BERTH_CUDA].status == BERTH_USABLE &&
              card.apis[BERTH_OPENCL].status == BERTH_USABLE,
          "NVML, CUDA and OpenCL give one device, and both kernels ran");
    setenv("CUDA_VISIBLE_DEVICES", card.uuid, 1);
    berth_machine_free(machine);
}

/* The command's probe may still be ending, which must not be charged to whatever is timed next. */
static void settle(long ms) {
    nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL);
}

static void check_available(const char *label, berth_discovery_options options, char *berth) {
    berth_device card;
    berth_machine_free(discover(options, &card));
    int64_t bytes = card.memory.available.bytes;
    printf("%s: available %lld MiB, driver_free %lld MiB\n", label, (long long)(bytes >> 20),
           (long long)(card.memory.driver_free.bytes >> 20));
    judge(allocate_in_new_process(bytes).status == ALLOCATED, "a new process allocates that");
    run((char *[]){berth, "devices", "--api", "cuda", NULL});
    judge(allocate_in_new_process(bytes).status == ALLOCATED, "straight after the command too");
    judge(allocate_in_new_process(bytes + bytes / 100).status == REFUSED, "and not 1% more");
}

static void time_quick(char *berth) {
    double ours[COMMAND_RUNS];
    double theirs[COMMAND_RUNS];
    bool all_ran = true;
    for (int i = 0; i < COMMAND_RUNS; i++) {
        outcome a = run((char *[]){berth, "devices", "--quick", NULL});
        settle(15);
        outcome b = run((char *[]){"nvidia-smi", "--query-gpu=memory.total,memory.free",
                                   "--format=csv,noheader", NULL});
        settle(15);
        all_ran &= a.status == 0 && b.status == 0;
        ours[i] = a.wall_ms;
        theirs[i] = b.wall_ms;
    }
    double quick = median(ours, COMMAND_RUNS);
    double peer = median(theirs, COMMAND_RUNS);
    printf("--quick %.1f ms, nvidia-smi %.1f ms, ratio %.2f\n", quick, peer, quick / peer);
    judge(all_ran && quick <= peer, "--quick is no slower than nvidia-smi");
}

static void time_checking(char *berth) {
    double ours[CONTEXT_RUNS];
    double calls[CONTEXT_RUNS];
    double process[CONTEXT_RUNS];
    bool all_ran = true;
    for (int i = 0; i < CONTEXT_RUNS; i++) {
        outcome a = run((char *[]){berth, "devices", "--api", "cuda", NULL});
        settle(200);
        outcome b = allocate_in_new_process(0);
        settle(200);
        all_ran &= a.status == 0 && b.status == ALLOCATED;
        ours[i] = a.wall_ms;
        calls[i] = b.reported_ms;
        process[i] = b.wall_ms;
    }
    double checking = median(ours, CONTEXT_RUNS);
    double peer = median(calls, CONTEXT_RUNS);
    printf("checking %.0f ms, cuInit and a context %.0f ms (their whole process %.0f ms), "
           "ratio %.2f\n",
           checking, peer, median(process, CONTEXT_RUNS), checking / peer);
    judge(all_ran && checking <= 1.5 * peer, "checking takes at most 1.5 times as long");
}

static void time_refresh(void) {
    static double times[REFRESHES];
    berth_device card;
    berth_machine *machine = discover((berth_discovery_options){.quick = true}, &card);
    bool all_ran = true;
    for (int i = 0; i < REFRESHES; i++) {
        double start = brt_now_ms();
        all_ran &= berth_refresh(machine, NULL) == BERTH_OK;
        times[i] = 1000 * (brt_now_ms() - start);
    }
    bool has_figure = false;
    for (int i = 0; berth_read_device(machine, i, &card, NULL) == BERTH_OK; i++) {
        has_figure |= !strcmp(card.memory.driver_free.source, "nvml");
    }
    double first = times[0];
    double typical = median(times, REFRESHES);
    printf("refresh %.1f us (99th percentile %.1f us; the first, which starts NVML, %.0f us)\n",
           typical, times[REFRESHES * 99 / 100], first);
    judge(all_ran && has_figure && typical < 100, "a refresh takes under 100 us");
    berth_machine_free(machine);
}

int main(int argc, char **argv) {
    if (argc == 3 && !strcmp(argv[1], "--allocate")) {
        return allocate(strtoull(argv[2], NULL, 10));
    }
    if (argc != 2) {
        fputs("usage: bench-devices PATH-OF-BERTH\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    check_identity();
    check_available("checked", (berth_discovery_options){.apis = "cuda"}, argv[1]);
    check_available("quick", (berth_discovery_options){.quick = true}, argv[1]);
    time_quick(argv[1]);
    time_checking(argv[1]);
    time_refresh();
    return missed_any;
}
