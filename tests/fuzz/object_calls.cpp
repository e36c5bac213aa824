// Descriptors and executors.
#include "aclnnop/aclnn_cat.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_mul.h"
#include "aclnnop/aclnn_softmax.h"
#include "aclnnop/aclnn_trans_matmul_weight.h"
#include "hostnpu/conversions.h"
#include "program.h"
#include "support/operator_call.h"

namespace hostnpu::test {
namespace {

int create_tensor(Program& p) {
  const Axes axes = p.axes();
  return p.keep(kTensor,
                aclCreateTensor(axes.shape.data(), axes.rank, p.dtype(), axes.strides.data(),
                                p.below(3), ACL_FORMAT_ND, nullptr, 0, p.any_address()));
}

int create_list(Program& p) {
  const std::array<const aclTensor*, 3> items{p.pick(kTensor), p.pick(kTensor), p.pick(kTensor)};
  return p.keep(kList, aclCreateTensorList(items.data(), p.below(4)));
}

int create_scalar_list(Program& p) {
  const std::array<const aclScalar*, 2> items{p.pick(kScalar), p.pick(kScalar)};
  return p.keep(kScalarList, aclCreateScalarList(items.data(), p.below(3)));
}

int get_axes(Program& p, decltype(aclGetViewShape)* get) {
  int64_t* values = nullptr;
  const int status = get(p.pick(kTensor), &values, p.result());
  delete[] values;
  return status;
}

void tolerate_limits(Program& p) {
  p.at_end([] { hostnpuTolerateLimits(false); });
  hostnpuTolerateLimits(p.below(2));
}

hostnpuArgument draw_argument(Program& p, hostnpuParameterKind kind) {
  // In the order of hostnpuParameterKind.
  constexpr std::array kHandles{kTensor,   kList,       kScalar,   kScalarList,
                                kIntArray, kFloatArray, kBoolArray};
  if (kind < HOSTNPU_PARAMETER_STRING) return {.pointer = p.pick(kHandles.at(kind)).value};
  if (kind == HOSTNPU_PARAMETER_STRING) return {.pointer = p.text({"none", "BSND"})};
  if (kind == HOSTNPU_PARAMETER_REAL) return {.real = p.number()};
  return {.integer = p.number()};
}

// This brings every operator into dry runs, graphs and relaunches.
int plan_by_name(Program& p) {
  const OperatorEntry& entry = p.choices().item_of(operator_entries());
  std::vector<hostnpuArgument> arguments;
  arguments.reserve(entry.kinds.size());
  for (const hostnpuParameterKind kind : entry.kinds) arguments.push_back(draw_argument(p, kind));
  if (p.choices().one_in(32)) arguments.pop_back();
  return hostnpuGetWorkspaceSizeByName(p.text({std::string(entry.name).c_str()}), arguments.data(),
                                       arguments.size(), p.result(),
                                       p.make<aclOpExecutor>(kExecutor));
}

}  // namespace

std::vector<Action> object_actions() {
  return {
      CALL(create_tensor(p)),
      CALL(create_list(p)),
      CALL(p.keep(kScalar, aclCreateScalar(p.result(), p.dtype()))),
      CALL(create_scalar_list(p)),
      CALL(p.keep(kIntArray, aclCreateIntArray(p.axes().shape.data(), p.below(5)))),
      CALL(p.keep(kFloatArray, aclCreateFloatArray(p.result(), p.below(5)))),
      CALL(
          p.keep(kBoolArray, aclCreateBoolArray(std::array{true, false, true}.data(), p.below(4)))),
      CALL(aclDestroyTensor(p.pick(kTensor))),
      CALL(aclDestroyTensorList(p.pick(kList))),
      CALL(aclDestroyScalar(p.pick(kScalar))),
      CALL(aclDestroyScalarList(p.pick(kScalarList))),
      CALL(aclDestroyIntArray(p.pick(kIntArray))),
      CALL(aclDestroyFloatArray(p.pick(kFloatArray))),
      CALL(aclDestroyBoolArray(p.pick(kBoolArray))),
      CALL(get_axes(p, aclGetViewShape)),
      CALL(get_axes(p, aclGetViewStrides)),
      CALL(get_axes(p, aclGetStorageShape)),
      CALL(aclGetDataType(p.pick(kTensor), p.result())),
      CALL(aclGetFormat(p.pick(kTensor), p.result())),
      CALL(aclGetViewOffset(p.pick(kTensor), p.result())),
      CALL(aclGetTensorListSize(p.pick(kList), p.result())),
      CALL(aclGetScalarListSize(p.pick(kScalarList), p.result())),
      CALL(aclGetIntArraySize(p.pick(kIntArray), p.result())),
      CALL(aclGetFloatArraySize(p.pick(kFloatArray), p.result())),
      CALL(aclGetBoolArraySize(p.pick(kBoolArray), p.result())),
      CALL(aclnnCalculateMatmulWeightSizeV2(p.pick(kIntArray), p.dtype(), p.result())),
      CALL(hostnpuVisitCastPaths([](uint64_t, uint64_t, void*) {}, nullptr)),
      CALL(hostnpuVisitExactRanges([](const char*, uint64_t, uint64_t, double, double, void*) {},
                                   nullptr)),

      ONLY_CALL(tolerate_limits(p)),
      CALL(plan_by_name(p)),
      CALL(hostnpuLaunchExecutor(p.address(), kHostBytes, p.pick(kExecutor), p.stream())),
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
      CALL(aclSetInputTensorAddr(p.pick(kExecutor), p.number(), p.pick(kTensor), p.address())),
  };
}

}  // namespace hostnpu::test
