// Ascend C's basic API, as forwarders to the emulator.
#pragma once
#include "ascdbg/copies.h"
#include "ascdbg/cube.h"
#include "ascdbg/memory.h"
#include "ascdbg/sync.h"
#include "ascdbg/system.h"
#include "ascdbg/vector.h"
#include "c_api/asc_simd.h"
