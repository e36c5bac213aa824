#include "torch/rules/answers.h"

#include <unordered_map>

namespace hostnpu::backend {
namespace {

std::unordered_map<std::string_view, Answer>& answers() {
  static auto& all = *new std::unordered_map<std::string_view, Answer>;
  return all;
}

}  // namespace

void register_answer(std::string_view name, Answer answer) { answers()[name] = answer; }

Answer find_answer(std::string_view name) {
  const auto found = answers().find(name);
  TORCH_INTERNAL_ASSERT(found != answers().end(), "adapter.toml names the unknown answer ", name);
  return found->second;
}

}  // namespace hostnpu::backend
