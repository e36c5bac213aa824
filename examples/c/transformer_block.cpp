// One block of a Llama-style decoder: causal attention with rotary positions and grouped key heads,
// then a gated feed-forward layer. Prints a line for each token.
#include <cmath>
#include <vector>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_flash_attention_score.h"
#include "aclnnop/aclnn_matmul.h"
#include "aclnnop/aclnn_rms_norm.h"
#include "aclnnop/aclnn_rotary_position_embedding.h"
#include "aclnnop/aclnn_swi_glu.h"
#include "example.h"

namespace {

constexpr int64_t kTokens = 6;
constexpr int64_t kHeads = 4;
constexpr int64_t kKeyHeads = 2;
constexpr int64_t kHeadSize = 8;
constexpr int64_t kWidth = kHeads * kHeadSize;
constexpr int64_t kHidden = 48;

using Shape = std::vector<int64_t>;

// Owns a stream and every tensor made for it.
class Device {
 public:
  Device() : stream_(start()) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() {
    for (const aclTensor* view : views_) check(aclDestroyTensor(view));
    for (const Tensor& tensor : tensors_) destroy(tensor);
    finish(stream_);
  }

  Tensor tensor(const Shape& shape, const void* values = nullptr, aclDataType dtype = ACL_FLOAT) {
    tensors_.push_back(create(shape.data(), shape.size(), dtype, ACL_FORMAT_ND, values));
    return tensors_.back();
  }

  // A matrix with the elements value(row, column).
  template <class T = float, class Function>
  Tensor matrix(int64_t rows, int64_t columns, Function value, aclDataType dtype = ACL_FLOAT) {
    std::vector<T> values(rows * columns);
    for (int64_t i = 0; i < rows * columns; ++i) values[i] = value(i / columns, i % columns);
    return tensor({rows, columns}, values.data(), dtype);
  }

  // The same memory under another shape.
  Tensor view(Tensor tensor, const Shape& shape) {
    tensor.descriptor = aclCreateTensor(shape.data(), shape.size(), ACL_FLOAT, nullptr, 0,
                                        ACL_FORMAT_ND, shape.data(), shape.size(), tensor.data);
    views_.push_back(tensor.descriptor);
    return tensor;
  }

  // Both phases of an operator.
  template <class FirstPhase, class SecondPhase, class... Arguments>
  void call(FirstPhase first_phase, SecondPhase second_phase, Arguments... arguments) {
    uint64_t workspace_size = 0;
    aclOpExecutor* executor = nullptr;
    check(first_phase(argument(arguments)..., &workspace_size, &executor));
    run(second_phase, workspace_size, executor, stream_);
  }

 private:
  template <class T>
  static T argument(T value) {
    return value;
  }
  static aclTensor* argument(Tensor tensor) { return tensor.descriptor; }

  aclrtStream stream_;
  std::vector<Tensor> tensors_;
  std::vector<aclTensor*> views_;
};

// Stands for trained values.
Tensor made_up(Device& device, int64_t rows, int64_t columns, int seed) {
  return device.matrix(rows, columns, [=](int64_t row, int64_t column) {
    return std::sin(seed + (row + 1.0) * (column + 2.0)) / std::sqrt(rows);
  });
}

Tensor linear(Device& device, Tensor x, int64_t inputs, int64_t outputs, int seed) {
  const Tensor y = device.tensor({kTokens, outputs});
  const int8_t keep_dtype = 0;
  device.call(aclnnMatmulGetWorkspaceSize, aclnnMatmul, x, made_up(device, inputs, outputs, seed),
              y, keep_dtype);
  return y;
}

Tensor normalised(Device& device, Tensor x, int seed) {
  const Tensor gain = device.view(made_up(device, 1, kWidth, seed), {kWidth});
  const Tensor y = device.tensor({kTokens, kWidth});
  device.call(aclnnRmsNormGetWorkspaceSize, aclnnRmsNorm, x, gain, 1e-6, y,
              device.tensor({kTokens, 1}));
  return y;
}

Tensor by_head(Device& device, Tensor x, int64_t heads) {
  return device.view(x, {1, kTokens, heads, kHeadSize});
}

Tensor rotated(Device& device, Tensor x, int64_t heads) {
  const auto table = [&](double (*wave)(double)) {
    const auto at = [=](int64_t token, int64_t i) {
      const int64_t pair = i % (kHeadSize / 2);
      return wave(token * std::pow(10000, -2.0 * pair / kHeadSize));
    };
    return by_head(device, device.matrix(kTokens, kHeadSize, at), 1);
  };
  const Tensor y = device.tensor({1, kTokens, heads, kHeadSize});
  const int64_t by_halves = 0;
  device.call(aclnnRotaryPositionEmbeddingGetWorkspaceSize, aclnnRotaryPositionEmbedding,
              by_head(device, x, heads), table(cos), table(sin), by_halves, y);
  return y;
}

Tensor attention(Device& device, Tensor x) {
  const int64_t key_width = kKeyHeads * kHeadSize;
  const Tensor query = rotated(device, linear(device, x, kWidth, kWidth, 2), kHeads);
  const Tensor key = rotated(device, linear(device, x, kWidth, key_width, 3), kKeyHeads);
  const Tensor value = by_head(device, linear(device, x, kWidth, key_width, 4), kKeyHeads);
  const Tensor future = device.matrix<uint8_t>(
      kTokens, kTokens, [](int64_t row, int64_t column) { return column > row; }, ACL_BOOL);
  const Shape statistics = {1, kHeads, kTokens, 8};
  const Tensor mixed = device.tensor({kTokens, kWidth});
  char layout[] = "BSND";
  device.call(aclnnFlashAttentionScoreGetWorkspaceSize, aclnnFlashAttentionScore, query, key, value,
              /*pse*/ nullptr, /*dropMask*/ nullptr, /*paddingMask*/ nullptr, future,
              /*prefix*/ nullptr, 1 / std::sqrt(kHeadSize), /*keepProb*/ 1.0,
              /*preTokens*/ kTokens, /*nextTokens*/ 0, kHeads, layout, /*innerPrecise*/ 0,
              /*sparseMode*/ 0, device.tensor(statistics), device.tensor(statistics),
              /*softmaxOut*/ nullptr, by_head(device, mixed, kHeads));
  return linear(device, mixed, kWidth, kWidth, 5);
}

Tensor feed_forward(Device& device, Tensor x) {
  const Tensor gated = device.tensor({kTokens, kHidden});
  device.call(aclnnSwiGluGetWorkspaceSize, aclnnSwiGlu, linear(device, x, kWidth, 2 * kHidden, 7),
              /*dim*/ -1, gated);
  return linear(device, gated, kHidden, kWidth, 8);
}

void add(Device& device, Tensor x, Tensor term) {
  float one = 1;
  const aclScalar* alpha = aclCreateScalar(&one, ACL_FLOAT);
  device.call(aclnnInplaceAddGetWorkspaceSize, aclnnInplaceAdd, x, term, alpha);
  check(aclDestroyScalar(alpha));
}

}  // namespace

int main() {
  Device device;
  const Tensor x = made_up(device, kTokens, kWidth, 0);
  add(device, x, attention(device, normalised(device, x, 1)));
  add(device, x, feed_forward(device, normalised(device, x, 6)));

  std::vector<float> values(kTokens * kWidth);
  download(values.data(), x);
  for (size_t i = 0; i < values.size(); ++i) {
    printf("%.7g%c", values[i], (i + 1) % kWidth == 0 ? '\n' : ' ');
  }
}
