"""The full-size small model with random weights, saved once in each way that users have it."""

import shutil
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import aurora
import pytest
import torch
from safetensors.torch import save_file

from peer import models
from peer.weather import Layout

Weights = dict[str, torch.Tensor]


def in_old_layout(weights: Weights) -> Weights:
    """As published: a prefix, and one embedding and one head for all the variables of a kind."""
    rest, layout = dict(weights), Layout()
    kinds = {"surf": (layout.surface, layout.statics), "atmos": (layout.upper_air, ())}
    for kind, (predicted, fixed) in kinds.items():
        embeds = f"encoder.{kind}_token_embeds"
        parts = [rest.pop(f"{embeds}.weights.{name}") for name in predicted + fixed]
        rest[f"{embeds}.weight"] = torch.cat(parts, 1)
        for role in ("weight", "bias"):
            parts = [rest.pop(f"decoder.{kind}_heads.{name}.{role}") for name in predicted]
            rest[f"decoder.{kind}_head.{role}"] = torch.stack(parts, 1).flatten(0, 1)
    return OrderedDict((f"net.{name}", tensor) for name, tensor in rest.items())


@pytest.fixture(scope="session")
def weights() -> Weights:
    return models.random_model("small").state_dict()


@pytest.fixture(scope="session")
def checkpoints(
    weights: Weights, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[dict[str, Path]]:
    folder = tmp_path_factory.mktemp("weights")
    paths = {
        "old": folder / "aurora-0.25-small-pretrained.ckpt",
        "new": folder / "new.ckpt",
        "safetensors": folder / "model.safetensors",
    }
    torch.save(in_old_layout(weights), paths["old"])
    torch.save(weights, paths["new"])
    save_file(weights, paths["safetensors"])
    yield paths
    shutil.rmtree(folder)


@pytest.fixture
def oracle(weights: Weights) -> aurora.Aurora:
    """A model of its own for each test, over the shared weights."""
    return models.with_weights("small", weights)


@pytest.fixture
def folder(tmp_path: Path) -> Iterator[Path]:
    """Unlike `tmp_path` it is not kept, as it may hold gigabytes."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture(autouse=True)
def oracle_on_the_cpu() -> Iterator[None]:
    """Where the package sees a GPU, its `autocast=True` does nothing on the CPU."""
    with mock.patch("torch.cuda.is_available", return_value=False):
        yield
