"""`australis forecast` in fp32 gives the package's forecast."""

import functools
import os
from pathlib import Path
from unittest import mock

import aurora
import pytest
import torch
from aurora.model.swin3d import Swin3DTransformerBlock

from parity.harness import (
    FOUR_LEVELS,
    STEPS,
    TOLERANCE,
    Project,
    as_written,
    assert_agree,
    distance,
    make_weather,
)
from parity.real_data import norway
from peer import models
from peer.weather import Layout


def check(project, oracle, starts, *overrides):
    weather = project.weather
    expected = as_written(weather.forecast(oracle, starts, STEPS), weather.layout)
    ours = project.forecast(starts, f"forecast.batch_size={len(starts)}", *overrides)
    assert_agree(ours, expected, weather.layout)


# Windows are 6 by 12 patches of 4 cells, and shift only along a side that is longer than that.
@pytest.mark.parametrize(
    ("shape", "layout", "starts", "checkpoint"),
    [
        pytest.param((64, 80), Layout(), [1], "old", id="64-by-80"),
        pytest.param((28, 52), FOUR_LEVELS, [1, 2], "new", id="odd-patch-counts"),
        pytest.param((12, 12), Layout(), [1, 2], "safetensors", id="smaller-than-a-window"),
        pytest.param((108, 12), FOUR_LEVELS, [1], "old", id="rows-shift-at-every-scale"),
        pytest.param((12, 204), FOUR_LEVELS, [1], "old", id="columns-shift-at-every-scale"),
    ],
)
def test_grid(shape, layout, starts, checkpoint, checkpoints, oracle, folder):
    check(Project(folder, make_weather(shape, layout), checkpoints[checkpoint]), oracle, starts)


def test_subset_of_variables_and_levels_before_1970(checkpoints, oracle, folder):
    layout = Layout(("10v", "msl"), ("u", "t", "q"), ("z", "slt"), (100, 600, 925))
    weather = make_weather((16, 20), layout, year=1950)
    check(Project(folder, weather, checkpoints["old"]), oracle, [1])


def test_box_across_greenwich(checkpoints, oracle, folder):
    weather = make_weather((16, 28), corner=(8, -4))
    with mock.patch.object(aurora.Metadata, "__post_init__"):  # It wants increasing longitudes.
        check(Project(folder, weather, checkpoints["old"]), oracle, [1])


def test_wrap_longitude_off(checkpoints, oracle, folder):
    weather = make_weather((12, 104))
    wrapped = weather.forecast(oracle, [1], 1)
    unwrapped = functools.partialmethod(Swin3DTransformerBlock.forward, warped=False)
    with mock.patch.object(Swin3DTransformerBlock, "forward", unwrapped):
        change = distance(weather.forecast(oracle, [1], 1), wrapped, weather.layout)
        assert change.largest > 3 * TOLERANCE
        project = Project(folder, weather, checkpoints["old"])
        check(project, oracle, [1], "model.wrap_longitude=false")


def test_real_weather(checkpoints, oracle, folder):
    check(Project(folder, norway(), checkpoints["old"]), oracle, [1])


def test_published_checkpoint(folder):
    if "AUSTRALIS_TEST_WEIGHTS" not in os.environ:
        pytest.skip("AUSTRALIS_TEST_WEIGHTS does not name aurora-0.25-small-pretrained.ckpt")
    checkpoint = Path(os.environ["AUSTRALIS_TEST_WEIGHTS"]).resolve()
    model = models.empty_model("small").requires_grad_(False)
    model.load_checkpoint_local(str(checkpoint))
    weather = norway() if "AUSTRALIS_TEST_DATA" in os.environ else make_weather((64, 80), Layout())
    check(Project(folder, weather, checkpoint), model, [1])


def test_the_comparison_would_notice_a_faulty_block(oracle):
    """An error of 10% in one layer of the first, the deepest or the last block must show."""
    weather = make_weather((12, 12))
    whole = weather.forecast(oracle, [1], 1)
    blocks = [module for module in oracle.modules() if isinstance(module, Swin3DTransformerBlock)]
    for block in (blocks[0], blocks[9], blocks[-1]):
        for layer in (block.attn.qkv, block.mlp.fc1):
            with layer.register_forward_hook(lambda _, __, output: output * 1.1):
                faulty = weather.forecast(oracle, [1], 1)
            assert distance(faulty, whole, weather.layout).largest > 3 * TOLERANCE


def test_old_layout_is_the_published_one(checkpoints, weights):
    assert len(torch.load(checkpoints["old"], mmap=True)) == 308
    model = models.empty_model("small")
    model.load_checkpoint_local(str(checkpoints["old"]))
    assert all(torch.equal(tensor, weights[name]) for name, tensor in model.state_dict().items())
