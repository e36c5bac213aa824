#include "kernels/image.h"

#include "kernels/loops/streaming.h"

namespace hostnpu::kernels {
namespace {

template <class To, class From, class Function>
void map_pixels(const View& out, const View& source, const Function& function) {
  parallel_produce(out.as<To>(), out.numel(), 1, [&](To* results, int64_t first, int64_t count) {
    const From* pixels = source.as<const From>() + first;
    const Function convert = function;  // A copy that no store can be suspected of changing.
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) results[i] = convert(pixels[i]);
  });
}

void run_convert_pixels(const View& out, const View& source, bool normalize) {
  if (out.dtype == DType::UInt8) {
    // Just under 256 gives each of the 256 values an equal share of the range from 0 to 1.
    map_pixels<uint8_t, float>(out, source, [scale = normalize ? 255.999F : 1.0F](float pixel) {
      const float scaled = pixel * scale;
      const float positive = scaled > 0 ? scaled : 0;
      return static_cast<uint8_t>(static_cast<int32_t>(positive < 255 ? positive : 255));
    });
  } else if (normalize) {
    // A product with 1 / 255 would round about half of the values differently.
    map_pixels<float, uint8_t>(out, source, [](float pixel) { return pixel / 255; });
  } else {
    map_pixels<float, uint8_t>(out, source, [](float pixel) { return pixel; });
  }
}

const Provide kConvertPixels(convert_pixels, run_convert_pixels);

}  // namespace
}  // namespace hostnpu::kernels
