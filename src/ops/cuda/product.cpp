#include "ops/cuda/product.h"

#include <ATen/ATen.h>
#include <c10/cuda/CUDAGuard.h>
#include <cublasLt.h>

#include <array>
#include <map>
#include <mutex>

#include "australis/core/error.h"

namespace australis::ops::cuda {
namespace {

using at::Tensor;

constexpr size_t kWorkspaceBytes = 32 << 20;  // What NVIDIA advises for Hopper.

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail("cuBLASLt failed: {}.", cublasLtGetStatusString(status));
}

cudaDataType data_type(const Tensor& tensor) {
  if (tensor.scalar_type() == at::kBFloat16) return CUDA_R_16BF;
  return tensor.scalar_type() == at::kHalf ? CUDA_R_16F : CUDA_R_32F;
}

uint32_t alignment(const Tensor& tensor) {
  const auto address = reinterpret_cast<uintptr_t>(tensor.const_data_ptr()) | 256;
  return address & -address;
}

// cuBLASLt is column-major, so it is given result^T = right^T left^T.
struct Plan {
  Plan(cublasLtHandle_t handle, const Tensor& left, const Tensor& right, const Tensor& result,
       const Epilogue& epilogue, uint32_t aligned) {
    check(cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, describe(a, right));
    set(CUBLASLT_MATMUL_DESC_TRANSB, describe(b, left));
    describe(d, result);
    const auto with_bias = epilogue.gelu ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    const auto without = epilogue.gelu ? CUBLASLT_EPILOGUE_GELU : CUBLASLT_EPILOGUE_DEFAULT;
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue.bias.defined() ? with_bias : without);
    point_to(epilogue.bias);

    cublasLtMatmulPreferenceOpaque_t preference;
    check(cublasLtMatmulPreferenceInit(&preference));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t what, const auto& value) {
      check(cublasLtMatmulPreferenceSetAttribute(&preference, what, &value, sizeof(value)));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
    // Partial sums of a split product stay in float32.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    for (const auto what :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      prefer(what, aligned);
    }
    int found = 0;
    check(cublasLtMatmulAlgoGetHeuristic(handle, &operation, &a, &b, &d, &d, &preference, 1,
                                         &choice, &found));
    if (found == 0)
      fail("cuBLASLt has no product of {} and {}.", c10::str(left.sizes()),
           c10::str(right.sizes()));
  }

  static cublasOperation_t describe(cublasLtMatrixLayoutOpaque_t& layout, const Tensor& matrix) {
    const bool transposed = !matrix.is_contiguous();
    const int64_t length = matrix.size(transposed ? 0 : 1);
    check(cublasLtMatrixLayoutInit(&layout, data_type(matrix), length, matrix.numel() / length,
                                   length));
    return transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  }

  template <typename Value>
  void set(cublasLtMatmulDescAttributes_t what, const Value& value) {
    check(cublasLtMatmulDescSetAttribute(&operation, what, static_cast<const void*>(&value),
                                         sizeof(Value)));
  }

  void point_to(const Tensor& bias) {
    if (bias.defined()) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.const_data_ptr());
  }

  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t a{};
  cublasLtMatrixLayoutOpaque_t b{};
  cublasLtMatrixLayoutOpaque_t d{};
  cublasLtMatmulHeuristicResult_t choice{};
};

struct Library {
  Library() { check(cublasLtCreate(&handle)); }

  cublasLtHandle_t handle = nullptr;
  std::map<std::array<int64_t, 10>, Plan> plans;
};

}  // namespace

void multiply(const Tensor& left, const Tensor& right, const Tensor& result,
              const Epilogue& epilogue) {
  static std::mutex mutex;  // Backward passes run on a thread of their own.
  static std::map<int, Library> libraries;
  const std::lock_guard lock(mutex);
  const c10::cuda::CUDAGuard guard(result.device());
  auto& [handle, plans] = libraries[result.get_device()];

  const uint32_t aligned = std::min({alignment(left), alignment(right), alignment(result)});
  const std::array<int64_t, 10> key{
      left.size(0),          left.size(1),    right.size(1),     left.is_contiguous(),
      right.is_contiguous(), data_type(left), data_type(result), epilogue.bias.defined(),
      epilogue.gelu,         aligned};
  auto& plan = plans.try_emplace(key, handle, left, right, result, epilogue, aligned).first->second;
  plan.point_to(epilogue.bias);

  const auto workspace = at::empty({static_cast<int64_t>(plan.choice.workspaceSize)},
                                   result.options().dtype(at::kByte));
  const float one = 1;
  const float kept = epilogue.accumulate ? 1 : 0;
  check(cublasLtMatmul(handle, &plan.operation, &one, right.const_data_ptr(), &plan.a,
                       left.const_data_ptr(), &plan.b, &kept, result.const_data_ptr(), &plan.d,
                       result.data_ptr(), &plan.d, &plan.choice.algo, workspace.data_ptr(),
                       plan.choice.workspaceSize, c10::cuda::getCurrentCUDAStream()));
}

}  // namespace australis::ops::cuda
