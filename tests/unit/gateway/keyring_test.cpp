// Where a secret's value goes, and how it is kept out of answers.
#include "gateway/keyring.hpp"

#include "base/text/hash.hpp"
#include "policy/validate.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

constexpr const char* real_token = "dummy/token+1";
constexpr const char* its_placeholder = "cordon-secret-TOKEN-placeholder";

gateway::Keyring keyring_of(const Argv& secrets, const char* value = real_token) {
  const Policy given{.allow_host = {"*.example", "*.example:8443", "localhost:81"},
                     .secrets = secrets};
  return {policy::secrets_of(given), policy::grants_of(given),
          [&](const char*) { return std::optional<std::string>(value); }};
}

TEST(SecretFlag, TakesANameAndOneHostAndNeverRepeatsAValue) {
  for (const char* right : {"A@a.example", "_a1@A.Example.:8443", "A@[::1]:80"})
    EXPECT_EQ(refusal_of([&] { policy::validate(Policy{.secrets = {right}}); }), "accepted");
  for (const char* wrong :
       {"dummy", "A=dummy@a.example", "dummy-1@a.example", "@a.example", "A@", "A@*.example",
        "A@registries", "A@https://a.example", "A@a.example/x"}) {
    const std::string said = refusal_of([&] { policy::validate(Policy{.secrets = {wrong}}); });
    EXPECT_TRUE(has(said, "secret: "));
    EXPECT_TRUE(lacks(said, "dummy"));
  }
  EXPECT_TRUE(has(refusal_of([] {
                    policy::validate(Policy{.env = {{"A", ""}}, .secrets = {"A@b"}});
                  }),
                  "A is also set by env"));
}

TEST(SecretValues, AreNeededOnlyForAGrantedHost) {
  EXPECT_TRUE(has(refusal_of([] { keyring_of({"TOKEN@a.example"}, ""); }), "TOKEN has no value"));
  EXPECT_TRUE(has(refusal_of([] { keyring_of({"TOKEN@a.example"}, "a\r\nB: c"); }), "one line"));
  EXPECT_EQ(refusal_of([] { keyring_of({"TOKEN@a.test", "TOKEN@a.example:22"}, ""); }), "accepted");
}

TEST(SecretValues, GoOnlyToTheirHostAndNeverInTheClear) {
  const auto keyring = keyring_of({"TOKEN@a.example", "TOKEN@localhost:81"});
  const gateway::Origin own{{"a.example", 443}, true};
  const std::string bearer = cat("Bearer ", its_placeholder);
  EXPECT_EQ(keyring.fill_in(bearer, own).text, cat("Bearer ", real_token));
  EXPECT_EQ(keyring.fill_in(its_placeholder, {{"localhost", 81}}).names, Argv{"TOKEN"});
  EXPECT_EQ(keyring.fill_in("basic " + to_base64(cat("ann:", its_placeholder)), own).text,
            "Basic " + to_base64(cat("ann:", real_token)));
  EXPECT_EQ(keyring.fill_in(cat("Basic ", its_placeholder), own).text, cat("Basic ", real_token));
  EXPECT_EQ(keyring.fill_in("basic YTpi", own).text, "basic YTpi");
  for (const policy::Destination& other :
       {policy::Destination{"b.example", 443}, {"x.a.example", 443}, {"a.example", 8443}})
    EXPECT_EQ(keyring.fill_in(bearer, {other, true}).text, bearer);
  for (const std::uint16_t port : {80, 443})
    EXPECT_THROW(keyring.fill_in(bearer, {{"a.example", port}}), gateway::Denied);
}

TEST(SecretValues, AnswerAChallengeInItsOwnScheme) {
  const gateway::Origin own{{"a.example", 443}, true};
  const auto answer = [&](const char* value, const char* challenge, const gateway::Origin& asker) {
    auto keyring = keyring_of({"TOKEN@a.example"}, value);
    EXPECT_FALSE(keyring.authorization_for(asker));
    keyring.note_challenge(asker, challenge);
    return keyring.authorization_for(asker).value_or(gateway::Keyring::Filled{"none"}).text;
  };
  EXPECT_EQ(answer("t", "", own), "Bearer t");
  EXPECT_EQ(answer("Token t", "Basic", own), "Token t");
  EXPECT_EQ(answer("t", "Cargo login_url=\"x\"", own), "t");
  EXPECT_EQ(answer("t", "BASIC realm=\"x\"", own), "Basic " + to_base64("x-access-token:t"));
  EXPECT_EQ(answer("ann:t", "Basic", own), "Basic " + to_base64("ann:t"));
  EXPECT_EQ(answer("t", "Basic", {{"a.example", 80}}), "none");
  EXPECT_EQ(answer("t", "Basic", {{"b.example", 443}, true}), "none");
}

TEST(SecretMask, KnowsTheUsualSpellingsWhereverAStreamIsCut) {
  gateway::Mask mask;
  mask.add(real_token);
  for (const char* spelling : {real_token, "dummy\\/token+1", "dummy%2Ftoken%2B1"})
    EXPECT_EQ(mask.whole(spelling), std::string(std::string_view(spelling).size(), '*'));
  for (const char* user : {"a:", "ab:", "abc:"})
    EXPECT_TRUE(has(mask.whole(to_base64(cat(user, real_token, "!"))), std::string(16, '*')));

  const std::string text = cat("a dummy ", real_token, real_token, " dummy/");
  for (std::size_t size = 1; size <= text.size(); ++size) {
    gateway::Mask stream = mask;
    std::string passed;
    for (std::size_t at = 0; at < text.size(); at += size)
      passed += stream.next(text.substr(at, size), at + size >= text.size());
    EXPECT_EQ(passed.size(), text.size());
    EXPECT_TRUE(passed.starts_with("a dummy ") && passed.ends_with("********** dummy/")) << passed;
    EXPECT_TRUE(lacks(passed.substr(8, 26), "mm"));
  }
  EXPECT_EQ(mask.next("the end", false), "the end");
}

}  // namespace
}  // namespace cordon::test
