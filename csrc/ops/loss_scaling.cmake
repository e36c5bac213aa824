operator(aclnnForeachNonFiniteCheckAndUnscale
  "inout TensorList grads, inout Tensor foundInf: Float, Tensor invScale: Float"
  "Multiplies every tensor of grads by invScale, and sets foundInf to 1 if one held inf or NaN."
  DTYPES Floats ASSUMED "the header")

operator(aclnnAmpUpdateScale
  "Tensor scale, Tensor growthTracker: Int32, Tensor foundInf, double growthFactor,
   double backoffFactor, int64_t growthInterval, out Tensor scaleOut, out Tensor growthTrackerOut: Int32"
  "Lowers the loss scale after an overflow, and raises it after growthInterval steps with none."
  DTYPES Float ASSUMED "the header")
