"""The benchmark's tuned peer does the package's mathematics, and could run inside a CUDA graph."""

import copy

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from bench.worker import training_step
from parity.harness import assert_agree, make_weather
from peer import models
from peer.tuned import TunedModel

STARTS, STEPS = [1, 3], 2
WEATHER = make_weather((28, 52), times=6)


@pytest.fixture
def model():
    torch.manual_seed(0)
    depths = {"encoder_depths": (2, 1), "decoder_depths": (1, 2)}
    heads = {"encoder_num_heads": (2, 4), "decoder_num_heads": (4, 2), "num_heads": 2}
    model = models.random_model("small", embed_dim=32, **depths, **heads)
    for layer in models.add_lora(model, ["attention", "mlp"]).values():
        torch.nn.init.normal_(layer.b, std=0.05)
    return model


def gradients(model):
    return torch.cat(
        [tensor.grad.flatten() for tensor in model.parameters() if tensor.requires_grad]
    )


def test_matches_the_package_when_compiled(model):
    stock = copy.deepcopy(model)
    forecast = WEATHER.forecast(stock, STARTS, STEPS)
    loss = WEATHER.loss(forecast, STARTS)
    loss.backward()

    with TunedModel(model, WEATHER, STARTS, STEPS) as tuned:
        tuned.compile(backend="eager", fullgraph=True)
        tuned_loss = tuned.loss()
        tuned_loss.backward()
        # A compilation during a capture would break it.
        with torch.compiler.set_stance("fail_on_recompile"):
            assert_agree(torch.stack(tuned.forecast(), 1), forecast, WEATHER.layout)
    assert tuned_loss.item() == pytest.approx(loss.item(), rel=1e-5)
    assert (gradients(model) - gradients(stock)).norm() < 1e-2 * gradients(stock).norm()


class HostTraffic(TorchDispatchMode):
    """Lists the copies to the meta device. Reading a value back from it raises by itself."""

    def __init__(self):
        super().__init__()
        self.copies = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        tensors = [leaf for leaf in tree_leaves([args, kwargs, result]) if torch.is_tensor(leaf)]
        on_device = any(tensor.is_meta for tensor in tensors)
        from_host = any(tensor.is_cpu and tensor.dim() > 0 for tensor in tensors)
        if on_device and (from_host or operator is torch.ops.aten.lift_fresh.default):
            self.copies.append(operator)
        return result


def test_neither_waits_for_the_device_nor_copies_to_it(model):
    model.to("meta", torch.bfloat16)
    with TunedModel(model, WEATHER, STARTS, STEPS) as tuned, HostTraffic() as traffic:
        tuned.loss().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        assert tuned.forecast()[-1].dtype == torch.float32
        assert traffic.copies == []
        torch.ones(2).to("meta")
        assert len(traffic.copies) == 1


def test_training_step_learns_in_bf16(model):
    with TunedModel(model.bfloat16(), WEATHER, STARTS, STEPS) as tuned:
        step = training_step(model, tuned.loss)
        assert step() > [step() for _ in range(3)][-1]
