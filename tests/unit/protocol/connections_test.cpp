// One end of the connections through a channel.
#include "protocol/connections.hpp"

#include "base/os/socket.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using protocol::Connections;

class FewPlaces : public Fixture {
 protected:
  /// Three clients come for two places, and the first of them speaks once it has one.
  std::vector<std::pair<protocol::Type, protocol::StreamId>> frames(
      std::chrono::milliseconds patience) {
    protocol::Outbox outbox;
    Connections ends(Connections::End::supervisor, outbox, {}, {2, patience});
    ends.listen(os::listen_in(root, "socket"), {});
    const auto turn = [&] {
      std::vector<pollfd> entries;
      const auto deadline = ends.prepare(entries);
      os::poll_until(entries, os::Clock::now());
      ends.transfer(entries);
      return deadline;
    };
    std::vector<os::Fd> clients;
    for (int i = 0; i < 3; ++i) {
      if (i == 2) os::send_some(clients[0].get(), "a");
      clients.push_back(os::connect_in(root, "socket"));
      wakes_at = turn();
    }
    std::vector<std::pair<protocol::Type, protocol::StreamId>> all;
    std::string_view bytes = outbox.pending();
    while (const auto frame = protocol::take_frame(bytes))
      all.emplace_back(frame->type, frame->stream);
    return all;
  }

  os::Clock::time_point wakes_at;
};

TEST_F(FewPlaces, TheMostSilentConnectionMakesRoomForOneThatWaits) {
  using enum protocol::Type;
  const decltype(frames(0ms)) expected{
      {connect, 3}, {connect, 5}, {data, 3}, {disconnect, 5}, {connect, 7}};
  EXPECT_EQ(frames(0ms), expected);
}

TEST_F(FewPlaces, NoneIsClosedBeforeItsTime) {
  EXPECT_EQ(frames(1h).size(), 3U);
  EXPECT_LE(wakes_at, os::Clock::now() + 1h);
}

}  // namespace
}  // namespace cordon::test
