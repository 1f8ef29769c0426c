#include "backends/cpu/simd/attention.h"

#include <array>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/token_windows.h"
#include "backends/cpu/odometer.h"
#include "backends/cpu/simd/lookahead.h"
#include "backends/cpu/simd/vectors.h"
#include "compiler/patterns.h"
#include "graph/operators/fused.h"

namespace tapetum::cpu {
namespace {

/// A table of relative positions, laid out as Query expects.
struct PositionTable {
  Tensor original;
  const float* packed = nullptr;
  int64_t stride = 0;

  void pack(Isa isa, WeightStore& store) {
    if (!original) return;
    const int64_t keys = original.dim(1);
    const int64_t width = original.dim(2);
    const int64_t padded_keys = round_up(keys, attention_routines(isa, Format::kFp32).lanes);
    stride = width * padded_keys;
    float* const table = store.allocate<float>(original.dim(0) * stride);
    std::fill_n(table, original.dim(0) * stride, 0.0F);
    for (int64_t query = 0; query < original.dim(0); ++query) {
      vector_routines(isa).transpose(original.data<float>() + query * keys * width, width, keys,
                                     width, table + query * stride, padded_keys);
    }
    packed = table;
    original = {};
  }

  const float* for_query(int64_t position) const {
    return packed == nullptr ? nullptr : packed + position * stride;
  }
};

/// A mask that is the sum of [..., rows, 1] and [..., 1, columns], which need never be added up.
struct SeparableMask {
  Value by_row;
  Value by_column;

  explicit SeparableMask(const Value& attention) {
    const Value& mask = attention.operand(fused::kMask);
    if (!mask || mask.rank() != 4 || attention.operand(fused::kRowTable)) return;
    const Value sum = before_reshaping(mask);
    const Dims& key = attention.operand(fused::kKey).shape();
    if (!sum.is("Add") || sum.rank() != 5 ||
        !std::equal(mask.shape().begin(), mask.shape().end() - 1, sum.shape().begin()) ||
        mask.dim(3) != product(std::span(key).subspan(1, key.size() - 2))) {
      return;
    }
    const auto is_flat_along = [&](const Value& part, int axis) {
      Dims shape = sum.shape();
      shape[axis] = 1;
      return part.shape() == shape;
    };
    for (const size_t side : {0, 1}) {
      if (!is_flat_along(sum.operand(side), 4) || !is_flat_along(sum.operand(1 - side), 3))
        continue;
      by_row = sum.operand(side);
      by_column = sum.operand(1 - side);
    }
  }
};

struct AttentionSetup {
  const AttentionRoutines& routines;
  int64_t heads;
  float scale;
  Ints query_window;
  Ints key_window;
  Slot query;
  Slot key;
  Slot value;
  Slot mask;
  Slot key_padding;
  Slot value_padding;
  Slot output;
  PositionTable row_table;
  PositionTable column_table;
  Slot by_row;
  Slot by_column;
};

TokenWindows cut_into_windows(const Shape& shape, const Ints& window) {
  if (!window.empty()) return {shape[1], shape[2], window[0], window[1]};
  const int64_t width = shape[shape.size() - 2];
  const int64_t height = element_count(std::span(shape).subspan(1, shape.size() - 3));
  return {height, width, height, width};
}

/// Attention at certain sizes. A group is one head of one window of one batch item.
class AttentionPlan {
 public:
  AttentionPlan(const AttentionSetup& setup, const Sizes& sizes)
      : setup_(setup),
        routines_(setup.routines),
        queries_(cut_into_windows(sizes[setup.query], setup.query_window)),
        keys_(cut_into_windows(sizes[setup.key], setup.key_window)),
        shape_{keys_.window_tokens(), sizes[setup.key].back() / setup.heads,
               sizes[setup.value].back() / setup.heads, setup.scale},
        windows_(queries_.count()),
        batch_(sizes[setup.output][0]),
        groups_(batch_ * windows_ * setup.heads),
        threads_(sizes.threads) {
    const auto batch_stride = [&](Slot slot) {
      const Shape shape = sizes[slot];
      return shape[0] == 1 ? 0 : element_count(shape) / shape[0];
    };
    query_stride_ = batch_stride(setup.query);
    key_stride_ = batch_stride(setup.key);
    value_stride_ = batch_stride(setup.value);
    if (setup.row_table.packed != nullptr) {
      shape_.key_rows = keys_.window_height;
      shape_.key_columns = keys_.window_width;
    }
    if (setup.by_row != kNoSlot) {
      const Shape by_row = sizes[setup.by_row];
      shape_.terms_given = true;
      shape_.key_rows = by_row[3];
      shape_.key_columns = sizes[setup.by_column][4];
      mask_strides_ = View::broadcast(Shape(by_row.begin(), by_row.begin() + 3),
                                      {batch_, setup.heads, queries_.tokens()})
                          .strides;
    }
    if (setup.mask != kNoSlot) {
      mask_strides_ =
          View::broadcast(sizes[setup.mask], {batch_, setup.heads, queries_.tokens(), shape_.keys})
              .strides;
      shape_.mask_step = mask_strides_[3];
    }
    zeros_.resize(setup.heads * std::max(shape_.head_width, shape_.value_width));
    packed_bytes_ = round_up(routines_.packed_bytes(shape_), Buffer::kAlignment);
    scratch_bytes_ = round_up(routines_.scratch_bytes(shape_), Buffer::kAlignment);
    // A task should outweigh the cost of handing it out.
    constexpr int64_t kTaskWork = 1 << 21;
    const int64_t panel_work = std::max<int64_t>(shape_.keys, 32) *
                               (shape_.head_width + shape_.value_width) * routines_.panel_width;
    panels_ = ceil_div(queries_.window_tokens(), routines_.panel_width);
    panels_per_task_ = ceil_div(kTaskWork, panel_work);
    // With plenty of groups, each task packs its own and finds it still in cache.
    constexpr int64_t kPlentyOfGroups = 64;
    shares_keys_ = groups_ < kPlentyOfGroups && panels_ > panels_per_task_;
  }

  size_t workspace_bytes() const {
    return threads_ * scratch_bytes_ + (shares_keys_ ? groups_at_once() : threads_) * packed_bytes_;
  }

  TraceEntry entry(const std::string& label, const std::string& name) const {
    const double flops =
        2.0 * static_cast<double>(batch_ * setup_.heads * queries_.tokens()) *
        static_cast<double>(shape_.keys * (shape_.head_width + shape_.value_width));
    return {label, name,
            size_label(Shape{groups_, queries_.window_tokens(), shape_.keys, shape_.head_width}), 0,
            flops};
  }

  void operator()(const Frame& frame) const {
    if (shares_keys_) {
      for (int64_t first = 0; first < groups_; first += groups_at_once()) {
        run_sharing_keys(frame, first, std::min(groups_at_once(), groups_ - first));
      }
      return;
    }
    const int64_t per_task =
        std::min(ceil_div(panels_per_task_, panels_), ceil_div(groups_, 4 * threads_));
    frame.workers.for_each(ceil_div(groups_, per_task), [&](int64_t task, int seat) {
      for (int64_t group = task * per_task; group < std::min(groups_, (task + 1) * per_task);
           ++group) {
        for (int64_t block = 0; block < blocks(); ++block)
          pack(frame, group, block, packed(frame, seat));
        attend(frame, group, 0, panels_, packed(frame, seat), seat);
      }
    });
  }

 private:
  int64_t blocks() const { return ceil_div(shape_.keys, routines_.block_keys(shape_)); }

  /// Few enough that what is packed is still in the last-level cache when it is read.
  int64_t groups_at_once() const {
    constexpr int64_t kBytesPerThread = 2 << 20;
    return std::clamp<int64_t>(kBytesPerThread * threads_ / std::max<int64_t>(packed_bytes_, 1), 1,
                               groups_);
  }

  std::byte* packed(const Frame& frame, int64_t index) const {
    return frame.workspace + threads_ * scratch_bytes_ + index * packed_bytes_;
  }

  void run_sharing_keys(const Frame& frame, int64_t first, int64_t count) const {
    const int64_t per_group = blocks();
    frame.workers.for_each(count * per_group, [&](int64_t task, int /*seat*/) {
      pack(frame, first + task / per_group, task % per_group, packed(frame, task / per_group));
    });
    const int64_t tasks = ceil_div(panels_, panels_per_task_);
    frame.workers.for_each(count * tasks, [&](int64_t task, int seat) {
      const int64_t panel = task % tasks * panels_per_task_;
      attend(frame, first + task / tasks, panel, panel + panels_per_task_,
             packed(frame, task / tasks), seat);
    });
  }

  void pack(const Frame& frame, int64_t group, int64_t block, std::byte* into) const {
    const int64_t head = group % setup_.heads;
    const int64_t item = group / setup_.heads / windows_;
    const int64_t key_channels = setup_.heads * shape_.head_width;
    const int64_t value_channels = setup_.heads * shape_.value_width;
    const auto padding = [&](Slot slot) {
      return slot == kNoSlot ? zeros_.data() : frame.at<float>(slot);
    };
    const float* const key = frame.at<float>(setup_.key) + item * key_stride_;
    const float* const value = frame.at<float>(setup_.value) + item * value_stride_;
    const TokenWindows::Window window = keys_[group / setup_.heads % windows_];

    const int64_t first = block * routines_.block_keys(shape_);
    const int64_t count = std::min(routines_.block_keys(shape_), shape_.keys - first);
    std::array<const float*, kMostBlockKeys> keys;
    std::array<const float*, kMostBlockKeys> values;
    int64_t row = first / keys_.window_width;
    int64_t column = first % keys_.window_width;
    for (int64_t i = 0; i < count; ++i) {
      const bool inside = row < window.rows && column < window.columns;
      const int64_t token = window.first_token + row * keys_.width + column;
      keys[i] = (inside ? key + token * key_channels : padding(setup_.key_padding)) +
                head * shape_.head_width;
      values[i] = (inside ? value + token * value_channels : padding(setup_.value_padding)) +
                  head * shape_.value_width;
      // Asking for all at once overlaps their journeys from memory.
      prefetch(keys[i], shape_.head_width);
      prefetch(values[i], shape_.value_width);
      if (++column == keys_.window_width) {
        column = 0;
        ++row;
      }
    }
    routines_.pack_block(shape_, first, keys.data(), values.data(), into);
  }

  void point_at_mask(const Frame& frame, Query& query, int64_t place) const {
    if (shape_.terms_given) {
      query.row_table = frame.at<float>(setup_.by_row) + place * shape_.key_rows;
      query.column_table = frame.at<float>(setup_.by_column) + place * shape_.key_columns;
    } else {
      query.mask = frame.at<float>(setup_.mask) + place;
    }
  }

  /// Only the queries inside the grid are computed.
  void attend(const Frame& frame, int64_t group, int64_t first_panel, int64_t end_panel,
              const std::byte* keys, int seat) const {
    const int64_t head = group % setup_.heads;
    const int64_t item = group / setup_.heads / windows_;
    const float* const query = frame.at<float>(setup_.query) + item * query_stride_;
    float* const output = frame.at<float>(setup_.output);
    const TokenWindows::Window window = queries_[group / setup_.heads % windows_];

    const int64_t first = first_panel * routines_.panel_width;
    const int64_t end = std::min(end_panel * routines_.panel_width, window.rows * window.columns);
    std::array<Query, kMostPanelQueries> panel;
    int count = 0;
    int64_t row = first / window.columns;
    int64_t column = first % window.columns;
    for (int64_t i = first; i < end; ++i) {
      const int64_t token = window.first_token + row * queries_.width + column;
      Query& next = panel[count++] = {
          query + (token * setup_.heads + head) * shape_.head_width,
          output + ((item * queries_.tokens() + token) * setup_.heads + head) * shape_.value_width,
          nullptr, setup_.row_table.for_query(row), setup_.column_table.for_query(column)};
      if (!mask_strides_.empty()) {
        point_at_mask(frame, next,
                      item * mask_strides_[0] + head * mask_strides_[1] + token * mask_strides_[2]);
      }
      prefetch(next.vector, shape_.head_width);
      prefetch(next.result, shape_.value_width);
      if (++column == window.columns) {
        column = 0;
        ++row;
      }
      if (count == routines_.panel_width || i + 1 == end) {
        routines_.attend(shape_, keys, panel.data(), count,
                         frame.workspace + seat * scratch_bytes_);
        count = 0;
      }
    }
  }

  const AttentionSetup& setup_;
  const AttentionRoutines& routines_;
  TokenWindows queries_;
  TokenWindows keys_;
  AttentionShape shape_;
  int64_t windows_;
  int64_t batch_;
  int64_t groups_;
  int64_t threads_;
  int64_t query_stride_;
  int64_t key_stride_;
  int64_t value_stride_;
  Shape mask_strides_;
  std::vector<float> zeros_;
  int64_t packed_bytes_;
  int64_t scratch_bytes_;
  int64_t panels_;
  int64_t panels_per_task_;
  bool shares_keys_;
};

class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const Value& node, const SeparableMask& parts, const Lowering& lowering)
      : isa_(lowering.isa),
        name_(node_name(node)),
        label_(lowering.other == Format::kFp32
                   ? "Attention"
                   : fmt::format("Attention {}", name_of(lowering.other))),
        setup_{attention_routines(isa_, lowering.other),
               node.attributes().get<int64_t>("heads"),
               node.attributes().get<float>("scale"),
               node.attributes().get<Ints>("query_window", {}),
               node.attributes().get<Ints>("key_window", {}),
               read(lowering, node.operand(fused::kQuery)),
               read(lowering, node.operand(fused::kKey)),
               read(lowering, node.operand(fused::kValue)),
               read(lowering, parts.by_row ? Value() : node.operand(fused::kMask)),
               read(lowering, node.operand(fused::kKeyPadding)),
               read(lowering, node.operand(fused::kValuePadding)),
               write(lowering, node),
               {node.operand(fused::kRowTable).tensor()},
               {node.operand(fused::kColumnTable).tensor()},
               read(lowering, parts.by_row),
               read(lowering, parts.by_column)} {}

  void pack(WeightStore& store, const Workers& /*workers*/) override {
    setup_.row_table.pack(isa_, store);
    setup_.column_table.pack(isa_, store);
  }

  Launch plan(const Sizes& sizes) const override {
    const AttentionPlan plan(setup_, sizes);
    return {plan, plan.workspace_bytes(), {plan.entry(label_, name_)}};
  }

 private:
  Isa isa_;
  std::string name_;
  std::string label_;
  AttentionSetup setup_;
};

}  // namespace

std::unique_ptr<Kernel> lower_attention(const Value& value, const Lowering& lowering) {
  if (!value.is(fused::kAttention)) return nullptr;
  for (const int table : {fused::kRowTable, fused::kColumnTable}) {
    if (value.operand(table) && !value.operand(table).tensor()) return nullptr;
  }
  return std::make_unique<AttentionKernel>(value, SeparableMask(value), lowering);
}

}  // namespace tapetum::cpu
