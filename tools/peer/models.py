"""The package's models by our preset names, with random weights and plain LoRA layers."""

import fnmatch
import math
from collections.abc import Iterable
from typing import Any
from unittest import mock

import aurora
import torch
from torch import nn

CLASSES: dict[str, type[aurora.Aurora]] = {
    "small": aurora.AuroraSmallPretrained,
    "large": aurora.AuroraPretrained,
    "large-finetuned": aurora.Aurora,
    "large-12h": aurora.Aurora12hPretrained,
    "large-0.1": aurora.AuroraHighRes,
}

TARGET_PATTERNS = {
    "attention": ["attn.qkv", "attn.proj"],
    "mlp": ["mlp.fc1", "mlp.fc2"],
    "backbone": ["backbone.*"],
    "all-linear": ["*"],
}


def empty_model(preset: str, **options: Any) -> aurora.Aurora:
    """A model whose matrices are not initialised, which saves seconds."""
    with (
        mock.patch.object(nn.Linear, "reset_parameters"),
        mock.patch("aurora.model.util.trunc_normal_"),
    ):
        return CLASSES[preset](**options).eval()


def random_model(preset: str, seed: int = 0, **options: Any) -> aurora.Aurora:
    """A frozen model in which every weight matters.

    The package starts its modulations at zero, which switches every Swin block off, and its biases
    and gains at values that would hide their misuse.
    """
    model = empty_model(preset, **options).requires_grad_(False)
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        mean, deviation = 0.0, 0.02
        if "ln_modulation" in name and name.endswith("bias"):
            deviation = 0.25
        elif parameter.dim() == 1:
            mean, deviation = float(name.endswith("weight")), 0.1
        elif "token_embeds" in name or "atmos_latents" in name:
            deviation = 0.1
        parameter.normal_(mean, deviation, generator=generator)
    return model


def with_weights(preset: str, weights: dict[str, torch.Tensor], **options: Any) -> aurora.Aurora:
    """A frozen model that shares these tensors."""
    model = empty_model(preset, **options)
    model.load_state_dict(weights, assign=True)
    return model.requires_grad_(False)


class LoraLinear(nn.Module):
    def __init__(self, base: nn.Linear, rank: int, alpha: float) -> None:
        super().__init__()
        bound = 1 / math.sqrt(base.in_features)
        self.base = base
        self.a = nn.Parameter(torch.empty(rank, base.in_features).uniform_(-bound, bound))
        self.b = nn.Parameter(torch.zeros(base.out_features, rank))
        self.scale = alpha / rank

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        thin = nn.functional.linear(x, self.a) * self.scale
        return self.base(x) + nn.functional.linear(thin, self.b)


def add_lora(
    model: nn.Module, targets: Iterable[str], rank: int = 16, alpha: float = 4
) -> dict[str, LoraLinear]:
    """Adapts the linear layers that `targets` names, and returns them by module name."""
    patterns = [pattern for target in targets for pattern in TARGET_PATTERNS.get(target, [target])]
    layers = {
        name: LoraLinear(module, rank, alpha)
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear)
        and any(fnmatch.fnmatchcase(f".{name}", f"*.{pattern}") for pattern in patterns)
    }
    for name, layer in layers.items():
        model.set_submodule(name, layer)
    return layers
