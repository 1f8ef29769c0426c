#include <algorithm>
#include <utility>

#include "backends/cpu/panels.h"
#include "backends/cpu/rows/stages.h"
#include "backends/cpu/simd/narrow.h"
#include "compiler/patterns.h"
#include "graph/operators/fused.h"

namespace tapetum::cpu {
namespace {

class ProductStage final : public Stage {
 public:
  ProductStage(const FusedProduct& nodes, Slot left, const Lowering& lowering)
      : isa_(lowering.isa),
        format_(format_of(nodes.product, lowering)),
        name_(node_name(nodes.product)),
        label_(short_name(nodes.product)),
        weight_(nodes.product.operand(1).tensor()),
        bias_(nodes.product.operand(2).tensor()),
        columns_(weight_.dim(0)),
        depth_(weight_.count() / columns_),
        activation_(unary_function(nodes.activation).value_or(Unary::kIdentity)) {
    row_inputs = {left, lowering.slots[nodes.residual]};
    output = lowering.slots[nodes.result];
    if (nodes.activation) label_ += "+" + short_name(nodes.activation);
    if (nodes.residual) label_ += "+Add";
    if (format_ != Format::kFp32) {
      label_ += fmt::format(" {}", name_of(format_));
      if (activation_ == Unary::kGelu) activation_ = Unary::kRoughGelu;
    }
    tile_rows = product_routines(isa_, format_).tile_rows;
    block_rows = product_routines(isa_, format_).block_rows;
  }

  void pack(WeightStore& store, const Workers& workers) override {
    const PanelPacker packer(isa_, format_, depth_, columns_);
    if (bias_) {
      packed_bias_ = store.allocate<float>(packer.padded_columns());
      std::fill_n(packed_bias_, packer.padded_columns(), 0.0F);
      std::copy_n(bias_.data<float>(), columns_, packed_bias_);
    }
    panels_ = store.allocate<float>(packer.padded_columns() * packer.words());
    workers.for_each(packer.panels(), [&](int64_t panel, int /*seat*/) {
      packer.pack_transposed({weight_.data<float>(), depth_}, panel, panels_);
    });
    for (Tensor* original : {&weight_, &bias_}) std::exchange(*original, {}).release_pages();
  }

  StageLaunch plan(const StageSizes& at) const override {
    const ProductRoutines& routines = product_routines(isa_, format_);
    const int64_t words = words_of(format_, depth_);
    const auto run = [this, &routines, words, left = at.inputs[0], residual = at.inputs[1],
                      out = at.output](const Block& block) {
      const int64_t first = block.first_part * routines.panel_width;
      routines.multiply(
          {.rows = block.count,
           .depth = words,
           .columns = std::min(columns_, block.end_part * routines.panel_width) - first,
           .left = block[left],
           .panels = panels_ + first * words,
           .out = block[out].from(0, first),
           .bias = packed_bias_ == nullptr ? nullptr : packed_bias_ + first,
           .activation = activation_,
           .residual = block[residual].from(0, first),
           .lookahead = block.lookahead});
    };
    const double flops =
        2.0 * static_cast<double>(at.rows) * static_cast<double>(depth_ * columns_);
    return {run,
            {label_, name_, size_label(Shape{at.rows, depth_, columns_}), 0, flops},
            PanelPacker(isa_, format_, depth_, columns_).panels()};
  }

 private:
  Isa isa_;
  Format format_;
  std::string name_;
  std::string label_;
  Tensor weight_;
  Tensor bias_;
  int64_t columns_;
  int64_t depth_;
  Unary activation_;
  float* panels_ = nullptr;
  float* packed_bias_ = nullptr;
};

}  // namespace

Format format_of(const Value& product, const Target& target) {
  const Tensor& weight = product.operand(1).tensor();
  const int64_t columns = weight.dim(0);
  const int64_t depth = weight.count() / columns;
  // Converting a row costs about as much as this many columns save, so smaller layers stay exact.
  constexpr int64_t kFewestForBf16 = 32;
  constexpr int64_t kFewestForInt8 = 96;
  const int64_t least = std::min(columns, depth);
  if (least < kFewestForBf16) return Format::kFp32;
  const bool suits_int8 =
      product.is(fused::kLinear) && least >= kFewestForInt8 && depth <= kDeepestInt8;
  return suits_int8 ? target.linear : target.other;
}

std::unique_ptr<Stage> product_stage(const FusedProduct& nodes, Slot left,
                                     const Lowering& lowering) {
  return std::make_unique<ProductStage>(nodes, left, lowering);
}

}  // namespace tapetum::cpu
