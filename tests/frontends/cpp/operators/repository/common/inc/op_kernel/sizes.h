constexpr int FLOATS_PER_BLOCK = 8;
