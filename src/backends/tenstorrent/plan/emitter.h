#pragma once

#include <map>
#include <memory>
#include <optional>

#include "backends/tenstorrent/plan/plan.h"
#include "backends/tenstorrent/plan/policy.h"
#include "base/function_ref.h"

namespace tapetum::tenstorrent {

/// Elements in row-major order, and every form in which the plan holds them so far.
struct Contents {
  Element element;
  /// The first is the original, and the others were converted from it.
  std::vector<int> slots;
  /// These two come from the host, and can arrive in whichever form is wanted.
  std::optional<Constant> constant;
  std::optional<Feed> feed;
};

/// A tensor while it is being lowered. Its shape costs nothing to change: a call asks for the form
/// that it needs, and only then is anything converted.
struct Array {
  Shape shape;
  std::shared_ptr<Contents> contents;

  explicit operator bool() const { return contents != nullptr; }
  /// One size may be -1.
  Array reshaped(Shape sizes) const;
  int rank() const { return static_cast<int>(shape.size()); }
  int64_t dim(int axis) const { return shape[axis < 0 ? axis + rank() : axis]; }
  Element element() const { return contents->element; }
};

/// Writes a plan.
class Emitter {
 public:
  explicit Emitter(const Policy& policy) : policy_(policy) {}

  /// Names the node whose calls follow. A `wide` one gives fp32 whatever the policy.
  void begin_node(std::string label, bool wide);
  const Policy& policy() const { return policy_; }
  /// The type of the current node's results.
  Element element() const { return wide_ ? Element::kFloat32 : policy_.activations; }
  /// Runs `lower` as if the node were wide.
  Array widely(FunctionRef<Array()> lower);
  /// Sets the matrix engine up for the policy, or for `other`.
  Argument engine() const { return engine(wide_ ? kAccurate : policy_); }
  static Argument engine(const Policy& other);

  Array constant(const Tensor& tensor) const;
  /// `make(source)`, which `recipe` must tell from all else that is made of that source, if any.
  Array constant(Shape shape, const std::string& recipe, const Tensor& source,
                 std::function<Tensor(const Tensor&)> make) const;
  /// Made by the host for each run. Feeds with the same values and `recipe` are one.
  Array fed(Shape shape, const std::string& recipe, Feed feed);
  /// A value that may already be on the card, in the form that resident outputs have.
  Array received(const Value& value, Shape shape, Element element);
  void output(const Value& value, const Array& array, bool resident);

  /// The array in its own shape and that form.
  Argument as(const Array& array, Layout layout, Element element);
  Argument tiled(const Array& array) { return as(array, Layout::kTiled, element()); }
  /// A constant, for TT-NN to arrange and upload.
  Argument on_host(const Array& array, Element element);
  /// The shape in which the array is tiled already, if it is.
  std::optional<Shape> tiled_shape(const Array& array) const;

  Array call(std::string function, std::vector<Argument> arguments, Keywords keywords, Form result);

  Plan finish() &&;

 private:
  int add_slot(Form form);
  int slot_for(Contents& contents, const Form& form);
  int first_slot(Contents& contents, const Form& form);
  int convert(Contents& contents, int slot, const Form& to);
  int step(Contents& contents, int slot, const Form& to);

  struct Fed {
    std::string recipe;
    Array array;
  };

  Policy policy_;
  Plan plan_;
  std::string node_;
  bool wide_ = false;
  std::vector<Fed> fed_;
};

/// Whether a core can hold a few such rows, as kernels on row-major tensors need.
bool has_short_rows(const Shape& shape);

}  // namespace tapetum::tenstorrent
