#include <ATen/ATen.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <algorithm>
#include <map>

#include "ops/backends.h"

namespace australis::ops::cuda {
namespace {

class CapturedFunction {
 public:
  CapturedFunction(TensorFunction function, at::Device device)
      : function_(std::move(function)), device_(device) {}

  TensorList operator()(const TensorList& inputs) {
    const c10::cuda::CUDAGuard guard(device_);
    const bool repeated = std::ranges::equal(
        inputs, inputs_, [](const auto& a, const auto& b) { return a.sizes() == b.sizes(); });
    if (!repeated) {
      outputs_.clear();
      graph_.reset();
      inputs_.clear();
      for (const auto& input : inputs)
        inputs_.push_back(at::empty(input.sizes(), input.options().device(device_)));
    }
    for (size_t i = 0; i < inputs.size(); ++i) inputs_[i].copy_(inputs[i], true);
    // The first call builds tables and picks algorithms, which a capture could not.
    if (!repeated) return function_(inputs_);

    if (!graph_) capture();
    graph_->replay();
    TensorList outputs;
    for (const auto& output : outputs_) outputs.push_back(output.clone());
    return outputs;
  }

 private:
  void capture() {
    // A graph has a memory pool of its own, so what the first call left in the common one must go.
    c10::cuda::getCurrentCUDAStream().synchronize();
    c10::cuda::CUDACachingAllocator::emptyCache();
    static thread_local std::map<int, c10::cuda::CUDAStream> streams;
    const c10::cuda::CUDAStreamGuard guard(
        streams.try_emplace(device_.index(), c10::cuda::getStreamFromPool()).first->second);
    auto graph = std::make_unique<at::cuda::CUDAGraph>();
    // Other threads go on fetching data meanwhile.
    graph->capture_begin({0, 0}, cudaStreamCaptureModeRelaxed);
    std::exception_ptr failure;
    try {
      outputs_ = function_(inputs_);
    } catch (...) {
      failure = std::current_exception();
    }
    graph->capture_end();
    if (failure) std::rethrow_exception(failure);
    graph_ = std::move(graph);
  }

  TensorFunction function_;
  at::Device device_;
  TensorList inputs_;
  std::unique_ptr<at::cuda::CUDAGraph> graph_;
  TensorList outputs_;
};

}  // namespace

TensorFunction captured(const TensorFunction& function, at::Device device) {
  return [replay = std::make_shared<CapturedFunction>(function, device)](const TensorList& inputs) {
    return (*replay)(inputs);
  };
}

}  // namespace australis::ops::cuda
