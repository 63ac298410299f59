#include "base/text/glob.hpp"

#include <fnmatch.h>

#include <span>

#include "base/text/strings.hpp"

namespace cordon {

Glob Glob::anchored(std::string_view pattern) {
  Glob glob;
  for (const auto part : split(pattern, '/')) {
    if (part != ".") glob.parts_.emplace_back(part);
  }
  return glob;
}

Glob Glob::floating(std::string_view pattern) {
  while (pattern.ends_with('/')) pattern.remove_suffix(1);
  return anchored(contains(pattern, "/") ? std::string(pattern) : cat("**/", pattern));
}

std::string Glob::literal(std::string_view path) {
  std::string pattern;
  for (const char c : path) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

void Glob::fold_names(std::string (*fold)(std::string_view)) {
  fold_ = fold;
  for (std::string& part : parts_) part = fold(part);
}

// Tracks every position of the pattern that the path so far can have reached, so the time is
// linear in both however many `**` there are.
std::vector<char> Glob::follow(std::string_view path) const {
  std::vector<char> reached(parts_.size() + 1);
  const auto skip_stars = [&] {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (reached[i] && parts_[i] == "**") reached[i + 1] = 1;
    }
  };
  reached[0] = 1;
  skip_stars();
  std::string name;
  for (bool is_alive = true; is_alive && !path.empty();) {
    name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name.empty()) continue;
    if (fold_ != nullptr) name = fold_(name);
    is_alive = false;
    reached.back() = 0;
    for (std::size_t i = parts_.size(); i-- > 0;) {
      if (!reached[i]) continue;
      if (parts_[i] == "**") {
        is_alive = true;
        continue;
      }
      reached[i] = 0;
      if (::fnmatch(parts_[i].c_str(), name.c_str(), 0) != 0) continue;
      reached[i + 1] = 1;
      is_alive = true;
    }
    skip_stars();
    if (reached.back()) break;
  }
  return reached;
}

bool Glob::covers(std::string_view path) const {
  return parts_.empty() || (!path.empty() && follow(path).back() != 0);
}

bool Glob::reaches_into(std::string_view folder) const {
  const std::vector<char> reached = follow(folder);
  return parts_.empty() || has_item(reached, 1);
}

std::vector<std::string> Glob::rests_after(std::string_view path) const {
  const std::vector<char> reached = follow(path);
  if (reached.back()) return {""};
  std::vector<std::string> rests;
  for (std::size_t i = !parts_.empty() && parts_[0] == "**" ? 2 : 1; i < parts_.size(); ++i) {
    if (reached[i]) rests.push_back(join(std::span(parts_).subspan(i), "/"));
  }
  return rests;
}

std::vector<Glob> anchored_globs(const std::vector<std::string>& patterns) {
  return mapped(patterns, Glob::anchored);
}

bool any_covers(const std::vector<Glob>& globs, std::string_view path) {
  return any_of(globs, [&](const Glob& g) { return g.covers(path); });
}

}  // namespace cordon
