// Multiplies a matrix by a broadcast row of another dtype, and then squares the result in place.
#include <array>

#include "aclnnop/aclnn_mul.h"
#include "example.h"

int main() {
  aclrtStream stream = start();
  const std::array<int64_t, 2> shape = {2, 3};
  std::array<float, 6> values = {0.5F, 1, 1.5F, 2, 2.5F, 3};
  const std::array<int32_t, 3> factors = {2, -1, 10};
  const Tensor self = create(shape.data(), 2, ACL_FLOAT, ACL_FORMAT_ND, values.data());
  const Tensor row = create(&shape[1], 1, ACL_INT32, ACL_FORMAT_ND, factors.data());
  const Tensor out = create(shape.data(), 2, ACL_FLOAT, ACL_FORMAT_ND, nullptr);

  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
  check(aclnnMulGetWorkspaceSize(self.descriptor, row.descriptor, out.descriptor, &workspace_size,
                                 &executor));
  run(aclnnMul, workspace_size, executor, stream);
  check(
      aclnnInplaceMulGetWorkspaceSize(out.descriptor, out.descriptor, &workspace_size, &executor));
  run(aclnnInplaceMul, workspace_size, executor, stream);

  download(values.data(), out);
  for (const float value : values) printf("%g ", value);
  puts("");

  for (const Tensor& tensor : {self, row, out}) destroy(tensor);
  finish(stream);
}
