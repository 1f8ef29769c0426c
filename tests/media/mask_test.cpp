#include "media/mask.h"

#include <cmath>
#include <set>

#include "media/polygons.h"
#include "media/render.h"
#include "media/rle.h"
#include "pictures.h"
#include "support/errors.h"

namespace tapetum::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<Mask> assorted_masks() {
  std::vector<Mask> masks;
  for (const Size size : {Size{1, 1}, Size{1, 9}, Size{9, 1}, Size{13, 17}, Size{70, 31}}) {
    for (const double density : {0.0, 0.1, 0.5, 0.7, 0.9, 1.0})
      masks.push_back(random_mask(size, density));
  }
  return masks;
}

TEST(Mask, Measures) {
  const Mask mask = mask_of({"....", ".##.", "..#.", "...."});
  const Mask empty = Mask::blank({4, 4});
  const Mask other = mask_of({"#...", ".#..", "....", "...."});
  EXPECT_EQ(area(mask), 3);
  EXPECT_EQ(bounding_box(mask), (Box{1, 1, 3, 3}));
  EXPECT_EQ(bounding_box(empty), Box{});
  EXPECT_EQ(iou(mask, other), 0.25);
  EXPECT_EQ(iou(empty, empty), 1);
  EXPECT_EQ(unite(std::vector{mask, other}, {4, 4}), mask_of({"#...", ".##.", "..#.", "...."}));
  EXPECT_THAT([&] { iou(mask, Mask::blank({2, 8})); }, Fails<InputError>("4x4 pixels, not 2x8"));
}

TEST(CompactMask, MeasuresAsTheDenseOneDoes) {
  for (const Mask& mask : assorted_masks()) {
    const CompactMask compact = CompactMask::of(mask);
    EXPECT_EQ(compact.dense(), mask);
    EXPECT_EQ(area(compact), area(mask));
    EXPECT_EQ(bounding_box(compact), bounding_box(mask));
    Mask turned = mask;
    std::reverse(turned.pixels.begin(), turned.pixels.end());
    EXPECT_EQ(overlap(compact, CompactMask::of(turned)),
              2 * area(mask) - area(unite(std::vector{mask, turned}, mask.size())));
  }
}

TEST(Rle, RunsDownColumnsFromALeadingZero) {
  const Mask mask = mask_of({"##.", ".#."});
  EXPECT_THAT(encode_rle(mask), ElementsAre(0, 1, 1, 2, 2));
  EXPECT_EQ(compress_rle(encode_rle(mask)), "01111");
  EXPECT_EQ(decode_rle(decompress_rle("01111"), {3, 2}), mask);
}

TEST(Rle, SurvivesARoundTrip) {
  for (const Mask& mask : assorted_masks()) {
    EXPECT_EQ(decode_rle(decompress_rle(compress_rle(encode_rle(mask))), mask.size()), mask);
  }
  const std::vector<uint32_t> extremes = {0, 0xffffffff, 16, 0, 15, 0xffffffff};
  EXPECT_EQ(decompress_rle(compress_rle(extremes)), extremes);
}

TEST(Rle, AllowsEmptyRuns) {
  EXPECT_EQ(decode_rle(std::vector<uint32_t>{0, 1, 0, 1, 1, 0, 1}, {1, 4}),
            mask_of({"#", "#", ".", "."}));
}

TEST(Rle, RefusesCountsThatDoNotFillTheMask) {
  EXPECT_THAT(
      [] {
        decode_rle(decompress_rle("0111"), {3, 2});
      },
      Fails<InputError>("sum to 4, but a mask of size [2, 3] has 6"));
  EXPECT_THAT(
      [] {
        decode_rle(std::vector<uint32_t>{0xffffffff, 7}, {3, 2});
      },
      Fails<InputError>("sum to 4294967302"));
  EXPECT_THAT([] { decode_rle({}, {60'000, 60'000}); }, Fails<InputError>("past the limit"));
}

TEST(Rle, RefusesABrokenString) {
  EXPECT_THAT([] { decompress_rle("01 1"); }, Fails<InputError>("character 3"));
  EXPECT_THAT([] { decompress_rle("0P"); }, Fails<InputError>("middle of a count"));
  EXPECT_THAT([] { decompress_rle("O"); }, Fails<InputError>("length of -1"));
  EXPECT_THAT([] { decompress_rle(std::string(40, 'o')); }, Fails<InputError>("too long"));
}

/// Adds the number of times that a ring winds clockwise round each pixel.
void add_winding(const Ring& ring, Mask& mask) {
  for (size_t i = 0; i < ring.size(); ++i) {
    const Vertex from = ring[i];
    const Vertex to = ring[(i + 1) % ring.size()];
    ASSERT_NE(from.x == to.x, from.y == to.y);
    for (int y = std::min(from.y, to.y); y < std::max(from.y, to.y); ++y) {
      for (int x = from.x; x < mask.width; ++x) mask.row(y)[x] += to.y < from.y ? 1 : -1;
    }
  }
}

TEST(Polygons, FollowPixelEdgesAndKnowTheirHoles) {
  const std::vector<Polygon> polygons =
      trace_polygons(mask_of({"#####", "#...#", "#.#.#", "#...#", "#####"}));
  ASSERT_EQ(polygons.size(), 2);
  EXPECT_EQ(polygons[0].outline, (Ring{{0, 0}, {5, 0}, {5, 5}, {0, 5}}));
  EXPECT_THAT(polygons[0].holes, ElementsAre(Ring{{1, 4}, {4, 4}, {4, 1}, {1, 1}}));
  EXPECT_EQ(polygons[1].outline, (Ring{{2, 2}, {3, 2}, {3, 3}, {2, 3}}));
  EXPECT_THAT(polygons[1].holes, IsEmpty());
}

TEST(Polygons, PixelsThatMeetAtACornerAreApart) {
  EXPECT_EQ(trace_polygons(mask_of({"#.#", ".#.", "#.#"})).size(), 5);
}

TEST(Polygons, FillBackToTheMaskInBothForms) {
  for (const Mask& mask : assorted_masks()) {
    Mask from_rings = Mask::blank(mask.size());
    for (const Polygon& polygon : trace_polygons(mask)) {
      add_winding(polygon.outline, from_rings);
      for (const Ring& hole : polygon.holes) add_winding(hole, from_rings);
    }
    EXPECT_EQ(from_rings, mask);

    std::vector<Mask> pieces;
    for (const std::vector<int>& flat : coco_polygons(mask)) {
      Ring ring;
      for (size_t i = 0; i < flat.size(); i += 2) ring.push_back({flat[i], flat[i + 1]});
      add_winding(ring, pieces.emplace_back(Mask::blank(mask.size())));
    }
    EXPECT_EQ(unite(pieces, mask.size()), mask);
  }
}

Mask square(Size size, int left, int top, int side) {
  Mask mask = Mask::blank(size);
  for (int y = top; y < top + side; ++y) std::fill_n(mask.row(y) + left, side, 1);
  return mask;
}

TEST(Render, MaskAndCutout) {
  const Mask mask = mask_of({"#."});
  EXPECT_TRUE(alike(render_mask(mask), {2, 1, 1, {255, 0}}));
  EXPECT_TRUE(alike(render_cutout(row_of({{1, 2, 3}, {4, 5, 6}}), mask),
                    {2, 1, 4, {1, 2, 3, 255, 0, 0, 0, 0}}));
  EXPECT_THAT([&] { render_cutout(noise({3, 1}), mask); }, Fails<InputError>("3x1 pixels"));
}

TEST(Render, EachMaskHasItsOwnTintAndABrighterOutline) {
  const Size size = {400, 40};
  std::vector<CompactMask> masks(10);
  for (int i = 0; i < 10; ++i) masks[i] = CompactMask::of(square(size, 40 * i + 10, 10, 20));
  const Image overlay = render_overlay(Image::blank(size), masks);
  std::set<Rgb> tints;
  for (int x = 20; x < size.width; x += 40) {
    tints.insert(pixel_at(overlay, x, 20));
    EXPECT_GT(pixel_at(overlay, x, 10)[1], pixel_at(overlay, x, 20)[1]);
    EXPECT_EQ(pixel_at(overlay, x, 5), kBlack);
  }
  EXPECT_EQ(tints.size(), masks.size());
}

TEST(Render, MarkersShowWhereThePromptsWere) {
  const Markers markers = {{{20, 20, true}, {60, 20, false}}, {{10, 50, 90, 90}}};
  const Image overlay = render_overlay(Image::blank({100, 100}), {}, markers);
  EXPECT_EQ(pixel_at(overlay, 20, 22), kWhite);
  EXPECT_GT(pixel_at(overlay, 23, 23)[1], pixel_at(overlay, 23, 23)[0]);
  EXPECT_GT(pixel_at(overlay, 60, 23)[0], pixel_at(overlay, 60, 23)[1]);
  EXPECT_GT(pixel_at(overlay, 50, 50)[0], 128);
  EXPECT_EQ(pixel_at(overlay, 50, 70), kBlack);
}

TEST(Render, MarkersOffTheImageDrawNothing) {
  const Image image = noise({9, 9});
  const Markers markers = {{{-50, 4}, {NAN, 4}, {4, 1e30F}}, {{-99, -99, 99, 99}}};
  EXPECT_TRUE(alike(render_overlay(image, {}, markers), image));
}

}  // namespace
}  // namespace tapetum::test
