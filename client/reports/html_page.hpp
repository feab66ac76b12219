#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace drover::frontend {

/// A plot of one or more series over the same evenly spaced points.
struct Plot {
  struct Series {
    std::string name;
    std::vector<double> values;
  };
  struct Tick {
    double value = 0;
    std::string label;
  };

  std::string title;
  std::vector<Series> series;
  std::vector<Tick> x_ticks;  ///< Their values are indexes of points.
  std::vector<Tick> y_ticks;  ///< The first and the last are the ends of the axis.
  bool is_logarithmic = false;
  bool has_bars = false;
};

/// Ticks at round numbers, from zero to at least `most`.
std::vector<Plot::Tick> linear_ticks(double most, std::string_view unit = "");

/// Builds a report as one self-contained HTML file. All text is escaped, so it cannot become
/// markup.
class HtmlPage {
 public:
  explicit HtmlPage(const std::string& title);
  ~HtmlPage();

  void heading(const std::string& text);
  void paragraph(const std::string& text);
  void table(const std::vector<std::string>& titles,
             const std::vector<std::vector<std::string>>& rows);
  void plots(const std::vector<Plot>& plots);
  [[nodiscard]] std::string html() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace drover::frontend
