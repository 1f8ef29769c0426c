#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "backends/tenstorrent/plan/plan.h"
#include "compiler/placement.h"

namespace tapetum::tenstorrent {

/// An opened card. TT-NN ships no C++ headers, so the Python package supplies this. Any number of
/// threads may call it at once; its failures are Errors.
class Card {
 public:
  /// A tensor or a plan that the card keeps for as long as a copy of this lives.
  using Handle = std::shared_ptr<void>;

  /// One of the two. A tensor is float32 or uint32, and has its slot's shape.
  struct Datum {
    Tensor on_host;
    Handle on_card;
  };

  virtual ~Card() = default;

  /// Uploads a constant, unless a plan that is still loaded has the same one.
  Handle share(const Constant& constant, const Form& form);

  /// `plan` is in to_json's notation, and `constants` are in its order.
  virtual Handle load(const std::string& plan, std::span<const Handle> constants) = 0;
  /// Resident outputs come as handles, which later runs may take as inputs.
  virtual std::vector<Datum> run(const Handle& plan, std::span<const Datum> inputs) = 0;
  /// A resident tensor, as float32.
  virtual Tensor read(const Handle& tensor) = 0;
  /// Records a trace of each plan that has run, to replay from then on.
  virtual void capture() = 0;
  /// Tells the user how far a long warm-up has come.
  virtual void report(const std::string& variant, int done, int total) = 0;
  /// A JSON object, for a model's `info`.
  virtual std::string describe() = 0;

 private:
  virtual Handle store(const Tensor& tensor, const Form& form, bool on_host) = 0;

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<void>> constants_;
};

/// Finds and opens cards.
class Driver {
 public:
  virtual ~Driver() = default;

  /// Why no card can be opened; empty if one can.
  virtual std::string obstacle() const = 0;
  /// Sessions that name the same card share it. Throws ModelError.
  virtual std::shared_ptr<Card> open(const SessionOptions& options) const = 0;
};

/// `tensor`'s elements and then zeros, in the form's shape and in the type that Card takes.
Tensor fill_slot(const Tensor& tensor, const Form& form);

}  // namespace tapetum::tenstorrent
