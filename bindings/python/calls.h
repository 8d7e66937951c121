/* What the module's functions share: calling the library without the interpreter's lock. */
#ifndef BERTH_PYTHON_CALLS_H
#define BERTH_PYTHON_CALLS_H

#include "fields.h"

/* An exception from a signal's handler cancels the call, and stays set. */
berth_progress check_signals;

PyObject *raise_error(const berth_error *error);

/* Takes back the interpreter's lock after a call, and gives its None or its exception. */
PyObject *resume(PyThreadState *thread, berth_status status, const berth_error *error);

/* From a berth._memory.Memory. An exception in it fails the call, and stays set. */
berth_gpu_allocator allocator_of(PyObject *memory);

/* A converter for PyArg_Parse. */
int to_address(PyObject *number, void *address);

extern PyMethodDef array_methods[];
extern PyMethodDef conic_methods[];
extern PyMethodDef xla_methods[];

#endif
