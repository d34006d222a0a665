#include "model/perceiver.h"

#include <ATen/ATen.h>

#include <cmath>

namespace australis::model {
namespace {

using at::Tensor;

Tensor fold_queries(Binder& binder, const std::string& attention, const Tensor& queries) {
  constexpr int64_t kAlignment = 16;  // Tensor cores and vector units want whole tiles.
  const int64_t heads = binder.preset().perceiver_heads;
  const int64_t width = queries.size(1);
  const auto key_and_value = binder.weight(attention + ".to_kv").chunk(2);
  const auto by_head =
      at::linear(queries, binder.weight(attention + ".to_q")).view({-1, heads, width / heads});
  const auto scores = by_head.transpose(0, 1)
                          .bmm(key_and_value[0].view({heads, -1, width}))
                          .transpose(0, 1)
                          .reshape({-1, width}) /
                      std::sqrt(width / heads);
  const int64_t unused = (kAlignment - scores.size(0) % kAlignment) % kAlignment;
  return at::cat({key_and_value[1], scores, scores.new_zeros({unused, width})});
}

}  // namespace

Perceiver::Perceiver(Binder& binder, const std::string& module, const Tensor& queries,
                     const Embedding& embedding)
    : heads_(binder.preset().perceiver_heads),
      queries_(queries),
      projection_(binder.constant(
          [&binder, module, queries] { return fold_queries(binder, module + ".0", queries); })),
      level_bias_(binder.constant([bias = embedding.bias, projection = projection_] {
        return at::linear(bias, projection);
      })),
      keys_(binder.layer(binder.constant([weight = embedding.weight, projection = projection_] {
        return weight.defined() ? projection.mm(weight) : projection.clone();
      }),
                         {}, binder.compute().perceiver)),
      output_(binder.layer(module + ".0.to_out", keys_.format)),
      widen_(binder.layer(module + ".1.net.0", keys_.format)),
      narrow_(binder.layer(module + ".1.net.2", keys_.format)),
      attention_norm_(binder.affine(module + ".2")),
      mlp_norm_(binder.affine(module + ".3")) {}

ops::Stream Perceiver::operator()(const Tensor& x, ops::StreamRequest request) const {
  const auto keys = ops::linear(x, keys_).view({level_bias_.size(0), -1, level_bias_.size(1)});
  const auto mixed =
      ops::level_attention(keys, level_bias_, queries_.size(0), heads_, queries_.size(1));
  const auto latents = ops::norm(ops::linear(mixed.flatten(0, 1), output_), attention_norm_,
                                 queries_, {.operand = x.scalar_type()});
  return ops::norm(ops::mlp(latents.operand, widen_, narrow_), mlp_norm_, latents.precise, request);
}

}  // namespace australis::model
