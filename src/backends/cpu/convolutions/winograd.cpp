#include "backends/cpu/simd/winograd.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/convolutions/background.h"
#include "backends/cpu/convolutions/convolutions.h"
#include "backends/cpu/panels.h"
#include "compiler/patterns.h"
#include "graph/operators/fused.h"
#include "graph/operators/references.h"

namespace tapetum::cpu {
namespace {

using winograd::kPatch;
using winograd::kTerms;
using winograd::kTile;

/// fused::kConv with a fourth input to add, and then a Relu if the attribute "rectify" is there.
constexpr std::string_view kWinogradConv = "tapetum.WinogradConv";
constexpr int kResidual = 3;

std::vector<TensorInfo> winograd_rule(const ShapeArguments& in) {
  const auto own = in.inputs.first(std::min<size_t>(in.inputs.size(), kResidual));
  return find_operator(fused::kConv)->shape_rule({own, in.attributes, 1});
}

void winograd_reference(const DataArguments& in, std::span<Tensor> out) {
  Tensor y = operators::compute(fused::kConv, {in[0], in[1], in[2]}, in.attributes);
  if (in[kResidual]) y = operators::compute("Add", {y, in[kResidual]});
  operators::store(in.attributes.has("rectify") ? operators::compute("Relu", {y}) : y, out[0]);
}

constexpr Operator kWinogradOperator{kWinogradConv, 2, winograd_rule, winograd_reference};

bool suits_winograd(const Value& conv) {
  // With fewer channels the transforms cost more than the products save.
  constexpr int64_t kFewestChannels = 32;
  const Tensor& weight = conv.operand(1).tensor();
  return weight && weight.count() > 0 && weight.dim(1) == 3 && weight.dim(2) == 3 &&
         weight.dim(3) >= kFewestChannels && (!conv.operand(2) || conv.operand(2).tensor()) &&
         conv.attributes().get<Ints>("strides") == Ints(2, 1);
}

/// For each of the six points, how much of each of three taps its term has.
std::array<std::array<double, 3>, kPatch> tap_shares() {
  const double near = winograd::kNear;
  const double far = winograd::kFar;
  const auto at = [](double point, double other) {
    const double norm = 2 * point * point * (point * point - other * other);
    return std::array{1 / norm, point / norm, point * point / norm};
  };
  return {{{1 / (near * near * far * far), 0, 0},
           at(near, far),
           at(-near, far),
           at(far, near),
           at(-far, near),
           {0, 0, 1}}};
}

/// Where tiles start along one axis. A dilated convolution is several plain ones, interleaved.
Ints tile_starts(int64_t size, int64_t dilation) {
  Ints starts;
  for (int64_t start = 0; start < size; ++start) {
    if (start / dilation % kTile == 0) starts.push_back(start);
  }
  return starts;
}

/// Always in fp32: in bf16 these transforms would lose two digits, and it would be no faster than a
/// smaller tile's.
class WinogradKernel final : public Kernel {
 public:
  WinogradKernel(const Value& node, const Lowering& lowering)
      : isa_(lowering.isa),
        name_(node_name(node)),
        weight_(node.operand(1).tensor()),
        bias_(node.operand(2).tensor()),
        depth_(weight_.dim(3)),
        columns_(weight_.dim(0)),
        packer_(isa_, Format::kFp32, depth_, columns_),
        pads_(node.attributes().get<Ints>("pads")),
        dilations_(node.attributes().get<Ints>("dilations")),
        rectify_(node.attributes().has("rectify")),
        image_(read(lowering, node.operand(0))),
        residual_(read(lowering, node.operand(kResidual))),
        output_(write(lowering, node)),
        zeros_(depth_) {}

  void pack(WeightStore& store, const Workers& workers) override {
    packed_bias_.resize(packer_.padded_columns());
    if (bias_) std::copy_n(bias_.data<float>(), columns_, packed_bias_.begin());
    panels_ = store.allocate<float>(kTerms * term_floats());
    const auto shares = tap_shares();
    workers.for_each(kTerms, [&](int64_t term, int /*seat*/) {
      std::vector<float> matrix(columns_ * depth_);
      std::vector<double> sums(depth_);
      for (int64_t column = 0; column < columns_; ++column) {
        std::fill(sums.begin(), sums.end(), 0.0);
        for (int tap = 0; tap < 9; ++tap) {
          const double share = shares[term / kPatch][tap / 3] * shares[term % kPatch][tap % 3];
          const float* const taps = weight_.data<float>() + (column * 9 + tap) * depth_;
          for (int64_t i = 0; i < depth_; ++i) sums[i] += share * taps[i];
        }
        std::copy(sums.begin(), sums.end(), matrix.begin() + column * depth_);
      }
      for (int64_t panel = 0; panel < packer_.panels(); ++panel)
        packer_.pack_transposed({matrix.data(), depth_}, panel, panels_ + term * term_floats());
    });
    for (Tensor* original : {&weight_, &bias_}) std::exchange(*original, {}).release_pages();
  }

  Launch plan(const Sizes& sizes) const override {
    Layout at{sizes[image_], sizes[output_]};
    at.tops = tile_starts(at.result[1], dilations_[0]);
    at.lefts = tile_starts(at.result[2], dilations_[1]);
    at.tiles = at.result[0] * std::ssize(at.tops) * std::ssize(at.lefts);
    // A block's terms should stay in the second-level cache while all the weights pass by.
    constexpr int64_t kTilesOfBlock = 24;
    const int64_t blocks = round_up(ceil_div(at.tiles, kTilesOfBlock), sizes.threads);
    at.block =
        round_up(ceil_div(at.tiles, blocks), product_routines(isa_, Format::kFp32).tile_rows);
    constexpr int64_t kLine = kCacheLine / sizeof(float);
    at.row_stride = round_up(std::max(depth_, columns_), kLine);
    if (at.row_stride % 256 == 0) at.row_stride += kLine;
    // The spare line keeps a tile's terms out of each other's cache sets.
    at.term_stride = at.block * at.row_stride + kLine;
    const int64_t seat_floats = (kTerms + 1) * at.term_stride;

    const auto run = [this, at, seat_floats](const Frame& frame) {
      const std::vector<Pending> tiles = fill_background(frame, at);
      frame.workers.for_each(ceil_div(std::ssize(tiles), at.block), [&](int64_t task, int seat) {
        const auto rest = std::span(tiles).subspan(task * at.block);
        run_block(frame, at, rest.first(std::min(at.block, std::ssize(rest))),
                  reinterpret_cast<float*>(frame.workspace) + seat * seat_floats);
      });
    };
    const int64_t pixels = at.result[0] * at.result[1] * at.result[2];
    const std::string label =
        fmt::format("Winograd{}{}", residual_ == kNoSlot ? "" : "+Add", rectify_ ? "+Relu" : "");
    // Tiles of background are counted too, since only a run knows them.
    const double flops = 2.0 * kTerms * static_cast<double>(at.tiles * depth_ * columns_);
    return {run,
            sizes.threads * seat_floats * sizeof(float),
            {{label, name_, size_label(Shape{pixels, 9 * depth_, columns_}), 0, flops}}};
  }

 private:
  struct Layout {
    Shape image;
    Shape result;
    Ints tops;
    Ints lefts;
    int64_t tiles = 0;
    int64_t block = 0;
    int64_t row_stride = 0;
    int64_t term_stride = 0;
  };

  struct Pending {
    int64_t tile;
    /// A bit for each of its results that is yet to be computed.
    uint32_t pixels;
  };

  int64_t term_floats() const { return packer_.padded_columns() * depth_; }

  /// Calls `visit(i, pixel)` for `kSide` by `kSide` pixels of an image of that shape, from the
  /// tile's corner less the padding. `pixel` is -1 outside the image.
  template <int kSide, class Visit>
  void for_pixels(const Layout& at, int64_t tile, Visit visit) const {
    constexpr bool kIsPatch = kSide == kPatch;
    const Shape& shape = kIsPatch ? at.image : at.result;
    const int64_t line = tile / std::ssize(at.lefts);
    const int64_t item = line / std::ssize(at.tops);
    const int64_t top = at.tops[line % at.tops.size()] - (kIsPatch ? pads_[0] : 0);
    const int64_t left = at.lefts[tile % at.lefts.size()] - (kIsPatch ? pads_[1] : 0);
    for (int down = 0; down < kSide; ++down) {
      const int64_t y = top + down * dilations_[0];
      for (int across = 0; across < kSide; ++across) {
        const int64_t x = left + across * dilations_[1];
        const bool inside = y >= 0 && y < shape[1] && x >= 0 && x < shape[2];
        visit(down * kSide + across, inside ? (item * shape[1] + y) * shape[2] + x : -1);
      }
    }
  }

  /// Each product takes the place of the term before its own, which halves the memory.
  void multiply_terms(const Layout& at, int64_t tiles, float* scratch) const {
    for (int term = 0; term < kTerms; ++term) {
      product_routines(isa_, Format::kFp32)
          .multiply({.rows = tiles,
                     .depth = depth_,
                     .columns = packer_.padded_columns(),
                     .left = {scratch + (term + 1) * at.term_stride, at.row_stride},
                     .panels = panels_ + term * term_floats(),
                     .out = {scratch + term * at.term_stride, at.row_stride}});
    }
  }

  /// What a patch of one pixel repeated gives, before the residual and the Relu.
  std::vector<float> convolve_uniform(const Layout& at, const float* pixel, float* scratch) const {
    const winograd::Routines& routines = winograd::routines_for(isa_);
    std::array<const float*, kTerms> patch;
    patch.fill(pixel);
    routines.to_terms(patch.data(), depth_, scratch + at.term_stride, at.term_stride);
    multiply_terms(at, 1, scratch);
    std::vector<float> result(columns_);
    routines.to_pixels(scratch, at.term_stride, columns_, packed_bias_.data(), false,
                       {{result.data()}, {}});
    return result;
  }

  /// Writes the results that see nothing but background, all from one computation, so that they are
  /// the next layer's background. Returns the tiles that have others.
  std::vector<Pending> fill_background(const Frame& frame, const Layout& at) const {
    std::vector<Pending> tiles(at.tiles);
    for (int64_t tile = 0; tile < at.tiles; ++tile) tiles[tile] = {tile, ~0U};
    const Background background = find_background(
        {frame.at<float>(image_), depth_}, at.image[0] * at.image[1] * at.image[2], frame.workers);
    if (background.pixel == nullptr) return tiles;

    const std::vector<float> uniform =
        convolve_uniform(at, background.pixel, reinterpret_cast<float*>(frame.workspace));
    const VectorRoutines& vectors = vector_routines(isa_);
    const Rows output{frame.at<float>(output_), columns_};
    const ConstRows residual{frame.at<float>(residual_), columns_};
    const auto fill = [&](int64_t pixel) {
      const float* sum = uniform.data();
      if (residual.data != nullptr) {
        vectors.binary(Binary::kAdd, {sum}, {residual.row(pixel)}, output.row(pixel), columns_);
        sum = output.row(pixel);
      }
      vectors.unary(rectify_ ? Unary::kRelu : Unary::kIdentity, sum, output.row(pixel), columns_);
    };
    frame.workers.for_ranges(at.tiles, 128, [&](int64_t begin, int64_t end) {
      for (Pending& one : std::span(tiles).subspan(begin, end - begin)) {
        uint64_t others = 0;
        for_pixels<kPatch>(at, one.tile, [&](int i, int64_t pixel) {
          others |= uint64_t{pixel < 0 || background.covers[pixel] == 0} << i;
        });
        one.pixels = 0;
        for_pixels<kTile>(at, one.tile, [&](int i, int64_t pixel) {
          constexpr uint64_t kWindow = 7 | 7 << kPatch | 7 << 2 * kPatch;
          if (pixel < 0) return;
          if ((others >> (i / kTile * kPatch + i % kTile) & kWindow) == 0) return fill(pixel);
          one.pixels |= 1U << i;
        });
      }
    });
    std::erase_if(tiles, [](const Pending& one) { return one.pixels == 0; });
    return tiles;
  }

  void run_block(const Frame& frame, const Layout& at, std::span<const Pending> tiles,
                 float* scratch) const {
    const winograd::Routines& routines = winograd::routines_for(isa_);
    const float* const image = frame.at<float>(image_);
    for (int64_t row = 0; row < std::ssize(tiles); ++row) {
      std::array<const float*, kTerms> patch;
      for_pixels<kPatch>(at, tiles[row].tile, [&](int i, int64_t pixel) {
        patch[i] = pixel < 0 ? zeros_.data() : image + pixel * depth_;
      });
      routines.to_terms(patch.data(), depth_, scratch + at.term_stride + row * at.row_stride,
                        at.term_stride);
    }
    multiply_terms(at, std::ssize(tiles), scratch);
    float* const output = frame.at<float>(output_);
    const float* const residual = frame.at<float>(residual_);
    for (int64_t row = 0; row < std::ssize(tiles); ++row) {
      winograd::Results results{};
      for_pixels<kTile>(at, tiles[row].tile, [&](int i, int64_t pixel) {
        if (pixel < 0 || (tiles[row].pixels >> i & 1) == 0) return;
        results.pixels[i] = output + pixel * columns_;
        if (residual != nullptr) results.residuals[i] = residual + pixel * columns_;
      });
      routines.to_pixels(scratch + row * at.row_stride, at.term_stride, columns_,
                         packed_bias_.data(), rectify_, results);
    }
  }

  Isa isa_;
  std::string name_;
  Tensor weight_;
  Tensor bias_;
  int64_t depth_;
  int64_t columns_;
  PanelPacker packer_;
  Ints pads_;
  Ints dilations_;
  bool rectify_;
  Slot image_;
  Slot residual_;
  Slot output_;
  std::vector<float> zeros_;
  std::vector<float> packed_bias_;
  float* panels_ = nullptr;
};

}  // namespace

Value use_winograd(const Value& value, const Surroundings& around) {
  const auto remade = [](const Value& conv, const Attributes& attributes, const Value& residual) {
    return make_node({&kWinogradOperator, attributes, 1, node_name(conv)},
                     {conv.operand(0), conv.operand(1), conv.operand(2), residual});
  };
  const auto is_open = [&](const Value& conv) {
    return conv.is(kWinogradConv) && !conv.attributes().has("rectify") && around.uses.single(conv);
  };
  if (value.is(fused::kConv) && suits_winograd(value)) return remade(value, value.attributes(), {});
  if (const Value& conv = value.operand(0); value.is("Relu") && is_open(conv)) {
    return remade(conv, conv.attributes().with("rectify", int64_t{1}), conv.operand(kResidual));
  }
  if (!value.is("Add") || value.operand(0).shape() != value.operand(1).shape()) return {};
  for (const int side : {0, 1}) {
    const Value& conv = value.operand(side);
    if (is_open(conv) && !conv.operand(kResidual))
      return remade(conv, conv.attributes(), value.operand(1 - side));
  }
  return {};
}

std::unique_ptr<Kernel> lower_winograd(const Value& value, const Lowering& lowering) {
  return value.is(kWinogradConv) ? std::make_unique<WinogradKernel>(value, lowering) : nullptr;
}

}  // namespace tapetum::cpu
