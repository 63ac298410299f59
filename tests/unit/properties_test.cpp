// Seeded property tests: framing, output capping and mount quoting.
#include <random>

#include "backend/engine/argv.hpp"
#include "protocol/messages.hpp"
#include "sandbox/head_tail.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class Property : public testing::TestWithParam<unsigned> {
 protected:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::string made_of(const std::vector<std::string>& pieces, std::size_t most) {
    std::string text;
    for (std::size_t left = below(most + 1); left > 0; --left) text += pieces[below(pieces.size())];
    return text;
  }
  std::string bytes(std::size_t most) {
    std::string text(below(most + 1), '\0');
    for (char& c : text) c = static_cast<char>(random_());
    return text;
  }

 private:
  std::mt19937 random_{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Seeds, Property, testing::Range(1U, 6U));

TEST_P(Property, FramesSurviveAnySplitting) {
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

TEST_P(Property, AMessageDecodesWholeOrNotAtAll) {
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

TEST_P(Property, CappingKeepsBothEndsWholeCharactersAndAnExactCount) {
  for (int round = 0; round < 500; ++round) {
    const std::string all = made_of({"a", "é", "日", "😀"}, 60);
    const std::size_t limit = below(80);
    sandbox::HeadTail cap({limit});
    for (std::size_t at = 0, step = 0; at < all.size(); at += step)
      cap.add(all.substr(at, step = 1 + below(50)));
    const Captured kept = std::move(cap).finish();
    ASSERT_EQ(kept.bytes(), all.size());
    ASSERT_TRUE(all.starts_with(kept.head) && all.ends_with(kept.tail));
    ASSERT_EQ(valid_utf8(kept.text()), kept.text());
    ASSERT_EQ(kept.dropped == 0, all.size() <= limit);
    ASSERT_LE(kept.text().size(), limit);
    ASSERT_GE(kept.text().size() + 6, std::min(limit, all.size()));
  }
}

/// RFC 4180, as the engines read a --mount value.
std::vector<std::string> read_csv(std::string_view line) {
  std::vector<std::string> fields{""};
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == ',' && !quoted) {
      fields.emplace_back();
    } else if (line[i] != '"') {
      fields.back() += line[i];
    } else if (quoted && line.substr(i, 2) == "\"\"") {
      fields.back() += line[i++];
    } else {
      quoted = !quoted;
    }
  }
  return fields;
}

TEST_P(Property, NoPathAddsAFieldToAMount) {
  for (int round = 0; round < 500; ++round) {
    const std::vector<std::string> pieces{",", "\"", " ", ":", "=", "readonly=false",
                                          "é", "\\", "a"};
    const std::vector<std::string> fields{"source=/" + made_of(pieces, 8),
                                          "target=/" + made_of(pieces, 8)};
    ASSERT_EQ(read_csv(backend::csv_field(fields[0]) + "," + backend::csv_field(fields[1])),
              fields);
  }
}

}  // namespace
}  // namespace cordon::test
