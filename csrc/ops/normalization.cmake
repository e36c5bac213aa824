set(gradients
  "BoolArray outputMask, out Tensor? gradInput, out Tensor? gradWeight, out Tensor? gradBias")

operator(aclnnLayerNorm
  "Tensor input, IntArray normalizedShape, Tensor? weight, Tensor? bias, double eps,
   out Tensor out, out Tensor? mean, out Tensor? rstd"
  "(input - mean) * rstd * weight + bias, with statistics over the last axes, normalizedShape."
  DTYPES Floats)
operator(aclnnLayerNormBackward
  "Tensor gradOutput, Tensor input, IntArray normalizedShape, Tensor mean, Tensor rstd,
   Tensor? weight, Tensor? bias, ${gradients}"
  "The gradients of LayerNorm that outputMask selects."
  DTYPES Floats ASSUMED "the header")

operator(aclnnRmsNorm "Tensor x, Tensor gamma, double epsilon, out Tensor yOut, out Tensor rstdOut"
  "x * rstd * gamma, where rstd = 1 / sqrt(mean(x * x) + epsilon) over the axes of gamma."
  DTYPES Floats ASSUMED "the signature")
operator(aclnnRmsNormGrad
  "Tensor dy, Tensor x, Tensor rstd, Tensor gamma, out Tensor dxOut, out Tensor dgammaOut"
  "The gradients of RmsNorm."
  DTYPES Floats ASSUMED "the name, the header and the signature")

operator(aclnnBatchNorm
  "Tensor input, Tensor? weight, Tensor? bias, inout Tensor? runningMean, inout Tensor? runningVar,
   bool training, double momentum, double eps, out Tensor out, out Tensor saveMean,
   out Tensor saveInvstd"
  "Normalises each channel (axis 1), by its own statistics in training and else the running ones."
  DTYPES Floats ASSUMED "the header, and that saveInvstd is 1 / sqrt(variance + eps)")
operator(aclnnBatchNormBackward
  "Tensor gradOutput, Tensor input, Tensor? weight, Tensor? runningMean, Tensor? runningVar,
   Tensor? saveMean, Tensor? saveInvstd, bool training, double eps, ${gradients}"
  "The gradients of BatchNorm that outputMask selects."
  DTYPES Floats ASSUMED "the header")
