#include "project/files.hpp"

#include <cerrno>

#include "host/files.hpp"
#include "json/value.hpp"
#include "posix/beneath.hpp"
#include "sandbox/workspace.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::project {

Files Files::of(const Policy& policy) {
  return Files(policy.workspace, sandbox::hide_globs(policy));
}

bool Files::has(const std::string& path) const {
  struct stat found {};
  return ::lstat((root_ / path).c_str(), &found) == 0;
}

std::vector<std::string> Files::list(std::initializer_list<std::string_view> folders) const {
  std::vector<std::string> paths;
  posix::Beneath(root_).walk("", [&](const std::string& path, bool is_folder) {
    if (any_covers(hidden_, path)) return false;
    if (!is_folder) paths.push_back(path);
    return contains(path, "/") || is_one_of(path, folders);
  });
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::optional<std::string> Files::read(const std::string& path, std::size_t limit) const {
  if (!has(path)) return std::nullopt;
  const auto fail = [&](std::string_view problem) {
    return json::Invalid(cat(quote(path), " ", problem));
  };
  const auto real = host::real_path(root_ / path);
  if (!real || !is_within(real->native(), root_.native()))
    throw fail("does not resolve inside the repository");
  const std::string target = real->lexically_relative(root_);
  // Hiding the config from commands does not hide it from Cordon.
  const bool is_config =
      std::count(sandbox::config_names.begin(), sandbox::config_names.end(), target) > 0;
  if (Glob::floating(".git").covers(target) || (!is_config && any_covers(hidden_, target))) {
    throw fail("resolves to a file that the sandbox does not show");
  }
  auto content = posix::Beneath(root_).read(target, limit);
  if (!content)
    throw fail(errno == EINVAL ? "is not a regular file"
                               : "cannot be read: " + posix::error_text(errno));
  if (content->size() > limit) throw fail(cat("is larger than ", limit >> 20U, " MiB"));
  return content;
}

std::string Files::require(const std::string& path) const {
  auto content = read(path);
  if (!content) throw json::Invalid(cat(quote(path), " does not exist"));
  return *std::move(content);
}

}  // namespace cordon::project
