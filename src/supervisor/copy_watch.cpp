#include "supervisor/copy_watch.hpp"

#include <sys/inotify.h>

#include <array>

#include "base/text/strings.hpp"

namespace cordon::supervisor {

int CopyWatch::fd() {
  if (!fd_) fd_.reset(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  return fd_.get();
}

void CopyWatch::forget_events(int watch) {
  std::array<char, 16384> events{};
  while (watch >= 0 && os::read_some(watch, events) > 0U) {
  }
}

bool CopyWatch::add(int watch, const os::Fd& folder) {
  constexpr std::uint32_t changes =
      IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE;
  return ::inotify_add_watch(watch, cat("/proc/self/fd/", folder.get()).c_str(),
                             changes | IN_ONESHOT) >= 0;
}

void CopyWatch::transfer(const pollfd& entry, protocol::Outbox& outbox) {
  if (entry.revents == 0 || !waiting_) return;
  outbox.add(*waiting_, protocol::Type::watch);
  waiting_.reset();
}

}  // namespace cordon::supervisor
