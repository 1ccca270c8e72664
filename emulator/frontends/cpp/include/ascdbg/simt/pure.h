// What `--enable-simt` does: every launch is one of threads, however few settings it gives.
#pragma once
#undef ASCDBG_LAUNCHER
#define ASCDBG_LAUNCHER ::ascdbg::simt::launch
