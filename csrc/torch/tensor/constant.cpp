#include "torch/tensor/constant.h"

#include <cstring>
#include <string>

#include "torch/client/task.h"
#include "torch/device/streams.h"
#include "torch/tensor/extent.h"
#include "torch/tensor/factories.h"

namespace hostnpu::backend {

at::Tensor upload_constant(const at::Tensor& values, c10::DeviceIndex device) {
  at::Tensor result = empty(values.sizes(), values.scalar_type(), device);
  if (result.numel() == 0) return result;
  const at::Tensor plain = values.resolve_conj().resolve_neg().contiguous();
  const std::string bytes(static_cast<const char*>(plain.const_data_ptr()), plain.nbytes());
  const auto write = [bytes](const hostnpuTaskRun& run) {
    std::memcpy(run.hosts[0], bytes.data(), bytes.size());
  };
  submit_task(nullptr, operand_of(result, HOSTNPU_ACCESS_WRITE), write, current_stream(device));
  return result;
}

}  // namespace hostnpu::backend
