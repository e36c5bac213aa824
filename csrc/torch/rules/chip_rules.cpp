#include "torch/rules/chip_rules.h"

#include <c10/util/StringUtil.h>

#include "torch/client/dtype.h"
#include "torch/client/fallback.h"
#include "torch/client/slow_paths.h"
#include "torch/device/chip.h"
#include "torch/device/options.h"
#include "torch/rules/boxed_tensors.h"
#include "torch/rules/per_operator.h"
#include "torch/rules/refusal.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

static_assert(static_cast<int>(c10::ScalarType::NumOptions) <= 64);

constexpr c10::ScalarType kUsualDtypes[] = {
    c10::kBool, c10::kByte,     c10::kChar,  c10::kShort,  c10::kInt,          c10::kLong,
    c10::kHalf, c10::kBFloat16, c10::kFloat, c10::kDouble, c10::kComplexFloat, c10::kComplexDouble};

uint64_t bit(c10::ScalarType dtype) { return uint64_t{1} << static_cast<int>(dtype); }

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

uint64_t listed_for(std::string_view base) {
  const auto row = std::ranges::find_if(
      listed_dtypes(), [&](const DtypeList& list) { return has_word(list.operators, base); });
  return row == listed_dtypes().end() ? 0 : dtypes_where([&](c10::ScalarType dtype) {
    return has_word(row->dtypes, c10::getDtypeNames(dtype).first);
  });
}

std::string vendor_name(c10::ScalarType dtype) {
  const char* const name = hostnpuGetDataTypeName(to_acl(dtype));
  return name != nullptr ? name : c10::toString(dtype);
}

std::string all_but(uint64_t refused) {
  std::vector<std::string> names;
  for (const c10::ScalarType dtype : kUsualDtypes) {
    if ((refused & bit(dtype)) == 0 && chip_has_dtype(to_acl(dtype))) {
      names.push_back(vendor_name(dtype));
    }
  }
  return c10::Join(", ", names);
}

}  // namespace

ChipRules::ChipRules(const c10::OperatorHandle& op)
    : op_(op),
      name_(op.operator_name().name),
      call_rules_(BoundRule::all_of(op)),
      refused_(op.schema().arguments().size()),
      falls_back_(falls_back(op)),
      refuses_rank_itself_(has_documented_rank(base_name(op.operator_name()))),
      takes_any_rank_(name_ == "aten::take"),  // Its reference page says so.
      takes_sparse_(adapter_has_sparse(op)),
      refuses_tiled_(adapter_refuses_tiled(op)) {
  const std::string_view base = base_name(op.operator_name());
  const Row* const row = row_of_aten(base);
  if (row != nullptr) read_row(*row);
  const Dtypes listed = listed_for(base);
  if (listed != 0 && chip_traits().inApiTables && chip_info().check) unlisted_ = ~listed;
  noteworthy_ = falls_back_ ? ~Dtypes{0} : unlisted_;
  noteworthy_ |= dtypes_where([&](c10::ScalarType dtype) { return sorts_on_ai_cpu(name_, dtype); });
  for (const Dtypes dtypes : refused_) noteworthy_ |= dtypes;
}

void ChipRules::read_row(const Row& row) {
  for (const hostnpuRefusal& refusal : row.refusals) {
    const hostnpuParameter& parameter = row.parameters[refusal.parameter];
    const auto position =
        argument_for(op_.schema(), parameter.name, static_cast<int>(refusal.parameter));
    if (!position || !parameter.reads) continue;
    const Dtypes dtypes =
        dtypes_where([&](c10::ScalarType dtype) { return has_dtype(refusal.dtypes, dtype); });
    refusals_.push_back({*position, dtypes, refusal.source});
    refused_[*position] |= dtypes;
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

bool ChipRules::refuses(size_t position, const at::Tensor& tensor, bool on_cpu) const {
  const std::string& argument = op_.schema().arguments()[position].name();
  if (tensor.layout() != c10::kStrided && !(tensor.is_sparse() && takes_sparse_)) {
    const std::string reason =
        c10::str("torch_npu has no kernel of ", name_, " for the layout ", tensor.layout(), " of ",
                 argument, ", and sparse operators do not fall back to the CPU. Use to_dense().");
    TORCH_CHECK_NOT_IMPLEMENTED(tolerate(reason), "Could not run '", name_, "': ", reason,
                                error_line(ErrorCode::Unsupported));
    return true;
  }
  // A card would have moved the tensor to the CPU, which has none of the limits below.
  if (falls_back_) return false;
  if (refuses_tiled_ && is_tiled(tensor)) {
    const std::string reason =
        c10::str("Current operator ", name_, " do not support internal format: ", argument,
                 " is tiled, but on ", chip_info().soc,
                 " it needs a base format. Use torch_npu.npu_format_cast(tensor, 2).");
    TORCH_CHECK(tolerate(reason), reason, error_line(ErrorCode::Unsupported));
    return true;
  }
  if (on_cpu) return false;
  if (tensor.dim() > kMaxOperatorRank && !takes_any_rank_) {
    if (!refuses_rank_itself_) refuse_rank(name_, argument, tensor.dim());
    return true;
  }
  for (const Refusal& refusal : refusals_) {
    if (refusal.position != position || (refusal.dtypes & bit(tensor.scalar_type())) == 0) continue;
    refuse_on_card(name_, c10::str(argument, " is ", vendor_name(tensor.scalar_type()), ", but on ",
                                   chip_info().soc, " it should be in dtype support list [",
                                   all_but(refused_[position]),
                                   "]. Cast it, or compute on the CPU. (", refusal.source, ')'));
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
  report(
      HOSTNPU_FINDING_UNTESTED,
      c10::str(
          name_, " is not listed for ", vendor_name(tensor.scalar_type()),
          " in torch_npu's API tables, and no other source shows it. It may work all the same."));
}

void ChipRules::check_tensors(c10::ArrayRef<c10::IValue> arguments, bool on_cpu) const {
  if (InsideKernel::active()) return;
  const at::Tensor* first_input = nullptr;
  bool refused = false;
  for (size_t position = 0; position < arguments.size(); ++position) {
    const std::string& name = op_.schema().arguments()[position].name();
    const bool is_first_input = name == "self" || name == "input" || name == "tensors";
    for_each_tensor(arguments[position], [&](const at::Tensor& tensor) {
      if (refused || !tensor.is_privateuseone()) return;
      refused = refuses(position, tensor, on_cpu);
      if (is_first_input && first_input == nullptr) first_input = &tensor;
    });
  }
  if (refused) return;
  if (falls_back_) {
    report_fallback();
  } else if (first_input != nullptr && !on_cpu) {
    report_if_untested(*first_input);
    if (sorts_on_ai_cpu(name_, first_input->scalar_type())) report(HOSTNPU_FINDING_SLOW, kSlowSort);
  }
}

}  // namespace hostnpu::backend
