#include "client/reports/html_page.hpp"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "core/base/text.hpp"

namespace drover::frontend {
namespace {

constexpr const char* kStyle = R"(
:root { color-scheme: light dark; --rule: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid var(--rule); white-space: nowrap }
th { font-size: .8rem }
th:first-child, td:first-child { text-align: left }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(28rem, 100%), 1fr)); gap: 1.5rem; margin: 1.5rem 0 }
figure { margin: 0 }
figcaption { font-weight: 600 }
.key { font-size: .85rem; margin-right: 1rem; border-left: .8rem solid; padding-left: .35rem; white-space: nowrap }
svg text { fill: currentColor; font-size: 11px }
svg line { stroke: var(--rule) }
)";

/// Okabe and Ito's palette, whose colours most colour-blind people can tell apart.
constexpr std::array kColours = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                 "#d55e00", "#56b4e9", "#999999"};

// The plotting area within a picture of 560 by 280.
constexpr double kLeft = 50;
constexpr double kRight = 522;
constexpr double kTop = 10;
constexpr double kBottom = 255;

using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

pugi::xml_node add(pugi::xml_node parent, const char* name, Attributes attributes = {},
                   const std::string& text = "") {
  pugi::xml_node node = parent.append_child(name);
  for (const auto& [key, value] : attributes) {
    node.append_attribute(key) = value.c_str();
  }
  if (!text.empty()) {
    node.text() = printable(text).c_str();
  }
  return node;
}

std::string at(double position) { return fmt::format("{:.1f}", position); }

class Drawing {
 public:
  Drawing(const Plot& plot, pugi::xml_node svg)
      : plot_(&plot), svg_(svg), points_(static_cast<double>(plot.series.at(0).values.size())) {}

  void axes() const {
    for (const auto& [value, label] : plot_->y_ticks) {
      add(svg_, "line",
          {{"x1", at(kLeft)}, {"x2", at(kRight)}, {"y1", at(y(value))}, {"y2", at(y(value))}});
      add(svg_, "text", {{"x", at(kLeft - 6)}, {"y", at(y(value) + 4)}, {"text-anchor", "end"}},
          label);
    }
    for (const auto& [index, label] : plot_->x_ticks) {
      add(svg_, "text", {{"x", at(x(index))}, {"y", at(kBottom + 17)}, {"text-anchor", "middle"}},
          label);
    }
  }

  void line(const Plot::Series& series, const char* colour) const {
    std::string points;
    for (size_t i = 0; i < series.values.size(); ++i) {
      points += fmt::format("{},{} ", at(x(static_cast<double>(i))), at(y(series.values[i])));
    }
    add(add(svg_, "polyline",
            {{"points", points}, {"fill", "none"}, {"stroke", colour}, {"stroke-width", "1.6"}}),
        "title", {}, series.name);
  }

  void bars(const Plot::Series& series, size_t position, const char* colour) const {
    const auto count = static_cast<double>(plot_->series.size());
    const double width = std::min((kRight - kLeft) / points_ / (count + 1), 40.0);
    for (size_t i = 0; i < series.values.size(); ++i) {
      const double left =
          x(static_cast<double>(i)) + ((static_cast<double>(position) - (count / 2)) * width);
      const double top = y(series.values[i]);
      add(add(svg_, "rect",
              {{"x", at(left)},
               {"y", at(top)},
               {"width", at(width)},
               {"height", at(kBottom - top)},
               {"fill", colour}}),
          "title", {}, series.name);
    }
  }

 private:
  [[nodiscard]] double x(double index) const {
    return std::lerp(
        kLeft, kRight,
        plot_->has_bars ? (index + 0.5) / points_ : index / std::max(points_ - 1, 1.0));
  }

  [[nodiscard]] double y(double value) const {
    const auto scaled = [&](double plain) {
      return plot_->is_logarithmic ? std::log(plain) : plain;
    };
    const double least = plot_->y_ticks.front().value;
    const double most = plot_->y_ticks.back().value;
    return std::lerp(
        kBottom, kTop,
        (scaled(std::clamp(value, least, most)) - scaled(least)) / (scaled(most) - scaled(least)));
  }

  const Plot* plot_;
  pugi::xml_node svg_;
  double points_;
};

void draw(const Plot& plot, pugi::xml_node parent) {
  const pugi::xml_node figure = add(parent, "figure");
  add(figure, "figcaption", {}, plot.title);
  const pugi::xml_node keys = add(figure, "div");
  const Drawing drawing(
      plot, add(figure, "svg",
                {{"viewBox", "0 0 560 280"}, {"role", "img"}, {"aria-label", plot.title}}));
  drawing.axes();
  for (size_t i = 0; i < plot.series.size(); ++i) {
    const char* colour = kColours.at(i % kColours.size());
    add(keys, "span", {{"class", "key"}, {"style", fmt::format("border-color: {}", colour)}},
        plot.series[i].name);
    plot.has_bars ? drawing.bars(plot.series[i], i, colour) : drawing.line(plot.series[i], colour);
  }
}

}  // namespace

std::vector<Plot::Tick> linear_ticks(double most, std::string_view unit) {
  constexpr double kMostSteps = 5;
  most = most > 0 ? most : 1;
  const double power = std::pow(10, std::floor(std::log10(most / kMostSteps)));
  const std::array multiples = {1, 2, 5, 10};
  const double step =
      power * *std::ranges::find_if(multiples.begin(), multiples.end() - 1,
                                    [&](int one) { return one * power * kMostSteps >= most; });
  std::vector<Plot::Tick> ticks;
  while (ticks.empty() || ticks.back().value < most) {
    const double value = step * static_cast<double>(ticks.size());
    ticks.push_back({value, fmt::format("{:g}{}", value, unit)});
  }
  return ticks;
}

struct HtmlPage::Impl {
  pugi::xml_document document;
  pugi::xml_node body;
};

HtmlPage::HtmlPage(const std::string& title) : impl_(std::make_unique<Impl>()) {
  impl_->document.append_child(pugi::node_doctype).set_value("html");
  const pugi::xml_node html = add(impl_->document.root(), "html", {{"lang", "en"}});
  const pugi::xml_node head = add(html, "head");
  add(head, "meta", {{"charset", "utf-8"}});
  add(head, "meta", {{"name", "viewport"}, {"content", "width=device-width"}});
  add(head, "title", {}, title);
  add(head, "style").text() = kStyle;
  impl_->body = add(html, "body");
  add(impl_->body, "h1", {}, title);
}

HtmlPage::~HtmlPage() = default;

void HtmlPage::heading(const std::string& text) { add(impl_->body, "h2", {}, text); }

void HtmlPage::paragraph(const std::string& text) { add(impl_->body, "p", {}, text); }

void HtmlPage::table(const std::vector<std::string>& titles,
                     const std::vector<std::vector<std::string>>& rows) {
  const pugi::xml_node table = add(add(impl_->body, "div", {{"class", "wide"}}), "table");
  const auto add_row = [&](const char* kind, const std::vector<std::string>& cells) {
    const pugi::xml_node row = add(table, "tr");
    for (const std::string& cell : cells) {
      add(row, kind, {}, cell.empty() ? "-" : cell);
    }
  };
  add_row("th", titles);
  for (const std::vector<std::string>& row : rows) {
    add_row("td", row);
  }
}

void HtmlPage::plots(const std::vector<Plot>& plots) {
  const pugi::xml_node grid = add(impl_->body, "div", {{"class", "plots"}});
  for (const Plot& plot : plots) {
    draw(plot, grid);
  }
}

std::string HtmlPage::html() const {
  std::ostringstream text;
  impl_->document.save(text, "", pugi::format_indent | pugi::format_no_declaration);
  return std::move(text).str();
}

}  // namespace drover::frontend
