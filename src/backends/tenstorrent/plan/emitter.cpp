#include "backends/tenstorrent/plan/emitter.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/tenstorrent/plan/finish.h"

namespace tapetum::tenstorrent {

bool has_short_rows(const Shape& shape) {
  constexpr int64_t kLongestRow = 1 << 14;
  return as_rows(shape)[1] <= kLongestRow;
}

Array Array::reshaped(Shape sizes) const {
  if (const auto open = std::find(sizes.begin(), sizes.end(), -1); open != sizes.end()) {
    *open = 1;
    *open = element_count(shape) / element_count(sizes);
  }
  if (element_count(sizes) != element_count(shape)) {
    fail<Error>("cannot lower a reshape of {} to {}", to_string(shape), to_string(sizes));
  }
  return {std::move(sizes), contents};
}

void Emitter::begin_node(std::string label, bool wide) {
  node_ = std::move(label);
  wide_ = wide;
}

Array Emitter::widely(FunctionRef<Array()> lower) {
  const bool before = std::exchange(wide_, true);
  Array result = lower();
  wide_ = before;
  return result;
}

Argument Emitter::engine(const Policy& other) {
  // TT-NN's own defaults are the lowest fidelity, with approximations.
  return Argument::made_by(
      "init_device_compute_kernel_config", {Argument::of_card("arch")},
      {{"math_fidelity", Argument::member(fmt::format("MathFidelity.{}", other.fidelity))},
       {"math_approx_mode", false},
       {"fp32_dest_acc_en", true},
       {"packer_l1_acc", true}});
}

Array Emitter::constant(const Tensor& tensor) const {
  return constant(tensor.shape(), "", tensor, [](const Tensor& same) { return same; });
}

Array Emitter::constant(Shape shape, const std::string& recipe, const Tensor& source,
                        std::function<Tensor(const Tensor&)> make) const {
  Constant made{fmt::format("{} of {} at {}", recipe, describe(source),
                            static_cast<const void*>(source.bytes())),
                [source, make = std::move(make)] {
                  Tensor result = make(source);
                  if (result.bytes() != source.bytes()) source.release_pages();
                  return result;
                }};
  return {std::move(shape), std::make_shared<Contents>(Contents{element(), {}, std::move(made)})};
}

Array Emitter::fed(Shape shape, const std::string& recipe, Feed feed) {
  const auto same_sizes = [](const Value& a, const Value& b) { return a.shape() == b.shape(); };
  for (const auto& [known_recipe, known] : fed_) {
    const Feed& other = *known.contents->feed;
    if (known_recipe == recipe && known.shape == shape && other.reads == feed.reads &&
        std::equal(other.measures.begin(), other.measures.end(), feed.measures.begin(),
                   feed.measures.end(), same_sizes)) {
      return known;
    }
  }
  const auto contents = std::make_shared<Contents>(Contents{element(), {}, {}, std::move(feed)});
  return fed_.emplace_back(Fed{recipe, {std::move(shape), contents}}).array;
}

Array Emitter::received(const Value& value, Shape shape, Element element) {
  const int slot = add_slot({as_rows(shape), element, Layout::kTiled});
  plan_.inputs.emplace_back(slot, Feed{{value}});
  return {std::move(shape), std::make_shared<Contents>(Contents{element, {slot}})};
}

void Emitter::output(const Value& value, const Array& array, bool resident) {
  Form form{as_rows(array.shape), element(), Layout::kTiled};
  if (!resident && !array.contents->slots.empty()) {
    // The host takes any shape. The card takes rows out of tiles much sooner than the host would.
    form = plan_.slots[array.contents->slots[0]];
    if (has_short_rows(form.shape)) form.layout = Layout::kRowMajor;
  }
  plan_.outputs.push_back({slot_for(*array.contents, form), value, resident});
}

Argument Emitter::as(const Array& array, Layout layout, Element element) {
  const Shape shape = array.rank() < 2 ? as_rows(array.shape) : array.shape;
  return Argument::tensor(slot_for(*array.contents, {shape, element, layout}));
}

Argument Emitter::on_host(const Array& array, Element element) {
  Constant constant = *array.contents->constant;
  constant.on_host = true;
  const int slot = add_slot({array.shape, element, Layout::kRowMajor});
  plan_.constants.emplace_back(slot, std::move(constant));
  return Argument::tensor(slot);
}

std::optional<Shape> Emitter::tiled_shape(const Array& array) const {
  for (const int slot : array.contents->slots) {
    if (plan_.slots[slot].layout == Layout::kTiled) return plan_.slots[slot].shape;
  }
  return std::nullopt;
}

Array Emitter::call(std::string function, std::vector<Argument> arguments, Keywords keywords,
                    Form result) {
  const int slot = add_slot(result);
  plan_.calls.push_back(
      {std::move(function), std::move(arguments), std::move(keywords), slot, node_});
  return {std::move(result.shape), std::make_shared<Contents>(Contents{result.element, {slot}})};
}

Plan Emitter::finish() && {
  tenstorrent::finish(plan_);
  return std::move(plan_);
}

int Emitter::add_slot(Form form) {
  plan_.slots.push_back(std::move(form));
  return static_cast<int>(plan_.slots.size()) - 1;
}

int Emitter::slot_for(Contents& contents, const Form& form) {
  int best = -1;
  int least_steps = 0;
  for (const int slot : contents.slots) {
    const Form& held = plan_.slots[slot];
    if (held == form) return slot;
    const bool is_original = slot == contents.slots[0] && !contents.feed;
    if (contents.constant || (held.element != form.element && !is_original)) continue;
    const bool is_view = held.layout == Layout::kTiled ? same_tiles(held.shape, form.shape)
                                                       : held.shape.back() == form.shape.back();
    const int moving = held.layout == Layout::kTiled ? 3 : 1;
    const int steps = (is_view ? 0 : moving) + (held.layout == form.layout ? 0 : 1) +
                      (held.element == form.element ? 0 : 1);
    if (best >= 0 && steps >= least_steps) continue;
    best = slot;
    least_steps = steps;
  }
  return convert(contents, best >= 0 ? best : first_slot(contents, form), form);
}

int Emitter::first_slot(Contents& contents, const Form& form) {
  Form arriving = form;
  if (contents.feed && has_short_rows(form.shape)) {
    // The card makes tiles much sooner than the host would.
    arriving.layout = Layout::kRowMajor;
    // Each row is padded on its way there, so many short ones, such as pixels, go as long ones.
    const Shape rows = as_rows(form.shape);
    if (rows[1] < kTile && rows[0] > kTile * kTile) {
      const int64_t joined = std::gcd(rows[0], 256);
      arriving.shape = {rows[0] / joined, joined * rows[1]};
    }
  }
  const int slot = contents.slots.emplace_back(add_slot(arriving));
  if (contents.feed) {
    plan_.inputs.emplace_back(slot, *contents.feed);
  } else {
    plan_.constants.emplace_back(slot, *contents.constant);
  }
  return slot;
}

int Emitter::convert(Contents& contents, int slot, const Form& to) {
  Form now = plan_.slots[slot];
  const auto change = [&](auto& part, const auto& wanted) {
    part = wanted;
    slot = step(contents, slot, now);
  };
  // Types change in tiles where there are any, as TT-NN's arithmetic does.
  if (now.layout == Layout::kTiled) change(now.element, to.element);
  // Reshaping tiles needs a map from the host, with an entry for each piece of a row.
  if (!same_tiles(now.shape, to.shape) || now.layout == Layout::kRowMajor) {
    const bool by_rows = as_rows(now.shape) == as_rows(to.shape) ||
                         (has_short_rows(now.shape) && has_short_rows(to.shape));
    change(now.layout, by_rows ? Layout::kRowMajor : Layout::kTiled);
  }
  change(now.shape, to.shape);
  change(now.layout, to.layout);
  change(now.element, to.element);
  return slot;
}

int Emitter::step(Contents& contents, int slot, const Form& to) {
  const Form from = plan_.slots[slot];
  if (from == to) return slot;
  const Argument source = Argument::tensor(slot);
  const Array result = from.element != to.element ? call("typecast", {source, to.element}, {}, to)
                       : from.layout != to.layout ? call("to_layout", {source, to.layout}, {}, to)
                                                  : call("reshape", {source, to.shape}, {}, to);
  return contents.slots.emplace_back(result.contents->slots[0]);
}

}  // namespace tapetum::tenstorrent
