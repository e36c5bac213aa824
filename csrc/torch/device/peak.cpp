#include "torch/device/peak.h"

#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/graph_task.h>

#include <atomic>

#include "hostnpu/dry.h"

namespace hostnpu::backend {
namespace {

std::atomic<Use> default_use = Use::Other;

}  // namespace

void set_default_use(Use use) { default_use = use; }

Origin Origin::here() {
  Origin origin{.source = hostnpuCurrentSourceLine(), .use = default_use};
  if (torch::autograd::get_current_graph_task_id() == -1) return origin;
  if (const auto node = torch::autograd::get_current_node()) origin.node = node->name();
  // A checkpoint turns gradients on to compute its activations again.
  origin.use = c10::GradMode::is_enabled() ? Use::Activations : Use::Gradients;
  return origin;
}

void PeakWatch::on_allocate(const Block& block, Origin origin, size_t allocated, size_t reserved) {
  ++births_;
  if (allocated > peak_.allocated) {
    peak_ = {allocated, reserved, origin, {}};
    births_at_peak_ = births_;
  }
  live_[&block] = {std::move(origin), block.size, births_};
}

void PeakWatch::on_free(const Block& block) {
  auto entry = live_.extract(&block);
  if (entry.mapped().birth <= births_at_peak_) peak_.tenants.push_back(std::move(entry.mapped()));
}

void PeakWatch::label(const Block& block, Use use) {
  Tenant& tenant = live_.at(&block);
  if (tenant.is_labelled) return;
  tenant.origin.use = use;
  tenant.is_labelled = use != Use::Communication;
}

std::optional<Use> PeakWatch::label_of(const Block& block) const {
  const Tenant& tenant = live_.at(&block);
  return tenant.is_labelled ? std::optional(tenant.origin.use) : std::nullopt;
}

Peak PeakWatch::peak() const {
  Peak whole = peak_;
  for (const auto& [block, tenant] : live_) {
    if (tenant.birth <= births_at_peak_) whole.tenants.push_back(tenant);
  }
  return whole;
}

}  // namespace hostnpu::backend
