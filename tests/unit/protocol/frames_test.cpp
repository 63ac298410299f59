// Frames, messages and the cipher.
#include <random>

#include "protocol/cipher.hpp"
#include "protocol/messages.hpp"
#include "support/fixture.hpp"
#include "unit/seeded.hpp"

namespace cordon::test {
namespace {

using Framing = Seeded;
INSTANTIATE_TEST_SUITE_P(Seeds, Framing, testing::Range(1U, 6U));

TEST_P(Framing, FramesSurviveAnySplitting) {
  std::vector<std::string> sent;
  protocol::Outbox outbox;
  for (int i = 0; i < 200; ++i)
    outbox.add(i, protocol::Type::out, sent.emplace_back(bytes(i % 50 == 0 ? 300'000 : 40)));
  std::vector<std::string> received;
  protocol::Decoder decoder;
  while (!outbox.empty()) {
    const auto space = decoder.space();
    const auto count = outbox.pending().copy(
        space.data(), 1 + below(below(2) == 0 ? 7 : space.size()) % space.size());
    outbox.consume(count);
    decoder.commit(count);
    while (const auto frame = decoder.next()) {
      EXPECT_EQ(frame->stream, received.size());
      received.emplace_back(frame->payload);
    }
  }
  EXPECT_TRUE(received == sent);
}

TEST_P(Framing, AMessageDecodesWholeOrNotAtAll) {
  const protocol::Exec exec{.argv = {bytes(20), bytes(20)},
                            .env = {{bytes(9), bytes(9)}},
                            .timeout = 5s,
                            .output_limit = below(99)};
  const std::string payload = protocol::encode(exec);
  const auto decoded = protocol::decode<protocol::Exec>(payload);
  EXPECT_TRUE(protocol::members_of(decoded) == protocol::members_of(exec));
  for (std::size_t size = 0; size < payload.size(); ++size) {
    EXPECT_THROW(protocol::decode<protocol::Exec>(payload.substr(0, size)), protocol::Malformed);
  }
  EXPECT_THROW(protocol::decode<protocol::Exec>(payload + "x"), protocol::Malformed);
}

TEST(Cipher, DoesNotDependOnHowTheStreamIsCut) {
  const std::string key = protocol::Cipher::new_key();
  const std::string plain(5000, 'x');
  std::string bytes = plain;
  protocol::Cipher(key).apply(bytes);
  EXPECT_TRUE(lacks(bytes, "xxxxxx"));
  protocol::Cipher reader(key);
  std::mt19937 random(1);
  for (std::span<char> rest(bytes); !rest.empty();) {
    const std::size_t count = std::min<std::size_t>(random() % 200, rest.size());
    reader.apply(rest.first(count));
    rest = rest.subspan(count);
  }
  EXPECT_EQ(bytes, plain);
}

}  // namespace
}  // namespace cordon::test
