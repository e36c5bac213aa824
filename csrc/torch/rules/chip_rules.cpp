#include "torch/rules/chip_rules.h"

#include <c10/util/StringUtil.h>

#include "torch/device/chip.h"
#include "torch/device/options.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/refusal.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

struct DtypeNames {
  c10::ScalarType dtype;
  std::string_view in_tables;
  std::string_view in_messages;
};

constexpr DtypeNames kDtypeNames[] = {
    {c10::kBool, "b", "DT_BOOL"},
    {c10::kByte, "u8", "DT_UINT8"},
    {c10::kUInt16, "u16", "DT_UINT16"},
    {c10::kUInt32, "u32", "DT_UINT32"},
    {c10::kUInt64, "u64", "DT_UINT64"},
    {c10::kChar, "i8", "DT_INT8"},
    {c10::kShort, "i16", "DT_INT16"},
    {c10::kInt, "i32", "DT_INT32"},
    {c10::kLong, "i64", "DT_INT64"},
    {c10::kHalf, "f16", "DT_FLOAT16"},
    {c10::kBFloat16, "bf16", "DT_BFLOAT16"},
    {c10::kFloat, "f32", "DT_FLOAT"},
    {c10::kDouble, "f64", "DT_DOUBLE"},
    {c10::kComplexFloat, "c64", "DT_COMPLEX64"},
    {c10::kComplexDouble, "c128", "DT_COMPLEX128"},
};

static_assert(static_cast<int>(c10::ScalarType::NumOptions) <= 64);

// Those with a kernel for COO tensors. That the conversions have one is assumed.
constexpr std::string_view kSparseOnCard[] = {"add",       "mul",       "max",
                                              "_coalesce", "_to_dense", "_to_sparse"};

uint64_t bit(c10::ScalarType dtype) { return uint64_t{1} << static_cast<int>(dtype); }

bool has_word(std::string_view words, std::string_view word) {
  return std::ranges::count(c10::split(words, ' '), word) > 0;
}

uint64_t parse_dtypes(std::string_view words) {
  uint64_t dtypes = 0;
  for (const DtypeNames& names : kDtypeNames) {
    if (has_word(words, names.in_tables)) dtypes |= bit(names.dtype);
  }
  return dtypes;
}

uint64_t dtypes_of(std::span<const DtypeList> table, std::string_view family) {
  const auto row = std::ranges::find(table, family, &DtypeList::family);
  return row == table.end() ? 0 : parse_dtypes(row->dtypes);
}

std::string dtype_name(c10::ScalarType dtype) {
  const auto* names = std::ranges::find(kDtypeNames, dtype, &DtypeNames::dtype);
  return names == std::end(kDtypeNames) ? c10::toString(dtype) : std::string(names->in_messages);
}

void report(hostnpuFindingKind kind, const std::string& message) {
  check(hostnpuReportFinding(kind, message.c_str(), nullptr), "hostnpuReportFinding");
}

void refuse_on_card(std::string_view op, const std::string& reason) {
  if (!tolerate(c10::str(op, " fails on a card with 161002: ", reason))) {
    refuse_argument(op, reason);
  }
}

void refuse_rank(std::string_view op, std::string_view argument, int64_t rank) {
  refuse_on_card(op, c10::str(argument, " has ", rank, " axes, but a tensor cannot be larger than ",
                              kMaxOperatorRank, " dimensions. Merge axes with a view first."));
}

}  // namespace

ChipRules::ChipRules(const c10::OperatorHandle& op) : op_(op) {
  const std::string_view family = family_name(op.operator_name());
  const std::string_view chip = chip_info().family;
  name_ = op.operator_name().name;
  falls_back_ = falls_back(family);
  refuses_rank_itself_ = has_documented_rank(family);
  takes_sparse_ = std::ranges::count(kSparseOnCard, family) > 0;
  for (const Refusal& refusal : refusals()) {
    if (refusal.family == family && (refusal.chips.empty() || has_word(refusal.chips, chip)) &&
        op.operator_name().overload_name.starts_with(refusal.overload_prefix)) {
      refusals_.emplace_back(parse_dtypes(refusal.dtypes), &refusal);
      noteworthy_ |= refusals_.back().first;
    }
  }
  const Dtypes listed = dtypes_of(listed_dtypes(), listed_name(family));
  if (listed != 0 && has_word(kListedChips, chip) && chip_info().check) {
    unlisted_ = ~(listed | dtypes_of(unlisted_but_accepted(), family));
  }
  noteworthy_ |= falls_back_ ? ~Dtypes{0} : unlisted_;
}

const ChipRules& ChipRules::of(const c10::OperatorHandle& op) {
  return per_operator(op, [&] { return ChipRules(op); });
}

bool ChipRules::refuses(const c10::Argument& argument, const at::Tensor& tensor) const {
  if (tensor.layout() != c10::kStrided && !(tensor.is_sparse() && takes_sparse_)) {
    const std::string reason =
        c10::str("torch_npu has no kernel of ", name_, " for the layout ", tensor.layout(),
                 ", and sparse operators do not fall back to the CPU. Use to_dense().");
    TORCH_CHECK_NOT_IMPLEMENTED(tolerate(reason), "Could not run '", name_, "': ", reason,
                                error_line(ErrorCode::Unsupported));
    return true;
  }
  // A card would have moved the tensor to the CPU, which has neither of the limits below.
  if (falls_back_) return false;
  if (tensor.dim() > kMaxOperatorRank) {
    if (!refuses_rank_itself_) refuse_rank(name_, argument.name(), tensor.dim());
    return true;
  }
  for (const auto& [dtypes, refusal] : refusals_) {
    if (argument.is_out() || (dtypes & bit(tensor.scalar_type())) == 0) continue;
    refuse_on_card(name_, c10::str(argument.name(), " is ", dtype_name(tensor.scalar_type()),
                                   ", which is not in the operator's dtype support list (",
                                   refusal->evidence, ")."));
    return true;
  }
  return false;
}

void ChipRules::report_fallback() const {
  TORCH_CHECK(!options().cpu_fallback_disabled, "The operator '", name_,
              "' has no kernel in torch_npu and would run on the CPU, which "
              "TORCH_NPU_FALLBACK_CPU_DISABLE=1 forbids.",
              error_line(ErrorCode::Unsupported));
  report(HOSTNPU_FINDING_FALLBACK,
         name_ + " has no kernel in torch_npu: a card would wait, and run it on the CPU.");
}

void ChipRules::report_if_untested(const at::Tensor& tensor) const {
  if ((unlisted_ & bit(tensor.scalar_type())) == 0) return;
  report(HOSTNPU_FINDING_UNTESTED, name_ + " is not listed for " +
                                       dtype_name(tensor.scalar_type()) +
                                       " in torch_npu's API tables. It may work all the same.");
}

void ChipRules::apply(c10::ArrayRef<c10::IValue> arguments) const {
  if (InsideKernel::active()) return;
  const at::Tensor* first_input = nullptr;
  bool refused = false;
  for (size_t position = 0; position < arguments.size(); ++position) {
    const c10::Argument& argument = op_.schema().arguments()[position];
    const bool is_first_input =
        argument.name() == "self" || argument.name() == "input" || argument.name() == "tensors";
    for_each_tensor(arguments[position], [&](const at::Tensor& tensor) {
      if (refused || !tensor.is_privateuseone()) return;
      refused = refuses(argument, tensor);
      if (is_first_input && first_input == nullptr) first_input = &tensor;
    });
  }
  if (refused) return;
  if (falls_back_) {
    report_fallback();
  } else if (first_input != nullptr) {
    report_if_untested(*first_input);
  }
}

bool tolerate(const std::string& finding) {
  if (chip_info().strict) return false;
  report(HOSTNPU_FINDING_CHIP, finding);
  return true;
}

void check_copy_rank(const at::Tensor& destination, const at::Tensor& source) {
  // A conversion is left to Cast, which refuses the rank in either mode.
  if (destination.dim() > kMaxOperatorRank && !InsideKernel::active() &&
      destination.scalar_type() == source.scalar_type()) {
    refuse_rank("aclnnInplaceCopy", "selfRef", destination.dim());
  }
}

void check_memory_format(const char* call, std::optional<c10::MemoryFormat> format) {
  if (!format || !is_channels_last(format) || InsideKernel::active()) return;
  const std::string reason =
      c10::str("torch_npu refuses the memory format ", *format, " in ", call,
               "(): it supports only contiguous_format and preserve_format, not channels_last.");
  TORCH_CHECK(tolerate(reason), reason, error_line(ErrorCode::OperatorUnsupported));
}

}  // namespace hostnpu::backend
