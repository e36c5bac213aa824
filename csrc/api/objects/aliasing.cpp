#include "api/objects/aliasing.h"

#include <algorithm>
#include <utility>

#include "ops/checks.h"
#include "runtime/race/footprint.h"

namespace hostnpu::api {
namespace {

using runtime::Access;
using runtime::Operand;

uintptr_t start_of(const Operand& operand) { return reinterpret_cast<uintptr_t>(operand.address); }

bool is_same_view(const Operand& a, const Operand& b) {
  return a.address == b.address && bits_of(a.dtype) == bits_of(b.dtype) &&
         std::ranges::equal(a.shape, b.shape) && std::ranges::equal(a.strides, b.strides);
}

// By counting, so it misses some layouts that only as_strided can make.
bool overlaps_itself(const Operand& operand) {
  uint64_t bits = bits_of(operand.dtype);
  for (size_t axis = 0; axis < operand.shape.size(); ++axis) {
    if (operand.shape[axis] > 1 && operand.strides[axis] == 0) return true;
    bits *= operand.shape[axis];
  }
  return bits / 8 > operand.bytes;
}

// Calls `visit` with the slots of each two operands whose spans meet.
template <class Visit>
void for_each_close_pair(const Executor& executor, const Visit& visit) {
  const runtime::OperandList& operands = executor.task.operands;
  thread_local std::vector<int> slots;
  slots.clear();
  for (int slot = 0; slot < std::ssize(operands); ++slot) {
    // A descriptor may get its address only after the first phase.
    const bool has_address = std::cmp_greater(start_of(operands[slot]), executor.first_bytes[slot]);
    if (has_address && operands[slot].bytes != 0) slots.push_back(slot);
  }
  std::ranges::sort(slots, {}, [&](int slot) { return start_of(operands[slot]); });
  for (auto first = slots.begin(); first != slots.end(); ++first) {
    const uintptr_t end = start_of(operands[*first]) + operands[*first].bytes;
    for (auto next = first + 1; next != slots.end() && start_of(operands[*next]) < end; ++next) {
      visit(*first, *next);
    }
  }
}

}  // namespace

bool outputs_lie_apart(const Executor& executor) {
  constexpr size_t kMaxCompared = 16;
  const runtime::OperandList& operands = executor.task.operands;
  if (operands.size() > kMaxCompared) return false;
  for (const Operand& output : operands) {
    if (output.access == Access::Read) continue;
    for (const Operand& other : operands) {
      if (&other != &output && start_of(other) < start_of(output) + output.bytes &&
          start_of(output) < start_of(other) + other.bytes) {
        return false;
      }
    }
  }
  return true;
}

std::vector<int> endangered_inputs(const Executor& executor, const ops::Plan& plan) {
  const runtime::OperandList& operands = executor.task.operands;
  for (int slot = 0; slot < std::ssize(operands); ++slot) {
    const Operand& operand = operands[slot];
    const bool is_written = operand.access != Access::Read && operand.bytes != 0;
    if (is_written && !plan.may_repeat_in(slot) && overlaps_itself(operand)) {
      ops::refuse(operand.name, " has shape [", join(operand.shape), "] and strides [",
                  join(operand.strides), "], but each element of an output needs its own place.");
    }
  }
  std::vector<int> endangered;
  for_each_close_pair(executor, [&](int input, int output) {
    if (operands[output].access == Access::Read) std::swap(input, output);
    const Operand& read = operands[input];
    const Operand& written = operands[output];
    if (written.access == Access::Read) return;
    if (read.access == Access::Read) {
      const bool is_safe = plan.works_in_place_on(input) && is_same_view(read, written);
      if (!is_safe && runtime::may_overlap(read, written)) endangered.push_back(input);
      return;
    }
    // The tensors of one list are updated one after the other, so those may repeat.
    const bool is_allowed =
        read.name == written.name || plan.may_share(input, output, is_same_view(read, written));
    if (!is_allowed && runtime::may_overlap(read, written)) {
      ops::refuse(read.name, " and ", written.name, " share memory, but both are written.");
    }
  });
  std::ranges::sort(endangered);
  // Clang 14 cannot compile a subrange.
  endangered.erase(std::unique(endangered.begin(), endangered.end()), endangered.end());
  return endangered;
}

}  // namespace hostnpu::api
