/* value.h: the text of a flag as an argument's value. Only its form is checked; the daemon does the rest. */
#pragma once

#include "client/cli/cli.h"

/* nullptr after saying what is wrong. */
json_t *value_parse(const struct cli_flag *flag, const char *text);
/* JSON, or the JSON in a file if the text is @FILE. */
json_t *value_parse_json(const char *flag, const char *text);
