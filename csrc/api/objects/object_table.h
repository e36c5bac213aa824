// The objects behind the opaque pointers of the operator API.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <thread>

#include "api/arguments.h"
#include "base/error.h"
#include "runtime/limits.h"

namespace hostnpu::api {

// For sections of a few instructions. It takes one atomic operation where a mutex takes two, and a
// launch passes through eight.
class SpinLock {
 public:
  void lock() {
    while (held_.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.clear(std::memory_order_release); }

 private:
  std::atomic_flag held_;
};

// A handle is not an address. It holds a slot's index, the kind of its table and the slot's
// generation, so a stale, foreign or made-up one is recognised without being followed. Slots never
// move, which lets lookups go without the lock, and a reused object keeps its buffers.
template <class Handle, class Object>
class ObjectTable {
 public:
  constexpr ObjectTable(uint32_t kind, std::string_view type) : kind_(kind), type_(type) {}

  // `initialize` must overwrite all of the object, which may have been used before.
  template <class Initialize>
  Handle* create(const Initialize& initialize) {
    const uint32_t index = acquire();
    Slot& slot = *find_slot(index);
    try {
      initialize(slot.object);
    } catch (...) {
      const std::lock_guard lock(lock_);
      release(index);
      throw;
    }
    const uint64_t handle = uint64_t{++slot.generation} << 32 | kind_ << kIndexBits | index;
    slot.handle.store(handle, std::memory_order_release);
    return reinterpret_cast<Handle*>(handle);  // NOLINT(performance-no-int-to-ptr)
  }

  bool is_live(const Handle* handle) const {
    const auto bits = reinterpret_cast<uint64_t>(handle);
    const Slot* slot = find_slot(bits & kIndexMask);
    return bits != 0 && slot != nullptr && slot->handle.load(std::memory_order_acquire) == bits;
  }

  Object& get(std::string_view name, const Handle* handle) const {
    if (!is_live(handle)) refuse(name, handle);
    return find_slot(reinterpret_cast<uint64_t>(handle) & kIndexMask)->object;
  }

  void destroy(std::string_view name, const Handle* handle) {
    const std::lock_guard lock(lock_);
    if (!is_live(handle)) refuse(name, handle);
    release(reinterpret_cast<uint64_t>(handle) & kIndexMask);
  }

 private:
  static constexpr uint32_t kIndexMask = runtime::kMaxLiveObjects - 1;
  static constexpr uint32_t kIndexBits = std::popcount(kIndexMask);
  static_assert(std::has_single_bit(runtime::kMaxLiveObjects));
  static constexpr uint32_t kChunk = 1024;
  static constexpr uint32_t kNone = ~0U;

  struct Slot {
    std::atomic<uint64_t> handle = 0;  // 0 while free.
    uint32_t generation = 0;
    uint32_t next_free = kNone;
    Object object;
  };

  [[noreturn]] void refuse(std::string_view name, const Handle* handle) const {
    require_pointer(name, handle);
    fail(Status::InvalidArgument, name, " is ", static_cast<const void*>(handle),
         ", which is not a live ", type_, ": it was destroyed or used up, or never created.");
  }

  Slot* find_slot(uint32_t index) const {
    Slot* chunk = chunks_[index / kChunk].load(std::memory_order_acquire);
    return chunk == nullptr ? nullptr : chunk + index % kChunk;
  }

  uint32_t acquire() {
    const std::lock_guard lock(lock_);
    if (const uint32_t index = first_free_; index != kNone) {
      first_free_ = find_slot(index)->next_free;
      return index;
    }
    if (used_ == runtime::kMaxLiveObjects) {
      fail(Status::OperatorInternal, "There are ", used_, " live ", type_,
           " objects, which is the limit. Destroy those that are no longer needed.");
    }
    if (used_ % kChunk == 0) chunks_[used_ / kChunk] = new Slot[kChunk];
    return used_++;
  }

  // Under the lock.
  void release(uint32_t index) {
    Slot& slot = *find_slot(index);
    slot.handle.store(0, std::memory_order_release);
    slot.next_free = first_free_;
    first_free_ = index;
  }

  uint32_t kind_;
  std::string_view type_;
  SpinLock lock_;
  uint32_t used_ = 0;
  uint32_t first_free_ = kNone;
  std::array<std::atomic<Slot*>, runtime::kMaxLiveObjects / kChunk> chunks_{};
};

}  // namespace hostnpu::api
