#include "os/proc.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "os/fd.hpp"
#include "text/strings.hpp"

namespace cordon::os {
namespace {

/// mountinfo writes a space, tab, newline or backslash as three octal digits.
std::string unescape(std::string_view field) {
  std::string text;
  while (!field.empty()) {
    const auto code = field[0] == '\\' ? to_number<int>(field.substr(1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[0];
    field.remove_prefix(code ? std::min<std::size_t>(4, field.size()) : 1);
  }
  return text;
}

}  // namespace

std::vector<std::string> mount_points() {
  const std::string table = read_pseudo_file("/proc/self/mountinfo");
  std::vector<std::string> points;
  for (const auto line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() > 4) points.push_back(unescape(fields[4]));
  }
  std::sort(points.begin(), points.end());
  points.erase(std::unique(points.begin(), points.end()), points.end());
  return points;
}

std::uint64_t namespace_id(std::string_view kind) {
  struct stat found {};
  return ::stat(cat("/proc/self/ns/", kind).c_str(), &found) == 0 ? found.st_ino : 0;
}

std::string boot_id() {
  return std::string(trim(read_pseudo_file("/proc/sys/kernel/random/boot_id")));
}

bool kernel_is_at_least(int major, int minor) {
  utsname system{};
  if (::uname(&system) != 0) return false;
  const auto parts = split(system.release, '.');
  if (parts.size() < 2) return false;
  const auto second = parts[1].substr(0, parts[1].find_first_not_of("0123456789"));
  return std::pair(to_number<int>(parts[0]).value_or(0), to_number<int>(second).value_or(0)) >=
         std::pair(major, minor);
}

mode_t own_umask() {
  const std::string status = read_pseudo_file("/proc/self/status");
  return to_number<mode_t>(keyed_value(status, "Umask:"), 8).value_or(022);
}

std::optional<ProcessStatus> process_status(pid_t pid) {
  const std::string line = read_pseudo_file(cat("/proc/", pid, "/stat"));
  // The program's name, in parentheses, may itself hold spaces and parentheses.
  const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  if (fields.size() < 20) return std::nullopt;
  return ProcessStatus{.parent = to_number<pid_t>(fields[1]).value_or(0),
                       .zombie = fields[0] == "Z",
                       .stopped = fields[0] == "T",
                       .start_time = to_number<std::uint64_t>(fields[19]).value_or(0)};
}

std::string_view keyed_value(std::string_view text, std::string_view key) {
  for (const auto line : split(text, '\n')) {
    if (line.starts_with(key) && line.find_first_of(" \t") == key.size()) {
      return trim(line.substr(key.size()));
    }
  }
  return {};
}

}  // namespace cordon::os
