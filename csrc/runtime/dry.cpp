#include "runtime/dry.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <numeric>

#include "runtime/findings.h"
#include "runtime/floats.h"
#include "runtime/pages.h"
#include "runtime/setting_values.h"
#include "runtime/task.h"

namespace hostnpu::runtime {
namespace {

// Ids, lengths and masks have the first two dtypes. The other integers also hold quantised weights.
constexpr int64_t kSmallBookkeeping = int64_t{1} << 23;
constexpr int64_t kSmallInteger = int64_t{1} << 18;
constexpr int64_t kSmallFloat = int64_t{1} << 14;

// Their placeholder is true, so that a program's assertions hold.
constexpr std::array<std::string_view, 2> kConjunctions{"aclnnAll", "aten::all"};
// Operators with one of these in their name choose places. Their placeholders take each in turn.
constexpr std::array<std::string_view, 3> kChoosers{"topk", "sort", "argmax"};

bool is_input(const Operand& operand) { return operand.access != Access::Write; }
bool is_output(const Operand& operand) { return operand.access != Access::Read; }

int64_t element_count(const Operand& operand) {
  return std::reduce(operand.shape.begin(), operand.shape.end(), int64_t{1}, std::multiplies());
}

bool fills_its_span(const Operand& operand) {
  const int64_t reach = std::transform_reduce(
      operand.shape.begin(), operand.shape.end(), operand.strides.begin(), int64_t{1}, std::plus(),
      [](int64_t size, int64_t stride) { return (size - 1) * stride; });
  return reach == element_count(operand);
}

bool is_tracked(const Allocation* memory) {
  return memory != nullptr && memory->kind != Allocation::Kind::Pinned;
}

Knowledge knowledge_of(const Allocation* memory, const Operand& operand) {
  if (!is_tracked(memory)) return Knowledge::Known;
  const size_t offset = memory->offset_of(operand.address);
  return memory->knowledge.worst(offset, offset + operand.bytes);
}

void set_knowledge(Allocation& memory, const Operand& operand, Knowledge knowledge) {
  const size_t offset = memory.offset_of(operand.address);
  memory.knowledge.set(offset, offset + operand.bytes, knowledge);
}

bool is_small_in(const Task& task, const Operand& operand) {
  if (task.copied_dtype == DType::Undefined) return is_small(operand.dtype, element_count(operand));
  return is_small(task.copied_dtype, element_count(operand) / size_of(task.copied_dtype));
}

// Among how many places an operator chooses, or 0 if `output` is no such choice.
int64_t choices(const Task& task, const Operand& output) {
  if (output.dtype != DType::Int64 && output.dtype != DType::Int32) return 0;
  const std::string name = lower_case(task.name);
  const std::span<const int64_t> shape = task.operands[0].shape;
  const auto is_in_name = [&](std::string_view word) { return name.find(word) != name.npos; };
  if (shape.empty() || std::ranges::none_of(kChoosers, is_in_name)) return 0;
  if (shape.size() != output.shape.size()) return shape.back();
  const auto changed = std::ranges::mismatch(shape, output.shape).in1;
  return changed != shape.end() ? *changed : shape.back();
}

}  // namespace

bool is_small(DType dtype, int64_t count) {
  if (dtype == DType::Int64 || dtype == DType::Bool) return count <= kSmallBookkeeping;
  return count <= (category_of(dtype) == Category::Integer ? kSmallInteger : kSmallFloat);
}

Knowledge foresee(const Lock& lock, std::span<const Operand> operands) {
  Knowledge worst = Knowledge::Known;
  for (const Operand& operand : operands) {
    if (operand.bytes == 0) continue;
    if (!is_small(operand.dtype, element_count(operand))) return Knowledge::Unknown;
    if (!is_input(operand)) continue;
    worst = std::max(worst, knowledge_of(find_allocation(lock, operand.address), operand));
  }
  return worst;
}

void guess_values(const Lock& lock, std::span<const Operand> operands) {
  for (const Operand& operand : operands) {
    if (operand.bytes == 0 || !is_input(operand)) continue;
    Allocation& memory = resolve_on_device(lock, operand.name, operand.address, operand.bytes);
    if (knowledge_of(&memory, operand) != Knowledge::Unknown) continue;
    blank_pages(memory.host_pointer(operand.address), operand.bytes, /*is_pinned=*/false);
    set_knowledge(memory, operand, Knowledge::Guessed);
  }
}

void report_placeholder(const SourceLine* source) {
  report_finding(FindingKind::Assumed,
                 "The program read values that the dry run did not compute, and got placeholders.",
                 source);
}

DrySubmission::DrySubmission(const Task& task, const Binding& memory, bool skips_body)
    : knowledge_(skips_body ? Knowledge::Unknown : Knowledge::Known) {
  const auto allocation = [&](size_t index) { return memory.allocation(index).get(); };
  for (size_t index = 0; index < task.operands.size(); ++index) {
    const Operand& operand = task.operands[index];
    if (operand.bytes == 0) continue;
    // Without a body, the submitter has done the work already, however large it was.
    if (task.body && !is_small_in(task, operand)) knowledge_ = Knowledge::Unknown;
    if (is_input(operand))
      knowledge_ = std::max(knowledge_, knowledge_of(allocation(index), operand));
  }
  for (size_t index = 0; index < task.operands.size(); ++index) {
    const Operand& output = task.operands[index];
    if (output.bytes == 0 || !is_output(output) || !is_tracked(allocation(index))) continue;
    Knowledge result = knowledge_;
    // A collective may leave its output as it was, and so does a view for the bytes in its gaps.
    if (task.holds_memory || !fills_its_span(output)) {
      result = std::max(result, knowledge_of(allocation(index), output));
    } else if (knowledge_ != Knowledge::Known && task.body) {
      result = plan_placeholder(task, output, memory.hosts()[index]);
    }
    set_knowledge(*allocation(index), output, result);
  }
}

Knowledge DrySubmission::plan_placeholder(const Task& task, const Operand& output,
                                          std::byte* host) {
  const int64_t count = element_count(output);
  if (knowledge_ == Knowledge::Unknown && is_small_in(task, output)) {
    if (const int64_t period = choices(task, output)) {
      placeholders_.push_back({host, output.dtype, count, 0, period});
      return Knowledge::Guessed;
    }
  }
  if (count != 1) return knowledge_;
  const bool is_true = std::ranges::find(kConjunctions, task.name) != kConjunctions.end();
  placeholders_.push_back({host, output.dtype, 1, is_true ? 1 : 0, 2});
  return Knowledge::Guessed;
}

void DrySubmission::write_placeholders() const {
  for (const auto& [host, dtype, count, first, period] : placeholders_) {
    const auto size = static_cast<size_t>(size_of(dtype));
    if (knowledge_ == Knowledge::Guessed) {
      // A quotient of two placeholders must not stop a program that looks out for NaN.
      const Operand single{"", host, size, dtype, {}, {}, Access::Write};
      for_each_float_run(single, host, [](auto format, auto* element, int64_t, int64_t) {
        if (!format.is_finite(element->bits)) element->bits = 0;
      });
      continue;
    }
    for (int64_t index = 0; index < count; ++index) {
      const std::array<int64_t, 2> value{(first + index) % period, 0};  // As wide as any dtype.
      std::memcpy(host + (index * size), value.data(), size);
    }
  }
}

}  // namespace hostnpu::runtime
