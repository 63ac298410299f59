#include "verify/host_tools.hpp"

#include "host/environment.hpp"
#include "host/files.hpp"
#include "host/process.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::verification {
namespace {

namespace fs = std::filesystem;

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() < 64 && name[0] != '.' &&
         name.find_first_not_of(
             "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-") ==
             std::string_view::npos;
}

/// Version managers put only a shim on PATH, or nothing at all outside a login shell.
std::optional<fs::path> find_managed(const std::string& program) {
  const auto home = host::home_folder();
  if (!home) return std::nullopt;
  std::optional<fs::path> newest;
  for (const char* versions :
       {".rustup/toolchains", ".nvm/versions/node", ".pyenv/versions", ".rbenv/versions"}) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(*home / versions, absent)) {
      if (host::status_of(entry.path() / "bin" / program))
        newest = std::max(newest.value_or(""), entry.path() / "bin" / program);
    }
  }
  return newest;
}

std::vector<fs::path> virtualenvs(const fs::path& workspace) {
  std::vector<fs::path> found;
  if (const auto active = host::variable("VIRTUAL_ENV")) found.emplace_back(*active);
  for (const char* name : {".venv", "venv"}) {
    // Advice to mount a link of the repository's would be advice to mount whatever it chose.
    if (host::real_path(workspace / name) == workspace / name) found.push_back(workspace / name);
  }
  return found;
}

std::string advice(const std::string& name, const fs::path& found, const fs::path& toolchain) {
  const std::string opening =
      cat(quote(name), " is missing in the sandbox, but the host has it at ", found, ": ");
  // These hold more than tools: the whole home, keyrings, or Cargo's credentials.
  const bool too_wide = toolchain == host::home_folder() ||
                        is_one_of(toolchain.filename().native(), {"", ".local", ".cargo"});
  if (too_wide || is_within(toolchain.native(), "/usr"))
    return opening +
           "pass --image with an image that has it, or --toolchain with a folder of its own";
  return cat(opening, "pass --toolchain ", shell_word(toolchain.native()),
             ", or --image with an image that has it");
}

std::optional<std::string> advice_for_module(std::string_view output, const fs::path& workspace) {
  constexpr std::string_view marker = "No module named ";
  const auto at = output.rfind(marker);
  if (at == std::string_view::npos) return std::nullopt;
  output.remove_prefix(at + marker.size());
  const std::string module = replace_all(output.substr(0, output.find_first_of(".\n")), "'", "");
  if (!is_plain_name(module)) return std::nullopt;
  for (const fs::path& environment : virtualenvs(workspace)) {
    std::error_code absent;
    for (const auto& version : fs::directory_iterator(environment / "lib", absent)) {
      const fs::path package = version.path() / "site-packages" / module;
      if (host::status_of(package) || host::status_of(cat(package, ".py")))
        return advice(module, package, environment);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> missing_program(std::string_view output) {
  std::optional<std::string> last;
  for (auto line : split(output, '\n')) {
    for (const std::string_view ending :
         {": not found", ": command not found", ": No such file or directory"}) {
      if (!line.ends_with(ending)) continue;
      if (ending.starts_with(": No such") && !line.starts_with("make") && !contains(line, "env: "))
        continue;
      line.remove_suffix(ending.size());
      std::string name(line.substr(line.rfind(' ') + 1));
      for (const char* mark : {"'", "‘", "’"}) name = replace_all(name, mark, "");
      if (is_plain_name(name)) last = name;
    }
  }
  return last;
}

std::optional<std::string> advice_for_program(const std::string& program,
                                              const fs::path& workspace) {
  auto found = host::find_program(program);
  if (!found || contains_any(found->native(), {"/shims/", "/.cargo/bin/"})) {
    if (const auto managed = find_managed(program)) found = managed;
  }
  for (const fs::path& environment : virtualenvs(workspace)) {
    if (!found && host::status_of(environment / "bin" / program))
      found = environment / "bin" / program;
  }
  if (!found) return std::nullopt;
  return advice(program, *found, found->parent_path().parent_path());
}

std::optional<std::string> tool_advice(std::string_view output, const fs::path& workspace) {
  const auto program = missing_program(output);
  return program ? advice_for_program(*program, workspace) : advice_for_module(output, workspace);
}

}  // namespace cordon::verification
