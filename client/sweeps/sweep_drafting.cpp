#include "client/sweeps/sweep_drafting.hpp"

#include <algorithm>
#include <map>

#include "client/sweeps/column_templates.hpp"
#include "client/sweeps/row_paths.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "core/model/job/placeholders.hpp"
#include "core/protocol/codec/wire.hpp"
#include "core/protocol/sweep_rows.hpp"

namespace drover::frontend {
namespace {

/// A login shell reads its script's arguments as text, each between single quotes. A value must
/// never become part of that text, so the shell is given the column's variable in its place.
std::string with_variables_for_columns(std::string argument) {
  for (const std::string& column : columns_in(argument)) {
    argument =
        replace_all(argument, fmt::format("{{={}}}", column), fmt::format(R"('"${}"')", column));
  }
  return argument;
}

void warn_of_values_in_shell_text(const Command& command) {
  const std::vector<std::string>& words = command.arguments;
  if (command.script || words.size() < 3 || !words[1].starts_with('-') ||
      !words[1].ends_with('c') ||
      !is_one_of(os::Path(os::Path(words[0]).filename()).native(), "sh bash dash ksh zsh")) {
    return;
  }
  if (const std::vector<std::string> columns = columns_in(words[2]); !columns.empty()) {
    warn(fmt::format(R"(that shell will run whatever {{{0}}} holds; write "${0}" there instead)",
                     columns.front()));
  }
}

Result<> put_columns_in_arguments(Command& command, std::span<const std::string> columns) {
  if (std::exchange(command.fills_arguments, true)) {
    return fail(Fault::unsupported,
                "this kind of job cannot be a sweep; give a command or a plain script");
  }
  for (std::string& argument : command.arguments) {
    DROVER_TRY(argument, template_with_columns(argument, columns));
    argument = command.login_shell ? with_variables_for_columns(argument) : argument;
  }
  warn_of_values_in_shell_text(command);
  return {};
}

/// Works out each row's request, by applying the options that have columns to the job's own.
class RowRequests {
 public:
  RowRequests(const Draft& draft, const Submitter& submitter)
      : draft_(&draft), submitter_(&submitter) {}

  Result<OwnRequest> of(const std::vector<std::string>& row) {
    constexpr size_t kMostRemembered = 10'000;
    std::vector<std::string> values;
    values.reserve(draft_->row_options.size());
    for (const RowOption& option : draft_->row_options) {
      values.push_back(
          fill_template(with_row(option.value, submitter_->table.value().columns, row), {}));
    }
    if (const auto known = known_.find(values); known != known_.end()) {
      return known->second;
    }
    if (known_.size() == kMostRemembered) {
      known_.clear();
    }
    DROVER_TRY(const OwnRequest request, apply(values));
    return known_[std::move(values)] = request;
  }

 private:
  [[nodiscard]] Result<OwnRequest> apply(const std::vector<std::string>& values) const {
    Draft own{.spec = {.resources = draft_->spec.resources}};
    OwnRequest request;
    for (size_t i = 0; const RowOption& option : draft_->row_options) {
      if (const Result<> applied = option.apply(own, values[i++], *submitter_); !applied) {
        return fail_at(option.place, applied.error());
      }
    }
    for (const RowOption& option : draft_->row_options) {
      if (option.resource == kTimeLimit) {
        request.time_limit = own.spec.time_limit;
      } else {
        request.set(total_in(own.spec.resources, option.resource)
                        .value_or(Amount{std::string(option.resource)}));
      }
    }
    return request;
  }

  const Draft* draft_;
  const Submitter* submitter_;
  std::map<std::vector<std::string>, OwnRequest> known_;
};

Result<> add_rows(const RowTable& table, Draft& draft, const Submitter& submitter) {
  Sweep& sweep = draft.spec.sweep.value();
  RowRequests requests(draft, submitter);
  RowPaths paths(draft.spec, submitter);
  const auto read = [&](uint32_t position, SweepRow& row) -> Result<> {
    table.get(position, row.values);
    DROVER_CHECK(validate(row, sweep));
    if (!draft.row_options.empty()) {
      DROVER_TRY(row.request, requests.of(row.values));
    }
    return paths.check(position + 1, row.values);
  };
  RowPage page;
  for (uint32_t first = 0; first < table.rows(); first += RowPage::kRows) {
    page.rows.resize(std::min(RowPage::kRows, table.rows() - first));
    for (uint32_t position = first; SweepRow & row : page.rows) {
      if (const Result<> done = read(position++, row); !done) {
        return fail_at(fmt::format("row {} ({})", position, quote(row.values.front())),
                       done.error());
      }
    }
    sweep.pages.push_back(encode(page));
  }
  paths.mark_own_files(draft.spec.command.output_rules);
  return {};
}

}  // namespace

Result<Draft> draft_sweep(const RowTable& table, Submitter submitter,
                          const std::function<Result<Draft>(const Submitter&)>& draft) {
  submitter.table = {table.columns(), table.rows()};
  DROVER_TRY(Draft job, draft(submitter));
  DROVER_CHECK(put_columns_in_arguments(job.spec.command, table.columns()));
  DROVER_CHECK(add_rows(table, job, submitter));
  // The server does this again. Here it lets a dry run show the most that a row asks for.
  DROVER_CHECK(job.row_options.empty() ? Result<>{} : settle_rows(job.spec));
  return job;
}

}  // namespace drover::frontend
