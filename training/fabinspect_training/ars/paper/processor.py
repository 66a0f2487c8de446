"""Where the paper's networks are trained."""

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_arithmetic() -> torch.autocast:
    """bfloat16 where the processor has it, which is four times as fast for these networks."""
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if DEVICE.type == "cuda"
        else bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    )
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=native)
