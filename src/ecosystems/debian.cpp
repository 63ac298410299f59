#include "ecosystems/debian.hpp"

#include <map>

#include "base/text/strings.hpp"

namespace cordon::ecosystems::debian {

bool is_package_name(std::string_view name) {
  return name.size() >= 2 && name.size() <= 100 && !contains("+.-", name.substr(0, 1)) &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+.-") ==
             std::string_view::npos &&
         !name.ends_with('-') && !name.ends_with(".deb");
}

std::vector<std::string> absent_packages(std::string_view status, std::set<std::string> names) {
  std::string package;
  bool is_installed = false;
  for (const auto line : split(status, '\n')) {
    if (line.starts_with("Package: ")) package = line.substr(9);
    if (line.starts_with("Status: ")) {
      is_installed = line.ends_with(" installed");
      if (is_installed) names.erase(package);
    }
    if (!is_installed || !line.starts_with("Provides: ")) continue;
    for (const auto provided : split(line.substr(10), ','))
      names.erase(std::string(trim(provided.substr(0, provided.find('(')))));
  }
  return {names.begin(), names.end()};
}

std::string package_with(std::string_view program) {
  static const std::map<std::string_view, std::string_view> packages{
      {"cc", "build-essential"},    {"c++", "build-essential"},
      {"gcc", "build-essential"},   {"g++", "build-essential"},
      {"make", "build-essential"},  {"git", "git"},
      {"pkg-config", "pkg-config"}, {"autoconf", "autoconf"},
      {"autoreconf", "autoconf"},   {"automake", "automake"},
      {"libtoolize", "libtool"},    {"autopoint", "autopoint"},
      {"bison", "bison"},           {"flex", "flex"},
      {"unzip", "unzip"},           {"composer", "composer"}};
  const auto found = packages.find(program);
  return found == packages.end() ? "" : std::string(found->second);
}

}  // namespace cordon::ecosystems::debian
