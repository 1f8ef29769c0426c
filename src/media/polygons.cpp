#include "media/polygons.h"

#include <cstring>
#include <utility>

namespace tapetum {
namespace {

/// One end of a run of foreground in a row: an upright edge, one pixel long. The boundary climbs
/// left ends and descends right ones, and reaches `next` along the line between two rows.
struct Edge {
  int x = 0;
  int y = 0;
  int next = 0;
};

/// In reading order, so left ends have even indices, each followed by its run's right end.
using Edges = std::vector<Edge>;

bool is_left(int index) { return index % 2 == 0; }

void add_row(const Mask& mask, int y, Edges& edges) {
  const uint8_t* row = mask.row(y);
  const auto find = [&](uint8_t value, int from) -> int {
    const void* found = std::memchr(row + from, value, mask.width - from);
    return found == nullptr ? mask.width : static_cast<const uint8_t*>(found) - row;
  };
  for (int x = find(1, 0); x < mask.width; x = find(1, x)) {
    edges.push_back({x, y});
    x = find(0, x);
    edges.push_back({x, y});
  }
}

/// Links the row that starts at index `upper` with the last one, which starts at `lower`. Taken
/// from left to right, the edges that touch the line between them pair off.
void link_rows(Edges& edges, int upper, int lower) {
  const int upper_end = lower;
  const int lower_end = static_cast<int>(edges.size());
  // Right ends go first in a tie, which keeps apart pixels that only touch at a corner.
  const auto place = [&](int index) { return std::pair(edges[index].x, is_left(index)); };
  const auto take_leftmost = [&] {
    const bool from_upper =
        lower == lower_end || (upper < upper_end && place(upper) < place(lower));
    return from_upper ? upper++ : lower++;
  };
  while (upper < upper_end || lower < lower_end) {
    int from = take_leftmost();
    int to = take_leftmost();
    const bool leaves_the_line = is_left(from) == (from < upper_end);
    if (leaves_the_line) std::swap(from, to);
    edges[from].next = to;
  }
}

Edges find_edges(const Mask& mask) {
  Edges edges;
  int upper = 0;
  for (int y = 0; y <= mask.height; ++y) {
    const int lower = static_cast<int>(edges.size());
    if (y < mask.height) add_row(mask, y, edges);
    link_rows(edges, upper, lower);
    upper = lower;
  }
  return edges;
}

/// The first edge of each of a piece's rings.
struct Piece {
  int outline = 0;
  std::vector<int> holes;
};

/// In reading order an outline is first met at a left end. A hole is first met at a right end, and
/// belongs to the same piece as that run's left end.
std::vector<Piece> find_pieces(const Edges& edges) {
  constexpr int kUnseen = -1;
  std::vector<Piece> pieces;
  std::vector<int> piece_of(edges.size(), kUnseen);
  for (int first = 0; first < edges.size(); ++first) {
    if (piece_of[first] != kUnseen) continue;
    const int piece = is_left(first) ? static_cast<int>(pieces.size()) : piece_of[first - 1];
    if (is_left(first)) {
      pieces.push_back({first});
    } else {
      pieces[piece].holes.push_back(first);
    }
    for (int at = first; piece_of[at] == kUnseen; at = edges[at].next) piece_of[at] = piece;
  }
  return pieces;
}

Ring corners(const Edges& edges, int first) {
  Ring ring;
  int at = first;
  do {
    const Edge& edge = edges[at];
    const int line = is_left(at) ? edge.y : edge.y + 1;
    const int next_x = edges[edge.next].x;
    if (next_x != edge.x) {
      ring.push_back({edge.x, line});
      ring.push_back({next_x, line});
    }
    at = edge.next;
  } while (at != first);
  return ring;
}

}  // namespace

std::vector<Polygon> trace_polygons(const Mask& mask) {
  const Edges edges = find_edges(mask);
  std::vector<Polygon> polygons;
  for (const Piece& piece : find_pieces(edges)) {
    Polygon& polygon = polygons.emplace_back();
    polygon.outline = corners(edges, piece.outline);
    for (const int hole : piece.holes) polygon.holes.push_back(corners(edges, hole));
  }
  return polygons;
}

std::vector<std::vector<int>> coco_polygons(const Mask& mask) {
  Edges edges = find_edges(mask);
  std::vector<std::vector<int>> polygons;
  for (const Piece& piece : find_pieces(edges)) {
    // The edges on either side of a hole's first one arrive on the same line, one from the hole's
    // ring and one from another. Exchanging their links makes one ring of the two.
    for (const int hole : piece.holes) std::swap(edges[hole - 1].next, edges[hole + 1].next);
    std::vector<int>& coordinates = polygons.emplace_back();
    for (const Vertex& vertex : corners(edges, piece.outline)) {
      coordinates.push_back(vertex.x);
      coordinates.push_back(vertex.y);
    }
  }
  return polygons;
}

}  // namespace tapetum
