/* Planning, reserving and freeing a back end. */
#include "sparse/direct/direct.h"

#include "base/memory.h"
#include "os/library.h"
#include "sparse/placement/budget.h"

static berth_status load_mpi(const brt_backend **backend, berth_error *error) {
    void *library;
    berth_error cause;
    const brt_backend *exported;
    if (brt_library_open((const char *[]){"libberth-mpi.so." BERTH_VERSION, NULL}, &library,
                         &cause) ||
        brt_library_bind(library, (const char *[]){"berth_mpi_backend", NULL}, &exported, &cause)) {
        return brt_fail(error, BERTH_MISSING_LIBRARY,
                        "the device 'mpi' needs the module that -DBERTH_MPI=ON builds: %s",
                        cause.message);
    }
    *backend = exported;
    return BERTH_OK;
}

static berth_status plan_backend(const brt_place *place, brt_engine *engine,
                                 const brt_elimination *elimination, berth_error *error) {
    brt_problem *problem = &engine->problem;
    if (!place->gpu && problem->precision == BERTH_SINGLE) {
        brt_log(BERTH_LOG_WARNING, "single precision is for GPUs, so the CPU factors in double");
        problem->precision = BERTH_DOUBLE;
    }
    if (place->gpu && !brt_gpu_traits_of(place->gpu)->has_fp64) {
        brt_log(BERTH_LOG_DETAIL,
                "%s has no doubles, so the host refines a factor in single precision",
                place->spelling);
        problem->precision = BERTH_SINGLE;
        engine->backend = &brt_backend_without_doubles;
    }
    berth_status status = place->is_mpi ? load_mpi(&engine->backend, error) : BERTH_OK;
    if (!status) {
        status = engine->backend->plan(problem, elimination, &engine->self, &engine->needs, error);
    }
    return status ? status : brt_check_budget(place, &engine->needs, error);
}

berth_status brt_engine_plan(const brt_direct *direct, berth_precision precision,
                             const brt_elimination *elimination, brt_engine **planned,
                             berth_error *error) {
    const brt_place *place = direct->place;
    brt_engine *engine = BRT_NEW(brt_engine, 1);
    *planned = NULL;
    if (!engine) {
        return brt_no_memory(error, "the plan");
    }
    *engine = (brt_engine){.backend = place->gpu ? &brt_gpu_backend : &brt_cpu_backend,
                           .problem = direct->problem};
    engine->problem.gpu = place->gpu;
    engine->problem.precision = precision;
    const brt_engine *held = direct->engine && direct->engine->reserved ? direct->engine : NULL;
    engine->problem.memory_limit = brt_device_limit(place, held ? held->needs.device_bytes : 0);
    berth_status status =
        elimination->n > 0 ? plan_backend(place, engine, elimination, error) : BERTH_OK;
    if (status) {
        brt_engine_free(engine);
        return status;
    }
    int64_t vectors = (int64_t)direct->problem.batch * engine->needs.columns;
    engine->norms = BRT_NEW(brt_norms, vectors);
    engine->trial_norms = BRT_NEW(brt_norms, vectors);
    engine->chosen = BRT_NEW(bool, vectors);
    engine->worse = BRT_NEW(bool, vectors);
    if (!engine->norms || !engine->trial_norms || !engine->chosen || !engine->worse) {
        brt_engine_free(engine);
        return brt_no_memory(error, "the plan");
    }
    *planned = engine;
    return BERTH_OK;
}

berth_status brt_engine_reserve(brt_engine *engine, berth_error *error) {
    berth_status status =
        engine->reserved ? BERTH_OK : engine->backend->reserve(engine->self, error);
    engine->reserved = !status;
    return status;
}

void brt_engine_free(brt_engine *engine) {
    if (!engine) {
        return;
    }
    if (engine->self) {
        engine->backend->destroy(engine->self);
    }
    brt_free(engine->norms);
    brt_free(engine->trial_norms);
    brt_free(engine->chosen);
    brt_free(engine->worse);
    brt_free(engine);
}
