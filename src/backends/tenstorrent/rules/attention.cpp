#include <algorithm>
#include <utility>

#include "backends/tenstorrent/plan/arithmetic.h"
#include "backends/tenstorrent/plan/movement.h"
#include "backends/tenstorrent/rules/heads.h"
#include "backends/tenstorrent/rules/rotary.h"
#include "backends/tenstorrent/rules/rules.h"
#include "backends/tenstorrent/rules/windows.h"
#include "base/arithmetic.h"
#include "graph/operators/fused.h"

namespace tapetum::tenstorrent {
namespace {

using enum fused::AttentionInput;

/// Beyond it, a core cannot hold a chunk of keys.
constexpr int64_t kWidestHead = 256;
/// Stands for -inf, which the matrix engine mishandles.
constexpr double kMaskedScore = -30000;

struct Heads {
  Array query;
  Array key;
  Array value;
};

/// The tables with which a rotated operand can be rotated after it is split, if there are any.
std::pair<Array, Array> rotation_after_split(Site& site, const Value& given, const Ints& window) {
  const int64_t heads = site.value.attributes().get<int64_t>("heads");
  if (!given.is(fused::kRotary) || given.operand(1).dim(1) * heads != given.dim(-1)) return {};
  if (window.empty()) return {site.array(given.operand(1)), site.array(given.operand(2))};
  const auto table = [&](int input) {
    return table_of_one_window(site.out, given.operand(input).tensor(), site.shape(given), window);
  };
  return {table(1), table(2)};
}

Array heads_of(Site& site, int input, int64_t batch) {
  const Attributes& attributes = site.value.attributes();
  const Value& given = site.value.operand(input);
  for (int axis = 1; axis < given.rank(); ++axis) site.require_whole(given, axis);
  const Ints window = attributes.get<Ints>(input == kQuery ? "query_window" : "key_window", {});
  const auto [cosines, sines] = rotation_after_split(site, given, window);
  const bool rotates = cosines && sines;
  Array x = site.array(rotates ? given.operand(0) : given);
  x = repeat(site.out, x, 0, batch / x.dim(0));
  if (!window.empty()) {
    const Array padding =
        input == kQuery ? Array() : site.operand(input == kKey ? kKeyPadding : kValuePadding);
    x = cut_windows(site.out, x, window, padding);
  }
  x = split_heads(site.out, x.reshaped({x.dim(0), -1, x.dim(-1)}),
                  attributes.get<int64_t>("heads"));
  return rotates ? rotate_heads(site.out, x, cosines, sines) : x;
}

Array lower_rotary(Site& site) {
  for (int axis = 1; axis < site.value.rank(); ++axis) site.require_whole(site.value, axis);
  const Array x = site.operand(0);
  const Array cosines = site.operand(1);
  const int64_t width = cosines.dim(1);
  if (width > kWidestHead) fail<Declined>("its heads are {} wide, over {}", width, kWidestHead);
  const Array heads =
      split_heads(site.out, x.reshaped({x.dim(0), -1, x.dim(-1)}), x.dim(-1) / width);
  return join_heads(site.out, rotate_heads(site.out, heads, cosines, site.operand(2)), width);
}

/// Each query [images, rows, columns, width] times the table of its row (axis 1) or column (2).
Array times_table(Emitter& out, const Array& query, const Array& table, int axis) {
  const Ints forward = axis == 1 ? Ints{1, 0, 2, 3} : Ints{2, 0, 1, 3};
  const Ints back = axis == 1 ? Ints{1, 0, 2, 3} : Ints{1, 2, 0, 3};
  const Array lines = permute(out, query, forward);
  const Array products = matmul(out, lines.reshaped({lines.dim(0), -1, lines.dim(3)}), table, true);
  return permute(out, products.reshaped({lines.dim(0), lines.dim(1), lines.dim(2), -1}), back);
}

/// For each key of an image, a 1 in the place of its row and another in that of its column.
Array key_places(const Emitter& out, int64_t rows, int64_t columns) {
  const Shape shape = {1, 1, rows * columns, rows + columns};
  return out.constant(shape, fmt::format("places in {}x{}", rows, columns), {}, [=](const Tensor&) {
    Tensor places = Tensor::zeros(DType::kFloat32, shape);
    for (int64_t key = 0; key < rows * columns; ++key) {
      float* row = places.mutable_data<float>() + key * shape[3];
      row[key / columns] = row[rows + key % columns] = 1;
    }
    return places;
  });
}

/// A bias that is a term for the key's row plus one for its column needs no mask: the query carries
/// its terms as more channels, and the key picks two of them.
void add_separable_bias(Emitter& out, Heads& heads, int64_t width, const Array& by_row,
                        const Array& by_column) {
  const auto like_query = [&](const Array& terms) {
    return terms.reshaped({heads.query.dim(0), heads.query.dim(1), heads.query.dim(2), -1});
  };
  Array places = key_places(out, by_row.dim(-1), by_column.dim(-1));
  places =
      broadcast(out, places, {heads.key.dim(0), heads.key.dim(1), places.dim(2), places.dim(3)});
  heads.query = concat(
      out, {slice(out, heads.query, 3, 0, width), like_query(by_row), like_query(by_column)}, 3);
  heads.key = concat(out, {slice(out, heads.key, 3, 0, width), places}, 3);
}

Argument chunking(const Heads& heads, bool has_mask) {
  constexpr int64_t kCores = 110;
  const int64_t width = heads.query.dim(3);
  const int64_t most = width <= 64 && !has_mask ? 256 : width <= 192 ? 128 : 64;
  int64_t queries = most;
  const auto pieces = [&] {
    return heads.query.dim(0) * heads.query.dim(1) * ceil_div(heads.query.dim(2), queries);
  };
  while (queries > kTile && (pieces() < kCores || queries >= 2 * heads.query.dim(2))) queries /= 2;
  int64_t keys = most;
  while (keys > kTile && keys >= 2 * heads.key.dim(2)) keys /= 2;
  return Argument::made_by("SDPAProgramConfig", {},
                           {{"compute_with_storage_grid_size", Argument::of_card("grid")},
                            {"q_chunk_size", queries},
                            {"k_chunk_size", keys},
                            {"exp_approx_mode", false}});
}

Array attend(Emitter& out, Heads heads, double scale, const Array& mask) {
  const int64_t width = round_up(std::max(heads.query.dim(3), heads.value.dim(3)), kTile);
  if (width > kWidestHead)
    fail<Declined>("its heads would be {} wide, over {}", width, kWidestHead);
  std::vector<Argument> tensors;
  for (Array* part : {&heads.query, &heads.key, &heads.value}) {
    *part = pad(out, *part, 3, 0, width - part->dim(3));
    tensors.push_back(out.as(*part, Layout::kTiled, Element::kBfloat16));
  }
  Keywords keywords = {{"is_causal", false},
                       {"scale", scale},
                       {"program_config", chunking(heads, static_cast<bool>(mask))},
                       {"compute_kernel_config", out.engine()}};
  if (mask) keywords.emplace_back("attn_mask", out.as(mask, Layout::kTiled, Element::kBfloat16));
  return out.call("transformer.scaled_dot_product_attention", std::move(tensors),
                  std::move(keywords), {heads.query.shape, Element::kBfloat16, Layout::kTiled});
}

Array attend_with_mask(Emitter& out, const Heads& heads, Array mask) {
  Shape shape = mask.shape;
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  mask = unary(out, "clamp", mask.reshaped(shape), {kMaskedScore, -kMaskedScore});
  const Array has_keys = unary(out, "gt", reduce(out, "max", mask, 3), {0.99 * kMaskedScore});
  mask = broadcast(out, mask, {shape[0], shape[1], heads.query.dim(2), heads.key.dim(2)});
  return elementwise(out, "multiply", {attend(out, heads, 1, mask), has_keys});
}

Array lower_attention(Site& site) {
  Emitter& out = site.out;
  const Attributes& attributes = site.value.attributes();
  const Shape shape = site.shape();
  const int64_t count = attributes.get<int64_t>("heads");
  Heads heads = {heads_of(site, kQuery, shape[0]), heads_of(site, kKey, shape[0]),
                 heads_of(site, kValue, shape[0])};
  const Array mask = site.operand(kMask);
  const Array row_table = site.operand(kRowTable);
  const Array unscaled = heads.query;
  double scale = attributes.get<float>("scale");
  // The kernel applies its scale late, so nothing else may have been added to the scores.
  if (mask || row_table || scale <= 0) {
    heads.query = unary(out, "multiply", unscaled, {std::exchange(scale, 1)});
  }
  if (row_table) {
    const Array column_table = site.operand(kColumnTable);
    const int64_t width = row_table.dim(2);
    const Array images = slice(out, unscaled, 3, 0, width)
                             .reshaped({-1, row_table.dim(0), column_table.dim(0), width});
    const Array by_row = times_table(out, images, row_table, 1);
    add_separable_bias(out, heads, width, by_row, times_table(out, images, column_table, 2));
  }
  Array mixed =
      join_heads(out, mask ? attend_with_mask(out, heads, mask) : attend(out, heads, scale, {}),
                 shape.back() / count);
  if (!attributes.has("query_window")) return mixed;
  return join_windows(out, mixed, attributes.get<Ints>("query_window"), shape);
}

}  // namespace

void add_attention_rules(Rules& rules) {
  rules[fused::kAttention] = lower_attention;
  rules[fused::kRotary] = lower_rotary;
}

}  // namespace tapetum::tenstorrent
