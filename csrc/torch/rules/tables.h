// What the vendor's adapter does above its operators. None of it was observed on a card:
// docs/findings.md gives the sources. What an aclnn operator refuses is in its row, in csrc/ops.
//
// Operators go by their base name, as in "add" for all of add, add_ and add.out.
#pragma once

#include <span>
#include <string_view>

namespace hostnpu::backend {

// Both have spaces between their names. Those of dtypes are PyTorch's, as in "float32".
struct DtypeList {
  std::string_view operators;
  std::string_view dtypes;
};

// What composites without an aclnn operator of their own refuse, on a chip that has only those.
std::span<const DtypeList> excluded_composites();
inline constexpr std::string_view kExcludedByApiTables = "excluded by torch_npu's API tables";

// Whether torch_npu has no kernel for it, and runs it on the CPU.
bool falls_back(std::string_view base);

// Whether a card runs this composite of PyTorch's as one operator, so that the rules apply to it
// and not to its parts.
bool is_whole_on_card(std::string_view base);

// Whether its aclnn operators have a documented limit on rank, which they enforce in either mode.
bool has_documented_rank(std::string_view base);

// The dtypes of the first input that the vendor's API tables list.
std::span<const DtypeList> listed_dtypes();

// The name that those tables know an operator by.
std::string_view listed_name(std::string_view base);

// Dtypes that the tables leave out, but that are known to work.
std::span<const DtypeList> unlisted_but_accepted();

}  // namespace hostnpu::backend
