set(window "IntArray stride, IntArray padding, IntArray dilation, bool transposed,
  IntArray outputPadding, int64_t groups")

operator(aclnnConvolution
  "Tensor input, Tensor weight, Tensor? bias, ${window}, out Tensor out, int8_t cubeMathType"
  "A convolution over one to three axes, or its transpose, as torch.convolution."
  DTYPES Floats RANKS input=3..5 weight=3..5 bias=1)

operator(aclnnConvolutionBackward
  "Tensor gradOutput, Tensor input, Tensor weight, IntArray? biasSizes, ${window},
   BoolArray outputMask, int8_t cubeMathType,
   out Tensor? gradInput, out Tensor? gradWeight, out Tensor? gradBias"
  "The gradients of Convolution that the three flags of outputMask ask for."
  DTYPES Floats RANKS input=3..5 weight=3..5 ASSUMED "the header")
