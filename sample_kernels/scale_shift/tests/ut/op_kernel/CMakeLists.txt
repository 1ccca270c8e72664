AddOpTestCase(scale_shift "ascend910B1" "")
