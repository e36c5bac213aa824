#include "torch/aclnn/repeat.h"

#include <c10/util/ScopeExit.h>
#include <c10/util/strides.h>

#include <memory>

#include "hostnpu/operators.h"
#include "torch/aclnn/call_key.h"
#include "torch/client/status.h"
#include "torch/device/allocator.h"
#include "torch/device/devices.h"
#include "torch/device/effects.h"
#include "torch/device/streams.h"
#include "torch/rules/formats.h"
#include "torch/tensor/extent.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {
namespace {

struct ExecutorDeleter {
  void operator()(aclOpExecutor* executor) const {
    if (!is_in_bad_fork()) aclDestroyAclOpExecutor(executor);
  }
};

// How to do a call again. Its tensors are numbered: the arguments, and then the new results.
struct Recipe {
  struct Layout {
    c10::DimVector sizes;
    c10::DimVector strides;  // Empty for the usual ones.
    c10::ScalarType dtype;
  };
  struct Operand {
    size_t tensor;
    int64_t byte_offset;  // That tensor's, in the call that was watched.
    bool written;
  };
  static constexpr size_t kUndefined = ~size_t{0};

  std::unique_ptr<aclOpExecutor, ExecutorDeleter> executor;  // Null if the kernel has to run.
  const char* name = nullptr;
  uint64_t workspace_size = 0;
  c10::DeviceIndex device = -1;
  bool is_lookup = false;
  c10::SmallVector<size_t, 4> extents;  // Of the arguments.
  std::vector<Layout> allocated;
  c10::SmallVector<Operand, 4> operands;
  c10::SmallVector<size_t, 3> results;
};

// False, with nothing launched, if these tensors need the kernel's checks or another plan.
bool follow(const Recipe& recipe, DescribedCall& call, Results& results, Wanted wanted) {
  auto& tensors = call.tensors;
  for (size_t index = 0; index < recipe.extents.size(); ++index) {
    const c10::TensorImpl& impl = *tensors[index]->unsafeGetTensorImpl();
    const size_t bytes = recipe.extents[index];
    if (bytes != 0 && byte_offset(impl) + bytes > impl.unsafe_storage().nbytes()) return false;
  }
  c10::SmallVector<at::Tensor, 3> fresh;
  for (const auto& [sizes, strides, dtype] : recipe.allocated) {
    fresh.push_back(strides.empty() ? empty(sizes, dtype, recipe.device)
                                    : empty_strided(sizes, strides, dtype, recipe.device));
  }
  for (const at::Tensor& each : fresh) tensors.push_back(&each);

  c10::SmallVector<const void*, 8> addresses;
  for (const auto& [tensor, watched_offset, written] : recipe.operands) {
    const c10::TensorImpl& impl = *tensors[tensor]->unsafeGetTensorImpl();
    const c10::Storage& storage = impl.unsafe_storage();
    const void* const data = written ? storage.mutable_data() : storage.data();
    const uintptr_t moved = reinterpret_cast<uintptr_t>(data) + byte_offset(impl) - watched_offset;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    addresses.push_back(data == nullptr ? nullptr : reinterpret_cast<const void*>(moved));
  }
  aclrtStream stream = current_stream(recipe.device);
  bool launched = false;
  check(hostnpuRelaunchExecutor(allocate_workspace(recipe.workspace_size, recipe.device).get(),
                                recipe.workspace_size, recipe.executor.get(), addresses.data(),
                                addresses.size(), stream, &launched),
        recipe.name);
  if (!launched) return false;
  try {
    finish_launch(stream, recipe.name);
  } catch (const KernelFault& fault) {
    if (!recipe.is_lookup) throw;
    C10_THROW_ERROR(IndexError, fault.msg());
  }
  if (wanted == Wanted::Nothing) return true;
  for (const size_t tensor : recipe.results) {
    if (tensor == Recipe::kUndefined) {
      results.emplace_back(at::Tensor());
    } else if (tensor < recipe.extents.size()) {
      results.emplace_back(*tensors[tensor]);
    } else {
      results.emplace_back(std::move(fresh[tensor - recipe.extents.size()]));
    }
  }
  return true;
}

// Watches one run of a kernel, and writes its recipe.
class Watch final : c10::WarningHandler {
 public:
  void run(c10::function_ref<void()> kernel) {
    const c10::WarningUtils::WarningHandlerGuard hears_warnings(this);
    const uint64_t before = effect_count;
    kernel();
    effects_ = effect_count - before;
  }

  void describe(size_t parameter, const c10::Storage& storage, bool written) {
    described_.push_back({parameter, storage.getWeakStorageImpl(), written});
  }

  void mark_lookup() { recipe_.is_lookup = true; }

  bool take(const char* name, aclOpExecutor* executor, uint64_t workspace_size,
            c10::DeviceIndex device) {
    if (recipe_.executor || aclSetAclOpExecutorRepeatable(executor) != ACLNN_SUCCESS) return false;
    recipe_.executor.reset(executor);
    recipe_.name = name;
    recipe_.workspace_size = workspace_size;
    recipe_.device = device;
    return true;
  }

  Recipe conclude(DescribedCall& call, const Results& results) {
    if (!recipe_.executor || effects_ != 1) return {};
    for (const at::Tensor* tensor : call.tensors) recipe_.extents.push_back(extent(*tensor));
    const auto add = [&](const c10::IValue& result) { return add_result(call, result); };
    if (!std::ranges::all_of(results, add)) return {};
    std::ranges::stable_sort(described_, {}, &Described::parameter);
    for (const auto& [parameter, storage, written] : described_) {
      const size_t owner = owner_of(call, storage._unsafe_get_target());
      if (owner == call.tensors.size()) return {};
      recipe_.operands.push_back(
          {owner, byte_offset(*call.tensors[owner]->unsafeGetTensorImpl()), written});
    }
    return std::move(recipe_);
  }

 private:
  struct Described {
    size_t parameter;
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // So that no result gets its address.
    bool written;
  };

  void process(const c10::Warning& warning) override {
    note_effect();
    outer_handler_->process(warning);
  }

  static size_t owner_of(const DescribedCall& call, const c10::StorageImpl* storage) {
    const auto owns = [&](const at::Tensor* tensor) {
      return tensor->storage().unsafeGetStorageImpl() == storage;
    };
    return std::ranges::find_if(call.tensors, owns) - call.tensors.begin();
  }

  // It must be an argument, or what `empty_strided` would make.
  bool add_result(DescribedCall& call, const c10::IValue& value) {
    if (!value.isTensor()) return false;
    const at::Tensor& result = value.toTensor();
    const auto is_result = [&](const at::Tensor* tensor) { return tensor->is_same(result); };
    const size_t number = std::ranges::find_if(call.tensors, is_result) - call.tensors.begin();
    recipe_.results.push_back(result.defined() ? number : Recipe::kUndefined);
    if (!result.defined() || number < recipe_.extents.size()) return true;
    if (!result.is_privateuseone() || result.get_device() != recipe_.device || result.is_conj() ||
        result.is_neg() || result.storage_offset() != 0 || has_format_label(result.storage()) ||
        extent(result) != result.storage().nbytes() ||
        owner_of(call, result.storage().unsafeGetStorageImpl()) != call.tensors.size()) {
      return false;
    }
    const bool is_usual = result.strides().equals(c10::contiguous_strides(result.sizes()));
    recipe_.allocated.push_back({c10::DimVector(result.sizes()),
                                 is_usual ? c10::DimVector() : c10::DimVector(result.strides()),
                                 result.scalar_type()});
    call.tensors.push_back(&result);
    return true;
  }

  c10::WarningHandler* outer_handler_ = c10::WarningUtils::get_warning_handler();
  Recipe recipe_;
  c10::SmallVector<Described, 4> described_;
  uint64_t effects_ = 0;
};

uint64_t sum_of_versions(const DescribedCall& call) {
  uint64_t sum = 0;
  for (const at::Tensor* tensor : call.tensors)
    sum += tensor->is_inference() ? 0 : tensor->_version();
  return sum;
}

struct ThreadState {
  Watch* watch = nullptr;
  // A launch may run queued callbacks, whose own calls must not evict the recipe in use.
  bool is_following = false;
};

thread_local ThreadState this_thread;

}  // namespace

void repeat_or_run(const void* identity, c10::ArrayRef<c10::IValue> arguments, Results& results,
                   c10::function_ref<void()> kernel, Wanted wanted) {
  ThreadState& state = this_thread;
  note_effect();  // For a kernel around this one, which so is not repeated.
  const auto restore = c10::make_scope_exit([&state, before = state] { state = before; });
  state.watch = nullptr;
  auto* const cache = state.is_following ? nullptr : bridge::CallCache<Recipe>::of_thread();
  if (cache == nullptr) return kernel();
  DescribedCall call(identity, arguments);
  if (!call.key.is_complete()) return kernel();

  if (Recipe* const recipe = cache->find(call.key)) {
    state.is_following = true;
    if (recipe->executor && follow(*recipe, call, results, wanted)) return;
    *recipe = {};
    state.is_following = false;
    return kernel();
  }
  Watch watch;
  state.watch = &watch;
  const uint64_t versions = sum_of_versions(call);
  watch.run(kernel);
  // A kernel may have resized an argument, or told autograd that it has changed one.
  DescribedCall after(identity, arguments);
  const bool is_same = after.key.is_complete() && sum_of_versions(after) == versions &&
                       std::ranges::equal(after.key.words(), call.key.words());
  cache->keep(call.key, is_same ? watch.conclude(after, results) : Recipe());
}

bool is_watched() { return this_thread.watch != nullptr; }

void run_on_copy(c10::ArrayRef<c10::IValue> arguments, Results& results,
                 c10::function_ref<void(torch::jit::Stack*)> kernel) {
  torch::jit::Stack stack = arguments.vec();
  kernel(&stack);
  results.assign(std::make_move_iterator(stack.begin()), std::make_move_iterator(stack.end()));
}

void replace_arguments(torch::jit::Stack& stack, size_t count, Results& results) {
  torch::jit::drop(stack, count);
  for (c10::IValue& result : results) stack.push_back(std::move(result));
}

void detail::note_described(size_t parameter, const c10::Storage& storage, bool written) {
  if (this_thread.watch != nullptr) this_thread.watch->describe(parameter, storage, written);
}

void detail::note_lookup() {
  if (this_thread.watch != nullptr) this_thread.watch->mark_lookup();
}

bool detail::offer_executor(const char* name, aclOpExecutor* executor, uint64_t workspace_size,
                            c10::DeviceIndex device) {
  return this_thread.watch != nullptr &&
         this_thread.watch->take(name, executor, workspace_size, device);
}

}  // namespace hostnpu::backend
