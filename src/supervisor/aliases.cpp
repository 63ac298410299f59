#include "supervisor/aliases.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace cordon::supervisor {
namespace {

bool make_link(const std::string& path, const std::string& target) {
  for (auto end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1))
    ::mkdir(path.substr(0, end).c_str(), 0755);
  return ::symlink(target.c_str(), path.c_str()) == 0;
}

bool leads_to(const std::string& path, const std::string& target) {
  struct stat reached {};
  struct stat meant {};
  return ::stat(path.c_str(), &reached) == 0 && ::stat(target.c_str(), &meant) == 0 &&
         reached.st_dev == meant.st_dev && reached.st_ino == meant.st_ino;
}

}  // namespace

std::vector<std::string> make_aliases(const protocol::Setup& setup) {
  // A tmpfs takes the mode of the image's folder below it.
  for (const std::string& folder : setup.alias_folders) ::chmod(folder.c_str(), 0755);
  std::vector<std::string> missing;
  for (const std::string& alias : setup.aliases) {
    if (!leads_to(alias, setup.workspace) && !make_link(alias, setup.workspace))
      missing.push_back(alias);
  }
  for (const std::string& folder : setup.alias_folders) ::chmod(folder.c_str(), 0555);
  return missing;
}

}  // namespace cordon::supervisor
