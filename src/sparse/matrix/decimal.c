#include "sparse/matrix/decimal.h"

#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXACT_DIGITS = 19,      /* fit in 64 bits */
    EXACT_POWER = 22,       /* the last power of ten that a double holds */
    EXACT_LONG_POWER = 27,  /* and that 64 bits of significand hold */
    DECIDING_DIGITS = 768,  /* later ones only break a tie */
    HUGE_EXPONENT = 1 << 24 /* beyond anything that a line's digits can offset */
};

static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *append_digits(const char *at, uint64_t *whole) {
    for (; is_digit(*at); at++) {
        *whole = *whole * 10 + (uint64_t)(*at - '0');
    }
    return at;
}

/* Fortran writes D for E, and drops the letter before three digits: 0.1-100. */
static const char *parse_exponent(const char *text, bool has_point, int *exponent) {
    bool has_letter = (*text | 0x20) == 'e' || (*text | 0x20) == 'd';
    const char *sign = text + has_letter;
    const char *digits = sign + (*sign == '-' || *sign == '+');
    const char *at = digits;
    int size = 0;
    for (; is_digit(*at); at++) {
        size = size < HUGE_EXPONENT ? size * 10 + (*at - '0') : size;
    }
    if (has_letter ? at == digits : !has_point || at - digits != 3) {
        return text;
    }
    *exponent += *sign == '-' ? -size : size;
    return at;
}

/* One operation on exact operands rounds correctly. So does rounding it again from a wider type,
 * unless the wide result lies just between two doubles. */
static bool scale_exactly(uint64_t whole, int exponent, double *value) {
    int power = abs(exponent);
    if (whole < UINT64_C(1) << DBL_MANT_DIG && power <= EXACT_POWER) {
        *value = exponent < 0 ? (double)whole / powers[power] : (double)whole * powers[power];
        return true;
    }
    if (LDBL_MANT_DIG < 64 || power > EXACT_LONG_POWER) {
        return false;
    }
    long double scale = (long double)powers[power / 2] * powers[power - power / 2];
    long double wide = exponent < 0 ? whole / scale : whole * scale;
    *value = (double)wide;
    long double opposite = wide + (wide - *value);
    return opposite == *value || opposite != (double)opposite;
}

/* Hands strtod the digits without a point, the one character that depends on the locale. */
static double scale_slowly(const char *digits, const char *end, int exponent) {
    char text[DECIDING_DIGITS + 16] = "0";
    int length = 1;
    for (; digits < end; digits++) {
        if (*digits == '.' || (*digits == '0' && length == 1)) {
            continue;
        }
        if (length <= DECIDING_DIGITS + 1) {
            text[length++] = *digits;
            continue;
        }
        exponent++;
        if (*digits != '0') {
            text[length - 1] = '1';
        }
    }
    snprintf(text + length, sizeof text - (size_t)length, "e%d", exponent);
    return strtod(text, NULL);
}

const char *brt_parse_decimal(const char *text, double *value) {
    const char *digits = text + (*text == '-' || *text == '+');
    uint64_t whole = 0;
    const char *point = append_digits(digits, &whole);
    bool has_point = *point == '.';
    const char *digits_end = has_point ? append_digits(point + 1, &whole) : point;
    int64_t count = digits_end - digits - has_point;
    if (count == 0) {
        return NULL;
    }
    int exponent = has_point ? (int)(point + 1 - digits_end) : 0;
    const char *end = parse_exponent(digits_end, has_point, &exponent);
    for (const char *at = digits; count > EXACT_DIGITS && (*at == '0' || *at == '.'); at++) {
        count -= *at == '0';
    }
    if (count > EXACT_DIGITS || !scale_exactly(whole, exponent, value)) {
        *value = scale_slowly(digits, digits_end, exponent);
    }
    *value = *text == '-' ? -*value : *value;
    return end;
}
