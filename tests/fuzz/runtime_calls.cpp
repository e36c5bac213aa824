#include <pthread.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <vector>

#include "aclnnop/aclnn_cat.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_mul.h"
#include "aclnnop/aclnn_softmax.h"
#include "calls.h"
#include "hostnpu/operators.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

enum Kind : uint8_t {
  kStream,
  kEvent,
  kContext,
  kMemory,
  kPhysical,
  kTrace,
  kTensor,
  kList,
  kScalar,
  kExecutor,
  kKinds
};

// Any memory that the runtime does not know is taken for the host's, so copies must stay this
// small.
constexpr size_t kHostBytes = 1 << 16;

// Converts to whichever type the parameter has.
struct Handle {
  void* value;
  template <class T>
  operator T*() const {
    return static_cast<T*>(value);
  }
};

struct Number {
  int64_t value;
  template <class T>
  operator T() const {
    return static_cast<T>(value);
  }
};

// Points to room for any result, or is null.
using Result = Handle;

class Program {
 public:
  explicit Program(Choices& choices) : choices_(choices) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  ~Program() {
    aclFinalize();
    for (void* made : made_[kTrace]) hostnpuDestroyTrace(Handle{made});
    for (void* made : made_[kList]) aclDestroyTensorList(Handle{made});
    for (void* made : made_[kTensor]) aclDestroyTensor(Handle{made});
    for (void* made : made_[kScalar]) aclDestroyScalar(Handle{made});
    for (void* made : made_[kExecutor]) aclDestroyAclOpExecutor(Handle{made});
  }

  // Makes some of each thing, which spares the fuzzer from finding out how.
  void start() {
    ok(aclrtSetDevice(0));
    const std::array<int64_t, 2> shape{4, 4};
    for (int round = 0; round < 2; ++round) {
      ok(aclrtSubscribeReport(pthread_self(), *make(kStream) = new_stream()));
      ok(aclrtCreateEvent(make(kEvent)));
      keep(kMemory, pinned_memory(kHostBytes));
      keep(kMemory, device_memory(kHostBytes));
      keep(kTensor, aclCreateTensor(shape.data(), 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr,
                                    0, made_[kMemory].back()));
    }
  }

  void step();

 private:
  using Action = std::pair<const char*, int (*)(Program&)>;
  static const std::vector<Action>& actions();

  Number number() { return {choices_.integer()}; }
  Number below(int count) { return {choices_.below(count)}; }
  Number granules() { return {choices_.one_in(8) ? choices_.integer() : choices_.below(4) << 21}; }
  // The arenas never unmap, so a size is small or else past every limit.
  Number size() {
    const int64_t bytes = choices_.integer();
    return {bytes > (4 << 20) && bytes <= (int64_t{1} << 40) ? 4 << 20 : bytes};
  }
  Number count() { return {choices_.integer() & int64_t{kHostBytes - 1}}; }
  Result result() { return {choices_.one_in(16) ? nullptr : room_.data()}; }

  // Destroyed handles stay in the lists.
  Handle pick(Kind kind) {
    if (choices_.one_in(32)) return {std::bit_cast<void*>(choices_.integer())};
    if (choices_.one_in(32)) kind = static_cast<Kind>(choices_.below(kKinds));
    return {choices_.item_of(made_.at(kind))};
  }
  Handle stream() { return pick(kStream); }
  Handle event() { return pick(kEvent); }

  Handle address() {
    char* const start = static_cast<char*>(choices_.item_of(made_[kMemory]));
    return {start == nullptr || !choices_.one_in(2) ? start : start + (count().value & 1023)};
  }
  Handle any_address() { return choices_.one_in(4) ? Handle{host_.data()} : address(); }

  // Where a function is to put a new handle.
  template <class T = void>
  T** make(Kind kind) {
    return reinterpret_cast<T**>(&made_.at(kind).emplace_back());
  }

  int keep(Kind kind, void* handle) {
    made_.at(kind).push_back(handle);
    return 0;
  }

  // This thread runs the callbacks, so it must do that before it waits for a stream.
  static void run_callbacks() {
    while (aclrtProcessReport(0) == 0) continue;
  }

  // Some elements of a row-major layout, mostly.
  void draw_layout() {
    rank_ = choices_.below(shape_.size() + 1);
    int64_t stride = 1;
    for (size_t axis = rank_; axis-- > 0;) {
      shape_.at(axis) = choices_.one_in(4) ? choices_.below(10) - 1 : 4;
      strides_.at(axis) = choices_.one_in(4) ? choices_.integer() : stride;
      stride *= shape_.at(axis);
    }
  }
  aclDataType dtype() { return choices_.one_in(4) ? below(kDTypeSlots + 2) : Number{ACL_FLOAT}; }

  const hostnpuOperand* operand() {
    draw_layout();
    return &operand_.emplace(hostnpuOperand{address(), size(), dtype(), rank_, shape_.data(),
                                            strides_.data(), below(5)});
  }

  int create_tensor() {
    draw_layout();
    return keep(kTensor, aclCreateTensor(shape_.data(), rank_, dtype(), strides_.data(), below(3),
                                         ACL_FORMAT_ND, nullptr, 0, any_address()));
  }

  int create_list() {
    const std::array<const aclTensor*, 3> items{pick(kTensor), pick(kTensor), pick(kTensor)};
    return keep(kList, aclCreateTensorList(items.data(), below(4)));
  }

  int copy_rows(bool on_stream) {
    const size_t to_pitch = below(200);
    const size_t from_pitch = below(200);
    if (!on_stream) {
      return aclrtMemcpy2d(any_address(), to_pitch, any_address(), from_pitch, number(), below(200),
                           below(9));
    }
    return aclrtMemcpy2dAsync(any_address(), to_pitch, any_address(), from_pitch, number(),
                              below(200), below(9), stream());
  }

  int allocate_physical() {
    aclrtPhysicalMemProp prop{};
    prop.location = {below(3), ACL_MEM_LOCATION_TYPE_DEVICE};
    return aclrtMallocPhysical(make(kPhysical), granules(), &prop, 0);
  }

  // A hold that outlived this call would block the program for good.
  int hold_memory() {
    hostnpuHold* hold = nullptr;
    if (const int status = hostnpuHoldMemory(operand(), 1, &hold)) return status;
    if (choices_.one_in(2)) aclrtFree(address());
    return hostnpuReleaseHold(hold);
  }

  // Waited for, so that an input always does the same.
  int launch_host_function() {
    const Handle chosen = stream();
    if (const int status = aclrtLaunchHostFunc(chosen, [](void*) {}, nullptr)) return status;
    return aclrtSynchronizeStream(chosen);
  }

  Choices& choices_;
  std::array<std::vector<void*>, kKinds> made_ = [] {
    std::array<std::vector<void*>, kKinds> lists;
    lists.fill({nullptr});
    return lists;
  }();
  std::vector<char> host_ = std::vector<char>(kHostBytes);
  std::array<uint64_t, 32> room_{};
  size_t rank_ = 0;
  std::array<int64_t, 4> shape_{};
  std::array<int64_t, 4> strides_{};
  std::optional<hostnpuOperand> operand_;
};

#define CALL(...) {#__VA_ARGS__, [](Program& p [[maybe_unused]]) -> int { return __VA_ARGS__; }}
#define WAIT(...) CALL(run_callbacks(), __VA_ARGS__)

const std::vector<Program::Action>& Program::actions() {
  static const std::vector<Action> kActions{
      CALL(aclInit(nullptr)),
      CALL(aclFinalize()),
      CALL(aclFinalizeReference(p.result())),
      CALL(aclrtGetLastError(p.below(2))),
      CALL(aclrtSetDevice(p.number())),
      CALL(aclrtGetDevice(p.result())),
      CALL(aclrtGetDeviceInfo(p.number(), p.number(), p.result())),
      CALL(aclGetDeviceCapability(p.number(), p.number(), p.result())),
      CALL(aclrtSetDeviceSatMode(p.number())),
      CALL(aclrtDeviceCanAccessPeer(p.result(), p.number(), p.number())),
      CALL(aclrtDeviceEnablePeerAccess(p.number(), p.below(2))),
      CALL(aclrtDeviceDisablePeerAccess(p.number())),
      WAIT(aclrtResetDevice(p.number())),
      WAIT(aclrtSynchronizeDevice()),
      CALL(aclrtSynchronizeDeviceWithTimeout(0)),

      CALL(aclrtCreateContext(p.make(kContext), p.number())),
      CALL(aclrtGetCurrentContext(p.make(kContext))),
      CALL(aclrtSetCurrentContext(p.pick(kContext))),
      WAIT(aclrtDestroyContext(p.pick(kContext))),

      CALL(aclrtCreateStream(p.make(kStream))),
      CALL(aclrtCreateStreamWithConfig(p.make(kStream), p.number(), p.number())),
      CALL(aclrtCtxGetCurrentDefaultStream(p.make(kStream))),
      CALL(aclrtStreamGetId(p.stream(), p.result())),
      CALL(aclrtStreamQuery(p.stream(), p.result())),
      CALL(aclrtSetStreamFailureMode(p.stream(), p.below(3))),
      WAIT(aclrtDestroyStream(p.stream())),
      CALL(aclrtDestroyStreamForce(p.stream())),
      WAIT(aclrtSynchronizeStream(p.stream())),
      CALL(aclrtSynchronizeStreamWithTimeout(p.stream(), 0)),
      CALL(hostnpuTakeStreamFault(p.stream())),

      CALL(aclrtCreateEvent(p.make(kEvent))),
      CALL(aclrtCreateEventWithFlag(p.make(kEvent), p.below(16))),
      CALL(aclrtCreateEventExWithFlag(p.make(kEvent), p.below(16))),
      CALL(aclrtDestroyEvent(p.event())),
      CALL(aclrtRecordEvent(p.event(), p.stream())),
      CALL(aclrtResetEvent(p.event(), p.stream())),
      CALL(aclrtStreamWaitEvent(p.stream(), p.event())),
      WAIT(aclrtSynchronizeEvent(p.event())),
      CALL(aclrtQueryEvent(p.event(), p.result())),
      CALL(aclrtQueryEventStatus(p.event(), p.result())),
      CALL(aclrtQueryEventWaitStatus(p.event(), p.result())),
      CALL(aclrtEventElapsedTime(p.result(), p.event(), p.event())),

      WAIT(p.launch_host_function()),
      CALL(aclrtSubscribeReport(pthread_self(), p.stream())),
      CALL(aclrtUnSubscribeReport(pthread_self(), p.stream())),
      CALL(aclrtLaunchCallback([](void*) {}, nullptr, p.below(3), p.stream())),
      CALL(aclrtProcessReport(0)),

      CALL(aclrtMalloc(p.make(kMemory), p.size(), p.number())),
      CALL(aclrtMallocAlign32(p.make(kMemory), p.size(), p.number())),
      CALL(aclrtMallocHost(p.make(kMemory), p.size())),
      CALL(aclrtFree(p.any_address())),
      CALL(aclrtFreeHost(p.any_address())),
      CALL(aclrtGetMemInfo(p.number(), p.result(), p.result())),
      CALL(aclrtPointerGetAttributes(p.pick(kMemory), p.result())),
      CALL(aclrtReserveMemAddress(p.make(kMemory), p.size(), 0, nullptr, p.below(3))),
      CALL(aclrtReleaseMemAddress(p.address())),
      CALL(p.allocate_physical()),
      CALL(aclrtFreePhysical(p.pick(kPhysical))),
      CALL(aclrtMapMem(p.address(), p.granules(), p.granules(), p.pick(kPhysical), 0)),
      CALL(aclrtUnmapMem(p.address())),

      CALL(aclrtMemcpy(p.any_address(), kHostBytes, p.any_address(), p.count(), p.below(9))),
      WAIT(aclrtMemcpyAsync(p.any_address(), p.number(), p.any_address(), p.count(), p.below(9),
                            p.stream())),
      CALL(aclrtMemcpyAsync(p.address(), SIZE_MAX, p.address(), p.number(), ACL_MEMCPY_DEFAULT,
                            p.stream())),
      CALL(p.copy_rows(false)),
      WAIT(p.copy_rows(true)),
      CALL(aclrtMemset(p.any_address(), p.number(), p.number(), p.count())),
      CALL(aclrtMemsetAsync(p.address(), SIZE_MAX, p.number(), p.number(), p.stream())),

      CALL(hostnpuGetHostPointer(p.pick(kMemory), p.number(), p.result())),
      WAIT(hostnpuAwaitTurn(p.stream())),
      CALL(hostnpuDeclareHostLaunch("aten::f", p.operand(), 1, p.stream())),
      CALL(p.hold_memory()),
      CALL(hostnpuRetireAccesses(p.address(), p.number(), p.event(), p.result())),
      CALL(hostnpuSetPinnedExtent(p.address(), p.number())),
      CALL(hostnpuStartTrace(p.make<hostnpuTrace>(kTrace))),
      CALL(hostnpuStopTrace(p.pick(kTrace))),
      CALL(hostnpuDrainTrace(
          p.pick(kTrace), [](const hostnpuLaunch*, void*) {}, nullptr)),
      CALL(hostnpuDestroyTrace(p.pick(kTrace))),
      CALL(hostnpuReportFinding(p.number(), "a finding", p.result())),
      CALL(hostnpuVisitFindings([](const hostnpuFinding*, void*) {}, nullptr, p.result())),
      CALL(hostnpuClearFindings()),

      CALL(p.create_tensor()),
      CALL(p.create_list()),
      CALL(p.keep(kScalar, aclCreateScalar(p.result(), p.dtype()))),
      CALL(aclDestroyTensor(p.pick(kTensor))),
      CALL(aclDestroyTensorList(p.pick(kList))),
      CALL(aclDestroyScalar(p.pick(kScalar))),
      CALL(aclGetViewOffset(p.pick(kTensor), p.result())),
      CALL(aclGetTensorListSize(p.pick(kList), p.result())),
      CALL(aclnnInplaceCopyGetWorkspaceSize(p.pick(kTensor), p.pick(kTensor), p.result(),
                                            p.make<aclOpExecutor>(kExecutor))),
      CALL(aclnnInplaceMulsGetWorkspaceSize(p.pick(kTensor), p.pick(kScalar), p.result(),
                                            p.make<aclOpExecutor>(kExecutor))),
      CALL(aclnnSoftmaxGetWorkspaceSize(p.pick(kTensor), p.below(2), p.pick(kTensor), p.result(),
                                        p.make<aclOpExecutor>(kExecutor))),
      CALL(aclnnCatGetWorkspaceSize(p.pick(kList), p.below(2), p.pick(kTensor), p.result(),
                                    p.make<aclOpExecutor>(kExecutor))),
      CALL(aclnnInplaceCopy(nullptr, 0, p.pick(kExecutor), p.stream())),
      CALL(aclnnInplaceMuls(nullptr, 0, p.pick(kExecutor), p.stream())),
      CALL(aclnnSoftmax(p.any_address(), p.number(), p.pick(kExecutor), p.stream())),
      CALL(aclnnCat(nullptr, 0, p.pick(kExecutor), p.stream())),
      CALL(aclSetAclOpExecutorRepeatable(p.pick(kExecutor))),
      CALL(hostnpuRelaunchExecutor(
          p.any_address(), p.number(), p.pick(kExecutor),
          (std::array<const void*, 3>{p.pick(kMemory), p.pick(kMemory), p.address()}.data()),
          p.below(4), p.stream(), p.result())),
      CALL(aclDestroyAclOpExecutor(p.pick(kExecutor))),
      CALL(aclSetTensorAddr(p.pick(kExecutor), p.number(), p.pick(kTensor), p.pick(kMemory))),
      CALL(aclSetOutputTensorAddr(p.pick(kExecutor), p.number(), p.pick(kTensor), p.address())),
  };
  return kActions;
}

void Program::step() {
  const auto& [text, action] = choices_.item_of(actions());
  if (std::getenv("FUZZ_VERBOSE") != nullptr) std::cerr << text << '\n';
  const int status = action(*this);
  const std::string message = recent_message();
  if (std::getenv("FUZZ_VERBOSE") != nullptr) std::cerr << "  " << status << ' ' << message << '\n';
  expect(status != ACL_ERROR_INTERNAL_ERROR && status != ACLNN_ERR_INNER);
}

}  // namespace

void call_runtime(Choices& choices) {
  set_variable("HOSTNPU_CHIP", choices.one_of({"A2", "950", "310B"}));
  set_variable("HOSTNPU_STRICT", choices.one_of({"0", "1"}));
  Program program(choices);
  if (!choices.one_in(8)) program.start();
  while (!choices.empty()) program.step();
}

}  // namespace hostnpu::test
