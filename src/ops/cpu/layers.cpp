// Linear layers and MLPs, as products on packed weights.
#include <ATen/ATen.h>

#include "australis/core/error.h"
#include "ops/cpu/amx.h"
#include "ops/cpu/fused.h"
#include "ops/cpu/instructions.h"
#include "ops/cpu/packing.h"
#include "ops/cpu/threads.h"

namespace australis::ops::cpu {
namespace {

using at::Tensor;

// Where two products follow each other, each thread takes this many rows through both, so that
// what passes between them stays in the cache.
constexpr int64_t kRowsPerThread = 384;

struct PackedLayer : Packed {
  Operand forward;
  Operand backward;
  Operand adapter_a;  // For x a^T.
  Operand adapter_b;  // For dy b.
};

// int16 stands in for the 16-bit floats that the CPU cannot multiply: it is as fast, and finer.
Arithmetic vector_arithmetic(const Layer& layer) {
  if (layer.format == Format::fp32) return Arithmetic::fp32;
  const bool native =
      layer.format == Format::bf16 && instruction_set() == InstructionSet::avx512_bf16;
  return native ? Arithmetic::bf16 : Arithmetic::int16;
}

Arithmetic weight_arithmetic(const Layer& layer) {
  const bool fits = layer.weight.size(0) % kAmxRun == 0 && layer.weight.size(1) % kAmxRun == 0;
  const bool amx = layer.format == Format::bf16 && instruction_set() == InstructionSet::amx;
  return amx && fits ? Arithmetic::amx : vector_arithmetic(layer);
}

Arithmetic backward_arithmetic(const Layer& layer) {
  const bool int8 = layer.int8_gradients && layer.format != Format::fp32 &&
                    instruction_set() == InstructionSet::avx2 &&
                    layer.weight.size(0) % kInt8Group == 0;
  return int8 ? Arithmetic::int8 : weight_arithmetic(layer);
}

const PackedLayer& packed(const Layer& layer) { return static_cast<PackedLayer&>(*layer.packed); }

const PackedLayer& packed_for_gradients(const Layer& layer) {
  if (!layer.differentiable) fail("A gradient reached a layer that was not packed for gradients.");
  return packed(layer);
}

Tensor empty_rows(const Tensor& x, const Operand& right, at::ScalarType type) {
  return at::empty({x.size(0), right.lines}, type);
}

template <typename Work>
void for_each_run(int64_t rows, Work work) {
  const int64_t runs = divide_up(rows, kRowsPerThread * thread_count());
  for (int64_t run = 0; run < runs; ++run) work(Range{0, rows}.part(run, runs, 48));
}

}  // namespace

void FusedKernels::pack(Layer& layer) const {
  if (!dynamic_cast<PackedLayer*>(layer.packed.get())) {
    layer.packed = std::make_shared<PackedLayer>();
  }
  auto& packed = static_cast<PackedLayer&>(*layer.packed);
  const auto adapter = layer.adapter.value_or(LowRank{});
  const auto base = layer.weight.detach().contiguous();
  packed.forward.arithmetic = weight_arithmetic(layer);
  packed.backward.arithmetic = backward_arithmetic(layer);
  pack_weight({view(base), view(adapter.a), view(adapter.b), static_cast<float>(adapter.scale)},
              packed.forward, layer.differentiable ? &packed.backward : nullptr);
  if (layer.adapter && layer.differentiable) {
    pack_rows(view(adapter.a), vector_arithmetic(layer), packed.adapter_a);
    pack_columns(view(adapter.b), vector_arithmetic(layer), packed.adapter_b);
  }
}

Tensor FusedKernels::linear(const Tensor& x, const Layer& layer, at::ScalarType type) const {
  const Operand& weight = packed(layer).forward;
  auto y = empty_rows(x, weight, type);
  multiply(view(x), weight, {.result = view(y), .bias = floats(layer.bias)});
  return y;
}

Tensor FusedKernels::input_gradient(const Tensor& dy, const Layer& layer) const {
  const Operand& weight = packed_for_gradients(layer).backward;
  auto dx = empty_rows(dy, weight, dy.scalar_type());
  multiply(view(dy), weight, {.result = view(dx)});
  return dx;
}

void FusedKernels::add_weight_gradient(const Tensor& dy, const Tensor& x, const Layer& layer,
                                       const Tensor& gradient) const {
  add_transposed_product(view(dy), view(x), vector_arithmetic(layer), 1, view(gradient));
}

void FusedKernels::add_adapter_gradients(const Tensor& dy, const Tensor& x, const Layer& layer,
                                         const Tensor& da, const Tensor& db) const {
  const auto& weights = packed_for_gradients(layer);
  const Arithmetic arithmetic = weights.adapter_a.arithmetic;
  const auto scale = static_cast<float>(layer.adapter->scale);
  Scratch x_room;
  Scratch dy_room;
  for_each_run(x.size(0), [&](Range rows) {
    const Matrix wide_x = view(x).rows_in(rows);
    const Matrix wide_dy = view(dy).rows_in(rows);
    const Matrix thin_x = x_room.shape(rows.size(), weights.adapter_a.lines);
    const Matrix thin_dy = dy_room.shape(rows.size(), weights.adapter_b.lines);
    multiply(wide_dy, weights.adapter_b, {.result = thin_dy});
    multiply(wide_x, weights.adapter_a, {.result = thin_x});
    add_transposed_product(thin_dy, wide_x, arithmetic, scale, view(da));
    add_transposed_product(wide_dy, thin_x, arithmetic, scale, view(db));
  });
}

MlpResult FusedKernels::mlp(const Tensor& x, const Layer& first, const Layer& second,
                            bool keep) const {
  const Operand& up = packed(first).forward;
  const Operand& down = packed(second).forward;
  MlpResult result{empty_rows(x, down, x.scalar_type()),
                   keep ? empty_rows(x, up, x.scalar_type()) : Tensor()};
  Scratch room;
  for_each_run(x.size(0), [&](Range rows) {
    const Matrix hidden = room.shape(rows.size(), up.lines, view(x).element);
    multiply(view(x).rows_in(rows), up,
             {.step = Step::gelu,
              .result = view(result.before_gelu).rows_in(rows),
              .activated = hidden,
              .bias = floats(first.bias)});
    multiply(hidden, down,
             {.result = view(result.output).rows_in(rows), .bias = floats(second.bias)});
  });
  return result;
}

GeluGradient FusedKernels::gelu_gradient(const Tensor& dy, const Layer& second,
                                         const Tensor& before_gelu, bool activated) const {
  GeluGradient gradient{at::empty_like(before_gelu),
                        activated ? at::empty_like(before_gelu) : Tensor()};
  multiply(view(dy), packed_for_gradients(second).backward,
           {.step = Step::gelu_gradient,
            .result = view(gradient.before_gelu),
            .input = view(before_gelu),
            .activated = view(gradient.activated)});
  return gradient;
}

}  // namespace australis::ops::cpu
