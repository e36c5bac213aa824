// What was allocated when a device's memory use was highest. Only a dry run keeps this.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "hostnpu/hostnpu.h"
#include "torch/device/block.h"

namespace hostnpu::backend {

enum class Use : uint8_t {
  Parameters,
  Gradients,
  OptimizerState,
  Activations,
  Communication,
  Workspace,
  Other,
};

// The use of the blocks that are allocated from now on, outside a backward pass.
void set_default_use(Use use);

struct Origin {
  const hostnpuSourceLine* source = nullptr;
  std::string node;  // The autograd node that was running, if any.
  Use use = Use::Other;

  // Of an allocation that this thread makes now. May wait for Python's lock.
  static Origin here();
};

struct Tenant {
  Origin origin;
  size_t size = 0;
  uint64_t birth = 0;
  bool is_labelled = false;  // Its use is known, and not only told from the time of its birth.
};

struct Peak {
  size_t allocated = 0;
  size_t reserved = 0;
  Origin origin;  // Of the allocation that reached it.
  std::vector<Tenant> tenants;
};

// Costs the same for each allocation, however many there are.
class PeakWatch {
 public:
  void on_allocate(const Block& block, Origin origin, size_t allocated, size_t reserved);
  void on_free(const Block& block);

  // It holds for the block's whole life, so also for a peak that has passed. The first one stays.
  // Communication is no label: it only replaces the use that was told from the time.
  void label(const Block& block, Use use);
  std::optional<Use> label_of(const Block& block) const;

  Peak peak() const;

 private:
  std::unordered_map<const Block*, Tenant> live_;
  uint64_t births_ = 0;
  uint64_t births_at_peak_ = 0;
  Peak peak_;  // With only those tenants that have been freed since.
};

}  // namespace hostnpu::backend
