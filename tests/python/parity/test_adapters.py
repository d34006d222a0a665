"""What training, batching and the time zone must not change, and what other programs can load."""

import csv
import hashlib
import shutil

import peft
import pytest
import torch
from safetensors.torch import load_file

from parity.harness import (
    STEPS,
    TOLERANCE,
    Project,
    as_written,
    assert_agree,
    distance,
    make_weather,
    probe,
)
from peer import models

STARTS = [1, 2]
WEATHER = make_weather((12, 20), times=5)
LAYOUT = WEATHER.layout
# The period holds just the two samples, so every update sees both. Without validation, the last
# weights are kept even where they are worse than the first.
TRAINING = [
    "train.rollout_steps=2",
    "train.batch_size=2",
    "train.learning_rate=2e-3",
    "train.validation=none",
]


def digest(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").digest()


@pytest.fixture(scope="module")
def project(checkpoints, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    yield Project(folder, WEATHER, checkpoints["old"])
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def base_forecast(project):
    return project.forecast(STARTS, "forecast.batch_size=2")


def train(project, output, *overrides):
    project.run("train", f"output_dir={output}", *TRAINING, *overrides)
    return output / "adapter"


@pytest.fixture(scope="module")
def new_adapter(project):
    return train(project, project.output / "new", "train.max_steps=1", "train.learning_rate=0")


def test_new_adapter_changes_nothing(project, new_adapter, base_forecast):
    assert_agree(project.forecast(STARTS, adapter=new_adapter), base_forecast, LAYOUT)


def test_batch_of_two_equals_two_batches_of_one(project, base_forecast):
    assert distance(base_forecast[0], base_forecast[1], LAYOUT).rms > 30 * TOLERANCE
    assert_agree(project.forecast(STARTS, "forecast.batch_size=1"), base_forecast, LAYOUT)


def test_time_zone_changes_nothing(project, base_forecast):
    # Spelt out, so that it needs no zone files. Its clocks go forward between the two starts.
    zone = "NST3:30NDT,J85/18,J300"
    assert_agree(project.forecast(STARTS, TZ=zone), base_forecast, LAYOUT)


@pytest.mark.parametrize("targets", [["attention", "mlp"], []], ids=["default", "none"])
def test_training_leaves_the_base_unchanged(targets, checkpoints, folder):
    checkpoint = checkpoints["new"]
    before = digest(checkpoint)
    result = probe(
        "train", folder, WEATHER, STARTS, checkpoint=checkpoint, targets=targets, steps=2
    )
    assert torch.equal(result["base_after"], result["base_before"])
    assert distance(result["tuned"], result["base_before"], LAYOUT).rms > 30 * TOLERANCE
    assert digest(checkpoint) == before


def test_training_follows_pytorch(project, new_adapter, oracle, folder):
    """The same losses, update by update, as AdamW with clipping from the same first adapter."""
    train(project, folder / "run", "train.max_steps=4")
    first = load_file(new_adapter / "adapter_model.safetensors")
    for name, layer in models.add_lora(oracle, ["attention", "mlp"]).items():
        layer.a.data = first[f"base_model.model.{name}.lora_A.weight"].clone()
    trained = [tensor for tensor in oracle.parameters() if tensor.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=5e-6)

    with (folder / "run" / "metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    losses = []
    for row in rows:
        loss = WEATHER.loss(WEATHER.forecast(oracle, STARTS, 2), STARTS)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1)
        optimiser.param_groups[0]["lr"] = float(row["learning_rate"])
        optimiser.step()
        losses.append(loss.item())

    ours = [float(row["loss"]) for row in rows]
    print(f"losses {ours}, PyTorch's {losses}")
    assert losses[-1] < 0.99 * losses[0]
    assert ours == pytest.approx(losses, rel=1e-4)


@pytest.mark.parametrize(
    "lora",
    [
        "lora.targets=[attention, mlp]",
        "lora.targets=[all-linear]",
        "lora={rank: 4, targets: [qkv], trained: ['decoder.*_heads.*']}",
        "lora=none",
    ],
    ids=["default", "all-linear", "trained-heads", "none"],
)
def test_python_loads_what_we_trained(lora, project, base_forecast, oracle, folder):
    adapter = train(project, folder / "run", "train.max_steps=2", "train.warmup_steps=0", lora)
    ours = project.forecast(STARTS, adapter=adapter)
    assert distance(ours, base_forecast, LAYOUT).rms > 30 * TOLERANCE

    merged = folder / "merged.ckpt"
    project.run("merge", f"forecast.adapter={adapter}", "--out", merged)
    loaded = [models.empty_model("small")]
    loaded[0].load_checkpoint_local(str(merged))
    if lora != "lora=none":  # That has no low-rank layers, so it travels as a checkpoint alone.
        loaded.append(peft.PeftModel.from_pretrained(oracle, adapter).get_base_model())
    for model in loaded:
        with torch.no_grad():
            assert_agree(ours, as_written(WEATHER.forecast(model, STARTS, STEPS), LAYOUT), LAYOUT)
