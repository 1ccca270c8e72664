"""The libraries that a program may want, and that cannot run on the emulator."""

import re

HCCL_NAME = re.compile(r"(?:Get)?Hccl\w*|HCCL_\w+|Hcomm\w*|Mc2[A-Z]\w+|IbVerbs\w+")
"""What kernels use of it comes with `kernel_operator.h`, so no header gives them away."""

_HEADERS = {
    "HCCL": r"(?:.+/)?(?:hccl|hcomm?)/.+|(?:hccl|hcom)\w*\.h|(?:acl)?shmem\w*\.h",
    "the toolkit's libraries": (
        r"(?:aclnn|aclnnop|aclnn_kernels|opdev|exe_graph|ge|graph|register|platform|runtime|toolchain"
        r"|profiling|experiment|atb|mmpa|driver|torch_npu)/.+|aclnn_\w+\.h|ge_\w+\.h|all_ops\.h"
        r"|op_\w+_context_builder\.h"
    ),
}


def library_of(header: str) -> str | None:
    return next((name for name, form in _HEADERS.items() if re.fullmatch(form, header)), None)
