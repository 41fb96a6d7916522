#include "controller/commands/graph/printers.h"

#include <cctype>
#include <map>

#include "shared/base/text.h"

namespace rollway::commands {
namespace {

using enum model::Box::Kind;

std::string headline(const model::Box& box) {
  return printable(fmt::format("{}  {}{}{}", box.id, box.type, box.detail.empty() ? "" : "  ", box.detail));
}

// A box's lines, each escaped.
std::vector<std::string> lines_of(const model::Box& box, std::string (*escape)(const std::string&)) {
  std::vector<std::string> lines{escape(fmt::format("{} ({})", box.name, box.type))};
  if (!box.detail.empty()) lines.push_back(escape(box.detail));
  if (!box.steps.empty()) lines.push_back(escape(join(box.steps, " → ")));
  return lines;
}

std::string escape_dot(const std::string& text) {
  return replace_all(replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\""), "&", "&amp;");
}

// Mermaid reads labels as HTML and Markdown, so all but the plainest characters become entity codes.
std::string escape_mermaid(const std::string& text) {
  constexpr std::string_view kPlain = " .,:/=()-_";
  std::string escaped;
  for (const char letter : printable(text)) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = byte >= 0x80 || std::isalnum(byte) != 0 || kPlain.find(letter) != kPlain.npos;
    escaped += is_plain ? std::string(1, letter) : fmt::format("#{};", byte);
  }
  return escaped;
}

}  // namespace

std::string as_text(const model::Diagram& diagram) {
  std::map<std::string, const model::Box*> boxes;
  std::map<std::string, std::vector<const model::Arrow*>> leaving;
  for (const model::Box& box : diagram.boxes) boxes.emplace(box.id, &box);
  for (const model::Arrow& arrow : diagram.arrows) leaving[arrow.from].push_back(&arrow);

  std::vector<std::string> blocks;
  for (const model::Box& box : diagram.boxes) {
    if (box.kind == kSink) continue;
    std::string block = headline(box) + "\n";
    if (!box.steps.empty()) block += fmt::format("│   {}\n", join(box.steps, " → "));
    for (const model::Arrow* arrow : leaving[box.id]) {
      const model::Box& next = *boxes.at(arrow->to);
      block += fmt::format("{}─▶ {}{}\n", arrow == leaving[box.id].back() ? "└" : "├",
                           next.kind == kSink ? headline(next) : next.id,
                           arrow->label.empty() ? "" : fmt::format("  [{}]", printable(arrow->label)));
    }
    blocks.push_back(std::move(block));
  }
  return join(blocks, "\n");
}

std::string as_dot(const model::Diagram& diagram) {
  std::string text =
      "digraph {\n  rankdir=LR;\n  node [shape=box, fontname=\"sans-serif\", fontsize=11];\n"
      "  edge [fontname=\"sans-serif\", fontsize=10];\n";
  for (const model::Box& box : diagram.boxes) {
    text += fmt::format("  \"{}\" [label=\"{}\"{}];\n", box.id, join(lines_of(box, escape_dot), "\\n"),
                        box.kind == kChannel ? ", shape=cylinder" : "");
  }
  for (const model::Arrow& arrow : diagram.arrows) {
    const std::string look =
        fmt::format(" [label=\"{}\"{}]", escape_dot(arrow.label), arrow.optional ? ", style=dashed" : "");
    text += fmt::format("  \"{}\" -> \"{}\"{};\n", arrow.from, arrow.to, arrow.label.empty() ? "" : look);
  }
  return text + "}\n";
}

std::string as_mermaid(const model::Diagram& diagram) {
  // A component may be named "end", which is a keyword there.
  std::map<std::string, size_t> numbers;
  std::string text = "flowchart LR\n";
  for (const model::Box& box : diagram.boxes) {
    const size_t number = numbers.emplace(box.id, numbers.size() + 1).first->second;
    const std::string label = fmt::format("\"{}\"", join(lines_of(box, escape_mermaid), "<br>"));
    text += fmt::format("  n{}[{}]\n", number, box.kind == kChannel ? fmt::format("({})", label) : label);
  }
  for (const model::Arrow& arrow : diagram.arrows) {
    text += fmt::format("  n{} {}{} n{}\n", numbers.at(arrow.from), arrow.optional ? "-.->" : "-->",
                        arrow.label.empty() ? "" : fmt::format("|\"{}\"|", escape_mermaid(arrow.label)),
                        numbers.at(arrow.to));
  }
  return text;
}

}  // namespace rollway::commands
