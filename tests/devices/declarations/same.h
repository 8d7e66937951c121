/* Each file here compiles only if our declarations agree with a vendor's header. */
#ifndef BERTH_TESTS_DECLARATIONS_SAME_H
#define BERTH_TESTS_DECLARATIONS_SAME_H

#include <stddef.h>

#pragma GCC diagnostic error "-Wcast-function-type"
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wpointer-sign"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define SAME_VALUE(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_SIZE(ours, theirs) SAME_VALUE(sizeof(ours), sizeof(theirs))
#define SAME_FIELD(ours, field, theirs, their_field)                  \
    SAME_VALUE(offsetof(ours, field), offsetof(theirs, their_field)); \
    SAME_SIZE(__typeof__(((ours *)0)->field), __typeof__(((theirs *)0)->their_field))

/* A value of each type in a list of parameters; none for (void). */
#define VALUE(type) (*(__typeof__(type) *)0)
#define WITHOUT_void
#define VALUE_IF_ANY(type, ...) __VA_OPT__(VALUE(type))
#define VALUES_1(a) VALUE_IF_ANY(a, WITHOUT_##a)
#define VALUES_2(a, ...) VALUE(a), VALUES_1(__VA_ARGS__)
#define VALUES_3(a, ...) VALUE(a), VALUES_2(__VA_ARGS__)
#define VALUES_4(a, ...) VALUE(a), VALUES_3(__VA_ARGS__)
#define VALUES_5(a, ...) VALUE(a), VALUES_4(__VA_ARGS__)
#define VALUES_6(a, ...) VALUE(a), VALUES_5(__VA_ARGS__)
#define VALUES_7(a, ...) VALUE(a), VALUES_6(__VA_ARGS__)
#define VALUES_8(a, ...) VALUE(a), VALUES_7(__VA_ARGS__)
#define VALUES_9(a, ...) VALUE(a), VALUES_8(__VA_ARGS__)
#define VALUES_10(a, ...) VALUE(a), VALUES_9(__VA_ARGS__)
#define VALUES_11(a, ...) VALUE(a), VALUES_10(__VA_ARGS__)
#define VALUES_12(a, ...) VALUE(a), VALUES_11(__VA_ARGS__)
#define VALUES_13(a, ...) VALUE(a), VALUES_12(__VA_ARGS__)
#define VALUES_14(a, ...) VALUE(a), VALUES_13(__VA_ARGS__)
#define FIFTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, chosen, ...) chosen
#define VALUES(...)                                                                             \
    FIFTEENTH(__VA_ARGS__, VALUES_14, VALUES_13, VALUES_12, VALUES_11, VALUES_10, VALUES_9,     \
              VALUES_8, VALUES_7, VALUES_6, VALUES_5, VALUES_4, VALUES_3, VALUES_2, VALUES_1, ) \
    (__VA_ARGS__)

#define SPELLED(name) #name
#define CALLED(name, ...) name(__VA_ARGS__)

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators, not expressions */

/* For a list of functions. The header must not rename the symbol that we look up, and the cast
 * checks the number and widths of the parameters. */
#define SAME_WIDTHS(result, name, parameters)                                          \
    _Static_assert(sizeof #name == sizeof SPELLED(name), "the header renames " #name); \
    extern __typeof__((result(*) parameters)name) cast_##name;

/* A call with our types checks what the pointers point to. */
#define SAME_POINTERS(result, name, parameters) \
    extern __typeof__(CALLED(name, VALUES parameters)) called_##name;

/* NOLINTEND(bugprone-macro-parentheses) */

#define SAME_FUNCTIONS(list) list(SAME_WIDTHS) list(SAME_POINTERS)

#endif
