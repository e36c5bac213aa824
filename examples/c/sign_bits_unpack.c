/* Expands two bytes of sign bits to two rows of +1 and -1. */
#include "aclnnop/aclnn_sign_bits_unpack.h"
#include "example.h"

int main(void) {
  aclrtStream stream = start();
  const int64_t count = 2;
  const int64_t shape[] = {2, 8};
  const uint8_t bytes[] = {0x01, 0xF0};
  const Tensor self = create(&count, 1, ACL_UINT8, ACL_FORMAT_ND, bytes);
  const Tensor out = create(shape, 2, ACL_FLOAT16, ACL_FORMAT_ND, NULL);

  uint64_t workspace_size = 0;
  aclOpExecutor* executor = NULL;
  check(aclnnSignBitsUnpackGetWorkspaceSize(self.descriptor, shape[0], ACL_FLOAT16, out.descriptor,
                                            &workspace_size, &executor));
  run(aclnnSignBitsUnpack, workspace_size, executor, stream);

  aclFloat16 signs[16];
  download(signs, out);
  for (int i = 0; i < 16; ++i) printf("%+g%c", aclFloat16ToFloat(signs[i]), i % 8 < 7 ? ' ' : '\n');

  destroy(self);
  destroy(out);
  finish(stream);
  return 0;
}
