#include "dialects/common/task_translator.hpp"

#include <optional>
#include <utility>

#include "core/model/job/placeholders.hpp"
#include "dialects/common/drafting.hpp"

namespace drover::frontend {

Result<Draft> TaskTranslator::translate(const std::vector<Option>& options,
                                        const AdjustDraft& adjust) && {
  given_.options = options;
  DROVER_CHECK(apply_each(options, [&](const Option& option) { return apply(option); }));
  DROVER_CHECK(combine_options());
  DROVER_CHECK(adjust ? adjust(draft_) : Result<>{});
  DROVER_CHECK(complete());
  return std::move(draft_);
}

Result<> TaskTranslator::request_resources() {
  DROVER_TRY(spec().resources, request_for(shape_, *submitter_, spec().queue));
  return {};
}

void TaskTranslator::default_to_submit_directory() {
  if (std::string& directory = spec().command.directory; directory.empty()) {
    directory = literal_template(submitter_->directory.native());
  }
}

void TaskTranslator::resolve_output_paths(std::string_view default_output,
                                          std::string_view default_error,
                                          std::string_view no_index) {
  Command& command = spec().command;
  const auto resolve = [&](const std::string& path, std::string_view default_name) {
    const std::string whole = resolve_output_path(path, command.directory, default_name);
    return spec().array ? whole : with_placeholder(whole, "index", no_index);
  };
  command.output = resolve(command.output, default_output);
  if (command.error) {
    command.error = resolve(*command.error, default_error);
  }
}

}  // namespace drover::frontend
