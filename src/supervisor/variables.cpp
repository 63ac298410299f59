#include "supervisor/variables.hpp"

#include <unistd.h>

#include "base/text/strings.hpp"

namespace cordon::supervisor {
namespace {

bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

bool is_described(const std::string& terminal, std::map<std::string, std::string> env) {
  const std::string folders =
      cat(env["TERMINFO"], ':', env["HOME"], "/.terminfo:", env["TERMINFO_DIRS"],
          ":/etc/terminfo:/lib/terminfo:/usr/share/terminfo:/usr/lib/terminfo");
  for (const auto folder : split(folders, ':')) {
    if (exists(cat(folder, '/', terminal.substr(0, 1), '/', terminal))) return true;
  }
  return false;
}

}  // namespace

std::map<std::string, std::string> variables_of(const protocol::Exec& exec) {
  auto env = exec.env;
  // The caller's terminal may be described only in the caller's home. All of today's act as xterm.
  if (exec.terminal && env.contains("TERM") && env["TERM"] != "dumb" &&
      !is_described(env["TERM"], env)) {
    for (const char* usual : {"xterm", "xterm-256color"}) {
      if (is_described(usual, env)) env["TERM"] = usual;
    }
  }
  // musl reads no /etc/ld.so.preload.
  if (exists(protocol::preload_path) && exists("/etc/alpine-release"))
    env.emplace("LD_PRELOAD", protocol::preload_path);
  return env;
}

}  // namespace cordon::supervisor
