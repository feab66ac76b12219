#pragma once

/// Lists a struct's members in the order in which they are encoded. A struct that has been released
/// may only gain members at the end.
///
/// It defines `visit_fields(visitor)`, which calls the visitor with all the members. That is a
/// template, so it costs no compile time in the many files that never encode the struct.
#define DROVER_FIELDS(...)                   \
  using HasFields = void;                    \
  template <class Visitor>                   \
  auto visit_fields(Visitor visitor) {       \
    return visitor(__VA_ARGS__);             \
  }                                          \
  template <class Visitor>                   \
  auto visit_fields(Visitor visitor) const { \
    return visitor(__VA_ARGS__);             \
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
