// A CallRule, with its names looked up in the schema of one operator.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <span>
#include <vector>

#include "torch/rules/call_rules.h"

namespace hostnpu::backend {

using Arguments = std::span<c10::IValue>;

// A result's position, and the dtype that it is to have.
using ResultDtypes = c10::SmallVector<std::pair<size_t, c10::ScalarType>, 2>;

class BoundRule {
 public:
  // Those that hold on the simulated chip.
  static std::vector<BoundRule> all_of(const c10::OperatorHandle& op);

  const CallRule& rule() const { return *rule_; }
  bool matches(std::span<const c10::IValue> arguments) const;

  // Reports the call or refuses it, as the mode requires. Tells whether it is to act as on a card.
  bool takes_effect(Arguments arguments) const;

  // Makes the arguments those that a card computes with.
  void adapt(Arguments arguments, ResultDtypes& results) const;

 private:
  BoundRule(const c10::OperatorHandle& op, const CallRule& rule);

  bridge::Condition::Facts facts(std::span<const c10::IValue> arguments) const;
  c10::IValue* find(std::string_view name, Arguments arguments) const;
  [[noreturn]] void raise(const std::string& reason) const;

  c10::OperatorHandle op_;
  const CallRule* rule_;
  std::array<std::optional<size_t>, bridge::Condition::kMaxArguments> positions_;
};

// Whether a rule about `op` has this flag, on any chip. Does not initialise the backend.
bool has_flag(const c10::OperatorHandle& op, bool CallRule::* flag);

}  // namespace hostnpu::backend
