// A source line as Python gets it.
#pragma once

#include <optional>
#include <tuple>

#include "python/observer/source_lines.h"

namespace hostnpu::python {

// The user's file and line, and the library's.
using Place = std::tuple<const char*, std::optional<int>, const char*, std::optional<int>>;

inline Place place_of(const hostnpuSourceLine* source) {
  if (source == nullptr) return {};
  const hostnpuSourceLine* const library = source->library;
  if (library == nullptr) return {source->file.c_str(), source->line, nullptr, std::nullopt};
  return {source->file.c_str(), source->line, library->file.c_str(), library->line};
}

}  // namespace hostnpu::python
