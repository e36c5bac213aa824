#include "ops/operator.h"

#include <algorithm>

#include "ops/checks.h"

namespace hostnpu::ops {

bool Operator::exists_on(const runtime::FamilyInfo& chips) const {
  return std::find(absent_on.begin(), absent_on.end(), chips.name) == absent_on.end();
}

void check_exists(const Operator& op, const runtime::Chip& chip) {
  if (op.exists_on(*chip.family)) return;
  std::vector<std::string_view> having;
  for (const runtime::FamilyInfo& family : runtime::families()) {
    if (op.exists_on(family)) having.push_back(family.name);
  }
  refuse(chip.soc, " does not have ", op.name, ". The families that do are ", join(having), '.');
}

void check_dtype(const Operator& op, const Parameter& parameter, DType dtype,
                 const runtime::Chip& chip) {
  const DTypeSet accepted = parameter.dtypes & chip.family->dtypes;
  if (accepted.contains(dtype)) return;
  const std::string message = concat(parameter.name, " not implemented for ", dtype, " on ",
                                     chip.soc, ", should be in dtype support list ", accepted, '.');
  // Every chip can hold the low-precision formats, and only a documented list rules them out.
  const bool chip_lacks_it = (parameter.dtypes.contains(dtype) && !dtypes::kLow.contains(dtype)) ||
                             info(dtype).name.empty();
  if (op.documented || chip_lacks_it) refuse(message);
  lacks(message);
}

void check_format(const Operator& op, const Parameter& parameter, Format format) {
  if (op.takes_images ? format == Format::NCHW || format == Format::NHWC : is_plain(format)) return;
  refuse(parameter.name, " has format ", format, ", but must have format ",
         op.takes_images ? "NCHW or NHWC." : "ND, or another that is not tiled.");
}

void check_rank(const Operator& op, const Parameter& parameter, size_t rank) {
  const auto low = static_cast<size_t>(parameter.min_rank);
  const auto high = static_cast<size_t>(parameter.max_rank);
  if (rank >= low && rank <= high) return;
  const std::string has = concat(parameter.name, " has ", rank, " dimensions, but ");
  if (low == high) refuse(has, "must have ", low, '.');
  if (rank < low || high < kMaxRank) refuse(has, "must have from ", low, " to ", high, '.');
  const std::string message = concat(has, "cannot be larger than ", kMaxRank, " dimensions.");
  if (op.documented) refuse(message);
  lacks(message);
}

void check_contiguity(const Parameter& parameter, const Tensor& tensor) {
  if (!parameter.contiguous.contains(tensor.dtype) || tensor.is_contiguous()) return;
  refuse(parameter.name, " has shape ", tensor.shape, " and strides ", tensor.strides,
         ", but must be contiguous in dtype ", tensor.dtype, '.');
}

}  // namespace hostnpu::ops
