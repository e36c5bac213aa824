#include "kernels/isa.h"

#include <dlfcn.h>

#include <unordered_map>

#include "base/error.h"
#include "base/libraries.h"
#include "kernels/kernel.h"

namespace hostnpu::kernels {
namespace {

// Written only while the module loads. Never destroyed, since threads may launch during exit.
std::unordered_map<std::string_view, const void*>& symbols() {
  static auto* const table = new std::unordered_map<std::string_view, const void*>;
  return *table;
}

std::vector<std::string_view> isas_of_cpu() {
  std::vector<std::string_view> isas{"baseline"};
#ifdef __x86_64__
  // Every CPU with these two also has F16C, the third extension that the ISA is built with.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return isas;
  isas.emplace_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    isas.emplace_back("avx512");
  }
#endif
  return isas;
}

}  // namespace

std::vector<std::string_view> available_isas() {
  constexpr std::string_view kBuilt = HOSTNPU_KERNEL_LEVELS;
  std::vector<std::string_view> isas = isas_of_cpu();
  std::erase_if(isas, [&](std::string_view isa) { return kBuilt.find(isa) == kBuilt.npos; });
  if (isas.empty()) {
    fail(Status::NotSupported, "This CPU can run none of the ISAs built: ", kBuilt, '.');
  }
  return isas;
}

void load_isa(std::string_view isa) {
  const auto module = library_folder() / concat("libhostnpu_kernels_", isa, ".so");
  if (dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    fail(Status::OperatorInternal, "The ", isa, " kernels did not load: ", dlerror());
  }
}

void provide_symbol(std::string_view name, const void* symbol) { symbols().emplace(name, symbol); }

const void* find_symbol(std::string_view name) {
  const auto found = symbols().find(name);
  if (found == symbols().end()) fail(Status::OperatorInternal, "There is no kernel ", name, '.');
  return found->second;
}

}  // namespace hostnpu::kernels
