#include "register/tilingdata_base.h"

namespace optiling {
constexpr uint32_t PAIR = 2;
constexpr uint32_t STEPS = PAIR * 1;

BEGIN_TILING_DATA_DEF(Amounts)
TILING_DATA_FIELD_DEF_ARR(float, STEPS, steps);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(AmountsOp, Amounts)

BEGIN_TILING_DATA_DEF(ShiftTiling)
TILING_DATA_FIELD_DEF(uint32_t, blocks);
TILING_DATA_FIELD_DEF_STRUCT(Amounts, amounts);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(ForAnotherProduct)
TILING_DATA_FIELD_DEF_STRUCT(OfAnotherOperator, borrowed);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(Envelope)
TILING_DATA_FIELD_DEF(uint8_t, kind);
TILING_DATA_FIELD_DEF_STRUCT(Mc2Msg, message);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ShiftV2, ShiftTiling)
}  // namespace optiling
