#include "check/answer.hpp"

#include <set>

#include "base/document/field.hpp"
#include "base/text/utf8.hpp"

namespace cordon {

template <>
inline constexpr auto spellings<Diagnostic::Severity> = std::array{"error", "warning", "info"};

std::string_view to_string(Diagnostic::Severity severity) {
  return name_of(severity);
}

namespace checking {
namespace {

using document::Field;

constexpr std::size_t most_problems = 1000;

std::string filled(const Field& field) {
  if (trim(field.text()).empty()) field.fail("is blank");
  return field.text();
}

void read_member(Diagnostic& diagnostic, const Field& field) {
  const std::string& key = field.key();
  const bool is_null = field.value().is_null();
  if (key == "check_id") {
    diagnostic.check_id = filled(field);
  } else if (key == "severity") {
    diagnostic.severity = field.choice<Diagnostic::Severity>();
  } else if (key == "message") {
    diagnostic.message = filled(field);
  } else if (key == "entity") {
    if (!is_null) diagnostic.entity = field.text();
  } else if (key == "file") {
    if (!is_null) diagnostic.file = filled(field);
  } else if (key == "line") {
    if (!is_null) diagnostic.line = field.integer(1, INT32_MAX);
  } else {
    field.fail("unknown key");
  }
}

class Reader {
 public:
  explicit Reader(const std::string& name) : name_(name) {}

  Answer read(std::string_view output) {
    attempt([&] {
      output = without_bom(output);
      if (trim(output).empty())
        throw document::Invalid("printed nothing; a check with nothing to say prints []");
      const document::Value document =
          document::parse(output, document::Comments::refuse, document::Duplicates::keep);
      for (const Field& item : Field(document).items()) attempt([&] { read_item(item); });
    });
    if (count_ > most_problems)
      answer_.problems.push_back(cat(name_, " has ", count_ - most_problems, " more problems"));
    if (count_ > 0) answer_.diagnostics.clear();
    return std::move(answer_);
  }

 private:
  /// Notes a problem and goes on, so that the author sees them all at once.
  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const document::Invalid& error) {
      if (++count_ <= most_problems) answer_.problems.push_back(cat(name_, " ", error.what()));
    }
  }

  void read_item(const Field& item) {
    if (item.value().kind() != document::Value::Kind::object) item.fail("expected an object");
    Diagnostic diagnostic{.check = name_};
    std::set<std::string> seen;
    for (const Field& member : item.members()) {
      attempt([&] {
        if (!seen.insert(member.key()).second) member.fail("duplicate key");
        read_member(diagnostic, member);
      });
    }
    for (const char* key : {"check_id", "severity", "message"}) {
      if (!seen.contains(key)) attempt([&] { item.require(key); });
    }
    if (count_ == 0) answer_.diagnostics.push_back(std::move(diagnostic));
  }

  const std::string& name_;
  Answer answer_;
  std::size_t count_ = 0;
};

}  // namespace

Answer read_answer(const std::string& name, std::string_view output) {
  return Reader(name).read(output);
}

}  // namespace checking
}  // namespace cordon
