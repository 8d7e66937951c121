#include "sparse/placement/survey.h"

void brt_survey_gpus(brt_survey *survey) {
    *survey = (brt_survey){.obstacle = "this build does not look for GPUs"};
}
