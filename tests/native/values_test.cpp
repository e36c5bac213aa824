// The main families against plain loops. The Python tests do far more, but only these run under the
// sanitizers and on other processors.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>

#include "acldvppop/acldvpp_to_dtype.h"
#include "aclnnop/aclnn_argmax.h"
#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_fill_scalar.h"
#include "aclnnop/aclnn_flash_attention_score.h"
#include "aclnnop/aclnn_logsoftmax.h"
#include "aclnnop/aclnn_matmul.h"
#include "aclnnop/aclnn_mul.h"
#include "aclnnop/aclnn_quant_matmul_v5.h"
#include "aclnnop/aclnn_reduce_sum.h"
#include "aclnnop/aclnn_sign_bits_pack.h"
#include "aclnnop/aclnn_sign_bits_unpack.h"
#include "aclnnop/aclnn_softmax.h"
#include "support/device_tensor.h"
#include "support/elements.h"
#include "support/fixtures.h"

namespace hostnpu::test {
namespace {

// Around the widths of vectors, and past the size at which threads are used.
constexpr int64_t kLengths[] = {1, 7, 16, 33, 70'001};
constexpr DTypeSet kSmallFloats = dtypes::kHalves | dtypes::kFloat8 | dtypes::kFloat4;

void open_950() {
  set_variable("HOSTNPU_CHIP", "950");
  open_device();
}

template <class Formula>
Values tabulate(int64_t count, const Formula& formula) {
  Values values(count);
  for (int64_t index = 0; index < count; ++index) values[index] = formula(index);
  return values;
}

// Multiples of `unit`, from `low` to `high` times it.
Values random_values(int64_t count, int low, int high, double unit = 1) {
  static std::minstd_rand random;
  return tabulate(
      count, [&](int64_t) { return (low + static_cast<int>(random() % (high - low + 1))) * unit; });
}

double rounded(DType dtype, double value) {
  if (dtype == DType::Float) return static_cast<float>(value);
  return kSmallFloats.contains(dtype) ? decode(dtype, encode(dtype, value)) : value;
}

void expect_values(const DeviceTensor& tensor, const Values& expected, double tolerance = 0,
                   Where where = Where::current()) {
  const Values actual = tensor.values();
  expect_equal(actual.size(), expected.size(), where);
  for (size_t index = 0; index < actual.size(); ++index) {
    const double a = actual[index];
    const double b = expected[index];
    if (a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance) continue;
    aclDataType dtype{};
    ok(aclGetDataType(tensor, &dtype));
    fail_test(concat("element ", index, " of ", actual.size(), " in ", static_cast<DType>(dtype),
                     " is ", a, ", expected ", b),
              where);
  }
}

void expect_cast(DType from, const Values& values, DType to, const Values& expected,
                 Where where = Where::current()) {
  const DeviceTensor self({from, {std::ssize(values)}}, values);
  const DeviceTensor out({to, {std::ssize(values)}});
  RUN(aclnnCast, self, static_cast<aclDataType>(to), out);
  expect_values(out, expected, 0, where);
}

// Long enough for the vector loop and for its tail.
Values repeated(const Values& values) {
  return tabulate(std::ssize(values) * 22, [&](int64_t i) { return values[i % values.size()]; });
}

TEST(values_of_every_small_float_code_decode_exactly) {
  open_950();
  for (const DType dtype : kSmallFloats.members()) {
    const int bits = bits_of(dtype);
    const int64_t count = 1 << bits;
    const Values codes = tabulate(count, std::identity{});
    const DType storage = bits == 16 ? DType::UInt16 : bits == 8 ? DType::UInt8 : DType::Int4;
    DeviceTensor self({dtype, {count}});
    self.memory().upload(DeviceTensor({storage, {count}}, codes).memory().download());
    const DeviceTensor out({DType::Float, {count}});
    RUN(aclnnCast, self, ACL_FLOAT, out);
    expect_values(out, tabulate(count, [&](int64_t code) { return decode(dtype, code); }));
  }
}

TEST(values_round_to_small_floats_at_and_beside_each_midpoint) {
  open_950();
  for (const DType dtype : kSmallFloats.members()) {
    Values steps = tabulate(1 << (bits_of(dtype) - 1), [&](int64_t i) { return decode(dtype, i); });
    std::erase_if(steps, [](double value) { return !std::isfinite(value); });
    std::ranges::sort(steps);
    Values inputs;
    // An odd stride still meets both kinds of tie.
    for (size_t i = 1; i < steps.size(); i += bits_of(dtype) == 16 ? 37 : 1) {
      const auto middle = static_cast<float>((steps[i - 1] + steps[i]) / 2);
      for (const float value : {static_cast<float>(steps[i]), middle, std::nextafter(middle, 0.0F),
                                std::nextafter(middle, INFINITY)}) {
        inputs.insert(inputs.end(), {value, -value});
      }
    }
    expect_cast(DType::Float, inputs, dtype,
                tabulate(std::ssize(inputs), [&](int64_t i) { return rounded(dtype, inputs[i]); }));
  }
}

TEST(values_out_of_range_are_cast_as_the_manual_says) {
  open_950();
  constexpr double kInf = HUGE_VAL;
  const Values extremes = repeated({NAN, kInf, -0x1p70, 300.75, -1.5});
  const std::pair<DType, Values> cases[] = {
      {DType::Int32, {0, INT32_MAX, INT32_MIN, 300, -1}},
      {DType::Int64, {0, 0x1p63, -0x1p63, 300, -1}},
      {DType::UInt8, {0, 255, 0, 44, 255}},
      {DType::Bool, {1, 1, 1, 1, 1}},
      {DType::Float16, {NAN, kInf, -kInf, 300.75, -1.5}},
      {DType::HiFloat8, {NAN, kInf, -kInf, 256, -1.5}},
      {DType::Float8E5M2, {NAN, kInf, -kInf, 320, -1.5}},
      {DType::Float8E4M3FN, {NAN, 448, -448, 288, -1.5}},
      {DType::Float4E2M1, {0, 6, -6, 6, -1.5}},
      {DType::Float4E1M2, {0, 1.75, -1.75, 1.75, -1.5}},
  };
  for (const auto& [dtype, expected] : cases) {
    expect_cast(DType::Float, extremes, dtype, repeated(expected));
    if (!dtypes::kLow.contains(dtype)) {
      expect_cast(DType::Double, extremes, dtype, repeated(expected));
    }
  }
  expect_cast(DType::Int32, repeated({7, 8, -9}), DType::Int4, repeated({7, -8, 7}));
  expect_cast(DType::Int8, repeated({-1, -128}), DType::Float, repeated({-1, -128}));
}

TEST(values_pass_between_every_pair_of_ordinary_dtypes) {
  open_device();
  const auto all = (dtypes::kBase | dtypes::kWide | dtypes::kBFloat16).members();
  for (const DType from : all) {
    const Values values = random_values(71, 0, from == DType::Bool ? 1 : 127);
    const Values truths = tabulate(71, [&](int64_t i) { return values[i] != 0; });
    for (const DType to : all) expect_cast(from, values, to, to == DType::Bool ? truths : values);
  }
}

TEST(values_of_fill_reach_each_element) {
  open_device();
  for (const DType dtype : (dtypes::kBase | dtypes::kBFloat16).members()) {
    double value = dtype == DType::Bool ? 1 : 101;
    const std::shared_ptr<aclScalar> scalar(aclCreateScalar(&value, ACL_DOUBLE), aclDestroyScalar);
    for (const int64_t length : kLengths) {
      const Layout layout{dtype, {length}};
      const DeviceTensor self(length == 33 ? layout.scattered() : layout);
      RUN(aclnnInplaceFillScalar, self, scalar.get());
      expect_values(self, Values(length, value));
    }
  }
}

TEST(values_of_mul_are_rounded_once_and_broadcast) {
  open_device();
  for (const DType dtype : dtypes::kReal.members()) {
    const bool whole = category_of(dtype) == Category::Integer;
    for (const int64_t length : kLengths) {
      if (length > 1000 && dtype != DType::Float) continue;
      const auto draw = [&](int64_t count) {
        return whole ? random_values(count, 0, 11) : random_values(count, -255, 255, 0x1p-4);
      };
      const Values a = draw(3 * length);
      const Values b = draw(length);
      const Layout layout{dtype, {3, length}};
      for (const Layout& chosen : {layout, layout.scattered()}) {
        const DeviceTensor out(layout);
        RUN(aclnnMul, DeviceTensor(chosen, a), DeviceTensor({dtype, {length}}, b), out);
        expect_values(out, tabulate(3 * length, [&](int64_t i) {
                        return rounded(dtype, a[i] * b[i % length]);
                      }));
      }
    }
  }
}

TEST(values_of_sign_bits_come_lowest_first) {
  open_device();
  for (const DType dtype : {DType::Float, DType::Float16}) {
    for (const int64_t length : {1, 7, 33, 9001}) {
      const Values bytes = random_values(length, 0, 255);
      const Values signs = tabulate(8 * length, [&](int64_t i) {
        return (static_cast<int>(bytes[i / 8]) >> i % 8 & 1) != 0 ? 1 : -1;
      });
      const DeviceTensor unpacked({dtype, {1, 8 * length}});
      RUN(aclnnSignBitsUnpack, DeviceTensor({DType::UInt8, {length}}, bytes), 1,
          static_cast<aclDataType>(dtype), unpacked);
      expect_values(unpacked, signs);
      const DeviceTensor packed({DType::UInt8, {1, length}});
      RUN(aclnnSignBitsPack, DeviceTensor({dtype, {8 * length}}, signs), 1, packed);
      expect_values(packed, bytes);
    }
  }
}

TEST(values_of_to_dtype_are_scaled_and_change_layout) {
  open_device();
  constexpr int64_t kPixels = 5 * 19;
  const Values levels = tabulate(3 * kPixels, [](int64_t i) { return i % 256; });
  const Layout interleaved{DType::UInt8, {5, 19, 3}, {}, 0, ACL_FORMAT_NHWC};
  const DeviceTensor planes({DType::Float, {3, 5, 19}, {}, 0, ACL_FORMAT_NCHW});
  RUN(acldvppToDtype, DeviceTensor(interleaved, levels), ACL_FLOAT, true, planes);
  const auto scaled = [&](int64_t i) { return levels[(i % kPixels * 3) + (i / kPixels)] / 255; };
  expect_values(planes, tabulate(3 * kPixels, scaled), 0x1p-23);
  const DeviceTensor back(interleaved);
  RUN(acldvppToDtype, planes, ACL_UINT8, true, back);
  expect_values(back, levels);
}

TEST(values_of_reductions_follow_each_axis) {
  open_device();
  for (const DType dtype : {DType::Float, DType::BFloat16, DType::Int32}) {
    for (const Ints& shape : {Ints{5, 37}, Ints{300, 257}}) {
      const Values x = random_values(shape[0] * shape[1], -99, 99);
      const DeviceTensor self({dtype, shape}, x);
      for (const int64_t axis : {0, 1}) {
        Values sums(shape[1 - axis]);
        Values largest(sums.size(), -HUGE_VAL);
        Values places(sums.size());
        for (int64_t i = 0; i < std::ssize(x); ++i) {
          const Ints at{i / shape[1], i % shape[1]};
          const int64_t kept = at[1 - axis];
          sums[kept] += x[i];
          if (x[i] > largest[kept]) places[kept] = static_cast<double>(at[axis]);
          largest[kept] = std::max(largest[kept], x[i]);
        }
        for (double& sum : sums) sum = rounded(dtype, sum);
        const std::shared_ptr<aclIntArray> dims(aclCreateIntArray(&axis, 1), aclDestroyIntArray);
        const DeviceTensor out({dtype, {std::ssize(sums)}});
        RUN(aclnnReduceSum, self, dims.get(), false, static_cast<aclDataType>(dtype), out);
        expect_values(out, sums);
        const DeviceTensor indices({DType::Int64, {std::ssize(sums)}});
        RUN(aclnnArgMax, self, axis, false, indices);
        expect_values(indices, places);
      }
    }
  }
}

// Small whole numbers, whose sums are exact in any order.
struct Product {
  int64_t rows;
  int64_t depth;
  int64_t columns;

  Values of(const Values& a, const Values& b, DType dtype) const {
    return tabulate(rows * columns, [&](int64_t i) {
      double sum = 0;
      for (int64_t k = 0; k < depth; ++k) {
        sum += a[(i / columns * depth) + k] * b[(k * columns) + (i % columns)];
      }
      return rounded(dtype, sum);
    });
  }
};

// Few rows and many, with odd and even sizes that end within a vector or past a block.
constexpr Product kProducts[] = {{1, 70, 37},   {3, 5, 1},    {13, 33, 50},
                                 {50, 530, 70}, {2, 2051, 9}, {4, 3, 2051},
                                 {7, 1031, 5},  {5, 64, 264}, {2, 1096, 64}};

TEST(values_of_matmul_are_exact_for_each_path) {
  open_device();
  for (const DType dtype : dtypes::kFloats.members()) {
    for (const Product& product : kProducts) {
      const auto [rows, depth, columns] = product;
      const Values a = random_values(rows * depth, -7, 7);
      const Values b = random_values(depth * columns, -7, 7);
      const Values expected = product.of(a, b, dtype);
      const DeviceTensor left({dtype, {rows, depth}}, a);
      for (const Ints& strides : {Ints{columns, 1}, Ints{1, depth}}) {
        const DeviceTensor out({dtype, {rows, columns}});
        RUN(aclnnMatmul, left, DeviceTensor({dtype, {depth, columns}, strides}, b), out, 0);
        expect_values(out, expected);
      }
    }
  }
}

// Eight int4 in each int32, the first lowest.
Values carriers_of(const Values& codes) {
  return tabulate(std::ssize(codes) / 8, [&](int64_t i) {
    uint32_t word = 0;
    for (int at = 0; at < 8; ++at) word |= (static_cast<int>(codes[(i * 8) + at]) & 15U) << 4 * at;
    return static_cast<int32_t>(word);
  });
}

TEST(values_of_integer_matmul_are_exact_for_each_path) {
  open_device();
  const DeviceTensor scale({DType::Float, {1}}, {1});
  for (const Product& product : kProducts) {
    const auto [rows, depth, columns] = product;
    const auto expect_product = [&](aclTensor* left, aclTensor* right, const Values& expected) {
      const DeviceTensor out({DType::Int32, {product.rows, product.columns}});
      RUN(aclnnQuantMatmulV5, left, right, nullptr, scale, nullptr, nullptr, nullptr, nullptr,
          nullptr, false, false, 0, out);
      expect_values(out, expected);
    };
    Values a = random_values(rows * depth, -128, 127);
    Values b = random_values(depth * columns, -128, 127);
    for (const Ints& strides : {Ints{columns, 1}, Ints{1, depth}}) {
      expect_product(DeviceTensor({DType::Int8, {rows, depth}}, a),
                     DeviceTensor({DType::Int8, {depth, columns}, strides}, b),
                     product.of(a, b, DType::Int32));
    }
    if (depth % 8 != 0 || columns % 8 != 0) continue;
    a = random_values(rows * depth, -8, 7);
    b = random_values(depth * columns, -8, 7);
    expect_product(DeviceTensor({DType::Int32, {rows, depth / 8}}, carriers_of(a)),
                   DeviceTensor({DType::Int32, {depth, columns / 8}}, carriers_of(b)),
                   product.of(a, b, DType::Int32));
  }
}

Values softmax(Values row) {
  const double largest = *std::ranges::max_element(row);
  for (double& value : row) value = std::exp(value - largest);
  const double sum = std::accumulate(row.begin(), row.end(), 0.0);
  for (double& value : row) value /= sum;
  return row;
}

TEST(values_of_softmax_survive_large_inputs) {
  open_device();
  for (const int64_t length : kLengths) {
    Values x = random_values(length, -40, 40, 0.125);
    for (double& value : x) value += 1000;
    const DeviceTensor self({DType::Float, {length}}, x);
    const DeviceTensor out({DType::Float, {length}});
    const Values expected = softmax(x);
    RUN(aclnnSoftmax, self, 0, out);
    expect_values(out, expected, 1e-5 * *std::ranges::max_element(expected));
    RUN(aclnnLogSoftmax, self, 0, out);
    expect_values(out, tabulate(length, [&](int64_t i) { return std::log(expected[i]); }), 1e-5);
  }
}

TEST(values_of_attention_match_the_formula_with_a_mask_and_shared_heads) {
  open_device();
  constexpr int64_t kHeads = 2;
  constexpr int64_t kQueries = 70;
  constexpr int64_t kKeys = 300;
  constexpr int64_t kSize = 20;
  constexpr double kScale = 0.25;
  const Values q = random_values(kHeads * kQueries * kSize, -16, 16, 0.125);
  const Values k = random_values(kKeys * kSize, -16, 16, 0.125);
  const Values v = random_values(kKeys * kSize, -8, 8, 0.125);
  const Values blocked = random_values(kQueries * kKeys, 0, 1);
  Values expected(q.size());
  for (int64_t row = 0; row < kHeads * kQueries; ++row) {
    const Values weights = softmax(tabulate(kKeys, [&](int64_t key) {
      if (blocked[(row % kQueries * kKeys) + key] != 0) return -HUGE_VAL;
      const double* const query = &q[row * kSize];
      return kScale * std::inner_product(query, query + kSize, &k[key * kSize], 0.0);
    }));
    for (int64_t i = 0; i < kKeys * kSize; ++i) {
      expected[(row * kSize) + (i % kSize)] += weights[i / kSize] * v[i];
    }
  }
  // The half types get half a unit in the last place of a result below 1.
  const std::pair<DType, double> tolerances[] = {
      {DType::Float, 1e-5}, {DType::Float16, 0x1p-12 + 1e-5}, {DType::BFloat16, 0x1p-9 + 1e-5}};
  for (const auto& [dtype, tolerance] : tolerances) {
    const Layout queries{dtype, {1, kHeads, kQueries, kSize}};
    const Layout keys{dtype, {1, 1, kKeys, kSize}};
    const Layout statistic{DType::Float, {1, kHeads, kQueries, 8}};
    const DeviceTensor out(queries);
    RUN(aclnnFlashAttentionScore, DeviceTensor(queries, q), DeviceTensor(keys, k),
        DeviceTensor(keys, v), nullptr, nullptr, nullptr,
        DeviceTensor({DType::Bool, {kQueries, kKeys}}, blocked), nullptr, kScale, 1.0, INT32_MAX,
        INT32_MAX, kHeads, std::string("BNSD").data(), 0, 0, DeviceTensor(statistic),
        DeviceTensor(statistic), nullptr, out);
    expect_values(out, expected, tolerance);
  }
}

}  // namespace
}  // namespace hostnpu::test
