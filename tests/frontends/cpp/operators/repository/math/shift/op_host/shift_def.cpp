class ShiftV2 : public OpDef {
    ShiftV2()
    {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_FLOAT});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_FLOAT});
        this->AICore().AddConfig("ascend950");
    }
};
OP_ADD(ShiftV2);
