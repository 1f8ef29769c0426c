#include "media/space/lettering.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "media/stroke.h"

namespace tapetum {
namespace {

constexpr float kGlyphHeight = 8;
constexpr float kGlyphWidth = 6;
constexpr float kGlyphAdvance = 8.5F;

/// Pen strokes on a grid 6 wide and 8 tall: each pair of digits is an x and a y, downwards, and a
/// space lifts the pen.
std::string_view glyph_strokes(char character) {
  constexpr std::string_view kCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,:-+/%()_";
  constexpr std::string_view kStrokes[] = {"083068 1555",                       // A
                                           "044453514000085867655444",          // B
                                           "6150200206285867",                  // C
                                           "00084866624000",                    // D
                                           "60000868 0444",                     // E
                                           "600008 0444",                       // F
                                           "61502002062858676434",              // G
                                           "0008 6068 0464",                    // H
                                           "1050 3038 1858",                    // I
                                           "505748180706",                      // J
                                           "0008 6005 2368",                    // K
                                           "000868",                            // L
                                           "0800356068",                        // M
                                           "08006860",                          // N
                                           "204062664828060220",                // O
                                           "08005061645505",                    // P
                                           "204062664828060220 4668",           // Q
                                           "08005061635404 3468",               // R
                                           "615010010314546567581807",          // S
                                           "0060 3038",                         // T
                                           "000628486660",                      // U
                                           "003860",                            // V
                                           "0018335860",                        // W
                                           "0068 6008",                         // X
                                           "003460 3438",                       // Y
                                           "00600868",                          // Z
                                           "204051574828171120",                // 0
                                           "123038 1858",                       // 1
                                           "11204051531858",                    // 2
                                           "1120405153445557482817 3444",       // 3
                                           "48400666",                          // 4
                                           "501013435457482817",                // 5
                                           "5140201117284857554414",            // 6
                                           "105028",                            // 7
                                           "24131120405153442415172848575544",  // 8
                                           "1728485751402011132454",            // 9
                                           "3838",                              // .
                                           "3729",                              // ,
                                           "3333 3737",                         // :
                                           "1454",                              // -
                                           "1454 3236",                         // +
                                           "5018",                              // /
                                           "6008 1111 5757",                    // %
                                           "40222648",                          // (
                                           "20424628",                          // )
                                           "0868"};                             // _
  static_assert(std::size(kStrokes) == kCharacters.size());
  const size_t index = kCharacters.find(std::toupper(static_cast<unsigned char>(character)));
  return index == std::string_view::npos ? "" : kStrokes[index];
}

}  // namespace

float text_width(std::string_view text, float height) {
  if (text.empty()) return 0;
  return ((text.size() - 1) * kGlyphAdvance + kGlyphWidth) * height / kGlyphHeight;
}

void draw_text(Image& image, std::string_view text, float left, float top, float height,
               const Rgb& colour) {
  const float unit = height / kGlyphHeight;
  std::vector<Segment> segments;
  for (const char character : text) {
    const std::string_view path = glyph_strokes(character);
    const auto x = [&](size_t at) { return left + (path[at] - '0') * unit; };
    const auto y = [&](size_t at) { return top + (path[at + 1] - '0') * unit; };
    for (size_t at = 0; at + 3 < path.size(); at += 2) {
      if (path[at + 2] == ' ') {
        ++at;
      } else {
        segments.push_back({x(at), y(at), x(at + 2), y(at + 2)});
      }
    }
    left += kGlyphAdvance * unit;
  }
  stroke(image, segments, {std::max(1.1F * unit, 1.0F), colour});
}

}  // namespace tapetum
