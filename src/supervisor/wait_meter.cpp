#include "supervisor/wait_meter.hpp"

namespace cordon::supervisor {

os::Clock::time_point WaitMeter::begin(const Child& child, bool host_is_behind, bool lacks_input) {
  began_ = os::Clock::now();
  lacks_input_ = lacks_input;
  is_blocked_ = false;
  if (!host_is_behind) return os::never;
  // A command whose output still fits its pipes loses nothing by a host that is behind.
  std::array ends{pollfd{child.writing_ends[0].get(), POLLOUT, 0},
                  pollfd{child.writing_ends[1].get(), POLLOUT, 0}};
  is_blocked_ = ::poll(ends.data(), ends.size(), 0) < 2;
  return is_blocked_ ? os::never : began_ + std::chrono::milliseconds(20);
}

void WaitMeter::end() {
  const auto waited = os::Clock::now() - began_;
  if (is_blocked_) blocked_ += waited;
  if (lacks_input_) without_input_ += waited;
}

void WaitMeter::report(protocol::Exit& exit) const {
  exit.output_blocked = std::chrono::duration_cast<std::chrono::milliseconds>(blocked_);
  exit.input_awaited = std::chrono::duration_cast<std::chrono::milliseconds>(without_input_);
}

}  // namespace cordon::supervisor
