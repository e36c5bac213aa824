// A fuzzer's input as a series of choices. Past its end, every choice is the first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace hostnpu::test {

class Choices {
 public:
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  bool empty() const { return bytes_.empty(); }

  // Takes as many bytes as it needs to reach every number below `count`.
  int below(size_t count) {
    size_t value = 0;
    for (size_t reach = 1; reach < count && !empty(); reach *= 256) {
      value += reach * bytes_.front();
      bytes_ = bytes_.subspan(1);
    }
    return static_cast<int>(value % count);
  }

  bool one_in(int count) { return below(count) == count - 1; }

  template <class T>
  T one_of(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

  template <class Items>
  auto& item_of(Items& items) {
    return items[below(items.size())];
  }

  // Mostly small. Otherwise it is at or beside a power of two, of either sign.
  int64_t integer() {
    const int kind = below(8);
    if (kind < 4) return below(6);
    if (kind == 4) return below(256);
    if (kind == 5) return -below(10);
    const uint64_t power = uint64_t{1} << (kind == 6 ? below(14) : below(64));
    const uint64_t value = power + one_of({0, -1, 1});
    return static_cast<int64_t>(one_in(8) ? -value : value);
  }

 private:
  std::span<const uint8_t> bytes_;
};

}  // namespace hostnpu::test
