#include "runtime/operand.h"

namespace hostnpu::runtime {

OperandList::OperandList(std::span<const Operand> operands) {
  size_t dims = 0;
  for (const Operand& operand : operands) dims += operand.shape.size() + operand.strides.size();
  dims_.reserve(dims);
  items_.reserve(operands.size());
  for (const Operand& operand : operands) push_back(operand);
}

void OperandList::push_back(const Operand& operand) {
  const size_t start = dims_.size();
  const int64_t* const before = dims_.data();
  for (const int64_t size : operand.shape) dims_.push_back(size);
  for (const int64_t stride : operand.strides) dims_.push_back(stride);
  items_.push_back(operand);

  // If the buffer has moved, the earlier operands must follow it.
  const bool moved = dims_.data() != before;
  const int64_t* next = dims_.data() + (moved ? 0 : start);
  for (Operand& item : std::span(items_).last(moved ? items_.size() : 1)) {
    item.shape = {next, item.shape.size()};
    item.strides = {next + item.shape.size(), item.strides.size()};
    next += item.shape.size() + item.strides.size();
  }
}

}  // namespace hostnpu::runtime
