#include "core/model/job/dependency.hpp"

#include <array>

namespace drover {

std::string to_string(const Dependency& dependency) {
  constexpr std::array kVerbs = {"start", "succeed", "fail", "end"};
  return fmt::format("{} {} to {}{}", dependency.memberwise ? "the same member of array" : "job",
                     to_string(dependency.parent), kVerbs.at(value_of(dependency.condition)),
                     dependency.delay == Duration(0)
                         ? ""
                         : fmt::format(" and {} to pass", format_duration(dependency.delay)));
}

}  // namespace drover
