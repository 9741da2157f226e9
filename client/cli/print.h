/* print.h: results as lines for people. */
#pragma once

#include "client/cli/cli.h"

/* One line for each of the points that `contains`, `locate` or `in_polygon` was asked about. */
void print_point_results(json_t *points, json_t *results);
