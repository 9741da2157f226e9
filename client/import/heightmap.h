/* heightmap.h: the samples of a 16-bit RAW, PNG or SRTM file. */
#pragma once

#include "client/import/entry.h"

struct heightmap {
    size_t columns, rows;
    float *samples;    /* Row by row as in the file: metres for SRTM, else 0 to 65535. From malloc. */
    double spacing[2]; /* Between columns and between rows, where the format implies it; else zero. */
};

/* Heeds the entry's "columns" and "byte_order". */
struct heightmap heightmap_read(const struct entry *entry);
