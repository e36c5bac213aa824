// Shared libraries: our own, and those that the process happens to have.
#pragma once

#include <dlfcn.h>

#include <filesystem>

namespace hostnpu {

// The SDK's lib64.
const std::filesystem::path& library_folder();

// Null unless the process has loaded it already.
inline void* loaded_library(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD); }

template <class Function>
Function* find_function(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace hostnpu
