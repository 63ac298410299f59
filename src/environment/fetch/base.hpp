// The image that a build starts from: which one it is, and what it has of what the plan needs.
#pragma once

#include "backend/engine/engines.hpp"
#include "environment/fetch/errand.hpp"

namespace cordon::environment {

/// Where tools are installed, and where they stay in a sandbox that can mount nothing.
inline constexpr const char* sent_tools = "/cordon-deps/.tools";

/// What a base must have, or be given.
struct Needs {
  std::vector<project::Tool> tools;
  std::vector<std::string> programs;  ///< Each has a package of Debian's.
  std::set<std::string> packages;

  /// Those that decide what a base has of all that.
  std::vector<std::string> all_programs() const;
};

/// What a sandbox on it answered.
struct BaseFacts {
  std::string cpu;    ///< As in "x86_64".
  std::string glibc;  ///< Its version. Empty with another C library.
  bool has_apt = false;
  std::map<std::string, std::string> versions;  ///< Of those tools that it has.
  std::vector<std::string> absent_programs;     ///< Of the needed and of the essential ones.
  std::vector<std::string> absent_packages;
};

struct Base {
  std::string name;
  std::string id;                   ///< Empty for the host image.
  bool is_the_repositorys = false;  ///< Nothing that is made on it may serve another base.
  BaseFacts facts;
  bool lacks_packages = false;  ///< It could not be given them.
  Provided workplace;           ///< For an errand on it, with the tools that it has been given.
  std::vector<std::string> tool_keys;

  /// Its ID or, for the host image, a stamp of these programs.
  std::string stamp(const std::vector<std::string>& programs) const;
};

/// Pulls it if that is allowed and needed. `has_recipes`: a package manager will run on it. Throws
/// project::NotRun or a Refusal.
Base choose_base(const Plan& plan, const Needs& needs, bool has_recipes,
                 const backend::EngineFacts& engine, const std::stop_token& stop);

/// Makes the base an image that has the packages, and what a bare one lacks. Returns whether that
/// image was made now. Throws project::NotRun or a Refusal.
bool add_system_packages(Base& base, const Plan& plan, const Needs& needs,
                         const backend::EngineFacts& engine, const std::stop_token& stop);

}  // namespace cordon::environment
