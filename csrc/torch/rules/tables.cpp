#include "torch/rules/tables.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/StringUtil.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>

#include <algorithm>
#include <unordered_set>

#include "torch/rules/bound_rule.h"
#include "torch/rules/schema.h"

namespace hostnpu::backend {
namespace {

using Names = std::unordered_set<std::string_view>;

const Names& set_of(std::string_view words) {
  const std::vector<std::string_view> names = c10::split(words, ' ');
  return *new Names(names.begin(), names.end());
}

// Whether the operator that a structured one hands its work to has a kernel.
bool adapter_has_out_form(std::string_view base) {
  static const Names& bases = *[] {
    auto* found = new Names;
    for (const std::string_view name : c10::split(kAdapterNames.dense, ' ')) {
      const auto op =
          c10::Dispatcher::singleton().findSchema(torch::jit::parseName(c10::str("aten::", name)));
      if (op && is_out_form(op->schema())) found->insert(name.substr(0, name.find('.')));
    }
    return found;
  }();
  return bases.contains(base);
}

}  // namespace

bool adapter_has(const c10::OperatorHandle& op) {
  static const Names& names = set_of(kAdapterNames.dense);
  return names.contains(overload_name(op.operator_name()));
}

bool adapter_has_sparse(const c10::OperatorHandle& op) {
  static const Names& names = set_of(kAdapterNames.sparse);
  return names.contains(overload_name(op.operator_name()));
}

bool adapter_autocasts(std::string_view overload) {
  return has_word(kAdapterNames.autocast, overload);
}

bool adapter_refuses_tiled(const c10::OperatorHandle& op) {
  const std::string name(short_name(op.operator_name()));
  return adapter_has(op) &&
         has_word(kAdapterNames.untiled_only, is_out_form(op.schema()) ? name + "_out" : name);
}

bool only_copies(std::string_view base) {
  return has_word(
      "clone contiguous copy _to_copy _lazy_clone _pin_memory is_pinned resize_as empty "
      "empty_like empty_strided new_empty_strided",
      base);
}

bool gives_contiguous(const c10::OperatorHandle& op) {
  const auto& returns = op.schema().returns();
  return adapter_has(op) && !only_copies(base_name(op.operator_name())) &&
         !has_flag(op, &CallRule::keeps_strides) &&
         std::ranges::none_of(returns, [](const auto& x) { return x.alias_info() != nullptr; });
}

bool falls_back(const c10::OperatorHandle& op) {
  // These come to a Gate only through the dispatcher's fallback.
  if (!is_aten(op.operator_name())) return true;
  const auto has = [&](c10::DispatchKey key) { return op.hasKernelForDispatchKey(key); };
  if (adapter_has(op) || !has(c10::DispatchKey::CPU) || is_view(op.schema()) ||
      has(c10::DispatchKey::CompositeImplicitAutograd) ||
      has(c10::DispatchKey::CompositeExplicitAutograd)) {
    return false;
  }
  return !has(c10::DispatchKey::CompositeExplicitAutogradNonFunctional) ||
         !adapter_has_out_form(base_name(op.operator_name()));
}

bool has_documented_rank(std::string_view base) { return base == "mul" || base == "fill"; }

bool has_word(std::string_view words, std::string_view word) {
  for (size_t at = words.find(word); at != words.npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

}  // namespace hostnpu::backend
