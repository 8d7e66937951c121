#ifndef BERTH_SPARSE_MATRIX_DECIMAL_H
#define BERTH_SPARSE_MATRIX_DECIMAL_H

/* Reads a decimal number as C or Fortran writes it, correctly rounded and in any locale. Returns
 * where it ends, or NULL if `text` starts with none. One that is too large gives an infinity. */
const char *brt_parse_decimal(const char *text, double *value);

#endif
