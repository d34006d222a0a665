#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <typeindex>
#include <vector>

#include "australis/core/error.h"
#include "australis/core/progress.h"
#include "australis/core/variables.h"

namespace australis {

/// Where a process stands among those that share a job under mpirun or srun.
struct Place {
  int rank = 0;
  int size = 1;
  int local_rank = 0;  ///< Among the ranks on this machine.
  int local_size = 1;
};

/// A job stopped because it was asked to.
class Cancelled : public Error {
 public:
  using Error::Error;
};

/// Null while the work is wanted, and then the cause of its end, such as "SIGTERM". Any thread may
/// set it, and so may a signal handler.
using Cancellation = std::atomic<const char*>;

struct ContextOptions {
  int threads = 0;  ///< 0 leaves LibTorch's number as it is.
  Place place;
  Catalogue catalogue = Catalogue::standard();
  ProgressCallback on_progress;
  const Cancellation* cancellation = nullptr;  ///< Must outlive the Context.
};

/// What one job shares among its parts: threads, ranks, the catalogue, caches, the allocator,
/// progress and cancellation. It is current on its thread from its making to its end, when whatever
/// it changed in the process is put back. Without one, the defaults above hold.
///
/// LibTorch has one allocator and one count of threads, so jobs take turns in a process.
class Context {
 public:
  explicit Context(ContextOptions options = {});
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  static Context& current();

  /// Makes a context current on a worker thread, for as long as this lives.
  class Borrow {
   public:
    explicit Borrow(Context& context);
    ~Borrow();
    Borrow(const Borrow&) = delete;
    Borrow& operator=(const Borrow&) = delete;

   private:
    Context* earlier_;
  };

  const Place& place() const { return options_.place; }
  const Catalogue& catalogue() const { return options_.catalogue; }
  const ProgressCallback& on_progress() const { return options_.on_progress; }
  /// Null unless the job has been asked to stop.
  const char* cancellation() const {
    return options_.cancellation != nullptr ? options_.cancellation->load() : nullptr;
  }

  void set_threads(int threads);
  /// Has LibTorch take CPU tensors from the pool of memory_pool.h, which the CPU kernels need for
  /// their speed.
  void use_memory_pool();
  /// Calls `undo` when the context ends, after any that were added later.
  void at_end(std::function<void()> undo);

  /// The context's one cache of that type. Whoever holds the pointer may outlive the context.
  template <typename Cache>
  std::shared_ptr<Cache> cache() {
    const std::scoped_lock lock(mutex_);
    auto& held = caches_[typeid(Cache)];
    if (!held) held = std::make_shared<Cache>();
    return std::static_pointer_cast<Cache>(held);
  }

 private:
  struct Default {};
  explicit Context(Default /*tag*/) {}

  ContextOptions options_;
  std::optional<Borrow> on_own_thread_;
  std::mutex mutex_;
  std::vector<std::function<void()>> undo_;
  std::map<std::type_index, std::shared_ptr<void>> caches_;
};

}  // namespace australis
