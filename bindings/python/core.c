/* berth._core: <berth/sparse.h> on raw addresses. The Python side has checked the arrays. */
#include "calls.h"

#include "sparse/api/options.h"

#define CAPSULE "berth.solver"

static int to_solver(PyObject *capsule, void *solver) {
    return (*(berth_solver **)solver = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

/* The context is what must outlive the solver: its earlier factor's capsule, and its allocator. */
static void free_solver(PyObject *capsule) {
    berth_solver_free(PyCapsule_GetPointer(capsule, CAPSULE));
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

static PyObject *analyse(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *matrix_fields;
    PyObject *option_fields;
    PyObject *earlier;
    PyObject *memory;
    berth_matrix matrix = {0};
    berth_options options = {.size = sizeof options, .progress = check_signals};
    if (!PyArg_ParseTuple(arguments, "OOOO", &matrix_fields, &option_fields, &earlier, &memory) ||
        !fill_matrix(matrix_fields, &matrix) || !fill_options(option_fields, &options) ||
        (earlier != Py_None && !to_solver(earlier, &options.factor))) {
        return NULL;
    }
    const berth_gpu_allocator allocator = allocator_of(memory);
    options.allocator = memory == Py_None ? NULL : &allocator;
    berth_error error;
    berth_solver *solver;
    PyThreadState *thread = PyEval_SaveThread();
    PyObject *done = resume(thread, berth_analyse(&matrix, &options, &solver, &error), &error);
    PyObject *kept = done ? PyTuple_Pack(2, earlier, memory) : NULL;
    PyObject *capsule = kept ? PyCapsule_New(solver, CAPSULE, free_solver) : NULL;
    Py_XDECREF(done);
    if (capsule) {
        PyCapsule_SetContext(capsule, kept);
    } else {
        berth_solver_free(solver);
        Py_XDECREF(kept);
    }
    return capsule;
}

static PyObject *stream(PyObject *module, PyObject *capsule) {
    (void)module;
    berth_solver *solver;
    if (!to_solver(capsule, &solver)) {
        return NULL;
    }
    return PyLong_FromVoidPtr(solver->place.gpu ? brt_gpu_stream(solver->place.gpu) : NULL);
}

static PyObject *factors_in_graph(PyObject *module, PyObject *capsule) {
    (void)module;
    berth_solver *solver;
    return to_solver(capsule, &solver) ? PyBool_FromLong(solver->is_graphs_factor) : NULL;
}

/* A call that failed may have queued work too. Its status comes first. */
static berth_status wait_after(berth_status status, berth_solver *solver, berth_error *error) {
    berth_status waited =
        solver->place.gpu ? brt_gpu_wait(solver->place.gpu, status ? NULL : error) : BERTH_OK;
    return status ? status : waited;
}

static PyObject *factor(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_solver *solver;
    const void *values;
    int diagonal_only;
    int wait;
    if (!PyArg_ParseTuple(arguments, "O&O&pp", to_solver, &solver, to_address, &values,
                          &diagonal_only, &wait)) {
        return NULL;
    }
    berth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    berth_status status =
        diagonal_only ? berth_refactor_diagonal_as(solver, brt_type_of(solver), values, &error)
                      : berth_factor_as(solver, brt_type_of(solver), values, &error);
    return resume(thread, wait ? wait_after(status, solver, &error) : status, &error);
}

static PyObject *set_damping(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_solver *solver;
    const double *damping;
    long long count;
    if (!PyArg_ParseTuple(arguments, "O&O&L", to_solver, &solver, to_address, &damping, &count)) {
        return NULL;
    }
    berth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    return resume(thread, berth_set_damping(solver, damping, count, &error), &error);
}

/* Says whether the matrix was found singular. */
static PyObject *solve(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_solver *solver;
    PyObject *option_fields;
    int type;
    const void *b;
    void *x;
    long long count;
    int wait;
    berth_solve_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "O&OiO&O&Lp", to_solver, &solver, &option_fields, &type,
                          to_address, &b, to_address, &x, &count, &wait) ||
        !fill_solve_options(option_fields, &options)) {
        return NULL;
    }
    berth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    berth_status status = berth_solve_as(solver, &options, (berth_scalar)type, b, x, count, &error);
    PyObject *done = resume(thread, wait ? wait_after(status, solver, &error) : status, &error);
    berth_statistics s = {.size = sizeof s};
    berth_read_statistics(solver, &s, NULL);
    Py_XDECREF(done);
    return done ? PyBool_FromLong(s.singular) : NULL;
}

/* A whole life cycle, for a matrix that has its values. Says whether it was found singular. */
static PyObject *solve_once(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *matrix_fields;
    PyObject *option_fields;
    const double *b;
    double *x;
    long long count;
    berth_matrix matrix = {0};
    berth_options options = {.size = sizeof options, .progress = check_signals};
    if (!PyArg_ParseTuple(arguments, "OOO&O&L", &matrix_fields, &option_fields, to_address, &b,
                          to_address, &x, &count) ||
        !fill_matrix(matrix_fields, &matrix) || !fill_options(option_fields, &options)) {
        return NULL;
    }
    berth_error error;
    berth_solver *solver;
    berth_statistics s = {.size = sizeof s};
    PyThreadState *thread = PyEval_SaveThread();
    berth_status status = berth_analyse(&matrix, &options, &solver, &error);
    status = status ? status : berth_factor(solver, matrix.values, &error);
    status = status ? status : berth_solve(solver, b, x, count, &error);
    status = status ? status : berth_read_statistics(solver, &s, &error);
    berth_solver_free(solver);
    PyObject *done = resume(thread, status, &error);
    Py_XDECREF(done);
    return done ? PyBool_FromLong(s.singular) : NULL;
}

static PyObject *inertia(PyObject *module, PyObject *capsule) {
    (void)module;
    berth_solver *solver;
    berth_error error;
    int64_t counts[3];
    if (!to_solver(capsule, &solver)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    PyObject *done = resume(thread, berth_inertia(solver, 0, counts, &error), &error);
    if (!done) {
        return NULL;
    }
    Py_DECREF(done);
    return Py_BuildValue("LLL", (long long)counts[0], (long long)counts[1], (long long)counts[2]);
}

static PyObject *log_determinant(PyObject *module, PyObject *capsule) {
    (void)module;
    berth_solver *solver;
    berth_error error;
    berth_determinant found;
    if (!to_solver(capsule, &solver)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    PyObject *done = resume(thread, berth_log_determinant(solver, &found, &error), &error);
    Py_XDECREF(done);
    return done ? Py_BuildValue("ddd", found.sign[0], found.sign[1], found.logarithm) : NULL;
}

static PyObject *selected_inverse(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_solver *solver;
    void *values;
    void *diagonal;
    int wait;
    if (!PyArg_ParseTuple(arguments, "O&O&O&p", to_solver, &solver, to_address, &values, to_address,
                          &diagonal, &wait)) {
        return NULL;
    }
    berth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    berth_status status = berth_selected_inverse(solver, values, diagonal, &error);
    return resume(thread, wait ? wait_after(status, solver, &error) : status, &error);
}

static PyObject *schur_complement(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_solver *solver;
    void *complement;
    int wait;
    if (!PyArg_ParseTuple(arguments, "O&O&p", to_solver, &solver, to_address, &complement, &wait)) {
        return NULL;
    }
    berth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    berth_status status = berth_schur_complement(solver, complement, &error);
    return resume(thread, wait ? wait_after(status, solver, &error) : status, &error);
}

static PyObject *statistics(PyObject *module, PyObject *capsule) {
    (void)module;
    berth_solver *solver;
    berth_error error;
    berth_statistics s = {.size = sizeof s};
    if (!to_solver(capsule, &solver)) {
        return NULL;
    }
    return berth_read_statistics(solver, &s, &error) ? raise_error(&error)
                                                     : describe_statistics(&s);
}

static PyObject *save_ordering(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_solver *solver;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "O&y", to_solver, &solver, &path)) {
        return NULL;
    }
    berth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    return resume(thread, berth_save_ordering(solver, path, &error), &error);
}

static PyObject *read_permutation(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_solver *solver;
    void *order;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_solver, &solver, to_address, &order)) {
        return NULL;
    }
    berth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    return resume(thread, berth_read_permutation(solver, order, &error), &error);
}

static PyObject *read_incomplete_factor(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_solver *solver;
    double *values;
    double *diagonal;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", to_solver, &solver, to_address, &values, to_address,
                          &diagonal)) {
        return NULL;
    }
    berth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    return resume(thread, berth_read_incomplete_factor(solver, values, diagonal, &error), &error);
}

/* Only for a solver on the CPU with static pivots. */
static PyObject *read_factor(PyObject *module, PyObject *arguments) {
    (void)module;
    berth_solver *solver;
    brt_factor_copy to;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&O&", to_solver, &solver, to_address, &to.order,
                          to_address, &to.diagonal, to_address, &to.rows, to_address, &to.columns,
                          to_address, &to.values)) {
        return NULL;
    }
    berth_error error;
    if (!solver->has_factor) {
        brt_lacks_factor(&error);
        return raise_error(&error);
    }
    return brt_extract(solver, &to, &error) ? raise_error(&error) : PyLong_FromLongLong(to.count);
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyMethodDef methods[] = {
        {"analyse", analyse, METH_VARARGS, NULL},
        {"stream", stream, METH_O, NULL},
        {"factors_in_graph", factors_in_graph, METH_O, NULL},
        {"factor", factor, METH_VARARGS, NULL},
        {"set_damping", set_damping, METH_VARARGS, NULL},
        {"solve", solve, METH_VARARGS, NULL},
        {"solve_once", solve_once, METH_VARARGS, NULL},
        {"inertia", inertia, METH_O, NULL},
        {"log_determinant", log_determinant, METH_O, NULL},
        {"selected_inverse", selected_inverse, METH_VARARGS, NULL},
        {"schur_complement", schur_complement, METH_VARARGS, NULL},
        {"statistics", statistics, METH_O, NULL},
        {"save_ordering", save_ordering, METH_VARARGS, NULL},
        {"read_permutation", read_permutation, METH_VARARGS, NULL},
        {"read_incomplete_factor", read_incomplete_factor, METH_VARARGS, NULL},
        {"read_factor", read_factor, METH_VARARGS, NULL},
        {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "berth._core",
                                     .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddFunctions(module, array_methods) < 0 ||
                   PyModule_AddFunctions(module, conic_methods) < 0 ||
                   PyModule_AddFunctions(module, xla_methods) < 0 ||
                   PyModule_AddStringConstant(module, "version", berth_version()) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
