constexpr float QUOTIENT = 1.0f / DIVISOR;
int32_t Count();
