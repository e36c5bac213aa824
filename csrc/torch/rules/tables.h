// What the vendor's adapter registers, and what its manual lists. None of it was observed on a
// card: docs/findings.md gives the sources.
//
// A base name, such as "add", stands for all of add, add_ and add.out.
#pragma once

#include <span>
#include <string_view>

namespace c10 {
class OperatorHandle;
}

namespace hostnpu::backend {

// Each has spaces between its names.
struct AdapterNames {
  std::string_view dense;     // The overloads that it has kernels for.
  std::string_view sparse;    // The same, for COO tensors.
  std::string_view autocast;  // The overloads that autocast applies to.
  // Those that refuse a tiled tensor, without their overloads. "_out" ends an out= form.
  std::string_view untiled_only;
};
extern const AdapterNames kAdapterNames;

// Whether a card runs it as one operator of the adapter's.
bool adapter_has(const c10::OperatorHandle& op);
bool adapter_has_sparse(const c10::OperatorHandle& op);
bool adapter_autocasts(std::string_view overload);
bool adapter_refuses_tiled(const c10::OperatorHandle& op);

// Whether a card gives it new, contiguous results, whatever the strides of its inputs.
bool gives_contiguous(const c10::OperatorHandle& op);

// Whether it copies a tensor or makes one like it, and so follows its strides as in PyTorch.
bool only_copies(std::string_view base);

// Whether a card runs it on the CPU, since neither the adapter nor PyTorch has another kernel.
bool falls_back(const c10::OperatorHandle& op);

// Whether its aclnn operators have a documented limit on rank, which they enforce in either mode.
bool has_documented_rank(std::string_view base);

// Both have spaces between their names. Those of dtypes are PyTorch's, as in "float32".
struct DtypeList {
  std::string_view operators;
  std::string_view dtypes;
};

// The dtypes of the first input that some source shows to work, by base name.
std::span<const DtypeList> listed_dtypes();

bool has_word(std::string_view words, std::string_view word);

}  // namespace hostnpu::backend
