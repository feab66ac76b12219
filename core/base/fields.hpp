#pragma once

/// Lists a struct's members in the order in which they are encoded. A struct that has been released
/// may only gain members at the end.
///
/// It defines `with_fields(f)`, which calls `f` with all the members. That is a template, so it
/// costs no compile time in the many files that never encode the struct.
#define DROVER_FIELDS(...)                     \
  using HasFields = void;                      \
  template <class Function>                    \
  auto with_fields(Function function_) {       \
    return function_(__VA_ARGS__);             \
  }                                            \
  template <class Function>                    \
  void with_fields(Function function_) const { \
    function_(__VA_ARGS__);                    \
  }

namespace drover {

/// Combines lambdas into one visitor for std::visit.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace drover
