#include "dialects/lsf/options.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>
#include <vector>

#include "core/base/text.hpp"

namespace drover::frontend::lsf {
namespace {

constexpr std::string_view kFlags = "ar B H hl I Ip Is IS ISp ISs IX K N Ne r rn ti tty ul x XF Zs";
constexpr std::string_view kWithValue =
    "a alloc_flags app b c C clusters cn_cu cn_mem core_isolation csm cwd D data datagrp e E env "
    "eo Ep eptl ext extsched f F freq g G gpu hostfile i is J Jd jobaff jsdl jsdl_strict jsm json "
    "k L ln_mem ln_slots Lp m M mig n network nnodes notify o oo outdir p P pack ptl q Q R rcacct "
    "rnc s S sla smt sp stage step_cgroup t T u U v w W wa We wt yaml";

constexpr std::string_view kWithoutEffect =
    "a alloc_flags app ar clusters cn_cu core_isolation csm data datagrp eptl ext extsched freq hl "
    "jobaff jsm k ln_mem ln_slots Lp mig network p ptl rcacct rnc s sla smt step_cgroup T tty v We "
    "Zs";

/// Lists of options that are refused, with what to do instead.
constexpr auto kRefused = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"IX XF", "Drover does not forward X11, so use -Is for a terminal"},
    {"stage", "copy the files with -f, or in the script"},
    {"Ep", "run the command at the end of the script, or in a job with -w 'ended(ID)'"},
    {"hostfile", "name the hosts with -m"},
    {"jsdl jsdl_strict json yaml pack", "give the options to bsub, or use 'drover submit --from'"},
    {"t", "give a time limit with -W"},
});

std::vector<OptionSpec> all_options() {
  std::vector<OptionSpec> options;
  for (const std::string_view name : words_of(kFlags)) {
    options.push_back({name, Takes::nothing});
  }
  for (const std::string_view name : words_of(kWithValue)) {
    options.push_back({name, Takes::value});
  }
  return options;
}

/// Whether a value is joined to its letter, as in -n4. A word such as -mem is more likely a
/// mistake, so a value may start with a small letter only if it is a name.
bool is_glued(std::string_view word) {
  const std::string_view letter = word.substr(1, 1);
  return word.size() > 2 && is_one_of(letter, kWithValue) &&
         (std::islower(static_cast<unsigned char>(word[2])) == 0 ||
          (is_one_of(letter, "J P q R") && word != "-queue"));
}

}  // namespace

Result<ParsedArguments> parse_options(const Arguments& words, const std::string& place) {
  Arguments separated;
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-'); ++word) {
    const std::string_view name = std::string_view(*word).substr(1);
    if (is_one_of(name, kWithValue) && word + 1 != words.end()) {
      separated.push_back(*word++);
      separated.push_back(*word);
    } else if (!is_one_of(name, kWithValue) && !is_one_of(name, kFlags) && is_glued(*word)) {
      separated.insert(separated.end(), {word->substr(0, 2), word->substr(2)});
    } else {
      separated.push_back(*word);
    }
  }
  separated.insert(separated.end(), word, words.end());
  return parse_single_dash_options(separated, all_options(), place);
}

Result<> check_supported(const Option& option) {
  for (const auto& [names, advice] : kRefused) {
    if (is_one_of(option.name, names)) {
      return fail(Fault::unsupported, "this option is not supported; {}", advice);
    }
  }
  return {};
}

bool is_interactive(const Option& option) { return is_one_of(option.name, "I Ip Is IS ISp ISs"); }

bool has_no_effect(const Option& option) { return is_one_of(option.name, kWithoutEffect); }

}  // namespace drover::frontend::lsf
