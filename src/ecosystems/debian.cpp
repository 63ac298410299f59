#include "ecosystems/debian.hpp"

#include <map>

#include "base/text/strings.hpp"
#include "ecosystems/purpose.hpp"
#include "ecosystems/tools.hpp"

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

std::string from_ubuntu(const std::string& name) {
  static const std::map<std::string_view, std::string_view> renamed{
      {"chromium-browser", "chromium"},
      {"chromium-chromedriver", "chromium-driver"},
      {"firefox", "firefox-esr"},
      {"google-chrome-stable", "chromium"},
      {"libjpeg-turbo8-dev", "libjpeg-dev"},
      {"libjpeg8-dev", "libjpeg-dev"},
      {"libjpeg-turbo8", "libjpeg62-turbo"},
      {"libmysqlclient-dev", "default-libmysqlclient-dev"},
      {"mysql-client", "default-mysql-client"},
      {"mysql-server", "default-mysql-server"},
      {"netcat", "netcat-openbsd"},
      {"redis", "redis-server"}};
  if (renamed.contains(name)) return std::string(renamed.at(name));
  if (name.starts_with("language-pack-")) return "locales-all";
  const Words words = words_in(name);
  const bool is_a_library = name.starts_with("lib") || name.starts_with("python3-");
  const auto is_for_another_cpu = [](const std::string& word) {
    return word == "cross" || word == "multilib" || word == "crossbuild" || word == "qemu" ||
           word == "mingw" || word == "musl";
  };
  if (!is_package_name(name) || any_of(words, is_for_another_cpu) ||
      (!is_a_library && (installable(words.at(0)) != nullptr || words[0] == "g" ||
                         (any_of(words, names_a_check) && name != "doxygen"))) ||
      name.starts_with("libasan") || name.starts_with("libubsan") ||
      name.starts_with("libstdc++") || name.starts_with("libclang-rt") ||
      is_one_of(name, {"valgrind", "gdb", "ccache", "sudo", "npm", "cargo", "rustc", "default-jdk",
                       "software-properties-common", "apt-transport-https", "lsb-release",
                       "python3-pip", "python3-venv", "python3-dev"}))
    return "";
  // Where a library has that ending, it provides the name without it.
  return name.ends_with("t64") ? name.substr(0, name.size() - 3) : name;
}

std::string package_of_library(std::string_view name) {
  static const std::map<std::string_view, std::string_view> packages{
      {"boost", "libboost-dev"},
      {"bzip2", "libbz2-dev"},
      {"catch2", "catch2"},
      {"check", "check"},
      {"cmocka", "libcmocka-dev"},
      {"curl", "libcurl4-openssl-dev"},
      {"libcurl", "libcurl4-openssl-dev"},
      {"eigen3", "libeigen3-dev"},
      {"expat", "libexpat1-dev"},
      {"fmt", "libfmt-dev"},
      {"gio-2.0", "libglib2.0-dev"},
      {"glib-2.0", "libglib2.0-dev"},
      {"gmock", "libgmock-dev"},
      {"gtest", "libgmock-dev"},
      {"jpeg", "libjpeg-dev"},
      {"libjpeg", "libjpeg-dev"},
      {"libcrypto", "libssl-dev"},
      {"libevent", "libevent-dev"},
      {"libffi", "libffi-dev"},
      {"liblzma", "liblzma-dev"},
      {"libpcre2-8", "libpcre2-dev"},
      {"libpng", "libpng-dev"},
      {"png", "libpng-dev"},
      {"libssl", "libssl-dev"},
      {"openssl", "libssl-dev"},
      {"libuv", "libuv1-dev"},
      {"libxml-2.0", "libxml2-dev"},
      {"libxml2", "libxml2-dev"},
      {"libzstd", "libzstd-dev"},
      {"sqlite3", "libsqlite3-dev"},
      {"yaml-0.1", "libyaml-dev"},
      {"zlib", "zlib1g-dev"}};
  const auto found = packages.find(lowercase(name));
  return found == packages.end() ? "" : std::string(found->second);
}

std::string package_with(std::string_view program) {
  static const std::map<std::string_view, std::string_view> packages{
      {"cc", "build-essential"},
      {"c++", "build-essential"},
      {"gcc", "build-essential"},
      {"g++", "build-essential"},
      {"make", "build-essential"},
      {"git", "git"},
      {"pkg-config", "pkg-config"},
      {"autoconf", "autoconf"},
      {"autoreconf", "autoconf"},
      {"automake", "automake"},
      {"libtoolize", "libtool"},
      {"autopoint", "autopoint"},
      {"bison", "bison"},
      {"flex", "flex"},
      {"unzip", "unzip"},
      {"composer", "composer"},
      {"jq", "jq"},
      {"zip", "zip"},
      {"psql", "postgresql-client"},
      {"createdb", "postgresql-client"},
      {"pg_isready", "postgresql-client"},
      {"mysql", "default-mysql-client"},
      {"redis-cli", "redis-tools"},
      {"xvfb-run", "xvfb"}};
  const auto found = packages.find(program);
  return found == packages.end() ? "" : std::string(found->second);
}

}  // namespace cordon::ecosystems::debian
