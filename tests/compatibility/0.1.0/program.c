/* A user's program for Berth 0.1.0. It reads the capture and the ordering that 0.1.0 wrote, from
 * the working directory, and must build and pass unchanged with every later release. */
#include <berth/devices.h>
#include <berth/fit.h>
#include <berth/sparse.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No call mentions these, so the recorded ABI lacks them. */
_Static_assert(BERTH_CUDA == 0 && BERTH_HIP == 1 && BERTH_LEVEL_ZERO == 2, "berth_api");
_Static_assert(BERTH_OPENCL == 3 && BERTH_VULKAN == 4 && BERTH_NVML == 5, "berth_api");
_Static_assert(BERTH_UNKNOWN + 1 == 0, "BERTH_UNKNOWN");

#define MIB (INT64_C(1) << 20)
#define EXPECT(condition) expect(condition, #condition)

enum { SIDE = 4, N = SIDE * SIDE };

static berth_error error;

static void expect(int holds, const char *condition) {
    if (!holds) {
        fprintf(stderr, "untrue: %s\n%s\n", condition, error.message);
        exit(1);
    }
}

static void read_machine(const berth_discovery_options *replay) {
    berth_machine *machine;
    berth_device gpu = {.size = sizeof gpu};
    berth_host host = {.size = sizeof host};
    EXPECT(!berth_discover(replay, &machine, &error));
    EXPECT(!berth_refresh(machine, &error));
    EXPECT(berth_device_count(machine) == 1);
    EXPECT(!berth_read_device(machine, 0, &gpu, &error));
    EXPECT(!berth_read_host(machine, &host, &error));
    EXPECT(gpu.vendor == BERTH_NVIDIA && !strcmp(gpu.arch, "sm_90"));
    EXPECT(gpu.eligible && !strcmp(berth_verdict_name(gpu.status), "usable"));
    EXPECT(gpu.apis[BERTH_OPENCL].index == 1 && gpu.apis[BERTH_HIP].index == BERTH_UNKNOWN);
    EXPECT(gpu.memory.capacity.bytes / MIB == 81079);
    EXPECT(gpu.unified.level == BERTH_UNIFIED_MANAGED);
    EXPECT(gpu.problem_count > 0 && gpu.problems[0].severity == BERTH_SEVERITY_ADVICE);
    EXPECT(host.available_bytes > 0 && host.available_bytes < host.total_bytes);

    int index;
    int count;
    EXPECT(!berth_find_room(machine, 70000 * MIB, BERTH_BUDGET_AVAILABLE, &index, &count, &error));
    EXPECT(count == 1 && index == 0);
    berth_machine_free(machine);
}

static void plan_model(const berth_discovery_options *replay) {
    berth_fit_options options = {.size = sizeof options,
                                 .arguments = (const char *[]){"-c", "512", NULL},
                                 .discovery = replay};
    berth_fit_plan *plan;
    EXPECT(!berth_fit("model.gguf", &options, &plan, &error));
    EXPECT(plan->fits && plan->gpu_count == 1 && !strcmp(plan->gpus[0]->name, "CUDA0"));
    EXPECT(plan->gpus[0]->model_bytes > 0 && plan->host->left_bytes > 0);
    berth_fit_plan_free(plan);
}

/* The lower triangle of a grid's Laplacian. */
static berth_matrix grid(void) {
    static int starts[N + 1];
    static int rows[3 * N];
    static double values[3 * N];
    for (int column = 0, count = 0; column < N; starts[++column] = count) {
        const int below[] = {column, (column + 1) % SIDE ? column + 1 : N, column + SIDE};
        for (int k = 0; k < 3; k++) {
            rows[count] = below[k];
            values[count] = k ? -1 : 4;
            count += below[k] < N;
        }
    }
    return (berth_matrix){.rows = N,
                          .cols = N,
                          .layout = BERTH_CSC,
                          .kind = BERTH_SYMMETRIC,
                          .triangle = BERTH_LOWER,
                          .starts = starts,
                          .indices = rows,
                          .values = values};
}

static void solve_in_saved_order(void) {
    static const int saved[N] = {0, 12, 8, 15, 14, 11, 3, 2, 6, 7, 10, 13, 9, 1, 5, 4};
    berth_matrix matrix = grid();
    berth_options options = {
        .size = sizeof options, .device = "cpu", .ordering_file = "grid.ordering"};
    berth_solver *solver;
    int order[N];
    EXPECT(!berth_analyse(&matrix, &options, &solver, &error));
    EXPECT(!berth_read_permutation(solver, order, &error));
    EXPECT(!memcmp(order, saved, sizeof order));

    double x[N] = {2, 1, 1, 2, 1, 0, 0, 1, 1, 0, 0, 1, 2, 1, 1, 2}; /* the rows' sums */
    EXPECT(berth_solve(solver, x, x, 1, &error) == BERTH_OUT_OF_ORDER);
    EXPECT(!berth_factor(solver, matrix.values, &error));
    EXPECT(!berth_solve_with(solver, &(berth_solve_options){.size = sizeof(berth_solve_options)}, x,
                             x, 1, &error));
    for (int i = 0; i < N; i++) {
        EXPECT(fabs(x[i] - 1) < 1e-13);
    }
    int64_t inertia[3];
    berth_statistics statistics = {.size = sizeof statistics};
    EXPECT(!berth_inertia(solver, 0, inertia, &error) && inertia[0] == N);
    EXPECT(!berth_read_statistics(solver, &statistics, &error));
    EXPECT(statistics.method == BERTH_METHOD_LDL && statistics.backward_error <= 1e-14);
    berth_solver_free(solver);
}

int main(void) {
    const berth_discovery_options replay = {.size = sizeof replay, .replay = "capture.json"};
    read_machine(&replay);
    plan_model(&replay);
    solve_in_saved_order();
    return 0;
}
