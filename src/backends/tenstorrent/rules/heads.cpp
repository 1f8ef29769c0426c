#include "backends/tenstorrent/rules/heads.h"

#include "backends/tenstorrent/plan/arithmetic.h"
#include "backends/tenstorrent/plan/movement.h"
#include "base/arithmetic.h"

namespace tapetum::tenstorrent {
namespace {

Array with_head_width(Emitter& out, const Array& x, int64_t heads, int64_t width) {
  const int64_t given = x.dim(-1) / heads;
  if (given == width) return x;
  Ints sources;
  for (int64_t head = 0; head < heads; ++head) {
    for (int64_t i = 0; i < width; ++i) sources.push_back(i < given ? head * given + i : -1);
  }
  return pick_columns(out, x, sources);
}

}  // namespace

Array split_heads(Emitter& out, const Array& x, int64_t heads) {
  const int64_t width = round_up(x.dim(2) / heads, kTile);
  Array padded = with_head_width(out, x, heads, width).reshaped({x.dim(0), 1, x.dim(1), -1});
  if (heads == 1) return padded;
  return out.call("experimental.nlp_create_qkv_heads",
                  {out.as(padded, Layout::kTiled, Element::kBfloat16)},
                  {{"num_heads", heads}, {"num_kv_heads", 0}, {"transpose_k_heads", false}},
                  {{x.dim(0), heads, x.dim(1), width}, Element::kBfloat16, Layout::kTiled});
}

Array join_heads(Emitter& out, const Array& x, int64_t width) {
  const int64_t heads = x.dim(1);
  Array joined = slice(out, x, 3, 0, round_up(width, kTile));
  if (heads > 1) {
    joined = out.call(
        "experimental.nlp_concat_heads", {out.as(joined, Layout::kTiled, Element::kBfloat16)}, {},
        {{x.dim(0), 1, x.dim(2), heads * joined.dim(3)}, Element::kBfloat16, Layout::kTiled});
  }
  return with_head_width(out, joined, heads, width).reshaped({x.dim(0), x.dim(2), -1});
}

}  // namespace tapetum::tenstorrent
