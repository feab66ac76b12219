#include "dialects/condor/language/submit_file.hpp"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/condor/language/conditions.hpp"
#include "dialects/condor/language/line_reader.hpp"
#include "dialects/condor/language/sources.hpp"
#include "transport/crypto.hpp"

namespace drover::frontend::condor {
namespace {

/// A bound on the total size of the values that one file gives to macros, and of what it includes.
constexpr Bytes kMostDefined = mebibytes(32);
constexpr size_t kDeepestInclude = 20;
constexpr size_t kMostIncludes = 1000;

/// A line's first word in lower case, and what follows it.
struct Statement {
  std::string_view written;
  std::string word;
  std::string_view rest;

  explicit Statement(std::string_view line)
      : written(line.substr(0, line.find_first_of(" \t=:@"))),
        word(lowercase(written)),
        rest(trim(line.substr(word.size()))) {}

  [[nodiscard]] bool is_definition() const {
    return rest.starts_with('=') || rest.starts_with("@=");
  }
  [[nodiscard]] bool is(std::string_view keywords) const {
    return !is_definition() && is_one_of(word, keywords);
  }
};

class SubmitFileReader {
 public:
  SubmitFileReader(Macros predefined, const std::vector<Setting>& settings, Sources& sources,
                   const Submitter& submitter, Warnings& warnings)
      : macros_(std::move(predefined)),
        settings_(&settings),
        sources_(&sources),
        expander_(macros_, none_, submitter, random_bits()),
        warnings_(&warnings) {}
  SubmitFileReader(const SubmitFileReader&) = delete;
  SubmitFileReader& operator=(const SubmitFileReader&) = delete;

  Result<std::vector<QueueStatement>> read(const Script& file) {
    DROVER_CHECK(define_settings(false));
    DROVER_CHECK(read(file, 0));
    return std::move(statements_);
  }

 private:
  Result<> read(const Script& file, size_t depth) {
    LineReader lines(file);
    Conditions conditions;
    while (const std::optional<std::string> line = lines.next()) {
      place_ = lines.place();
      const std::string place = place_;
      if (const Result<> done = read_line(*line, lines, conditions, depth); !done) {
        return fail_at(place, done.error());
      }
    }
    return conditions.is_open() ? fail(Fault::invalid, "{}: an if has no endif", file.path)
                                : Result<>{};
  }

  Result<> define_settings(bool are_last) {
    for (const Setting& setting : *settings_) {
      if (setting.comes_last == are_last) {
        place_ = setting.place;
        if (const Result<> done = define(setting.name, setting.value); !done) {
          return fail_at(setting.place, done.error());
        }
      }
    }
    return {};
  }

  Result<> read_line(std::string_view line, LineReader& lines, Conditions& conditions,
                     size_t depth) {
    const Statement statement(line);
    if (statement.is("if elif else endif")) {
      return conditions.enter(statement.word, statement.rest, expander_);
    }
    if (statement.rest.starts_with("@=")) {
      const std::string end = fmt::format("@{}", trim(statement.rest.substr(2)));
      const std::optional<std::string> value = lines.until(end);
      if (!value) {
        return fail(Fault::invalid, "the value never ends; add the line {}", quote(end));
      }
      return conditions.hold() ? define(statement.written, trim(*value)) : Result<>{};
    }
    if (!conditions.hold()) {
      return {};
    }
    if (statement.is_definition()) {
      return define(statement.written, trim(statement.rest.substr(1)));
    }
    if (statement.word == "queue") {
      return queue(statement.rest, lines);
    }
    const auto [options, operand] = cut(statement.rest, ':');
    if (!operand || !statement.is("include error warning")) {
      return fail(Fault::invalid, "{} is not like name = value", quote(line));
    }
    DROVER_TRY(const std::string text, expander_.expand(trim(*operand)));
    if (statement.word == "warning") {
      warnings_->push_back(fmt::format("{}: {}", place_, printable(text)));
      return {};
    }
    return statement.word == "error" ? fail(Fault::invalid, "{}", printable(text))
                                     : include(lowercase(trim(options)), text, depth);
  }

  Result<> define(std::string_view written, std::string_view text) {
    const std::string name =
        written.starts_with('+') ? "my." + lowercase(written.substr(1)) : lowercase(written);
    if (!is_macro_name(name)) {
      return fail(Fault::invalid, "{} is no name; use letters, digits and _", quote(written));
    }
    DROVER_CHECK(check_no_marker(text));
    // A macro may refer to its own earlier value.
    const std::string_view before = expander_.find(name).value_or("");
    std::string value;
    size_t copied = 0;
    for (auto use = find_reference(text); use && value.size() <= limits::kArguments.count;
         use = find_reference(text, std::max(copied, use->begin + 1))) {
      if (const auto [used, otherwise] = cut(use->body, ':');
          use->function.empty() && lowercase(used) == name) {
        value += text.substr(copied, use->begin - copied);
        value += before.empty() ? otherwise.value_or("") : before;
        copied = use->end;
      }
    }
    value += text.substr(copied);
    defined_.count += value.size();
    if (value.size() > limits::kArguments.count || defined_ > kMostDefined) {
      return fail(Fault::over_limit, "{} grows too long; a value may have {}, and all together {}",
                  quote(name), format_size(limits::kArguments), format_size(kMostDefined));
    }
    const std::string_view attribute =
        name.starts_with("my.") ? written.substr(written.size() + 3 - name.size()) : "";
    definitions_.emplace_back(name,
                              macros_[name] = {std::move(value), place_, std::string(attribute)});
    return {};
  }

  Result<> queue(std::string_view written, LineReader& lines) {
    std::string place = place_;
    DROVER_CHECK(define_settings(true));
    DROVER_TRY(std::string text, expander_.expand(written));
    if (opens_list(text)) {
      const std::optional<std::string> list = lines.until(")");
      text += list ? "\n" + *list + ")" : "";
    }
    DROVER_TRY(QueueStatement statement, read_queue_statement(text, *sources_));
    items_ += statement.items.size();
    if (items_ > limits::kJobsPerSubmission) {
      return fail(Fault::over_limit, "the jobs so far pass the limit of {}; submit in parts",
                  limits::kJobsPerSubmission);
    }
    statement.place = std::move(place);
    statement.text = written;
    statement.definitions = std::exchange(definitions_, {});
    statements_.push_back(std::move(statement));
    return {};
  }

  Result<> include(std::string_view option, const std::string& source, size_t depth) {
    if (!option.empty() && !is_one_of(option, "ifexist ifexists command")) {
      return fail(Fault::unsupported, "include {} is not supported; write include : FILE",
                  quote(option));
    }
    if (option.starts_with("ifexist") && sources_->is_missing(source)) {
      return {};
    }
    const bool adds_bar = option == "command" && !source.ends_with('|');
    DROVER_TRY(const std::string text,
               sources_->read(source + (adds_bar ? "|" : ""), limits::kScript));
    defined_.count += text.size();
    if (depth == kDeepestInclude || ++includes_ > kMostIncludes || defined_ > kMostDefined) {
      return fail(Fault::over_limit, "a submit file may include {} files, {} deep, of {} in all",
                  kMostIncludes, kDeepestInclude, format_size(kMostDefined));
    }
    if (trim(without_bom(text)).empty()) {
      return {};
    }
    DROVER_TRY(const Script file, make_script(printable(source), text));
    return read(file, depth + 1);
  }

  Macros macros_;
  const std::vector<Setting>* settings_;
  Sources* sources_;
  JobMacros none_;
  Expander expander_;
  Warnings* warnings_;
  std::string place_;
  std::vector<std::pair<std::string, Definition>> definitions_;
  std::vector<QueueStatement> statements_;
  Bytes defined_;
  size_t includes_ = 0;
  size_t items_ = 0;
};

/// Whether the lines up to the first queue statement say what to run, and contain nothing that
/// could only be in a script.
bool starts_as_submit_file(LineReader lines) {
  bool names_program = false;
  while (const std::optional<std::string> line = lines.next()) {
    const Statement statement(*line);
    if (statement.is("queue")) {
      return names_program || lowercase(*line).find("executable") != std::string::npos;
    }
    if (!statement.is_definition() && !statement.is("if elif else endif include")) {
      return false;
    }
    names_program = names_program || is_one_of(statement.word, "executable universe");
  }
  return false;
}

}  // namespace

bool is_submit_file(const Script& file) {
  LineReader lines(file);
  // HTCondor treats a #! line as a comment, so a submit file may have one. But so does a script
  // that writes submit files, which is why the test is stricter here.
  if (file.text->starts_with("#!") &&
      cut(*file.text, '\n').first.find("condor_submit") == std::string_view::npos) {
    return starts_as_submit_file(lines);
  }
  // A shell script has no command called queue, and no blanks around the equals sign of an
  // assignment.
  while (const std::optional<std::string> line = lines.next()) {
    const Statement statement(*line);
    if ((statement.is("queue") && !statement.rest.starts_with(':')) ||
        (statement.word == "executable" && statement.is_definition() &&
         (*line)[statement.word.size()] != '=')) {
      return true;
    }
  }
  return false;
}

Result<std::vector<QueueStatement>> read_submit_file(const Script& file,
                                                     const std::vector<std::string>& settings,
                                                     const Submitter& submitter,
                                                     Warnings& warnings) {
  std::vector<Setting> given;
  for (const std::string& setting : settings) {
    const auto [name, value] = cut(setting, '=');
    if (!value) {
      return fail(Fault::invalid, "{} after a submit file is not like name=value", quote(setting));
    }
    given.push_back({trim(name), trim(*value), quote(setting)});
  }
  Sources sources;
  return read_submit_file(file, predefined_macros(file.path, submitter), given, sources, submitter,
                          warnings);
}

Result<std::vector<QueueStatement>> read_submit_file(const Script& file, const Macros& predefined,
                                                     const std::vector<Setting>& settings,
                                                     Sources& sources, const Submitter& submitter,
                                                     Warnings& warnings) {
  return SubmitFileReader(predefined, settings, sources, submitter, warnings).read(file);
}

}  // namespace drover::frontend::condor
