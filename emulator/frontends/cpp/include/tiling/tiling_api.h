#include "tiling/platform/platform_ascendc.h"
#include "tiling/matmul_tiling.h"
