#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace australis::ops::cpu {

/// Memory aligned to a cache line. Large blocks come from huge pages that are kept for reuse,
/// because faulting fresh pages in takes longer than most kernels take to fill them.
void* allocate(size_t bytes);
void release(void* data);

/// Makes LibTorch take its CPU tensors from `allocate`.
void use_for_tensors();

/// Uninitialised storage that only ever grows.
template <typename T>
class Buffer {
 public:
  /// Growing drops the contents.
  T* reserve(int64_t count) {
    if (count > capacity_) {
      data_.reset(static_cast<T*>(allocate(count * sizeof(T))));
      capacity_ = count;
    }
    return data();
  }
  T* data() const { return data_.get(); }

 private:
  std::unique_ptr<T, void (*)(void*)> data_{nullptr, release};
  int64_t capacity_ = 0;
};

}  // namespace australis::ops::cpu
