#include <algorithm>

#include "backends/cpu/indexing/indexing.h"
#include "backends/cpu/rows/node_stage.h"
#include "graph/operators/sparse.h"

namespace tapetum::cpu {
namespace {

template <class Index>
class GatherStage final : public NodeStage {
 public:
  GatherStage(const Value& value, const Lowering& lowering)
      : NodeStage(value, lowering), label_(value.node().operation.label()) {
    whole_inputs = {lowering.slots[value.operand(0)], lowering.slots[value.operand(1)]};
  }

  StageLaunch plan(const StageSizes& at) const override {
    const int64_t length = at.sizes[whole_inputs[0]].end()[-2];
    const int64_t picks = element_count(at.sizes[whole_inputs[1]]);
    return launch(at, [this, length, picks, out = at.output](const Block& block) {
      const float* const data = block.frame.at<float>(whole_inputs[0]);
      const Index* const indices = block.frame.at<Index>(whole_inputs[1]);
      const auto source_of = [&](int64_t row) {
        const int64_t item = row < picks ? 0 : row / picks;
        const int64_t index = indices[row - item * picks];
        if (index < -length || index >= length) {
          fail<InferenceError>("{}: the index {} is out of range for a size of {}", label_, index,
                               length);
        }
        return data + (item * length + (index < 0 ? index + length : index)) * out.width;
      };
      constexpr int64_t kRowsAhead = 8;
      const int64_t fetched = std::min<int64_t>(out.width, 128);
      for (int64_t row = 0; row < block.count; ++row) {
        if (row + kRowsAhead < block.count)
          prefetch(source_of(block.first + row + kRowsAhead), fetched);
        std::copy_n(source_of(block.first + row), out.width, block[out].row(row));
      }
    });
  }

 private:
  std::string label_;
};

class SegmentMaxStage final : public NodeStage {
 public:
  SegmentMaxStage(const Value& value, const Lowering& lowering) : NodeStage(value, lowering) {
    whole_inputs = {lowering.slots[value.operand(0)], lowering.slots[value.operand(1)]};
  }

  StageLaunch plan(const StageSizes& at) const override {
    const int64_t length = at.sizes[whole_inputs[0]][0];
    return launch(at, [this, length, out = at.output](const Block& block) {
      const ConstRows data{block.frame.at<float>(whole_inputs[0]), out.width};
      const int64_t* const starts = block.frame.at<int64_t>(whole_inputs[1]) + block.first;
      sparse::check_segments({starts, starts + block.count + 1}, length);
      for (int64_t row = 0; row < block.count; ++row) {
        float* const largest = block[out].row(row);
        if (starts[row] == starts[row + 1]) {
          std::fill_n(largest, out.width, 0.0F);
          continue;
        }
        std::copy_n(data.row(starts[row]), out.width, largest);
        for (int64_t i = starts[row] + 1; i < starts[row + 1]; ++i)
          routines_.binary(Binary::kMax, {largest}, {data.row(i)}, largest, out.width);
      }
    });
  }
};

}  // namespace

bool picks_rows(const Value& value) {
  if (value.is(sparse::kSegmentCsr))
    return value.attributes().get<std::string>("reduce", "sum") == "max";
  if (!value.is("Gather") || value.operand(1).rank() == 0) return false;
  const int rank = value.operand(0).rank();
  return normalise_axis(value.attributes().get<int64_t>("axis", 0), rank) == rank - 2;
}

std::unique_ptr<Stage> picking_stage(const Value& value, const Lowering& lowering) {
  if (!value.is("Gather")) return std::make_unique<SegmentMaxStage>(value, lowering);
  if (value.operand(1).dtype() == DType::kInt32)
    return std::make_unique<GatherStage<int32_t>>(value, lowering);
  return std::make_unique<GatherStage<int64_t>>(value, lowering);
}

}  // namespace tapetum::cpu
