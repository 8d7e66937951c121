/* What Python would be slow to learn of an array, or could not. */
#include "calls.h"

#include "sparse/matrix/entries.h"

/* The start of NumPy's PyArrayInterface. */
typedef struct {
    int two;
    int dimensions;
    char kind;
    int item_bytes;
    int flags;
    Py_ssize_t *shape;
    Py_ssize_t *strides;
    void *data;
} numpy_array;

/* DLPack's DLTensor, with which a DLManagedTensor starts. */
typedef struct {
    char *data;
    int32_t device_type;
    int32_t device_index;
    int32_t dimensions;
    uint8_t type_code;
    uint8_t type_bits;
    uint16_t type_lanes;
    int64_t *shape;
    int64_t *strides; /* in items; NULL for rows that lie one after another */
    uint64_t byte_offset;
} dlpack_array;

static PyObject *host_address(PyObject *module, PyObject *array) {
    (void)module;
    static PyObject *name;
    name = name ? name : PyUnicode_InternFromString("__array_struct__");
    PyObject *capsule = name ? PyObject_GetAttr(array, name) : NULL;
    const numpy_array *view = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    PyObject *address = view ? PyLong_FromVoidPtr(view->data) : NULL;
    Py_XDECREF(capsule);
    return address;
}

static bool is_stored_by_columns(const dlpack_array *view) {
    int64_t items = 1;
    bool is_so = true;
    for (int d = 0; d < view->dimensions; d++) {
        is_so &= view->shape[d] == 1 || (view->strides ? view->strides[d] : 1) == items;
        items *= view->shape[d];
    }
    return is_so || items == 0;
}

/* The address, the type, the shape, and whether it is stored by columns. The capsule is not used
 * up, so it goes on owning the array. */
static PyObject *read_dlpack(PyObject *module, PyObject *capsule) {
    (void)module;
    const dlpack_array *view = PyCapsule_GetPointer(capsule, "dltensor");
    PyObject *shape = view ? PyTuple_New(view->dimensions) : NULL;
    for (int d = 0; shape && d < view->dimensions; d++) {
        PyObject *length = PyLong_FromLongLong(view->shape[d]);
        if (!length || PyTuple_SetItem(shape, d, length) < 0) {
            Py_CLEAR(shape);
        }
    }
    return shape ? Py_BuildValue("K(ii)NN", (uintptr_t)view->data + view->byte_offset,
                                 view->type_lanes == 1 ? view->type_code : -1, view->type_bits,
                                 shape, PyBool_FromLong(is_stored_by_columns(view)))
                 : NULL;
}

/* The one side of the diagonal that has entries, or BERTH_BOTH. The starts are not yet checked. */
static PyObject *find_triangle(PyObject *module, PyObject *fields) {
    (void)module;
    berth_matrix m = {0};
    if (!fill_matrix(fields, &m)) {
        return NULL;
    }
    int sides = 0;
    for (int64_t k = 0, line = 0; k < m.entries && sides != (BERTH_LOWER | BERTH_UPPER); k++) {
        if (m.layout == BERTH_TRIPLETS) {
            line = brt_index_at(m.column_indices, m.index_bits, k);
        }
        while (m.layout != BERTH_TRIPLETS && brt_index_at(m.starts, m.index_bits, line + 1) <= k) {
            line++;
        }
        const int64_t across = brt_index_at(m.indices, m.index_bits, k);
        if (across != line) {
            sides |= (across > line) == (m.layout == BERTH_CSR) ? BERTH_UPPER : BERTH_LOWER;
        }
    }
    return PyLong_FromLong(sides == (BERTH_LOWER | BERTH_UPPER) ? BERTH_BOTH : sides);
}

PyMethodDef array_methods[] = {{"host_address", host_address, METH_O, NULL},
                               {"read_dlpack", read_dlpack, METH_O, NULL},
                               {"find_triangle", find_triangle, METH_O, NULL},
                               {0}};
