// A condition on the arguments of a call, as tools/rows/conditions.py compiles it. The first phase
// and the PyTorch backend each describe their own arguments, and so follow the same rules.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <numeric>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"

namespace hostnpu::bridge {

// One argument. What it does not have is NaN, with which no comparison holds.
struct Fact {
  static constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();

  bool given = false;
  bool is_tensor = false;  // A list of tensors is described by its first.
  bool on_cpu = false;
  bool contiguous = false;
  DType dtype = DType::Undefined;
  std::span<const int64_t> shape{};
  std::vector<double> numbers{};  // Of a number, or of a list of them.
  std::string_view text{};

  double dim() const { return is_tensor ? static_cast<double>(shape.size()) : kAbsent; }
  double numel() const {
    return is_tensor ? std::reduce(shape.begin(), shape.end(), 1.0, std::multiplies<double>())
                     : kAbsent;
  }
  double size(int axis) const { return item_of(shape, axis); }
  // Whether broadcasting it against `other` repeats its elements.
  bool is_stretched_by(const Fact& other) const {
    for (int axis = -1; -axis <= other.dim(); --axis) {
      if (other.size(axis) > 1 && !(size(axis) > 1)) return true;
    }
    return false;
  }

  double item(int position) const { return item_of(numbers, position); }
  double count() const { return static_cast<double>(numbers.size()); }
  double min() const { return numbers.empty() ? kAbsent : std::ranges::min(numbers); }
  double max() const { return numbers.empty() ? kAbsent : std::ranges::max(numbers); }
  double above_one() const {
    return static_cast<double>(std::ranges::count_if(numbers, [](double x) { return x > 1; }));
  }

 private:
  template <class Items>
  static double item_of(const Items& items, int position) {
    const auto index = position < 0 ? position + std::ssize(items) : position;
    return index >= 0 && index < std::ssize(items) ? static_cast<double>(items[index]) : kAbsent;
  }
};

inline bool differ(double a, double b) { return a < b || a > b; }

struct Condition {
  static constexpr size_t kMaxArguments = 5;
  using Facts = std::array<Fact, kMaxArguments>;

  struct Argument {
    const char* name = nullptr;
    int position = -1;  // In the row that the condition belongs to.
  };

  std::array<Argument, kMaxArguments> arguments;
  bool (*test)(const Facts& facts);

  template <class Describe>
  Facts gather(const Describe& describe) const {
    Facts facts;
    for (size_t index = 0; index < kMaxArguments && arguments[index].name != nullptr; ++index) {
      facts[index] = describe(arguments[index]);
    }
    return facts;
  }

  // "self is DT_FLOAT [2, 3], dilation is [2, 2]"
  std::string show(const Facts& facts) const {
    std::ostringstream text;
    const auto list = [&](const auto& items) {
      text << '[';
      for (const auto& item : items) text << (&item == items.data() ? "" : ", ") << item;
      text << ']';
    };
    for (size_t index = 0; index < kMaxArguments; ++index) {
      const Fact& fact = facts[index];
      if (!fact.given) continue;
      text << (text.tellp() > 0 ? ", " : "") << arguments[index].name << " is " << fact.text;
      if (fact.is_tensor) {
        text << info(fact.dtype).name << ' ';
        list(fact.shape);
      } else if (fact.numbers.size() == 1) {
        text << fact.numbers[0];
      } else if (fact.text.empty()) {
        list(fact.numbers);
      }
    }
    return text.str();
  }
};

// Calls that a card's operator refuses, or on which its kernel is known to fail.
struct Limit {
  std::string_view chips;  // The names of families, each with a space on both sides.
  Condition broken;
  const char* remedy;  // What is accepted, and a way round.
  const char* source;
  int fault;             // The status of the device fault, or 0 for a refusal by the first phase.
  int status = 0;        // That of the refusal, unless it is the usual one.
  bool finding = false;  // A client may ask for a finding instead.

  bool holds_on(std::string_view family) const {
    for (size_t at = chips.find(family); at != chips.npos; at = chips.find(family, at + 1)) {
      if (chips[at - 1] == ' ' && chips[at + family.size()] == ' ') return true;
    }
    return false;
  }

  std::string explain(const Condition::Facts& facts, std::string_view soc) const {
    const std::string given = broken.show(facts);
    return given + (given.empty() ? "" : ". ") + "On " + std::string(soc) +
           (fault != 0 ? " this is a known fault. " : ", ") + remedy + " (" + source + ")";
  }
};

}  // namespace hostnpu::bridge
