/* berth._core: <berth/conic.h> on raw addresses. The Python side has checked the arrays' lengths.
 */
#include "calls.h"

#include "conic/solver.h"

#define CAPSULE "berth.conic"

static int to_solver(PyObject *capsule, void *solver) {
    return (*(berth_conic **)solver = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

static void free_solver(PyObject *capsule) {
    berth_conic_free(PyCapsule_GetPointer(capsule, CAPSULE));
}

static PyObject *init(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_conic_matrix a;
    berth_conic_matrix p;
    berth_conic_data data = {.A = &a};
    PyObject *cone_fields;
    PyObject *setting_fields;
    berth_conic_cone cone = {0};
    berth_conic_settings settings = {.size = sizeof settings};
    berth_conic_defaults(&settings, NULL);
    if (!PyArg_ParseTuple(arguments, "(ii)(O&O&O&)(O&O&O&)O&O&OO", &data.m, &data.n, to_address,
                          &a.x, to_address, &a.i, to_address, &a.p, to_address, &p.x, to_address,
                          &p.i, to_address, &p.p, to_address, &data.b, to_address, &data.c,
                          &cone_fields, &setting_fields) ||
        !fill_cone(cone_fields, &cone) || !fill_settings(setting_fields, &settings)) {
        return NULL;
    }
    a.m = data.m;
    a.n = p.m = p.n = data.n;
    data.P = p.p ? &p : NULL;
    settings.progress = check_signals;
    berth_error error;
    berth_conic *solver;
    PyThreadState *thread = PyEval_SaveThread();
    PyObject *done =
        resume(thread, berth_conic_init(&data, &cone, &settings, &solver, &error), &error);
    PyObject *capsule = done ? PyCapsule_New(solver, CAPSULE, free_solver) : NULL;
    Py_XDECREF(done);
    if (!capsule) {
        berth_conic_free(solver);
    }
    return capsule;
}

static PyObject *update(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_conic *solver;
    const double *b;
    const double *c;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", to_solver, &solver, to_address, &b, to_address,
                          &c)) {
        return NULL;
    }
    berth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    return resume(thread, berth_conic_update(solver, b, c, &error), &error);
}

/* Settings that the dict lacks take their defaults. */
static PyObject *set(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_conic *solver;
    PyObject *fields;
    berth_conic_settings settings = {.size = sizeof settings};
    berth_conic_defaults(&settings, NULL);
    if (!PyArg_ParseTuple(arguments, "O&O", to_solver, &solver, &fields) ||
        !fill_settings(fields, &settings)) {
        return NULL;
    }
    berth_error error;
    return berth_conic_update_settings(solver, &settings, &error) ? raise_error(&error)
                                                                  : Py_BuildValue("");
}

/* An exception from the function cancels the solve, and stays set. */
static int call_monitor(const berth_conic_info *info, void *function) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *fields = describe_info(info);
    PyObject *result = fields ? PyObject_CallFunctionObjArgs(function, fields, NULL) : NULL;
    const int has_failed = !result;
    Py_XDECREF(fields);
    Py_XDECREF(result);
    PyGILState_Release(state);
    return has_failed;
}

/* Reaching a limit is no exception: the info tells of it. */
static PyObject *solve(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_conic *solver;
    berth_conic_solution solution;
    int warm_start;
    PyObject *monitor;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&pO", to_solver, &solver, to_address, &solution.x,
                          to_address, &solution.y, to_address, &solution.s, &warm_start,
                          &monitor)) {
        return NULL;
    }
    solver->settings.monitor = monitor == Py_None ? NULL : call_monitor;
    solver->settings.monitor_context = monitor;
    berth_error error;
    berth_conic_info info = {.size = sizeof info};
    PyThreadState *thread = PyEval_SaveThread();
    const berth_status status = berth_conic_solve(solver, &solution, &info, warm_start, &error);
    PyObject *done = resume(thread, status == BERTH_NOT_CONVERGED ? BERTH_OK : status, &error);
    Py_XDECREF(done);
    return done ? describe_info(&info) : NULL;
}

static int to_function(PyObject *capsule, void *function) {
    return (*(void **)function = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))) != NULL;
}

static PyObject *lend_lapack(PyObject *module, PyObject *arguments) {
    (void)module;
    void *dsyevd;
    void *dsyrk;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_function, &dsyevd, to_function, &dsyrk)) {
        return NULL;
    }
    brt_lend_lapack(dsyevd, dsyrk);
    Py_RETURN_NONE;
}

PyMethodDef conic_methods[] = {
    {"conic_init", init, METH_VARARGS, NULL},         {"conic_update", update, METH_VARARGS, NULL},
    {"conic_set", set, METH_VARARGS, NULL},           {"conic_solve", solve, METH_VARARGS, NULL},
    {"lend_lapack", lend_lapack, METH_VARARGS, NULL}, {0}};
