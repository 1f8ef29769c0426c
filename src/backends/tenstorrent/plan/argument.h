#pragma once

#include <string>
#include <utility>
#include <vector>

#include "backends/tenstorrent/plan/form.h"

namespace tapetum::tenstorrent {

struct Argument;
using Keywords = std::vector<std::pair<std::string, Argument>>;

/// What a call passes to a TT-NN function, already in the plan's notation.
struct Argument {
  Argument(bool flag);
  Argument(int number) : Argument(int64_t{number}) {}
  Argument(int64_t number);
  Argument(double number);
  Argument(const Shape& numbers);
  Argument(Element element) : Argument(member(name_of(element))) {}
  Argument(Layout layout) : Argument(member(name_of(layout))) {}
  /// A pointer would become a flag.
  Argument(const char*) = delete;

  static Argument tensor(int slot);
  static Argument list(const std::vector<Argument>& items);
  /// `word` needs no escaping.
  static Argument text(std::string_view word);
  /// Something in the module `ttnn`, as in "MathFidelity.HiFi2".
  static Argument member(std::string_view path);
  /// What calling such a member returns. It is called once, when the plan is loaded.
  static Argument made_by(std::string_view path, const std::vector<Argument>& arguments,
                          const Keywords& keywords = {});
  /// The card's "device", "arch" or "grid".
  static Argument of_card(std::string_view fact);

  std::string json;
  /// The tensors that it names.
  std::vector<int> slots;

 private:
  Argument(std::string notation, std::vector<int> tensors)
      : json(std::move(notation)), slots(std::move(tensors)) {}
};

/// A JSON object.
std::string to_json(const Keywords& keywords);

}  // namespace tapetum::tenstorrent
