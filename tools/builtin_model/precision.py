"""bfloat16 where the hardware has it. Emulated, it makes a training step ten times as slow."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_NATIVE = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16", "bf16")))


def for_layers(device_type: str = "cpu") -> torch.autocast:
    return torch.autocast(device_type, torch.bfloat16, enabled=device_type != "cpu" or _NATIVE)


def for_optimisers(device: torch.device) -> AbstractContextManager[Any]:
    return _InFloat32() if device.type == "cpu" and not _NATIVE else nullcontext()


class _InFloat32(TorchFunctionMode):
    """Muon makes a bfloat16 copy of each update, and has no setting for it."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (torch.clone if func is torch.Tensor.bfloat16 else func)(*args, **kwargs or {})
