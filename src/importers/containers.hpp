// The containers that CI or compose would start: a job's own, and its services.
#pragma once

#include <string>

#include "importers/job.hpp"

namespace cordon::importers {

struct Container {
  std::string name;
  std::string image;
  std::string source;
  Environment env;
  Value entrypoint;  ///< These two are text or lists.
  Value command;
  Words ports;  ///< As in "5433:5432".
  Words health_check;
  bool has_own_files = false;  ///< Something of the host's is mounted in it.

  /// From those of `docker run`. None that grants anything is read.
  void take_options(const std::string& options);
};

/// What cannot be a service goes into `left_out`.
void add_service(Run& run, const Container& container);
/// For an action that starts a database. Returns whether it is one.
bool add_server(Run& run, const std::string& action, const Value& inputs,
                const std::string& source);
/// A language's own image stands for its tool, and Debian's or Ubuntu's for the usual base.
void take_image(Run& run, const std::string& image, const std::string& source);
/// What a client's code would have to name to reach it, such as its port.
Words signs_of(const project::Service& service);

/// Adds the `wanted` services of these compose files and those that they depend on, or else all
/// that need no profile. Without `files`, it takes the usual ones of the folder.
void add_compose_services(Run& run, Reading& reading, const std::string& folder, Words files,
                          Words wanted, const Environment& env);

}  // namespace cordon::importers
