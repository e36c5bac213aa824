// The memory that a task touches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/dtype.h"

namespace hostnpu::runtime {

enum class Access : uint8_t { Read = 1, Write = 2, ReadWrite = 3 };

// A view of memory. The bounds check, the trace and the race checker all work from this. An operand
// with no elements touches nothing, whatever its address.
struct Operand {
  std::string_view name;  // The parameter, for messages. Static storage.
  const void* address;    // The byte that holds the first element.
  size_t bytes;           // From `address` to the end of the last element.
  DType dtype;
  std::span<const int64_t> shape;
  std::span<const int64_t> strides;  // In elements, none negative.
  Access access;
};

// Operands with their own copies of the shapes and strides. Clearing it keeps its buffers.
class OperandList {
 public:
  OperandList() = default;
  explicit OperandList(std::span<const Operand> operands);
  OperandList(const OperandList& other) : OperandList(std::span(other.items_)) {}
  OperandList(OperandList&&) = default;
  OperandList& operator=(const OperandList& other) { return *this = OperandList(other); }
  OperandList& operator=(OperandList&&) = default;

  void push_back(const Operand& operand);
  void clear() {
    items_.clear();
    dims_.clear();
  }

  size_t size() const { return items_.size(); }
  Operand& operator[](size_t index) { return items_[index]; }
  const Operand& operator[](size_t index) const { return items_[index]; }
  const Operand* begin() const { return items_.data(); }
  const Operand* end() const { return items_.data() + items_.size(); }

 private:
  std::vector<Operand> items_;
  std::vector<int64_t> dims_;
};

}  // namespace hostnpu::runtime
