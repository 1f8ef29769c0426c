#pragma once

#include <memory>

#include "base/error.h"
#include "facade/ready_model.h"

namespace tapetum::python {

class ClosedModel : public Error {
 public:
  ClosedModel() : Error("the model is closed; load it again") {}
};

/// A model that close() can free, whoever still holds this: a traceback, say. Guarded by the GIL.
struct HeldModel {
  /// The caller's copy keeps the model alive until its call is over.
  std::shared_ptr<ReadyModel> open() const {
    if (!ready) throw ClosedModel();
    return ready;
  }

  std::shared_ptr<ReadyModel> ready;
};

template <class Ready>
struct Held : HeldModel {
  std::shared_ptr<Ready> open_own() const { return std::static_pointer_cast<Ready>(open()); }
};

}  // namespace tapetum::python
