#include "supervisor/oom.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/os/cgroup.hpp"

namespace cordon::supervisor {

void OomScore::open() {
  constexpr const char* path = "/proc/self/oom_score_adj";
  own_ = os::read_pseudo_file(path);
  file_.reset(::open(path, O_WRONLY | O_CLOEXEC));
}

void OomScore::raise_for_fork() const {
  if (file_) [[maybe_unused]]
    const ssize_t count = ::write(file_.get(), "1000", 4);
}

void OomScore::restore() const {
  if (file_) [[maybe_unused]]
    const ssize_t count = ::write(file_.get(), own_.data(), own_.size());
}

OomKills::Mark OomKills::mark() const {
  return {os::cgroup::oom_kills(), claimed_};
}

bool OomKills::unclaimed_since(const Mark& start) const {
  return os::cgroup::oom_kills() > start.kills + (claimed_ - start.claimed);
}

}  // namespace cordon::supervisor
