// What is known about operators on a card. None of it was observed on one: docs/findings.md gives
// the sources. Operators go by their family name, as in "add" for all of add, add_ and add.out.
//
// A set of dtypes is written as short names with spaces between: b for bool, and otherwise u, i, f,
// bf or c with the width in bits.
#pragma once

#include <span>
#include <string_view>

namespace hostnpu::backend {

struct Refusal {
  std::string_view family;
  std::string_view dtypes;
  std::string_view chips;  // Families of chips with spaces between, or empty for all.
  std::string_view evidence;
  std::string_view overload_prefix = "";
};

struct DtypeList {
  std::string_view family;
  std::string_view dtypes;
};

// Dtypes that a card is known to refuse in any input.
std::span<const Refusal> refusals();

// Whether torch_npu has no kernel for it, and runs it on the CPU.
bool falls_back(std::string_view family);

// Whether a card runs this composite of PyTorch's as one operator, so that the rules apply to it
// and not to its parts.
bool is_whole_on_card(std::string_view family);

// Whether its aclnn operators have a documented limit on rank, which they enforce in either mode.
bool has_documented_rank(std::string_view family);

// The dtypes of the first input that the vendor's tables list for the chips in kListedChips.
std::span<const DtypeList> listed_dtypes();
inline constexpr std::string_view kListedChips = "A2 A3 950";

// The name that the tables know a family by.
std::string_view listed_name(std::string_view family);

// Dtypes that the tables leave out, but that are known to work.
std::span<const DtypeList> unlisted_but_accepted();

}  // namespace hostnpu::backend
