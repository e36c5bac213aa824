set(window
  "IntArray kernelSize, IntArray stride, IntArray padding, IntArray dilation, bool ceilMode")
set(pooling DTYPES Floats ASSUMED "the header")

operator(aclnnMaxPool2dWithIndices
  "Tensor self, ${window}, out Tensor out, out Tensor indices: Int32"
  "The largest element of each window, and its position within the last two axes of self."
  HEADER max_pool2d_with_indices ${pooling})
operator(aclnnMaxPool2dWithIndicesBackward
  "Tensor gradOutput, Tensor self, Tensor indices: Int32, ${window}, out Tensor gradInput"
  "The gradient of MaxPool2dWithIndices."
  HEADER max_pool2d_with_indices_backward ${pooling})

operator(aclnnMaxPool2dWithMask "Tensor self, ${window}, out Tensor out, out Tensor mask: Int8"
  "The largest element of each window, and an opaque record of where it was."
  HEADER max_pool2d_with_indices ${pooling})
operator(aclnnMaxPool2dWithMaskBackward
  "Tensor gradOutput, Tensor self, Tensor mask: Int8, ${window}, out Tensor gradInput"
  "The gradient of MaxPool2dWithMask."
  HEADER max_pool2d_with_indices_backward ${pooling})
