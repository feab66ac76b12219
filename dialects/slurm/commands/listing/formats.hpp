#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/common/resources.hpp"
#include "dialects/common/options.hpp"

// Formats values as Slurm's status commands show them.

namespace drover::frontend::slurm {

/// Formats a time as SLURM_TIME_FORMAT asks.
std::string format_time(Time time);
std::string time_or(const std::optional<Time>& time, std::string_view otherwise);
std::string span_or(const std::optional<Duration>& span, std::string_view otherwise,
                    bool is_padded = false);
/// Makes a user's text safe to show.
std::string text_or(std::string_view text, std::string_view otherwise = "(null)");

/// The numbers that this host has for a user and a group, or "N/A".
const std::string& user_number(const std::string& name);
const std::string& group_number(const std::string& name);

/// The choice of --units or --noconvert. By default, a size has the largest unit in which it is
/// whole or ends in a half.
class Units {
 public:
  static Result<Units> from(const ParsedArguments& words);

  /// For requests and capacities, which Slurm counts in megabytes.
  [[nodiscard]] std::string megabytes(Bytes size) const;
  /// For measurements, which Slurm counts in bytes.
  [[nodiscard]] std::string bytes(Bytes size) const;

 private:
  [[nodiscard]] std::string format(uint64_t count, size_t unit) const;

  std::optional<size_t> unit_;  ///< The power of 1024.
  bool converts_ = true;
};

/// What Slurm calls trackable resources, as in "cpu=4,mem=2G,node=1". Amounts of zero are left out.
struct Tres {
  Resources resources;
  uint64_t nodes = 0;
  bool has_billing = true;

  /// In the order of squeue and scontrol.
  [[nodiscard]] std::string text() const;
  /// In the order of sacct.
  [[nodiscard]] std::string sorted_text(const Units& units) const;

 private:
  [[nodiscard]] std::vector<std::string> items(const Units& units) const;
};

/// Lists GPUs and a site's own resources, as in "gpu:a100:2,scratch:10". `prefix` starts each item.
std::string format_gres(const NamedAmounts& amounts, std::string_view prefix = "");

/// Prints one record of "scontrol show".
void print_record(const std::vector<std::string>& lines, bool is_one_line);

}  // namespace drover::frontend::slurm
