#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "backends/tenstorrent/backend.h"
#include "backends/tenstorrent/card.h"
#include "backends/tenstorrent/options.h"
#include "base/text.h"
#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/module.h"
#include "runtime/backends.h"

namespace tapetum::python {
namespace {

using tenstorrent::Card;

/// What Python raises becomes a `Kind`, but for Ctrl-C and the like, which pass through.
template <class Kind>
void ask_executor(FunctionRef<void()> ask) {
  from_any_thread([&] {
    try {
      ask();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      const std::string text = nb::str(error.value()).c_str();
      throw Kind(printable(trim(text.substr(0, text.find("backtrace:")))));
    }
  });
}

class PythonCard final : public Card {
 public:
  /// Takes over one use of the card.
  PythonCard(nb::handle driver, nb::handle card)
      : driver_(keep_object(driver)), card_(keep_object(card)) {}
  PythonCard(const PythonCard&) = delete;
  PythonCard& operator=(const PythonCard&) = delete;

  ~PythonCard() override {
    if (!nb::is_alive()) return;
    from_any_thread([&] {
      try {
        forget_dropped();
        kept_object(driver_).attr("release")(kept_object(card_));
      } catch (nb::python_error& error) {
        error.discard_as_unraisable("closing a Tenstorrent card");
      }
    });
  }

  Handle load(const std::string& plan, std::span<const Handle> constants) override {
    std::vector<int64_t> numbers;
    for (const Handle& constant : constants) numbers.push_back(number_of(constant));
    Handle loaded;
    ask([&](nb::handle card) { loaded = handle_for(card.attr("load")(plan, numbers)); });
    return loaded;
  }

  std::vector<Datum> run(const Handle& plan, std::span<const Datum> inputs) override {
    std::vector<Datum> outputs;
    ask([&](nb::handle card) {
      nb::list given;
      for (const auto& [tensor, resident] : inputs) {
        given.append(resident ? nb::cast(number_of(resident)) : to_array(tensor));
      }
      for (const nb::handle output : nb::list(card.attr("run")(number_of(plan), given))) {
        outputs.push_back(nb::isinstance<nb::int_>(output) ? Datum{{}, handle_for(output)}
                                                           : Datum{copy_of(output)});
      }
    });
    return outputs;
  }

  Tensor read(const Handle& tensor) override {
    Tensor copy;
    ask([&](nb::handle card) { copy = copy_of(card.attr("read")(number_of(tensor))); });
    return copy;
  }

  void capture() override {
    ask([](nb::handle card) { card.attr("capture")(); });
  }

  void report(const std::string& variant, int done, int total) override {
    ask([&](nb::handle card) { card.attr("report")(variant, done, total); });
  }

  std::string describe() override {
    std::string facts;
    ask([&](nb::handle card) { facts = nb::cast<std::string>(card.attr("describe")()); });
    return facts;
  }

 private:
  /// A handle may be dropped where the GIL must not be waited for, so the card hears of it later.
  struct Dropped {
    std::mutex mutex;
    std::vector<int64_t> numbers;
  };

  Handle store(const Tensor& tensor, const tenstorrent::Form& form, bool on_host) override {
    Handle stored;
    ask([&](nb::handle card) {
      stored = handle_for(card.attr("store")(to_array(tensor), name_of(form.element),
                                             name_of(form.layout), on_host));
    });
    return stored;
  }

  void ask(FunctionRef<void(nb::handle)> question) {
    ask_executor<InferenceError>([&] {
      forget_dropped();
      question(kept_object(card_));
    });
  }

  void forget_dropped() {
    std::unique_lock lock(dropped_->mutex);
    const std::vector<int64_t> numbers = std::exchange(dropped_->numbers, {});
    lock.unlock();
    if (!numbers.empty()) kept_object(card_).attr("forget")(numbers);
  }

  Handle handle_for(nb::handle number) const {
    return {new int64_t(nb::cast<int64_t>(number)), [dropped = dropped_](const int64_t* kept) {
              const std::unique_ptr<const int64_t> owned(kept);
              const std::lock_guard lock(dropped->mutex);
              dropped->numbers.push_back(*owned);
            }};
  }

  static int64_t number_of(const Handle& handle) { return *static_cast<int64_t*>(handle.get()); }
  static Tensor copy_of(nb::handle array) { return to_tensor(nb::cast<AnyArray>(array)).clone(); }

  std::shared_ptr<void> driver_;
  std::shared_ptr<void> card_;
  std::shared_ptr<Dropped> dropped_ = std::make_shared<Dropped>();
};

class PythonDriver final : public tenstorrent::Driver {
 public:
  explicit PythonDriver(nb::handle driver) : driver_(keep_object(driver)) {}

  std::string obstacle() const override {
    std::string reason;
    ask_executor<Error>(
        [&] { reason = nb::cast<std::string>(kept_object(driver_).attr("obstacle")()); });
    return reason;
  }

  std::shared_ptr<Card> open(const SessionOptions& options) const override {
    const std::map<std::string, std::string> settled = tenstorrent::card_options(options);
    std::shared_ptr<Card> shared;
    ask_executor<ModelError>([&] {
      const nb::handle driver = kept_object(driver_);
      const nb::object card =
          driver.attr("open")(settled, options.opened_device ? kept_object(options.opened_device)
                                                             : nb::handle(Py_None));
      shared = cards_[card.ptr()].lock();
      if (shared) {
        driver.attr("release")(card);
      } else {
        cards_[card.ptr()] = shared = std::make_shared<PythonCard>(driver, card);
      }
    });
    return shared;
  }

 private:
  std::shared_ptr<void> driver_;
  /// The GIL guards it.
  mutable std::map<PyObject*, std::weak_ptr<Card>> cards_;
};

}  // namespace

void bind_tenstorrent(nb::module_& module) {
  module.def("use_tenstorrent_driver", [](nb::handle driver) {
    register_backend(tenstorrent::make_backend(std::make_shared<PythonDriver>(driver)));
  });
}

}  // namespace tapetum::python
