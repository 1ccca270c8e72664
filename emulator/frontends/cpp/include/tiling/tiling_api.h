#include "tiling/high_level.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/matmul_tiling.h"
