#include "ecosystems/callers_tools.hpp"

#include <unistd.h>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "base/text/version.hpp"

namespace cordon::environment {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const char* variable, const char* below_home) {
  return host::variable(variable).value_or(host::home_folder().value_or("/nonexistent") /
                                           below_home);
}

bool is_program(const fs::path& path) {
  std::error_code absent;
  return ::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, absent);
}

std::string first_word(std::string_view text) {
  for (auto line : split(text, '\n')) {
    line = trim(line);
    if (!line.empty() && line[0] != '#')
      return std::string(line.substr(0, line.find_first_of(" \t:")));
  }
  return "";
}

/// The value of a line `key = value`, as in pyvenv.cfg and rustup's files.
std::string setting(std::string_view text, std::string_view key) {
  for (const auto line : split(text, '\n')) {
    const auto equals = line.find('=');
    if (equals != std::string_view::npos && trim(line.substr(0, equals)) == key)
      return replace_all(replace_all(trim(line.substr(equals + 1)), "\"", ""), "'", "");
  }
  return "";
}

/// The program in the newest of the installed versions that `wanted` names. It is only ever
/// compared with their names, so it cannot lead to another folder.
std::optional<fs::path> select(const fs::path& versions, std::string_view wanted,
                               const std::string& program) {
  if (wanted.starts_with('v') && wanted.size() > 1 && wanted[1] <= '9') wanted.remove_prefix(1);
  std::optional<fs::path> best;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(versions, absent)) {
    const std::string whole = entry.path().filename();
    const std::string name =
        whole.starts_with('v') && whole.size() > 1 && whole[1] <= '9' ? whole.substr(1) : whole;
    if (!is_program(entry.path() / "bin" / program)) continue;
    if (name == wanted) return entry.path() / "bin" / program;
    const bool matches =
        wanted.empty() || name.starts_with(cat(wanted, ".")) || name.starts_with(cat(wanted, "-"));
    if (matches && (!best || compare_versions(name, best->filename().native()) > 0))
      best = entry.path();
  }
  return best ? std::optional(*best / "bin" / program) : std::nullopt;
}

}  // namespace

const std::vector<std::string>& toolchain_programs() {
  static const std::vector<std::string> programs{
      "node",   "npm", "npx",    "pnpm",  "yarn",  "python3", "python",
      "pytest", "uv",  "poetry", "cargo", "rustc", "go",      "java",
      "javac",  "mvn", "gradle", "cmake", "ctest", "meson",   "ninja"};
  return programs;
}

bool is_system_path(const fs::path& path) {
  const auto names = split(path.native(), '/');
  return !names.empty() && is_one_of(names[0], {"usr", "bin", "sbin", "lib", "lib64", "etc"});
}

bool is_shared_folder(const fs::path& folder) {
  const fs::path real = host::real_path(folder).value_or(folder);
  const auto home = host::real_path(host::home_folder().value_or("/"));
  return (home && is_within(home->native(), real.native())) ||
         real == host::real_path(folder_of("CARGO_HOME", ".cargo")) ||
         is_one_of(folder.filename().native(), {"", ".local", ".cargo", ".config"});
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

/// pyenv and its relatives keep ROOT/shims beside ROOT/versions.
std::optional<fs::path> CallersTools::behind_shim(const fs::path& shim) const {
  const fs::path root = shim.parent_path().parent_path();
  const std::string program = shim.filename();
  const bool is_python =
      contains(root.native(), "pyenv") || host::status_of(root / "shims/python3");
  for (const std::string& wanted :
       {is_python ? first_word(host::variable("PYENV_VERSION").value_or("")) : "",
        is_python ? first_word(files_.text(".python-version")) : "",
        first_word(host::read_file_if_readable(root / "version", 4096).value_or(""))}) {
    if (wanted == "system") break;
    if (auto found = wanted.empty() ? std::nullopt : select(root / "versions", wanted, program))
      return found;
  }
  return std::nullopt;
}

std::optional<fs::path> CallersTools::from_rustup(const std::string& program) const {
  const fs::path home = folder_of("RUSTUP_HOME", ".rustup");
  const std::string file = files_.text("rust-toolchain.toml") + files_.text("rust-toolchain");
  for (const std::string& wanted :
       {host::variable("RUSTUP_TOOLCHAIN").value_or(""), setting(file, "channel"), first_word(file),
        setting(host::read_file_if_readable(home / "settings.toml", 65536).value_or(""),
                "default_toolchain")}) {
    if (auto found = wanted.empty() ? std::nullopt : select(home / "toolchains", wanted, program))
      return found;
  }
  return select(home / "toolchains", "", program);
}

std::optional<fs::path> CallersTools::from_nvm(const std::string& program,
                                               const std::string& wanted) const {
  return select(folder_of("NVM_DIR", ".nvm") / "versions/node", wanted, program);
}

std::optional<CallersTools::Found> CallersTools::find(const std::string& program) const {
  const auto usable = [&](const std::optional<fs::path>& path) {
    return path && !links_of(*path).empty();
  };
  const bool is_node = is_one_of(program, {"node", "npm", "npx"});
  const std::string node_version =
      first_word(files_.text(".nvmrc") + '\n' + files_.text(".node-version"));
  if (is_node && !node_version.empty()) {
    if (const auto path = from_nvm(program, node_version); usable(path)) return Found{*path, 0};
  }
  const auto java = host::variable("JAVA_HOME");
  if (java && is_one_of(program, {"java", "javac"}) && usable(fs::path(*java) / "bin" / program))
    return Found{(fs::path(*java) / "bin" / program).lexically_normal(), 0};
  const bool is_rust = is_one_of(program, {"cargo", "rustc"});
  for (std::size_t i = 0; i < path_.size(); ++i) {
    std::optional<fs::path> path = path_[i] / program;
    if (!usable(path)) continue;
    std::error_code absent;
    if (path_[i].filename() == "shims") {
      path = behind_shim(*path);
    } else if (is_rust && (fs::equivalent(*path, path_[i] / "rustup", absent) ||
                           path_[i] == folder_of("CARGO_HOME", ".cargo") / "bin")) {
      path = from_rustup(program);
    }
    if (usable(path)) return Found{*path, i + 1};
  }
  // Outside a login shell, these two put nothing on PATH.
  std::optional<fs::path> path = is_rust ? from_rustup(program) : std::nullopt;
  if (is_node) {
    const auto usual =
        host::read_file_if_readable(folder_of("NVM_DIR", ".nvm") / "alias/default", 256);
    path = from_nvm(program, first_word(usual.value_or("")));
    if (!path) path = from_nvm(program, "");
  }
  return usable(path) ? std::optional(Found{*path, path_.size() + 1}) : std::nullopt;
}

std::vector<fs::path> CallersTools::bases_of(const fs::path& virtualenv) const {
  std::vector<fs::path> known = path_;
  const fs::path data = folder_of("XDG_DATA_HOME", ".local/share");
  for (const fs::path& versions :
       {folder_of("PYENV_ROOT", ".pyenv") / "versions",
        fs::path(host::variable("UV_PYTHON_INSTALL_DIR").value_or(data / "uv/python"))}) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(versions, absent))
      known.push_back(entry.path() / "bin");
  }
  const std::string conda =
      cat(host::variable("CONDA_PREFIX").value_or(""), '\n',
          host::read_file_if_readable(host::home_folder().value_or("/") / ".conda/environments.txt",
                                      65536)
              .value_or(""));
  for (const auto prefix : split(conda, '\n')) known.push_back(fs::path(prefix) / "bin");

  const project::Files project(virtualenv.parent_path());
  const auto home =
      host::real_path(setting(project.text(virtualenv.filename() / "pyvenv.cfg"), "home"));
  std::vector<fs::path> bases;
  for (const fs::path& folder : known) {
    if (home && host::real_path(folder) == home && !links_of(folder / "python3").empty())
      bases.push_back(folder / "python3");
  }
  return bases;
}

}  // namespace cordon::environment
