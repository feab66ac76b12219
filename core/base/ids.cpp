#include "core/base/ids.hpp"

#include "core/base/text.hpp"

namespace drover {

std::string to_string(const JobId& id) {
  return id.index ? fmt::format("{}[{}]", value_of(id.number), *id.index)
                  : std::to_string(value_of(id.number));
}

std::string file_name_of(const AttemptId& attempt) {
  const auto& [number, index] = attempt.job;
  return fmt::format("{}{}.{}", value_of(number), index ? fmt::format("-{}", *index) : "",
                     attempt.number);
}

Result<JobId> parse_job_id(std::string_view text) {
  const auto [digits, bracketed] = cut(text, '[');
  if (const auto number = parse_integer<uint64_t>(digits)) {
    if (!bracketed || *bracketed == "]") {
      return JobId{JobNumber{*number}};
    }
    const auto [inside, rest] = cut(*bracketed, ']');
    if (const auto index = parse_integer<MemberIndex>(inside); index && rest == "") {
      return JobId{JobNumber{*number}, index};
    }
  }
  return fail(Fault::invalid, "{} is not a job id; ids look like 12, or 12[3] for an array member",
              quote(text));
}

tl::unexpected<Error> unknown_job(const JobId& id) {
  return fail(Fault::unknown_job, "there is no job {}; 'drover jobs --all' lists the known ones",
              to_string(id));
}

}  // namespace drover
