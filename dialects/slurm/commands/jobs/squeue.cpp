#include <algorithm>
#include <cstring>

#include "client/connection/queries.hpp"
#include "client/text/dates.hpp"
#include "client/text/terminal.hpp"
#include "core/base/text.hpp"
#include "dialects/slurm/commands/jobs/rows.hpp"
#include "dialects/slurm/commands/listing/columns.hpp"
#include "dialects/slurm/commands/program.hpp"

namespace drover::frontend::slurm {
namespace {

constexpr std::string_view kSqueueHelp = R"(Usage: squeue [OPTIONS]
Lists jobs as Slurm's squeue does. 'drover why ID' says just why one waits, and until when.
  -j ids   -u users   --me   -p partitions   -t states|all   -n names   -A accounts   -q qos   -w nodes
  -h (no header)   -l (long)   -r (a line for each member)   -o '%.18i %t'   -O JobID,State   -S fields
)";

using enum Takes;
constexpr auto kSqueueOptions = std::to_array<OptionSpec>({{"jobs", value, 'j'},
                                                           {"noheader", nothing, 'h'},
                                                           {"long", nothing, 'l'},
                                                           {"array", nothing, 'r'},
                                                           {"format", value, 'o'},
                                                           {"Format", value, 'O'},
                                                           {"sort", value, 'S'},
                                                           // These ask for what is always so.
                                                           {"all", nothing, 'a'},
                                                           {"only-job-state", nothing},
                                                           {"local", nothing}});

/// Finds a field by its letter or name. Returns null for the empty key of the text before the first
/// field.
Result<const JobField*> find_field(std::string_view key) {
  const auto found = std::ranges::find_if(job_fields(), [&](const JobField& one) {
    return key.size() == 1 ? one.letter == key.front() : one.name == key;
  });
  if (found == job_fields().end() && !key.empty()) {
    return unsupported("the field " + quote(key));
  }
  return key.empty() ? nullptr : &*found;
}

class SqueueListing {
 public:
  static Result<SqueueListing> from(const ParsedArguments& words) {
    const std::string usual =
        words.has('l')
            ? "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
            : os::variable("SQUEUE_FORMAT").value_or("%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R");
    SqueueListing listing;
    DROVER_TRY(listing.columns_, words.has('O')
                                     ? parse_name_format(*words.value('O'))
                                     : parse_letter_format(words.value('o').value_or(usual)));
    for (const Column& column : listing.columns_) {
      DROVER_TRY(listing.fields_.emplace_back(), find_field(column.field));
    }
    const std::string order = words.value('S').value_or("P,t");
    for (const std::string_view key : split(order, ',')) {
      DROVER_TRY(const JobField* field,
                 find_field(key.substr(std::min(key.find_first_not_of("+-"), key.size()))));
      DROVER_CHECK(field == nullptr ? unsupported("an empty field to sort by") : Result<>{});
      listing.order_.emplace_back(field, key.starts_with('-'));
    }
    return listing;
  }

  void add(const Row& row) {
    Line& line = lines_.emplace_back(
        Line{.is_held = row.status().state == State::held, .position = lines_.size()});
    for (const auto& [field, is_reversed] : order_) {
      line.keys.push_back(field->value(row));
    }
    line.text = render([&](const JobField& field) { return field.value(row); });
  }

  void print_header() const {
    frontend::print(render([](const JobField& field) { return std::string(field.title); }));
  }

  void print() {
    std::ranges::sort(lines_, [&](const Line& one, const Line& other) {
      for (size_t i = 0; i < order_.size(); ++i) {
        if (const int order = ::strverscmp(one.keys[i].c_str(), other.keys[i].c_str());
            order != 0) {
          return (order < 0) != order_[i].second;
        }
      }
      return std::pair(one.is_held, one.position) < std::pair(other.is_held, other.position);
    });
    std::ranges::for_each(lines_, frontend::print, &Line::text);
  }

 private:
  struct Line {
    std::vector<std::string> keys;
    bool is_held = false;
    size_t position = 0;
    std::string text;
  };

  template <class Value>
  [[nodiscard]] std::string render(const Value& value_of_field) const {
    std::string text;
    for (size_t i = 0; i < columns_.size(); ++i) {
      text += columns_[i].cell(fields_[i] == nullptr ? "" : value_of_field(*fields_[i]));
    }
    return text + "\n";
  }

  std::vector<Column> columns_;
  std::vector<const JobField*> fields_;
  std::vector<std::pair<const JobField*, bool>> order_;
  std::vector<Line> lines_;
};

Result<int> squeue(const Arguments& arguments) {
  DROVER_TRY(ParsedArguments words, parse_with_filter_options(arguments, kSqueueOptions));

  if (!words.has('t')) {
    words.options.push_back({.value = "PD,R,S,CG", .name = "states"});
  }
  DROVER_TRY(const JobFilter filter, JobFilter::from(words));
  DROVER_TRY(SqueueListing listing, SqueueListing::from(words));
  ListJobs query = filter.query();
  query.adds_recent = words.has('t');
  DROVER_TRY(Client client, connect());
  DROVER_TRY(const auto unknown,
             for_each_slurm_row(client, query, filter,
                                words.has('r') ? Grouping::none : Grouping::waiting_members,
                                [&](const Row& row) { listing.add(row); }));
  if (filter.ids.size() == 1 && !unknown.empty()) {
    return unknown_job(unknown.front());
  }
  if (!words.has('h')) {
    print(words.has('l') ? format_local(os::now(), "%a %b %d %T %Y\n") : "");
    listing.print_header();
  }
  listing.print();
  return 0;
}

}  // namespace

constexpr Program kSqueue{"squeue", kSqueueHelp, squeue};

}  // namespace drover::frontend::slurm
