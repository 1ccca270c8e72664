#pragma once
#include <cstdint>

struct ScaleShiftTilingData {
    uint32_t total;       // elements, over all cores
    uint32_t tileLength;  // elements in a tile: a multiple of 8
    float scale;
    float shift;
};
