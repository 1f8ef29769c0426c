#include <algorithm>
#include <array>

#include "backends/cpu/odometer.h"
#include "backends/cpu/rows/node_stage.h"
#include "backends/cpu/rows/pipeline.h"
#include "backends/cpu/rows/stages.h"

namespace tapetum::cpu {
namespace {

class UnaryStage final : public NodeStage {
 public:
  UnaryStage(const Value& value, const Lowering& lowering)
      : NodeStage(value, lowering), function_(unary_function(value).value()) {
    row_inputs = {lowering.slots[value.operand(0)]};
  }

  StageLaunch plan(const StageSizes& at) const override {
    return launch(at, [this, in = at.inputs[0], out = at.output](const Block& block) {
      const int64_t together = in.is_dense() && out.is_dense() ? block.count : 1;
      for (int64_t row = 0; row < block.count; row += together) {
        routines_.unary(function_, block[in].row(row), block[out].row(row), together * out.width);
      }
    });
  }

 private:
  Unary function_;
};

/// One side of a binary operator: the block's own rows, or a whole tensor that broadcasts.
struct Side {
  Register own;
  Slot whole = kNoSlot;
  View rows;
  bool repeats = false;
};

class SideReader {
 public:
  SideReader(const Side& side, const Block& block)
      : side_(side),
        rows_(side.whole == kNoSlot ? block[side.own] : Rows{block.frame.at<float>(side.whole), 0}),
        odometer_(side.rows, block.first) {}

  /// How many of the next `most` rows can be taken as one long row.
  int64_t run(int64_t most, int64_t width) const {
    if (side_.whole == kNoSlot) return side_.own.is_dense() ? most : 1;
    return std::min(most, odometer_.run(side_.repeats ? 0 : width));
  }

  Operand take(int64_t count) {
    const Operand operand{rows_.row(row_) + odometer_.offset(), side_.repeats};
    row_ += count;
    if (side_.whole != kNoSlot) odometer_.advance(count);
    return operand;
  }

 private:
  const Side& side_;
  ConstRows rows_;
  Odometer odometer_;
  int64_t row_ = 0;
};

class BinaryStage final : public NodeStage {
 public:
  BinaryStage(const Value& value, const Lowering& lowering)
      : NodeStage(value, lowering), function_(binary_function(value).value()) {
    for (const size_t i : {0, 1}) {
      const Slot slot = lowering.slots[value.operand(i)];
      row_inputs.push_back(reads_same_row(value, i) ? slot : kNoSlot);
      whole_inputs.push_back(reads_same_row(value, i) ? kNoSlot : slot);
    }
  }

  StageLaunch plan(const StageSizes& at) const override {
    std::array<Side, 2> sides;
    for (const size_t i : {0, 1}) {
      sides[i] = {at.inputs[i], whole_inputs[i]};
      if (whole_inputs[i] == kNoSlot) continue;
      const View view = View::broadcast(at.sizes[whole_inputs[i]], at.sizes[output]);
      sides[i].rows = view.leading(1).simplified();
      sides[i].repeats = view.strides.back() == 0;
    }
    StageLaunch binary = launch(at, [this, sides, out = at.output](const Block& block) {
      SideReader left(sides[0], block);
      SideReader right(sides[1], block);
      const Rows to = block[out];
      for (int64_t row = 0; row < block.count;) {
        const int64_t together =
            left.run(right.run(out.is_dense() ? block.count - row : 1, out.width), out.width);
        routines_.binary(function_, left.take(together), right.take(together), to.row(row),
                         together * out.width);
        row += together;
      }
    });
    for (const Slot slot : whole_inputs) {
      if (slot != kNoSlot && element_count(at.sizes[slot]) == at.rows * at.output.width)
        binary.streamed.push_back(slot);
    }
    return binary;
  }

 private:
  Binary function_;
};

}  // namespace

std::optional<Unary> unary_function(const Value& value) {
  if (value.is("Relu")) return Unary::kRelu;
  if (value.is("Sigmoid")) return Unary::kSigmoid;
  if (!value.is("Gelu")) return std::nullopt;
  const bool exact = value.attributes().get<std::string>("approximate", "none") == "none";
  return exact ? Unary::kGelu : Unary::kGeluTanh;
}

std::optional<Binary> binary_function(const Value& value) {
  if (value.is("Add")) return Binary::kAdd;
  if (value.is("Sub")) return Binary::kSub;
  if (value.is("Mul")) return Binary::kMul;
  if (value.is("Div")) return Binary::kDiv;
  return std::nullopt;
}

std::unique_ptr<Stage> unary_stage(const Value& value, const Lowering& lowering) {
  return std::make_unique<UnaryStage>(value, lowering);
}

std::unique_ptr<Stage> binary_stage(const Value& value, const Lowering& lowering) {
  return std::make_unique<BinaryStage>(value, lowering);
}

}  // namespace tapetum::cpu
