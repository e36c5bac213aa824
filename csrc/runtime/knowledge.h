// What a dry run knows of the values in one allocation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace hostnpu::runtime {

// Best first. The numbers are those of hostnpuKnowledge.
enum class Knowledge : uint8_t {
  Known,    // As in a real run. Memory that nothing has written counts as known.
  Guessed,  // Placeholders, or computed from some.
  Unknown,  // The bytes mean nothing.
};

// Ranges are offsets, from `begin` up to but without `end`.
class KnowledgeMap {
 public:
  Knowledge worst(size_t begin, size_t end) const;
  void set(size_t begin, size_t end, Knowledge knowledge);

 private:
  // Each entry holds up to the next one. Neighbours differ, and what precedes the first is known.
  std::map<size_t, Knowledge> changes_;
};

}  // namespace hostnpu::runtime
