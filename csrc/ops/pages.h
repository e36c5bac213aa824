// A paged cache holds the rows of many sequences. Its first axis counts pages, which the vendor
// calls blocks. Indices into it are checked before any is followed.
#pragma once

#include <span>

#include "ops/plan.h"

namespace hostnpu::ops {

// An INT32 matrix with the pages of each sequence.
class PageTable {
 public:
  PageTable(const Memory& memory, const Tensor& table, int64_t pages, int64_t page_length)
      : name_(table.name), table_(memory(table)), pages_(pages), page_length_(page_length) {}

  // Faults unless these positions of the sequence all lie in the cache.
  void check(int64_t sequence, int64_t first, int64_t count) const;

  // Calls visit(page, row in the page, rows so far, rows) on each stretch of those positions.
  template <class Visit>
  void for_each_run(int64_t sequence, int64_t first, int64_t count, const Visit& visit) const {
    for (int64_t done = 0; done < count;) {
      const int64_t row = (first + done) % page_length_;
      const int64_t rows = std::min(count - done, page_length_ - row);
      visit(page(sequence, (first + done) / page_length_), row, done, rows);
      done += rows;
    }
  }

 private:
  int64_t page(int64_t sequence, int64_t column) const;

  std::string_view name_;
  kernels::View table_;
  int64_t pages_;
  int64_t page_length_;
};

// The values of an INT64 tensor from Plan::contiguous.
inline std::span<const int64_t> integers(const Memory& memory, const Tensor& tensor) {
  return {memory(tensor).as<const int64_t>(), static_cast<size_t>(tensor.numel())};
}

// Faults if one of `slots` is past the cache. A negative one is padding.
void check_slots(std::string_view name, std::span<const int64_t> slots, const Tensor& cache);

// rows[t] goes to cache[slots[t] / length, slots[t] % length], unless that slot is padding.
void store_in_slots(const Memory& memory, const Tensor& cache, const Tensor& rows,
                    std::span<const int64_t> slots);

}  // namespace hostnpu::ops
