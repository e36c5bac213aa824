// Each group is a matrix product. A thread builds the blocks of the patch matrix that its part of
// the output needs, so they never leave its cache.
#include "kernels/convolution.h"

#include <algorithm>
#include <array>

#include "kernels/loops/matmul_tiles.h"
#include "kernels/loops/multiply.h"
#include "kernels/loops/patches.h"

namespace hostnpu::kernels {
namespace {

constexpr int64_t kPatchBlock = kTileColumns;  // The most rows and columns in a block of patches.

struct ConvolutionBuffers {
  alignas(64) std::array<float, kPatchBlock*(kPatchBlock + kPatchSlack)> patches;
  alignas(64) std::array<float, kBandRows * kPatchBlock> features;
};

Matrix patch_buffer(DType dtype, int64_t rows, int64_t columns) {
  Matrix block = Matrix::of(on_core<ConvolutionBuffers>().patches.data(), rows, columns,
                            kPatchBlock + kPatchSlack);
  block.dtype = dtype;
  return block;
}

// The three matrices of one group, which all have the same sizes.
class ChannelGroup {
 public:
  const int64_t features;
  const int64_t depth;      // Rows of the patch matrix.
  const int64_t positions;  // Its columns in one image.
  const int64_t columns;

  explicit ChannelGroup(const Convolution& problem, int64_t index = 0)
      : features(problem.weight.shape[0] / problem.groups),
        depth(problem.weight.numel() / problem.weight.shape[0]),
        positions(problem.axes[0].output * problem.axes[1].output * problem.axes[2].output),
        columns(problem.features.shape[0] * positions),
        problem_(problem),
        index_(index) {}

  Matrix weights() const {
    const View& all = problem_.weight;
    return Matrix{all.data, all.dtype, all.shape[0], depth, depth, 1}.row_range(index_ * features,
                                                                                features);
  }

  Matrix read_patches(int64_t row, int64_t column, int64_t height, int64_t width) const {
    const Matrix block = patch_buffer(problem_.images.dtype, height, width);
    gather_patches(problem_, block, index_ * depth + row, column);
    return block;
  }

  void add_patches(const Matrix& block, int64_t row, int64_t column) const {
    scatter_patches(problem_, block, index_ * depth + row, column);
  }

  // The features of several images are not one matrix where they lie, so those are copied.
  Matrix read_features(int64_t row, int64_t column, int64_t height, int64_t width) const {
    if (const Matrix piece = first_piece(row, column, height, width); piece.columns == width) {
      return piece;
    }
    Matrix block =
        Matrix::of(on_core<ConvolutionBuffers>().features.data(), height, width, kPatchBlock);
    block.dtype = problem_.features.dtype;
    for (int64_t done = 0; done < width;) {
      const Matrix piece = first_piece(row, column + done, height, width - done);
      move(block.block(0, done, height, piece.columns), piece);
      done += piece.columns;
    }
    return block;
  }

  void write_features(const Matrix& sums, int64_t row, int64_t column) const {
    for (int64_t done = 0; done < sums.columns;) {
      const Matrix piece = first_piece(row, column + done, sums.rows, sums.columns - done);
      narrow(piece, sums.block(0, done, sums.rows, piece.columns));
      done += piece.columns;
    }
  }

 private:
  // A block of the features, cut off at the end of the image in which it starts.
  Matrix first_piece(int64_t row, int64_t column, int64_t height, int64_t width) const {
    const View& all = problem_.features;
    const Matrix planes{all.data, all.dtype, all.shape[0] * all.shape[1], positions, positions, 1};
    const int64_t start = column % positions;
    return planes.block(column / positions * all.shape[1] + index_ * features + row, start, height,
                        std::min(width, positions - start));
  }

  const Convolution& problem_;
  int64_t index_;
};

void find_features(const Convolution& problem, const View& bias) {
  const ChannelGroup each(problem);
  const MatmulSizes sizes{problem.groups, each.features, each.columns, each.depth};
  for_each_tile(sizes, kPatchBlock, [&](const MatmulTile& tile) {
    const auto [index, row, column, height, width] = tile;
    const ChannelGroup group(problem, index);
    const Matrix sums = tile_sums(height, width);
    const bool biased = bias.data != nullptr;
    for (int64_t r = 0; biased && r < height; ++r) {
      std::fill_n(sums.floats(r), width, bias.as<float>()[index * group.features + row + r]);
    }
    for (int64_t k = 0; k < group.depth; k += kPatchBlock) {
      const int64_t depth = std::min(kPatchBlock, group.depth - k);
      multiply(sums, group.weights().block(row, k, height, depth),
               group.read_patches(k, column, depth, width), biased || k > 0);
    }
    group.write_features(sums, row, column);
  });
}

void find_weight(const Convolution& problem) {
  const ChannelGroup each(problem);
  const MatmulSizes sizes{problem.groups, each.features, each.depth, each.columns};
  for_each_tile(sizes, kPatchBlock, [&](const MatmulTile& tile) {
    const auto [index, row, column, height, width] = tile;
    const ChannelGroup group(problem, index);
    const Matrix sums = tile_sums(height, width);
    std::fill_n(sums.floats(0), height * width, 0.0F);
    for (int64_t k = 0; k < group.columns; k += kPatchBlock) {
      const int64_t depth = std::min(kPatchBlock, group.columns - k);
      multiply(sums, group.read_features(row, k, height, depth),
               group.read_patches(column, k, width, depth).transposed(), true);
    }
    narrow(group.weights().block(row, column, height, width), sums);
  });
}

// Adds weights^T @ features to the images, for one block of the patch matrix.
void add_to_images(const ChannelGroup& group, int64_t row, int64_t column, int64_t height,
                   int64_t width) {
  const Matrix block = patch_buffer(DType::Float, height, width);
  for (int64_t k = 0; k < group.features; k += kPatchBlock) {
    const int64_t depth = std::min(kPatchBlock, group.features - k);
    multiply(block, group.weights().transposed().block(row, k, height, depth),
             group.read_features(k, column, depth, width), k > 0);
  }
  group.add_patches(block, row, column);
}

// The size of each of the fewest equal parts of `total` that are whole units and fit a block.
int64_t whole_units(int64_t total, int64_t unit) {
  const int64_t parts = ceil_div(total / unit, std::max<int64_t>(kPatchBlock / unit, 1));
  return ceil_div(total / unit, parts) * unit;
}

// A thread takes whole channels of whole images, which makes adding to their pixels safe.
void find_images(const Convolution& problem) {
  const ChannelGroup each(problem);
  if (each.columns == 0) return;
  const int64_t rows = whole_units(each.depth, each.depth / problem.weight.shape[1]);
  const int64_t columns = whole_units(each.columns, each.positions);
  const int64_t bands = ceil_div(each.depth, rows);
  const int64_t strips = ceil_div(each.columns, columns);
  const int64_t cost = std::min(rows * columns, kGrain) * ceil_div(each.features, 8);
  parallel_for(problem.groups * strips * bands, cost, [&](int64_t begin, int64_t end) {
    for (int64_t unit = begin; unit < end; ++unit) {
      const ChannelGroup group(problem, unit / bands / strips);
      const int64_t top = unit % bands * rows;
      const int64_t left = unit / bands % strips * columns;
      const int64_t bottom = std::min(top + rows, group.depth);
      const int64_t right = std::min(left + columns, group.columns);
      for (int64_t column = left; column < right; column += kPatchBlock) {
        for (int64_t row = top; row < bottom; row += kPatchBlock) {
          add_to_images(group, row, column, std::min(kPatchBlock, bottom - row),
                        std::min(kPatchBlock, right - column));
        }
      }
    }
  });
}

const Provide kFeatures(solve_for_features, find_features);
const Provide kImages(solve_for_images, find_images);
const Provide kWeight(solve_for_weight, find_weight);

}  // namespace
}  // namespace hostnpu::kernels
