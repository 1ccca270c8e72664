"""The products of the vendor's support tables, by the names that `--arch` takes."""

ASCEND_950 = "Ascend950PR_9599"
A3 = "Ascend910_9391"
A2 = "Ascend910B4"
ATLAS_200I = "dav-3002"
INFERENCE = "dav-2002"
INFERENCE_VECTOR = "dav-2002-vec"
TRAINING = "dav-1001"

PRODUCTS = (ASCEND_950, A3, A2, ATLAS_200I, INFERENCE, INFERENCE_VECTOR, TRAINING)


def refusal(is_supported):
    return [] if is_supported else ["not-on-arch"]
