/* The C structs' fields by name, so that a dict can fill one or be made from one. */
#ifndef BERTH_PYTHON_FIELDS_H
#define BERTH_PYTHON_FIELDS_H

#define Py_LIMITED_API 0x03090000
#include <Python.h>

#include <berth/conic.h>

#include <stdbool.h>

/* Pointers are given as addresses, enumerators as numbers, and text as bytes, which stay the
 * dict's. A field that is absent or None is left as it is. */
bool fill_matrix(PyObject *dict, berth_matrix *matrix);
bool fill_options(PyObject *dict, berth_options *options);
bool fill_solve_options(PyObject *dict, berth_solve_options *options);
bool fill_cone(PyObject *dict, berth_conic_cone *cone);
bool fill_settings(PyObject *dict, berth_conic_settings *settings);

PyObject *describe_statistics(const berth_statistics *statistics);
PyObject *describe_info(const berth_conic_info *info);

#endif
