// Which tasks a dry run computes, and what it leaves in the outputs of the others.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/binding.h"
#include "runtime/client.h"
#include "runtime/knowledge.h"
#include "runtime/operand.h"
#include "runtime/settings.h"

namespace hostnpu::runtime {

struct Task;

// May be called with the lock held. False until a device is used.
inline bool is_dry() {
  const Settings* const chosen = fixed_settings();
  return chosen != nullptr && chosen->dry;
}

// Whether a dry run computes a tensor with that many elements.
bool is_small(DType dtype, int64_t count);

// What the outputs of a task on these operands would be.
Knowledge foresee(const Lock& lock, std::span<const Operand> operands);

// Writes zeros over the unknown ones among these operands, which then count as guessed.
void guess_values(const Lock& lock, std::span<const Operand> operands);

// For a value that is not known, and has reached the program.
void report_placeholder(const SourceLine* source);

// What a dry run makes of one submission. Knowledge follows the order of the calls, so it changes
// when the task is submitted. The placeholders are written in the order of the stream.
class DrySubmission {
 public:
  DrySubmission(const Task& task, const Binding& memory, bool skips_body);

  Knowledge knowledge() const { return knowledge_; }

  // After the body has run or was skipped.
  void write_placeholders() const;

 private:
  struct Placeholder {
    std::byte* host;
    DType dtype;
    int64_t count;
    int64_t first;   // The elements count up from this,
    int64_t period;  // modulo this.
  };

  Knowledge plan_placeholder(const Task& task, const Operand& output, std::byte* host);

  Knowledge knowledge_;
  std::vector<Placeholder> placeholders_;
};

}  // namespace hostnpu::runtime
