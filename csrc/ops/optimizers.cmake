operator(aclnnApplyAdamW
  "inout Tensor weight, inout Tensor mean, inout Tensor square, inout Tensor? maxSquare, Tensor grad,
   Tensor step: Float, double lr, double beta1, double beta2, double weightDecay, double eps,
   bool maximize"
  "Takes AdamW's step number step, counted from 1, or AMSGrad's with maxSquare. From PyTorch, a tensor lr or a gradient scale takes the host route."
  DTYPES Floats ASSUMED "the name, the header and the parameters")
