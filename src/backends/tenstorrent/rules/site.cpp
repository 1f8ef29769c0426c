#include "backends/tenstorrent/rules/site.h"

#include "backends/tenstorrent/rules/rules.h"

namespace tapetum::tenstorrent {
namespace {

void check_storable(const Value& value, const Shape& shape) {
  if (!suits_the_card(value)) {
    fail<Declined>("{} values are exact only on the host", name_of(value.dtype()));
  }
  if (element_count(shape) == 0) throw Declined("TT-NN has no empty tensors");
  bool is_outermost = true;
  for (const Dim& dim : value.shape()) {
    if (!dim.is_number() && !is_outermost) {
      throw Declined("padding to a bucket's capacity would lie between true elements");
    }
    is_outermost = is_outermost && dim == 1;
  }
}

}  // namespace

bool suits_the_card(const Value& value) {
  return value.dtype() == DType::kFloat32 || value.dtype() == DType::kBool;
}

Shape Site::shape(const Value& of) const {
  std::optional<Shape> known = sizing_.shape(of);
  if (!known || !of.info().has_rank) throw Declined("a size depends on the data");
  return std::move(*known);
}

Array Site::array(const Value& of) {
  if (!of) return {};
  check_storable(of, shape(of));
  if (of.tensor()) return out.constant(of.tensor());
  reads_.push_back(of);
  return array_of_(of);
}

const Tensor& Site::constant(size_t index) const {
  const Value& operand = value.operand(index);
  if (operand && !operand.tensor()) fail<Declined>("its input {} is not a constant", index);
  return operand.tensor();
}

void Site::require_whole(const Value& of, int64_t axis) const {
  if (!of.dim(axis).is_number()) throw Declined("it would mix padding into true elements");
}

Array Site::table(Shape shape, const std::string& recipe, Feed feed) {
  reads_.insert(reads_.end(), feed.reads.begin(), feed.reads.end());
  host_reads_.insert(host_reads_.end(), feed.reads.begin(), feed.reads.end());
  return out.fed(std::move(shape), recipe, std::move(feed));
}

Array lower(Site& site) {
  static const Rules all = [] {
    Rules rules;
    for (const auto add : kRuleFamilies) add(rules);
    return rules;
  }();
  const Shape shape = site.shape();
  check_storable(site.value, shape);
  const auto rule = all.find(site.value.node().operation.op->name);
  if (rule == all.end()) throw Declined("it has no lowering to TT-NN");
  if (site.value.node().outputs.size() > 1 && !site.value.is("Split")) {
    throw Declined("only its first output has a lowering to TT-NN");
  }
  return rule->second(site).reshaped(shape);
}

}  // namespace tapetum::tenstorrent
