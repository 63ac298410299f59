// The system's own packages, by Debian's names. Pure.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace cordon::ecosystems::debian {

/// Where dpkg lists what is installed.
inline constexpr const char* status_file = "/var/lib/dpkg/status";

/// What apt can take for nothing else: no option, version, pattern, file or removal.
bool is_package_name(std::string_view name);
/// Those of the names that are neither installed nor provided, by the text of that file.
std::vector<std::string> absent_packages(std::string_view status, std::set<std::string> names);

/// For a package that a job installs on Ubuntu. Empty if the tests have no use for it: it is a
/// tool that has a layer of its own, or a checker, or for another CPU.
std::string from_ubuntu(const std::string& name);
/// By its name for pkg-config or CMake, for the commonest libraries. Otherwise empty.
std::string package_of_library(std::string_view name);
/// The package of a program that builds commonly call, or empty.
std::string package_with(std::string_view program);
/// A base that lacks one of these programs is bare, and gets all of `essential_packages`: what the
/// languages' own images and CI's runners have, and so what projects count on without saying so.
inline const std::vector<std::string> essential_programs{"cc", "c++", "make", "git"};
inline const std::set<std::string> essential_packages{
    "build-essential", "ca-certificates", "git",        "curl",    "file",
    "libffi-dev",      "libsqlite3-dev",  "libssl-dev", "netbase", "pkg-config",
    "procps",          "python3",         "tzdata",     "unzip",   "zlib1g-dev"};

}  // namespace cordon::ecosystems::debian
