#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "australis/core/memory_pool.h"

namespace australis::ops::cpu {

/// Uninitialised storage that only ever grows.
template <typename T>
class Buffer {
 public:
  /// Growing drops the contents.
  T* reserve(int64_t count) {
    if (count > capacity_) {
      data_.reset(static_cast<T*>(take_from_pool(count * sizeof(T))));
      capacity_ = count;
    }
    return data();
  }
  T* data() const { return data_.get(); }

 private:
  std::unique_ptr<T, void (*)(void*)> data_{nullptr, return_to_pool};
  int64_t capacity_ = 0;
};

}  // namespace australis::ops::cpu
