from math import inf

import pytest


@pytest.mark.parametrize(("product", "cubes"), [("Ascend950PR_9579", 28), ("Ascend950PR_9599", 36)])
def test_core_counts_and_each_spelling_of_saturation(check, product, cubes):
    outcome = check("overflow.asc", arch=product)
    assert outcome.codes == []
    assert outcome.numbers == [cubes, 2 * cubes, inf, 65504, inf, 65504, 65504]
