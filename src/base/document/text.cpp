// JSON text, through Boost.JSON.
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>
#include <set>

#include "base/document/value.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::document {
namespace {

using Kind = Value::Kind;
using Error = boost::system::error_code;
using Piece = boost::json::string_view;

constexpr std::size_t max_values = 1'000'000;

/// Builds from the parser's events, because Boost's own tree drops a duplicate key silently.
class Builder {
 public:
  static constexpr std::size_t max_object_size = max_values;
  static constexpr std::size_t max_array_size = max_values;
  static constexpr std::size_t max_key_size = std::size_t{1} << 30U;
  static constexpr std::size_t max_string_size = std::size_t{1} << 30U;

  explicit Builder(Duplicates duplicates) : duplicates_(duplicates) {}

  Value take() { return std::move(root_); }

  static bool on_document_begin(Error&) { return true; }
  static bool on_document_end(Error&) { return true; }
  static bool on_comment_part(Piece, Error&) { return true; }
  static bool on_comment(Piece, Error&) { return true; }
  bool on_object_begin(Error&) { return open(Kind::object); }
  bool on_array_begin(Error&) { return open(Kind::array); }
  bool on_object_end(std::size_t, Error&) { return close(); }
  bool on_array_end(std::size_t, Error&) { return close(); }
  bool on_key_part(Piece piece, std::size_t, Error&) { return gather(piece); }
  bool on_string_part(Piece piece, std::size_t, Error&) { return gather(piece); }
  bool on_number_part(Piece piece, Error&) { return gather(piece); }
  bool on_string(Piece piece, std::size_t, Error&) { return leaf(Kind::string, piece); }
  bool on_int64(std::int64_t, Piece piece, Error&) { return leaf(Kind::number, piece); }
  bool on_uint64(std::uint64_t, Piece piece, Error&) { return leaf(Kind::number, piece); }
  bool on_double(double, Piece piece, Error&) { return leaf(Kind::number, piece); }
  bool on_bool(bool value, Error&) { return place(value); }
  bool on_null(Error&) { return place(nullptr); }

  bool on_key(Piece piece, std::size_t, Error&) {
    gather(piece);
    Level& level = levels_.back();
    level.key = std::exchange(text_, {});
    if (duplicates_ == Duplicates::refuse && !level.keys.insert(level.key).second) {
      throw Invalid(cat(path(), ": duplicate key"));
    }
    return true;
  }

 private:
  struct Level {
    Value value;
    std::string key;
    std::set<std::string> keys;
  };

  std::string path() const {
    std::string path;
    for (const Level& level : levels_) {
      path = level.value.kind() == Kind::array ? cat(path, "[", level.value.items().size(), "]")
                                               : key_path(path, level.key);
    }
    return path;
  }

  bool gather(Piece piece) {
    text_.append(piece.data(), piece.size());
    return true;
  }
  bool leaf(Kind kind, Piece piece) {
    gather(piece);
    return place(Value(kind, std::exchange(text_, {})));
  }
  bool open(Kind kind) {
    levels_.push_back({Value(kind)});
    return true;
  }
  bool close() {
    Value finished = std::move(levels_.back().value);
    levels_.pop_back();
    return place(std::move(finished));
  }
  bool place(Value value) {
    if (++count_ > max_values) throw Invalid(cat("more than ", max_values, " values"));
    if (levels_.empty()) {
      root_ = std::move(value);
    } else if (Level& level = levels_.back(); level.value.kind() == Kind::array) {
      level.value.push(std::move(value));
    } else {
      level.value.add(level.key, std::move(value));
    }
    return true;
  }

  Duplicates duplicates_;
  Value root_;
  std::vector<Level> levels_;
  std::string text_;
  std::size_t count_ = 0;
};

void write_string(std::string& out, const std::string& text) {
  const std::string valid = valid_utf8(text);
  out += boost::json::serialize(Piece(valid));
}

void write(std::string& out, const Value& value) {
  switch (value.kind()) {
    case Kind::null: out += "null"; return;
    case Kind::boolean:
    case Kind::number: out += value.text(); return;
    case Kind::string:
    case Kind::scalar: write_string(out, value.text()); return;
    case Kind::array:
      out += '[';
      for (const Value& item : value.items()) {
        if (&item != value.items().data()) out += ',';
        write(out, item);
      }
      out += ']';
      return;
    case Kind::object:
      out += '{';
      for (const Member& member : value.members()) {
        if (&member != value.members().data()) out += ',';
        write_string(out, member.key);
        out += ':';
        write(out, member.value);
      }
      out += '}';
      return;
  }
}

}  // namespace

Value parse(std::string_view text, Comments comments, Duplicates duplicates) {
  boost::json::parse_options options;
  options.max_depth = 64;
  options.allow_comments = options.allow_trailing_commas = comments == Comments::allow;
  boost::json::basic_parser<Builder> parser(options, duplicates);
  Error error;
  const std::size_t used = parser.write_some(false, text.data(), text.size(), error);
  if (error || used < text.size()) {
    const auto before = text.substr(0, used);
    throw Invalid(cat("line ", std::count(before.begin(), before.end(), '\n') + 1,
                      ": not valid JSON (", error ? error.message() : "text after the end", ")"));
  }
  return parser.handler().take();
}

std::string serialize(const Value& value) {
  std::string out;
  write(out, value);
  return out;
}

}  // namespace cordon::document
