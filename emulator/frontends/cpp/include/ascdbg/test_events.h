// Tells twin.py which test is running.
#pragma once
#include <string.h>

#include "ascdbg/forward.h"

namespace ascdbg::twin {

// A finding or a crash may end the program. It is then started again, for the tests that are left.
inline uint32_t TestsDone() ASCDBG_RETURNS(uint32_t)
inline void TestBegan(uint32_t left, const char* name) { ascdbg_forward(nullptr, 0, name, strlen(name)); }
inline void TestEnded() ASCDBG_FORWARD

}  // namespace ascdbg::twin
