#include "torch/rules/formats.h"

#include <torch/csrc/jit/serialization/pickler.h>

#include <mutex>
#include <unordered_map>

namespace hostnpu::backend {
namespace {

// The weak pointer keeps the storage's address from being used again.
struct Label {
  c10::weak_intrusive_ptr<c10::StorageImpl> storage;
  aclFormat format;
};

struct Labels {
  std::mutex mutex;
  std::unordered_map<const c10::StorageImpl*, Label> by_storage;
  size_t next_sweep = 0;
};

Labels& labels = *new Labels;

struct TiledFormat {
  aclFormat format;
  const char* name;
  aclFormat base;
};

constexpr TiledFormat kTiledFormats[] = {
    {ACL_FORMAT_NC1HWC0, "NC1HWC0", ACL_FORMAT_NCHW},
    {ACL_FORMAT_FRACTAL_Z, "FRACTAL_Z", ACL_FORMAT_NCHW},
    {ACL_FORMAT_NC1HWC0_C04, "NC1HWC0_C04", ACL_FORMAT_NCHW},
    {ACL_FORMAT_FRACTAL_NZ, "FRACTAL_NZ", ACL_FORMAT_ND},
    {ACL_FORMAT_NDC1HWC0, "NDC1HWC0", ACL_FORMAT_NCDHW},
    {ACL_FRACTAL_Z_3D, "FRACTAL_Z_3D", ACL_FORMAT_NCDHW},
    {ACL_FORMAT_FRACTAL_NZ_C0_16, "FRACTAL_NZ_C0_16", ACL_FORMAT_ND},
    {ACL_FORMAT_FRACTAL_NZ_C0_32, "FRACTAL_NZ_C0_32", ACL_FORMAT_ND},
    {ACL_FORMAT_FRACTAL_NZ_C0_2, "FRACTAL_NZ_C0_2", ACL_FORMAT_ND},
    {ACL_FORMAT_FRACTAL_NZ_C0_4, "FRACTAL_NZ_C0_4", ACL_FORMAT_ND},
    {ACL_FORMAT_FRACTAL_NZ_C0_8, "FRACTAL_NZ_C0_8", ACL_FORMAT_ND},
};

// As on a card, a checkpoint has plain bytes, and the format's name among a tensor's flags. Any
// other PyTorch ignores that.
using TensorFlags = std::unordered_map<std::string, bool>;

void save_format(const at::Tensor& tensor, TensorFlags& flags) {
  if (!is_tiled(tensor)) return;
  for (const TiledFormat& tiled : kTiledFormats) {
    if (format_of(tensor.storage()) == tiled.format) flags[tiled.name] = true;
  }
}

void load_format(const at::Tensor& tensor, TensorFlags& flags) {
  for (const TiledFormat& tiled : kTiledFormats) {
    if (allows_tiled_formats && flags.contains(tiled.name))
      set_format(tensor.storage(), tiled.format);
  }
}

const bool kSavesFormats = [] {
  torch::jit::TensorBackendMetaRegistry(c10::kPrivateUse1, save_format, load_format);
  return true;
}();

}  // namespace

std::optional<aclFormat> format_of(const c10::Storage& storage) {
  const std::lock_guard lock(labels.mutex);
  const auto found = labels.by_storage.find(storage.unsafeGetStorageImpl());
  return found == labels.by_storage.end() ? std::nullopt : std::optional(found->second.format);
}

void set_format(const c10::Storage& storage, aclFormat format) {
  const std::lock_guard lock(labels.mutex);
  if (labels.by_storage.size() >= labels.next_sweep) {
    std::erase_if(labels.by_storage,
                  [](const auto& each) { return each.second.storage.expired(); });
    labels.next_sweep = 2 * labels.by_storage.size() + 16;
  }
  labels.by_storage.insert_or_assign(storage.unsafeGetStorageImpl(),
                                     Label{storage.getWeakStorageImpl(), format});
  detail::has_format_labels = true;
}

aclFormat base_format(aclFormat format) {
  const auto* const tiled = std::ranges::find(kTiledFormats, format, &TiledFormat::format);
  return tiled == std::end(kTiledFormats) ? format : tiled->base;
}

bool has_tiled_label(const at::Tensor& tensor) {
  const auto format = tensor.has_storage() ? format_of(tensor.storage()) : std::nullopt;
  return format && base_format(*format) != *format;
}

void inherit_format(const at::Tensor& tensor, const at::Tensor& model) {
  if (!is_tiled(model) || !tensor.is_privateuseone() || !tensor.has_storage()) return;
  if (const auto format = format_of(model.storage())) set_format(tensor.storage(), *format);
}

}  // namespace hostnpu::backend
