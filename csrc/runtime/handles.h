// The opaque handles of the C API.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/error.h"

namespace hostnpu::runtime {

// A handle is a slot number and a serial number, and never an address. So any value can be looked
// up safely, and a destroyed handle, or one of another kind, is not mistaken for a live one.
class HandleSource {
 protected:
  static constexpr uint64_t kSlots = uint64_t{1} << 24;

  static void* make_handle(size_t slot) { return std::bit_cast<void*>(++serial_ * kSlots + slot); }

 public:
  static size_t slot_of(const void* handle) { return std::bit_cast<uint64_t>(handle) % kSlots; }

 private:
  static std::atomic<uint64_t> serial_;
};

// T has a member `void* handle`. Freed slots are used again, so slot numbers stay small.
template <class T>
class HandleTable : HandleSource {
 public:
  explicit HandleTable(const char* kind) : kind_(kind) {}

  T& add(std::shared_ptr<T> object) {
    if (free_slots_.empty()) {
      free_slots_.push_back(slots_.size());
      slots_.emplace_back();
    }
    const size_t slot = free_slots_.back();
    free_slots_.pop_back();
    object->handle = make_handle(slot);
    slots_[slot] = std::move(object);
    return *slots_[slot];
  }

  T* find(const void* handle) const {
    const size_t slot = slot_of(handle);
    T* const object = slot < slots_.size() ? slots_[slot].get() : nullptr;
    return object != nullptr && object->handle == handle ? object : nullptr;
  }

  const std::shared_ptr<T>& at(const void* handle) const {
    if (handle == nullptr) fail(Status::InvalidParam, "the ", kind_, " is null");
    if (find(handle) == nullptr) {
      fail(Status::InvalidHandle, kind_, ' ', handle, " was destroyed or never created");
    }
    return slots_[slot_of(handle)];
  }

  void remove(const void* handle) {
    if (find(handle) == nullptr) return;
    free_slots_.push_back(slot_of(handle));
    slots_[slot_of(handle)].reset();
  }

  // A copy, which stays valid while the lock is released.
  std::vector<std::shared_ptr<T>> all() const {
    std::vector<std::shared_ptr<T>> live;
    for (const auto& object : slots_) {
      if (object) live.push_back(object);
    }
    return live;
  }

  void clear() {
    slots_.clear();
    free_slots_.clear();
  }

 private:
  const char* kind_;
  std::vector<std::shared_ptr<T>> slots_;
  std::vector<size_t> free_slots_;
};

}  // namespace hostnpu::runtime
