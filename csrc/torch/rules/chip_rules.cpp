#include "torch/rules/chip_rules.h"

#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <c10/util/StringUtil.h>

#include "torch/client/dtype.h"
#include "torch/client/fallback.h"
#include "torch/device/chip.h"
#include "torch/device/options.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/refusal.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

static_assert(static_cast<int>(c10::ScalarType::NumOptions) <= 64);

// Those with a kernel for COO tensors. That the conversions have one is assumed.
constexpr std::string_view kSparseOnCard[] = {"add",       "mul",       "max",
                                              "_coalesce", "_to_dense", "_to_sparse"};

uint64_t bit(c10::ScalarType dtype) { return uint64_t{1} << static_cast<int>(dtype); }

bool has_word(std::string_view words, std::string_view word) {
  return std::ranges::count(c10::split(words, ' '), word) > 0;
}

// A bit for each ScalarType that `wanted` is true of.
template <class Wanted>
uint64_t dtypes_where(const Wanted& wanted) {
  uint64_t dtypes = 0;
  for (int number = 0; number < c10::NumScalarTypes; ++number) {
    const auto dtype = static_cast<c10::ScalarType>(number);
    if (to_acl(dtype) != ACL_DT_UNDEFINED && wanted(dtype)) dtypes |= bit(dtype);
  }
  return dtypes;
}

uint64_t dtypes_of(std::span<const DtypeList> table, std::string_view name) {
  const auto row = std::ranges::find_if(
      table, [&](const DtypeList& list) { return has_word(list.operators, name); });
  return row == table.end() ? 0 : dtypes_where([&](c10::ScalarType dtype) {
    return has_word(row->dtypes, c10::getDtypeNames(dtype).first);
  });
}

std::string vendor_name(c10::ScalarType dtype) {
  const char* const name = hostnpuGetDataTypeName(to_acl(dtype));
  return name != nullptr ? name : c10::toString(dtype);
}

// A compiler runs a call on fake tensors several times. Only the run that records a graph counts.
bool only_infers_shapes() {
  using c10::impl::TorchDispatchModeKey;
  using c10::impl::TorchDispatchModeTLS;
  return TorchDispatchModeTLS::get_mode(TorchDispatchModeKey::FAKE) &&
         !TorchDispatchModeTLS::get_mode(TorchDispatchModeKey::PROXY);
}

void report(hostnpuFindingKind kind, const std::string& message) {
  if (only_infers_shapes()) return;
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
  const std::string_view base = base_name(op.operator_name());
  name_ = op.operator_name().name;
  falls_back_ = falls_back(base);
  refuses_rank_itself_ = has_documented_rank(base);
  takes_sparse_ = std::ranges::count(kSparseOnCard, base) > 0;
  if (const Row* const row = row_of_aten(base)) read_row(*row);
  if (chip_traits().aclnnOnly) {
    refusals_.emplace_back(dtypes_of(excluded_composites(), base), kExcludedByApiTables);
  }
  for (const auto& [dtypes, source] : refusals_) refused_ |= dtypes;
  const Dtypes listed = dtypes_of(listed_dtypes(), listed_name(base));
  if (listed != 0 && chip_traits().inApiTables && chip_info().check) {
    unlisted_ = ~(listed | dtypes_of(unlisted_but_accepted(), base));
  }
  noteworthy_ = refused_ | (falls_back_ ? ~Dtypes{0} : unlisted_);
}

void ChipRules::read_row(const Row& row) {
  for (const hostnpuRefusal& refusal : row.refusals) {
    const auto is_refused = [&](c10::ScalarType dtype) { return has_dtype(refusal.dtypes, dtype); };
    refusals_.emplace_back(dtypes_where(is_refused), refusal.source);
  }
  // A kernel may convert narrower dtypes before it launches, but never these.
  lacking_ = dtypes_where([&](c10::ScalarType dtype) {
    return (dtype == c10::kDouble || c10::isComplexType(dtype)) &&
           !has_dtype(row.parameters[0].dtypes, dtype);
  });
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
  for (const auto& [dtypes, source] : refusals_) {
    if (argument.is_out() || (dtypes & bit(tensor.scalar_type())) == 0) continue;
    refuse_on_card(name_,
                   c10::str(argument.name(), " is ", vendor_name(tensor.scalar_type()),
                            ", which is not in the operator's dtype support list (", source, ")."));
    return true;
  }
  return false;
}

void ChipRules::report_fallback() const {
  TORCH_CHECK(!options().cpu_fallback_disabled, "The operator '", name_,
              "' has no kernel in torch_npu and would run on the CPU, which "
              "TORCH_NPU_FALLBACK_CPU_DISABLE=1 forbids.",
              error_line(ErrorCode::Unsupported));
  report(HOSTNPU_FINDING_FALLBACK, fallback_finding(name_));
}

void ChipRules::report_if_untested(const at::Tensor& tensor) const {
  if ((unlisted_ & bit(tensor.scalar_type())) == 0) return;
  report(HOSTNPU_FINDING_UNTESTED, name_ + " is not listed for " +
                                       vendor_name(tensor.scalar_type()) +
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
