#pragma once

#include <deque>
#include <functional>

#include "australis/model/model.h"
#include "australis/ops/operators.h"

namespace australis::model {

/// Puts a model's weights on a device, and owns all that is derived from them. A derived tensor
/// keeps its address for good, and is computed again only if something trained goes into it.
class Binder {
 public:
  using Formula = std::function<at::Tensor()>;

  Binder(Model model, const ops::Compute& compute);
  Binder(const Binder&) = delete;
  Binder& operator=(const Binder&) = delete;

  const Model& model() const { return model_; }
  const Preset& preset() const { return model_.preset; }
  const ops::Compute& compute() const { return compute_; }

  /// For use in formulas: a parameter, a linear module's weight with its adapter, and that module.
  at::Tensor parameter(const std::string& name);
  at::Tensor weight(const std::string& module);
  at::Tensor apply(const std::string& module, const at::Tensor& x);

  /// A formula's value, as a leaf on which gradients gather. It may use earlier constants.
  at::Tensor constant(const Formula& formula);
  ops::Affine affine(const std::string& module);
  const ops::Layer& layer(const std::string& module, ops::Format format,
                          bool int8_gradients = false);
  /// A layer made of constants. `bias` may be undefined.
  const ops::Layer& layer(at::Tensor weight, at::Tensor bias, ops::Format format);

  void finish_gradients();
  void refresh();

 private:
  struct Derived {
    Formula formula;
    at::Tensor value;
  };

  const at::Tensor& stored(const std::string& name) const;
  at::Tensor weight_before_adapter(const std::string& module);
  std::optional<ops::LowRank> adapter(const std::string& module);
  const ops::Layer& add(ops::Layer layer);

  Model model_;
  ops::Compute compute_;
  bool training_ = false;
  weights::Tensors on_device_;
  std::map<std::string, ops::LowRank> adapters_on_device_;
  std::vector<Derived> changing_constants_;
  std::deque<ops::Layer> layers_;
  std::vector<ops::Layer*> changing_layers_;
};

}  // namespace australis::model
