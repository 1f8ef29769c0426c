#include "compiler/attention/scores.h"

#include <algorithm>
#include <cmath>

#include "compiler/patterns.h"
#include "graph/builder.h"

namespace tapetum {
namespace {

/// The most sums, scalings and masks that may lie between the product and the softmax.
constexpr int kDeepest = 8;
/// Adding a score to a number this low leaves it unchanged.
constexpr double kAbsorbing = -1e30;

/// One addend. It broadcasts to `frame`, which holds the scores in their order.
struct Term {
  Value value;
  Dims frame;
  double scale;
};

/// Which operand of a Where holds the scores, where the other blots them out; else 0.
int masked_operand(const Value& value) {
  for (const int kept : {1, 2}) {
    const auto filler = value.is("Where") ? number_in(value.operand(3 - kept)) : std::nullopt;
    if (filler && *filler <= kAbsorbing) return kept;
  }
  return 0;
}

void collect(const Term& term, int depth, std::vector<Term>& terms) {
  if (depth == 0 || product(term.value.shape()) != product(term.frame)) {
    terms.push_back(term);
    return;
  }
  const Value value = before_reshaping(term.value);
  const auto descend = [&](const Value& part, double scale) {
    collect({part, value.shape(), term.scale * scale}, depth - 1, terms);
  };
  if (const auto scaled = as_scaled(value)) {
    descend(scaled->value, scaled->scale);
  } else if (value.is("Add") || value.is("Sub")) {
    descend(value.operand(0), 1);
    descend(value.operand(1), value.is("Sub") ? -1 : 1);
  } else if (const int kept = masked_operand(value); kept != 0 && term.scale == 1) {
    const size_t before = terms.size();
    descend(value.operand(kept), 1);
    // A finite filler absorbs a score, but not another mask: rows that it fills whole would differ.
    if (terms.size() > before + 1 && std::isfinite(*number_in(value.operand(3 - kept)))) {
      terms.resize(before);
      terms.push_back({value, value.shape(), 1});
      return;
    }
    std::vector<Value> operands = value.node().inputs;
    operands[kept] = op::scalar(0);
    terms.push_back({with_operands(value, std::move(operands)), value.shape(), 1});
  } else {
    terms.push_back({value, value.shape(), term.scale});
  }
}

bool is_product_of(const Term& term, const Dims& shape) {
  const Value& value = term.value;
  return value.is("MatMul") && value.operand(0).rank() >= 2 && value.operand(1).rank() >= 2 &&
         value.dim(-2) == shape[1] && value.dim(-1) == shape[2] &&
         product(value.shape()) == product(shape);
}

}  // namespace

StridedView as_matrices(const StridedView& operand, const Value& product) {
  if (!operand) return {};
  const Dims own = operand.shape();
  Dims full(product.shape().begin(), product.shape().end() - 2);
  const Dim matrices = tapetum::product(full);
  full.insert(full.end(), own.end() - 2, own.end());
  return operand.broadcast(full).reshaped({matrices, own.end()[-2], own.back()});
}

std::optional<Scores> analyse_scores(const Value& value, const Dims& shape) {
  std::vector<Term> terms;
  collect({value, value.shape(), 1}, kDeepest, terms);
  const auto found = std::find_if(terms.begin(), terms.end(),
                                  [&](const Term& term) { return is_product_of(term, shape); });
  if (found == terms.end()) return std::nullopt;

  const auto side = [&](int operand) {
    return as_matrices(StridedView::trace_scaled(found->value.operand(operand)), found->value);
  };
  Scores scores{side(0), side(1).permuted({0, 2, 1})};
  if (!scores.query || !scores.key) return std::nullopt;
  scores.scale = found->scale * scores.query.scale * scores.key.scale;
  scores.query.scale = scores.key.scale = 1;

  terms.erase(found);
  for (const Term& term : terms) {
    StridedView bias = StridedView::trace_scaled(term.value).broadcast(term.frame).reshaped(shape);
    if (!bias) return std::nullopt;
    bias.scale *= term.scale;
    scores.biases.push_back(std::move(bias));
  }
  return scores;
}

}  // namespace tapetum
