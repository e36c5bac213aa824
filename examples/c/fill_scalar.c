/* Fills the middle column of a matrix, through a strided view of its memory. */
#include "aclnnop/aclnn_fill_scalar.h"
#include "example.h"

int main(void) {
  aclrtStream stream = start();
  const int64_t shape[] = {2, 3};
  float values[] = {1, 2, 3, 4, 5, 6};
  const Tensor matrix = create(shape, 2, ACL_FLOAT, ACL_FORMAT_ND, values);
  const int64_t rows = 2;
  const int64_t stride = 3;
  aclTensor* column =
      aclCreateTensor(&rows, 1, ACL_FLOAT, &stride, 1, ACL_FORMAT_ND, shape, 2, matrix.data);
  float half = 0.5F;
  aclScalar* value = aclCreateScalar(&half, ACL_FLOAT);

  uint64_t workspace_size = 0;
  aclOpExecutor* executor = NULL;
  check(aclnnInplaceFillScalarGetWorkspaceSize(column, value, &workspace_size, &executor));
  run(aclnnInplaceFillScalar, workspace_size, executor, stream);

  download(values, matrix);
  for (int i = 0; i < 6; ++i) printf("%g ", values[i]);
  puts("");

  check(aclDestroyScalar(value));
  check(aclDestroyTensor(column));
  destroy(matrix);
  finish(stream);
  return 0;
}
