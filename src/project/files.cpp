#include "project/files.hpp"

#include <cerrno>

#include "base/document/value.hpp"
#include "base/host/files.hpp"
#include "base/os/beneath.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "git/command.hpp"
#include "git/ignore.hpp"
#include "workspace/workspace.hpp"

namespace cordon::project {
namespace {

bool is_installed(std::string_view path) {
  const auto names = split(path, '/');
  return std::any_of(names.begin(), names.end(), [](std::string_view name) {
    return is_one_of(name, {".git", "node_modules", ".venv", "site-packages", ".tox"});
  });
}

document::Value parsed(const Files& files, const std::string& path,
                       document::Value (*parse)(std::string_view)) {
  const auto content = files.read(path);
  try {
    return content ? parse(*content) : document::Value();
  } catch (const document::Invalid& error) {
    throw document::Invalid(cat(path, ": ", error.what()));
  }
}

}  // namespace

Files Files::of(const Policy& policy) {
  Files files(policy.workspace, workspace::hide_globs(policy));
  files.secrets_ = std::make_shared<const workspace::Secrets>(policy);
  files.trusted_refs_ = policy.trusted_refs;
  return files;
}

bool Files::has(const std::string& path) const {
  struct stat found {};
  return ::lstat((root_ / folder_ / path).c_str(), &found) == 0;
}

bool Files::has_any(std::initializer_list<const char*> paths) const {
  return std::any_of(paths.begin(), paths.end(), [this](const char* path) { return has(path); });
}

bool Files::has_folder(const std::string& path) const {
  const std::string whole = child_path(folder_, path);
  const auto status = os::Beneath(root_).status(whole);
  return status && S_ISDIR(status->st_mode) && !any_covers(hidden_, whole);
}

const std::vector<std::string>& Files::list() const {
  if (listed_) return *listed_;
  std::vector<std::string> paths;
  const auto add = [&](const std::string& path, bool is_folder) {
    if (is_installed(path) || any_covers(hidden_, path)) return false;
    if (!is_folder && !(secrets_ && secrets_->has(path)))
      paths.push_back(path.substr(folder_.empty() ? 0 : folder_.size() + 1));
    return true;
  };
  if (const auto repository = git::open_enclosing(root_)) {
    unignored_ = git::list_trusted_files(
        *repository, root_ / folder_, git::Listing::both, trusted_refs_, {},
        [&](std::string_view path) { add(child_path(folder_, path), false); });
  }
  // A folder that the repository around it ignores is outside git too.
  if (paths.empty()) os::Beneath(root_).walk(folder_, add);
  if (secrets_ && folder_.empty()) {
    for (const std::string& path : secrets_->find_shown({})) add(path, false);
  }
  std::sort(paths.begin(), paths.end());
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return listed_.emplace(std::move(paths));
}

std::vector<std::string> Files::named(std::string_view name) const {
  std::vector<std::string> paths;
  std::copy_if(list().begin(), list().end(), std::back_inserter(paths),
               [&](const std::string& path) { return base_name(path) == name; });
  return paths;
}

std::optional<std::string> Files::read(const std::string& path, std::size_t limit) const {
  if (!has(path)) return std::nullopt;
  const auto fail = [&](std::string_view problem) {
    return document::Invalid(cat(quote(path), " ", problem));
  };
  const auto real = host::real_path(root_ / folder_ / path);
  if (!real || !is_within(real->native(), root_.native()))
    throw fail("does not resolve inside the repository");
  const std::string target = real->lexically_relative(root_);
  // Hiding the config from commands does not hide it from Cordon.
  const bool is_config =
      std::count(workspace::config_names.begin(), workspace::config_names.end(), target) > 0;
  if (Glob::floating(".git").covers(target) || (!is_config && any_covers(hidden_, target)) ||
      (secrets_ && secrets_->has(target))) {
    throw fail("resolves to a file that the sandbox does not show");
  }
  auto content = os::Beneath(root_).read(target, limit);
  if (!content)
    throw fail(errno == EINVAL ? "is not a regular file"
                               : "cannot be read: " + os::error_text(errno));
  if (content->size() > limit) throw fail(cat("is larger than ", limit >> 20U, " MiB"));
  return content;
}

std::string Files::require(const std::string& path) const {
  auto content = read(path);
  if (!content) throw document::Invalid(cat(quote(path), " does not exist"));
  return *std::move(content);
}

std::string Files::text(const std::string& path) const {
  try {
    return with_unix_line_ends(decode_text_file(read(path).value_or("")));
  } catch (const document::Invalid&) {
    return "";
  }
}

document::Value Files::json(const std::string& path) const {
  return parsed(*this, path, [](std::string_view content) {
    return document::parse(decode_text_file(content), document::Comments::refuse,
                           document::Duplicates::keep);
  });
}

document::Value Files::toml(const std::string& path) const {
  return parsed(*this, path, document::parse_toml);
}

Files Files::below(const std::string& folder) const {
  if (folder.empty()) return *this;
  Files moved(root_, hidden_);
  moved.secrets_ = secrets_;
  moved.trusted_refs_ = trusted_refs_;
  moved.folder_ = child_path(folder_, folder);
  return moved;
}

}  // namespace cordon::project
