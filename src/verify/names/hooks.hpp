// Gets runners to tell of each test, through variables and a few files in the sandbox's home.
#pragma once

#include <set>

#include "environment/open.hpp"
#include "verify/names/cases.hpp"

namespace cordon::verification {

class Hooks {
 public:
  /// With `goes_on`, the runners that can be told so do not stop at a failure, which could hide the
  /// next. `prefix` tells its files from those of earlier hooks in the sandbox.
  Hooks(environment::Sandbox& sandbox, bool goes_on, std::stop_token stop, std::string prefix)
      : sandbox_(sandbox), goes_on_(goes_on), stop_(std::move(stop)), prefix_(std::move(prefix)) {}

  /// Before each command.
  void add_to(Request& request, const preflight::Step& step);
  /// After it: what its runners wrote for Cordon, one list for each file.
  std::vector<Cases> read(Environment& versions);

 private:
  void send_files();
  void prepare_python(const Request& request);

  environment::Sandbox& sandbox_;
  bool goes_on_;
  std::stop_token stop_;
  std::string prefix_;
  std::size_t commands_ = 0;
  std::set<std::string> folders_with_python_;
};

}  // namespace cordon::verification
