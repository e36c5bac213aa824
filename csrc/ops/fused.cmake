operator(aclnnSwiGlu "Tensor x, int64_t dim, out Tensor out"
  "silu(a) * b, where a and b are the two halves of x along dim."
  DTYPES Floats ASSUMED "the header and the signature")
operator(aclnnRotaryPositionEmbedding "Tensor x, Tensor cos, Tensor sin, int64_t mode, out Tensor out"
  "x * cos + R(x) * sin, where R turns pairs (a, b) of the last axis into (-b, a): its two halves in mode 0, neighbours in mode 1. out must not be x."
  DTYPES Floats ASSUMED "the header and the signature")
