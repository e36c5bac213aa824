// Only the vendor's adapter links this library. So loading it is what tells the runtime that the
// adapter is its client, and it happens just before the adapter's own code starts.
#include <string>
#include <unordered_set>

#include "api/objects/host_route.h"
#include "base/libraries.h"
#include "runtime/deferred_error.h"

namespace hostnpu::api {
namespace {

// The adapter expects a CPU build of PyTorch. In a CUDA build these two options of the allocator
// are taken, and registering them again would abort the process.
void free_allocator_options() {
  void* const c10 = loaded_library("libc10.so");
  if (c10 == nullptr) return;
  const auto keys = find_function<std::unordered_set<std::string>&()>(
      c10, "_ZN3c1016CachingAllocator26AcceleratorAllocatorConfig14getMutableKeysB5cxx11Ev");
  if (keys == nullptr) return;
  keys().erase("pinned_reserve_segment_size_mb");
  keys().erase("per_process_memory_fraction");
}

[[gnu::constructor]] void prepare_for_adapter() {
  free_allocator_options();
  runtime::set_queue_thread_name("acl_thread");
  if (has_host_module()) host_module().serve_adapter();
}

}  // namespace
}  // namespace hostnpu::api
