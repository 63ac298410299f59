#include "project/files.hpp"

#include <cerrno>

#include "base/host/files.hpp"
#include "base/os/beneath.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/ecosystem.hpp"
#include "git/command.hpp"
#include "git/ignore.hpp"
#include "workspace/workspace.hpp"

namespace cordon::project {
namespace {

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
  return any_of(paths, [this](const char* path) { return has(path); });
}

bool Files::has_folder(const std::string& path) const {
  const std::string whole = path_from(folder_, path);
  const auto status = os::Beneath(root_).status(whole);
  return status && S_ISDIR(status->st_mode) && !any_covers(hidden_, whole);
}

bool Files::admit(const std::string& path, bool is_folder, std::vector<std::string>& paths) const {
  const auto is_not_source = [](std::string_view name) {
    return name == ".git" || ecosystems::holds_packages(name);
  };
  if (any_of(split(path, '/'), is_not_source) || any_covers(hidden_, path)) return false;
  if (!is_folder && !(secrets_ && secrets_->has(path))) paths.push_back(path);
  return true;
}

const std::shared_future<std::vector<std::string>>& Files::start_listing_ignored() const {
  const auto list = [root = root_] {
    std::vector<std::string> paths;
    const auto repository = git::open_enclosing(root);
    if (!repository) return paths;
    host::Command command = git::command(*repository, {"ls-files", "-z", "--others", "--ignored",
                                                       "--exclude-standard", "--directory"});
    command.cwd = root;
    git::for_each_record(command, {}, [&](std::string_view path) { paths.emplace_back(path); });
    return paths;
  };
  std::call_once(listing_->ignored_started,
                 [&] { listing_->ignored = std::async(std::launch::async, list); });
  return listing_->ignored;
}

const Files::Listing& Files::listing() const {
  std::call_once(listing_->made, [this] {
    // A sandbox will want it, and in a large repository it takes as long as this.
    start_listing_ignored();
    std::vector<std::string> paths;
    const auto add = [&](const std::string& path, bool is_folder) {
      return admit(path, is_folder, paths);
    };
    if (const auto repository = git::open_enclosing(root_)) {
      listing_->unignored =
          git::list_trusted_files(*repository, root_, git::Listing::both, trusted_refs_, {},
                                  [&](std::string_view path) { add(std::string(path), false); });
    }
    // A folder that the repository around it ignores is outside git too.
    if (paths.empty()) os::Beneath(root_).walk("", add);
    for (const std::string& path : secrets_ ? secrets_->find_shown({}) : std::vector<std::string>())
      add(path, false);
    // Git gives the tracked files first, and in order.
    const auto rest = std::is_sorted_until(paths.begin(), paths.end());
    std::sort(rest, paths.end());
    std::inplace_merge(paths.begin(), rest, paths.end());
    paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
    listing_->paths = std::move(paths);
  });
  return *listing_;
}

const std::vector<std::string>& Files::list() const {
  const std::vector<std::string>& all = listing().paths;
  if (folder_.empty() && left_out_.empty()) return all;
  if (part_) return *part_;
  const std::string start = folder_.empty() ? "" : folder_ + '/';
  std::vector<std::string> paths;
  for (auto next = std::lower_bound(all.begin(), all.end(), start);
       next != all.end() && next->starts_with(start); ++next)
    paths.push_back(*next);
  // As in a submodule.
  if (paths.empty()) {
    os::Beneath(root_).walk(folder_, [&](const std::string& path, bool is_folder) {
      return admit(path, is_folder, paths);
    });
    std::sort(paths.begin(), paths.end());
  }
  for (std::string& path : paths) path.erase(0, start.size());
  const std::set<std::string> folders(left_out_.begin(), left_out_.end());
  if (!folders.empty()) std::erase_if(paths, [&](auto& path) { return holder_of(path, folders); });
  return part_.emplace(std::move(paths));
}

bool Files::is_listed(const std::string& path) const {
  const bool is_above = is_within(path, "..");
  const std::vector<std::string>& paths = is_above ? listing().paths : list();
  return std::binary_search(paths.begin(), paths.end(), is_above ? path_from(folder_, path) : path);
}

bool Files::is_inside(const std::string& path) const {
  return !path.starts_with('/') && !is_within(path_from(folder_, path), "..");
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
  const bool is_config = has_item(workspace::config_names, target);
  if (Glob::floating(".git").covers(target) || (!is_config && any_covers(hidden_, target)) ||
      (secrets_ && secrets_->has(target))) {
    throw fail("resolves to a file that the sandbox does not show");
  }
  auto content = os::Beneath(root_).read(target, limit);
  if (!content)
    throw fail(errno == EINVAL ? "is not a regular file"
                               : "cannot be read: " + os::error_text(errno));
  listing_->bytes_read += content->size();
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

document::Value Files::xml(const std::string& path) const {
  return parsed(*this, path, document::parse_xml);
}

Files Files::below(const std::string& folder) const {
  Files moved(root_, hidden_);
  moved.secrets_ = secrets_;
  moved.trusted_refs_ = trusted_refs_;
  moved.listing_ = listing_;
  moved.folder_ = path_from(folder_, folder);
  return moved;
}

Files Files::without(const std::vector<std::string>& folders) const {
  Files less = below("");
  less.left_out_ = folders;
  return less;
}

std::string path_from(const std::string& folder, std::string_view path) {
  std::string normal = (std::filesystem::path(folder) / path).lexically_normal();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal == "." ? "" : normal;
}

std::optional<std::string> holder_of(std::string path, const std::set<std::string>& folders) {
  while (!folders.contains(path) && !path.empty()) path = folder_of(path);
  return folders.contains(path) ? std::optional(path) : std::nullopt;
}

}  // namespace cordon::project
