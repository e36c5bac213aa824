// libopapi.so was released with an aclnnApplyAdamW of ours, and keeps it. The vendor's adapter
// looks in each libopapi_*.so first, and here finds the one that it expects.
#include "hostnpuop/hostnpu_apply_adam_w_by_powers.h"

extern "C" {

aclnnStatus aclnnApplyAdamWGetWorkspaceSize(aclTensor* var, aclTensor* m, aclTensor* v,
                                            const aclTensor* beta1Power,
                                            const aclTensor* beta2Power, const aclTensor* lr,
                                            const aclTensor* weightDecay, const aclTensor* beta1,
                                            const aclTensor* beta2, const aclTensor* epsilon,
                                            const aclTensor* grad, aclTensor* maxGradNorm,
                                            bool amsgrad, bool maximize, uint64_t* workspaceSize,
                                            aclOpExecutor** executor) {
  return hostnpuApplyAdamWByPowersGetWorkspaceSize(
      var, m, v, beta1Power, beta2Power, lr, weightDecay, beta1, beta2, epsilon, grad, maxGradNorm,
      amsgrad, maximize, workspaceSize, executor);
}

aclnnStatus aclnnApplyAdamW(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                            aclrtStream stream) {
  return hostnpuApplyAdamWByPowers(workspace, workspaceSize, executor, stream);
}
}
