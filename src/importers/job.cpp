#include "importers/job.hpp"

#include "base/model/variables.hpp"
#include "base/text/utf8.hpp"
#include "project/files.hpp"

namespace cordon::importers {
namespace {

constexpr std::size_t most_work = 64U << 20U;
constexpr std::size_t cost_of_a_value = 64;
constexpr std::size_t longest_value = 1U << 16U;

/// Where the brace at the start of `text` is closed, or its size.
std::size_t closing_brace(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    depth += text[i] == '{' ? 1 : text[i] == '}' ? -1 : 0;
    if (depth > 10) throw document::Invalid("a variable's default is nested more than 10 deep");
    if (depth == 0) return i;
  }
  return text.size();
}

}  // namespace

std::string Reading::text(const std::string& path) {
  const std::string normal = project::path_from("", path);
  if (normal.empty() || normal.starts_with('/') || is_within(normal, "..") ||
      has_control_character(normal))
    return "";
  const auto content = tree_.read(normal);
  if (!content) return "";
  if (++files_ > most_files) throw document::Invalid(cat("more than ", most_files, " files"));
  spend(content->size());
  return with_unix_line_ends(decode_text_file(*content));
}

const Value& Reading::yaml(const std::string& path) {
  if (const auto known = documents_.find(path); known != documents_.end()) return known->second;
  try {
    Value document = document::parse_tagged_yaml(text(path));
    spend(document);
    if (contains_any(document::serialize(document), {"\\u0001", "\\u0002", "\\u0003"}))
      throw document::Invalid("holds a control character");
    return documents_[path] = std::move(document);
  } catch (const document::Invalid& error) {
    throw document::Invalid(cat(path, ": ", error.what()));
  }
}

void Reading::spend(std::size_t bytes) {
  spent_ += bytes + cost_of_a_value;
  if (spent_ > most_work)
    throw document::Invalid("with their includes and matrices, the CI files are over 64 MiB");
}

void Reading::spend(const Value& value) {
  spend(value.text().size());
  for (const Value& item : value.items()) spend(item);
  for (const document::Member& member : value.members()) {
    spend(member.key.size());
    spend(member.value);
  }
}

bool Reading::attempt(const std::string& source, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const document::Invalid& error) {
    std::string_view why = error.what();
    if (why.starts_with(source + ": ")) why.remove_prefix(source.size() + 2);
    if (none_of(mistakes, [&](const LeftOut& one) { return one.why == why; }))
      mistakes.push_back({source, source, std::string(why)});
    return false;
  }
}

void Run::add_script(const std::string& file, const Value& written, Step step) {
  if (steps.size() >= Reading::most_steps)
    throw document::Invalid(cat("a job has more than ", Reading::most_steps, " steps"));
  if (step.run.size() > longest_value) throw document::Invalid("a step is longer than 64 KiB");
  step.file = file;
  // A block starts on the line after its key.
  step.line = written.line + (contains(written.text(), "\n") ? 1 : 0);
  steps.push_back(std::move(step));
}

std::string source_of(const std::string& file, const Value& value) {
  return value.line > 0 ? cat(file, ":", value.line) : file;
}

std::vector<const Value*> one_or_more(const Value& value) {
  if (value.kind() == Value::Kind::array)
    return mapped(value.items(), [](const Value& item) { return &item; });
  return value.is_null() ? std::vector<const Value*>() : std::vector{&value};
}

Environment variables_in(const Value& value) {
  Environment env;
  for (const auto& [name, given] : value.members())
    env[name] = given.members().empty() ? given.text() : given["value"].text();
  for (const Value& item : value.items()) {
    const auto equals = item.text().find('=');
    if (equals != std::string::npos)
      env[item.text().substr(0, equals)] = item.text().substr(equals + 1);
  }
  std::erase_if(env, [](const auto& variable) { return !is_variable_name(variable.first); });
  return env;
}

std::string with_variables(std::string_view text, const Environment& env, std::string_view absent) {
  std::string made;
  for (auto at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    made += text.substr(0, at);
    text.remove_prefix(at + 1);
    const bool has_braces = text.starts_with('{');
    std::string_view inner = has_braces ? text.substr(1, closing_brace(text) - 1) : text;
    std::size_t length = 0;
    while (length < inner.size() && is_variable_name(cat('_', inner[length]))) ++length;
    if (length == 0) {
      made += '$';
      if (text.starts_with('$')) text.remove_prefix(1);
      continue;
    }
    const auto value = env.find(std::string(inner.substr(0, length)));
    text.remove_prefix(has_braces ? std::min(inner.size() + 2, text.size()) : length);
    inner = has_braces ? inner.substr(length) : "";
    const bool is_set = value != env.end() && !(inner.starts_with(':') && value->second.empty());
    if (inner.starts_with(':')) inner.remove_prefix(1);
    if (!inner.empty() && !contains("-?", inner.substr(0, 1))) {
      made += unknown;
    } else {
      made += is_set                   ? value->second
              : inner.starts_with('-') ? with_variables(inner.substr(1), env, absent)
                                       : std::string(absent);
    }
    if (made.size() > longest_value) throw document::Invalid("a value is longer than 64 KiB");
  }
  return made += text;
}

}  // namespace cordon::importers
