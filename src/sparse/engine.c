/* Planning, reserving and freeing a back end. */
#include "sparse/solver.h"

#include "base/memory.h"

static berth_status plan_backend(brt_engine *engine, const brt_elimination *elimination,
                                 berth_error *error) {
    if (!engine->problem.gpu && engine->problem.precision == BERTH_SINGLE) {
        brt_log(BERTH_LOG_WARNING, "single precision is for GPUs, so the CPU factors in double");
        engine->problem.precision = BERTH_DOUBLE;
    }
    return engine->backend->plan(&engine->problem, elimination, &engine->self, &engine->needs,
                                 error);
}

berth_status brt_engine_plan(const brt_problem *problem, const brt_elimination *elimination,
                             brt_engine **planned, berth_error *error) {
    brt_engine *engine = BRT_NEW(brt_engine, 1);
    *planned = NULL;
    if (!engine) {
        return brt_no_memory(error, "the plan");
    }
    *engine = (brt_engine){.backend = problem->gpu ? &brt_gpu_backend : &brt_cpu_backend,
                           .problem = *problem};
    berth_status status = elimination->n > 0 ? plan_backend(engine, elimination, error) : BERTH_OK;
    if (status) {
        brt_free(engine);
        return status;
    }
    int64_t vectors = (int64_t)problem->batch * engine->needs.columns;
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
