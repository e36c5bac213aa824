// The older operator interface, as far as the vendor's adapter needs it beside aclnn: for changing
// a tensor's format, and for the overflow flag. Tensors keep plain bytes in every format here, so
// the descriptions of a call are not read. These functions have no header.
#include <algorithm>
#include <cstring>
#include <new>

#include "acl/acl.h"
#include "api/boundary.h"
#include "runtime/overflow.h"
#include "runtime/task.h"

using namespace hostnpu;

namespace {

struct DataBuffer {
  void* address;
  size_t bytes;
};

using Hosts = std::span<std::byte* const>;

class FunctionBody final : public runtime::Body {
 public:
  explicit FunctionBody(std::function<void(Hosts)> function) : function_(std::move(function)) {}

  runtime::Progress run(runtime::Lock& lock, runtime::Submission& submission) const override {
    const runtime::Unlocked unlocked(lock);
    function_(submission.memory.hosts());
    return runtime::Progress::Done;
  }

 private:
  std::function<void(Hosts)> function_;
};

// The first buffer is written, and the second read.
void submit(std::string_view name, std::initializer_list<void*> addresses, size_t bytes,
            aclrtStream stream, std::function<void(Hosts)> function) {
  runtime::Task task{name, runtime::TaskKind::Operator};
  const std::array shape{static_cast<int64_t>(bytes)};
  const std::array strides{int64_t{1}};
  for (void* const address : addresses) {
    const auto access = task.operands.size() == 0 ? runtime::Access::Write : runtime::Access::Read;
    task.operands.push_back({"a buffer", address, bytes, DType::UInt8, shape, strides, access});
  }
  task.body = std::make_shared<FunctionBody>(std::move(function));
  runtime::submit(stream, task);
}

template <class Number>
void write_overflow_flag(const DataBuffer& to, aclrtStream stream) {
  if (to.bytes < sizeof(Number)) fail(Status::InvalidParam, "the status has no elements");
  submit("NPUGetFloatStatus", {to.address}, to.bytes, stream, [bytes = to.bytes](Hosts hosts) {
    const Number flag = runtime::overflow_flag() ? 1 : 0;
    std::memset(hosts[0], 0, bytes);
    std::memcpy(hosts[0], &flag, sizeof flag);
  });
}

void execute(std::string_view type, std::span<const DataBuffer* const> inputs,
             std::span<const DataBuffer* const> outputs, aclrtStream stream) {
  if ((type == "Identity" || type == "TransData") && !inputs.empty() && !outputs.empty()) {
    // The tiled one of the two has room for padding.
    const size_t bytes = std::min(inputs[0]->bytes, outputs[0]->bytes);
    submit("TransData", {outputs[0]->address, inputs[0]->address}, bytes, stream,
           [bytes](Hosts hosts) { std::copy_n(hosts[1], bytes, hosts[0]); });
  } else if (type == "NPUGetFloatStatusV2" && !outputs.empty()) {
    write_overflow_flag<int32_t>(*outputs[0], stream);
  } else if (type == "NPUGetFloatStatus" && !inputs.empty()) {
    write_overflow_flag<float>(*inputs[0], stream);
  } else if (type.starts_with("NPUClearFloatStatus")) {
    submit("NPUClearFloatStatus", {}, 0, stream, [](Hosts) { runtime::clear_overflow_flag(); });
  } else {
    fail(Status::OperatorNotFound, "hostnpu does not implement ", type,
         " of the older operator interface. If jit_compile or allow_internal_format is on, call "
         "torch.npu.set_compile_mode(jit_compile=False) and set "
         "torch.npu.config.allow_internal_format = False.");
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the vendor's names.
extern "C" {

void* aclCreateDataBuffer(void* data, size_t size) {
  return new (std::nothrow) DataBuffer{data, size};
}

aclError aclDestroyDataBuffer(const void* buffer) {
  delete static_cast<const DataBuffer*>(buffer);
  return ACL_SUCCESS;
}

aclError aclopCompileAndExecute(const char* opType, int numInputs, const void* /*inputDesc*/,
                                const void* inputs, int numOutputs, const void* /*outputDesc*/,
                                const void* outputs, const void* /*attr*/, int /*engineType*/,
                                int /*compileFlag*/, const char* /*opPath*/, aclrtStream stream) {
  const auto buffers = [](const void* first, int count) {
    return std::span(static_cast<const DataBuffer* const*>(first), std::max(count, 0));
  };
  return api::guarded(__func__, [&] {
    execute(opType != nullptr ? opType : "this operator", buffers(inputs, numInputs),
            buffers(outputs, numOutputs), stream);
  });
}
}
// NOLINTEND(readability-identifier-naming)
