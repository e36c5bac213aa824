// An operator's declaration as data, and the routine checks that follow from it. The instances are
// generated from the .cmake files beside this one: see cmake/operators.cmake.
#pragma once

#include <span>
#include <string_view>

#include "ops/tensor.h"
#include "runtime/chip.h"
#include "runtime/launch.h"

namespace hostnpu::ops {

enum class Kind : uint8_t {
  Tensor,
  TensorList,
  Scalar,
  IntArray,
  BoolArray,
  String,
  DType,
  Number,
};

struct Parameter {
  std::string_view name;  // Of a literal.
  const char* c_type;
  Kind kind;
  runtime::Access access;
  bool optional;
  DTypeSet dtypes;      // Before the chip's own set is applied. Empty if it has no dtype.
  DTypeSet contiguous;  // The dtypes in which it must be contiguous.
  int min_rank;
  int max_rank;
};

struct Operator {
  const char* name;
  const char* first_phase;
  const char* family;
  const char* header;
  const char* summary;
  const char* assumed;  // What no source confirms, such as "the header".
  std::span<const Parameter> parameters;
  std::span<const std::string_view> absent_on;  // Chip families.
  // The dtypes and ranks are the vendor's. Otherwise they are just what our kernels have.
  bool documented;
  bool takes_images;  // NCHW or NHWC, where others take any plain format.

  bool exists_on(const runtime::FamilyInfo& chips) const;
};

std::span<const Operator* const> all_operators();

// In the order in which the first phase applies them, each to every argument.
void check_exists(const Operator& op, const runtime::Chip& chip);
void check_dtype(const Operator& op, const Parameter& parameter, DType dtype,
                 const runtime::Chip& chip);
void check_format(const Operator& op, const Parameter& parameter, Format format);
void check_rank(const Operator& op, const Parameter& parameter, size_t rank);
void check_contiguity(const Parameter& parameter, const Tensor& tensor);

}  // namespace hostnpu::ops
