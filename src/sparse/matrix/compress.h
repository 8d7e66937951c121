/* From any of the caller's layouts to sorted lines: rows or columns, whichever it gave. */
#ifndef BERTH_SPARSE_MATRIX_COMPRESS_H
#define BERTH_SPARSE_MATRIX_COMPRESS_H

#include "sparse/matrix/matrix.h"

/* Each line gets its diagonal entry, and loses those that are not on `side`. Triplets become the
 * lines that `layout` names, and other layouts must be that one. The lines' value indices are their
 * sources, which may name `lists`. Free both after a failure too. */
berth_status brt_sort_entries(const berth_matrix *given, berth_layout layout, berth_triangle side,
                              int threads, brt_csr *lines, brt_duplicates *lists,
                              berth_error *error);

#endif
