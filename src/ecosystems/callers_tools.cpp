#include "ecosystems/callers_tools.hpp"

#include <unistd.h>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems {
namespace {

bool is_program(const fs::path& path) {
  std::error_code absent;
  return ::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, absent);
}

}  // namespace

fs::path Home::path() const {
  return host::variable(variable).value_or(host::home_folder().value_or("/nonexistent") /
                                           below_home);
}

std::string first_word(std::string_view text) {
  for (auto line : split(text, '\n')) {
    line = trim(line);
    if (!line.empty() && line[0] != '#')
      return std::string(line.substr(0, line.find_first_of(" \t:")));
  }
  return "";
}

std::string setting(std::string_view text, std::string_view key) {
  for (const auto line : split(text, '\n')) {
    const auto equals = line.find('=');
    if (equals != std::string_view::npos && trim(line.substr(0, equals)) == key)
      return replace_all(replace_all(trim(line.substr(equals + 1)), "\"", ""), "'", "");
  }
  return "";
}

std::string text_of(const fs::path& file) {
  return host::read_file_if_readable(file, 65536).value_or("");
}

fs::directory_iterator entries_of(const fs::path& folder) {
  std::error_code absent;
  return {folder, absent};
}

fs::path select_version(const fs::path& versions, std::string_view wanted,
                        const std::string& program, const std::string& bin) {
  if (wanted.starts_with('v') && wanted.size() > 1 && wanted[1] <= '9') wanted.remove_prefix(1);
  std::optional<fs::path> best;
  for (const auto& entry : entries_of(versions)) {
    const std::string whole = entry.path().filename();
    const std::string name =
        whole.starts_with('v') && whole.size() > 1 && whole[1] <= '9' ? whole.substr(1) : whole;
    if (!is_program(entry.path() / bin / program)) continue;
    if (name == wanted) return entry.path() / bin / program;
    const bool matches =
        wanted.empty() || name.starts_with(cat(wanted, ".")) || name.starts_with(cat(wanted, "-"));
    if (matches && (!best || compare_versions(name, best->filename().native()) > 0))
      best = entry.path();
  }
  return best ? *best / bin / program : fs::path();
}

fs::path behind_shim(const fs::path& program, std::vector<std::string> wanted) {
  if (program.parent_path().filename() != "shims") return program;
  const fs::path root = program.parent_path().parent_path();
  wanted.push_back(first_word(text_of(root / "version")));
  for (const std::string& version : wanted) {
    if (version == "system") break;
    fs::path found = version.empty()
                         ? fs::path()
                         : select_version(root / "versions", version, program.filename());
    if (!found.empty()) return found;
  }
  return {};
}

bool is_system_path(const fs::path& path) {
  const auto names = split(path.native(), '/');
  return !names.empty() && is_one_of(names[0], {"usr", "bin", "sbin", "lib", "lib64", "etc"});
}

bool is_shared_folder(const fs::path& folder) {
  const fs::path real = host::real_path(folder).value_or(folder);
  const auto home = host::real_path(host::home_folder().value_or("/"));
  return (home && is_within(home->native(), real.native())) ||
         any_of(all(),
                [&](const Ecosystem* one) {
                  return one->home && (real == host::real_path(one->home->path()) ||
                                       folder.filename() == one->home->below_home);
                }) ||
         is_one_of(folder.filename().native(), {"", ".local", ".config"});
}

CallersTools::CallersTools(project::Files files, std::vector<fs::path> untrusted)
    : files_(std::move(files)), untrusted_(std::move(untrusted)) {
  const std::string path = host::variable("PATH").value_or("");
  for (const auto folder : split(path, ':')) {
    if (folder.starts_with('/'))
      path_.push_back((fs::path(folder) / "x").lexically_normal().parent_path());
  }
}

bool CallersTools::overlaps_untrusted(const fs::path& folder) const {
  // Each folder on the way counts: one may be a link of the repository's that leads out again.
  for (fs::path above = folder; above.has_relative_path(); above = above.parent_path()) {
    const fs::path real = host::real_path(above).value_or(above);
    for (const fs::path& area : untrusted_) {
      if (is_within(real.native(), area.native()) ||
          (above == folder && is_within(area.native(), real.native())))
        return true;
    }
  }
  return false;
}

std::string CallersTools::trusted_path() const {
  std::vector<std::string> folders(path_.begin(), path_.end());
  std::erase_if(folders, [&](const std::string& folder) { return overlaps_untrusted(folder); });
  return folders.empty() ? "/usr/bin:/bin" : join(folders, ":");
}

std::vector<fs::path> CallersTools::links_of(const fs::path& path) const {
  std::vector<fs::path> hops{path};
  for (std::error_code not_a_link; hops.size() < 40;) {
    if (overlaps_untrusted(hops.back())) return {};
    const fs::path target = fs::read_symlink(hops.back(), not_a_link);
    if (not_a_link) return is_program(hops.back()) ? hops : std::vector<fs::path>();
    // ".." is taken from the real folder, which the written one may only be a link to.
    const fs::path folder = hops.back().parent_path();
    const fs::path written = (folder / target).lexically_normal();
    hops.push_back(host::real_path(written) == host::real_path(path)
                       ? written
                       : (host::real_path(folder).value_or(folder) / target).lexically_normal());
  }
  return {};
}

std::optional<Candidate> CallersTools::find(const std::string& program) const {
  Candidates candidates;
  for (std::size_t i = 0; i < path_.size(); ++i) {
    if (!links_of(path_[i] / program).empty()) candidates.push_back({path_[i] / program, i + 1});
  }
  follow_version_managers(files_, program, candidates);
  const Ecosystem* owner = with_tool(program);
  if (owner != nullptr && owner->find_tool != nullptr)
    owner->find_tool(files_, program, candidates);
  for (Candidate& one : candidates) {
    one.path = behind_shim(one.path, {});
    if (!one.path.empty() && !links_of(one.path).empty()) return one;
  }
  return std::nullopt;
}

}  // namespace cordon::ecosystems
