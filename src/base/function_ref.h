#pragma once

#include <type_traits>
#include <utility>

namespace tapetum {

template <class Signature>
class FunctionRef;

/// A borrowed callable: unlike std::function it never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class Callable>
  requires std::is_invocable_v<const Callable&, Args...> FunctionRef(const Callable& callable)
      : callable_(static_cast<const void*>(&callable)),
        // NOLINTNEXTLINE(performance-unnecessary-value-param): they are moved on
        call_([](const void* target, Args... args) -> Result {
          return (*static_cast<const Callable*>(target))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace tapetum
