// An operator's row as data, and the routine checks that follow from it. The instances are
// generated from the .toml files beside this one: see docs/adding-an-operator.md.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "ops/tensor.h"
#include "runtime/chip.h"
#include "runtime/operand.h"

namespace hostnpu::ops {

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
  Real,
};

struct Range {
  int64_t lowest;
  int64_t highest;

  bool contains(int64_t value) const { return value >= lowest && value <= highest; }
};

// What some chips ask of one parameter. An empty field asks nothing.
struct CardRule {
  runtime::FamilySet chips;
  const char* source;
  // Outside strict mode, PyTorch reports another dtype and computes all the same.
  bool finding = false;
  DTypeSet dtypes{};  // The only ones accepted.
  DTypeSet refused{};
  DTypeSet contiguous{};            // The dtypes in which it must be contiguous.
  std::optional<int> same_dtype{};  // As the parameter at this position.
  std::optional<Range> ranks{};
  std::optional<Range> values{};
  std::array<std::optional<Format>, 4> formats{};
};

struct Parameter {
  std::string_view name;  // Of a literal.
  const char* c_type;
  Kind kind;
  runtime::Access access;
  bool optional;
  bool narrows;            // As cubeMathType allows.
  bool unaligned;          // Its address may be any. The plan reaches it as bytes.
  Range ranks;             // Those for which the operator has a meaning, up to kMaxRank.
  DTypeSet kernel_dtypes;  // Those that our kernel has.
  std::span<const CardRule> card;
};

struct Operator {
  const char* name;
  const char* first_phase;
  const char* topic;  // The name of its file.
  const char* header;
  const char* summary;
  const char* assumed;  // What no source confirms, such as "the header".
  const char* aten;     // The names of PyTorch's operators that a card runs on it, with spaces.
  const char* absence_source;
  const char* host;  // The text of its host program, or "".
  runtime::FamilySet absent_on;
  bool implemented;  // By a kernel of ours.
  bool exported;
  bool moves;  // It computes nothing, unless it changes the dtype.
  std::span<const Parameter> parameters;

  bool has_host_program() const { return *host != '\0'; }
};

std::span<const Operator> all_operators();

// Those that these chips can hold there. Every chip reads 4-bit codes where only codes go.
DTypeSet storable_dtypes(const Parameter& parameter, const runtime::FamilyInfo& chips);

// The dtypes that these chips accept, as far as we know.
DTypeSet card_dtypes(const Parameter& parameter, const runtime::FamilyInfo& chips);

// "ND", or the formats that a rule lists.
std::string format_names(const Parameter& parameter, const runtime::FamilyInfo& chips);

// What a card refuses, in the order of the first phase. Each is applied to every argument.
void check_exists(const Operator& op, const runtime::Chip& chip);
void check_dtype(const Parameter& parameter, DType dtype, const runtime::Chip& chip);
void check_format(const Parameter& parameter, Format format, const runtime::Chip& chip);
void check_rank(const Parameter& parameter, size_t rank, const runtime::Chip& chip);
void check_contiguity(const Parameter& parameter, const Tensor& tensor, const runtime::Chip& chip);
void check_value(const Parameter& parameter, int64_t value, const runtime::Chip& chip);

// What only our kernel lacks. These come after the refusals, so that a gap never hides one.
[[noreturn]] void lacks_dtype(const Parameter& parameter, DType dtype, const runtime::Chip& chip);
void check_kernel_rank(const Parameter& parameter, size_t rank);

}  // namespace hostnpu::ops
