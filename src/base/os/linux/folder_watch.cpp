#include "base/os/folder_watch.hpp"

#include <sys/inotify.h>

#include <array>
#include <cstring>

#include "base/text/strings.hpp"

namespace cordon::os {

FolderWatch::FolderWatch() : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

void FolderWatch::add(const Fd& folder, const std::string& path) {
  const int watch = ::inotify_add_watch(events_.get(), cat("/proc/self/fd/", folder.get()).c_str(),
                                        IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE);
  if (watch < 0) is_whole_ = false;
  folders_[watch] = path;
}

std::optional<std::vector<std::string>> FolderWatch::take_paths() {
  if (!is_whole_) return std::nullopt;
  std::vector<std::string> paths;
  bool has_lost_some = false;
  std::array<char, 16384> bytes{};
  while (const std::size_t size = read_some(events_.get(), bytes).value_or(0)) {
    inotify_event event{};
    for (std::size_t at = 0; at < size; at += sizeof event + event.len) {
      std::memcpy(&event, &bytes.at(at), sizeof event);
      if ((event.mask & IN_Q_OVERFLOW) != 0) has_lost_some = true;
      if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
      if (event.len > 0)
        paths.push_back(child_path(folders_[event.wd], &bytes.at(at + sizeof event)));
    }
  }
  return has_lost_some ? std::nullopt : std::optional(std::move(paths));
}

}  // namespace cordon::os
