// A call of any operator as data, built from the support table.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hostnpu/operators.h"
#include "support/device_tensor.h"

namespace hostnpu::test {

struct Argument;
struct OperatorCall;

struct OperatorEntry {
  std::string_view name;
  std::string_view chips;  // The newest family that has it, for HOSTNPU_CHIP.
  std::vector<hostnpuParameter> parameters;
  std::vector<hostnpuParameterKind> kinds;
  int (*first_phase)(std::span<const Argument>, std::span<void* const> handles, uint64_t*,
                     aclOpExecutor**);
  SecondPhase second_phase;
};

// Those that have a kernel.
const std::vector<OperatorEntry>& operator_entries();
const OperatorEntry& operator_entry(std::string_view name);

struct TensorArgument {
  Layout layout;
  // Its memory is that of the call's tensor with this number, if that is an earlier one.
  std::optional<size_t> shares{};
};

// Only the members that suit the parameter's type count.
struct Argument {
  // The numbers are those of hostnpuParameterKind.
  enum class Kind : uint8_t {
    Tensor,
    TensorList,
    Scalar,
    ScalarList,
    IntArray,
    FloatArray,
    BoolArray,
    String,
    DType,
    Integer,
    Real
  };

  const hostnpuParameter* parameter;
  Kind kind;
  bool is_null = false;
  std::vector<TensorArgument> tensors{};
  Ints ints{};
  int64_t integer = 0;
  double real = 0.5;
  DType dtype = DType::Undefined;
  std::string text{};
};

struct Outcome {
  int status = 0;
  std::string message{};
  uint64_t workspace_size = 0;
  bool launched = false;
  std::vector<Values> values{};  // Of the tensors that it wrote, if they were asked for.
};

struct RunOptions {
  Values data{1, 0, 2, 2, 1, 0, 1};  // Repeated in each input. These are valid indices too.
  std::byte stale{0xA5};             // What the outputs and the workspace hold beforehand.
  bool reads_values = false;
  aclrtStream stream = nullptr;
};

struct OperatorCall {
  // A valid call, in `dtype` wherever that is accepted.
  OperatorCall(const OperatorEntry& entry, DType dtype);

  // Applies words such as "self=3x4 tensors=2+2 dims=0,1 eps=0.5 bias=null". "*" is every tensor.
  OperatorCall& set(std::string_view words);
  Argument& operator[](std::string_view name);
  std::vector<TensorArgument*> tensors();

  // Gives arguments the shapes and dtypes that the first phase's refusals ask for.
  OperatorCall& amend();

  // The first phase alone, with no memory behind the tensors.
  Outcome plan() const;

  // Fails the test if anything but the outputs changes. A call that is too large to run is only
  // planned.
  Outcome run(const RunOptions& options = {}) const;

  const OperatorEntry* entry;
  std::vector<Argument> arguments;
};

std::ostream& operator<<(std::ostream& text, const OperatorCall& call);

}  // namespace hostnpu::test
