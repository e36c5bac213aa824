// What a card does with some calls of PyTorch's operators. The instances are generated from the
// limits in the operators' rows, and from adapter.toml, which explains the fields.
#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "bridge/condition.h"

namespace hostnpu::backend {

struct CallRule {
  enum class Kind : uint8_t { Always, Refuses, Differs, Slight };

  // A dtype, or that which the argument `like` had.
  struct Conversion {
    std::string_view target;  // An argument's name, or a result's position.
    DType dtype;
    std::string_view like;
  };
  struct Setting {
    std::string_view argument;
    std::variant<std::monostate, bool, int64_t, std::string_view> value;
  };

  std::string_view operators;  // Base names, or names with their overloads. Spaces are between.
  bridge::Limit limit;
  Kind kind = Kind::Always;
  bool in_row = false;  // The aclnn operator refuses it too, so it needs the host route.
  bool unless_compatible = false;
  bool whole = false;
  bool falls_back = false;
  bool waits = false;
  bool keeps_errors = false;
  bool keeps_strides = false;
  int code = 0;
  std::string_view error{};
  std::string_view answer{};
  std::span<const Conversion> casts{};
  std::span<const Conversion> gives{};
  std::span<const Setting> sets{};
};

std::span<const CallRule> call_rules();

}  // namespace hostnpu::backend
