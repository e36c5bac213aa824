/* Casts floats to integers: toward zero, with NaN as 0, and saturating. */
#include <math.h>

#include "aclnnop/aclnn_cast.h"
#include "example.h"

int main(void) {
  aclrtStream stream = start();
  const int64_t shape[] = {4};
  const float values[] = {1.9F, -2.5F, NAN, 1e20F};
  const Tensor self = create(shape, 1, ACL_FLOAT, ACL_FORMAT_ND, values);
  const Tensor out = create(shape, 1, ACL_INT32, ACL_FORMAT_ND, NULL);

  uint64_t workspace_size = 0;
  aclOpExecutor* executor = NULL;
  check(aclnnCastGetWorkspaceSize(self.descriptor, ACL_INT32, out.descriptor, &workspace_size,
                                  &executor));
  run(aclnnCast, workspace_size, executor, stream);

  int32_t results[4];
  download(results, out);
  for (int i = 0; i < 4; ++i) printf("%d ", results[i]);
  puts("");

  destroy(self);
  destroy(out);
  finish(stream);
  return 0;
}
