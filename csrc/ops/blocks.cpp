#include "ops/blocks.h"

#include <algorithm>

#include "kernels/reduce.h"
#include "ops/elementwise.h"

namespace hostnpu::ops {
namespace {

// Whole inner axes, then a part of one, and one position on each of the rest.
Dims block_sizes(const Dims& leading, int64_t row_elements) {
  Dims sizes = leading;
  int64_t rows = std::max<int64_t>(kBlockElements / std::max<int64_t>(row_elements, 1), 1);
  for (int axis = leading.size() - 1; axis >= 0; --axis) {
    sizes[axis] = std::min(leading[axis], rows);
    rows /= sizes[axis];
  }
  return sizes;
}

// False after the last block.
bool advance(Block& block, const Dims& leading, const Dims& full_sizes) {
  for (int axis = leading.size() - 1; axis >= 0; --axis) {
    block.starts[axis] += full_sizes[axis];
    const bool wraps = block.starts[axis] >= leading[axis];
    if (wraps) block.starts[axis] = 0;
    block.sizes[axis] = std::min(full_sizes[axis], leading[axis] - block.starts[axis]);
    if (!wraps) return true;
  }
  return false;
}

}  // namespace

Tensor Block::operator()(Tensor tensor) const {
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (tensor.shape[axis] != 1) tensor = tensor.narrow(axis, starts[axis], sizes[axis]);
  }
  return tensor;
}

void for_each_block(Plan& plan, const Dims& leading, int64_t row_elements,
                    std::function<Plan(const Block&)> make_part) {
  if (leading.product() == 0) return;
  const Block first{Dims::filled(leading.size(), 0), block_sizes(leading, row_elements)};
  if (first.sizes == leading) return plan.append(make_part(first));
  plan.reserve(make_part(first));
  plan.then([first, leading, make_part = std::move(make_part)](const Memory& memory) {
    Block block = first;
    do {
      memory.run(make_part(block));
    } while (advance(block, leading, first.sizes));
  });
}

void sum_into(Plan& plan, const Tensor& out, const Tensor& terms, bool accumulates) {
  const Tensor totals = out.with_rank(terms.rank());
  const Tensor sums = accumulates ? plan.scratch(DType::Float, totals.shape) : totals;
  plan.then([=](const Memory& memory) {
    kernels::reduce(
        kernels::Reduce{kernels::Reduction::Sum, DType::Float, memory(terms), memory(sums)});
  });
  if (accumulates) plan.append(map<"add">(DType::Float, totals, totals, sums));
}

}  // namespace hostnpu::ops
