/* Scaling B's columns, and finding its rows' sizes, so that neither the units of the unknowns nor
 * the weights of the equations decide the rank. */
#include "sparse/factor/qr/state.h"

static double power_below(double size) {
    return isnormal(size) ? ldexp(1, ilogb(size)) : 1;
}

static double largest_in_row(const brt_qr *qr, int32_t row, const double *units) {
    double largest = 0;
    BRT_EACH_QR_ENTRY (e, qr, row) {
        const double size = magnitude(qr->values[e]) * units[qr->pattern->rows[e]];
        largest = size > largest ? size : largest;
    }
    return largest;
}

/* How far the entries lie below the largest of their rows, in doublings. */
static double spread(const brt_qr *qr, const double *units) {
    double sum = 0;
    for (int32_t row = 0; row < qr->tall; row++) {
        const double reciprocal = 1 / largest_in_row(qr, row, units);
        double product = 1;
        BRT_EACH_QR_ENTRY (e, qr, row) {
            const double size = magnitude(qr->values[e]) * units[qr->pattern->rows[e]] * reciprocal;
            product *= size > 0x1p-500 ? size : 1;
            if (product < 0x1p-500) {
                sum += 500;
                product *= 0x1p500;
            }
        }
        sum -= logb(product);
    }
    return sum;
}

/* M's columns are scaled already, which undoes their units but mistakes a heavy row for them. So
 * the rows' sizes come from M or from the caller's own matrix, whichever has the more even rows.
 * Returns the smallest. */
static double size_rows(brt_qr *qr) {
    double *ones = qr->scales;
    double *undone = qr->sizes;
    for (int32_t u = qr->tall; u < qr->pattern->n; u++) {
        ones[u] = 1;
        undone[u] = qr->given_scales[qr->tall] / qr->given_scales[u];
    }
    const double *units = spread(qr, undone) < spread(qr, ones) ? undone : ones;
    double smallest = INFINITY;
    for (int32_t row = 0; row < qr->tall; row++) {
        const double largest = largest_in_row(qr, row, units);
        qr->sizes[row] = power_below(largest);
        smallest = largest > 0 && largest < smallest ? largest : smallest;
    }
    return power_below(smallest);
}

/* Each column gets a norm near one, with T's rows divided by their sizes. Damping that is lost
 * beside the lightest of those adds no rank. */
static void scale_columns(brt_qr *qr, double lightest) {
    const brt_pattern *pattern = qr->pattern;
    for (int32_t u = qr->tall; u < pattern->n; u++) {
        qr->scales[u] = 0;
    }
    for (int32_t row = 0; row < qr->tall; row++) {
        const double reciprocal = 1 / qr->sizes[row];
        BRT_EACH_QR_ENTRY (e, qr, row) {
            const double size = magnitude(qr->values[e]) * reciprocal;
            qr->scales[pattern->rows[e]] += size * size;
        }
    }
    for (int32_t u = qr->tall; u < pattern->n; u++) {
        const double damping = sqrt(magnitude(qr->values[pattern->colptr[u]]));
        qr->values[pattern->colptr[u]] = from_real(damping);
        qr->scales[u] =
            1 / power_below(qr->scales[u] > 0 ? sqrt(qr->scales[u]) : damping / lightest);
        qr->sizes[u] = fmax(damping * qr->scales[u], lightest);
    }
}

void brt_qr_scale(brt_qr *qr) {
    for (int32_t row = 0; row < qr->tall; row++) {
        qr->scales[row] = 1 / sqrt(magnitude(qr->values[qr->pattern->colptr[row]]));
        BRT_EACH_QR_ENTRY (e, qr, row) {
            qr->values[e] = conjugate_if(1, qr->values[e]) * qr->scales[row];
        }
    }
    scale_columns(qr, size_rows(qr));
    for (int32_t row = 0; row < qr->pattern->n; row++) {
        BRT_EACH_QR_ENTRY (e, qr, row) {
            qr->values[e] *= qr->scales[qr->pattern->rows[e]];
        }
    }
}
