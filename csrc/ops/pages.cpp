#include "ops/pages.h"

#include "base/error.h"
#include "kernels/elementwise.h"

namespace hostnpu::ops {

void PageTable::check(int64_t sequence, int64_t first, int64_t count) const {
  const int64_t room = table_.shape[1] * page_length_;
  if (first < 0 || count < 0 || count > room - first) {
    fail(Status::KernelFault, "sequence ", sequence, " has ", count, " positions from ", first,
         " on, but its row of ", name_, " covers ", room, '.');
  }
  for_each_run(sequence, first, count, [](auto... /*run*/) {});
}

int64_t PageTable::page(int64_t sequence, int64_t column) const {
  const int64_t page =
      table_.as<int32_t>()[sequence * table_.strides[0] + column * table_.strides[1]];
  if (page >= 0 && page < pages_) return page;
  fail(Status::KernelFault, name_, '[', sequence, ", ", column, "] is ", page,
       ", but the cache has ", pages_, " blocks.");
}

void check_slots(std::string_view name, std::span<const int64_t> slots, const Tensor& cache) {
  const int64_t count = cache.shape[0] * cache.shape[1];
  for (size_t token = 0; token < slots.size(); ++token) {
    if (slots[token] < count) continue;
    fail(Status::KernelFault, name, '[', token, "] is ", slots[token], ", but ", cache.name,
         " has ", count, " slots.");
  }
}

void store_in_slots(const Memory& memory, const Tensor& cache, const Tensor& rows,
                    std::span<const int64_t> slots) {
  const int64_t length = cache.shape[1];
  for (int64_t token = 0; token < std::ssize(slots); ++token) {
    const int64_t slot = slots[token];
    if (slot < 0 || slot >= cache.shape[0] * length) continue;
    kernels::copy(memory(cache.select(0, slot / length).select(0, slot % length)),
                  memory(rows.select(0, token)));
  }
}

}  // namespace hostnpu::ops
