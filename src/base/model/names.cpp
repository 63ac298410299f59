#include "base/model/names.hpp"

#include <csignal>
#include <utility>

namespace cordon {

std::string_view to_string(Code code) {
  return name_of(code);
}
std::string_view to_string(Mode mode) {
  return name_of(mode);
}
std::string_view to_string(Network network) {
  return name_of(network);
}
std::string_view to_string(Enforcement enforcement) {
  return name_of(enforcement);
}
std::string_view to_string(Denial denial) {
  return name_of(denial);
}
std::string_view to_string(Cleanup cleanup) {
  return name_of(cleanup);
}
std::string_view to_string(Limit limit) {
  return name_of(limit);
}

std::string to_string(const User& user) {
  return cat(user.uid, ":", user.gid);
}

std::string signal_name(int signal) {
  static constexpr std::pair<int, const char*> known[] = {
      {SIGHUP, "HUP"},   {SIGINT, "INT"},       {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},
      {SIGTRAP, "TRAP"}, {SIGABRT, "ABRT"},     {SIGBUS, "BUS"},   {SIGFPE, "FPE"},
      {SIGKILL, "KILL"}, {SIGUSR1, "USR1"},     {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"},
      {SIGPIPE, "PIPE"}, {SIGALRM, "ALRM"},     {SIGTERM, "TERM"}, {SIGXCPU, "XCPU"},
      {SIGXFSZ, "XFSZ"}, {SIGVTALRM, "VTALRM"}, {SIGPROF, "PROF"}, {SIGIO, "IO"},
      {SIGPWR, "PWR"},   {SIGSYS, "SYS"}};
  for (const auto& [number, name] : known) {
    if (number == signal) return cat("SIG", name);
  }
  return cat("SIG", signal);
}

}  // namespace cordon
