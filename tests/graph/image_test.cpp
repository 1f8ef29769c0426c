#include "graph/helpers.h"
#include "graph/operators/fused.h"

namespace tapetum::test {
namespace {

Value line(const std::vector<float>& values) {
  return floats({1, 1, static_cast<int64_t>(values.size())}, values);
}

/// Passes if `value` is one channel of one line with those elements.
testing::AssertionResult gives_line(const Value& value, const std::vector<double>& elements) {
  return gives(value, {1, 1, static_cast<int64_t>(elements.size())}, elements);
}

TEST(Conv, PadsStridesAndAddsTheBias) {
  const Value y = op::conv2d(counting({1, 1, 3, 3}), floats({1, 1, 2, 2}, {1, 2, 3, 4}),
                             floats({1}, {100}), 2, 1);
  EXPECT_TRUE(gives(y, {1, 1, 2, 2}, {100, 111, 130, 167}));
}

TEST(Conv, DilatesAndPadsAutomatically) {
  const auto conv = [](const Attributes& attributes) {
    return make_node("Conv", {line({1, 2, 3}), line({10, 1})}, attributes);
  };
  EXPECT_TRUE(gives_line(conv({{"dilations", Ints{2}}}), {13}));
  EXPECT_TRUE(gives_line(conv({{"auto_pad", "SAME_UPPER"}}), {12, 23, 30}));
  EXPECT_TRUE(gives_line(conv({{"auto_pad", "SAME_LOWER"}}), {1, 12, 23}));
  EXPECT_TRUE(gives_line(conv({{"auto_pad", "VALID"}}), {12, 23}));
}

TEST(Conv, GroupsSeeOnlyTheirOwnChannels) {
  const Value x = counting({2, 4, 1});
  EXPECT_TRUE(gives(make_node("Conv", {x, floats({2, 2, 1}, {1, 10, 100, 1000})}, {{"group", 2}}),
                    {2, 2, 1}, {10, 3200, 54, 7600}));
  EXPECT_TRUE(gives(
      make_node("ConvTranspose", {floats({1, 2, 1}, {1, 10}), counting({2, 2, 1})}, {{"group", 2}}),
      {1, 4, 1}, {0, 1, 20, 30}));
}

TEST(Conv, InfersSymbolicSizes) {
  const Value x = input({kN, 3, Dim::symbol("h") * 4, 64});
  EXPECT_EQ(shape_text(op::conv2d(x, zeros({8, 3, 7, 7}), {}, 4, 3)), "[n, 8, h, 16]");
  EXPECT_EQ(shape_text(op::conv_transpose2d(x, zeros({3, 5, 2, 2}), {}, 2)), "[n, 5, 8*h, 128]");
  EXPECT_EQ(shape_text(op::max_pool2d(x, {2, 2}, {2, 2})), "[n, 3, 2*h, 32]");
}

TEST(Conv, RefusesBadArguments) {
  const Value x = input({1, 2, 4, 4});
  const Value weight = zeros({3, 2, 1, 1});
  EXPECT_REFUSED(op::conv2d(x, zeros({3, 1, 1, 1}), {}, 1, 0), "channels");
  EXPECT_REFUSED(op::conv2d(x, zeros({3, 2, 1}), {}, 1, 0), "rank 4");
  EXPECT_REFUSED(op::conv2d(x, zeros({3, 2, 5, 5}), {}, 2, 0), "the kernel spans 5");
  EXPECT_REFUSED(op::conv2d(x, weight, zeros({2}), 1, 0), "the bias");
  EXPECT_REFUSED(op::conv2d(x, weight, {}, 0, 0), "strides");
  EXPECT_REFUSED(op::conv2d(x, weight, {}, 1, -1), "pads");
  EXPECT_REFUSED(make_node("Conv", {x, weight}, {{"group", 2}}), "multiple of 2");
  EXPECT_REFUSED(make_node("Conv", {x, weight}, {{"kernel_shape", Ints{3, 3}}}), "kernel_shape");
}

TEST(ConvTranspose, SpreadsEachElementOverTheKernel) {
  EXPECT_TRUE(gives(op::conv_transpose2d(floats({1, 1, 1, 2}, {1, 10}), counting({1, 1, 2, 2}),
                                         floats({1}, {1}), 2),
                    {1, 1, 2, 4}, {1, 2, 1, 11, 3, 4, 21, 31}));
}

TEST(ConvTranspose, CropsAndExtends) {
  const auto spread = [](const Attributes& attributes) {
    return make_node("ConvTranspose", {line({1, 10}), line({1, 2, 3})},
                     attributes.with("strides", Ints{2}));
  };
  EXPECT_TRUE(gives_line(spread({}), {1, 2, 13, 20, 30}));
  EXPECT_TRUE(gives_line(spread({{"pads", Ints{1, 2}}}), {2, 13}));
  EXPECT_TRUE(gives_line(spread({{"output_padding", Ints{1}}}), {1, 2, 13, 20, 30, 0}));
  EXPECT_TRUE(gives_line(spread({{"output_shape", Ints{4}}}), {2, 13, 20, 30}));
  EXPECT_TRUE(gives_line(spread({{"auto_pad", "SAME_UPPER"}}), {1, 2, 13, 20}));
  EXPECT_REFUSED(spread({{"pads", Ints{3, 3}}}), "at least 1");
  EXPECT_REFUSED(spread({{"output_padding", Ints{2}}}), "output_padding");
}

TEST(MaxPool, IgnoresPaddingAndKeepsNan) {
  const Attributes pairs{{"kernel_shape", Ints{2}}, {"strides", Ints{2}}};
  const auto pool = [](const std::vector<float>& values, const Attributes& attributes) {
    return make_node("MaxPool", {line(values)}, attributes);
  };
  EXPECT_TRUE(gives_line(pool({-3, -2, -1}, pairs.with("pads", Ints{1, 0})), {-3, -1}));
  EXPECT_TRUE(gives_line(pool({1, kNan, kNan, 1}, pairs), {kNan, kNan}));
  EXPECT_TRUE(gives_line(pool({1, 2, 3}, pairs.with("ceil_mode", 1)), {2, 3}));
  EXPECT_TRUE(gives_line(pool({1, 2}, pairs.with("ceil_mode", 1).with("pads", Ints{0, 1})), {2}));
  EXPECT_REFUSED(pool({1, 2}, pairs.with("pads", Ints{2, 0})), "smaller than the kernel");
  EXPECT_REFUSED(pool({1, 2}, {}), "kernel_shape is missing");
}

TEST(MaxPool, GivesIndicesInEitherOrder) {
  const Value x = op::cast(floats({1, 2, 2, 2}, {0, 9, 0, 0, 0, 0, 8, 0}), DType::kUInt8);
  const Attributes whole{{"kernel_shape", Ints{2, 2}}};
  EXPECT_TRUE(gives(make_outputs(2, "MaxPool", {x}, whole), {1, 2, 1, 1}, {9, 8}));
  EXPECT_TRUE(gives(make_outputs(2, "MaxPool", {x}, whole).sibling(1), {1, 2, 1, 1}, {1, 6}));
  EXPECT_TRUE(gives(make_outputs(2, "MaxPool", {x}, whole.with("storage_order", 1)).sibling(1),
                    {1, 2, 1, 1}, {2, 5}));
}

TEST(ChannelsLast, ConvAndMaxPoolSlideOverTheMiddleAxes) {
  const Value image = counting({1, 1, 3, 2});
  const Attributes plain{{"strides", Ints{1, 1}}, {"pads", Ints{0, 0, 0, 0}}};
  const Value weight = floats({1, 1, 2, 2}, {1, 10, 100, 1000});
  EXPECT_TRUE(gives(make_node(fused::kConv, {image, weight, floats({1}, {1})},
                              plain.with("dilations", Ints{1, 1})),
                    {1, 1, 2, 1}, {3211, 5433}));
  EXPECT_TRUE(gives(make_node(fused::kMaxPool, {image}, plain.with("kernel_shape", Ints{1, 2})),
                    {1, 1, 2, 2}, {2, 3, 4, 5}));
  EXPECT_REFUSED(make_node(fused::kConv, {image, weight}, plain), "dilations is missing");
}

Value resized(const std::vector<float>& values, int64_t size, const Attributes& attributes) {
  return make_node("Resize", {line(values), {}, {}, op::ints({1, 1, size})}, attributes);
}

Attributes linear_with(const char* coordinates) {
  return {{"mode", "linear"}, {"coordinate_transformation_mode", coordinates}};
}

TEST(Interpolate, FollowsPytorchsConventions) {
  using enum op::Interpolation;
  EXPECT_TRUE(gives_line(op::interpolate(line({1, 2}), {5}, kNearest), {1, 1, 1, 2, 2}));
  EXPECT_TRUE(gives(op::interpolate(floats({2, 2}, {0, 4, 10, 14}), {3, 4}, kLinear), {3, 4},
                    {0, 1, 3, 4, 5, 6, 8, 9, 10, 11, 13, 14}));
  EXPECT_TRUE(gives_line(op::interpolate(line({0, 256}), {4}, kCubic), {-27, 58, 198, 283}));
  EXPECT_TRUE(gives_line(op::interpolate(line({kInfinity, 1}), {2}, kCubic), {kInfinity, 1}));
}

TEST(Resize, PlacesSamplesByEachCoordinateMode) {
  EXPECT_TRUE(gives_line(resized({0, 6}, 4, linear_with("align_corners")), {0, 2, 4, 6}));
  EXPECT_TRUE(gives_line(resized({0, 6}, 4, linear_with("asymmetric")), {0, 3, 6, 6}));
  EXPECT_TRUE(gives_line(resized({0, 6}, 1, linear_with("half_pixel")), {3}));
  EXPECT_TRUE(gives_line(resized({0, 6}, 1, linear_with("pytorch_half_pixel")), {0}));
  EXPECT_TRUE(gives_line(make_node("Resize", {line({0, 6}), {}, floats({3}, {1, 1, 0.75F})},
                                   linear_with("half_pixel_symmetric")),
                         {3}));
}

TEST(Resize, AlignsCornersAlsoWhenAScaleGivesAFractionalSize) {
  const Value scales = floats({3}, {1, 1, 0.6F});
  EXPECT_TRUE(gives_line(
      make_node("Resize", {line({1, 2, 3, 4}), {}, scales}, linear_with("align_corners")), {1, 4}));
}

TEST(Resize, RoundsToTheNearestInFourWays) {
  const auto rounded = [](const char* mode) {
    return resized({0, 1}, 5,
                   {{"coordinate_transformation_mode", "align_corners"}, {"nearest_mode", mode}});
  };
  EXPECT_TRUE(gives_line(rounded("round_prefer_floor"), {0, 0, 0, 1, 1}));
  EXPECT_TRUE(gives_line(rounded("round_prefer_ceil"), {0, 0, 1, 1, 1}));
  EXPECT_TRUE(gives_line(rounded("floor"), {0, 0, 0, 0, 1}));
  EXPECT_TRUE(gives_line(rounded("ceil"), {0, 1, 1, 1, 1}));
}

TEST(Resize, CropsAndExtrapolates) {
  const Attributes crop =
      linear_with("tf_crop_and_resize").with("axes", Ints{-1}).with("extrapolation_value", -1.0F);
  EXPECT_TRUE(gives_line(
      make_node("Resize", {line({0, 8}), floats({2}, {0.25F, 1.25F}), {}, op::ints({3})}, crop),
      {2, 6, -1}));
}

TEST(Resize, AntialiasingWidensTheFilter) {
  const Attributes wide{{"mode", "linear"}, {"antialias", 1}};
  EXPECT_TRUE(gives_line(resized({56, 0, 56, 0}, 2, wide), {35, 21}));
  EXPECT_TRUE(gives_line(resized({56, 0, 56, 0}, 2, wide.with("exclude_outside", 1)), {32, 24}));
}

TEST(Resize, RoundsAndSaturatesIntegers) {
  const Value bytes = op::cast(line({0, 255}), DType::kUInt8);
  EXPECT_TRUE(
      gives_line(op::interpolate(bytes, {4}, op::Interpolation::kCubic), {0, 58, 197, 255}));
}

TEST(Resize, InfersSizes) {
  const Value scales = floats({3}, {2, 0.5F, 0.7F});
  EXPECT_EQ(shape_text(make_node("Resize", {input({kN, kN, 10}), {}, scales})), "[2*n, ?, 7]");
  const auto fitted = [](const char* policy) {
    return shape_text(make_node("Resize", {input({2, 4}), {}, {}, op::ints({6, 6})},
                                {{"keep_aspect_ratio_policy", policy}}));
  };
  EXPECT_EQ(fitted("not_larger"), "[3, 6]");
  EXPECT_EQ(fitted("not_smaller"), "[6, 12]");
}

TEST(Resize, RefusesBadArguments) {
  const Value x = input({2});
  EXPECT_REFUSED(make_node("Resize", {x}), "either scales or sizes");
  EXPECT_REFUSED(make_node("Resize", {x, {}, floats({1}, {kNan})}), "above 0");
  EXPECT_REFUSED(make_node("Resize", {x, {}, floats({1}, {kInfinity})}), "overflows");
  EXPECT_REFUSED(make_node("Resize", {x, {}, {}, op::ints({2, 2})}), "the shape [1]");
  EXPECT_REFUSED(resized({}, 2, {}), "cannot grow");
  EXPECT_REFUSED(resized({1}, 2, {{"mode", "area"}}), "one of nearest, linear, cubic");
  EXPECT_REFUSED(resized({1}, 2, linear_with("tf_crop_and_resize")), "roi");
}

TEST(Windows, PartitionPadsTheRightAndBottom) {
  EXPECT_TRUE(gives(make_node(fused::kWindowPartition, {counting({1, 3, 3, 1}), floats({1}, {-1})},
                              {{"window", Ints{2, 2}}}),
                    {4, 2, 2, 1}, {0, 1, 3, 4, 2, -1, 5, -1, 6, 7, -1, -1, 8, -1, -1, -1}));
  EXPECT_TRUE(
      gives(op::window_partition(floats({1, 1, 1, 1}, {5}), 2), {1, 2, 2, 1}, {5, 0, 0, 0}));
}

TEST(Windows, MergeUndoesPartition) {
  const Value image = counting({2, 5, 7, 3});
  EXPECT_TRUE(
      close(result_of(op::window_merge(op::window_partition(image, 3), 5, 7)), image.tensor(), 0));
  const Value windows = op::window_partition(input({kN, 5, 7, 3}), 3);
  EXPECT_EQ(shape_text(windows), "[6*n, 3, 3, 3]");
  EXPECT_EQ(shape_text(op::window_merge(windows, 5, 7)), "[n, 5, 7, 3]");
  EXPECT_REFUSED(op::window_merge(input({5, 3, 3, 1}), 5, 7), "multiple of 6");
  EXPECT_REFUSED(op::window_partition(image, 0), "window must be");
}

}  // namespace
}  // namespace tapetum::test
