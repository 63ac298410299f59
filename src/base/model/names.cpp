#include "base/model/names.hpp"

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
  // The numbers are Linux's, as in every sandbox. Those of macOS differ.
  static constexpr std::pair<int, const char*> known[] = {
      {1, "HUP"},   {2, "INT"},   {3, "QUIT"},  {4, "ILL"},   {5, "TRAP"},  {6, "ABRT"},
      {7, "BUS"},   {8, "FPE"},   {9, "KILL"},  {10, "USR1"}, {11, "SEGV"}, {12, "USR2"},
      {13, "PIPE"}, {14, "ALRM"}, {15, "TERM"}, {24, "XCPU"}, {25, "XFSZ"}, {26, "VTALRM"},
      {27, "PROF"}, {29, "IO"},   {30, "PWR"},  {31, "SYS"}};
  for (const auto& [number, name] : known) {
    if (number == signal) return cat("SIG", name);
  }
  return cat("SIG", signal);
}

}  // namespace cordon
