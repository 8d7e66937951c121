/* A solver's whole life, for the tests that make an allocation or a device fail during it. */
#ifndef BERTH_TESTS_METHODS_LIVES_H
#define BERTH_TESTS_METHODS_LIVES_H

#include "toolbox/suite.h"

typedef struct {
    berth_matrix matrix; /* with the values of the whole batch */
    berth_options options;
    bool hides_values; /* from the analysis */
    bool is_definite;
    double damping;
    bool (*took_its_path)(const berth_solver *solver); /* after the first solve, or NULL */
} life;

enum { MOST_RESULTS = 4096 };

typedef struct {
    int count;
    double results[MOST_RESULTS];
    int refusals;
    char device[32]; /* at the end */
} life_story;

/* Each takes another path through the solver. They last until release_all. */
enum { HARD_LIVES = 13 };
life hard_life(int which);

/* Makes every call of the header that suits the system. One that is refused for lack of host memory
 * must work when it is made again, and any other failure fails the test. */
void live(const life *plan, life_story *story);

void assert_same_results(const life *plan, const life_story *story, const life_story *expected);

#endif
