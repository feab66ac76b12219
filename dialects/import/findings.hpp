#pragma once

#include <string>
#include <vector>

#include "core/base/error.hpp"

// What became of each line, and each job, of a site that is imported.

namespace drover::cli::import {

enum class Verdict : uint8_t { carried_over, without_effect, unsupported };

struct Ruling {
  Verdict verdict = Verdict::carried_over;
  std::string note;
};

inline Ruling carried(std::string note = "") { return {Verdict::carried_over, std::move(note)}; }
inline Ruling idle(std::string why) { return {Verdict::without_effect, std::move(why)}; }

struct Finding {
  std::string place;
  std::string text;
  Ruling ruling;
};

class Findings {
 public:
  /// An error makes it unsupported.
  void add(std::string place, const std::string& text, const Result<Ruling>& ruling);
  /// For a line whose fate was settled later.
  void revise(const std::string& place, const Ruling& ruling);

  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }
  void print(bool as_json) const;

 private:
  std::vector<Finding> all_;
};

}  // namespace drover::cli::import
