/* Turns an RGB image of bytes, pixel by pixel, into planes of floats from 0 to 1. */
#include "acldvppop/acldvpp_to_dtype.h"
#include "example.h"

enum { kHeight = 4, kWidth = 6 };

int main(void) {
  aclrtStream stream = start();
  check(acldvppInit(NULL));
  const int64_t interleaved[] = {1, kHeight, kWidth, 3};
  const int64_t planar[] = {1, 3, kHeight, kWidth};
  const uint8_t pixels[kHeight][kWidth][3] = {{{255, 51, 0}}};
  const Tensor self = create(interleaved, 4, ACL_UINT8, ACL_FORMAT_NHWC, pixels);
  const Tensor out = create(planar, 4, ACL_FLOAT, ACL_FORMAT_NCHW, NULL);

  uint64_t workspace_size = 0;
  aclOpExecutor* executor = NULL;
  check(acldvppToDtypeGetWorkspaceSize(self.descriptor, ACL_FLOAT, true, out.descriptor,
                                       &workspace_size, &executor));
  run(acldvppToDtype, workspace_size, executor, stream);

  float planes[3][kHeight][kWidth];
  download(planes, out);
  printf("%g %g %g\n", planes[0][0][0], planes[1][0][0], planes[2][0][0]);

  destroy(self);
  destroy(out);
  finish(stream);
  return 0;
}
