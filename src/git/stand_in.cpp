#include "git/stand_in.hpp"

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::git {
namespace {

/// What it takes to read the repository, to name its commits, and to tell which files are ignored
/// or changed.
bool is_harmless(const Setting& setting) {
  const std::string& key = setting.key;
  if (setting.subsection) {
    return (setting.section == "remote" && is_one_of(key, {"url", "fetch"})) ||
           (setting.section == "branch" && is_one_of(key, {"remote", "merge"}));
  }
  if (setting.section == "extensions") return is_one_of(key, {"objectformat", "refstorage"});
  return setting.section == "core" &&
         is_one_of(key, {"repositoryformatversion", "filemode", "symlinks", "ignorecase",
                         "precomposeunicode", "autocrlf", "eol", "checkstat", "trustctime",
                         "excludesfile", "attributesfile", "sparsecheckout", "sparsecheckoutcone"});
}

std::vector<Setting> settings_in(const fs::path& file) {
  const auto real = host::real_path(file);
  const auto text = real ? read_plain(*real, largest_config) : std::nullopt;
  Config config = parse_config(text.value_or(""));
  if (!config.is_whole || (text && text->size() > largest_config)) {
    throw Refusal(Code::invalid_request,
                  cat("workspace: git's config ", quote(file.native()), " cannot be understood"),
                  "repair that file; 'git config --list' names the line");
  }
  return std::move(config.settings);
}

/// The shared config, and the work tree's own where that is switched on.
std::vector<fs::path> own_config_files(const Repository& repository) {
  std::vector<fs::path> files{repository.common_dir / "config"};
  bool has_second = false;
  for (const Setting& setting : settings_in(files[0])) {
    if (setting.section == "extensions" && setting.key == "worktreeconfig")
      has_second = is_true(setting);
  }
  if (has_second) files.push_back(repository.git_dir / "config.worktree");
  return files;
}

/// An included file gets a harmless copy too, so that git still decides whether it applies.
std::string harmless_text(const fs::path& file, const fs::path& stand_in, int& budget) {
  std::vector<Setting> kept;
  for (Setting setting : settings_in(file)) {
    if (is_include(setting) && --budget > 0) {
      const std::string named = setting.value.value_or("");
      const fs::path included = named.starts_with("~/")
                                    ? host::home_folder().value_or("/") / named.substr(2)
                                    : file.parent_path() / named;
      const std::string name = cat("included-", budget);
      host::replace_file(stand_in / name, harmless_text(included, stand_in, budget), 0600);
      setting.value = name;
    } else if (!is_harmless(setting)) {
      continue;
    }
    kept.push_back(std::move(setting));
  }
  return write_config(kept);
}

void fill_stand_in(const fs::path& folder, const Repository& repository) {
  fs::create_directory(folder);
  for (const char* name :
       {"objects", "refs", "packed-refs", "reftable", "logs", "info", "shallow", "worktrees"}) {
    if (host::status_of(repository.common_dir / name))
      fs::create_symlink(repository.common_dir / name, folder / name);
  }
  std::string config;
  int budget = 100;  // Includes can form a cycle.
  for (const fs::path& file : own_config_files(repository))
    config += harmless_text(file, folder, budget);
  host::replace_file(folder / "config", config, 0600);
}

}  // namespace

const fs::path& stand_in_folder(const Repository& repository) {
  if (!repository.stand_in) {
    auto folder = std::make_shared<const host::TemporaryPath>();
    fill_stand_in(folder->get(), repository);
    repository.stand_in = std::move(folder);
  }
  return repository.stand_in->get();
}

std::vector<Setting> harmless_settings(const Repository& repository) {
  std::vector<Setting> settings;
  for (const fs::path& file : own_config_files(repository)) append(settings, settings_in(file));
  std::erase_if(settings, [](const Setting& setting) { return !is_harmless(setting); });
  return settings;
}

}  // namespace cordon::git
