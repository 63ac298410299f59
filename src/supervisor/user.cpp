#include "supervisor/user.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <sys/stat.h>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <vector>

#include "base/text/strings.hpp"

namespace cordon::supervisor {
namespace {

/// A static program has no name service, so it reads the files themselves.
template <class Entry, class Visit>
void for_each_entry(const char* path, Entry* (*next)(FILE*), const Visit& visit) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "re"), std::fclose);
  while (const Entry* entry = file ? next(file.get()) : nullptr) visit(*entry);
}

}  // namespace

int become_user(const std::string& user, std::map<std::string, std::string>& env) {
  const auto colon = user.find(':');
  const std::string asked = user.substr(0, colon);
  std::optional<uid_t> uid = asked == "root" ? 0 : to_number<uid_t>(asked);
  std::optional<gid_t> gid;
  std::string name;
  std::string home = "/";
  for_each_entry("/etc/passwd", ::fgetpwent, [&](const passwd& entry) {
    if (!name.empty() || (uid ? entry.pw_uid != *uid : entry.pw_name != asked)) return;
    uid = entry.pw_uid, gid = entry.pw_gid, name = entry.pw_name, home = entry.pw_dir;
  });
  if (!uid) return ENOENT;

  const std::string asked_group = colon == std::string::npos ? "" : user.substr(colon + 1);
  gid = colon == std::string::npos ? gid.value_or(*uid) : to_number<gid_t>(asked_group);
  std::vector<gid_t> groups;
  for_each_entry("/etc/group", ::fgetgrent, [&](const group& entry) {
    if (entry.gr_name == asked_group) gid = entry.gr_gid;
    for (char** member = entry.gr_mem; *member != nullptr; ++member) {
      if (*member == name) groups.push_back(entry.gr_gid);
    }
  });
  if (!gid) return EINVAL;

  // Programs open their own pipes again, as /dev/stderr. One of the three may be /dev/null.
  for (int fd = 0; fd < 3; ++fd) {
    struct stat status {};
    if (::fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || ::isatty(fd) != 0) &&
        ::fchown(fd, *uid, *gid) != 0)
      return errno;
  }
  if (::setgroups(groups.size(), groups.data()) != 0 || ::setgid(*gid) != 0 ||
      ::setuid(*uid) != 0 || ::prctl(PR_SET_DUMPABLE, 0) != 0)
    return errno;
  env.emplace("HOME", home);
  env.emplace("USER", name.empty() ? asked : name);
  return 0;
}

}  // namespace cordon::supervisor
