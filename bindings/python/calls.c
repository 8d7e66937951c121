#include "calls.h"

#include "os/clock.h"

/* Taking the interpreter's lock may mean waiting for another thread. */
enum { MS_BETWEEN_SIGNAL_CHECKS = 50 };

static _Thread_local double next_signal_check;

int check_signals(const char *phase, double done, void *context) {
    (void)phase, (void)done, (void)context;
    if (brt_now_ms() < next_signal_check) {
        return 0;
    }
    PyGILState_STATE state = PyGILState_Ensure();
    int interrupted = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    PyGILState_Release(state);
    next_signal_check = interrupted ? 0 : brt_now_ms() + MS_BETWEEN_SIGNAL_CHECKS;
    return interrupted;
}

PyObject *raise_error(const berth_error *error) {
    PyObject *errors = PyErr_Occurred() ? NULL : PyImport_ImportModule("berth._errors");
    if (errors) {
        Py_XDECREF(PyObject_CallMethod(errors, "fail", "sy", berth_status_name(error->status),
                                       error->message));
        Py_DECREF(errors);
    }
    return NULL;
}

PyObject *resume(PyThreadState *thread, berth_status status, const berth_error *error) {
    PyEval_RestoreThread(thread);
    return status || PyErr_Occurred() ? raise_error(error) : Py_BuildValue("");
}

static void *allocate(int64_t bytes, void *stream, void *memory) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *address = PyErr_Occurred() ? NULL
                                         : PyObject_CallMethod(memory, "allocate", "LK",
                                                               (long long)bytes, (uintptr_t)stream);
    void *array = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    PyGILState_Release(state);
    return array;
}

static void release(void *array, int64_t bytes, void *stream, void *memory) {
    (void)bytes, (void)stream;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *pending[3];
    PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
    Py_XDECREF(PyObject_CallMethod(memory, "pop", "K", (uintptr_t)array));
    PyErr_Restore(pending[0], pending[1], pending[2]);
    PyGILState_Release(state);
}

berth_gpu_allocator allocator_of(PyObject *memory) {
    return (berth_gpu_allocator){allocate, release, memory};
}

int to_address(PyObject *number, void *address) {
    void *value = PyLong_AsVoidPtr(number);
    memcpy(address, &value, sizeof value);
    return value || !PyErr_Occurred();
}
