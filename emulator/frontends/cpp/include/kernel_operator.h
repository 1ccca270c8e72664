// Ascend C's API, as forwarders to the emulator. Names that are not the vendor's end in an
// underscore, since programs bring all of the namespace into their own.
#pragma once
#include "ascdbg/copies.h"
#include "ascdbg/cube.h"
#include "ascdbg/cube_tiling.h"
#include "ascdbg/high_level_types.h"
#include "ascdbg/memory.h"
#include "ascdbg/std.h"
#include "ascdbg/sync.h"
#include "ascdbg/system.h"
#include "ascdbg/tiling.h"
#include "ascdbg/vector.h"
#include "c_api/asc_simd.h"

// These need every type above.
#include "ascdbg/generated/basic.h"
#include "ascdbg/high_level.h"
#include "ascdbg/internals.h"
#include "ascdbg/older_names.h"
#include "ascdbg/shorthands.h"
