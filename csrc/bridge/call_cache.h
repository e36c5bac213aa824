// What a thread remembers of its calls, so that it need not work a repeated one out again.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <unordered_map>
#include <vector>

namespace hostnpu::bridge {

// Everything that the outcome of a call depends on, as words.
class CallKey {
 public:
  using Words = std::span<const uint64_t>;

  void add(uint64_t word) {
    if (size_ < kMaxWords) words_[size_] = word;
    ++size_;
  }

  void add_address(const void* address) { add(reinterpret_cast<uintptr_t>(address)); }

  template <class Items>
  void add_all(const Items& items) {
    add(items.size());
    for (const auto item : items) add(item);
  }

  void add_bytes(const void* data, size_t count) {
    add(count);
    for (size_t done = 0; done < count && is_complete(); done += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, static_cast<const char*>(data) + done,
                  std::min(sizeof(word), count - done));
      add(word);
    }
  }

  // For a call with a part that words cannot stand for.
  void give_up() { size_ += kMaxWords + 1; }
  // False also for a long call, so that no entry of a cache is large.
  bool is_complete() const { return size_ <= kMaxWords; }

  Words words() const { return {words_.data(), size_}; }

 private:
  static constexpr size_t kMaxWords = 256;

  size_t size_ = 0;
  std::array<uint64_t, kMaxWords> words_;
};

// One thread's values for complete keys. A full cache starts again, which costs a program that
// repeats its calls one more miss for each.
template <class Value>
class CallCache {
 public:
  // Null once the thread has begun to end, as in an exit handler.
  static CallCache* of_thread() {
    thread_local bool has_ended = false;
    struct Owner {
      CallCache cache;
      ~Owner() { has_ended = true; }
    };
    if (has_ended) return nullptr;
    thread_local Owner owner;
    return &owner.cache;
  }

  // Valid until the next `keep`.
  Value* find(const CallKey& key) {
    const auto found = entries_.find(key.words());
    return found == entries_.end() ? nullptr : &found->second;
  }

  void keep(const CallKey& key, Value value) {
    if (entries_.size() == kMaxEntries) entries_.clear();
    entries_.insert_or_assign({key.words().begin(), key.words().end()}, std::move(value));
  }

 private:
  static constexpr size_t kMaxEntries = 1024;

  struct ByWords {
    using is_transparent = void;

    size_t operator()(CallKey::Words words) const {
      uint64_t hash = 0;
      // No product waits for another, so the processor overlaps them.
      constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
      for (const uint64_t word : words) hash = std::rotl(hash, 5) + word * kGoldenRatio;
      return hash;
    }
    bool operator()(CallKey::Words a, CallKey::Words b) const { return std::ranges::equal(a, b); }
  };

  std::unordered_map<std::vector<uint64_t>, Value, ByWords, ByWords> entries_;
};

}  // namespace hostnpu::bridge
