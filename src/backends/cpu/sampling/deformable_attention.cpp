#include "backends/cpu/rows/node_stage.h"
#include "backends/cpu/sampling/stages.h"
#include "backends/cpu/simd/blend.h"
#include "graph/operators/deformable.h"

namespace tapetum::cpu {
namespace {

/// Each query gathers from the maps that see it, so nothing is scattered, and the products before
/// and after it share its pipeline.
class DeformableAttentionStage final : public NodeStage {
 public:
  DeformableAttentionStage(const Value& value, const Lowering& lowering)
      : NodeStage(value, lowering),
        blend_(blend_routine(lowering.isa)),
        heads_(value.attributes().get<int64_t>("heads")),
        maps_(lowering.slots[value.operand(fused::kMaps)]),
        anchors_(lowering.slots[value.operand(fused::kAnchors)]),
        sources_(lowering.slots[value.operand(fused::kSources)]) {
    row_inputs = {lowering.slots[value.operand(fused::kOffsets)],
                  lowering.slots[value.operand(fused::kLogits)]};
    whole_inputs = {maps_, anchors_, sources_};
  }

  StageLaunch plan(const StageSizes& at) const override {
    const Shape maps = at.sizes[maps_];
    const Shape anchors = at.sizes[anchors_];
    const Extent extent = {.maps = maps[0],
                           .height = maps[1],
                           .width = maps[2],
                           .channels = maps[3],
                           .views = anchors[1],
                           .anchors = anchors[2],
                           .points = at.inputs[1].width / heads_};
    return launch(at, [this, extent, offsets = at.inputs[0], logits = at.inputs[1],
                       out = at.output](const Block& block) {
      Scratch scratch(extent, heads_);
      for (int64_t row = 0; row < block.count; ++row) {
        find_views(extent, block.frame, block.first + row, scratch);
        attend(extent, block[offsets].row(row), block[logits].row(row), scratch,
               block[out].row(row));
      }
    });
  }

 private:
  struct Extent {
    int64_t maps, height, width, channels, views, anchors, points;
  };

  /// Where one point of one view is before its offset, in pixels.
  struct Origin {
    const float* map;
    float x;
    float y;
  };

  struct Scratch {
    Scratch(const Extent& extent, int64_t heads)
        : origins(extent.views * extent.points),
          shares(heads * extent.points),
          terms(4 * origins.size()) {}

    int64_t views = 0;
    std::vector<Origin> origins;
    std::vector<float> shares;
    std::vector<BlendTerm> terms;
  };

  void find_views(const Extent& extent, const Frame& frame, int64_t query, Scratch& scratch) const {
    const int32_t* const sources = frame.at<int32_t>(sources_);
    Origin* origin = scratch.origins.data();
    scratch.views = 0;
    for (int64_t view = 0; view < extent.views; ++view) {
      const int64_t slot = query * extent.views + view;
      const int64_t source = sources == nullptr ? view : sources[slot];
      if (source < 0 || source >= extent.maps) continue;
      ++scratch.views;
      const float* const map =
          frame.at<float>(maps_) + source * extent.height * extent.width * extent.channels;
      const float* anchor = frame.at<float>(anchors_) + slot * extent.anchors * 2;
      for (int64_t p = 0; p < extent.anchors; ++p, anchor += 2) {
        *origin++ = {map, anchor[0] * extent.width - 0.5F, anchor[1] * extent.height - 0.5F};
      }
      for (int64_t p = extent.anchors; p < extent.points; ++p, ++origin) {
        *origin = origin[-extent.anchors];
      }
    }
  }

  void attend(const Extent extent, const float* offsets, const float* logits, Scratch& scratch,
              float* out) const {
    const int64_t points = extent.points;
    const int64_t head_width = extent.channels / heads_;
    // All the softmaxes come first, so that their long chains of latency overlap.
    for (int64_t head = 0; head < heads_; ++head) {
      routines_.softmax(logits + head * points, &scratch.shares[head * points], points);
    }
    const float each_view = 1.0F / static_cast<float>(std::max<int64_t>(scratch.views, 1));
    for (int64_t head = 0; head < heads_; ++head, offsets += 2 * points) {
      BlendTerm* term = scratch.terms.data();
      const Origin* origin = scratch.origins.data();
      for (int64_t view = 0; view < scratch.views; ++view) {
        for (int64_t p = 0; p < points; ++p, ++origin) {
          const float share = scratch.shares[head * points + p] * each_view;
          const float* const values = origin->map + head * head_width;
          fused::for_each_corner(origin->y + offsets[2 * p + 1], origin->x + offsets[2 * p],
                                 extent.height, extent.width, [&](int64_t pixel, float weight) {
                                   *term++ = {values + pixel * extent.channels, share * weight};
                                 });
        }
      }
      blend_(scratch.terms.data(), term - scratch.terms.data(), out + head * head_width,
             head_width);
    }
  }

  BlendRoutine blend_;
  int64_t heads_;
  Slot maps_;
  Slot anchors_;
  Slot sources_;
};

}  // namespace

std::unique_ptr<Stage> deformable_attention_stage(const Value& value, const Lowering& lowering) {
  return std::make_unique<DeformableAttentionStage>(value, lowering);
}

}  // namespace tapetum::cpu
