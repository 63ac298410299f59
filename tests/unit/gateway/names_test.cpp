// The sandbox's look-ups, and the host's. No packet is sent.
#include "gateway/names.hpp"

#include <atomic>
#include <thread>

#include "gateway/resolver.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using namespace std::string_literals;

class SandboxNames : public testing::Test {
 protected:
  static std::string question(std::string_view name, char type = 1) {
    std::string bytes = "id\1\0\0\1\0\0\0\0\0\0"s;
    for (const auto label : split(name, '.')) bytes += cat(static_cast<char>(label.size()), label);
    return bytes + "\0\0"s + type + "\0\1"s;
  }
  protocol::LookedUp ask(std::string_view name, char type = 1) {
    return names.answer({"asker", question(name, type)}).value();
  }
  static int code_of(const std::string& answer) { return answer.at(3) & 15; }

  gateway::Rules rules{
      .grants = policy::grants_of(
          {.allow_host = {"a.example:22"}, .allow_read = {"a.example", "*.b.example", "*:8000"}}),
      .services = {"db"}};
  gateway::Tallies tallies;
  const gateway::Tallies::Watch watch{tallies};
  gateway::Names names{rules, tallies};
};

TEST_F(SandboxNames, AGrantedOneHasAnAddressOfItsOwnWithItsPorts) {
  const protocol::LookedUp first = ask("A.example");
  EXPECT_EQ(first.answer, "id\x85\x80\0\1\0\1\0\0\0\0"s + question("A.example").substr(12) +
                              "\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\x4d\0\1"s);
  EXPECT_EQ(mapped(first.listeners, &protocol::Listener::port),
            (std::vector<std::uint16_t>{22, 80, 443, 8000}));
  EXPECT_EQ(code_of(first.failure), 2);
  EXPECT_EQ(names.destination_at(ask("x.b.example").listeners.at(1))->text(), "x.b.example:443");
  EXPECT_EQ(ask("a.example").listeners, first.listeners);
  EXPECT_FALSE(names.destination_at({"127.77.0.3", 443}));

  const protocol::LookedUp of_ipv6 = ask("a.example", 28);
  EXPECT_EQ(of_ipv6.answer, "id\x85\x80\0\1\0\0\0\0\0\0"s + question("a.example", 28).substr(12));
  EXPECT_TRUE(of_ipv6.listeners.empty());
}

TEST_F(SandboxNames, OthersDoNotExistAndAreListed) {
  for (const char* local : {"db", "localhost", "x.localhost", "a b"})
    EXPECT_EQ(code_of(ask(local).answer), 3) << local;
  EXPECT_TRUE(watch.so_far().connections.empty());
  rules.grants.pop_back();
  const protocol::LookedUp other = ask("b.example");
  EXPECT_EQ(code_of(other.answer), 3);
  EXPECT_TRUE(other.listeners.empty());
  EXPECT_TRUE(watch.so_far().has_refusal());
  EXPECT_TRUE(watch.so_far().notes.at(0).ends_with("--allow-host b.example"));

  const std::string whole = question("a.example");
  for (std::size_t size = 0; size < whole.size(); ++size)
    EXPECT_FALSE(names.answer({"", whole.substr(0, size)})) << size;
}

TEST_F(SandboxNames, NoWildcardLeadsOutWhatIsLocal) {
  append(rules.grants, policy::parse_grants("localhost:5432", policy::Grant::Access::full));
  for (const char* host : {"db", "localhost", "x.localhost", "127.0.0.2", "0.0.0.0", "::1"})
    EXPECT_TRUE(rules.is_inside({host, 8000})) << host;
  EXPECT_FALSE(rules.is_inside({"localhost", 5432}));
  EXPECT_FALSE(rules.is_inside({"a.example", 8000}));
}

using gateway::Addresses;

TEST(HostsLookups, ABurstSharesOneAndAPassingFailureIsTriedAgain) {
  std::atomic<int> asked = 0;
  gateway::Resolver resolver([&](const std::string&) {
    return ++asked == 1 ? std::nullopt : std::optional(Addresses{"192.0.2.1"});
  });
  std::vector<std::jthread> callers(20);
  for (auto& caller : callers) {
    caller =
        std::jthread([&] { EXPECT_EQ(resolver.look_up("a.example", -1), Addresses{"192.0.2.1"}); });
  }
  callers.clear();
  EXPECT_EQ(resolver.look_up("a.example", -1), Addresses{"192.0.2.1"});
  EXPECT_EQ(asked, 2);
}

TEST(HostsLookups, AnOldAnswerIsRenewedAndStandsIfThatFails) {
  std::optional<Addresses> answer = Addresses();
  gateway::Resolver resolver([&](const std::string&) { return answer; }, 0ms);
  EXPECT_EQ(resolver.look_up("a.example", -1), Addresses());
  for (const char* address : {"192.0.2.1", "192.0.2.2"}) {
    answer = Addresses{address};
    EXPECT_EQ(resolver.look_up("a.example", -1), answer);
  }
  answer.reset();
  EXPECT_EQ(resolver.look_up("a.example", -1), Addresses{"192.0.2.2"});
}

}  // namespace
}  // namespace cordon::test
