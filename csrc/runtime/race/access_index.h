// Finds the few accesses of a long log that could share a byte with a new one.
//
// Divide the addresses of a strided footprint by one of its strides, its period, and only a short
// range of remainders is left. Two columns of one matrix have the same period and different
// remainders. A dense footprint has no period, and its remainder is its address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>

#include "runtime/race/footprint.h"

namespace hostnpu::runtime {

class AccessIndex {
 public:
  // Footprints are numbered in the order in which they were added.
  void add(const Footprint& footprint);
  size_t size() const { return size_; }

  void for_each_candidate(const Footprint& footprint,
                          const std::function<void(size_t)>& visit) const;

 private:
  struct Group {
    std::multimap<uint64_t, size_t> by_remainder;
    uint64_t widest = 0;  // The longest range of remainders that any member touches.
  };

  std::map<uint64_t, Group> by_period_;
  size_t size_ = 0;
};

}  // namespace hostnpu::runtime
