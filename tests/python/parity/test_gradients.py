"""The training objective and its gradients are those that PyTorch finds through the package."""

import pytest
import torch
from torch.nn.utils import parameters_to_vector

from parity.harness import FAST_FORMS, FOUR_LEVELS, make_weather, probe
from peer import models
from peer.weather import Layout

DEFAULT = ["attention", "mlp"]


def trained_tensors(oracle, targets):
    """By the probe's names. B is not zero, or A would get no gradient."""
    if not targets:
        return dict(oracle.requires_grad_(True).named_parameters())
    torch.manual_seed(0)
    tensors = {}
    for name, layer in models.add_lora(oracle, targets).items():
        torch.nn.init.normal_(layer.b, std=0.05)
        tensors |= {f"{name}.a": layer.a, f"{name}.b": layer.b}
    return tensors


def move_targets_off_the_kink(weather, forecast, starts):
    """Where a forecast meets its target, rounding alone would decide the gradient's sign."""
    margin = 1e-3 * weather.layout.scales()
    for start, states in zip(starts, forecast.detach(), strict=True):
        targets = weather.values[start + 1 :][: len(states)]
        targets += 2 * margin * ((targets - states).abs() < margin)


@pytest.mark.parametrize(
    ("targets", "shape", "layout", "starts", "steps"),
    [
        pytest.param(DEFAULT, (64, 80), Layout(), [1], 2, id="default-64-by-80"),
        pytest.param(DEFAULT, (12, 12), FOUR_LEVELS, [1, 6], 3, id="default-small-grid"),
        pytest.param(["all-linear"], (28, 52), FOUR_LEVELS, [1, 6], 3, id="all-linear-odd"),
        pytest.param(["all-linear"], (12, 12), Layout(), [1], 2, id="all-linear-small-grid"),
        pytest.param([], (28, 52), FOUR_LEVELS, [1, 6], 3, id="none-odd"),
        pytest.param([], (64, 80), Layout(), [1], 1, id="none-64-by-80"),
    ],
)
def test_gradients(targets, shape, layout, starts, steps, checkpoints, oracle, folder):
    weather = make_weather(shape, layout, times=starts[-1] + steps + 1)
    trained = trained_tensors(oracle, targets)
    forecast = weather.forecast(oracle, starts, steps)
    move_targets_off_the_kink(weather, forecast, starts)
    loss = weather.loss(forecast, starts)
    loss.backward()

    factors = {name: tensor.detach() for name, tensor in trained.items()} if targets else {}
    options = {"checkpoint": checkpoints["old"], "targets": targets, "steps": steps}
    options["recompute"] = steps == 3 and bool(targets)  # It must change no gradient.
    ours = probe("gradients", folder, weather, starts, factors, **options)

    assert ours.pop("loss").item() == pytest.approx(loss.item(), rel=1e-5)
    assert ours.keys() == trained.keys()
    errors = {
        name: ((ours[name] - tensor.grad).norm() / tensor.grad.norm()).item()
        for name, tensor in trained.items()
    }
    print(f"{len(errors)} tensors, largest relative error {max(errors.values()):.1e}")
    assert {name: error for name, error in errors.items() if not error < 1e-3} == {}


def test_fast_gradients_are_no_coarser_than_autocast(checkpoints, oracle, folder):
    weather = make_weather((28, 52), times=4)
    trained = trained_tensors(oracle, DEFAULT)

    def oracle_gradients(autocast):
        oracle.autocast_backbone = autocast
        loss = weather.loss(weather.forecast(oracle, [1], 2), [1])
        return torch.autograd.grad(loss, list(trained.values()))

    exact = parameters_to_vector(oracle_gradients(False))

    def error(gradients):
        return ((parameters_to_vector(gradients) - exact).norm() / exact.norm()).item()

    theirs = error(oracle_gradients(True))
    factors = {name: tensor.detach() for name, tensor in trained.items()}
    options = {"checkpoint": checkpoints["old"], "targets": DEFAULT, "steps": 2}
    for name, form in FAST_FORMS.items():
        gradients = probe("gradients", folder, weather, [1], factors, **options, **form)
        ours = error(gradients[key] for key in trained)
        print(f"{name}: relative error {ours:.1e}; autocast: {theirs:.1e}")
        assert ours <= 1.5 * theirs
