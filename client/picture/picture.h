/* picture.h: `check --draw`. Those that return bool have said what failed. */
#pragma once

#include "client/cli/cli.h"

extern const struct cli_flag picture_flags[];

/* Finds a mistake in those flags before anything is asked. */
bool picture_check_flags(const struct cli *cli);
/* Draws a check that had `explain`. */
bool picture_draw(struct cli *cli, json_t *arguments, json_t *verdict);
