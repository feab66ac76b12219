#include "dialects/condor/dag/dag_file.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "client/text/suggestion.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "dialects/condor/language/line_reader.hpp"
#include "dialects/condor/language/macros.hpp"

namespace drover::frontend::condor {
namespace {

constexpr std::string_view kDagCommands =
    "JOB FINAL PARENT VARS RETRY SCRIPT PRIORITY CATEGORY MAXJOBS";

/// DAGMan's other commands, with what to do in place of each.
constexpr auto kOtherDagCommands = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"SPLICE INCLUDE CONNECT PIN_IN PIN_OUT", "copy the other file's nodes into this one"},
    {"SUBDAG", "copy the other file's nodes into this one, or have a node run 'drover run FILE'"},
    {"ABORT-DAG-ON", "remove it, and a failed node still stops the nodes that depend on it"},
    {"PRE_SKIP", "have the job itself exit with 0 if it has nothing to do"},
    {"CONFIG SET_JOB_ATTR ENV", "remove it, since there is no DAGMan process to set up"},
    {"DOT NODE_STATUS_FILE JOBSTATE_LOG", "remove it, and use 'drover jobs --campaign NAME'"},
    {"SAVE_POINT_FILE", "remove it, and use 'drover retry --campaign NAME' after a failure"},
    {"SUBMIT-DESCRIPTION", "put the description in a submit file of its own"},
    {"SERVICE PROVISIONER", "submit that job by itself"},
    {"DONE", "write DONE at the end of the node's JOB line"},
    {"NODE DATA", "write JOB"},
    {"REJECT", "remove it if the file is meant to run"},
});

std::optional<std::string_view> advice_on(std::string_view keyword) {
  for (const auto& [keywords, advice] : kOtherDagCommands) {
    if (is_one_of(keyword, keywords)) {
      return advice;
    }
  }
  return std::nullopt;
}

/// The part of a line that has not been read yet.
class DagLine {
 public:
  explicit DagLine(std::string_view text) : rest_(trim(text)) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view word(std::string_view ends = " \t") {
    const std::string_view found = rest_.substr(0, rest_.find_first_of(ends));
    rest_ = trim(rest_.substr(found.size()));
    return found;
  }

  /// A word, or text in double quotes.
  std::string_view path() {
    const size_t end = rest_.starts_with('"') ? rest_.find('"', 1) : std::string_view::npos;
    if (end == std::string_view::npos) {
      return word();
    }
    const std::string_view found = rest_.substr(1, end - 1);
    rest_ = trim(rest_.substr(end + 1));
    return found;
  }

  /// Reads the next word only if it is this keyword, and not the name in NAME = "value".
  bool take(std::string_view keyword) {
    DagLine after = *this;
    if (uppercase(after.word()) != keyword || after.rest_.starts_with('=')) {
      return false;
    }
    *this = after;
    return true;
  }

  Result<int32_t> number(std::string_view what, int32_t least, int32_t most) {
    const std::string_view text = word();
    const auto found = parse_integer<int32_t>(text.substr(text.starts_with('+') ? 1 : 0));
    if (!found || *found < least || *found > most) {
      return fail(Fault::invalid, "{} needs a whole number from {} to {}, and not {}", what, least,
                  most, quote(text));
    }
    return *found;
  }

  /// Reads the part of NAME = "value" that follows the name.
  Result<std::string> value_of(std::string_view name) {
    if (!rest_.starts_with('=') || !trim(rest_.substr(1)).starts_with('"')) {
      return fail(Fault::invalid, R"({} needs a value in double quotes, as in name="value")",
                  quote(name));
    }
    std::string value;
    for (size_t at = rest_.find('"') + 1; at < rest_.size(); ++at) {
      if (rest_[at] == '"') {
        rest_ = trim(rest_.substr(at + 1));
        return value;
      }
      const bool is_escape = rest_[at] == '\\';
      at += is_escape ? 1 : 0;
      if (is_escape && rest_.find_first_of("\\\"", at) != at) {
        return fail(Fault::invalid,
                    R"(in the value of {}, write \\ for a backslash and \" for a quote)",
                    quote(name));
      }
      value += rest_[at];
    }
    return fail(Fault::invalid, "the value of {} is never closed; add a double quote", quote(name));
  }

  [[nodiscard]] Result<> check_end() const {
    if (rest_.empty()) {
      return {};
    }
    return fail(Fault::invalid, "{} does not belong here; {}", quote(rest_),
                rest_.starts_with('#') ? "a comment needs a line of its own" : "remove it");
  }

 private:
  std::string_view rest_;
};

Result<> check_node_name(std::string_view name) {
  // This leaves room for what is added to name the steps of a node's scripts.
  constexpr size_t kLongest = limits::kName.count - 6;
  if (name.size() > kLongest) {
    return fail(Fault::over_limit, "a node's name may have {} bytes; shorten it", kLongest);
  }
  if (is_one_of(uppercase(name), "PARENT CHILD ALL_NODES") ||
      name.find('+') != std::string_view::npos || printable(name) != name) {
    return fail(Fault::invalid,
                "a node cannot be called {}; choose a name that is no keyword, and has no + or "
                "control character",
                quote(name));
  }
  return {};
}

class DagReader {
 public:
  explicit DagReader(const Script& file) : file_(&file), dag_{.path = file.path} {}

  Result<Dag> read() {
    // A command may name a node that is defined further down.
    DROVER_CHECK(read_lines(&DagReader::read_definition));
    DROVER_CHECK(read_lines(&DagReader::read_relation));
    for (DagNode& node : dag_.nodes) {
      remove_repeats(node.parents);
    }
    dag_.of_all_nodes.variables = without_replaced(dag_.of_all_nodes.variables);
    return std::move(dag_);
  }

 private:
  static void remove_repeats(std::vector<size_t>& nodes) {
    std::ranges::sort(nodes);
    nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  }

  Result<> read_lines(Result<> (DagReader::*read_command)(const std::string&, DagLine&)) {
    LineReader lines(*file_);
    while (const std::optional<std::string> text = lines.next()) {
      DagLine line(*text);
      line_ = lines.number();
      const std::string keyword = uppercase(line.word());
      if (const Result<> done = keyword.empty() ? Result<>{} : (this->*read_command)(keyword, line);
          !done) {
        return fail_at(lines.place(), done.error());
      }
    }
    return {};
  }

  Result<> read_definition(const std::string& keyword, DagLine& line) {
    if (is_one_of(keyword, "JOB FINAL")) {
      return read_node(keyword, line);
    }
    if (const auto advice = advice_on(keyword)) {
      return fail(Fault::unsupported, "{} is not supported; {}", keyword, *advice);
    }
    if (!is_one_of(keyword, kDagCommands)) {
      const std::vector<std::string_view> known = words_of(kDagCommands);
      return fail(Fault::invalid, "{} is no command of DAGMan{}", quote(keyword),
                  suggestion(keyword, {known.begin(), known.end()}));
    }
    return {};
  }

  Result<> read_node(const std::string& keyword, DagLine& line) {
    DagNode node{.name = std::string(line.word()), .line = line_, .is_final = keyword == "FINAL"};
    node.submit_file = line.path();
    if (node.submit_file.empty()) {
      return fail(Fault::invalid, "write it like: {} NAME FILE.sub", keyword);
    }
    if (node.submit_file.starts_with('{') || node.submit_file.starts_with("@=")) {
      return fail(Fault::unsupported,
                  "an inline submit description is not supported; put it in a file of its own");
    }
    DROVER_CHECK(check_node_name(node.name));
    if (line.take("DIR")) {
      node.folder = line.path();
      if (node.folder.empty()) {
        return fail(Fault::invalid, "DIR needs a folder after it");
      }
    }
    node.is_noop = line.take("NOOP");
    node.is_done = !node.is_final && line.take("DONE");
    if (!line.rest().empty() && !line.rest().starts_with('#')) {
      return fail(Fault::invalid,
                  "{} does not belong here; write it like: {} NAME FILE [DIR FOLDER] [NOOP]{}",
                  quote(line.rest()), keyword, node.is_final ? "" : " [DONE]");
    }
    DROVER_CHECK(line.check_end());
    if (node.is_final && std::exchange(has_final_, true)) {
      return fail(Fault::conflict, "there is a FINAL node already; remove one of them");
    }
    if (const auto [known, is_new] = positions_.try_emplace(node.name, dag_.nodes.size());
        !is_new) {
      return fail(Fault::conflict, "line {} has a node {} already; rename one of them",
                  dag_.nodes[known->second].line, quote(node.name));
    }
    return add_node(std::move(node));
  }

  Result<> add_node(DagNode node) {
    if (dag_.nodes.size() == limits::kJobsPerSubmission) {
      return fail(Fault::over_limit, "a DAG may have {} nodes; submit it in parts",
                  limits::kJobsPerSubmission);
    }
    dag_.nodes.push_back(std::move(node));
    return {};
  }

  Result<> read_relation(const std::string& keyword, DagLine& line) {
    if (is_one_of(keyword, "JOB FINAL")) {
      return {};
    }
    if (keyword == "PARENT") {
      return read_dependencies(line);
    }
    if (keyword == "SCRIPT") {
      return read_script_line(line);
    }
    if (keyword == "VARS") {
      return read_variables(line);
    }
    if (keyword == "MAXJOBS") {
      const std::string category(line.word());
      DROVER_TRY(const int32_t most, line.number(keyword, 1, INT32_MAX));
      dag_.most_by_category[category] = {static_cast<uint32_t>(most), line_};
      return line.check_end();
    }
    DROVER_TRY(NodeOptions* const options, options_for(line.word(), keyword));
    DROVER_CHECK(read_option(keyword, line, *options));
    return line.check_end();
  }

  Result<> read_option(const std::string& keyword, DagLine& line, NodeOptions& options) const {
    constexpr int32_t kLastSignal = 64;
    if (keyword == "CATEGORY") {
      options.category = {std::string(line.word()), line_};
      const size_t size = options.category.value.size();
      return size == 0 || size > limits::kName.count
                 ? fail(Fault::invalid,
                        "write it like: CATEGORY NODE NAME, with a name of up to {} bytes",
                        limits::kName.count)
                 : Result<>{};
    }
    if (keyword == "PRIORITY") {
      DROVER_TRY(const int32_t priority, line.number(keyword, INT32_MIN, INT32_MAX));
      options.priority = {priority, line_};
      return {};
    }
    DROVER_TRY(const int32_t retries, line.number(keyword, 0, limits::kRetries));
    options.retries = {static_cast<uint32_t>(retries), line_};
    if (line.take("UNLESS-EXIT")) {
      DROVER_TRY(const int32_t code, line.number("UNLESS-EXIT", -kLastSignal, UINT8_MAX));
      options.unless_exit = {code, line_};
    }
    return {};
  }

  Result<size_t> find_node(std::string_view name, std::string_view keyword) const {
    const auto found = positions_.find(std::string(name));
    if (found == positions_.end()) {
      return fail(Fault::invalid, "there is no node {}; {}", quote(name),
                  name.starts_with('#') ? "a comment needs a line of its own"
                                        : "check its spelling, or add a JOB line for it");
    }
    if (dag_.nodes[found->second].is_final && !is_one_of(keyword, "VARS SCRIPT")) {
      return fail(Fault::invalid, "the FINAL node {} cannot be named in {}; take it out",
                  quote(name), keyword);
    }
    return found->second;
  }

  Result<NodeOptions*> options_for(std::string_view name, std::string_view keyword) {
    if (uppercase(name) == "ALL_NODES") {
      return &dag_.of_all_nodes;
    }
    return find_node(name, keyword).map([&](size_t node) { return &dag_.nodes[node].options; });
  }

  Result<> read_script_line(DagLine& line) {
    const std::string kind = uppercase(line.word());
    for (const auto& [other, advice] :
         {std::pair("DEFER", "have the script itself wait and try again"),
          {"DEBUG", "have the script write its own log"},
          {"HOLD", "remove the line"}}) {
      if (kind == other) {
        return fail(Fault::unsupported, "SCRIPT {} is not supported; {}", kind, advice);
      }
    }
    const std::string_view node = line.word();
    const std::vector<std::string_view> words = words_of(line.rest());
    if (!is_one_of(kind, "PRE POST") || words.empty()) {
      return fail(Fault::invalid, "write it like: SCRIPT PRE|POST NODE PROGRAM [ARGUMENTS]");
    }
    DROVER_TRY(NodeOptions* const options, options_for(node, "SCRIPT"));
    Given<std::vector<std::string>>& script = kind == "PRE" ? options->pre : options->post;
    script = {{words.begin(), words.end()}, line_};
    return {};
  }

  Result<> read_variables(DagLine& line) {
    DROVER_TRY(NodeOptions* const options, options_for(line.word(), "VARS"));
    const bool is_appended = !line.take("PREPEND") && line.take("APPEND");
    if (line.rest().empty()) {
      return fail(Fault::invalid, R"(write it like: VARS NODE name="value")");
    }
    while (!line.rest().empty() && !line.rest().starts_with('#')) {
      const std::string_view name = line.word(" \t=");
      if (!is_macro_name(name.substr(name.starts_with('+') ? 1 : 0)) ||
          lowercase(name).starts_with("queue")) {
        return fail(
            Fault::invalid,
            "{} is no name for a variable; use letters, digits and _, and do not start with queue",
            quote(name));
      }
      DROVER_TRY(std::string value, line.value_of(name));
      options->variables.push_back({std::string(name), std::move(value), line_, is_appended});
    }
    return line.check_end();
  }

  /// Reads names up to the word CHILD, or to the end of the line.
  Result<std::vector<size_t>> read_names(DagLine& line) const {
    std::vector<size_t> nodes;
    while (!line.rest().empty() && !line.take("CHILD")) {
      DROVER_TRY(const size_t node, find_node(line.word(), "PARENT or CHILD"));
      nodes.push_back(node);
    }
    remove_repeats(nodes);
    return nodes;
  }

  Result<> read_dependencies(DagLine& line) {
    constexpr size_t kMostPairsPerName = 16;
    DROVER_TRY(std::vector<size_t> parents, read_names(line));
    DROVER_TRY(const std::vector<size_t> children, read_names(line));
    if (parents.empty() || children.empty() || !line.rest().empty()) {
      return fail(Fault::invalid, "write it like: PARENT NODE... CHILD NODE...");
    }
    // A node between the two sides keeps the dependencies in proportion to the line's length.
    if (parents.size() * children.size() > kMostPairsPerName * (parents.size() + children.size())) {
      DROVER_CHECK(add_node({.name = fmt::format("+JOIN{}", line_),
                             .line = line_,
                             .is_noop = true,
                             .is_join = true,
                             .parents = std::move(parents)}));
      parents = {dag_.nodes.size() - 1};
    }
    pairs_ += parents.size() * children.size();
    if (pairs_ > limits::kDependenciesPerSubmission) {
      return fail(Fault::over_limit,
                  "a DAG may have {} dependencies; put a NOOP node between large groups of nodes",
                  limits::kDependenciesPerSubmission);
    }
    for (const size_t child : children) {
      std::vector<size_t>& all = dag_.nodes[child].parents;
      all.insert(all.end(), parents.begin(), parents.end());
    }
    return {};
  }

  const Script* file_;
  Dag dag_;
  std::unordered_map<std::string, size_t> positions_;
  size_t line_ = 0;
  size_t pairs_ = 0;
  bool has_final_ = false;
};

}  // namespace

bool has_dag_commands(const Script& file) {
  bool has_node = false;
  LineReader lines(file);
  while (const std::optional<std::string> text = lines.next()) {
    DagLine line(*text);
    const std::string_view written = line.word();
    const std::string keyword = uppercase(written);
    if ((!is_one_of(keyword, kDagCommands) && !advice_on(keyword)) ||
        line.rest().starts_with('=')) {
      return false;
    }
    const bool is_node = is_one_of(keyword, "JOB FINAL NODE SUBDAG SPLICE SUBMIT-DESCRIPTION") &&
                         !line.word().empty() && !line.rest().empty();
    // A shell script could call a program named job, but hardly one named JOB.
    if (is_node && written == keyword) {
      return true;
    }
    has_node = has_node || is_node;
  }
  return has_node;
}

Result<Dag> read_dag(const Script& file) { return DagReader(file).read(); }

}  // namespace drover::frontend::condor
