// YAML text, through yaml-cpp's events. Its own tree accepts duplicate keys and aliases that are
// cyclic or exponential, and has no merge keys.

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <set>
#include <sstream>

#include "base/document/value.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::document {
namespace {

using Kind = Value::Kind;

// Both count an alias as a full copy of its anchor.
constexpr std::size_t max_nodes = 50'000;
constexpr std::size_t max_text = 8 * max_document;
constexpr std::size_t max_depth = 32;

class YamlBuilder : public YAML::EventHandler {
 public:
  YamlBuilder(std::string_view source, bool takes_tags)
      : source_(source), takes_tags_(takes_tags) {}

  Value take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    line_ = mark.line + 1;
    if (++documents_ > 2) fail("only one document is allowed");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // yaml-cpp places an empty value at the next token, which may be lines away.
    const bool has_key = !levels_.empty() && levels_.back().key;
    if (!has_key) line_ = mark.line + 1;
    place(counted(Value()), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    line_ = mark.line + 1;
    // A bare "! grep x" is a tag and the text "grep x": the opposite of what its author meant.
    const bool bang =
        static_cast<std::size_t>(mark.pos) < source_.size() && source_[mark.pos] == '!';
    if (tag != "tag:yaml.org,2002:str") check_tag(bang ? "!" : tag == "!" ? "?" : tag);
    place(tagged(tag, counted(Value(tag == "?" ? Kind::scalar : Kind::string, text))), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    line_ = mark.line + 1;
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) fail("an alias refers to the node that holds it");
    charge(found->second, levels_.size());
    place(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(Kind::array, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(Kind::object, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Level {
    Value value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Value> key;
    std::set<std::string> keys;
    std::vector<Value> merges;
    std::string tag;
  };

  [[noreturn]] void fail(std::string_view problem) const {
    std::string path;
    for (const Level& level : levels_) {
      if (level.value.kind() == Kind::array) path += cat("[", level.value.items().size(), "]");
      if (level.key) path = key_path(path, level.key->text());
    }
    throw Invalid(cat("line ", line_, ": ", path, path.empty() ? "" : ": ", problem));
  }

  void check_tag(const std::string& tag) const {
    if (tag != "?" && !takes_tags_)
      fail("YAML reads a leading '!' as a tag; put the value in quotes");
  }

  static Value tagged(const std::string& tag, Value value) {
    if (tag.size() < 2 || tag[0] != '!') return value;
    Value holder(Kind::object);
    holder.line = value.line;
    holder.add(tag, std::move(value));
    return holder;
  }

  void charge(const Value& value, std::size_t depth) {
    text_ += value.text().size();
    if (++nodes_ > max_nodes) fail(cat("more than ", max_nodes, " nodes, counting aliases"));
    if (text_ > max_text) fail("too much text, counting aliases");
    if (depth > max_depth) fail(cat("nested more than ", max_depth, " deep"));
    for (const Value& item : value.items()) charge(item, depth + 1);
    for (const Member& member : value.members()) {
      text_ += member.key.size();
      charge(member.value, depth + 1);
    }
  }

  Value counted(Value value) {
    value.line = line_;
    charge(value, levels_.size());
    return value;
  }

  void open(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    line_ = mark.line + 1;
    check_tag(tag);
    levels_.push_back({.value = counted(Value(kind)), .anchor = anchor, .tag = tag});
  }

  void close() {
    Level level = std::move(levels_.back());
    levels_.pop_back();
    // A map's own keys win over merged ones, and an earlier merge over a later.
    for (const Value& merge : level.merges) {
      for (const Member& member : merge.members()) {
        if (level.keys.insert(member.key).second) level.value.add(member.key, member.value);
      }
    }
    place(tagged(level.tag, std::move(level.value)), level.anchor);
  }

  void place(Value value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge(value, 0);
      anchors_[anchor] = value;
    }
    if (levels_.empty()) {
      if (documents_ == 1)
        root_ = std::move(value);
      else if (!value.is_null())
        fail("only one document is allowed");
    } else if (Level& level = levels_.back(); level.value.kind() == Kind::array) {
      level.value.push(std::move(value));
    } else if (!level.key) {
      if (value.kind() != Kind::scalar && value.kind() != Kind::string) fail("a key must be text");
      level.key = std::move(value);
      if (!level.keys.insert(level.key->text()).second) fail("duplicate key");
    } else {
      complete_member(level, std::move(value));
    }
  }

  void complete_member(Level& level, Value value) const {
    if (level.key->kind() == Kind::scalar && level.key->text() == "<<") {
      for (const Value& merge : value.kind() == Kind::array ? value.items() : std::vector{value}) {
        if (merge.kind() != Kind::object) fail("only maps can be merged");
        level.merges.push_back(merge);
      }
    } else {
      value.line = level.key->line;
      level.value.add(level.key->text(), std::move(value));
    }
    level.key.reset();
  }

  std::string_view source_;
  bool takes_tags_;
  Value root_;
  std::vector<Level> levels_;
  std::map<YAML::anchor_t, Value> anchors_;
  std::size_t nodes_ = 0;
  std::size_t text_ = 0;
  int documents_ = 0;
  int line_ = 1;
};

/// yaml-cpp would guess another encoding from a NUL, and pass other stray bytes into commands.
void check_characters(std::string_view text) {
  for (int line = 1; !text.empty();) {
    const std::size_t length = character_length(text);
    if (length == 0 ||
        (has_control_character(text.substr(0, 1)) && text[0] != '\n' && text[0] != '\t')) {
      throw Invalid(cat("line ", line, ": holds ",
                        length == 0 ? "a byte that is not UTF-8" : "a control character",
                        "; save the file as UTF-8 text"));
    }
    if (text[0] == '\n') ++line;
    text.remove_prefix(length);
  }
}

/// The mistakes that come with pasting, and that the parser's own words do not name.
std::string_view likely_cause(const std::string& text) {
  if (text.starts_with("```")) return "; remove the Markdown fence";
  if (contains(text, "\n\t")) return "; indent with spaces, not tabs";
  return contains(text, ":\u00A0") ? "; a no-break space follows a colon" : "";
}

Value read_yaml(std::string_view file_content, bool takes_tags) {
  if (file_content.size() > max_document) throw Invalid("the file is larger than 1 MiB");
  const std::string text = with_unix_line_ends(decode_text_file(file_content));
  check_characters(text);
  // yaml-cpp takes a quote that is never closed if the file ends with a newline.
  std::istringstream stream(text + (text.ends_with('\n') ? "#" : "\n#"));
  YamlBuilder builder(text, takes_tags);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const auto lines = std::count(text.begin(), text.end(), '\n') + (text.ends_with('\n') ? 0 : 1);
    throw Invalid(cat("line ", std::min<std::ptrdiff_t>(error.mark.line + 1, lines),
                      ": not valid YAML (", error.msg, ")", likely_cause(text)));
  }
  return builder.take();
}

void emit(YAML::Emitter& out, const Value& value) {
  const bool is_list = value.kind() == Value::Kind::array;
  if (!is_list && value.kind() != Value::Kind::object) {
    if (value.kind() == Value::Kind::string) out << YAML::DoubleQuoted;
    value.is_null() ? out << YAML::Null : out << value.text();
    return;
  }
  out << (is_list ? YAML::BeginSeq : YAML::BeginMap);
  for (const Value& item : value.items()) emit(out, item);
  for (const Member& member : value.members())
    emit(out << YAML::Key << member.key << YAML::Value, member.value);
  out << (is_list ? YAML::EndSeq : YAML::EndMap);
}

}  // namespace

Value parse_yaml(std::string_view file_content) {
  return read_yaml(file_content, false);
}

Value parse_tagged_yaml(std::string_view file_content) {
  return read_yaml(file_content, true);
}

std::string serialize_yaml(const Value& value) {
  YAML::Emitter out;
  emit(out, value);
  return out.c_str();
}

}  // namespace cordon::document
