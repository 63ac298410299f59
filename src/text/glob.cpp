#include "text/glob.hpp"

#include <fnmatch.h>

#include "text/strings.hpp"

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

// Tracks every position of the pattern that the path so far can have reached, so the time is
// linear in both however many `**` there are.
Glob::Progress Glob::follow(std::string_view path) const {
  std::vector<bool> reached(parts_.size() + 1);
  const auto skip_stars = [&] {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (reached[i] && parts_[i] == "**") reached[i + 1] = true;
    }
  };
  reached[0] = true;
  skip_stars();
  for (const auto piece : split(path, '/')) {
    const std::string name(piece);
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (!reached[i]) continue;
      if (parts_[i] == "**") {
        next[i] = true;
      } else if (::fnmatch(parts_[i].c_str(), name.c_str(), 0) == 0) {
        next[i + 1] = true;
      }
    }
    reached = std::move(next);
    skip_stars();
    if (reached.back()) return Progress::matched;
  }
  const bool alive = std::find(reached.begin(), reached.end(), true) != reached.end();
  return alive ? Progress::possible : Progress::failed;
}

bool Glob::covers(std::string_view path) const {
  return parts_.empty() || follow(path) == Progress::matched;
}

bool Glob::reaches_into(std::string_view folder) const {
  return parts_.empty() || follow(folder) != Progress::failed;
}

bool any_covers(const std::vector<Glob>& globs, std::string_view path) {
  return std::any_of(globs.begin(), globs.end(), [&](const Glob& g) { return g.covers(path); });
}

}  // namespace cordon
