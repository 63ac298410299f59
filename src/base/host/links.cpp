#include "base/host/links.hpp"

#include <unistd.h>

#include <cerrno>
#include <deque>

#include "base/os/fd.hpp"

namespace cordon::host {

Route follow_links(const std::filesystem::path& path) {
  constexpr std::size_t most_links = 40;
  Route route;
  std::deque<std::filesystem::path> rest(path.begin(), path.end());
  while (!rest.empty() && route.error == 0) {
    const std::filesystem::path name = std::move(rest.front());
    rest.pop_front();
    if (name.empty() || name == ".") continue;
    route.end = name == ".." ? route.end.parent_path() : route.end / name;
    std::error_code failure;
    const std::filesystem::path target = std::filesystem::read_symlink(route.end, failure);
    if (failure) {
      if (failure.value() != EINVAL) route.error = failure.value();
      continue;
    }
    route.links.push_back(route.end);
    if (route.links.size() > most_links) route.error = ELOOP;
    route.end = route.end.parent_path();
    rest.insert(rest.begin(), target.begin(), target.end());
  }
  return route;
}

void ensure_link(const std::filesystem::path& path, const std::filesystem::path& target) {
  std::filesystem::create_directories(path.parent_path());
  if (::symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST)
    os::throw_errno("cannot create " + path.native());
}

}  // namespace cordon::host
