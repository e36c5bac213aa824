set(forward "Tensor self, int64_t dim, out Tensor out")
set(backward "Tensor gradOutput, Tensor output, int64_t dim, out Tensor gradInput")

operator(aclnnSoftmax "${forward}" "exp(self) divided by its sum along dim." DTYPES Floats)
operator(aclnnSoftmaxBackward "${backward}" "The gradient of Softmax, from its output."
  DTYPES Floats ASSUMED "the header")
operator(aclnnLogSoftmax "${forward}" "The logarithm of Softmax." HEADER logsoftmax DTYPES Floats)
operator(aclnnLogSoftmaxBackward "${backward}" "The gradient of LogSoftmax, from its output."
  HEADER logsoftmax_backward DTYPES Floats ASSUMED "the header")
